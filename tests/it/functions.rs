use serde_json::json;

use crate::support::*;

const MODE: &str = "Deployment/web:spec.template.spec.containers[name=app].env[name=MODE].value";
const LINK: &str = r#"git unit link prod db --source-ref Service/db --target-path '$.spec.template.spec.containers[0].env[?(@.name=="MODE")].value'"#;
const DB: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: db\n  labels:\n    db-host: pg1\nspec:\n  ports:\n    - port: 5432\n";

fn program(repo: &Repo, name: &str, script: &str) {
    repo.write(name, format!("#!/bin/sh\n{script}\n"));
    repo.run(&format!("chmod +x {name}"));
}

fn add_to_unitfile(repo: &Repo, text: &str) {
    repo.edit("prod/Unitfile", "pins:", &format!("{text}\npins:"));
}

#[test]
fn the_whole_story() {
    let repo = Repo::new();
    repo.write("db/db.yaml", DB);
    repo.commit("base/app.yaml", APP.replace("fast", "${host}:${port}"));
    repo.run(
        "git tag start; git unit clone base prod --trigger 'set-label env prod'; git unit run prod set-replicas 7",
    );
    repo.run(&format!("{LINK} --source-path '$.metadata.labels.db-host' --token '${{host}}'"));
    repo.run(&format!("{LINK} --source-path 'spec.ports[0].port' --token '${{port}}'"));
    assert_eq!(repo.attempt("git unit check --placeholders").code, 1);
    repo.run("git unit resolve prod; git unit check --placeholders");
    repo.edit("prod/app.yaml", "--level=info", "--level=warn");
    repo.run("git reset -q --soft start; git commit -qm Squash");
    repo.write("base/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: new\n");
    repo.replace("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.run("git unit upgrade prod");
    repo.replace("db/db.yaml", "pg1", "pg2");
    let moved = repo.commit_as("Database");
    assert_has(&repo.run("git unit status prod"), &["Stale links", "pg1:5432 → pg2:5432"]);
    repo.run("git unit resolve --all");

    let fresh = repo.beside("fresh", "git clone -q repo fresh");
    for (address, standing, detail) in [
        ("Service/web:spec.ports", "80 clone eligible", json!(null)),
        (IMAGE, "app:2 upgrade eligible", json!(null)),
        ("Service/web:metadata.labels.env", "prod trigger protected", json!("set-label env prod")),
        ("ConfigMap/new:metadata.labels.env", "prod trigger protected", json!("set-label env prod")),
        ("ConfigMap/new:kind", "ConfigMap upgrade eligible", json!(null)),
        (REPLICAS, "7 function protected", json!("set-replicas 7")),
        (
            MODE,
            "pg2:5432 link protected",
            json!("v1/Service:db:metadata.labels.db-host in db, v1/Service:db:spec.ports[0].port in db"),
        ),
        ("Deployment/web:spec.template.spec.containers[0].args[1]", "--level=warn update protected", json!(null)),
    ] {
        assert_eq!(
            (&*fresh.standing("prod", address), &fresh.field("prod", address)["detail"]),
            (standing, &detail),
            "{address}"
        );
    }
    assert_eq!(fresh.withheld("prod"), ["spec.replicas"]);
    assert_has(&fresh.run("git config-blame prod"), &["(function)", "← function: set-replicas 7", "(trigger)"]);
    assert!(fresh.field("--follow-upstream prod", MODE)["hops"][1]["file"] == "db/db.yaml");
    fresh.replace("db/db.yaml", "5432", "5433");
    fresh.run("git commit -qam Port --date 2099-01-01T00:00Z; git tag port; git unit resolve prod");
    assert_ne!(fresh.field("--follow-upstream prod", MODE)["commit"], moved);
    assert_eq!(fresh.field("--follow-upstream prod", MODE)["summary"], "Port");
}

#[test]
fn built_in_functions_change_only_what_they_must() {
    let base = APP.replace("replicas: 2", "replicas: 2 # Note").replace("image: app:1", "image: 'app:1'");
    for (call, from, to) in [
        (format!("set {REPLICAS} 4"), "replicas: 2", "replicas: 4"),
        ("set Service/web:spec.type NodePort".into(), "- port: 80\n", "- port: 80\n  type: NodePort\n"),
        (
            "set-json Service/web:spec.ports '[{\"port\": 80}, {\"port\": 81}]'".into(),
            "- port: 80\n",
            "- port: 80\n    - port: 81\n",
        ),
        ("delete Deployment/web:spec.template.spec.containers[0].args[0]".into(), "            - --port=80\n", ""),
        ("delete Service/web".into(), &APP[APP.find("---").unwrap()..], ""),
        ("set-image app app:2".into(), "'app:1'", "'app:2'"),
        (
            "set-env '*' NEW 1".into(),
            "value: fast\n",
            "value: fast\n            - name: NEW\n              value: \"1\"\n",
        ),
        ("set-namespace live".into(), "namespace: shop", "namespace: live"),
        (
            "set-annotation a.b/c '$(x)'".into(),
            "namespace: shop\n",
            "namespace: shop\n  annotations:\n    a.b/c: \"$(x)\"\n",
        ),
        ("search-replace info warn".into(), "info", "warn"),
    ] {
        let repo = Repo::new();
        repo.commit("base/app.yaml", &base);
        repo.run(&format!("set -f; git unit clone base prod; git unit run prod {call}"));
        assert_eq!(repo.read("prod/app.yaml"), base.replace(from, to), "{call}");
        let changed = repo.fields("prod --where protected");
        assert!(!changed.is_empty() && changed.iter().all(|it| it["source"] == "function"), "{call}: {changed:#?}");
    }
}

#[test]
fn values_read_back_as_meant_in_every_format() {
    let repo = Repo::new();
    for (file, text, path) in [
        ("a.yaml", "k: x # Note\n", "k"),
        ("a.json", "{\"k\": \"x\"}\n", "k"),
        ("a.toml", "[s]\nk = 'x'\n", "s.k"),
        ("a.ini", "[s]\nk = \"x\"\n", "s.k"),
        ("a.env", "k=x\n", "k"),
        ("a.properties", "k=x\n", "k"),
        ("b.yaml", "a.yaml: |\n  # Note\n  k: x\nz: 1\n", "[\"a.yaml\"].k"),
    ] {
        repo.commit(&format!("app/{file}"), text);
        for (number, value) in ["no", "1.10", "a: b # c", "x\ny"].into_iter().enumerate() {
            for address in
                [format!("{file}:{path}"), format!("{file}:{path}-added-{}", "abcd"[number..=number].repeat(5))]
            {
                repo.run(&format!("git unit run app set '{address}' '{value}'"));
                assert_eq!(repo.field("app", &address)["value"], value, "{}", repo.read(&format!("app/{file}")));
            }
        }
        assert_eq!(repo.read(&format!("app/{file}")).contains("# Note"), text.contains("# Note"));
    }
}

#[test]
fn a_function_may_preserve_protection_and_never_shows_a_secret() {
    let repo = Repo::with_prod();
    repo.run("git unit run prod set-image app app:rc --preserve-protection");
    assert_eq!(repo.standing("prod", IMAGE), "app:rc function eligible");
    repo.commit("prod/s.yaml", "kind: Secret\nmetadata: {name: s}\nstringData: {key: old}\n");
    let shown = repo.run(
        "git unit run prod set Secret/s:stringData.key hunter2; git log; git config-blame; cat prod/.mutations/0*",
    );
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[test]
fn only_what_a_program_changed_is_spliced_in() {
    let repo = Repo::new();
    let text =
        "# Note\nkind: A\nmetadata: {name: a}\nspec:\n    old: 1.10\n    flag: yes\n    mode: 0644\n    team: 'none'\n";
    repo.commit("app/a.yaml", text);
    let reprint = "s/1\\.10/1.1/; s/yes/true/; s/0644/420/; s/team: none/team: shop/; s/^items:/&\\n  - {kind: B, metadata: {name: b}}/";
    program(&repo, "../fn", &format!("tee ../seen | sed '{reprint}'"));
    repo.run("git unit run app --exec ../fn team=shop");
    assert_eq!(
        [repo.read("app/a.yaml"), repo.read("app/b-b.yaml")],
        [&text.replace("none", "shop"), "kind: B\nmetadata:\n  name: b\n"]
    );
    assert_has(
        &repo.read("../seen"),
        &["kind: ResourceList", "config.kubernetes.io/path: a.yaml", "functionConfig", "team: shop"],
    );
    assert_eq!(repo.field("app", "A/a:spec.team")["detail"], "../fn team=shop");
}

#[test]
fn a_function_that_goes_wrong_changes_nothing() {
    let repo = Repo::with_prod();
    repo.run("git config unit.execTimeout 1");
    let escape = "sed 's|path: app.yaml|path: ../out.yaml|'";
    for (script, word) in [
        ("echo Broken >&2; exit 3", "Broken"),
        ("exec sleep 30", "within 1 s"),
        ("echo Rubbish", "no ResourceList"),
        (escape, "leads out of prod"),
    ] {
        program(&repo, "../fn", script);
        repo.refuses("git unit run prod --exec ../fn", &[word]);
    }
    for (call, word) in [
        ("set Deployment/web:spec.replicaz 1", "spec.replicas"),
        ("set Deployment/web:spec.replicas many", "is a number"),
        ("set Deployment/web:spec.template 1", "is a map"),
        ("set app.yaml:metadata.name x", "matches 2 places"),
        ("delete Service/nothing", "no field matches"),
        ("set-image nothing x", "the containers here are: app"),
        ("set-replicas -1", "not a number"),
        ("set-label one", "set-label KEY VALUE"),
        ("nothing", "no function `nothing`"),
    ] {
        repo.refuses(&format!("git unit run prod {call}"), &[word]);
    }
}

#[test]
fn triggers_withhold_at_hand_edits_and_rules_stop_a_change() {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "fast", "mine");
    let rule = "{rule: \"object.kind != 'Deployment' || object.spec.replicas < 10\", message: Too many}";
    add_to_unitfile(
        &repo,
        &format!("triggers:\n  - run: [set-env, app, MODE, auto]\n  - run: [set-image, app, app:9]\n  - {rule}"),
    );
    assert_has(&repo.run("git unit upgrade prod"), &["1 change, 1 withheld"]);
    assert_eq!(
        [repo.standing("prod", MODE), repo.standing("prod", IMAGE)],
        ["mine update protected", "app:9 trigger protected"]
    );
    let before = repo.state();
    let stopped = repo.attempt("git unit run prod set-replicas 10");
    assert_eq!((stopped.code, repo.state()), (1, before));
    assert_has(&stopped.err, &["prod/app.yaml:1: Too many"]);
    repo.replace("prod/app.yaml", "replicas: 2", "replicas: 10");
    assert_eq!(
        [repo.attempt("git unit update prod").code, repo.attempt("git add -A; git unit check --staged").code],
        [1, 1]
    );
}

#[test]
fn a_program_in_a_tracked_file_runs_only_once_it_is_allowed() {
    let repo = Repo::with_prod();
    program(&repo, "prod/fn", "touch ../../ran; sed s/fast/auto/");
    add_to_unitfile(&repo, "triggers:\n  - exec: [./fn]\n  - validate: [grep, -q, auto]");
    repo.refuses("git unit upgrade prod", &["git config --add unit.allowExec './fn'"]);
    repo.run("test ! -e ../ran; git config --add unit.allowExec ./fn");
    repo.refuses("git unit check", &["grep -q auto"]);
    assert_eq!(repo.attempt("git config --add unit.allowExec 'grep -q auto'; git unit check").code, 1);
    repo.run("git switch -qc other; echo 'a: 1' > prod/new.yaml; git add -A; git commit -qm New; git switch -q main; git unit merge other; git unit check");
    assert_eq!(repo.standing("prod", MODE), "auto trigger protected");
}

#[test]
fn links_resolve_in_order_and_refuse_what_cannot_work() {
    let repo = Repo::new();
    [("a", "1"), ("b", "0"), ("c", "0")]
        .iter()
        .for_each(|(dir, text)| repo.write(&format!("{dir}/v.yaml"), format!("n: {text}\nlist: [1, 2]\n")));
    repo.commit_as("Tester");
    let link = |units: &str, source: &str, more: &str| {
        format!("git unit link {units} --source-ref v.yaml --source-path '{source}' --target-path '$.n' {more}")
    };
    repo.run(&format!("{}; {}; git unit resolve c", link("c b", "$.n", ""), link("b a", "$.n", "")));
    assert_eq!(repo.standing("c", "v.yaml:n"), "1 link protected");
    repo.refuses(&link("a c", "$.n", ""), &["cycle: a → c → b → a"]);
    repo.refuses(&link("c a", "$.nothing", ""), &["matches nothing"]);
    repo.refuses(&link("c a", "$.list[*]", ""), &["matches 2 fields"]);
    repo.refuses(&link("c a", "$.n", "--token x"), &["is not a string"]);
    repo.edit("c/v.yaml", "n: 1", "n: 5");
    repo.edit("a/v.yaml", "n: 1", "n: 2");
    assert_has(&repo.run("git unit resolve --all"), &["1 change, 1 withheld"]);
    assert_eq!(
        [repo.standing("b", "v.yaml:n"), repo.standing("c", "v.yaml:n")],
        ["2 link protected", "5 update protected"]
    );
}

#[test]
fn import_drops_what_the_server_owns() {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "fast", "mine # Ours");
    let server = "  uid: 1-2\n  resourceVersion: \"7\"\n  managedFields: [{manager: x}]\n  annotations: {deployment.kubernetes.io/revision: \"3\"}\nstatus: {replicas: 4}\nspec:\n";
    let live = APP.replace("replicas: 2", "replicas: 4").replace("shop\nspec:\n", &format!("shop\n{server}"))
        + "  clusterIP: 10.0.0.1\n";
    repo.write(
        "../live",
        live + "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, uid: x}\ndata: {a.env: \"A=1\\n\"}\n",
    );
    assert_has(&repo.run("git unit import prod - < ../live"), &["2 changes, 1 withheld"]);
    assert_eq!(repo.read("prod/app.yaml"), APP.replace("replicas: 2", "replicas: 4").replace("fast", "mine # Ours"));
    assert_eq!(
        repo.read("prod/configmap-c.yaml"),
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  a.env: |\n    A=1\n"
    );
    assert_eq!(repo.standing("prod", REPLICAS), "4 import eligible");
    repo.refuses("echo 'a: 1' | git unit import prod -", &["no Kubernetes object"]);
}

