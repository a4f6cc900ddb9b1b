//! `git unit set-protection`: pins, and making an override eligible.

use anyhow::Result;
use itertools::Itertools;
use jiff::civil::Date;
use rustc_hash::FxHashSet;

use crate::base::{RepoPath, problem, shown};
use crate::install::unitfile_driver;
use crate::resource::{address_of, reaches};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Address;
use crate::unit::{
    Effects, FieldProvenance, FlagChange, MutationSource, Pin, Record, RecordEntry, ResourceProvenance, Unit,
    UnitProvenance, ValueOrigin, addresses,
};

pub struct ProtectionRequest {
    pub protect: Vec<Address>,
    pub unprotect: Vec<Address>,
    pub reason: Option<String>,
    pub until: Option<Date>,
    /// The addresses to protect may name anything that is not there.
    pub absent: bool,
}

struct Editor<'a> {
    unit: &'a Unit,
    provenance: UnitProvenance,
    pins: Vec<Pin>,
    record: Record,
    effects: Effects,
}

pub fn set_protection(transaction: Transaction, dir: &RepoPath, asked: &ProtectionRequest) -> Result<Outcome> {
    let (repo, unit) = (transaction.repo, transaction.unit(dir)?);
    transaction.refuse_inside_unit(&unit)?;
    let (record, pins) = (transaction.record(MutationSource::Update, &unit), unit.unitfile.pins.clone());
    let mut editor = Editor { unit: &unit, provenance: unit.provenance(), pins, record, effects: Effects::default() };
    let spell = |typed: &[Address]| {
        let local = typed.iter().map(|address| addresses::local(repo, dir, address));
        local.flat_map(|address| addresses::by_field(&editor.provenance, &unit.content, address)).collect_vec()
    };
    let (unprotect, protect) = (spell(&asked.unprotect), spell(&asked.protect));
    unprotect.iter().try_for_each(|address| editor.unprotect(address))?;
    protect.iter().try_for_each(|address| editor.protect(address, asked))?;

    let mut next = unit.clone();
    next.unitfile.pins = editor.pins;
    if !editor.record.resources.is_empty() {
        next.records.push(editor.record.seal()?);
    }
    if next.unitfile.pins != unit.unitfile.pins && !transaction.options.dry_run {
        unitfile_driver(repo)?;
    }
    let summary = match (&protect[..], &unprotect[..]) {
        (protect, []) => format!("Protect {} in {}", addresses::list(protect), shown(dir)),
        ([], unprotect) => format!("Unprotect {} in {}", addresses::list(unprotect), shown(dir)),
        _ => format!("Set protection in {}", shown(dir)),
    };
    transaction.finish(WritePlan::of(&unit, &next, summary, editor.effects)?)
}

