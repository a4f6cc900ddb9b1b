//! `check` fails a merge of a variant branch that undoes in its upstream what the variant kept out.

use crate::support::*;

const START: &str = "image: web:1\n\nreplicas: 2\n\nlevel: info\n\ntimeout: 30\n";

/// prod has withheld main's replicas and level, and then fixed the timeout. main is checked out, and tagged `before`.
fn with_withheld_changes() -> Repo {
    let repo = Repo::new();
    repo.commit("app/values.yaml", START);
    repo.run("git tag start; git switch -qc prod");
    repo.edit("app/values.yaml", "replicas: 2", "replicas: 9");
    repo.run("git unit set-protection app --protect values.yaml:level; git switch -q main");
    repo.commit("app/values.yaml", START.replace("replicas: 2", "replicas: 3").replace("info", "debug"));
    repo.run("git switch -q prod; git unit merge main");
    repo.edit("app/values.yaml", "timeout: 30", "timeout: 60");
    repo.run("git switch -q main; git tag before");
    repo
}

/// The lines of `app/values.yaml` at which the check finds an undone change.
#[track_caller]
fn undone(repo: &Repo, args: &str) -> Vec<u64> {
    let ran = repo.attempt(&format!("git unit check -o json {args}"));
    let report: serde_json::Value = serde_json::from_str(&ran.out).expect(&ran.err);
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(ran.code, i32::from(!findings.is_empty()));
    let of_the_rule = findings.iter().filter(|finding| finding["rule"] == "back-merge");
    of_the_rule.map(|finding| finding["line"].as_u64().unwrap()).collect()
}

const NONE: [u64; 0] = [];

#[test]
fn every_way_of_merging_back_is_caught() {
    let repo = with_withheld_changes();
    let drop_own_files = "git rm -qrf Unitfile .mutations; git commit -qm Merge";
    for merge in [
        "git merge -q --ff-only prod".to_owned(),
        "git merge -q --no-ff prod".to_owned(),
        "git merge -q --squash prod; git commit -qm Squash".to_owned(),
        format!("git merge -q --no-ff --no-commit prod; {drop_own_files}"),
        format!("git merge -q --ff-only prod; {drop_own_files}"),
    ] {
        repo.run(&format!("git reset -q --hard before; {merge}"));
        assert_eq!(undone(&repo, "--base before"), [3, 5], "{merge}");
        if !merge.contains("git rm") {
            assert_eq!(undone(&repo, ""), [3, 5], "{merge}");
            assert_eq!(undone(&repo, "--base start"), [3, 5], "{merge}");
        }
    }
}

#[test]
fn the_hooks_stop_a_merge_and_a_squash_but_not_our_own() {
    let repo = with_withheld_changes();
    repo.run("git unit install");
    for merge in ["git merge --no-ff prod", "git merge --squash prod; git commit -m Squash"] {
        let ran = repo.attempt(merge);
        assert_has(&(ran.out + &ran.err), &["undoes a change that main made to app/values.yaml:replicas"]);
        assert_eq!(repo.run("git rev-parse HEAD; git reset -q --hard"), repo.run("git rev-parse before"));
    }
    repo.run("git unit merge prod");
    assert_has(&repo.read("app/values.yaml"), &["replicas: 3", "level: debug", "timeout: 60"]);
    assert_eq!(undone(&repo, "--base before"), NONE);

    repo.edit("app/values.yaml", "replicas: 3", "replicas: 9");
    assert_eq!(undone(&repo, "--base before"), NONE, "an edit after the merge is meant");
}

#[test]
fn a_pull_request_is_caught_in_a_shallow_clone_without_branches() {
    let repo = with_withheld_changes();
    repo.commit("notes.txt", "Later\n");
    repo.run("git switch -qc request; git merge -q prod");
    let clone = repo.beside("ci", "git clone -q --depth 2 --branch request \"file://$PWD/repo\" ci");
    clone.run("git switch -q --detach");
    assert_eq!(undone(&clone, "--base HEAD^"), [3, 5]);

    repo.run("git switch -q prod");
    assert_eq!(undone(&repo, "--base main"), [3, 5]);
}

#[test]
fn a_dismissed_change_counts_and_a_taken_one_does_not() {
    let repo = with_withheld_changes();
    repo.run("git switch -q prod; git unit dismiss app values.yaml:level; git unit take app values.yaml:replicas");
    repo.run("git switch -q main");
    repo.edit("app/values.yaml", "web:1", "web:2");
    repo.run("git switch -q prod; git unit merge main; git switch -q main; git merge -q --no-ff prod");
    assert_eq!(undone(&repo, "--base HEAD^"), [5]);
}

#[test]
fn a_value_that_is_put_back_or_chosen_anew_passes() {
    let repo = with_withheld_changes();
    repo.run("git merge -q --no-ff prod");
    repo.edit("app/values.yaml", "level: info", "level: debug");
    assert_eq!(undone(&repo, ""), [3]);
    repo.edit("app/values.yaml", "replicas: 9", "replicas: 4");
    assert_eq!(undone(&repo, ""), NONE);
    assert_eq!(undone(&repo, "--base HEAD^"), NONE);
}

#[test]
fn work_on_the_variant_itself_passes() {
    let repo = with_withheld_changes();
    repo.run("git switch -qc fix prod");
    repo.edit("app/values.yaml", "replicas: 9", "replicas: 12");
    repo.run("git switch -q prod; git unit install; git merge -q --no-ff fix");
    for place in ["prod", "--detach"] {
        repo.run(&format!("git switch -q {place}"));
        for args in ["", "--base HEAD^", "--base HEAD~3", "--base start"] {
            assert_eq!(undone(&repo, args), NONE, "{place} {args}");
        }
    }
}

/// prod follows staging, which follows main. staging has withheld main's replicas and prod its level, and prod has then
/// fixed the timeout. main is checked out, and tagged `before`.
fn with_variant_of_a_variant() -> Repo {
    let repo = Repo::new();
    repo.commit("app/values.yaml", START);
    repo.run(
        "git switch -qc staging; git unit init --branch main; git switch -qc prod; git unit init --branch staging",
    );
    repo.run("git unit set-protection app --protect values.yaml:level values.yaml:image; git switch -q main");
    repo.commit("app/values.yaml", START.replace("replicas: 2", "replicas: 3").replace("info", "debug"));
    repo.run("git switch -q staging; git unit merge main --only values.yaml:level");
    repo.edit("app/values.yaml", "web:1", "web:next");
    repo.run("git switch -q prod; git unit upgrade");
    repo.edit("app/values.yaml", "timeout: 30", "timeout: 60");
    repo.run("git switch -q main; git tag before");
    repo
}

#[test]
fn a_variant_of_a_variant_undoes_nothing_and_does_not_become_the_upstream() {
    let repo = with_variant_of_a_variant();
    repo.refuses("git unit init --branch prod", &["prod is a variant of main"]);
    repo.run("git unit merge prod");
    assert_has(&repo.read("app/values.yaml"), &["web:1", "replicas: 3", "debug", "timeout: 60"]);
    assert_eq!(repo.run("git ls-files Unitfile .mutations"), "");
    assert_eq!(undone(&repo, "--base before"), NONE);
}

#[test]
fn a_plain_merge_of_a_variant_of_a_variant_is_caught() {
    let repo = with_variant_of_a_variant();
    for merge in ["git merge -q --ff-only prod", "git merge -q --no-ff prod"] {
        repo.run(&format!("git reset -q --hard before; {merge}"));
        assert_eq!(undone(&repo, "--base before"), [3, 5], "{merge}");
    }
}
