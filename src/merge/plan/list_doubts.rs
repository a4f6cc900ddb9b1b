//! Finds the lists that both sides changed in ways that cannot be combined without a guess. Their change is then to the
//! list as a whole, and clashes.

use itertools::Itertools;

use super::slot::Slot;
use crate::git::line_merge;
use crate::merge::align::{ListVersions, Positions};
use crate::resource::{flag_name, flag_values};
use crate::tree::{Side, Sides, Value};

/// Whether merging the list item by item would be a guess.
pub fn is_merge_by_item_a_guess(list: &Slot) -> bool {
    let Sides { base: Some(base), ours: Some(_), theirs: Some(_) } = &list.versions else { return false };
    if base.written().as_list().is_none() || list.written().winner().is_some() {
        return false;
    }
    let versions = list.list_versions(&list.versions);
    if versions.rules.is_positional(base.written()) {
        return !versions.items.iter().map(Vec::len).all_equal();
    }
    let positions = versions.align().positions;
    let doubt = if versions.rules.is_command() {
        are_different_commands(&versions.items, &positions).then_some("the sides wrote different commands")
    } else {
        position_and_content_disagree(&versions, &positions).then_some("matches by position and by content disagree")
    };
    // Where Git would combine the two edits, doing so is no guess of ours.
    let Some(doubt) = doubt.filter(|_| !git_merges_cleanly(list)) else { return false };
    tracing::debug!(field = list.field_path.field(), doubt, "a list is merged as one value");
    true
}

fn git_merges_cleanly(list: &Slot) -> bool {
    let texts = list.versions.map(|entry| entry.as_ref().map_or("", |entry| entry.text(entry.entry.span())).as_bytes());
    line_merge(texts.base, texts.ours, texts.theirs, None).is_ok_and(|(_, is_clean)| is_clean)
}

/// Flags go by their names, and merge. The other words mean something only together and in their places.
fn are_different_commands(words: &Sides<Vec<Value>>, positions: &Positions) -> bool {
    let plain = words.map(|words| plain_word_positions(words));
    let plain_words = Sides::from_fn(|side| plain[side].iter().map(|&position| &words[side][position]).collect_vec());
    let both_changed_plain_words = plain_words.winner().is_none();
    if both_changed_plain_words && !plain.iter().map(Vec::len).all_equal() {
        return true;
    }
    // A word that one side adds may become the value of a flag that the other adds, or a part of its subcommand.
    let added = Sides::from_fn(|side| {
        positions.iter().filter(|item| item.iter().flatten().count() == 1).filter_map(|item| item[side]).collect_vec()
    });
    let adds_plain_word = |side: Side| added[side].iter().any(|position| plain[side].binary_search(position).is_ok());
    if !added.ours.is_empty()
        && !added.theirs.is_empty()
        && (adds_plain_word(Side::Ours) || adds_plain_word(Side::Theirs))
    {
        return true;
    }
    let has_long_flag = words.base.iter().any(|word| word.text().is_none_or(|text| text.starts_with("--")));
    let keeps_a_word = |side: Side| words.base.iter().any(|word| words[side].contains(word));
    let is_rewritten = !keeps_a_word(Side::Ours) || !keeps_a_word(Side::Theirs);
    is_rewritten && !words.base.is_empty() && !has_long_flag
}

/// The positions of the words that are neither a flag nor a flag's value.
fn plain_word_positions(words: &[Value]) -> Vec<usize> {
    let mut is_plain = words.iter().map(|word| word.text().is_some() && flag_name(word).is_none()).collect_vec();
    for position in flag_values(words) {
        is_plain[position] = false;
    }
    is_plain.into_iter().positions(|is_plain| is_plain).collect()
}

/// A list that keeps its length may be a tuple. It matters if one side seems to have moved an item, and the other side
/// changed either of its two positions: from `[2, 1]`, `[3, 2]` may be a new first item, or two edits. It also matters if
/// each side seems to have moved another item.
fn position_and_content_disagree(versions: &ListVersions, positions: &Positions) -> bool {
    let items = &versions.items;
    if !items.iter().map(Vec::len).all_equal() {
        return false;
    }
    let mut has_own_move = Sides::<bool>::default();
    for item in positions {
        let Some(old) = item.base else {
            // One value that the sides wrote at different positions may be two edits, of which only one would stay.
            if let (Some(ours), Some(theirs)) = (item.ours, item.theirs)
                && ours != theirs
                && items.ours[ours].as_map().is_none()
                && !versions.is_identified(Side::Ours, ours)
            {
                return true;
            }
            continue;
        };
        // A map is known by its content, as is an item that has an identity.
        if items.base[old].as_map().is_some() || versions.is_identified(Side::Base, old) {
            continue;
        }
        for (side, other) in [(Side::Ours, Side::Theirs), (Side::Theirs, Side::Ours)] {
            let Some(new) = item[side].filter(|&new| new != old) else { continue };
            let other_changed = |position: usize| {
                let did_the_same = item[other] == Some(new) && items[other][position] == items[side][position];
                items[other][position] != items.base[position] && !did_the_same
            };
            if other_changed(old) || other_changed(new) {
                return true;
            }
            has_own_move[side] |= item[other] != Some(new);
        }
    }
    has_own_move.ours && has_own_move.theirs
}
