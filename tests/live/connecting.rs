//! How the kubeconfig is read, and what is made of the server's headers. These need no cluster.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::mock::Mock;
use crate::site::{map, taking};
use crate::support::{Repo, assert_has};

const APPLY: &str = "git unit live apply app";

fn package() -> Repo {
    let repo = Repo::new();
    repo.write("app/a.yaml", map("a", "1").to_string());
    repo.run("git unit live init app --namespace ops");
    repo
}

fn kubeconfig(mock: &Mock) -> Json {
    json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", mock.address)}}],
        "users": [{"name": "a", "user": {}}],
    })
}

/// The kubeconfig with another value at a JSON pointer.
fn with(mut config: Json, pointer: &str, value: Json) -> Json {
    *config.pointer_mut(pointer).unwrap() = value;
    config
}

/// A package, and a kubeconfig in the usual place.
fn package_for(config: &Json) -> Repo {
    let repo = package();
    repo.write("../.kube/config", config.to_string());
    repo
}

#[test]
fn a_broken_kubeconfig_is_an_error_in_a_pod_too() {
    let (repo, mock) = (package(), Mock::new());
    let (host, port) = mock.address.split_once(':').unwrap();
    let in_pod = format!("KUBERNETES_SERVICE_HOST={host} KUBERNETES_SERVICE_PORT={port}");
    let fails = |command: &str, words: &str| {
        let ran = repo.attempt(&format!("{in_pod} {command}"));
        assert!(ran.code == 1 && !ran.err.contains("hunter2"), "{command}: {}", ran.err);
        assert_has(&ran.err, &["the kubeconfig cannot be used", words]);
    };
    fails(&format!("KUBECONFIG=absent {APPLY}"), "no file in KUBECONFIG exists");
    fails(&format!("{APPLY} --kubeconfig absent"), "cannot read absent");
    fails(&format!("{APPLY} --context prod"), "look for the context");
    let changed = |pointer, value| with(kubeconfig(&mock), pointer, value).to_string();
    for (text, words) in [
        (changed("/current-context", json!("misspelt")), "no context `misspelt`"),
        (changed("/current-context", json!("")), "no current context"),
        (changed("/clusters/0/name", json!("b")), "no cluster `a`"),
        (changed("/clusters/0/cluster/server", json!("")), "has no server"),
        (changed("/users", json!([{"name": "a"}, {"name": "a"}])), "the user `a` twice"),
        (String::new(), "no current context"),
        ("users:\n- user: {token: hunter2\nclusters: [".to_owned(), ".kube/config: "),
    ] {
        repo.write("../.kube/config", text);
        fails(APPLY, words);
        fails(&format!("KUBECONFIG=$HOME/.kube/config {APPLY}"), words);
    }
    assert!(mock.take("").is_empty());
}

#[test]
fn files_are_merged_and_the_first_to_say_something_wins() {
    let (repo, wanted, other) = (package(), Mock::new(), Mock::new());
    let context = json!({"name": "a", "context": {"cluster": "a", "user": "a", "namespace": "shop"}});
    let user = json!({"name": "a", "user": {"token": "", "tokenFile": "token", "client-key": ""}});
    repo.write("one/config", json!({"current-context": "", "contexts": [context], "users": [user]}).to_string());
    repo.write("one/token", "from-file\n");
    repo.write("two", kubeconfig(&wanted).to_string());
    repo.write("three", with(kubeconfig(&other), "/current-context", json!("b")).to_string());
    repo.run(&format!("touch empty; KUBECONFIG=absent::empty:one/config:two:three {APPLY}"));
    let writes = wanted.take("PATCH /api/v1/namespaces/shop/configmaps/a");
    assert_has(&writes[0].head, &["authorization: Bearer from-file"]);
    assert!(other.take("").is_empty());
}

#[test]
fn an_empty_namespace_is_the_default_one() {
    let mock = Mock::new();
    let repo = package_for(&with(kubeconfig(&mock), "/contexts/0/context", json!({"cluster": "a", "namespace": ""})));
    assert_has(&repo.run(&format!("git unit live init --force app; {APPLY}")), &["inventory default/"]);
    assert_eq!(mock.take("PATCH /api/v1/namespaces/default/configmaps/a").len(), 1);
}

#[test]
fn a_server_without_a_scheme_gets_plain_http_and_no_credentials() {
    let mock = Mock::new();
    let config = with(kubeconfig(&mock), "/clusters/0/cluster/server", json!(mock.address));
    package_for(&with(config, "/users/0/user", json!({"token": "hunter2", "as": "ann"}))).run(APPLY);
    let head = &mock.take("PATCH /api/v1")[0].head;
    assert!(head.contains("impersonate-user: ann") && !head.contains("hunter2"), "{head}");
}

