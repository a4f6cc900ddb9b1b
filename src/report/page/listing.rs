//! A file's lines as the page may show them.

use itertools::Itertools;

use crate::blame::BlamedResource;
use crate::report::DisplayOptions;
use crate::resource::{FieldPath, ParsedFile, Resource, Schema, brief, masked, printable};

/// A longer line is cut.
const MOST_CHARACTERS: usize = 2000;

/// A Secret's value may stand in a comment, in an anchor or beside other fields. So no text of a document that has a
/// Secret is shown: each of its lines gets the paths and the masked values of the fields on it.
pub fn lines(file: &ParsedFile, resources: &[&BlamedResource], showing: DisplayOptions) -> Vec<String> {
    let Some(source) = file.parsed() else { return Vec::new() };
    let shown = |line: &str| {
        let cut = line.chars().nth(MOST_CHARACTERS).map(|_| '…');
        printable(&line.chars().take(MOST_CHARACTERS).chain(cut).collect::<String>().replace('\t', "    ")).into_owned()
    };
    let mut lines = source.text.lines().map(shown).collect_vec();
    let (mut is_hidden, documents) = (vec![false; lines.len()], source.root.entries());
    let has_secret = |it: &&Resource| {
        !showing.secrets
            && (it.resource_ref.is_secret()
                || masked(&it.resource_ref, &FieldPath::root(Schema::default()), &it.value) != it.value)
    };
    for at in file.resources.iter().filter(has_secret).map(|it| it.document).dedup() {
        // From the end of the data before it to the start of the next, so that no comment of its own is left.
        let end_of = |at: usize| source.line_of(documents[at].node.span.end.saturating_sub(1));
        let start = at.checked_sub(1).map_or(0, end_of);
        let end = documents.get(at + 1).map_or(lines.len(), |next| source.line_of(next.head.start) - 1);
        is_hidden.iter_mut().take(end.max(end_of(at))).skip(start).for_each(|line| *line = true);
    }
    for (line, _) in lines.iter_mut().zip(&is_hidden).filter(|(line, is_hidden)| **is_hidden && *line != "---") {
        line.clear();
    }
    for (resource, field) in resources.iter().flat_map(|it| it.fields.iter().map(move |field| (it, field))) {
        let at = field.line.map(|line| line - 1).filter(|&at| is_hidden.get(at) == Some(&true));
        if let Some((at, value)) = at.zip(field.value.as_ref()) {
            let text = format!(
                "{}: {}  ",
                field.field_path.path(),
                brief(&showing.value(&resource.resource_ref, &field.field_path, value))
            );
            lines[at] += &shown(&text);
        }
    }
    lines
}
