//! Configuration that comes from outside Git as one stream, such as the output of `helm template`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use crate::base::{Blob, problem};
use crate::format::yaml::Yaml;
use crate::format::{Format, FormatRegistry, Span};
use crate::resource::{FileContent, ParsedFile, Snapshot};

pub struct ExternalInput {
    /// None for standard input.
    pub path: Option<String>,
    pub bytes: Vec<u8>,
}

/// Where resources go that have no file yet, if the input's own name will not do.
const USUAL_NAME: &str = "resources.yaml";

impl ExternalInput {
    pub fn describe(&self) -> &str {
        self.path.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or("standard input")
    }

    /// It has the format that a file of its name would have in the unit, whose `formats` these are.
    pub(super) fn parse(&self, formats: FormatRegistry) -> Result<ParsedFile> {
        let (name, format) =
            match formats.of(self.describe()).or_else(|| FormatRegistry::NAMES_ONLY.of(self.describe())) {
                Some(format) => (self.describe(), format),
                None => (USUAL_NAME, &Yaml as &dyn Format),
            };
        let file = ParsedFile::parse_as(Some(format), name, Blob::file(self.bytes.clone()));
        match &file.content {
            FileContent::Unreadable(why) => {
                Err(why.in_file(self.describe()).with_hint("the input must parse as it is"))
            }
            _ if !file.resources.iter().any(|it| it.value.as_map().is_some_and(|map| !map.entries().is_empty())) => {
                Err(problem(
                    format!("{} holds no configuration, and taking it would delete everything", self.describe()),
                    "check that the program that made it succeeded",
                ))
            }
            _ => Ok(file),
        }
    }

    /// The files of `old`, with their data replaced by the input. Each document goes to the file that has it in `layout`.
    pub fn laid_over(&self, old: &Snapshot, layout: &Snapshot, formats: FormatRegistry) -> Result<Snapshot> {
        let whole = Arc::new(self.parse(formats)?);
        let source = whole.parsed().ok_or_else(|| anyhow!("{} is in no format that we read", self.describe()))?;
        let known = layout.resources().map(|(file, _)| &*file.path).collect_vec();
        let pairing = Snapshot::from_iter([whole.clone()]).match_from(layout);
        // JSON is YAML too, but not the other way round.
        let is_alike = |file: &ParsedFile| {
            file.format.is_some_and(|it| {
                it.name() == source.format.name() || it.name() == "yaml" && source.format.name() == "json"
            })
        };
        let mut homes: Vec<Option<&str>> = vec![None; source.documents().len()];
        for (resource, old) in whole.resources.iter().zip(pairing.old_of) {
            homes[resource.document] =
                homes[resource.document].or(old.map(|at| known[at]).filter(|path| is_alike(&layout.files[*path])));
        }
        // A stream of objects stands for the files that hold objects, and says nothing of a kustomization or a README.
        let has_objects = |file: &ParsedFile| file.resources.iter().any(|it| it.resource_ref.name.is_some());
        let is_replaced =
            |file: &ParsedFile| homes.contains(&Some(&file.path)) || has_objects(file) && has_objects(&whole);
        let alike = layout
            .files
            .values()
            .filter(|file| is_alike(file) && !file.resources.is_empty() && has_objects(file) == has_objects(&whole));
        let spare = alike.exactly_one().map_or(&*whole.path, |file| &file.path);
        let held_objects = |file: &Arc<ParsedFile>| has_objects(file) && !homes.contains(&Some(&file.path));
        if !has_objects(&whole) && layout.files.get(spare).is_some_and(held_objects) {
            return Err(problem(
                format!("{} holds no Kubernetes object, and taking it would delete those in {spare}", self.describe()),
                "check that the program that made it succeeded",
            ));
        }
        let mut files = old.blobs();
        files.retain(|path, _| !old.files.get(&**path).is_some_and(|file| is_replaced(file)));

        let mut texts = BTreeMap::<&str, String>::new();
        let starts = source.root.entries().iter().map(|entry| entry.gap.start).chain([source.text.len()]);
        for ((entry, home), (start, end)) in source.root.entries().iter().zip(&homes).zip(starts.tuple_windows()) {
            let path = home.unwrap_or(spare);
            let had_marker = layout
                .files
                .get(path)
                .and_then(|file| file.parsed()?.root.entries().first())
                .is_some_and(|it| !it.head.is_empty());
            let text = texts.entry(path).or_default();
            let own = source.at(Span::new(start, end));
            let bare =
                own.strip_prefix("---\n").or(own.strip_prefix("---\r\n")).filter(|_| text.is_empty() && !had_marker);
            if entry.head.is_empty() && !text.is_empty() {
                text.extend(["---", source.eol()]);
            }
            text.push_str(bare.unwrap_or(own));
        }
        let is_one = texts.len() == 1;
        for (path, text) in texts {
            let mode =
                layout.files.get(path).map(|file| file.blob.mode).filter(|mode| mode.is_regular()).unwrap_or_default();
            files.insert(path.to_owned(), Blob { mode, ..if is_one { whole.blob.clone() } else { Blob::file(text) } });
        }
        Ok(Snapshot::parse_reusing(files, formats, &[old]))
    }
}
