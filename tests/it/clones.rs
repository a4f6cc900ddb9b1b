//! Every kind of clone gives the same answers.

use crate::support::*;

fn history(repo: &Repo) {
    repo.commit("base/app.yaml", APP);
    repo.commit("other/values.yaml", "a: 1\n");
    for step in 1..12 {
        repo.edit("base/app.yaml", &format!("app:{step}"), &format!("app:{}", step + 1));
    }
    repo.run("git mv base app; git commit -qm Move; git config uploadpack.allowFilter true");
}

#[test]
fn worktrees_sparse_bare_and_read_only_clones_and_submodules() {
    let repo = Repo::new();
    history(&repo);
    let expected = repo.fields("app");
    for (name, script) in [
        ("linked", "git -C repo worktree add -q ../linked"),
        ("sparse", "git clone -q --sparse repo sparse"),
        ("bare", "git clone -q --bare repo bare"),
        ("locked", "git clone -q repo locked; touch locked/.git/config-blame"),
        (
            "outer/inner",
            "git init -q outer; git -C outer -c protocol.file.allow=always submodule -q add $PWD/repo inner",
        ),
    ] {
        assert_eq!(repo.beside(name, script).fields("app"), expected, "{name}");
    }
}

/// Clones, upgrades and blames in a repository that `git init` made with `option`.
fn commands_work_with(option: &str) {
    let home = Repo::new();
    let init = home.attempt(&format!("git init -q {option} ../odd"));
    assert_eq!(
        init.code, 0,
        "this test needs a Git that has `git init {option}`; `--skip` leaves it out\n{}",
        init.err
    );
    let repo = home.beside("odd", ":");
    history(&repo);
    repo.run("git unit clone app prod");
    let edit = repo.edit("app/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.field("--follow-upstream prod", REPLICAS)["commit"], edit);
    home.run("git unit clone --repo ../odd app vendored");
    assert_eq!(home.read("vendored/app.yaml"), repo.read("app/app.yaml"));
}

/// Needs Git 2.29.
#[test]
fn a_sha256_repository() {
    commands_work_with("--object-format=sha256");
}

/// Needs Git 2.45.
#[test]
fn a_reftable_repository() {
    commands_work_with("--ref-format=reftable");
}

#[test]
fn a_partial_clone_fetches_in_batches() {
    let repo = Repo::new();
    history(&repo);
    let partial = repo.beside("partial", "git clone -q --filter=blob:none file://$PWD/repo partial");
    let packs = || partial.run("ls .git/objects/pack/*.promisor").lines().count();
    let before = packs();
    assert_eq!(partial.fields("app"), repo.fields("app"));
    assert!((1..=2).contains(&(packs() - before)), "{} fetches", packs() - before);
}

#[test]
fn a_shallow_clone_marks_its_boundary_until_it_is_deepened() {
    let repo = Repo::new();
    history(&repo);
    let shallow = repo.beside("shallow", "git clone -q --depth 3 file://$PWD/repo shallow");
    assert_eq!([&shallow.field("", REPLICAS)["boundary"], &shallow.field("", IMAGE)["boundary"]], [true, false]);
    assert_has(&shallow.run("git config-blame app"), &[" ^"]);
    shallow.run("git fetch -q --unshallow");
    assert_eq!(shallow.fields("app"), repo.fields("app"));
}

#[test]
fn replace_refs_are_honoured() {
    let repo = Repo::new();
    history(&repo);
    let whole = repo.fields("app");
    let root = repo.run("git replace --graft HEAD~3; git rev-parse HEAD~3");
    assert_eq!(repo.field("", REPLICAS)["commit"], root.trim());
    repo.run("git replace -d HEAD~3");
    assert_eq!(repo.fields("app"), whole);
}