#[test]
fn loopback_goes_through_no_proxy_but_the_one_in_the_kubeconfig() {
    let (mock, proxy) = (Mock::new(), Mock::new());
    let url = format!("http://{}", proxy.address);
    package_for(&kubeconfig(&mock)).run(&format!("HTTPS_PROXY={url} HTTP_PROXY={url} NO_PROXY=a,, {APPLY}"));
    assert!(proxy.take("").is_empty());
    let cluster = json!({"server": format!("http://{}", mock.address), "proxy-url": url});
    let repo = package_for(&with(kubeconfig(&mock), "/clusters/0/cluster", cluster));
    assert_has(&repo.attempt(&format!("NO_PROXY='*' {APPLY}")).err, &["through the proxy 127.0.0.1"]);
    assert_eq!(proxy.take(&format!("CONNECT {}", mock.address)).len(), 1);
}

#[test]
fn a_credential_plugin_runs_once_and_again_only_when_its_token_has_expired() {
    let mock = Mock::new();
    let script = r#"echo "$KUBERNETES_EXEC_INFO" >>runs
        echo "{\"status\": {\"token\": \"t$(grep -c . runs)\", \"expirationTimestamp\": \"$(head -n 1 expiries)\"}}"
        tail -n +2 expiries >later; mv later expiries"#;
    let plugin = json!({"apiVersion": "v1", "command": "sh", "args": ["-c", script], "provideClusterInfo": true});
    let repo = package_for(&with(kubeconfig(&mock), "/users/0/user", json!({"exec": plugin})));
    for (expiries, runs) in [("2999-01-01T00:00:00Z", 1), ("2001-01-01T00:00:00Z\n2999-01-01T00:00:00Z", 2)] {
        repo.write("expiries", expiries);
        repo.run(&format!("rm -f runs; {APPLY}"));
        assert_eq!(repo.read("runs").lines().count(), runs);
        assert_has(&repo.read("runs"), &[r#""interactive":false"#, &mock.address]);
        assert_has(&mock.take("PATCH /api/v1")[0].head, &[&format!("Bearer t{runs}")]);
    }
}

#[test]
fn a_warning_is_shown_once_and_never_quotes_a_secret() {
    let mock = Mock::with_rule(Box::new(|head| {
        let old = "warning: 299 - \"v1 is old\", 110 cache \"stale\"";
        let own = r#"warning: 299 - "is \"hunter2\", or so" "Sat, 25 Aug 2012 23:34:45 GMT", 299 - "is odd""#;
        match head.split(' ').collect::<Vec<_>>()[..] {
            ["GET", "/api/v1", ..] => Some(format!("200 OK\r\n{old}")),
            ["PATCH", url, ..] if url.contains("/configmaps/") => Some(format!("200 OK\r\n{old}\r\n{own}")),
            _ => None,
        }
    }));
    let repo = package_for(&kubeconfig(&mock));
    let on_a = "warning: ConfigMap/default/a: is \"hunter2\", or so\nwarning: ConfigMap/default/a: is odd\n";
    assert_eq!(repo.attempt(APPLY).err, format!("warning: v1 is old\n{on_a}"));

    repo.write("app/a.yaml", taking(map("a", "${v}"), "$.data.v", "Secret/s", "$.data.v").to_string());
    repo.write("app/s.yaml", map("s", "hunter2").to_string().replace("ConfigMap", "Secret"));
    let ran = repo.attempt(APPLY);
    assert!(ran.code == 0 && !ran.err.contains("hunter2"), "{}", ran.err);
    assert_has(&ran.err, &["ConfigMap/default/a: the server warns of it"]);
}

#[test]
fn no_request_is_repeated_sooner_than_the_server_asks() {
    let mut refusals = vec!["503 Busy\r\nretry-after: 1", "429 Busy\r\nretry-after: 1"];
    let is_write = |head: &str| head.starts_with("PATCH /api/v1");
    let mock = Mock::with_rule(Box::new(move |head| refusals.pop_if(|_| is_write(head)).map(str::to_owned)));
    package_for(&kubeconfig(&mock)).run(APPLY);
    let writes = mock.take("PATCH /api/v1");
    assert_eq!(writes.len(), 3);
    assert!(writes.windows(2).all(|pair| pair[1].time - pair[0].time >= Duration::from_secs(1)));

    for too_late in ["3600", "Thu, 01 Jan 2060 00:00:00 GMT"] {
        let refusal = format!("429 Busy\r\nretry-after: {too_late}");
        let mock = Mock::with_rule(Box::new(move |head| is_write(head).then(|| refusal.clone())));
        assert_eq!(package_for(&kubeconfig(&mock)).attempt(APPLY).code, 3);
        assert_eq!(mock.take("PATCH /api/v1").len(), 1);
    }
}

#[test]
fn the_labels_of_an_inventory_in_a_kptfile_are_sent_and_outlast_a_new_name() {
    let mock = Mock::new();
    let repo = package_for(&kubeconfig(&mock));
    let inventory = json!({"name": "n", "inventoryID": "i", "labels": {"team": "shop"}, "annotations": {"a": "b"}});
    repo.write("app/Kptfile", json!({"kind": "Kptfile", "inventory": inventory}).to_string());
    for before in ["rm app/resourcegroup.yaml", "git unit live init --force app"] {
        repo.run(&format!("{before}; {APPLY}"));
        assert_has(&mock.take("PATCH /apis/kpt.dev")[0].body, &[r#""team":"shop""#, r#""annotations":{"a":"b"}"#]);
    }
}
