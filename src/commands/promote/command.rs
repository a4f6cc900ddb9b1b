//! Plans a promotion, and writes it.

use anyhow::Result;

use super::source::{Relation, Source};
use super::start::Start;
use crate::base::{Oid, RepoPath, problem, shown};
use crate::blame::upstream_as_taken;
use crate::commands::selection::Selection;
use crate::commands::upgrade::{self, UpstreamVersion};
use crate::git::Repo;
use crate::merge::Reason;
use crate::resource::{KnownRenames, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{
    LocalValues, MutationSource, NewerUpgrade, OfferedChanges, PromotedRange, Record, Rewrite, Rewritten, Unit,
    UnitMerge, Upstream, WithheldChanges, last_promotions, not_turned_back_warnings, renames_between_siblings,
    unmatched_entry_warnings, with_all_upgrades, with_shared_upgrades,
};
use crate::upstream::{DirectoryNames, FetchedUpstream, UpstreamLocation, follows_head};

/// Merges into `dir` what `typed_source` has changed in `range`, or without one, since the last promotion.
pub fn promote(
    transaction: Transaction,
    typed_source: &str,
    dir: &RepoPath,
    range: Option<&str>,
    selection: &Selection,
) -> Result<Outcome> {
    let (repo, head, unit) = (transaction.repo, transaction.require_head()?, transaction.unit(dir)?);
    let location = UpstreamLocation { repo: None, path: typed_source.to_owned(), rev: None }.resolve(repo, dir)?;
    let CommitRange { start, end } = CommitRange::parse(repo, range, head)?;
    let names = DirectoryNames::of(repo, head, &location.dir())?;
    let mut source = Source { repo, names, target: &unit, local_values: LocalValues::default() };
    let local_today = source.local_values_at(head)?;
    local_today.refuse_renamed(repo, head)?;
    source.local_values = source.local_values_at(end)?.and(&local_today);
    let Rewritten { snapshot: new, warnings, .. } = source.rewritten_at(end)?;
    let source_dir = source.names.at(repo, end)?.clone();
    let last_change = repo.commits_touching(end, &[], &source_dir, Some(1))?.first().copied();
    let Some(end) = last_change.filter(|_| !new.files.is_empty()) else {
        let cause = format!("`{typed_source}` is not a directory with committed files");
        return Err(problem(cause, "check its name and the range"));
    };
    let promotion =
        Promotion { transaction: &transaction, unit: &unit, selection, typed_source, source, source_dir, start, end };
    let plan = match promotion.own_upstream() {
        Some((upstream, taken)) => promotion.plan_as_upgrade(upstream, taken)?,
        None => {
            let mut plan = promotion.plan(location, &new, head)?;
            plan.effects.warnings.extend(warnings);
            plan
        }
    };
    transaction.finish_with_triggers(plan)
}

/// What `--range` says. Without it, the range ends at HEAD and has no stated start.
struct CommitRange {
    start: Option<Oid>,
    end: Oid,
}

impl CommitRange {
    fn parse(repo: &Repo, range: Option<&str>, head: Oid) -> Result<CommitRange> {
        let Some(range) = range else { return Ok(CommitRange { start: None, end: head }) };
        let commit = |rev: &str| if rev.is_empty() { Ok(head) } else { repo.commit(rev) };
        match range.split_once("..") {
            Some((start, end)) if !end.starts_with('.') => {
                Ok(CommitRange { start: Some(commit(start)?), end: commit(end)? })
            }
            _ => Err(problem("--range needs two revisions", "write it as A..B, or as A.. for up to HEAD")),
        }
    }
}

/// Where a promotion starts, and what it does to the start of the next.
struct StartChoice {
    start: Start,
    /// It starts elsewhere than the last one ended, so the next still has to offer what this one skips.
    is_partial: bool,
    /// The source as earlier promotions have offered it, if this clone can tell.
    offered_before: Option<Snapshot>,
}

/// A promotion's changes, once those are set aside that both units have from their upstream.
#[derive(Default)]
struct Changes {
    old: Snapshot,
    /// What our last upgrade has made outdated in the source, at the start of the range and at its end.
    outdated_at_start: NewerUpgrade,
    outdated_at_end: NewerUpgrade,
    renames: KnownRenames,
    /// The rewrites that set the source apart from the target.
    source_rewrites: Vec<Rewrite>,
    /// Why nothing could be set aside.
    warning: Option<String>,
}

struct Promotion<'a> {
    transaction: &'a Transaction<'a>,
    /// The unit that takes the changes.
    unit: &'a Unit,
    selection: &'a Selection,
    typed_source: &'a str,
    source: Source<'a>,
    /// The source's name at `end`.
    source_dir: RepoPath,
    /// The start that the user gave.
    start: Option<Oid>,
    /// The last commit of the range that changed the source.
    end: Oid,
}

