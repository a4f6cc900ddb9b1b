//! Units that follow a tag, or a pattern of tags.

use crate::support::*;

const CLONE: &str = "git unit clone --repo ../up app v --ref";

fn release(upstream: &Repo, tag: &str) {
    upstream.commit("app/v.yaml", format!("release: {tag}\nsize: 1\n"));
    upstream.run(&format!("git tag -a -m Release {tag}"));
}

/// An upstream at `v1.9.0`, and an empty repository.
fn upstream_and_ours() -> (Repo, Repo) {
    let ours = Repo::new();
    let upstream = ours.beside("up", "git init -q up; git -C up config uploadpack.allowFilter true");
    release(&upstream, "v1.9.0");
    (upstream, ours)
}

/// Whether any copy of an upstream has the object that `name` names there.
fn has_fetched(ours: &Repo, upstream: &Repo, name: &str) -> bool {
    let list =
        "for copy in .git/config-blame/upstreams/*; do git -C $copy cat-file --batch-all-objects --batch-check; done";
    ours.run(list).contains(upstream.run(&format!("git rev-parse {name}")).trim())
}

#[test]
fn a_pattern_takes_its_highest_release_and_names_those_beyond() {
    let (upstream, ours) = upstream_and_ours();
    ours.run(&format!("{CLONE} 'v1.*'"));
    ours.edit("v/v.yaml", "size: 1", "size: 5");
    for tag in ["v1.10.0", "v1.11.0-rc.1", "v2.0.0"] {
        release(&upstream, tag);
    }
    assert_has(&ours.run("git unit status v"), &["1 commit behind", "takes v1.10.0", "newest release is v2.0.0"]);
    assert_has(&ours.run("git unit status --all"), &["v (v1.* at v1.9.0)", "v1.10.0 is next; v2.0.0 is out"]);
    for status in [&ours.json("git unit status v -o json"), &ours.json("git unit status --all -o json")["units"][0]] {
        assert_eq!([&status["next_release"], &status["newer_release"]], ["v1.10.0", "v2.0.0"]);
    }
    assert_has(&ours.run("git unit status v --offline"), &["1 commit behind, as last fetched"]);

    let fresh = ours.beside("fresh", "git clone -q repo fresh");
    assert_has(&fresh.run("git unit upgrade --all -o markdown"), &["Upgrade v to", "(v1.10.0)"]);
    assert_eq!(fresh.read("v/v.yaml"), "release: v1.10.0\nsize: 5\n");
    assert_has(&fresh.read("v/Unitfile"), &["version: 2", "v1.*", "tag: v1.10.0"]);
    assert_eq!(fresh.run("grep -L '^version: 2' v/.mutations/0* || :"), "");
    assert!(!has_fetched(&fresh, &upstream, "v1.9.0^{commit}"));
    assert_eq!(fresh.json("git unit upgrade --all -o json")["status"], "unchanged");

    fresh.run("git unit upgrade v --to 'v2.*'");
    assert_has(&fresh.read("v/Unitfile"), &["v2.*", "tag: v2.0.0"]);
}

#[test]
fn a_fixed_tag_stays_and_is_told_of_a_newer_release() {
    let (upstream, ours) = upstream_and_ours();
    ours.run(&format!("{CLONE} v1.9.0"));
    release(&upstream, "v1.10.0");
    assert_has(&ours.run("git unit status v"), &["Up to date", "--to v1.10.0"]);
    assert_eq!(ours.json("git unit status --all -o json")["units"][0]["newer_release"], "v1.10.0");
    assert_eq!(ours.json("git unit upgrade --all -o json")["status"], "unchanged");
    assert_eq!(ours.run("grep -L '^version: 1' v/Unitfile v/.mutations/0* || :"), "");

    ours.edit("v/Unitfile", "v1.9.0", "v1.*");
    ours.run("git unit upgrade v");
    assert_has(&ours.read("v/Unitfile"), &["version: 2", "tag: v1.10.0"]);
}

