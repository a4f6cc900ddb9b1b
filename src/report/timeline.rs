//! `git unit log`, as text and as Markdown.

use std::io;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::change_listing::ChangeListing;
use super::columns::width;
use super::markdown::{MAX_PAGE_BYTES, MarkdownPage, code};
use super::options::{Detail, DisplayOptions};
use super::screen::{BAD, BOLD, COMMIT, Cell, DIM, PLAIN, Screen};
use super::value_text::is_large;
use super::words::{count, names};
use crate::commands::{LogNote, LoggedChange, Move, Period, Timeline, TimelineEntry};
use crate::merge::Change;

/// A resource that came or went with more fields than this is one row, unless only some of them were asked for.
const MAX_LISTED_FIELDS: usize = 8;
/// A commit that moves more files than this has the others counted.
const MAX_LISTED_MOVES: usize = 5;

/// Prints each commit, and below it its changes under their resources.
pub fn timeline(screen: &mut Screen, timeline: &Timeline, options: DisplayOptions) -> io::Result<()> {
    let file_name = |file: &str| options.repo.relative_path(file);
    for sentence in summary(timeline) {
        screen.line(&sentence, DIM)?;
    }
    screen.print_in_parallel(&timeline.entries, |screen, entry| {
        screen.blank()?;
        print_commit(screen, entry)?;
        for note in &entry.notes {
            screen.line(&format!("  warning: {}", describe_note(note, file_name, str::to_owned)), BAD)?;
        }
        for sentence in moves(entry, options, file_name, str::to_owned) {
            screen.line(&format!("  {sentence}"), PLAIN)?;
        }
        ChangeListing::of(options, "", listed_changes(entry, options)).print_body(screen, options)?;
        other_files(entry, options, file_name).map_or(Ok(()), |sentence| screen.line(&format!("  {sentence}"), DIM))
    })
}

/// The subject is never cut. If it does not fit beside the author, it gets a line of its own.
fn print_commit(screen: &mut Screen, entry: &TimelineEntry) -> io::Result<()> {
    let commit = &entry.commit;
    let (time, id, author) =
        (local_time(entry.landed), format!("  {}  ", commit.id.short()), format!("{}  ", commit.author));
    let fits = screen.fits(width(&time) + width(&id) + width(&author) + width(&commit.summary));
    let subject = Cell::new(if fits { &commit.summary } else { "" }, BOLD);
    screen.row(&[Cell::new(&time, BOLD), Cell::new(&id, COMMIT), Cell::plain(&author), subject])?;
    if !fits {
        screen.line(&format!("  {}", commit.summary), BOLD)?;
    }
    landing(entry).map_or(Ok(()), |sentence| screen.line(&format!("  {sentence}"), DIM))
}

/// Prints a section for each commit.
pub fn timeline_markdown(screen: &mut Screen, timeline: &Timeline, options: DisplayOptions) -> io::Result<()> {
    let mut page = MarkdownPage::new(options, "");
    page.paragraph(&summary(timeline).join(" "));
    page.sections(&timeline.entries, MAX_PAGE_BYTES, |page, entry| {
        let commit = &entry.commit;
        page.paragraph(&format!("### {} {}", local_time(entry.landed), code(&commit.summary)));
        let landing = landing(entry).unwrap_or_default();
        page.paragraph(&format!("{} by {}. {landing}", code(&commit.id.short()), code(&commit.author)));
        for note in &entry.notes {
            page.paragraph(&format!("**Warning:** {}.", describe_note(note, code, code)));
        }
        let moves = moves(entry, options, code, code);
        if !moves.is_empty() {
            page.paragraph(&moves.iter().map(|sentence| format!("- {sentence}")).join("\n"));
        }
        page.changes(listed_changes(entry, options));
        if let Some(sentence) = other_files(entry, options, code) {
            page.paragraph(&sentence);
        }
    });
    page.print(screen)
}

