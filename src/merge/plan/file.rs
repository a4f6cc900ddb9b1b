//! Plans one file: as data if it has documents, and else as text.

use std::collections::BTreeSet;

use super::aliases::{MOST_TRIALS, dangling_aliases, has_aliases};
use super::decisions::DecisionLog;
use super::model::{CollectionPlan, ContentPlan};
use super::planner::{PlanContext, Planner};
use super::replaced_fields::OurFields;
use super::slot::Slot;
use super::text_file::{plan_remaining_comments, plan_text_file};
use crate::merge::align::{Container, FileId};
use crate::merge::entry_ref::Excerpt;
use crate::resource::ResourceRef;
use crate::tree::{Side, Sides};

/// The plan of a file, and the changes that it met. Those to comments are still to be decided.
pub fn plan_file<'a>(context: &'a PlanContext<'a>, file: FileId) -> (ContentPlan<'a>, DecisionLog) {
    let (versions, container) = (context.alignment.file(file), Container::File(file));
    if context.alignment.members(container).next().is_none() {
        let mut log = DecisionLog::default();
        return (plan_text_file(context, file, &mut log), log);
    }
    let is_changed_by_them = versions.each(|version| &version.blob.bytes).winner() != Some(Side::Ours);
    if !is_changed_by_them && !context.alignment.has_moves(container) {
        let ours = if versions.ours.is_some() { ContentPlan::Copy(Side::Ours) } else { ContentPlan::Absent };
        return (ours, DecisionLog::default());
    }
    let (documents, mut log) = plan_with_every_alias_anchored(context, file);
    match documents {
        Some(documents) => (ContentPlan::Documents(documents.into()), log),
        None => (plan_remaining_comments(context, versions, &mut log), log),
    }
}

/// Finds a plan in which every alias has its anchor.
///
/// Whether an anchor stays depends on the policy's answers, so it takes a trial to tell. The anchors that a trial would
/// lose are frozen in the next. If an alias still has no anchor at the end, the file does not pass verification.
fn plan_with_every_alias_anchored<'a>(
    context: &'a PlanContext<'a>,
    file: FileId,
) -> (Option<CollectionPlan<'a>>, DecisionLog) {
    let host =
        context.host.and_then(|host| Some((host.resource_refs.ours.clone()?, host.field_path.index_path().id())));
    let our_fields = OurFields::new(host);
    let may_dangle = context.alignment.members(Container::File(file)).any(has_aliases);
    let mut frozen_anchors = BTreeSet::new();
    let mut trials = 0;
    loop {
        let log = DecisionLog::default();
        let mut planner = Planner { context, frozen_anchors: &frozen_anchors, log, our_fields: &our_fields };
        let documents = planner.plan_documents(file);
        let log = planner.log;
        let dangling = match &documents {
            Some(documents) if may_dangle => dangling_aliases(documents),
            _ => BTreeSet::new(),
        };
        trials += 1;
        if dangling.is_subset(&frozen_anchors) || trials == MOST_TRIALS {
            return (documents, log);
        }
        tracing::debug!(?dangling, "these anchors are frozen, or their aliases would lose them");
        frozen_anchors.extend(dangling);
    }
}

impl<'a> Planner<'a, '_> {
    /// It gives `None` if a side deleted the file and no document is left in it.
    fn plan_documents(&mut self, file: FileId) -> Option<CollectionPlan<'a>> {
        let versions = self.context.alignment.file(file);
        let mut slots = self.resource_slots(Container::File(file));
        self.decide_presence(&mut slots.all);
        self.note_renamed_resources(&slots.all);
        let slots = self.order_as_layout(slots);
        let is_deleted = versions.ours.is_none() || versions.theirs.is_none() && versions.base.is_some();
        if slots.order.is_empty() && is_deleted {
            return None;
        }
        let feet = Sides::from_fn(|side| {
            let parsed = versions[side]?.parsed()?;
            let text = parsed.root.collection().map_or("", |documents| parsed.at(documents.foot));
            Some(Excerpt { side, text, indent: "".into(), starts_line: true })
        });
        let file_refs = versions.each(|file| ResourceRef::of_file(&file.path));
        let whole_file = Slot::of_resource(Sides::default(), file_refs, self.context.catalog);
        Some(self.plan_entries(&whole_file, Sides::default(), &slots, &feet))
    }
}
