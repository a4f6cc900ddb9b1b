//! Kustomizations that list a missing file.

use crate::check::fails;
use crate::support::*;

#[test]
fn each_field_that_names_a_file_is_checked() {
    let repo = Repo::with_base();
    for (name, field) in [
        ("kustomization.yaml", "resources: [../base, ./lost]"),
        ("kustomization.yml", "components:\n- lost"),
        ("Kustomization", "patches:\n- path: lost\n  target: {kind: Service}"),
        ("kustomization.yaml", "configMapGenerator:\n- name: a\n  files: [key=lost]"),
        ("kustomization.yaml", "secretGenerator:\n- name: a\n  envs: [lost]"),
        ("kustomization.yaml", "helmCharts:\n- name: a\n  valuesFile: lost"),
    ] {
        repo.write(&format!("app/{name}"), field);
        fails(&repo, "git unit check", &[&format!("app/{name}:"), "lost, which is missing", "1 problem."]);
        repo.run("touch app/lost; git unit check; rm -r app");
    }
}

#[test]
fn what_is_remote_inline_or_ignored_is_not_missing() {
    let repo = Repo::with_base();
    repo.write(".gitignore", "*.secret\nbuild/\n");
    repo.write(
        "app/kustomization.yaml",
        "resources:\n- https://example.com/a.yaml\n- github.com/a/b/c\n- git@example.com:a/b\n- ../../outside\n\
         - build\n- link/app.yaml\n- ../base/\n- ${STAGE}\npatchesStrategicMerge:\n- |-\n  kind: A\n\
         patches:\n- patch: '[]'\nsecretGenerator:\n- envs: [db.secret]\ncrds: null\n",
    );
    repo.run("ln -s ../base app/link; git unit check; git add -A; git unit check --staged");
}

#[test]
fn deleting_or_not_staging_a_listed_file_fails() {
    let repo = Repo::with_base();
    repo.write("app/kustomization.yaml", "resources:\n- ../base/app.yaml\n- new.yaml\n");
    repo.write("app/new.yaml", APP);
    fails(&repo, "git add app/kustomization.yaml; git unit check --staged", &["app/kustomization.yaml:3:3"]);
    repo.commit_as("Tester");
    fails(&repo, "rm base/app.yaml; git unit check --base HEAD", &["app/kustomization.yaml:2:3"]);
    fails(&repo, "git add -A; git unit check --staged", &["app/kustomization.yaml:2:3"]);
}

#[test]
fn an_upgrade_says_when_it_leaves_a_listed_file_missing() {
    for upgrade in ["git unit upgrade prod", "git unit upgrade --all", "git unit upgrade prod --dry-run"] {
        let repo = Repo::with_base();
        repo.write("base/queue.yaml", "queue: 1\n");
        repo.write("base/cache.yaml", "cache: 1\n");
        repo.commit("base/kustomization.yaml", "resources:\n- app.yaml\n- never.yaml\n");
        repo.run("git unit clone base prod; rm prod/queue.yaml base/cache.yaml");
        repo.write("overlay/kustomization.yaml", "resources:\n- ../prod/cache.yaml\n");
        repo.edit("base/kustomization.yaml", "- never.yaml\n", "- never.yaml\n- queue.yaml\n");
        let said = repo.run(&format!("{upgrade} 2>&1"));
        assert_has(&said, &["prod/kustomization.yaml:4: `resources` lists queue.yaml", "lists ../prod/cache.yaml"]);
        assert!(!said.contains("lists never.yaml"), "{said}");
    }
}
