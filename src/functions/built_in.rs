//! Runs a built-in function on a unit's content.

use anyhow::Result;

use crate::git::Repo;
use crate::unit::built_in::{self, Caller, EditableResources, Scope};
use crate::unit::{Unit, addresses};

/// The unit's resources after a built-in function. `words` are its name and its arguments, such as `set-replicas 3`.
pub fn apply_built_in<'a>(
    repo: &Repo,
    unit: &'a Unit,
    words: &[String],
    caller: Caller,
) -> Result<EditableResources<'a>> {
    let scope = Scope {
        content: &unit.content,
        provenance: &|| unit.provenance(),
        local_address: &|address| addresses::local(repo, &unit.dir, address),
    };
    built_in::apply(&scope, words, caller)
}
