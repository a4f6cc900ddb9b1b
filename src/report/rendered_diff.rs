//! `git unit diff --rendered`, as text and as Markdown.

use std::io;

use itertools::Itertools;

use super::change_listing::ChangeListing;
use super::changes::ListedChange;
use super::markdown::{MAX_PAGE_BYTES, MarkdownPage, code};
use super::options::DisplayOptions;
use super::screen::{BAD, DIM, PLAIN, Screen};
use super::words::{count, first_few};
use crate::commands::{ComparedTarget, HiddenEdit, RenderedDiff, SharedChange, TargetStatus};
use crate::render::RenderFailure;

/// A list of targets names this many, and counts the others.
const MAX_NAMED_TARGETS: usize = 20;
/// Failures and hidden edits come first in Markdown. Each stops here, so that there is room for the changes.
const MAX_BYTES_TO_FAILURES: usize = MAX_PAGE_BYTES / 4;
const MAX_BYTES_TO_HIDDEN: usize = MAX_PAGE_BYTES / 2;

/// Prints the changes under the targets that get them, then the hidden edits and the failures.
pub fn rendered_diff(screen: &mut Screen, diff: &RenderedDiff, options: DisplayOptions) -> io::Result<()> {
    let words = Wording { diff, quote: str::to_owned };
    screen.line(&words.summary(), PLAIN)?;
    for changes in diff.changes.chunk_by(have_same_targets) {
        let listing = ChangeListing::of(options, "", changes.iter().map(|shared| &shared.change));
        listing.print_if_any(screen, options, &words.receivers(&changes[0]))?;
    }
    for edits in hidden_groups(diff) {
        let listing = ChangeListing::of(options, "", edits.iter().map(|edit| &edit.change));
        listing.print_if_any(screen, options, &words.hidden_heading(edits[0]))?;
    }
    for (heading, failure) in diff.targets.iter().flat_map(|target| words.failures(target)) {
        screen.blank()?;
        screen.line(&heading, BAD)?;
        for line in failure.cause.lines() {
            screen.line(&format!("  {line}"), PLAIN)?;
        }
        screen.line(&format!("  hint: {}", failure.hint), DIM)?;
    }
    let notes = words.notes();
    if !notes.is_empty() {
        screen.blank()?;
    }
    notes.iter().try_for_each(|note| screen.line(note, DIM))
}

/// Prints the same as Markdown for a pull request. What a reviewer must not miss comes first.
pub fn rendered_diff_markdown(screen: &mut Screen, diff: &RenderedDiff, options: DisplayOptions) -> io::Result<()> {
    let words = Wording { diff, quote: code };
    let mut page = MarkdownPage::new(options, "");
    page.paragraph(&words.summary());

    let failures = diff.targets.iter().flat_map(|target| words.failures(target)).collect_vec();
    page.sections(&failures, MAX_BYTES_TO_FAILURES, |page, (heading, failure)| {
        page.paragraph(&format!("### {heading}"));
        page.quotation(&failure.cause);
        page.quotation(&format!("hint: {}", failure.hint));
    });
    page.sections(&hidden_groups(diff), MAX_BYTES_TO_HIDDEN, |page, edits| {
        page.paragraph(&format!("### {}", words.hidden_heading(edits[0])));
        let listed = edits.iter().map(|edit| ListedChange::plain(&edit.change));
        page.change_tables(&["Field", "Old", "New"], listed, MAX_BYTES_TO_HIDDEN);
    });
    page.sections(&diff.changes.chunk_by(have_same_targets).collect_vec(), MAX_PAGE_BYTES, |page, changes| {
        page.paragraph(&format!("### {}", words.receivers(&changes[0])));
        page.changes(changes.iter().map(|shared| &shared.change));
    });
    page.sections(&words.notes(), MAX_PAGE_BYTES, |page, note| page.paragraph(note));
    page.print(screen)
}

fn have_same_targets(one: &SharedChange, other: &SharedChange) -> bool {
    one.targets.iter().map(|(target, _)| target).eq(other.targets.iter().map(|(target, _)| target))
}

/// The hidden edits, grouped by where they are hidden and where they arrive. Those that reach nothing come first.
fn hidden_groups(diff: &RenderedDiff) -> Vec<Vec<&HiddenEdit>> {
    let key = |edit: &&HiddenEdit| (edit.reaches.clone(), edit.hidden_in.clone(), edit.undecided.is_empty());
    let sorted = diff.hidden.iter().sorted_by_cached_key(key).collect_vec();
    sorted.chunk_by(|one, other| key(one) == key(other)).map(<[_]>::to_vec).collect()
}

/// The sentences that the text and the Markdown share.
struct Wording<'a> {
    diff: &'a RenderedDiff,
    /// Sets off a name that comes from the repository.
    quote: fn(&str) -> String,
}

