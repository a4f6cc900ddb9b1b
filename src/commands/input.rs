//! Configuration that comes from outside Git as one stream, such as the output of `helm template`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use crate::base::{Blob, problem};
use crate::format::yaml::Yaml;
use crate::format::{Format, FormatRegistry, ParsedText, Span};
use crate::git::Repo;
use crate::resource::{FileContent, ParsedFile, Snapshot};
use crate::unit::{Unit, UpstreamCommand, external_files};

/// The input's file name if its own tells no format, as that of standard input does not.
const DEFAULT_FILE_NAME: &str = "resources.yaml";
const EMPTY_INPUT_HINT: &str = "check that the program that made it succeeded";

/// The contents of a file that the user named or of standard input, or the output of a command.
pub struct ExternalInput {
    pub origin: InputOrigin,
    pub bytes: Vec<u8>,
}

/// Where external input comes from.
pub enum InputOrigin {
    File(String),
    StandardInput,
    Command(UpstreamCommand),
}

impl ExternalInput {
    /// Its name in messages and records. That of a file is without its directory.
    pub fn describe(&self) -> &str {
        match &self.origin {
            InputOrigin::File(path) => path.rsplit('/').next().unwrap_or(path),
            InputOrigin::StandardInput => "standard input",
            InputOrigin::Command(_) => "the command's output",
        }
    }

    /// The files that the unit's base has once it has taken this input, before any rewrite.
    pub(super) fn as_base_of(&self, repo: &Repo, unit: &Unit) -> Result<Snapshot> {
        let old = unit.base.as_ref().map(|base| &base.as_taken().snapshot);
        let formats = FormatRegistry::of_dir(repo, &unit.dir);
        let generated = self.laid_over(old.unwrap_or(&Snapshot::default()), old.unwrap_or(&unit.content), formats)?;
        let files = external_files(repo, &unit.dir, &generated, &unit.content)?;
        Ok(Snapshot::parse_reusing(files, formats, &[&generated]))
    }

    /// Parses it in the format that a file of its name would have in the unit, whose `formats` these are.
    pub(super) fn parse(&self, formats: FormatRegistry) -> Result<ParsedFile> {
        let own_name = self.describe();
        let (name, format) = match formats.of(own_name).or_else(|| FormatRegistry::NAMES_ONLY.of(own_name)) {
            Some(format) => (own_name, format),
            None => (DEFAULT_FILE_NAME, &Yaml as &dyn Format),
        };
        let file = ParsedFile::parse_as(Some(format), name, Blob::file(self.bytes.clone()));
        if let FileContent::Unreadable(error) = &file.content {
            return Err(error.in_file(own_name).with_hint("the input must parse as it is"));
        }
        if file.resources.iter().all(|resource| resource.value.entries().is_empty()) {
            let cause = format!("{own_name} holds no configuration, and taking it would delete everything");
            return Err(problem(cause, EMPTY_INPUT_HINT));
        }
        Ok(file)
    }

    /// The files of `old`, with their data replaced by the input. Each document goes to the file that has it in
    /// `layout`, and the new ones all go to one file.
    pub fn laid_over(&self, old: &Snapshot, layout: &Snapshot, formats: FormatRegistry) -> Result<Snapshot> {
        let input = Arc::new(self.parse(formats)?);
        let text = input.parsed().ok_or_else(|| anyhow!("{} is in no format that we read", self.describe()))?;
        let known_files = known_files(&input, text, layout);
        let is_destination = |file: &ParsedFile| known_files.contains(&Some(&file.path));
        let default_file = default_file(&input, text, layout);
        if !has_objects(&input)
            && layout.files.get(default_file).is_some_and(|file| has_objects(file) && !is_destination(file))
        {
            let name = self.describe();
            let cause =
                format!("{name} holds no Kubernetes object, and taking it would delete those in {default_file}");
            return Err(problem(cause, EMPTY_INPUT_HINT));
        }

        // A stream of objects stands for all files that hold objects, and says nothing of a kustomization or a README.
        let is_replaced = |file: &ParsedFile| is_destination(file) || (has_objects(file) && has_objects(&input));
        let mut files = old.blobs();
        files.retain(|path, _| !old.files.get(&**path).is_some_and(|file| is_replaced(file)));

        let destinations = known_files.iter().map(|known| known.unwrap_or(default_file)).collect_vec();
        let texts = split_into_files(text, &destinations, layout);
        let is_split = texts.len() != 1;
        for (path, text) in texts {
            let blob = if is_split { Blob::file(text) } else { input.blob.clone() };
            let old_mode = layout.files.get(path).map(|file| file.blob.mode).filter(|mode| mode.is_regular());
            files.insert(path.to_owned(), Blob { mode: old_mode.unwrap_or_default(), ..blob });
        }
        Ok(Snapshot::parse_reusing(files, formats, &[old]))
    }
}