#[test]
fn anchors_renames_and_embedded_files_keep_their_layout() {
    let text = "# Top\nkind: Pod\nmetadata:\n    name: web\n    labels: &l {app: web}\nspec:\n    nodeSelector: *l\n---\n\
        kind: ConfigMap\nmetadata: {name: c}\ndata:\n  a.properties: |\n    host=web\n";
    let repo = Repo::new();
    repo.write("app/a.env", "B='web$1'\n");
    repo.commit("app/a.yaml", text);
    repo.run("git unit run app search-replace web api");
    assert_eq!([repo.read("app/a.yaml"), repo.read("app/a.env")], [&text.replace("web", "api"), "B='api$1'\n"]);
    repo.run("git unit run app set Pod/api:metadata.labels.env prod; git unit run app set 'a.yaml:ConfigMap/c:data[\"a.properties\"].size' 80");
    assert_has(&repo.read("app/a.yaml"), &["# Top", "{app: api, env: prod}", "    size=80\n"]);
    assert_eq!(repo.field("app", "Pod/api:spec.nodeSelector")["value"], "api");
}

#[test]
fn a_program_that_only_respells_changes_nothing_and_a_trigger_does_not_compound() {
    let repo = Repo::new();
    repo.commit("base/a.yaml", "kind: A\nmetadata: {name: a}\nspec: {a: \"1e3\", b: \"08\", c: 12:30, d: reg/a}\n");
    program(&repo, "../fn", "sed 's/\"1e3\"/1e3/; s/\"08\"/08/; s/12:30/750/'");
    assert_eq!(repo.json("git unit run base --exec ../fn -o json")["status"], "unchanged");
    repo.run("git unit clone base prod --trigger 'search-replace reg mirror/reg'; git unit run prod set-label a b");
    assert_eq!(repo.field("prod", "A/a:spec.d")["value"], "mirror/reg/a");
}

