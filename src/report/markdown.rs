//! Markdown for a pull request. All text from files and commits stands in code spans, where nothing is markup, a mention
//! or a link.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::changes::{excerpts, place, why};
use super::{DisplayOptions, Screen, a_few, count};
use crate::base::{parents, shown};
use crate::merge::{Change, Reason};
use crate::resource::printable;
use crate::transaction::Outcome;
use crate::tree::Value;
use crate::unit::FlagChange;

/// GitHub takes 65,536 characters. Tables end here, and what they leave out is counted.
const MOST_BYTES: usize = 58_000;
/// Of one value.
const MOST_CHARACTERS: usize = 200;
/// A change to so many resources is listed once, under this title.
const MANY: usize = 4;
const SHARED: &str = "**In many resources**";

/// Text as a code span on one line.
pub fn code(text: &str) -> String {
    let text = printable(text);
    let text: String = match text.chars().nth(MOST_CHARACTERS) {
        Some(_) => text.chars().take(MOST_CHARACTERS).chain(['…']).collect(),
        None => text.into(),
    };
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let space = if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// A bar ends a cell even within a code span. Readers differ on one after a backslash, so there it becomes an escape.
fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| cell.replace("\\|", "\\\\u{7c}").replace('|', "\\|")).join(" | "))
}

pub struct MarkdownPage<'a> {
    text: String,
    showing: DisplayOptions<'a>,
    /// Where the changes' files are named from.
    dir: &'a str,
    /// Only for a command on many. A change that several of them have is then listed once.
    units: FxHashSet<&'a str>,
}

impl<'a> MarkdownPage<'a> {
    pub fn new(showing: DisplayOptions<'a>, dir: &'a str) -> MarkdownPage<'a> {
        MarkdownPage { text: String::new(), showing, dir, units: FxHashSet::default() }
    }

    pub fn paragraph(&mut self, markdown: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { "\n" }, markdown.trim_end(), "\n"]);
    }

    /// Rows come under their titles. They may fill the page up to a share of its room.
    fn tables(&mut self, heads: &[&str], rows: impl Iterator<Item = (String, Vec<String>)>, share: f32) {
        let (mut rows, mut last) = (rows.peekable(), None);
        while let Some((title, cells)) = rows.next_if(|_| (self.text.len() as f32) < MOST_BYTES as f32 * share) {
            if last.as_ref() != Some(&title) {
                let head = format!("| {} |\n|{}", heads.join(" | "), "---|".repeat(heads.len()));
                [&title, &head].iter().filter(|it| !it.is_empty()).for_each(|it| self.paragraph(it));
                last = Some(title);
            }
            self.text += &row(&cells);
        }
        if rows.peek().is_some() {
            self.paragraph(&format!("… and {} more, which `-o json` lists.", rows.count()));
        }
    }

    /// A table for each resource. A row has the path, our value and theirs, and the reason if the change has one. What is
    /// taken alike in many resources, as a version label is, comes first and once.
    fn listing<'c>(&mut self, heads: &[&str], changes: impl Iterator<Item = (&'c Change, Option<String>)>, share: f32) {
        let row = |(change, reason): (&Change, Option<String>)| {
            let (resource_ref, sides) = (change.resource_ref().within(self.dir), excerpts(self.showing, change));
            let unit = parents(&resource_ref.file).find_map(|dir| self.units.get(dir)).copied();
            let resource_ref = unit.and_then(|dir| resource_ref.below(dir)).unwrap_or(resource_ref);
            // Variants often differ in their namespace.
            let short =
                resource_ref.name.as_ref().filter(|_| unit.is_some()).map(|it| format!("{}/{}", it.kind, it.name));
            let file =
                if resource_ref.name.is_some() { format!(" in {}", code(&resource_ref.file)) } else { String::new() };
            let title = format!("**{}**{file}", code(&short.unwrap_or_else(|| resource_ref.to_string())));
            let may_fold = reason.is_none() && change.values.iter().flatten().all(Value::is_field);
            let values = [sides.ours, sides.theirs].map(|it| it.as_deref().map_or("*absent*".to_owned(), code));
            (title, [code(&place(change))].into_iter().chain(values).chain(reason).collect_vec(), unit, may_fold)
        };
        let rows = changes.map(row).collect_vec();
        let foldable = rows.iter().filter(|(.., may_fold)| *may_fold).map(|(title, cells, ..)| (title, cells));
        let spread = foldable.unique().map(|(_, cells)| cells).counts();
        let mut tables = IndexMap::from([(SHARED, IndexMap::<Vec<String>, IndexSet<&str>>::new())]);
        for (title, cells, unit, _) in &rows {
            let (resources, mut cells) = (spread.get(cells).filter(|&&it| it >= MANY), cells.clone());
            cells[0].extend(resources.map(|it| format!(" in {it} resources")));
            let table = tables.entry(if resources.is_some() { SHARED } else { title }).or_default();
            table.entry(cells).or_default().extend(*unit);
        }
        let rows = tables.into_iter().flat_map(|(title, table)| {
            table.into_iter().map(move |(mut cells, units)| {
                cells.extend((!units.is_empty()).then(|| a_few(&Vec::from_iter(units), |dir| code(shown(dir)))));
                (title.to_owned(), cells)
            })
        });
        let heads = heads.iter().copied().chain((!self.units.is_empty()).then_some("Units")).collect_vec();
        self.tables(&heads, rows, share);
    }

    pub fn changes<'c>(&mut self, changes: impl Iterator<Item = &'c Change>) {
        self.listing(&["Field", "Old", "New"], changes.map(|change| (change, None)), 1.0);
    }

    pub fn print(self, screen: &mut Screen) -> io::Result<()> {
        screen.write_all(self.text.as_bytes())
    }
}