impl Wording<'_> {
    /// For example, `From main to HEAD: 3 changes in 2 of 3 targets; 1 hidden edit.`
    fn summary(&self) -> String {
        let RenderedDiff { names: [from, to], targets, changes, hidden, .. } = self.diff;
        let changed = changes.iter().flat_map(|shared| &shared.targets).map(|(target, _)| target).unique().count();
        let failed = targets.iter().filter(|target| target.status == TargetStatus::Failed).count();
        let all = count(targets.len(), "target");
        let mut parts = Vec::new();
        if targets.is_empty() {
            parts.push("no overlay or chart reads what has changed".to_owned());
        } else if self.diff.is_of_two_targets() {
            parts.push(if changes.is_empty() {
                "no rendered field differs".to_owned()
            } else {
                count(changes.len(), "change")
            });
        } else if changed == targets.len() {
            parts.push(format!("{} in {all}", count(changes.len(), "change")));
        } else if changed > 0 {
            parts.push(format!("{} in {changed} of {all}", count(changes.len(), "change")));
        } else if failed < targets.len() {
            parts.push(format!("no rendered field differs in {}", count(targets.len() - failed, "target")));
        }
        if !hidden.is_empty() {
            parts.push(count(hidden.len(), "hidden edit"));
        }
        if failed > 0 {
            parts.push(format!("{} cannot be compared", count(failed, "target")));
        }
        format!("From {} to {}: {}.", (self.quote)(from), (self.quote)(to), parts.join("; "))
    }

    /// The targets that get a change, with what became of each.
    fn receivers(&self, shared: &SharedChange) -> String {
        self.list(shared.targets.iter().map(|&(position, _)| {
            let ComparedTarget { target, status, old_target, .. } = &self.diff.targets[position];
            let name = (self.quote)(&target.label());
            match (status, old_target.as_ref().map(|old| (self.quote)(&old.label()))) {
                (TargetStatus::Added, _) => format!("{name} (added)"),
                (TargetStatus::Deleted, _) => format!("{name} (deleted)"),
                (TargetStatus::Moved, Some(old)) => format!("{name} (moved from {old})"),
                (_, Some(old)) => format!("{old} → {name}"),
                (_, None) => name,
            }
        }))
    }

    fn hidden_heading(&self, edit: &HiddenEdit) -> String {
        let hidden_in = self.names(&edit.hidden_in);
        if !edit.reaches.is_empty() {
            format!("Hidden in {hidden_in}, but reaches {}", self.names(&edit.reaches))
        } else if edit.undecided.is_empty() {
            format!("Reaches nothing: overridden or unused in {hidden_in}")
        } else {
            format!("Hidden in {hidden_in}")
        }
    }

    /// A heading and a cause for each way in which a target does not build.
    fn failures<'t>(&self, compared: &'t ComparedTarget) -> Vec<(String, &'t RenderFailure)> {
        let name = (self.quote)(&compared.target.label());
        let [from, to] = self.diff.names.each_ref().map(|side| (self.quote)(side));
        match &compared.failures {
            [Some(old), Some(new)] if old.cause == new.cause => vec![(format!("{name} builds on neither side"), new)],
            [old, new] => {
                let old = old.iter().map(|failure| (format!("{name} did not build in {from}"), failure));
                old.chain(new.iter().map(|failure| (format!("{name} does not build in {to}"), failure))).collect()
            }
        }
    }

    /// What is said of the targets and the fields that have no change to list.
    fn notes(&self) -> Vec<String> {
        let RenderedDiff { targets, changes, bases, .. } = self.diff;
        let mut notes = Vec::new();
        let is_as_before = |own: &ComparedTarget| own.status == TargetStatus::Unchanged && own.old_target.is_none();
        let unchanged = targets.iter().positions(is_as_before).collect_vec();
        if !unchanged.is_empty() {
            notes.push(format!("Rendered as before: {}.", self.names(&unchanged)));
        }
        for (position, ComparedTarget { target, status, old_target, .. }) in targets.iter().enumerate() {
            let name = (self.quote)(&target.label());
            let is_listed = || changes.iter().flat_map(|shared| &shared.targets).any(|(at, _)| *at == position);
            match (status, old_target) {
                (TargetStatus::Moved, Some(old)) if !is_listed() => {
                    notes.push(format!("Moved, and rendered as before: {} → {name}.", (self.quote)(&old.label())));
                }
                (TargetStatus::Added, _) if !is_listed() => notes.push(format!("Added, and empty: {name}.")),
                (TargetStatus::Deleted, _) if !is_listed() => notes.push(format!("Deleted: {name}.")),
                _ => {}
            }
        }
        let varying = targets.iter().flat_map(|target| &target.varying_fields).unique().collect_vec();
        if !varying.is_empty() {
            notes.push(format!("Different on every run, and not compared: {}.", first_few(&varying, self.quote)));
        }
        if !bases.is_empty() {
            notes.push(format!("Rendered only as a part of others: {}.", first_few(bases, self.quote)));
        }
        notes
    }

    fn names(&self, targets: &[usize]) -> String {
        self.list(targets.iter().map(|&position| (self.quote)(&self.diff.targets[position].target.label())))
    }

    fn list(&self, names: impl ExactSizeIterator<Item = String>) -> String {
        let others = names.len().saturating_sub(MAX_NAMED_TARGETS);
        let named = names.take(MAX_NAMED_TARGETS).join(", ");
        if others > 0 { format!("{named} and {others} more") } else { named }
    }
}
