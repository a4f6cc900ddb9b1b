//! YAML in a string, such as Argo CD's `helm.values`, has fields, and is still a value of its own.

use itertools::Itertools;

use crate::support::*;

const APPLICATION: &str = "\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web
spec:
  source:
    helm:
      values: |
        # For the shop.
        replicas: 2
        image:
          tag: \"1.0\"
        resources:
          limits:
            memory: 1Gi
";
const PATCHES: &str = "\
patches:
  - target: {kind: Deployment}
    patch: |-
      - op: replace
        path: /spec/replicas
        value: 2
      - op: add
        path: /spec/paused
        value: false
";
const VALUES: &str = "Application/web:spec.source.helm.values";
const MEMORY: &str = "Application/web:spec.source.helm.values.resources.limits.memory";

fn with_prod() -> Repo {
    let repo = Repo::new();
    repo.write("base/kustomization.yaml", PATCHES);
    repo.commit("base/app.yaml", APPLICATION);
    repo.run("git unit clone base prod");
    repo
}

fn paths(list: &[serde_json::Value]) -> Vec<String> {
    list.iter().map(|entry| text(&entry["path"]).replace("spec.source.helm.", "")).collect()
}

fn changed_paths(repo: &Repo) -> Vec<String> {
    paths(repo.json("git unit diff -o json")["changes"].as_array().unwrap())
}

#[test]
fn each_place_of_the_table_is_opened_and_no_other() {
    let repo = Repo::new();
    let object = |kind: &str, spec: &str| {
        format!("{{apiVersion: x/v1, kind: {kind}, metadata: {{name: a}}, spec: {spec}}}\n").replace('@', "\"a: 1\\n\"")
    };
    let application = object("Application", "{source: {helm: {values: @}}}");
    let opened = [
        object("Application", "{sources: [{helm: {values: @}}]}"),
        object("Application", "{source: {kustomize: {patches: [{patch: @}]}}}"),
        object("ApplicationSet", "{template: {spec: {sources: [{helm: {values: @}}]}}}"),
        object("Kustomization", "{patches: [{patch: @}]}"),
        object("HelmRelease", "{postRenderers: [{kustomize: {patches: [{patch: @}]}}]}"),
        format!("apiVersion: v1\nkind: List\nitems:\n- {application}"),
        "x: &x 'a: 1'\npatchesJson6902: [{patch: *x}]\n".to_owned(),
    ];
    let closed = [
        application.replace("Application", "Other"),
        application.replace("a: 1", "a: {{ .b }}"),
        application.replace("a: 1", "a: 1\\na: 2"),
        application.replace("a: 1", "a: 1\\n---\\nb: 2"),
    ];
    for (documents, is_opened) in [(&opened[..], true), (&closed[..], false)] {
        for document in documents {
            let commit = repo.commit("a.yaml", document);
            let fields = repo.fields("a.yaml");
            let inner = fields.iter().find(|field| field["value"] == 1 && text(&field["path"]).ends_with(".a"));
            assert_eq!(inner.map(|field| text(&field["commit"])), is_opened.then_some(commit), "{document}");
            repo.run("git rm -q a.yaml; git commit -qm Remove");
        }
    }
}

#[test]
fn blame_lists_the_fields_and_the_whole_string() {
    let repo = Repo::new();
    let first = repo.commit("app.yaml", APPLICATION);
    let memory = repo.edit("app.yaml", "1Gi", "256Mi");
    repo.edit("app.yaml", "1.0", "1.1");
    let comment = repo.edit("app.yaml", "the shop", "all");
    let field = repo.field(".", MEMORY);
    assert_eq!((text(&field["commit"]), &field["line"]), (memory.clone(), &15.into()));

    let fields = repo.fields(VALUES);
    assert_eq!(paths(&fields), ["values", "values.replicas", "values.image.tag", "values.resources.limits.memory"]);
    assert_eq!(repo.fields("app.yaml")[3..], fields);
    assert_has(&text(&fields[0]["value"]), &["# For all.\nreplicas: 2\n"]);
    assert_eq!([&fields[0]["commit"], &fields[0]["lines"][1]["commit"]].map(text), [comment, first]);

    // The lines of a string that stops parsing keep their commits.
    repo.edit("app.yaml", "replicas: 2", "replicas: {{ .count }}");
    let lines = repo.fields(VALUES)[0]["lines"].clone();
    assert_eq!(lines.as_array().unwrap().last().unwrap()["commit"], memory);
}

