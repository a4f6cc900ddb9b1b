//! `git config-blame --layers`. `layers_like_helm.rs` compares it with the real Helm.

use serde_json::{Value as Json, json};

use crate::support::*;

/// One list of the JSON, as `path=value` in the order printed.
fn listed(layers: &Json, list: &str) -> String {
    let rows = layers[list].as_array().unwrap().iter().map(|row| format!("{}={}", text(&row["path"]), row["value"]));
    rows.collect::<Vec<_>>().join(" ")
}

fn layers(repo: &Repo, args: &str) -> Json {
    repo.json(&format!("git config-blame -o json --layers {args}"))
}

/// A chart that has these dependencies, and the subchart `db` in a directory.
fn umbrella(dependencies: &str) -> Repo {
    let repo = Repo::new();
    repo.write(
        "app/Chart.yaml",
        format!("apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{dependencies}]\n"),
    );
    repo.write("app/values.yaml", "# An umbrella chart.\n");
    repo.write("app/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    repo.commit("app/charts/db/values.yaml", "size: 1\nuser: a\n");
    repo
}

#[test]
fn helms_layers_show_what_wins() {
    let repo = Repo::new();
    repo.commit(
        "values.yaml",
        "image: {tag: 1, pull: always}\nold: 1\nlist: [a, b]\nprobe: {path: /}\nlabels: {}\nkeep: {a: 1}\n",
    );
    let prod = repo.commit(
        "prod.yaml",
        "image: {tag: 2, pull: always}\nold: 2\nlist: [c]\nprobe: null\nlabels: {x: y}\nkeep: {}\n",
    );
    let dropped = repo.edit("values.yaml", "old: 1\n", "");
    let layers = repo.json("git config-blame --layers values.yaml prod.yaml -o json");
    let list = |name: &str| {
        layers[name]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{}:{}", text(&it["file"]), text(&it["path"])))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        list("fields"),
        "values.yaml:keep.a prod.yaml:image.tag prod.yaml:image.pull prod.yaml:old prod.yaml:list[0] prod.yaml:labels.x"
    );
    assert_eq!(
        [list("removed"), list("orphaned"), list("redundant")],
        ["prod.yaml:probe", "prod.yaml:old", "prod.yaml:image.pull"]
    );
    assert_eq!(layers["fields"][1]["commit"], prod);
    assert_has(
        &repo.run("git config-blame --layers values.yaml prod.yaml"),
        &[&format!("dropped old in {}", &dropped[..7])],
    );
    repo.refuses("git config-blame --layers values.yaml nothing.yaml", &["nothing.yaml is not a file"]);
}

#[test]
fn a_null_that_a_later_layer_replaces_removes_no_default() {
    let repo = Repo::new();
    repo.write("values.yaml", "limits: {cpu: 1, memory: 2}\n");
    repo.write("common.yaml", "limits: null\n");
    repo.commit("prod.yaml", "limits: {cpu: 5}\n");
    let fields = repo.fields("--layers values.yaml common.yaml prod.yaml");
    let rows = fields.iter().map(|it| format!("{} {}", text(&it["path"]), it["value"]));
    assert_eq!(rows.collect::<Vec<_>>(), ["limits.memory 2", "limits.cpu 5"]);
}

#[test]
fn each_value_says_where_it_is_set_and_what_it_hides() {
    let repo = Repo::new();
    repo.write("values.yaml", "replicas: 1\nhosts:\n  - a\n  - b\n");
    repo.write("common.yaml", "# All stages.\nreplicas: 2\n");
    repo.commit("prod.yaml", "hosts: [c]\nreplicas: 3\n");
    let fields = repo.fields("--layers values.yaml common.yaml prod.yaml");
    assert_eq!(fields[0]["shadows"], json!([{"file": "values.yaml", "line": 2, "value": ["a", "b"]}]));
    assert_eq!(fields[1]["set_at"], json!([{"file": "prod.yaml", "line": 2}]));
    assert_eq!(
        fields[1]["shadows"],
        json!([{"file": "common.yaml", "line": 2, "value": 2}, {"file": "values.yaml", "line": 1, "value": 1}])
    );
    let table = repo.run("git config-blame --layers values.yaml common.yaml prod.yaml");
    assert_has(&table, &["← set at prod.yaml:2\n      hides 2 at common.yaml:2\n      hides 1 at values.yaml:1\n"]);
}

#[test]
fn the_table_fits_the_terminal() {
    let repo = Repo::new();
    let defaults = format!("{}values.yaml", "long-directory/".repeat(6));
    let values = |word: &str| format!("a: 1\nb: 1\nc: 1\n{}: {}\n", "key".repeat(20), word.repeat(40));
    repo.write(&defaults, values("old"));
    repo.commit("prod.yaml", values("new"));
    for columns in [80, 160] {
        let table = repo.run(&format!("COLUMNS={columns} git config-blame --layers {defaults} prod.yaml"));
        assert_has(&table, &["line 4", "/values.yaml:4\n"]);
        assert!(table.lines().all(|line| line.chars().count() <= columns), "{table}");
    }
}

#[test]
fn secrets_are_masked_in_shadows_and_under_other_paths() {
    let repo = umbrella("{name: db, version: 1.0.0}");
    repo.write(
        ".unitconfig",
        "secrets:\n  hide:\n    addresses: ['app/charts/db/values.yaml:seed', 'prod.yaml:global.pin']\n",
    );
    repo.write(
        "app/charts/db/values.yaml",
        "password: hunter-1\nseed: hunter-2\nurl: https://me:hunter-3@example.com\n",
    );
    repo.commit("prod.yaml", "db: {password: hunter-4, url: none}\nglobal: {pin: hunter-5}\n");
    let command = "git config-blame --layers app/values.yaml prod.yaml";
    let (table, data) = (repo.run(command), repo.run(&format!("{command} -o json")));
    assert!(!table.contains("hunter"), "{table}");
    assert!(["hunter-2", "hunter-3", "hunter-5"].iter().all(|secret| !data.contains(secret)), "{data}");
    assert_has(&repo.run(&format!("{command} --show-secrets")), &["hides hunter-1", "hunter-2", "hunter-3"]);
}

#[test]
fn a_merge_key_replaces_the_keys_above_it() {
    let repo = Repo::new();
    repo.write("values.yaml", "{}\n");
    let anchor =
        repo.commit("prod.yaml", "base: &base\n  r: 1\nweb:\n  r: 4\n  <<: *base\napi:\n  <<: *base\n  r: 4\n");
    repo.edit("prod.yaml", "r: 4", "r: 5");
    let layers = layers(&repo, "values.yaml prod.yaml");
    assert_eq!(listed(&layers, "fields"), "base.r=1 web.r=1 api.r=5");
    let web = &layers["fields"][1];
    assert_eq!([&web["line"], &web["commit"], &web["shadows"][0]["line"]], [&json!(2), &json!(anchor), &json!(4)]);
}

#[test]
fn files_are_read_as_helm_reads_them() {
    let repo = Repo::new();
    repo.write("values.yaml", "unset:\nm: {a: 1, unset: ~}\n");
    repo.write("empty.yaml", "");
    repo.commit(
        "prod.yaml",
        "\u{feff}m: {b: yes}\r\nk: 1\r\nk: 1.10\r\n---\r\n~\r\n---\r\nm: {on: 0644, c: 'no'}\r\nnew: null",
    );
    let layers = layers(&repo, "values.yaml empty.yaml prod.yaml");
    assert_eq!(listed(&layers, "fields"), r#"m.a=1 m.b=true k=1.1 m.true=420 m.c="no" new=null"#);
    assert!(layers["fields"].as_array().unwrap().iter().all(|field| field["commit"] == repo.head()));
    for (content, cause) in [("- a", "not a map"), ("a: .inf", "not finite"), ("~: 1", "null"), ("<<: 1", "`<<`")] {
        repo.write("prod.yaml", content);
        repo.refuses("git config-blame --layers values.yaml prod.yaml", &["prod.yaml:1", cause]);
    }
}

#[test]
fn a_string_that_holds_configuration_has_a_commit_for_each_field() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", "app.yaml: |\n  a: 1\n  b: 1\n");
    let second = repo.edit("values.yaml", "b: 1", "b: 2");
    let fields = repo.fields("--layers values.yaml");
    let rows = fields.iter().map(|field| (text(&field["line"]), text(&field["commit"])));
    assert_eq!(rows.collect::<Vec<_>>(), [("2".to_owned(), first), ("3".to_owned(), second)]);
}

#[test]
fn subcharts_have_defaults_under_their_aliases() {
    let repo = umbrella("{name: db, version: 1.0.0, alias: main}, {name: db, version: 1.0.0, alias: spare}");
    let changed = repo.edit("app/charts/db/values.yaml", "size: 1", "size: 2");
    repo.commit("prod.yaml", "main: {user: b, usr: b}\nspare: {size: 2, user: null}\ndb: {size: 3}\n");
    let layers = layers(&repo, "app/values.yaml prod.yaml");
    assert_eq!(listed(&layers, "fields"), r#"main.size=2 main.user="b" main.usr="b" spare.size=2 db.size=3"#);
    assert_eq!(listed(&layers, "orphaned"), r#"main.usr="b" db.size=3"#);
    assert_eq!([listed(&layers, "redundant"), listed(&layers, "removed")], ["spare.size=2", "spare.user=null"]);
    assert_eq!([&layers["fields"][0]["file"], &layers["fields"][0]["commit"]], ["app/charts/db/values.yaml", &changed]);
}

#[test]
fn conditions_and_tags_turn_subcharts_off() {
    let repo = umbrella("{name: db, version: 1.0.0, condition: db.enabled, tags: [data]}");
    for (overrides, is_on) in [
        ("db: {user: b}", true),
        ("db: {enabled: false, user: b}", false),
        ("tags: {data: no}", false),
        ("{tags: {data: false}, db: {enabled: true}}", true),
    ] {
        repo.write("prod.yaml", overrides);
        let layers = layers(&repo, "app/values.yaml prod.yaml");
        assert_eq!(listed(&layers, "fields").contains("db.size=1"), is_on, "{overrides}");
        assert_eq!(listed(&layers, "orphaned"), "", "{overrides}");
    }
    repo.write("prod.yaml", "db: false\n");
    repo.refuses("git config-blame --layers app/values.yaml prod.yaml", &["prod.yaml:1", "subchart db are not a map"]);
}

#[test]
fn globals_go_down_and_imports_come_up() {
    let repo = umbrella("{name: db, version: 1.0.0, import-values: [{child: net, parent: link}]}");
    repo.write("app/charts/db/values.yaml", "global: {zone: a}\nnet: {port: 1, host: h}\n");
    repo.commit("prod.yaml", "global: {zone: b, zon: b}\nlink: {port: 2}\n");
    let layers = layers(&repo, "app/values.yaml prod.yaml");
    assert_has(
        &listed(&layers, "fields"),
        &[r#"db.global.zone="b""#, r#"link.host="h""#, "link.port=2", "db.net.port=1"],
    );
    assert_eq!(listed(&layers, "orphaned"), r#"global.zon="b""#);
}

#[test]
fn packaged_subcharts_are_read_whether_or_not_git_has_them() {
    let repo = umbrella("{name: db, version: 1.0.0}");
    repo.write("prod.yaml", "db: {user: b}\n");
    repo.run("cd app/charts; tar czf db-1.0.0.tgz db; rm -r db");
    let vendored = repo.commit_as("Tester");
    let size = || repo.fields("--layers app/values.yaml prod.yaml db.size").remove(0);
    assert_eq!([&size()["file"], &size()["commit"]], ["app/charts/db-1.0.0.tgz/db/values.yaml", &vendored]);

    repo.run("git rm -q --cached app/charts/db-1.0.0.tgz");
    repo.commit(".gitignore", "*.tgz\n");
    assert_eq!([&size()["value"], &size()["commit"]], [&json!(1), &Json::Null]);

    repo.write("app/charts/db-1.0.0.tgz", "not an archive");
    let ran = repo.attempt("git config-blame --layers app/values.yaml prod.yaml -o json");
    assert_has(&ran.err, &["db-1.0.0.tgz is left out", "helm dependency build"]);
    assert_eq!(listed(&serde_json::from_str(&ran.out).unwrap(), "orphaned"), "");
}

#[test]
fn an_address_selects_values() {
    let repo = Repo::new();
    repo.write("image/README.md", "");
    repo.write("values.yaml", "image: {tag: 1, pull: always}\nreplicas: 1\n");
    repo.commit("prod.yaml", "image:\n  tag: 2\n");
    repo.edit("prod.yaml", "2", "3");
    for (before, after, expected) in [
        ("image.tag", "", "image.tag=3"),
        ("", "image.tag", "image.tag=3"),
        ("", "values.yaml:image.tag", "image.tag=3"),
        ("prod.yaml:2", "", "image.tag=3"),
        ("HEAD~ '*.tag'", "", "image.tag=2"),
        ("image", "", r#"image.pull="always" image.tag=3"#),
        ("", "image", r#"image.pull="always" image.tag=3"#),
    ] {
        let layers = repo.json(&format!("git config-blame -o json {before} --layers values.yaml prod.yaml {after}"));
        assert_eq!(listed(&layers, "fields"), expected, "{before} {after}");
    }
    repo.refuses("git config-blame --layers values.yaml prod.yaml image.tg", &["`image.tg`", "image.tag"]);
}

#[test]
fn defaults_may_come_from_outside_the_repository() {
    let repo = Repo::new();
    repo.write("../defaults", "a: 1\nb: 1\n");
    let prod = repo.commit("envs/prod.yaml", "b: 2\n");
    for (command, name) in [
        ("git config-blame --layers ../../defaults prod.yaml", "../../defaults"),
        ("cat ../../defaults | git config-blame --layers /dev/stdin prod.yaml", "/dev/stdin"),
        ("cat ../../defaults | git config-blame --layers - prod.yaml", "-"),
    ] {
        let fields = &repo.json(&format!("cd envs; {command} -o json"))["fields"];
        assert_eq!([&fields[0]["file"], &fields[0]["commit"]], [&json!(name), &Json::Null]);
        assert_eq!([&fields[1]["shadows"][0]["file"], &fields[1]["commit"]], [name, &prod]);
        assert_has(&repo.run(&format!("cd envs; {command}")), &[&format!("\n{name}  (outside the"), "(no commit)"]);
    }
    assert_has(&repo.attempt("true | git config-blame --layers - envs/prod.yaml").err, &["- is empty"]);
    repo.refuses("git config-blame --layers ../nothing.yaml envs/prod.yaml", &["cannot read ../nothing.yaml"]);
}
