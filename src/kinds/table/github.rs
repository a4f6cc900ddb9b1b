//! The workflows and composite actions of GitHub Actions.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::Field;
use crate::kinds::kind::Fact::{ItemIdentity, OneOf, Set};
use crate::kinds::kind::{Kind, Sign, at};

pub const WORKFLOW: Kind = Kind {
    name: "GitHub workflow",
    signs: &[Sign::File("workflows/*.y*ml"), Sign::Has(&["jobs.*.runs-on|uses|steps"]), Sign::Has(&["runs.using"])],
    rules: &[
        at("**.steps", ItemIdentity(Identity::unique("step", &[Field("id")]))),
        at("**.steps.[]", OneOf(&["run", "uses"])),
        // A job either calls another workflow or has a runner and steps of its own.
        at("jobs.*", OneOf(&["uses", "steps"])),
        at("jobs.*", OneOf(&["uses", "runs-on"])),
        at("on.*", OneOf(&["branches", "branches-ignore"])),
        at("on.*", OneOf(&["tags", "tags-ignore"])),
        at("on.*", OneOf(&["paths", "paths-ignore"])),
        at("on.*.types", Set),
        at("jobs.*.needs", Set),
    ],
};
