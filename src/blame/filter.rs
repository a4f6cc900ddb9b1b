//! Leaves out of a blame the fields that were not asked about.

use anyhow::Result;
use jiff::Timestamp;
use regex::Regex;

use super::Blame;
use crate::unit::{FieldFilter, FilterFacts};

pub struct BlameFilter {
    pub since: Option<Timestamp>,
    /// Matched against `Name <email>`.
    pub author: Option<Regex>,
    pub filter: Option<FieldFilter>,
}

impl BlameFilter {
    pub fn apply(&self, blame: &mut Blame) -> Result<()> {
        if self.since.is_none() && self.author.is_none() && self.filter.is_none() {
            return Ok(());
        }
        let mut resources = std::mem::take(&mut blame.resources);
        for resource in &mut resources {
            for field in std::mem::take(&mut resource.fields) {
                let (author, info) = (blame.author(field.chosen_in()), blame.commits.get(&field.chosen_in()));
                let facts = FilterFacts {
                    resource_ref: &resource.resource_ref,
                    field_path: &field.field_path,
                    source: field.origin.source,
                    author,
                    protected: field.is_protected(),
                };
                if self.since.is_none_or(|since| info.is_none_or(|info| info.timestamp() >= Some(since)))
                    && self.author.as_ref().is_none_or(|pattern| info.is_some_and(|info| info.is_by(pattern)))
                    && self.filter.as_ref().map_or(Ok(true), |filter| filter.holds(&facts))?
                {
                    resource.fields.push(field);
                }
            }
        }
        blame.resources = resources.into_iter().filter(|resource| !resource.fields.is_empty()).collect();
        Ok(())
    }
}
