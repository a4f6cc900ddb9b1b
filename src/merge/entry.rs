//! Merges and writes one entry: its head, its value, and the comments beside and below it.

use super::embedded::Spliced;
use super::habits::Nesting;
use super::slot::{At, Fate, Members, Slot, Stance};
use super::splicer::{Splicer, reindent};
use super::{Change, Reason, Verdict, lines};
use crate::format::{NodeForm, Spelling, Style};
use crate::tree::{ScalarKind, Side, Sides, Value};

/// Where an entry goes.
pub struct Place<'p> {
    pub indent: &'p str,
    pub style: Style,
    pub comma: bool,
    /// A document needs its `---`.
    pub marker: bool,
}

/// What an entry's value is made of.
enum Content<'a> {
    Copy,
    /// A string merged by line.
    Lines(Spelling),
    Members(Box<Sides<Option<At<'a>>>>, Members<'a>),
}

/// What follows the value on its line.
struct Ending {
    comma: String,
    comment: String,
    eol: String,
}

impl<'a> Splicer<'a> {
    /// Gives the entry's data as written.
    pub fn entry(&mut self, slot: &Slot<'a>, place: &Place) -> Value {
        let sides = slot.voices();
        let Some(home) = sides.first() else { return Value::scalar(ScalarKind::Null, "") };
        let heads = sides.map(|at| at.as_ref().filter(|at| at.style == place.style).map(|at| at.text(at.entry.head)));
        let head = heads[self.referee.layout(&heads)].or(heads.first().copied());
        let usual = || home.source.format.head(home.entry.key.as_deref(), place.style);
        self.out.push_str(&match (place.style, head) {
            (Style::Stream, _) if !place.marker && !self.opens_with_marker && home.entry.comment.is_empty() => {
                String::new()
            }
            (Style::Stream, Some("")) if !place.marker && !self.opens_with_marker => String::new(),
            (Style::Stream, _) | (_, None) => usual(),
            (_, Some(head)) => reindent(head, &home.indent, place.indent, false),
        });
        let comma = Some(home.text(home.entry.comma)).filter(|comma| !comma.is_empty()).unwrap_or(",");
        let ending = Ending {
            comma: if place.comma { comma.to_owned() } else { String::new() },
            comment: self.remark(slot, &sides.each(|at| self.piece(at, at.entry.comment, place.indent))),
            eol: self.piece(home, home.entry.eol, ""),
        };

        let (start, refusals) = (self.out.len(), self.referee.refusals);
        let (shape, content) = self.content(slot, &sides, home);
        let is_spliced = matches!(content, Content::Members(..));
        let mut value = self.value(slot, &sides, &shape, content, place, &ending);
        // Where all that they did was taken and we did nothing, their own text is the most faithful result.
        if let Sides { base: Some(base), ours: Some(ours), theirs: Some(theirs) } = &sides
            && is_spliced
            && self.referee.refusals == refusals
            && self.fragile.is_empty()
            && self.referee.policy.takes_layout()
            && base.spelling() == ours.spelling()
        {
            self.out.truncate(start);
            value = self.value(slot, &sides, theirs, Content::Copy, place, &ending);
        }

        let notes = self.remark(slot, &sides.each(|at| self.piece(at, at.entry.notes, place.indent)));
        if !notes.is_empty() {
            self.end_line();
            self.out.push_str(&notes);
        }
        value
    }

