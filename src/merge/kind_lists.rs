//! Follows objects into, out of and between `kind: List` documents.
//!
//! The splicer merges an object only with versions that stand in the same List, or in none. So the sides are first
//! rewritten to agree with ours, which keeps every position that a policy knows. Their moves are then made in a second
//! merge, which changes no object.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::files::{Merged, documents, merge_in_place};
use super::joining::{Positions, join_resources};
use super::sheet::Sheet;
use super::{Policy, Symmetric};
use crate::resource::{ParsedFile, Resource, Snapshot, list_items};
use crate::tree::{Side, Sides};

pub fn merge(snapshots: Sides<&Snapshot>, policy: &dyn Policy) -> Merged {
    let has_items = snapshots.iter().flat_map(|it| it.resources()).any(|(_, resource)| resource.item.is_some());
    let has_moves = has_items && Census::new(snapshots, join_resources).has_moves();
    has_moves.then(|| merge_moves(snapshots, policy)).flatten().unwrap_or_else(|| merge_in_place(snapshots, policy))
}

/// None if an object cannot be moved as text.
fn merge_moves(snapshots: Sides<&Snapshot>, policy: &dyn Policy) -> Option<Merged> {
    let with_our_moves = rehouse(snapshots, Side::Ours, |homes| homes.ours != homes.base)?;
    let without_theirs = rehouse(with_our_moves.map(|it| it), Side::Base, |_| true)?;
    let Sides { base, theirs, .. } = &without_theirs;
    let merged = merge_in_place(Sides::new(base, snapshots.ours, theirs), policy);
    let moves = Sides::new(theirs, &merged.snapshot, &with_our_moves.theirs);
    let moved = policy.takes_layout().then(|| rehouse(moves, Side::Theirs, |_| true)).flatten();
    Some(match moved.map(|sides| merge_in_place(sides.map(|it| it), &Symmetric(Side::Ours))) {
        Some(moved) if moved.unspliced.is_empty() && digests(&moved.snapshot) == digests(&merged.snapshot) => {
            Merged { snapshot: moved.snapshot, ..merged }
        }
        _ => merged,
    })
}

/// Whether an object with these homes is to be moved.
type IsDue = fn(&Sides<Option<Home>>) -> bool;

/// The sides, with each object that `is_due` where the `leader` has it.
fn rehouse(snapshots: Sides<&Snapshot>, leader: Side, is_due: IsDue) -> Option<Sides<Snapshot>> {
    let census = Census::new(snapshots, join_by_place);
    let follow = |side: Side| census.follow(snapshots[side], side, leader, is_due);
    Some(Sides::new(follow(Side::Base)?, follow(Side::Ours)?, follow(Side::Theirs)?))
}

/// Matches Lists by their file and their order in it. Their contents are no guide while objects move between them.
fn join_by_place(lists: &Sides<Vec<&Resource>>) -> Positions {
    let mut joined = BTreeMap::<_, Sides<Option<usize>>>::new();
    for side in Side::ALL {
        for (file, own) in &lists[side].iter().enumerate().chunk_by(|(_, list)| &list.resource_ref.file) {
            own.enumerate().for_each(|(nth, (at, _))| joined.entry((file, nth)).or_default()[side] = Some(at));
        }
    }
    joined.into_values().collect()
}

/// Where an object stands, in terms that hold on all sides.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// It is a document.
    Alone,
    /// It is an item of the List with this position in [`Census::lists`].
    List(usize),
}

#[derive(Clone, Copy)]
struct Object<'a> {
    file: &'a ParsedFile,
    resource: &'a Resource,
    home: Home,
}

/// The versions of each List and of each object in YAML files.
struct Census<'a> {
    /// A file, and a document of it.
    lists: Vec<Sides<Option<(&'a ParsedFile, usize)>>>,
    objects: Vec<Sides<Option<Object<'a>>>>,
}

fn is_movable(file: &ParsedFile) -> bool {
    file.parsed().is_some_and(|source| source.format.name() == "yaml") && !file.is_sealed()
}

