//! The pipelines of GitLab CI.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{Field, Matching, Optional};
use crate::kinds::kind::Fact::{ItemIdentity, OneOf, PositionalIfTagged};
use crate::kinds::kind::{Kind, Sign, at};

pub const PIPELINE: Kind = Kind {
    name: "GitLab pipeline",
    signs: &[
        Sign::File("*gitlab-ci*.y*ml"),
        Sign::Has(&["*.script|trigger"]),
        Sign::Has(&["include.[].project|component|local"]),
    ],
    rules: &[
        at("**", PositionalIfTagged(&["!reference"])),
        at("include", ItemIdentity(Identity::unique("project file", &[Field("project"), Optional("file")]))),
        at("include", ItemIdentity(Identity::unique("component", &[Matching("component", "^([^@]*)")]))),
        at("include", ItemIdentity(Identity::unique("local file", &[Field("local")]))),
        at("*.needs", ItemIdentity(Identity::unique("job", &[Field("job"), Optional("project")]))),
        at("*.needs", ItemIdentity(Identity::unique("job", &[Field(""), Optional("project")]))),
        at("*.rules", ItemIdentity(Identity::likely("condition", &[Field("if")]))),
        at("*", OneOf(&["rules", "only"])),
        at("*", OneOf(&["rules", "except"])),
        at("*", OneOf(&["script", "trigger"])),
    ],
};