    /// Decides the value, and whose entry lends it its form.
    fn content(&mut self, slot: &Slot<'a>, sides: &Sides<Option<At<'a>>>, home: &At<'a>) -> (At<'a>, Content<'a>) {
        let (Some(ours), Some(theirs)) = (&sides.ours, &sides.theirs) else {
            let splits = slot.fate == Fate::Split && home.collection().is_some_and(|it| !it.rigid);
            let owners = Sides::only(Side::Theirs, home.clone());
            return (
                home.clone(),
                if splits {
                    Content::Members(owners.clone().into(), self.members(slot, &owners))
                } else {
                    Content::Copy
                },
            );
        };
        let copy = |side: Side| (sides[side].clone().unwrap_or_else(|| ours.clone()), Content::Copy);
        let spellings = sides.each(At::spelling);
        if spellings.winner() == Some(Side::Ours) {
            return copy(Side::Ours);
        }
        if slot.undoes_through_alias() {
            return copy(self.referee.decide(Change { obstacle: Some(Reason::Anchor), ..slot.change(false) }).side());
        }
        if let Some(owners) = self.spliceable(slot, ours, theirs) {
            let members = self.members(slot, &owners);
            return (self.shape(&owners, ours, theirs), Content::Members(owners.into(), members));
        }
        let written = slot.written();
        if written.winner() == Some(Side::Ours) {
            return copy(if written.theirs == written.ours { self.referee.layout(&spellings) } else { Side::Ours });
        }
        let change = Change { obstacle: self.anchor_obstacle(slot), ..slot.change(false) };
        match (change.obstacle.is_none() && !slot.shadowed).then(|| self.embedded(slot, ours)).flatten() {
            Some(Spliced::Copy(side)) => return copy(side),
            Some(Spliced::New(spelling)) => return (ours.clone(), Content::Lines(spelling)),
            None => {}
        }
        let verdict = self.referee.policy.decide(&change);
        if change.contested
            && matches!(verdict, Verdict::Withhold(Reason::Override) | Verdict::Conflict(_))
            && let Some((spelling, clashed)) = merge_string(sides, verdict.side())
        {
            self.referee.note(change, if clashed { verdict } else { Verdict::Take });
            return if spelling.value == *ours.written() {
                copy(Side::Ours)
            } else {
                (ours.clone(), Content::Lines(spelling))
            };
        }
        copy(self.referee.note(change, verdict).side())
    }

