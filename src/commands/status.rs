//! `git unit status`: how a unit stands to its upstream.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::generated::lag_of;
use super::variant_branch::NamedDirectory;
use crate::base::{Oid, Progress, RepoPath, problem, shown};
use crate::blame::{Blame, BlameQuery, LastSetters, blame, upstream_as_taken};
use crate::git::{CommitInfo, Repo, RepoView};
use crate::merge::{Change, Reason};
use crate::resource::{FileContent, ResourceRef};
use crate::tree::{Address, PathId, Value};
use crate::unit::{
    OpenChange, Pin, Unit, Upstream, UpstreamCommand, WithheldChanges, has_variants, unmatched_entry_warnings,
    with_helm_ignore_of,
};
use crate::upstream::{FetchedUpstream, Lag, LagCalculator, Network};

/// All that `git unit status` shows of one unit.
pub struct UnitStatus {
    pub dir: RepoPath,
    /// The branch that is checked out, if the unit is all of that and has no stored base.
    pub branch: Option<String>,
    /// That branch has no upstream, and others follow it.
    pub has_variant_branches: bool,
    pub upstream: Option<Upstream>,
    pub command: Option<UpstreamCommand>,
    /// The commit whose files the base has. It differs from the Unitfile's if one commit upgraded both units.
    pub taken: Option<Oid>,
    pub has_base: bool,
    /// It is `None` if there is no upstream, or if that could not be read.
    pub lag: Option<Lag>,
    /// The blame of the unit's fields, which has their flags.
    pub blame: Blame,
    /// What the base has at each protected field, by the resource's name from the root and the path.
    pub base_values: FxHashMap<(ResourceRef, PathId), Value>,
    /// The files without fields that differ from the base's, from the root.
    pub edited_files: Vec<String>,
    pub withheld: Vec<WithheldStatus>,
    /// How many changes `local` and `ignore` keep out.
    pub passed_over: usize,
    pub local: Vec<Address>,
    pub ignore: Vec<Address>,
    pub pins: Vec<Pin>,
    /// The linked fields whose providers have another value today.
    pub stale: Vec<Change>,
    pub warnings: Vec<String>,
}

/// An open withheld change, and who set each side.
pub struct WithheldStatus {
    pub change: Change,
    pub reason: Reason,
    /// What upstream had before, as the record quotes it.
    pub was: Option<String>,
    pub ours: Option<CommitInfo>,
    pub theirs: Option<CommitInfo>,
}

/// The status of the unit in `dir`, as the work tree has it.
pub fn status(repo: &Repo, dir: &RepoPath, network: Network, progress: &dyn Progress) -> Result<UnitStatus> {
    let view = repo.current_view()?;
    let dir = &NamedDirectory::find(repo, view.clone(), dir)?.unit;
    let unit = Unit::load(repo, &view, dir)?;
    if !unit.exists() {
        return Err(problem(format!("`{}` is not a directory with files", repo.relative_path(dir)), "check its name"));
    }
    let (head, upstream) = (view.commit(), unit.upstream());
    let mut warnings = Vec::new();
    let lags = LagCalculator::new(repo, unit.unitfile.upstream.iter(), network, progress);
    let lag = lag_of(repo, &unit, &lags, &mut warnings)?;
    let stale = stale_links(repo, &view, &unit, &mut warnings);
    warnings.extend(unit.rewrite_warning());
    warnings.extend(unit.changed_pin_warnings());
    let withheld = WithheldChanges::of(repo, &unit)?;
    warn_of_outdated_changes(repo, head, &unit, &withheld, &mut warnings);
    let passed_over = count_passed_over(repo, &unit, &withheld, &mut warnings)?;
    let mut our_blame = blame(repo, &BlameQuery::of(view, dir), progress)?;
    let broken = broken_files(repo, &unit, &mut warnings);
    our_blame.resources.retain(|resource| !broken.contains(&*resource.resource_ref.file));
    let is_branch = dir.is_empty() && (unit.branch.is_some() || unit.base.is_none());
    let branch = if is_branch { repo.shared_branch_name("HEAD") } else { None };
    Ok(UnitStatus {
        dir: dir.clone(),
        has_variant_branches: upstream.is_none() && has_variants(repo, branch.as_deref())?,
        branch,
        taken: upstream
            .as_ref()
            .zip(head)
            .and_then(|(upstream, head)| upstream_as_taken(repo, head, upstream).commit()),
        upstream,
        command: unit.unitfile.upstream_command.clone(),
        has_base: unit.base.is_some(),
        lag,
        base_values: base_values(&unit),
        edited_files: edited_files(&unit),
        withheld: withheld_with_setters(repo, head, &unit, &withheld, &our_blame, network, progress)?,
        blame: our_blame,
        passed_over,
        local: unit.unitfile.local,
        ignore: unit.unitfile.ignore,
        pins: unit.unitfile.pins,
        stale,
        warnings,
    })
}

fn base_values(unit: &Unit) -> FxHashMap<(ResourceRef, PathId), Value> {
    let mut values = FxHashMap::default();
    for resource in unit.overrides().resources {
        let resource_ref = resource.resource_ref.within(&unit.dir);
        for own in resource.fields.into_iter().filter(|own| own.origin.protected) {
            if let Some(value) = own.field.other_value {
                values.insert((resource_ref.clone(), own.field.field_path.id()), value);
            }
        }
    }
    values
}

