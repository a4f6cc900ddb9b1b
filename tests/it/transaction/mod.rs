//! What every command that writes promises: all or nothing, and no work lost.

mod head;
mod hooks;
mod races;
mod recovery;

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

fn wait_for_watchdog(repo: &Repo) {
    let journal = repo.dir.join(".git/config-blame/journal");
    for _ in 0..30_000 {
        if !journal.exists() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("the watchdog has not recovered");
}

/// The hook kills the command's whole process group; the watchdog is in another process group.
#[test]
fn a_kill_is_undone_or_completed() {
    for name in ["pre-commit", "post-commit"] {
        let repo = diverged();
        let before = repo.state();
        hook(&repo, name, "kill -9 0");
        let mut command = repo.command("git unit upgrade prod");
        assert!(!std::os::unix::process::CommandExt::process_group(&mut command, 0).output().unwrap().status.success());
        wait_for_watchdog(&repo);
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
    repo.refuses("git unit upgrade prod", &["smudge filter full failed"]);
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

#[test]
fn an_ignored_folder_is_not_replaced_by_a_file() {
    let repo = diverged();
    repo.commit("base/local", "script\n");
    repo.run("echo prod/local/ >> .git/info/exclude; mkdir -p prod/local/deep; echo key > prod/local/deep/key");
    repo.refuses("git unit upgrade prod", &["in the way: prod/local"]);
}

#[test]
fn an_ignored_file_outlives_its_folder_and_an_undo() {
    let repo = diverged();
    repo.commit("base/old/a.yaml", "a: 1\n");
    repo.run("git unit upgrade prod; git rm -qr base/old");
    repo.commit("base/new/b.yaml", "b: [other]\n");
    repo.run("echo '*.key' >> .git/info/exclude; mkdir prod/new; echo 1 > prod/old/a.key; echo 2 > prod/new/b.key");
    hook(&repo, "pre-commit", "exit 1");
    repo.refuses("git unit upgrade prod", &["nothing was changed"]);
    repo.run("rm .git/hooks/pre-commit; git unit upgrade prod; test ! -e prod/old/a.yaml");
    assert_eq!(repo.run("cat prod/old/a.key prod/new/b.key"), "1\n2\n");
}

#[test]
fn a_marked_file_keeps_its_hidden_edit_and_its_mark() {
    for (mark, tag) in [("skip-worktree", "S"), ("assume-unchanged", "h")] {
        let repo = diverged();
        let committed = repo.read("prod/app.yaml");
        repo.run(&format!("git update-index --{mark} prod/app.yaml"));
        // This edit looks like a write that was cut short.
        repo.replace("prod/app.yaml", "    - port: 80\n", "");
        repo.refuses("git unit upgrade prod", &["prod/app.yaml", mark]);
        repo.write("prod/app.yaml", committed);
        repo.run("git unit upgrade prod; grep -q app:2 prod/app.yaml");
        assert_eq!(repo.run("git ls-files -v prod/app.yaml"), format!("{tag} prod/app.yaml\n"));
    }
}

#[test]
fn a_unit_outside_a_sparse_checkout_stays_outside() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let repo = diverged();
        repo.run(&format!("rm prod/MutationSources; git sparse-checkout set {index} base"));
        repo.run("git unit upgrade prod; git show HEAD:prod/app.yaml | grep -q app:2; test ! -e prod");
        assert_eq!(repo.run("git status --porcelain"), "");
    }
}

#[test]
fn permissions_stay_through_a_write_and_an_undo() {
    let repo = diverged();
    let permissions = || repo.run("ls -l prod/app.yaml | cut -c 1-10");
    repo.run("chmod 640 prod/app.yaml");
    hook(&repo, "pre-commit", "exit 1");
    repo.refuses("git unit upgrade prod", &["nothing was changed"]);
    assert_eq!(permissions(), "-rw-r-----\n");
    repo.run("rm .git/hooks/pre-commit; git unit upgrade prod");
    assert_eq!(permissions(), "-rw-r-----\n");
    repo.run("chmod +x base/app.yaml; git commit -qam Executable; git unit upgrade prod");
    assert_eq!(permissions(), "-rwxr-x---\n");
}

#[test]
fn the_message_is_in_the_commit_encoding_if_that_can_hold_it() {
    let repo = Repo::with_base();
    repo.run("git config i18n.commitEncoding ISO-8859-1");
    for (dir, text, is_latin_1) in [("a", "Grüße", true), ("b", "日本", false)] {
        repo.run(&format!("git unit clone base {dir} -m {text}"));
        assert_has(&repo.run("git log -1 --encoding=UTF-8 --format=%B"), &[text]);
        assert_eq!(repo.run("git cat-file commit HEAD").contains("encoding ISO-8859-1"), is_latin_1);
    }
}

#[test]
fn a_commit_is_signed_if_the_settings_say_so() {
    let repo = diverged();
    let signer = "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature";
    hook(&repo, "signer", signer);
    repo.run("git config commit.gpgSign true; git config gpg.program false");
    repo.refuses("git unit upgrade prod", &["sign", "nothing was changed"]);
    repo.run("git config gpg.program $PWD/.git/hooks/signer; git unit upgrade prod");
    assert_has(&repo.run("git cat-file commit HEAD"), &["gpgsig signature"]);
}
