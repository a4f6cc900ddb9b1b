//! How each dialect is read, merged and written. `real_readers.rs` compares that with the dialects' own programs.

use serde_json::{Value as Json, json};

use crate::support::*;

/// The path and the value of each field of a file.
fn fields_of(name: &str, content: &str) -> Json {
    let repo = Repo::new();
    repo.write(name, content);
    repo.run("git unit check");
    repo.fields(name).iter().map(|field| (text(&field["path"]), field["value"].clone())).collect()
}

/// The result of `merge-file` on the base, ours and theirs, or `None` for a conflict.
fn merged(name: &str, [base, ours, theirs]: [&str; 3]) -> Option<String> {
    let repo = Repo::new();
    for (side, content) in [("base", base), ("ours", ours), ("theirs", theirs)] {
        repo.write(&format!("{side}/{name}"), content);
    }
    let ran = repo.attempt(&format!("git unit merge-file -p ours/{name} base/{name} theirs/{name}"));
    assert!(ran.code < 2, "{}", ran.err);
    (ran.code == 0).then_some(ran.out)
}

/// A repository whose variant `prod` had our version of the file, and has been upgraded to theirs.
pub fn upgraded(name: &str, [base, ours, theirs]: [impl AsRef<[u8]>; 3]) -> Repo {
    let repo = Repo::new();
    repo.commit(&format!("base/{name}"), base);
    repo.run("git unit clone base prod");
    repo.write(&format!("prod/{name}"), ours);
    repo.commit(&format!("base/{name}"), theirs);
    repo.run("git unit upgrade prod");
    repo
}

