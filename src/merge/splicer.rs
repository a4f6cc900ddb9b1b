//! Writes one merged file, collection by collection.

use std::collections::BTreeSet;

use super::Reason;
use super::entry::Place;
use super::habits::{self, Nesting, Restyle};
use super::policy::Referee;
use super::slot::{At, Members, Slot, Stance};
use crate::format::{Collection, Span, Style};
use crate::resource::SchemaCatalog;
use crate::tree::{Side, Sides, Value};

pub struct Splicer<'a> {
    pub referee: Referee<'a>,
    pub catalog: &'a SchemaCatalog,
    /// Names of anchors that a change must leave alone, because taking it broke an alias.
    pub fragile: &'a BTreeSet<String>,
    pub restyle: Sides<Restyle>,
    pub eol: &'static str,

    /// The first document has a `---`.
    pub opens_with_marker: bool,
    pub out: String,
    /// The line end that the last entry had, if its line is still open.
    pub open_eol: String,
}

/// Replaces the indentation `from` with `to` on each line that has it. `whole_lines` says that the text starts a line.
pub fn reindent(text: &str, from: &str, to: &str, whole_lines: bool) -> String {
    if from == to {
        return text.to_owned();
    }
    let mut out = String::with_capacity(text.len());
    for (number, line) in text.split_inclusive('\n').enumerate() {
        match line.strip_prefix(from) {
            Some(rest) if (whole_lines || number > 0) && !matches!(rest, "\n" | "\r\n") => out.extend([to, rest]),
            _ => out.push_str(line),
        }
    }
    out
}

impl<'a> Splicer<'a> {
    /// One side's text with the result's line ends.
    pub fn converted(&self, side: Side, text: String) -> String {
        if side == Side::Ours { text } else { text.replace("\r\n", "\n").replace('\n', self.eol) }
    }

    /// Part of an entry, for an entry that is now indented by `indent`.
    pub fn piece(&self, at: &At, span: Span, indent: &str) -> String {
        let whole_lines = span.start == 0 || at.source.text.as_bytes().get(span.start - 1) == Some(&b'\n');
        self.converted(at.side, reindent(at.text(span), &at.indent, indent, whole_lines))
    }

    pub fn at_line_start(&self) -> bool {
        self.out.is_empty() || self.out.ends_with('\n')
    }

    pub fn end_line(&mut self) {
        let own = std::mem::take(&mut self.open_eol);
        if !self.at_line_start() {
            self.out.push_str(if own.is_empty() { self.eol } else { &own });
        }
    }

    pub fn anchor_obstacle(&self, slot: &Slot) -> Option<Reason> {
        let has = |at: &Option<At>, sigil: char, name: &str| {
            at.as_ref().is_some_and(|at| at.remarks(true).iter().any(|remark| remark.strip_prefix(sigil) == Some(name)))
        };
        let touches =
            |name: &String| has(&slot.sides.theirs, '*', name) || slot.sides.iter().any(|at| has(at, '&', name));
        self.fragile.iter().any(touches).then_some(Reason::Anchor)
    }

    /// The indentation of a collection's entries, when the entry that owns it is indented by `indent`.
    fn inner_indent(&self, owners: &Sides<Option<At>>, shape: &At, indent: &str) -> String {
        if shape.stance() == Stance::Compact && !self.at_line_start() {
            return " ".repeat(self.out.rsplit('\n').next().map_or(0, str::len));
        }
        let nestings = owners.map(|owner| owner.as_ref().and_then(habits::nesting));
        let step = match &nestings[shape.side] {
            Some((Nesting::Dash, _)) => "  ".to_owned(),
            Some((own, _)) if nestings.iter().all(|it| it.as_ref().is_some_and(|(nesting, _)| nesting == own)) => {
                nestings[self.referee.layout(&nestings)].clone().map(|(_, step)| step).unwrap_or_default()
            }
            Some((nesting, step)) => self.restyle[shape.side].apply(*nesting, step),
            None if shape.style == Style::Stream => return shape.inner_indent().to_string(),
            None => String::new(),
        };
        format!("{indent}{step}")
    }