/// The first sentences. They say how the dates were read, and what is left out.
fn summary(timeline: &Timeline) -> Vec<String> {
    let Period { since, until } = timeline.period;
    let bound = |word: &str, time: Option<Timestamp>| {
        time.map_or(String::new(), |time| format!(" {word} {}", local_time(time)))
    };
    let period = bound("since", since) + &bound("until", until);
    let mut sentences = vec![match timeline.entries.len() {
        0 => format!("No field changed{period}."),
        commits => format!("{}{period}, newest first. Times are {}.", count(commits, "commit"), zone_name()),
    }];
    if timeline.passed_over > 0 {
        sentences.push(format!("Left out, as skipped or ignored: {}.", count(timeline.passed_over, "commit")));
    }
    if timeline.with_only_other_files > 0 {
        let commits = count(timeline.with_only_other_files, "commit");
        sentences.push(format!("Left out, with changes only to files that are not configuration: {commits}."));
    }
    sentences
}

/// All times are in the user's zone, so that they compare with each other and with an alert's.
fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

fn zone_name() -> String {
    TimeZone::system().iana_name().map_or("local".to_owned(), |name| format!("in {name}"))
}

/// How a commit reached the branch, unless it was simply made there.
fn landing(entry: &TimelineEntry) -> Option<String> {
    let written = entry.commit.timestamp().map(local_time).filter(|written| *written != local_time(entry.landed));
    let sentences = [
        written.map(|time| format!("Written {time}.")),
        entry.merged_by.map(|merge| format!("Merged by {}.", merge.short())),
        (entry.is_merge && !entry.changes.is_empty()).then(|| "The merge itself made these changes.".to_owned()),
    ];
    Some(sentences.into_iter().flatten().join(" ")).filter(|text| !text.is_empty())
}

/// Each change, and after a resource that came or went, its fields if they are few or were asked for.
fn listed_changes<'a>(entry: &'a TimelineEntry, options: DisplayOptions) -> impl Iterator<Item = &'a Change> + use<'a> {
    let detail = options.detail;
    entry.changes.iter().flat_map(move |LoggedChange { change, fields, field_count }| {
        let is_narrowed = fields.len() < *field_count;
        // The row of a very small resource spells it out.
        let has_few = fields.len() <= MAX_LISTED_FIELDS && change.values.first().is_some_and(is_large);
        let lists_fields = detail == Detail::Full || is_narrowed || has_few;
        let inside = fields.iter().filter(move |field| lists_fields && field.field_path.depth() > 0);
        std::iter::once(change).chain(inside)
    })
}

fn moves(
    entry: &TimelineEntry,
    options: DisplayOptions,
    file_name: impl Fn(&str) -> String,
    quoted: fn(&str) -> String,
) -> Vec<String> {
    let describe = |Move { from, to, is_whole_file }: &Move| {
        let resource = if *is_whole_file { String::new() } else { format!("{} from ", quoted(&to.to_string())) };
        format!("Moved {resource}{} → {}", file_name(&from.file), file_name(&to.file))
    };
    let limit = if options.detail == Detail::Full { usize::MAX } else { MAX_LISTED_MOVES };
    let mut sentences = entry.moves.iter().take(limit).map(describe).collect_vec();
    if entry.moves.len() > limit {
        sentences.push(format!("… and {}, which --verbose lists", count(entry.moves.len() - limit, "more move")));
    }
    sentences
}

fn other_files(entry: &TimelineEntry, options: DisplayOptions, file_name: impl Fn(&str) -> String) -> Option<String> {
    let files = &entry.other_files;
    (!files.is_empty())
        .then(|| format!("Also changed, and not configuration: {}.", names(files, options.detail, file_name)))
}

/// A note as the text of a warning. A parser's message goes through `quoted`.
pub(super) fn describe_note(note: &LogNote, file_name: impl Fn(&str) -> String, quoted: fn(&str) -> String) -> String {
    match note {
        LogNote::Unparsed { file, why } => {
            format!("{} does not parse, so it is compared by line ({})", file_name(file), quoted(&why.to_string()))
        }
        LogNote::ParentUnparsed { file, compared_with: Some(commit) } => {
            format!("{} did not parse before, so it is compared with {}", file_name(file), commit.short())
        }
        LogNote::ParentUnparsed { file, compared_with: None } => {
            format!("{} did not parse before, so it is compared by line", file_name(file))
        }
        LogNote::Boundary => "this shallow clone ends here, so this and earlier changes are unknown".to_owned(),
    }
}
