//! Shows values that stand side by side, in a row or in a history, so that two different ones never look the same.

use itertools::Itertools;

use super::data::{PageData, PageLine, PageValue, Table, ValueDetail};
use crate::report::comparison::Comparison;
use crate::report::line_diff::UNCHANGED;
use crate::report::options::Detail;
use crate::report::value_text::{ShownValue, one_line_each};

/// How many of a value's removed lines the page holds, and how many of its added ones. It says how many more there are.
const MAX_LINES_OF_A_SIGN: usize = 200;
/// Lines of more characters than this are hard to tell apart by eye, and a cell may cut them.
const MAX_GLANCE_CHARACTERS: usize = 120;

/// What a value's changed lines are counted from.
#[derive(Clone, Copy)]
pub enum Baseline<'a> {
    /// No lines are wanted.
    None,
    /// All of its lines are new.
    Absence,
    Value(&'a ShownValue),
}

impl<'a> Baseline<'a> {
    pub fn of(value: &'a Option<ShownValue>) -> Baseline<'a> {
        value.as_ref().map_or(Baseline::Absence, Baseline::Value)
    }
}

/// Adds values that stand side by side to the page. `baseline` is asked with each one's position.
pub fn add_values<'a>(
    data: &mut PageData,
    values: &[Option<ShownValue>],
    baseline: impl Fn(usize) -> Baseline<'a>,
) -> Vec<PageValue> {
    let with_line = |value| (value, one_line_each(&[value], Detail::Full).concat());
    let with_lines = values.iter().map(|value| value.as_ref().map(with_line)).collect_vec();
    let versions = versions_if_alike(&with_lines);
    let mut page_values = Vec::with_capacity(values.len());
    for (position, present) in with_lines.iter().enumerate() {
        let Some((value, line)) = present else {
            page_values.push(PageValue::Absent);
            continue;
        };
        let version = versions.get_index_of(&value.real.digest()).map_or(0, |index| index + 1);
        let detail = ValueDetail { version, ..changed_lines(data, baseline(position), value) };
        let line = data.texts.add(line);
        page_values.push(if detail == ValueDetail::default() {
            PageValue::Line(line)
        } else {
            PageValue::Detailed(line, data.details.insert_full(detail).0)
        });
    }
    page_values
}

/// The digests of the distinct values in their order, if their lines may not tell them apart. Otherwise it is empty.
fn versions_if_alike(values: &[Option<(&ShownValue, String)>]) -> Table<u128> {
    if values.len() < 2 {
        return Table::default();
    }
    let distinct = values.iter().flatten().unique_by(|(value, _)| value.real.digest()).collect_vec();
    let lines = || distinct.iter().map(|(_, line)| line);
    // Beyond ASCII, different characters can have one shape.
    let are_plain =
        lines().all(|line| line.len() <= MAX_GLANCE_CHARACTERS && line.chars().all(|c| c.is_ascii() || c == '…'));
    if distinct.len() < 2 || are_plain && lines().map(|line| line.replace(' ', "")).all_unique() {
        return Table::default();
    }
    distinct.iter().map(|(value, _)| value.real.digest()).collect()
}

/// The lines in which a value differs from its baseline. There are none if one line says all of each.
fn changed_lines(data: &mut PageData, baseline: Baseline, new: &ShownValue) -> ValueDetail {
    let old = match baseline {
        Baseline::Absence => None,
        Baseline::Value(old) if old.real != new.real => Some(old),
        _ => return ValueDetail::default(),
    };
    let Comparison::Lines(diff) = Comparison::of(old, Some(new), Detail::Full) else { return ValueDetail::default() };
    let mut detail = ValueDetail { left_out: diff.secret, ..ValueDetail::default() };
    let (mut removed_count, mut added_count) = (0, 0);
    for line in diff.lines {
        // Lines without numbers need their neighbours to say where they are.
        let is_kept = if line.sign == UNCHANGED {
            line.number.is_none() && detail.changed_lines.len() < 2 * MAX_LINES_OF_A_SIGN
        } else {
            let count = if line.sign == '-' { &mut removed_count } else { &mut added_count };
            *count += 1;
            detail.left_out += usize::from(*count > MAX_LINES_OF_A_SIGN);
            *count <= MAX_LINES_OF_A_SIGN
        };
        if is_kept {
            let text = data.texts.add(line.text);
            detail.changed_lines.push(PageLine { sign: line.sign, number: line.number.unwrap_or(0), text });
        }
    }
    detail
}
