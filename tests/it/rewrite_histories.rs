//! A mirrored copy, with its own namespace and one local value, goes through a whole history with nothing to settle.

use regex::Regex;

use crate::support::*;

const REWRITES: &str = "--rewrite 'set-namespace team' --rewrite 'set-registry mirror.example.com'";

/// Copies `dir` at its first commit, sets `address` to `value`, and upgrades to each later commit. It gives their number.
fn follow(upstream: &str, dir: &str, address: &str, value: &str) -> usize {
    let repo = Repo::new();
    repo.run(&format!("git clone -q '{upstream}' ../upstream"));
    let log = repo.run(&format!("git -C ../upstream log --first-parent --reverse --format=%H -- {dir}"));
    let (first, later) = log.split_once('\n').unwrap();
    repo.run(&format!("git unit clone --repo ../upstream --ref {first} {dir} app {REWRITES}"));
    repo.run(&format!("git unit run app set '{address}' {value}"));
    let image = Regex::new(r"image: (?:[a-z]+\.io/)?(\S+)").unwrap();
    for commit in later.lines() {
        repo.run(&format!("git unit upgrade app --to {commit} --fail-on-withheld"));
        assert_eq!(repo.withheld("app"), [""; 0], "{commit}");

        // Apart from the namespace and the registry, the copy differs from upstream in one line.
        let theirs = repo.run(&format!("git -C ../upstream checkout -q {commit}; cat ../upstream/{dir}/*.yaml"));
        let expected = image.replace_all(&theirs, "image: mirror.example.com/$1");
        let ours = repo.run("cat app/*.yaml");
        assert_eq!(ours.matches("\n  namespace: team\n").count(), theirs.matches("\nmetadata:\n").count(), "{ours}");
        let ours = ours.replace("\n  namespace: team\n", "\n");
        assert_eq!(ours.lines().count(), expected.lines().count(), "{commit}\n{ours}");
        let differing: Vec<_> = ours.lines().zip(expected.lines()).filter(|(ours, theirs)| ours != theirs).collect();
        assert!(matches!(differing[..], [(line, _)] if line.ends_with(value)), "{commit}: {differing:?}");
    }
    let protected = repo.fields("app").into_iter().filter(|field| field["protected"] == true);
    assert_eq!(protected.map(|field| text(&field["value"])).collect::<Vec<_>>(), [value]);
    later.lines().count()
}

#[test]
fn a_mirrored_copy_follows_a_made_up_history() {
    let upstream = Repo::new();
    let app = APP.replace("  namespace: shop\n", "").replace("app:1", "quay.io/shop/app:1");
    upstream.commit("deploy/app.yaml", app);
    for (old, new) in [
        ("app:1", "app:2"),
        ("quay.io/shop/app:2", "shop/app:3"),
        ("  name: web\n", "  name: web\n  labels:\n    app: web\n"),
        ("shop/app:3", "ghcr.io/shop/app:4@sha256:ab"),
        (
            "      containers:\n",
            "      initContainers:\n        - name: init\n          image: ghcr.io/shop/init:1\n      containers:\n",
        ),
        ("  name: web\n", "  name: store\n"),
    ] {
        upstream.edit("deploy/app.yaml", old, new);
    }
    upstream.commit("deploy/account.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: store\n");
    upstream.run("git mv deploy/app.yaml deploy/store.yaml; git commit -qm Move");
    upstream.edit("deploy/store.yaml", "init:1", "init:2");
    assert_eq!(follow(upstream.dir.to_str().unwrap(), "deploy", REPLICAS, "12"), 9);
}

#[test]
#[ignore = "needs a clone of github.com/stefanprodan/podinfo, named by PODINFO"]
fn a_mirrored_copy_follows_podinfo() {
    let clone = std::env::var("PODINFO").expect("PODINFO is the absolute path of a clone of podinfo");
    let upgrades = follow(&clone, "kustomize", "HorizontalPodAutoscaler/podinfo:spec.maxReplicas", "12");
    println!("{upgrades} upgrades");
    assert!(upgrades > 50);
}
