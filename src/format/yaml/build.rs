//! Turns the parser's events into a tree whose spans tile the text.

use std::sync::{Arc, OnceLock};

use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput, StructureStyle, Tag};
use rustc_hash::{FxHashMap, FxHashSet};

use super::revise::Graft;
use super::scalar::kind_of;
use crate::format::cursor::{Cursor, Leading, hash_comment};
use crate::format::syntax::MERGE_KEY;
use crate::format::{
    Collection, DuplicateKey, Entry, MAX_ALIASED_FIELDS, MAX_DEPTH, Node, NodeForm, Span, Style, SyntaxError,
    SyntaxTree,
};
use crate::tree::{Key, ScalarKind, Value, ValueData};

type ParsedNode<T> = Result<T, SyntaxError>;
type Token<'a> = (Event<'a>, granit_parser::Span);

/// Each graft must turn out to be an entry of a block collection, which then stands for the graft's entries.
pub fn parse(text: &str, grafts: &[Graft]) -> ParsedNode<SyntaxTree> {
    let mut options = Options::default();
    options.emit_comments = false;
    let mut builder = TreeBuilder {
        parser: Parser::new_from_str_with_options(text, options),
        cursor: Cursor::new(text, hash_comment),
        anchors: FxHashMap::default(),
        aliased_fields: 0,
        depth: 0,
        duplicates: Vec::new(),
        grafts,
    };
    let root = builder.stream()?;
    match builder.grafts.first() {
        Some(graft) => Err(builder.cursor.error(graft.head, "an unchanged part has a new meaning")),
        None => Ok(SyntaxTree { root, duplicates: builder.duplicates }),
    }
}

struct TreeBuilder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    cursor: Cursor<'a>,
    anchors: FxHashMap<usize, Arc<Node>>,
    aliased_fields: usize,
    depth: usize,
    duplicates: Vec<DuplicateKey>,
    /// Those not yet met.
    grafts: &'a [Graft],
}

fn bytes(span: &granit_parser::Span) -> Span {
    span.byte_range().map_or_else(Span::default, |range| Span::new(range.start, range.end))
}

/// The anchor's id (0 for none) and the tag of a node's first event.
fn properties<'e>(event: &'e Event) -> (usize, Option<&'e Tag>) {
    match event {
        Event::Scalar { anchor_id, tag, .. }
        | Event::SequenceStart { anchor_id, tag, .. }
        | Event::MappingStart { anchor_id, tag, .. } => (*anchor_id, tag.as_deref()),
        _ => (0, None),
    }
}

/// A tag that says more than the node's own form does.
fn custom(tag: Option<&Tag>) -> Option<String> {
    tag.filter(|tag| !matches!(tag.core_suffix(), Some("str" | "int" | "float" | "bool" | "null" | "map" | "seq")))
        .map(Tag::original)
}

