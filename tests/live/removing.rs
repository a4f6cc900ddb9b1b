use crate::site::*;

const KEEP: &str = "cli-utils.sigs.k8s.io/on-remove";

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn what_asks_to_stay_is_released_and_the_rest_is_pruned() {
    let site = Site::new("prune");
    site.apply(&[map("stays", "x"), map("goes", "x"), map("local", "x"), noted(map("kept", "x"), KEEP, "keep")]);
    site.put("app", &[map("stays", "x"), noted(map("local", "x"), "config.kubernetes.io/local-config", "true")]);
    site.ends("apply app --dry-run", 0, &["configmap/goes pruned (dry run)"]);
    site.ends("apply app", 0, &["configmap/goes pruned", "configmap/kept released", "configmap/local released"]);
    assert_eq!(["goes", "kept", "local"].map(|name| site.has(&format!("cm/{name}"))), [false, true, true]);
    assert_eq!([site.get("cm/kept", OWNER), site.listed()], ["", "stays"]);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn an_object_that_does_not_vanish_stays_listed_with_what_it_needs() {
    let site = Site::new("held");
    site.apply(&[site.after(map("top", "x"), "ConfigMap/bottom"), map("bottom", "x"), map("aside", "x")]);
    site.run(r#"kubectl patch cm/top -p '{"metadata":{"finalizers":["example.com/hold"]}}'"#);
    site.ends("destroy app --prune-timeout 1s", 3, &["held by example.com/hold", "configmap/bottom delete skipped"]);
    assert_eq!(site.listed(), "bottom top");
    let destroying = site.start("destroy app");
    site.run(r#"kubectl patch cm/top --type merge -p '{"metadata":{"finalizers":null}}'"#);
    finish(destroying);
    assert_eq!(site.run("kubectl get resourcegroups.kpt.dev,cm -o name"), "");
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn what_another_inventory_owns_is_neither_taken_nor_deleted() {
    let site = Site::bare("rivals");
    site.apply(&[site.home(), map("ours", "1"), map("lost", "1")]);
    site.put("rival", &[map("ours", "2"), map("theirs", "2")]);
    site.ends("apply rival --inventory-policy adopt --force-conflicts", 3, &["another inventory owns it"]);
    site.ends("destroy app", 3, &["ConfigMap/", "/theirs would go with it"]);
    assert!(site.has("cm/theirs") && !site.has("cm/ours"));
    site.apply(&[site.home(), map("lost", "1")]);
    site.run("git unit live destroy rival; kubectl annotate --overwrite cm/lost config.k8s.io/owning-inventory=other");
    site.ends(
        "destroy app --inventory-policy adopt",
        3,
        &["configmap/lost delete skipped", "its inventory still lists"],
    );
    assert!(site.has("cm/lost"));
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_namespace_stays_for_an_object_that_asks_to() {
    let site = Site::bare("shelter");
    site.apply(&[site.home(), noted(map("kept", "x"), KEEP, "keep"), map("slow", "x")]);
    site.run(r#"kubectl patch cm/slow -p '{"metadata":{"finalizers":["example.com/hold"]}}'"#);
    site.ends("destroy app --prune-timeout 1ms", 3, &["stays in it"]);
    site.run(r#"kubectl patch cm/slow --type merge -p '{"metadata":{"finalizers":null}}'"#);
    site.ends("destroy app", 0, &[]);
    site.ends("destroy app", 0, &["nothing to delete"]);
    assert_eq!(site.run("kubectl get resourcegroups.kpt.dev,cm -o name"), "configmap/kept\n");
    assert_eq!(site.get(&format!("ns/{}", site.namespace), "status.phase"), "Active");
}
