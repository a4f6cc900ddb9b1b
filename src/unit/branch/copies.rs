//! Finds our commits that are cherry-picks or squashes of theirs, and adds what those brought to the base.
//!
//! An equal value proves nothing, since both branches may have chosen it, or they may have copied it from us. A copy that
//! is missed only makes its values overrides, so every doubt is settled that way.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::{Oid, short_hash};
use crate::format::FormatRegistry;
use crate::git::{CommitStamp, Repo, RepoView};
use crate::merge::{self, Change, Policy, Subject, Verdict};
use crate::resource::{ResourceRef, Snapshot};
use crate::tree::{Sides, Value};

/// A commit of ours that has brought changes of theirs.
pub struct CopiedCommit {
    ours: Oid,
    our_parent: Oid,
    /// Their commit that has those changes.
    theirs: Oid,
    /// With fewer changes than this, the likeness may be chance.
    fewest_changes: usize,
}

/// The copies among our commits, oldest first, of their commits since the `bases`.
pub fn find_copies(repo: &Repo, ours: &[Oid], theirs: Oid, bases: &[Oid]) -> Result<Vec<CopiedCommit>> {
    let their_commits = repo.commit_stamps(&[theirs], &[ours, bases].concat())?;
    let Some(earliest) = their_commits.iter().map(|commit| commit.committed).min() else { return Ok(Vec::new()) };
    let mut our_commits = repo.commit_stamps(ours, &[theirs])?;
    our_commits.retain(|commit| commit.parents.len() == 1 && commit.committed >= earliest);

    let index = CommitIndex::new(&their_commits);
    let picked_here = LazyCell::new(|| repo.cherry_picked_here());
    let mut squashes = SquashFinder { repo, line: first_parent_line(&their_commits), patches: None };
    let mut copies = Vec::new();
    for commit in &our_commits {
        let copy_of = |original: &CommitStamp| CopiedCommit::new(commit, original, 1);
        if let Some(original) = index.newest_named_by(commit) {
            copies.push(copy_of(original));
        } else if index.named_ids.contains(&commit.id) {
            continue;
        } else if let Some(same_authorship) = index.by_authorship.get(&*commit.authorship) {
            // The copy is the later one. Within one second, only the reflog can tell.
            let is_older = |theirs: &&CommitStamp| {
                theirs.committed < commit.committed
                    || theirs.committed == commit.committed && picked_here.contains(&commit.id)
            };
            copies.extend(same_authorship.iter().copied().filter(is_older).map(copy_of));
        } else {
            copies.extend(squashes.find(commit, &our_commits)?);
        }
    }
    Ok(copies)
}

/// Those of the `commits` that the last one reaches by first parents, oldest first.
pub fn first_parent_line(commits: &[CommitStamp]) -> Vec<&CommitStamp> {
    let mut line: Vec<&CommitStamp> = Vec::new();
    for commit in commits.iter().rev() {
        if line.last().is_none_or(|child| child.parents.first() == Some(&commit.id)) {
            line.push(commit);
        }
    }
    line.reverse();
    line
}

/// Their commits, by what a copy keeps or says of them.
struct CommitIndex<'a> {
    commits: &'a [CommitStamp],
    positions: FxHashMap<Oid, usize>,
    by_subject: HashMap<&'a str, Vec<usize>>,
    by_authorship: HashMap<&'a str, Vec<&'a CommitStamp>>,
    /// The commits that their messages name. One of ours among these is an original, and no copy.
    named_ids: FxHashSet<Oid>,
}

impl<'a> CommitIndex<'a> {
    fn new(commits: &'a [CommitStamp]) -> Self {
        let subjects = commits.iter().map(|commit| commit.message.lines().next().unwrap_or(""));
        CommitIndex {
            commits,
            positions: commits.iter().map(|commit| commit.id).zip(0..).collect(),
            by_subject: subjects.zip(0..).into_group_map(),
            by_authorship: commits.iter().into_group_map_by(|commit| &*commit.authorship),
            named_ids: commits.iter().flat_map(ids_in_message).collect(),
        }
    }

    /// `git cherry-pick -x` and `git merge --squash` name commits by their ids, and hosting sites list their subjects.
    fn newest_named_by(&self, ours: &CommitStamp) -> Option<&'a CommitStamp> {
        let by_id = ids_in_message(ours).filter_map(|id| self.positions.get(&id));
        let listed = ours.message.lines().filter_map(|line| self.by_subject.get(line.strip_prefix("* ")?)).flatten();
        let older = listed.filter(|&&position| self.commits[position].committed <= ours.committed);
        self.commits.get(*by_id.chain(older).max()?)
    }
}

/// The ids that follow the word `commit` in a message, as Git writes them for a copy.
fn ids_in_message(commit: &CommitStamp) -> impl Iterator<Item = Oid> {
    commit.message.lines().filter_map(|line| {
        let rest = line.strip_prefix("commit ").or(line.strip_prefix("(cherry picked from commit "))?;
        Oid::from_hex(rest.split([' ', ')']).next()?)
    })
}

/// Finds squashes that say nothing of their source. Such a commit changes exactly the lines that they had changed.
struct SquashFinder<'a> {
    repo: &'a Repo,
    /// Their first-parent commits since the base, or since the last squash.
    line: Vec<&'a CommitStamp>,
    /// The patch of each of our commits, and that from the start of `line` to each of its commits.
    patches: Option<FxHashMap<Oid, String>>,
}

