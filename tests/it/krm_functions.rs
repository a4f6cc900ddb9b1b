//! What a KRM function is given, and what the user sees of what it says.

use crate::support::*;

const COMMENTED: &str = "\
# On the object
kind: Deployment
metadata:
  name: web
  labels: &labels
    app: web # in an anchor
spec:
  # above a key
  replicas: 1 # kpt-set: ${replicas}

  # set apart

  args: [a, b] # kpt-set: ${args}
  selector:
    <<: *labels
  script: |+ # on a header
    # no comment

  # after a block
  ports: # on a list
    # above an item
    - 80 # on an item
    - {port: 81} # on a map
    - # after a dash
      port: 82
      # at the end
  none: [] # on nothing
";

fn with_program(script: &str) -> Repo {
    let repo = Repo::new();
    repo.write("../fn", format!("#!/bin/sh\n{script}\n"));
    repo.run("chmod +x ../fn");
    repo.commit("app/app.yaml", COMMENTED);
    repo
}

/// Gives `app` a trigger, and allows the `line`.
fn add_trigger(repo: &Repo, trigger: &str, line: &str) {
    repo.commit("app/Unitfile", format!("version: 2\ntriggers:\n  - {trigger}\n"));
    repo.run(&format!("git config unit.allowExec '{line}'"));
}

#[test]
fn a_function_gets_the_comments_and_only_its_change_is_written() {
    for line_end in ["\n", "\r\n"] {
        let repo = with_program("tee ../seen | sed 's/replicas: 1 # kpt-set/replicas: 5 # kpt-set/'");
        let text = COMMENTED.replace('\n', line_end);
        repo.commit("app/app.yaml", &text);
        repo.run("git unit run app --exec ../fn");
        assert_eq!(repo.read("app/app.yaml"), text.replace("replicas: 1", "replicas: 5"));
        let seen = repo.read("../seen");
        assert_has(&seen, &COMMENTED.lines().filter_map(|line| Some(&line[line.find('#')?..])).collect::<Vec<_>>());
        assert_has(&seen, &["args: # kpt-set: ${args}\n", "- 80 # on an item\n", "none: [] # on nothing\n"]);
        assert_eq!(seen.matches("app: web # in an anchor\n").count(), 2, "{seen}");
    }
}

#[test]
fn a_file_gives_the_function_a_typed_configuration() {
    let repo = with_program("tee $HOME/seen");
    let seen =
        || serde_yaml_ng::from_str::<serde_json::Value>(&repo.read("../seen")).unwrap()["functionConfig"].clone();
    let config = serde_json::json!({"kind": "Scale", "spec": {"replicas": 3, "zones": ["a"], "tag": "3"}});
    repo.commit("app/scale.json", config.to_string());
    repo.run("git unit run app --exec ../fn --fn-config app/scale.json");
    assert_eq!(seen(), config);
    repo.write("../two.yaml", "a: 1\n---\nb: 2\n");
    repo.refuses("git unit run app --exec ../fn --fn-config ../two.yaml", &["exactly one object"]);
    repo.refuses("git unit run app --exec ../fn --fn-config none.yaml", &["cannot read none.yaml"]);
    repo.refuses("git unit run app --exec ../fn --fn-config app/scale.json a=b", &["KEY=VALUE"]);

    add_trigger(&repo, "{exec: [../../fn], fn_config: scale.json}", "../../fn");
    repo.refuses("git unit run app set-annotation a b", &["unit.allowExec '../../fn --fn-config scale.json'"]);
    repo.run("git config unit.allowExec '../../fn --fn-config scale.json'");
    repo.run("git unit run app set scale.json:spec.replicas 4");
    assert_eq!(seen()["spec"]["replicas"], 4);
    add_trigger(&repo, "{validate: [../../fn], fn_config: ../x}", "../../fn --fn-config ../x");
    repo.refuses("git unit check", &["`../x` is no file of the unit"]);
    add_trigger(&repo, "{rule: 'true', fn_config: scale.json}", "");
    assert_has(&repo.attempt("git unit check").out, &["only with exec or validate"]);
}

#[test]
fn the_warnings_of_a_function_are_shown() {
    let place = "resourceRef: {kind: Deployment, name: web}, field: {path: spec.replicas}";
    let repo = with_program(&format!(
        "cat; echo 'results: [{{message: too few, severity: warning, {place}}}, {{message: Fine, severity: info}}]'
         echo 'Fetched https://me:hunter2@example.com/' >&2"
    ));
    let said = ["fn: Deployment/web:spec.replicas: too few", "fn: Fine", "fn: Fetched https://"];
    let ran = repo.attempt("git unit run app --exec ../fn");
    assert_has(&ran.err, &said);
    assert!(ran.code == 0 && !ran.err.contains("hunter2"), "{}", ran.err);
    for key in ["exec", "validate"] {
        add_trigger(&repo, &format!("{key}: [../../fn]"), "../../fn");
        assert_has(&repo.run(&format!("git unit run app set-annotation a {key} 2>&1")), &said);
    }
    assert_has(&repo.run("git unit check"), &[&said[..], &["3 warnings"]].concat());
}

#[test]
fn what_a_validator_prints_is_shown_unless_it_is_the_list() {
    let repo = with_program("echo 'web lacks an owner'; echo 'See the wiki' >&2; exit 1");
    add_trigger(&repo, "validate: [../../fn]", "../../fn");
    for command in ["git unit check", "git unit run app set-annotation a b"] {
        let ran = repo.attempt(&format!("{command} 2>&1"));
        assert_eq!(ran.code, 1, "{}", ran.out);
        assert_has(&ran.out, &["web lacks an owner", "See the wiki"]);
    }
    repo.write("../fn", "#!/bin/sh\ncat; echo ' broken: ['; exit 1\n");
    let report = repo.attempt("git unit check").out;
    assert!(report.contains("it gave no reason") && !report.contains("replicas"), "{report}");
}

/// The fenced block of the page on functions that has the `text`.
fn example(text: &str) -> &'static str {
    let mut blocks = include_str!("../../docs/functions.md").split("```").skip(1).step_by(2);
    blocks.find(|block| block.contains(text)).unwrap().split_once('\n').unwrap().1
}

#[test]
#[ignore = "needs conftest and the yq that is written in Go"]
fn the_examples_with_real_programs_do_what_the_manual_says() {
    let repo = Repo::new();
    repo.commit("prod/app.yaml", APP.replace("replicas: 2", "replicas: 2 # scale"));
    repo.write("scale.yaml", example("kind: Scale"));
    repo.run(example("--fn-config scale.yaml"));
    assert_eq!(repo.read("prod/app.yaml"), APP.replace("replicas: 2", "replicas: 5 # scale"));

    repo.write("prod/policy/owner.rego", example("package main"));
    repo.commit("prod/Unitfile", format!("version: 1\n{}", example("validate: [conftest")));
    repo.run(example("git config --add unit.allowExec"));
    let checked = repo.attempt("git unit check");
    assert_eq!(checked.code, 1);
    assert_has(&checked.out, &["Deployment/web has no team"]);
    repo.run(example("labels.team = "));
    assert_eq!(repo.standing("prod", "Service/web:metadata.labels.team"), "shop function protected");
    assert_has(&repo.run("git unit check"), &["nothing is amiss"]);
}
