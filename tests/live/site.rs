//! A repository, and a namespace of its own in the test cluster.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::support::{Ran, Repo, assert_has};

pub const MUTATION: &str = "config.kubernetes.io/apply-time-mutation";
pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
pub const OWNER: &str = r"metadata.annotations.config\.k8s\.io/owning-inventory";

pub struct Site {
    pub repo: Repo,
    pub namespace: String,
}

impl std::ops::Deref for Site {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

pub fn object(kind: &str, name: &str, body: Json) -> Json {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    object.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
    object
}

pub fn map(name: &str, value: &str) -> Json {
    object("ConfigMap", name, json!({"data": {"v": value}}))
}

pub fn pod(name: &str) -> Json {
    object("Pod", name, json!({"spec": {"containers": [{"name": "c", "image": "app:1"}]}}))
}

pub fn noted(mut object: Json, key: &str, value: &str) -> Json {
    object["metadata"]["annotations"][key] = value.into();
    object
}

/// The object takes `${v}` at `target` from `path` of the source, which is given as `Kind/name`.
pub fn taking(object: Json, target: &str, source: &str, path: &str) -> Json {
    let (kind, name) = source.split_once('/').unwrap();
    let one =
        json!([{"sourceRef": {"kind": kind, "name": name}, "sourcePath": path, "targetPath": target, "token": "${v}"}]);
    noted(object, MUTATION, &one.to_string())
}

impl Site {
    /// The namespace is the context's, and does not exist yet.
    pub fn bare(name: &str) -> Site {
        let kubeconfig = std::env::var("TEST_KUBECONFIG").expect("run this under .ci/with-cluster");
        let site = Site { repo: Repo::new(), namespace: format!("{name}-{}", std::process::id()) };
        site.run(&format!("mkdir ~/.kube; kubectl --kubeconfig {kubeconfig} config view --flatten >~/.kube/config"));
        site.run(&format!("kubectl config set-context --current --namespace {}", site.namespace));
        site
    }

    pub fn new(name: &str) -> Site {
        let site = Site::bare(name);
        site.run(&format!("kubectl create namespace {}", site.namespace));
        site
    }

    pub fn home(&self) -> Json {
        object("Namespace", &self.namespace, json!({}))
    }

    /// `object` depends on another, which is given as `Kind/name`.
    pub fn after(&self, object: Json, other: &str) -> Json {
        noted(object, DEPENDS_ON, &format!("/namespaces/{}/{other}", self.namespace))
    }

    pub fn put(&self, dir: &str, objects: &[Json]) {
        self.write(&format!("{dir}/objects.yaml"), objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>());
        self.run(&format!("test -e {dir}/resourcegroup.yaml || git unit live init {dir}"));
    }

    #[track_caller]
    pub fn apply(&self, objects: &[Json]) -> String {
        self.put("app", objects);
        self.run("git unit live apply app")
    }

    /// The command exits with `code` and says each of the `words`. This gives all that it said.
    #[track_caller]
    pub fn ends(&self, args: &str, code: i32, words: &[&str]) -> String {
        let Ran { code: own, out, err } = self.attempt(&format!("git unit live {args}"));
        assert_eq!(own, code, "{args}\n{out}{err}");
        assert_has(&(out.clone() + &err), words);
        out + &err
    }

    pub fn start(&self, args: &str) -> Child {
        self.command(&format!("exec git-unit live {args}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// Empty if there is no such object or field.
    pub fn get(&self, object: &str, path: &str) -> String {
        self.run(&format!("kubectl get {object} --ignore-not-found -o 'jsonpath={{.{path}}}'"))
    }

    pub fn has(&self, object: &str) -> bool {
        !self.get(object, "metadata.uid").is_empty()
    }

    pub fn listed(&self) -> String {
        self.get("resourcegroups.kpt.dev", "items[*].spec.resources[*].name")
    }

    #[track_caller]
    pub fn await_field(&self, object: &str, path: &str) {
        let start = Instant::now();
        while self.get(object, path).is_empty() {
            assert!(start.elapsed() < Duration::from_secs(90), "{object} never got {path}");
        }
    }

    /// Does what a kubelet or a controller would, once the object is there.
    pub fn set_status(&self, object: &str, status: Json) {
        self.await_field(object, "metadata.uid");
        self.run(&format!(
            "kubectl patch {object} --subresource status --type merge -p '{}'",
            json!({"status": status})
        ));
    }

    pub fn run_pod(&self, name: &str) {
        let ready = json!([{"type": "Ready", "status": "True"}]);
        self.set_status(&format!("pod/{name}"), json!({"phase": "Running", "podIP": "192.0.2.9", "conditions": ready}));
    }
}

/// Its standard output, once it has succeeded.
#[track_caller]
pub fn finish(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}{err}");
    out
}