impl<'a> TreeBuilder<'a> {
    fn next(&mut self) -> ParsedNode<Token<'a>> {
        match self.parser.next() {
            Some(Ok(token)) => Ok(token),
            Some(Err(error)) => Err(self.cursor.error(
                error.marker().byte_offset().unwrap_or(self.cursor.at),
                error.info().replace("recursion limit exceeded", &SyntaxError::too_deep(0).message),
            )),
            None => Err(self.cursor.error(self.cursor.at, "the file ends too early")),
        }
    }

    fn stream(&mut self) -> ParsedNode<Node> {
        let mut entries = Vec::new();
        loop {
            let marker = match self.next()? {
                (Event::DocumentStart { explicit, .. }, span) => explicit.then(|| bytes(&span)),
                (Event::StreamEnd { .. }, _) => break,
                _ => continue,
            };
            let token = self.next()?;
            if !matches!(&token.0, Event::Scalar { style, anchor_id: 0, tag: None, .. } if style.is_omitted()) {
                entries.push(self.document(marker, token)?);
            }
        }
        let foot = self.cursor.take_to(self.cursor.text.len());
        let (open, close) = (Span::empty(0), Span::empty(foot.end));
        let collection = Collection { style: Style::Stream, entries, open, foot, close, rigid: false };
        Ok(self.finish(collection, false, None, 0, Vec::new()))
    }

    /// Documents without content count as comments, in the gap before the next one.
    fn document(&mut self, marker: Option<Span>, token: Token<'a>) -> ParsedNode<Entry> {
        let start = self.cursor.at;
        self.cursor.at = match marker {
            Some(marker) => marker.start,
            None => self.cursor.leading(self.cursor.next_token()).gap.end,
        };
        let here = Span::empty(self.cursor.at);
        let leading = Leading { gap: Span::new(start, here.start), lead: here, indent: here, starts_line: true };
        let head = self.cursor.take_to(marker.unwrap_or(here).end);
        let mut entry = self.entry(None, leading, head, token, Style::Stream)?;
        let (_, end) = self.next()?;
        let end = bytes(&end);
        let end =
            if end.of(self.cursor.text) == "..." { self.cursor.next_line(end.start) } else { self.cursor.next_token() };
        self.cursor.take_to(end);
        entry.notes = Span::new(entry.notes.start, self.cursor.at);
        Ok(entry)
    }

    /// Takes the node's anchor and tag, and gives the anchor's span.
    fn take_properties(&mut self, event: &Event, flow: bool) -> Option<Span> {
        let (anchor_id, tag) = properties(event);
        let mut anchor = None;
        for _ in 0..usize::from(anchor_id != 0) + usize::from(tag.is_some()) {
            let start = self.cursor.next_token();
            let rest = self.cursor.from(start);
            let ends = |c: char| c.is_ascii_whitespace() || flow && !rest.starts_with("!<") && ",]}".contains(c);
            self.cursor.at = start + rest.find(ends).unwrap_or(rest.len());
            if rest.starts_with('&') {
                anchor = Some(Span::new(start, self.cursor.at));
            }
        }
        anchor
    }

    /// Reads from after an entry's head to its end.
    fn entry(
        &mut self,
        key: Option<Key>,
        leading: Leading,
        head: Span,
        token: Token<'a>,
        style: Style,
    ) -> ParsedNode<Entry> {
        let anchor_id = properties(&token.0).0;
        let anchor = self.take_properties(&token.0, style == Style::Flow);
        let is_map = matches!(token.0, Event::MappingStart { .. });
        let tag = custom(properties(&token.0).1);
        let mut line = None;
        let props_end;
        let mut node = match &token.0 {
            Event::SequenceStart { style: StructureStyle::Block, .. }
            | Event::MappingStart { style: StructureStyle::Block, .. } => {
                let after_properties = self.cursor.at;
                let (comment, eol) =
                    if after_properties == head.start { Default::default() } else { self.cursor.rest_of_line() };
                if eol.is_empty() && after_properties != head.start {
                    self.cursor.at = self.cursor.past_spaces(after_properties);
                }
                props_end = if eol.is_empty() { self.cursor.at } else { after_properties };
                line = Some(if eol.is_empty() {
                    (Span::empty(props_end), Span::empty(props_end))
                } else {
                    (comment, eol)
                });
                self.collection(Style::Block, is_map, tag)?
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                self.cursor.at = self.cursor.next_token();
                props_end = self.cursor.at;
                self.collection(Style::Flow, is_map, tag)?
            }
            _ => {
                let node = self.leaf(&token, tag)?;
                props_end = node.span.start;
                node
            }
        };
        let comma = if style == Style::Flow { self.cursor.comma() } else { Span::empty(self.cursor.at) };
        let (comment, eol) = line.unwrap_or_else(|| self.cursor.rest_of_line());
        if let NodeForm::Block { body } = &mut node.form {
            *body = self.body(node.span, bytes(&token.1).end);
        }
        let notes = match style {
            Style::Block => self.cursor.notes(head.start - self.cursor.line_start(head.start)),
            _ => Span::empty(self.cursor.at),
        };
        node.anchor = anchor;
        let node = Arc::new(node);
        if anchor_id != 0 {
            self.anchors.insert(anchor_id, node.clone());
        }
        let Leading { gap, lead, indent, starts_line } = leading;
        let props = Span::new(head.end, props_end);
        Ok(Entry {
            key,
            route: None,
            odd_key: false,
            gap,
            lead,
            indent,
            starts_line,
            head,
            props,
            node,
            comma,
            comment,
            eol,
            notes,
        })
    }

    /// Takes a block scalar's lines. Blank lines after them are part of it only if its header keeps them.
    fn body(&mut self, header: Span, end: usize) -> Span {
        let lines = Span::new(self.cursor.at, self.cursor.line_start(end)).of(self.cursor.text);
        let indent = lines
            .lines()
            .find(|line| !line.trim().is_empty())
            .map(|line| line.len() - line.trim_start_matches(' ').len());
        let is_blank = |line: &&str| {
            line.trim().is_empty() && line.trim_end_matches(['\r', '\n']).len() <= indent.unwrap_or(usize::MAX)
        };
        let blank: usize = lines.split_inclusive('\n').rev().take_while(is_blank).map(str::len).sum();
        let keeps = header.of(self.cursor.text).contains('+');
        self.cursor.take_to(self.cursor.at + lines.len() - if keeps { 0 } else { blank })
    }

    fn leaf(&mut self, (event, span): &Token<'a>, tag: Option<String>) -> ParsedNode<Node> {
        let mut place = bytes(span);
        let (value, written, form) = match event {
            Event::Scalar { value: text, style, .. } => {
                let kind = scalar_kind(text, style, properties(event).1);
                let text = if style.is_omitted() { "" } else { text };
                let value = Value::tagged(ValueData::Scalar(kind, text.into()), tag.as_deref());
                let header = style.block_syntax().and_then(|syntax| syntax.header_byte_range(span));
                let form = if header.is_some() { NodeForm::Block { body: place } } else { NodeForm::Scalar };
                place = match header {
                    Some(header) => Span::new(header.start, header.end),
                    None if style.is_omitted() => Span::empty(self.cursor.at),
                    None => place,
                };
                (value.clone(), value, form)
            }
            Event::Alias { anchor_id, .. } => {
                let target = self.anchors.get(anchor_id).cloned();
                let target =
                    target.ok_or_else(|| self.cursor.error(place.start, "an alias stands inside its own anchor"))?;
                self.aliased_fields = self.aliased_fields.saturating_add(target.value.fields());
                if self.aliased_fields > MAX_ALIASED_FIELDS {
                    let message = format!("aliases expand to more than the limit of {MAX_ALIASED_FIELDS} fields");
                    return Err(self.cursor.error(place.start, message));
                }
                self.check_depth(target.value.depth(), place.start)?;
                (
                    target.value.clone(),
                    Value::scalar(ScalarKind::Alias, place.of(self.cursor.text)),
                    NodeForm::Alias(target),
                )
            }
            _ => return Err(self.cursor.error(place.start, "a value was expected")),
        };
        self.cursor.take_to(place.end);
        Ok(Node { span: place, value, written, anchor: None, form, meaning: OnceLock::new() })
    }

    fn check_depth(&self, more: usize, offset: usize) -> ParsedNode<()> {
        if self.depth + more > MAX_DEPTH {
            return Err(SyntaxError::too_deep(offset));
        }
        Ok(())
    }

    fn collection(&mut self, style: Style, is_map: bool, tag: Option<String>) -> ParsedNode<Node> {
        let start = self.cursor.at;
        self.depth += 1;
        self.check_depth(0, start)?;
        if style == Style::Flow && self.cursor.from(start).starts_with("{{") {
            return Err(SyntaxError {
                offset: start,
                message: "a template's action is not YAML".into(),
                template: true,
            });
        }
        // In `[a: b]`, the inner map has no brackets of its own.
        let bracketed = style == Style::Flow && self.cursor.from(start).starts_with(if is_map { '{' } else { '[' });
        if bracketed {
            self.cursor.at += 1;
            self.cursor.rest_of_line();
        }
        let open = Span::new(start, self.cursor.at);
        let mut rigid = style == Style::Flow && !bracketed;
        let (mut entries, mut grafted) = (Vec::<Entry>::new(), Vec::new());
        loop {
            let mut token = self.next()?;
            if style == Style::Flow && self.cursor.from(self.cursor.next_token()).starts_with(',') {
                self.cursor.at = self.cursor.next_token() + 1;
                rigid = true;
            }
            if matches!(token.0, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                break;
            }
            let head = self.cursor.next_token();
            let leading = self.cursor.leading(head);
            if let Some((graft, rest)) =
                self.grafts.split_first().filter(|(graft, _)| graft.head == head && style == Style::Block)
            {
                self.check_depth(graft.entries.iter().map(|entry| entry.value.depth()).max().unwrap_or(0), head)?;
                grafted.push((entries.len(), graft));
                self.grafts = rest;
            }
            let mut key = None;
            let odd_key = is_map && !matches!(token.0, Event::Scalar { anchor_id: 0, .. });
            if is_map {
                key = Some(self.key(token, style)?);
                token = self.next()?;
            } else if style == Style::Block {
                self.cursor.at = head + 1;
            }
            entries.push(Entry { odd_key, ..self.entry(key, leading, Span::new(head, self.cursor.at), token, style)? });
        }
        let (mut foot, mut close) = (Span::empty(self.cursor.at), Span::empty(self.cursor.at));
        if bracketed {
            let Leading { gap, lead, indent, .. } = self.cursor.leading(self.cursor.next_token());
            self.cursor.at += 1;
            (foot, close) = (Span::new(gap.start, lead.end), Span::new(indent.start, self.cursor.at));
        }
        self.depth -= 1;
        Ok(self.finish(Collection { style, entries, open, foot, close, rigid }, is_map, tag, start, grafted))
    }

    /// Reads a key through its colon. Keys compare by their text, as they do once Kubernetes has made JSON of them.
    fn key(&mut self, token: Token<'a>, style: Style) -> ParsedNode<Key> {
        let rest = self.cursor.from(self.cursor.at);
        if rest.starts_with('?') && rest[1..].starts_with(char::is_whitespace) {
            self.cursor.at += 1;
        }
        let key = match &token.0 {
            Event::Scalar { value, style, anchor_id: 0, .. } if !style.is_omitted() => {
                self.cursor.take_to(bytes(&token.1).end);
                Key::from(&**value)
            }
            _ => {
                let here = Span::empty(self.cursor.at);
                let leading = Leading { gap: here, lead: here, indent: here, starts_line: false };
                let head = Span::new(here.start.saturating_sub(1), here.end);
                let inner = if style == Style::Flow { Style::Flow } else { Style::Stream };
                let value = self.entry(None, leading, head, token, inner)?.node.value.clone();
                value.text().map_or_else(|| super::print::inline(&value).into(), Key::from)
            }
        };
        let colon = self.cursor.next_token();
        if self.cursor.from(colon).starts_with(':') {
            self.cursor.at = colon + 1;
        }
        Ok(key)
    }

    fn finish(
        &mut self,
        collection: Collection,
        is_map: bool,
        tag: Option<String>,
        start: usize,
        grafted: Vec<(usize, &Graft)>,
    ) -> Node {
        let entries = &collection.entries;
        let build = |pick: fn(&Node) -> &Value| {
            let mut grafted = grafted.iter().peekable();
            let (mut pairs, mut items) = (Vec::with_capacity(if is_map { entries.len() } else { 0 }), Vec::new());
            let mut push = |key: &Option<Key>, value: &Value| match key {
                Some(key) => pairs.push((key.clone(), value.clone())),
                None => items.push(value.clone()),
            };
            for (position, entry) in entries.iter().enumerate() {
                match grafted.next_if(|(at, _)| *at == position) {
                    Some((_, graft)) => graft.entries.iter().for_each(|old| push(&old.key, &old.value)),
                    None => push(&entry.key, pick(&entry.node)),
                }
            }
            if is_map { Value::map(pairs, tag.as_deref()) } else { Value::list(items, tag.as_deref()) }
        };
        let written = build(|node| &node.written);
        let mut value = written.clone();
        if entries.iter().any(|entry| entry.node.value != entry.node.written) {
            value = build(|node| &node.value);
        }
        if is_map && written.entries().len() < entries.len() {
            let mut seen = FxHashSet::default();
            let keys = entries
                .iter()
                .filter_map(|entry| Some(DuplicateKey { key: entry.key.clone()?, offset: entry.head.start }));
            self.duplicates.extend(keys.filter(|it| !seen.insert(it.key.clone())));
        }
        let (span, value) = (Span::new(start, self.cursor.at), with_merged_keys(value));
        Node { span, value, written, anchor: None, form: NodeForm::Collection(collection), meaning: OnceLock::new() }
    }
}

fn scalar_kind(text: &str, style: &ScalarStyle, tag: Option<&Tag>) -> ScalarKind {
    match tag.map(Tag::core_suffix) {
        Some(Some("int" | "float" | "bool" | "null")) => kind_of(text),
        None if style.is_plain() => kind_of(text),
        _ => ScalarKind::String,
    }
}

/// Resolves `<<`: the map's own keys win, then those of the maps that it names, in order.
fn with_merged_keys(map: Value) -> Value {
    let Some(merged) = map.get(MERGE_KEY) else { return map };
    let sources = merged.as_list().unwrap_or(std::slice::from_ref(merged));
    if sources.iter().any(|source| source.as_map().is_none()) {
        return map;
    }
    let inherited = sources.iter().rev().flat_map(Value::entries);
    let own = map.entries().iter().filter(|(key, _)| **key != *MERGE_KEY);
    Value::map(inherited.chain(own).cloned().collect(), map.tag())
}
