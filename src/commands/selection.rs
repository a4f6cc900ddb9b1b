//! Turns `--where`, `--subtract`, `--only` and the Unitfile's settings into the rules of one merge.

use anyhow::Result;

use crate::base::RepoPath;
use crate::blame::{BlameQuery, blame};
use crate::transaction::Transaction;
use crate::tree::Address;
use crate::unit::{FieldFilter, MergeRules, Unitfile, addresses};

/// What the command line says of the changes to take.
#[derive(Clone, Default)]
pub struct Selection {
    pub filter: Option<String>,
    pub subtract: bool,
    pub only: Vec<Address>,
}

impl Selection {
    /// The rules for a merge of the files under `scope`, whose snapshots are rooted at `root`. The command line's filter
    /// takes the place of the Unitfile's.
    pub fn rules(
        &self,
        transaction: &Transaction,
        unitfile: &Unitfile,
        root: &RepoPath,
        scope: &RepoPath,
    ) -> Result<MergeRules> {
        let filter =
            self.filter.as_ref().or(unitfile.filter.as_ref()).map(|text| FieldFilter::compile(text)).transpose()?;
        let only = self.only.iter().map(|address| addresses::local(transaction.repo, root, address)).collect();
        let mut rules =
            MergeRules { filter, subtract: self.subtract || unitfile.subtract, only, ..MergeRules::default() };
        if rules.filter.as_ref().is_some_and(|filter| filter.uses("author")) {
            let blamed =
                blame(transaction.repo, &BlameQuery::of(transaction.committed(), scope), transaction.progress)?;
            for (resource, field) in blamed.fields() {
                if let Some(name) = resource.resource_ref.below(root) {
                    rules.authors.insert(
                        (name, field.field_path.current_storage_path().id()),
                        blamed.author(field.commit).to_owned(),
                    );
                }
            }
        }
        Ok(rules)
    }
}
