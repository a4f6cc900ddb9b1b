//! A promotion gives the same result however the earlier ones reached the branch.

use crate::support::*;

const VALUES: &str = "image: one\na: 0\nb: 0\nreplicas: 1\nc: 0\nd: 0\ntimeout: 10\n";

/// The ways in which the branch `side` may reach `main`.
const WAYS_IN: [&str; 3] = [
    "git merge -q --no-edit side",
    "git merge -q --squash side; git commit -qm Ship",
    "git rebase -q main side; git switch -q main; git merge -q side",
];

fn with_siblings() -> Repo {
    let repo = Repo::new();
    repo.commit("base/values.yaml", VALUES);
    repo.run("git unit clone base stage; git unit clone base prod");
    repo
}

/// Brings `side` into `main`, and gives a clone that has none of the commits which that left behind.
fn shipped(repo: &Repo, way_in: &str, name: &str) -> Repo {
    repo.run(&format!("git switch -q main; {way_in}; git branch -qD side"));
    repo.beside(name, &format!("git clone -q --no-local '{}' {name}", repo.dir.display()))
}

#[test]
fn a_change_that_a_promotion_never_saw_comes_with_the_next() {
    for way_in in WAYS_IN {
        let mut repo = with_siblings();
        repo.edit("prod/values.yaml", "replicas: 1", "replicas: 9");
        for (round, [old, new]) in [["1", "2"], ["2", "3"]].into_iter().enumerate() {
            repo.run("git switch -qc side");
            repo.edit("stage/values.yaml", &format!("replicas: {old}"), &format!("replicas: {new}"));
            repo.run("git unit promote stage prod; git unit dismiss prod '*'; git switch -q main");
            repo.edit("stage/values.yaml", &format!("timeout: {old}0"), &format!("timeout: {new}0"));
            repo = shipped(&repo, way_in, &format!("fresh{round}"));
        }
        repo.run("git unit promote stage prod");
        let expected = VALUES.replace("replicas: 1", "replicas: 9").replace("timeout: 10", "timeout: 30");
        assert_eq!(repo.read("prod/values.yaml"), expected, "{way_in}");
        assert_eq!(repo.withheld("prod"), [""; 0], "{way_in}");
    }
}

#[test]
fn a_rollback_on_the_branch_of_its_promotion_is_not_missed() {
    for way_in in WAYS_IN {
        let repo = with_siblings();
        repo.run("git switch -qc side");
        repo.edit("stage/values.yaml", "one", "two");
        repo.run("git unit promote stage prod");
        repo.edit("stage/values.yaml", "two", "one");
        repo.run("git switch -q main");
        repo.edit("stage/values.yaml", "timeout: 10", "timeout: 30");
        let fresh = shipped(&repo, way_in, "fresh");
        fresh.run("git unit promote stage prod; diff stage/values.yaml prod/values.yaml");
    }
}

#[test]
fn promotions_on_two_branches_merge_and_both_count() {
    for way_in in WAYS_IN {
        let repo = with_siblings();
        repo.run("git switch -qc side");
        repo.edit("stage/values.yaml", "one", "two");
        repo.run("git unit promote stage prod; git switch -q main");
        repo.edit("stage/values.yaml", "timeout: 10", "timeout: 30");
        repo.run("git unit promote stage prod");
        let fresh = shipped(&repo, way_in, "fresh");
        assert_eq!(fresh.json("git unit promote stage prod -o json")["status"], "unchanged");
        fresh.edit("base/values.yaml", "replicas: 1", "replicas: 2");
        fresh.run("git unit upgrade prod");
        fresh.commit("stage/values.yaml", VALUES);
        fresh.run("git unit promote stage prod");
        assert_eq!(fresh.read("prod/values.yaml"), VALUES.replace("replicas: 1", "replicas: 2"), "{way_in}");
    }
}

