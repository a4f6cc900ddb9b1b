//! Gives a file other data, and keeps every byte that does not have to change.
//!
//! The old and the new data are printed alike, and their difference is merged into the file as it is written.

use std::sync::Arc;

use anyhow::Result;

use crate::base::{Blob, problem};
use crate::format::{Format, Node, NodeForm, ParsedText, Span, embedded};
use crate::merge::{self, Change, Policy, Subject, Verdict};
use crate::resource::{ObjectName, ParsedFile, Snapshot, pair_items};
use crate::tree::{ScalarKind, Sides, Value};

/// `None` if no document is left.
pub fn rewrite(
    path: &str,
    format: Option<&'static dyn Format>,
    old: Option<&ParsedFile>,
    documents: &[Value],
) -> Result<Option<ParsedFile>> {
    if old.is_some_and(ParsedFile::is_sealed) {
        return Err(problem(format!("{path} is encrypted and signed by SOPS"), "change it with `sops`"));
    } else if documents.is_empty() {
        return Ok(None);
    }
    let wanted = |file: &ParsedFile| {
        file.documents.len() == documents.len()
            && file.documents.iter().zip(documents).all(|(own, it)| own == it || *own == embedded::open(it, None))
    };
    let write = |format: &'static dyn Format| {
        let parse = |bytes: Vec<u8>| {
            ParsedFile::parse_as(
                Some(format),
                path,
                Blob { mode: old.map(|it| it.blob.mode).unwrap_or_default(), ..Blob::file(bytes) },
            )
        };
        let Some(old) = old else { return Some(parse(format.print(documents).into())).filter(wanted) };
        let raw = Value::list(old.parsed()?.documents().to_vec(), None);
        let new =
            close("", &Value::list(documents.to_vec(), None), Some((&raw, &Value::list(old.documents.clone(), None))))?;
        splices(old, new.items()).map(parse).find(wanted)
    };
    format.and_then(write).map(Some).ok_or_else(|| {
        let hint = "the value may not fit the file's format; edit the file by hand";
        problem(format!("{path} cannot be changed so that it reads back as meant"), hint)
    })
}

/// The inverse of opening strings: the configuration in a string is rewritten within that string.
fn close(key: &str, new: &Value, old: Option<embedded::Opened>) -> Option<Value> {
    let Some((raw, opened)) = old.filter(|(raw, opened)| raw != opened && opened.same_collection(new)) else {
        return Some(new.clone());
    };
    if new == opened {
        return Some(raw.clone());
    } else if let Some(text) = raw.text() {
        let format = embedded::format_of(key, raw);
        let read = |bytes: Vec<u8>| ParsedFile::parse_closed(format, key, Blob::file(bytes));
        let result = splices(&read(text.into()), std::slice::from_ref(new))
            .map(read)
            .find(|it| it.documents == [new.clone()])?;
        return Some(Value::string(str::from_utf8(&result.blob.bytes).ok()?));
    }
    let mut twins = pair_items(opened.items(), new.items(), &Default::default(), key).old_of.into_iter();
    let mut fits = true;
    let closed = new.map_children(|key, child| {
        let old = twins
            .next()
            .flatten()
            .map(|at| (&raw.items()[at], &opened.items()[at]))
            .or(raw.get(key).zip(opened.get(key)));
        close(key, child, old).unwrap_or_else(|| {
            fits = false;
            child.clone()
        })
    });
    fits.then_some(closed)
}

/// Candidates for the file's new bytes, the least intrusive first.
///
/// Scalars go first, so that a renamed object is matched by its new name. A second merge writes out the aliases whose
/// anchor the first one changed.
fn splices<'a>(old: &'a ParsedFile, documents: &'a [Value]) -> impl Iterator<Item = Vec<u8>> {
    let read = |bytes: &[u8]| {
        Some(ParsedFile::parse_closed(old.format, &old.path, Blob::file(bytes))).filter(|it| it.parsed().is_some())
    };
    let mut last =
        old.parsed().and_then(|source| in_place(source, documents)).filter(|bytes| **bytes != *old.blob.bytes);
    let first = last.clone();
    let merged = (0..2).map_while(move |_| {
        let start = last.as_deref().and_then(read);
        let start = start.as_ref().unwrap_or(old);
        last = by_merge(start, start.parsed()?, documents);
        last.clone()
    });
    first.into_iter().chain(merged)
}

