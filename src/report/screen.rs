//! Standard output, with Git's pager and colour settings.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::git::Repo;
use crate::resource::{is_hidden, is_plain, printable};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const COMMIT: Style = AnsiColor::Yellow.on_default();
pub const VALUE: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const OURS: Style = AnsiColor::Magenta.on_default();

pub struct Screen {
    /// What is not written yet.
    buffer: Vec<u8>,
    /// None for a part that is being drawn apart.
    out: Option<Box<dyn Write + Send>>,
    pager: Option<Child>,
    color: bool,
    /// None where lines may be of any length.
    pub width: Option<usize>,
}

/// A part of a line, and how many columns it is padded or cut to.
pub struct ScreenCell<'a>(pub &'a str, pub Style, pub Option<usize>);

impl Screen {
    pub fn new(repo: Option<&Repo>) -> Screen {
        let is_terminal = io::stdout().is_terminal();
        let columns = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).filter(|&columns| columns > 0);
        let width = columns.or_else(|| Some(terminal_size::terminal_size_of(io::stdout())?.0.0.into()));
        let color = std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
            && repo.is_some_and(|repo| repo.wants_color(is_terminal));
        Screen { buffer: Vec::new(), out: Some(Box::new(io::stdout())), pager: None, color, width }
    }

    pub fn paged(repo: &Repo) -> Screen {
        let mut screen = Screen::new(Some(repo));
        let Some(pager) = io::stdout().is_terminal().then(|| repo.pager()).flatten() else { return screen };
        let mut command = Command::new("sh");
        let unset = [("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
        screen.pager = command.args(["-c", &pager]).envs(unset).stdin(Stdio::piped()).spawn().ok();
        if let Some(input) = screen.pager.as_mut().and_then(|pager| pager.stdin.take()) {
            screen.out = Some(Box::new(input));
        }
        screen
    }

    pub fn row(&mut self, cells: &[ScreenCell]) -> io::Result<()> {
        let start = self.buffer.len();
        for ScreenCell(text, style, columns) in cells {
            let text = printable(text);
            let text = columns.map_or(Cow::Borrowed(&*text), |columns| cut_end(&text, columns));
            match self.color && !text.trim_start().is_empty() {
                true => write!(self.buffer, "{style}{text}{style:#}")?,
                false => self.buffer.extend(text.as_bytes()),
            }
            self.buffer
                .resize(self.buffer.len() + columns.map_or(0, |columns| columns.saturating_sub(width(&text))), b' ');
        }
        self.buffer.truncate(start + self.buffer[start..].trim_ascii_end().len());
        self.write_all(b"\n")
    }

    /// Draws the parts on every core, and prints them in order.
    pub fn parts<T: Sync>(
        &mut self,
        parts: &[T],
        draw: impl Fn(&mut Screen, &T) -> io::Result<()> + Sync,
    ) -> io::Result<()> {
        let (color, width) = (self.color, self.width);
        let draft = |part: &T| {
            let mut draft = Screen { buffer: Vec::new(), out: None, pager: None, color, width };
            draw(&mut draft, part).map(|()| std::mem::take(&mut draft.buffer))
        };
        let batches = parts.chunks(256).map(|parts| parts.par_iter().with_max_len(1).map(draft).collect::<Vec<_>>());
        batches.flatten().try_for_each(|bytes| self.write_all(&bytes?))
    }

    pub fn line(&mut self, text: &str, style: Style) -> io::Result<()> {
        self.row(&[ScreenCell(text, style, None)])
    }

    pub fn blank(&mut self) -> io::Result<()> {
        self.row(&[])
    }

    /// For JSON and for our own YAML.
    pub fn data(&mut self) -> impl Write {
        Escaping(self)
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(self.data(), value)?;
        self.blank()
    }

    /// Waits until the user has left the pager.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend(bytes);
        if self.buffer.len() >= 1 << 16 {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(out) = &mut self.out else { return Ok(()) };
        out.write_all(self.buffer.drain(..).as_slice()).and_then(|()| out.flush())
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
        self.out = None;
        let _ = self.pager.as_mut().map(Child::wait);
    }
}

/// In columns, as it will be printed.
pub fn width(text: &str) -> usize {
    if is_plain(text) {
        text.len()
    } else {
        text.split('…').map(|part| if is_plain(part) { part.len() } else { printable(part).width() } + 1).sum::<usize>()
            - 1
    }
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
