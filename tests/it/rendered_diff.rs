//! `git unit diff --rendered`.

use serde_json::{Value as Json, json};

use crate::support::*;

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
          image: app:1
";

/// `base`, and the overlays `dev` and `prod`. Each has its own namespace and prefix, and `prod` sets the replicas.
pub fn overlays() -> Repo {
    let repo = Repo::new();
    repo.write("base/web.yaml", DEPLOYMENT);
    repo.write("base/kustomization.yaml", "resources:\n  - web.yaml\n");
    repo.write("dev/kustomization.yaml", "namespace: dev\nnamePrefix: dev-\nresources:\n  - ../base\n");
    let patch = "  - patch: |\n      apiVersion: apps/v1\n      kind: Deployment\n      metadata: {name: web}\n      spec: {replicas: 9}\n";
    let prod = format!("namespace: prod\nnamePrefix: prod-\nresources:\n  - ../base\npatches:\n{patch}");
    repo.commit("prod/kustomization.yaml", prod);
    repo
}

/// The chart `web`, whose `values-prod.yaml` sets the size. It has a subchart, and a value that is random.
pub fn chart() -> Repo {
    let repo = Repo::new();
    repo.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\ndescription: A shop\n");
    repo.write("web/values.yaml", "size: s\ncolour: red\n");
    repo.write("web/values-prod.yaml", "size: xl\n");
    let data = "  size: {{ .Values.size }}\n  colour: {{ .Values.colour }}\n  nonce: x{{ randAlpha 12 }}\n";
    repo.write(
        "web/templates/map.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n{data}"),
    );
    repo.write("web/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    repo.commit(
        "web/charts/db/templates/map.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: db\ndata:\n  a: b\n",
    );
    repo
}

fn diff(repo: &Repo, args: &str) -> Json {
    repo.json(&format!("git unit diff --rendered -o json {args}"))
}

/// The given keys of each object in one of the diff's lists.
fn columns(list: &Json, keys: &[&str]) -> Json {
    list.as_array().unwrap().iter().map(|item| keys.iter().map(|key| item[key].clone()).collect::<Json>()).collect()
}

#[test]
#[ignore = "needs kustomize"]
fn a_shared_change_is_listed_once_and_a_hidden_edit_beside_it_is_called_out() {
    let repo = overlays();
    repo.replace("base/web.yaml", "app:1", "app:2");
    repo.edit("base/web.yaml", "replicas: 2", "replicas: 3 # Busy.");
    let found = diff(&repo, "HEAD^...HEAD");
    assert_eq!(
        columns(&found["changes"], &["resource", "new", "targets"]),
        json!([["apps/v1/Deployment:*web", "app:2", ["dev", "prod"]], ["apps/v1/Deployment:dev/dev-web", 3, ["dev"]]])
    );
    assert_eq!(found["changes"][0]["resources"]["prod"], "apps/v1/Deployment:prod/prod-web");
    assert_eq!(
        columns(&found["hidden"], &["file", "path", "hidden_in", "reaches"]),
        json!([["base/web.yaml", "spec.replicas", ["prod"], ["dev"]]])
    );
    assert_eq!(found["bases"], json!(["base"]));
    assert_has(&repo.run("git unit diff --rendered HEAD^..HEAD prod"), &["Reaches nothing", "2 → 3", "app:1 → app:2"]);
    assert_eq!(columns(&diff(&repo, "HEAD^ HEAD base")["targets"], &["name"]), json!([["base"]]));
}

#[test]
#[ignore = "needs kustomize"]
fn an_edit_is_hidden_even_if_the_overlay_makes_the_same_one() {
    let repo = overlays();
    repo.edit("prod/kustomization.yaml", "replicas: 9", "replicas: 2");
    repo.replace("prod/kustomization.yaml", "replicas: 2", "replicas: 3");
    repo.replace("base/web.yaml", "replicas: 2", "replicas: 3");
    assert_eq!(columns(&diff(&repo, "prod")["hidden"], &["file"]), json!([["base/web.yaml"]]));
}

