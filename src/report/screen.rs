//! Standard output, with Git's pager and colour settings.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::git::Repo;
use crate::resource::{is_hidden, printable};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const COMMIT: Style = AnsiColor::Yellow.on_default();
pub const VALUE: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const OURS: Style = AnsiColor::Magenta.on_default();

pub struct Screen {
    out: BufWriter<Box<dyn Write>>,
    pager: Option<Child>,
    color: bool,
    /// None where lines may be of any length.
    pub width: Option<usize>,
}

/// A part of a line, and how many columns it is padded or cut to.
pub struct Cell<'a>(pub &'a str, pub Style, pub Option<usize>);

impl Screen {
    pub fn new(repo: Option<&Repo>) -> Screen {
        let is_terminal = io::stdout().is_terminal();
        let columns = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).filter(|&columns| columns > 0);
        let width = columns.or_else(|| Some(terminal_size::terminal_size_of(io::stdout())?.0.0.into()));
        let color = std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
            && repo.is_some_and(|repo| repo.wants_color(is_terminal));
        Screen { out: BufWriter::with_capacity(1 << 16, Box::new(io::stdout())), pager: None, color, width }
    }

    pub fn paged(repo: &Repo) -> Screen {
        let mut screen = Screen::new(Some(repo));
        let Some(pager) = io::stdout().is_terminal().then(|| repo.pager()).flatten() else { return screen };
        let mut command = Command::new("sh");
        let unset = [("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
        screen.pager = command.args(["-c", &pager]).envs(unset).stdin(Stdio::piped()).spawn().ok();
        if let Some(input) = screen.pager.as_mut().and_then(|pager| pager.stdin.take()) {
            screen.out = BufWriter::new(Box::new(input));
        }
        screen
    }

    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        // Padding is owed until something follows it, so no line ends in spaces.
        let mut owed = 0;
        for Cell(text, style, columns) in cells {
            let text = printable(text);
            let text = columns.map_or(Cow::Borrowed(&*text), |columns| cut_end(&text, columns));
            if !text.trim_start().is_empty() {
                let style = if self.color { *style } else { PLAIN };
                write!(self.out, "{:owed$}{style}{text}{style:#}", "", owed = owed.min(u16::MAX.into()))?;
                owed = 0;
            } else {
                owed += text.len();
            }
            owed += columns.map_or(0, |columns| columns.saturating_sub(width(&text)));
        }
        self.out.write_all(b"\n")
    }

    pub fn line(&mut self, text: &str, style: Style) -> io::Result<()> {
        self.row(&[Cell(text, style, None)])
    }

    pub fn blank(&mut self) -> io::Result<()> {
        self.row(&[])
    }

    /// For JSON and for our own YAML.
    pub fn data(&mut self) -> impl Write {
        Escaping(&mut self.out)
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(self.data(), value)?;
        self.blank()
    }

    /// Waits until the user has left the pager.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// JSON lets a string hold the control characters above ASCII as they are. This escapes them too.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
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

impl Drop for Screen {
    fn drop(&mut self) {
        self.out = BufWriter::new(Box::new(io::sink()));
        let _ = self.pager.as_mut().map(Child::wait);
    }
}

/// In columns, as it will be printed.
pub fn width(text: &str) -> usize {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) { text.len() } else { printable(text).width() }
}

fn take_columns(chars: impl Iterator<Item = char>, columns: usize) -> impl Iterator<Item = char> {
    chars.scan(0, move |used, c| {
        *used += c.width().unwrap_or(0);
        (*used <= columns).then_some(c)
    })
}

fn cut_end(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        text.into()
    } else {
        take_columns(text.chars(), columns.saturating_sub(1)).chain(['…']).collect()
    }
}

/// Keeps both ends, since paths and images differ at their ends.
pub fn cut_middle(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return text.into();
    }
    let (text, start) = (printable(text), columns.saturating_sub(1) * 2 / 5);
    let end: Vec<char> = take_columns(text.chars().rev(), columns.saturating_sub(start + 1)).collect();
    take_columns(text.chars(), start).chain(['…']).chain(end.into_iter().rev()).collect()
}

pub fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
    let mut screen = Screen::new(None);
    lines.into_iter().try_for_each(|line| screen.line(line.as_ref(), PLAIN))?;
    screen.finish()
}

/// A file, as it is.
pub fn bytes(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
}
