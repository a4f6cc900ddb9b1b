//! Puts a marker that is unique into each of some source values, and finds those markers again in rendered text.
//!
//! Text gets a suffix, such as `qzabc`. A number or a boolean is replaced by a number that occurs nowhere else.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::site::{Batch, Site, SiteId};
use super::sources::Edit;
use super::text::{comparable, decoded, numbers_in, respelled, without_name_hash};
use crate::tree::{ScalarKind, ValueData};

const PREFIX: &str = "qz";
/// Markers are short, because charts cut names at 63 characters.
const FEWEST_LETTERS: usize = 3;
/// Numbers are small, because templates count up to them, and Helm prints those from a million with an exponent.
const FIRST_NUMBER: u32 = 1009;
/// Numbers lie apart, so that a template that adds one to a marker does not produce another.
const NUMBER_STEP: usize = 7;

/// What markers must differ from.
#[derive(Default)]
pub struct TakenMarkers {
    numbers: FxHashSet<u32>,
    /// The first letters after each [`PREFIX`].
    letters: FxHashSet<String>,
}

impl TakenMarkers {
    pub fn add(&mut self, text: &str) {
        self.numbers.extend(numbers_in(text));
        let text = text.to_ascii_lowercase();
        let after_prefixes = text.match_indices(PREFIX).map(|(at, _)| &text[at + PREFIX.len()..]);
        self.letters.extend(after_prefixes.filter_map(|rest| rest.get(..FEWEST_LETTERS)).map(str::to_owned));
    }
}

/// Where a marker stands in relation to its value.
#[derive(Clone, PartialEq, Eq)]
pub enum Form {
    /// In the value's text. Putting this text in its place gives the value back.
    InText(String),
    /// After a semantic version, as `+` and the marker. Charts replace that sign to make a label.
    BuildMetadata,
    /// As the only key or item of a collection that was empty.
    InCollection,
    /// As another key of the map in which the value has this key.
    Beside(String),
}

/// The markers of one rendering.
#[derive(Default)]
pub struct Markers {
    pub edits: Vec<Edit>,
    by_spelling: FxHashMap<String, (SiteId, Form)>,
    letter_count: usize,
}

impl Markers {
    pub fn new(sites: &[Site], chosen: &[SiteId], taken: &TakenMarkers) -> Markers {
        let needed = 2 * (chosen.len() + taken.letters.len());
        let letter_count = FEWEST_LETTERS.max(needed.max(1).ilog(26) as usize + 1);
        let all_letters = (0..letter_count).map(|_| 'a'..='z').multi_cartesian_product().map(String::from_iter);
        let free_letters = all_letters.filter(|letters| !taken.letters.contains(&letters[..FEWEST_LETTERS]));
        let words = free_letters.map(|letters| format!("{PREFIX}{letters}"));
        let mut numbers = (FIRST_NUMBER..).step_by(NUMBER_STEP).filter(|number| !taken.numbers.contains(number));

        let mut markers = Markers { letter_count, ..Markers::default() };
        let mut marked_selectors = FxHashSet::default();
        for (&id, word) in chosen.iter().zip(words) {
            let site = &sites[id];
            let is_numeric = matches!(site.scalar.value.kind(), Some(ScalarKind::Number | ScalarKind::Bool));
            let spelling = if is_numeric && site.batch != Batch::Fixed && !site.is_version {
                numbers.next().unwrap_or_default().to_string()
            } else {
                word
            };
            let Some((edit, form)) = marking(site, &spelling) else { continue };
            markers.edits.push(edit);
            for &(file, offset) in site.selectors.iter().filter(|selector| marked_selectors.insert(**selector)) {
                markers.edits.push(Edit::insert(file, offset, &spelling));
            }
            markers.by_spelling.insert(spelling, (id, form));
        }
        markers
    }

    /// The marker that is this whole text.
    pub fn exactly(&self, text: &str) -> Option<&(SiteId, Form)> {
        self.by_spelling.get(text)
    }

    /// The comparable form of a field's text without its markers, and the sites whose markers it had.
    pub fn read(&self, text: &str) -> (String, Vec<SiteId>) {
        let in_base64 = decoded(text).map(|plain| self.remove(&plain)).filter(|(_, sites)| !sites.is_empty());
        if let Some((plain, sites)) = in_base64 {
            return (respelled(&plain).into_owned(), sites);
        }
        let (text, sites) = self.remove(&without_name_hash(text));
        (comparable(&text), sites)
    }

    /// The text without markers, and the sites of those that it had.
    pub fn remove(&self, text: &str) -> (String, Vec<SiteId>) {
        let (mut unmarked, mut sites, mut rest) = (String::with_capacity(text.len()), Vec::new(), text);
        while let Some(first) = rest.chars().next() {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            let length = match first {
                'q' | 'Q' => PREFIX.len() + self.letter_count,
                _ => digits,
            };
            let candidate = rest.get(..length).filter(|candidate| !candidate.is_empty());
            let Some((site, form)) = candidate.and_then(|text| self.by_spelling.get(&text.to_ascii_lowercase())) else {
                let (passed, later) = rest.split_at(digits.max(first.len_utf8()));
                unmarked += passed;
                rest = later;
                continue;
            };
            match form {
                Form::InText(original) => unmarked += original,
                Form::BuildMetadata => drop(unmarked.pop()),
                // The map or the list was printed into a string.
                Form::InCollection | Form::Beside(_) => unmarked += &rest[..length],
            }
            sites.push(*site);
            rest = &rest[length..];
        }
        (unmarked, sites)
    }
}

/// The edit that gives a site this marker. It is `None` if there is no room for one.
fn marking(site: &Site, marker: &str) -> Option<(Edit, Form)> {
    let scalar = &site.scalar;
    let replace = |text: String| Edit::replace(scalar.file, scalar.span, text);
    if site.batch == Batch::Fixed {
        let holder = scalar.holders.last()?;
        let (offset, separator) = holder.opening.as_ref()?;
        let edit = Edit::insert(scalar.file, *offset, format!("\"{marker}\": \"x\"{separator}"));
        return Some((edit, Form::Beside(holder.key.as_deref()?.to_owned())));
    }
    if site.is_version {
        let sign = if scalar.text().contains('+') { '.' } else { '+' };
        return Some((Edit::insert(scalar.file, scalar.end, format!("{sign}{marker}")), Form::BuildMetadata));
    }
    Some(match scalar.value.data() {
        ValueData::Map(_) => (replace(format!("{{\"{marker}\": \"x\"}}")), Form::InCollection),
        ValueData::List(_) => (replace(format!("[\"{marker}\"]")), Form::InCollection),
        ValueData::Scalar(ScalarKind::Null, _) => (replace(format!(" \"{marker}\"")), Form::InText("null".into())),
        ValueData::Scalar(ScalarKind::Number | ScalarKind::Bool, text) => {
            // A value in a string is copied as it is spelled.
            let original = if scalar.string_line.is_some() { text.to_string() } else { respelled(text).into_owned() };
            (replace(marker.into()), Form::InText(original))
        }
        ValueData::Scalar(..) => (Edit::insert(scalar.file, scalar.end, marker), Form::InText(String::new())),
    })
}
