//! `.env` files.

use crate::kinds::kind::Fact::UsesEarlierSiblings;
use crate::kinds::kind::{Kind, Sign, at};

pub const DOTENV: Kind = Kind {
    name: "dotenv",
    signs: &[Sign::File("*.env"), Sign::File(".env.*")],
    // `$NAME` and `${NAME}` expand to what the lines above have set.
    rules: &[at("", UsesEarlierSiblings(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)"))],
};
