//! Ansible's playbooks, task files and requirements.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{Field, Matching, Without};
use crate::kinds::kind::Fact::{ItemIdentity, OneOf, Set};
use crate::kinds::kind::{Kind, Sign, at};

const LOOPS: &[&str] =
    &["loop", "with_items", "with_list", "with_dict", "with_fileglob", "with_nested", "with_sequence"];

pub const ANSIBLE: Kind = Kind {
    name: "Ansible",
    signs: &[
        Sign::Has(&["[].hosts|when|become|register|notify|loop|with_items|block"]),
        Sign::File("tasks/*.y*ml"),
        Sign::File("handlers/*.y*ml"),
        Sign::File("requirements.y*ml"),
    ],
    rules: &[
        at("**.[]", OneOf(LOOPS)),
        at("**.[].tags", Set),
        // A play may list a role by its name alone, or with settings.
        at("[].roles", ItemIdentity(Identity::shared("role", &[Field("role")]))),
        at("[].roles", ItemIdentity(Identity::shared("role", &[Matching("", "^(.+)$")]))),
        at("roles", ItemIdentity(Identity::unique("source", &[Without("name"), Field("src")]))),
    ],
};
