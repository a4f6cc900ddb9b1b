//! What holds where neither side is preferred.

use proptest::option;

use super::trial::{Trial, any_edits};
use crate::merge::{Change, Decision, Policy, Subject, Symmetric, Verdict};
use crate::specimen::{Item, Shape, Share, any_layout, any_specimen, edited, edits_apart, for_all, numbers_in};
use crate::tree::{Side, Sides, Value};

const CASES: u32 = 500;

/// Takes everything but their layout, so that the result is always spliced and never copied whole.
struct Splicing;

impl Policy for Splicing {
    fn decide(&self, _: &Change) -> Verdict {
        Verdict::Take
    }

    fn takes_layout(&self) -> bool {
        false
    }
}

/// The sides as given, and with ours and theirs swapped.
fn both_ways<'a>(base: &'a str, ours: &'a str, theirs: &'a str) -> [Sides<&'a str>; 2] {
    [Sides::new(base, ours, theirs), Sides::new(base, theirs, ours)]
}

#[test]
fn one_sided_and_equal_changes_come_out_to_the_byte() {
    let inputs = (any_specimen(), any_edits(), option::of(any_layout()));
    for_all(Share { seed: 1, cases: CASES }, inputs, |(specimen, edits, layout)| {
        let (dialect, items) = (specimen.dialect, edited(&specimen, &edits, &[Side::Ours]));
        let (old, new) = (&*specimen.text(), &*dialect.text(&items, layout.unwrap_or(specimen.layout)));
        for texts in [Sides::new(old, new, old), Sides::new(old, old, new), Sides::new(old, new, new)] {
            let trial = Trial::run(dialect, texts, &Symmetric(Side::Ours));
            assert!(trial.is_clean() && trial.text == new, "{trial}");
            let trial = Trial::run(dialect, texts, &Splicing);
            assert_eq!(trial.data, dialect.data(&items), "{trial}");
        }
    });
}

/// No two of the edits insert after the same item, so the order of every list is determined.
#[test]
fn edits_to_different_paths_both_arrive() {
    let inputs = (any_specimen(), any_edits(), option::weighted(0.3, any_layout()));
    for_all(Share { seed: 2, cases: CASES }, inputs, |(specimen, edits, spacing)| {
        let (dialect, layout, edits) = (specimen.dialect, specimen.layout, edits_apart(&specimen, &edits));
        let our_layout = layout.with_spacing_of(spacing.unwrap_or(layout));
        let ours = dialect.text(&edited(&specimen, &edits, &[Side::Ours]), our_layout);
        let theirs = dialect.text(&edited(&specimen, &edits, &[Side::Theirs]), layout);
        let both = edited(&specimen, &edits, &Side::ALL);
        let expected = dialect.text(&both, layout);
        for texts in both_ways(&specimen.text(), &ours, &theirs) {
            let trial = Trial::run(dialect, texts, &Symmetric(Side::Ours));
            if !trial.is_clean() {
                assert!(trial.refusals.iter().all(may_be_at_a_tuple), "{trial}");
                continue;
            }
            assert_eq!(trial.data, dialect.data(&both), "{trial}");
            assert_eq!(comments(&trial.text), comments(&expected), "{trial}");
        }
    });
}

/// Whether a decision is on a list of scalars that keeps its length on both sides. An insertion and a deletion there can
/// also be read as edits by position, and the two readings clash.
fn may_be_at_a_tuple(Decision { change, .. }: &Decision) -> bool {
    let lists: Vec<&[Value]> = change.values.iter().flatten().filter_map(Value::as_list).collect();
    lists.len() == 3 && lists.iter().all(|list| list.len() == lists[0].len() && list.iter().all(Value::is_field))
}

/// The numbers in a text's comments, sorted, each as often as it occurs.
fn comments(text: &str) -> Vec<usize> {
    let comments = text.lines().filter_map(|line| line.split_once("# ").or(line.split_once("// ")));
    let mut numbers: Vec<usize> = comments.flat_map(|(_, comment)| numbers_in(comment)).collect();
    numbers.sort();
    numbers
}

