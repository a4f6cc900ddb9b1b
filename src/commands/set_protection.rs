//! `git unit set-protection`: pins, and making an override eligible.

use anyhow::Result;
use itertools::Itertools;
use jiff::civil::Date;
use rustc_hash::FxHashSet;

use super::variant_branch::place_of_unit;
use crate::base::{RepoPath, UnitPath, problem};
use crate::git::Repo;
use crate::install::unitfile_driver;
use crate::resource::{address_of, names_resource};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::{Address, Step};
use crate::unit::addresses::{self, AddressedField};
use crate::unit::{
    Effects, FieldProvenance, FlagChange, MutationSource, Pin, Record, RecordEntry, Unit, UnitProvenance, ValueOrigin,
};

/// What the command line asks to pin, and to make eligible.
pub struct ProtectionRequest {
    pub protect: Vec<Address>,
    pub unprotect: Vec<Address>,
    /// The reason to store with each new pin.
    pub reason: Option<String>,
    /// The last day on which each new pin holds.
    pub until: Option<Date>,
    /// The addresses to protect may name anything that is not there.
    pub absent: bool,
}

/// Unprotects, and then protects. Pins go into the Unitfile, and an override that is made eligible into a record.
pub fn set_protection(transaction: Transaction, dir: &RepoPath, request: &ProtectionRequest) -> Result<Outcome> {
    let (repo, unit) = (transaction.repo, transaction.unit(dir)?);
    transaction.refuse_inside_unit(&unit)?;
    let mut editor = ProtectionEditor {
        unit: &unit,
        provenance: &unit.provenance(),
        pins: unit.unitfile.pins.clone(),
        record: transaction.record(MutationSource::Update, &unit),
        effects: Effects::default(),
    };
    let (unprotect, protect) = (editor.resolve(repo, &request.unprotect), editor.resolve(repo, &request.protect));
    for address in &unprotect {
        editor.unprotect(address)?;
    }
    for address in &protect {
        editor.protect(address, request)?;
    }

    let mut next = unit.clone();
    next.unitfile.pins = editor.pins;
    if !editor.record.resources.is_empty() {
        next.records.push(editor.record.seal()?);
    }
    if next.unitfile.pins != unit.unitfile.pins && !transaction.options.dry_run {
        unitfile_driver(repo)?;
    }
    let place = place_of_unit(repo, &unit);
    let summary = match (&protect[..], &unprotect[..]) {
        (protect, []) => format!("Protect {} {place}", addresses::list(editor.provenance, protect)),
        ([], unprotect) => format!("Unprotect {} {place}", addresses::list(editor.provenance, unprotect)),
        _ => format!("Set protection {place}"),
    };
    transaction.finish(WritePlan::of(&unit, &next, summary, editor.effects)?)
}

/// A unit's pins and a new record, as they are after the addresses so far.
struct ProtectionEditor<'a> {
    unit: &'a Unit,
    provenance: &'a UnitProvenance,
    pins: Vec<Pin>,
    record: Record,
    effects: Effects,
}

impl<'a> ProtectionEditor<'a> {
    /// The typed addresses, with files named from the unit and with fields in place of lines.
    fn resolve(&self, repo: &Repo, typed: &[Address]) -> Vec<Address> {
        let local = typed.iter().map(|address| addresses::local(repo, &self.unit.dir, address));
        local.flat_map(|address| addresses::by_field(self.provenance, &self.unit.content, address)).collect()
    }

