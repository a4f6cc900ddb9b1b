//! Gives a file other data, and keeps every byte that does not have to change.
//!
//! The old and the new data are printed alike, and their difference is merged into the file as it is written.

use std::sync::Arc;

use anyhow::Result;

use crate::format::{self, Form, Format, Node, Source, Span, embedded};
use crate::git::Blob;
use crate::merge::{self, Change, Policy, Subject, Verdict};
use crate::problem::problem;
use crate::resource::{File, Name, Snapshot, pair_items};
use crate::tree::{Kind, Sides, Value};

/// `None` if no document is left.
pub fn rewrite(path: &str, old: Option<&File>, documents: &[Value]) -> Result<Option<File>> {
    if old.is_some_and(File::is_sealed) {
        return Err(problem(format!("{path} is encrypted and signed by SOPS"), "change it with `sops`"));
    } else if documents.is_empty() {
        return Ok(None);
    }
    let format = old.map_or_else(|| format::of(path), |old| old.format);
    let wanted = |file: &File| {
        file.documents.len() == documents.len()
            && file.documents.iter().zip(documents).all(|(own, it)| own == it || *own == embedded::open(it, None))
    };
    let write = |format: &'static dyn Format| {
        let parse = |bytes: Vec<u8>| {
            File::parse_as(
                Some(format),
                path,
                Blob { mode: old.map(|it| it.blob.mode).unwrap_or_default(), ..Blob::file(bytes) },
            )
        };
        let Some(old) = old else { return Some(parse(format.print(documents).into())).filter(wanted) };
        let raw = Value::list(old.source()?.documents().to_vec(), None);
        let new =
            close("", &Value::list(documents.to_vec(), None), Some((&raw, &Value::list(old.documents.clone(), None))))?;
        splices(old, new.items()).map(parse).find(wanted)
    };
    format.and_then(write).map(Some).ok_or_else(|| {
        let hint =
            "the value may not fit its format, or an alias may share it with other fields; edit the file by hand";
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
        let read = |bytes: Vec<u8>| File::parse_closed(format, key, Blob::file(bytes));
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
fn splices<'a>(old: &'a File, documents: &'a [Value]) -> impl Iterator<Item = Vec<u8>> {
    let merged = std::iter::once_with(move || by_merge(old, old.source()?, documents));
    old.source().and_then(|source| in_place(source, documents)).into_iter().chain(merged.flatten())
}

/// Where only scalars on one line change, each is replaced where it stands.
fn in_place(source: &Source, documents: &[Value]) -> Option<Vec<u8>> {
    fn collect<'v>(node: &Node, new: &'v Value, edits: &mut Vec<(Span, &'v Value)>) -> Option<()> {
        let old = &node.value;
        if old == new {
            return Some(());
        } else if matches!(node.form, Form::Scalar)
            && new.kind().is_some()
            && node.meaning.get().is_none()
            && !node.span.is_empty()
        {
            edits.push((node.span, new));
            return Some(());
        }
        let (node, is_alike) =
            (node.resolved(), (old.entries().len(), old.items().len()) == (new.entries().len(), new.items().len()));
        (old.same_collection(new) && is_alike).then_some(())?;
        new.entries()
            .iter()
            .enumerate()
            .try_for_each(|(at, (key, child))| collect(node.child_named(at, key)?, child, edits))?;
        node.entries().iter().zip(new.items()).try_for_each(|(entry, item)| collect(&entry.node, item, edits))
    }
    let (new, mut edits) = (Value::list(documents.to_vec(), None), Vec::new());
    collect(&source.root, &new, &mut edits)?;
    edits.sort_by_key(|(span, _)| span.start);
    edits.dedup_by_key(|(span, _)| span.start);
    let (mut text, mut done) = (String::new(), 0);
    for (span, value) in edits {
        // A string keeps its quotes where it can.
        let plain = value.text().filter(|text| {
            value.kind() == Some(Kind::String) && !text.contains(|c: char| "\"'\\$".contains(c) || c.is_control())
        });
        let quoted = plain
            .zip(source.at(span).chars().next().filter(|c| "\"'".contains(*c)))
            .map(|(text, quote)| format!("{quote}{text}{quote}"));
        text.extend([source.at(Span::new(done, span.start)), &quoted.unwrap_or_else(|| source.format.inline(value))]);
        done = span.end;
    }
    Some(Source::encode(&(text + &source.text[done..]), source.bom, source.unterminated))
}

struct TheirData;

impl Policy for TheirData {
    fn decide(&self, change: &Change) -> Verdict {
        if change.subject == Subject::Comment || change.obstacle.is_some() { Verdict::Ignore } else { Verdict::Take }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}

fn by_merge(old: &File, source: &Source, documents: &[Value]) -> Option<Vec<u8>> {
    let (mut before, mut after) = (source.documents().to_vec(), documents.to_vec());
    // What both would print alike need not be printed, and an object's name is enough to find it by.
    let is_same_object = |(a, b): &(&mut Value, &mut Value)| {
        Name::of(a).zip(Name::of(b)).is_some_and(|(a, b)| (a.kind, a.name) == (b.kind, b.name))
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
    let snapshots = blobs
        .map(|blob| Snapshot::from_iter([Arc::new(File::parse_closed(Some(source.format), &old.path, blob.clone()))]));
    let merged = merge::merge(snapshots.map(|it| it), &TheirData);
    let is_spliced = merged.unspliced.is_empty()
        && snapshots.iter().flat_map(|it| it.files.values()).all(|it| it.source().is_some());
    merged.snapshot.files.values().next().filter(|_| is_spliced).map(|file| file.blob.bytes.to_vec())
}
