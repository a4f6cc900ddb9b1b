//! A commit goes only onto the HEAD and the branch that it was planned on.

use super::hook;
use crate::support::*;
use crate::upgrade::diverged;

/// Runs `script` once, as if in another terminal, while the next command is about to commit.
fn meanwhile(repo: &Repo, script: &str) {
    hook(repo, "pre-commit", &format!("rm .git/hooks/pre-commit; unset GIT_INDEX_FILE; {script}"));
}

#[test]
fn a_commit_made_meanwhile_stays() {
    let repo = diverged();
    meanwhile(&repo, "echo mine > NOTES; git add NOTES; git commit -qm Mine");
    let ran = repo.attempt("git unit upgrade prod");
    assert_eq!(ran.code, 2);
    assert_has(&ran.err, &["HEAD has moved", "was undone"]);
    assert_eq!(repo.run("git log -1 --format=%s; git show HEAD:NOTES; git status --porcelain"), "Mine\nmine\n");
}

#[test]
fn a_switch_stops_the_write_even_at_the_same_commit() {
    for switch in ["git switch -qc side", "git switch -q --detach"] {
        for flag in ["", "--no-commit"] {
            let repo = diverged();
            // A smudge filter runs while the write is prepared, with or without a commit.
            repo.run(&format!(
                "echo 'prod/app.yaml filter=switch' > .git/info/attributes
                 git config filter.switch.smudge 'mkdir ../switched && env -u GIT_INDEX_FILE {switch}; cat'"
            ));
            repo.refuses(&format!("git unit upgrade prod {flag}"), &["HEAD has moved from main"]);
        }
        let repo = diverged();
        meanwhile(&repo, switch);
        repo.refuses("git unit upgrade prod", &["HEAD has moved from main"]);
        assert_eq!(repo.run("git rev-parse main").trim(), repo.head());
    }
}

#[test]
fn a_commit_that_takes_a_part_is_completed() {
    let repo = diverged();
    meanwhile(&repo, "git commit -qam Mine");
    assert_has(&repo.attempt("git unit upgrade prod").err, &["the rest was committed"]);
    assert_eq!(repo.run("git status --porcelain"), "");
    assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
}

#[test]
fn nothing_is_written_during_a_rebase_an_am_or_a_bisect() {
    let repo = diverged();
    repo.run("git switch -qc side; echo side > NOTES; git add NOTES; git commit -qm Side; git switch -q main");
    repo.commit("NOTES", "main\n");
    for (start, name, end) in [
        ("git rebase side", "rebase", "git rebase --abort"),
        ("git rebase --apply side", "rebase", "git rebase --abort"),
        ("git rebase --exec false HEAD~", "rebase", "git rebase --abort"),
        ("git format-patch -1 --stdout side | git am", "`git am`", "git am --abort"),
        ("git bisect start", "bisect", "git bisect reset"),
        ("git cherry-pick side", "cherry-pick", "git cherry-pick --abort"),
    ] {
        repo.attempt(start);
        repo.refuses("git unit upgrade prod", &[&format!("{name} is under way"), end]);
        repo.run(end);
    }
    repo.run("git switch -q --detach; git unit upgrade prod; git show HEAD:prod/app.yaml | grep -q app:2");
}
