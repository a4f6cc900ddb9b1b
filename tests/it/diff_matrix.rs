//! `git unit diff` on three or more directories.

use serde_json::json;

use crate::support::*;

fn fleet() -> Repo {
    let repo = Repo::new();
    repo.write("base/values.yaml", "password: hunter1\nproxy: null\nrun: |\n  one\n  two\n  three\n");
    repo.write("base/NOTES", "Deploy on weekdays.\n");
    repo.commit("base/app.yaml", APP);
    repo.run("git unit clone base test; git unit clone base prod");
    repo
}

#[test]
fn the_matrix_has_each_value_that_differs() {
    let repo = fleet();
    assert_has(&repo.run("git unit diff --exit-code base test prod"), &["no field differs"]);
    repo.replace("prod/app.yaml", "replicas: 2", "replicas: 9");
    repo.replace("prod/app.yaml", "app:1", "registry.example.com/platform/shop/app:1.24.0-hotfix");
    repo.write("prod/values.yaml", "password: hunter2\nrun: |\n  uno\n  two\n  tres\n");
    repo.write("test/job.yaml", "apiVersion: batch/v1\nkind: Job\nmetadata: {name: seed}\n");
    repo.commit("test/NOTES", "Deploy at will.\n");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git unit upgrade prod");

    let narrow = repo.run("COLUMNS=80 git unit diff base test prod");
    assert!(narrow.lines().all(|line| line.chars().count() <= 80), "{narrow}");
    let markdown = repo.run("git unit diff base test prod -o markdown");
    insta::assert_snapshot!([narrow, repo.run("git unit diff base test prod"), markdown].join("\n"));

    let matrix = repo.json("cd prod; git unit diff ../base ../test . -o json");
    assert_eq!((&matrix["units"], &matrix["other_files"]), (&json!(["base", "test", "prod"]), &json!(["NOTES"])));
    let cells =
        |path: &str| &matrix["rows"].as_array().unwrap().iter().find(|row| row["path"] == path).unwrap()["cells"];
    assert_eq!(cells("spec.replicas")[2], json!({"value": 9, "protected": true, "withheld": "override"}));
    assert_eq!(cells("proxy")[1], json!({"value": null, "protected": false}));
    assert_eq!(cells("proxy")[2], json!({"protected": true}));
    assert_eq!(repo.attempt("git unit diff --exit-code base test prod").code, 1);
    assert!(!repo.run("git unit diff base test prod -- values.yaml").contains("replicas"));
}

#[test]
fn only_directories_make_a_matrix() {
    let repo = fleet();
    repo.refuses("git unit diff HEAD^ HEAD prod", &["`HEAD^` is no directory", "after `--`"]);
    repo.refuses("git unit diff base test prod -- nowhere", &["no side has `nowhere`"]);
}
