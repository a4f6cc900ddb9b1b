//! The lines that `--rendered` names for each field, with the real Kustomize and Helm.

use serde_json::Value as Json;

use crate::support::{Repo, text};

/// A repository with one commit. Each file starts with a line `== PATH`.
fn repo_with(files: &str) -> Repo {
    let repo = Repo::new();
    for file in files.split("== ").skip(1) {
        let (path, content) = file.split_once('\n').unwrap();
        repo.write(path, content);
    }
    repo.commit_as("Ann");
    repo
}

/// The fields of a rendered blame.
struct Blamed(Vec<Json>);

impl Blamed {
    fn of(repo: &Repo, args: &str) -> Blamed {
        Blamed(repo.json(&format!("git config-blame {args} -o json"))["fields"].as_array().unwrap().clone())
    }

    /// The one field whose resource has the text before the first space, and whose path ends with the rest.
    #[track_caller]
    fn field(&self, name: &str) -> &Json {
        let (resource, path) = name.split_once(' ').unwrap();
        let is_named =
            |field: &&Json| text(&field["resource"]).contains(resource) && text(&field["path"]).ends_with(path);
        let found: Vec<_> = self.0.iter().filter(is_named).collect();
        assert_eq!(found.len(), 1, "{name} names {found:#?}");
        found[0]
    }

    /// Each row is a field's name and its places: those that set it, and after `over`, those that it hides.
    #[track_caller]
    fn has(&self, rows: &[(&str, &str)]) {
        let lines = |places: &Json| -> Vec<String> {
            let places = places.as_array().into_iter().flatten();
            places.map(|place| format!("{}:{}", text(&place["file"]), place["line"])).collect()
        };
        let shown = |name: &str| {
            let (mut set_at, shadows) = (lines(&self.field(name)["set_at"]), lines(&self.field(name)["shadows"]));
            set_at.sort();
            let over = if shadows.is_empty() { "" } else { " over " };
            format!("{name}: {}{over}{}\n", set_at.join(" "), shadows.join(" "))
        };
        let found: String = rows.iter().map(|(name, _)| shown(name)).collect();
        let expected: String = rows.iter().map(|(name, places)| format!("{name}: {places}\n")).collect();
        assert!(found == expected, "found:\n{found}\nexpected:\n{expected}");
    }
}

const BASE: &str = "\
== base/kustomization.yaml
resources: [app.yaml]
== base/app.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    tier: front
spec:
  replicas: 1
  paused: false
  template:
    spec:
      serviceAccountName: web
      containers:
        - name: app
          image: shop/web:1.0
          env:
            - name: MODE
              value: fast
            - name: PEER
              value: unknown
        - name: proxy
          image: envoy
          env: []
      volumes:
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
";

#[test]
#[ignore = "needs kustomize"]
fn patches_of_both_kinds_are_traced_through_components_even_if_they_repeat_a_value() {
    let repo = repo_with(&format!(
        "{BASE}\
== ha/kustomization.yaml
kind: Component
apiVersion: kustomize.config.k8s.io/v1alpha1
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: web
      spec:
        replicas: 3
        paused: false
== prod/kustomization.yaml
resources: [../base]
components: [../ha]
patches:
  - path: mode.yaml
  - target: {{kind: Deployment, name: web}}
    patch: '[{{\"op\": \"replace\", \"path\": \"/spec/replicas\", \"value\": 3}}]'
  - target: {{labelSelector: tier=front}}
    path: surge.yaml
== prod/mode.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  template:
    spec:
      containers:
        - name: app
          env:
            - name: MODE
              value: fast
== prod/surge.yaml
- op: add
  path: /spec/strategy
  value:
    type: Recreate
"
    ));
    let blamed = Blamed::of(&repo, "--rendered prod");
    blamed.has(&[
        ("Deployment spec.replicas", "prod/kustomization.yaml:6 over ha/kustomization.yaml:10 base/app.yaml:8"),
        ("Deployment spec.paused", "ha/kustomization.yaml:11 over base/app.yaml:9"),
        ("Deployment [name=MODE].value", "prod/mode.yaml:11 over base/app.yaml:18"),
        ("Deployment [name=PEER].value", "base/app.yaml:20"),
        ("Deployment strategy.type", "prod/surge.yaml:4"),
        ("Deployment labels.tier", "base/app.yaml:6"),
        ("Deployment metadata.name", "base/app.yaml:4"),
        ("Deployment kind", "base/app.yaml:2"),
        ("Deployment [name=app].name", "base/app.yaml:14"),
        ("Deployment [name=proxy].env", "base/app.yaml:23"),
        ("Deployment emptyDir", "base/app.yaml:26"),
        ("ServiceAccount metadata.name", "base/app.yaml:31"),
    ]);
    assert_eq!(blamed.field("Deployment spec.replicas")["shadows"][1]["value"], 1);
}

