//! A promotion between two variants of one upstream knows what each has taken from it.

use crate::support::*;

const VALUES: &str = "image: one\nreplicas: 1\n";
const PROMOTE: &str = "git unit promote stage prod";

fn with_siblings() -> Repo {
    let repo = Repo::new();
    repo.commit("base/values.yaml", VALUES);
    repo.run("git unit clone base stage; git unit clone base prod; git tag start");
    repo
}

fn release(repo: &Repo, values: &str, units: &[&str]) {
    repo.commit("base/values.yaml", values);
    for unit in units {
        repo.run(&format!("git unit upgrade {unit}"));
    }
}

#[test]
fn what_the_source_undid_of_a_shared_upgrade_is_promoted() {
    let upgraded = "image: two\nreplicas: 1\ndebug:\n  level: 1\n  port: 80\n";
    for edited in [VALUES, "image: two\nreplicas: 1\ndebug:\n  port: 80\n"] {
        for is_source_ahead in [false, true] {
            let repo = with_siblings();
            release(&repo, upgraded, &["stage", "prod"]);
            let port = if is_source_ahead { "81" } else { "80" };
            release(&repo, &upgraded.replace("80", port), &["stage"]);
            repo.commit("stage/values.yaml", edited.replace("80", port));
            repo.run(PROMOTE);
            assert_eq!(repo.read("prod/values.yaml"), repo.read("stage/values.yaml"));
        }
    }
}

#[test]
fn what_the_source_only_kept_out_is_not_rolled_back() {
    let pin = "git unit set-protection stage --protect values.yaml:image; git unit upgrade stage";
    let dismiss = format!("{pin}; git unit dismiss stage '*'");
    for keep_out in [pin, &dismiss, "git unit upgrade stage --only values.yaml:replicas"] {
        let repo = with_siblings();
        release(&repo, "image: two\nreplicas: 2\n", &["prod"]);
        repo.run(&format!("{keep_out}; {PROMOTE}"));
        assert_eq!(repo.read("prod/values.yaml"), "image: two\nreplicas: 2\n", "{keep_out}");
        assert_eq!(repo.withheld("prod"), [""; 0]);
    }
}

#[test]
fn a_newer_upgrade_stays_and_the_older_value_is_listed() {
    let squash = "git reset -q --soft start; git commit -qm Squash; git reflog expire --expire=now --all; git prune";
    for (newest, rewrite) in itertools::iproduct!(["three", "one"], [":", squash]) {
        let repo = with_siblings();
        release(&repo, &VALUES.replace("one", "two"), &["stage", "prod"]);
        release(&repo, &VALUES.replace("one", newest), &["prod"]);
        repo.edit("stage/values.yaml", "replicas: 1", "replicas: 2");
        let promoted = repo.json(&format!("{rewrite}; {PROMOTE} -o json"));
        assert_eq!(promoted["withheld"][0]["reason"], "newer");
        assert_eq!(repo.json(&format!("{PROMOTE} -o json"))["status"], "unchanged");
        assert_eq!(repo.read("prod/values.yaml"), format!("image: {newest}\nreplicas: 2\n"));
        assert_eq!(repo.withheld("prod"), ["image"]);
        repo.run(&format!("git unit upgrade stage; {PROMOTE}; diff stage/values.yaml prod/values.yaml"));
        assert_eq!(repo.withheld("prod"), [""; 0]);
    }
}

#[test]
fn the_newer_upgrade_of_the_source_is_promoted() {
    let repo = with_siblings();
    release(&repo, &VALUES.replace("one", "two"), &["prod"]);
    release(&repo, &VALUES.replace("one", "three"), &["stage"]);
    release(&repo, &VALUES.replace("one", "four"), &[]);
    assert_eq!(repo.run(&format!("{PROMOTE} >/dev/null; cat prod/values.yaml")), VALUES.replace("one", "three"));
}

#[test]
fn a_shared_change_is_offered_again_only_if_it_was_left_for_later() {
    let repo = with_siblings();
    repo.edit("prod/values.yaml", "replicas: 1", "replicas: 9");
    release(&repo, "image: two\nreplicas: 2\n", &["stage", "prod --only values.yaml:replicas"]);
    repo.run(&format!("git unit dismiss prod values.yaml:replicas; {PROMOTE}"));
    assert_eq!(repo.read("prod/values.yaml"), "image: two\nreplicas: 9\n");
    assert_eq!(repo.withheld("prod"), [""; 0]);
}

