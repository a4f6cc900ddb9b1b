use serde_json::{Value as Json, json};

use crate::support::*;

/// A file, its text, and the path and line of the field whose value is `old`. Each also has a field that is `mine`.
const SAMPLES: &[(&str, &str, &str, usize)] = &[
    ("é a.YAML", "a:\n  ключ: old\nb: mine\n", "a.ключ", 2),
    (
        "a.json",
        "{\n  // Note\n  \"a\": [{\"name\": \"x\", \"v\": \"old\"}],\n  \"b\": \"mine\",\n}\n",
        "a[name=x].v",
        3,
    ),
    ("a.toml", "b = 'mine'\n[[t.a]]\nname = \"x\"\n[t.a.sub]\nc.d = \"old\"\n", "t.a[name=x].sub.c.d", 5),
    ("a.ini", "b = mine\n[one two]\n; Note\nkey = old ; beside\n", "[\"one two\"].key", 4),
    (".env.prod", "B=mine\nexport A=\"old\" # Note\n", "A", 2),
    ("a.properties", "! Note\nb=mine\na.b : old\n", "[\"a.b\"]", 3),
    ("map.yaml", "data:\n  c.yaml: |\n    b: mine\n    a: old\n  z: 1\n", "data[\"c.yaml\"].a", 4),
    ("one.yaml", "data:\n  json: '{\"b\": \"mine\", \"a\": \"old\"}'\n", "data.json.a", 2),
    ("cfn.yaml", "b: mine\n1: !Ref old\n---\n---\n# Nothing\n", "[\"1\"]", 2),
];

/// The ways in which people save a file.
const FORMS: &[fn(&str) -> String] = &[
    |text| text.to_owned(),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
    |text| text.replacen('\n', "\r\n", 1),
    |text| text.trim_end().replacen('\n', "  \n", 1),
];

#[test]
fn every_format_is_blamed_and_upgraded_by_path_however_it_is_saved() {
    for form in FORMS {
        let repo = Repo::new();
        let each = |dir: &str, change: &dyn Fn(&str) -> String| {
            SAMPLES.iter().for_each(|(file, text, ..)| repo.write(&format!("{dir}/{file}"), change(text)));
            repo.commit_as("Tester")
        };
        let first = each("base", &str::to_owned);
        repo.run("git unit clone base prod");
        each("prod", &|text| form(&text.replace("mine", "ours")));
        let second = each("base", &|text| text.replace("old", "new").replace("mine", "theirs"));
        repo.run("git unit upgrade prod; git unit check");
        for (file, text, path, line) in SAMPLES {
            assert_eq!(repo.read(&format!("prod/{file}")), form(&text.replace("mine", "ours").replace("old", "new")));
            let field = repo.field("--follow-upstream prod", &format!("{file}:{path}"));
            assert_eq!(
                [&field["value"], &field["line"], &field["commit"]],
                [&json!("new"), &json!(line), &json!(second)],
                "{file}"
            );
        }
        assert_eq!(repo.withheld("prod").len(), SAMPLES.len());
        assert_eq!(repo.fields("prod --where protected").len(), SAMPLES.len());
        assert_eq!(repo.field("base", "a.json:a[0].name")["commit"], first);
        repo.run("git unit take prod '*'");
        SAMPLES.iter().for_each(|(file, text, ..)| {
            assert_eq!(repo.read(&format!("prod/{file}")), form(&text.replace("mine", "theirs").replace("old", "new")))
        });
    }
}