fn has_objects(file: &ParsedFile) -> bool {
    file.resources.iter().any(|resource| resource.resource_ref.name.is_some())
}

/// Whether the input's text is valid in the file's format. JSON is YAML too, but not the other way round.
fn can_hold(file: &ParsedFile, input: &ParsedText) -> bool {
    let Some(format) = file.format else { return false };
    format.name() == input.format.name() || (format.name() == "yaml" && input.format.name() == "json")
}

/// For each document of the input, the file of `layout` that has an earlier version of it.
fn known_files<'a>(input: &Arc<ParsedFile>, text: &ParsedText, layout: &'a Snapshot) -> Vec<Option<&'a str>> {
    let file_of_resource = layout.resources().map(|(file, _)| file).collect_vec();
    let pairing = Snapshot::from_iter([input.clone()]).match_from(layout);
    let mut known = vec![None; text.documents().len()];
    for (resource, old_index) in input.resources.iter().zip(pairing.old_of) {
        if let Some(file) = old_index.map(|index| file_of_resource[index])
            && can_hold(file, text)
        {
            known[resource.document].get_or_insert(&*file.path);
        }
    }
    known
}

/// The file for new documents: the only one of `layout` that is like the input, or else one with the input's name.
fn default_file<'a>(input: &'a ParsedFile, text: &ParsedText, layout: &'a Snapshot) -> &'a str {
    let is_like_input = |file: &ParsedFile| {
        can_hold(file, text) && !file.resources.is_empty() && has_objects(file) == has_objects(input)
    };
    match layout.files.values().filter(|file| is_like_input(file)).exactly_one() {
        Ok(file) => &file.path,
        Err(_) => {
            tracing::debug!(file = %input.path, "no single file is like the input, so new documents go to its own");
            &input.path
        }
    }
}

/// Copies the text of each document to its destination. A file starts with `---` only if it did so in `layout`.
fn split_into_files<'a>(input: &ParsedText, destinations: &[&'a str], layout: &Snapshot) -> BTreeMap<&'a str, String> {
    let documents = input.root.entries();
    let mut texts = BTreeMap::<&str, String>::new();
    for (index, (document, path)) in documents.iter().zip(destinations).enumerate() {
        let end = documents.get(index + 1).map_or(input.text.len(), |next| next.gap.start());
        let mut document_text = input.at(Span::new(document.gap.start(), end));
        let file_text = texts.entry(path).or_default();
        if file_text.is_empty() {
            if !starts_with_marker(layout, path) {
                let unmarked = document_text.strip_prefix("---\n").or(document_text.strip_prefix("---\r\n"));
                document_text = unmarked.unwrap_or(document_text);
            }
        } else if document.head.is_empty() {
            file_text.extend(["---", input.eol()]);
        }
        file_text.push_str(document_text);
    }
    texts
}

fn starts_with_marker(layout: &Snapshot, path: &str) -> bool {
    let first_document = layout.files.get(path).and_then(|file| file.parsed()?.root.entries().first());
    first_document.is_some_and(|document| !document.head.is_empty())
}
