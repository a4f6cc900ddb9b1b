//! What Git does to a file between the work tree and the repository: filters, line ends, encodings and `ident`.
//!
//! A [`Blob`](crate::base::Blob) holds a file as Git stores it, but with its filter undone. So an encrypted file is in
//! the clear and a file in Git LFS is its content, while line ends, encoding and `$Id$` are the same in every clone.
//!
//! - `attributes.rs` finds the attributes of a path at any revision, and `settings.rs` the drivers that they name.
//! - `converter.rs` has Git convert bytes, and `lfs.rs` finds the content of a pointer without downloading it.
//! - `reading.rs` undoes filters, and `writing.rs` converts files as `git add` does.

mod attributes;
mod converter;
mod lfs;
mod reading;
mod settings;
mod state;
mod writing;

pub(super) use attributes::AttributeSource;
pub use reading::StoredVersion;
pub(super) use state::ConversionState;