/// Replaces each changed scalar where it stands, as far as the old and the new data have the same shape.
fn in_place(source: &ParsedText, documents: &[Value]) -> Option<Vec<u8>> {
    fn collect<'v>(node: &Node, new: &'v Value, edits: &mut Vec<(Span, &'v Value)>) {
        match node.form {
            _ if node.value == *new => {}
            NodeForm::Scalar if new.kind().is_some() && node.meaning.get().is_none() && !node.span.is_empty() => {
                edits.push((node.span, new))
            }
            NodeForm::Collection(_) if node.value.items().len() == new.items().len() => {
                let (node, entries) = (node.resolved(), new.entries().iter().enumerate());
                let children = entries.filter_map(|(at, (key, child))| Some((node.child_named(at, key)?, child)));
                let items = node.entries().iter().zip(new.items()).map(|(entry, item)| (&*entry.node, item));
                children
                    .chain(items)
                    .filter(|(own, new)| own.value.same_collection(new) || own.collection().is_none())
                    .for_each(|(own, new)| collect(own, new, edits));
            }
            _ => {}
        }
    }
    let (new, mut edits) = (Value::list(documents.to_vec(), None), Vec::new());
    collect(&source.root, &new, &mut edits);
    edits.sort_by_key(|(span, _)| span.start);
    edits.dedup_by_key(|(span, _)| span.start);
    let (mut text, mut done) = (String::new(), 0);
    for (span, value) in edits {
        // A tag stands before the span, and stays.
        let bare = Value::scalar(value.kind()?, value.text().unwrap_or(""));
        // A string keeps its quotes where it can.
        let plain = value.text().filter(|text| {
            value.kind() == Some(ScalarKind::String) && !text.contains(|c: char| "\"'\\".contains(c) || c.is_control())
        });
        let quoted = plain
            .zip(source.at(span).chars().next().filter(|c| "\"'".contains(*c)))
            .map(|(text, quote)| format!("{quote}{text}{quote}"));
        text.extend([source.at(Span::new(done, span.start)), &quoted.unwrap_or_else(|| source.format.inline(&bare))]);
        done = span.end;
    }
    Some(ParsedText::encode(&(text + &source.text[done..]), source.bom, source.unterminated))
}

struct WantedDataPolicy;

impl Policy for WantedDataPolicy {
    fn decide(&self, change: &Change) -> Verdict {
        if change.subject == Subject::Comment || change.obstacle.is_some() { Verdict::Ignore } else { Verdict::Take }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}

fn by_merge(old: &ParsedFile, source: &ParsedText, documents: &[Value]) -> Option<Vec<u8>> {
    let (mut before, mut after) = (source.documents().to_vec(), documents.to_vec());
    // What both would print alike need not be printed, and an object's name is enough to find it by.
    let is_same_object = |(a, b): &(&mut Value, &mut Value)| {
        ObjectName::of(a).zip(ObjectName::of(b)).is_some_and(|(a, b)| (a.kind, a.name) == (b.kind, b.name))
    };
    for (a, b) in before.iter_mut().zip(&mut after).filter(is_same_object).filter(|_| documents.len() == 1) {
        let prune = |own: &Value, other: &Value| {
            own.map_children(|key, child| {
                if key != "metadata" && !child.is_field() && other.get(key) == Some(child) {
                    Value::string("")
                } else {
                    child.clone()
                }
            })
        };
        (*a, *b) = (prune(a, b), prune(b, a));
    }
    let blobs =
        Sides::new(Blob::file(source.format.print(&before)), old.blob.clone(), Blob::file(source.format.print(&after)));
    let snapshots = blobs.map(|blob| {
        Snapshot::from_iter([Arc::new(ParsedFile::parse_closed(Some(source.format), &old.path, blob.clone()))])
    });
    let merged = merge::merge(snapshots.map(|it| it), &WantedDataPolicy);
    // A document that both goes and comes was not recognized, and would lose its comments and its layout.
    let whole = merged
        .decisions
        .iter()
        .map(|it| &it.change)
        .filter(|it| it.field_path.depth() == 0 && it.subject == Subject::Value);
    let is_reprinted =
        whole.clone().any(|it| it.values.ours.is_none()) && whole.clone().any(|it| it.values.theirs.is_none());
    let is_spliced = !is_reprinted
        && merged.unspliced.is_empty()
        && snapshots.iter().flat_map(|it| it.files.values()).all(|it| it.parsed().is_some());
    merged.snapshot.files.values().next().filter(|_| is_spliced).map(|file| file.blob.bytes.to_vec())
}