    /// The sides whose values merge entry by entry, if ours and theirs do.
    fn spliceable(&self, slot: &Slot<'a>, ours: &At<'a>, theirs: &At<'a>) -> Option<Sides<Option<At<'a>>>> {
        let fits = |at: &At| {
            at.written().same_collection(ours.written())
                && at.written().tag() == ours.written().tag()
                && at.collection().is_some_and(|collection| !collection.rigid)
        };
        let base = slot
            .sides
            .base
            .clone()
            .filter(|base| base.written().same_collection(ours.written()) && base.collection().is_some());
        if slot.whole
            || super::commands::are_rival_commands(slot)
            || !fits(ours)
            || !fits(theirs)
            || base.as_ref().is_some_and(|base| base.written().tag() != ours.written().tag())
        {
            return None;
        }
        let differs = slot.written().winner() != Some(Side::Ours);
        // Two new lists are two opinions on the whole, unless their items have keys.
        let is_keyed = |at: &At| {
            let names =
                crate::resource::name_items(at.node().value.items(), slot.field_path.schema(), slot.field_path.field());
            names.iter().all(|name| name.is_key)
        };
        if differs && base.is_none() && !(is_keyed(ours) && is_keyed(theirs)) {
            return None;
        }
        // An empty map or list is a field, which may be protected.
        let keeps_empty = || matches!(self.referee.policy.decide(&slot.change(false)), Verdict::Withhold(reason) if reason != Reason::Skipped);
        (!(differs && ours.written().is_field() && keeps_empty()))
            .then(|| Sides::new(base, Some(ours.clone()), Some(theirs.clone())))
    }

    /// Whose collection the merged one is laid out like.
    fn shape(&self, owners: &Sides<Option<At<'a>>>, ours: &At<'a>, theirs: &At<'a>) -> At<'a> {
        let form = |at: &At<'a>| {
            at.collection().map(|it| (it.style, at.stance(), it.entries.first().map(|first| first.starts_line)))
        };
        let side = match (ours.written().is_field(), theirs.written().is_field()) {
            (true, false) => Side::Theirs,
            (_, true) => Side::Ours,
            _ => self.referee.layout(&owners.each(form)),
        };
        let (chosen, other) = if side == Side::Ours { (ours, theirs) } else { (theirs, ours) };
        // Brackets on one line have no room for comments.
        let needs_block = !chosen.node().is_block_collection()
            && other.node().is_block_collection()
            && other.has_new_remarks(owners.base.as_ref(), false);
        if needs_block { other } else { chosen }.clone()
    }

    /// Writes from after the head to the end of the value and its line.
    fn value(
        &mut self,
        slot: &Slot<'a>,
        sides: &Sides<Option<At<'a>>>,
        shape: &At<'a>,
        content: Content<'a>,
        place: &Place,
        ending: &Ending,
    ) -> Value {
        let format = shape.source.format;
        let is_empty = matches!(&content, Content::Members(_, members) if members.order.is_empty());
        let to_brackets = place.style == Style::Flow && shape.style != Style::Flow;
        let respelled = matches!(content, Content::Copy)
            && to_brackets
            && shape.collection().is_none()
            && !format.fits_brackets(shape.text(shape.node().span));
        let content = match content {
            Content::Copy if respelled => Content::Lines(Spelling {
                text: format.inline(shape.written()),
                body: None,
                value: shape.written().clone(),
            }),
            content => content,
        };
        let stance = match shape.stance() {
            _ if shape.node().is_section() => Stance::Below,
            Stance::Below | Stance::Compact if is_empty || place.style == Style::Flow => Stance::Inline,
            Stance::Compact if !ending.comment.trim().is_empty() => Stance::Below,
            Stance::Omitted if respelled => Stance::Inline,
            stance => stance,
        };
        let (props, stance) = self.props(sides, shape, stance, place);
        let props = if self.at_line_start() { props.trim_start_matches(['\r', '\n']) } else { &props };
        self.out.push_str(props);

        let must_relay = stance != shape.stance()
            || stance == Stance::Compact && props != shape.text(shape.entry.props)
            || self.restyle[shape.side].is_active();
        let content = match content {
            Content::Copy if must_relay && shape.collection().is_some_and(|it| !it.rigid && !it.entries.is_empty()) => {
                Content::Members(Sides::only(shape.side, shape.clone()).into(), self.solo(slot, shape))
            }
            content => content,
        };
        let is_block = matches!(stance, Stance::Below | Stance::Compact);
        if stance == Stance::Below {
            self.finish_line(ending, true);
        }
        let step = |body: &str| {
            let line = body.lines().find(|line| !line.trim().is_empty()).unwrap_or("");
            line[..line.len() - line.trim_start_matches(' ').len()]
                .strip_prefix(&*shape.indent)
                .unwrap_or("")
                .to_owned()
        };

        // An indentation indicator fixes the step.
        let keeps_step =
            shape.text(shape.node().span).contains(|c: char| c.is_ascii_digit()) || shape.entry.key.is_none();
        let is_indicated =
            matches!(content, Content::Copy) && shape.text(shape.node().span).contains(|c: char| c.is_ascii_digit());
        let own_step = if is_indicated { String::new() } else { step(shape.text(shape.body())) };
        let new_step =
            if keeps_step { own_step.clone() } else { self.restyle[shape.side].apply(Nesting::Map, &own_step) };
        let (value, body) = match content {
            Content::Members(owners, members) => {
                let style = shape.collection().filter(|_| is_block).map_or(Style::Flow, |collection| collection.style);
                (self.collection(slot, &owners, &members, shape, style, place.indent), String::new())
            }
            Content::Lines(Spelling { text, body, value }) => {
                self.out.push_str(&self.converted(Side::Theirs, text));
                let body = reindent(&body.unwrap_or_default(), "", &format!("{}{new_step}", place.indent), true);
                (value, self.converted(Side::Theirs, body))
            }
            Content::Copy => {
                self.out.push_str(&self.piece(shape, shape.node().span, place.indent));
                let (from, to) = (format!("{}{own_step}", shape.indent), format!("{}{new_step}", place.indent));
                (
                    shape.written().clone(),
                    self.converted(shape.side, reindent(shape.text(shape.body()), &from, &to, true)),
                )
            }
        };
        if !is_block {
            self.out.push_str(&ending.comma);
            self.finish_line(ending, place.style != Style::Flow);
            self.out.push_str(&body);
        }
        value
    }

    fn finish_line(&mut self, ending: &Ending, always: bool) {
        if !self.at_line_start() {
            self.out.push_str(&ending.comment);
        }
        self.open_eol = ending.eol.clone();
        if always || !ending.comment.trim().is_empty() {
            self.end_line();
        }
    }

    /// What goes between the head and the value. The anchor merges on its own, and may push a compact value below.
    fn props(&self, sides: &Sides<Option<At<'a>>>, shape: &At<'a>, stance: Stance, place: &Place) -> (String, Stance) {
        let anchors = sides.map(|at| at.as_ref().and_then(At::anchor));
        let is_fragile = anchors.iter().flatten().any(|anchor| self.fragile.contains(&anchor[1..]));
        let anchor = match sides.ours {
            _ if matches!(shape.node().form, NodeForm::Alias(_)) => None,
            Some(_) if is_fragile => anchors.ours,
            Some(_) if sides.theirs.is_some() => anchors[self.referee.layout(&anchors)],
            _ => shape.anchor(),
        };
        let fits = |at: &&At<'a>| {
            at.stance() == stance
                && at.style == place.style
                && at.anchor() == anchor
                && at.written().tag() == shape.written().tag()
                && (at.side == shape.side
                    || !at.text(at.entry.props).contains('!') && !shape.text(shape.entry.props).contains('!'))
        };
        let texts = sides.map(|at| at.as_ref().filter(fits).map(|at| self.piece(at, at.entry.props, place.indent)));
        let side = if texts.iter().all(Option::is_some) { self.referee.layout(&texts) } else { shape.side };
        let lacks_space = |text: &str| {
            text.is_empty() && stance == Stance::Inline && place.style == Style::Stream && !self.at_line_start()
        };
        match texts[side].clone().filter(|text| !lacks_space(text)) {
            Some(text) if stance == Stance::Compact && texts.iter().any(Option::is_none) => {
                (self.restyle[side].apply(Nesting::Dash, &text), stance)
            }
            Some(text) => (text, stance),
            None => {
                let tag = shape
                    .text(shape.entry.props)
                    .split_whitespace()
                    .take_while(|word| !word.starts_with('#'))
                    .find(|word| word.starts_with('!'));
                let words: String = anchor.into_iter().chain(tag).flat_map(|word| [" ", word]).collect();
                let stance = if stance == Stance::Compact && !words.is_empty() { Stance::Below } else { stance };
                let text = words + if matches!(stance, Stance::Inline | Stance::Compact) { " " } else { "" };
                let has_head = !self.at_line_start() && (shape.entry.key.is_some() || place.style != Style::Flow);
                (if has_head { text } else { text.trim_start().to_owned() }, stance)
            }
        }
    }
}

/// Merges a string of several lines by line, and says whether a hunk clashed. Such a hunk is as `winner` has it.
fn merge_string(sides: &Sides<Option<At>>, winner: Side) -> Option<(Spelling, bool)> {
    let Sides { base: Some(base), ours: Some(ours), theirs: Some(theirs) } = sides else { return None };
    let all = Sides::new(base, ours, theirs);
    let folds = |at: &At| at.text(at.node().span).starts_with('>');
    if !all.iter().all(|at| {
        at.written().kind() == Some(ScalarKind::String)
            && folds(at) == folds(ours)
            && at.written().tag() == ours.written().tag()
    }) {
        return None;
    }
    let texts = all.map(|at| at.source.format.lines_of(at.source, at.node()).unwrap_or_default());
    let lines = texts.map(|text| text.split('\n').collect::<Vec<_>>());
    if !texts.base.trim_end().contains('\n') {
        return None;
    }
    let mut clashed = false;
    let merged = lines::merge(
        &lines,
        |line| line,
        |hunk| {
            clashed |= hunk.winner().is_none();
            hunk.winner().unwrap_or(winner)
        },
    );
    Some((ours.source.format.with_lines(ours.source, ours.node(), &merged.join("\n"))?, clashed))
}