#[test]
fn diff_shows_each_field_and_hides_no_comment_or_layout() {
    let repo = Repo::new();
    repo.commit("app.yaml", APPLICATION);
    repo.write("app.yaml", APPLICATION.replace("1.0", "1.1").replace("1Gi", "256Mi"));
    assert_eq!(changed_paths(&repo), ["values.image.tag", "values.resources.limits.memory"]);
    for (from, to) in [("the shop", "all"), ("\"1.0\"", "'1.0'"), ("values: |", "values: |-")] {
        repo.write("app.yaml", APPLICATION.replace(from, to));
        assert_eq!(changed_paths(&repo), ["values"], "{to}");
    }
}

#[test]
fn an_upgrade_withholds_one_field_and_takes_the_rest() {
    let repo = with_prod();
    repo.replace("prod/kustomization.yaml", "value: 2", "value: 5");
    repo.edit("prod/app.yaml", "1Gi", "2Gi # Measured.");
    let new_first = "patches:\n  - target: {kind: Service}\n    patch: '[{\"op\": \"remove\", \"path\": \"/a\"}]'\n";
    let patches = PATCHES.replace("false", "true").replace("patches:\n", new_first);
    repo.write("base/kustomization.yaml", patches.replace("value: 2", "value: 3"));
    repo.commit("base/app.yaml", APPLICATION.replace("1Gi", "512Mi").replace("1.0", "1.1").replace("the shop", "all"));
    let output = repo.run("git unit upgrade prod 2>&1");
    assert!(!output.contains("by likeness"), "the patch is known by its target: {output}");
    let expected = APPLICATION.replace("1Gi", "2Gi # Measured.").replace("1.0", "1.1").replace("the shop", "all");
    assert_eq!(repo.read("prod/app.yaml"), expected);
    assert_eq!(repo.read("prod/kustomization.yaml"), patches.replace("value: 2", "value: 5"));
    assert_eq!(repo.withheld("prod"), ["spec.source.helm.values.resources.limits.memory", "patches[1].patch[0].value"]);

    repo.run(&format!("git unit take prod {MEMORY} 'kustomization.yaml:patches[1].patch[0].value'"));
    assert_eq!(repo.read("prod/app.yaml"), expected.replace("2Gi", "512Mi"));
    assert_eq!(repo.read("prod/kustomization.yaml"), repo.read("base/kustomization.yaml"));
}

#[test]
fn a_change_of_layout_alone_is_taken_and_reported() {
    let repo = with_prod();
    repo.edit("prod/app.yaml", "1Gi", "2Gi");
    repo.edit("base/app.yaml", "\"1.0\"", "'1.0'");
    assert_has(&repo.run("git unit upgrade prod -o json"), &["spec.source.helm.values"]);
    assert_eq!(repo.read("prod/app.yaml"), APPLICATION.replace("1Gi", "2Gi").replace("\"1.0\"", "'1.0'"));
}

#[test]
fn a_comment_is_promoted_and_is_not_lost_with_its_string() {
    let repo = with_prod();
    repo.run("git unit clone base dev");
    repo.edit("dev/app.yaml", "the shop", "all");
    repo.run("git unit promote dev prod");
    assert_has(&repo.read("prod/app.yaml"), &["# For all."]);
    repo.commit("base/app.yaml", APPLICATION.split("    helm:").next().unwrap().to_owned() + "    path: web\n");
    repo.attempt("git unit upgrade prod");
    assert_has(&repo.read("prod/app.yaml"), &["# For all.", "path: web"]);
}

#[test]
fn a_pin_holds_one_field_or_all_of_the_text() {
    let repo = with_prod();
    repo.run("git unit clone base stage");
    repo.run(&format!(
        "git unit set-protection prod --protect {MEMORY}; git unit set-protection stage --protect {VALUES}"
    ));
    let upstream = APPLICATION.replace("1Gi", "512Mi").replace("1.0", "1.1").replace("the shop", "all");
    repo.commit("base/app.yaml", &upstream);
    repo.attempt("git unit upgrade prod || :; git unit upgrade stage");
    assert_eq!(repo.read("prod/app.yaml"), upstream.replace("512Mi", "1Gi"));
    assert_eq!(repo.read("stage/app.yaml"), APPLICATION);
    assert_eq!(repo.withheld("stage"), ["spec.source.helm.values"]);

    repo.edit("prod/app.yaml", "1Gi", "512Mi");
    let checked = repo.attempt("git unit check --base HEAD~");
    assert_eq!(checked.code, 1);
    assert_has(&(checked.out + &checked.err), &["resources.limits.memory"]);
}

