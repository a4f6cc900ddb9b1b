//! Spring Boot's settings, in YAML or `.properties`. A file may have a document for each profile.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::Field;
use crate::kinds::kind::Fact::DocumentIdentity;
use crate::kinds::kind::{Kind, Sign, at};

/// The keys say that the document is Spring's, whatever its file is called.
pub const SPRING: Kind = Kind {
    name: "Spring profile",
    signs: &[Sign::Always],
    rules: &[
        at("", DocumentIdentity(Identity::unique("profile", &[Field("spring.config.activate.on-profile")]))),
        // This is how it was written before Spring Boot 2.4.
        at("", DocumentIdentity(Identity::unique("profile", &[Field("spring.profiles")]))),
        at("", DocumentIdentity(Identity::unique("platform", &[Field("spring.config.activate.on-cloud-platform")]))),
    ],
};