#[test]
#[ignore = "needs kustomize"]
fn the_settings_of_a_kustomization_are_traced() {
    let repo = repo_with(&format!(
        "{BASE}\
== eu/kustomization.yaml
resources: [../base]
namespace: shop
namePrefix: eu-
== prod/kustomization.yaml
resources: [../eu]
namespace: live
labels:
  - pairs:
      tier: edge
replicas:
  - name: web
    count: 5
images:
  - name: shop/web
    newName: mirror/web
  - name: envoy
    newTag: v2
transformers: [team.yaml]
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata: {{name: eu-web, namespace: shop}}
      spec: {{minReadySeconds: 4}}
== prod/team.yaml
apiVersion: builtin
kind: AnnotationsTransformer
metadata: {{name: team}}
annotations:
  team: sales
fieldSpecs:
  - {{path: metadata/annotations, create: true}}
"
    ));
    Blamed::of(&repo, "--rendered prod").has(&[
        ("Deployment metadata.name", "base/app.yaml:4 eu/kustomization.yaml:3"),
        ("Deployment serviceAccountName", "base/app.yaml:12 eu/kustomization.yaml:3"),
        ("ServiceAccount metadata.namespace", "prod/kustomization.yaml:2 over eu/kustomization.yaml:2"),
        ("Deployment labels.tier", "prod/kustomization.yaml:5 over base/app.yaml:6"),
        ("Deployment spec.replicas", "prod/kustomization.yaml:8 over base/app.yaml:8"),
        ("Deployment [name=app].image", "base/app.yaml:15 prod/kustomization.yaml:11"),
        ("Deployment [name=proxy].image", "base/app.yaml:22 prod/kustomization.yaml:13"),
        ("Deployment metadata.annotations.team", "prod/team.yaml:5"),
        ("Deployment minReadySeconds", "prod/kustomization.yaml:20"),
    ]);
}

#[test]
#[ignore = "needs kustomize"]
fn generated_data_and_replacements_are_traced() {
    let repo = repo_with(&format!(
        "{BASE}\
== shared/kustomization.yaml
resources: [../base]
configMapGenerator:
  - name: settings
    literals:
      - LEVEL=info
      - GREETING=\"good day\"
    envs: [settings.env]
    files: [app.json, start.sh]
secretGenerator:
  - name: login
    literals: [USER=admin]
== shared/settings.env
# The region.
REGION=eu
== shared/app.json
{{
  \"debug\": true,
  \"pool\": {{\"size\": 4}}
}}
== shared/start.sh
#!/bin/sh
exec app \"$@\"
== prod/kustomization.yaml
resources: [../shared]
configMapGenerator:
  - name: settings
    behavior: merge
    literals: [LEVEL=warn]
images:
  - name: shop/web
    newTag: \"1.0\"
replacements:
  - source: {{kind: ConfigMap, name: settings, fieldPath: data.REGION}}
    targets:
      - select: {{kind: Deployment}}
        fieldPaths: ['spec.template.spec.containers.[name=app].env.[name=PEER].value']
"
    ));
    Blamed::of(&repo, "--rendered prod").has(&[
        ("ConfigMap LEVEL", "prod/kustomization.yaml:5 over shared/kustomization.yaml:5"),
        ("ConfigMap GREETING", "shared/kustomization.yaml:6"),
        ("ConfigMap REGION", "shared/settings.env:2"),
        ("ConfigMap debug", "shared/app.json:2"),
        ("ConfigMap pool.size", "shared/app.json:3"),
        ("ConfigMap [\"start.sh\"]", "shared/start.sh:1"),
        ("ConfigMap metadata.name", "shared/kustomization.yaml:3"),
        ("ConfigMap kind", ""),
        ("Secret USER", "shared/kustomization.yaml:11"),
        ("Deployment [name=PEER].value", "shared/settings.env:2 over base/app.yaml:20"),
        ("Deployment [name=app].image", "prod/kustomization.yaml:8 over base/app.yaml:15"),
    ]);
}

