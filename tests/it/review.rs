//! What is written for a pull request or a browser.

use crate::support::*;

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter1\n  key: |\n    hunter-first\n    hunter-second\n";

#[test]
fn an_upgrade_writes_its_pull_request() {
    let repo = Repo::with_prod();
    repo.run("git unit clone base test");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
    repo.run(&format!("git unit set-protection test --protect '{IMAGE}' --reason 'Waits for @team'"));
    repo.write(
        "base/app.yaml",
        APP.replace("replicas: 2", "replicas: 3").replace("app:1", "app:2").replace("fast", "slow"),
    );
    repo.commit_as("Tester");
    insta::assert_snapshot!(repo.run("git unit upgrade --all -o markdown"));
}

#[test]
fn text_in_markdown_stays_text() {
    let repo = Repo::new();
    repo.commit("a.yaml", "a: 1\n");
    repo.write("a.yaml", "a: 'x | `y` <b>'\n'[k](u)': \"one\\e[31m\"\n");
    assert_has(
        &repo.run("git unit diff -o markdown"),
        &["| `a` | `1` | ``x \\| `y` <b>`` |\n", "| `[\"[k](u)\"]` | *absent* | `"],
    );
    assert!(!repo.run("git unit diff -o markdown").contains('\x1b'));
}

#[test]
fn a_long_body_fits_a_pull_request_and_counts_the_rest() {
    let repo = Repo::new();
    let values = |value: u8| (0..5000).map(|at| format!("key{at}: {value}\n")).collect::<String>();
    repo.commit("a.yaml", values(1));
    repo.write("a.yaml", values(2));
    let body = repo.run("git unit diff -o markdown");
    assert!(body.len() < 65_536);
    assert_has(&body, &[&format!("… and {} more", 5000 - body.matches("| `key").count())]);
}

#[test]
fn secrets_are_masked_unless_asked_for() {
    let repo = Repo::with_base();
    repo.commit("base/secret.yaml", SECRET);
    repo.run("git unit clone base prod; git unit clone base bare; git rm -q bare/secret.yaml");
    repo.edit("prod/secret.yaml", "hunter1", "hunter2");
    repo.edit("base/secret.yaml", "hunter", "hunter-new");
    repo.run("git unit upgrade prod");
    repo.edit("base/secret.yaml", "hunter-new", "hunter-newer");
    for command in [
        "diff base prod",
        "diff bare prod -o json",
        "diff base prod -o markdown",
        "upgrade --all --dry-run -o markdown",
        "status --all -o json",
        "report --out -",
    ] {
        let ran = repo.attempt(&format!("git unit {command}"));
        assert!(
            ran.code == 0 && !format!("{}{}", ran.out, ran.err).contains("hunter"),
            "{command}\n{}{}",
            ran.out,
            ran.err
        );
        assert_has(&repo.run(&format!("git unit {command} --show-secrets")), &["hunter"]);
    }
}

#[test]
fn a_report_replaces_only_a_report() {
    let repo = Repo::with_prod();
    repo.run("git unit report; git unit report");
    repo.refuses("git unit report --out base/app.yaml", &["base/app.yaml exists, and is not a report"]);
    repo.refuses("git unit report nowhere", &["nowhere"]);
}

#[test]
fn check_prints_annotations_that_a_file_name_cannot_forge() {
    let repo = Repo::with_base();
    repo.write("base/a,b::c.yaml", "a: 1\na: 2\n");
    let ran = repo.attempt("cd base; git unit check -o github");
    assert_eq!((ran.code, ran.out.lines().count()), (1, 1));
    let head =
        "::error file=base/a%2Cb%3A%3Ac.yaml,line=2,col=1,title=git unit check (duplicate-key)::duplicate key `a`";
    assert!(ran.out.starts_with(head), "{}", ran.out);
}

#[test]
fn a_change_is_listed_once_for_many_resources_and_namespaces() {
    let repo = Repo::new();
    let map = |at: usize| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: m{at}}}\ndata: {{release: old, own: a{at}}}\n")
    };
    repo.commit("base/maps.yaml", (0..5).map(map).collect::<Vec<_>>().join("---\n"));
    repo.run("for unit in eu us; do git unit clone base $unit --trigger \"set-namespace $unit\"; done");
    repo.replace("base/maps.yaml", "a3", "b3");
    repo.edit("base/maps.yaml", "old", "new");
    let body = repo.run("git unit upgrade --all -o markdown");
    let rows =
        ["| `data.release` in 5 resources | `old` | `new` | `eu`, `us` |", "| `data.own` | `a3` | `b3` | `eu`, `us` |"];
    assert_eq!(body.lines().filter(|it| it.contains("data.")).collect::<Vec<_>>(), rows);
}
