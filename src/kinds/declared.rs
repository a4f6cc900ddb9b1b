//! The rules that a repository declares for its own lists, in `.unitconfig`.

use std::sync::LazyLock;

use super::identity::{Identity, Part};
use super::kind::Fact;
use crate::settings::{self, ListShape};
use crate::tree::Address;

/// Each declared list's address, with what is said of it in the table's terms.
pub static DECLARED_LISTS: LazyLock<Vec<(&Address, Fact)>> =
    LazyLock::new(|| settings::current().lists.iter().map(|list| (&list.at, fact_of(&list.shape))).collect());

fn fact_of(shape: &'static ListShape) -> Fact {
    match shape {
        ListShape::Keyed(fields) => {
            // An item needs the first field, and may leave the others out.
            let part = |(position, field): (usize, &'static String)| {
                if position == 0 { Part::Field(field) } else { Part::Optional(field) }
            };
            let parts: Vec<Part> = fields.iter().enumerate().map(part).collect();
            Fact::ItemIdentity(Identity::unique("declared key", parts.leak()))
        }
        ListShape::Set => Fact::Set,
        ListShape::Positional => Fact::Positional,
        ListShape::Command => Fact::Command,
    }
}
