//! Who is blamed for a field that is not there, and what it was before.

use serde_json::json;

use crate::support::*;

const PAUSED: &str = "Deployment/web:spec.paused";

/// Each state of a field as its value and its commit, newest first.
fn log(repo: &Repo, scope: &str, address: &str) -> serde_json::Value {
    let field = repo.field(&format!("--log {scope}"), address);
    field["log"].as_array().unwrap().iter().map(|state| json!([state["value"], state["commit"]])).collect()
}

fn pin(repo: &Repo, address: &str) -> String {
    repo.run(&format!("git unit set-protection prod --protect '{address}'"));
    repo.head()
}

#[test]
fn a_pinned_absence_that_never_existed_is_blamed_on_the_pin() {
    let repo = Repo::with_prod();
    let pinned = pin(&repo, PAUSED);
    repo.run(&format!("git unit set-protection prod --protect {PAUSED} --reason 'It must roll out'"));
    repo.edit("prod/app.yaml", "app:1", "app:2");
    let field = repo.field("prod", PAUSED);
    assert_eq!([&field["commit"], &field["pin"]["reason"]], [&json!(pinned), &json!("It must roll out")]);

    repo.edit("base/app.yaml", "  replicas: 2\n", "  replicas: 2\n  paused: true\n");
    repo.attempt("git unit upgrade prod");
    assert_eq!(repo.withheld("prod"), ["spec.paused"]);
    repo.edit("prod/app.yaml", "app:2", "app:3");
    assert_eq!(log(&repo, "prod", PAUSED), json!([[null, pinned]]));
    repo.replace("prod/app.yaml", "app:3", "app:4");
    assert_eq!(repo.field("prod/app.yaml", PAUSED)["commit"], pinned);
}

#[test]
fn a_pinned_absence_is_blamed_on_its_deletion() {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "  replicas: 2\n", "  paused: true\n  replicas: 2\n");
    let deleted = repo.edit("prod/app.yaml", "  paused: true\n  replicas: 2\n", "");
    for address in [PAUSED, REPLICAS] {
        pin(&repo, address);
        repo.edit("prod/app.yaml", "app:1", "app:11");
        let field = repo.field("prod", address);
        assert_eq!([&field["commit"], &field["pin"]["address"].is_string().into()], [&json!(deleted), &json!(true)]);
    }
}

#[test]
fn what_upstream_adds_to_a_deleted_and_pinned_block_goes_with_that_block() {
    let repo = Repo::new();
    repo.commit("base/values.yaml", "n: 1\ndb: {host: a}\n");
    repo.run("git unit clone base prod");
    let deleted = repo.commit("prod/values.yaml", "n: 1\n");
    pin(&repo, "values.yaml:db");
    repo.edit("base/values.yaml", "host: a", "host: a, port: 1");
    repo.attempt("git unit upgrade prod");
    repo.commit("prod/values.yaml", "n: 2\n");
    assert_eq!(repo.field("prod", "values.yaml:db.port")["commit"], deleted);
}

#[test]
fn a_field_keeps_its_history_when_its_block_is_deleted_or_comes_back_without_it() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", "n: 1\ndb: {host: a, port: 1, user: u}\n");
    let early = repo.edit("values.yaml", ", user: u", "");
    let edit = repo.edit("values.yaml", "port: 1", "port: 2");
    let deleted = repo.commit("values.yaml", "n: 1\n");
    for next in ["n: 2\n", "n: 2\ndb: {host: b}\n"] {
        repo.commit("values.yaml", next);
        assert_eq!(log(&repo, "", "values.yaml:db.port"), json!([[null, deleted], [2, edit], [1, first]]));
        assert_eq!(log(&repo, "", "values.yaml:db.user"), json!([[null, early], ["u", first]]));
        assert_eq!(repo.field("", "values.yaml:db.user")["commit"], early);
    }
}

#[test]
fn the_log_has_the_values_of_a_deleted_resource() {
    let repo = Repo::with_base();
    let first = repo.head();
    repo.run("git unit clone base prod");
    let cloned = repo.head();
    let port = "Service/web:spec.ports[port=80].port";
    for (dir, added) in [("prod", &cloned), ("base", &first)] {
        let file = format!("{dir}/app.yaml");
        let scaled = repo.edit(&file, "replicas: 2", "replicas: 3");
        let without_service = repo.commit(&file, repo.read(&file).split_once("---").unwrap().0);
        assert_eq!(log(&repo, dir, port), json!([[null, without_service], [80, added]]));
        repo.run(&format!("git rm -q {file}"));
        let without_file = repo.commit(&format!("{dir}/other.yaml"), "a: 1\n");
        assert_eq!(log(&repo, dir, REPLICAS), json!([[null, without_file], [3, scaled], [2, added]]));
        assert_eq!(log(&repo, dir, port), json!([[null, without_service], [80, added]]));
    }
}

#[test]
fn the_log_of_a_deleted_secret_is_masked() {
    let repo = Repo::with_base();
    repo.commit("base/s.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {url: hunter1}\n");
    repo.run("git rm -q base/s.yaml; git commit -qm Remove");
    let log = repo.run("git config-blame --log Secret/db");
    assert!(log.contains("stringData.url") && !log.contains("hunter"), "{log}");
}

#[test]
fn the_table_calls_a_field_deleted_only_if_it_was_there() {
    let repo = Repo::with_prod();
    pin(&repo, PAUSED);
    repo.edit("prod/app.yaml", "  replicas: 2\n", "");
    for flags in ["", "--log"] {
        assert_has(&repo.run(&format!("git config-blame {flags} prod {PAUSED}")), &["(absent)"]);
        assert_has(&repo.run(&format!("git config-blame {flags} prod Deployment/web:spec.replicas")), &["(deleted)"]);
    }
}
