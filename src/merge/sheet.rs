//! A YAML file as pieces of text, so that objects can be cut from it and pasted into it with their comments.
//!
//! Between files, an object's text starts in the first column, has no `---`, and ends its lines with `\n`.

use crate::base::Blob;
use crate::format::{Entry, ParsedText, Span};
use crate::resource::ParsedFile;

pub struct Sheet<'a> {
    file: &'a ParsedFile,
    source: &'a ParsedText,
    documents: Vec<Document>,
    /// What follows the last document.
    foot: &'a str,
}

struct Document {
    has_marker: bool,
    body: Body,
}

enum Body {
    Text(String),
    List(List),
}

/// A `kind: List` in block style, or an empty one.
struct List {
    /// Up to the colon of `items:`.
    before: String,
    /// The rest of that line.
    line: String,
    /// What its dashes are indented by.
    indent: String,
    /// What was pasted before the first item, and after each.
    pasted: Vec<String>,
    items: Vec<String>,
    after: String,
    /// It stays, as `items: []`, when it has lost all its items.
    keeps_shell: bool,
}

fn with_gap(entry: &Entry) -> Span {
    Span::new(entry.gap.start, entry.notes.end)
}

fn items_of(document: &Entry) -> Option<&Entry> {
    let entries = Some(&document.node).filter(|node| node.is_block_collection())?.entries();
    entries.iter().rfind(|entry| entry.key.as_deref() == Some("items"))
}

impl List {
    fn of(source: &ParsedText, document: &Entry) -> Option<List> {
        let owner = items_of(document)?;
        let text = |start: usize, end: usize| source.at(Span::new(start, end)).to_owned();
        let items = owner.node.entries();
        let (line, indent, end) = match items.first().zip(items.last()) {
            Some(_) if !owner.node.is_block_collection() => return None,
            Some((first, last)) => (text(owner.head.end, first.gap.start), first.indent, last.notes.end),
            None => (text(owner.node.span.end, owner.eol.end), owner.indent, owner.eol.end),
        };
        Some(List {
            before: text(document.gap.start, owner.head.end),
            line,
            indent: source.at(indent).to_owned(),
            pasted: vec![String::new(); items.len() + 1],
            items: items.iter().map(|item| source.at(with_gap(item)).to_owned()).collect(),
            after: text(end, document.notes.end),
            keeps_shell: true,
        })
    }

    fn text(&self) -> String {
        let items: String = itertools::interleave(&self.pasted, &self.items).map(String::as_str).collect();
        match (items.is_empty(), self.keeps_shell) {
            (true, false) => String::new(),
            (is_empty, _) => {
                [&*self.before, if is_empty { " []" } else { "" }, &self.line, &items, &self.after].concat()
            }
        }
    }
}

/// A document's or an item's text as it goes between files.
fn lifted(source: &ParsedText, entry: &Entry) -> String {
    let first = entry.node.entries().first().filter(|_| entry.node.is_block_collection());
    let depth = source.column_of(first.map_or(entry.node.span.start, |first| first.head.start)) - 1;
    let (above, head) = (source.at(Span::new(entry.gap.start, entry.head.start)), source.at(entry.head));
    let below = source.at(Span::new(entry.head.end, entry.notes.end));
    // The head goes, and its line too if nothing else is on it.
    let text = match below.split_once('\n') {
        Some((rest, below)) if rest.trim().is_empty() => [above.trim_end_matches(' '), below].concat(),
        _ => [above, &" ".repeat(head.len()), below].concat(),
    };
    let outdent = |line: &str| {
        let spaces = line.len() - line.trim_start_matches(' ').len();
        format!("{}\n", &line[spaces.min(depth)..])
    };
    text.lines().skip_while(|line| line.trim().is_empty()).map(outdent).collect()
}

impl<'a> Sheet<'a> {
    pub fn of(file: &'a ParsedFile) -> Option<Self> {
        let source = file.parsed()?;
        let entries = source.root.entries();
        let document = |entry: &Entry| Document {
            has_marker: !entry.head.is_empty(),
            body: Body::Text(source.at(with_gap(entry)).to_owned()),
        };
        let foot = source.at(Span::new(entries.last().map_or(0, |last| last.notes.end), source.text.len()));
        Some(Sheet { file, source, documents: entries.iter().map(document).collect(), foot })
    }

    /// An empty file that is named and saved as `model` is.
    pub fn blank(model: &'a ParsedFile) -> Option<Self> {
        Some(Sheet { file: model, source: model.parsed()?, documents: Vec::new(), foot: "" })
    }

    fn list(&mut self, document: usize) -> Option<&mut List> {
        let body = &mut self.documents.get_mut(document)?.body;
        if let Body::Text(_) = body {
            *body = Body::List(List::of(self.source, self.source.root.entries().get(document)?)?);
        }
        if let Body::List(list) = body { Some(list) } else { None }
    }

    /// Takes out a document, or one of its items.
    pub fn cut(&mut self, document: usize, item: Option<usize>, keeps_shell: bool) -> Option<String> {
        let entry = self.source.root.entries().get(document)?;
        let Some(item) = item else {
            self.documents.get_mut(document)?.body = Body::Text(String::new());
            return Some(lifted(self.source, entry));
        };
        let list = self.list(document)?;
        list.items.get_mut(item)?.clear();
        list.keeps_shell = keeps_shell;
        Some(lifted(self.source, items_of(entry)?.node.entries().get(item)?))
    }

    pub fn add_document(&mut self, text: &str) {
        self.documents.push(Document { has_marker: false, body: Body::Text(text.replace('\n', self.source.eol())) });
    }

    /// Adds a copy of another file's List without its items, and gives its position.
    pub fn add_list(&mut self, source: &ParsedText, document: usize) -> Option<usize> {
        let entry = source.root.entries().get(document)?;
        let list = List { items: Vec::new(), ..List::of(source, entry)? };
        self.documents.push(Document { has_marker: !entry.head.is_empty(), body: Body::List(list) });
        Some(self.documents.len() - 1)
    }

    pub fn add_item(&mut self, document: usize, after: Option<usize>, text: &str) -> Option<()> {
        let eol = self.source.eol();
        let list = self.list(document)?;
        let out = list.pasted.get_mut(after.map_or(0, |item| item + 1))?;
        let first = text.lines().position(|line| !matches!(line.trim_start().chars().next(), None | Some('#')))?;
        for (number, line) in text.lines().enumerate() {
            let dash = match number.cmp(&first) {
                std::cmp::Ordering::Less => "",
                std::cmp::Ordering::Equal => "- ",
                std::cmp::Ordering::Greater => "  ",
            };
            out.extend(if line.is_empty() { ["", "", "", eol] } else { [&list.indent, dash, line, eol] });
        }
        Some(())
    }

    /// None if nothing is left of it.
    pub fn file(&self) -> Option<ParsedFile> {
        let mut out = String::new();
        for Document { has_marker, body } in &self.documents {
            let text = match body {
                Body::Text(text) => text.clone(),
                Body::List(list) => list.text(),
            };
            if !has_marker && !text.is_empty() && !out.is_empty() {
                out.extend(["---", self.source.eol()]);
            }
            out.push_str(&text);
        }
        out.push_str(self.foot);
        let blob = Blob { mode: self.file.blob.mode, ..Blob::file(ParsedText::encode(&out, self.source.bom, false)) };
        (!out.trim().is_empty()).then(|| ParsedFile::parse_as(self.file.format, &self.file.path, blob))
    }
}