#[test]
fn functions_set_a_field_or_the_whole_string() {
    let repo = with_prod();
    repo.run(&format!("git unit run prod set {MEMORY} 2Gi; git unit run prod delete {VALUES}.image"));
    repo.run(&format!("git unit run prod set {VALUES}.debug true; git unit run prod search-replace shop store"));
    let expected = APPLICATION.replace("1Gi", "2Gi").replace("        image:\n          tag: \"1.0\"\n", "");
    assert_eq!(repo.read("prod/app.yaml"), expected.replace("shop", "store") + "        debug: true\n");
    assert_eq!(repo.standing("prod", MEMORY), "2Gi function protected");

    repo.run("git unit run prod set 'kustomization.yaml:patches[0].patch[path=/spec/replicas].value' 7");
    assert_eq!(repo.read("prod/kustomization.yaml"), PATCHES.replace("value: 2", "value: 7"));

    repo.run(&format!("git unit run prod set {VALUES} 'a: 1 # One.'"));
    assert_eq!(repo.fields(&format!("prod {VALUES}"))[0]["value"], "a: 1 # One.");
    repo.run("git unit run prod set Application/web:spec.source.helm.releaseName web");
    repo.run(&format!("git unit run prod delete {VALUES}; git unit run prod set {VALUES}.b.c 2"));
    assert_eq!(repo.fields(&format!("prod {VALUES}"))[0]["value"], "b:\n  c: 2\n");
}

#[test]
fn a_link_fills_a_token_in_the_whole_string_or_a_field_in_it() {
    let repo = Repo::new();
    repo.write("db/app.yaml", APP);
    repo.commit("prod/app.yaml", APPLICATION.replace("1Gi", "NAME-pool"));
    repo.commit("stage/app.yaml", APPLICATION.replace("\"1.0\"", "NAME"));
    for (unit, target) in [("prod", "values"), ("stage", "values.image.tag")] {
        let source = "--source-ref Deployment/web --source-path metadata.name";
        repo.run(&format!("git unit link {unit} db {source} --target-path spec.source.helm.{target} --token NAME"));
        repo.run(&format!("git unit resolve {unit}"));
    }
    assert_eq!(repo.read("stage/app.yaml"), APPLICATION.replace("\"1.0\"", "web"));
    assert_has(&repo.read("prod/app.yaml"), &["memory: web-pool", "# For the shop."]);
}

#[test]
fn secrets_in_a_string_are_masked() {
    let repo = Repo::new();
    let secret = "patches:\n  - patch: |\n      kind: Secret\n      stringData:\n        word: hunter2\n";
    repo.commit("kustomization.yaml", secret);
    repo.commit("app.yaml", APPLICATION.replace("replicas: 2", "password: hunter2"));
    repo.run("sed -i.old s/hunter2/hunter3/ *.yaml; rm *.old");
    let shown = repo.run("git unit diff; git config-blame; git config-blame -o json kustomization.yaml");
    let shown = shown + &repo.run(&format!("git config-blame {VALUES}"));
    assert!(shown.contains("stringData.word") && !shown.contains("hunter"), "{shown}");
}

/// `tests/fixtures/0.1.0/make-strings.sh` tells the story.
#[test]
fn what_a_release_wrote_for_the_whole_string_still_holds() {
    let repo = Repo::new();
    let export = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1.0/strings.fast-export");
    repo.run(&format!("git fast-import --quiet < '{export}'; git reset -q --hard main"));
    assert_eq!(repo.withheld("clashed"), ["spec.source.helm.values"]);
    repo.replace("base/kustomization.yaml", "value: 2", "value: 3");
    repo.replace("base/app.yaml", "# Shop.", "# All.");
    repo.edit("base/app.yaml", "memory: 1Gi", "memory: 4Gi");
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
    for round in 0..2 {
        let state = |unit: &str| {
            repo.attempt(&format!("git unit upgrade {unit}"));
            let files = repo.read(&format!("{unit}/app.yaml")) + &repo.read(&format!("{unit}/kustomization.yaml"));
            let is_of_interest =
                |line: &&str| ["replicas:", "memory:", "value:"].iter().any(|key| line.starts_with(key));
            files.lines().map(str::trim).filter(is_of_interest).join(", ")
        };
        assert_eq!(state("protected"), "replicas: 3, memory: 1Gi, value: 2", "{round}");
        assert_eq!(state("pinned"), "replicas: 3, memory: 1Gi, value: 3");
        assert_eq!(state("eligible"), format!("replicas: {}, memory: 4Gi, value: 3", 4 + round));
        assert_eq!(state("clashed"), "replicas: 9, memory: 4Gi, value: 3");
        repo.commit("base/app.yaml", repo.read("base/app.yaml").replace("replicas: 4", "replicas: 5"));
    }
    assert_has(&repo.read("pinned/app.yaml"), &["# Shop."]);
}
