//! The five laws of a unit. Random hand edits and commands are played against a model, and each law adds its own move.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

const KEYS: usize = 5;

/// One field. `None` is its absence.
#[derive(Clone, Debug, Default, PartialEq)]
struct Field {
    upstream: Option<usize>,
    base: Option<usize>,
    value: Option<usize>,
    is_pinned: bool,
    is_override: bool,
    is_withheld: bool,
}

#[derive(Clone, Debug)]
struct Model([Field; KEYS]);

struct Game {
    repo: Repo,
    dice: Dice,
    model: Model,
    /// No value is used twice.
    next: usize,
    moves: Vec<String>,
}

impl Game {
    fn new(dice: Dice) -> Game {
        let field = |key| Field { upstream: Some(key), base: Some(key), value: Some(key), ..Field::default() };
        let game =
            Game { repo: Repo::new(), dice, model: Model(std::array::from_fn(field)), next: KEYS, moves: Vec::new() };
        game.repo.commit("README", "Variants\n");
        game.save("base", |field| field.upstream);
        game.repo.run("git tag start; git unit clone base prod");
        game
    }

    /// Each field stands between lines that never change, so that plain Git can merge edits to different fields.
    fn save(&self, dir: &str, value: fn(&Field) -> Option<usize>) {
        let line = |(key, field)| {
            format!(
                "  above{key}: x\n{}  below{key}: x\n",
                value(field).map_or(String::new(), |it| format!("  k{key}: {it}\n"))
            )
        };
        let data: String = self.model.0.iter().enumerate().map(line).collect();
        self.repo.commit(&format!("{dir}/map.yaml"), format!("kind: ConfigMap\nmetadata:\n  name: c\ndata:\n{data}"));
    }

    fn run(&mut self, command: &str) {
        self.moves.push(command.to_owned());
        let ran = self.repo.attempt(command);
        assert_eq!(ran.code, 0, "{:#?}\n{}{}", self.moves, ran.out, ran.err);
    }

    fn fresh(&mut self, old: Option<usize>) -> Option<usize> {
        self.next += 1;
        (old.is_none() || self.dice.below(5) > 0).then_some(self.next)
    }

    fn change_upstream(&mut self) {
        let key = self.dice.below(KEYS);
        self.model.0[key].upstream = self.fresh(self.model.0[key].upstream);
        self.moves.push(format!("upstream k{key} = {:?}", self.model.0[key].upstream));
        self.save("base", |field| field.upstream);
    }

    fn upgrade(&mut self, only: Option<usize>) {
        self.run(&format!(
            "git unit upgrade prod {}",
            only.map_or(String::new(), |key| format!("--only ConfigMap/c:data.k{key}"))
        ));
        for (key, field) in self.model.0.iter_mut().enumerate() {
            let is_due = field.upstream != field.base || field.is_withheld;
            if is_due && !field.is_pinned && !field.is_override && only.is_none_or(|only| only == key) {
                field.value = field.upstream;
            }
            (field.base, field.is_withheld) = (field.upstream, is_due && field.value != field.upstream);
        }
    }

    /// A hand edit or a command, on one field.
    fn touch(&mut self, key: usize) {
        let (mut field, address) = (self.model.0[key].clone(), format!("ConfigMap/c:data.k{key}"));
        match self.dice.below(7) {
            0 | 1 if field.is_withheld => {
                let takes = self.dice.below(2) == 0;
                self.run(&format!("git unit {} prod {address}", if takes { "take" } else { "dismiss" }));
                field = if takes {
                    Field { value: field.base, is_pinned: false, is_override: false, ..field }
                } else {
                    field
                };
                field.is_withheld = false;
            }
            2 if field.value.is_some() => {
                self.run(&format!("git unit set-protection prod --protect {address}"));
                field.is_pinned = true;
            }
            3 if field.value.is_some() => {
                self.run(&format!("git unit set-protection prod --unprotect {address}"));
                (field.is_pinned, field.is_override) = (false, false);
            }
            _ => {
                self.next += 1;
                (field.value, field.is_override) = (Some(self.next), true);
                self.moves.push(format!("edit k{key} = {}", self.next));
                self.model.0[key] = field.clone();
                self.save("prod", |field| field.value);
            }
        }
        self.model.0[key] = field;
    }

