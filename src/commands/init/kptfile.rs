//! Reads where a kpt package came from.

use anyhow::Result;

use crate::base::{problem, shown};
use crate::format::yaml::Yaml;
use crate::resource::{FileContent, ParsedFile};
use crate::unit::Unit;
use crate::upstream::UpstreamLocation;

/// The upstream of a kpt package, and the commit that it last took.
pub fn from_kptfile(unit: &Unit) -> Result<(UpstreamLocation, Option<String>)> {
    let hint = "name it with --upstream SRC, and with --repo URL if it is in another repository";
    let unknown = || problem(format!("{} has no Kptfile that names its upstream", shown(&unit.dir)), hint);
    let kptfile = unit.content.files.get("Kptfile").ok_or_else(unknown)?;
    let kptfile = ParsedFile::parse_as(Some(&Yaml), "Kptfile", kptfile.blob.clone());
    if let FileContent::Unreadable(why) = &kptfile.content {
        return Err(problem(format!("Kptfile:{why}"), hint));
    }
    let data = &kptfile.resources.first().ok_or_else(unknown)?.value;
    let read = |key: &str| {
        ["upstreamLock", "upstream"].iter().find_map(|part| data.text_at(&[part, "git", key])).map(str::to_owned)
    };
    let repo = Some(read("repo").ok_or_else(unknown)?);
    Ok((UpstreamLocation { repo, path: read("directory").unwrap_or_default(), rev: read("ref") }, read("commit")))
}
