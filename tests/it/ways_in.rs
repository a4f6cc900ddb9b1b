use crate::support::*;
use crate::upgrade::diverged;

#[test]
fn promote_takes_a_range_of_changes() {
    for make in [
        "git unit clone base staging; git unit clone base prod",
        "cp -R base staging; cp -R base prod; git add -A; git commit -qm Copy",
    ] {
        let repo = Repo::with_base();
        repo.run(make);
        repo.replace("prod/app.yaml", "namespace: shop", "namespace: live");
        repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5");
        repo.replace("staging/app.yaml", "replicas: 2", "replicas: 1");
        repo.replace("staging/app.yaml", "fast", "slow");
        repo.edit("staging/app.yaml", "app:1", "app:2");
        repo.run(&format!("git unit promote staging prod --only '{IMAGE}'"));
        assert_eq!(repo.standing("prod", IMAGE), "app:2 merge eligible");
        assert_eq!(repo.withheld("prod").len(), 2);
        repo.edit("staging/app.yaml", "app:2", "app:3");
        repo.run("git unit promote staging prod");
        assert_has(&repo.read("prod/app.yaml"), &["app:3", "slow", "replicas: 5", "namespace: live"]);
        assert_eq!(repo.json("git unit promote staging prod -o json")["status"], "unchanged");
        assert_eq!(repo.field("--follow-upstream prod", IMAGE)["hops"][1]["file"], "staging/app.yaml");
        repo.run(&format!("git unit take prod {REPLICAS}"));
        assert_eq!(repo.standing("prod", REPLICAS), "1 merge eligible");
        repo.edit("staging/app.yaml", "app:3", "app:4");
        repo.edit("staging/app.yaml", "port=80", "port=81");
        repo.run("git unit promote staging prod --range HEAD~1..HEAD");
        assert_has(&repo.read("prod/app.yaml"), &["app:3", "port=81"]);
    }
}

#[test]
fn external_input_merges_against_the_previous_one() {
    let repo = Repo::new();
    let upgrade = |text: &str| {
        repo.write("../out", text);
        repo.run("git unit upgrade prod --from - < ../out");
    };
    upgrade(APP);
    assert_eq!(repo.standing("prod", IMAGE), "app:1 external eligible");
    repo.edit("prod/resources.yaml", "replicas: 2", "replicas: 5");
    upgrade(&APP.replace("replicas: 2", "replicas: 3").replace("app:1", "app:2"));
    assert_eq!(repo.read("prod/resources.yaml"), APP.replace("replicas: 2", "replicas: 5").replace("app:1", "app:2"));
    assert_eq!(repo.standing("prod", IMAGE), "app:2 external eligible");
    assert_eq!(repo.withheld("prod"), ["spec.replicas"]);
    repo.refuses("git unit upgrade prod --from - < /dev/null", &["holds no configuration"]);
    repo.refuses("echo 'a: [' | git unit upgrade prod --from -", &["standard input:1:"]);
    repo.refuses("git unit upgrade prod", &["--from"]);
}

#[test]
fn a_stream_is_laid_over_the_files_that_have_its_resources() {
    let repo = Repo::new();
    let (deployment, service) = APP.split_once("---\n").unwrap();
    repo.write("base/service.yaml", service);
    repo.write("base/kustomization.yaml", "resources: [deployment.yaml, service.yaml]\n");
    repo.commit("base/deployment.yaml", deployment);
    repo.write("../install.yaml", APP.replace("app:1", "app:2"));
    repo.run("git unit clone base prod; git unit upgrade prod --from ../install.yaml");
    assert_eq!(repo.run("git diff --name-only HEAD~ -- '*.yaml'"), "prod/deployment.yaml\n");
    assert_eq!(repo.read("prod/deployment.yaml"), deployment.replace("app:1", "app:2"));
}

#[test]
fn restore_brings_back_provenance_and_flags() {
    let repo = diverged();
    repo.run(&format!("git unit upgrade prod; git tag then; git unit take prod {REPLICAS}"));
    repo.edit("prod/app.yaml", "app:2", "app:mine");
    repo.run("git unit restore prod --to then; git diff --exit-code then");
    assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
    assert_eq!(repo.standing("prod", REPLICAS), "5 update protected");
    assert_eq!(repo.field("prod", IMAGE)["commit"], repo.head());
    assert_eq!(repo.withheld("prod"), ["spec.replicas"]);
    repo.refuses("git unit restore prod --to main~99", &["unknown revision"]);
}

#[test]
fn promote_misses_nothing_after_a_range_a_rename_or_a_squash() {
    let repo = Repo::with_prod();
    repo.run("git unit clone base stg");
    repo.edit("stg/app.yaml", "app:1", "app:2");
    repo.edit("stg/app.yaml", "fast", "slow");
    repo.run("git unit promote stg prod --range HEAD~1..; git mv stg staging; git commit -qm Rename; git unit promote staging prod; git tag start");
    assert_eq!(repo.read("prod/app.yaml"), repo.read("staging/app.yaml"));
    repo.edit("staging/app.yaml", "app:2", "app:3");
    repo.run("git unit promote staging prod");
    repo.edit("staging/app.yaml", "slow", "safe");
    repo.run("git reset -q --soft start; git commit -qm Squash; git reflog expire --expire=now --all; git prune; git unit promote staging prod");
    assert_eq!(repo.read("prod/app.yaml"), repo.read("staging/app.yaml"));
    repo.run("git mv prod live; git commit -qm Rename; git unit restore live --to start");
    assert_has(&repo.read("live/app.yaml"), &["app:2"]);
}

#[test]
fn first_input_for_an_old_copy_protects_only_what_differs() {
    let repo = Repo::new();
    repo.commit("prod/app.yaml", APP.replace("replicas: 2", "replicas: 5"));
    repo.write("../out", APP);
    repo.run("git unit upgrade prod --from ../out");
    assert_eq!(repo.fields("prod --where protected"), [repo.field("prod", REPLICAS)]);
}

#[test]
fn a_fresh_clone_follows_a_branch_that_only_its_remote_has() {
    let repo = Repo::with_base();
    repo.run("git branch stable; git unit clone --ref stable base prod; git switch -q stable");
    repo.edit("base/app.yaml", "app:1", "app:2");
    let fresh = repo.beside("fresh", "git clone -q -b main repo fresh");
    assert_eq!(fresh.json("git unit status prod -o json")["behind"], 1);
    assert_has(&fresh.run("git unit upgrade prod; cat prod/app.yaml"), &["app:2"]);
}

#[test]
fn an_error_page_is_not_taken_for_manifests() {
    let repo = Repo::with_base();
    repo.run("git unit upgrade vendor --from - <base/app.yaml");
    repo.refuses("echo '404: Not Found' | git unit upgrade vendor --from -", &["no Kubernetes object"]);
}
