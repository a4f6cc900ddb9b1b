//! A text of several lines is blamed by line.

use serde_json::Value as Json;

use crate::support::*;

const SCRIPT: &str = "name: backup\nscript: |\n  one\n  two\n  three\n";

/// The commit of each of a field's lines.
fn commits(field: &Json) -> Vec<String> {
    let mut commits = Vec::new();
    for run in field["lines"].as_array().unwrap() {
        assert_eq!(run["first"], commits.len() + 1);
        commits.resize(run["last"].as_u64().unwrap() as usize, text(&run["commit"]));
    }
    commits
}

#[test]
fn each_line_has_the_commit_that_last_changed_it() {
    let repo = Repo::new();
    let first = repo.commit("job.yaml", SCRIPT);
    assert!(repo.field(".", "job.yaml:script").get("lines").is_none());
    let second = repo.edit("job.yaml", "two", "TWO\n  more");
    // More versions than a search for one field looks at first.
    for number in 0..10 {
        repo.commit("job.yaml", repo.read("job.yaml") + &format!("key{number}: 1\n"));
    }
    let third = repo.edit("job.yaml", "  one\n", "  zero\n  one\n");
    let expected = [&third, &first, &second, &second, &first].map(String::as_str);

    let field = repo.field(".", "job.yaml:script");
    assert_eq!((commits(&field), text(&field["commit"])), (expected.map(String::from).to_vec(), third.clone()));
    assert_eq!((&field["lines"][2]["line"], &field["lines"][2]["author"]), (&5.into(), &"Tester".into()));
    for _cold_then_cached in 0..2 {
        assert_eq!(commits(&repo.fields("job.yaml")[1]), expected);
    }

    repo.replace("job.yaml", "more", "less");
    assert_eq!(commits(&repo.field(".", "job.yaml:script"))[2..4], [second, "0".repeat(40)]);
}

#[test]
fn a_merge_and_a_new_style_take_no_blame() {
    let repo = Repo::new();
    let first = repo.commit("job.yaml", SCRIPT);
    repo.run("git switch -qc side");
    let side = repo.edit("job.yaml", "three", "THREE");
    repo.run("git switch -q main");
    let main = repo.edit("job.yaml", "one", "ONE");
    repo.run("git merge -q side");
    repo.commit("job.yaml", "name: backup\r\nscript: \"ONE\\ntwo\\nTHREE\\n\"\r\n");
    let field = repo.field(".", "job.yaml:script");
    assert_eq!(commits(&field), [main, first, side]);
    assert_eq!(field["lines"][0]["line"], Json::Null);
}

#[test]
fn an_ignored_commit_keeps_only_the_lines_that_it_added() {
    let repo = Repo::new();
    let first = repo.commit("job.yaml", SCRIPT);
    let second = repo.edit("job.yaml", "two", "TWO");
    let ignored = repo.edit("job.yaml", "  one\n  TWO", "  zero\n  one\n  Two");
    let field = repo.field(&format!("--ignore-rev {ignored} ."), "job.yaml:script");
    assert_eq!(commits(&field), [&ignored, &first, &second, &first].map(String::as_str));
    assert_eq!(field["commit"], second);
}
