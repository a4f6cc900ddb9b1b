//! The laws of the merge, over generated documents and layouts in every format.

use std::sync::Arc;

use itertools::iproduct;

use super::{Change, Merged, Policy, Symmetric, Verdict, merge};
use crate::base::Blob;
use crate::resource::{ParsedFile, Snapshot};
use crate::specimen::{DIALECTS, Dialect, Dice, Item, Layout, places};
use crate::tree::{Side, Sides, Value};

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

struct Outcome {
    text: String,
    data: Value,
    is_clean: bool,
}

fn parse(dialect: &Dialect, text: &str) -> Arc<ParsedFile> {
    let file = ParsedFile::parse(dialect.file, Blob::file(text));
    assert!(file.parsed().is_some(), "{} does not parse:\n{text}", dialect.file);
    Arc::new(file)
}

fn data(dialect: &Dialect, text: &str) -> Value {
    parse(dialect, text).resources[0].value.clone()
}

fn merged(dialect: &Dialect, texts: Sides<&str>, policy: &dyn Policy) -> Outcome {
    let snapshots = texts.map(|text| Snapshot::from_iter([parse(dialect, text)]));
    let Merged { snapshot, decisions, unspliced, .. } = merge(snapshots.map(|it| it), policy);
    let is_clean = decisions.iter().all(|it| it.verdict == Verdict::Take);
    // A TOML table that one side edits and the other turns into a plain value makes the whole file the conflict.
    assert!(unspliced.is_empty() || dialect.file.ends_with(".toml") && !is_clean, "{}", show(texts));
    let text = String::from_utf8(snapshot.files[dialect.file].blob.bytes.to_vec()).unwrap();
    Outcome { data: data(dialect, &text), text, is_clean }
}

fn show(texts: Sides<&str>) -> String {
    format!("\n--- base\n{}\n--- ours\n{}\n--- theirs\n{}", texts.base, texts.ours, texts.theirs)
}

fn edited(dialect: &Dialect, items: &[Item], edits: &[(usize, u64)]) -> Vec<Item> {
    let mut items = items.to_vec();
    edits.iter().for_each(|&(id, seed)| dialect.edit(&mut items, id, &mut Dice(seed)));
    items
}

/// Edits for each side. With `apart`, none is at, above or next to one of the other side's.
fn edits(base: &[Item], dice: &mut Dice, apart: bool) -> [Vec<(usize, u64)>; 2] {
    let all = places(base);
    let mut chosen: Vec<&Vec<usize>> = Vec::new();
    let mut edits = [Vec::new(), Vec::new()];
    for turn in 0..6 {
        let at = dice.below(all.len());
        let is_related = |other: &&Vec<usize>| other.starts_with(&all[at]) || all[at].starts_with(other);
        if !apart || !chosen.iter().any(is_related) {
            chosen.push(&all[at]);
            edits[turn % 2].push((all[at][all[at].len() - 1], (dice.below(1 << 30) as u64) << 32));
        }
    }
    edits
}

fn each_specimen(law: impl Fn(&Dialect, &[Item], Layout, &mut Dice)) {
    for (dialect, mut dice) in
        iproduct!(DIALECTS, Dice::seeds().map(|dice| dice.0).collect::<Vec<_>>()).map(|(it, seed)| (it, Dice(seed)))
    {
        law(dialect, &dialect.document(&mut dice), Layout::new(&mut dice), &mut dice);
    }
}

#[test]
fn one_sided_and_equal_changes_come_out_to_the_byte() {
    each_specimen(|dialect, base, layout, dice| {
        let changed = edited(dialect, base, &edits(base, dice, false)[0]);
        let (b, x) = (
            &*dialect.text(base, layout),
            &*dialect.text(&changed, if dice.one_in(2) { layout } else { Layout::new(dice) }),
        );
        for texts in [Sides::new(b, x, b), Sides::new(b, b, x), Sides::new(b, x, x)] {
            assert_eq!(merged(dialect, texts, &Symmetric(Side::Ours)).text, x, "{}", show(texts));
            assert_eq!(merged(dialect, texts, &Splicing).data, data(dialect, x), "{}", show(texts));
        }
    });
}

#[test]
fn edits_to_different_paths_both_arrive() {
    each_specimen(|dialect, base, layout, dice| {
        let [ours, theirs] = edits(base, dice, true);
        let our_layout = if dice.one_in(3) { Layout { seed: layout.seed, ..Layout::new(dice) } } else { layout };
        let texts =
            [(&[][..], layout), (&ours, our_layout), (&theirs, layout), (&[&ours[..], &theirs].concat(), layout)];
        let [base, ours, theirs, both] =
            texts.map(|(edits, layout)| dialect.text(&edited(dialect, base, edits), layout));
        for texts in [Sides::new(&*base, &*ours, &*theirs), Sides::new(&*base, &*theirs, &*ours)] {
            let result = merged(dialect, texts, &Symmetric(Side::Ours));
            assert!(result.is_clean, "{}", show(texts));
            assert_eq!(unordered(&result.data), unordered(&data(dialect, &both)), "{}", show(texts));
            for comment in
                both.lines().filter_map(|line| line.rsplit_once("# ").or(line.rsplit_once("// "))).map(|(_, text)| text)
            {
                assert_eq!(
                    result.text.matches(comment).count(),
                    1,
                    "{comment}{}\n--- result\n{}",
                    show(texts),
                    result.text
                );
            }
        }
    });
}

fn unordered(value: &Value) -> Value {
    match value.as_list() {
        Some(items) => {
            let mut items: Vec<_> = items.iter().map(unordered).collect();
            items.sort_by_key(Value::digest);
            Value::list(items, None)
        }
        None if value.is_field() => value.clone(),
        None => Value::map(value.entries().iter().map(|(key, child)| (key.clone(), unordered(child))).collect(), None),
    }
}

#[test]
fn swapping_the_sides_of_a_clean_merge_gives_the_same_data() {
    each_specimen(|dialect, base, layout, dice| {
        let edits = edits(base, dice, false);
        let [ours, theirs] = edits.map(|edits| {
            // A TOML table that is written in another form counts as another entry.
            let keeps_layout = dice.one_in(2) || dialect.file.ends_with(".toml");
            dialect.text(&edited(dialect, base, &edits), if keeps_layout { layout } else { Layout::new(dice) })
        });
        let base = dialect.text(base, layout);
        let texts = Sides::new(&*base, &*ours, &*theirs);
        let [forth, back] =
            [texts, Sides::new(&*base, &*theirs, &*ours)].map(|texts| merged(dialect, texts, &Symmetric(Side::Ours)));
        if forth.is_clean && back.is_clean {
            assert_eq!(unordered(&forth.data), unordered(&back.data), "{}", show(texts));
        }
        merged(dialect, texts, &Symmetric(Side::Theirs));
    });
}
