//! Builds a syntax tree from the events of the YAML parser.
//!
//! The parser gives the structure and the scalars. A [`Cursor`] follows it through the text, and assigns the bytes
//! between its tokens to spans.

use std::sync::Arc;

use granit_parser::{Event, Options, Parser, StrInput, StructureStyle};
use rustc_hash::FxHashMap;

use super::collection_value::ParsedEntries;
use super::events::{Token, scalar_kind};
use super::outline::{StandIn, is_self_contained};
use super::print;
use super::shared_runs::SharedRun;
use crate::format::cursor::{Cursor, hash_comment, lone_return};
use crate::format::dropped::{LargeText, SmallCollections};
use crate::format::encoding::BOM;
use crate::format::errors::{SyntaxError, UnreadableKind};
use crate::format::limits::{ExpandedSize, ExpandedSizes, MAX_DEPTH, aliases_past_limit};
use crate::format::nodes::repeated_keys;
use crate::format::recent::RecentScalars;
use crate::format::span::Span;
use crate::format::syntax::{
    Collection, CollectionKind, DuplicateKey, Entry, Leading, MERGE_KEY, Node, NodeForm, Style, SyntaxTree,
};
use crate::tree::{Key, ScalarKind, Value, ValueData};

/// Parses a text. It is an error unless each of the stand-ins turns out to be an entry of a block collection.
pub fn parse(text: &str, stand_ins: &[StandIn]) -> Result<SyntaxTree, SyntaxError> {
    TreeBuilder { stand_ins, ..TreeBuilder::new(text, text) }.build()
}

/// Builds the tree of `text`, while the parser reads `short_text`, which has one line for each of the `runs`. It is an
/// error unless each of those lines turns out to be an entry of a block collection.
pub fn parse_with_shared_runs(text: &str, short_text: &str, runs: &[SharedRun]) -> Result<SyntaxTree, SyntaxError> {
    TreeBuilder { runs, ..TreeBuilder::new(text, short_text) }.build()
}

/// Parses a text, and drops the entries of its small block maps.
pub fn parse_large(source: &Arc<LargeText>) -> Result<SyntaxTree, SyntaxError> {
    let large_text = Some(source).filter(|_| has_independent_parts(&source.text));
    TreeBuilder { large_text, ..TreeBuilder::new(&source.text, &source.text) }.build()
}

/// Parses one block map of a text again. It must start a line, and be nested in another collection.
pub fn parse_block_map(text: &str, span: Span) -> Option<Node> {
    // The parser also gets the line that ends the map, since the end of a text is not read quite alike.
    let mut after = Cursor::new(text, hash_comment);
    after.at = span.end();
    let lines = Span::new(span.start(), after.next_line(after.next_token())).of(text);
    let mut builder = TreeBuilder { distance: span.start() as isize, ..TreeBuilder::new(text, lines) };
    builder.cursor.at = span.start();
    loop {
        let token = builder.next_token().ok()?;
        if matches!(token.event, Event::MappingStart { .. }) {
            return builder.collection(&token, Style::Block).ok();
        }
    }
}

/// Whether the lines of an entry can be read apart from the rest of the text. A directive may change what a tag
/// means, a document after `...` needs no marker, and lines are found by their line feeds.
pub fn has_independent_parts(text: &str) -> bool {
    let starts_line = |offset: usize| offset == 0 || text[..offset].ends_with('\n') || text[..offset].ends_with(BOM);
    let starts_any_line = |sign: &str| memchr::memmem::find_iter(text.as_bytes(), sign).any(starts_line);
    !starts_any_line("%") && !starts_any_line("...") && lone_return(text).is_none()
}

struct TreeBuilder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    cursor: Cursor<'a>,
    /// The nodes that have anchors, by the parser's numbers for those.
    anchors: FxHashMap<usize, AnchoredNode>,
    /// What the aliases have added so far.
    aliased: ExpandedSize,
    sizes: ExpandedSizes,
    /// How many collections are open.
    depth: usize,
    duplicates: Vec<DuplicateKey>,
    /// The stand-ins that the cursor has not reached yet.
    stand_ins: &'a [StandIn],
    /// The same for the runs that are shared with a similar text.
    runs: &'a [SharedRun<'a>],
    /// How many bytes further on the parser's next token is in the whole text.
    distance: isize,
    recent: RecentScalars,
    /// The text itself, if the entries of small maps are to be dropped.
    large_text: Option<&'a Arc<LargeText>>,
}

#[derive(Clone)]
struct AnchoredNode {
    node: Arc<Node>,
    /// How many fields the aliases within it have added.
    aliased_fields: usize,
}

