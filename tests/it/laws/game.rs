//! Makes each move in a real repository and in the model, and compares the two.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Model, SLOTS, Slot, State};
use super::moves::{Move, Script};
use crate::support::*;

/// What the variant and its upstream are.
#[derive(Clone, Copy, PartialEq)]
enum Variants {
    /// The directories `prod` and `base`.
    Directories,
    /// The directory `prod`, on the branches `variant` and `main`.
    Branches,
}

pub struct Game {
    variants: Variants,
    pub repo: Repo,
    pub model: Model,
    /// Whether the repository has every commit that the game made.
    pub has_whole_history: bool,
    /// The last number that was used for a value or a file name. None is used twice.
    counter: usize,
    /// What has happened so far, for the message of a failure.
    log: Vec<String>,
}

impl Game {
    /// The tag `start` is on the commit before the clones.
    pub fn new() -> Game {
        let (repo, model) = (Repo::new(), Model::new());
        repo.write("README", "Variants\n");
        repo.write("base/site.yaml", model.file(|state| state.upstream));
        repo.run(
            "git add -A; git commit -qm Start; git tag start; git unit clone base stage; git unit clone base prod",
        );
        Game::start(Variants::Directories, repo, model)
    }

    pub fn on_branches() -> Game {
        let (repo, model) = (Repo::new(), Model::new());
        repo.commit("prod/site.yaml", model.file(|state| state.upstream));
        repo.run("git switch -qc variant; git unit init --branch main");
        Game::start(Variants::Branches, repo, model)
    }

    fn start(variants: Variants, repo: Repo, model: Model) -> Game {
        Game { variants, repo, model, has_whole_history: true, counter: SLOTS.len(), log: Vec::new() }
    }

    pub fn run(&mut self, command: &str) {
        self.log.push(command.to_owned());
        let ran = self.repo.attempt(command);
        assert_eq!(ran.code, 0, "{:#?}\n{}{}", self.log, ran.out, ran.err);
    }

    pub fn play(&mut self, script: &Script) {
        for (slot, moves) in script {
            for &next in moves {
                self.make(*slot, next);
            }
        }
    }

    /// Plays, and compares with the model after every move.
    pub fn play_checking(&mut self, script: &Script) {
        for (slot, moves) in script {
            for &next in moves {
                if self.make(*slot, next) {
                    self.check();
                }
            }
        }
    }

    /// Makes the move if it can be made, and says whether it did.
    pub fn make(&mut self, slot: Slot, next: Move) -> bool {
        if !self.makes_sense(slot, next) {
            return false;
        }
        self.counter += 1;
        let (fresh, address) = (Some(self.counter), self.address(slot));
        self.log.push(format!("# {next:?} at {slot:?}"));
        match next {
            Move::Set => self.edit(slot, fresh),
            Move::Delete => self.edit(slot, None),
            Move::PutBack => self.edit(slot, self.model[slot].base),
            Move::Pin => {
                self.run(&format!("git unit set-protection prod --protect {address}"));
                self.model[slot].is_pinned = true;
            }
            Move::Unprotect => {
                self.run(&format!("git unit set-protection prod --unprotect {address}"));
                self.model[slot].unprotect();
            }
            Move::Take => {
                self.run(&format!("git unit take prod {address}"));
                self.model[slot].take(slot);
            }
            Move::Dismiss => {
                self.run(&format!("git unit dismiss prod {address}"));
                self.model[slot].dismiss();
            }
            Move::UpstreamSets => self.edit_upstream(slot, fresh),
            Move::UpstreamDeletes => self.edit_upstream(slot, None),
            Move::Upgrade => self.upgrade(),
            Move::UpgradeOnly => {
                self.run(&format!("git unit upgrade prod --only {address}"));
                self.model.upgrade(Some(slot));
            }
            Move::PromoteUpstream => {
                self.run("git unit promote base prod");
                self.model.upgrade(None);
            }
            Move::PromoteStage => {
                self.model[slot].staged = fresh;
                self.commit("stage", |state| state.staged);
                self.run("git unit promote stage prod");
                self.model.promote();
            }
            Move::RenameFile => self.rename_file("prod"),
            Move::UpstreamRenamesFile => self.on_upstream(Game::rename_file),
            Move::PickFromUpstream => self.pick(slot, fresh),
            Move::PickWhatUpstreamReverts => {
                let old = self.model[slot].upstream;
                self.pick(slot, fresh);
                self.on_upstream(|game, _| game.run("git revert --no-edit HEAD"));
                self.model[slot].upstream = old;
            }
            Move::UpstreamPicks => {
                self.edit(slot, fresh);
                self.on_upstream(|game, _| game.run("git cherry-pick -X theirs variant"));
                self.model[slot].upstream = fresh;
            }
            Move::SetAndRevert => {
                let before = self.model.clone();
                self.edit(slot, fresh);
                self.run("git revert --no-edit HEAD");
                self.model = before;
            }
            Move::SquashedUpgrade => {
                let before = self.repo.head();
                self.upgrade();
                self.run(&format!("git reset -q --soft {before}; git commit -qm 'Squashed pull request'"));
            }
            Move::PlainSquash => return self.squash(),
        }
        true
    }

