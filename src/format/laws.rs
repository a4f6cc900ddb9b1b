//! What holds for every parser, on generated files and on damaged copies of them.

use super::{Node, NodeForm, Span, of};
use crate::specimen::{DIALECTS, Dice, Layout, places};

/// Every span in the order written. A comment stands before a value that is below its head.
fn spans(node: &Node, out: &mut Vec<Span>) {
    let Some(collection) = node.collection() else { return out.push(node.span) };
    out.extend([collection.open, collection.foot, collection.close]);
    for entry in &collection.entries {
        out.extend([
            entry.gap,
            entry.lead,
            entry.indent,
            entry.head,
            entry.props,
            entry.comma,
            entry.comment,
            entry.eol,
            entry.notes,
        ]);
        if let NodeForm::Block { body } = entry.node.form {
            out.push(body);
        }
        spans(&entry.node, out);
    }
}

#[test]
fn spans_tile_the_text() {
    for dialect in DIALECTS {
        for mut dice in Dice::seeds() {
            let text =
                super::decode(dialect.text(&dialect.document(&mut dice), Layout::new(&mut dice)).into()).unwrap();
            let mut all = Vec::new();
            spans(&of(dialect.file).unwrap().parse(&text).unwrap().root, &mut all);
            all.sort_by_key(|span| (span.start, span.end));
            assert_eq!(all.iter().map(|span| span.of(&text)).collect::<String>(), text);
        }
    }
}

fn damaged(text: &str, dice: &mut Dice) -> String {
    const SCRAPS: &[&str] = &[
        " ", "  ", "\n", "- ", "\"", "'", "[", "{", "}", "]", ",", "#", ": |\n", "&a ", "*a", "---\n", "\t", "\\", "=",
        "? ", "/*",
    ];
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let (at, other) = (dice.below(lines.len()), dice.below(lines.len()));
    match dice.below(4) {
        0 => lines.swap(at, other),
        1 => lines[at].clear(),
        _ => {
            let place = lines[at].floor_char_boundary(dice.below(lines[at].len()));
            lines[at].insert_str(place, SCRAPS[dice.below(SCRAPS.len())]);
        }
    }
    lines.concat()
}

#[test]
fn reading_a_version_by_what_changed_equals_reading_it_whole() {
    for dialect in DIALECTS {
        let format = of(dialect.file).unwrap();
        for mut dice in Dice::seeds() {
            let (mut items, layout, mut earlier) = (dialect.document(&mut dice), Layout::new(&mut dice), None);
            for _ in 0..8 {
                if let Some(place) =
                    Some(places(&items)).filter(|it| !it.is_empty()).map(|it| it[dice.below(it.len())].clone())
                {
                    dialect.edit(&mut items, place[place.len() - 1], &mut dice);
                }
                let text = dialect.text(&items, layout);
                let text = super::decode(if dice.one_in(2) { damaged(&text, &mut dice) } else { text }.into()).unwrap();
                let revision = format.revise(text.clone(), earlier.as_ref()).ok();
                let whole = format.parse(&text).ok().map(|tree| tree.root.value.items().to_vec());
                assert_eq!(revision.as_ref().map(|it| &it.documents), whole.as_ref(), "{text}");
                earlier = revision.or(earlier);
            }
        }
    }
}
