//! Removes from a finished blame the fields that the user's filters leave out.

use anyhow::Result;
use jiff::Timestamp;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::grep::Grep;
use super::layers::Layers;
use super::outcome::{Blame, BlamedField, BlamedResource};
use crate::base::Oid;
use crate::git::CommitInfo;
use crate::unit::{FieldFilter, FilterFacts};

/// Conditions that a field must all meet. Those on its commit are about [`BlamedField::chosen_in`].
pub struct BlameFilter {
    /// The commit is not older than this. An uncommitted edit never is.
    pub since: Option<Timestamp>,
    /// The commit's `Name <email>` matches this.
    pub author: Option<Regex>,
    pub filter: Option<FieldFilter>,
    /// This finds the field's path, or one of the values that are listed for it.
    pub grep: Option<Grep>,
}

impl BlameFilter {
    /// Whether it has no condition.
    pub fn is_empty(&self) -> bool {
        self.since.is_none() && self.author.is_none() && self.filter.is_none() && self.grep.is_none()
    }

    /// Removes the fields that fail a condition, and the resources that are left without fields.
    pub fn apply(&self, blame: &mut Blame) -> Result<()> {
        self.retain(&blame.commits, &mut blame.resources)
    }

    /// As [`BlameFilter::apply`], for each list of the layers.
    pub fn apply_to_layers(&self, layers: &mut Layers) -> Result<()> {
        let Layers { blame, removed, orphaned, redundant, dropped, .. } = layers;
        for resources in [&mut blame.resources, removed, orphaned, redundant] {
            self.retain(&blame.commits, resources)?;
        }
        dropped.retain(|default| {
            let in_its_document = orphaned.iter().filter(|resource| resource.resource_ref == default.resource_ref);
            in_its_document
                .flat_map(|resource| &resource.fields)
                .any(|own| own.field_path.id() == default.field_path.id())
        });
        Ok(())
    }

    fn retain(&self, commits: &FxHashMap<Oid, CommitInfo>, resources: &mut Vec<BlamedResource>) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        for mut resource in std::mem::take(resources) {
            for field in std::mem::take(&mut resource.fields) {
                if self.keeps(commits.get(&field.chosen_in()), &resource, &field)? {
                    resource.fields.push(field);
                }
            }
            if !resource.fields.is_empty() {
                resources.push(resource);
            }
        }
        Ok(())
    }

    fn keeps(&self, commit: Option<&CommitInfo>, resource: &BlamedResource, field: &BlamedField) -> Result<bool> {
        if let (Some(since), Some(commit)) = (self.since, commit)
            && commit.timestamp() < Some(since)
        {
            return Ok(false);
        }
        if let Some(pattern) = &self.author
            && !commit.is_some_and(|commit| commit.is_by(pattern))
        {
            return Ok(false);
        }
        if self.grep.as_ref().is_some_and(|grep| !finds(grep, resource, field)) {
            return Ok(false);
        }
        let Some(filter) = &self.filter else { return Ok(true) };
        filter.holds(&FilterFacts {
            resource_ref: &resource.resource_ref,
            field_path: &field.field_path,
            source: field.origin.source,
            author: commit.map_or(Blame::NOBODY, |commit| &commit.author),
            protected: field.is_protected(),
        })
    }
}

/// Whether a search finds a field by its path, its value, or an earlier value in its log.
fn finds(grep: &Grep, resource: &BlamedResource, field: &BlamedField) -> bool {
    let (resource_ref, field_path) = (&resource.resource_ref, &field.field_path);
    let values = field.states().filter_map(|state| state.value);
    let masked = values.map(|value| grep.masking.value(resource_ref, field_path, &value));
    grep.finds(&grep.masking.path(resource_ref, field_path), masked)
}
