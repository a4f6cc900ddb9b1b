//! What a renderer is given, how it is run, and what is cached. Most tests use a script in place of the renderer.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::support::*;

const CHART: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\n";
const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  level: info\n";
/// A renderer whose output names the files that it was given.
const LIST_FILES: &str = r#"echo "files: $(find . ! -type d | cut -c3- | LC_ALL=C sort | tr '\n' ' ')""#;
const WITH_STAND_INS: &str = r#"PATH="$HOME/bin:$PATH""#;

/// Makes a script that takes a renderer's place. Each rendering adds a line to `../runs`.
fn stand_in(repo: &Repo, name: &str, body: &str) {
    let start = "#!/bin/sh\nif [ \"$1\" = version ]; then cat \"$HOME/version\"; exit; fi\necho run >> \"$HOME/runs\"";
    repo.write(&format!("../bin/{name}"), format!("{start}\n{body}\n"));
    repo.run(&format!("chmod +x ../bin/{name}; touch ../runs ../version"));
}

fn blame(args: &str) -> String {
    format!("{WITH_STAND_INS} git config-blame --rendered {args}")
}

/// The value of the rendered field at `path`.
#[track_caller]
fn value(repo: &Repo, args: &str, path: &str) -> String {
    let json = repo.json(&blame(&format!("-o json {args}")));
    let field = json["fields"].as_array().unwrap().iter().find(|field| field["path"] == path);
    text(&field.unwrap_or_else(|| panic!("{path} is not in {json}"))["value"])
}

fn runs(repo: &Repo) -> usize {
    repo.read("../runs").lines().count()
}

fn overlay() -> Repo {
    let repo = Repo::new();
    repo.write("app/settings.yaml", SETTINGS);
    repo.commit("app/kustomization.yaml", "resources:\n  - settings.yaml\n");
    repo
}

#[track_caller]
fn assert_cache_lacks(repo: &Repo, secret: &str) {
    assert_eq!(repo.attempt(&format!("grep -rl {secret} .git/config-blame")).out, "");
}

/// An overlay that names its files in many ways, beside files that it does not name.
fn tangled_overlay() -> Repo {
    let repo = Repo::new();
    repo.write("base/Kustomization", "resources: [settings.yaml]\n");
    repo.write("base/settings.yaml", SETTINGS);
    repo.write("base/unlisted.yaml", SETTINGS);
    repo.run("ln -s base linked");
    repo.write("patching/kustomization.yaml", "resources: [level.yaml]\n");
    repo.write(
        "patching/level.yaml",
        "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: a}\npath: patch.yaml\n",
    );
    repo.write("prod/patch.yaml", SETTINGS.replace("info", "debug"));
    repo.write("prod/motd.txt", "Hello");
    repo.write("prod/README.md", "Production");
    let kustomization = "\u{feff}Resources: [../linked]\r\ntransformers: [../patching]\r\n\
        configMapGenerator:\r\n- name: motd\r\n  files: [greeting=motd.txt]";
    repo.commit("prod/kustomization.yml", kustomization);
    repo
}

