//! Blame through subtrees that move, and through files that are swapped or renamed in a chain.

use serde_json::json;

use crate::support::*;

const REDIS: &str = "redis: {host: db, port: 6379, user: app, tls: {ca: root, verify: true}}\n";

/// The paths of a file's present fields that are blamed on a commit.
fn blamed_on(repo: &Repo, file: &str, commit: &str) -> Vec<String> {
    let fields = repo.fields(file).into_iter().filter(|field| field["commit"] == commit && field["kind"] != "deleted");
    fields.map(|field| text(&field["path"])).collect()
}

/// Commits two versions of a file, and checks which fields the second takes the blame for.
#[track_caller]
fn assert_takes_blame(old: &str, new: &str, paths: &[&str]) {
    let repo = Repo::new();
    repo.commit("values.yaml", old);
    let commit = repo.commit("values.yaml", new);
    assert_eq!(blamed_on(&repo, "values.yaml", &commit), paths, "{old}{new}");
}

#[test]
fn a_subtree_keeps_its_blame_when_it_is_renamed_or_moved() {
    assert_takes_blame(REDIS, &REDIS.replace("redis", "cache"), &[]);
    assert_takes_blame(REDIS, &format!("app: {{name: web, {}}}\n", REDIS.trim()), &["app.name"]);
    assert_takes_blame("a: {hosts: [x, y], n: 1}\nb: {n: 2}\n", "a: {n: 1}\nb: {n: 2, names: [x, y]}\n", &[]);
    assert_takes_blame("host: db\nport: 1\n", "db: {host: db, port: 1}\n", &[]);
    assert_takes_blame(
        "containers: [{name: app, image: a}, {name: proxy, image: p}]\n",
        "containers: [{name: app, image: a}]\ninitContainers: [{name: proxy, image: p}]\n",
        &[],
    );
}

#[test]
fn edits_made_with_a_move_take_the_blame() {
    assert_takes_blame(REDIS, &REDIS.replace("redis", "cache").replace("6379", "6380"), &["cache.port"]);
    assert_takes_blame(
        "a: {k: 1, l: 2, m: 3, n: 4, tls: {ca: root}}\n",
        "b: {k: 1, l: 2, m: 3, n: 5, ssl: {ca: root}}\n",
        &["b.n"],
    );
}

#[test]
fn equal_subtrees_go_to_the_nearest_place() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", "a: {n: 1, limits: {cpu: 1}}\nb: {n: 2}\n");
    let second = repo.edit("values.yaml", "n: 2", "n: 2, limits: {cpu: 1}");
    repo.edit("values.yaml", "limits", "most");
    assert_eq!(repo.field("", "values.yaml:a.most.cpu")["commit"], first);
    assert_eq!(repo.field("", "values.yaml:b.most.cpu")["commit"], second);
}

#[test]
fn a_doubtful_match_is_no_move() {
    assert_takes_blame("a: {cpu: 1}\nb: {cpu: 1}\n", "c: {cpu: 1}\n", &["c.cpu"]);
    assert_takes_blame("a: {cpu: 1}\n", "b: {cpu: 1}\nc: {cpu: 1}\n", &["b.cpu", "c.cpu"]);
    assert_takes_blame("a: {cpu: 1}\nn: 1\n", "a: {cpu: 1}\nb: {cpu: 1}\n", &["b.cpu"]);
    assert_takes_blame("metrics: {enabled: true}\n", "tracing: {enabled: true}\n", &["tracing.enabled"]);
    assert_takes_blame("a: {port: 80, n: 1}\n", "a: {target: 80, n: 1}\n", &["a.target"]);
    assert_takes_blame(
        "web: {image: w, restart: always, net: x}\ndb: {image: d, restart: always, net: x}\n",
        "web: {image: w, restart: always, net: x}\nmail: {image: m, restart: always, net: x}\n",
        &["mail.image", "mail.restart", "mail.net"],
    );
}

#[test]
fn the_log_shows_a_move_between_the_values() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", REDIS);
    let moved = repo.edit("values.yaml", "redis", "cache");
    let last = repo.edit("values.yaml", "6379", "6380");
    let log = repo.field("--log", "values.yaml:cache.port")["log"].clone();
    assert_eq!([&log[0]["commit"], &log[1]["commit"], &log[1]["value"]], [&json!(last), &json!(first), &json!(6379)]);
    assert_eq!([&log[1]["moves"][0]["from"], &log[1]["moves"][0]["commit"]], [&json!("redis.port"), &json!(moved)]);
    let table = repo.run("git config-blame --log values.yaml:cache.port");
    let places = ["6380", "(moved from redis.port)", "6379"].map(|text| table.find(&format!(" {text}")).unwrap());
    assert!(places.is_sorted(), "{table}");
    assert_eq!(repo.field("", "values.yaml:redis.port")["commit"], moved);
}

