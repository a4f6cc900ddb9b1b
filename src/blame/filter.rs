//! Removes from a finished blame the fields that the user's filters leave out.

use anyhow::Result;
use jiff::Timestamp;
use regex::Regex;

use super::outcome::{Blame, BlamedField, BlamedResource};
use crate::unit::{FieldFilter, FilterFacts};

/// Conditions that a field must all meet. Those on its commit are about [`BlamedField::chosen_in`].
pub struct BlameFilter {
    /// The commit is not older than this. An uncommitted edit never is.
    pub since: Option<Timestamp>,
    /// The commit's `Name <email>` matches this.
    pub author: Option<Regex>,
    pub filter: Option<FieldFilter>,
}

impl BlameFilter {
    /// Removes the fields that fail a condition, and the resources that are left without fields.
    pub fn apply(&self, blame: &mut Blame) -> Result<()> {
        if self.since.is_none() && self.author.is_none() && self.filter.is_none() {
            return Ok(());
        }
        for mut resource in std::mem::take(&mut blame.resources) {
            for field in std::mem::take(&mut resource.fields) {
                if self.keeps(blame, &resource, &field)? {
                    resource.fields.push(field);
                }
            }
            if !resource.fields.is_empty() {
                blame.resources.push(resource);
            }
        }
        Ok(())
    }

    fn keeps(&self, blame: &Blame, resource: &BlamedResource, field: &BlamedField) -> Result<bool> {
        let commit = blame.commits.get(&field.chosen_in());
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
        let Some(filter) = &self.filter else { return Ok(true) };
        filter.holds(&FilterFacts {
            resource_ref: &resource.resource_ref,
            field_path: &field.field_path,
            source: field.origin.source,
            author: blame.author(field.chosen_in()),
            protected: field.is_protected(),
        })
    }
}
