use std::collections::HashSet;
use std::sync::mpsc::channel;

use serde_json::json;

use crate::relay::{Fate, Relay};
use crate::site::*;

fn is_write(request: &str) -> bool {
    !request.starts_with("GET")
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn throttling_and_lost_answers_are_outlasted() {
    let site = Site::new("flaky");
    let relay = Relay::new(&site);
    for fate in [|| Fate::Answer(429), || Fate::Answer(503), || Fate::LoseAnswer] {
        let mut spoiled = HashSet::from(["GET /api HTTP/1.1".to_owned()]);
        relay.set(move |request| if spoiled.insert(request.to_owned()) { fate() } else { Fate::Pass });
        site.put("app", &[map("a", "1"), taking(map("b", "${v}"), "$.data.v", "ConfigMap/a", "$.data.v")]);
        site.ends("apply app --context relay", 0, &["configmap/a created", "configmap/b created"]);
        assert_eq!([site.get("cm/b", "data.v"), site.listed()], ["1", "a b"]);
        site.ends("destroy app --context relay", 0, &["configmap/a deleted"]);
        assert_eq!(site.run("kubectl get resourcegroups.kpt.dev,cm -o name"), "");
    }
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_watch_that_ends_or_is_forbidden_misses_nothing() {
    let site = Site::new("watch");
    let relay = Relay::new(&site);
    for (name, fate) in [("a", (|| Fate::CutShort) as fn() -> Fate), ("b", || Fate::Answer(403))] {
        let (sender, watches) = channel();
        relay.set(move |request| match request.contains("pods?watch") {
            true => sender.send(()).map_or(Fate::Pass, |()| fate()),
            false => Fate::Pass,
        });
        site.put("app", &[pod(name)]);
        let applying = site.start("apply app --context relay");
        watches.iter().nth(1).unwrap();
        site.run_pod(name);
        finish(applying);
    }
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_refused_request_fails_its_object_alone_and_an_unlisted_object_is_never_made() {
    let site = Site::new("refused");
    let relay = Relay::new(&site);
    let refuse = |part: &'static str| {
        move |it: &str| if is_write(it) && it.contains(part) { Fate::Answer(403) } else { Fate::Pass }
    };
    site.put("app", &[map("a", "1"), map("b", "1")]);
    relay.set(refuse("/resourcegroups/"));
    site.ends("apply app --context relay", 3, &["cannot write the inventory"]);
    assert!(!site.has("cm/a"));
    relay.set(refuse("/configmaps/b"));
    site.ends("apply app --context relay", 3, &["configmap/a created", "configmap/b apply failed: spoiled with 403"]);
    assert_eq!(site.listed(), "a");
    relay.set(refuse("/configmaps/a"));
    site.ends("destroy app --context relay", 3, &["configmap/a delete failed"]);
    site.run("git unit live apply app");
    relay.set(|it| if it.contains("/configmaps/a") { Fate::Answer(403) } else { Fate::Pass });
    site.ends("destroy app --context relay", 3, &["configmap/a delete failed", "configmap/b deleted"]);
    assert_eq!(site.listed(), "a");
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn an_object_that_a_rival_makes_at_the_last_moment_is_not_taken() {
    let site = Site::new("race");
    let relay = Relay::new(&site);
    site.put("rival", &[map("a", "same")]);
    site.put("app", &[map("a", "same")]);
    let mut rival = site.command("git unit live apply rival >&2");
    relay.set(move |request| {
        assert!(!request.starts_with("PATCH /api/v1") || rival.output().unwrap().status.success());
        Fate::Pass
    });
    site.ends("apply app --context relay --force-conflicts", 3, &["another inventory owns it"]);
    assert!(site.read("rival/resourcegroup.yaml").contains(&site.get("cm/a", OWNER)));
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn after_a_kill_at_any_write_destroy_leaves_nothing() {
    let site = Site::new("kill");
    let relay = Relay::new(&site);
    for writes in 1.. {
        site.apply(&[map("old", "1")]);
        site.put("app", &[map("a", "1"), site.after(map("b", "1"), "ConfigMap/a")]);
        let (sender, reached) = channel();
        let mut left = writes;
        relay.set(move |request| match left {
            0 => sender.send(()).map_or(Fate::Answer(503), |()| Fate::Answer(503)),
            1 if is_write(request) => {
                left = 0;
                Fate::LoseAnswer
            }
            _ => {
                left -= usize::from(is_write(request));
                Fate::Pass
            }
        });
        let mut applying = site.start("apply app --context relay");
        while applying.try_wait().unwrap().is_none()
            && reached.recv_timeout(std::time::Duration::from_millis(20)).is_err()
        {}
        applying.kill().unwrap();
        let has_finished = applying.wait().unwrap().success();
        site.run("git unit live destroy app");
        assert_eq!(site.run("kubectl get resourcegroups.kpt.dev,cm -o name"), "", "after {writes} writes");
        if has_finished {
            assert!(writes > 5);
            break;
        }
    }
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn a_namespace_made_just_before_a_failure_is_found_by_destroy() {
    let site = Site::bare("early");
    let relay = Relay::new(&site);
    relay.set(|it| if is_write(it) && it.contains("/resourcegroups/") { Fate::Answer(500) } else { Fate::Pass });
    site.put("app", &[site.home(), map("a", "1")]);
    site.ends("apply app --context relay", 3, &["run this again"]);
    site.ends("destroy app", 0, &[&format!("namespace/{} deleted", site.namespace)]);
}

#[test]
#[ignore = "needs a cluster; see .ci/with-cluster"]
fn an_object_is_sent_again_until_the_change_to_its_crd_is_served() {
    let site = Site::new("schema");
    let relay = Relay::new(&site);
    let group = format!("{}.example.com", site.namespace);
    let put = |field: &str, teeth: u32| {
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {field: {"type": "integer"}}}});
        let spec = json!({
            "group": group, "scope": "Namespaced", "names": {"kind": "Gear", "plural": "gears"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        });
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": spec});
        let gear = object("Gear", field, json!({"apiVersion": format!("{group}/v1"), field: teeth}));
        site.put("app", &[object("CustomResourceDefinition", &format!("gears.{group}"), crd), gear]);
    };
    let refuse_twice = || {
        let mut refusals = vec![Fate::Answer(422), Fate::Answer(500)];
        relay.set(move |it| refusals.pop_if(|_| is_write(it) && it.contains("/gears/")).unwrap_or(Fate::Pass));
    };
    put("old", 1);
    site.ends("apply app", 0, &["/old created"]);
    put("new", 1);
    site.ends("apply app --dry-run", 0, &["/new created (dry run)"]);
    refuse_twice();
    site.ends("apply app --context relay", 0, &["/new created"]);
    assert_eq!(site.get(&format!("gears.{group}/new"), "new"), "1");
    // While the CRD stays the same, a refusal is final.
    put("new", 2);
    refuse_twice();
    site.ends("apply app --context relay", 3, &["/new apply failed: spoiled with 500"]);
}