#[test]
fn an_earlier_value_that_was_secret_at_its_path_stays_masked() {
    let repo = Repo::new();
    repo.commit("values.yaml", "passwords: {alice: hunter1, bob: hunter2}\n");
    repo.edit("values.yaml", "hunter1", "first");
    repo.edit("values.yaml", "passwords", "users");
    let log = repo.run("git config-blame --log values.yaml:users.alice");
    assert!(log.contains("moved from passwords.alice") && !log.contains("hunter"), "{log}");
}

#[test]
fn a_move_is_followed_in_the_work_tree_and_through_a_merge() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", REDIS);
    repo.run("git switch -qc side");
    let side = repo.edit("values.yaml", "6379", "6380");
    repo.run("git switch -q main");
    repo.replace("values.yaml", "redis", "cache");
    assert_eq!(repo.field("", "values.yaml:cache.port")["commit"], first);
    repo.run("git commit -qam Rename; git merge -q -s ours --no-commit side");
    repo.edit("values.yaml", "6379", "6380");
    assert_eq!(blamed_on(&repo, "values.yaml", &side), ["cache.port"]);
    assert_eq!(blamed_on(&repo, "values.yaml", &first).len(), 4);
}

/// Two files that have one field in common, and the commits that added them.
fn two_files() -> (Repo, String, String) {
    let repo = Repo::new();
    let a = repo.commit("a/values.yaml", "name: a\nreplicas: 1\ntag: v1\nhost: alpha\nlog: info\n");
    let b = repo.commit("b/values.yaml", "name: b\nreplicas: 2\ntag: v2\nhost: beta\nlog: info\n");
    (repo, a, b)
}

#[test]
fn swapped_files_keep_their_blame() {
    let (repo, a, b) = two_files();
    let swap = "mv a t; mv b a; mv t b";
    let check = || assert_eq!([blamed_on(&repo, "a", &b).len(), blamed_on(&repo, "b", &a).len()], [5, 5]);
    repo.run(&format!("git switch -qc side; {swap}"));
    check();
    repo.run("git commit -qam Swap");
    check();
    repo.run("git switch -q main; git merge -q --no-ff side");
    check();
    repo.run(&format!("for n in $(seq 40); do {swap}; git commit -qam Swap; done"));
    assert_eq!(repo.field("a", "values.yaml:log")["commit"], b);
}

#[test]
fn files_that_are_renamed_in_a_chain_keep_their_blame() {
    let (repo, a, b) = two_files();
    repo.run("git mv b c; git mv a b");
    repo.commit_as("Tester");
    assert_eq!([blamed_on(&repo, "b", &a).len(), blamed_on(&repo, "c", &b).len()], [5, 5]);

    repo.run("git mv c d; git mv b c");
    repo.replace("c/values.yaml", "v1", "v3");
    let edit = repo.edit("d/values.yaml", "beta", "delta");
    assert_eq!([blamed_on(&repo, "c", &a).len(), blamed_on(&repo, "d", &b).len()], [4, 4]);
    assert_eq!(blamed_on(&repo, ".", &edit), ["tag", "host"]);
}

#[test]
fn values_that_pass_from_one_file_to_the_next_are_edits() {
    let repo = Repo::new();
    let values = |version: u8| format!("tag: v{version}\ndigest: d{version}\nport: 80\nlog: info\n");
    repo.commit("staging.yaml", values(2));
    repo.commit("prod.yaml", values(1));
    repo.write("staging.yaml", values(3));
    let promoted = repo.commit("prod.yaml", values(2));
    assert_eq!(blamed_on(&repo, "prod.yaml", &promoted), ["tag", "digest"]);
}

#[test]
fn a_renamed_directory_is_followed_in_one_pass_over_a_long_history() {
    let repo = Repo::new();
    let first = repo.commit("old/values.yaml", "name: web\nreplicas: 1\nport: 80\n");
    repo.run(
        "{ printf 'reset refs/heads/long\\nfrom %s\\n' $(git rev-parse HEAD); for n in $(seq 1000); do \
           printf 'commit refs/heads/long\\ncommitter A <a@example.com> 1700000000 +0000\\ndata 0\\n\\n'; done; \
         } | git fast-import --quiet && git merge -q long && git mv old new",
    );
    let moved = repo.edit("new/values.yaml", "replicas: 1", "replicas: 2");
    let log = repo.run("GIT_UNIT_LOG=debug git config-blame new 2>&1 >/dev/null");
    assert_eq!(log.matches("Git's log was read").count(), 1, "{log}");
    repo.run("rm -r .git/config-blame");
    assert_eq!(repo.field("new", "*:port")["commit"], first);
    assert_eq!(repo.field("new", "*:replicas")["commit"], moved);
}
