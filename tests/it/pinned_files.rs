//! What a pin knows of its value, and pins on whole files and on files that move.

use crate::support::*;

const TEXTS: [(&str, &str); 4] = [
    ("site.conf", "region = \"eu\"\nzone = \"a\"\ncount = 3\nsize = \"v1\"\n"),
    ("templates/web.yaml", "{{- if .Values.on }}\nkind: Pod\nname: web\nimage: v1\n{{- end }}\n"),
    ("logo.png", "\0\0v1"),
    ("values.yaml", "region: eu\nzone: a\ncount: 3\nsize: v1\n"),
];

fn with_pinned_file(file: &str, text: &str, flags: &str) -> Repo {
    let repo = Repo::with_base();
    repo.commit(&format!("base/{file}"), text);
    let said =
        repo.run(&format!("git unit clone base prod; git unit set-protection prod --protect {file} {flags} 2>&1"));
    assert!(!said.contains("warning"), "{said}");
    repo
}

#[test]
fn a_whole_file_is_held_until_its_pin_expires() {
    for (file, text) in TEXTS {
        let repo = with_pinned_file(file, text, "--until 2999-01-01");
        for (from, to) in [("v1", "v2"), ("v2", "v3")] {
            repo.edit(&format!("base/{file}"), from, to);
            repo.run("git unit upgrade prod");
            assert_eq!(repo.read(&format!("prod/{file}")), text);
        }
        repo.edit("prod/Unitfile", "2999", "2001");
        repo.run("git unit upgrade prod");
        assert_eq!((repo.read(&format!("prod/{file}")), repo.withheld("prod").len()), (text.replace("v1", "v3"), 0));
    }
}

#[test]
fn a_pin_follows_a_file_that_either_side_moves() {
    for ((file, text), mover) in TEXTS.into_iter().flat_map(|case| [(case, "base"), (case, "prod")]) {
        let repo = with_pinned_file(file, text, "");
        let moved = file.replace('.', "-moved.");
        repo.run(&format!("git unit install; git mv {mover}/{file} {mover}/{moved}; git commit -qm Move"));
        let theirs = format!("base/{}", if mover == "base" { &moved } else { file });
        repo.edit("base/app.yaml", "app:1", "app:2");
        repo.run("git unit upgrade prod");
        repo.edit(&theirs, "v1", "v2");
        repo.run("git unit upgrade prod");
        assert_eq!(repo.read(&format!("prod/{moved}")), text, "{file} {mover}");
        assert_has(&repo.read("prod/Unitfile"), &[&moved]);
    }
}

#[test]
fn a_pin_follows_a_file_that_we_had_moved_before() {
    let repo = Repo::new();
    repo.commit("base/values.yaml", TEXTS[3].1);
    repo.run("git unit clone base prod; git unit install; git mv prod/values.yaml prod/a.yaml; git commit -qm Move");
    repo.run("git unit set-protection prod --protect a.yaml:size; git mv prod/a.yaml prod/b.yaml; git commit -qm Move");
    repo.edit("base/values.yaml", "v1", "v2");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/b.yaml"), TEXTS[3].1);
    assert_has(&repo.read("prod/Unitfile"), &["b.yaml:size"]);
}

#[test]
fn an_object_that_leaves_a_pinned_file_stays_pinned() {
    let repo = Repo::with_prod();
    repo.run("git unit set-protection prod --protect app.yaml");
    let (deployment, service) = APP.split_once("---\n").unwrap();
    repo.write("base/app.yaml", deployment);
    repo.commit("base/service.yaml", service);
    repo.run("git unit upgrade prod");
    repo.edit("base/service.yaml", "port: 80", "port: 81");
    repo.run("git unit upgrade prod; ! grep -q 'port: 81' prod/*.yaml");
}

#[test]
fn a_file_without_fields_is_pinned_whole_or_not_at_all() {
    let repo = with_pinned_file("templates/web.yaml", TEXTS[1].1, "");
    repo.refuses("git unit set-protection prod --protect templates/web.yaml:4", &["--protect templates/web.yaml"]);
    repo.commit("prod/templates/notes.txt", "Hello\n");
    repo.run("git unit set-protection prod --unprotect templates/web.yaml --protect templates");
    repo.refuses("git unit set-protection prod --unprotect templates/web.yaml", &["covers"]);
}

#[test]
fn a_pin_knows_its_value_but_no_secret() {
    let repo = Repo::with_prod();
    repo.commit("prod/values.yaml", "password: hunter2\n");
    repo.run("git unit set-protection prod --protect 'Service/*'");
    assert_has(&repo.read("prod/Unitfile"), &["version: 1"]);
    repo.run(&format!("git unit set-protection prod --protect '{IMAGE}' values.yaml:password"));
    assert_has(&repo.read("prod/Unitfile"), &["version: 2", "app:1", "(hidden)"]);
    assert!(!repo.read("prod/Unitfile").contains("hunter2"));
    repo.edit("prod/app.yaml", "app:1", "app:ours");
    assert_has(&repo.run("git unit status prod 2>&1"), &["has changed since it was pinned at app:1"]);
    repo.run(&format!("git unit set-protection prod --protect '{IMAGE}'"));
    assert_eq!(repo.json("git unit status prod -o json")["warnings"], serde_json::json!([]));
    repo.run(&format!("git unit set-protection prod --unprotect '{IMAGE}' values.yaml:password"));
    assert_has(&repo.read("prod/Unitfile"), &["version: 1"]);
}

#[test]
fn a_diff_marks_what_is_pinned() {
    let repo = with_pinned_file("site.conf", TEXTS[0].1, "--reason Audited");
    repo.run(&format!("git unit set-protection prod --protect {REPLICAS} --reason Sized"));
    repo.write("prod/app.yaml", APP.replace("replicas: 2", "replicas: 3").replace("app:1", "app:2"));
    repo.replace("prod/site.conf", "v1", "v2");
    for sides in ["", "base prod", "prod base"] {
        assert_has(&repo.run(&format!("git unit diff {sides}")), &["(pinned: Sized)", "site.conf  (pinned: Audited)"]);
    }
    assert_has(&repo.run("git unit diff -o markdown"), &["| `3` | `pinned: Sized` |", "`pinned: Audited`"]);
    let diff = repo.json("git unit diff -o json");
    let reasons: Vec<_> = diff["changes"].as_array().unwrap().iter().map(|own| text(&own["pin"]["reason"])).collect();
    assert_eq!(reasons, ["Sized", "null"]);
    assert_eq!(diff["pinned_files"]["prod/site.conf"]["reason"], "Audited");
}
