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

#[test]
fn reftable_and_sha256() {
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        let home = Repo::new();
        if home.attempt(&format!("git init -q {option} ../odd")).code != 0 {
            eprintln!("left out: this Git lacks {option}");
            continue;
        }
        let repo = home.beside("odd", ":");
        history(&repo);
        repo.run("git unit clone app prod");
        let edit = repo.edit("app/app.yaml", "replicas: 2", "replicas: 3");
        repo.run("git unit upgrade prod");
        assert_eq!(repo.field("--follow-upstream prod", REPLICAS)["commit"], edit);
        home.run("git unit clone --repo ../odd app vendored");
    }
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
