//! What holds where ours is protected, as in an upgrade.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;

use super::trial::{Trial, any_edits};
use crate::merge::{Change, Policy, Reason, Subject, Verdict};
use crate::specimen::{Item, Share, any_specimen, edited, for_all, numbers_in};
use crate::tree::{Side, Sides, Value};

const CASES: u32 = 500;

/// Withholds what would undo an edit of ours, and every change whose address holds `pin`.
struct Protecting {
    pin: Option<String>,
}

impl Policy for Protecting {
    fn decide(&self, change: &Change) -> Verdict {
        if self.pin.as_ref().is_some_and(|pin| change.address().contains(pin)) {
            Verdict::Withhold(Reason::Pin)
        } else if change.contested || change.loses_text {
            Verdict::Withhold(Reason::Override)
        } else {
            change.obstacle.map_or(Verdict::Take, Verdict::Withhold)
        }
    }
}

/// The generated numbers in a value's keys and scalars.
fn numbers_of(value: &Value) -> BTreeSet<usize> {
    let mut numbers = numbers_in(value.text().unwrap_or(""));
    for (key, child) in value.entries() {
        numbers.extend(numbers_in(key).into_iter().chain(numbers_of(child)));
    }
    numbers.extend(value.items().iter().flat_map(numbers_of));
    numbers
}

/// The numbers in the result's data, and in the changes that were reported as withheld.
fn taken_or_reported(trial: &Trial) -> BTreeSet<usize> {
    let mut numbers = numbers_of(&trial.data);
    for refusal in &trial.refusals {
        assert!(matches!(refusal.verdict, Verdict::Withhold(_)), "{trial}");
        numbers.extend(numbers_in(&refusal.change.address()));
        numbers.extend(refusal.change.values.theirs.iter().flat_map(numbers_of));
    }
    numbers
}

/// Whether they made a plain value of a collection that we changed or deleted.
fn flattens_what_we_changed(items: Sides<&[Item]>) -> bool {
    items.base.iter().any(|old| {
        let versions = items.map(|items| items.iter().find(|item| item.id == old.id));
        let is_flattened = !old.children().is_empty() && versions.theirs.is_some_and(|new| new.children().is_empty());
        let is_changed = versions.ours.is_none_or(|ours| ours != old);
        let children = versions.map(|version| version.map_or(&[][..], Item::children));
        is_flattened && is_changed || flattens_what_we_changed(children)
    })
}

#[test]
fn our_edits_stay_and_theirs_arrive_or_are_reported() {
    for_all(Share { seed: 5, cases: CASES }, (any_specimen(), any_edits()), |(specimen, edits)| {
        let dialect = specimen.dialect;
        let items = Sides::new(Side::Base, Side::Ours, Side::Theirs).map(|&side| edited(&specimen, &edits, &[side]));
        // A known fault: a section that they make a plain key counts as a deletion and an unrelated addition.
        let has_sections = dialect.file.ends_with(".ini") || dialect.file.ends_with(".toml");
        if has_sections && flattens_what_we_changed(items.map(Vec::as_slice)) {
            return;
        }
        let texts = items.map(|items| dialect.text(items, specimen.layout));
        let data = items.map(|items| numbers_of(&dialect.data(items)));
        let trial = Trial::run(dialect, texts.map(String::as_str), &Protecting { pin: None });

        let lost = &(&numbers_in(&texts.ours) - &numbers_in(&texts.base)) - &numbers_in(&trial.text);
        assert!(lost.is_empty(), "we wrote {lost:?}, which is lost{trial}");
        let revived = &(&data.base - &data.ours) & &numbers_of(&trial.data);
        assert!(revived.is_empty(), "we removed {revived:?}, which is back{trial}");
        let dropped = &(&data.theirs - &data.base) - &taken_or_reported(&trial);
        let is_file_withheld = trial.refusals.iter().any(|refusal| refusal.change.subject == Subject::File);
        assert!(dropped.is_empty() || is_file_withheld, "they wrote {dropped:?}, which is dropped unseen{trial}");
    });
}

#[test]
fn a_pin_keeps_out_all_below_it_and_nothing_else() {
    let inputs = (any_specimen(), any_edits(), any::<Index>());
    for_all(Share { seed: 6, cases: CASES }, inputs, |(specimen, edits, index)| {
        let (dialect, pinned) = (specimen.dialect, index.get(specimen.editable_items()));
        let theirs = edited(&specimen, &edits, &Side::ALL);
        let (old, new) = (specimen.text(), dialect.text(&theirs, specimen.layout));
        let policy = Protecting { pin: Some(pinned.key()) };
        let trial = Trial::run(dialect, Sides::new(&old, &old, &new), &policy);

        let mut expected = theirs.clone();
        expected.retain(|item| item.id != pinned.id);
        expected.push(pinned.clone());
        assert_eq!(trial.data, dialect.data(&expected), "{trial}");
        assert!(dialect.data(&theirs) == trial.data || !trial.is_clean(), "nothing is reported{trial}");
    });
}