impl Editor<'_> {
    fn protect(&mut self, typed: &Address, asked: &ProtectionRequest) -> Result<()> {
        let found = addresses::matches(&self.provenance, &self.unit.content, typed);
        if !found.is_empty() || !asked.absent && addresses::vacancies(&self.provenance, typed).is_empty() {
            addresses::require(&self.provenance, &self.unit.content, typed)?;
        } else {
            self.effects.warnings.push(format!("nothing is at {typed}, so its absence is pinned"));
        }
        if let Some(inner) = found
            .iter()
            .find_map(|(resource_provenance, _)| self.unit.inner_unit(&resource_provenance.resource_ref.file))
        {
            let cause = format!("`{typed}` reaches into {inner}, a unit whose upgrades go by its own pins");
            return Err(problem(cause, format!("run `git unit set-protection {inner}` for that part")));
        }
        let mut pin = Pin { address: lasting(typed, &found), reason: asked.reason.clone(), until: asked.until };
        let own = self.pins.iter_mut().find(|own| own.address == pin.address);
        pin.until = pin.until.or(own.as_ref().filter(|own| !own.is_expired()).and_then(|own| own.until));
        match own {
            Some(own) if own.until == pin.until && (pin.reason.is_none() || own.reason == pin.reason) => return Ok(()),
            Some(own) => *own = Pin { reason: pin.reason.clone().or(own.reason.take()), ..pin.clone() },
            None => {
                // In order, two branches' new pins seldom touch the same lines.
                let at = self.pins.iter().take_while(|own| own.address.to_string() < pin.address.to_string()).count();
                self.pins.insert(at, pin.clone());
            }
        }
        // The base knows a resource's first name. If it has another by now, the record ties that to its id.
        for (resource_provenance, _) in found.iter().filter(|(resource_provenance, _)| {
            resource_provenance
                .base_label
                .as_ref()
                .is_some_and(|old| old.identity() != resource_provenance.resource_ref.identity())
        }) {
            self.record.log(&resource_provenance.resource_ref.to_string(), &resource_provenance.lineage.id);
        }
        self.effects
            .warnings
            .extend(pin.is_expired().then(|| format!("the pin on {} has expired already", pin.address)));
        self.effects.flags.push(FlagChange { address: pin.address.to_string(), protected: true });
        Ok(())
    }

    fn unprotect(&mut self, typed: &Address) -> Result<()> {
        let places = |address: &Address| -> FxHashSet<*const FieldProvenance> {
            addresses::matches(&self.provenance, &self.unit.content, address)
                .into_iter()
                .map(|(_, it)| std::ptr::from_ref(it))
                .collect()
        };
        let own = places(typed);
        let is_within = |pin: &mut Pin| {
            pin.address == *typed || Some(places(&pin.address)).is_some_and(|it| !it.is_empty() && it.is_subset(&own))
        };
        let lifted = self.pins.extract_if(.., is_within).map(|pin| pin.address.to_string()).collect_vec();
        let found = match addresses::require(&self.provenance, &self.unit.content, typed) {
            Err(_) if !lifted.is_empty() && own.is_empty() => Vec::new(),
            found => found?,
        };
        if let Some(wider) = self.pins.iter().find(|pin| !pin.is_expired() && !places(&pin.address).is_disjoint(&own)) {
            let hint = "unprotect that address, and protect the parts that are to stay";
            return Err(problem(format!("the pin on `{}` covers `{typed}` and more", wider.address), hint));
        }
        let overrides = found.iter().filter(|(_, field_provenance)| field_provenance.origin.protected).collect_vec();
        for (resource_provenance, field_provenance) in &overrides {
            let entry = RecordEntry::of(
                resource_provenance,
                field_provenance,
                &ValueOrigin { protected: false, ..field_provenance.origin.clone() },
                MutationSource::Update,
            );
            self.record
                .log(&resource_provenance.resource_ref.to_string(), &resource_provenance.lineage.id)
                .fields
                .push(entry);
        }
        let changed = if lifted.is_empty() && !overrides.is_empty() { vec![typed.to_string()] } else { lifted };
        self.effects.flags.extend(changed.into_iter().map(|address| FlagChange { address, protected: false }));
        Ok(())
    }
}

/// The address with its list items named by key or content, since positions shift.
fn lasting(typed: &Address, found: &[(&ResourceProvenance, &FieldProvenance)]) -> Address {
    let respelled = || {
        let (resource_provenance, field_provenance) = found.first().filter(|_| !typed.is_glob())?;
        let field_path = &field_provenance.field.field_path;
        let reading = typed.readings.iter().find(|it| {
            reaches(it, &resource_provenance.resource_ref) && it.line.is_none() && field_path.follows(&it.path)
        })?;
        let path = field_path.up_to(reading.path.0.len()).current();
        match (&reading.file, reading.path.0.is_empty()) {
            (None, _) => address_of(&resource_provenance.resource_ref, &path).parse().ok(),
            (Some(_), true) => None,
            (Some(_), false) => {
                format!("{}{path}", typed.to_string().strip_suffix(&reading.path.to_string())?).parse().ok()
            }
        }
    };
    respelled().unwrap_or_else(|| typed.clone())
}
