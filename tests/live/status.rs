use serde_json::json;

use crate::site::*;
use crate::support::{APP, assert_has, text};

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn drift_names_the_commit_here_and_the_manager_there() {
    let site = Site::new("drift");
    let more = "          resources: {limits: {cpu: 0.5, memory: 1024Mi}}\n          tty: false\n          env:";
    let labels = "  selector: {matchLabels: {a: b}}\n  template:\n    metadata: {labels: {a: b}}\n";
    site.write(
        "app/app.yaml",
        APP.replace("  namespace: shop\n", "").replace("          env:", more).replace("  template:\n", labels),
    );
    site.put("app", &[map("source", "1"), taking(map("target", "${v}"), "$.data.v", "ConfigMap/source", "$.data.v")]);
    site.commit_as("Tester");
    let scaled = site.edit("app/app.yaml", "replicas: 2", "replicas: 3");
    site.ends("apply app --reconcile-timeout 1ms", 3, &["deployment.apps/web reconcile timeout"]);
    let calm = site.ends("status app", 0, &["/web is InProgress", "/target is Current"]);
    assert!(!calm.contains("Drifted"), "{calm}");

    site.run("kubectl patch deploy/web --field-manager pager -p '{\"spec\":{\"replicas\":9}}'");
    site.run("kubectl set env deploy/web MODE=slow EXTRA=1; kubectl patch cm/target --type merge -p '{\"data\":null}'");
    let report = site.json("git unit live status app -o json");
    let drifts: Vec<_> =
        report["objects"].as_array().unwrap().iter().flat_map(|it| it["drift"].as_array().unwrap()).collect();
    let row = |it: &&serde_json::Value| ["path", "value", "live", "manager"].map(|key| text(&it[key])).join(" ");
    assert_eq!(
        drifts.iter().map(row).collect::<Vec<_>>(),
        [
            "spec.replicas 3 9 pager",
            "spec.template.spec.containers[name=app].env[name=MODE].value fast slow kubectl-set",
            "spec.template.spec.containers[name=app].env[name=EXTRA].name null EXTRA kubectl-set",
            "spec.template.spec.containers[name=app].env[name=EXTRA].value null 1 kubectl-set",
            "data.v 1 null null",
        ]
    );
    assert_eq!(drifts[0]["set_by"]["commit"], json!(scaled));
    assert_has(&site.run("git unit live status app"), &[&format!("3  [{} Tester: Edit]", &scaled[..7]), "9  [pager]"]);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn polling_ends_at_its_goal_or_its_timeout() {
    let site = Site::new("poll");
    site.put("app", &[pod("p")]);
    site.ends("status app", 0, &["/p is NotFound", "not in the inventory"]);
    site.ends("apply app --reconcile-timeout 1ms", 3, &[]);
    site.ends("status app --poll-until forever --timeout 1s", 0, &["/p is InProgress"]);
    let polling = site.start("status app --poll-until current");
    site.run_pod("p");
    assert!(finish(polling).ends_with("/p is Current: it is ready\n"));
    let polling = site.start("status app --poll-until deleted");
    site.run("kubectl delete pod/p");
    assert_has(&finish(polling), &["/p is NotFound"]);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn what_the_server_fills_in_or_respells_is_no_drift() {
    let site = Site::new("calm");
    let mut tolerant = pod("p");
    tolerant["spec"]["tolerations"] = json!([{"key": "a", "operator": "Exists"}]);
    tolerant["spec"]["dnsPolicy"] = "".into();
    let claim = json!({"metadata": {"name": "d"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}});
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": pod("p")["spec"]});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template, "volumeClaimTemplates": [claim]});
    site.put(
        "app",
        &[
            tolerant,
            object("StatefulSet", "s", json!({"apiVersion": "apps/v1", "spec": spec})),
            object("LimitRange", "l", json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": 0.5}}]}})),
            object(
                "Service",
                "s",
                json!({"spec": {"type": "NodePort", "clusterIP": "", "ports": [{"port": 80, "nodePort": 0}]}}),
            ),
            object("Secret", "s", json!({"data": {"a": "YWJj\nZGVm\n"}})),
        ],
    );
    site.ends("apply app --reconcile-timeout 1ms", 3, &["5 created"]);
    let said = site.ends("status app", 0, &[]);
    assert!(!said.contains("Drifted"), "{said}");
}