    fn makes_sense(&self, slot: Slot, next: Move) -> bool {
        let state = &self.model[slot];
        match next {
            Move::Delete => slot != Slot::Name && state.value.is_some(),
            Move::UpstreamDeletes => slot != Slot::Name && state.upstream.is_some(),
            Move::PutBack => state.value != state.base,
            Move::Pin | Move::Unprotect => slot != Slot::Comment && state.value.is_some(),
            // With two changes listed at one address, nothing says which of them is meant.
            Move::Take => state.lists_upgrade() != state.lists_promotion(),
            Move::Dismiss => state.is_listed(),
            Move::UpgradeOnly => state.upstream.is_some(),
            Move::PromoteStage | Move::PromoteUpstream if self.variants == Variants::Branches => false,
            // Git's own commands follow no rename of a file that is this small.
            Move::PickFromUpstream | Move::PickWhatUpstreamReverts | Move::UpstreamPicks | Move::PlainSquash
                if self.repo.attempt("git diff --quiet --no-renames --diff-filter=AD main HEAD prod").code != 0 =>
            {
                false
            }
            Move::PickFromUpstream | Move::PickWhatUpstreamReverts => {
                state.value == state.upstream && state.base == state.upstream
            }
            Move::UpstreamPicks => state.value == state.upstream,
            // A promotion is a range of commits, so the laws about missing history do not cover it.
            Move::PromoteStage => self.has_whole_history && matches!(slot, Slot::Key(_) | Slot::Item(_)),
            Move::PromoteUpstream => self.has_whole_history,
            _ => true,
        }
    }

    pub fn upgrade(&mut self) {
        self.run("git unit upgrade prod");
        self.model.upgrade(None);
    }

    fn edit(&mut self, slot: Slot, value: Option<usize>) {
        self.assert_file();
        self.model[slot].edit(slot, value);
        self.commit("prod", |state| state.value);
    }

    fn edit_upstream(&mut self, slot: Slot, value: Option<usize>) {
        self.model[slot].upstream = value;
        self.on_upstream(|game, dir| game.commit(dir, |state| state.upstream));
    }

    /// Does something to upstream, given its directory.
    fn on_upstream(&mut self, act: impl FnOnce(&mut Game, &str)) {
        if self.variants == Variants::Directories {
            return act(self, "base");
        }
        self.repo.run("git switch -q main");
        act(self, "prod");
        self.repo.run("git switch -q variant");
    }

    fn pick(&mut self, slot: Slot, value: Option<usize>) {
        self.edit_upstream(slot, value);
        self.run("git cherry-pick main");
        self.model[slot].copy_upstream();
    }

