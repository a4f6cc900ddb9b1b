//! Promoting from a unit's own upstream shares one account with upgrading.

use crate::support::*;

const WAYS: [&str; 2] = ["git unit promote base prod", "git unit upgrade prod"];

#[test]
fn a_rollback_arrives_whichever_command_brought_the_change() {
    for (first, second) in itertools::iproduct!(WAYS, WAYS) {
        let repo = Repo::with_prod();
        repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
        repo.commit("base/app.yaml", APP.replace("app:1", "app:2").replace("replicas: 2", "replicas: 3"));
        repo.run(first);
        let source = if first == WAYS[0] { "merge" } else { "upgrade" };
        assert_eq!(repo.standing("prod", IMAGE), format!("app:2 {source} eligible"));
        assert_eq!(repo.json("git unit status prod -o json")["up_to_date"], true);
        repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
        repo.run(second);
        assert_eq!(repo.withheld("prod"), ["spec.replicas"]);
        repo.commit("base/app.yaml", APP);
        repo.run(second);
        assert_eq!(repo.read("prod/app.yaml"), APP.replace("replicas: 2", "replicas: 9"), "{first}; {second}");
        assert!(repo.withheld("prod").is_empty());
    }
}

#[test]
fn a_dismissed_change_does_not_come_back_by_the_other_command() {
    for [first, second] in [WAYS, [WAYS[1], WAYS[0]]] {
        let repo = Repo::with_prod();
        repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
        repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
        repo.run(&format!("{first}; git unit dismiss prod '*'; {second}"));
        assert!(repo.withheld("prod").is_empty());
    }
}

#[test]
fn what_a_range_skips_stays_listed_and_comes_with_the_next() {
    for next in WAYS {
        let repo = Repo::with_prod();
        repo.write("base/new.yaml", "a: 1\nb: 1\n");
        repo.replace("base/app.yaml", "fast", "slow");
        repo.edit("base/app.yaml", "app:1", "app:2");
        repo.write("base/new.yaml", "a: 1\nb: 2\n");
        repo.replace("base/app.yaml", "port=80", "port=81");
        repo.edit("base/app.yaml", "app:2", "app:3");
        repo.run("git unit promote base prod --range HEAD~1..");
        assert_eq!(repo.read("prod/app.yaml"), APP.replace("port=80", "port=81").replace("app:1", "app:3"));
        assert_eq!(repo.withheld("prod").len(), 2);
        assert!(repo.fields("prod --where protected").is_empty());
        repo.edit("base/app.yaml", "port=81", "port=80");
        repo.run(next);
        repo.run("diff base/app.yaml prod/app.yaml; diff base/new.yaml prod/new.yaml");
        assert!(repo.withheld("prod").is_empty());
    }
}

#[test]
fn a_change_to_what_we_deleted_stays_listed_when_its_file_moves() {
    let repo = Repo::with_prod();
    repo.run(
        "git unit clone base stage; git rm -q prod/app.yaml; git commit -qm Drop; git mv stage/app.yaml stage/web.yaml",
    );
    repo.edit("stage/web.yaml", "app:1", "app:2");
    repo.run("git unit promote stage prod");
    assert_eq!(repo.withheld("prod").len(), 1);
    assert_has(&repo.run("git unit take prod '*'; cat prod/web.yaml"), &["app:2"]);
}

#[test]
fn a_rollback_after_a_squashed_promotion_reaches_a_fresh_clone() {
    let repo = Repo::with_prod();
    repo.run("git unit clone base stage; git switch -qc side");
    repo.edit("stage/app.yaml", "app:1", "app:2");
    repo.run("git unit promote stage prod; git switch -q main; git merge -q --squash side; git commit -qm Ship; git branch -qD side");
    repo.edit("stage/app.yaml", "app:2", "app:1");
    let fresh = repo.beside("fresh", "git clone -q --no-local repo fresh");
    assert_eq!(fresh.run("git unit promote stage prod >/dev/null; cat prod/app.yaml"), APP);
}
