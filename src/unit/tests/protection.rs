//! What a merge keeps, and why.

use super::{open, pinned, text, upgraded, upgraded_with, variant};
use crate::merge::Reason;
use crate::resource::{FieldPath, ResourceRef};
use crate::unit::{FieldFilter, MergeRules, Pins};

#[test]
fn overrides_and_deletions_stay_and_the_rest_follows() {
    let unit = variant("set: 1\ndeleted:\n  size: 1\nfree: 1\n", "set: 5\nfree: 1\n");
    let unit = upgraded(&unit, "set: 2\ndeleted:\n  size: 2\nfree: 2\n");
    assert_eq!(text(&unit), "set: 5\nfree: 2\n");
    assert_eq!(open(&unit), [("deleted".into(), Reason::Override), ("set".into(), Reason::Override)]);
}

#[test]
fn a_pin_holds_all_below_it_and_keeps_its_parent_from_deletion() {
    let base = "cache:\n  size: 1\nfree: 1\n";
    let unit = upgraded(&pinned(variant(base, base), "cache"), "cache:\n  size: 2\nfree: 2\n");
    assert_eq!(text(&unit), "cache:\n  size: 1\nfree: 2\n");
    assert_eq!(open(&unit), [("cache.size".into(), Reason::Pin)]);

    let unit = upgraded(&pinned(variant(base, base), "cache.size"), "free: 2\n");
    assert_eq!(text(&unit), "cache:\n  size: 1\nfree: 2\n");
    assert_eq!(open(&unit), [("cache".into(), Reason::Pin)]);
}

#[test]
fn a_pinned_absence_keeps_only_its_part_of_a_new_map_out() {
    let unit = upgraded(&pinned(variant("a: 1\n", "a: 1\n"), "log.debug"), "a: 1\nlog:\n  debug: true\n  file: out\n");
    assert_eq!(text(&unit), "a: 1\nlog:\n  file: out\n");
    assert_eq!(open(&unit), [("log.debug".into(), Reason::Pin)]);
}

#[test]
fn an_expired_pin_holds_nothing() {
    let mut unit = pinned(variant("a: 1\n", "a: 1\n"), "a");
    unit.unitfile.pins[0].until = Some(jiff::civil::date(2001, 1, 1));
    assert_eq!(text(&upgraded(&unit, "a: 2\n")), "a: 2\n");
}

#[test]
fn a_pin_holds_only_under_its_own_directory() {
    let pins = Pins::in_force("prod", &pinned(variant("a: 1\n", "a: 1\n"), "a").unitfile.pins);
    let path = FieldPath::root(Default::default()).key(&"a".into());
    let is_pinned = |file| pins.on_resource(&[ResourceRef::of_file(file)]).covering(&path).is_some();
    assert!(is_pinned("prod/values.yaml"));
    assert!(!is_pinned("staging/values.yaml"));
}

#[test]
fn a_filter_decides_in_place_of_the_flags_but_not_of_the_pins() {
    let unit = pinned(variant("a: 1\nb: 1\nc: 1\n", "a: 5\nb: 1\nc: 1\n"), "c");
    let rules = MergeRules { filter: Some(FieldFilter::compile("path != 'b'").unwrap()), ..MergeRules::default() };
    let unit = upgraded_with(&unit, "a: 2\nb: 2\nc: 2\n", &rules);
    assert_eq!(text(&unit), "a: 2\nb: 1\nc: 1\n");
    assert_eq!(open(&unit), [("b".into(), Reason::Filter), ("c".into(), Reason::Pin)]);
}