#[test]
fn a_release_need_not_hold_the_one_before_it_nor_change_the_directory() {
    let (upstream, ours) = upstream_and_ours();
    upstream.run("git switch -qc release-1.9");
    release(&upstream, "v1.9.1");
    ours.run(&format!("{CLONE} 'v1.*'"));
    upstream.run("git switch -q main");
    release(&upstream, "v1.10.0");
    ours.run("git unit upgrade v");
    assert_has(&ours.read("v/v.yaml"), &["v1.10.0"]);

    upstream.commit("README", "words\n");
    upstream.run("git tag v1.10.1");
    assert_eq!(ours.json("git unit status v -o json")["up_to_date"], false);
    ours.run("git unit upgrade v");
    assert_eq!(ours.json("git unit status v -o json")["up_to_date"], true);
}

#[test]
fn a_downgrade_is_called_one_and_never_happens_unasked() {
    let (upstream, ours) = upstream_and_ours();
    release(&upstream, "v1.10.0");
    ours.run(&format!("{CLONE} 'v1.*'; git unit clone --repo ../up app tip"));
    assert_has(&ours.run("git unit upgrade v --to v1.9.0 --dry-run"), &["Downgrade v to"]);
    assert_has(&ours.run("git unit upgrade tip --to $(git -C ../up rev-parse HEAD~)"), &["Downgrade tip to"]);

    upstream.run("git tag -d v1.10.0");
    ours.refuses("git unit upgrade v", &["v has v1.10.0", "downgrade", "--to 'v1.*'"]);
    assert_has(&ours.run("git unit upgrade v --to 'v1.*'; git log -1 --format=%s"), &["Downgrade v to", "(v1.9.0)"]);
}

#[test]
fn a_release_that_was_rewritten_is_refused() {
    let (upstream, ours) = upstream_and_ours();
    ours.run(&format!("{CLONE} 'v1.*'"));
    upstream.run("echo 'other: 1' >app/v.yaml; git commit -qa --amend -m Other; git tag -f v1.9.0");
    ours.refuses("git unit upgrade v", &["v1.9.0 of", "force-pushed"]);
}

#[test]
fn a_pattern_that_matches_nothing_is_an_error() {
    let (_upstream, ours) = upstream_and_ours();
    ours.refuses(&format!("{CLONE} '1.*'"), &["no release of", "matches `1.*`", "v1.9.0"]);
    ours.run(&format!("{CLONE} 'v1.*'"));
    ours.refuses("git unit upgrade v --to 'v3.*'", &["matches `v3.*`"]);
}

#[test]
fn a_pattern_follows_the_tags_of_this_repository_too() {
    let repo = Repo::new();
    release(&repo, "app/v1.9.0");
    repo.run("git unit clone app v --ref 'app/v1.*'");
    release(&repo, "app/v1.10.0");
    repo.commit("app/v.yaml", "release: none\n");
    assert_has(&repo.run("git unit status v"), &["takes app/v1.10.0"]);
    repo.run("git unit upgrade --all");
    assert_has(&repo.read("v/v.yaml"), &["app/v1.10.0"]);
}

#[test]
fn a_tag_comes_without_history_or_other_files_until_history_is_needed() {
    let (upstream, ours) = upstream_and_ours();
    let first = upstream.head();
    upstream.write("app/w.yaml", "a: 1\n");
    upstream.commit("src/main.go", "package main\n");
    release(&upstream, "v1.10.0");
    ours.run(&format!("{CLONE} v1.10.0; git unit status v; git unit upgrade v"));
    assert!(has_fetched(&ours, &upstream, "HEAD:app/v.yaml"));
    assert!(!has_fetched(&ours, &upstream, "HEAD:src/main.go") && !has_fetched(&ours, &upstream, &first));
    assert_has(&ours.run("git unit status v --offline"), &["Up to date"]);
    assert_eq!(ours.run("grep -r remote .git/config-blame/upstreams/*/config || :"), "");

    assert_has(&ours.run("git config-blame --follow-upstream -o json v v.yaml:size"), &[&first]);
}

#[test]
fn a_tag_comes_from_a_bundle_and_from_a_server_that_leaves_no_file_out() {
    let (upstream, ours) = upstream_and_ours();
    upstream.run("git config uploadpack.allowFilter false; git bundle create -q ../up.bundle --all");
    ours.run(&format!("{CLONE} 'v1.*'; git unit clone --repo ../up.bundle --ref 'v1.*' app w; cmp v/v.yaml w/v.yaml"));
}
