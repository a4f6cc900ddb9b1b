//! Chooses the units and the pins to check, and makes the findings.

use anyhow::Result;
use itertools::Itertools;

use super::changes::{Comparison, PinnedChange, PinnedChanges, UpstreamHas};
use super::range_files::RangeFiles;
use super::upstreams::{Upstreams, UpstreamsBeside};
use crate::base::{Finding, Oid, UnitPath, join};
use crate::check::range::CheckedRange;
use crate::check::remedy::merge_with_git_unit;
use crate::check::request::PathLimit;
use crate::check::severity::{RatedFinding, Severity};
use crate::check::state::RepoState;
use crate::git::Repo;
use crate::merge::moved_files;
use crate::resource::{ResourceRef, Snapshot};
use crate::unit::{
    Pin, PinnedValue, Pins, UNITFILE, Unit, UnitProvenance, is_own_file, is_unitfile, pinned_units,
    upstream_branch_name,
};

/// The findings of the rule in a range. `upstream` is the commit that `--upstream` names. With `all`, which has the state
/// at the end of the range, the pins that the range has left alone are checked too.
pub fn findings(
    repo: &Repo,
    range: &CheckedRange,
    upstream: Option<Oid>,
    all: Option<(&RepoState, &PathLimit)>,
) -> Result<Vec<RatedFinding>> {
    let mut paths = range.changed.iter().map(String::as_str).filter(|path| !is_own_file(path)).collect_vec();
    if let Some((state, _)) = all {
        paths.extend(state.paths.iter().filter(|path| is_unitfile(path)));
    }
    let units = pinned_units(repo, &range.after, paths)?;
    if units.is_empty() {
        return Ok(Vec::new());
    }
    let upstream_branch = upstream_branch_name(repo, &range.after)?.map(|name| repo.branch_tip(&name)).transpose()?;
    let upstream_tip = upstream_branch.flatten().map(|tip| tip.commit);
    let branches = upstream.into_iter().chain(repo.merging()).chain(upstream_tip).unique().collect_vec();
    let beside = UpstreamsBeside::of(&units);
    let range_files = RangeFiles::read(repo, range, &units)?;
    let mut findings = Vec::new();
    for unit in &units {
        let check =
            UnitCheck { repo, range, unit, provenance: unit.provenance(), branches: &branches, beside: &beside };
        findings.extend(check.in_range(&range_files)?);
        if let Some((_, limit)) = all {
            let since_pinned = check.since_pinned()?.into_iter();
            findings.extend(since_pinned.filter(|found| limit.includes(&found.file)).map(RatedFinding::error));
        }
    }
    Ok(findings.into_iter().unique_by(|rated| (rated.finding.file.clone(), rated.finding.message.clone())).collect())
}

struct UnitCheck<'a> {
    repo: &'a Repo,
    range: &'a CheckedRange,
    /// The unit at the end of the range.
    unit: &'a Unit,
    provenance: UnitProvenance,
    /// The commits that have upstream's version of the unit's directory.
    branches: &'a [Oid],
    beside: &'a UpstreamsBeside,
}

