//! What a row of a listing says about the values at its path, both as one line and stacked.

use anstyle::Style;

use super::changes::{compare, compare_sides, describe_sides};
use super::comparison::Comparison;
use super::line_diff::LineDiff;
use super::options::DisplayOptions;
use super::screen::{BAD, DIM, GOOD, VALUE};
use super::value_text::ABSENT;
use crate::merge::{Change, Subject};
use crate::tree::{Side, Sides};

/// A row's values. The listing prints `inline` if that is short enough, and else `stacked`.
#[derive(Default)]
pub struct RowNote {
    /// It is `None` for values that only make sense stacked, as the lines of a text do.
    pub inline: Option<String>,
    pub stacked: Vec<StackedLine>,
}

/// A line below a row's path.
pub struct StackedLine {
    /// A word such as `was`, or nothing.
    pub label: &'static str,
    pub text: String,
    pub style: Style,
}

impl RowNote {
    /// A note that is always one line.
    pub fn plain(text: String) -> RowNote {
        RowNote { inline: Some(text), stacked: Vec::new() }
    }

    /// What taking a change does: `2 → 3`, `was 2` for a deletion, or `3` for an addition.
    pub fn effect(options: DisplayOptions, change: &Change) -> RowNote {
        match compare(options, change) {
            Comparison::Lines(diff) => RowNote::of_lines(&diff),
            _ if change.subject == Subject::File => RowNote::plain(String::new()),
            Comparison::Values { old: Some(old), new: Some(new) } => {
                RowNote::of_values(format!("{old} → {new}"), [("was", old), ("now", new)])
            }
            Comparison::Values { old: Some(old), new: None } => RowNote::plain(format!("was {old}")),
            Comparison::Values { old: None, new } => RowNote::plain(new.unwrap_or_default()),
        }
    }

    /// An override, given as the change from upstream's value to ours: `5 (upstream: 2)`.
    pub fn overriding(options: DisplayOptions, change: &Change) -> RowNote {
        match compare(options, change) {
            Comparison::Lines(diff) if change.values.ours.is_some() => {
                RowNote { inline: None, stacked: headed("from upstream's to ours:", &diff) }
            }
            Comparison::Lines(diff) => RowNote::of_lines(&diff),
            Comparison::Values { old: None, new } => RowNote::plain(new.unwrap_or_default()),
            Comparison::Values { old: Some(upstream), new } => {
                let ours = new.unwrap_or_else(|| "(deleted)".to_owned());
                RowNote::of_values(format!("{ours} (upstream: {upstream})"), [("ours", ours), ("upstream", upstream)])
            }
        }
    }

    /// What we kept and what they did, as in `ours 5; theirs 2 → 3`. Each side's credit follows its value.
    pub fn withheld(options: DisplayOptions, change: &Change, credits: &Sides<String>) -> RowNote {
        let values = &change.values;
        let shows_base = values.base != values.ours && values.base != values.theirs;
        if let Comparison::Lines(diff) = compare(options, change) {
            let stacked = if change.subject == Subject::File {
                headed(&format!("the keys that they changed{}:", credits.theirs), &diff)
            } else if shows_base && values.base.is_some() {
                let edit_of =
                    |(name, side): (&str, Side)| edit(options, change, side, &format!("{name}{}", credits[side]));
                [("ours", Side::Ours), ("theirs", Side::Theirs)].into_iter().flat_map(edit_of).collect()
            } else {
                headed(&format!("from ours{} to theirs{}:", credits.ours, credits.theirs), &diff)
            };
            return RowNote { inline: None, stacked };
        }
        let sides = describe_sides(options, change);
        let [base, ours, theirs] =
            Side::ALL.map(|side| format!("{}{}", sides[side].as_deref().unwrap_or(ABSENT), credits[side]));
        if shows_base && change.subject != Subject::File {
            let inline = format!("ours {ours}; theirs {base} → {theirs}");
            RowNote::of_values(inline, [("ours", ours), ("was", base), ("now", theirs)])
        } else {
            RowNote::of_values(format!("ours {ours}; theirs {theirs}"), [("ours", ours), ("theirs", theirs)])
        }
    }

    fn of_values<const N: usize>(inline: String, values: [(&'static str, String); N]) -> RowNote {
        let stacked = values.map(|(label, text)| StackedLine { label, text, style: VALUE });
        RowNote { inline: Some(inline), stacked: stacked.into() }
    }

    fn of_lines(diff: &LineDiff) -> RowNote {
        RowNote { inline: None, stacked: diff_lines(diff, "").collect() }
    }
}

/// What one side has done to the base's value.
fn edit(options: DisplayOptions, change: &Change, side: Side, name: &str) -> Vec<StackedLine> {
    if change.values[side].is_none() {
        return vec![heading(format!("{name}: deleted"))];
    }
    match compare_sides(options, change, [Side::Base, side]) {
        Comparison::Lines(diff) => headed(&format!("{name}:"), &diff),
        Comparison::Values { old, new } => {
            let [old, new] = [old, new].map(|value| value.unwrap_or_else(|| ABSENT.to_owned()));
            vec![heading(format!("{name}:")), StackedLine { label: "", text: format!("  {old} → {new}"), style: VALUE }]
        }
    }
}

fn heading(text: String) -> StackedLine {
    StackedLine { label: "", text, style: DIM }
}

fn headed(text: &str, diff: &LineDiff) -> Vec<StackedLine> {
    std::iter::once(heading(text.to_owned())).chain(diff_lines(diff, "  ")).collect()
}

fn diff_lines(diff: &LineDiff, indent: &'static str) -> impl Iterator<Item = StackedLine> + use<> {
    diff.rows().into_iter().map(move |(sign, text)| {
        let style = match sign {
            '-' => BAD,
            '+' => GOOD,
            '~' => VALUE,
            _ => DIM,
        };
        StackedLine { label: "", text: format!("{indent}{text}"), style }
    })
}
