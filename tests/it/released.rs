//! A repository that release 0.1.0 wrote opens whole, and can be worked on. `tests/fixtures/0.1.0/make.sh` tells its story.

use itertools::Itertools;

use crate::support::*;

const DB_HOST: &str = "Deployment/web:spec.template.spec.containers[name=app].env[name=DB_HOST].value";
const MODE: &str = "Deployment/web:spec.template.spec.containers[name=app].env[name=MODE].value";

/// What is withheld in `prod`: the file, the path, the subject and the reason.
const WITHHELD: [&str; 8] = [
    "prod/LEGACY  file override",
    "prod/NOTES  lines override",
    "prod/app.yaml spec.replicas value override",
    "prod/app.yaml spec.template.spec.containers[name=app].image value pin",
    "prod/app.yaml spec.template.spec.initContainers order override",
    "prod/values.yaml debug value override",
    "prod/values.yaml timeout comment override",
    "prod/values.yaml workers value override",
];

fn released() -> Repo {
    let repo = Repo::new();
    let export = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1.0/repo.fast-export");
    repo.run(&format!("git fast-import --quiet < '{export}'; git reset -q --hard main"));
    repo
}

fn withheld(repo: &Repo) -> Vec<String> {
    let status = repo.json("git unit status prod --offline -o json");
    let line =
        |change: &serde_json::Value| ["file", "path", "subject", "reason"].map(|key| text(&change[key])).join(" ");
    status["withheld"].as_array().unwrap().iter().map(line).sorted().collect()
}

/// The path, value, source and flag of each field of `prod` that is not just as it was cloned.
fn flags(repo: &Repo) -> Vec<String> {
    let mut lines = Vec::new();
    for field in repo.fields("prod") {
        let flag = if field["protected"] == true { "protected" } else { "eligible" };
        if field["source"] != "clone" || flag == "protected" {
            lines.push(format!("{} {flag}", ["path", "value", "source"].map(|key| text(&field[key])).join(" ")));
        }
    }
    lines.sort();
    lines
}

#[test]
fn it_opens_with_its_flags_and_withheld_changes() {
    let repo = released();
    let expected = [
        "cache large merge eligible",
        "colour blue update protected",
        "debug null update protected",
        "metadata.labels.env prod trigger protected",
        "retries 3 update protected",
        "spec.minReadySeconds 20 function protected",
        "spec.replicas 9 update protected",
        "spec.template.spec.containers[name=app].env[name=DB_HOST].value pg1 link protected",
        "spec.template.spec.containers[name=app].env[name=MODE].value safe upgrade eligible",
        "spec.template.spec.containers[name=app].image app:1 clone protected",
        "theme dark update eligible",
        "workers 8 update protected",
    ];
    assert_eq!(flags(&repo), expected);
    assert_eq!(withheld(&repo), WITHHELD);
    assert_eq!(repo.field("prod", IMAGE)["pin"]["reason"], "Audit");

    let before = repo.head();
    repo.run("git unit check; git unit upgrade prod; git unit promote stage prod; git unit resolve prod");
    assert_eq!((repo.head(), repo.run("git status --porcelain")), (before, String::new()));
}

#[test]
fn its_withheld_changes_can_be_taken() {
    let repo = released();
    repo.run("git unit take prod '*'");
    assert_eq!(withheld(&repo), [""; 0]);
    let values =
        "# In seconds\ntimeout: 30\ndebug: false\nretries: 3\nworkers: 4\ncache: large\ntheme: dark\ncolour: blue\n";
    assert_eq!(repo.read("prod/values.yaml"), values);
    let app = repo.read("base/app.yaml").replace("unset", "pg1").replace("Seconds: 5", "Seconds: 20");
    assert_eq!(repo.read("prod/app.yaml"), app.replace("name: web\n", "name: web\n  labels:\n    env: prod\n"));
    assert_eq!(repo.read("prod/NOTES"), repo.read("base/NOTES"));
    assert!(!repo.dir.join("prod/LEGACY").exists());
    assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
    assert_eq!(repo.standing("prod", "values.yaml:workers"), "4 merge eligible");
}

#[test]
fn its_withheld_changes_can_be_dismissed() {
    let repo = released();
    let before = flags(&repo);
    repo.run(&format!("git tag released; git unit dismiss prod {REPLICAS}"));
    assert_eq!(withheld(&repo), WITHHELD.into_iter().filter(|line| !line.contains("replicas")).collect_vec());
    repo.run("git unit dismiss prod '*'; git unit upgrade prod; git unit promote stage prod");
    assert_eq!(withheld(&repo), [""; 0]);
    assert_eq!(flags(&repo), before);
    repo.run("git diff --exit-code released -- prod ':!prod/.mutations' ':!prod/Unitfile'");
}

#[test]
fn it_can_be_upgraded_promoted_to_and_resolved() {
    let repo = released();
    repo.write("base/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: new\n");
    repo.replace("base/app.yaml", "safe", "slow");
    repo.replace("base/app.yaml", "minReadySeconds: 5", "minReadySeconds: 6");
    repo.replace("base/values.yaml", "theme: light", "theme: plain");
    repo.replace("base/values.yaml", "retries: 3", "retries: 4");
    repo.replace("stage/values.yaml", "cache: large", "cache: huge");
    repo.edit("db/db.yaml", "pg1", "pg2");
    repo.run("git unit upgrade prod; git unit promote stage prod; git unit resolve prod");

    for (address, standing) in [
        (MODE, "slow upgrade eligible"),
        (IMAGE, "app:1 clone protected"),
        (DB_HOST, "pg2 link protected"),
        ("Deployment/web:spec.minReadySeconds", "20 function protected"),
        ("ConfigMap/new:metadata.labels.env", "prod trigger protected"),
        ("values.yaml:theme", "plain upgrade eligible"),
        ("values.yaml:retries", "3 update protected"),
        ("values.yaml:cache", "huge merge eligible"),
    ] {
        assert_eq!(repo.standing("prod", address), standing, "{address}");
    }
    let new = ["prod/app.yaml spec.minReadySeconds value override", "prod/values.yaml retries value override"];
    assert_eq!(withheld(&repo), WITHHELD.into_iter().chain(new).sorted().collect_vec());
}
