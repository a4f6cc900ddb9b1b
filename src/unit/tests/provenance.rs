//! The three rules, for values and for absences.

use super::{edited, snapshot, upgraded, variant};
use crate::unit::MutationSource::{self, Clone, Function, Update, Upgrade};
use crate::unit::{FlagIntent, Record, Unit};

const PROTECTED: bool = true;
const ELIGIBLE: bool = false;

/// The source and the flag of a field or an absence.
fn origin(unit: &Unit, path: &str) -> (MutationSource, bool) {
    let provenance = unit.provenance();
    let field = provenance.resources[0].fields.iter().find(|own| own.field.field_path.path().to_string() == path);
    let origin = &field.expect("the path is listed").origin;
    (origin.source, origin.protected)
}

fn written(unit: &Unit, content: &str, intent: FlagIntent) -> Unit {
    unit.with_mutation(snapshot(content), Record::new(Function, &unit.records), intent).unwrap()
}

#[test]
fn what_equals_the_base_is_eligible_and_all_else_is_a_hand_edit() {
    let unit = variant("same: 1\nset: 1\ndeleted: 1\n", "same: 1\nset: 2\nadded: 1\n");
    assert_eq!(origin(&unit, "same"), (Clone, ELIGIBLE));
    for path in ["set", "added", "deleted"] {
        assert_eq!(origin(&unit, path), (Update, PROTECTED), "{path}");
    }
}

#[test]
fn a_record_decides_while_the_field_has_the_value_that_it_wrote() {
    let unit = written(&variant("a: 1\n", "a: 1\n"), "a: 2\n", FlagIntent::Preserve);
    assert_eq!(origin(&unit, "a"), (Function, ELIGIBLE));
    assert_eq!(origin(&edited(unit.clone(), "a: 3\n"), "a"), (Update, PROTECTED));
    assert_eq!(origin(&edited(unit, "a: 1\n"), "a"), (Clone, ELIGIBLE));
}

#[test]
fn a_record_comes_before_the_base() {
    let unit = written(&variant("a: 1\n", "a: 2\n"), "a: 1\n", FlagIntent::Computed);
    assert_eq!(origin(&unit, "a"), (Function, PROTECTED));
}

#[test]
fn only_the_newest_record_for_a_path_counts() {
    let unit = written(&variant("a: 1\n", "a: 1\n"), "a: 2\n", FlagIntent::Preserve);
    let unit = written(&unit, "a: 3\n", FlagIntent::Preserve);
    assert_eq!(origin(&edited(unit, "a: 2\n"), "a"), (Update, PROTECTED));
}

#[test]
fn between_records_of_two_branches_protected_wins() {
    let start = variant("a: 1\n", "a: 1\n");
    for intents in [[FlagIntent::Computed, FlagIntent::Preserve], [FlagIntent::Preserve, FlagIntent::Computed]] {
        let [mut unit, mut other] = intents.map(|intent| written(&start, "a: 2\n", intent));
        unit.records.extend(other.records.pop());
        assert_eq!(origin(&unit, "a"), (Function, PROTECTED));
    }
}

#[test]
fn an_override_stays_protected_when_upstream_comes_to_equal_it() {
    let unit = upgraded(&variant("a: 1\nb: 1\n", "a: 2\nb: 1\n"), "a: 2\nb: 2\n");
    assert_eq!(origin(&unit, "a"), (Update, PROTECTED));
    assert_eq!(origin(&unit, "b"), (Upgrade, ELIGIBLE));
}

#[test]
fn a_deletion_stays_protected_when_upstream_makes_it_too() {
    let unit = upgraded(&variant("a: 1\nb: 1\n", "a: 1\n"), "a: 1\n");
    assert_eq!(origin(&unit, "b"), (Update, PROTECTED));
}
