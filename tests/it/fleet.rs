use itertools::Itertools;
use serde_json::Value as Json;

use crate::support::*;

/// `base` feeds `staging`, which feeds `eu` and `us`. Their names sort against that order.
fn with_chain() -> Repo {
    let repo = Repo::with_base();
    repo.run("git unit clone base staging; git unit clone staging eu; git unit clone staging us");
    repo.edit("eu/app.yaml", "replicas: 2", "replicas: 9");
    repo.replace("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.replace("base/app.yaml", "app:1", "app:2");
    repo.commit_as("Platform");
    repo
}

fn each(report: &Json, key: &str) -> Vec<String> {
    report["units"].as_array().unwrap().iter().map(|it| format!("{} {}", text(&it["unit"]), text(&it[key]))).collect()
}

#[test]
fn a_chain_is_upgraded_upstream_first_in_one_commit() {
    let repo = with_chain();
    let (start, state) = (repo.head(), repo.state());
    repo.run("git unit upgrade --all --dry-run");
    assert_eq!(repo.state(), state);

    let outcome = repo.json("git unit upgrade --all -o json");
    assert_eq!(each(&outcome, "status"), ["staging upgraded", "eu upgraded", "us upgraded"]);
    assert_eq!(repo.run("git rev-parse HEAD^; git status --porcelain").trim(), start);
    assert_eq!(repo.read("us/app.yaml"), repo.read("base/app.yaml"));
    assert_eq!(repo.standing("eu", REPLICAS), "9 update protected");
    assert_eq!(repo.standing("eu", IMAGE), "app:2 upgrade eligible");
    assert_eq!(repo.withheld("eu"), ["spec.replicas"]);
    assert_eq!(repo.field("--follow-upstream us", IMAGE)["author"], "Platform");

    assert_has(&repo.run(&format!("git config-blame --log --follow-upstream us '{IMAGE}'")), &["chosen by Platform"]);
    assert_has(&repo.run("git unit status us"), &[&format!("last taken at {}", &repo.head()[..7])]);

    let status = repo.json("git unit status --all -o json");
    assert_eq!(each(&status, "up_to_date"), ["staging true", "eu true", "us true"]);
    assert_eq!(repo.json("git unit upgrade --all -o json")["status"], "unchanged");
    assert_eq!(repo.json("git unit upgrade us -o json")["status"], "unchanged");
}

#[test]
fn all_at_once_gives_what_one_by_one_gives() {
    let repo = with_chain();
    repo.run("git mv base/app.yaml base/web.yaml");
    repo.commit("base/extra.yaml", "a: 1\n");
    let single = repo.beside("single", "git clone -q repo single");
    single.run("for unit in staging eu us; do git unit upgrade $unit; done");
    repo.run("git unit upgrade --all");
    let seen = |repo: &Repo| {
        let flags = repo
            .fields("")
            .iter()
            .map(|it| ["file", "path", "value", "source", "protected"].map(|key| text(&it[key])))
            .collect_vec();
        (flags, repo.run("git ls-files -s '*.yaml' '*/digests'"))
    };
    assert_eq!(seen(&repo), seen(&single));
}

#[test]
fn status_draws_the_tree() {
    let repo = with_chain();
    repo.run(&format!("git unit upgrade staging; git unit upgrade eu; git unit set-protection us --protect '{IMAGE}'"));
    repo.run(&format!("git unit run us set {REPLICAS} 7"));
    repo.commit("us/own.yaml", "a: 1\n");
    insta::assert_snapshot!(repo.run("git unit status --all"), @"
    base
    └─ staging  up to date
       ├─ eu    up to date       1 override, 1 withheld
       └─ us    1 commit behind  2 overrides, 1 pin

    3 units: 1 behind, 1 with withheld changes.
    ");
    let all = repo.json("git unit status --all -o json");
    for unit in all["units"].as_array().unwrap() {
        let alone = repo.json(&format!("git unit status -o json {}", text(&unit["unit"])));
        let paths = |it: &Json, key: &str| it[key].as_array().unwrap().iter().map(|it| text(&it["path"])).collect_vec();
        assert_eq!(unit["behind"], alone["behind"]);
        assert_eq!(paths(unit, "overrides"), paths(&alone, "overrides"));
        assert_eq!(paths(unit, "withheld"), paths(&alone, "withheld"));
    }
}

#[test]
fn a_unit_that_fails_is_named_and_stops_no_other() {
    for (spoil, words) in [
        ("echo 'a: [' >eu/app.yaml; git commit -qam Break", "eu/app.yaml:"),
        ("echo 'mine: 1' >>eu/app.yaml", "uncommitted"),
        ("echo 'pinz: []' >>eu/Unitfile; git commit -qam Break", "pinz"),
    ] {
        let repo = with_chain();
        repo.run(spoil);
        let before = repo.read("eu/app.yaml");
        let ran = repo.attempt("git unit upgrade --all -o json");
        assert_eq!(ran.code, 2, "{spoil}");
        assert_has(&ran.err, &["eu", words]);
        let states = each(&serde_json::from_str(&ran.out).unwrap(), "status").into_iter().sorted().collect_vec();
        assert_eq!(states, ["eu failed", "staging upgraded", "us upgraded"], "{spoil}");
        assert_eq!(repo.read("eu/app.yaml"), before);
        assert_has(&repo.run("git show HEAD:us/app.yaml"), &["app:2"]);
    }
}

#[test]
fn a_circle_of_upstreams_is_reported() {
    let repo = with_chain();
    repo.run("git unit clone base free");
    repo.edit("staging/Unitfile", "path: base", "path: us");
    let ran = repo.attempt("git unit upgrade --all");
    assert_eq!(ran.code, 2);
    assert_has(&ran.err, &["staging", "circle"]);
    assert_has(&repo.run("git unit status --all"), &["staging", "us", "eu", "free"]);
}

#[test]
fn each_remote_is_fetched_once_and_one_that_is_gone_fails_only_its_own() {
    let vendor = Repo::with_base();
    vendor.run("git branch stable");
    vendor.beside("other", "git clone -q repo other");
    let repo = vendor.beside("fleet", "git init -q fleet");
    repo.run("for unit in a b; do git unit clone --repo ../repo base $unit; done");
    repo.run(
        "git unit clone --repo ../repo --ref stable base c; git unit clone --repo ../other base d; rm -rf ../other",
    );
    vendor.edit("base/app.yaml", "app:1", "app:2");
    vendor.run("git branch -f stable");
    let ran = repo.attempt("GIT_TRACE=$HOME/trace git unit upgrade --all -o json");
    let states = each(&serde_json::from_str(&ran.out).unwrap(), "status").into_iter().sorted().collect_vec();
    assert_eq!(states, ["a upgraded", "b upgraded", "c upgraded", "d failed"]);
    let trace = repo.read("../trace");
    let fetches = trace.lines().filter(|it| it.contains("built-in: git fetch") && it.contains("/repo"));
    assert_eq!(fetches.count(), 1, "{trace}");
}

#[test]
fn a_large_fleet_leaves_a_clean_index_and_no_stale_sidecar() {
    let repo = Repo::with_prod();
    repo.run("for n in $(seq 70); do cp -R prod v$n; done; git add -A; git commit -qm Copy");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.write("notes.txt", "staged\n");
    repo.run("git add notes.txt; git unit upgrade --all");
    assert_eq!(repo.run("git status --porcelain"), "A  notes.txt\n");
    assert_eq!(repo.run("git grep -l app:2 HEAD -- '*.yaml' | wc -l").trim(), "72");
    assert_eq!(repo.run("find . -name MutationSources"), "");
}