/// How many changes `local` and `ignore` keep out. An entry that matches nothing gives a warning.
pub fn count_passed_over(
    repo: &Repo,
    unit: &Unit,
    withheld: &WithheldChanges,
    warnings: &mut Vec<String>,
) -> Result<usize> {
    let sources = withheld.groups.iter().map(|group| &group.theirs).collect_vec();
    warnings.extend(unmatched_entry_warnings(repo, unit, &sources)?);
    let has_entries = !unit.unitfile.local.is_empty() || !unit.unitfile.ignore.is_empty();
    if sources.is_empty() || !has_entries && unit.branch.is_none() {
        return Ok(0);
    }
    Ok(withheld.passed_over(&unit.content, &unit.overrides()).len())
}

/// A promoted change is listed as it was withheld, whatever its source has done since.
fn warn_of_outdated_changes(
    repo: &Repo,
    head: Option<Oid>,
    unit: &Unit,
    withheld: &WithheldChanges,
    warnings: &mut Vec<String>,
) {
    // A source that cannot be read today is for the next promotion to report.
    let outdated = head.and_then(|head| withheld.outdated(repo, unit, head).ok()).unwrap_or_default();
    for (source, change) in outdated {
        let (source, dir) = (repo.relative_path(&source.dir()), repo.relative_path(&unit.dir));
        warnings.push(format!(
            "{source} has changed {} since that was withheld; `git unit promote {source} {dir}` updates the list",
            change.masked_address()
        ));
    }
}

fn withheld_with_setters(
    repo: &Repo,
    head: Option<Oid>,
    unit: &Unit,
    withheld: &WithheldChanges,
    our_blame: &Blame,
    network: Network,
    progress: &dyn Progress,
) -> Result<Vec<WithheldStatus>> {
    let provenance = unit.provenance();
    let mut all = Vec::new();
    for (group, open) in withheld.open_by_source(&unit.content, &provenance) {
        let source = group.source.clone().or_else(|| unit.upstream());
        let source = source.as_ref().filter(|_| !open.is_empty());
        let their_blame =
            source.and_then(|source| blame_as_taken(repo, head?, source, network, progress)).unwrap_or_default();
        let our_setters = LastSetters::new(our_blame, &unit.dir);
        let their_setters = LastSetters::new(&their_blame, &source.map(Upstream::dir).unwrap_or_default());
        for OpenChange { withheld, change, .. } in open {
            let (our_name, their_name) = (change.resource_refs.ours.as_ref(), change.resource_refs.theirs.as_ref());
            all.push(WithheldStatus {
                reason: withheld.entry.reason,
                was: withheld.entry.from,
                ours: our_setters.last(our_name.or(their_name), &change.field_path),
                theirs: their_setters.last(their_name, &change.field_path),
                change,
            });
        }
    }
    Ok(all)
}

/// The blame of a source at the commit last taken from it, if this clone has that commit's history or may fetch it.
fn blame_as_taken(
    repo: &Repo,
    head: Oid,
    source: &Upstream,
    network: Network,
    progress: &dyn Progress,
) -> Option<Blame> {
    let commit = upstream_as_taken(repo, head, source).commit;
    let fetched = match FetchedUpstream::offline(repo, source, &commit) {
        None if network == Network::Online => FetchedUpstream::fetch(repo, source, Some(&commit), progress).ok()?,
        fetched => fetched?,
    };
    blame(fetched.repo(), &BlameQuery::of(RepoView::Commit(fetched.commit), &fetched.upstream.dir()), progress).ok()
}

/// The files without fields, such as templates, that differ from the base's. They are named from the root.
pub fn edited_files(unit: &Unit) -> Vec<String> {
    let Some(base) = &unit.base else { return Vec::new() };
    let base = with_helm_ignore_of(&unit.content, &base.snapshot);
    let mut edited = Vec::new();
    for path in unit.content.files.keys().merge(base.files.keys()).dedup() {
        let (ours, old) = (unit.content.files.get(path), base.files.get(path));
        let has_no_fields = ours.or(old).is_some_and(|file| file.parsed().is_none());
        let differs = ours.map(|file| &file.blob) != old.map(|file| &file.blob);
        if has_no_fields && differs && unit.inner_unit(path).is_none() {
            edited.push(unit.dir.join(path).to_string());
        }
    }
    edited
}

/// The files that do not parse, from the root. Their fields are unknown, which is not the same as deleted.
pub fn broken_files(repo: &Repo, unit: &Unit, warnings: &mut Vec<String>) -> BTreeSet<String> {
    let mut broken = BTreeSet::new();
    for file in unit.content.files.values() {
        let FileContent::Unreadable(why) = &file.content else { continue };
        let path = unit.dir.join(&file.path);
        if why.is_fault() {
            warnings.push(format!("{}:{why}; its overrides cannot be told", repo.relative_path(&path)));
        }
        broken.insert(path.to_string());
    }
    broken
}

/// The linked fields whose providers have another value today. A broken link gives a warning.
pub fn stale_links(repo: &Repo, view: &RepoView, unit: &Unit, warnings: &mut Vec<String>) -> Vec<Change> {
    crate::functions::stale_links(repo, view, unit).unwrap_or_else(|error| {
        warnings.push(format!("a link of {} is broken: {error}", shown(&unit.dir)));
        Vec::new()
    })
}
