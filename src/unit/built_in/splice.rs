//! The ways to splice new data into a file's text. None is sure to work, so the caller verifies the result.

use std::sync::Arc;

use crate::base::Blob;
use crate::format::{Format, Node, NodeForm, ParsedText, Span};
use crate::merge::{self, Change, Merged, Policy, Subject, Verdict};
use crate::resource::{ObjectName, ParsedFile, Snapshot};
use crate::tree::{Sides, Value};

/// Candidates for the file's new bytes, the least intrusive first. Each starts from the one before.
///
/// The first only replaces scalars, so that a merge then finds a renamed object by its new name. The second merges in
/// the remaining changes. The third merges again, which writes out the aliases whose anchor the second one changed.
pub fn candidates<'a>(old: &'a ParsedFile, documents: &'a [Value]) -> impl Iterator<Item = Vec<u8>> {
    let with_scalars = old.parsed().and_then(|text| replace_scalars(text, documents));
    let with_scalars = with_scalars.filter(|bytes| **bytes != *old.blob.bytes);
    let mut previous = with_scalars.clone();
    let merged = (0..2).map_while(move |attempt| {
        tracing::debug!(path = %old.path, attempt, "replacing scalars is not enough, so the data is merged in");
        let parse = |bytes: &[u8]| ParsedFile::parse_closed(old.format, &old.path, Blob::file(bytes));
        let start = previous.as_deref().map(parse).filter(|file| file.parsed().is_some());
        previous = merge_in(start.as_ref().unwrap_or(old), documents);
        previous.clone()
    });
    with_scalars.into_iter().chain(merged)
}

/// A scalar in the old text, and the value that takes its place.
struct Replacement<'a> {
    span: Span,
    value: &'a Value,
}

/// Replaces each changed scalar where it stands, as far as the old and the new data have the same shape.
fn replace_scalars(old: &ParsedText, documents: &[Value]) -> Option<Vec<u8>> {
    let new_root = Value::list(documents.to_vec(), None);
    let mut replacements = Vec::new();
    find_replacements(&old.root, &new_root, &mut replacements);
    // Aliases lead to one scalar several times.
    replacements.sort_by_key(|replacement| replacement.span.start());
    replacements.dedup_by_key(|replacement| replacement.span.start());

    let own_printer = old.format.printer_for(old);
    let printer = own_printer.as_deref().unwrap_or(old.format);
    let mut text = String::new();
    let mut copied_up_to = 0;
    for replacement in replacements {
        text.push_str(old.at(Span::new(copied_up_to, replacement.span.start())));
        text.push_str(&print_scalar(printer, old, &replacement)?);
        copied_up_to = replacement.span.end();
    }
    text.push_str(&old.text[copied_up_to..]);
    Some(ParsedText::encode(&text, old.bom, old.unterminated))
}

fn find_replacements<'a>(old: &Node, new: &'a Value, replacements: &mut Vec<Replacement<'a>>) {
    if old.value == *new {
        return;
    }
    match old.form {
        NodeForm::Scalar if new.kind().is_some() && old.data_tree.get().is_none() && !old.span.is_empty() => {
            replacements.push(Replacement { span: old.span, value: new })
        }
        NodeForm::Collection(_) if old.value.items().len() == new.items().len() => {
            let old = old.resolved();
            let entries = new.entries().iter().enumerate();
            let by_key = entries.filter_map(|(index, (key, child))| Some((old.child_named(index, key)?, child)));
            let by_position = old.entries().iter().map(|entry| &*entry.node).zip(new.items());
            for (old_child, new_child) in by_key.chain(by_position) {
                if old_child.value.same_collection(new_child) || old_child.collection().is_none() {
                    find_replacements(old_child, new_child, replacements);
                }
            }
        }
        _ => {}
    }
}

/// The text of a new scalar. A tag stands before the span and stays there, so none is printed.
fn print_scalar(printer: &dyn Format, old: &ParsedText, replacement: &Replacement) -> Option<String> {
    let untagged = Value::scalar(replacement.value.kind()?, replacement.value.text().unwrap_or(""));
    Some(printer.respell(old.at(replacement.span), &untagged))
}

/// Takes every change of data, and keeps the file's comments and layout.
struct TakeData;

impl Policy for TakeData {
    fn decide(&self, change: &Change) -> Verdict {
        if change.subject == Subject::Comment || change.obstacle.is_some() { Verdict::Ignore } else { Verdict::Take }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}

/// Prints the old and the new data in the same style, and merges their difference into the file as it is written.
fn merge_in(old: &ParsedFile, documents: &[Value]) -> Option<Vec<u8>> {
    let old_text = old.parsed()?;
    let format = old_text.format;
    let (mut before, mut after) = (old_text.documents().to_vec(), documents.to_vec());
    if let ([old_object, ..], [new_object]) = (&mut before[..], &mut after[..])
        && is_same_object(old_object, new_object)
    {
        (*old_object, *new_object) =
            (without_shared_sections(old_object, new_object), without_shared_sections(new_object, old_object));
    }
    let own_printer = format.printer_for(old_text);
    let printer = own_printer.as_deref().unwrap_or(format);
    let blobs = Sides::new(Blob::file(printer.print(&before)), old.blob.clone(), Blob::file(printer.print(&after)));
    let snapshots = blobs
        .map(|blob| Snapshot::from_iter([Arc::new(ParsedFile::parse_closed(Some(format), &old.path, blob.clone()))]));
    let merged = merge::merge(snapshots.map(|snapshot| snapshot), &TakeData);

    let all_parse = snapshots.iter().flat_map(|snapshot| snapshot.files.values()).all(|file| file.parsed().is_some());
    if !all_parse || !merged.merged_whole.is_empty() || replaces_a_document(&merged) {
        tracing::debug!(path = %old.path, all_parse, "the merge cannot splice the data into the file");
        return None;
    }
    merged.snapshot.files.values().next().map(|file| file.blob.bytes.to_vec())
}

fn is_same_object(a: &Value, b: &Value) -> bool {
    ObjectName::of(a).zip(ObjectName::of(b)).is_some_and(|(a, b)| (a.kind, a.name) == (b.kind, b.name))
}

/// The object with an empty string for each top-level section that `other` has too, which saves printing and parsing
/// it. `metadata` stays, because the merge finds the object by its name.
fn without_shared_sections(object: &Value, other: &Value) -> Value {
    object.map_children(|key, section| {
        let is_shared = key != "metadata" && !section.is_field() && other.get(key) == Some(section);
        if is_shared { Value::string("") } else { section.clone() }
    })
}

/// Whether one document goes and another comes. The merge then failed to match two versions of a document, which would
/// lose its comments and its layout.
fn replaces_a_document(merged: &Merged) -> bool {
    let changes = merged.decisions.iter().map(|decision| &decision.change);
    let of_documents: Vec<_> =
        changes.filter(|change| change.field_path.depth() == 0 && change.subject == Subject::Value).collect();
    of_documents.iter().any(|change| change.values.ours.is_none())
        && of_documents.iter().any(|change| change.values.theirs.is_none())
}
