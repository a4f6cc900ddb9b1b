//! `git unit check --rendered`.

use crate::rendered_diff::{chart, overlays};
use crate::support::*;

/// The files at which the check finds a target that does not build. Its exit code must agree.
fn broken(repo: &Repo, args: &str) -> Vec<String> {
    let ran = repo.attempt(&format!("git unit check --rendered -o json {args}"));
    let result: serde_json::Value = serde_json::from_str(&ran.out).expect(&ran.err);
    let findings = result["findings"].as_array().unwrap();
    assert_eq!(ran.code, i32::from(!findings.is_empty()));
    findings.iter().filter(|finding| finding["rule"] == "render").map(|finding| text(&finding["file"])).collect()
}

const NONE: [&str; 0] = [];
const PROD: [&str; 1] = ["prod/kustomization.yaml"];

#[test]
#[ignore = "needs kustomize"]
fn an_edit_of_a_base_that_breaks_an_overlay_fails_in_every_mode() {
    let repo = overlays();
    assert_eq!(broken(&repo, ""), NONE);
    repo.replace("base/web.yaml", "name: web", "name: shop");
    assert_eq!(broken(&repo, "--staged"), NONE);
    for args in ["", "--base HEAD", "prod", "base/web.yaml", "--base HEAD prod"] {
        assert_eq!(broken(&repo, args), PROD, "{args}");
    }
    assert_eq!(broken(&repo, "dev"), NONE);
    repo.run("git add . && git show HEAD:base/web.yaml >base/web.yaml");
    assert_eq!(broken(&repo, "--staged"), PROD);
    assert_eq!(broken(&repo, "--pre-commit base/web.yaml"), PROD);
    let annotations = repo.attempt("git unit check --rendered --staged -o github").out;
    assert_has(&annotations, &["::error file=prod/kustomization.yaml", "prod does not build"]);
}

#[test]
#[ignore = "needs kustomize"]
fn an_overlay_that_was_broken_stops_no_change_but_a_copy_of_it_does() {
    let repo = overlays();
    repo.edit("base/web.yaml", "name: web", "name: shop");
    repo.replace("base/web.yaml", "app:1", "app:2");
    assert_has(&repo.run("git unit check --rendered --base HEAD"), &["built 2 targets", "1 problem from before"]);
    assert_eq!(broken(&repo, ""), PROD);
    repo.run("git mv prod live");
    assert_eq!(broken(&repo, "--base HEAD"), NONE);
    repo.run("cp -r live prod");
    assert_eq!(broken(&repo, "--base HEAD"), ["live/kustomization.yaml"]);
    repo.write(".unitconfig", "check: {skip: {render: [/live]}}\n");
    assert_eq!(broken(&repo, ""), PROD);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_built_with_each_values_file() {
    let repo = chart();
    repo.write("web/values-prod.yaml", "size: 'a: b: c'\n");
    assert_eq!(broken(&repo, "--base HEAD"), ["web/values-prod.yaml"]);
    repo.write("web/values-prod.yaml", "size: xl\nhost: shop\n");
    repo.replace("web/templates/map.yaml", "\ndata:", "\ndata:\n  host: {{ required \"no host\" .Values.host }}");
    assert_eq!(broken(&repo, "--base HEAD"), ["web/Chart.yaml"]);
    assert_has(&repo.run("git unit check --rendered"), &["warning: web/Chart.yaml", "no host"]);
}

#[test]
fn a_missing_renderer_is_an_error() {
    let repo = overlays();
    repo.replace("base/web.yaml", "app:1", "app:2");
    repo.run("mkdir ../bin && ln -s \"$(command -v git)\" \"$(command -v git-unit)\" ../bin");
    for command in ["check", "diff"] {
        repo.refuses(&format!("PATH=$PWD/../bin git unit {command} --rendered"), &["kustomize", "PATH"]);
    }
}

#[test]
fn any_command_can_be_checked() {
    let repo = Repo::with_base();
    assert_eq!(broken(&repo, "--render-with 'cat app.yaml' base"), NONE);
    repo.run("git mv base/app.yaml base/web.yaml");
    assert_eq!(broken(&repo, "--render-with 'cat app.yaml' --staged base"), ["base"]);
}
