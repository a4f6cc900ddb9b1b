//! `local`, `ignore` and `eligible` in a Unitfile.

use crate::support::*;

const MODE: &str = "Deployment/web:spec.template.spec.containers[name=app].env[name=MODE]";
const SOPS: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  password: ENC[one]\nsops:\n  mac: ENC[mac]\n";

/// Commits one more line of settings in a Unitfile.
fn declare(repo: &Repo, path: &str, line: &str) {
    let old = if repo.dir.join(path).exists() { repo.read(path) } else { String::new() };
    repo.commit(path, format!("{line}\n{old}"));
}

fn undeclare(repo: &Repo, path: &str, line: &str) {
    repo.edit(path, &format!("{line}\n"), "");
}

/// How many overrides, withheld changes and changes passed over a unit has.
fn counts(repo: &Repo, dir: &str) -> [usize; 3] {
    let status = repo.json(&format!("git unit status --offline -o json {dir}"));
    let length = |key: &str| status[key].as_array().unwrap().len();
    [length("overrides"), length("withheld"), text(&status["passed_over"]).parse().unwrap()]
}

#[test]
fn a_clone_and_its_base_lack_the_local_values() {
    let repo = Repo::with_base();
    let map = "# Settings\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  # The level\n  level: info # low\n  app.properties: |\n    port=80\n    host=sandbox\n";
    repo.write("base/map.yaml", map);
    repo.write("base/app.env", "A=1\r\nPAYMENTS=sandbox\r\nB=2\r\n");
    repo.write("base/app.json", "{\n  \"a\": 1,\n  \"pay\": \"sandbox\"\n}\n");
    repo.write("base/app.toml", "a = 1\n\n[pay]\nmode = \"sandbox\"\nretries = 2\n");
    repo.write("base/app.ini", "[pay]\nmode = sandbox\nretries = 2\n");
    repo.write("base/notes/only.txt", "sandbox\n");
    repo.write("base/secret.yaml", SOPS);
    let files = "'app.env:PAYMENTS', 'app.json:pay', 'app.toml:pay.mode', 'app.ini:pay.mode', notes";
    let embedded = r#"'ConfigMap/web:data["app.properties"].host'"#;
    declare(&repo, "base/Unitfile", &format!("local: ['{MODE}', Service/web, Secret/db, {files}, {embedded}]"));
    assert_has(&repo.run("git unit clone base prod 2>&1"), &["local to base was left out", "Secret/db"]);

    assert_eq!(repo.attempt("grep -rE 'sandbox|fast|ENC|port: 80' prod").out, "");
    assert_eq!(repo.read("prod/app.yaml"), APP.split("          env:").next().unwrap());
    assert_eq!(repo.read("prod/map.yaml"), map.replace("    host=sandbox\n", ""));
    assert_eq!(repo.read("prod/app.env"), "A=1\r\nB=2\r\n");
    assert_eq!(repo.read("prod/app.json"), "{\n  \"a\": 1\n}\n");
    assert_eq!(repo.read("prod/app.toml"), "a = 1\n\n[pay]\nretries = 2\n");
    assert_eq!(repo.read("prod/app.ini"), "[pay]\nretries = 2\n");
    repo.edit("base/app.yaml", "fast", "faster");
    assert_has(&repo.run("git unit status prod"), &["Up to date"]);
    repo.edit("base/map.yaml", "port=80", "port=81");
    repo.run("git unit upgrade prod");
    assert_has(&repo.read("prod/map.yaml"), &["port=81"]);
    assert_eq!(counts(&repo, "prod"), [0, 0, 0]);
}

#[test]
fn upstream_may_declare_a_value_local_later_and_share_it_again() {
    let repo = Repo::with_prod();
    let line = format!("local: ['{REPLICAS}', '{MODE}', Service/web]");
    declare(&repo, "base/Unitfile", &line);
    repo.replace("base/app.yaml", "replicas: 2", "replicas: 77");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/app.yaml"), APP.replace("app:1", "app:2"));
    assert_eq!(repo.attempt("grep -r 'replicas: 77' prod").out, "");
    assert_eq!(counts(&repo, "prod"), [0, 0, 0]);

    undeclare(&repo, "base/Unitfile", &line);
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/app.yaml"), repo.read("base/app.yaml"));
    assert_eq!(counts(&repo, "prod"), [0, 0, 0]);
}

