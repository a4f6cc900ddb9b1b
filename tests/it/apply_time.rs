//! What `git unit live`, `check` and blame do with packages where there is no cluster.

use crate::support::{Repo, assert_has};

const SOURCE: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: db, namespace: shop}\n";
const TARGET: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  namespace: shop
  annotations:
    config.kubernetes.io/apply-time-mutation: |
      - sourceRef: {kind: Pod, name: db}
        sourcePath: $.status.podIP
        targetPath: $.data.db-url
        token: ${ip}
data:
  db-url: db://${ip}
  other: ${ip}
";

fn package() -> Repo {
    let repo = Repo::new();
    repo.write("app/db/pod.yaml", SOURCE);
    repo.commit("app/map.yaml", TARGET);
    repo
}

#[test]
fn blame_marks_the_field_and_names_its_source() {
    let repo = package();
    assert_eq!(repo.field("app", "ConfigMap/app:data.db-url")["apply_time"][0]["sourceRef"]["name"], "db");
    assert!(repo.field("app", "ConfigMap/app:data.other")["apply_time"].is_null());
    assert_eq!(repo.run("git config-blame app").matches("← at apply time: $.status.podIP of Pod/db").count(), 1);
}

#[test]
fn check_finds_what_apply_would_refuse() {
    let back = "metadata: {name: db, namespace: shop, annotations: {config.kubernetes.io/depends-on: /namespaces/shop/ConfigMap/app}}";
    for marker in ["true", "git unit live init app", "git unit set-protection app --protect Pod/db"] {
        let repo = package();
        repo.run(&format!("{marker}; git add -A; git commit -qm Mark --allow-empty; git unit check"));
        let mut changes = vec![
            ("map.yaml", "token:", "tokn:", "unknown field `tokn`"),
            ("map.yaml", "$.data.db-url", "$.data[", "not a JSONPath"),
            ("map.yaml", "$.data.db-url", "$.data.*", "matches 2 fields"),
            ("map.yaml", "$.data.db-url", "$.data.url", "matches nothing"),
            ("map.yaml", "db://${ip}", "db://${IP}", "the token ${ip} is not in"),
            ("map.yaml", "name: db}", "name: db, group: apps}", "not in the package"),
            ("db/pod.yaml", "metadata: {name: db, namespace: shop}", back, "cycle: "),
        ];
        changes.extend((marker != "true").then_some(("db/pod.yaml", "name: db", "name: pg", "app/map.yaml:1:1")));
        for (file, from, to, words) in changes {
            repo.replace(&format!("app/{file}"), from, to);
            let ran = repo.attempt("git add -A; git unit check --staged");
            assert_eq!(ran.code, 1, "{marker}: {to}");
            assert_has(&ran.out, &[words]);
            repo.run("git reset -q --hard");
        }
    }
}

#[test]
fn init_names_an_inventory_once_and_force_replaces_it() {
    let repo = package();
    repo.run("git unit live init app");
    let made = regex::Regex::new(
        r"name: inventory-\d{8}\n  namespace: shop\n  labels:\n.*inventory-id: [0-9a-f]{40}-\d{19}\n$",
    );
    assert!(made.unwrap().is_match(&repo.read("app/resourcegroup.yaml")), "{}", repo.read("app/resourcegroup.yaml"));
    repo.write("app/Kptfile", "# Ours\nkind: Kptfile\ninventory:\n  name: old\n  inventoryID: old\n");
    for (args, words) in [
        ("init app", "--force"),
        ("apply app", "more than one"),
        ("apply app/db", "no inventory"),
        ("apply --what", "--what"),
    ] {
        let ran = repo.attempt(&format!("git unit live {args}"));
        assert_eq!(ran.code, 1);
        assert_has(&ran.err, &[words]);
    }
    repo.run("git unit live init app --force --name mine --namespace ops --inventory-id 123");
    assert_has(&repo.read("app/resourcegroup.yaml"), &["name: mine", "namespace: ops", "inventory-id: \"123\""]);
    assert_eq!(repo.read("app/Kptfile"), "# Ours\nkind: Kptfile\n");
    repo.commit_as("Tester");
    assert_has(&repo.attempt("git unit clone app prod").err, &["git unit live init --force prod"]);
}

#[test]
fn a_server_that_is_out_of_reach_is_named() {
    let repo = package();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let config = "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: 'http://PORT'}}]";
    repo.write("config", config.replace("PORT", &port.to_string()));
    let plugin = "{apiVersion: client.authentication.k8s.io/v1, command: sh, args: [-c, 'echo t$((1+1))ken; exit 1']}";
    let with_plugin = repo.read("config").replace("{cluster: a}", "{cluster: a, user: a}");
    repo.write("failing", format!("{with_plugin}\nusers: [{{name: a, user: {{exec: {plugin}}}}}]"));
    for (args, words) in [
        ("--kubeconfig failing", "the credential plugin failed"),
        ("--kubeconfig config", "cannot reach http://127.0.0.1"),
        ("", "the kubeconfig cannot be used"),
    ] {
        let ran = repo.attempt(&format!("git unit live init --force app; git unit live apply app {args}"));
        assert!(ran.code == 1 && !ran.err.contains("t2ken"), "{}", ran.err);
        assert_has(&ran.err, &[words]);
    }
}