impl UnitCheck<'_> {
    /// What the range did to the unit's pins.
    fn in_range(&self, range_files: &RangeFiles) -> Result<Vec<RatedFinding>> {
        let (old, new) = range_files.changed_content(self.repo, self.unit);
        if old.files.is_empty() && new.files.is_empty() {
            return Ok(Vec::new());
        }
        let standing = self.standing_pins(&range_files.old_pins(self.unit));
        let (pins, takes) = (Pins::in_force("", &standing), range_files.new_takes(self.unit));
        let comparison = Comparison { old: &old, new: &new, pins: &pins, provenance: &self.provenance, takes: &takes };
        // A pin that names nothing here may name a moved file as upstream does.
        let lost = standing.iter().filter(|pin| !self.names_anything(pin)).collect_vec();
        if lost.is_empty() && comparison.pinned_changes(&[]).all.is_empty() {
            return Ok(Vec::new());
        }
        let upstreams = Upstreams::read(self.repo, self.range, self.unit, self.branches, self.beside)?;
        let changes = comparison.pinned_changes(&upstreams.current);
        let overwritten = from_upstream(&changes, &upstreams)?.into_iter();
        let mut findings = overwritten.map(|change| RatedFinding::error(self.overwritten(change))).collect_vec();
        let is_known_upstream = |pin: &Pin| upstreams.current.iter().flat_map(names_in).any(|name| pin.names(&name));
        let lost = lost.into_iter().filter(|pin| !is_known_upstream(pin));
        findings.extend(lost.filter_map(|pin| self.left_behind(pin, &old, &new)));
        Ok(findings)
    }

    /// The pins whose values have changed since they were set, and are now wholly upstream's. No range is needed for that.
    fn since_pinned(&self) -> Result<Vec<Finding>> {
        let pins = self.unit.unitfile.pins.iter().filter(|pin| !pin.is_expired());
        let changed = pins.filter(|pin| self.value_of(pin) == PinnedValue::Changed).collect_vec();
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let upstreams = Upstreams::read(self.repo, self.range, self.unit, self.branches, self.beside)?;
        let (nothing, mut findings) = (Snapshot::default(), Vec::new());
        for pin in changed {
            let pins = Pins::in_force("", std::slice::from_ref(pin));
            let (new, provenance) = (&self.unit.content, &self.provenance);
            let changes = Comparison { old: &nothing, new, pins: &pins, provenance, takes: &[] }.pinned_changes(&[]);
            let overwritten = from_upstream(&changes, &upstreams)?;
            match overwritten[..] {
                _ if overwritten.len() < changes.all.len() => {}
                [] => {}
                [only] => findings.push(self.overwritten(only)),
                [first, ..] => {
                    let (pin, address, file) = (first.pin.clone(), pin.address.to_string(), first.file.clone());
                    findings.push(self.overwritten(&PinnedChange { pin, address, file, ..*first }));
                }
            }
        }
        Ok(findings)
    }

    fn value_of(&self, pin: &Pin) -> PinnedValue {
        pin.value_in(&self.provenance, &self.unit.content)
    }

    /// The pins that the range may have broken. One that it lifted is gone, and one that it set anew has its value.
    fn standing_pins(&self, old_pins: &[Pin]) -> Vec<Pin> {
        let may_be_broken = |pin: &&Pin| match self.value_of(pin) {
            PinnedValue::Same => false,
            PinnedValue::Changed => true,
            PinnedValue::Unknown => old_pins.iter().any(|old| old.address == pin.address),
        };
        self.unit.unitfile.pins.iter().filter(|pin| !pin.is_expired()).filter(may_be_broken).cloned().collect()
    }

    fn names_anything(&self, pin: &Pin) -> bool {
        let resources = self.provenance.resources.iter().flat_map(|resource| resource.resource_refs());
        let files = self.unit.content.files.keys().flat_map(|file| self.provenance.file_refs(file));
        resources.chain(files).any(|name| pin.names(&name))
    }

    /// The finding for a pin that names nothing any more, if that is because the range moved or renamed what it held.
    fn left_behind(&self, pin: &Pin, old: &Snapshot, new: &Snapshot) -> Option<RatedFinding> {
        let [olds, news] = [old, new].map(|state| state.resources().map(|(_, own)| &own.resource_ref).collect_vec());
        let resources =
            new.match_from(old).pairs().map(|(from, to)| (olds[from].clone(), news[to].clone())).collect_vec();
        let whole = |file: UnitPath| ResourceRef::of_file(&file);
        let files = moved_files(old, new).into_iter().map(|(from, to)| (whole(from), whole(to)));
        let (_, new_name) = files.chain(resources).find(|(old_name, _)| pin.names(old_name))?;
        let finding = Finding {
            file: self.unit.dir.join(&new_name.file).to_string(),
            line: 1,
            column: 1,
            rule: "pin",
            message: format!(
                "the pin on {}{} names nothing, since what it held is now {new_name}",
                pin.address,
                reason_of(pin)
            ),
            hint: Some(format!("give it the new address in {}", join(&self.unit.dir, UNITFILE))),
        };
        // Without a base, the branch that is merged later may still know the old name.
        let severity = if self.unit.base.is_some() { Severity::Error } else { Severity::Warning };
        Some(RatedFinding { finding, severity })
    }

    fn overwritten(&self, change: &PinnedChange) -> Finding {
        let PinnedChange { pin, address, file, line, column, is_deletion } = change;
        let what = if *is_deletion { "was deleted, as in its upstream" } else { "was given its upstream's value" };
        let held = pin.value.as_deref().unwrap_or("the value");
        let is_directory_variant = self.unit.base.is_some() && self.unit.branch.is_none();
        let remedy = if is_directory_variant && self.repo.merging().is_none() {
            format!("and take upstream's changes with `git unit upgrade {}`", self.repo.relative_path(&self.unit.dir))
        } else {
            format!("or {}", merge_with_git_unit(self.repo))
        };
        let hint = format!(
            "put {held} back, {remedy}; if the change is meant, lift the pin or set it anew with `git unit set-protection`"
        );
        Finding {
            file: self.unit.dir.join(file).to_string(),
            line: *line,
            column: *column,
            rule: "pin",
            message: format!("{address} is pinned{}, and {what}", reason_of(pin)),
            hint: Some(hint),
        }
    }
}

fn reason_of(pin: &Pin) -> String {
    pin.reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"))
}

/// The name of each resource and of each file.
fn names_in(snapshot: &Snapshot) -> impl Iterator<Item = ResourceRef> {
    let resources = snapshot.resources().map(|(_, resource)| resource.resource_ref.clone());
    resources.chain(snapshot.files.keys().map(|file| ResourceRef::of_file(file)))
}

/// The changes that wrote what upstream has or has had.
fn from_upstream<'c>(changes: &'c PinnedChanges, upstreams: &Upstreams) -> Result<Vec<&'c PinnedChange>> {
    let mut is_found = vec![false; changes.all.len()];
    for theirs in &upstreams.current {
        for (position, has) in changes.compare(theirs).into_iter().enumerate() {
            is_found[position] |=
                has == UpstreamHas::New || has == UpstreamHas::Nothing && changes.all[position].is_deletion;
        }
    }
    for file in changes.files_in(&upstreams.current) {
        if is_found.iter().all(|found| *found) {
            break;
        }
        for history in upstreams.histories_of(&file)? {
            for theirs in &history.since_taken {
                for position in changes.compare(theirs).into_iter().positions(|has| has == UpstreamHas::New) {
                    is_found[position] = true;
                }
            }
            // To go back to what upstream had before the pinned value is an edit of ours. So is to delete a field that
            // upstream once had not got yet.
            let mut is_ended = changes.all.iter().map(|change| change.is_deletion).collect_vec();
            for theirs in &history.earlier {
                for (position, has) in changes.compare(theirs).into_iter().enumerate() {
                    is_ended[position] |= has == UpstreamHas::Old;
                    is_found[position] |= has == UpstreamHas::New && !is_ended[position];
                }
            }
        }
    }
    Ok(changes.all.iter().zip(is_found).filter_map(|(change, is_found)| is_found.then_some(change)).collect())
}