#[test]
fn what_was_passed_over_comes_once_the_entry_is_gone() {
    for key in ["local", "ignore"] {
        let repo = Repo::with_prod();
        let line = format!("{key}: ['Deployment/*:spec.replicas', '*.md']");
        declare(&repo, "prod/Unitfile", &line);
        repo.write("base/README.md", "Hello\n");
        repo.write(
            "base/job.yaml",
            "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: job\nspec:\n  replicas: 4\n  paused: true\n",
        );
        repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
        assert_has(&repo.run("git unit upgrade prod --fail-on-withheld"), &["3 passed over"]);
        assert_eq!(repo.read("prod/job.yaml"), repo.read("base/job.yaml").replace("  replicas: 4\n", ""));
        repo.edit("base/app.yaml", "app:1", "app:2");
        repo.run(
            "git unit upgrade prod --fail-on-withheld; test ! -e prod/README.md; grep -q 'version: 2' prod/Unitfile",
        );
        assert_eq!(repo.read("prod/app.yaml"), APP.replace("app:1", "app:2"));
        assert_eq!(counts(&repo, "prod"), [0, 0, 3]);

        undeclare(&repo, "prod/Unitfile", &line);
        assert_eq!(counts(&repo, "prod"), [0, 3, 0]);
        repo.run("git unit upgrade prod; for file in app.yaml job.yaml README.md; do cmp base/$file prod/$file; done");
        assert_eq!(counts(&repo, "prod"), [0, 0, 0]);
    }
}

#[test]
fn dismiss_always_ends_the_listing_of_a_deleted_resource() {
    for address in ["Service/web", "*"] {
        let repo = Repo::with_prod();
        repo.commit("prod/app.yaml", APP.split("---").next().unwrap());
        repo.edit("base/app.yaml", "- port: 80", "- port: 81");
        repo.run(&format!("git unit upgrade prod; git unit dismiss prod '{address}' --always"));
        assert_eq!(counts(&repo, "prod")[1..], [0, 1]);
        repo.replace("base/app.yaml", "app:1", "app:2");
        repo.edit("base/app.yaml", "Service\nmetadata:\n  name: web", "Service\nmetadata:\n  name: front");
        repo.run("git unit upgrade prod --fail-on-withheld");
        repo.edit("base/app.yaml", "- port: 81", "- port: 82");
        assert_eq!(repo.attempt("git unit upgrade prod --fail-on-withheld").err, "");
        assert_eq!(repo.read("prod/app.yaml"), APP.split("---").next().unwrap().replace("app:1", "app:2"));
        assert_has(&repo.run("git unit status prod"), &["Ignored", "pass over 1 change"]);
    }
}

#[test]
fn take_leaves_what_is_passed_over_and_a_deletion_loses_no_local_value() {
    let repo = Repo::with_prod();
    declare(&repo, "prod/Unitfile", &format!("local: ['{REPLICAS}']"));
    repo.edit("prod/app.yaml", "app:1", "mine:1");
    repo.commit("base/app.yaml", APP.replace("app:1", "app:2").replace("replicas: 2", "replicas: 3"));
    repo.run("git unit upgrade prod; git unit take prod '*'");
    assert_eq!(repo.read("prod/app.yaml"), APP.replace("app:1", "app:2"));
    repo.commit("base/app.yaml", APP.split("---\n").last().unwrap());
    assert_has(&repo.run("git unit upgrade prod"), &["1 withheld"]);
    assert_has(&repo.read("prod/app.yaml"), &["replicas: 2"]);
}