impl Promotion<'_> {
    /// The unit's upstream and the commit last taken, if that upstream is the source and the range is no step back.
    fn own_upstream(&self) -> Option<(&Upstream, Oid)> {
        let (repo, upstream) = (self.transaction.repo, self.unit.unitfile.upstream.as_ref()?);
        if self.unit.base.is_none() || upstream.dir() != self.source_dir || !follows_head(repo, upstream) {
            return None;
        }
        let taken = upstream_as_taken(repo, self.end, upstream).commit()?;
        (taken == self.end || !self.is_ancestor(self.end, taken)).then_some((upstream, taken))
    }

    /// A promotion from the unit's own upstream moves the base, as an upgrade does. If the two kept separate accounts of
    /// one upstream, a change could go into one and its undoing into the other.
    fn plan_as_upgrade(&self, upstream: &Upstream, taken: Oid) -> Result<WritePlan> {
        let (repo, progress) = (self.transaction.repo, self.transaction.progress);
        let mut version =
            UpstreamVersion::of(FetchedUpstream::fetch(repo, upstream, Some(&self.end.to_string()), progress)?)?;
        let later_start = self.start.filter(|&start| !self.is_ancestor(start, taken));
        version.source = MutationSource::Merge;
        version.deferred = later_start.map(|start| self.source.content_at(start)).transpose()?;
        let plan = upgrade::plan(self.transaction, self.unit, &version, self.selection)?;
        Ok(WritePlan { summary: self.summary(later_start.unwrap_or(taken)), ..plan })
    }

    /// A promotion from any other unit leaves the base alone. `new` is the source at the end of the range.
    fn plan(&self, location: Upstream, new: &Snapshot, head: Oid) -> Result<WritePlan> {
        let (transaction, unit) = (self.transaction, self.unit);
        let upstream = Upstream { commit: self.end.to_string(), path: self.source_dir.to_string(), ..location };
        let start_choice = self.start_choice(head)?;
        let start = &start_choice.start;
        let Changes { old, outdated_at_start, outdated_at_end, renames, source_rewrites, warning } =
            self.changes_since(start);
        let mut rules = self.selection.rules(transaction, &unit.unitfile, &unit.dir, &unit.dir)?;
        rules.local_to_source = self.source.local_values.entries().clone();
        // What comes from the source's base may hold a value that is local now.
        let old = self.source.local_values.remove_from_parsed(transaction.repo, old)?;
        let mut merge = UnitMerge::new(unit, self.record(&upstream, &start_choice, new)?);

        rules.newer_upgrade = outdated_at_start;
        for group in WithheldChanges::of(transaction.repo, unit)?.groups {
            if !group.source.as_ref().is_some_and(|recorded| self.source.is(recorded)) {
                merge.carry(group);
            } else if start_choice.is_partial {
                merge.retry(&group, &rules)?;
            } else {
                merge.retry(&group.moved_to(&upstream, old.clone()), &rules)?;
            }
        }
        rules.newer_upgrade = outdated_at_end;
        rules.renames = renames;
        merge.merge(&old, new, &rules, Some(&upstream))?;

        // A change that we have already must be recorded too, or the next promotion would miss its undoing.
        let offers_news = start_choice
            .offered_before
            .as_ref()
            .is_some_and(|before| OfferedChanges::between(&start.content, new).has_any_between(before, new));
        let is_worth_a_record = merge.has_changed() || merge.has_new_withheld() || offers_news;
        let (next, mut effects) = if is_worth_a_record { merge.finish(None)? } else { merge.abandon() };

        effects.warnings.extend(warning);
        if rules.newer_upgrade.is_assumed() && effects.withheld.iter().any(|(_, reason)| *reason == Reason::Newer) {
            let units = format!("{} or {}", self.source_dir, shown(&unit.dir));
            let warning =
                format!("this clone cannot tell whether {units} has the newer upgrade, so ours counts as that");
            effects.warnings.push(warning);
        }
        effects.warnings.extend(not_turned_back_warnings(
            &self.source_dir,
            &source_rewrites,
            &unit.unitfile.rewrite,
            &unit.content,
            &next.content,
        ));
        effects.warnings.extend(self.source.local_values.warnings());
        effects.warnings.extend(unmatched_entry_warnings(transaction.repo, unit, &[new])?);
        effects.warnings.extend(transaction.left_behind(&upstream));
        let is_first = self.last_promotions().is_empty() && self.start.is_none();
        if is_first && !is_worth_a_record && new.blobs() != unit.content.blobs() {
            let advice = "take earlier changes with --range";
            effects
                .warnings
                .push(format!("{} has not changed since both directories exist; {advice}", self.typed_source));
        }
        WritePlan::of(unit, &next, self.summary(start.commit), effects)
    }

    fn start_choice(&self, head: Oid) -> Result<StartChoice> {
        let usual = Start::after_last_promotions(&self.source, head);
        let Some(commit) = self.start else {
            let start = usual?;
            return Ok(StartChoice { offered_before: Some(start.content.clone()), start, is_partial: false });
        };
        // With a start from the user, it is no error that the usual one cannot be found.
        let (start, offered_before) = (Start::at(&self.source, commit)?, usual.ok().map(|usual| usual.content));
        let is_partial = match &offered_before {
            Some(before) => before.blobs() != start.content.blobs(),
            None => !self.transaction.repo.shallow_commits().is_empty(),
        };
        Ok(StartChoice { start, is_partial, offered_before })
    }

    fn changes_since(&self, start: &Start) -> Changes {
        let mut changes = Changes { old: start.content.clone(), ..Changes::default() };
        // The content can be promoted without the source's own files, and damage in the past cannot be mended.
        let versions = self.source.unit_at(start.commit).and_then(|old| Ok((old, self.source.unit_at(self.end)?)));
        let (old_source, new_source) = match versions {
            Ok(versions) => versions,
            Err(error) => {
                let consequence = format!("what {} took from its upstream counts as its own changes", self.source_dir);
                changes.warning = Some(format!("{consequence}, because {error}"));
                return changes;
            }
        };
        let relation = self.source.relation(&new_source);
        if relation != Relation::Unrelated {
            changes.source_rewrites = new_source.unitfile.rewrite.clone();
        }
        let was_so_related = self.source.relation(&old_source) == relation;
        match relation {
            Relation::Sibling => {
                let (our_base, ahead) = (self.unit.base_snapshot(), self.source.who_is_ahead(&new_source));
                changes.outdated_at_end = NewerUpgrade::between(&our_base, &new_source.base_snapshot(), ahead);
                changes.renames = renames_between_siblings(self.unit, &new_source);
                if was_so_related {
                    changes.outdated_at_start = NewerUpgrade::between(&our_base, &old_source.base_snapshot(), ahead);
                    changes.old = with_shared_upgrades(&start.content, self.unit, &old_source, &new_source);
                }
            }
            Relation::Variant if was_so_related => {
                changes.old = with_all_upgrades(&start.content, &old_source, &new_source);
            }
            Relation::Variant | Relation::Unrelated => {}
        }
        changes
    }

    fn record(&self, upstream: &Upstream, start_choice: &StartChoice, new: &Snapshot) -> Result<Record> {
        let changes = OfferedChanges::in_the_clear(&start_choice.start.content, new, &self.unit.content).write();
        let mut record = self.transaction.record(MutationSource::Merge, self.unit);
        record.upstream = Some(upstream.clone());
        record.range = Some(PromotedRange { changes, ..self.source.range_up_to(self.end)? });
        record.partial = start_choice.is_partial;
        if !start_choice.is_partial {
            record.follows = self.last_promotions().iter().map(|last| last.name.clone()).collect();
        }
        Ok(record)
    }

    fn last_promotions(&self) -> Vec<&Record> {
        last_promotions(&self.unit.records, |recorded| self.source.is(recorded))
    }

    fn is_ancestor(&self, older: Oid, newer: Oid) -> bool {
        self.transaction.repo.is_ancestor(older, newer).unwrap_or(false)
    }

    fn summary(&self, start: Oid) -> String {
        format!("Promote {} to {} ({}..{})", self.source_dir, shown(&self.unit.dir), start.short(), self.end.short())
    }
}
