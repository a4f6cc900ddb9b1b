//! What every other folder builds on: paths, object ids, blobs, errors, progress and atomic writes.

mod atomic_write;
mod blob;
mod bytes;
mod finding;
mod ids;
mod memo;
mod oid;
mod path;
mod problem;
mod program_names;
mod progress;
mod sequence_diff;
mod text_type;
mod threads;
mod url;

pub use atomic_write::{replace_atomically, write_atomically};
pub use blob::{Blob, FileMode, FilterName, GIT_CRYPT_SIGNATURE, LFS_SIGNATURE};
pub use bytes::Bytes;
pub use finding::Finding;
pub use ids::{ContentDigest, Fingerprint, RecordName, ResourceId, short_hash};
pub use memo::Memo;
pub use oid::Oid;
pub use path::{RepoPath, UnitPath, below, join, parents, shown};
pub use problem::{FileError, Problem, ProblemKind, problem, refusal};
pub use program_names::{BLAME_PROGRAM, UNIT_PROGRAM};
pub use progress::{NoProgress, Progress};
pub use sequence_diff::diff_steps;
pub use threads::joined;
pub use url::{scrub_urls, without_credentials};
