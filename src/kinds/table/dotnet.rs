//! The JSON settings of .NET, whose reader refuses two keys that differ only in case.

use crate::kinds::kind::Fact::KeysIgnoreCase;
use crate::kinds::kind::{Kind, Sign, at};

pub const SETTINGS: Kind = Kind {
    name: ".NET settings",
    signs: &[
        Sign::File("appsettings*.json"),
        Sign::File("local.settings.json"),
        Sign::Has(&["Logging.LogLevel"]),
        Sign::Has(&["ConnectionStrings"]),
    ],
    rules: &[at("**", KeysIgnoreCase)],
};