#[test]
fn the_undoing_of_a_change_that_we_had_already_is_promoted() {
    let repo = with_siblings();
    release(&repo, &VALUES.replace("one", "two"), &["stage", "prod"]);
    repo.run(PROMOTE);
    release(&repo, VALUES, &["stage"]);
    assert_eq!(repo.run(&format!("{PROMOTE} >/dev/null; cat prod/values.yaml")), VALUES);
}

#[test]
fn a_deletion_goes_down_a_chain_of_promotions() {
    let repo = with_siblings();
    repo.run("git unit clone base dev");
    release(&repo, &format!("{VALUES}debug: true\n"), &["dev", "stage", "prod"]);
    repo.commit("dev/values.yaml", VALUES);
    assert_eq!(repo.run(&format!("(git unit promote dev stage; {PROMOTE}) >/dev/null; cat prod/values.yaml")), VALUES);
}

#[test]
fn a_variant_offers_its_upstream_only_its_own_changes() {
    let repo = with_siblings();
    repo.run("git unit clone prod canary");
    release(&repo, "image: two\nreplicas: 1\ndebug: true\n", &["prod", "canary"]);
    release(&repo, "image: three\nreplicas: 1\ndebug: true\n", &["prod"]);
    repo.commit("canary/values.yaml", "image: two\nreplicas: 2\n");
    repo.run("git unit promote canary prod");
    assert_eq!(repo.read("prod/values.yaml"), "image: three\nreplicas: 2\n");
    assert_eq!(repo.withheld("prod"), [""; 0]);
}

#[test]
fn a_source_with_damaged_records_is_promoted_with_a_warning() {
    let repo = with_siblings();
    repo.run("git rm -q stage/.mutations/0001-*");
    repo.edit("stage/values.yaml", "one", "two");
    assert_has(&repo.run(&format!("{PROMOTE} 2>&1")), &["counts as its own changes", "damaged"]);
    assert_eq!(repo.read("prod/values.yaml"), VALUES.replace("one", "two"));
}

#[test]
fn an_edit_brings_back_a_field_that_an_upgrade_deleted_but_not_a_resource() {
    let repo = with_siblings();
    repo.write("base/job.yaml", "schedule: daily\nretries: 1\n");
    release(&repo, VALUES, &["stage", "prod"]);
    repo.run(&format!("{PROMOTE}; git rm -q base/job.yaml"));
    release(&repo, "image: one\n", &["prod"]);
    repo.replace("stage/job.yaml", "daily", "hourly");
    repo.edit("stage/values.yaml", "replicas: 1", "replicas: 2");
    let promoted = repo.json(&format!("{PROMOTE} -o json"));
    assert_eq!(repo.read("prod/values.yaml"), "image: one\nreplicas: 2\n");
    assert_eq!(promoted["withheld"][0]["reason"], "newer");
    repo.run(&format!("{PROMOTE}; test ! -e prod/job.yaml"));
    assert_eq!(repo.withheld("prod"), [""]);
}

#[test]
fn a_promoted_field_that_we_deleted_stays_deleted() {
    let repo = with_siblings();
    repo.commit("stage/values.yaml", format!("{VALUES}debug: 1\n"));
    repo.run(PROMOTE);
    repo.commit("prod/values.yaml", VALUES);
    repo.edit("stage/values.yaml", "debug: 1", "debug: 2");
    repo.run(PROMOTE);
    assert_eq!(repo.read("prod/values.yaml"), VALUES);
    assert_eq!(repo.withheld("prod"), ["debug"]);
}

#[test]
fn the_newer_upgrade_is_known_after_its_commit_was_squashed() {
    let repo = with_siblings();
    for (image, unit) in [("two", "prod"), ("three", "stage")] {
        release(&repo, &VALUES.replace("one", image), &[unit]);
        repo.run("git reset -q --soft HEAD~2; git commit -qm Squash");
    }
    release(&repo, &VALUES.replace("one", "four"), &[]);
    repo.run(PROMOTE);
    assert_eq!(repo.read("prod/values.yaml"), VALUES.replace("one", "three"));
}

