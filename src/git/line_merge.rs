//! Git's own merge by line, in this process. It touches no repository and no file.

use anyhow::{Context, Result};
use git2::{FileFavor, MergeFileInput, MergeFileOptions, MergeFileResult};

use super::command::Git;

/// The values of Git's `merge.conflictStyle`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictStyle {
    Merge,
    Diff3,
    Zdiff3,
}

impl ConflictStyle {
    /// The style that the user has configured. This works outside a repository too.
    fn configured() -> ConflictStyle {
        match Git::new().args(["config", "--get", "merge.conflictStyle"]).text().as_deref() {
            Ok("diff3") => ConflictStyle::Diff3,
            Ok("zdiff3") => ConflictStyle::Zdiff3,
            _ => ConflictStyle::Merge,
        }
    }
}

/// How conflicts are written.
#[derive(Clone, Debug)]
pub struct ConflictMarkers {
    /// `None` stands for the configured style, which is looked up only if there is a conflict.
    pub style: Option<ConflictStyle>,
    /// The length of a marker, such as 7 for `<<<<<<<`.
    pub size: u16,
    /// The labels of ours, the base and theirs, in that order.
    pub labels: [String; 3],
}

impl ConflictMarkers {
    /// The style to write.
    pub fn style(&self) -> ConflictStyle {
        self.style.unwrap_or_else(ConflictStyle::configured)
    }
}

/// The side that wins every conflict, as with Git's `-X ours` and `-X theirs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Favor {
    Ours,
    Theirs,
}

impl Favor {
    /// The side that `unit.favor` names, if it is set. Git passes `-c` on to a merge driver, but not `-X`.
    pub fn configured() -> Option<Favor> {
        match Git::new().args(["config", "--get", "unit.favor"]).text().as_deref() {
            Ok("ours") => Some(Favor::Ours),
            Ok("theirs") => Some(Favor::Theirs),
            _ => None,
        }
    }
}

/// Merges three texts by line. It gives the merged text, and whether that is free of conflicts.
pub fn line_merge(
    base: &[u8],
    ours: &[u8],
    theirs: &[u8],
    markers: Option<&ConflictMarkers>,
) -> Result<(Vec<u8>, bool)> {
    let mut options = MergeFileOptions::new();
    if let Some(markers @ ConflictMarkers { size, labels: [our_label, base_label, their_label], .. }) = markers {
        let style = markers.style();
        options.our_label(our_label).ancestor_label(base_label).their_label(their_label).marker_size(*size);
        options
            .simplify_alnum(true)
            .style_diff3(style == ConflictStyle::Diff3)
            .style_zdiff3(style == ConflictStyle::Zdiff3);
    }
    // The two sides cannot have deleted all lines between them, so no extra line and no copy is needed.
    if markers.is_none() && ours.len() + theirs.len() > base.len() {
        let result = merge_texts([base, ours, theirs], options)?;
        return Ok((result.content().to_vec(), result.is_automergeable()));
    }
    merge_with_options(base, ours, theirs, options)
}

/// Merges three texts by line, and takes our lines wherever the two sides clash.
pub fn line_merge_favoring_ours(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>> {
    let mut options = MergeFileOptions::new();
    options.favor(FileFavor::Ours);
    Ok(merge_with_options(base, ours, theirs, options)?.0)
}

fn merge_with_options(base: &[u8], ours: &[u8], theirs: &[u8], options: MergeFileOptions) -> Result<(Vec<u8>, bool)> {
    // Reading an empty result is unsound in git2, so every side gets an extra first line. The markers take their
    // line ends from that line, so it ends as ours does.
    let ours_has_crlf = ours.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"));
    let extra_line: &[u8] = if ours_has_crlf { b"\x01\r\n" } else { b"\x01\n" };
    let texts = [base, ours, theirs].map(|text| [extra_line, text].concat());
    let result = merge_texts(texts.each_ref().map(Vec::as_slice), options)?;
    let merged = result.content().strip_prefix(extra_line).context("the merge lost its first line")?;
    Ok((merged.to_vec(), result.is_automergeable()))
}

/// The texts are the base's, ours and theirs.
fn merge_texts(texts: [&[u8]; 3], mut options: MergeFileOptions) -> Result<MergeFileResult> {
    // `merge_file` needs libgit2 to have been started, and unlike this constructor, does not start it.
    git2::Buf::new();
    let [base, ours, theirs] = texts.map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text);
        input
    });
    Ok(git2::merge_file(&base, &ours, &theirs, Some(&mut options))?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_call_works_and_the_result_may_be_empty() {
        let merged = |base: &str, ours: &str, theirs: &str| {
            super::line_merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes(), None).unwrap()
        };
        assert_eq!(merged("a\n\nb\n", "A\n\nb\n", "a\n\nB\n"), (b"A\n\nB\n".to_vec(), true));
        assert_eq!(merged("a\n", "", "a\n"), (Vec::new(), true));
    }
}
