//! Compose files. The identities are those by which Compose itself merges several files.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{Field, Matching, Optional};
use crate::kinds::kind::Fact::{Command, ItemIdentity, OneOf, Set};
use crate::kinds::kind::{Kind, Sign, at};

/// `SOURCE:TARGET:MODE`, in which all but the target may be left out.
const SHORT_MOUNT: Identity = Identity::unique("mount target", &[Matching("", "(?:^|:)(/[^:]*?)/?(?::[A-Za-z,_]+)?$")]);
const LONG_MOUNT: Identity = Identity::unique("mount target", &[Matching("target", "^(.*?)/?$")]);

/// `IP:PUBLISHED:TARGET/PROTOCOL`. Only one mapping can listen on a port of the host.
const SHORT_PORT: Identity =
    Identity::unique("published port", &[Matching("", "^(?:(.+):)?([0-9-]+):[0-9-]+(?:/tcp|/(udp))?$")]);
const LONG_PORT: Identity =
    Identity::unique("published port", &[Optional("host_ip"), Field("published"), Optional("protocol")]);

/// A variable without `=` gets its value from the shell.
const BARE_VARIABLE: Identity = Identity::unique("variable", &[Matching("", "^([^=]+)$")]);

pub const COMPOSE: Kind = Kind {
    name: "Compose",
    signs: &[Sign::File("*compose*.y*ml"), Sign::Has(&["services.*.image|build|extends"])],
    rules: &[
        at("services.*.volumes|devices", ItemIdentity(SHORT_MOUNT)),
        at("services.*.volumes|devices|secrets|configs", ItemIdentity(LONG_MOUNT)),
        at("services.*.secrets|configs", ItemIdentity(Identity::unique("source", &[Field("source")]))),
        at("services.*.secrets|configs", ItemIdentity(Identity::unique("source", &[Field("")]))),
        at("services.*.ports", ItemIdentity(SHORT_PORT)),
        at("services.*.ports", ItemIdentity(LONG_PORT)),
        at("services.*.environment|labels", ItemIdentity(BARE_VARIABLE)),
        at("services.*.extra_hosts", ItemIdentity(Identity::unique("host", &[Matching("", "^([^:=]+)[:=]")]))),
        at("services.*.healthcheck.test", Command),
        at("services.*.depends_on|profiles|cap_add|cap_drop", Set),
        at("services.*", OneOf(&["network_mode", "networks"])),
        at("services.*.build", OneOf(&["dockerfile", "dockerfile_inline"])),
        at("secrets|configs.*", OneOf(&["file", "environment", "content"])),
    ],
};
