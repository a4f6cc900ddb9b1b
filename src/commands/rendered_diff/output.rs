//! Reads what a renderer printed, and compares two such outputs.

use std::sync::Arc;

use itertools::Itertools;

use crate::base::Blob;
use crate::commands::diff::by_field;
use crate::format::ParsedText;
use crate::format::yaml::{self, ItemLayout, Yaml};
use crate::merge::{self, Change, Subject};
use crate::render::{FailureKind, RenderFailure, Rendering};
use crate::resource::{ParsedFile, Snapshot};
use crate::tree::{ScalarKind, Value};

/// The file in which the resources of every output are taken to be.
const OUTPUT_FILE: &str = "rendered.yaml";

/// The resources that a renderer printed.
#[derive(Clone)]
pub struct Output(pub Snapshot);

impl Output {
    /// The output of a target that does not exist.
    pub fn empty() -> Output {
        Output::of_text(String::new())
    }

    pub fn read(rendering: Rendering) -> Result<Output, RenderFailure> {
        let parsed = ParsedText::parse(&Yaml, OUTPUT_FILE, &rendering?).map_err(|why| {
            let hint = "run the renderer yourself, and look at that line of its output";
            RenderFailure::new(FailureKind::BuildFailed, format!("the output is neither YAML nor JSON: {why}"), hint)
        })?;
        // Printing the data anew drops the comments that Helm passes on. Those within a string stay, as they reach the cluster.
        let documents = parsed.documents().iter().flat_map(objects_in);
        let documents = documents.filter(|document| document.kind() != Some(ScalarKind::Null));
        Ok(Output::of_text(documents.map(|document| yaml::document(document, ItemLayout::Block)).join("---\n")))
    }

    fn of_text(text: String) -> Output {
        let file = ParsedFile::parse_as(Some(&Yaml), OUTPUT_FILE, Blob::file(text));
        Output(Snapshot::from_iter([Arc::new(file)]))
    }

    /// What differs from this output to a `new` one, field by field. The order of the resources does not count.
    pub fn changes_to(&self, new: &Output) -> Vec<Change> {
        let is_order_of_resources =
            |change: &Change| change.subject == Subject::Order && change.field_path.depth() == 0;
        let changes = merge::differences(&self.0, &new.0).into_iter().filter(|change| !is_order_of_resources(change));
        changes.flat_map(by_field).collect()
    }
}

/// The items of a document that is a list of objects, as Jsonnet prints them. Any other document stands for itself.
fn objects_in(document: &Value) -> &[Value] {
    match document.as_list() {
        Some(items) if items.iter().all(|item| item.get("kind").is_some()) => items,
        _ => std::slice::from_ref(document),
    }
}
