//! The one rule that says what is secret. `docs/secrets.md` states it for users.
//!
//! Whatever prints or stores a value, a path or a piece of a file passes it through a method of [`Masking`].
//!
//! | File | Answers |
//! |---|---|
//! | `names.rs` | whether a key's name says that its value is secret |
//! | `places.rs` | whether a place in a resource is secret |
//! | `generator_files.rs` | whether Kustomize makes a Secret of a file |
//! | `text.rs`, `urls.rs` | which parts of a text are secret, wherever that text stands |
//! | `masking.rs` | what is shown in their stead |
//! | `whole_file.rs` | how a file is shown as it is written |

mod generator_files;
mod level;
mod masking;
mod names;
mod places;
mod text;
mod urls;
mod whole_file;

pub use generator_files::{find_generator_files_in, load_generator_files};
pub use level::{MASK, Masking, Secrecy};
pub use text::{has_secret_object, secret_value_lines};