#[test]
fn promotions_of_different_parts_merge_with_plain_git() {
    for (source, command) in [("stage", "promote stage"), ("base", "promote base"), ("base", "upgrade")] {
        let repo = with_siblings();
        let file = format!("{source}/values.yaml");
        repo.edit(&file, "replicas: 1", "replicas: 2");
        repo.run(&format!("git unit {command} prod"));
        repo.replace(&file, "replicas: 2", "replicas: 3");
        repo.replace(&file, "one", "two");
        repo.edit(&file, "timeout: 10", "timeout: 30");
        let promote = |path: &str| format!("git unit {command} prod --only values.yaml:{path}");
        repo.run(&format!("git switch -qc side; {}; git switch -q main; {}", promote("image"), promote("timeout")));
        repo.run("git merge -q --no-edit side");
        assert_eq!(repo.withheld("prod"), ["replicas"]);
        assert!(repo.fields("prod --where protected").is_empty());
        repo.run(&format!("git unit {command} prod; diff {file} prod/values.yaml"));
    }
}

#[test]
fn an_edit_that_is_squashed_with_a_clone_is_promoted() {
    for clones in [
        "git unit clone base stage; git tag start; git unit clone base prod",
        "git unit clone base prod; git tag start; git unit clone base stage",
    ] {
        let repo = Repo::new();
        repo.commit("base/values.yaml", VALUES);
        repo.run(clones);
        repo.edit("stage/values.yaml", "one", "two");
        repo.run("git reset -q --soft start; git commit -qm Squash; git unit promote stage prod");
        assert_has(&repo.read("prod/values.yaml"), &["image: two"]);
    }
}

#[test]
fn a_shallow_clone_is_asked_for_the_history_that_it_lacks() {
    let repo = with_siblings();
    repo.edit("stage/values.yaml", "one", "two");
    repo.edit("stage/values.yaml", "timeout: 10", "timeout: 30");
    let shallow = repo.beside("shallow", "git clone -q --depth 2 --no-local repo shallow");
    shallow.refuses("git unit promote stage prod", &["shallow", "--unshallow"]);
    shallow.run("git unit promote stage prod --range HEAD~1..");
    assert_has(&shallow.read("prod/values.yaml"), &["image: one", "timeout: 30"]);
    shallow.run("git fetch -q --unshallow; git unit promote stage prod; diff stage/values.yaml prod/values.yaml");

    shallow.edit("stage/values.yaml", "two", "three");
    let too_short = repo.beside("one", "git clone -q --depth 1 --no-local shallow one");
    too_short.refuses("git unit promote stage prod", &["shallow", "the last promotion"]);
    let enough = repo.beside("two", "git clone -q --depth 2 --no-local shallow two");
    enough.run("git unit promote stage prod; diff stage/values.yaml prod/values.yaml");
}

#[test]
fn the_undoing_of_what_a_range_brought_is_promoted() {
    let repo = with_siblings();
    repo.edit("stage/values.yaml", "timeout: 10", "timeout: 30");
    repo.edit("stage/values.yaml", "one", "two");
    repo.run("git tag end; git unit promote stage prod --range end~1..end");
    assert_eq!(repo.json("git unit promote stage prod --range end~1..end -o json")["status"], "unchanged");
    repo.edit("stage/values.yaml", "two", "one");
    repo.run("git unit promote stage prod; diff stage/values.yaml prod/values.yaml");
}

#[test]
fn take_writes_the_withheld_value_and_not_a_later_one_of_the_source() {
    for (way_in, later) in itertools::iproduct!(WAYS_IN, ["echo 'replicas: 5' >stage/values.yaml", "git rm -qr stage"])
    {
        let repo = with_siblings();
        repo.edit("prod/values.yaml", "replicas: 1", "replicas: 9");
        repo.run("git switch -qc side");
        repo.edit("stage/values.yaml", "replicas: 1", "replicas: 2");
        repo.run("git unit promote stage prod; git switch -q main");
        repo.commit("README", "Main moves on.\n");
        let fresh = shipped(&repo, way_in, "fresh");
        fresh.run(&format!("{later}; git commit -qam Later; git unit take prod '*'"));
        assert_eq!(fresh.read("prod/values.yaml"), VALUES.replace("replicas: 1", "replicas: 2"), "{way_in}; {later}");
    }
}
