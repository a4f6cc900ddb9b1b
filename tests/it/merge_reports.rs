//! What a merge says where it had little to go by, what a repository can tell it, and who wins a conflict on request.

use crate::support::{Repo, assert_has, text};

/// A unit `prod` with one file, which we and upstream have edited.
fn edited_unit(file: &str, [base, ours, theirs]: [&str; 3]) -> Repo {
    let repo = Repo::new();
    repo.commit(&format!("base/{file}"), base);
    repo.run("git unit clone base prod");
    repo.write(&format!("prod/{file}"), ours);
    repo.commit(&format!("base/{file}"), theirs);
    repo
}

fn upgrade_warnings(repo: &Repo) -> Vec<String> {
    repo.json("git unit upgrade prod -o json")["warnings"].as_array().unwrap().iter().map(text).collect()
}

#[test]
fn items_that_both_sides_add_are_named_unless_they_have_an_identity() {
    let repo = edited_unit(
        "a.yaml",
        ["hosts: [a]\nenv: [A=1]\n", "hosts: [a, b]\nenv: [A=1, B=1]\n", "hosts: [a, c]\nenv: [A=1, C=1]\n"],
    );
    assert_eq!(
        upgrade_warnings(&repo),
        ["both sides added to a.yaml:hosts, and all of it stays: ours [b], theirs [c]"]
    );
    assert_eq!(repo.read("prod/a.yaml"), "hosts: [a, c, b]\nenv: [A=1, C=1, B=1]\n");
}

#[test]
fn a_match_by_likeness_that_carries_an_override_is_named() {
    let rule = |host: &str, port: u32| format!("rules:\n  - {{host: {host}, port: {port}, tls: true, weight: 1}}\n");
    let repo = edited_unit("a.yaml", [&rule("old", 80), &rule("old", 81), &rule("new", 80)]);
    assert_has(&upgrade_warnings(&repo).concat(), &["our edits to a.yaml:rules[0]", "host: new", "host: old"]);

    let object =
        |name: &str, a: u32| format!("kind: Thing\nmetadata: {{name: {name}}}\nspec: {{a: {a}, b: 1, c: 1}}\n");
    let repo = edited_unit("a.yaml", [&object("web", 1), &object("web", 2), &object("shop", 1)]);
    assert_has(&upgrade_warnings(&repo).concat(), &["their Thing:shop", "matched with Thing:web"]);
}

#[test]
fn a_note_shows_no_value_of_a_secret() {
    let secret =
        |tokens: &str| format!("kind: Secret\nmetadata: {{name: s}}\nstringData:\n  a.json: '{{\"t\": [{tokens}]}}'\n");
    let repo = edited_unit("a.yaml", [&secret("1"), &secret("1, 4711"), &secret("1, 4712")]);
    let warnings = upgrade_warnings(&repo).concat();
    assert!(warnings.contains("both sides added") && !warnings.contains("471"), "{warnings}");
}

#[test]
fn a_change_that_cannot_stand_beside_ours_stays_withheld_until_it_is_taken() {
    let package = |main: &str, dev: &str| {
        format!("{{\"dependencies\": {{\"a\": \"1\"{main}}}, \"devDependencies\": {{\"b\": \"1\"{dev}}}}}\n")
    };
    for (file, sides, taken) in [
        ("a.yaml", ["v: [on, 2, 1]\n", "v: [on, 1, 2]\n", "v: [on, 4, 1]\n"], "a.yaml:v"),
        ("a.yaml", ["v: !If [P, 2, 1]\n", "v: !If [P, 1, 1]\n", "v: !If [P, 4, 1]\n"], "a.yaml:v"),
        ("a.yaml", ["command: [run]\n", "command: [run, dev]\n", "command: [run, start]\n"], "a.yaml:command"),
        ("a.yaml", ["v: [a, b]\n", "v: [x==1, a, b]\n", "v: [a, b, x==2]\n"], "a.yaml:v"),
        (
            "package.json",
            [&package("", ""), &package(", \"c\": \"1\"", ""), &package("", ", \"c\": \"2\"")],
            "package.json:devDependencies.c",
        ),
    ] {
        let repo = edited_unit(file, sides);
        repo.run(
            "git unit upgrade prod; echo more >base/other.txt; git add -A; git commit -qm More; git unit upgrade prod",
        );
        assert_eq!(repo.read(&format!("prod/{file}")), sides[1]);
        assert!(!repo.withheld("prod").is_empty(), "{sides:?}");
        repo.run(&format!("git unit take prod '{taken}' --force"));
        assert_eq!(repo.withheld("prod"), [""; 0], "{sides:?}");
        assert_eq!(
            repo.json("git unit diff base prod -o json")["changes"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|change| change["subject"] != "order")
                .count(),
            0,
            "{sides:?}"
        );
    }
}

