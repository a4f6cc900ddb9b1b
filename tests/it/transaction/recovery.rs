//! An upgrade dies together with its watchdog, and the user goes on working before the next command recovers.

use super::hook;
use crate::support::*;
use crate::upgrade::diverged;

/// A command that writes, but has nothing of its own to write.
const RECOVER: &str = "git unit restore base --to HEAD";

/// The upgrade's files are in the work tree, and nothing is staged or committed.
fn crashed() -> Repo {
    let repo = diverged();
    // The state in which the hook finds the repository is the state that a crash there leaves.
    hook(&repo, "pre-commit", "rm .git/hooks/pre-commit; cp -Rp . ../crashed; exit 1");
    repo.attempt("git unit upgrade prod");
    let repo = repo.beside("crashed", ":");
    assert_has(&repo.read("prod/app.yaml"), &["app:2"]);
    repo
}

#[test]
fn other_commits_do_not_stop_the_undo() {
    let repo = crashed();
    repo.run(&format!("echo mine > NOTES; git add NOTES; git commit -qm Mine; {RECOVER}"));
    assert_eq!(repo.run("git log -1 --format=%s; git status --porcelain"), "Mine\n");
    assert_has(&repo.read("prod/app.yaml"), &["app:1"]);
}

#[test]
fn what_a_commit_has_taken_a_part_of_is_completed() {
    for commit in [
        "git commit -qam Mine".to_owned(),
        "git commit -qm Mine prod/app.yaml".to_owned(),
        "git add prod/.mutations; git commit -qm Mine".to_owned(),
        "git add -A; git commit -qm Mine".to_owned(),
        format!("git switch -qc side; git commit -qam Mine; git switch -q main; {RECOVER}; git switch -q side"),
    ] {
        let repo = crashed();
        repo.run(&format!("{commit}; {RECOVER}"));
        assert_eq!(repo.run("git status --porcelain"), "", "{commit}");
        assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible", "{commit}");
    }
}

#[test]
fn an_edit_of_a_written_file_stays_with_all_of_the_write() {
    let repo = crashed();
    repo.replace("prod/app.yaml", "fast", "slow");
    assert_has(&repo.attempt(RECOVER).err, &["all of it is staged"]);
    repo.run("git commit -qam Mine; grep -q slow prod/app.yaml");
    assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
}

#[test]
fn what_the_user_has_thrown_away_or_set_back_does_not_return() {
    for undo in [
        "git reset -q --hard",
        "git checkout -q prod/app.yaml",
        "git add -A; git commit -qm Mine; git revert --no-edit HEAD",
        "git add -A; git commit -qm Mine; git checkout -q HEAD~ prod/app.yaml; git commit -qm Back",
    ] {
        let repo = crashed();
        repo.run(undo);
        let head = repo.head();
        repo.run(&format!("{RECOVER}; git unit check; grep -q app:1 prod/app.yaml"));
        assert_eq!((repo.head(), repo.run("git status --porcelain")), (head, String::new()), "{undo}");
    }
}

#[test]
fn only_our_own_lock_on_the_index_is_taken_over() {
    let repo = crashed();
    repo.run("touch .git/index.lock");
    repo.refuses(RECOVER, &["locked the index"]);
    repo.run(&format!("ln -f .git/config-blame/index-token .git/index.lock; {RECOVER}; test ! -e .git/index.lock"));
    assert_eq!(repo.run("git status --porcelain"), "");
}
