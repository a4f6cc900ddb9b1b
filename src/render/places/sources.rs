//! The source files of a rendering as text, and renderings of edited copies of them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use itertools::Itertools;

use super::archives::path_for_renderer;
use crate::base::{Blob, RepoPath};
use crate::format::{ParsedText, Span, decode};
use crate::render::{Inputs, RenderTarget, Renderer, Rendering};

/// A file's position in [`Sources`].
pub type FileId = usize;

/// One input that is text.
pub struct SourceText {
    pub path: RepoPath,
    /// The text without a byte order mark, and with a final line end.
    pub text: String,
    has_bom: bool,
    is_unterminated: bool,
}

/// Puts `text` in the place of a span of a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Edit {
    pub file: FileId,
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn insert(file: FileId, offset: usize, text: impl Into<String>) -> Edit {
        Edit::replace(file, Span::empty(offset), text)
    }

    pub fn replace(file: FileId, span: Span, text: impl Into<String>) -> Edit {
        Edit { file, span, text: text.into() }
    }
}

/// The inputs that are text, in the order of their paths.
pub struct Sources {
    files: Vec<SourceText>,
}

impl Sources {
    pub fn new(blobs: &BTreeMap<RepoPath, Blob>) -> Sources {
        let read = |(path, blob): (&RepoPath, &Blob)| {
            Some(SourceText {
                path: path.clone(),
                text: decode(blob.bytes.to_vec()).ok()?,
                has_bom: blob.bytes.starts_with("\u{feff}".as_bytes()),
                is_unterminated: !blob.bytes.ends_with(b"\n"),
            })
        };
        Sources { files: blobs.iter().filter(|(_, blob)| blob.is_text()).filter_map(read).collect() }
    }

    pub fn get(&self, file: FileId) -> &SourceText {
        &self.files[file]
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.files.binary_search_by(|file| (*file.path).cmp(path)).ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceText)> {
        self.files.iter().enumerate()
    }
}

impl SourceText {
    /// The file's bytes with these edits, which are in order. An edit that overlaps an earlier one is left out.
    fn edited<'e>(&self, edits: impl Iterator<Item = &'e Edit>) -> Vec<u8> {
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for edit in edits {
            if let Some(between) = self.text.get(copied..edit.span.start()) {
                text += between;
                text += &edit.text;
                copied = edit.span.end();
            }
        }
        text += self.text.get(copied..).unwrap_or("");
        ParsedText::encode(&text, self.has_bom, self.is_unterminated)
    }
}

/// Renders edited copies of the inputs, from any thread.
pub struct Prober<'a> {
    renderer: &'a Renderer<'a>,
    target: &'a RenderTarget,
    inputs: Inputs,
    pub sources: &'a Sources,
    renderings: AtomicUsize,
    had_passing_failure: AtomicBool,
}

impl<'a> Prober<'a> {
    pub fn new(renderer: &'a Renderer<'a>, target: &'a RenderTarget, inputs: Inputs, sources: &'a Sources) -> Self {
        Prober { renderer, target, inputs, sources, renderings: 0.into(), had_passing_failure: false.into() }
    }

    pub fn render(&self, edits: &[Edit]) -> Rendering {
        let in_order = edits.iter().sorted_by_key(|edit| (edit.file, edit.span.start(), edit.span.end())).dedup();
        let mut inputs = self.inputs.clone();
        for (file, edits) in &in_order.chunk_by(|edit| edit.file) {
            let source = self.sources.get(file);
            inputs = inputs.with_file(&path_for_renderer(&source.path), source.edited(edits));
        }
        self.renderings.fetch_add(1, Ordering::Relaxed);
        let rendering = self.renderer.render_afresh(self.target, &inputs);
        if rendering.as_ref().is_err_and(|failure| !failure.is_lasting()) {
            self.had_passing_failure.store(true, Ordering::Relaxed);
        }
        rendering
    }

    /// How many renderings were started.
    pub fn renderings(&self) -> usize {
        self.renderings.load(Ordering::Relaxed)
    }

    /// Whether a rendering failed for a reason that may not hold the next time, such as the time limit.
    pub fn had_passing_failure(&self) -> bool {
        self.had_passing_failure.load(Ordering::Relaxed)
    }
}
