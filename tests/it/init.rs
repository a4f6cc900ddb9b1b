//! Adopting a copy with `git unit init`.

use crate::support::*;

#[test]
fn init_finds_the_closest_commit() {
    let repo = Repo::with_base();
    let copied = repo.edit("base/app.yaml", "app:1", "app:2");
    repo.commit("prod/web.yaml", repo.read("base/app.yaml").replace("replicas: 2", "replicas: 5"));
    repo.edit("base/app.yaml", "app:2", "app:3");
    let outcome = repo.json("git unit init prod --upstream base -n -o json");
    assert_eq!(outcome["upstream"]["commit"], copied);
    assert_has(&repo.run("git unit init prod --upstream base"), &["93% of the fields"]);
    repo.refuses("git unit init prod --upstream base", &["has an upstream already"]);
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/web.yaml"), APP.replace("app:1", "app:3").replace("replicas: 2", "replicas: 5"));
}

#[test]
fn a_kptfile_supplies_the_upstream_and_the_base() {
    let vendor = Repo::with_base();
    let git = format!("  git:\n    repo: {}\n    directory: /base\n    ref: main\n", vendor.dir.display());
    let repo = vendor.beside("team", "git init -q team");
    repo.commit("prod/app.yaml", APP.replace("app:1", "app:2"));
    repo.refuses("git unit init prod", &["--upstream"]);
    repo.commit(
        "prod/Kptfile",
        format!("kind: Kptfile\nupstream:\n{git}upstreamLock:\n{git}    commit: {}\n", vendor.head()),
    );
    vendor.edit("base/app.yaml", "app:1", "app:2");
    vendor.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git unit init prod; git unit upgrade prod");
    assert_eq!(repo.standing("prod", IMAGE), "app:2 update protected");
    assert_eq!(repo.standing("prod", REPLICAS), "3 upgrade eligible");
}

#[test]
fn init_looks_behind_a_rename_of_the_upstream() {
    let repo = Repo::with_base();
    repo.run("git mv base deploy");
    repo.edit("deploy/app.yaml", "app:1", "app:2");
    repo.commit("copy/app.yaml", APP);
    assert_eq!(repo.json("git unit init copy --upstream deploy -o json")["likeness"], 1.0);
    repo.run("git unit status copy; git unit upgrade copy; cmp copy/app.yaml deploy/app.yaml");
}

/// Prod and staging began as copies. Prod has changed its replicas, and staging has changed its mode since.
fn with_older_copy() -> Repo {
    let repo = Repo::new();
    repo.write("prod/app.yaml", APP.replace("replicas: 2", "replicas: 5"));
    repo.write("prod/budget.yaml", "kind: PodDisruptionBudget\nmetadata: {name: web}\nspec: {minAvailable: 2}\n");
    repo.write("staging/README.md", "Staging\n");
    repo.write("staging/debug.yaml", "kind: Pod\nmetadata: {name: debug}\nspec: {hostPID: true}\n");
    repo.commit("staging/app.yaml", APP);
    repo.edit("staging/app.yaml", "fast", "sandbox");
    repo
}

#[test]
fn init_says_how_each_difference_counts() {
    let repo = with_older_copy();
    let found = &repo.json("git unit init prod --upstream staging -n -o json")["adoption"];
    let column =
        |list: &str, key: &str| Vec::from_iter(found[list].as_array().unwrap().iter().map(|row| text(&row[key])));
    assert_eq!(column("overrides", "path"), ["spec.replicas"]);
    assert_eq!(column("later_changes", "new"), ["sandbox"]);
    assert_eq!(column("only_ours", "file"), ["prod/budget.yaml"]);
    assert_eq!(column("only_upstream", "file"), ["prod/README.md", "prod/debug.yaml"]);
    assert_has(&repo.run("git unit init prod --upstream staging -n -o markdown"), &["later changes", "sandbox"]);
    assert_has(&repo.run("git unit init prod --upstream staging"), &["2 → 5", "fast → sandbox", "debug", "--keep-all"]);
    repo.run("git unit upgrade prod; grep sandbox prod/app.yaml");
}

#[test]
fn init_keeps_every_difference_if_asked() {
    let repo = with_older_copy();
    let before = repo.read("prod/app.yaml");
    assert_has(&repo.run("git unit init prod --upstream staging --keep-all"), &["sandbox → fast"]);
    repo.edit("staging/app.yaml", "app:1", "app:2");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/app.yaml"), before.replace("app:1", "app:2"));
}

