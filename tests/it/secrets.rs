//! Secrets in the places where they are easy to miss.

use crate::support::*;

#[test]
fn a_secret_is_masked_within_other_files_and_without_a_name() {
    let repo = Repo::new();
    repo.write("u/values.yaml", "extra:\n- {kind: Secret, metadata: {name: a}, data: {pw: hunter2}}\nplain: seen\n");
    repo.write("u/new.yaml", "kind: Secret\nmetadata: {generateName: db-}\nstringData: {pw: hunter2}\n");
    repo.commit(
        "u/s.json",
        "{\n\"kind\": \"Secret\",\n\"metadata\": {\"name\": \"j\"},\n\"data\": {\"pw\": \"hunter2\"}\n}\n",
    );
    let mut seen = repo.run("git config-blame; git config-blame -o json; git unit report --out -");
    repo.run("for file in u/*; do sed 's/hunter2/hunter3/; s/3\"}/3/' $file >new; mv new $file; done");
    seen += &repo.run("git unit diff; git unit diff -o markdown");
    assert_has(&seen, &["seen", "(hidden)"]);
    assert!(!seen.contains("hunter"), "{seen}");
}

#[test]
fn a_function_hides_its_arguments_also_when_its_work_is_done() {
    let repo = Repo::new();
    repo.commit("u/s.yaml", "kind: Secret\nmetadata: {name: db}\nstringData: {pw: old}\n");
    let seen = repo.run("for turn in 1 2; do git unit run u set Secret/db:stringData.pw hunter2; done");
    assert_has(&seen, &["Nothing to change"]);
    assert!(!seen.contains("hunter2"), "{seen}");

    repo.commit("app/values.yaml", "url: pg://PW@db\n");
    let link = "git unit link app u --source-ref Secret/db --source-path stringData.pw --target-path url --token PW";
    assert_has(&repo.attempt(link).err, &["is no Secret"]);
}
