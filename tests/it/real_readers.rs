//! What we write is read back by each dialect's own program. `.ci/run` installs those programs.

use std::collections::BTreeMap;

use crate::dialects::{set, upgraded};
use crate::support::*;

/// Texts that have a meaning of their own in some dialect.
const VALUES: &[&str] = &[
    "two words",
    " leading",
    "trailing ",
    "a ; b # c",
    "#first",
    "=a:b=c",
    "\"quoted\"",
    "it's",
    "C:\\new\\",
    "pa$word",
    "Grüße 😀",
    "a\tb",
    "one\ntwo = 2",
];

type Entries = BTreeMap<String, String>;

/// Gives the file `app/NAME` a key for each of the [`VALUES`] below its `header`, and sets each. Only the `refused`
/// values cannot be written. Returns what the file should now read as.
fn set_each_value(repo: &Repo, name: &str, header: &str, refused: &[&str]) -> Entries {
    let lines: String = (0..VALUES.len()).map(|number| format!("k{number}=old\n")).collect();
    repo.commit(&format!("app/{name}"), format!("{header}{lines}"));
    let section = if header.is_empty() { "" } else { "s." };
    let mut entries = Entries::new();
    for (number, value) in VALUES.iter().enumerate() {
        let is_set = set(repo, &format!("{name}:{section}k{number}"), value);
        assert_eq!(is_set, !refused.contains(value), "{value:?}");
        entries.insert(format!("k{number}"), if is_set { value.to_string() } else { "old".to_owned() });
    }
    entries
}

/// Reads a key, a line feed and a value before each NUL.
fn entries_of(output: &str) -> Entries {
    let pairs = output.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap());
    pairs.map(|(key, value)| (key.trim_start_matches("s.").to_owned(), value.to_owned())).collect()
}

#[test]
fn git_reads_back_its_configuration() {
    let repo = Repo::new();
    repo.write(".gitattributes", "gitconfig config-format=ini\n");
    let expected = set_each_value(&repo, "gitconfig", "[s]\n", &[]);
    assert_eq!(entries_of(&repo.run("git config --file app/gitconfig --list --null")), expected);
}

#[test]
fn a_shell_reads_back_a_file_of_exports() {
    let repo = Repo::new();
    // In double quotes, a shell does not know the `\n` that Compose and godotenv do.
    for value in VALUES.iter().filter(|value| !value.contains('\n')) {
        repo.commit("app/a.env", "export K=old\n");
        assert!(set(&repo, "a.env:K", value), "{value:?}");
        assert_eq!(repo.run(r#". app/a.env; printf %s "$K""#), *value, "{}", repo.read("app/a.env"));
    }
}

#[test]
#[ignore = "needs python3"]
fn configparser_reads_back_an_ini_file() {
    let repo = Repo::new();
    let expected = set_each_value(&repo, "setup.cfg", "[s]\n", &[" leading", "trailing "]);
    let program = "import configparser, json\nparser = configparser.ConfigParser()\n\
        parser.read('app/setup.cfg', 'utf-8')\nprint(json.dumps(dict(parser['s'])))\n";
    repo.write("read.py", program);
    assert_eq!(serde_json::from_str::<Entries>(&repo.run("python3 read.py")).unwrap(), expected);
}

#[test]
#[ignore = "needs java"]
fn java_reads_back_properties() {
    let repo = Repo::new();
    let expected = set_each_value(&repo, "a.properties", "", &[]);
    let program = r#"
        class Read {
            public static void main(String[] args) throws Exception {
                var properties = new java.util.Properties();
                properties.load(System.in);
                for (var entry : properties.entrySet()) {
                    System.out.write((entry.getKey() + "\n" + entry.getValue() + "\0").getBytes("UTF-8"));
                }
                System.out.flush();
            }
        }"#;
    repo.write("Read.java", program);
    assert_eq!(entries_of(&repo.run("java Read.java <app/a.properties")), expected);
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_reads_back_an_env_file() {
    let repo = Repo::new();
    repo.write("app/kustomization.yaml", "configMapGenerator:\n- name: c\n  envs: [a.env]\n");
    let expected = set_each_value(&repo, "a.env", "", &["one\ntwo = 2"]);
    repo.run("kustomize build app >built.yaml");
    let mut found = Entries::new();
    for field in repo.fields("built.yaml") {
        if let Some(key) = text(&field["path"]).strip_prefix("data.") {
            found.insert(key.to_owned(), text(&field["value"]));
        }
    }
    assert_eq!(found, expected);
}

#[test]
#[ignore = "needs helm"]
fn helm_keeps_an_override_when_upstream_adds_a_merge_key() {
    let values = |lines: &str| format!("defaults: &defaults\n  replicas: 1\nweb:\n{lines}");
    let sides = ["  a: 1\n  b: 1\n", "  a: 1\n  replicas: 5\n  b: 1\n", "  a: 1\n  b: 1\n  <<: *defaults\n"];
    let repo = upgraded("values.yaml", sides.map(values));
    repo.write("chart/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n");
    repo.write("chart/templates/a.yaml", "replicas: {{ .Values.web.replicas }}\n");
    assert_has(&repo.read("prod/values.yaml"), &["<<: *defaults"]);
    assert_has(&repo.run("helm template chart --values prod/values.yaml"), &["replicas: 5"]);
}
