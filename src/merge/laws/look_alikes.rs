//! What holds for lists whose items are easy to mistake for each other: tuples, and maps that differ in little but a name.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::trial::Trial;
use crate::merge::Symmetric;
use crate::specimen::{Share, for_all};
use crate::tree::{Side, Sides, Value};

const CASES: u32 = 500;

/// The files of the formats that have lists.
const FILES: [&str; 3] = ["a.yaml", "a.json", "a.toml"];

/// The base's value at one position of a tuple, and what ours and theirs change it to.
type Place = (u8, Option<u8>, Option<u8>);

/// Three tuples of one length. Their few values repeat, so that an edit often looks like a move.
fn any_tuples() -> impl Strategy<Value = Sides<Vec<u8>>> {
    let edit = || proptest::option::weighted(0.35, 0..4u8);
    vec((0..4u8, edit(), edit()), 2..6).prop_map(|places| {
        let values =
            |edit_of: fn(&Place) -> Option<u8>| places.iter().map(|place| edit_of(place).unwrap_or(place.0)).collect();
        Sides::new(values(|_| None), values(|place| place.1), values(|place| place.2))
    })
}

/// Merges the tuples under `key`, and gives the merge by position too, unless that clashes.
fn merge_tuples(file: &str, key: &str, tuples: &Sides<Vec<u8>>) -> (Trial, Option<String>) {
    let texts = tuples.map(|tuple| match file {
        "a.toml" => format!("\"{key}\" = {tuple:?}\n"),
        _ => format!("{{\"{key}\": {tuple:?}}}\n"),
    });
    let merged_at = |position: usize| Some(tuples[tuples.map(|tuple| tuple[position]).winner()?][position]);
    let by_position: Option<Vec<u8>> = (0..tuples.base.len()).map(merged_at).collect();
    let trial = Trial::of_file(file, texts.map(String::as_str), &Symmetric(Side::Ours));
    (trial, by_position.map(|tuple| format!("{{\"{key}\":[{}]}}", tuple.iter().join(","))))
}

#[test]
fn a_positional_list_merges_by_position() {
    for_all(Share { seed: 21, cases: CASES }, (select(&FILES), any_tuples()), |(file, tuples)| {
        let (trial, by_position) = merge_tuples(file, "Fn::If", &tuples);
        assert_eq!(trial.is_clean().then(|| format!("{:?}", trial.data)), by_position, "{trial}");
    });
}

#[test]
fn a_list_that_may_be_a_tuple_clashes_or_merges_as_one_would() {
    for_all(Share { seed: 22, cases: CASES }, (select(&FILES), any_tuples()), |(file, tuples)| {
        let (trial, by_position) = merge_tuples(file, "unknown", &tuples);
        assert!(!trial.is_clean() || Some(format!("{:?}", trial.data)) == by_position, "{trial}");
    });
}

/// An item: its name, and five switches.
#[derive(Clone, Debug)]
struct Item {
    name: char,
    switches: [bool; 5],
    has_our_edit: bool,
}

/// What they do to the item at a position, which wraps around.
#[derive(Clone, Debug)]
enum TheirEdit {
    Flip(usize, usize),
    Replace(usize),
    InsertCopy(usize),
    Delete(usize),
    MoveToFront(usize),
}

fn any_edit_of_theirs() -> impl Strategy<Value = TheirEdit> {
    let position = || 0..8usize;
    prop_oneof![
        (position(), 0..5usize).prop_map(|(position, switch)| TheirEdit::Flip(position, switch)),
        position().prop_map(TheirEdit::Replace),
        position().prop_map(TheirEdit::InsertCopy),
        position().prop_map(TheirEdit::Delete),
        position().prop_map(TheirEdit::MoveToFront),
    ]
}

fn after_edits(base: &[Item], edits: &[TheirEdit]) -> Vec<Item> {
    let mut items = base.to_vec();
    for (edit, name) in edits.iter().zip('p'..) {
        let count = items.len();
        match *edit {
            TheirEdit::Flip(position, switch) => items[position % count].switches[switch] ^= true,
            TheirEdit::Replace(position) => items[position % count].name = name,
            TheirEdit::InsertCopy(position) => {
                items.insert(position % count, Item { name, ..items[position % count].clone() })
            }
            TheirEdit::Delete(position) if count > 1 => drop(items.remove(position % count)),
            TheirEdit::Delete(_) => {}
            TheirEdit::MoveToFront(position) => items[..=position % count].rotate_right(1),
        }
    }
    items
}

fn text_of_items(file: &str, naming_key: &str, items: &[Item]) -> String {
    let sign = if file == "a.toml" { " =" } else { ":" };
    let lines = |item: &Item| {
        let mut lines = vec![format!("\"{naming_key}\"{sign} \"{}\"", item.name)];
        lines.extend(item.switches.iter().enumerate().map(|(number, on)| format!("\"switch{number}\"{sign} {on}")));
        lines.extend(item.has_our_edit.then(|| format!("\"ours\"{sign} true")));
        lines
    };
    let mut items = items.iter().map(lines);
    match file {
        "a.toml" => items.map(|lines| format!("[[items]]\n{}\n", lines.join("\n"))).join("\n"),
        "a.json" => format!(
            "{{\"items\": [\n{}\n]}}\n",
            items.by_ref().map(|lines| format!("{{{}}}", lines.join(", "))).join(",\n")
        ),
        _ => format!("items:\n{}", items.map(|lines| format!("- {}\n", lines.join("\n  "))).join("")),
    }
}

#[test]
fn an_edit_of_ours_stays_on_its_own_item() {
    let switches = vec(prop::array::uniform5(prop::bool::weighted(0.1)), 2..5);
    let inputs =
        (select(&FILES), select(&["name", "branch", "squad"]), switches, 0..4usize, vec(any_edit_of_theirs(), 1..4));
    for_all(Share { seed: 23, cases: CASES }, inputs, |(file, naming_key, switches, edited, edits)| {
        let base = switches
            .iter()
            .zip('a'..)
            .map(|(&switches, name)| Item { name, switches, has_our_edit: false })
            .collect_vec();
        let (mut ours, theirs, edited) = (base.clone(), after_edits(&base, &edits), edited % base.len());
        ours[edited].has_our_edit = true;
        // Nothing says that `squad` names an item, unless some item keeps its value there.
        if naming_key == "squad" && !theirs.iter().any(|item| item.name < 'p') {
            return;
        }
        let texts = Sides::new(&base, &ours, &theirs).map(|items| text_of_items(file, naming_key, items));
        for (texts, winner) in
            [(texts.clone(), Side::Ours), (Sides::new(texts.base, texts.theirs, texts.ours), Side::Theirs)]
        {
            let trial = Trial::of_file(file, texts.map(String::as_str), &Symmetric(winner));
            let items = trial.data.get("items").map_or(&[][..], Value::items);
            let with_our_edit = items.iter().filter(|item| item.get("ours").is_some());
            let names: String = with_our_edit.filter_map(|item| item.text_at(&[naming_key])).collect();
            assert_eq!(names, base[edited].name.to_string(), "{trial}");
        }
    });
}