impl SquashFinder<'_> {
    fn find(&mut self, ours: &CommitStamp, all_of_ours: &[CommitStamp]) -> Result<Option<CopiedCommit>> {
        if self.patches.is_none() {
            self.patches = Some(self.repo.patch_ids(&self.worth_comparing(all_of_ours)?)?);
        }
        let patch_of = |commit: &CommitStamp| self.patches.as_ref()?.get(&commit.id);
        let Some(our_patch) = patch_of(ours) else { return Ok(None) };
        let is_squashed =
            |theirs: &&CommitStamp| theirs.committed <= ours.committed && patch_of(theirs) == Some(our_patch);
        let Some(position) = self.line.iter().rposition(is_squashed) else { return Ok(None) };

        // One change counts only if that commit is known to have been their tip when ours was made.
        let (original, next) = (self.line[position], self.line.get(position + 1));
        let was_tip = original.committed < ours.committed && next.is_none_or(|next| next.committed > ours.committed);
        self.line.drain(..=position);
        self.patches = None;
        Ok(Some(CopiedCommit::new(ours, original, if was_tip { 1 } else { 2 })))
    }

    /// The pairs of a new and an old commit that change the same files on both branches. No others can have equal patches.
    fn worth_comparing(&self, all_of_ours: &[CommitStamp]) -> Result<Vec<(Oid, Oid)>> {
        let Some(&start) = self.line.first().and_then(|oldest| oldest.parents.first()) else { return Ok(Vec::new()) };
        let changed_files = |&(new, old): &(Oid, Oid)| -> Result<String> {
            Ok(short_hash(self.repo.changes(Some(old), Some(new), "")?.iter().map(|change| &change.path)))
        };
        let mut our_pairs: FxHashMap<String, Vec<(Oid, Oid)>> = FxHashMap::default();
        for pair in all_of_ours.iter().map(|commit| (commit.id, commit.parents[0])) {
            our_pairs.entry(changed_files(&pair)?).or_default().push(pair);
        }
        let latest = all_of_ours.iter().map(|commit| commit.committed).max();
        let mut pairs = Vec::new();
        for theirs in self.line.iter().filter(|commit| Some(commit.committed) <= latest) {
            let pair = (theirs.id, start);
            if let Some(alike) = our_pairs.get_mut(&changed_files(&pair)?) {
                pairs.append(alike);
                pairs.push(pair);
            }
        }
        Ok(pairs)
    }
}

impl CopiedCommit {
    fn new(ours: &CommitStamp, theirs: &CommitStamp, fewest_changes: usize) -> CopiedCommit {
        CopiedCommit { ours: ours.id, our_parent: ours.parents[0], theirs: theirs.id, fewest_changes }
    }

    /// Makes in `base` each change of our commit that gives what their commit has. A part that was left out, or changed
    /// to resolve a conflict, did not come from them.
    pub fn add_to(&self, repo: &Repo, base: &mut Snapshot) -> Result<()> {
        let formats = FormatRegistry::of_repo(repo);
        let changed = repo.changes(Some(self.our_parent), Some(self.ours), "")?;
        let paths: BTreeSet<&str> =
            changed.iter().map(|change| &*change.path).filter(|path| formats.of(path).is_some()).collect();
        let read = |commit: Oid| -> Result<Snapshot> {
            let listed = paths.iter().copied().collect_vec();
            let files = repo.files(&RepoView::Commit(commit), &listed, |path| paths.contains(path))?;
            Ok(Snapshot::parse_reusing(files, formats, &[base]))
        };
        let ours = read(self.ours)?;
        let made = merge::differences(&read(self.our_parent)?, &ours);
        if made.len() + (changed.len() - paths.len()) < self.fewest_changes {
            return Ok(());
        }
        tracing::debug!(ours = %self.ours, theirs = %self.theirs, "our commit is a copy of theirs");
        let old: Snapshot = paths.iter().filter_map(|path| base.files.get(*path).cloned()).collect();
        let policy = TakeOnly::new(&made, &ours);
        let mut merged = merge::merge(Sides::new(&old, &old, &read(self.theirs)?), &policy).snapshot;
        base.files.retain(|path, _| !old.files.contains_key(path));
        base.files.append(&mut merged.files);
        Ok(())
    }
}

/// Takes the changes that give the same values to the same places as some of ours, and ignores all others.
struct TakeOnly {
    keys: FxHashSet<(String, Subject)>,
    /// Each file and kind of which we have several objects. Only those are told apart by name, since a variant often
    /// has other names and namespaces than its upstream.
    repeated_kinds: FxHashSet<String>,
}

impl TakeOnly {
    fn new(changes: &[Change], ours: &Snapshot) -> TakeOnly {
        let kinds = ours.resources().map(|(_, resource)| file_and_kind(&resource.resource_ref));
        let mut policy = TakeOnly { keys: FxHashSet::default(), repeated_kinds: kinds.duplicates().collect() };
        policy.keys = changes.iter().map(|change| policy.key_of(change)).collect();
        policy
    }

    fn key_of(&self, change: &Change) -> (String, Subject) {
        let resource = change.resource_ref();
        let kind = file_and_kind(&resource);
        let name = if self.repeated_kinds.contains(&kind) { resource.to_string() } else { String::new() };
        let value = change.values.theirs.as_ref().map(Value::fingerprint).unwrap_or_default();
        (short_hash([&*kind, &*name, &*change.field_path.path().to_string(), &*value]), change.subject)
    }
}

fn file_and_kind(resource: &ResourceRef) -> String {
    let [_, kind, ..] = resource.identity().unwrap_or_default();
    format!("{}:{kind}", resource.file)
}

impl Policy for TakeOnly {
    fn decide(&self, change: &Change) -> Verdict {
        if change.obstacle.is_none() && self.keys.contains(&self.key_of(change)) {
            Verdict::Take
        } else {
            Verdict::Ignore
        }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}