#[test]
#[ignore = "needs kustomize"]
fn aliases_lead_to_their_anchors_in_a_file_with_a_byte_order_mark_and_crlf() {
    let repo = repo_with("== app/kustomization.yaml\nresources: [map.yaml]\n");
    let map = "\u{feff}apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: map\n  labels: &labels\n    app: &app shop\n\
               \x20 annotations:\n    <<: *labels\ndata:\n  owner: *app\n  note: |\n    one\n    two\n  empty: ''";
    repo.commit("app/map.yaml", map.replace('\n', "\r\n"));
    Blamed::of(&repo, "--rendered app").has(&[
        ("ConfigMap kind", "app/map.yaml:2"),
        ("ConfigMap annotations.app", "app/map.yaml:6"),
        ("ConfigMap data.owner", "app/map.yaml:6"),
        ("ConfigMap data.note", "app/map.yaml:11"),
        ("ConfigMap data.empty", "app/map.yaml:14"),
    ]);
}

const CHART: &str = "\
== web/Chart.yaml
apiVersion: v2
name: web
version: 1.2.0
appVersion: \"3.1\"
== web/values.yaml
replicas: 1
image:
  repository: shop/web
  tag: \"\"
debug: false
resources: {}
args: [serve]
global:
  region: eu
db:
  port: 6000
