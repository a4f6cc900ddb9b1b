//! `git unit dismiss --always`.

use anyhow::Result;

use super::choice::Choice;
use crate::base::RepoPath;
use crate::commands::variant_branch::place_of_unit;
use crate::merge::Change;
use crate::resource::address_of;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Address;
use crate::unit::{Effects, WithheldChanges, addresses};

/// Adds addresses of withheld changes to `ignore`. The changes stay in the records, and are listed again if an entry goes.
pub fn dismiss_always(transaction: Transaction, dir: &RepoPath, typed: &[Address]) -> Result<Outcome> {
    let (repo, unit) = (transaction.repo, transaction.unit(dir)?);
    let provenance = unit.provenance();
    let open = WithheldChanges::of(repo, &unit)?.open(&unit.content, &provenance);
    let named_by = |typed: &[Address]| -> Result<Vec<Change>> {
        let choice = Choice::new(repo, &unit, &provenance, &open, typed)?;
        Ok(open.iter().map(|open| &open.change).filter(|change| choice.names(&provenance, change)).cloned().collect())
    };
    let effects = Effects { dismissed: named_by(typed)?, ..Effects::default() };
    let mut next = unit.clone();
    for address in typed {
        let entries = if names_every_file(address) {
            named_by(std::slice::from_ref(address))?.iter().map(entry_for).collect::<Result<_>>()?
        } else {
            addresses::by_field(&provenance, &unit.content, addresses::local(repo, dir, address))
        };
        for entry in entries.iter().map(|entry| addresses::without_secrets(&provenance, entry)) {
            if !next.unitfile.ignore.contains(&entry) {
                next.unitfile.ignore.push(entry);
            }
        }
    }
    let summary = format!("Ignore {} {}", addresses::list(&provenance, typed), place_of_unit(repo, &unit));
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}

/// A `*` means all that is listed now. As an entry, it would end every upgrade. On a branch, it comes as `./DIR/*`.
fn names_every_file(address: &Address) -> bool {
    let text = address.to_string();
    text == "*" || text.starts_with("./") && text.ends_with("/*") && !text.contains(':')
}

/// The address of a change's place. It starts with the file, since overlays have objects of one name.
fn entry_for(change: &Change) -> Result<Address> {
    let resource_ref = change.resource_ref();
    let address = address_of(&resource_ref, &change.stored_path(&change.field_path.current_storage_path()));
    let file = if resource_ref.name.is_some() { format!("{}:", resource_ref.file) } else { String::new() };
    format!("./{file}{address}").parse().map_err(anyhow::Error::msg)
}
