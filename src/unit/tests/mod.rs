//! Tests of units in memory. Each unit has one file, `values.yaml`.

mod protection;
mod provenance;
mod withheld;

use super::{Base, MergeRules, MutationSource, Pin, Record, Unit, UnitMerge, WithheldChanges};
use crate::base::Blob;
use crate::format::FormatRegistry;
use crate::merge::Reason;
use crate::resource::{Files, Snapshot};

const FILE: &str = "values.yaml";

fn snapshot(text: &str) -> Snapshot {
    Snapshot::parse(Files::from([(FILE.to_owned(), Blob::file(text))]), FormatRegistry::NAMES_ONLY)
}

/// A unit that was cloned from `base`, and then edited by hand to be `content`.
fn variant(base: &str, content: &str) -> Unit {
    let record = Record::new(MutationSource::Clone, &[]);
    edited(Unit::default().with_first_base(Base::bare(snapshot(base)), record, None).unwrap(), content)
}

fn edited(mut unit: Unit, content: &str) -> Unit {
    unit.content = snapshot(content);
    unit
}

fn pinned(mut unit: Unit, path: &str) -> Unit {
    unit.unitfile.pins.push(Pin::new(format!("{FILE}:{path}").parse().unwrap()));
    unit
}

fn text(unit: &Unit) -> &str {
    std::str::from_utf8(&unit.content.files[FILE].blob.bytes).unwrap()
}

fn withheld_changes(unit: &Unit) -> WithheldChanges {
    WithheldChanges::with_sources(unit, |_| anyhow::bail!("nothing was promoted")).unwrap()
}

/// The path of each open change, and why it was kept out.
fn open(unit: &Unit) -> Vec<(String, Reason)> {
    let open = withheld_changes(unit).open(&unit.content, &unit.provenance());
    open.iter().map(|open| (open.change.field_path.path().to_string(), open.withheld.entry.reason)).collect()
}

fn upgraded(unit: &Unit, upstream: &str) -> Unit {
    upgraded_with(unit, upstream, &MergeRules::default())
}

fn upgraded_with(unit: &Unit, upstream: &str, rules: &MergeRules) -> Unit {
    let base = unit.require_base().unwrap().succeeded_by(snapshot(upstream), || Ok(Default::default())).unwrap();
    let mut merge = UnitMerge::new(unit, Record::new(MutationSource::Upgrade, &unit.records));
    for group in withheld_changes(unit).groups {
        merge.retry(&group, rules).unwrap();
    }
    merge.merge(&unit.base_snapshot(), &base.snapshot, rules, None).unwrap();
    merge.finish(Some(base)).unwrap().0
}
