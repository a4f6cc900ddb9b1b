//! Measures the peak memory to upgrade one large file: a bundle of CRDs, and JSON. The variant has a few overrides.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{UNIT, output, time};

const YAML_BYTES: usize = 20_000_000;
const JSON_BYTES: usize = 4_000_000;

/// The variant replaces a few of these words, and upstream replaces some of those.
const OURS: [&str; 2] = ["Namespaced", "Cluster"];
const THEIRS: [&str; 2] = ["string", "number"];

pub fn run(scratch: &Path) -> Result<()> {
    let crds = parts_up_to(YAML_BYTES, crd);
    let nested =
        |(number, crd): (usize, &String)| format!("crd{number}:\n  {}\n", crd.trim_end().replace('\n', "\n  "));
    let one_document: String = crds.iter().enumerate().map(nested).collect();
    let as_list = |parts: Vec<String>| format!("[{}]\n", parts.join(","));
    let files = [
        ("a bundle of CRDs", "crds.yaml", crds.join("---\n")),
        ("the same in one document", "crds.yaml", one_document),
        ("an indented dashboard", "panels.json", as_list(parts_up_to(JSON_BYTES, |n| format!("{:#}", panel(n))))),
        ("a minified dashboard", "panels.json", as_list(parts_up_to(JSON_BYTES, |n| panel(n).to_string()))),
    ];
    for (number, (what, name, text)) in files.iter().enumerate() {
        for changes in [10, 3000] {
            let cost = upgrade(&scratch.join(format!("memory-{number}-{changes}")), name, text, changes)?;
            let megabytes = text.len() as f64 / 1e6;
            println!("{what}, {megabytes:.1} MB, {changes} changes: {} MB, {:.2} s", cost.megabytes, cost.seconds);
        }
    }
    Ok(())
}

fn upgrade(repo: &Path, name: &str, text: &str, changes: usize) -> Result<super::Cost> {
    let commit = |dir: &str, text: &str| {
        std::fs::create_dir_all(repo.join(dir))?;
        std::fs::write(repo.join(dir).join(name), text)?;
        output(repo, &["sh", "-c", "git init -q && git add -A && git -c gc.auto=0 commit -qm Edit"])
    };
    commit("base", text)?;
    output(repo, &[UNIT, "clone", "base", "prod"])?;
    let ours = replace_some(text, OURS, 3);
    commit("prod", &ours)?;
    commit("base", &replace_some(text, THEIRS, changes))?;
    let cost = time(repo, &[UNIT, "upgrade", "prod"])?;
    let upgraded = std::fs::read_to_string(repo.join("prod").join(name))?;
    ensure!(upgraded == replace_some(&ours, THEIRS, changes), "{name} does not have exactly the edits of both sides");
    Ok(cost)
}

/// Replaces a word in `count` places that are spread over the text.
fn replace_some(text: &str, [old, new]: [&str; 2], count: usize) -> String {
    let places: Vec<usize> = text.match_indices(old).map(|(offset, _)| offset).collect();
    let (mut replaced, mut copied) = (String::new(), 0);
    for &offset in places.iter().step_by((places.len() / count).max(1)).take(count) {
        replaced.extend([&text[copied..offset], new]);
        copied = offset + old.len();
    }
    replaced + &text[copied..]
}

/// As many parts as it takes to reach a size.
fn parts_up_to(bytes: usize, part: impl Fn(usize) -> String) -> Vec<String> {
    let (mut parts, mut size) = (Vec::new(), 0);
    while size < bytes {
        let next = part(parts.len());
        size += next.len();
        parts.push(next);
    }
    parts
}

/// A CRD with about as many lines and fields for its size as those of the Prometheus operator.
fn crd(number: usize) -> String {
    let mut text = format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: kind{number}s.example.com\n\
         spec:\n  group: example.com\n  names:\n    kind: Kind{number}\n  scope: Namespaced\n  versions:\n  - name: v1\n    \
         schema:\n      openAPIV3Schema:\n"
    );
    write_schema(&mut text, &number.to_string(), 0);
    text
}

fn write_schema(text: &mut String, id: &str, depth: usize) {
    let pad = " ".repeat(8 + 4 * depth);
    *text +=
        &format!("{pad}description: |-\n{pad}  This is the setting {id}, which the operator reads when it starts.\n");
    if id.ends_with(['0', '2']) {
        *text += &format!("{pad}  If it is left out, the operator chooses a value that suits most clusters.\n");
    }
    if depth == 5 {
        *text += &format!("{pad}type: string\n");
        return;
    }
    *text += &format!("{pad}properties:\n");
    for child in 0..4 {
        *text += &format!("{pad}  setting{child}:\n");
        write_schema(text, &format!("{id}.{child}"), depth + 1);
    }
    *text += &format!("{pad}required:\n{pad}- setting0\n{pad}type: object\n");
}

fn panel(id: usize) -> serde_json::Value {
    let target =
        |name: &str| json!({"refId": name, "expr": format!("sum(rate(requests_{id}_total{{zone='{name}'}}[5m]))")});
    json!({
        "id": id,
        "title": format!("Requests of service {id}"),
        "scope": "Namespaced",
        "gridPos": {"h": 8, "w": 12, "x": id % 2 * 12, "y": id / 2 * 8},
        "fieldConfig": {"defaults": {"type": "string", "decimals": 2, "links": []}},
        "targets": [target("A"), target("B")],
    })
}