#[test]
fn values_are_read_as_their_formats_define_them() {
    let repo = Repo::new();
    for (file, text, values) in [
        ("a.json", r#"{"a": "\u00e9\n", "b": 1.10, "c": null, "d": {}}"#, json!(["é\n", 1.10, null, {}])),
        (
            "a.toml",
            "a = '''\nx\\n'''\nb = 0x1F\n\"c.d\" = 2024-01-31\n[e]\n",
            json!(["x\\n", "0x1F", "2024-01-31", {}]),
        ),
        (
            "a.ini",
            "[s]\nflag\nurl: http://x\nc = #fff\nq = \"a ; b\"\nlist =\n  x\n  y\n",
            json!([null, "http://x", "#fff", "a ; b", "\nx\ny"]),
        ),
        ("a.env", "A=a#b # c\nB=\"x\\n\ny\"\nC=\nD\nE='$A'\n", json!(["a#b", "x\n\ny", "", null, "$A"])),
        ("a.properties", "a\\ b=\\u00e9\\t\nc one, \\\n   two\nd\n", json!(["é\t", "one, two", ""])),
    ] {
        repo.write(file, text);
        assert_eq!(repo.fields(file).iter().map(|it| it["value"].clone()).collect::<Json>(), values, "{file}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_its_line() {
    let repo = Repo::new();
    for (file, bytes, place) in [
        ("a.json", &b"{\n\"a\": 1\n\"b\": 2}"[..], "a.json:3:1: expected `,`"),
        ("a.toml", b"a = 1\na = 2\n", "a.toml:2:1: duplicate key"),
        ("a.ini", b"a = 1\n[open\n", "a.ini:2:1:"),
        ("a.env", b"A=1\nB=\"x\n", "a.env:2:1: a quote is never closed"),
        ("b.env", b"A=1\rB=2\r", "b.env:1:4: a line ends in a carriage return alone"),
        ("a.yaml", b"a: 1\nb: caf\xe9\n", "a.yaml:2:7: not UTF-8"),
        ("a.properties", b"a=1\nb=C:\\users\n", "a.properties:2:1: `\\u` needs four"),
    ] {
        repo.write(file, bytes);
        assert_has(&repo.attempt("git unit check").out, &[place]);
        assert_has(&repo.attempt("git config-blame").err, &[place]);
    }
}

#[test]
fn input_past_a_limit_is_refused_and_the_other_files_go_on() {
    let repo = Repo::with_base();
    let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    repo.write("bomb.yaml", format!("a0: &a0 x\n{bomb}"));
    ["deep.yaml", "deep.json"].iter().for_each(|file| repo.write(file, "[".repeat(100_000) + &"]".repeat(100_000)));
    repo.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    repo.write("dots.toml", format!("{}a = 1", "a.".repeat(100_000)));
    repo.write("huge.env", "A=1\n".repeat((16 << 20) + 1));
    let ran = repo.attempt("git config-blame");
    assert_has(
        &ran.err,
        &[
            "bomb.yaml:",
            "aliases expand",
            "deep.yaml:1:",
            "deep.json:1:",
            "deep.toml:1:",
            "dots.toml:1:",
            "limit of 64 MiB",
        ],
    );
    assert_has(&ran.out, &["spec.replicas"]);
}

#[test]
fn an_attribute_overrides_the_name_and_lock_files_are_left_to_git() {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.conf config-format=ini\nraw.yaml -config-format\n");
    repo.write("raw.yaml", "a: [\n");
    repo.write("package-lock.json", "{\"a\": 1}\n");
    let first = repo.commit("base/app.conf", "a = 1\nb = 1\n");
    repo.run("git mv base/app.conf base/web.conf; git commit -qm Move");
    assert_eq!(repo.fields("").iter().map(|it| text(&it["commit"])).collect::<Vec<_>>(), [&*first; 2]);
    assert_has(
        &repo.run("git unit install; git check-attr merge package-lock.json raw.yaml"),
        &["json: merge: unspecified", "yaml: merge: unspecified"],
    );
    repo.run("git unit clone base prod; git switch -qc side");
    repo.edit("base/web.conf", "a = 1", "a = 2");
    repo.run("git switch -q main");
    repo.edit("base/web.conf", "b = 1", "b = 2");
    repo.edit("prod/web.conf", "a = 1", "a = 3");
    repo.run("git merge -q --no-edit side; git unit upgrade prod");
    assert_eq!([repo.read("base/web.conf"), repo.read("prod/web.conf")], ["a = 2\nb = 2\n", "a = 3\nb = 2\n"]);
    assert_eq!(repo.withheld("prod"), ["a"]);
    repo.write(".gitattributes", "*.conf config-format=xml\n");
    repo.refuses("git config-blame", &["config-format=xml", "yaml, json"]);
}

#[test]
fn gits_own_conversions_are_kept() {
    let repo = Repo::new();
    let utf16 = |text: &str| text.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    repo.write(".gitattributes", "*.ini text eol=crlf working-tree-encoding=UTF-16LE\n");
    repo.write("base/a.ini", utf16("a = é\nb = 1\n"));
    repo.run("git config core.autocrlf true");
    repo.commit("base/a.yaml", "a: 1\r\nb: 1\r\n");
    repo.run("git unit clone base prod");
    repo.write("prod/a.ini", utf16("a = ü\nb = 1\n"));
    assert_eq!(repo.field("prod", "a.ini:a")["value"], "ü");
    repo.write("base/a.ini", utf16("a = é\nb = 2\n"));
    repo.edit("base/a.yaml", "b: 1", "b: 2");
    assert_eq!(repo.run("git unit upgrade prod >/dev/null; git status --porcelain"), "");
    assert_eq!(std::fs::read(repo.dir.join("prod/a.ini")).unwrap(), utf16("a = ü\nb = 2\n"));
    assert_eq!(repo.read("prod/a.yaml"), "a: 1\r\nb: 2\r\n");
}

#[test]
fn an_edit_that_no_field_stands_for_is_protected() {
    for (file, base, theirs) in [
        ("a.ini", "x = one\nx = two\n", "x = new\nx = two\n"),
        ("a.yaml", "a.env: |\n  # one\n  A=1\nb: 1\n", "b: 1\n"),
    ] {
        let repo = Repo::new();
        repo.commit(&format!("base/{file}"), base);
        repo.run("git unit clone base prod");
        repo.edit(&format!("prod/{file}"), "one", "mine");
        repo.commit(&format!("base/{file}"), theirs);
        repo.run("git unit upgrade prod");
        assert_eq!(repo.read(&format!("prod/{file}")), base.replace("one", "mine"));
    }
}

#[test]
fn the_table_folds_the_strings_of_a_large_file() {
    let repo = Repo::new();
    repo.commit("big.yaml", format!("a.json: |\n  {{\"inner\": 1}}\n{}", "# Padding\n".repeat(30_000)));
    assert!(!repo.run("git config-blame").contains(".inner"));
    assert_has(&repo.run("git config-blame -o json"), &[".inner"]);
    assert_has(&repo.run("git config-blame 'big.yaml:[\"a.json\"]'"), &[".inner"]);
}

#[test]
fn an_override_in_a_string_outlasts_a_revision_that_is_not_read_by_path() {
    let repo = Repo::new();
    repo.commit(
        "base/c.yaml",
        "kind: ConfigMap\nmetadata: {name: x}\ndata:\n  a.yaml: |\n    a: 1\n    b: 2\n    c: 3\n",
    );
    repo.run("git unit clone base prod");
    repo.edit("prod/c.yaml", "a: 1", "a: 9");
    for (from, to) in [("c: 3", "c: ["), ("a: 1", "a: 2"), ("b: 2", "b: 3"), ("c: [", "c: 4"), ("a: 2", "a: 3")] {
        repo.edit("base/c.yaml", from, to);
        let withheld = repo.json("git unit upgrade prod -o json")["withheld"].as_array().unwrap().len();
        assert_eq!(withheld, usize::from(from != "c: 3"), "{to}");
    }
    assert_has(&repo.read("prod/c.yaml"), &["a: 9\n    b: 3\n    c: 4\n"]);
}
