//! What a blame could not read or follow.

use crate::base::Oid;
use crate::format::yaml::keys_above_merge_key;
use crate::format::{DuplicateKey, Unreadable};
use crate::resource::{FileContent, ParsedFile};
use crate::tree::Key;

/// Something that makes a blame incomplete, but does not stop it. Files are named from the root.
#[derive(Clone)]
pub enum BlameWarning {
    /// A file does not parse, so it has no fields.
    Unparsed { file: String, why: Unreadable },
    /// A map has a key twice. The last one counts.
    DuplicateKey { file: String, line: usize, key: Key },
    /// A `<<` below a key brings in another value for it. Helm takes that one, unlike other readers.
    KeyAboveMergeKey { file: String, line: usize, key: Key },
    /// A layer from outside the repository has no bytes, as when the command that was to print it has failed.
    EmptyLayer { name: String },
    /// A chart depends on a subchart that its `charts` directory lacks.
    MissingSubchart { name: String },
    /// A subchart could not be read, for the reason given.
    UnreadSubchart { name: String, why: String },
    /// An upstream could not be followed, for the reason given.
    Unfollowed { upstream: String, why: String },
    /// Git ignores a file that the renderer reads, so every revision was rendered with today's.
    IgnoredInput { file: String },
    /// So many revisions do not render, and were looked through. The newest of them failed for the reason given.
    Unrendered { count: usize, newest: Oid, why: String },
}

impl BlameWarning {
    /// The warnings about the values that Helm reads otherwise than their authors may think.
    pub fn for_helm(path: &str, file: &ParsedFile) -> Vec<BlameWarning> {
        let Some(text) = file.parsed() else { return Vec::new() };
        let warnings = keys_above_merge_key(text).into_iter().map(|found| BlameWarning::KeyAboveMergeKey {
            file: path.to_owned(),
            line: text.line_of(found.offset),
            key: found.key,
        });
        warnings.collect()
    }

    /// The warnings about one file, whose path from the root is `path`.
    pub fn of_file(path: &str, file: &ParsedFile) -> Vec<BlameWarning> {
        match &file.content {
            FileContent::Unreadable(why) => vec![BlameWarning::Unparsed { file: path.to_owned(), why: why.clone() }],
            FileContent::Data(text) => {
                let warnings = text.duplicates.iter().map(|DuplicateKey { offset, key, .. }| {
                    BlameWarning::DuplicateKey { file: path.to_owned(), line: text.line_of(*offset), key: key.clone() }
                });
                warnings.collect()
            }
            FileContent::DataAlone | FileContent::Other => Vec::new(),
        }
    }
}
