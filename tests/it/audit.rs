use serde_json::json;

use crate::support::*;

fn set_image(repo: &Repo, from: &str, to: &str, author: &str) -> String {
    repo.replace("base/app.yaml", from, to);
    repo.commit_as(author)
}

#[test]
fn upstream_is_followed_through_variants_and_repositories() {
    let vendor = Repo::with_base();
    let repo = vendor.beside("team", "git init -q team");
    repo.run("git unit clone --repo ../repo base staging; git unit clone staging prod");
    let chosen = set_image(&vendor, "app:1", "app:2", "Vendor");
    repo.run("git unit upgrade staging; git unit upgrade prod");
    let fresh = repo.beside("fresh", "git clone -q team fresh");
    for repo in [&repo, &fresh] {
        let field = repo.field("--follow-upstream prod", IMAGE);
        assert_eq!([&field["author"], &field["commit"]], ["Vendor", &chosen]);
        let files: Vec<_> = field["hops"].as_array().unwrap().iter().map(|hop| text(&hop["file"])).collect();
        assert_eq!(files, ["prod/app.yaml", "staging/app.yaml", "base/app.yaml"]);
    }
    assert_has(
        &repo.run(&format!("git config-blame --follow-upstream prod '{IMAGE}'")),
        &["Vendor", "upgrade staging/app.yaml"],
    );
}

#[test]
fn the_log_lists_every_value_through_renames_and_deletions() {
    let repo = Repo::with_base();
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.edit("base/app.yaml", "name: web", "name: store");
    repo.edit("base/app.yaml", "  replicas: 3\n", "");
    repo.run("git mv base moved; git commit -qm Move");
    repo.edit("moved/app.yaml", "spec:\n  template", "spec:\n  replicas: 9\n  template");
    let field = repo.field("--log", "Deployment/store:spec.replicas");
    let values: Vec<_> = field["log"].as_array().unwrap().iter().map(|it| it["value"].clone()).collect();
    assert_eq!(json!(values), json!([9, null, 3, 2]));
    assert_has(&repo.run("git config-blame --log Deployment/store:spec.replicas"), &["(deleted)"]);
}

#[test]
fn bots_and_named_commits_are_passed_over() {
    let repo = Repo::with_base();
    let person = set_image(&repo, "app:1", "app:2", "Talbot");
    let bot = set_image(&repo, "app:2", "app:3", "renovate[bot]");
    assert_eq!(repo.field("", IMAGE)["commit"], bot);
    for flags in ["--skip-bots", "--skip-author 'renovate[bot]'", "--skip-author '^Reno'", "--ignore-rev HEAD"] {
        let field = repo.field(flags, IMAGE);
        assert_eq!([&field["commit"], &field["value"]], [&person, "app:3"], "{flags}");
    }
    repo.write("ignored", format!("\u{feff}# Bumps\r\n{bot} # one\r\n"));
    repo.run("git config blame.ignoreRevsFile ignored");
    assert_eq!(repo.field("", IMAGE)["commit"], person);
    assert_eq!(repo.field("--ignore-revs-file ''", IMAGE)["commit"], bot);
    repo.write(".mailmap", "Mapped <author@example.com>\n");
    assert_eq!(repo.field("", IMAGE)["author"], "Mapped");
}

#[test]
fn fields_can_be_filtered() {
    let repo = Repo::new();
    repo.write("base/app.yaml", APP);
    repo.run("git add -A; git commit -qm Old --date 2001-01-01T00:00Z");
    set_image(&repo, "app:1", "app:2", "Releaser");
    for flags in
        ["--since 2010-01-01", "--since '2 weeks ago'", "--author release", "--where \"path.endsWith('image')\""]
    {
        assert_eq!(repo.fields(flags), [repo.field("", IMAGE)], "{flags}");
    }
    repo.refuses("git config-blame --since soon", &["not a date"]);
    repo.refuses("git config-blame --where 'nope > 1'", &["nope"]);
    repo.refuses("git config-blame --author '('", &["does not compile"]);
}

#[test]
fn a_log_that_skips_bots_keeps_each_value_with_its_commit() {
    let repo = Repo::new();
    for (value, author) in [(1, "Ann"), (2, "renovate[bot]"), (3, "Bob"), (4, "renovate[bot]")] {
        repo.write("values.yaml", format!("replicas: {value}\n"));
        repo.commit_as(author);
    }
    let field = repo.field("--log --skip-bots", "values.yaml:replicas");
    let rows = field["log"].as_array().unwrap().iter().map(|it| format!("{} {}", it["value"], text(&it["author"])));
    assert_eq!(rows.collect::<Vec<_>>(), ["4 renovate[bot]", "3 Bob", "1 Ann"]);
}