impl<'a> Census<'a> {
    fn new(snapshots: Sides<&'a Snapshot>, join_lists: fn(&Sides<Vec<&Resource>>) -> Positions) -> Self {
        let files = |side: Side| snapshots[side].files.values().map(|file| &**file).filter(|file| is_movable(file));
        let lists_in = |file: &'a ParsedFile| {
            documents(file).filter(|it| list_items(&it.value).is_some()).map(move |it| (file, it))
        };
        let found = Sides::from_fn(|side| files(side).flat_map(lists_in).collect_vec());
        let lists = join_lists(&found.map(|all| all.iter().map(|(_, it)| it).collect()))
            .iter()
            .map(|at| Sides::from_fn(|side| at[side].map(|at| (found[side][at].0, found[side][at].1.document))))
            .collect_vec();
        let named = Sides::from_fn(|side| {
            let numbered = lists.iter().enumerate().filter_map(|(number, sides)| Some((sides[side]?, number)));
            let numbers: BTreeMap<_, _> = numbered.map(|((file, at), number)| ((&file.path, at), number)).collect();
            let object = |(file, resource): (&'a ParsedFile, &'a Resource)| {
                let list = numbers.get(&(&file.path, resource.document)).filter(|_| resource.item.is_some());
                let home = list.map_or(Home::Alone, |&number| Home::List(number));
                resource.resource_ref.name.is_some().then_some(Object { file, resource, home })
            };
            let resources = files(side).flat_map(|file| file.resources.iter().map(move |it| (file, it)));
            resources.filter_map(object).collect_vec()
        });
        let objects = join_resources(&named.map(|all| all.iter().map(|it| it.resource).collect()))
            .iter()
            .map(|at| Sides::from_fn(|side| at[side].map(|at| named[side][at])))
            .collect();
        Census { lists, objects }
    }

    fn has_moves(&self) -> bool {
        self.objects.iter().any(|sides| !sides.iter().flatten().map(|it| it.home).all_equal())
    }

    /// One side's snapshot, with each object that `is_due` where the `leader` has it.
    fn follow(&self, snapshot: &'a Snapshot, side: Side, leader: Side, is_due: IsDue) -> Option<Snapshot> {
        let mut sheets = Sheets { snapshot, open: BTreeMap::new() };
        let led = self.objects.iter().filter_map(|sides| Some((sides[leader]?, sides[side]?, sides)));
        let place = |it: &Object<'a>| (&it.file.path, it.resource.document);
        let in_order = led.sorted_by_key(|(goal, ..)| (place(goal), goal.resource.item));
        for (_, neighbours) in &in_order.chunk_by(|(goal, ..)| place(goal)) {
            let (mut predecessor, mut new_list) = (None, None);
            for (goal, own, sides) in neighbours {
                if own.home == goal.home {
                    predecessor = own.resource.item;
                    continue;
                } else if !is_due(&sides.each(|it| it.home)) {
                    continue;
                }
                // Where we have a List, even its empty shell is for the merge to judge.
                let keeps_shell = matches!(own.home, Home::List(list) if self.lists[list].ours.is_some());
                let text = sheets.like(own.file)?.cut(own.resource.document, own.resource.item, keeps_shell)?;
                let sheet = sheets.like(goal.file)?;
                let Home::List(list) = goal.home else {
                    sheet.add_document(&text);
                    continue;
                };
                let document = match self.lists[list][side].map(|(_, document)| document).or(new_list) {
                    Some(document) => document,
                    None => *new_list.insert(sheet.add_list(goal.file.parsed()?, goal.resource.document)?),
                };
                sheet.add_item(document, predecessor, &text)?;
            }
        }
        Some(sheets.close()).filter(|new| digests(new) == digests(snapshot))
    }
}

/// What no move may change.
fn digests(snapshot: &Snapshot) -> Vec<u128> {
    snapshot
        .resources()
        .filter(|(_, it)| it.resource_ref.name.is_some())
        .map(|(_, it)| it.value.digest())
        .sorted()
        .collect()
}

/// The files of a snapshot that are being rewritten.
struct Sheets<'a> {
    snapshot: &'a Snapshot,
    open: BTreeMap<&'a str, Sheet<'a>>,
}

