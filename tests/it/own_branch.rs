//! `git unit merge origin/prod` on prod: the teammate's edits, settings and records are the branch's own.

use crate::support::*;

const VALUES: &str = "image: web1\nreplicas: 2\nlevel: info\ntimeout: 30\n";
const CATCH_UP: &str = "git fetch -q; git unit merge origin/prod";

/// A teammate's repository and our clone of it. In both, prod has overridden the replicas and run `script`.
fn with_teammate(script: &str) -> (Repo, Repo) {
    let theirs = Repo::new();
    theirs.commit("values.yaml", VALUES);
    theirs.run("git switch -qc prod; git unit init --branch main");
    theirs.edit("values.yaml", "replicas: 2", "replicas: 10");
    theirs.run(script);
    let ours = theirs.beside("ours", "git clone -q repo ours");
    (theirs, ours)
}

fn release(repo: &Repo, from: &str, to: &str) {
    repo.run("git switch -q main");
    repo.edit("values.yaml", from, to);
    repo.run("git switch -q prod");
}

#[test]
fn an_edit_that_only_the_teammate_made_comes_whatever_protects_the_value_from_other_branches() {
    for setting in ["", "local: ['values.yaml:replicas']", "ignore: [values.yaml]", "where: 'false'"] {
        let (theirs, ours) = with_teammate(&format!("echo \"{setting}\" >>Unitfile; git commit -qam Set"));
        theirs.edit("values.yaml", "replicas: 10", "replicas: 20");
        ours.edit("values.yaml", "web1", "web2");
        let merged = ours.attempt(CATCH_UP);
        assert_eq!((merged.code, merged.err.as_str()), (0, ""), "{setting}");
        assert_eq!(ours.read("values.yaml"), VALUES.replace("web1", "web2").replace(": 2", ": 20"), "{setting}");
        assert_eq!(ours.read("Unitfile"), theirs.read("Unitfile"));
        assert_has(&ours.standing(".", "values.yaml:replicas"), &["protected"]);
    }
}

#[test]
fn the_branch_is_known_on_a_remote_of_any_name() {
    let (theirs, ours) = with_teammate(":");
    theirs.edit("values.yaml", "replicas: 10", "replicas: 20");
    ours.edit("values.yaml", "web1", "web2");
    ours.run("git remote rename origin shop; git fetch -q shop; git unit merge shop/prod");
    assert_has(&ours.read("values.yaml"), &["web2", "replicas: 20"]);
}

#[test]
fn what_both_edited_and_what_we_have_pinned_is_withheld() {
    let (theirs, ours) = with_teammate(":");
    theirs.commit("values.yaml", VALUES.replace(": 2", ": 20").replace("info", "warn"));
    ours.edit("values.yaml", "replicas: 10", "replicas: 15");
    ours.run(&format!("git unit set-protection . --protect values.yaml:level; {CATCH_UP}"));
    assert_has(&ours.read("values.yaml"), &["replicas: 15", "info"]);
    assert_eq!(ours.withheld("."), ["replicas", "level"]);
    ours.run("git unit take . '*'; git diff --exit-code origin/prod values.yaml");
}

#[test]
fn the_teammates_records_and_lifted_pins_come_along() {
    for has_own_commit in [false, true] {
        let (theirs, ours) = with_teammate("git unit set-protection . --protect values.yaml:level values.yaml:image");
        release(&theirs, VALUES, "image: web2\nreplicas: 3\nlevel: debug\ntimeout: 30\n");
        theirs.run("git unit upgrade; git unit take . values.yaml:level; git unit dismiss . values.yaml:image");
        if has_own_commit {
            ours.edit("values.yaml", "30", "60");
        }
        assert_has(&ours.run(CATCH_UP), &["unprotected values.yaml:level"]);
        assert_eq!(ours.head() != theirs.head(), has_own_commit);
        assert_has(&ours.read("values.yaml"), &["web1", "replicas: 10", "debug"]);
        assert_eq!(ours.read("Unitfile"), theirs.read("Unitfile"));
        assert_eq!(ours.withheld("."), ["replicas"]);
        assert_has(&ours.standing(".", "values.yaml:level"), &["eligible"]);
    }
}

#[test]
fn a_teammates_new_pin_keeps_its_value_and_says_that_we_have_another() {
    let (theirs, ours) = with_teammate(":");
    release(&theirs, "info", "debug");
    theirs.run("git unit set-protection . --protect values.yaml:level");
    let merged = ours.attempt(&format!("git fetch -q; git unit upgrade; {CATCH_UP}"));
    assert_has(&merged.err, &["values.yaml:level has changed since it was pinned at info"]);
    assert_eq!(ours.read("Unitfile"), theirs.read("Unitfile"));
}

#[test]
fn two_merges_of_the_upstream_come_together() {
    let (theirs, ours) = with_teammate(":");
    release(&theirs, "web1\nreplicas: 2", "web2\nreplicas: 3");
    theirs.run("git unit upgrade");
    release(&theirs, "web2", "web3");
    ours.run(&format!("git fetch -q; git unit upgrade; {CATCH_UP}; git unit check"));
    assert_has(&ours.read("values.yaml"), &["web3", "replicas: 10"]);
    assert_eq!(ours.withheld("."), ["replicas"]);
    assert_has(&ours.standing(".", "values.yaml:image"), &["eligible"]);
}

#[test]
fn the_hooks_and_the_next_merge_tell_of_a_pin_that_git_overwrote() {
    for overwrite in [
        "git unit upgrade; git pull -q --rebase",
        "git unit upgrade; git commit -q --allow-empty -m Later; git pull -q --rebase=merges",
        "git cherry-pick origin/main",
    ] {
        let (theirs, ours) = with_teammate("git unit set-protection . --protect values.yaml:timeout");
        theirs.commit("README", "Read me\n");
        release(&theirs, "30", "60");
        let ran = ours.attempt(&format!("git unit install; git fetch -q; {overwrite}"));
        assert_eq!(ran.code, 0, "{}", ran.err);
        assert_has(&ran.err, &["warning: values.yaml:4:10: values.yaml:timeout is pinned, and was given"]);
        assert_has(&ours.attempt("git unit upgrade").err, &["timeout has changed since it was pinned at 30"]);
    }
}

#[test]
fn the_hooks_say_nothing_of_a_pin_that_holds_or_was_given_up() {
    let (theirs, ours) = with_teammate("echo one >notes; git add notes; git commit -qm Notes");
    release(&theirs, "30", "60");
    let commands = "git unit install; git fetch -q; git unit set-protection . --protect values.yaml notes; \
        git unit upgrade; git unit take . '*'; git switch -q main; git switch -q prod; git unit upgrade";
    let ran = ours.attempt(commands);
    assert_eq!((ran.code, ran.err.as_str()), (0, ""));
}
