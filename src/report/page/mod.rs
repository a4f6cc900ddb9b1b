//! `git unit report`: one HTML page that needs nothing else.
//!
//! Users' text reaches the page only as JSON, and `page.js` puts it only into text nodes. The page's own policy lets no
//! other script run, and lets nothing be fetched.

mod data;
mod listing;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::DisplayOptions;
use crate::commands::ReportData;

const SCRIPT: &str = include_str!("page.js");
const STYLE: &str = include_str!("page.css");

pub fn page(report_data: &ReportData, title: &str, showing: DisplayOptions) -> Result<String> {
    let data = serde_json::to_string(&data::PageData::of(report_data, title, showing))?.replace('<', "\\u003c");
    // A browser hashes the script as it reads it, with its line ends made one.
    let script = SCRIPT.replace("\r\n", "\n");
    let hash = BASE64_STANDARD.encode(Sha256::digest(&script));
    Ok(format!(include_str!("page.html"), hash = hash, style = STYLE, script = script, data = data))
}

/// It replaces an earlier page, and no other file.
pub fn save_page(html: &str, file: &Path) -> Result<()> {
    const MARK: &str = "<meta name=\"generator\" content=\"git unit report\">";
    let is_other = |old: Vec<u8>| !old.is_empty() && memchr::memmem::find(&old, MARK.as_bytes()).is_none();
    if file.is_file() && std::fs::read(file).is_ok_and(is_other) {
        let cause = format!("{} exists, and is not a report", file.display());
        return Err(crate::base::problem(cause, "name another file with --out, or remove that one"));
    }
    let written = std::fs::File::create(file).and_then(|mut out| out.write_all(html.as_bytes()));
    written.with_context(|| format!("cannot write {}", file.display()))
}
