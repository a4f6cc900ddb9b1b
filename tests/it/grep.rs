//! `--grep`.

use crate::support::*;

const VALUES: &str =
    "cache:\n  host: redis.internal\n  port: 6379\nimage: app:1\nimagePullPolicy: Always\npassword: hunter2\n";
const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  login: swordfish\n";

fn paths(repo: &Repo, args: &str) -> Vec<String> {
    repo.fields(args).iter().map(|field| text(&field["path"])).collect()
}

#[test]
fn fields_are_found_by_value_key_or_path() {
    let repo = Repo::new();
    repo.commit("values.yaml", VALUES);
    for (pattern, expected) in [
        ("REDIS", &["cache.host"][..]),
        ("^image$", &["image"]),
        ("cache", &["cache.host", "cache.port"]),
        ("cache.port", &["cache.port"]),
        ("port: 63", &["cache.port"]),
        ("6379|always", &["cache.port", "imagePullPolicy"]),
        ("nowhere", &[]),
    ] {
        assert_eq!(paths(&repo, &format!("--grep '{pattern}'")), expected, "{pattern}");
    }
    repo.edit("values.yaml", "redis", "valkey");
    assert!(paths(&repo, "--grep redis").is_empty());
    assert_eq!(paths(&repo, "--grep redis --log"), ["cache.host"]);
    repo.refuses("git config-blame --grep '('", &["does not compile"]);
}

#[test]
fn a_masked_secret_cannot_be_probed() {
    let repo = Repo::new();
    repo.write("secret.yaml", format!("{SECRET}  tokens: [marlin]\n"));
    repo.commit("values.yaml", VALUES);
    for command in ["config-blame", "config-blame --log", "unit log"] {
        for (guess, path) in [("swordf", "stringData.login"), ("hunter", "password"), ("marl", "tokens")] {
            let run = |flags: &str| repo.run(&format!("git {command} {flags}"));
            assert_eq!(run(&format!("--grep {guess}")), run("--grep wrong"), "{command} {guess}");
            assert_has(&run(&format!("--grep {guess} --show-secrets")), &[path]);
        }
        assert!(!repo.run(&format!("git {command} --grep swordf -o json")).contains("login"));
        assert_has(&repo.run(&format!("git {command} --grep login")), &["stringData.login", "(hidden)"]);
    }
}

#[test]
fn layers_and_renderings_are_searched() {
    let repo = Repo::new();
    repo.write("values.yaml", VALUES);
    repo.write("app/app.yaml", APP);
    repo.commit("prod.yaml", "cache:\n  host: redis.prod\nimage: app:1\nextra: 1\n");
    let layers = repo.json("git config-blame -o json --grep redis --layers values.yaml prod.yaml");
    assert_eq!(
        layers["fields"].as_array().unwrap().iter().map(|it| text(&it["value"])).collect::<Vec<_>>(),
        ["redis.prod"]
    );
    assert_eq!((text(&layers["orphaned"]), text(&layers["redundant"])), ("[]".into(), "[]".into()));
    assert!(!repo.run("git config-blame --grep hunter --layers values.yaml prod.yaml").contains("password"));
    assert_eq!(
        paths(&repo, "--render-with 'sed s/fast/slow/ app.yaml' --render-input app app --grep slow"),
        ["spec.template.spec.containers[name=app].env[name=MODE].value"]
    );
}
