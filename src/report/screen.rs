//! Standard output, with Git's pager and colour settings.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::columns::{cut_end, width};
use crate::git::Repo;
use crate::resource::{is_hidden, load_generator_files, printable};

/// Ordinary text.
pub const PLAIN: Style = Style::new();
/// Headings.
pub const BOLD: Style = Style::new().bold();
/// Dates, summaries and hints.
pub const DIM: Style = Style::new().dimmed();
/// A commit's id.
pub const COMMIT: Style = AnsiColor::Yellow.on_default();
/// A field's value.
pub const VALUE: Style = AnsiColor::Cyan.on_default();
/// A state that needs no action.
pub const GOOD: Style = AnsiColor::Green.on_default();
/// A deletion, or a state that needs action.
pub const BAD: Style = AnsiColor::Red.on_default();
/// The mark of an override or a pin.
pub const OURS: Style = AnsiColor::Magenta.on_default();

/// The buffer is written out when it reaches this size.
const BUFFER_BYTES: usize = 1 << 16;
/// How many parts [`Screen::print_in_parallel`] holds in memory at a time.
const PARTS_PER_BATCH: usize = 256;

/// Where a report is printed. Call [`Screen::finish`] at the end, or the last lines are lost.
pub struct Screen {
    /// What is not written yet.
    buffer: Vec<u8>,
    /// Standard output or the pager's input. `None` for a screen that only collects text in its buffer.
    out: Option<Box<dyn Write + Send>>,
    pager: Option<Child>,
    has_color: bool,
    /// The terminal's columns, or `None` if lines may be of any length.
    pub width: Option<usize>,
    pub reader: Reader,
}

/// Who reads a screen.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// The output goes to a terminal, or to the pager that Git has started.
    Person,
    /// It goes to a pipe or a file.
    Program,
}

/// A part of a line, in one style.
pub struct Cell<'a> {
    text: &'a str,
    style: Style,
    width: Option<usize>,
}

impl<'a> Cell<'a> {
    /// A cell that is as wide as its text.
    pub fn new(text: &'a str, style: Style) -> Cell<'a> {
        Cell { text, style, width: None }
    }

    /// A cell in the [`PLAIN`] style.
    pub fn plain(text: &'a str) -> Cell<'a> {
        Cell::new(text, PLAIN)
    }

    /// The same cell, padded or cut to so many columns. With `None` it is as wide as its text.
    pub fn width(self, columns: impl Into<Option<usize>>) -> Cell<'a> {
        Cell { width: columns.into(), ..self }
    }
}

impl Screen {
    /// Standard output. It has colour only if a repository's settings ask for it.
    pub fn new(repo: Option<&Repo>) -> Screen {
        let allows_color = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let has_color = allows_color && repo.is_some_and(|repo| repo.wants_color(io::stdout().is_terminal()));
        let is_watched =
            io::stdout().is_terminal() || std::env::var_os("GIT_PAGER_IN_USE").is_some_and(|on| on == "true");
        Screen {
            buffer: Vec::new(),
            out: Some(Box::new(io::stdout())),
            pager: None,
            has_color,
            width: terminal_width(),
            reader: if is_watched { Reader::Person } else { Reader::Program },
        }
    }

    /// Git's pager if standard output is a terminal, and else standard output.
    pub fn paged(repo: &Repo) -> Screen {
        let mut screen = Screen::new(Some(repo));
        if io::stdout().is_terminal() {
            screen.pager = repo.pager().and_then(|pager| start_pager(&pager));
        }
        if let Some(input) = screen.pager.as_mut().and_then(|pager| pager.stdin.take()) {
            screen.out = Some(Box::new(input));
        }
        screen
    }

    /// Whether a line of so many columns fits.
    pub fn fits(&self, columns: usize) -> bool {
        self.width.is_none_or(|width| columns <= width)
    }

    /// Prints cells as one line, with control characters escaped and no spaces at its end.
    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        let start = self.buffer.len();
        for cell in cells {
            self.push_cell(cell)?;
        }
        let length = self.buffer[start..].trim_ascii_end().len();
        self.buffer.truncate(start + length);
        self.write_all(b"\n")
    }

    /// Prints cells and then a line of a file, which keeps its tabs and the spaces at its end.
    pub fn row_with_text(&mut self, cells: &[Cell], text: &str, style: Style) -> io::Result<()> {
        for cell in cells {
            self.push_cell(cell)?;
        }
        for (position, part) in text.split('\t').enumerate() {
            self.buffer.extend((position > 0).then_some(b'\t'));
            self.push_cell(&Cell::new(part, style))?;
        }
        self.write_all(b"\n")
    }

