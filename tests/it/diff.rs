use crate::support::*;

fn changes(repo: &Repo, args: &str) -> Vec<String> {
    let report = repo.json(&format!("git unit diff -o json {args}"));
    let line = |it: &serde_json::Value| ["file", "path", "kind", "old", "new"].map(|key| text(&it[key])).join(" ");
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn revisions_units_and_the_work_tree_compare_by_field() {
    let repo = Repo::with_prod();
    repo.run("git tag start");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5");
    let scaled = ["prod/app.yaml spec.replicas updated 2 5"];
    for args in ["start HEAD", "start..HEAD", "start...", "start", "base prod", "start:prod prod", "start HEAD -- prod"]
    {
        assert_eq!(changes(&repo, args), scaled, "{args}");
    }
    assert_eq!(changes(&repo, "base/app.yaml prod/app.yaml"), scaled);
    assert!(changes(&repo, "start HEAD -- base").is_empty());
    assert!(changes(&repo, "").is_empty());

    repo.replace("prod/app.yaml", "  replicas: 5\n", "  paused: true\n");
    let edited = ["prod/app.yaml spec.paused added null true", "prod/app.yaml spec.replicas deleted 5 null"];
    for args in ["", "prod", "HEAD"] {
        let mut found = changes(&repo, args);
        found.sort();
        assert_eq!(found, edited, "{args}");
    }
    assert_eq!(repo.attempt("git unit diff --exit-code").code, 1);
    repo.refuses("git unit diff nowhere", &["`nowhere` is no path and no revision"]);
    repo.refuses("git unit diff -- nowhere", &["neither side has `nowhere`"]);
}

#[test]
fn layout_and_moves_are_no_difference_and_other_files_are_named() {
    let repo = Repo::with_base();
    repo.run("git mv base/app.yaml base/web.yaml");
    repo.replace("base/web.yaml", "image: app:1", "image: \"app:1\"");
    repo.replace("base/web.yaml", "  ports:\n    - port: 80\n", "  ports: [{port: 80}]\n");
    assert_has(&repo.run("git unit diff --exit-code"), &["no field differs"]);
    repo.commit("base/NOTES", "text\n");
    assert_eq!(repo.json("git unit diff HEAD^ HEAD -o json")["other_files"][0], "base/NOTES");
}
