//! Reads the dates of `--since` and `--until`.
//!
//! Git passes over the words that it does not know, so to Git `last tusday` is the first of this month, and `5 mins ago`
//! is the fifth. A text therefore goes to Git only if Git knows each of its words.

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::base::problem;
use crate::git::Repo;

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "mondays tuesdays wednesdays thursdays fridays saturdays sundays";
const UNITS: &str = "seconds minutes hours days weeks months years";
const COUNTS: &str = "last one two three four five six seven eight nine ten";
const OTHER_WORDS: &str = "yesterday today noon midnight tea am pm never ago at";
/// Git reads a zone only in a text that has a whole date and a time.
const ZONES: &str = "t z utc gmt wet bst cet cest eet eest jst nzst nzdt hst pst pdt mst mdt cst cdt est edt ast adt";

/// The time that a text stands for. It is an error if any part of the text would go unread.
pub fn read_date(repo: &Repo, text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let mut time = read_without_git(text);
    if time.is_none() && starts_with_no_impossible_day(text) && has_only_words_of_git(text) {
        time = repo.read_date(text)?;
    }
    let hint = "write it as 2025-01-31, \"2025-01-31 14:00\", \"2 weeks ago\", \"yesterday 5pm\" or \"last tuesday\"";
    time.ok_or_else(|| problem(format!("`{text}` is not a date"), hint))
}

/// Reads a time in the form of ISO 8601, or a span before now such as `3h` or `2.weeks`. A day starts at midnight, whereas
/// Git would take the present time of day, and leave out what happened earlier on that day.
fn read_without_git(text: &str) -> Option<Timestamp> {
    let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
    let local = |time: DateTime| Some(time.to_zoned_datetime(TimeZone::system()).ok()?.timestamp());
    match text.to_lowercase().as_str() {
        "now" => Some(now.timestamp()),
        "today" => local(now.date().into()),
        _ if let Ok(timestamp) = text.parse() => Some(timestamp),
        _ if let Ok(time) = text.parse() => local(time),
        // `10:30:00` would pass for a span, and is a time of day.
        _ if text.contains(':') => None,
        _ => {
            let span: Span = text.replace('.', " ").parse().ok()?;
            Some(now.checked_sub(span.abs()).ok()?.timestamp())
        }
    }
}

/// Git makes some other day of one like `2025-02-30`.
fn starts_with_no_impossible_day(text: &str) -> bool {
    let is_shaped_like_a_day = |start: &&str| {
        start
            .bytes()
            .enumerate()
            .all(|(at, byte)| if at == 4 || at == 7 { byte == b'-' } else { byte.is_ascii_digit() })
    };
    text.get(..10).filter(is_shaped_like_a_day).is_none_or(|day| day.parse::<Date>().is_ok())
}

fn has_only_words_of_git(text: &str) -> bool {
    let text = text.to_lowercase();
    let words = words_and_numbers(&text);
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let abbreviates = |list: &str, word: &str| word.len() >= 3 && list.split(' ').any(|known| known.starts_with(word));
    let has_month = words.iter().any(|word| abbreviates(MONTHS, word));
    let has_date_and_time = text.contains(':') && words.iter().any(|word| is_number(word) && word.len() == 4);
    words.iter().enumerate().all(|(position, word)| {
        let is_counted = words[..position].last().is_some_and(|before| is_number(before) || is_in(COUNTS, before));
        let is_unit = is_in(UNITS, word) || is_in(UNITS, &format!("{word}s"));
        let counts_something =
            || words.get(position + 1).is_some_and(|next| abbreviates(UNITS, next) || abbreviates(WEEKDAYS, next));
        is_number(word)
            || is_in(OTHER_WORDS, word)
            || is_in(COUNTS, word) && counts_something()
            || abbreviates(MONTHS, word)
            || is_unit && is_counted
            || abbreviates(WEEKDAYS, word) && (is_counted || has_month)
            || is_in(ZONES, word) && has_date_and_time
    })
}

/// The runs of letters and the runs of digits.
fn words_and_numbers(text: &str) -> Vec<&str> {
    let mut runs = Vec::new();
    for mut part in text.split(|c: char| !c.is_alphanumeric()) {
        while let Some(first) = part.chars().next() {
            let end = part.find(|c: char| c.is_ascii_digit() != first.is_ascii_digit()).unwrap_or(part.len());
            runs.push(&part[..end]);
            part = &part[end..];
        }
    }
    runs
}
