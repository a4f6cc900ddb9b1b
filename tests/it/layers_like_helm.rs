//! Gives random charts and values files to `--layers` and to Helm, and compares the values.
//!
//! `SEEDS=500 cargo test --test it layers_like_helm -- --ignored` tries more.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::support::*;

const KEYS: &[&str] = &["a", "b", "c", "a", "b", "c", "on", "'on'", "0x10"];
const SCALARS: &[&str] = &[
    "null",
    "null",
    "~",
    "1",
    "2",
    "x",
    "yes",
    "Off",
    "'no'",
    "0644",
    "1.10",
    "1_000",
    "1e3",
    "0X1F",
    "22:30",
    "2024-01-31",
    "!!str 1",
    "!x 1",
    "''",
];
/// The keys under which the subcharts of the top chart may have their values.
const SUBCHARTS: &[&str] = &["db", "spare", "web"];

struct Generator {
    seed: u64,
    draws: u64,
    /// The anchors of maps in the current document.
    anchors: usize,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.draws += 1;
        (xxh3_64_with_seed(&self.draws.to_le_bytes(), self.seed) % limit as u64) as usize
    }

    fn one_of(&mut self, texts: &[&'static str]) -> &'static str {
        texts[self.below(texts.len())]
    }

    fn value(&mut self, depth: usize) -> String {
        match self.below(8) {
            0..=3 if depth > 0 => {
                let map = format!("{{{}}}", self.entries(depth - 1).join(", "));
                self.anchors += 1;
                format!("&m{} {map}", self.anchors)
            }
            4 if depth > 0 => {
                let items: Vec<_> = (0..self.below(3)).map(|_| self.value(depth - 1)).collect();
                format!("[{}]", items.join(", "))
            }
            _ => self.one_of(SCALARS).to_owned(),
        }
    }

    fn entries(&mut self, depth: usize) -> Vec<String> {
        let entry = |this: &mut Generator| match this.below(10) {
            0 if this.anchors > 0 => format!("<<: *m{}", 1 + this.below(this.anchors)),
            1 if this.anchors > 0 => format!("<<: [*m{}, *m{}]", 1 + this.below(this.anchors), this.anchors),
            _ => format!("{}: {}", this.one_of(KEYS), this.value(depth)),
        };
        (0..self.below(4)).map(|_| entry(self)).collect()
    }

    /// Globals have no map in a map, since Helm lets subcharts change those for each other.
    fn globals(&mut self) -> String {
        let mut entry = |key: &str| match self.below(3) {
            0 => format!("{key}: {{{}: {}}}", self.one_of(KEYS), self.value(0)),
            _ => format!("{key}: {}", self.value(0)),
        };
        format!("global: {{{}, {}}}", entry("a"), entry("b"))
    }

    /// The entries of the values for a chart that has these subcharts.
    fn chart_entries(&mut self, subcharts: &[&str]) -> Vec<String> {
        let mut entries = self.entries(2);
        if self.below(3) == 0 {
            entries.push(self.globals());
        }
        if self.below(3) == 0 {
            entries.push(format!("enabled: {}", self.one_of(&["true", "no", "null", "'false'"])));
        }
        if self.below(4) == 0 {
            entries.push(format!("tags: {{{}: {}}}", self.one_of(&["p", "q"]), self.one_of(&["true", "false"])));
        }
        for &subchart in subcharts {
            let inner: &[&str] = if ["db", "spare"].contains(&subchart) { &["disk"] } else { &[] };
            match self.below(40) {
                0 => entries.push(format!("{subchart}: null")),
                1..20 => entries.push(format!("{subchart}: {{{}}}", self.chart_entries(inner).join(", "))),
                _ => {}
            }
        }
        entries
    }

    fn values_file(&mut self, subcharts: &[&str]) -> String {
        let mut documents = Vec::new();
        for _ in 0..=self.below(5) / 4 {
            self.anchors = 0;
            documents.push(format!("# Values.\n{}\n", self.chart_entries(subcharts).join("\n")));
        }
        documents.join("---\n")
    }

    fn dependency(&mut self, name: &str, alias: Option<&str>) -> String {
        let key = alias.unwrap_or(name);
        let alias = alias.map_or(String::new(), |alias| format!(", alias: {alias}"));
        let condition = self.one_of(&["", ", condition: KEY.enabled", ", condition: 'enabled,KEY.enabled'"]);
        let tags = self.one_of(&["", ", tags: [p]", ", tags: [p, q]"]);
        let imports = self.one_of(&["", "", ", import-values: [{child: a, parent: from-KEY}]"]);
        format!("{{name: {name}, version: 1.0.0{alias}{condition}{tags}{imports}}}").replace("KEY", key)
    }

    fn write_chart(&mut self, repo: &Repo, dir: &str, subcharts: &[&str], dependencies: &[String]) {
        let name = dir.rsplit('/').next().unwrap();
        let mut metadata = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
        if !dependencies.is_empty() && self.below(5) > 0 {
            metadata += &format!("dependencies: [{}]\n", dependencies.join(", "));
        }
        repo.write(&format!("{dir}/Chart.yaml"), metadata);
        repo.write(&format!("{dir}/values.yaml"), self.values_file(subcharts));
    }

    fn write_all(&mut self, repo: &Repo) {
        repo.write("app/templates/values.yaml", "# {{ toJson .Values }}\n");
        let dependencies = [self.dependency("db", None), self.dependency("db", Some("spare"))];
        self.write_chart(repo, "app", SUBCHARTS, &dependencies);
        self.write_chart(repo, "app/charts/web", &[], &[]);
        let dependencies = [self.dependency("disk", None)];
        self.write_chart(repo, "app/charts/db", &["disk"], &dependencies);
        self.write_chart(repo, "app/charts/db/charts/disk", &[], &[]);
        if self.below(4) == 0 {
            repo.run("cd app/charts; tar czf db-1.0.0.tgz db; rm -r db");
        }
        repo.write("common.yaml", self.values_file(SUBCHARTS));
        repo.write("prod.yaml", self.values_file(SUBCHARTS));
    }
}

/// Adds each field of a value under its path. Empty maps that Helm may have added are left out.
fn add_fields(path: &str, value: &Json, fields: &mut BTreeMap<String, String>) {
    let may_be_added =
        |key: &str| SUBCHARTS.contains(&key) || ["", "global", "disk"].contains(&key) || key.contains('-');
    match value {
        Json::Object(map) if !map.is_empty() || path.rsplit('.').next().is_some_and(may_be_added) => {
            map.iter().for_each(|(key, child)| add_fields(&format!("{path}.{key}"), child, fields));
        }
        Json::Array(items) if !items.is_empty() => {
            items.iter().enumerate().for_each(|(index, item)| add_fields(&format!("{path}[{index}]"), item, fields));
        }
        _ => drop(fields.insert(path.to_owned(), value.to_string())),
    }
}

#[test]
#[ignore = "needs helm"]
fn the_effective_values_are_helms() {
    let seeds = std::env::var("SEEDS").map_or(40, |count| count.parse().unwrap());
    let repo = Repo::new();
    let mut compared = 0;
    for seed in 0..seeds {
        repo.run("rm -rf app");
        Generator { seed, draws: 0, anchors: 0 }.write_all(&repo);
        let helms = repo.attempt("helm template app -f common.yaml -f prod.yaml");
        let ours = repo.attempt("git config-blame -o json --layers app/values.yaml common.yaml prod.yaml");
        let files = || repo.run("grep -r '' app common.yaml prod.yaml --include '*.yaml'");
        assert_eq!(helms.code == 0, ours.code == 0, "seed {seed}\n{}{}{}", helms.err, ours.err, files());
        let Some(printed) = helms.out.lines().find_map(|line| line.strip_prefix("# {")) else { continue };

        let (mut expected, mut found) = (BTreeMap::new(), BTreeMap::new());
        add_fields("", &serde_json::from_str(&format!("{{{printed}")).unwrap(), &mut expected);
        for field in serde_json::from_str::<Json>(&ours.out).unwrap()["fields"].as_array().unwrap() {
            let path = text(&field["path"]).replace("[\"", ".").replace("\"]", "");
            add_fields(&format!(".{}", path.trim_start_matches('.')), &field["value"], &mut found);
        }
        let paths = expected.keys().chain(found.keys()).filter(|path| expected.get(*path) != found.get(*path));
        let differences: Vec<_> = paths.map(|path| (path, expected.get(path), found.get(path))).collect();
        assert!(differences.is_empty(), "seed {seed}, Helm's first: {differences:?}\n{}", files());
        compared += 1;
    }
    assert!(compared * 2 > seeds, "Helm refused most of the charts");
}
