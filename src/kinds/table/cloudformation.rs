//! CloudFormation's templates.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::Field;
use crate::kinds::kind::Fact::{ItemIdentity, OneOf, Positional, PositionalIfTagged, Set};
use crate::kinds::kind::{Kind, Sign, at};

const TAGS: &[&str] =
    &["!If", "!Equals", "!Not", "!Select", "!Join", "!Split", "!Sub", "!FindInMap", "!GetAtt", "!Cidr"];

/// The lists of its intrinsic functions are arguments. They are known by their names, so also in a part of a template.
pub const FUNCTIONS: Kind = Kind {
    name: "CloudFormation functions",
    signs: &[Sign::Always],
    rules: &[
        at("**", PositionalIfTagged(TAGS)),
        at("**.Fn::If|Fn::Equals|Fn::Not|Fn::Select|Fn::Join|Fn::Split", Positional),
        at("**.Fn::Sub|Fn::FindInMap|Fn::GetAtt|Fn::Cidr", Positional),
        at("**.Fn::Select.[]", Positional),
    ],
};

pub const TEMPLATE: Kind = Kind {
    name: "CloudFormation template",
    signs: &[
        Sign::Has(&["AWSTemplateFormatVersion"]),
        Sign::Has(&["Resources.*.Type|Properties"]),
        Sign::Has(&["[].ParameterKey"]),
    ],
    rules: &[
        at("**.Tags", ItemIdentity(Identity::unique("tag", &[Field("Key")]))),
        at("**.Policies", ItemIdentity(Identity::unique("policy", &[Field("PolicyName")]))),
        at("**.AttributeDefinitions", ItemIdentity(Identity::unique("attribute", &[Field("AttributeName")]))),
        at("**.*SecondaryIndexes", ItemIdentity(Identity::unique("index", &[Field("IndexName")]))),
        at("", ItemIdentity(Identity::unique("parameter", &[Field("ParameterKey")]))),
        at("Resources.*.DependsOn", Set),
        at("**.Statement.[]", OneOf(&["Action", "NotAction"])),
        at("**.Statement.[]", OneOf(&["Resource", "NotResource"])),
        at("**.Statement.[]", OneOf(&["Principal", "NotPrincipal"])),
    ],
};
