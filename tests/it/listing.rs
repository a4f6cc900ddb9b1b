//! How changes are listed: nothing is hidden, and what is long or repeated is shortened.

use crate::support::*;

/// A repository in which `a.yaml` has been edited.
fn edited(old: &str, new: &str) -> Repo {
    let repo = Repo::new();
    repo.commit("a.yaml", old);
    repo.write("a.yaml", new);
    repo
}

/// A key whose value is a text of these lines.
fn script(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold("script: |\n".to_owned(), |all, line| all + "  " + line.as_ref() + "\n")
}

#[track_caller]
fn assert_lacks(text: &str, word: &str) {
    assert!(!text.contains(word), "`{word}` is in:\n{text}");
}

#[test]
fn every_changed_line_of_a_text_is_shown() {
    let old = script(["pull 1.0", "a", "b", "c", "d", "limit 1Gi"]);
    let repo = edited(&old, &old.replace("1.0", "1.1").replace("1Gi", "256Mi"));
    let rows = "    ~ script\n        1 - pull 1.0\n        1 + pull 1.1\n        2   a\n        5   d\n        6 - limit 1Gi\n        6 + limit 256Mi\n";
    assert_has(&repo.run("git unit diff"), &[rows]);
    let row = "| `script` | 1: `pull 1.0`<br>6: `limit 1Gi` | 1: `pull 1.1`<br>6: `limit 256Mi` |";
    assert_has(&repo.run("git unit diff -o markdown"), &[row]);
}

#[test]
fn a_rendered_diff_shows_every_changed_line() {
    let old = format!("apiVersion: v1\nkind: Job\nmetadata: {{name: a}}\n{}", script(["pull 1.0", "limit 1Gi"]));
    let repo = edited(&old, &old.replace("1.0", "1.1").replace("1Gi", "256Mi"));
    for format in ["text", "markdown"] {
        let listed = repo.run(&format!("git unit diff --render-with 'cat a.yaml' -o {format} ."));
        assert_has(&listed, &["pull 1.0", "pull 1.1", "limit 1Gi", "limit 256Mi"]);
    }
}

#[test]
fn lines_that_are_left_out_are_counted() {
    let text = |word: &str| script((1..=100).map(|number| format!("{word} {number}")));
    let repo = edited(&text("old"), &text("new"));
    for format in ["text", "markdown"] {
        let brief = repo.run(&format!("git unit diff -o {format}"));
        assert_has(&brief, &["old 30", "new 30", "… and 140 more changed lines, which --verbose shows"]);
        let full = repo.run(&format!("git unit diff -o {format} --verbose"));
        assert_has(&full, &["old 100", "new 100"]);
        assert_lacks(&full, "more changed");
    }
}

#[test]
fn different_values_never_look_the_same() {
    for (old, new, shown) in [
        ("1", "'1'", "1 → \"1\""),
        ("x", "'x '", "x → \"x \""),
        ("x", "\"x\\n\"", "x → \"x\\n\""),
        ("null", "''", "null → \"\""),
        ("[]", "'[]'", "[] → \"[]\""),
        ("x", "!Ref x", "x → !Ref x"),
        ("a b", "\"a\\u00a0b\"", "a b → \"a\\u{a0}b\""),
        ("'a\\tb'", "\"a\\tb\"", "a\\tb → \"a\\tb\""),
        ("\"a\\nb\\n\"", "\"a\\nb\"", "2 + b  (no line feed at the end)"),
        ("\"a\\nb\\n\"", "\"a  \\nb\\n\"", "1 + a␠␠"),
        ("\"a\\nb\\n\"", "\"a\\r\\nb\\n\"", "1 + a\\r"),
        ("none", "{cpu: 1}", "was none"),
        ("!A {x: 1}", "!B {x: 2}", "!A {x: 1} → !B {x: 2}"),
    ] {
        assert_has(&edited(&format!("k: {old}\n"), &format!("k: {new}\n")).run("git unit diff"), &[shown]);
    }
}

#[test]
fn a_long_line_keeps_each_place_at_which_it_differs() {
    let line = |one: &str, two: &str| format!("k: {0}{one} {0}{two} {0}\n", "word ".repeat(100));
    let repo = edited(&line("north", "left"), &line("south", "right"));
    for format in ["text", "markdown"] {
        let listed = repo.run(&format!("git unit diff -o {format}"));
        assert_has(&listed, &["north", "south", "left", "right", "…"]);
        assert!(listed.len() < 700, "{listed}");
    }
    assert_lacks(&repo.run("git unit diff --verbose"), "…");
}