/// Sets a field in the directory `app`. It returns whether that was done; a refusal must leave everything as it was.
pub fn set(repo: &Repo, address: &str, value: &str) -> bool {
    let before = repo.state();
    let mut command = repo.command(r#"git unit run app set "$ADDRESS" "$VALUE""#);
    let output = command.env("ADDRESS", address).env("VALUE", value).output().unwrap();
    if !output.status.success() {
        assert_has(&String::from_utf8_lossy(&output.stderr), &["reads back"]);
        assert_eq!(repo.state(), before);
    }
    output.status.success()
}

/// The file after one of its fields has been set, or `None` if that is refused.
fn after_setting(name: &str, content: &str, path: &str, value: &str) -> Option<String> {
    let repo = Repo::new();
    repo.commit(&format!("app/{name}"), content);
    set(&repo, &format!("{name}:{path}"), value).then(|| repo.read(&format!("app/{name}")))
}

#[test]
fn an_ini_file_is_read_in_the_dialect_that_its_name_calls_for() {
    for (name, content, fields) in [
        ("a.cfg", "[s]\nurl: pg://h?ssl=on\nLog:Level=x\n", json!({"s.url": "pg://h?ssl=on", "s[\"Log:Level\"]": "x"})),
        ("a.ini", "[s]\ndir = C:\\temp\\\nport = 80\n", json!({"s.dir": "C:\\temp\\", "s.port": "80"})),
        ("tox.ini", "[s]\na = \"x\" ; y\nb = 1\n  c = 2\n", json!({"s.a": "\"x\" ; y", "s.b": "1\nc = 2"})),
        ("php.ini", "a = \"x;y\" ; Note\nb = 1;Note\n", json!({"a": "x;y", "b": "1"})),
        ("php.ini", "extension=curl\nextension=gd\n", json!({"extension[0]": "curl", "extension[1]": "gd"})),
        ("my.cnf", "[s]\na = 'x#y' # Note\nb = x\\ty\n", json!({"s.a": "x#y", "s.b": "x\ty"})),
        (
            "my.cnf",
            "[s]\nbinlog-do-db=a\nbinlog-do-db=b\n",
            json!({"s.binlog-do-db[0]": "a", "s.binlog-do-db[1]": "b"}),
        ),
        ("uwsgi.ini", "[s]\nroute = a\nroute = b\n", json!({"s.route[0]": "a", "s.route[1]": "b"})),
    ] {
        assert_eq!(fields_of(name, content), fields, "{name}: {content}");
    }
}

#[test]
fn properties_and_variables_are_read_as_java_and_compose_read_them() {
    for (name, content, fields) in [
        ("a.properties", "\u{c}a\u{c}=x \nb=\\ud83d\\ude00\n", json!({"a": "x ", "b": "😀"})),
        ("a.properties", "lo\\\n  ng=x\\\\\n# Note\\\nb:=y\n", json!({"long": "x\\", "b": "=y"})),
        (".env", "A: x\nB='it\\'s'\nC='c:\\d\\'\nD = y\n", json!({"A": "x", "B": "it's", "C": "c:\\d\\", "D": "y"})),
        (".env", "A=\"x\\\"\\$y\" # Note\nB='1\n2'\n", json!({"A": "x\"$y", "B": "1\n2"})),
    ] {
        assert_eq!(fields_of(name, content), fields, "{name}: {content}");
    }
}

#[test]
fn a_key_is_a_duplicate_only_where_its_reader_would_lose_or_refuse_it() {
    for (name, content, is_duplicate) in [
        ("a.ini", "[s]\nport=1\nport=2\n", true),
        ("a.ini", "[s]\nPort=1\nport=2\n", false),
        ("a.ini", "[s]\nhosts[]=1\nhosts[]=2\n", false),
        ("setup.cfg", "[s]\nPort=1\nport=2\n", true),
        ("setup.cfg", "[s]\na=1\n[s]\nb=2\n", true),
        ("my.cnf", "[s]\nmax-connections=1\nmax_connections=2\n", true),
        ("a.properties", "a=1\n#---\na=2\n!---\na=3\n", false),
        ("a.properties", "a=1\n #---\na=2\n", true),
        ("a.properties", "a=1\n# Note\n#---\na=2\n", true),
        ("a.properties", "a=1\n#----\na=2\n", true),
    ] {
        let repo = Repo::new();
        repo.write(name, content);
        let ran = repo.attempt("git unit check");
        assert_eq!(ran.out.contains("duplicate key"), is_duplicate, "{content}");
        // In an INI file whose reader is unknown it is only a warning.
        assert_eq!(ran.code == 1, is_duplicate && name != "a.ini", "{content}");
    }
}

#[test]
fn what_only_another_program_can_read_is_no_fault() {
    let repo = Repo::new();
    repo.write(".env.gpg", b"\x8c\x0d\x04\x00\xff");
    repo.write(".env.js", "module.exports = {\n  port: 80,\n};\n");
    repo.write("shell.env", "A=1\nsource other.env\n");
    repo.write("haproxy.cfg", "global\n  maxconn 10\n");
    repo.write("de.properties", b"a=1\nb=Gr\xfc\xdfe\n");
    repo.write("lines.json", "{\"a\": 1}\n{\"a\": 2}\n");
    repo.write("python.json", "{\"a\": NaN}\n");
    repo.write("application.yml", "version: @project.version@\n");
    repo.write("ports.json", "{\"port\": ${PORT}}\n");
    repo.run("git unit check");
    let notes = repo.attempt("git config-blame").err;
    assert_has(&notes, &["de.properties:2:5: not UTF-8", "shell.env:2:1:", "application.yml and 1 more"]);
    assert!(!notes.contains("warning") && !notes.contains(".env."), "{notes}");

    // A placeholder does not excuse a fault elsewhere in the file.
    repo.write("application.yml", "version: @project.version@\nlist: [\n");
    assert_has(&repo.attempt("git unit check").out, &["application.yml:"]);
}

#[test]
fn a_file_in_latin_1_is_upgraded_by_line_and_keeps_its_bytes() {
    let file = |first: u8, last: u8| [b"a=", &[first][..], b"\nb=\xe9\nc=3\nd=", &[last], b"\n"].concat();
    let repo = upgraded("de.properties", [file(b'1', b'1'), file(0xfc, b'1'), file(b'1', 0xdf)]);
    assert_eq!(std::fs::read(repo.dir.join("prod/de.properties")).unwrap(), file(0xfc, 0xdf));
}

#[test]
fn an_upgrade_stops_at_a_file_that_we_could_read_before() {
    let repo = upgraded("a.env", ["A=1\n", "A=2\n", "A=1\nB=1\n"]);
    repo.commit("base/a.env", "A=1\nB 2\n");
    repo.refuses("git unit upgrade prod", &["a.env:2:1"]);
}

#[test]
fn two_spellings_of_one_ini_key_clash() {
    assert_eq!(merged("a.cfg", ["[s]\nu: a?x=1\n", "[s]\nu: b?x=1\n", "[s]\nu: c?x=1\n"]), None);
    for (name, ours, theirs) in [("tox.ini", "Port", "port"), ("a.ini", "Port", "port"), ("my.cnf", "a-b", "a_b")] {
        let (ours, theirs) = (format!("[s]\n{ours}=1\nx=1\ny=1\n"), format!("[s]\nx=1\ny=1\n{theirs}=2\n"));
        assert_eq!(merged(name, ["[s]\nx=1\ny=1\n", &ours, &theirs]), None, "{name}");
    }
}

#[test]
fn each_line_of_a_repeatable_key_is_merged() {
    let sides = ["extension=a\nextension=b\n", "extension=b\n", "extension=a\nextension=b\nextension=c\n"];
    assert_eq!(merged("php.ini", sides).unwrap(), "extension=b\nextension=c\n");
    assert_eq!(upgraded("php.ini", sides).read("prod/php.ini"), "extension=b\nextension=c\n");

    // Two new lines may be two versions of one setting.
    assert_eq!(merged("uwsgi.ini", ["env=A=1\n", "env=A=1\nenv=B=1\n", "env=A=1\nenv=B=2\n"]), None);

    let sides = ["extension=a\nextension=b\n", "extension=x\nextension=b\n", "extension=y\nextension=b\nextension=c\n"];
    assert_eq!(merged("php.ini", sides), None);
    assert_eq!(upgraded("php.ini", sides).read("prod/php.ini"), "extension=x\nextension=b\nextension=c\n");
}

#[test]
fn springs_documents_are_merged_each_on_its_own() {
    let profile = |name: &str, lines: &str| format!("spring.config.activate.on-profile={name}\nport=1\n{lines}");
    let file = |dev: &str, prod: &str| format!("a=1\n#---\n{}!---\n{}", profile("dev", dev), profile("prod", prod));
    let sides = [file("", ""), file("pool=7\n", ""), file("", "pool=8\n")];
    let both = file("pool=7\n", "pool=8\n");
    assert_eq!(merged("application.properties", sides.each_ref().map(String::as_str)).unwrap(), both);

    // Upstream puts a new profile first, and drops the one that we did not touch.
    let theirs = format!("a=1\n#---\n{}#---\n{}", profile("test", ""), profile("dev", "pool=9\nb=1\n"));
    let repo = upgraded("application.properties", [file("", ""), file("pool=7\n", ""), theirs.clone()]);
    assert_eq!(repo.read("prod/application.properties"), theirs.replace("pool=9", "pool=7"));
}

#[test]
fn a_value_is_written_as_its_dialect_needs_it() {
    for (name, before, value, after) in [
        ("a.properties", "k=x\n", "Grüße 😀", Some("k=Gr\\u00fc\\u00dfe \\ud83d\\ude00\n")),
        ("a.properties", "k x\n", "=c:\\d ", Some("k \\=c:\\\\d\\u0020\n")),
        ("a.properties", "k=\"x\"\n", "y", Some("k=y\n")),
        ("a.env", "k=x y\n", "a b", Some("k=a b\n")),
        ("a.env", "export k=x\n", "a b", Some("export k=\"a b\"\n")),
        ("a.env", "k=\"x\"\n", "c:\\", Some("k=c:\\\n")),
        ("a.env", "k=x\n", "a #b", Some("k=\"a #b\"\n")),
        ("a.env", "k=\"x\"\n", "pa$word", Some("k='pa$word'\n")),
        ("a.env", "k=$HOME/x\n", "$HOME/y", Some("k=$HOME/y\n")),
        ("a.ini", "k = C:\\temp\\\nport = 80\n", "D:\\data", Some("k = D:\\data\nport = 80\n")),
        ("a.ini", "k = \"x\"\n", "a ; b", Some("k = \"a ; b\"\n")),
        // Some readers would take new quotes for a part of the value, and others would cut the value without them.
        ("a.ini", "k = x\n", "a ; b", None),
        ("tox.ini", "k = \"x\"\n", "a ; b", Some("k = a ; b\n")),
        ("tox.ini", "k = x\n", " a", None),
        ("php.ini", "k = x\n", "a;b", Some("k = \"a;b\"\n")),
        ("php.ini", "k = E_ALL\n", "E_ALL & ~E_NOTICE", Some("k = E_ALL & ~E_NOTICE\n")),
        ("my.cnf", "k = x\n", "a#\\b", Some("k = \"a#\\\\b\"\n")),
    ] {
        assert_eq!(after_setting(name, before, "k", value).as_deref(), after, "{name}: {before}");
    }
    assert_eq!(after_setting("my.cnf", "[s]\na-b-c-d-e-f-g-h = 1\n", "s.a_b_c_d_e_f_g_h", "2"), None);
}

#[test]
fn quotes_are_data_in_a_file_that_kustomize_reads() {
    let repo = Repo::new();
    repo.commit("app/env/a.env", "A=\"x\" # y\n");
    assert_eq!(repo.field("app", "env/a.env:A")["value"], "x");
    repo.commit("app/kustomization.yaml", "secretGenerator:\n- name: s\n  envs: [./env/a.env]\n");
    assert_eq!(repo.field("app --show-secrets", "env/a.env:A")["value"], "\"x\" # y");
    assert!(set(&repo, "env/a.env:A", "a #b"));
    assert_eq!(repo.read("app/env/a.env"), "A=a #b\n");
    assert!(!set(&repo, "env/a.env:A", "a\nB=b"));
}

#[test]
fn an_attribute_names_a_dialect() {
    let repo = Repo::new();
    repo.write(".gitattributes", "a.* config-format=ini-python\nb.env config-format=env-raw\n");
    repo.write("a.ini", "[s]\nk = \"x\"\n");
    repo.write("b.env", "k=\"x\"\n");
    let values: Vec<Json> = repo.fields("").iter().map(|field| field["value"].clone()).collect();
    assert_eq!(values, ["\"x\"", "\"x\""]);
}

const ANCHORS: &str = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: &c {w: 3}\nd: &d {v: 4}\n";

/// A file with the [`ANCHORS`], and a map `job` with these lines.
fn job(lines: &[&str]) -> String {
    format!("{ANCHORS}job:\n  {}\n", lines.join("\n  "))
}

#[test]
fn every_merge_key_of_a_map_counts() {
    let fields = fields_of("ci.yml", &job(&["<<: *a", "<<: *b"]));
    assert_eq!([&fields["job.x"], &fields["job.y"], &fields["job.z"]], [1, 2, 2]);

    let sides = [job(&["<<: *a"]), job(&["<<: *c"]), job(&["<<: *a", "<<: *b"])];
    assert_eq!(upgraded("ci.yml", sides).read("prod/ci.yml"), job(&["<<: *c", "<<: *b"]));

    let sides = [job(&["<<: *a", "<<: *b"]), job(&["<<: *c", "<<: *b"]), job(&["<<: *d", "<<: *b"])];
    assert_eq!(merged("ci.yml", sides.each_ref().map(String::as_str)), None);
    assert_eq!(upgraded("ci.yml", sides).read("prod/ci.yml"), job(&["<<: *c", "<<: *b"]));

    let sides = [job(&["<<: *a", "<<: *b"]), job(&["<<: *a", "<<: *b", "n: 1"]), job(&["<<: *d", "<<: *b"])];
    assert_eq!(upgraded("ci.yml", sides).read("prod/ci.yml"), job(&["<<: *d", "<<: *b", "n: 1"]));
}

#[test]
fn a_key_that_one_side_set_lands_below_the_other_sides_merge_key() {
    let base = job(&["m: 1", "n: 1", "o: 1"]);
    let with_key = job(&["m: 1", "x: 5", "n: 1", "o: 1"]);
    let with_merge_key = job(&["m: 1", "n: 1", "o: 1", "<<: *a"]);
    let both = job(&["m: 1", "n: 1", "o: 1", "<<: *a", "x: 5"]);
    for (ours, theirs) in [(&with_key, &with_merge_key), (&with_merge_key, &with_key)] {
        assert_eq!(merged("values.yaml", [&base, ours, theirs]).unwrap(), both);
        assert_eq!(upgraded("values.yaml", [&base, ours, theirs]).read("prod/values.yaml"), both);
    }
    // A key stays above the `<<` if its own side has it there.
    let sides = [job(&["x: 2", "<<: *a"]), job(&["x: 5", "<<: *a"]), job(&["x: 2", "<<: *a", "n: 1"])];
    assert_eq!(upgraded("values.yaml", sides).read("prod/values.yaml"), job(&["x: 5", "<<: *a", "n: 1"]));
}

#[test]
fn layers_warn_of_a_key_that_helm_takes_from_a_merge_key() {
    let repo = Repo::new();
    repo.write("values.yaml", job(&["<<: *a", "x: 5"]));
    repo.commit("prod.yaml", job(&["x: 5", "y: 1", "<<: *a"]));
    let warnings = repo.attempt("git config-blame --layers values.yaml prod.yaml").err;
    assert_has(&warnings, &["prod.yaml:6: Helm takes `x` from the `<<` below it"]);
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
}

#[test]
fn the_comments_of_an_empty_file_stay_on_top_when_it_is_filled() {
    for (name, content) in [("a.yaml", "---\nkind: Namespace\n"), ("a.env", "A=1\n"), ("a.ini", "[s]\na = 1\n")] {
        let repo = upgraded(name, ["", "# Ours\n", content]);
        assert_eq!(repo.read(&format!("prod/{name}")), format!("# Ours\n{content}"));
    }
}

#[test]
fn a_merge_of_strict_json_with_commas_that_start_lines_is_strict_json() {
    let with_keys = |keys: &[&str]| keys.iter().map(|key| format!("\"{key}\": 0")).collect::<Vec<_>>();
    let layouts = [("{ ", "\n, ", "\n}\n"), ("{", "\n,", "}\n"), ("{\n  ", ",\n  ", "\n}\n")];
    for (our_layout, their_layout) in itertools::iproduct!(layouts, layouts) {
        let file = |(open, comma, close), keys: &[&str]| format!("{open}{}{close}", with_keys(keys).join(comma));
        let base = file(layouts[1], &["a", "b", "c", "d"]);
        let (ours, theirs) = (file(our_layout, &["a", "c", "d"]), file(their_layout, &["a", "b", "c"]));
        if let Some(result) = merged("a.json", [&base, &ours, &theirs]) {
            assert_eq!(serde_json::from_str::<Json>(&result).ok(), Some(json!({"a": 0, "c": 0})), "{result}");
        }
        let result = upgraded("a.json", [&base, &ours, &theirs]).read("prod/a.json");
        assert!(serde_json::from_str::<Json>(&result).is_ok_and(|data| data.get("b").is_none()), "{result}");
    }
}
