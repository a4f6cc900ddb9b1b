//! `check` with paths, as people type them and as the pre-commit framework passes them.

use crate::check::fails;
use crate::support::*;

const TWICE: &str = "a: 1\na: 2\n";

#[test]
fn paths_limit_the_check() {
    let repo = Repo::with_prod();
    repo.commit("old/twice.yaml", TWICE);
    assert_has(&repo.run("git unit check base"), &["Checked 1 file"]);
    fails(&repo, "git unit check base old", &["old/twice.yaml:2:1"]);
    fails(&repo, "cd old; git unit check twice.yaml", &["twice.yaml:2:1"]);
    repo.refuses("git unit check olde", &["no file at `olde`"]);
    repo.write("new.yaml", TWICE);
    repo.run("git rm -q base/app.yaml; git add -A; git unit check --staged base old");
    fails(&repo, "git unit check --staged new.yaml", &["new.yaml:2:1"]);
    fails(&repo, "echo >> prod/.mutations/digests; git unit check prod/.mutations/digests", &["prod is damaged"]);
}

/// Runs the ways to start the hook. `commit` checks what is staged, `all` every file, and `since_start` a range.
fn try_each_way(repo: &Repo, commit: &str, all: &str, since_start: &str) {
    repo.write("kustomization.yaml", "resources: [app.yaml]\n");
    repo.write("app.yaml", APP);
    repo.commit("old.yaml", TWICE);
    repo.run("git tag start; echo 'b: 1' >> old.yaml; git add -A");
    repo.run(commit);
    repo.run("git commit -qm Edit");
    repo.run(since_start);
    fails(repo, all, &["old.yaml:2:1"]);

    repo.write("new.yaml", TWICE);
    fails(repo, &format!("git add -A; {commit}"), &["new.yaml:2:1"]);
    fails(repo, &format!("git commit -qm Add; {since_start}"), &["new.yaml:2:1", "1 problem."]);
    fails(repo, &format!("git rm -q app.yaml; {commit}"), &["lists app.yaml"]);
}

#[test]
fn the_frameworks_files_and_variables_choose_the_scope() {
    let hook = "git unit check --pre-commit";
    try_each_way(
        &Repo::new(),
        &format!("{hook} $(git diff --cached --name-only --diff-filter=d)"),
        &format!("{hook} $(git ls-files)"),
        &format!("PRE_COMMIT_FROM_REF=start {hook} $(git diff --name-only start HEAD)"),
    );
}

#[test]
#[ignore = "needs pre-commit"]
fn the_real_framework_runs_our_hook() {
    let repo = Repo::new();
    // The programs under test are on PATH, so the framework need not build them.
    let hooks = repo.beside("hooks", "git init -q hooks");
    let definitions = include_str!("../../.pre-commit-hooks.yaml").replace("language: rust", "language: system");
    let rev = hooks.commit(".pre-commit-hooks.yaml", definitions);
    let config = format!("repos:\n- repo: {}\n  rev: '{rev}'\n  hooks:\n  - id: git-unit-check\n", hooks.dir.display());
    repo.commit(".pre-commit-config.yaml", config);
    let since_start = "pre-commit run --from-ref start --to-ref HEAD";
    try_each_way(&repo, "pre-commit run", "pre-commit run --all-files", since_start);

    fails(&repo, "git unit install --driver-only; git unit doctor", &["run `pre-commit install`"]);
    assert_has(&repo.run("pre-commit install; git unit doctor"), &["through pre-commit"]);
    fails(&repo, "git commit -m Delete", &["lists app.yaml"]);
}