/// What is known of an entry once its head has been read.
struct EntryStart {
    key: Option<Key>,
    leading: Leading,
    head: Span,
}

impl<'a> TreeBuilder<'a> {
    fn new(text: &'a str, parsers_text: &'a str) -> Self {
        let mut options = Options::default();
        options.emit_comments = false;
        TreeBuilder {
            parser: Parser::new_from_str_with_options(parsers_text, options),
            cursor: Cursor::new(text, hash_comment),
            anchors: FxHashMap::default(),
            aliased: ExpandedSize::default(),
            sizes: ExpandedSizes::default(),
            depth: 0,
            duplicates: Vec::new(),
            stand_ins: &[],
            runs: &[],
            distance: 0,
            large_text: None,
            recent: RecentScalars::for_text(parsers_text),
        }
    }

    fn build(mut self) -> Result<SyntaxTree, SyntaxError> {
        let root = self.stream()?;
        if !self.stand_ins.is_empty() || !self.runs.is_empty() {
            return Err(self.new_meaning());
        }
        Ok(SyntaxTree { root, duplicates: self.duplicates })
    }

    fn new_meaning(&self) -> SyntaxError {
        self.cursor.error(self.cursor.at, "an unchanged part has a new meaning")
    }

    fn next_token(&mut self) -> Result<Token<'a>, SyntaxError> {
        let is_past = |place: &granit_parser::Span, run: &SharedRun| {
            place.byte_range().is_some_and(|range| range.end >= run.short_end)
        };
        match self.parser.next() {
            Some(Ok((_, place))) if self.runs.first().is_some_and(|run| is_past(&place, run)) => {
                Err(self.new_meaning())
            }
            Some(Ok((event, place))) => Ok(Token { event, place, distance: self.distance }),
            Some(Err(error)) => {
                let offset = error.marker().byte_offset().unwrap_or(self.cursor.at);
                let message = error.info().replace("recursion limit exceeded", &SyntaxError::too_deep(0).message);
                Err(self.cursor.error(offset, message))
            }
            None => Err(self.cursor.error(self.cursor.at, "the file ends too early")),
        }
    }

    /// Reads all documents. One without content counts as comments, in the gap before the next.
    fn stream(&mut self) -> Result<Node, SyntaxError> {
        let mut documents = ParsedEntries::new(CollectionKind::List, None);
        loop {
            let token = self.next_token()?;
            let marker = match token.event {
                Event::DocumentStart { explicit, .. } => explicit.then(|| token.span()),
                Event::StreamEnd { .. } => break,
                _ => continue,
            };
            let first_token = self.next_token()?;
            if !first_token.is_omitted_value() {
                documents.entries.push(self.document(marker, first_token)?);
            }
        }
        let foot = self.cursor.take_to(self.cursor.text.len());
        let layout = Collection { foot, ..Collection::bare(Style::Stream, Vec::new(), Span::new(0, foot.end())) };
        Ok(self.collection_node(documents, layout))
    }

    /// Reads one document. Its `marker` is its `---`, if it has one.
    fn document(&mut self, marker: Option<Span>, first_token: Token<'a>) -> Result<Entry, SyntaxError> {
        let gap_start = self.cursor.at;
        let head = match marker {
            Some(marker) => marker,
            None => Span::empty(self.cursor.leading(self.cursor.next_token()).gap.end()),
        };
        self.cursor.at = head.end();
        let leading = Leading { gap: Span::new(gap_start, head.start()), ..Leading::none(head.start()) };
        let mut entry = self.entry(EntryStart { key: None, leading, head }, first_token, Style::Stream)?;

        let end_marker = self.next_token()?.span();
        let is_explicit = end_marker.of(self.cursor.text) == "...";
        let end = if is_explicit { self.cursor.next_line(end_marker.start()) } else { self.cursor.next_token() };
        self.cursor.take_to(end);
        entry.comment_below = Span::new(entry.comment_below.start(), self.cursor.at);
        Ok(entry)
    }

    /// Reads the rest of an entry in a collection of this `style`. The token is the first of its value.
    fn entry(&mut self, start: EntryStart, token: Token<'a>, style: Style) -> Result<Entry, SyntaxError> {
        let EntryStart { key, leading, head } = start;
        let aliased_before = self.aliased.fields;
        let anchor = self.take_anchor_and_tag(&token, style);
        // A block collection starts below its head, so the rest of the head's line comes before it.
        let mut rest_of_head_line = None;
        let mut node = match &token.event {
            Event::SequenceStart { style: StructureStyle::Block, .. }
            | Event::MappingStart { style: StructureStyle::Block, .. } => {
                rest_of_head_line = Some(self.take_rest_of_head_line(head));
                self.collection(&token, Style::Block)?
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                self.cursor.at = self.cursor.next_token();
                self.collection(&token, Style::Flow)?
            }
            _ => self.scalar_or_alias(&token)?,
        };
        let props = Span::new(head.end(), rest_of_head_line.map_or(node.span.start(), |(comment, _)| comment.start()));
        let comma = if style == Style::Flow { self.cursor.comma() } else { Span::empty(self.cursor.at) };
        let (comment, eol) = rest_of_head_line.unwrap_or_else(|| self.cursor.rest_of_line());
        if let NodeForm::Block { body } = &mut node.form {
            *body = self.take_block_body(node.span, token.span().end());
        }
        let comment_below = match style {
            Style::Block => self.cursor.comment_below(head.start() - self.cursor.line_start(head.start())),
            _ => Span::empty(self.cursor.at),
        };
        let node = Arc::new(Node { anchor, ..node });
        if let Some(anchor_id) = token.anchor_id() {
            let aliased_fields = self.aliased.fields - aliased_before;
            self.anchors.insert(anchor_id, AnchoredNode { node: node.clone(), aliased_fields });
        }
        Ok(Entry {
            key,
            head,
            props,
            comma,
            comment,
            eol,
            comment_below,
            ..Entry::new(Vec::new(), leading, node, comment_below.end())
        })
    }

    /// Moves past a node's anchor and tag, which may come in either order. Returns the anchor's span, which may be empty.
    fn take_anchor_and_tag(&mut self, token: &Token, style: Style) -> Span {
        let count = usize::from(token.anchor_id().is_some()) + usize::from(token.tag().is_some());
        let mut anchor = Span::default();
        for _ in 0..count {
            let start = self.cursor.next_token();
            let rest = self.cursor.from(start);
            let ends_at_punctuation = style == Style::Flow && !rest.starts_with("!<");
            let length = rest.find(|c: char| c.is_ascii_whitespace() || ends_at_punctuation && ",]}".contains(c));
            self.cursor.at = start + length.unwrap_or(rest.len());
            if rest.starts_with('&') {
                anchor = Span::new(start, self.cursor.at);
            }
        }
        anchor
    }

    /// Takes the comment and the line end between a head and its block collection. Both are empty if the collection
    /// starts on the head's line, as in `- a: 1`, or if there is no head.
    fn take_rest_of_head_line(&mut self, head: Span) -> (Span, Span) {
        if self.cursor.at != head.start() {
            let (comment, eol) = self.cursor.rest_of_line();
            if !eol.is_empty() {
                return (comment, eol);
            }
            self.cursor.at = self.cursor.past_spaces(self.cursor.at);
        }
        (Span::empty(self.cursor.at), Span::empty(self.cursor.at))
    }

    /// Takes a block scalar's lines. Blank lines after them are a part of it only if its header has a `+`.
    fn take_block_body(&mut self, header: Span, end: usize) -> Span {
        let body = Span::new(self.cursor.at, self.cursor.line_start(end)).of(self.cursor.text);
        if header.of(self.cursor.text).contains('+') {
            return self.cursor.take_to(self.cursor.at + body.len());
        }
        let first_line = body.lines().find(|line| !line.trim().is_empty());
        let indent = first_line.map_or(usize::MAX, |line| line.len() - line.trim_start_matches(' ').len());
        // Spaces beyond the indentation are content.
        let is_blank = |line: &&str| line.trim().is_empty() && line.trim_end_matches(['\r', '\n']).len() <= indent;
        let blank_length: usize = body.split_inclusive('\n').rev().take_while(is_blank).map(str::len).sum();
        self.cursor.take_to(self.cursor.at + body.len() - blank_length)
    }

    fn scalar_or_alias(&mut self, token: &Token<'a>) -> Result<Node, SyntaxError> {
        let node = match &token.event {
            Event::Scalar { value: text, style, .. } => {
                let kind = scalar_kind(text, style, token.tag());
                let text = if style.is_omitted() { "" } else { text };
                let value = match token.custom_tag() {
                    Some(tag) => Value::tagged(ValueData::Scalar(kind, text.into()), Some(&tag)),
                    None => self.recent.scalar(kind, text),
                };
                match style.block_syntax().and_then(|syntax| syntax.header_byte_range(&token.place)) {
                    Some(header) => Node {
                        form: NodeForm::Block { body: token.span() },
                        ..Node::leaf(token.in_whole_text(header), value)
                    },
                    None if style.is_omitted() => Node::leaf(Span::empty(self.cursor.at), value),
                    None => Node::leaf(token.span(), value),
                }
            }
            Event::Alias { anchor_id, .. } => self.alias(*anchor_id, token.span())?,
            _ => return Err(self.cursor.error(token.span().start(), "a value was expected")),
        };
        self.cursor.take_to(node.span.end());
        Ok(node)
    }

    fn alias(&mut self, anchor_id: usize, span: Span) -> Result<Node, SyntaxError> {
        let Some(AnchoredNode { node: target, aliased_fields }) = self.anchors.get(&anchor_id).cloned() else {
            return Err(self.cursor.error(span.start(), "an alias stands inside its own anchor"));
        };
        let size = self.sizes.of(&target.value);
        // Merged maps may hide each other's fields, but a search for a key still follows every alias among them.
        let fields = size.fields.max(aliased_fields + 1);
        self.aliased = self.aliased.plus(ExpandedSize { fields, ..size });
        if let Some(message) = aliases_past_limit(self.aliased) {
            return Err(self.cursor.error(span.start(), message));
        }
        self.check_depth(target.value.depth(), span.start())?;
        let value = target.value.clone();
        let written = Value::scalar(ScalarKind::Alias, span.of(self.cursor.text));
        Ok(Node::new(span, value, written, NodeForm::Alias(target)))
    }

    /// Refuses a value of this depth if it would nest too deeply at the cursor.
    fn check_depth(&self, value_depth: usize, offset: usize) -> Result<(), SyntaxError> {
        if self.depth + value_depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(offset));
        }
        Ok(())
    }

    /// Reads the map or the list that `first_token` starts.
    fn collection(&mut self, first_token: &Token, style: Style) -> Result<Node, SyntaxError> {
        let (start, duplicates_before) = (self.cursor.at, self.duplicates.len());
        self.depth += 1;
        self.check_depth(0, start)?;
        if style == Style::Flow && self.cursor.from(start).starts_with("{{") {
            let message = "a template's action is not YAML".into();
            return Err(SyntaxError { offset: start, message, kind: UnreadableKind::Template });
        }
        let (kind, bracket) = match first_token.event {
            Event::MappingStart { .. } => (CollectionKind::Map, '{'),
            _ => (CollectionKind::List, '['),
        };
        // In `[a: b]`, the inner map has no brackets of its own.
        let has_brackets = style == Style::Flow && self.cursor.from(start).starts_with(bracket);
        if has_brackets {
            self.cursor.at += 1;
            self.cursor.rest_of_line();
        }
        let open = Span::new(start, self.cursor.at);
        let mut is_unspliceable = style == Style::Flow && !has_brackets;
        let mut parsed = ParsedEntries::new(kind, first_token.custom_tag());
        loop {
            let token = self.next_token()?;
            if style == Style::Flow && self.cursor.from(self.cursor.next_token()).starts_with(',') {
                // This comma is not directly after its value, so the entries cannot be spliced.
                self.cursor.distant_comma(parsed.entries.last_mut());
                is_unspliceable = true;
            }
            if matches!(token.event, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                break;
            }
            self.add_entry(&mut parsed, token, style)?;
        }
        let here = Span::empty(self.cursor.at);
        let (foot, close) = if has_brackets { self.cursor.closing_bracket() } else { (here, here) };
        self.depth -= 1;
        let layout = Collection { open, foot, close, is_unspliceable, ..Collection::bare(style, Vec::new(), open) };
        let is_nested_block_map = style == Style::Block && kind == CollectionKind::Map && self.depth > 0;
        let can_be_read_alone = is_nested_block_map && parsed.entries.first().is_some_and(|first| first.starts_line);
        let mut node = self.collection_node(parsed, layout);
        if let Some(source) = self.large_text
            && can_be_read_alone
            && !node.uses_anchors_within()
            && self.duplicates.len() == duplicates_before
        {
            SmallCollections::Dropped(source).apply_to(&mut node);
        }
        Ok(node)
    }

    /// Reads the entry that `token` starts, and adds it to `parsed`.
    fn add_entry(
        &mut self,
        parsed: &mut ParsedEntries<'a>,
        mut token: Token<'a>,
        style: Style,
    ) -> Result<(), SyntaxError> {
        let head_start = self.cursor.next_token();
        let leading = self.cursor.leading(head_start);
        if let Some(run) = self.runs.first().filter(|run| run.head == head_start && style == Style::Block) {
            return self.add_run(parsed, run, leading, &token);
        }
        if let Some((stand_in, later)) = self.stand_ins.split_first()
            && stand_in.head == head_start
            && style == Style::Block
        {
            self.check_depth(stand_in.entries.iter().map(|entry| entry.value.depth()).max().unwrap_or(0), head_start)?;
            parsed.stand_ins.push((parsed.entries.len(), stand_in));
            self.stand_ins = later;
        }
        let (mut key, mut has_complex_key) = (None, false);
        if parsed.kind == CollectionKind::Map {
            has_complex_key = !matches!(token.event, Event::Scalar { anchor_id: 0, .. });
            key = Some(self.key(token, style)?);
            token = self.next_token()?;
        } else if style == Style::Block {
            self.cursor.at = head_start + "-".len();
        }
        let head = Span::new(head_start, self.cursor.at);
        let entry = self.entry(EntryStart { key, leading, head }, token, style)?;
        parsed.entries.push(Entry { has_complex_key, ..entry });
        Ok(())
    }

    /// Adds the entries of the next shared run to `parsed`. The token is the first of the line that stands for them.
    fn add_run(
        &mut self,
        parsed: &mut ParsedEntries<'a>,
        run: &SharedRun,
        leading: Leading,
        token: &Token,
    ) -> Result<(), SyntaxError> {
        let mut entries = run.entries.iter().map(|entry| entry.shifted(run.distance));
        let first = entries.next().ok_or_else(|| self.new_meaning())?;
        let is_map = parsed.kind == CollectionKind::Map;
        let starts_run = matches!(token.event, Event::Scalar { .. }) && token.span().start() >= run.head;
        if !starts_run || !leading.starts_line || run.depth != self.depth || first.key.is_some() != is_map {
            return Err(self.new_meaning());
        }
        if is_map {
            self.next_token()?;
        }
        parsed.entries.push(Entry { gap: leading.gap, comment_above: leading.comment_above, ..first });
        parsed.entries.extend(entries);
        self.cursor.at = run.end;
        self.distance = run.end as isize - run.short_end as isize;
        self.runs = &self.runs[1..];
        Ok(())
    }

    /// Reads a key through its colon. Keys compare by their text, as they do once Kubernetes has made JSON of them.
    fn key(&mut self, token: Token<'a>, style: Style) -> Result<Key, SyntaxError> {
        let rest = self.cursor.from(self.cursor.at);
        if rest.starts_with('?') && rest[1..].starts_with(char::is_whitespace) {
            self.cursor.at += 1;
        }
        let key = match &token.event {
            Event::Scalar { value, style, anchor_id: 0, .. } if !style.is_omitted() => {
                self.cursor.take_to(token.span().end());
                self.recent.key(value)
            }
            _ => self.complex_key(token, style)?,
        };
        let colon = self.cursor.next_token();
        if self.cursor.from(colon).starts_with(':') {
            self.cursor.at = colon + 1;
        }
        Ok(key)
    }

    /// Reads a key that is more than a scalar. It is read like the value of an entry, and named by its printed form.
    fn complex_key(&mut self, token: Token<'a>, style: Style) -> Result<Key, SyntaxError> {
        let here = self.cursor.at;
        let leading = Leading { starts_line: false, ..Leading::none(here) };
        let start = EntryStart { key: None, leading, head: Span::new(here.saturating_sub(1), here) };
        let inner_style = if style == Style::Flow { Style::Flow } else { Style::Stream };
        let value = self.entry(start, token, inner_style)?.node.value.clone();
        Ok(value.text().map_or_else(|| print::inline(&value).into(), Key::from))
    }

    /// Builds the node of a collection that ends at the cursor. `layout` has everything but its entries.
    fn collection_node(&mut self, parsed: ParsedEntries, layout: Collection) -> Node {
        let written = parsed.written_value();
        let value = parsed.resolved_value(&written);
        if parsed.kind == CollectionKind::Map && written.entries().len() < parsed.entries.len() {
            // Several merge keys lose nothing, because each of them brings in its map.
            let repeated = repeated_keys(&parsed.entries).into_iter();
            self.duplicates.extend(repeated.filter(|duplicate| *duplicate.key != *MERGE_KEY));
        }
        let span = Span::new(layout.open.start(), self.cursor.at);
        let uses_anchors = !parsed.entries.iter().all(is_self_contained);
        let collection = Collection { entries: parsed.entries.into(), uses_anchors, ..layout };
        Node::new(span, value, written, NodeForm::Collection(collection.into()))
    }
}
