//! Turns `--where`, `--subtract`, `--only` and the Unitfile's settings into the rules of one merge.

use anyhow::Result;

use super::Transaction;
use crate::blame::{Query, blame};
use crate::tree::Address;
use crate::unit::{Filter, Rules, Unitfile};

/// What the command line says of the changes to take.
#[derive(Default)]
pub struct Selection {
    pub filter: Option<String>,
    pub subtract: bool,
    pub only: Vec<Address>,
}

impl Selection {
    /// For a merge of the files under `scope`, which names them from `root`.
    pub fn rules(&self, transaction: &Transaction, unitfile: &Unitfile, root: &str, scope: &str) -> Result<Rules> {
        let filter = self.filter.as_ref().or(unitfile.filter.as_ref()).map(|text| Filter::compile(text)).transpose()?;
        let only = self.only.iter().map(|address| super::addresses::local(transaction.repo, root, address)).collect();
        let mut rules = Rules { filter, subtract: self.subtract || unitfile.subtract, only, ..Rules::default() };
        if rules.filter.as_ref().is_some_and(|filter| filter.uses("author")) {
            let found = blame(transaction.repo, &Query::of(transaction.committed(), scope), transaction.progress)?;
            let authors = found.fields().filter_map(|(resource, field)| {
                Some(((resource.label.below(root)?, field.trail.current().id()), found.author(field.commit).to_owned()))
            });
            rules.authors = authors.collect();
        }
        Ok(rules)
    }
}
