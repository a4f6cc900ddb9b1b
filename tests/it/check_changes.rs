//! As a hook or with `--base`, `check` fails only on the problems that a change brings.

use crate::check::fails;
use crate::support::*;

/// One commit with a problem of most kinds, and the hooks.
fn with_old_problems() -> Repo {
    let repo = Repo::with_prod();
    repo.write("twice.yaml", "a: 1\na: 2\nvalue: old\n");
    repo.write("broken.json", "{\"value\": \"old\" \"a\": 1}\n");
    repo.write("marked.yaml", "value: old\n<<<<<<< ours\na: 1\n=======\na: 2\n>>>>>>> theirs\n");
    repo.write("kustomization.yaml", "namespace: old\nresources: [gone.yaml]\n");
    repo.write("ruled/Unitfile", "version: 1\ntriggers:\n  - rule: 'false'\n");
    repo.write("ruled/a.yaml", "value: old\n");
    repo.write("odd/Unitfile", "# old\nversion: 1\npinz: []\n");
    repo.commit_as("Tester");
    repo.run("git unit install; git tag start");
    repo
}

#[test]
fn an_edit_beside_an_old_problem_passes() {
    let repo = with_old_problems();
    for path in ["twice.yaml", "broken.json", "marked.yaml", "kustomization.yaml", "ruled/a.yaml", "odd/Unitfile"] {
        repo.write(path, format!("\n{}", repo.read(path).replace("old", "new")));
    }
    assert_eq!(repo.run("git commit -qam Edit 2>&1"), "");
    assert_has(&repo.run("git unit check --base start"), &["nothing new is amiss", "6 problems from before"]);
    fails(&repo, "git unit check", &["6 problems."]);
}

#[test]
fn a_new_problem_beside_an_old_one_fails() {
    let repo = with_old_problems();
    for (path, more, words) in [
        ("twice.yaml", "value: again\n", &["twice.yaml:4:1: duplicate key `value`", "1 problem."][..]),
        ("twice.yaml", "a: 3\n", &["twice.yaml:4:1: duplicate key `a`"]),
        ("twice.yaml", " b: [\n", &["twice.yaml:4:"]),
        ("marked.yaml", "<<<<<<< ours\n=======\n>>>>>>> theirs\n", &["marked.yaml:7:1"]),
        ("kustomization.yaml", "crds: [lost.yaml]\n", &["lost.yaml", "1 problem."]),
    ] {
        repo.write(path, repo.read(path) + more);
        fails(&repo, "git commit -qam Edit", words);
        fails(&repo, "git unit check --base start", words);
        repo.run("git reset -q --hard");
    }
}

#[test]
fn a_moved_file_keeps_its_problems_but_a_copy_brings_them() {
    let repo = with_old_problems();
    repo.run("mkdir new; git mv twice.yaml broken.json ruled new; git commit -qm Move; git unit check --base start");
    fails(&repo, "cp new/twice.yaml copy.yaml; git add -A; git commit -m Copy", &["copy.yaml:2:1"]);
}

#[test]
fn a_merge_brings_only_what_neither_parent_has() {
    let repo = Repo::new();
    repo.commit("a.properties", "a=1\nb=1\nc=1\nd=1\ne=1\n");
    repo.run("git branch clash; git switch -qc side");
    repo.commit("twice.yaml", "a: 1\na: 2\n");
    repo.run("git switch -q clash");
    repo.edit("a.properties", "a=1", "new=1\na=1");
    repo.run("git switch -q main");
    repo.edit("a.properties", "e=1", "e=1\nnew=2");
    repo.run("git unit install; echo 'a.properties merge=text' > .git/info/attributes; git merge --no-edit side");
    fails(&repo, "git merge --no-edit clash", &["duplicate key `new`"]);
}

#[test]
fn the_number_of_git_processes_does_not_grow_with_the_units() {
    let repo = Repo::with_prod();
    repo.write("prod/Unitfile", repo.read("prod/Unitfile") + "triggers:\n  - rule: 'true'\n");
    let processes_with = |units: usize| {
        repo.run(&format!("for n in $(seq {units}); do rm -rf unit$n; cp -r prod unit$n; done; git add -A"));
        let traced = repo.run("rm -f ../trace; GIT_TRACE=$PWD/../trace git-unit check --staged -q; cat ../trace");
        traced.matches("built-in: git ls-files").count()
    };
    assert_eq!(processes_with(3), processes_with(30));
}

#[test]
fn the_hint_for_skipping_a_rule_fits_the_settings_that_are_there() {
    let repo = Repo::with_base();
    repo.write("b.yaml", "a: 1\na: 2\n");
    repo.write(".unitconfig", "check: {skip: {duplicate-key: [/a.yaml]}}\n");
    assert_has(&repo.attempt("git unit check").out, &["add \"/b.yaml\" to the list check.skip.duplicate-key"]);
    repo.write("b.yaml", "<<<<<<< ours\na: 1\n=======\na: 2\n>>>>>>> theirs\n");
    let said = repo.attempt("git unit check").out;
    assert!(said.contains("conflict marker") && !said.contains(".unitconfig"), "{said}");
}

#[test]
fn a_check_of_what_is_staged_tells_of_a_fix_that_is_not() {
    let repo = Repo::with_base();
    repo.write("b.yaml", "a: [\n");
    let said = repo.attempt("git add b.yaml; git unit check --staged").out;
    assert!(said.contains("mend that line") && !said.contains("git add"), "{said}");
    repo.write("b.yaml", "a: []\n");
    assert_has(&repo.attempt("git unit check --staged").out, &["`git add` b.yaml"]);
}

#[test]
fn a_directory_whose_pin_was_overwritten_is_told_to_upgrade() {
    let repo = Repo::with_prod();
    repo.run(&format!("git unit set-protection prod --protect {REPLICAS}"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    let said = repo.attempt("cp base/app.yaml prod; git add prod; git unit check --staged").out;
    assert_has(&said, &["`git unit upgrade prod`"]);
    assert_has(&repo.attempt("git commit -qm Copy; git unit upgrade prod").err, &["has changed since it was pinned"]);
}
