//! Gives a file other data, and keeps every byte that does not have to change.

use anyhow::Result;

use super::splice::candidates;
use crate::base::{Blob, problem};
use crate::format::{Format, embedded};
use crate::resource::{ParsedFile, pair_items};
use crate::tree::Value;

/// The file at `path` with these documents, or `None` if there are none. `old` is the file as it is, if it exists.
/// The result is parsed again, and it is an error if no way of writing it reads back as `documents`.
pub fn with_documents(
    path: &str,
    format: Option<&'static dyn Format>,
    old: Option<&ParsedFile>,
    documents: &[Value],
) -> Result<Option<ParsedFile>> {
    if old.is_some_and(ParsedFile::is_sealed) {
        return Err(problem(format!("{path} is encrypted and signed by SOPS"), "change it with `sops`"));
    }
    if documents.is_empty() {
        return Ok(None);
    }
    match format.and_then(|format| write_verified(path, format, old, documents)) {
        Some(file) => Ok(Some(file)),
        None => Err(problem(
            format!("{path} cannot be changed so that it reads back as meant"),
            "the value may not fit the file's format; edit the file by hand, or name its dialect in the attribute config-format",
        )),
    }
}

fn write_verified(
    path: &str,
    format: &'static dyn Format,
    old: Option<&ParsedFile>,
    documents: &[Value],
) -> Option<ParsedFile> {
    let mode = old.map(|old| old.blob.mode).unwrap_or_default();
    let filter = old.and_then(|old| old.blob.filter.clone());
    let parse = |bytes: Vec<u8>| {
        ParsedFile::parse_as(Some(format), path, Blob { mode, filter: filter.clone(), ..Blob::file(bytes) })
    };
    let Some(old) = old else {
        let printed = parse(format.print(documents).into());
        return has_documents(&printed, documents).then_some(printed);
    };
    let source = old.parsed()?;
    let documents = &documents.iter().map(|document| format.as_it_reads_back(source, document)).collect::<Vec<_>>();
    let old_closed = Value::list(source.documents().to_vec(), None);
    let old_opened = Value::list(old.documents_with_whole_yaml_strings(), None);
    let new_closed = close_embedded("", &Value::list(documents.to_vec(), None), &old_closed, &old_opened)?;
    candidates(old, new_closed.items())
        .map(parse)
        .find(|file| has_documents(file, documents) && duplicate_keys(file) <= duplicate_keys(old))
}

/// A new key may repeat an old one without changing its data, as `Port` does beside `port` for Python.
fn duplicate_keys(file: &ParsedFile) -> usize {
    file.parsed().map_or(0, |parsed| parsed.duplicates.len())
}

fn has_documents(file: &ParsedFile, documents: &[Value]) -> bool {
    let is_same = |(read, wanted): (&Value, &Value)| read == wanted || *read == embedded::open(wanted, None);
    let read = file.documents_with_whole_yaml_strings();
    read.len() == documents.len() && read.iter().zip(documents).all(is_same)
}

/// The inverse of [`embedded::open`]: turns the embedded configuration in `new` back into strings, by splicing its
/// changes into the old strings. `old_closed` is the old value under `key` with its strings, and `old_opened` is the
/// same with them opened. The result is `None` if some string cannot hold its new data.
fn close_embedded(key: &str, new: &Value, old_closed: &Value, old_opened: &Value) -> Option<Value> {
    let has_embedded = old_closed != old_opened;
    if !has_embedded || !old_opened.same_collection(new) {
        return Some(new.clone());
    }
    if new == old_opened {
        return Some(old_closed.clone());
    }
    if let Some(old_text) = old_closed.text() {
        return splice_into_string(embedded::format_of(key, old_closed), key, old_text, new);
    }
    let mut old_indices = pair_items(old_opened.items(), new.items(), &Default::default(), key).old_of.into_iter();
    let mut all_fit = true;
    let new_closed = new.map_children(|key, child| {
        let old_child = match old_indices.next().flatten() {
            Some(index) => Some((&old_closed.items()[index], &old_opened.items()[index])),
            None => old_closed.get(key).zip(old_opened.get(key)),
        };
        let Some((closed, opened)) = old_child else { return child.clone() };
        let new_child = close_embedded(key, child, closed, opened);
        all_fit &= new_child.is_some();
        new_child.unwrap_or_else(|| child.clone())
    });
    all_fit.then_some(new_closed)
}

/// The string under `key` with other data, or `None` if it cannot hold that.
pub(super) fn splice_into_string(
    format: Option<&'static dyn Format>,
    key: &str,
    text: &str,
    data: &Value,
) -> Option<Value> {
    let parse = |bytes: Vec<u8>| ParsedFile::parse_closed(format, key, Blob::file(bytes));
    let documents = std::slice::from_ref(data);
    let file = candidates(&parse(text.into()), documents).map(parse).find(|file| file.documents == documents)?;
    Some(Value::string(str::from_utf8(&file.blob.bytes).ok()?))
}