#[test]
#[ignore = "needs kustomize"]
fn comments_are_neither_changes_nor_hidden() {
    let repo = overlays();
    repo.replace("base/web.yaml", "replicas: 2", "replicas: 2 # Enough.");
    repo.replace("prod/kustomization.yaml", "      spec:", "      # Busy.\n      spec:");
    let found = diff(&repo, "--exit-code");
    assert_eq!(columns(&found["targets"], &["status"]), json!([["unchanged"], ["unchanged"]]));
    assert_eq!(found["hidden"], json!([]));
}

#[test]
#[ignore = "needs kustomize"]
fn added_deleted_moved_and_broken_overlays_do_not_hide_each_other() {
    let repo = overlays();
    repo.commit("old/kustomization.yaml", "namespace: old\nresources: [../base]\n");
    repo.run("git mv prod live && git rm -rq old");
    repo.write("new/kustomization.yaml", "namespace: new\nresources: [../base]\ncomponents: [../part]\n");
    repo.write(
        "part/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnameSuffix: -x\n",
    );
    repo.replace("dev/kustomization.yaml", "../base", "../base\n  - gone.yaml");
    repo.replace("base/web.yaml", "app:1", "app:2");
    let found = diff(&repo, "");
    assert_eq!(
        columns(&found["targets"], &["name", "status", "old_name"]),
        json!([["dev", "failed", null], ["live", "moved", "prod"], ["new", "added", null], ["old", "deleted", null]])
    );
    assert_has(&text(&found["targets"][0]["new_failure"]["cause"]), &["gone.yaml"]);
    assert_eq!(
        columns(&found["changes"], &["kind", "targets"]),
        json!([["updated", ["live"]], ["added", ["new"]], ["deleted", ["old"]]])
    );
    assert_eq!(repo.attempt("git unit diff --rendered --exit-code dev").code, 1);
    assert_eq!(columns(&diff(&repo, "part")["targets"], &["name"]), json!([["new"]]));
}

#[test]
#[ignore = "needs kustomize"]
fn generated_resources_keep_their_identity_and_secrets_are_masked() {
    let repo = overlays();
    let generators = "configMapGenerator:\n  - {name: app, literals: [level=info]}\n\
        secretGenerator:\n  - {name: login, literals: [word=hunter1], envs: [login.env]}\nresources:";
    repo.write("base/login.env", "other=hunter3\n");
    repo.edit("base/kustomization.yaml", "resources:", generators);
    let replaced = "secretGenerator:\n  - {name: login, behavior: replace, literals: [word=own]}\nresources:";
    repo.edit("prod/kustomization.yaml", "resources:", replaced);
    repo.run("perl -pi -e 's/=info/=debug/; s/hunter1/hunter2/; s/hunter3/hunter4/' base/*");
    let found = diff(&repo, "");
    assert!(found["changes"].as_array().unwrap().iter().all(|change| change["kind"] == "updated"), "{found}");
    assert_eq!(columns(&found["changes"], &["path", "targets"])[0], json!(["data.level", ["dev", "prod"]]));
    assert!(found["hidden"].as_array().unwrap().len() >= 2, "{found}");
    for output in ["text", "json", "markdown"] {
        let shown = repo.run(&format!("git unit diff --rendered -o {output}"));
        assert!(shown.contains("data.word") && !shown.contains("hunter") && !shown.contains("aHVudGVy"), "{shown}");
    }
    assert_has(&repo.run("git unit diff --rendered --show-secrets"), &["aHVudGVyMg=="]);
}