#[test]
fn a_renderer_gets_the_files_that_an_overlay_names_and_no_others() {
    let repo = tangled_overlay();
    stand_in(&repo, "kustomize", LIST_FILES);
    let named = "base/Kustomization base/settings.yaml linked patching/kustomization.yaml patching/level.yaml \
        prod/kustomization.yml prod/motd.txt prod/patch.yaml";
    assert_eq!(value(&repo, "prod", "files"), named);

    repo.write("base/Kustomization", "resources: [untracked.yaml]\n");
    repo.write("base/untracked.yaml", SETTINGS);
    assert_eq!(value(&repo, "prod", "files"), named.replace("settings.yaml", "untracked.yaml"));
    assert_eq!(value(&repo, "HEAD prod", "files"), named);
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_builds_from_those_files() {
    let repo = tangled_overlay();
    assert_eq!(value(&repo, "prod", "data.level"), "debug");
    assert_eq!(value(&repo, "prod", "data.greeting"), "Hello");
}

#[test]
fn a_command_gets_the_whole_repository_unless_its_inputs_are_named() {
    let repo = overlay();
    repo.write("lib/a.libsonnet", "{}");
    repo.run("ln -s .. lib/up; ln -s \"$HOME/.gitconfig\" app/outside");
    repo.commit("README.md", "Hello");
    stand_in(&repo, "render", &format!("cd ..; {LIST_FILES}"));
    let files = value(&repo, "app --render-with render", "files");
    assert_eq!(files, "README.md app/kustomization.yaml app/settings.yaml lib/a.libsonnet lib/up");
    let files = value(&repo, "app --render-with render --render-input lib/a.libsonnet", "files");
    assert_eq!(files, "app/kustomization.yaml app/settings.yaml lib/a.libsonnet");
}

#[test]
fn what_is_remote_missing_or_outside_is_refused_before_anything_runs() {
    let repo = overlay();
    stand_in(&repo, "kustomize", LIST_FILES);
    repo.run("ln -s ../../elsewhere app/link; mkdir app/module");
    repo.run("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),app/module; git commit -qm Module");
    let cases = [
        (
            "resources: ['https://me:hunter2@example.invalid/app?ref=v1']",
            "https://example.invalid/app, which is remote",
        ),
        ("components: ['git@example.invalid:org/app']", "--allow-remote"),
        ("patches: [{path: 'http://example.invalid/patch.yaml'}]", "which is remote"),
        ("helmCharts: [{name: redis, repo: 'oci://example.invalid'}]", "oci://example.invalid/redis, which is remote"),
        ("resources: [../../elsewhere]", "`../../elsewhere`, which leads outside the repository"),
        ("secretGenerator: [{name: a, files: [key=/elsewhere]}]", "`/elsewhere`, which leads outside"),
        ("resources: [link]", "`link`, which leads outside"),
        ("resources: [module/base]", "in the submodule app/module"),
        ("resources: [gone.yaml]", "app/kustomization.yaml names `gone.yaml`, which does not exist"),
    ];
    for (kustomization, words) in cases {
        repo.write("app/kustomization.yaml", kustomization);
        repo.refuses(&blame("app"), &[words, "hint: "]);
    }
    assert_eq!(runs(&repo), 0);
}

#[test]
fn only_the_user_can_allow_the_network_or_add_arguments() {
    let repo = overlay();
    stand_in(&repo, "kustomize", r#"echo "arguments: $*"; echo "protocols: ${GIT_ALLOW_PROTOCOL:-any}""#);
    assert_eq!(value(&repo, "app", "protocols"), "none");
    repo.run("git config unit.kustomizeArgs \"--enable-helm --helm-command 'my helm'\"");
    assert_eq!(value(&repo, "app", "arguments"), "build --enable-helm --helm-command my helm ./app");
    assert_eq!(value(&repo, "app --kustomize-args --stack-trace", "arguments"), "build --stack-trace ./app");

    repo.commit("app/kustomization.yaml", "resources: ['https://example.invalid/app']\n");
    assert_eq!(value(&repo, "app --allow-remote", "protocols"), "any");
    repo.run("git config unit.allowRemote true");
    let runs_before = runs(&repo);
    assert_eq!(value(&repo, "app", "protocols"), "any");
    assert!(runs(&repo) > runs_before, "what was fetched must not be cached");
}

#[test]
fn kubectl_serves_without_kustomize_and_a_missing_renderer_is_named() {
    let repo = overlay();
    repo.commit("chart/Chart.yaml", CHART);
    repo.run("mkdir ../bin; for name in git git-config-blame; do ln -s \"$(command -v $name)\" ../bin; done");
    let alone = |dir: &str| format!("PATH=\"$HOME/bin\"; git config-blame --rendered {dir}");
    repo.refuses(&alone("app"), &["neither kustomize nor kubectl is on PATH", "install Kustomize"]);
    repo.refuses(&alone("chart"), &["helm is not on PATH", "install Helm"]);
    stand_in(&repo, "kubectl", r#"echo "arguments: $*""#);
    assert_has(&repo.run(&alone("app")), &["kustomize ./app"]);
}

#[test]
fn a_failed_build_is_told_in_the_repositorys_paths() {
    let repo = overlay();
    stand_in(
        &repo,
        "kustomize",
        r#"echo "Warning: old" >&2; echo "Error: bad '$(pwd -P)/app/settings.yaml'" >&2; exit 1"#,
    );
    repo.refuses(&blame("app"), &["`kustomize` fails on app: bad 'app/settings.yaml'", "kustomize build app"]);
    repo.refuses(&blame("app --values app/settings.yaml"), &["--values is for a chart"]);
    repo.refuses(&blame("."), &["has no kustomization", "--render-with"]);
}

#[test]
fn a_hang_is_killed_with_its_children_and_is_not_cached() {
    let repo = overlay();
    repo.run("git config unit.execTimeout 1; mkfifo ../alive");
    let hang = r#"if [ -p "$HOME/alive" ]; then sleep 600 > "$HOME/alive" & wait; fi; echo "ended: true""#;
    stand_in(&repo, "kustomize", hang);
    // `cat` ends once no process has the pipe open.
    let ran = repo.attempt(&format!("cat ../alive & {} || wait", blame("app")));
    assert_has(&ran.err, &["did not end within 1 s", "unit.execTimeout"]);
    repo.run("rm ../alive; git config unit.execTimeout 60");
    assert_eq!(value(&repo, "app", "ended"), "true");
}

#[test]
fn a_killed_blame_leaves_no_renderer_and_no_files() {
    let repo = overlay();
    repo.run("mkfifo ../alive; mkdir ../tmp");
    stand_in(&repo, "kustomize", r#"exec > "$HOME/alive"; echo "$PWD"; sleep 600"#);
    let start = format!("TMPDIR=\"$HOME/tmp\" {WITH_STAND_INS} git-config-blame --rendered app &");
    repo.run(&format!("{start} {{ read -r dir; test -d \"$dir\"; kill -9 $!; cat; test ! -e \"$dir\"; }} < ../alive"));
}

#[test]
fn endless_output_is_cut_off() {
    overlay().refuses(&blame("app --render-with yes"), &["printed more than 64 MiB"]);
}

#[test]
fn a_rendering_is_cached_until_its_inputs_or_the_renderers_version_change() {
    let repo = overlay();
    stand_in(&repo, "kustomize", r#"cat app/settings.yaml; echo "version: v$(cat "$HOME/version")""#);
    assert_eq!(value(&repo, "app", "version"), "v");
    let runs_before = runs(&repo);
    repo.commit("app/README.md", "No input");
    assert_eq!(value(&repo, "app", "data.level"), "info");
    assert_eq!(runs(&repo), runs_before);

    assert_eq!(value(&repo, "app --no-cache", "data.level"), "info");
    assert!(runs(&repo) > runs_before);

    repo.write("../version", "2");
    assert_eq!(value(&repo, "app", "version"), "v2");
    repo.replace("app/settings.yaml", "info", "debug");
    assert_eq!(value(&repo, "app", "data.level"), "debug");
}

#[test]
fn secrets_from_ignored_files_and_from_commands_stay_out_of_the_cache() {
    let repo = overlay();
    repo.write(".gitignore", "*.env\n");
    repo.write("app/secret.env", "hunter2");
    repo.commit("app/kustomization.yaml", "secretGenerator: [{name: db, envs: [secret.env]}]\n");
    let secret = "apiVersion: v1\\nkind: Secret\\nmetadata: {name: db}\\nstringData: {word: %s}\\n";
    stand_in(&repo, "kustomize", &format!("printf '{secret}' \"$(cat app/secret.env)\""));
    stand_in(&repo, "decrypt", &format!("printf '{secret}' hunter2"));
    for args in ["app", "HEAD app", "app --render-with decrypt"] {
        assert_eq!(value(&repo, &format!("{args} --show-secrets"), "stringData.word"), "hunter2");
        assert!(!repo.run(&blame(args)).contains("hunter2"));
    }
    assert_cache_lacks(&repo, "hunter2");
}

#[test]
fn an_encrypted_input_is_decrypted_for_the_renderer_and_stays_out_of_the_cache() {
    let repo = Repo::new();
    repo.run("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done");
    repo.write(".gitattributes", "settings.yaml filter=rot\n");
    repo.write("app/settings.yaml", SETTINGS.replace("info", "hunter2"));
    repo.commit("app/kustomization.yaml", "resources: [settings.yaml]\n");
    stand_in(&repo, "kustomize", "cat app/settings.yaml");
    assert_eq!(value(&repo, "HEAD app --show-secrets", "data.level"), "hunter2");
    assert_cache_lacks(&repo, "hunter2");
}

fn depending_on(version: &str, repository: &str) -> String {
    format!("{CHART}dependencies:\n  - {{name: lib, version: '{version}', repository: '{repository}'}}\n")
}

#[test]
fn a_revision_gets_only_the_archive_that_it_asks_for() {
    let repo = Repo::new();
    stand_in(&repo, "helm", r#"echo "archives: [$(ls app/charts | tr '\n' ' ')]" | tr '[]' '""'"#);
    repo.write(".gitignore", "*.tgz\n");
    repo.write("app/charts/lib-2.0.0.tgz", "");
    repo.write("app/charts/lib-extra-1.0.0.tgz", "");
    let archives_for = |version: &str| {
        repo.commit("app/Chart.yaml", depending_on(version, "https://example.invalid"));
        value(&repo, "HEAD app", "archives")
    };
    assert_eq!(archives_for("1.0.0"), "");
    assert_eq!(archives_for("2.0.0"), "lib-2.0.0.tgz ");
    assert_eq!(archives_for("^1.0.0"), "lib-2.0.0.tgz ");
    assert_eq!(archives_for("2.x"), "lib-2.0.0.tgz ");
    assert_eq!(value(&repo, "HEAD~ app", "archives"), "");
    repo.write("app/Chart.lock", "dependencies: [{name: lib, version: 2.1.0}]\n");
    assert_eq!(archives_for("2.x"), "");
}

fn library_chart() -> Repo {
    let repo = Repo::new();
    repo.write("lib/Chart.yaml", CHART.replace("app", "lib"));
    repo.write("lib/values.yaml", "level: info\nsize: small\n");
    let data =
        "{{ .Values.level }}\n  size: {{ .Values.size }}\n  release: {{ .Release.Name }}.{{ .Release.Namespace }}";
    repo.commit("lib/templates/settings.yaml", SETTINGS.replace("info", data));
    repo
}

#[test]
#[ignore = "needs helm"]
fn helm_gets_each_revisions_own_local_dependency() {
    let repo = library_chart();
    repo.write(".gitignore", "*.tgz\n");
    repo.write("eu, \"prod\".yaml", "lib:\n  size: large\n");
    repo.commit("app/Chart.yaml", depending_on("1.x", "file://../lib"));
    repo.run("helm dependency build --skip-refresh app");
    repo.edit("lib/values.yaml", "info", "debug");
    assert_eq!(value(&repo, "app", "data.level"), "debug");
    assert_eq!(value(&repo, "HEAD~ app", "data.level"), "info");
    assert_eq!(value(&repo, "app --values 'eu, \"prod\".yaml'", "data.size"), "large");
}

#[test]
#[ignore = "needs helm"]
fn a_chart_can_depend_on_the_chart_that_holds_it() {
    let repo = library_chart();
    repo.commit("lib/examples/app/Chart.yaml", depending_on("1.0.0", "file://../.."));
    assert_eq!(value(&repo, "lib/examples/app", "data.level"), "info");
    repo.commit("lib/Chart.yaml", depending_on("1.0.0", "file://."));
    repo.refuses(&blame("lib"), &["the chart lib depends on itself"]);
}

#[test]
#[ignore = "needs helm"]
fn helm_gets_the_users_release_and_namespace() {
    let repo = library_chart();
    assert_eq!(value(&repo, "lib", "data.release"), "release-name.default");
    assert_eq!(value(&repo, "lib --helm-args 'web -n shop'", "data.release"), "web.shop");
    repo.write(
        "../.kube/config",
        "current-context: a\ncontexts: [{name: a, context: {cluster: a, namespace: team}}]\n",
    );
    assert_eq!(value(&repo, "lib", "data.release"), "release-name.team");
}

#[test]
#[ignore = "needs helm"]
fn a_missing_dependency_names_the_command_that_fetches_it() {
    let repo = library_chart();
    repo.write(".gitignore", "*.tgz\n");
    repo.commit("app/Chart.yaml", depending_on("1.0.0", "https://example.invalid"));
    repo.refuses(&blame("app"), &["missing in charts/ directory: lib", "helm dependency build app"]);
    repo.run("helm package --destination app/charts lib");
    assert_eq!(value(&repo, "app", "data.level"), "info");
}

#[test]
#[ignore = "needs helm"]
fn a_remote_schema_is_not_fetched() {
    let repo = library_chart();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/schema.json", server.local_addr().unwrap());
    repo.commit("lib/values.schema.json", format!(r#"{{"$ref": "{url}"}}"#));
    repo.refuses(&blame("lib"), &["lib/values.schema.json", "which is remote", "--skip-schema-validation"]);
    assert_eq!(value(&repo, "lib --helm-args=--skip-schema-validation", "data.level"), "info");

    let standard = "https://json-schema.org/draft/2020-12/schema";
    let whole = format!(r#"{{"$schema": "{standard}", "$ref": "{url}", "$defs": {{"a": {{"$id": "{url}"}}}}}}"#);
    repo.commit("lib/values.schema.json", whole);
    assert_eq!(value(&repo, "lib", "data.level"), "info");
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn kustomize_inflates_a_local_chart_once_the_user_enables_helm() {
    let repo = library_chart();
    repo.run("mkdir -p prod/charts; git mv lib prod/charts");
    repo.write("prod/values.yaml", "level: debug\n");
    repo.commit("prod/kustomization.yaml", "helmCharts: [{name: lib, releaseName: web, valuesFile: values.yaml}]\n");
    repo.refuses(&blame("prod"), &["--kustomize-args=--enable-helm"]);
    assert_eq!(value(&repo, "prod --kustomize-args=--enable-helm", "data.level"), "debug");
}

#[test]
#[ignore = "needs kustomize"]
fn a_failed_build_quotes_no_secret_literal() {
    let repo = overlay();
    repo.commit("app/kustomization.yaml", "secretGenerator: [{name: db, literals: [word=hunter2, oops]}]\n");
    let ran = repo.attempt(&blame("app"));
    assert_has(&ran.err, &["a literal that is not KEY=VALUE"]);
    assert!(!ran.err.contains("hunter2"), "{}", ran.err);
}