pub fn outcome_markdown(screen: &mut Screen, outcome: &Outcome, showing: DisplayOptions) -> io::Result<()> {
    let (effects, mut page) = (&outcome.effects, MarkdownPage::new(showing, &outcome.dir));
    page.units = effects.units.iter().map(|it| &*it.dir).collect();
    page.paragraph(&format!("## {}", code(&outcome.summary)));
    page.paragraph(&format!("{} taken, {} withheld.", count(effects.made.len(), "change"), effects.withheld.len()));
    let flag = |FlagChange { address, protected }: &FlagChange| {
        format!("- {} {}", if *protected { "Pinned" } else { "Unprotected" }, code(address))
    };
    let notes =
        effects.flags.iter().map(flag).chain(effects.warnings.iter().map(|it| format!("- Warning: {}", code(it))));
    Some(notes.take(20).join("\n")).filter(|it| !it.is_empty()).iter().for_each(|list| page.paragraph(list));

    let units =
        effects.units.iter().sorted_by_key(|it| (it.failure.is_none(), it.withheld == 0, !it.is_changed)).map(|it| {
            let state = it
                .failure
                .as_ref()
                .map_or(it.status().to_owned(), |problem| format!("**failed**: {}", code(&problem.cause)));
            (String::new(), vec![code(shown(&it.dir)), state, it.made.to_string(), it.withheld.to_string()])
        });
    page.tables(&["Unit", "State", "Taken", "Withheld"], units, 0.25);
    if !effects.withheld.is_empty() {
        page.paragraph("### Withheld");
        if effects.can_settle() {
            page.paragraph("Settle each with `git unit take DIR ADDRESS` or `git unit dismiss DIR ADDRESS`.");
        }
        let rows = effects.withheld.iter().map(|(change, reason)| {
            let terms = effects.pin_on(change).filter(|_| *reason == Reason::Pin).and_then(|pin| pin.reason.as_deref());
            let why = terms.map_or(why(*reason).to_owned(), |terms| format!("{}: {}", why(*reason), code(terms)));
            (change, Some(why))
        });
        page.listing(&["Field", "Ours", "Theirs", "Why"], rows, 0.7);
    }
    if !effects.made.is_empty() {
        page.paragraph("### Taken");
        page.changes(effects.made.iter().map(|made| &made.change));
    }
    page.print(screen)
}