#[test]
fn a_changed_secret_is_told_without_being_shown() {
    let file = |secret: &str| format!("password: {secret}\n{}", script([format!("token={secret}"), "run".into()]));
    let listed = edited(&file("hunter1"), &file("hunter2")).run("git unit diff");
    assert_has(&listed, &["(hidden) → (hidden) (another value)", "1 - token=(hidden)", "1 + token=(hidden)"]);
    assert_lacks(&listed, "hunter");
}

#[test]
fn digests_are_shortened_as_far_as_they_still_differ() {
    let image = |start: &str| format!("image: app@sha256:{start:0<64}\n");
    let repo = edited(&image("ab"), &image("cd"));
    assert_has(&repo.run("git unit diff"), &["app@sha256:ab0000000000… → app@sha256:cd0000000000…"]);
    assert_has(&repo.run("git unit diff --verbose"), &[&format!("{:0<64}", "cd")]);
    repo.write("a.yaml", image("ab0000000000007"));
    assert_has(&repo.run("git unit diff"), &["sha256:ab0000000000000… → app@sha256:ab0000000000007…"]);
}

#[test]
fn long_values_are_stacked() {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "app:1", "registry.example.com/shop/app:1-patched");
    repo.edit("base/app.yaml", "app:1", "registry.example.com/shop/app:2");
    let stacked = "(override)\n        ours  registry.example.com/shop/app:1-patched\n        was   app:1\n        now   registry.example.com/shop/app:2\n";
    assert_has(&repo.run("COLUMNS=80 git unit upgrade prod --dry-run"), &[stacked]);
    assert_has(&repo.run("COLUMNS=160 git unit upgrade prod --dry-run"), &["; theirs app:1 → registry"]);
}

#[test]
fn a_withheld_text_shows_each_sides_edit_and_the_part_that_was_taken() {
    let repo = Repo::new();
    let old = script(["pull 1", "a", "b", "c", "limit 1Gi"]);
    repo.commit("base/a.yaml", &old);
    repo.run("git unit clone base prod");
    repo.edit("prod/a.yaml", "pull 1", "pull 9");
    repo.commit("base/a.yaml", old.replace("pull 1", "pull 2").replace("1Gi", "2Gi"));
    let listed = repo.run("git unit upgrade prod");
    let (withheld, taken) = listed.split_once("\nChanges\n").unwrap();
    assert_has(withheld, &["1 change, 1 withheld", "ours:", "1 + pull 9", "theirs:", "1 + pull 2"]);
    assert_has(taken, &["5 + limit 2Gi"]);
    assert_lacks(taken, "pull");
}

#[test]
fn a_change_that_many_resources_share_is_folded() {
    let map = |number: usize| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: m{number}}}\ndata: {{release: old}}\n---\n")
    };
    let old: String = (1..=6).map(map).collect();
    let repo = edited(&old, &old.replacen("old", "new", 5).replace("old", "odd"));
    let folded = "  In 5 resources  ConfigMap/m1, ConfigMap/m2, ConfigMap/m3, …\n    ~ data.release  old → new\n";
    assert_has(&repo.run("git unit diff"), &["6 changes in 6 resources", folded, "old → odd", "--verbose"]);
    for command in ["diff", "diff -o markdown", "update . -n", "update . -n -o mutations"] {
        let count = |flag: &str| repo.run(&format!("git unit {command} {flag}")).matches("data.release").count();
        assert_eq!((count(""), count("--verbose")), (2, 6), "{command}");
    }
}

#[test]
fn a_change_that_many_units_share_names_their_files() {
    let repo = Repo::with_base();
    repo.run("for unit in a b c d; do git unit clone base $unit; done");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    let folded = "  In 4 resources  a/app.yaml, b/app.yaml, c/app.yaml, …\n    ~ spec.replicas  2 → 3\n";
    assert_has(&repo.run("git unit upgrade --all"), &["4 changes", folded]);
}

#[test]
fn a_change_that_many_items_share_is_folded() {
    let panels: String = (1..=5).map(|number| format!("  - {{name: p{number}, version: old}}\n")).collect();
    let old = format!("rows:\n- name: top\n  panels:\n{panels}");
    let repo = edited(&old, &old.replacen("old", "new", 4).replace("old", "odd"));
    for format in ["text", "markdown"] {
        let brief = repo.run(&format!("git unit diff -o {format}"));
        assert_has(&brief, &["5 changes", "rows[name=top].panels.*.version (4 items)", "panels[name=p5].version"]);
        assert_eq!(repo.run(&format!("git unit diff -o {format} --verbose")).matches(".version").count(), 5);
    }
}

