//! Edits and deletions follow objects between files, and into and out of a `kind: List`.

use std::sync::Arc;

use itertools::Itertools;
use proptest::array::uniform;
use proptest::bool::weighted;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::base::Blob;
use crate::merge::{Symmetric, Verdict, merge};
use crate::resource::{ParsedFile, Snapshot};
use crate::specimen::{Share, for_all};
use crate::tree::{Side, Sides};

const OBJECTS: usize = 5;
const FILES: usize = 3;

/// Where an object stands.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Home {
    file: usize,
    is_in_list: bool,
}

/// What happens to an object. It has one field that only we edit, and one that only they do.
#[derive(Clone, Copy, Debug)]
enum Fate {
    Edited { by_us: bool, by_them: bool },
    DeletedBy(Side),
}

#[derive(Clone, Copy, Debug)]
struct Spacing {
    /// What stands before the dash of a List's item.
    indent: &'static str,
    line_end: &'static str,
}

/// Most objects of a file stand alike, in its List or outside it.
fn any_homes() -> impl Strategy<Value = [Home; OBJECTS]> {
    (any::<[bool; FILES]>(), uniform((0..FILES, weighted(0.125)))).prop_map(|(has_list, objects): (_, [_; OBJECTS])| {
        objects.map(|(file, is_exception)| Home { file, is_in_list: has_list[file] != is_exception })
    })
}

fn any_fate() -> impl Strategy<Value = Fate> {
    prop_oneof![
        3 => any::<(bool, bool)>().prop_map(|(by_us, by_them)| Fate::Edited { by_us, by_them }),
        1 => select(&[Side::Ours, Side::Theirs][..]).prop_map(Fate::DeletedBy),
    ]
}

/// The object's text after what the `sides` did to it, unless one of them deleted it.
fn object(number: usize, fate: Fate, sides: &[Side]) -> Option<String> {
    let (ours, theirs) = match fate {
        Fate::DeletedBy(side) if sides.contains(&side) => return None,
        Fate::DeletedBy(_) => (false, false),
        Fate::Edited { by_us, by_them } => {
            (by_us && sides.contains(&Side::Ours), by_them && sides.contains(&Side::Theirs))
        }
    };
    let head = format!("apiVersion: v1\nkind: Kind{number}\nmetadata:\n  name: o{number}\n");
    Some(format!("{head}# Why {number} has {ours}.\nours: {ours}\nscript: |\n  a\n\n   b\ntheirs: {theirs}\n"))
}

fn list_item(object: &str, indent: &str) -> String {
    let mut item = String::new();
    for (position, line) in object.lines().enumerate() {
        item += format!("{indent}{}{line}", if position == 0 { "- " } else { "  " }).trim_end();
        item.push('\n');
    }
    item
}

fn snapshot(homes: [Home; OBJECTS], fates: [Fate; OBJECTS], sides: &[Side], spacing: Spacing) -> Snapshot {
    let mut files = Vec::new();
    for file in 0..FILES {
        let objects = |is_in_list: bool| {
            let numbers = (0..OBJECTS).filter(move |&number| homes[number] == Home { file, is_in_list });
            numbers.filter_map(|number| object(number, fates[number], sides))
        };
        let items: String = objects(true).map(|object| list_item(&object, spacing.indent)).collect();
        let list = (!items.is_empty()).then(|| format!("apiVersion: v1\nkind: List\nitems:\n{items}"));
        let text = list.into_iter().chain(objects(false)).join("---\n").replace('\n', spacing.line_end);
        if !text.is_empty() {
            files.push(Arc::new(ParsedFile::parse(&format!("f{file}.yaml"), Blob::file(text))));
        }
    }
    files.into_iter().collect()
}

fn show(snapshot: &Snapshot) -> String {
    let files = snapshot.files.values().filter(|file| !file.resources.is_empty());
    files.map(|file| format!("==> {}\n{}", file.path, String::from_utf8_lossy(&file.blob.bytes))).join("")
}

/// The digests of the objects, wherever they stand.
fn objects(snapshot: &Snapshot) -> Vec<u128> {
    let values = snapshot.resources().map(|(_, resource)| &resource.value);
    values.filter(|value| value.get("ours").is_some()).map(|value| value.digest()).sorted().collect()
}

fn comments(snapshot: &Snapshot) -> String {
    show(snapshot).lines().filter(|line| line.contains('#')).map(str::trim).sorted().join("\n")
}

#[test]
fn edits_and_deletions_follow_objects_through_lists() {
    let spacing = (select(&["", "  "][..]), select(&["\n", "\r\n"][..]));
    let homes = (any_homes(), option::weighted(0.3, any_homes()), any_homes());
    let inputs = (homes, uniform(any_fate()), spacing.prop_map(|(indent, line_end)| Spacing { indent, line_end }));
    for_all(Share { seed: 7, cases: 200 }, inputs, |((old_homes, our_homes, their_homes), fates, spacing)| {
        let base = snapshot(old_homes, fates, &[], spacing);
        let ours = snapshot(our_homes.unwrap_or(old_homes), fates, &[Side::Ours], spacing);
        let theirs = snapshot(their_homes, fates, &[Side::Theirs], spacing);
        let expected = snapshot(their_homes, fates, &Side::ALL, spacing);
        let merged = merge(Sides::new(&base, &ours, &theirs), &Symmetric(Side::Ours));

        let sides = [("base", &base), ("ours", &ours), ("theirs", &theirs), ("result", &merged.snapshot)];
        let story = sides.map(|(name, snapshot)| format!("--- {name}\n{}", show(snapshot))).concat();
        assert_eq!(objects(&merged.snapshot), objects(&expected), "{story}");
        assert_eq!(comments(&merged.snapshot), comments(&expected), "{story}");
        let clashes = merged.decisions.iter().filter(|decision| decision.verdict != Verdict::Take);
        assert_eq!(clashes.map(|decision| decision.change.address()).collect_vec(), [""; 0], "{story}");
        // Where we moved and deleted nothing, their files stand to the byte but for our edits.
        if our_homes.is_none() && objects(&ours).len() == OBJECTS {
            assert_eq!(show(&merged.snapshot), show(&expected), "{story}");
        }
    });
}
