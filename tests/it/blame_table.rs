//! What the table of blame shows a person, and what it keeps for a pipe.

use crate::support::*;

const SUBJECT: &str = "Raise the limits, since the sale doubled the traffic of last year";

fn for_person(repo: &Repo, columns: usize, args: &str) -> String {
    let table = repo.run(&format!("COLUMNS={columns} GIT_PAGER_IN_USE=true NO_COLOR=1 git config-blame {args}"));
    assert!(table.lines().all(|line| line.chars().count() <= columns), "{table}");
    table
}

fn line_with<'a>(table: &'a str, text: &str) -> &'a str {
    table.lines().find(|line| line.contains(text)).unwrap_or_else(|| panic!("`{text}` is not in:\n{table}"))
}

#[test]
fn a_run_of_rows_names_its_commit_once_with_the_whole_subject() {
    let repo = Repo::new();
    repo.write("app.yaml", APP.split("---").next().unwrap());
    repo.run(&format!("git add -A; git commit -qm '{SUBJECT}'"));
    let id = &repo.head()[..7];
    for columns in [80, 160, 220] {
        let table = for_person(&repo, columns, "");
        assert_eq!((table.matches(id).count(), table.matches(SUBJECT).count()), (1, 1), "{table}");
    }
    for setting in ["", "COLUMNS=80", "COLUMNS=160"] {
        let table = repo.run(&format!("{setting} git config-blame"));
        assert_has(&table, &[SUBJECT]);
        for path in ["apiVersion", "spec.replicas", ".image"] {
            assert_has(line_with(&table, path), &[id, "Tester"]);
        }
    }
    assert_has(line_with(&repo.run("git config-blame"), "spec.replicas"), &[SUBJECT]);
}

#[test]
fn digests_are_shortened_only_in_a_long_table_that_must_fit() {
    let repo = Repo::new();
    let digest = "0123456789abcdef".repeat(4);
    repo.commit("values.yaml", format!("a: 1\nb: 2\nc: 3\nimage: web@sha256:{digest}\n"));
    assert_has(&for_person(&repo, 160, ""), &["web@sha256:0123456789ab…"]);
    for table in
        [for_person(&repo, 160, "-v"), for_person(&repo, 160, "values.yaml:image"), repo.run("git config-blame")]
    {
        assert_has(&table, &[&digest]);
    }
}

#[test]
fn an_override_shows_upstreams_value() {
    let repo = Repo::new();
    repo.commit("base/values.yaml", "replicas: 2\nzone: a\npassword: hunter1\nsame: 1\nrun: |\n  one\n  two\n");
    repo.run("git unit clone base prod");
    repo.commit("prod/values.yaml", "replicas: 9\npassword: hunter2\nsame: 1\nrun: |\n  one\n  three\nnew: 1\n");
    let table = repo.run("git config-blame prod");
    let below = |path: &str| table.lines().skip_while(|line| !line.contains(path)).nth(1).unwrap().trim();
    assert_eq!(below("* replicas"), "← upstream has 2");
    assert_eq!(below("* zone"), "← upstream has a");
    assert_has(&table, &["2 - two", "2 + three"]);
    assert_eq!(table.matches("upstream").count(), 4, "{table}");
    assert!(!table.contains("hunter"), "{table}");
}

#[test]
fn a_schema_is_folded_unless_it_is_asked_for() {
    let repo = Repo::new();
    let properties: String = (0..12).map(|n| format!("            field{n}: {{type: string}}\n")).collect();
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: shops.example.com}\n\
               spec:\n  versions:\n    - name: v1\n      schema:\n        openAPIV3Schema:\n          properties:\n";
    repo.commit("base/crd.yaml", format!("{crd}{properties}"));
    repo.run("git unit clone base prod");
    let folded = for_person(&repo, 160, "base");
    assert_has(line_with(&folded, "openAPIV3Schema"), &["(12 fields)"]);
    assert!(folded.contains("--verbose") && !folded.contains("field3"), "{folded}");
    for args in
        ["base -v", "base CustomResourceDefinition/*:spec.versions", "base --author Tester", "base --grep string"]
    {
        assert_has(&for_person(&repo, 160, args), &["field3"]);
    }
    assert_has(&repo.run("git config-blame base"), &["field3"]);

    repo.edit("prod/crd.yaml", "field3: {type: string}", "field3: {type: number}");
    repo.replace("base/crd.yaml", "field4: {type: string}", "field4: {type: number}");
    assert_has(&for_person(&repo, 160, "prod"), &["(11 fields)", "field3", "upstream has string"]);
    assert_has(&for_person(&repo, 160, "base"), &["(11 fields)", "field4"]);
}

#[test]
fn a_text_is_printed_with_the_commits_of_its_lines() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", "a: 1\nb: 2\nc: 3\nrun: |\n  one\n  two\n  three\n  four\n");
    let second = repo.edit("values.yaml", "three", "changed");
    let whole = repo.run("git config-blame values.yaml:run");
    assert_has(line_with(&whole, "│ two"), &[&first[..7]]);
    assert_has(line_with(&whole, "│ changed"), &[&second[..7]]);
    let by_runs = repo.run("git config-blame");
    assert_has(line_with(&by_runs, "│ one … (2 lines)"), &[&first[..7]]);
    assert_has(line_with(&by_runs, "│ changed"), &[&second[..7]]);
    assert_has(&for_person(&repo, 80, "-v"), &["│ two"]);
}

#[test]
fn a_large_file_has_the_same_rows_and_warnings_as_a_small_one() {
    let repo = Repo::new();
    let filler: String = (0..9000).map(|n| format!("  setting{n}: 'a value of some length'\n")).collect();
    let first = repo.commit("large.yaml", format!("spec:\n{filler}  replicas: 1\n"));
    let second = repo.edit("large.yaml", "replicas: 1", "replicas: 2");
    let row = |key: &str| repo.run(&format!("git config-blame large.yaml | grep 'spec.{key} '"));
    assert_has(&row("replicas"), &[&second[..7]]);
    assert_has(&row("setting7"), &["a value of some length", &first[..7]]);

    repo.edit("large.yaml", "setting8:", "setting7:");
    assert_has(&repo.run("git config-blame large.yaml 2>&1 >/dev/null"), &["large.yaml:10", "setting7"]);
}