#[test]
fn import_leaves_a_valid_object() {
    let repo = Repo::new();
    let object = |kind: &str, rest: &str| format!("kind: {kind}\nmetadata: {{name: a}}\n{rest}\n");
    repo.commit(
        "app/a.yaml",
        object("Pod", "env: [{name: A, value: x}]") + "---\n" + &object("Secret", "stringData: {p: old}"),
    );
    repo.write(
        "../live",
        object("Pod", "env: [{name: A, valueFrom: {a: b}}]") + "---\n" + &object("Secret", "data: {p: bmV3}"),
    );
    repo.run("git unit import app ../live");
    assert_eq!(
        repo.read("app/a.yaml"),
        object("Pod", "env: [{name: A, valueFrom: {a: b}}]") + "---\n" + &object("Secret", "stringData: {p: new}")
    );
}

#[test]
fn a_link_writes_the_type_that_its_target_needs() {
    let repo = Repo::with_base();
    repo.commit("db/values.yaml", "port: 5432\ncount: '3'\nhost: pg\nlimits: {cpu: 1}\n");
    let link = |source: &str, target: &str| {
        format!("git unit link base db --source-ref values.yaml --source-path {source} --target-path '{target}'")
    };
    for source in ["host", "limits"] {
        repo.refuses(&link(source, "spec.replicas"), &["spec.replicas", "type"]);
    }
    repo.run(&link("count", "spec.replicas"));
    repo.run(&link("port", "spec.template.spec.containers[0].env[0].value"));
    assert_has(&repo.run("git unit resolve base; cat base/app.yaml"), &["replicas: 3\n", "value: \"5432\"\n"]);
}

