//! What holds for every parser, on generated files and on damaged copies of them.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Node, NodeForm, Span, decode, embedded, of};
use crate::specimen::{Share, any_edit, any_specimen, edited, for_all};
use crate::tree::{Side, Value};

/// Every span in the order written. A comment stands before a value that is below its head.
fn spans(node: &Node, out: &mut Vec<Span>) {
    let Some(collection) = node.collection() else { return out.push(node.span) };
    out.extend([collection.open, collection.foot, collection.close]);
    for entry in &collection.entries {
        out.extend([
            entry.gap,
            entry.comment_above,
            entry.indent,
            entry.head,
            entry.props,
            entry.comma,
            entry.comment,
            entry.eol,
            entry.comment_below,
        ]);
        if let NodeForm::Block { body } = entry.node.form {
            out.push(body);
        }
        spans(&entry.node, out);
    }
}

#[track_caller]
fn assert_spans_tile(root: &Node, text: &str) {
    let mut all = Vec::new();
    spans(root, &mut all);
    all.sort_by_key(|span| (span.start, span.end));
    assert_eq!(all.iter().map(|span| span.of(text)).collect::<String>(), text);
}

/// The documents, with the configuration inside their strings opened.
fn opened(documents: &[Value]) -> Vec<Value> {
    documents.iter().map(|document| embedded::open(document, None)).collect()
}

#[test]
fn a_parser_finds_the_data_that_was_written_and_its_spans_tile_the_text() {
    for_all(Share { seed: 1, cases: 700 }, any_specimen(), |specimen| {
        let text = decode(specimen.text().into()).unwrap();
        let tree = of(specimen.dialect.file).unwrap().parse(&text).unwrap();
        assert_eq!(opened(tree.root.value.items()), [specimen.dialect.data(&specimen.items)]);
        assert_spans_tile(&tree.root, &text);
    });
}

/// A slip in editing a file.
#[derive(Clone, Debug)]
enum Damage {
    SwapLines(Index, Index),
    DeleteLine(Index),
    Insert { line: Index, column: Index, scrap: &'static str },
}

fn any_damage() -> impl Strategy<Value = Damage> {
    const SCRAPS: &[&str] = &[
        " ", "  ", "\n", "- ", "\"", "'", "[", "{", "}", "]", ",", "#", ": |\n", "&a ", "*a", "---\n", "\t", "\\", "=",
        "? ", "/*",
    ];
    let index = any::<Index>;
    prop_oneof![
        1 => index().prop_map(Damage::DeleteLine),
        1 => (index(), index()).prop_map(|(one, other)| Damage::SwapLines(one, other)),
        2 => (index(), index(), select(SCRAPS)).prop_map(|(line, column, scrap)| Damage::Insert { line, column, scrap }),
    ]
}

fn damaged(text: &str, damage: &Damage) -> String {
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let count = lines.len();
    match damage {
        Damage::SwapLines(one, other) => lines.swap(one.index(count), other.index(count)),
        Damage::DeleteLine(line) => line.get_mut(&mut lines).clear(),
        Damage::Insert { line, column, scrap } => {
            let line = line.get_mut(&mut lines);
            line.insert_str(line.floor_char_boundary(column.index(line.len())), scrap);
        }
    }
    lines.concat()
}

#[test]
fn the_spans_of_a_damaged_file_tile_it_or_the_error_has_a_place_in_it() {
    for_all(Share { seed: 2, cases: 700 }, (any_specimen(), any_damage()), |(specimen, damage)| {
        let text = decode(damaged(&specimen.text(), &damage).into()).unwrap();
        match of(specimen.dialect.file).unwrap().parse(&text) {
            Ok(tree) => assert_spans_tile(&tree.root, &text),
            Err(error) => assert!(error.offset <= text.len(), "{text}"),
        }
    });
}

#[test]
fn reading_a_version_by_what_changed_gives_its_data() {
    // Only YAML has such a reader. Nobody knows the data of a damaged version, so there it must agree with the whole parser.
    let specimens = any_specimen().prop_filter("YAML", |specimen| specimen.dialect.file.ends_with(".yaml"));
    let history = vec((any_edit(), option::of(any_damage())), 1..12);
    for_all(Share { seed: 3, cases: 400 }, (specimens, history), |(specimen, history)| {
        let format = of(specimen.dialect.file).unwrap();
        let (edits, damages): (Vec<_>, Vec<_>) = history.into_iter().unzip();
        let mut earlier = None;
        for (count, damage) in (1..).zip(damages) {
            let items = edited(&specimen, &edits[..count], &Side::ALL);
            let text = specimen.dialect.text(&items, specimen.layout);
            let text = decode(damage.as_ref().map_or(text.clone(), |damage| damaged(&text, damage)).into()).unwrap();
            let revision = format.read_version(text.clone(), earlier.as_ref()).ok();
            let found = revision.as_ref().map(|revision| revision.documents.clone());
            if damage.is_some() {
                assert_eq!(found, format.parse(&text).ok().map(|tree| tree.root.value.items().to_vec()), "{text}");
            } else {
                assert_eq!(opened(&found.unwrap()), [specimen.dialect.data(&items)], "{text}");
            }
            earlier = revision.or(earlier);
        }
    });
}