#[test]
fn one_sides_order_stands_with_the_other_sides_values() {
    for_all(Share { seed: 3, cases: CASES / 2 }, any_specimen(), |specimen| {
        let text = |items: &[Item]| specimen.dialect.text(items, specimen.layout);
        let (mut reordered, mut changed) = (specimen.items.clone(), specimen.items.clone());
        visit(&mut reordered, reverse_list);
        visit(&mut changed, double_number);
        let mut both = changed.clone();
        visit(&mut both, reverse_list);
        for texts in both_ways(&specimen.text(), &text(&reordered), &text(&changed)) {
            let trial = Trial::run(specimen.dialect, texts, &Symmetric(Side::Ours));
            assert!(trial.is_clean(), "{trial}");
            assert_eq!(trial.data, specimen.dialect.data(&both), "{trial}");
        }
    });
}

fn visit(items: &mut [Item], change: fn(&mut Shape)) {
    for item in items {
        change(&mut item.shape);
        if let Shape::Map(children) | Shape::List(children) = &mut item.shape {
            visit(children, change);
        }
    }
}

fn reverse_list(shape: &mut Shape) {
    if let Shape::List(items) = shape {
        items.reverse();
    }
}

fn double_number(shape: &mut Shape) {
    if let Shape::Number(number) = shape {
        *number *= 2;
    }
}

#[test]
fn swapping_the_sides_gives_a_conflict_again_or_the_same_data() {
    let inputs = (any_specimen(), any_edits(), option::of(any_layout()), option::of(any_layout()));
    for_all(Share { seed: 4, cases: CASES }, inputs, |(specimen, edits, our_layout, their_layout)| {
        let dialect = specimen.dialect;
        let [ours, theirs] = [(Side::Ours, our_layout), (Side::Theirs, their_layout)].map(|(side, layout)| {
            // A TOML table that is written in another form counts as another entry.
            let layout = layout.filter(|_| !dialect.file.ends_with(".toml"));
            dialect.text(&edited(&specimen, &edits, &[side]), layout.unwrap_or(specimen.layout))
        });
        let base = specimen.text();
        let directions = both_ways(&base, &ours, &theirs);
        let [forth, back] = directions.map(|texts| Trial::run(dialect, texts, &Symmetric(Side::Ours)));
        if forth.is_clean() != back.is_clean() {
            // A known fault: where one side removes what the other only commented on, just our comments make a conflict.
            let mut conflicts = forth.refusals.iter().chain(&back.refusals);
            assert!(conflicts.all(loses_only_comments), "only one direction conflicts{forth}{back}");
            return;
        }
        let as_theirs = Trial::run(dialect, directions[0], &Symmetric(Side::Theirs));
        assert_eq!(forth.is_clean(), as_theirs.is_clean(), "{forth}{as_theirs}");
        if forth.is_clean() {
            // Nothing orders an item that only we have against one that only they have.
            for side in [&ours, &theirs] {
                assert_eq!(with_items_of(side, &forth.data), with_items_of(side, &back.data), "{forth}{back}");
            }
        }
    });
}

/// Whether the change is to a value that we left alone, but for its comments.
fn loses_only_comments(Decision { change, .. }: &Decision) -> bool {
    change.subject == Subject::Value && change.loses_text && change.values.ours == change.values.base
}

/// The value without the list items whose names are not in `text`.
fn with_items_of(text: &str, value: &Value) -> Value {
    if let Some(items) = value.as_list() {
        let is_in_text = |item: &&Value| text.contains(item.text().or(item.text_at(&["name"])).unwrap());
        return Value::list(items.iter().filter(is_in_text).map(|item| with_items_of(text, item)).collect(), None);
    }
    if value.is_field() {
        return value.clone();
    }
    Value::map(value.entries().iter().map(|(key, child)| (key.clone(), with_items_of(text, child))).collect(), None)
}
