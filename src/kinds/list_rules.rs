//! All that is known of one list.

use super::identity::Topic;
use super::kind::Fact;
use super::kubernetes::{ListKey, Schema};
use crate::tree::Value;

/// The rules that hold for one list: its keys by Kubernetes' schema, and the table's facts about it.
pub struct ListRules {
    facts: Vec<&'static Fact>,
    schema: Schema,
}

impl ListRules {
    pub(super) fn new(facts: Vec<&'static Fact>, schema: Schema) -> ListRules {
        ListRules { facts, schema }
    }

    /// The fields that together are an item's key. There are none unless a schema declares them.
    pub fn declared_keys(&self) -> &[ListKey] {
        self.schema.keys()
    }

    pub fn is_command(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::Command))
    }

    pub fn opens_when_empty(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::OpensWhenEmpty))
    }

    /// What an item is about. The words of a command line have no topics.
    pub fn topic_of(&self, item: &Value) -> Option<Topic> {
        if item.text().is_some() && self.is_command() {
            return None;
        }
        self.facts.iter().find_map(|fact| match fact {
            Fact::ItemIdentity(identity) => identity.topic_of(item),
            _ => None,
        })
    }

    /// The fields that say what an item is about.
    pub fn subject_fields(&self, item: &Value) -> impl Iterator<Item = &'static str> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Subject { field, beside } if item.get(beside).is_some() => Some(*field),
            _ => None,
        })
    }
}
