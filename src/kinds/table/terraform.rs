//! Terraform's blocks that repeat without labels, and its lock file.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{Field, Optional};
use crate::kinds::kind::Fact::{ItemIdentity, MustOverlap, OneOf, Positional, Together};
use crate::kinds::kind::{Kind, Sign, at};

/// One range of ports may be opened by several rules, each for other addresses.
const PORTS: Identity = Identity::shared("ports", &[Field("from_port"), Optional("to_port"), Optional("protocol")]);

pub const CONFIGURATION: Kind = Kind {
    name: "Terraform",
    signs: &[Sign::File("*.tf"), Sign::File("*.tofu"), Sign::File("*.tfvars"), Sign::File("*.hcl")],
    rules: &[
        at("**", ItemIdentity(PORTS)),
        at("**.ingress|egress", ItemIdentity(Identity::unique("rule number", &[Field("rule_no")]))),
        at("**.statement", ItemIdentity(Identity::unique("statement", &[Field("sid")]))),
        at("**.statement", MustOverlap { field: "actions", beside: "actions" }),
        at("**.principals|not_principals", ItemIdentity(Identity::shared("principal", &[Field("type")]))),
        at("**.condition", ItemIdentity(Identity::shared("condition", &[Field("test"), Field("variable")]))),
        at("**.setting", ItemIdentity(Identity::unique("setting", &[Field("namespace"), Field("name")]))),
        at("**.tag", ItemIdentity(Identity::unique("tag", &[Field("key")]))),
        at("**.route", ItemIdentity(Identity::unique("route", &[Field("cidr_block")]))),
        at("**.ebs_block_device", ItemIdentity(Identity::unique("device", &[Field("device_name")]))),
        at("moved|removed", ItemIdentity(Identity::unique("old address", &[Field("from")]))),
        at("import", ItemIdentity(Identity::unique("address", &[Field("to")]))),
        at("resource|data.*.*", OneOf(&["count", "for_each"])),
        at("module.*", OneOf(&["count", "for_each"])),
    ],
};

/// The hashes are those of one version of a provider, so they are never mixed with another's.
pub const LOCK_FILE: Kind = Kind {
    name: "Terraform's lock file",
    signs: &[Sign::File(".terraform.lock.hcl")],
    rules: &[at("provider.*", Together(&["version", "constraints", "hashes"])), at("provider.*.hashes", Positional)],
};
