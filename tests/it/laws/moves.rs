//! The moves of a game, and their generators.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::model::{SLOTS, Slot};

/// What happens to a slot. A move that makes no sense where it comes, such as a take with nothing withheld, is passed over.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    /// A hand edit to a value that nobody has had.
    Set,
    /// A hand deletion.
    Delete,
    /// A hand edit back to what upstream had at the last upgrade.
    PutBack,
    Pin,
    Unprotect,
    Take,
    Dismiss,
    UpstreamSets,
    UpstreamDeletes,
    Upgrade,
    /// An upgrade of this slot, which skips the others.
    UpgradeOnly,
    /// A promotion from the variant's own upstream.
    PromoteUpstream,
    /// `stage` sets the slot, and is promoted.
    PromoteStage,
    RenameFile,
    UpstreamRenamesFile,
    /// Upstream sets the slot, and the variant branch cherry-picks that commit.
    PickFromUpstream,
    /// The same, after which upstream reverts the commit.
    PickWhatUpstreamReverts,
    /// A hand edit, which upstream cherry-picks.
    UpstreamPicks,
    /// A hand edit and its revert.
    SetAndRevert,
    /// A merge of upstream that loses its second parent, as when its pull request is squashed.
    SquashedUpgrade,
    /// `git merge --squash` of upstream.
    PlainSquash,
}

/// Runs of moves on one slot each, since it is moves on the same slot that bear on each other.
pub type Script = Vec<(Slot, Vec<Move>)>;

/// A move that touches one slot of the variant, and nothing else.
pub fn any_local_move() -> impl Strategy<Value = Move> + Clone {
    select(
        &[Move::Set, Move::Set, Move::Delete, Move::PutBack, Move::Pin, Move::Unprotect, Move::Take, Move::Dismiss][..],
    )
}

/// A move, or an upstream change together with the command that offers it and perhaps one that settles it.
fn any_moves() -> impl Strategy<Value = Vec<Move>> {
    let change = select(&[Move::UpstreamSets, Move::UpstreamSets, Move::UpstreamDeletes][..]);
    let offer = select(&[Move::Upgrade, Move::Upgrade, Move::UpgradeOnly, Move::PromoteUpstream][..]);
    let settle = proptest::option::of(select(&[Move::Take, Move::Dismiss][..]));
    prop_oneof![
        6 => any_local_move().prop_map(|local| vec![local]),
        1 => change.clone().prop_map(|change| vec![change]),
        1 => offer.clone().prop_map(|offer| vec![offer]),
        4 => (change, offer, settle).prop_map(|(change, offer, settle)| [change, offer].into_iter().chain(settle).collect()),
        2 => Just(vec![Move::PromoteStage]),
        1 => select(&[Move::RenameFile, Move::UpstreamRenamesFile][..]).prop_map(|rename| vec![rename]),
    ]
}

pub fn any_slot() -> impl Strategy<Value = Slot> {
    select(&SLOTS[..])
}

/// Up to `runs` runs of moves.
pub fn any_script(runs: usize) -> impl Strategy<Value = Script> {
    vec((any_slot(), vec(any_moves(), 1..6).prop_map(|moves| moves.concat())), 1..=runs)
}

/// Up to `runs` runs of moves for a variant branch.
pub fn any_branch_script(runs: usize) -> impl Strategy<Value = Script> {
    let by_git = select(vec![
        vec![Move::PickFromUpstream],
        vec![Move::PickWhatUpstreamReverts],
        vec![Move::UpstreamPicks],
        vec![Move::SetAndRevert],
        vec![Move::UpstreamSets, Move::SquashedUpgrade],
        vec![Move::UpstreamSets, Move::PlainSquash],
    ]);
    let moves = prop_oneof![any_moves(), by_git];
    vec((any_slot(), vec(moves, 1..6).prop_map(|moves| moves.concat())), 1..=runs)
}
