//! `git unit init`: adopts a copy that was made without us.

use anyhow::Result;

use super::closest::Likeness;
use super::renames::Names;
use super::transaction::Plan;
use super::upstream::Reached;
use super::{Effects, Outcome, Place, Transaction};
use crate::format::yaml::Yaml;
use crate::git::shown;
use crate::problem::problem;
use crate::progress::Progress;
use crate::resource::{Content, File, Snapshot};
use crate::unit::{Source, Unit, Upstream};

/// Without a `place`, the directory's Kptfile says where it came from.
pub fn init(transaction: Transaction, dir: &str, place: Option<Place>, base: Option<String>) -> Result<Outcome> {
    let (repo, progress, unit) = (transaction.repo, transaction.progress, transaction.unit(dir)?);
    if unit.base.is_some() {
        let hint = "to follow another upstream, change it in the Unitfile, commit, and upgrade";
        return Err(problem(format!("{} has an upstream already", shown(dir)), hint));
    }
    transaction.refuse_inside_unit(&unit)?;
    let (place, base) = match place {
        Some(place) => (place, base),
        None => from_kptfile(&unit).map(|(place, locked)| (place, base.or(locked)))?,
    };
    let upstream = place.resolve(repo, dir)?;
    let mut reached = Reached::fetch(repo, &upstream, base.as_deref(), progress)?;
    let likeness = Likeness::to(&unit.content);
    if base.is_none() {
        let Some(closest) = closest(&reached, &likeness, progress)? else {
            let cause = format!("no revision of {} has anything in common with {}", upstream.place(), shown(dir));
            return Err(problem(cause, "check the path, or name the commit that was copied with --base"));
        };
        reached = closest;
    }
    let snapshot = Snapshot::parse(reached.files(false)?, &[&unit.content]);
    let effects = Effects {
        upstream: Some(Upstream { path: upstream.path, ..reached.upstream.clone() }),
        likeness: Some(likeness.of(&snapshot)),
        ..Effects::default()
    };
    let base = reached.first_base(snapshot, progress)?;
    let next = unit.based(base, transaction.record(Source::Clone, &unit), effects.upstream.clone())?;
    transaction.finish(Plan::of(
        &unit,
        &next,
        format!("Adopt {} as a variant of {}", shown(dir), reached.describe()),
        effects,
    )?)
}

/// The revision that is most like the copy, under any name that the directory has had. Between equals, the newer name wins.
fn closest<'a>(tip: &Reached<'a>, likeness: &Likeness, progress: &dyn Progress) -> Result<Option<Reached<'a>>> {
    let mut found = Vec::new();
    for name in Names::of(tip.repo(), tip.commit, tip.upstream.dir())?.all {
        if let Some(commit) = likeness.closest(tip.repo(), tip.commit, &name, progress)? {
            let mut reached = tip.clone().at(commit);
            reached.upstream.path = shown(&name).to_owned();
            found.push((likeness.of(&Snapshot::parse(reached.files(false)?, &[])), reached));
        }
    }
    Ok(found.into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, reached)| reached))
}

/// The upstream of a kpt package, and the commit that it last took.
fn from_kptfile(unit: &Unit) -> Result<(Place, Option<String>)> {
    let hint = "name it with --upstream SRC, and with --repo URL if it is in another repository";
    let unknown = || problem(format!("{} has no Kptfile that names its upstream", shown(&unit.dir)), hint);
    let kptfile = unit.content.files.get("Kptfile").ok_or_else(unknown)?;
    let kptfile = File::parse_as(Some(&Yaml), "Kptfile", kptfile.blob.clone());
    if let Content::Unreadable(why) = &kptfile.content {
        return Err(problem(format!("Kptfile:{why}"), hint));
    }
    let data = &kptfile.resources.first().ok_or_else(unknown)?.value;
    let read = |key: &str| {
        ["upstreamLock", "upstream"].iter().find_map(|part| data.text_at(&[part, "git", key])).map(str::to_owned)
    };
    let repo = Some(read("repo").ok_or_else(unknown)?);
    Ok((Place { repo, path: read("directory").unwrap_or_default(), rev: read("ref") }, read("commit")))
}
