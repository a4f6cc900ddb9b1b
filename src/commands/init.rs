//! `git unit init`: adopts a copy that was made without us, or makes a branch a variant of another.

use anyhow::Result;

use crate::base::{Progress, RepoPath, problem, shown};
use crate::format::FormatRegistry;
use crate::format::yaml::Yaml;
use crate::resource::{FileContent, ParsedFile, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{Effects, MutationSource, Record, Unit, Upstream, UpstreamBranch, incoming_files};
use crate::upstream::{DirectoryNames, FetchedUpstream, Likeness, NamedBy, UpstreamLocation};

/// Gives `dir` an upstream and a base. Without a `location`, its Kptfile says where it came from. Without a `base`
/// commit, the revision that is most like it is taken.
pub fn init(
    transaction: Transaction,
    dir: &RepoPath,
    location: Option<UpstreamLocation>,
    base: Option<String>,
) -> Result<Outcome> {
    let (repo, progress, unit) = (transaction.repo, transaction.progress, transaction.unit(dir)?);
    if unit.base.is_some() || unit.branch.is_some() {
        let hint = "to follow another upstream, change it in the Unitfile, commit, and upgrade";
        return Err(problem(format!("{} has an upstream already", shown(dir)), hint));
    }
    transaction.refuse_inside_unit(&unit)?;
    let (location, base) = match location {
        Some(location) => (location, base),
        None => from_kptfile(&unit).map(|(location, last_taken)| (location, base.or(last_taken)))?,
    };
    let upstream = location.resolve(repo, dir)?;
    let mut fetched = FetchedUpstream::fetch(repo, &upstream, base.as_deref(), progress)?;
    let formats = FormatRegistry::of_dir(repo, dir);
    let likeness = Likeness::to(&unit.content);
    if base.is_none() {
        let Some(closest) = closest(&fetched, &likeness, formats, progress)? else {
            let cause = format!("no revision of {} has anything in common with {}", upstream.place(), shown(dir));
            return Err(problem(cause, "check the path, or name the commit that was copied with --base"));
        };
        fetched = closest;
    }
    let files = incoming_files(repo, dir, fetched.files(NamedBy::User)?)?;
    let snapshot = Snapshot::parse_reusing(files, formats, &[&unit.content]);
    let effects = Effects {
        upstream: Some(Upstream { path: upstream.path, ..fetched.upstream.clone() }),
        likeness: Some(likeness.of(&snapshot)),
        ..Effects::default()
    };
    let base = fetched.first_base(snapshot, progress)?;
    let next =
        unit.with_first_base(base, transaction.record(MutationSource::Clone, &unit), effects.upstream.clone())?;
    let summary = format!("Adopt {} as a variant of {}", shown(dir), fetched.describe());
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}

/// Makes this branch a variant of the branch `upstream`, without merging. It may have followed another until now.
pub fn init_branch(transaction: Transaction, upstream: &str) -> Result<Outcome> {
    let (repo, head) = (transaction.repo, transaction.require_head()?);
    let unit = transaction.unit(&RepoPath::root())?;
    if unit.branch.is_none() && (unit.base.is_some() || unit.unitfile.upstream.is_some()) {
        let hint = "a unit has one upstream; `git unit merge` works without naming one";
        return Err(problem("the root of this repository is a variant of a directory already", hint));
    }
    let name = repo.shared_branch_name(upstream).unwrap_or_else(|| upstream.to_owned());
    let Some(tip) = repo.branch_tip(&name)? else {
        return Err(problem(format!("there is no branch `{upstream}`"), "`git branch --all` lists them"));
    };
    if repo.shared_branch_name("HEAD").as_ref() == Some(&name) {
        return Err(problem(format!("{name} cannot be its own upstream"), "switch to the variant branch first"));
    }
    let mut next = unit.clone();
    next.unitfile.upstream_branch = Some(name.clone());
    let branch =
        next.follow_branch(repo, head, UpstreamBranch { name, tip: Some(tip), base: None }, &|_| true)?.clone();
    if branch.base.is_none() {
        let hint = "in a shallow clone, get more history with `git fetch --deepen=100`";
        return Err(problem(format!("{upstream} has no commit in common with this branch"), hint));
    }
    let effects = Effects { upstream: Some(branch.as_upstream()), ..Effects::default() };
    if next.unitfile != unit.unitfile {
        // The record lets a clone that lacks the upstream branch find the base.
        let record = transaction.record(MutationSource::Merge, &unit);
        next.records.push(Record { upstream: effects.upstream.clone(), partial: true, ..record }.seal()?);
    }
    let summary = format!("Make this branch a variant of {}", branch.name);
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}

/// The revision that is most like the copy, under any name that the directory has had. Between equals, the newer name wins.
fn closest<'a>(
    tip: &FetchedUpstream<'a>,
    likeness: &Likeness,
    formats: FormatRegistry,
    progress: &dyn Progress,
) -> Result<Option<FetchedUpstream<'a>>> {
    let mut found = Vec::new();
    for name in DirectoryNames::of(tip.repo(), tip.commit, &tip.upstream.dir())?.all {
        if let Some(commit) = likeness.closest_commit(tip.repo(), tip.commit, &name, formats, progress)? {
            let mut fetched = tip.clone().at(commit);
            fetched.upstream.path = shown(&name).to_owned();
            found.push((likeness.of(&Snapshot::parse(fetched.files(NamedBy::User)?, formats)), fetched));
        }
    }
    Ok(found.into_iter().rev().max_by(|(one, _), (other, _)| one.total_cmp(other)).map(|(_, fetched)| fetched))
}

/// The upstream of a kpt package, and the commit that it last took.
fn from_kptfile(unit: &Unit) -> Result<(UpstreamLocation, Option<String>)> {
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
