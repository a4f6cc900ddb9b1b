//! Races commits, switches and kills against each command that writes.
//!
//! A stand-in for `git` counts the command's calls, and at the chosen one lets the user act or kills the command. So no
//! race depends on timing. `SEEDS=100 cargo test --test it races` tries more.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{hook, wait_for_watchdog};
use crate::property::{Share, for_all};
use crate::support::*;
use crate::upgrade::diverged;

/// What the user does in another terminal. Git may refuse any of it, such as while we hold a lock.
const ACTIONS: &[&str] = &[
    "echo mine > NOTES; git commit -qm Mine NOTES && git rev-parse HEAD > ../made",
    "echo mine > NOTES; git add NOTES; git commit -qm Mine && git rev-parse HEAD > ../made",
    "echo mine > NOTES; git commit -qam Mine && git rev-parse HEAD > ../made",
    "echo mine > NOTES; git add -A; git commit -qm Mine && git rev-parse HEAD > ../made",
    "git switch -q side",
    "git switch -qc new",
    "git switch -qc new && echo mine > NOTES && git commit -qam Mine && git rev-parse HEAD > ../made",
];

/// Calls of the watchdog are not counted, and fail if it is to be dead too.
const STAND_IN: &str = r#"#!/bin/sh
PATH=${PATH#*:}
if [ $PPID != "$(cat ../pid)" ]; then
    test -e ../no-watchdog && exit 1
else
    echo "$*" | head -n 1 >> ../calls
    if [ $(wc -l < ../calls) -ge $AT_CALL ] && mkdir ../disturbed 2> /dev/null; then
        env -i HOME="$HOME" PATH="$PATH" GIT_CONFIG_NOSYSTEM=1 sh ../disturbance < /dev/null > /dev/null 2>&1
        test -e ../killed && exit 1
    fi
fi
exec git "$@"
"#;

#[derive(Clone, Copy, Debug)]
enum Disturbance {
    Act(&'static str),
    /// The watchdog recovers.
    Kill,
    /// The watchdog is dead too, and the user acts before the next command recovers.
    CrashAndAct(&'static str),
}

/// A repository in which each of the commands has something to write, and the user has work of every kind.
fn template() -> Repo {
    let repo = diverged();
    repo.write("db/db.yaml", "host: one\n");
    repo.write("copy/app.yaml", APP);
    repo.commit("NOTES", "old\n");
    repo.run(
        "git tag early; git unit upgrade prod; git unit clone base stage; git unit run stage set-label tier web
         git unit link prod db --source-ref db.yaml --source-path host --target-path '$.spec.template.spec.containers[0].env[0].value'",
    );
    repo.write("db/db.yaml", "host: two\n");
    repo.write("base/new.yaml", "a: 1\n");
    repo.edit("base/app.yaml", "app:2", "app:3");
    repo.run(
        "git switch -qc topic; echo 'a: 1' > prod/topic.yaml; echo 'host: three' > db/db.yaml; git add -A
         git commit -qm Topic; git switch -qc side main; echo side > SIDE; git add SIDE; git commit -qm Side
         git switch -q main; echo main > MAIN; git add MAIN; git commit -qm Main; git tag start
         echo draft > DRAFT; echo '*.key' >> .git/info/exclude; echo key > prod/own.key",
    );
    repo.write("../new.yaml", APP.replace("fast", "slow"));
    repo.write("../bin/git", STAND_IN);
    repo.run("chmod +x ../bin/git");
    repo
}

/// A copy of the template, with a folder of its own around it.
fn copy_of(template: &Repo) -> Repo {
    template.beside("race/repo", "rm -rf race; mkdir race; cp -Rp repo race/repo")
}

fn run_disturbed(repo: &Repo, command: &str, at_call: usize) -> Ran {
    // `git unit` would put Git's own folder before the stand-in.
    repo.attempt(&format!("echo $$ > ../pid; export AT_CALL={at_call} PATH=$HOME/bin:$PATH; exec git-unit {command}"))
}

/// What a branch has of the command's write: the changed files, and the changes of the content. The names of records
/// depend on the commit that was planned on, so their hashes are left out.
fn write_on(repo: &Repo, branch: &str) -> String {
    let diff = format!("git diff --no-renames start {branch}");
    let paths = "-- . ':!NOTES' ':!DRAFT' ':!MAIN' ':!SIDE'";
    repo.run(&format!(
        "{diff} --name-status {paths} | sed 's/-[0-9a-f]*$//'; {diff} {paths} ':!*/.mutations/*' ':!*/Unitfile'"
    ))
}

fn race(seed: u64, command: &str) {
    let template = template();
    let undisturbed = copy_of(&template);
    let ran = run_disturbed(&undisturbed, command, 1_000_000);
    assert_eq!(ran.code, 0, "{}", ran.err);
    let whole = write_on(&undisturbed, "main");
    assert_ne!(whole, "");
    let calls = undisturbed.read("../calls");
    let call_with = |word: &str| calls.lines().position(|call| call.contains(word)).unwrap() + 1;
    let (last_prepared, branch_moves) = (call_with("checkout-index"), call_with("update-ref -m"));

    let disturbance = prop_oneof![
        3 => select(ACTIONS).prop_map(Disturbance::Act),
        1 => Just(Disturbance::Kill),
        3 => select(ACTIONS).prop_map(Disturbance::CrashAndAct),
    ];
    // Most races fall between the first change of the work tree and the commit.
    let first_call = prop_oneof![1 => Just(3), 3 => Just(last_prepared)];
    let inputs = (disturbance, first_call, any::<Index>(), any::<bool>());
    for_all(Share { seed, cases: 2 }, inputs, |(disturbance, first_call, index, has_hook)| {
        let repo = copy_of(&template);
        if has_hook {
            hook(&repo, "pre-commit", ":");
        }
        let last_call = if has_hook { branch_moves + 24 } else { branch_moves + 4 };
        let at_call = first_call + index.index(last_call - first_call);
        let ran = disturb(&repo, command, disturbance, at_call);
        let story = format!("{disturbance:?} at call {at_call}\n{}{}", repo.read("../calls"), ran.err);
        check(&repo, &ran, &whole, &story);
    });
}

fn disturb(repo: &Repo, command: &str, disturbance: Disturbance, at_call: usize) -> Ran {
    let script = match disturbance {
        Disturbance::Act(action) => action,
        _ => "touch ../killed; kill -9 $(cat ../pid)",
    };
    repo.write("../disturbance", script);
    if let Disturbance::CrashAndAct(_) = disturbance {
        repo.write("../no-watchdog", "");
    }
    let ran = run_disturbed(repo, command, at_call);
    if let Disturbance::Kill = disturbance {
        wait_for_watchdog(repo);
    }
    // A process that the command has started holds the lock for as long as it may write.
    std::fs::File::open(repo.dir.join(".git/config-blame/lock")).unwrap().lock().unwrap();
    if let Disturbance::CrashAndAct(action) = disturbance {
        // This is what Git tells the user to do after a crash.
        repo.attempt(&format!("rm -f .git/index.lock; set +e; {action}"));
    }
    ran
}

/// No work is lost, each branch has all of the write or none, and what the command said is true.
fn check(repo: &Repo, ran: &Ran, whole: &str, story: &str) {
    let notes = repo.read("NOTES");
    let mut writes = Vec::new();
    let current = repo.run("git branch --show-current");
    let others = repo.run("git branch --format='%(refname:short)' --list main side new");
    for branch in current.lines().chain(others.lines().filter(|branch| *branch != current.trim())) {
        let recovery = repo.attempt(&format!("git switch -q {branch}; git unit restore base --to HEAD"));
        assert_eq!(recovery.code, 0, "{story}{}", recovery.err);
        let write = write_on(repo, branch);
        assert!(write.is_empty() || write == whole, "{branch} has a part:\n{write}\n{story}");
        writes.push(write);
        assert_eq!(repo.run("git status --porcelain -- . ':!NOTES' ':!DRAFT'"), "", "{story}");
        let own_file = if branch == "side" { "SIDE\n" } else { "MAIN\n" };
        assert_eq!(repo.run("git ls-tree --name-only HEAD MAIN SIDE"), own_file, "{story}");
        if branch == current.trim() {
            assert_eq!(repo.run("cat DRAFT prod/own.key NOTES"), format!("draft\nkey\n{notes}"), "{story}");
            if let Ok(made) = std::fs::read_to_string(repo.dir.join("../made")) {
                let kept = repo.run(&format!("git merge-base HEAD {made}git show HEAD:NOTES"));
                assert_eq!(kept, format!("{made}mine\n"), "{story}");
            }
        }
    }
    let is_written = writes.iter().any(|write| write == whole);
    if ran.code == 0 || ran.err.contains("the rest was committed") || ran.err.contains("HEAD has all") {
        assert!(is_written, "{story}");
    } else if ran.err.contains("nothing was changed") || ran.err.contains("was undone") {
        assert!(!is_written, "{story}");
    }
}

macro_rules! races {
    ($($name:ident: $seed:literal, $command:expr;)*) => {$(
        #[test]
        fn $name() {
            race($seed, &$command);
        }
    )*};
}

races! {
    clone: 1, "clone base deep/test";
    init: 2, "init copy --upstream base";
    upgrade: 3, "upgrade prod";
    upgrade_all: 4, "upgrade --all";
    take: 5, format!("take prod {REPLICAS}");
    dismiss: 6, format!("dismiss prod {REPLICAS}");
    set_protection: 7, format!("set-protection prod --protect '{IMAGE}'");
    update: 8, "update prod $HOME/new.yaml";
    run: 9, "run prod set-replicas 9";
    link: 10, "link stage db --source-ref db.yaml --source-path host --target-path '$.spec.template.spec.containers[0].image'";
    resolve: 11, "resolve prod";
    import: 12, "import prod $HOME/new.yaml";
    promote: 13, "promote stage prod";
    restore: 14, "restore prod --to early";
    merge: 15, "merge topic";
}
