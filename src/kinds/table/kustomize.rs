//! Kustomize's kustomizations and components.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{Field, Matching, Optional, Without};
use crate::kinds::kind::Fact::{HoldsYaml, ItemIdentity, OneOf, Together};
use crate::kinds::kind::{Kind, Sign, at};

/// A directory of another repository, at whatever `?ref=` or `?version=`.
const REMOTE: Identity = Identity::unique("remote", &[Matching("", r"^([^?]+)\?(?:.*&)?(?:ref|version)=")]);
/// `./web.yaml` and `web.yaml` are one file, and Kustomize refuses to load it twice.
const LOCAL: Identity = Identity::likely("file", &[Matching("", r"^(?:\./)?([^:@]+?)/?$")]);
/// `KEY=PATH`, or a path whose last part is the key.
const GENERATED_KEY: Identity = Identity::unique("variable", &[Matching("", "^(?:[^=]*/)?([^=/]+)$")]);

/// The object that a patch is aimed at. A strategic merge without a `target` names that object itself.
pub const TARGET: Identity = Identity::shared("patched object", &[Field("target.kind"), Optional("target.name")]);
pub const NAMED_IN_PATCH: Identity =
    Identity::shared("patched object", &[Without("target"), Field("patch.kind"), Field("patch.metadata.name")]);

pub const KUSTOMIZATION: Kind = Kind {
    name: "kustomization",
    signs: &[Sign::File("kustomization.y*ml"), Sign::Says("kind", "Kustomization"), Sign::Says("kind", "Component")],
    rules: &[
        at("resources|bases|components", ItemIdentity(REMOTE)),
        at("resources|bases|components", ItemIdentity(LOCAL)),
        at("patches|patchesJson6902", ItemIdentity(Identity::shared("patch file", &[Field("path")]))),
        at("**.patches", ItemIdentity(TARGET)),
        at("**.patches", ItemIdentity(NAMED_IN_PATCH)),
        at("patches.[]", OneOf(&["path", "patch"])),
        at("configMapGenerator|secretGenerator.[].files", ItemIdentity(GENERATED_KEY)),
        at("**.images.[]", Together(&["newTag", "digest"])),
    ],
};

/// A kustomization need not state its kind, so its patches are recognized by their shape.
pub const INLINE_PATCHES: Kind = Kind {
    name: "inline patches",
    signs: &[Sign::Has(&["patches|patchesJson6902.[].patch"])],
    rules: &[at("patches|patchesJson6902.[].patch", HoldsYaml)],
};

pub const PATCH_TRANSFORMER: Kind = Kind {
    name: "PatchTransformer",
    signs: &[Sign::Says("kind", "PatchTransformer")],
    rules: &[at("patch", HoldsYaml)],
};