    /// Squashes upstream into the variant, if Git cleanly brings just what upstream has changed since the base.
    fn squash(&mut self) -> bool {
        let mut next = self.model.clone();
        let mut is_plain = true;
        for slot in SLOTS.into_iter().filter(|&slot| self.model[slot].upstream != self.model[slot].base) {
            is_plain &= next[slot].value == next[slot].base;
            next[slot].copy_upstream();
        }
        is_plain &= self.repo.attempt("git merge -q --squash main").code == 0;
        if !is_plain || self.repo.read(&self.file_in("prod")) != next.file(|state| state.value) {
            self.repo.run("git reset -q --hard");
            return false;
        }
        self.run("git commit -q --allow-empty --no-edit");
        self.model = next;
        true
    }

    fn rename_file(&mut self, dir: &str) {
        self.run(&format!("git mv {} {dir}/site{}.yaml; git commit -qm Rename", self.file_in(dir), self.counter));
    }

    fn commit(&self, dir: &str, value_of: fn(&State) -> Option<usize>) {
        self.repo.write(&self.file_in(dir), self.model.file(value_of));
        self.repo.run(&format!("git commit -qam 'Edit {}'", self.counter));
    }

    /// The path of the directory's one YAML file.
    fn file_in(&self, dir: &str) -> String {
        let entries = std::fs::read_dir(self.repo.dir.join(dir)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let files: Vec<String> = names.filter(|name| name.ends_with(".yaml")).collect();
        assert_eq!(files.len(), 1, "{dir} has {files:?} after {:#?}", self.log);
        format!("{dir}/{}", files[0])
    }

    /// The slot's address, quoted for the shell.
    fn address(&self, slot: Slot) -> String {
        format!("'Site/c{}:{}'", self.model[Slot::Name].value.unwrap(), slot.path())
    }

    /// The variant's bytes, flags and withheld changes are the model's.
    pub fn check(&self) {
        self.assert_file();
        self.assert_flags();
        let listed = self.repo.withheld("prod").into_iter().map(|path| Slot::at(&path).ok_or(path));
        let expected = SLOTS.into_iter().filter(|&slot| self.model[slot].is_listed()).map(Ok);
        assert_eq!(BTreeSet::from_iter(listed), expected.collect(), "the withheld changes after {:#?}", self.log);
    }

    fn assert_file(&self) {
        let (found, expected) = (self.repo.read(&self.file_in("prod")), self.model.file(|state| state.value));
        let diff = similar::TextDiff::from_lines(&expected, &found);
        assert!(found == expected, "{}after {:#?}", diff.unified_diff().header("model", "prod"), self.log);
    }

    /// Compares the flag of each value, and of each absence of something that the base has.
    fn assert_flags(&self) {
        let has_flag = |slot: Slot| slot != Slot::Comment && self.model[slot].value.or(self.model[slot].base).is_some();
        let mut found = BTreeMap::new();
        for field in self.repo.fields("prod") {
            let (path, is_protected) = (text(&field["path"]), field["protected"] == true);
            let is_items_name = path.ends_with("].name") && field["kind"] != "deleted";
            match Slot::at(&path).filter(|&slot| slot != Slot::Comment) {
                Some(slot) if has_flag(slot) && !is_items_name => drop(found.insert(slot, is_protected)),
                Some(_) => {}
                None => assert!(!is_protected, "{path} is protected after {:#?}", self.log),
            }
        }
        for slot in SLOTS.into_iter().filter(|&slot| has_flag(slot)) {
            // Blame may leave out an absence that is eligible.
            let flag = found.get(&slot).copied().or(self.model[slot].value.is_none().then_some(false));
            assert_eq!(flag, Some(self.model[slot].is_protected()), "the flag of {slot:?} after {:#?}", self.log);
        }
    }
}
