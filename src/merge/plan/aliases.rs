//! The constraints that YAML's anchors and aliases put on a plan.
//!
//! Every alias must follow its anchor. Where the policy's answers would break that, the anchor is *frozen*: a change that
//! adds, removes or moves it, or that brings a new alias of it, has an obstacle.

use std::collections::BTreeSet;

use super::model::{CollectionPlan, EntryPlan, ValuePlan};
use super::planner::Planner;
use super::slot::Slot;
use crate::format::{MERGE_KEY, Node, NodeForm, ParsedText};
use crate::merge::align::AlignedResource;
use crate::merge::change::Reason;
use crate::merge::entry_ref::EntryRef;
use crate::tree::{ScalarKind, Side, Sides, Value};

/// How often the planner tries again with more frozen anchors before it gives up on a file.
pub const MOST_TRIALS: usize = 32;

/// An anchor or an alias, by its name.
#[derive(Clone, Copy)]
enum AnchorUse<'a> {
    Anchor(&'a str),
    Alias(&'a str),
}

/// Lists the anchors and aliases within a node's value, in the order written.
fn collect_uses_within<'a>(parsed: &'a ParsedText, node: &Node, uses: &mut Vec<AnchorUse<'a>>) {
    if matches!(node.form, NodeForm::Alias(_)) {
        uses.push(AnchorUse::Alias(&parsed.at(node.span)[1..]));
    }
    if !node.uses_anchors_within() {
        return;
    }
    for entry in node.entries() {
        uses.extend(entry.node.anchor().map(|anchor| AnchorUse::Anchor(&parsed.at(anchor)[1..])));
        collect_uses_within(parsed, &entry.node, uses);
    }
}

/// The same for an entry of the plan.
fn collect_planned_uses<'a>(entry: &EntryPlan<'a>, uses: &mut Vec<AnchorUse<'a>>) {
    uses.extend(entry.anchor.map(|anchor| AnchorUse::Anchor(&anchor[1..])));
    match &entry.value {
        ValuePlan::Copy(side) => {
            if let Some(source) = &entry.sources[*side] {
                collect_uses_within(source.parsed, source.node(), uses);
            }
        }
        ValuePlan::Collection(collection) => {
            for child in &collection.entries {
                collect_planned_uses(child, uses);
            }
        }
        ValuePlan::MergedString(_) => {}
    }
}

/// Whether any version of a resource is in a file that has an alias.
pub fn has_aliases(resource: &AlignedResource) -> bool {
    let mut texts = resource.versions.iter().flatten().filter_map(|version| version.file.parsed());
    texts.any(|parsed| parsed.root.value != parsed.root.written)
}

/// The names of the aliases that no anchor comes before in their document.
pub fn dangling_aliases<'a>(documents: &CollectionPlan<'a>) -> BTreeSet<&'a str> {
    let mut dangling = BTreeSet::new();
    for document in &documents.entries {
        let (mut uses, mut anchors) = (Vec::new(), BTreeSet::new());
        collect_planned_uses(document, &mut uses);
        for anchor_use in uses {
            match anchor_use {
                AnchorUse::Anchor(name) => anchors.insert(name),
                AnchorUse::Alias(name) => !anchors.contains(name) && dangling.insert(name),
            };
        }
    }
    dangling
}

impl<'a> Planner<'a, '_> {
    /// The obstacle to replacing or moving a slot, if a version of it has a frozen anchor or theirs has an alias of one.
    pub fn anchor_obstacle(&self, slot: &Slot<'a>) -> Option<Reason> {
        if self.frozen_anchors.is_empty() {
            return None;
        }
        for entry in slot.versions.iter().flatten() {
            let mut uses = Vec::from_iter(entry.anchor().map(|anchor| AnchorUse::Anchor(&anchor[1..])));
            collect_uses_within(entry.parsed, entry.node(), &mut uses);
            let is_frozen = |anchor_use: &AnchorUse| match anchor_use {
                AnchorUse::Anchor(name) => self.frozen_anchors.contains(name),
                AnchorUse::Alias(name) => entry.side == Side::Theirs && self.frozen_anchors.contains(name),
            };
            if uses.iter().any(is_frozen) {
                return Some(Reason::Anchor);
            }
        }
        None
    }

    /// The anchor of an entry whose value is `data`. It merges apart from the value, as a matter of layout.
    pub fn plan_anchor(&self, sources: &Sides<Option<EntryRef<'a>>>, data: &Value) -> Option<&'a str> {
        if data.kind() == Some(ScalarKind::Alias) {
            return None;
        }
        if sources.ours.is_none() || sources.theirs.is_none() {
            return sources.first()?.anchor();
        }
        let anchors = sources.map(|source| source.as_ref().and_then(EntryRef::anchor));
        let is_frozen = anchors.iter().flatten().any(|anchor| self.frozen_anchors.contains(&anchor[1..]));
        if is_frozen { anchors.ours } else { anchors[self.context.layout().side(&anchors)] }
    }
}

/// Whether they changed what a value takes from an anchor, so that an edit of ours would go without being touched.
pub fn undoes_our_edit_through_alias(slot: &Slot) -> bool {
    let Sides { base: Some(base), ours: Some(ours), theirs: Some(theirs) } = slot.versions.each(EntryRef::node) else {
        return false;
    };
    match [base, ours, theirs].map(value_from_anchor) {
        // They wrote an alias out, and we had edited its anchor.
        [Some(in_base), Some(in_ours), None] => in_base != in_ours && ours.value != theirs.value,
        // They began to use an anchor, and it has a key that we deleted.
        [None, None, Some(_)] => base.value.entries().iter().any(|(key, _)| {
            ours.value.get(key).is_none() && theirs.written.get(key).is_none() && theirs.value.get(key).is_some()
        }),
        _ => false,
    }
}

/// What a node gets from anchors: all of its value if it is an alias, or what its merge key names.
fn value_from_anchor(node: &Node) -> Option<&Value> {
    if matches!(node.form, NodeForm::Alias(_)) {
        return Some(&node.value);
    }
    node.written.get(MERGE_KEY)?;
    Some(&node.get(MERGE_KEY)?.value)
}
