//! Searches the work tree's tracked files.

use super::command::Git;

/// The tracked files that match `glob` and contain `text`, in the work tree around the current directory. The glob and
/// the result both start from its root.
pub fn files_containing(text: &str, glob: &str) -> Vec<String> {
    let pathspec = format!(":(top,glob){glob}");
    // Git fails if no file has the text.
    Git::new()
        .args(["grep", "-lzF", "--full-name", "--no-color", "-e", text, "--", &pathspec])
        .records()
        .unwrap_or_default()
}