#[test]
fn our_deletion_outlasts_a_promoted_deletion_of_its_parent() {
    let with_debug = "image: one\ndebug:\n  level: 1\n  port: 80\n";
    let repo = with_siblings();
    release(&repo, with_debug, &["stage", "prod"]);
    repo.commit("prod/values.yaml", "image: one\ndebug:\n  level: 1\n");
    repo.commit("stage/values.yaml", "image: one\n");
    repo.run(PROMOTE);
    for level in ["level: 2", "level: 3"] {
        release(&repo, &with_debug.replace("level: 1", level), &["prod"]);
        assert_eq!(repo.read("prod/values.yaml"), "image: one\n");
        assert_eq!(repo.withheld("prod"), ["debug"]);
    }
}

#[test]
fn a_resource_that_both_took_under_different_names_does_not_come_twice() {
    let config_map =
        |name: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  size: small\n");
    let repo = with_siblings();
    for (name, unit) in [("db", "stage"), ("store", "prod")] {
        repo.commit("base/db.yaml", config_map(name));
        repo.run(&format!("git unit upgrade {unit}"));
    }
    repo.run(PROMOTE);
    assert_eq!(repo.read("prod/db.yaml"), config_map("store"));
    assert_eq!(repo.withheld("prod"), ["metadata.name"]);

    repo.run("git reset -q --hard HEAD~; git rm -q prod/db.yaml; git commit -qm Drop");
    repo.run(&format!("{PROMOTE}; test ! -e prod/db.yaml"));
    assert_eq!(repo.withheld("prod"), [""]);
}

#[test]
fn a_value_that_upstream_has_reverted_is_not_promoted() {
    for later_change in [None, Some(VALUES.replace(": 1", ": 2"))] {
        let repo = with_siblings();
        release(&repo, &VALUES.replace("one", "two"), &["stage"]);
        release(&repo, VALUES, &["prod"]);
        if let Some(values) = later_change {
            release(&repo, &values, &[]);
        }
        assert_eq!(repo.json(&format!("{PROMOTE} -o json"))["withheld"][0]["reason"], "newer");
        assert_eq!(repo.read("prod/values.yaml"), VALUES);
        assert_eq!(repo.attempt("git unit status prod").err, "");

        repo.run("git unit upgrade --all");
        assert_has(&repo.attempt("git unit status prod").err, &["stage has changed values.yaml:image", PROMOTE]);
        repo.run(&format!("{PROMOTE}; diff base/values.yaml prod/values.yaml"));
        assert_eq!(repo.withheld("prod"), [""; 0]);
    }
}

#[test]
fn a_value_that_upstream_has_reverted_and_set_again_is_promoted() {
    let (repo, changed) = (with_siblings(), VALUES.replace("one", "two"));
    release(&repo, &changed, &["stage"]);
    release(&repo, VALUES, &["prod"]);
    release(&repo, &changed, &["stage"]);
    repo.run(PROMOTE);
    assert_eq!(repo.read("prod/values.yaml"), changed);
}

#[test]
fn upstreams_revert_of_a_promoted_change_comes_with_the_next_promotion() {
    for changed in ["image: two\nreplicas: 1\n", "image: one\n", "image: one\nreplicas: 1\ndebug:\n  port: 80\n"] {
        let repo = with_siblings();
        release(&repo, changed, &["stage"]);
        repo.run(PROMOTE);
        assert_eq!(repo.read("prod/values.yaml"), changed);
        release(&repo, VALUES, &["stage", "prod"]);
        repo.run(PROMOTE);
        assert_eq!(repo.read("prod/values.yaml"), VALUES, "{changed}");
    }
}

#[test]
fn a_promotion_says_if_it_cannot_tell_which_upgrade_is_newer() {
    let repo = with_siblings();
    release(&repo, &VALUES.replace("one", "two"), &["stage"]);
    release(&repo, &VALUES.replace("one", "three"), &["prod"]);
    assert_eq!(repo.attempt(&format!("{PROMOTE} --dry-run")).err, "");
    release(&repo, &VALUES.replace("one", "four"), &[]);
    repo.run("git reset -q --soft start; git commit -qm Squash; git reflog expire --expire=now --all; git prune");
    assert_has(&repo.attempt(PROMOTE).err, &["cannot tell whether stage or prod has the newer upgrade"]);
}
