//! `git unit diff` on files and pipes that Git does not hold.

use crate::support::*;

#[test]
fn any_two_files_or_pipes_compare_in_or_out_of_a_repository() {
    let repo = Repo::new();
    for place in [&repo.beside("plain", "mkdir plain"), &repo] {
        place.write("old.yaml", "a: 1\nb: x\n");
        place.write("../new.yaml", "\u{feff}b: 'x'\r\na: 2");
        place.write("new.json", r#"{"b": "x", "a": 2}"#);
        place.write("new.toml", "b = 'x'\na = 2\n");
        for command in [
            "git unit diff old.yaml ../new.yaml",
            "git unit diff old.yaml new.json",
            "git unit diff old.yaml new.toml",
            "cat ../new.yaml | git unit diff old.yaml -",
            "cat old.yaml | git unit diff /dev/stdin new.json",
            "cat old.yaml | { cat new.json | git unit diff /dev/fd/3 -; } 3<&0",
            "echo 'a = 1' | { echo 'a = 2' | git unit diff --input-format toml /dev/fd/3 -; } 3<&0",
        ] {
            assert_has(&place.run(command), &["1 change", "~ a  1 → 2"]);
        }
        assert_has(&place.run("git unit diff --exit-code new.json ../new.yaml"), &["no field differs"]);
        assert_eq!(place.attempt("git unit diff --exit-code old.yaml ../new.yaml").code, 1);
        assert_eq!(place.json("git unit diff -o json /dev/null old.yaml")["changes"][0]["kind"], "added");
        assert_eq!(place.json("git unit diff -o json old.yaml /dev/null")["changes"][0]["kind"], "deleted");
        place.refuses("git unit diff - -", &["only one side"]);
        place.refuses("git unit diff ../new.yaml nowhere.yaml", &["cannot read `nowhere.yaml`"]);
        place.refuses("git unit diff ../new.yaml .", &["`.` is a directory"]);
        place.refuses("git unit diff --input-format xls old.yaml -", &["it is one of yaml"]);
    }
}

#[test]
fn a_revision_compares_with_a_pipe_and_ignored_files_are_read() {
    let repo = Repo::with_base();
    let scaled = "sed 's/replicas: 2/replicas: 5/' app.yaml";
    let out = repo.run(&format!("cd base; {scaled} | git unit diff HEAD:app.yaml -"));
    assert_has(&out, &["shop/web  app.yaml", "spec.replicas  2 → 5"]);
    repo.commit(".gitignore", "build\n");
    repo.write("build/a.yaml", "a: 1\n");
    repo.write("build/b.yaml", "a: 2\n");
    assert_has(&repo.run("git unit diff build/a.yaml build/b.yaml"), &["1 → 2"]);
}

#[test]
fn text_that_is_no_data_compares_by_line_and_secrets_stay_masked() {
    let place = Repo::new().beside("plain", "mkdir plain");
    place.write("good.yaml", "a: 1\npassword: hunter1\n");
    place.write("broken.yaml", "a: [2\npassword: hunter2\n");
    let Ran { out, err, code } = place.attempt("git unit diff --exit-code good.yaml broken.yaml");
    assert_has(&err, &["broken.yaml:", "compared by line"]);
    assert!(code == 1 && out.contains("a: [2") && !out.contains("hunter"), "{out}");
    place.write("notes", "one\ntwo\n");
    assert_has(&place.run("printf 'one\\nthree\\n' | git unit diff notes -"), &["(lines)", "three"]);
    place.write("large.yaml", vec![b'#'; (64 << 20) + 1]);
    place.refuses("git unit diff good.yaml large.yaml", &["limit of 64 MiB"]);
}
