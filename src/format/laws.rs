//! What holds for every parser, on generated files and on damaged copies of them.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::dropped::LargeText;
use super::similar::SimilarText;
use super::syntax::SyntaxTree;
use super::{Format, Node, NodeForm, Span, decode, embedded, of};
use crate::specimen::{Share, any_edit, any_specimen, edited, for_all};
use crate::tree::{Side, Value};

/// Every span in the order written. A comment stands before a value that is below its head.
fn spans(node: &Node, out: &mut Vec<Span>) {
    let Some(collection) = node.collection() else { return out.push(node.span) };
    out.extend([collection.open, collection.foot, collection.close]);
    for entry in node.entries() {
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
    all.sort_by_key(|span| (span.start(), span.end()));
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

fn shares_with_similar(file: &str) -> bool {
    of(file).is_some_and(|format| matches!(format.name(), "yaml" | "json"))
}

/// All that a tree says, a line for each node and for each entry.
fn describe(node: &Node, out: &mut String) {
    let Node { span, value, written, anchor, form, .. } = node;
    let layout = match form {
        NodeForm::Scalar => String::new(),
        NodeForm::Block { body } => format!("{body:?}"),
        NodeForm::Alias(target) => format!("alias of {:?}", target.span),
        NodeForm::Collection(own) => {
            format!("{:?}", (own.style, own.open, own.foot, own.close, own.is_unspliceable, own.uses_anchors))
        }
    };
    *out += &format!("{span:?} {value:?} {} {written:?} {} {anchor:?} {layout}\n", value.digest(), written.digest());
    for entry in node.entries() {
        let before = [entry.gap, entry.comment_above, entry.indent, entry.head, entry.props];
        let after = [entry.comma, entry.comment, entry.eol, entry.comment_below];
        *out += &format!("{:?} {} {} {before:?} {after:?}\n", entry.key, entry.has_complex_key, entry.starts_line);
        describe(&entry.node, out);
    }
}

fn description(tree: &SyntaxTree) -> String {
    let mut out = format!("{:?}\n", tree.duplicates);
    describe(&tree.root, &mut out);
    out
}

/// Otherwise the whole text would be parsed again for each of them.
fn assert_dropped_collections_parse_alone(format: &dyn Format, text: &str, node: &Node) {
    if node.makes_entries_on_demand() {
        let alone = format.parse_collection(text, node.span).map(|alone| alone.value.with_tag(node.value.tag()));
        assert_eq!(alone.as_ref(), Some(&node.value), "{text}");
    }
    for entry in node.entries() {
        assert_dropped_collections_parse_alone(format, text, &entry.node);
    }
}

/// Parses each text beside the last one that parsed, which must give the tree or the error that it has by itself.
/// So must parsing it as a large text.
fn assert_parsed_alike_beside_each_other(file: &str, texts: impl IntoIterator<Item = String>) {
    let format = of(file).unwrap();
    let mut earlier = (String::new(), format.parse("").unwrap());
    for text in texts {
        let similar = SimilarText::new(&earlier.0, &earlier.1.root, &earlier.1.duplicates);
        let results = [format.parse_beside(&text, &similar), format.parse(&text)];
        let [beside, alone] =
            results.each_ref().map(|result| result.as_ref().map(description).map_err(|it| (it.offset, &it.message)));
        assert_eq!(beside, alone, "{}\nand then\n{text}", earlier.0);
        if let Ok(large) = format.parse_large(&Arc::new(LargeText { text: text.as_str().into(), format })) {
            assert_eq!(Ok(description(&large)), alone, "{text}");
            assert_dropped_collections_parse_alone(format, &text, &large.root);
        }
        if let [Ok(tree), _] = results {
            earlier = (text, tree);
        }
    }
}

#[test]
fn parsing_beside_a_similar_text_gives_the_same_tree() {
    let specimens = any_specimen().prop_filter("YAML or JSON", |specimen| shares_with_similar(specimen.dialect.file));
    let history = vec((any_edit(), option::of(any_damage())), 1..12);
    for_all(Share { seed: 4, cases: 400 }, (specimens, history), |(specimen, history)| {
        let (edits, damages): (Vec<_>, Vec<_>) = history.into_iter().unzip();
        let texts = (1..).zip(damages).map(|(count, damage)| {
            let text = specimen.dialect.text(&edited(&specimen, &edits[..count], &Side::ALL), specimen.layout);
            decode(damage.as_ref().map_or(text.clone(), |damage| damaged(&text, damage)).into()).unwrap()
        });
        assert_parsed_alike_beside_each_other(specimen.dialect.file, texts);
    });
}

#[test]
fn an_unchanged_entry_takes_the_meaning_that_the_lines_around_it_give() {
    const LINES: &[&str] = &[
        "a:",
        "b: 1",
        "c: |",
        "d: |+",
        "e: >2",
        "f: &x 1",
        "g: *x",
        "<<: {b: 2}",
        "h: \"x",
        "y\"",
        "i: [1,",
        "2]",
        "-",
        "- 1",
        "- j: 1",
        "- k:",
        "- - 1",
        "- |",
        "? l",
        ": 1",
        "text",
        "# note",
        "",
        "\t",
        "---",
        "...",
        "m: !t",
        "é: 1",
        "%TAG !! tag:x,",
        "n: !!int '1'",
        "o: 1 # note",
        "p: 1\r",
    ];
    let line =
        || (select(&[0, 0, 0, 2, 2, 4, 1][..]), select(LINES)).prop_map(|(n, line)| format!("{:n$}{line}\n", ""));
    let edits = vec((any::<Index>(), option::weighted(0.8, line())), 1..120);
    for_all(Share { seed: 5, cases: 400 }, edits, |edits| {
        // An edit stays only if the text still parses, so that the text grows.
        let (mut lines, mut texts) = (Vec::<String>::new(), Vec::new());
        for (place, line) in edits {
            let mut next = lines.clone();
            match line {
                Some(line) => next.insert(place.index(lines.len() + 1), line),
                None if !lines.is_empty() => drop(next.remove(place.index(lines.len()))),
                None => {}
            }
            texts.push(next.concat());
            if of("a.yaml").unwrap().parse(&next.concat()).is_ok() {
                lines = next;
            }
        }
        assert_parsed_alike_beside_each_other("a.yaml", texts);
    });
}

#[test]
fn what_two_versions_have_in_common_is_held_once() {
    let yaml = "a: 1\n---\nlist:\n- first:\n    kept: {x: y}\n    # A note.\n    last: OLD\n";
    let json = "{\"list\": [{\"first\": {\"kept\": {\"x\": \"y\"}, \"last\": \"OLD\"}}]}\n";
    for (file, text) in [("a.yaml", yaml), ("a.json", json)] {
        let format = of(file).unwrap();
        let old = format.parse(text).unwrap();
        let new_text = format!("\n{}", text.replace("OLD", "a new value"));
        let new = format.parse_beside(&new_text, &SimilarText::new(text, &old.root, &[])).unwrap();
        let [old, new] = [&old, &new].map(|tree| {
            let list = tree.root.entries().last().unwrap().node.get("list").unwrap();
            list.entries()[0].node.get("first").unwrap().get("kept").unwrap()
        });
        assert!(new.value.is_clone_of(&old.value), "{file}");
        assert_eq!(new.get("x").unwrap().span.of(&new_text).trim_matches('"'), "y");
    }
}

#[test]
fn reading_a_version_by_what_changed_gives_its_data() {
    // Nobody knows the data of a damaged version, so there the reader must agree with the whole parser.
    let specimens = any_specimen().prop_filter("YAML or JSON", |specimen| shares_with_similar(specimen.dialect.file));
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