    fn push_cell(&mut self, cell: &Cell) -> io::Result<()> {
        let escaped = printable(cell.text);
        let mut text = Cow::Borrowed(&*escaped);
        let mut padding = 0;
        if let Some(columns) = cell.width {
            let mut used = width(&text);
            if used > columns {
                text = cut_end(&escaped, columns);
                used = width(&text);
            }
            padding = columns.saturating_sub(used);
        }
        if self.has_color && !text.trim_start().is_empty() {
            write!(self.buffer, "{style}{text}{style:#}", style = cell.style)?;
        } else {
            self.buffer.extend(text.as_bytes());
        }
        self.buffer.resize(self.buffer.len() + padding, b' ');
        Ok(())
    }

    /// Prints a line in one style.
    pub fn line(&mut self, text: &str, style: Style) -> io::Result<()> {
        self.row(&[Cell::new(text, style)])
    }

    /// Prints an empty line.
    pub fn blank(&mut self) -> io::Result<()> {
        self.row(&[])
    }

    /// Runs `print_part` for the parts on every core, and prints their text in order.
    pub fn print_in_parallel<T: Sync>(
        &mut self,
        parts: &[T],
        print_part: impl Fn(&mut Screen, &T) -> io::Result<()> + Sync,
    ) -> io::Result<()> {
        let (has_color, width, reader) = (self.has_color, self.width, self.reader);
        let text_of = |part: &T| -> io::Result<Vec<u8>> {
            let mut collector = Screen { buffer: Vec::new(), out: None, pager: None, has_color, width, reader };
            print_part(&mut collector, part)?;
            Ok(std::mem::take(&mut collector.buffer))
        };
        for batch in parts.chunks(PARTS_PER_BATCH) {
            let texts: Vec<_> = batch.par_iter().with_max_len(1).map(text_of).collect();
            for text in texts {
                self.write_all(&text?)?;
            }
        }
        Ok(())
    }

    /// A writer for JSON and for our own YAML. It escapes the control characters that those formats let through.
    pub fn data(&mut self) -> impl Write {
        EscapingWriter(self)
    }

    /// Prints a value as indented JSON.
    pub fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(self.data(), value)?;
        self.blank()
    }

    /// Writes what is left, and waits until the user has left the pager.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend(bytes);
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(out) = &mut self.out else { return Ok(()) };
        out.write_all(self.buffer.drain(..).as_slice())?;
        out.flush()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // The pager does not end until its input is closed.
        self.out = None;
        if let Some(pager) = &mut self.pager {
            let _ = pager.wait();
        }
    }
}

/// Runs `work`, and meanwhile asks Git what printing its result will need to know. That saves a quick command a
/// tenth of its time.
pub fn while_preparing_to_print<T>(repo: &Repo, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            repo.wants_color(io::stdout().is_terminal());
            load_generator_files();
        });
        work()
    })
}

fn terminal_width() -> Option<usize> {
    if let Some(columns @ 1..) = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()) {
        return Some(columns);
    }
    let (terminal_size::Width(columns), _) = terminal_size::terminal_size_of(io::stdout())?;
    Some(columns.into())
}

/// Starts the pager as Git does: through the shell, and with Git's defaults for `less` and `lv`.
fn start_pager(pager: &str) -> Option<Child> {
    let defaults = [("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
    let started = Command::new("sh").args(["-c", pager]).envs(defaults).stdin(Stdio::piped()).spawn();
    started.inspect_err(|error| tracing::debug!(%error, "printing without the pager, which did not start")).ok()
}

/// Writes the control characters above ASCII as `\uXXXX`. JSON lets a string hold them as they are.
struct EscapingWriter<W>(W);

impl<W: Write> Write for EscapingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(bytes);
        }
        for chunk in bytes.utf8_chunks() {
            for c in chunk.valid().chars() {
                if c >= '\x7f' && is_hidden(c) {
                    write!(self.0, "\\u{:04x}", c as u32)?
                } else {
                    write!(self.0, "{c}")?
                }
            }
            self.0.write_all(chunk.invalid())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Prints plain lines on standard output.
pub fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
    let mut screen = Screen::new(None);
    for line in lines {
        screen.line(line.as_ref(), PLAIN)?;
    }
    screen.finish()
}

/// Prints a file's bytes on standard output, with nothing escaped.
pub fn bytes(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes)?;
    io::stdout().flush()
}