#[test]
#[ignore = "needs kustomize"]
fn two_overlays_compare_with_each_other() {
    let repo = overlays();
    let paths = columns(&diff(&repo, "dev prod")["changes"], &["path"]);
    assert_eq!(paths, json!([["metadata.name"], ["metadata.namespace"], ["spec.replicas"]]));
    let accounts =
        ["a", "b", "c"].map(|name| format!("---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n"));
    repo.write("base/web.yaml", DEPLOYMENT.to_owned() + &accounts.concat());
    repo.run("perl -ni -e 'print unless /namePrefix/' */kustomization.yaml");
    assert_has(&repo.run("git unit diff --rendered dev prod"), &["2 → 9", "In 4 resources", "dev → prod"]);
    repo.refuses("git unit diff --rendered dev --values dev/kustomization.yaml", &["--values is for a chart"]);
    repo.write("dev/kustomization.yaml", "resources: [gone.yaml]\n");
    repo.refuses("git unit diff --rendered dev prod", &["dev does not build", "gone.yaml"]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_rendered_with_each_values_file_and_random_values_are_no_changes() {
    let repo = chart();
    repo.write("web/values.yaml", "size: m\ncolour: red\ncolor: blue\n");
    repo.replace("web/Chart.yaml", "A shop", "The shop");
    repo.replace("web/templates/map.yaml", "kind:", "# A remark.\nkind:");
    repo.replace("web/charts/db/templates/map.yaml", "a: b", "a: c");
    let found = diff(&repo, "");
    let prod = "web + values-prod.yaml";
    assert_eq!(
        columns(&found["changes"], &["path", "targets"]),
        json!([["data.a", ["web", prod]], ["data.size", ["web"]]])
    );
    assert_eq!(
        columns(&found["hidden"], &["path", "hidden_in", "reaches"]),
        json!([["color", ["web", prod], []], ["size", [prod], ["web"]]])
    );
    assert_eq!(found["targets"][0]["varying_fields"], json!(["v1/ConfigMap:web:data.nonce"]));
    assert_eq!(columns(&diff(&repo, "--values web/values-prod.yaml")["targets"], &["name"]), json!([[prod]]));
}

#[test]
#[ignore = "needs helm"]
fn a_value_that_becomes_random_has_changed() {
    let repo = chart();
    repo.replace("web/templates/map.yaml", "{{ .Values.colour }}", "x{{ randAlpha 12 }}");
    assert_eq!(
        columns(&diff(&repo, "--values web/values-prod.yaml")["changes"], &["path", "old"]),
        json!([["data.colour", "red"]])
    );
}

#[test]
#[ignore = "needs helm"]
fn a_chart_compares_under_two_values_files() {
    let repo = chart();
    repo.write("envs/qa.yaml", "size: m\n");
    let changes = |args| columns(&diff(&repo, args)["changes"], &["old", "new"]);
    assert_eq!(changes("web web/values-prod.yaml"), json!([["s", "xl"]]));
    assert_eq!(changes("envs/qa.yaml web/values-prod.yaml web"), json!([["m", "xl"]]));
    repo.refuses("git unit diff --rendered envs/qa.yaml web/values-prod.yaml", &["no chart for the values"]);
}

#[test]
fn any_command_can_render_and_markdown_quotes_what_it_prints() {
    let repo = Repo::new();
    repo.write("app/README.md", "One.\n");
    repo.write("app/unused.yaml", "a: 1\n");
    repo.commit("app/web.yaml", DEPLOYMENT);
    repo.run("echo Two. >app/README.md && echo 'a: 2' >app/unused.yaml");
    repo.replace("app/web.yaml", "app:1", "'<b>@all | `x`'");
    let page = repo.run("git unit diff --render-with 'cat web.yaml' app -o markdown");
    assert_has(
        &page,
        &["1 change in 1 target; 1 hidden edit", "| `app:1` | `` <b>@all \\| `x` `` |", "### Reaches nothing"],
    );

    let page = repo.run("git unit diff --render-with 'echo \"# <b>@all\" >&2; exit 1' app -o markdown");
    assert_has(&page, &["### `app` builds on neither side", "\n> `` `echo", "fails on app: # <b>@all ``"]);
}

#[test]
fn a_directory_without_targets_is_refused() {
    let repo = Repo::with_base();
    assert_has(&repo.run("git unit diff --rendered"), &["no overlay or chart"]);
    repo.refuses("git unit diff --rendered base", &["no overlay or chart is in `base`", "--render-with"]);
    repo.refuses("git unit diff --render-with true HEAD..HEAD gone", &["neither side has `gone`"]);
}
