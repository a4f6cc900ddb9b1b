//! All that is known of one list.

use super::declared::DECLARED_LISTS;
use super::identity::{Certainty, Topic};
use super::kind::Fact;
use super::kubernetes::{ListKey, Schema};
use crate::tree::{Address, Value};

/// The rules that hold for one list: its keys by Kubernetes' schema, and the table's facts about it.
pub struct ListRules {
    facts: Vec<&'static Fact>,
    schema: Schema,
}

impl ListRules {
    pub(super) fn new(facts: Vec<&'static Fact>, schema: Schema) -> ListRules {
        ListRules { facts, schema }
    }

    /// Puts first what the repository declares at the addresses for which `is_this_list` holds.
    pub fn with_declared(mut self, is_this_list: impl Fn(&Address) -> bool) -> ListRules {
        let declared = DECLARED_LISTS.iter().filter(|(address, _)| is_this_list(address));
        self.facts.splice(0..0, declared.map(|(_, fact)| fact));
        self
    }

    /// The fields that together are an item's key. There are none unless a schema declares them.
    pub fn declared_keys(&self) -> &[ListKey] {
        self.schema.keys()
    }

    pub fn is_command(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::Command))
    }

    pub fn is_set(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::Set))
    }

    /// Whether each position in this version of the list has a meaning of its own.
    pub fn is_positional(&self, list: &Value) -> bool {
        self.facts.iter().any(|fact| match fact {
            Fact::Positional => true,
            Fact::PositionalIfTagged(tags) => list.tag().is_some_and(|tag| tags.contains(&tag)),
            _ => false,
        })
    }

    /// The fields that stay, but for a version, when an item is renamed.
    pub fn fields_kept_by_rename(&self) -> impl Iterator<Item = &'static str> {
        let lists = self.facts.iter().filter_map(|fact| match fact {
            Fact::KeptByRename(fields) => Some(*fields),
            _ => None,
        });
        lists.flatten().copied()
    }

    pub fn opens_when_empty(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::OpensWhenEmpty))
    }

    /// What an item is about. The words of a command line and the members of a set have no topics.
    pub fn topic_of(&self, item: &Value) -> Option<Topic> {
        if item.text().is_some() && (self.is_command() || self.is_set()) {
            return None;
        }
        let identities = self.facts.iter().filter_map(|fact| match fact {
            Fact::ItemIdentity(identity) => Some(identity),
            _ => None,
        });
        let topics = identities.filter_map(|identity| identity.topic_of(item));
        topics.min_by_key(|topic| topic.certainty == Certainty::Likely)
    }

    /// The fields that say what an item is about.
    pub fn subject_fields(&self, item: &Value) -> impl Iterator<Item = &'static str> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::MustOverlap { field, beside } if item.get(beside).is_some() => Some(*field),
            _ => None,
        })
    }
}