#[test]
fn a_local_entry_follows_a_rename_down_a_chain() {
    let repo = Repo::with_base();
    repo.run("git unit clone base staging");
    declare(&repo, "staging/Unitfile", &format!("local: ['{REPLICAS}']"));
    repo.edit("staging/app.yaml", "replicas: 2", "replicas: 77");
    repo.run("git unit clone staging prod");
    repo.edit("base/app.yaml", "Deployment\nmetadata:\n  name: web", "Deployment\nmetadata:\n  name: front");
    repo.run("git unit upgrade --all; git unit upgrade --all");
    assert_has(&repo.read("staging/Unitfile"), &["front:spec.replicas"]);
    assert_has(&repo.read("prod/app.yaml"), &["name: front"]);
    assert_eq!(repo.attempt("grep -r 'replicas: 77' prod").out, "");
}

#[test]
fn a_promotion_carries_no_local_value() {
    let repo = Repo::with_prod();
    repo.run("git unit clone base staging");
    repo.write("staging/secret.yaml", SOPS);
    repo.commit(
        "staging/app.yaml",
        APP.replace("fast", "sandbox").replace("app:1", "app:2").replace("replicas: 2", "replicas: 1"),
    );
    assert_has(
        &repo.run("git unit promote staging prod --dry-run 2>&1"),
        &["prod/secret.yaml is encrypted", "`local`"],
    );
    let line = format!("local: ['{MODE}', secret.yaml]");
    declare(&repo, "staging/Unitfile", &line);
    declare(&repo, "prod/Unitfile", &format!("ignore: ['{REPLICAS}']"));
    assert_eq!(repo.attempt("git unit promote staging prod").err, "");
    assert_eq!(repo.read("prod/app.yaml"), APP.replace("app:1", "app:2"));
    assert_eq!(repo.attempt("grep -rE 'sandbox|ENC' prod").out, "");
    assert_eq!(counts(&repo, "prod"), [0, 0, 1]);

    undeclare(&repo, "staging/Unitfile", &line);
    repo.run("git unit promote staging prod");
    assert_eq!(repo.read("prod/app.yaml"), APP.replace("app:1", "app:2").replace("fast", "sandbox"));
}

#[test]
fn local_values_go_by_the_sources_names_whatever_the_rewrites() {
    let repo = Repo::with_base();
    repo.run("git unit clone base staging --rewrite 'set-namespace staging'");
    repo.run("git unit clone base sibling --rewrite 'set-namespace prod'");
    repo.run("git unit clone staging variant --rewrite 'set-namespace prod'");
    declare(&repo, "staging/Unitfile", "local: ['Deployment/staging/web:spec.replicas', Service/staging/web]");
    repo.replace("staging/app.yaml", "replicas: 2", "replicas: 77");
    repo.edit("staging/app.yaml", "app:1", "app:2");
    repo.run("git unit promote staging sibling; git unit upgrade variant");
    for dir in ["sibling", "variant"] {
        assert_eq!(repo.read(&format!("{dir}/app.yaml")), APP.replace("shop", "prod").replace("app:1", "app:2"));
        assert_eq!(counts(&repo, dir), [0, 0, 0]);
    }
}

