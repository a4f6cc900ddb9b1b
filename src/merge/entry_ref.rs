//! An entry as one side has it. An entry is a key with its value, an item of a list, or a document of a file.

use std::rc::Rc;

use crate::format::{Collection, Entry, Node, NodeForm, ParsedText, Span, Style};
use crate::resource::ParsedFile;
use crate::tree::{Side, Value};

/// An entry, with the file that it is in.
#[derive(Clone)]
pub struct EntryRef<'a> {
    pub side: Side,
    pub file: &'a ParsedFile,
    pub parsed: &'a ParsedText,
    /// The position, in the file, of the document that it is or is in.
    pub document: usize,
    pub entry: &'a Entry,
    /// The style of the collection that it is in.
    pub style: Style,
    /// What its key or dash is indented by, or would be on a line of its own.
    pub indent: Rc<str>,
}

/// Where a value stands in relation to its key or dash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValuePlacement {
    /// It is a block collection on the lines below.
    Below,
    /// It is a block collection that starts beside a dash, as in `- name: app`.
    BesideDash,
    /// It is a scalar or is in brackets, and starts on the same line.
    Inline,
    /// It is a null that is not written.
    Omitted,
}

/// A part of one side's text, with what the writer must know to indent it anew.
#[derive(Clone)]
pub struct Excerpt<'a> {
    pub side: Side,
    pub text: &'a str,
    /// The indentation that its lines have from the place where it stands.
    pub indent: Rc<str>,
    pub starts_line: bool,
}

impl<'a> Excerpt<'a> {
    pub fn empty(side: Side) -> Self {
        Excerpt { side, text: "", indent: Rc::default(), starts_line: true }
    }

    /// Whether both have the same text at the same indentation.
    pub fn is_written_like(&self, other: &Excerpt) -> bool {
        self.text == other.text && self.indent == other.indent && self.starts_line == other.starts_line
    }

    /// Each line with its line end, and without the indentation. A line that is empty, or is indented less, is given
    /// whole and marked with `false`.
    pub fn unindented_lines(&self) -> impl Iterator<Item = (bool, &'a str)> {
        self.text.split_inclusive('\n').enumerate().map(|(number, line)| match line.strip_prefix(&*self.indent) {
            Some(rest) if (self.starts_line || number > 0) && !matches!(rest, "\n" | "\r\n") => (true, rest),
            _ => (false, line),
        })
    }
}

impl<'a> EntryRef<'a> {
    /// A file's document. It is `None` if the file has no such document, or is not read as data.
    pub fn of_document(side: Side, file: &'a ParsedFile, document: usize) -> Option<Self> {
        let parsed = file.parsed()?;
        let entry = parsed.root.entries().get(document)?;
        Some(EntryRef { side, file, parsed, document, entry, style: Style::Stream, indent: "".into() })
    }

    pub fn text(&self, span: Span) -> &'a str {
        self.parsed.at(span)
    }

    /// A part of this entry's text.
    pub fn excerpt(&self, span: Span) -> Excerpt<'a> {
        let starts_line = span.start() == 0 || self.parsed.text.as_bytes().get(span.start() - 1) == Some(&b'\n');
        Excerpt { side: self.side, text: self.text(span), indent: self.indent.clone(), starts_line }
    }

    pub fn node(&self) -> &'a Node {
        &self.entry.node
    }

    /// Its value, with aliases and merge keys as they are written.
    pub fn written(&self) -> &'a Value {
        &self.entry.node.written
    }

    /// Its value, if that is a map or a list.
    pub fn collection(&self) -> Option<&'a Collection> {
        self.node().collection()
    }

    /// Whether its value is a map or a list whose entries can be added, removed and replaced one by one.
    pub fn is_editable_collection(&self) -> bool {
        self.collection().is_some_and(|collection| !collection.is_unspliceable)
    }

    /// The `&name` before its value.
    pub fn anchor(&self) -> Option<&'a str> {
        self.node().anchor().map(|anchor| self.text(anchor))
    }

    /// The lines below the header of a block scalar. The span is empty for any other value.
    pub fn block_body(&self) -> Span {
        match self.node().form {
            NodeForm::Block { body } => body,
            _ => Span::empty(self.node().span.end()),
        }
    }

    /// Whether its value is a YAML block scalar with the header `>`, whose line breaks read as spaces.
    pub fn is_folded(&self) -> bool {
        self.text(self.node().span).starts_with('>')
    }

    /// Whether its value is a string that holds configuration.
    pub fn is_embedded(&self) -> bool {
        self.collection().is_none() && self.node().data_tree.get().is_some()
    }

    /// Whether its value is an HCL block, or a list of them.
    pub fn has_blocks(&self) -> bool {
        self.node().is_hcl_block() || self.node().is_hcl_block_list()
    }

    /// The whole lines on which it is written, without the comments above and below.
    pub fn lines(&self) -> &'a str {
        let text = &self.parsed.text;
        let start = text[..self.entry.head.start()].rfind('\n').map_or(0, |line_end| line_end + 1);
        let end = self.node().span.end().max(self.block_body().end());
        self.text(Span::new(start, text[end..].find('\n').map_or(text.len(), |rest| end + rest)))
    }

    /// All the text that spells its value.
    pub fn spelling(&self) -> [&'a str; 3] {
        [self.entry.props, self.node().span, self.block_body()].map(|span| self.text(span))
    }

    pub fn placement(&self) -> ValuePlacement {
        let node = self.node();
        if node.is_section() {
            return ValuePlacement::Below;
        }
        // In a large file, asking for entries may have them parsed.
        let first_in_block = if node.is_block_collection() { node.entries().first() } else { None };
        match first_in_block {
            Some(first) if first.starts_line => ValuePlacement::Below,
            Some(_) => ValuePlacement::BesideDash,
            _ if node.span.is_empty() => ValuePlacement::Omitted,
            _ => ValuePlacement::Inline,
        }
    }

    /// The indentation of the entries of its value.
    pub fn inner_indent(&self) -> Rc<str> {
        let entries = self.node().entries();
        if let Some(entry) = entries.iter().find(|entry| entry.starts_line) {
            return self.text(entry.first_indent()).into();
        }
        match entries.first() {
            Some(first) if self.node().is_block_collection() => {
                let before_first = self.parsed.text[..first.head.start()].rsplit('\n').next().unwrap_or("");
                " ".repeat(before_first.len()).into()
            }
            _ => self.indent.clone(),
        }
    }

    /// The entries of its value.
    pub fn children(&self) -> Vec<EntryRef<'a>> {
        let Some(collection) = self.collection() else { return Vec::new() };
        let indent = self.inner_indent();
        let child = |entry| EntryRef { entry, style: collection.style, indent: indent.clone(), ..*self };
        collection.entries.iter().map(child).collect()
    }

    /// The entry of its value at a position.
    pub fn child(&self, position: usize) -> Option<EntryRef<'a>> {
        let collection = self.collection()?;
        let entry = collection.entries.get(position)?;
        Some(EntryRef { entry, style: collection.style, indent: self.inner_indent(), ..*self })
    }

    /// The last entry of its value that has this key.
    pub fn child_with_key(&self, key: &str) -> Option<EntryRef<'a>> {
        self.child(self.node().entries().iter().rposition(|entry| entry.key.as_deref() == Some(key))?)
    }

    /// The comments after the last entry of its value.
    pub fn foot(&self) -> Excerpt<'a> {
        let text = self.collection().map_or("", |collection| self.text(collection.foot));
        Excerpt { side: self.side, text, indent: self.inner_indent(), starts_line: true }
    }
}