    /// Writes a merged collection in the given style, laid out like that of `shape`, and gives its data.
    pub fn collection(
        &mut self,
        parent: &Slot<'a>,
        owners: &Sides<Option<At<'a>>>,
        members: &Members<'a>,
        shape: &At<'a>,
        style: Style,
        indent: &str,
    ) -> Value {
        let inner = self.inner_indent(owners, shape, indent);
        let is_map = shape.written().as_map().is_some();
        let model = shape.collection().filter(|model| model.style == style);
        let feet = owners.each(|owner| {
            let foot = owner.collection().map_or("", |collection| owner.text(collection.foot));
            self.converted(owner.side, reindent(foot, &owner.inner_indent(), &inner, true))
        });
        let mut gaps = self.gaps(parent, members, &feet, &inner);
        let foot = gaps.pop().unwrap_or_default();
        let brackets = if is_map { ["{", "}"] } else { ["[", "]"] };
        let model =
            model.filter(|model| model.entries.is_empty() == members.order.is_empty() || !foot.trim().is_empty());
        if style == Style::Flow {
            let opens = owners.map(|owner| {
                owner.as_ref().and_then(|owner| Some(self.piece(owner, owner.collection()?.open, indent)))
            });
            let alike = opens.iter().all(|open| open.as_ref().is_some_and(|open| open.ends_with('\n')));
            let open = if alike { Some(self.remark(parent, &opens)) } else { opens[shape.side].clone() };
            self.out.push_str(&open.filter(|_| model.is_some()).unwrap_or_else(|| brackets[0].to_owned()));
        }
        let entries = self.entries(members, gaps, model.map(|model| (shape, model)), style, &inner);
        if style == Style::Flow {
            let closes_line = model.is_some_and(|model| shape.source.text[..model.close.start].ends_with('\n'));
            if closes_line || !foot.is_empty() || self.at_line_start() {
                self.end_line();
                self.out.push_str(&foot);
            }
            let close = model.map_or(brackets[1].to_owned(), |model| self.piece(shape, model.close, indent));
            let close =
                if self.at_line_start() && !closes_line { format!("{inner} {}", close.trim_start()) } else { close };
            self.out.push_str(&close);
        }
        let tag = shape.written().tag();
        if is_map {
            Value::map(
                entries
                    .into_iter()
                    .map(|(slot, value)| {
                        (slot.sides.first().and_then(|at| at.entry.key.clone()).unwrap_or_default(), value)
                    })
                    .collect(),
                tag,
            )
        } else {
            Value::list(entries.into_iter().map(|(_, value)| value).collect(), tag)
        }
    }

    /// Writes the entries, each after its gap. `model` is the collection whose spacing and commas they follow.
    pub fn entries<'m>(
        &mut self,
        members: &'m Members<'a>,
        gaps: Vec<String>,
        model: Option<(&At<'a>, &Collection)>,
        style: Style,
        indent: &str,
    ) -> Vec<(&'m Slot<'a>, Value)> {
        let examples = model.map_or(&[][..], |(_, model)| &model.entries);
        let trailing_comma = examples.last().is_some_and(|last| !last.comma.is_empty());
        let header = self.header(members, indent);
        let mut written = Vec::with_capacity(members.order.len());
        for (position, (&index, gap)) in members.order.iter().zip(gaps).enumerate() {
            let slot = &members.slots[index];
            let above = header.clone().filter(|_| position == 0).unwrap_or_default();
            let lead = above + &self.lead(members, index, indent, header.is_some());
            // An entry keeps its own spacing, unless it is new here, or is or was the first.
            let own = model.and_then(|(shape, _)| slot.sides[shape.side].as_ref()).map(|at| at.entry);
            let own =
                own.filter(|own| position > 0 && examples.first().is_some_and(|first| !std::ptr::eq(first, *own)));
            let example = own.or(examples.get(position.min(1))).or(examples.first().filter(|first| first.starts_line));
            let starts_line = match style {
                Style::Flow => {
                    example.is_some_and(|example| example.starts_line) || !lead.is_empty() || !gap.trim().is_empty()
                }
                _ => position > 0,
            };
            let mut indent = indent.to_owned();
            if starts_line || self.at_line_start() {
                self.end_line();
                if let (Style::Flow, Some((shape, _)), Some(own)) = (style, model, own.filter(|own| own.starts_line)) {
                    indent = reindent(&format!("{}.", shape.text(own.indent)), &shape.inner_indent(), &indent, true)
                        .replace('.', "");
                }
                self.out.extend([&*gap, &lead, &indent]);
            } else if style == Style::Flow {
                let spacing = model.zip(example).map(|((shape, _), example)| shape.text(example.indent));
                self.out.push_str(spacing.unwrap_or(if position == 0 { "" } else { " " }));
            } else if !lead.is_empty() || !gap.trim().is_empty() {
                // The first entry beside a dash has its comments there too.
                self.out.extend([format!("{gap}{lead}").trim_start(), &indent]);
            }
            let comma = style == Style::Flow && (trailing_comma || position + 1 < members.order.len());
            written.push((slot, self.entry(slot, &Place { indent: &indent, style, comma, marker: position > 0 })));
        }
        written
    }
}
