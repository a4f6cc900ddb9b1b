//! What holds in any document, because the names or the shapes involved mean the same wherever they occur.
//!
//! Blame and flags match list items by these rules alone. Paths in records depend on `NAMING_KEYS` and on which lists are commands, so
//! those two are a part of the file format.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{Field, Matching, Optional, Without};
use crate::kinds::kind::Fact::{Command, ItemIdentity, MustOverlap, OneOf};
use crate::kinds::kind::{Kind, Sign, at};

/// The fields that name a list's item where no schema says which does. The first that an item has counts.
pub const NAMING_KEYS: &[&str] = &["name", "id", "alert", "record", "job_name", "uid", "Name", "Id", "Sid"];

/// `NAME=value`, as Compose and Kustomize list variables.
const VARIABLE: Identity = Identity::unique("variable", &[Matching("", r"^([A-Za-z_][A-Za-z0-9_./-]*)=(?:[^=]|$)")]);

const PATCH_REPLACING: Identity = Identity::unique("patched path", &[Matching("op", "^replace$"), Field("path")]);
/// Any number of operations may add to one list or take from it, so a path that ends in an index or `-` is no identity.
const PATCH_ADDING_OR_REMOVING: Identity =
    Identity::unique("patched path", &[Matching("op", "^(?:add|remove)$"), Matching("path", "^(.*[^-0-9/][-0-9]*)$")]);

/// What a workflow's step uses, at whatever version.
const ACTION: Identity = Identity::shared("action", &[Without("name"), Without("id"), Matching("uses", "^([^@]*)")]);

const HANDLERS: &[&str] = &["exec", "httpGet", "tcpSocket", "grpc", "sleep"];

pub const CONVENTIONS: Kind = Kind {
    name: "conventions",
    signs: &[Sign::Always],
    rules: &[
        at("**.*args|*command|*flags|*arguments|*opts|*options", Command),
        at("**", ItemIdentity(VARIABLE)),
        // JSON Patch.
        at("**", ItemIdentity(PATCH_REPLACING)),
        at("**", ItemIdentity(PATCH_ADDING_OR_REMOVING)),
        at("**", MustOverlap { field: "path", beside: "op" }),
        at("**.steps", ItemIdentity(ACTION)),
        // These parts of Kubernetes objects are copied into all sorts of values files.
        at("**.ports", ItemIdentity(Identity::unique("port", &[Field("name")]))),
        at("**.paths", ItemIdentity(Identity::unique("route", &[Field("path"), Optional("pathType")]))),
        at("**", MustOverlap { field: "resources", beside: "verbs" }),
        at("**", MustOverlap { field: "nonResourceURLs", beside: "verbs" }),
        at("**", MustOverlap { field: "key", beside: "operator" }),
        at("**", MustOverlap { field: "key", beside: "effect" }),
        at("**.*env|*envs|*envVars.[]", OneOf(&["value", "valueFrom"])),
        at("**.valueFrom", OneOf(&["configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"])),
        at("**.envFrom.[]", OneOf(&["configMapRef", "secretRef"])),
        at("**.volumeMounts.[]", OneOf(&["subPath", "subPathExpr"])),
        at("**.livenessProbe|readinessProbe|startupProbe|postStart|preStop", OneOf(HANDLERS)),
    ],
};
