use std::time::Duration;

use crate::support::*;
use crate::upgrade::diverged;

#[test]
fn what_the_user_staged_or_edited_elsewhere_stays_so() {
    let repo = diverged();
    repo.commit("prod/notes.txt", "one\n");
    repo.run("echo two > prod/notes.txt; echo new > staged; git add staged; git unit upgrade prod");
    assert_eq!(repo.run("git status --porcelain"), " M prod/notes.txt\nA  staged\n");
}

#[test]
fn uncommitted_work_is_never_overwritten() {
    let repo = diverged();
    repo.commit("base/new.yaml", "a: 1\n");
    for (work, undo, name) in [
        ("echo '# mine' >> prod/app.yaml", "git checkout -q .", "prod/app.yaml"),
        ("echo '# mine' >> prod/Unitfile; git add prod", "git reset -q --hard", "prod/Unitfile"),
        ("echo mine > prod/new.yaml", "rm prod/new.yaml", "prod/new.yaml"),
        ("echo mine > prod/new.yaml; echo new.yaml >> .git/info/exclude", "rm prod/new.yaml", "prod/new.yaml"),
        ("git update-index --assume-unchanged prod/app.yaml; echo '# mine' >> prod/app.yaml", ":", "prod/app.yaml"),
    ] {
        repo.run(work);
        repo.refuses("git unit upgrade prod", &[name, "hint:"]);
        repo.run(undo);
    }
}

#[test]
fn no_commit_stages() {
    let repo = diverged();
    let head = repo.head();
    repo.run("git unit upgrade prod --no-commit; git diff --exit-code");
    assert_eq!(repo.head(), head);
    repo.run("git commit -qm Mine");
    assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
}

fn hook(repo: &Repo, name: &str, script: &str) {
    repo.write(&format!(".git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
    repo.run(&format!("chmod +x .git/hooks/{name}"));
}

#[test]
fn a_refused_commit_leaves_nothing_behind() {
    let repo = diverged();
    hook(&repo, "pre-commit", "echo Not today >&2; exit 1");
    for command in ["git unit upgrade prod", "git unit clone base deep/down/stage"] {
        repo.refuses(command, &["Not today", "nothing was changed"]);
    }
    repo.replace("prod/app.yaml", "fast", "slow");
    repo.refuses("git unit update prod", &["Not today"]);
}

/// The hook kills `git commit` and us with it; the watchdog is in another process group.
#[test]
fn a_kill_is_undone_or_completed() {
    for name in ["pre-commit", "post-commit"] {
        let repo = diverged();
        let before = repo.state();
        hook(&repo, name, "kill -9 0");
        let mut command = repo.command("git unit upgrade prod");
        assert!(!std::os::unix::process::CommandExt::process_group(&mut command, 0).output().unwrap().status.success());
        let is_open = || repo.dir.join(".git/config-blame/journal").exists();
        (0..600).take_while(|_| is_open()).for_each(|_| std::thread::sleep(Duration::from_millis(100)));
        assert_eq!(repo.run("git status --porcelain"), "");
        assert_eq!(repo.state() == before, name == "pre-commit");
        repo.run(&format!("rm .git/hooks/{name}; git unit upgrade prod"));
        assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
    }
}

#[test]
fn a_write_that_fails_halfway_is_undone() {
    let repo = diverged();
    repo.commit("base/z.txt", "text\n");
    repo.run("echo 'z.txt filter=full' > .git/info/attributes; git config filter.full.required true");
    repo.run("git config filter.full.clean cat; git config filter.full.smudge false");
    repo.refuses("git unit upgrade prod", &["z.txt"]);
}

#[test]
fn upstream_cannot_write_outside_the_unit() {
    let vendor = Repo::with_base();
    let repo = vendor.beside("team", "git init -q team");
    for name in ["..", ".git", "git~1"] {
        vendor.run(&format!(
            "blob=$(echo x | git hash-object -w --stdin); inner=$(printf '100644 blob %s\\tout\\n' $blob | git mktree)
             dir=$(printf '040000 tree %s\\t{name}\\n' $inner | git mktree); top=$(printf '040000 tree %s\\tbase\\n' $dir | git mktree)
             git branch -f odd $(git commit-tree -m Odd $top)"
        ));
        repo.refuses("git unit clone --repo ../repo --ref odd base prod", &[name]);
    }
    vendor.run("ln -s ../../outside base/link; git add -A; git commit -qm Link; mkdir ../outside");
    repo.run("git unit clone --repo ../repo base prod");
    vendor.run("rm base/link; mkdir base/link; echo x > base/link/file; git add -A; git commit -qm Directory");
    repo.run("git unit upgrade prod; test ! -L prod/link; test -f prod/link/file; test ! -e ../outside/file");
}
