//! `**` in a path.

use crate::support::*;

const VALUES: &str = "\
tag: 1
web:
  tag: 1
  port: 80
  sidecars:
    - name: proxy
      image: {tag: 1}
script: |
  echo one
  echo two
";

fn with_prod() -> Repo {
    let repo = Repo::new();
    repo.commit("base/values.yaml", VALUES);
    repo.run("git unit clone base prod");
    repo
}

fn change_everything_upstream(repo: &Repo) {
    repo.commit("base/values.yaml", VALUES.replace("tag: 1", "tag: 2").replace("80", "81").replace("two", "three"));
}

#[test]
fn it_matches_any_number_of_steps() {
    let repo = with_prod();
    let deep = "web.sidecars[name=proxy].image.tag";
    for (address, expected) in [
        ("**.tag", &["tag", "web.tag", deep][..]),
        ("values.yaml:web.**.tag", &["web.tag", deep]),
        ("*:**[name=proxy].**.tag", &[deep]),
        ("values.yaml:**.image", &[deep]),
        ("values.yaml:web.*.**.tag", &[deep]),
        ("values.yaml:**.image.**", &[deep]),
    ] {
        let paths: Vec<_> = repo.fields(&format!("base '{address}'")).iter().map(|it| text(&it["path"])).collect();
        assert_eq!(paths, expected, "{address}");
    }
    repo.refuses("git config-blame base 'values.yaml:tag.**'", &["matches"]);
}

#[test]
fn a_pin_holds_every_depth_and_needs_version_2() {
    let repo = with_prod();
    assert_has(&repo.read("prod/Unitfile"), &["version: 1"]);
    repo.run("git unit set-protection prod --protect 'values.yaml:**.tag'");
    assert_has(&repo.read("prod/Unitfile"), &["version: 2"]);
    change_everything_upstream(&repo);
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/values.yaml"), VALUES.replace("80", "81").replace("two", "three"));
    assert_eq!(repo.withheld("prod").len(), 3);
}

#[test]
fn what_was_added_by_hand_raises_the_version_with_the_next_write() {
    for addition in
        ["triggers:\n  - run: [set, 'values.yaml:**.tag', '1']\npins:", "pins:\n  - address: 'values.yaml:**.tag'"]
    {
        let repo = with_prod();
        repo.edit("prod/Unitfile", "pins:", addition);
        repo.edit("base/values.yaml", "80", "81");
        repo.run("git unit upgrade prod");
        assert_has(&repo.read("prod/Unitfile"), &["version: 2"]);
    }
}

#[test]
fn ignore_and_only_leave_other_fields_alone() {
    let repo = with_prod();
    change_everything_upstream(&repo);
    repo.run("git unit upgrade prod --only 'values.yaml:**.tag'");
    assert_eq!(repo.read("prod/values.yaml"), VALUES.replace("tag: 1", "tag: 2"));

    let repo = with_prod();
    repo.edit("prod/Unitfile", "pins:", "ignore: ['values.yaml:**.tag']\npins:");
    change_everything_upstream(&repo);
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/values.yaml"), VALUES.replace("80", "81").replace("two", "three"));
    assert!(repo.withheld("prod").is_empty());
}

#[test]
fn set_changes_every_match_and_adds_no_key() {
    let repo = with_prod();
    repo.run("git unit run prod set 'values.yaml:web.**.tag' 5");
    assert_eq!(repo.read("prod/values.yaml"), VALUES.replace(" tag: 1", " tag: 5").replace("{tag: 1", "{tag: 5"));
    repo.refuses("git unit run prod set 'values.yaml:**.a.b.c.d.e' 5", &["matches"]);
}

#[test]
fn a_link_finds_its_source_at_any_depth_and_needs_version_2() {
    let repo = with_prod();
    repo.write("db/Unitfile", "version: 1\n");
    repo.write("db/values.yaml", "a:\n  b:\n    port: 5432\n");
    let substitution = "{sourceRef: {file: values.yaml}, sourcePath: '**.port', targetPath: web.port}";
    repo.edit("prod/Unitfile", "pins:", &format!("links:\n  - unit: db\n    substitutions: [{substitution}]\npins:"));
    repo.run("git unit resolve prod");
    assert_has(&repo.read("prod/values.yaml"), &["port: 5432"]);
    assert_has(&repo.read("prod/Unitfile"), &["version: 2"]);
}

#[test]
fn secrets_are_hidden_at_any_depth_and_stay_out_of_pins() {
    let repo = Repo::new();
    repo.write(".unitconfig", "secrets:\n  hide:\n    addresses: ['values.yaml:**.licence']\n");
    repo.commit("base/values.yaml", format!("{VALUES}a:\n  licence: k3y\n  tokens: [s3cret]\n"));
    let shown = repo.run("git config-blame base");
    assert!(!shown.contains("k3y") && shown.contains("echo one"), "{shown}");
    repo.run("git unit clone base prod; git unit set-protection prod --protect 'values.yaml:**.tokens[=s3cret]'");
    assert!(!repo.run("cat prod/Unitfile; git log -1").contains("s3cret"));
    assert_eq!(repo.field("prod", "values.yaml:a.tokens")["protected"], true);
}
