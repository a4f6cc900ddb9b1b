//! How a change gets onto the withheld list, and off it.

use super::{edited, open, pinned, text, upgraded, upgraded_with, variant, withheld_changes};
use crate::merge::Reason;
use crate::unit::withheld::listed;
use crate::unit::{MergeRules, MutationSource, Record, Unit};

/// We have set `a` and `b` to 5, and upstream's step from 1 to 2 is withheld for both.
fn with_two_withheld() -> Unit {
    upgraded(&variant("a: 1\nb: 1\n", "a: 5\nb: 5\n"), "a: 2\nb: 2\n")
}

#[test]
fn a_change_keeps_its_identity_through_later_upgrades() {
    let keys = |unit: &Unit| Vec::from_iter(listed(&unit.records).into_iter().map(|withheld| withheld.entry.key));
    let unit = with_two_withheld();
    assert_eq!(keys(&unit).len(), 2);
    assert_eq!(keys(&upgraded(&unit, "a: 2\nb: 2\nc: 1\n")), keys(&unit));
}

#[test]
fn two_changes_in_one_place_are_one_from_the_older_base() {
    let unit = upgraded(&with_two_withheld(), "a: 3\nb: 2\n");
    let all = listed(&unit.records);
    let to_a = Vec::from_iter(all.iter().filter(|withheld| withheld.entry.path.to_string() == "a"));
    assert_eq!(to_a.len(), 1);
    assert_eq!((to_a[0].entry.from.as_deref(), to_a[0].entry.to.as_deref()), (Some("1"), Some("3")));
}

#[test]
fn a_change_leaves_the_list_when_upstream_undoes_it() {
    assert_eq!(open(&upgraded(&with_two_withheld(), "a: 1\nb: 2\n")), [("b".into(), Reason::Override)]);
}

#[test]
fn a_change_that_was_made_by_hand_is_not_open() {
    assert_eq!(open(&edited(with_two_withheld(), "a: 2\nb: 5\n")), [("b".into(), Reason::Override)]);
}

#[test]
fn a_settled_change_is_not_offered_again() {
    let mut unit = with_two_withheld();
    let settles = vec![listed(&unit.records)[0].key().clone()];
    unit.records.push(Record { settles, ..Record::new(MutationSource::Update, &unit.records) }.seal().unwrap());
    assert_eq!(open(&upgraded(&unit, "a: 2\nb: 2\nc: 1\n")), [("b".into(), Reason::Override)]);
}

#[test]
fn take_writes_only_what_is_chosen() {
    let unit = with_two_withheld();
    let group = &withheld_changes(&unit).groups[0];
    let taken = group.take(&unit.content, &unit.provenance(), &|change| change.field_path.field() == "b");
    assert_eq!(taken.merged.snapshot.blobs(), super::snapshot("a: 5\nb: 2\n").blobs());
    assert_eq!(taken.keys, [group.changes[1].key().clone()]);
}

#[test]
fn the_next_upgrade_takes_what_a_lifted_pin_kept_out() {
    let mut unit = upgraded(&pinned(variant("a: 1\n", "a: 1\n"), "a"), "a: 2\n");
    assert_eq!(text(&unit), "a: 1\n");
    unit.unitfile.pins.clear();
    let unit = upgraded(&unit, "a: 2\n");
    assert_eq!(text(&unit), "a: 2\n");
    assert_eq!(open(&unit), []);
}

#[test]
fn a_skipped_change_comes_later_unless_we_edit_its_field() {
    let rules = MergeRules { takes_none: true, ..MergeRules::default() };
    let unit = upgraded_with(&variant("a: 1\nb: 1\n", "a: 1\nb: 1\n"), "a: 2\nb: 2\n", &rules);
    assert_eq!(open(&unit), [("a".into(), Reason::Skipped), ("b".into(), Reason::Skipped)]);
    let unit = upgraded(&edited(unit, "a: 1\nb: 5\n"), "a: 2\nb: 2\n");
    assert_eq!(text(&unit), "a: 2\nb: 5\n");
    assert_eq!(open(&unit), [("b".into(), Reason::Override)]);
}