#[test]
fn a_function_makes_no_object_twice_and_keeps_a_flags_name() {
    let repo = Repo::with_base();
    repo.run("git unit run base set 'Deployment/web:spec.template.spec.containers[0].args[--port]' 90");
    assert_has(&repo.read("base/app.yaml"), &["- --port=90\n"]);
    let role = |namespace: &str| format!("---\nkind: Role\nmetadata: {{name: read, namespace: {namespace}}}\n");
    repo.commit("base/roles.yaml", role("a") + &role("b"));
    repo.refuses("git unit run base set-namespace c", &["roles.yaml", "Role:c/read twice"]);
}

#[test]
fn what_a_trigger_overwrites_or_withholds_is_explained() {
    let repo = Repo::with_base();
    repo.run("git unit clone base prod --trigger 'set-replicas 3'");
    assert_has(&repo.attempt("git unit run prod set-replicas 5").err, &["a trigger has replaced", "spec.replicas"]);
    repo.edit("prod/app.yaml", "replicas: 3", "replicas: 8");
    let report = repo.run("git unit upgrade prod");
    assert!(report.contains("--unprotect") && !report.contains("git unit take"), "{report}");
    repo.run(&format!("git unit set-protection prod --unprotect {REPLICAS}; git unit upgrade prod"));
    assert_eq!(repo.standing("prod", REPLICAS), "3 trigger protected");
}

#[test]
fn an_import_does_not_bring_back_a_deleted_object() {
    let repo = Repo::with_prod();
    repo.run("git rm -q prod/app.yaml; git commit -qm Drop");
    let report = repo.json("git unit import prod base/app.yaml -o json");
    assert_eq!((text(&report["status"]), report["withheld"].as_array().unwrap().len()), ("unchanged".into(), 2));
}
