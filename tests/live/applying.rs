use serde_json::json;

use crate::site::*;
use crate::support::assert_has;

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_pod_takes_the_address_of_another_outside_any_repository() {
    let site = Site::new("pods");
    let mut client = pod("client");
    client["spec"]["containers"][0]["env"] = json!([{"name": "DB", "value": "${v}:5432"}]);
    let target = r#"$.spec.containers[?(@.name=="c")].env[?(@.name=="DB")].value"#;
    site.run("rm -rf .git");
    site.put("app", &[taking(client, target, "Pod/db", "$.status.podIP"), pod("db")]);
    let applying = site.start("apply app");
    site.await_field("pod/db", "metadata.uid");
    assert!(!site.has("pod/client"));
    site.run_pod("db");
    site.run_pod("client");
    let tally = "1 resource(s) applied. 1 created, 0 unchanged, 0 configured, 0 failed";
    assert_eq!(finish(applying), format!("pod/db created\n{tally}\npod/client created\n{tally}\n"));
    assert_eq!(site.get("pod/client", "spec.containers[0].env[0].value"), "192.0.2.9:5432");
    let tally = "1 resource(s) deleted, 0 skipped";
    assert_eq!(
        site.run("cd app; git unit live destroy"),
        format!("pod/client deleted\n{tally}\npod/db deleted\n{tally}\n")
    );
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_late_field_is_awaited_and_holds_up_only_what_reads_it() {
    let site = Site::new("late");
    let balancer = object("Service", "lb", json!({"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}));
    let reader = taking(map("reader", "${v}"), "$.data.v", "Service/lb", "$.status.loadBalancer.ingress[(@.length-1)]");
    site.put("app", &[balancer, reader, site.after(map("other", "x"), "Service/lb")]);
    site.ends(
        "apply app --reconcile-timeout 1s",
        3,
        &["service/lb reconcile timeout", "configmap/reader apply skipped"],
    );
    assert_eq!(site.listed(), "other lb");
    let applying = site.start("apply app");
    site.set_status("svc/lb", json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}));
    finish(applying);
    assert_eq!(site.get("cm/reader", "data.v"), r#"{"ip":"192.0.2.1","ipMode":"VIP"}"#);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_namespace_a_crd_and_its_object_go_together_and_a_dry_run_makes_none() {
    let site = Site::bare("together");
    let group = format!("{}.example.com", site.namespace);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": group, "scope": "Namespaced", "names": {"kind": "Gear", "plural": "gears"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let crd = object(
        "CustomResourceDefinition",
        &format!("gears.{group}"),
        json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": spec}),
    );
    let gear = object("Gear", "g", json!({"apiVersion": format!("{group}/v1"), "teeth": 9}));
    site.put("app", &[gear.clone(), crd, site.home()]);
    site.ends("apply app --dry-run", 0, &["/g created (dry run)"]);
    assert!(!site.has(&format!("ns/{}", site.namespace)));
    site.ends("apply app", 0, &["2 resource(s) applied. 2 created", "/g created"]);
    site.put("app", &[gear]);
    site.ends("apply app", 3, &["/g unchanged", "prune skipped: the package still uses it, for Gear"]);
    site.ends("destroy app", 0, &["/g deleted"]);
    assert!(!site.has(&format!("ns/{}", site.namespace)) && !site.has(&format!("crd/gears.{group}")));
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_client_side_apply_is_adopted_and_what_is_left_out_goes() {
    let site = Site::new("adopt");
    site.write("old.json", object("ConfigMap", "c", json!({"data": {"v": "1", "old": "1"}})).to_string());
    site.run("kubectl apply -f old.json");
    site.put("app", &[map("c", "2"), object("Secret", "s", json!({"stringData": {"a": "1", "b": "1"}}))]);
    site.ends("apply app", 3, &["configmap/c apply skipped", "--inventory-policy adopt"]);
    site.ends(
        "apply app --inventory-policy adopt --field-manager ci --force-conflicts --dry-run",
        0,
        &["configmap/c configured"],
    );
    assert_eq!(site.get("cm/c", "data.v"), "1");
    site.put("app", &[map("c", "2"), object("Secret", "s", json!({"stringData": {"a": "1"}}))]);
    site.ends("apply app --inventory-policy adopt", 0, &["configmap/c configured"]);
    assert_eq!([site.get("cm/c", "data"), site.get("secret/s", "data")], [r#"{"v":"2"}"#, r#"{"a":"MQ=="}"#]);
    site.ends("apply app", 0, &["0 created, 2 unchanged"]);
    site.write("old.json", object("Secret", "t", json!({"stringData": {"a": "1", "b": "1"}})).to_string());
    site.put("app", &[object("Secret", "t", json!({"stringData": {"a": "1"}}))]);
    site.run("kubectl apply --server-side -f old.json; git unit live apply app --inventory-policy adopt");
    assert_eq!(site.get("secret/t", "data"), r#"{"a":"MQ=="}"#);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn another_managers_change_stays_unless_it_is_forced() {
    let site = Site::new("clash");
    site.apply(&[map("c", "1"), site.after(map("next", "1"), "ConfigMap/c")]);
    site.run(r#"kubectl patch cm/c -p '{"data":{"v":"hot"}}'"#);
    site.ends("apply app", 3, &["configmap/c apply failed", "--force-conflicts", "configmap/next apply skipped"]);
    assert_eq!([site.get("cm/c", "data.v"), site.listed()], ["hot", "c next"]);
    site.ends("apply app --force-conflicts", 0, &["configmap/c configured"]);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_failed_object_ends_the_wait_and_an_unready_one_is_named() {
    let site = Site::new("unready");
    site.put("app", &[pod("p")]);
    site.ends("apply app --reconcile-timeout 7s", 3, &["waiting: pod/p (it is Pending)", "pod/p reconcile timeout"]);
    let container = json!({"name": "c", "image": "a", "imageID": "", "ready": false, "restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    site.set_status("pod/p", json!({"phase": "Running", "containerStatuses": [container]}));
    site.ends("apply app", 3, &["pod/p reconcile failed", "CrashLoopBackOff"]);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_secrets_value_is_never_printed_even_at_second_hand() {
    let site = Site::new("secret");
    let mut labelled = map("labelled", "x");
    labelled["metadata"]["labels"] = json!({"a": "${v}"});
    site.put(
        "app",
        &[
            object("Secret", "s", json!({"data": {"p": "aHVudGVyMg=="}})),
            taking(map("middle", "${v}"), "$.data.v", "Secret/s", "$.data.p"),
            taking(labelled, "$.metadata.labels.a", "ConfigMap/middle", "$.data.v"),
        ],
    );
    let applied = site.ends("apply app", 3, &["configmap/labelled apply failed", "metadata.labels"]);
    assert_eq!(site.get("cm/middle", "data.v"), "aHVudGVyMg==");
    site.run(r#"kubectl patch secret/s -p '{"data":{"p":"c3dvcmRmaXNo"}}'"#);
    site.replace("app/objects.yaml", "apply-time-mutation", "gone");
    let all = applied
        + &site.ends("status app", 0, &[])
        + &site.ends("status app", 0, &["data.p", "data.v", "(hidden)"])
        + &site.ends("status app -o json", 0, &[]);
    assert!(!all.contains("aHVudGVyMg") && !all.contains("c3dvcmRmaXNo"), "{all}");
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn invalid_input_applies_nothing() {
    let site = Site::new("invalid");
    let mut wide = site.home();
    wide["metadata"]["namespace"] = "x".into();
    for (object, words) in [
        (object("Gadget", "g", json!({})), "neither the cluster nor a CRD"),
        (map("fine", "again"), "twice"),
        (wide, "cluster-wide"),
        (site.after(map("a", "x"), "ConfigMap/a"), "itself"),
        (taking(map("a", "x"), "$.data.v", "ConfigMap/fine", "$.data.v"), "the token ${v} is not in"),
    ] {
        site.put("app", &[map("fine", "x"), object]);
        site.ends("apply app", 1, &["app/objects.yaml:4", words]);
    }
    assert!(!site.has("cm/fine"));
    site.apply(&[map("fine", "x")]);
    site.run("sed -i 's/inventory-id: /&other/' app/resourcegroup.yaml");
    site.ends("destroy app", 1, &["has the ID"]);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn files_apply_as_people_save_them() {
    let site = Site::new("saved");
    site.write(
        "app/Kptfile",
        format!("kind: Kptfile\ninventory: {{name: old, namespace: {}, inventoryID: old}}\n", site.namespace),
    );
    site.write("app/.krmignore", "values.yaml\n");
    site.write("app/values.yaml", "replicas: 2\n");
    site.write("app/sub dir/A.YML", "\u{feff}# None\r\n---\r\n---\r\nkind: List\r\nitems:\r\n- &c {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {d: 2024-01-31, e: é}}\r\n- <<: *c\r\n  metadata: {name: b}");
    site.write("app/port.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: s}\nspec: {ports: [{port: 0644}]}\n---\nkind: List\nitems: []\n");
    assert_has(&site.run("git unit live apply app"), &["3 created"]);
    assert_eq!(
        [site.get("cm/b", "data"), site.get("svc/s", "spec.ports[0].port")],
        [r#"{"d":"2024-01-31","e":"é"}"#, "420"]
    );
    assert_eq!(site.get("cm/a", OWNER), "old");
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn the_labels_of_the_inventory_follow_the_file_while_its_list_stays_the_same() {
    let site = Site::new("labels");
    site.apply(&[map("a", "1")]);
    let both = "  annotations: {team: notes}\n  labels:\n    team: shop\n";
    for (from, to, expected) in [("  labels:\n", both, ["shop", "notes"]), (both, "  labels:\n", ["", ""])] {
        site.replace("app/resourcegroup.yaml", from, to);
        site.run("git unit live apply app");
        let team = |key| site.get("resourcegroups.kpt.dev", &format!("items[0].metadata.{key}.team"));
        assert_eq!(["labels", "annotations"].map(team), expected);
    }
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn paths_in_the_forms_of_kpt_are_resolved() {
    let site = Site::new("paths");
    let service = object("Service", "s", json!({"spec": {"ports": [{"name": "http", "port": 80}]}}));
    site.apply(&[
        service,
        taking(map("port", "${v}"), "$.data.[v]", "Service/s", "$.spec.ports[?(@.name=~'^ht')].port"),
        taking(map("count", "${v}"), "$[data].v", "Service/s", "$.spec.ports.length"),
    ]);
    assert_eq!([site.get("cm/port", "data.v"), site.get("cm/count", "data.v")], ["80", "1"]);
}
