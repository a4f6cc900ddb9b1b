//! The five laws of a unit. Generated hand edits and commands are played against a model, and each law adds its own move.
//!
//! A few games run by default. `SEEDS=100 cargo test --test it laws` plays more.

mod game;
mod model;
mod moves;

use game::Game;
use model::{SLOTS, Slot};
use moves::{Move, any_branch_script, any_local_move, any_script, any_slot};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::property::{Share, for_all};

/// Plays some moves, then the `law` with one of its `inputs`, then more moves and an upgrade.
fn games<S: Strategy>(seed: u64, inputs: S, law: impl Fn(&mut Game, S::Value)) {
    for_all(Share { seed, cases: 4 }, (any_script(3), inputs, any_script(1)), |(before, input, after)| {
        let mut game = Game::new();
        game.play(&before);
        law(&mut game, input);
        game.check();
        game.play(&after);
        game.upgrade();
        game.check();
    });
}

#[test]
fn a_fresh_clone_gives_the_same_answers_and_a_shallow_one_the_same_flags() {
    games(1, Just(()), |game, ()| {
        assert_eq!(game.repo.beside("fresh", "git clone -q repo fresh").fields("prod"), game.repo.fields("prod"));
        game.repo = game.repo.beside("shallow", "git clone -q --depth 1 file://$PWD/repo shallow");
        game.has_whole_history = false;
    });
}

/// A way to replace every commit since the tag `start`.
#[derive(Clone, Copy, Debug)]
enum Rewrite {
    Squash,
    Rebase,
    CherryPick,
}

impl Rewrite {
    fn script(self) -> String {
        let elsewhere = "git switch -q --detach start; echo More >> README; git commit -qam Elsewhere; git tag -f next";
        match self {
            Rewrite::Squash => "git reset -q --soft start; git commit -qm Squash".to_owned(),
            Rewrite::Rebase => format!("{elsewhere}; git rebase -q --onto next start main; git tag -f start next"),
            Rewrite::CherryPick => format!(
                "{elsewhere}; git cherry-pick --keep-redundant-commits start..main; git switch -qC main; git tag -f start next"
            ),
        }
    }
}

#[test]
fn squash_rebase_and_cherry_pick_keep_every_flag() {
    let rewrite = select(&[Rewrite::Squash, Rewrite::Rebase, Rewrite::CherryPick][..]);
    games(2, vec((rewrite, any_script(1)), 1..=2), |game, rounds| {
        for (rewrite, script) in rounds {
            game.run(&format!("{}; git reflog expire --expire=now --all; git prune", rewrite.script()));
            game.has_whole_history = false;
            game.check();
            game.play(&script);
        }
    });
}

#[test]
fn a_reverted_upgrade_can_be_taken_again() {
    games(3, any_slot(), |game, slot| {
        game.make(slot, Move::UpstreamSets);
        let before = game.model.clone();
        game.upgrade();
        let upgraded = game.repo.run("git rev-parse HEAD:prod");
        game.run("git revert --no-edit HEAD");
        game.model = before;
        game.check();
        game.upgrade();
        assert_eq!(game.repo.run("git rev-parse HEAD:prod"), upgraded);
    });
}

#[test]
fn branches_that_ran_commands_merge_with_plain_git() {
    // One branch upgrades a slot and works on it, while the other works on other slots. A rename would touch them all.
    let slots: Vec<Slot> = SLOTS.into_iter().filter(|&slot| slot != Slot::Name).collect();
    let side_moves = vec((any::<Index>(), any_local_move()), 1..6);
    games(4, (select(slots.clone()), any_local_move(), side_moves), |game, (upgraded, main_move, side_moves)| {
        game.upgrade();
        game.make(upgraded, Move::UpstreamSets);
        let start = game.model.clone();
        let others: Vec<Slot> = slots.iter().copied().filter(|&slot| slot != upgraded).collect();

        game.run("git switch -qc side");
        for (index, side_move) in side_moves {
            game.make(*index.get(&others), side_move);
        }
        let side = std::mem::replace(&mut game.model, start);

        game.run("git switch -q main");
        game.upgrade();
        game.make(upgraded, main_move);
        game.run("git merge -q --no-edit side");
        for slot in others {
            game.model[slot] = side[slot].clone();
        }
    });
}

#[test]
fn no_upstream_change_is_dropped_unseen() {
    for_all(Share { seed: 5, cases: 5 }, any_script(5), |script| Game::new().play_checking(&script));
}

#[test]
fn a_variant_branch_keeps_the_rules_through_cherry_picks_reverts_and_squashes() {
    for_all(Share { seed: 6, cases: 5 }, any_branch_script(4), |script| {
        let mut game = Game::on_branches();
        game.play_checking(&script);
        game.upgrade();
        game.check();
        game.repo = game.repo.beside("fresh", "git clone -q repo fresh");
        game.check();
    });
}