#[test]
fn branches_keep_their_local_values_both_ways() {
    let repo = Repo::with_base();
    repo.commit("notes.txt", "one\n");
    repo.run("git switch -qc prod; git unit init --branch main");
    declare(&repo, "Unitfile", &format!("local: ['{REPLICAS}']\nignore: [notes.txt]"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 9");
    repo.run("git switch -q main");
    let line = format!("local: ['{MODE}', main.txt]");
    declare(&repo, "Unitfile", &line);
    repo.write("notes.txt", "two\n");
    repo.write("main.txt", "sandbox\n");
    repo.commit("base/app.yaml", APP.replace("fast", "sandbox").replace("app:1", "app:2"));
    repo.run("git switch -q prod; git unit merge main --fail-on-withheld");
    assert_eq!(repo.read("base/app.yaml"), APP.replace("app:1", "app:2").replace("replicas: 2", "replicas: 9"));
    assert_eq!(repo.read("notes.txt"), "one\n");
    assert_eq!(repo.attempt("git grep sandbox").out, "");
    assert_eq!(counts(&repo, "."), [1, 0, 3]);

    repo.run("git switch -q main; git unit merge prod");
    assert_eq!(repo.read("base/app.yaml"), APP.replace("fast", "sandbox").replace("app:1", "app:2"));
    assert_eq!(repo.read("notes.txt") + &repo.read("main.txt"), "two\nsandbox\n");

    repo.run("git reset -q --hard HEAD^");
    undeclare(&repo, "Unitfile", &line);
    repo.run("git switch -q prod; git unit merge main");
    assert_has(&repo.read("base/app.yaml"), &["sandbox", "replicas: 9"]);
    assert_eq!(repo.read("main.txt"), "sandbox\n");
}

#[test]
fn an_entry_that_matches_nothing_gets_a_warning() {
    let repo = Repo::with_prod();
    declare(&repo, "prod/Unitfile", "ignore: [Servise/web]");
    declare(&repo, "base/Unitfile", "local: ['Deployment/web:spec.replica']");
    let ours = "`Servise/web` under `ignore` in prod/Unitfile matches nothing";
    assert_has(&repo.attempt("git unit status prod").err, &[ours]);
    assert_has(&repo.attempt("git unit upgrade prod").err, &[ours, "spec.replica` under `local` in base/Unitfile"]);
}

#[test]
fn a_local_value_that_an_alias_shares_stops_a_clone() {
    let repo = Repo::new();
    repo.write("base/values.yaml", "host: &host sandbox\nbackup: *host\nport: 1\n");
    declare(&repo, "base/Unitfile", "local: ['values.yaml:host']");
    repo.refuses("git unit clone base prod", &["cannot be separated", "values.yaml"]);
}

#[test]
fn a_bump_of_every_environment_freezes_none() {
    let repo = Repo::with_prod();
    declare(&repo, "prod/Unitfile", "eligible: ['*:spec.template.spec.containers[*].image']");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
    let bump = |from: &str, to: &str| {
        repo.replace("base/app.yaml", from, to);
        repo.edit("prod/app.yaml", from, to);
    };
    bump("app:1", "app:2");
    repo.run("git unit upgrade prod");
    bump("app:2", "app:3");
    repo.edit("base/app.yaml", "app:3", "app:4");
    repo.run("git reset -q --soft HEAD~3; git commit -qm Squash");
    let shallow = repo.beside("shallow", "git clone -q --depth 1 file://$PWD/repo shallow");
    assert_has(&shallow.run("git unit upgrade prod --fail-on-withheld 2>&1"), &["image is replaced"]);
    assert_eq!(shallow.read("prod/app.yaml"), APP.replace("app:1", "app:4").replace("replicas: 2", "replicas: 9"));

    repo.run(&format!("git unit set-protection prod --protect '{IMAGE}'; git unit upgrade prod"));
    assert_has(&repo.read("prod/app.yaml"), &["app:3"]);
}

#[test]
fn a_local_file_that_was_renamed_stops_a_command_until_its_entry_is_corrected() {
    let repo = Repo::with_prod();
    repo.run("git unit clone base staging");
    repo.write("staging/creds.env", "KEY=one\n");
    declare(&repo, "staging/Unitfile", "local: [creds.env]");
    repo.run("git unit clone staging canary; git mv staging/creds.env staging/new.env; git commit -qm Rename");
    repo.commit("staging/new.env", "OTHER=two\n");
    for command in ["promote staging prod", "upgrade canary", "clone staging other"] {
        let words = ["`creds.env` under `local` in staging/Unitfile", "staging/new.env"];
        repo.refuses(&format!("git unit {command}"), &words);
    }
    repo.edit("staging/Unitfile", "[creds.env]", "[creds.env, new.env]");
    repo.run("git unit promote staging prod && git unit upgrade canary");
    assert!(!repo.run("ls prod canary").contains(".env"));

    // What was deleted cannot flow.
    repo.run("git rm -q staging/new.env; git commit -qm Delete; git unit promote staging prod");
}

#[test]
fn a_local_field_of_a_renamed_object_stops_an_upgrade() {
    let repo = Repo::with_prod();
    declare(&repo, "base/Unitfile", "local: ['Deployment/web:spec.replicas']");
    repo.commit("base/app.yaml", repo.read("base/app.yaml").replace("name: web", "name: store"));
    repo.refuses("git unit upgrade prod", &["`Deployment/web:spec.replicas` under `local`", "shop/store"]);
}