    fn play(&mut self, moves: usize) {
        for _ in 0..moves {
            let key = self.dice.below(KEYS);
            match self.dice.below(9) {
                0..=2 => self.change_upstream(),
                3 | 4 => self.upgrade(None),
                5 if self.model.0[key].upstream.is_some() => self.upgrade(Some(key)),
                _ => self.touch(key),
            }
        }
    }

    #[track_caller]
    fn check(&self, repo: &Repo) {
        let fields = repo.fields("prod").into_iter().filter(|it| it["value"].is_u64());
        let found: BTreeMap<_, _> = fields
            .map(|it| (text(&it["path"]), (it["value"].as_u64().unwrap() as usize, it["protected"] == true)))
            .collect();
        let named = || self.model.0.iter().enumerate().map(|(key, field)| (format!("data.k{key}"), field));
        let expected = named().filter_map(|(path, it)| Some((path, (it.value?, it.is_pinned || it.is_override))));
        assert_eq!(found, expected.collect(), "{:#?}", self.moves);
        let withheld: BTreeSet<_> = named().filter(|(_, it)| it.is_withheld).map(|(path, _)| path).collect();
        assert_eq!(BTreeSet::from_iter(repo.withheld("prod")), withheld, "{:#?}", self.moves);
    }
}

fn games(law: impl Fn(&mut Game)) {
    for mut game in Dice::seeds(4).map(Game::new) {
        game.play(8);
        law(&mut game);
        game.check(&game.repo);
        game.play(5);
        game.upgrade(None);
        game.check(&game.repo);
    }
}

#[test]
fn a_fresh_clone_gives_the_same_answers_and_a_shallow_one_the_same_flags() {
    games(|game| {
        assert_eq!(game.repo.beside("fresh", "git clone -q repo fresh").fields("prod"), game.repo.fields("prod"));
        game.repo = game.repo.beside("shallow", "git clone -q --depth 1 file://$PWD/repo shallow");
    });
}

#[test]
fn squash_rebase_and_cherry_pick_keep_every_flag() {
    games(|game| {
        for _ in 0..2 {
            let elsewhere = "git switch -q --detach start; date >> README; git commit -qam Elsewhere; git tag -f next";
            let rewrite = match game.dice.below(3) {
                0 => "git reset -q --soft start; git commit -qm Squash".to_owned(),
                1 => format!("{elsewhere}; git rebase -q --onto next start main; git tag -f start next"),
                _ => format!(
                    "{elsewhere}; git cherry-pick --keep-redundant-commits start..main; git switch -qC main; git tag -f start next"
                ),
            };
            game.run(&format!("{rewrite}; git reflog expire --expire=now --all; git prune"));
            game.check(&game.repo);
            game.play(4);
        }
    });
}

#[test]
fn a_reverted_upgrade_can_be_taken_again() {
    games(|game| {
        game.change_upstream();
        let (before, head) = (game.model.clone(), game.repo.head());
        game.upgrade(None);
        let upgraded = game.repo.run("git rev-parse HEAD:prod");
        if game.repo.head() != head {
            game.run("git revert --no-edit HEAD");
        }
        game.model = before;
        game.check(&game.repo);
        game.upgrade(None);
        assert_eq!(game.repo.run("git rev-parse HEAD:prod"), upgraded);
    });
}

#[test]
fn branches_that_ran_commands_merge_with_plain_git() {
    games(|game| {
        // One branch upgrades, and the other works on fields that the upgrade leaves alone.
        game.upgrade(None);
        game.change_upstream();
        let (start, first) = (game.model.clone(), game.dice.below(KEYS));
        let is_quiet = |key: &usize| start.0[*key].upstream == start.0[*key].base;
        let keys: Vec<usize> = (0..KEYS).map(|n| (first + n) % KEYS).filter(is_quiet).take(2).collect();
        game.run("git switch -qc side");
        keys.iter().for_each(|&key| (0..2).for_each(|_| game.touch(key)));
        let side = std::mem::replace(&mut game.model, start.clone());
        game.run("git switch -q main");
        game.upgrade(None);
        game.touch((0..KEYS).find(|key| !keys.contains(key)).unwrap());
        game.run("git merge -q --no-edit side");
        keys.iter().for_each(|&key| game.model.0[key] = side.0[key].clone());
    });
}

#[test]
fn no_upstream_change_is_dropped_unseen() {
    games(|game| {
        for _ in 0..12 {
            game.play(1);
            game.check(&game.repo);
        }
    });
}