#[test]
fn the_schema_of_a_crd_is_folded() {
    let crd = |scope: &str, fields: usize| {
        let properties: Vec<_> = (0..fields).map(|number| format!("p{number}: {{type: string}}")).collect();
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: a.example.com}}\n\
             spec:\n  scope: {scope}\n  versions:\n  - name: v1\n    schema:\n      openAPIV3Schema:\n        properties: {{{}}}\n",
            properties.join(", ")
        )
    };
    let repo = edited(&crd("Cluster", 1), &crd("Namespaced", 9));
    for format in ["text", "markdown"] {
        let brief = repo.run(&format!("git unit diff -o {format}"));
        assert_has(&brief, &["9 changes", "Namespaced", "schema.openAPIV3Schema", "8 changes: 8 added", "--verbose"]);
        assert_lacks(&brief, "p8");
        assert_has(&repo.run(&format!("git unit diff -o {format} --verbose")), &["properties.p8.type"]);
    }
}

#[test]
fn every_command_that_writes_lists_and_counts_what_diff_does() {
    let repo = Repo::with_prod();
    repo.run("git unit clone base staging; git unit clone base edge --trigger 'set-env app MODE fast'; git tag start");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
    let new_variable = "value: slow\n            - name: CACHE\n              value: large";
    repo.commit("base/app.yaml", APP.replace("replicas: 2", "replicas: 3").replace("value: fast", new_variable));
    repo.run("git switch -qc topic");
    repo.commit("values.yaml", "a: {b: 1}\n");
    repo.run("git switch -q main");
    for command in [
        "git unit upgrade prod".to_owned(),
        "git unit upgrade edge".to_owned(),
        format!("git unit take prod {REPLICAS}"),
        "git unit promote prod staging".to_owned(),
        "git unit run prod set-env app REGION eu".to_owned(),
        "sed s/app:1/app:2/ prod/app.yaml | git unit update prod -".to_owned(),
        "sed s/large/small/ staging/app.yaml | git unit import staging -".to_owned(),
        "git unit restore prod --to start".to_owned(),
        "git unit merge topic".to_owned(),
    ] {
        let (listed, diff) = (repo.run(&command), repo.run("git unit diff HEAD^ HEAD"));
        let (heading, rows) = diff.split_once('\n').unwrap();
        let count = heading.split_once(": ").unwrap().1.split(" in ").next().unwrap();
        assert_has(&listed, &[&format!(": {count}"), &format!("\nChanges\n{rows}")]);
    }
}

#[test]
fn a_value_that_a_hook_changes_is_listed() {
    let repo = Repo::with_prod();
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho 'stamp: 1' >prod/stamp.yaml; git add prod/stamp.yaml\n");
    repo.run("chmod +x .git/hooks/pre-commit");
    assert_has(&repo.run("git unit run prod set-env app MODE slow"), &["2 changes", "fast → slow", "{stamp: 1}"]);
}

#[test]
fn an_override_shows_upstreams_value() {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
    assert_has(&repo.run("git unit status prod"), &["~ spec.replicas  9 (upstream: 2)  [Tester "]);
    assert_eq!(repo.json("git unit status prod -o json")["overrides"][0]["upstream_value"], 2);
}

#[test]
fn a_sops_file_names_the_keys_that_changed() {
    let file = |keys: &str, mac: &str| format!("user: ENC[u]\n{keys}sops:\n  mac: ENC[{mac}]\n  version: 3.9.0\n");
    let repo = edited(&file("pin: ENC[a]\nold: ENC[b]\n", "1"), &file("pin: ENC[c]\nnew: ENC[d]\n", "2"));
    for command in ["git unit diff", "git unit update . --dry-run"] {
        let listed = repo.run(command);
        assert!(listed.ends_with("~ (the encrypted file)\n        ~ pin\n        + new\n        - old\n"), "{listed}");
    }
    assert_has(&repo.run("git unit diff -o markdown"), &["| `pin`<br>`old` | `pin`<br>`new` |"]);
}

#[test]
fn gits_warnings_get_through() {
    let repo = Repo::with_base();
    repo.run("git tag twice; git branch twice");
    for (rev, warning) in [("HEAD@{2001-01-01}", "only goes back to"), ("twice", "'twice' is ambiguous")] {
        for command in [format!("git unit diff '{rev}' HEAD"), format!("git config-blame '{rev}' base")] {
            let ran = repo.attempt(&command);
            assert_eq!((ran.code, ran.err.matches(warning).count()), (0, 1), "{command}\n{}", ran.err);
        }
    }
    assert_eq!(repo.attempt("git unit diff main HEAD").err, "");
}