impl<'a> Sheets<'a> {
    /// The file at the path of `model`, which may be another side's. It is made if there is none.
    fn like(&mut self, model: &'a ParsedFile) -> Option<&mut Sheet<'a>> {
        if !self.open.contains_key(&*model.path) {
            let sheet = match self.snapshot.files.get(&model.path).filter(|file| !file.blob.bytes.is_empty()) {
                Some(file) => Sheet::of(Some(file).filter(|file| is_movable(file))?)?,
                None => Sheet::blank(model)?,
            };
            self.open.insert(&model.path, sheet);
        }
        self.open.get_mut(&*model.path)
    }

    fn close(self) -> Snapshot {
        let kept = self.snapshot.files.values().filter(|file| !self.open.contains_key(&*file.path)).cloned();
        kept.chain(self.open.values().filter_map(Sheet::file).map(Arc::new)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Blob;
    use crate::merge::Verdict;
    use crate::specimen::Dice;

    const OBJECTS: usize = 5;

    /// For each object, its file and whether it is in that file's List.
    type Layout = [(usize, bool); OBJECTS];
    /// For each object that is there, our field and theirs.
    type Data = [Option<(usize, usize)>; OBJECTS];

    fn layout(dice: &mut Dice) -> Layout {
        let listed = [dice.one_in(2), dice.one_in(2), dice.one_in(2)];
        std::array::from_fn(|_| dice.below(3)).map(|file| (file, listed[file] != dice.one_in(8)))
    }

    fn snapshot(layout: Layout, data: Data, indent: &str, eol: &str) -> Snapshot {
        let object = |n: usize| {
            let (ours, theirs) = data[n]?;
            Some(format!(
                "apiVersion: v1\nkind: Kind{n}\nmetadata:\n  name: o{n}\n# Why {n} has {ours}.\nours: {ours}\nscript: |\n  a\n\n   b\ntheirs: {theirs}\n"
            ))
        };
        let item = |text: String| -> String {
            let dash = |at: usize| if at == 0 { "- " } else { "  " };
            let line = |(at, line): (usize, &str)| format!("{indent}{}{line}", dash(at)).trim_end().to_owned() + "\n";
            text.lines().enumerate().map(line).collect()
        };
        let file = |file: usize| {
            let held = |listed: bool| (0..OBJECTS).filter(move |&n| layout[n] == (file, listed)).filter_map(object);
            let items: String = held(true).map(item).collect();
            let list = (!items.is_empty()).then(|| format!("apiVersion: v1\nkind: List\nitems:\n{items}"));
            let text = list.into_iter().chain(held(false)).join("---\n").replace('\n', eol);
            (!text.is_empty()).then(|| {
                Arc::new(ParsedFile::parse_as(
                    Some(&crate::format::yaml::Yaml),
                    &format!("f{file}.yaml"),
                    Blob::file(text),
                ))
            })
        };
        (0..3).filter_map(file).collect()
    }

    fn show(snapshot: &Snapshot) -> String {
        snapshot
            .files
            .values()
            .filter(|it| !it.resources.is_empty())
            .map(|it| format!("==> {}\n{}", it.path, it.parsed().unwrap().text))
            .join("")
    }

    #[test]
    fn edits_and_deletions_follow_objects_through_lists() {
        for mut dice in Dice::seeds() {
            let (indent, eol) = (["", "  "][dice.below(2)], ["\n", "\r\n"][dice.below(2)]);
            let old = layout(&mut dice);
            let [our_layout, their_layout] = [3, 1].map(|odds| if dice.one_in(odds) { layout(&mut dice) } else { old });
            let (mut ours, mut theirs, mut both): (Data, Data, Data) = Default::default();
            for n in 0..OBJECTS {
                let (a, b) = (dice.below(2), dice.below(2));
                (ours[n], theirs[n], both[n]) = match dice.below(8) {
                    0 => (None, Some((0, 0)), None),
                    1 => (Some((0, 0)), None, None),
                    _ => (Some((a, 0)), Some((0, b)), Some((a, b))),
                };
            }
            let sides = Sides::new((old, [Some((0, 0)); OBJECTS]), (our_layout, ours), (their_layout, theirs))
                .map(|&(layout, data)| snapshot(layout, data, indent, eol));
            let merged = merge(sides.map(|it| it), &Symmetric(Side::Ours));
            let (result, wanted) = (show(&merged.snapshot), snapshot(their_layout, both, indent, eol));
            let [base, ours, theirs] = Side::ALL.map(|side| show(&sides[side]));
            let story = format!("--- base\n{base}--- ours\n{ours}--- theirs\n{theirs}--- result\n{result}");
            assert_eq!(digests(&merged.snapshot), digests(&wanted), "{story}");
            let clashes = merged.decisions.iter().filter(|it| it.verdict != Verdict::Take);
            assert_eq!(clashes.map(|it| it.change.address()).collect_vec(), [""; 0], "{story}");
            let comments = |text: &str| text.lines().filter(|it| it.contains('#')).map(str::trim).sorted().join("\n");
            assert_eq!(comments(&result), comments(&show(&wanted)), "{story}");
            if our_layout == old && digests(&sides.ours).len() == OBJECTS {
                let diff = similar::TextDiff::from_lines(show(&wanted), result).unified_diff().to_string();
                assert!(diff.is_empty(), "{story}{diff}");
            }
        }
    }
}