#[test]
fn a_repository_declares_its_own_keys_sets_and_tuples() {
    let sides = [
        "routes: [{to: a, via: x}]\nzones: [a]\nsize: [1, 2]\n",
        "routes: [{to: a, via: x}, {to: b, via: y}]\nzones: [b]\nsize: [2, 2]\n",
        "routes: [{to: b, hops: 2}, {to: a, via: x}]\nzones: [c]\nsize: [1, 1]\n",
    ];
    let repo = edited_unit("a.yaml", sides);
    let lists = "lists:\n- {at: 'a.yaml:routes', key: [to]}\n- {at: '*.yaml:zones', is: set}\n- {at: 'a.yaml:size', is: positional}\n";
    repo.commit(".unitconfig", lists);
    let expected = "routes: [{to: a, via: x}, {to: b, hops: 2, via: y}]\nzones: [c, b]\nsize: [2, 1]\n";
    repo.write("ancestor.yaml", sides[0]);
    assert_eq!(repo.run("git unit merge-file -p --path a.yaml prod/a.yaml ancestor.yaml base/a.yaml"), expected);
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/a.yaml"), expected);

    repo.commit(".unitconfig", "lists:\n- {at: 'a.yaml:routes'}\n");
    repo.refuses("git unit upgrade prod", &[".unitconfig:2", "either `key` or `is`"]);
}

#[test]
fn one_side_can_be_given_every_conflict_by_field() {
    let repo = Repo::new();
    let env = |source: &str| format!("env: [{{name: A{source}}}]\n");
    repo.commit("a.yaml", format!("v: {{a: 1, b: 1, c: 1}}\n{}", env("")));
    repo.run("git unit install; git switch -qc other");
    repo.commit("a.yaml", format!("v: {{a: 3, b: 1, c: 3}}\n{}", env(", valueFrom: {}")));
    repo.run("git switch -q main");
    repo.commit("a.yaml", format!("v: {{a: 2, b: 2, c: 1}}\n{}", env(", value: x")));
    let ours_wins = format!("v: {{a: 2, b: 2, c: 3}}\n{}", env(", value: x"));
    let theirs_wins = format!("v: {{a: 3, b: 2, c: 3}}\n{}", env(", valueFrom: {}"));

    repo.run("git show main~:a.yaml >../base.yaml; git show other:a.yaml >../theirs.yaml");
    assert_eq!(repo.run("git unit merge-file -p --ours a.yaml ../base.yaml ../theirs.yaml"), ours_wins);
    assert_eq!(repo.run("git unit merge-file -p --theirs a.yaml ../base.yaml ../theirs.yaml"), theirs_wins);
    repo.run("git -c unit.favor=theirs merge -X theirs other");
    assert_eq!(repo.read("a.yaml"), theirs_wins);
}

#[test]
fn a_text_is_favored_by_line_and_a_ciphertext_whole() {
    let repo = Repo::new();
    let merge = |flag: &str, first_line: &str| {
        for (name, lines) in [("base", "a\n\nb\n"), ("ours", "A\n\nB\n"), ("theirs", "X\n\nb\n")] {
            repo.write(name, format!("{first_line}\n{lines}"));
        }
        let ran = repo.attempt(&format!("git unit merge-file {flag} ours base theirs"));
        (ran.code, repo.read("ours").replace(first_line, ""))
    };
    assert_eq!(merge("--theirs", "text"), (0, "\nX\n\nB\n".to_owned()));
    assert_eq!(merge("--theirs", "$ANSIBLE_VAULT;1.1;AES256"), (0, "\nX\n\nb\n".to_owned()));
    assert_eq!(merge("", "$ANSIBLE_VAULT;1.1;AES256"), (1, "\nA\n\nB\n".to_owned()));
}