    fn fields_at(&self, address: &Address) -> Vec<AddressedField<'a>> {
        addresses::matches(self.provenance, &self.unit.content, address)
    }

    fn files_at(&self, address: &Address) -> Vec<&'a UnitPath> {
        let files = addresses::files_without_fields(self.provenance, &self.unit.content, address);
        files.into_iter().map(|file| &file.path).collect()
    }

    /// A line or a key of a file that has no fields cannot be pinned alone.
    fn refuse_part_of_file(&self, address: &Address, found: &[AddressedField]) -> Result<()> {
        let named =
            address.readings.iter().find_map(|reading| self.unit.content.files.get(reading.file.as_ref()?.text()));
        match named.filter(|file| found.is_empty() && file.resources.is_empty()) {
            Some(file) => {
                let cause = format!("no field matches `{address}`, since {} is not read as data", file.path);
                Err(problem(cause, format!("pin the whole file with `--protect {}`", file.path)))
            }
            None => Ok(()),
        }
    }

    fn protect(&mut self, address: &Address, request: &ProtectionRequest) -> Result<()> {
        let found = self.fields_at(address);
        let files = self.files_at(address);
        let is_absent = found.is_empty() && files.is_empty();
        if is_absent && !request.absent {
            refuse_assignment(address)?;
        }
        if is_absent && (request.absent || !addresses::vacancies(self.provenance, address).is_empty()) {
            self.effects.warnings.push(format!("nothing is at {address}, so its absence is pinned"));
        } else if files.is_empty() {
            self.refuse_part_of_file(address, &found)?;
            addresses::require(self.provenance, &self.unit.content, address)?;
        }
        let mut reached = found.iter().map(|(resource, _)| &resource.resource_ref.file).chain(files);
        if let Some(inner) = reached.find_map(|file| self.unit.inner_unit(file)) {
            let cause = format!("`{address}` reaches into {inner}, a unit whose upgrades go by its own pins");
            return Err(problem(cause, format!("run `git unit set-protection {inner}` for that part")));
        }
        let address = without_positions(address, &found).unwrap_or_else(|| address.clone());
        let address = addresses::without_secrets(self.provenance, &address);
        let Some(pin) = self.set_pin(address, request) else { return Ok(()) };
        for (resource, _) in &found {
            // The base knows a resource's first name and file. If it has another today, the record ties that to its id.
            let (Some(old), name) = (&resource.base_ref, &resource.resource_ref) else { continue };
            if old.identity() != name.identity() {
                self.record.log(&name.to_string(), &resource.lineage.id);
            } else if !pin.names(old) {
                self.record.log(&name.file, &resource.lineage.id);
            }
        }
        if pin.is_expired() {
            self.effects.warnings.push(format!("the pin on {} has expired already", pin.address));
        }
        self.effects.flags.push(FlagChange { address: pin.address.to_string(), protected: true });
        Ok(())
    }

    /// Adds a pin, or gives an existing one today's value and the terms of the request. It is `None` if that changes nothing.
    fn set_pin(&mut self, address: Address, request: &ProtectionRequest) -> Option<Pin> {
        let pin = Pin { reason: request.reason.clone(), until: request.until, ..Pin::new(address) };
        let mut pin = pin.holding(self.provenance, &self.unit.content);
        let Some(old) = self.pins.iter_mut().find(|old| old.address == pin.address) else {
            // Kept in order, two branches' new pins seldom touch the same lines.
            let position = self.pins.iter().take_while(|old| old.address.to_string() < pin.address.to_string()).count();
            self.pins.insert(position, pin.clone());
            return Some(pin);
        };
        pin.reason = pin.reason.or(old.reason.clone());
        if !old.is_expired() {
            pin.until = pin.until.or(old.until);
        }
        if *old == pin {
            return None;
        }
        *old = pin.clone();
        Some(pin)
    }

    fn unprotect(&mut self, address: &Address) -> Result<()> {
        let named = self.named_set(address);
        let shown_address = addresses::without_secrets(self.provenance, address);
        let is_within = |pin: &Pin| {
            let held = self.named_set(&pin.address);
            pin.address == *address || pin.address == shown_address || !held.is_empty() && held.is_subset(&named)
        };
        let (lifted, kept): (Vec<Pin>, Vec<Pin>) = self.pins.iter().cloned().partition(is_within);
        // The address of a pinned absence names no field, and is no error.
        if self.files_at(address).is_empty() && (lifted.is_empty() || !named.is_empty()) {
            addresses::require(self.provenance, &self.unit.content, address)?;
        }
        if let Some(wider) =
            kept.iter().find(|pin| !pin.is_expired() && !self.named_set(&pin.address).is_disjoint(&named))
        {
            let hint = "unprotect that address, and protect the parts that are to stay";
            return Err(problem(format!("the pin on `{}` covers `{address}` and more", wider.address), hint));
        }
        self.pins = kept;

        let overrides = self.fields_at(address).into_iter().filter(|(_, field)| field.origin.protected).collect_vec();
        for (resource, field) in &overrides {
            let eligible = ValueOrigin { protected: false, ..field.origin.clone() };
            let entry = RecordEntry::of(resource, field, &eligible, MutationSource::Update);
            self.record.log(&resource.resource_ref.to_string(), &resource.lineage.id).fields.push(entry);
        }
        let mut reported = lifted.iter().map(|pin| &pin.address).collect_vec();
        if lifted.is_empty() && !overrides.is_empty() {
            reported.push(&shown_address);
        }
        self.effects
            .flags
            .extend(reported.iter().map(|address| FlagChange { address: address.to_string(), protected: false }));
        Ok(())
    }

    /// The fields that an address names, and the files that have none.
    fn named_set(&self, address: &Address) -> FxHashSet<Named<'a>> {
        let fields = self.fields_at(address).into_iter().map(|(_, field)| Named::Field(std::ptr::from_ref(field)));
        fields.chain(self.files_at(address).into_iter().map(Named::File)).collect()
    }
}

/// Fails if an address that names nothing seems to go on with a value, as `app.yaml:level=warn` does.
fn refuse_assignment(address: &Address) -> Result<()> {
    let has_value = |step: &Step| matches!(step, Step::Key(key) if key.contains('=') || key.contains(": "));
    if address.readings.iter().flat_map(|reading| &reading.path.0).any(has_value) {
        let hint = "a pin holds the value that is there, so commit that value and give the address alone; \
                    --absent pins the absence of such a key";
        // The value may be a secret, so the address is not repeated.
        return Err(problem("no field matches the address, which seems to end with a value", hint));
    }
    Ok(())
}

/// One thing that an address names.
#[derive(PartialEq, Eq, Hash)]
enum Named<'a> {
    /// Two addresses name the same field if it is the same in memory.
    Field(*const FieldProvenance),
    File(&'a UnitPath),
}

/// The address with its list items named by key or content, since positions shift. It is `None` if it is to stay as typed.
fn without_positions(typed: &Address, found: &[AddressedField]) -> Option<Address> {
    if typed.is_glob() {
        return None;
    }
    let (resource, FieldProvenance { field, .. }) = found.first()?;
    let reading = typed.readings.iter().find(|reading| {
        names_resource(reading, &resource.resource_ref)
            && reading.line.is_none()
            && field.field_path.agrees_with(&reading.path)
    })?;
    let path = field.field_path.up_to(reading.path.0.len()).current_storage_path();
    if reading.file.is_none() {
        address_of(&resource.resource_ref, &path).parse().ok()
    } else if reading.path.0.is_empty() {
        None
    } else {
        format!("{}{path}", typed.to_string().strip_suffix(&reading.path.to_string())?).parse().ok()
    }
}