#[test]
fn init_takes_no_base_from_another_branch_that_blame_has_read() {
    let repo = Repo::with_base();
    let on_main = repo.head();
    repo.run("git switch -qc topic");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.run("git config-blame base; git switch -q main");
    repo.commit("prod/app.yaml", APP.replace("app:1", "app:2"));
    assert_eq!(repo.json("git unit init prod --upstream base -o json")["upstream"]["commit"], on_main);
}

#[test]
fn init_refuses_a_cycle() {
    let repo = Repo::with_prod();
    repo.refuses("git unit init base --upstream prod", &["cycle: base → prod → base"]);
    repo.run("git unit clone prod eu");
    repo.refuses("git unit init base --upstream eu", &["cycle: base → eu → prod → base"]);
}

#[test]
fn a_resource_that_is_named_after_its_namespace_is_paired() {
    let route = "kind: Route\nmetadata: {name: web-ENV, namespace: shop-ENV}\n\
                 spec: {host: ENV.example.com, certificate: web-ENV-tls, port: 80}\n";
    let repo = Repo::new();
    repo.write("prod/route-prod.yaml", route.replace("ENV", "prod"));
    repo.commit("staging/route-staging.yaml", route.replace("ENV", "staging"));
    repo.run("git unit init prod --upstream staging");
    repo.edit("staging/route-staging.yaml", "80", "8080");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/route-prod.yaml"), route.replace("ENV", "prod").replace("80", "8080"));
}

const HOSTED: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: test}
spec:
  replicas: 2
  template:
    metadata: {labels: {env: staging}}
    spec:
      containers:
        - {name: app, image: 'ghcr.io/shop/web:1', env: [{name: HOST, value: db.staging.example.com}]}
        - {name: cache, image: 'redis:7', env: [{name: PASSWORD, value: hunter-one}, {name: TOKEN, value: hunter-one}]}
";

fn suggestions(repo: &Repo, flags: &str) -> Vec<String> {
    let outcome = repo.json(&format!("git unit init prod --upstream staging -n -o json {flags}"));
    outcome["adoption"]["suggested_rewrites"].as_array().unwrap().iter().map(|row| text(&row["rewrite"])).collect()
}

#[test]
fn init_suggests_the_rewrites_that_account_for_a_pattern() {
    let repo = Repo::new();
    repo.commit("staging/app.yaml", HOSTED);
    let copied = repo.edit("staging/app.yaml", "web:1", "web:2");
    let mut copy = repo.read("staging/app.yaml");
    for (from, to) in
        [("staging", "prod"), ("test", "shop"), ("ghcr.io", "m.io/gh"), ("redis", "m.io/redis"), ("-one", "-two")]
    {
        copy = copy.replace(from, to);
    }
    repo.commit("prod/app.yaml", &copy);
    repo.edit("staging/app.yaml", "web:2", "web:3");
    let suggested = suggestions(&repo, "");
    let expected = [
        "set-registry docker.io/library m.io",
        "set-registry ghcr.io m.io/gh",
        "search-replace staging prod",
        "set-namespace shop",
    ];
    assert_eq!(suggested, expected);

    let flags = suggested.iter().map(|rewrite| format!("--rewrite '{rewrite}' ")).collect::<String>();
    assert!(suggestions(&repo, &flags).is_empty());
    let outcome = repo.json(&format!("git unit init prod --upstream staging -o json {flags}"));
    assert_eq!(outcome["upstream"]["commit"], copied);
    assert_eq!(outcome["adoption"]["overrides"].as_array().unwrap().len(), 2);
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/app.yaml"), copy.replace("web:2", "web:3"));
}

#[test]
fn init_suggests_nothing_for_single_edits() {
    let repo = Repo::new();
    repo.write("prod/app.yaml", HOSTED.replace("db.staging", "db.prod").replace("web:1", "web:2"));
    repo.commit("staging/app.yaml", HOSTED);
    assert!(suggestions(&repo, "").is_empty());
}

#[test]
fn a_rewrite_that_names_a_file_counts_in_the_search_for_the_base() {
    let repo = Repo::new();
    let oldest = repo.commit("base/values.yaml", "size: 1\nimage: web\n");
    repo.commit("base/values.yaml", "size: 5\nimage: web\n");
    repo.commit("prod/values.yaml", "size: 5\nimage: web\n");
    repo.run("git unit init prod --upstream base --rewrite 'set ./values.yaml:size 5'");
    assert_has(&repo.read("prod/Unitfile"), &[&oldest]);
}