password: open
== web/templates/_helpers.tpl
{{- define \"labels\" -}}
chart: {{ .Chart.Name }}-{{ .Chart.Version | replace \"+\" \"_\" }}
team: sales
{{- end }}
== web/templates/app.yaml
apiVersion: example.com/v1
kind: App
metadata:
  name: web
  labels:
    {{- include \"labels\" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  doubled: {{ mul 2 .Values.replicas }}
  image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
  debug: {{ .Values.debug }}
  resources: {{- toYaml .Values.resources | nindent 4 }}
  args: {{- toYaml .Values.args | nindent 4 }}
  encoded: {{ .Values.password | b64enc }}
  random: {{ randAlphaNum 40 | quote }}
  port: 1
  {{- dict \"computed\" \"yes please\" | toYaml | nindent 2 }}
== web/charts/db/Chart.yaml
apiVersion: v2
name: db
version: 1.0.0
== web/charts/db/values.yaml
port: 5432
user: app
global:
  region: nowhere
== web/charts/db/templates/db.yaml
apiVersion: example.com/v1
kind: Database
metadata:
  name: db
spec:
  port: {{ .Values.port }}
  user: {{ .Values.user }}
  region: {{ .Values.global.region }}
== prod.yaml
replicas: 3
args: [work]
db: {port: 6000}
== eu.yaml
replicas: 3
";

#[test]
#[ignore = "needs helm"]
fn a_chart_is_traced_through_layered_values_subcharts_and_templates() {
    let blamed = Blamed::of(&repo_with(CHART), "--rendered web --values prod.yaml --values eu.yaml");
    blamed.has(&[
        ("App spec.replicas", "eu.yaml:1 over prod.yaml:1 web/values.yaml:1"),
        ("App spec.image", "web/Chart.yaml:4 web/values.yaml:3"),
        ("App labels.chart", "web/Chart.yaml:2 web/Chart.yaml:3"),
        ("App spec.debug", "web/values.yaml:5"),
        ("App spec.resources", "web/values.yaml:6"),
        ("App spec.args[0]", "prod.yaml:2 over web/values.yaml:7"),
        ("App spec.encoded", "web/values.yaml:12"),
        ("App labels.team", "web/templates/_helpers.tpl:3"),
        ("App spec.doubled", "web/templates/app.yaml:9"),
        ("App spec.port", "web/templates/app.yaml:16"),
        ("App spec.computed", ""),
        ("Database spec.port", "prod.yaml:3 over web/values.yaml:11 web/charts/db/values.yaml:1"),
        ("Database spec.user", "web/charts/db/values.yaml:2"),
        ("Database spec.region", "web/values.yaml:9 over web/charts/db/values.yaml:4"),
    ]);
    assert_eq!(blamed.field("App spec.computed")["template"], "web/templates/app.yaml");
    assert_eq!(blamed.field("App spec.random")["template"], "web/templates/app.yaml");
}

#[test]
#[ignore = "needs helm"]
fn a_packed_subchart_and_the_fallback_of_a_default_are_traced() {
    let repo = repo_with(CHART);
    repo.write("web/charts/db/values.schema.json", r#"{"properties": {"user": {"enum": ["app"]}}}"#);
    repo.run("helm package web/charts/db -d web/charts; rm -r web/charts/db");
    repo.commit("tag.yaml", "image:\n  tag: \"3.1\"\n");
    Blamed::of(&repo, "--rendered web --values tag.yaml").has(&[
        ("Database spec.port", "web/values.yaml:11 over web/charts/db-1.0.0.tgz/db/values.yaml:1"),
        ("Database spec.user", "web/charts/db-1.0.0.tgz/db/values.yaml:2"),
        ("Database kind", "web/charts/db-1.0.0.tgz/db/templates/db.yaml:2"),
        ("App spec.image", "tag.yaml:2 web/values.yaml:3 over web/values.yaml:4 web/Chart.yaml:4"),
    ]);
}

#[test]
#[ignore = "needs helm"]
fn values_that_steer_a_chart_or_break_it_are_traced_with_the_others() {
    let repo = repo_with(
        "\
== web/Chart.yaml
{apiVersion: v2, name: web, version: 1.0.0}
== web/values.schema.json
{\"properties\": {\"policy\": {\"enum\": [\"Always\"]}}}
== web/values.yaml
type: NodePort
port: 30080
otherPort: 30080
version: 1.2.3
policy: Always
secure: true
dir: /data/
fixed: exact
== web/templates/app.yaml
{{- $fixed := .Values.fixed }}
{{- if ne $fixed (lower \"EXACT\") }}{{ fail \"no\" }}{{ end }}
apiVersion: example.com/v1
kind: App
metadata: {name: web}
spec:
  type: {{ .Values.type }}
  port: {{ eq .Values.type \"NodePort\" | ternary .Values.port .Values.otherPort }}
  version: {{ if semverCompare \">1.0\" .Values.version }}{{ .Values.version }}{{ end }}
  policy: {{ .Values.policy }}
  scheme: {{ ternary \"https\" \"http\" .Values.secure }}
  secure: {{ .Values.secure }}
  dir: {{ trimSuffix \"/\" .Values.dir }}
  fixed: {{ $fixed }}
",
    );
    let blamed = Blamed::of(&repo, "--rendered web");
    blamed.has(&[
        ("App spec.type", "web/values.yaml:1"),
        ("App spec.port", "web/values.yaml:2"),
        ("App spec.version", "web/values.yaml:4"),
        ("App spec.policy", "web/values.yaml:5"),
        ("App spec.secure", "web/values.yaml:6"),
        ("App spec.dir", "web/values.yaml:7"),
        ("App spec.scheme", "web/templates/app.yaml:11"),
        ("App spec.fixed", ""),
    ]);
    assert_eq!(blamed.field("App spec.fixed")["traced"], false);
}

#[test]
fn a_command_is_traced_to_its_yaml_in_renderings_that_do_not_grow_with_the_values() {
    let values: String = (1..=300).map(|number| format!("key{number}: same\n")).collect();
    let repo = repo_with(&format!("== app/values.yaml\n{values}"));
    let command = "--render-with 'echo run >> \"$HOME/runs\"; cat values.yaml; echo made: here' app";
    let blamed = Blamed::of(&repo, command);
    blamed.has(&[(" key1", "app/values.yaml:1"), (" key300", "app/values.yaml:300"), (" made", "")]);
    let runs = repo.run("cat \"$HOME/runs\"");
    assert!(runs.lines().count() <= 5, "{runs}");
}

#[test]
fn past_the_limit_of_renderings_fields_are_untraced() {
    let values: String = (1..=300).map(|number| format!("key{number}: same\n")).collect();
    let repo = repo_with(&format!("== app/values.yaml\n{values}"));
    let command = "--render-with 'echo run >> \"$HOME/runs\"; ! grep -qv \"same$\" values.yaml && cat values.yaml' app";
    let blamed = Blamed::of(&repo, command);
    assert!(blamed.0.len() == 300 && blamed.0.iter().all(|field| field["traced"] == false));
    let runs = repo.run("cat \"$HOME/runs\"");
    assert!(runs.lines().count() <= 20, "{runs}");
}
