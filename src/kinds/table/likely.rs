//! What is likely in any document. A merge goes by it where that turns a guess into a clash.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{AllBut, Field, Matching};
use crate::kinds::kind::Fact::{Command, ItemIdentity, Together, WholeIfTagged};
use crate::kinds::kind::{Kind, Sign, at};

/// The name in a text that ends with a version: `httpx>=0.27`, `nginx:1.27`, `tool@v2` or `library-1.3.jar`.
pub const VERSIONED_NAME: Identity = Identity::likely(
    "versioned name",
    &[Matching(
        "",
        concat!(
            "^([^ =<>~!]*?[A-Za-z][^ =<>~!]*?)(?:",
            " *(?:[=<>~!]=|[<>]) *v?[0-9][^/]*",
            "|[@:][~^]?(?:v?[0-9][^/: ]*|latest|main|master|sha256)(?::[0-9a-f]+)?",
            r"|-v?[0-9]+\.[0-9][^/ ]*",
            ")$",
        ),
    )],
);

const VERSION_KEYS: &[&str] =
    &["version", "tag", "rev", "ref", "revision", "targetRevision", "digest", "sha", "sha256"];

pub const LIKELY: Kind = Kind {
    name: "likely",
    signs: &[Sign::Always],
    rules: &[
        at("**.*entrypoint|*cmd|argv", Command),
        at("**", ItemIdentity(VERSIONED_NAME)),
        at("**", ItemIdentity(Identity::likely("key", &[Field("key")]))),
        at("**", ItemIdentity(Identity::likely("repository", &[Field("repo")]))),
        at("**", ItemIdentity(Identity::likely("branch", &[Field("branch")]))),
        at("**", ItemIdentity(Identity::likely("package", &[Field("package")]))),
        at("**", ItemIdentity(Identity::likely("module", &[Field("module")]))),
        at("**", ItemIdentity(Identity::likely("user", &[Field("username")]))),
        at("**", ItemIdentity(Identity::likely("all but a version", &[AllBut(VERSION_KEYS)]))),
        at("**.*image", Together(&["tag", "digest", "sha"])),
        at("**", WholeIfTagged(&["!vault", "!!binary"])),
    ],
};
