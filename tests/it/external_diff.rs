//! `git unit diff` as the external diff of the real Git.

use crate::support::*;

const DIFF: &str = "git -c diff.external='git unit diff' diff";

#[test]
fn git_diff_and_show_go_by_field_however_we_are_set_up() {
    let repo = Repo::with_base();
    repo.write(".git/info/attributes", "*.yaml diff=unit\n");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 5");
    for command in [
        "GIT_EXTERNAL_DIFF='git unit diff' git diff HEAD^",
        "cd base; git -c diff.external='git unit diff' show --ext-diff",
        "git -c diff.unit.command='git unit diff' log -1 -p --ext-diff",
    ] {
        assert_has(&repo.run(command), &["diff --unit a/base/app.yaml b/base/app.yaml", "spec.replicas  2 → 5"]);
    }
    assert_has(&repo.run("git difftool -y -x 'git unit diff' HEAD^"), &["spec.replicas  2 → 5"]);
    let outside = repo.beside("", "echo 'a: 1' >old.yaml; echo 'a: 2' >new.yaml");
    assert_has(&outside.attempt(&format!("{DIFF} --no-index old.yaml new.yaml")).out, &["a  1 → 2"]);
}

#[test]
fn no_kind_of_change_is_hidden() {
    let repo = Repo::with_base();
    for (file, text) in [
        ("-dash.yaml", "a: 1\n"),
        ("NOTES", "one\ntwo\n"),
        ("binary", "\0a"),
        ("broken.yaml", "a: 1\n"),
        ("comment.yaml", "# Old\na: 1\n"),
        ("gone.yaml", "gone: 1\n"),
        ("layout.yaml", "a: [1]\n"),
        ("mode.yaml", "mode: 1\n"),
    ] {
        repo.write(file, text);
    }
    repo.run("ln -s NOTES link.yaml");
    repo.commit_as("Tester");
    for (file, text) in [
        ("-dash.yaml", "a: 7\n"),
        ("NOTES", "one\n\tthree\u{1b}[2J"),
        ("binary", "\0b"),
        ("broken.yaml", "a: [\n"),
        ("comment.yaml", "# New\na: 1\n"),
        ("layout.yaml", "a:\n- 1\n"),
        ("new.yaml", "fresh: true\n"),
        (".unitconfig", "secrets: ["),
    ] {
        repo.write(file, text);
    }
    repo.replace("base/app.yaml", "app:1", "app:2");
    repo.run("mv base/app.yaml base/web.yaml; rm gone.yaml; chmod +x mode.yaml; ln -sf binary link.yaml; git add -A");
    let out = repo.run(&format!("{DIFF} --cached"));
    assert_has(
        &out,
        &[
            "a  1 → 7",
            "@@ -1,2 +1,2 @@\n one\n-two\n+\tthree\\u{1b}[2J\n\\ No newline at end of file\n",
            "rename from base/app.yaml\nrename to base/web.yaml\n",
            "app:1 → app:2",
            "Binary files differ",
            "-a: 1\n+a: [\n",
            "-# Old\n+# New\n",
            "deleted file mode 100644\n@@ -1 +0,0 @@\n-gone: 1\n",
            "-a: [1]\n+a:\n+- 1\n",
            "+binary\n",
            "old mode 100644\nnew mode 100755\n",
            "new file mode 100644\n@@ -0,0 +1 @@\n+fresh: true\n",
        ],
    );
}

#[test]
fn comments_and_new_resources_show_beside_changed_fields() {
    let repo = Repo::with_base();
    repo.replace("base/app.yaml", "  replicas: 2\n", "  replicas: 5 # Sale\n  # Until Monday\n  paused: true\n");
    let added =
        "---\n# Flags\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: flags}\ndata: {a: x, b: beta}\n# The end\n";
    repo.write("base/app.yaml", repo.read("base/app.yaml") + added);
    assert_has(&repo.run(DIFF), &["2 → 5", "# Sale", "# Until Monday", "# Flags", "b: beta", "# The end"]);
}

#[test]
fn an_unmerged_path_is_named() {
    let repo = Repo::new();
    repo.commit("a.yaml", "a: 1\n");
    repo.run("git switch -qc other; echo 'a: 2' >a.yaml; git commit -qam Two; git switch -q main");
    repo.commit("a.yaml", "a: 3\n");
    assert_eq!(repo.attempt("git merge other").code, 1);
    assert_eq!(repo.run(&format!("{DIFF} --cached")), "* Unmerged path a.yaml\n");
    assert_has(&repo.run(&format!("{DIFF} HEAD")), &["+<<<<<<< HEAD"]);
}

#[test]
fn secrets_are_masked_by_field_and_by_line() {
    let repo = Repo::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  # hunter1\n  a: hunter2\n";
    repo.write("template.txt", secret);
    repo.write("run.sh", "TOKEN=hunter2\n");
    repo.commit("s.yaml", secret);
    repo.run("sed -i.old s/hunter2/hunter3/ s.yaml template.txt run.sh; rm *.old");
    let out = repo.run(&format!("{DIFF} $(git hash-object -t tree /dev/null) HEAD; {DIFF}"));
    assert_has(&out, &["+kind: Secret\n", "+  a: (hidden)\n", "stringData.a", "-TOKEN=(hidden)\n+TOKEN=(hidden)\n"]);
    assert!(!out.contains("hunter"), "{out}");
    assert_has(&repo.run("git -c diff.external='git unit diff --show-secrets' diff"), &["hunter2 → hunter3"]);
}

#[test]
fn the_exit_code_says_whether_the_data_differs_only_if_that_is_asked() {
    let repo = Repo::new();
    repo.commit("a.yaml", "a: 1\n");
    let codes = "f() { git unit diff --exit-code \"$@\" >/dev/null; echo $?; }; f";
    for (text, code) in [("a:   1\n", "0\n"), ("a: 2\n", "1\n")] {
        repo.write("a.yaml", text);
        assert_eq!(repo.run(&format!("GIT_EXTERNAL_DIFF='{codes}' git diff")), code);
    }
}
