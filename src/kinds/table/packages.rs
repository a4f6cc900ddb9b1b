//! The manifests in which npm and Python list dependencies.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::MatchingLoosely;
use crate::kinds::kind::Fact::{ItemIdentity, KeysNotIn, Set};
use crate::kinds::kind::{Kind, Sign, at};

pub const NPM: Kind = Kind {
    name: "npm package",
    signs: &[Sign::File("package.json"), Sign::Has(&["devDependencies"])],
    rules: &[
        at("dependencies", KeysNotIn(&["devDependencies", "optionalDependencies"])),
        at("devDependencies", KeysNotIn(&["dependencies"])),
        at("optionalDependencies", KeysNotIn(&["dependencies"])),
        at("keywords|bundleDependencies|bundledDependencies", Set),
    ],
};

/// A requirement by PEP 508: a name, extras and versions, and after a `;` the environments that it is for. One name may
/// be required once for each of those.
const REQUIREMENT: Identity =
    Identity::unique("requirement", &[MatchingLoosely("", "^ *([A-Za-z0-9][A-Za-z0-9._-]*)[^;]*(?:; *(.*))?$")]);

pub const PYTHON: Kind = Kind {
    name: "Python project",
    signs: &[
        Sign::File("pyproject.toml"),
        Sign::Has(&["project.dependencies|optional-dependencies"]),
        Sign::Has(&["build-system|dependency-groups"]),
    ],
    rules: &[
        at("**.*dependencies", ItemIdentity(REQUIREMENT)),
        at("**.optional-dependencies|dependency-groups.*", ItemIdentity(REQUIREMENT)),
        at("build-system.requires", ItemIdentity(REQUIREMENT)),
        at("project.keywords|classifiers", Set),
    ],
};
