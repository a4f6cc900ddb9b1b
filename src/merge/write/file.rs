//! Writes one file, with its path, its mode, its byte order mark and its final line end.

use std::sync::Arc;

use super::indentation::{IndentConversion, IndentStyle};
use super::text_file::write_lines;
use super::writer::Writer;
use crate::base::{Blob, FileMode};
use crate::format::ParsedText;
use crate::merge::align::FileVersions;
use crate::merge::by_line::MergeByLine;
use crate::merge::entry_ref::EntryRef;
use crate::merge::plan::{CollectionPlan, ContentPlan, Decisions};
use crate::merge::policy::LayoutRule;
use crate::resource::ParsedFile;
use crate::tree::{Side, Sides};

/// The planned file, parsed. It is `None` if the result has no such file.
pub fn write_file<'a>(
    plan: &ContentPlan<'a>,
    decisions: &Decisions,
    versions: FileVersions<'a>,
    layout: LayoutRule,
) -> Option<Arc<ParsedFile>> {
    let blob = match plan {
        ContentPlan::Absent => return None,
        ContentPlan::Copy(side) => versions[*side]?.blob.clone(),
        ContentPlan::Lines(lines) => Blob::file(write_lines(lines, decisions, versions, layout)),
        ContentPlan::Documents(documents) => Blob::file(write_documents(documents, decisions, versions, layout)),
        ContentPlan::OurComments(comments) => Blob::file(comments.concat()),
    };
    as_merged_file(blob, versions, layout)
}

/// Git's merge by line, if it is clean. A caller that has begun that merge passes it as `begun`.
pub fn merge_by_line(versions: FileVersions, begun: Option<&MergeByLine>) -> Option<Arc<ParsedFile>> {
    let Sides { base, ours, theirs } = versions.each(|file| &file.blob.bytes);
    let bytes = if base == ours {
        theirs?.clone()
    } else {
        let own = MergeByLine::of(Sides::new(&base?[..], &ours?[..], &theirs?[..]));
        begun.unwrap_or(&own).if_clean()?.into()
    };
    as_merged_file(Blob::new(FileMode::File, bytes), versions, LayoutRule::Merge)
}

/// Gives the bytes their merged path and mode, and parses them unless a side has the very same file.
fn as_merged_file(mut blob: Blob, versions: FileVersions, layout: LayoutRule) -> Option<Arc<ParsedFile>> {
    // A file that we lack is named as they name it, and one that they lack as we do.
    let version_from = |side: Side| versions.ours.and(versions[side]).or(versions.first().copied());
    let named_like = version_from(layout.side(&versions.each(|file| &file.path)))?;
    let mode = version_from(layout.side(&versions.each(|file| file.blob.mode)))?.blob.mode;
    if blob.mode.is_regular() && mode.is_regular() {
        blob.mode = mode;
    }
    // What comes from an encrypted file must not be committed in the clear.
    if let Some(theirs) = versions.theirs.filter(|theirs| theirs.blob.is_encrypted() && !blob.is_locked) {
        blob.filter.clone_from(&theirs.blob.filter);
    }
    match versions.iter().flatten().find(|file| file.path == named_like.path && file.blob == blob) {
        Some(same) => Some(Arc::clone(same)),
        None => {
            // The side that is nearest in size has most likely the most in common with it.
            let sides = [versions.theirs, versions.ours].into_iter().flatten();
            let similar = sides.min_by_key(|file| file.blob.bytes.len().abs_diff(blob.bytes.len())).map(Arc::as_ref);
            Some(Arc::new(ParsedFile::parse_beside(named_like.format, &named_like.path, blob, similar)))
        }
    }
}

fn write_documents<'a>(
    documents: &CollectionPlan<'a>,
    decisions: &Decisions,
    versions: FileVersions<'a>,
    layout: LayoutRule,
) -> Vec<u8> {
    let texts = versions.map(|file| file.and_then(|file| file.parsed()));
    // A side that lacks the file lends the style of the file that its documents come from.
    let style_models = Sides::from_fn(|side| match versions[side] {
        Some(file) => Some(&**file),
        None => documents.entries.iter().find_map(|document| Some(document.sources[side].as_ref()?.file)),
    });
    let model = style_models.first().and_then(|file| file.parsed());
    let mut writer = Writer {
        decisions,
        layout,
        indent_conversions: indent_conversions(style_models, layout),
        line_end: model.map_or("\n", ParsedText::eol),
        starts_with_marker: layout.pick(&texts.each(|text| starts_with_marker(text))).unwrap_or(false),
        text: String::new(),
        pending_line_end: String::new(),
    };
    writer.write_documents(documents);

    let mut unterminated = layout.pick(&texts.each(|text| text.unterminated)).unwrap_or(false);
    if unterminated && model.is_some_and(|model| needs_final_line_end(&writer.text, model, texts)) {
        unterminated = false;
    }
    ParsedText::encode(&writer.text, model.is_some_and(|model| model.bom), unterminated)
}

fn indent_conversions(files: Sides<Option<&ParsedFile>>, layout: LayoutRule) -> Sides<IndentConversion> {
    let styles = Sides::from_fn(|side| {
        IndentStyle::of((0..).map_while(|document| EntryRef::of_document(side, files[side]?, document)).collect())
    });
    Sides::from_fn(|side| match (side, layout) {
        (Side::Ours, LayoutRule::KeepOurs) => IndentConversion::default(),
        _ => IndentConversion::of(side, &styles),
    })
}

fn starts_with_marker(text: &ParsedText) -> bool {
    text.root.entries().first().is_some_and(|document| !document.head.is_empty())
}

/// A block scalar's last line end is a part of its value. So a text that newly ends in one keeps its final line end.
fn needs_final_line_end(text: &str, model: &ParsedText, sides: Sides<Option<&ParsedText>>) -> bool {
    let ends_in_block = model.format.parse(text).is_ok_and(|tree| tree.root.ends_in_block(text.len()));
    ends_in_block && !sides.iter().flatten().any(|side| side.unterminated && side.root.ends_in_block(side.text.len()))
}
