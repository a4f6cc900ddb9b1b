//! `git unit merge` is Git's merge for all but fields.

use crate::support::*;

const PROGRAM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

/// Both branches start with these files and `base/app.yaml`, and each then commits what its script does. main also
/// changes the image and the replicas, and prod the replicas. prod is checked out.
fn diverged(files: &[(&str, &str)], on_prod: &str, on_main: &str) -> Repo {
    let repo = Repo::new();
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.commit("base/app.yaml", APP);
    repo.run(&format!("git switch -qc prod; {on_prod}"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 9");
    repo.run(&format!("git switch -q main; {on_main}"));
    repo.commit("base/app.yaml", APP.replace("replicas: 2", "replicas: 3").replace("app:1", "app:2"));
    repo.run("git switch -q prod");
    repo
}

fn with_conflict() -> Repo {
    diverged(&[("run.sh", PROGRAM)], "echo ours >>run.sh", "echo theirs >>run.sh; echo new >new.txt")
}

fn merged_app() -> String {
    APP.replace("replicas: 2", "replicas: 9").replace("app:1", "app:2")
}

fn hook(repo: &Repo, name: &str, script: &str) {
    repo.write(&format!(".git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
    repo.run(&format!("chmod +x .git/hooks/{name}"));
}

/// The index and the work tree, without `base` and a unit's own files.
fn other_files(repo: &Repo) -> String {
    let others = "-- . ':!base' ':!Unitfile' ':!.mutations'";
    repo.run(&format!("git ls-files -s {others}; git diff HEAD {others}; git status --porcelain {others}"))
}

#[test]
fn other_files_come_out_as_under_git_merge() {
    let (ours, theirs) = ("perl -pi -e 's/one/1/'", "perl -pi -e 's/seven/7/'");
    let submodule =
        |digit: &str| format!("mkdir -p lib; git update-index --add --cacheinfo 160000,{},lib", digit.repeat(40));
    let template = "a: {{ .Values.a }}\n{{- if .Values.b }}\nb: 1\n{{- end }}\n";
    let list = "one: a\ntwo: b\nthree: c\nfour: d\nfive: e\nsix: f\nseven: g\n";
    let cases = [
        (format!("{ours} src/run.sh"), format!("{theirs} src/run.sh; chmod +x src/run.sh")),
        ("echo ours >>src/run.sh".into(), "echo theirs >>src/run.sh".into()),
        (format!("{ours} src/run.sh"), "git mv src/run.sh src/start.sh".into()),
        (format!("{ours} src/run.sh"), "git rm -q src/run.sh".into()),
        ("git mv src/run.sh a.sh".into(), "git mv src/run.sh b.sh".into()),
        ("echo 'a: 1' >src/new.yaml".into(), "git mv src code".into()),
        ("echo file >thing".into(), "mkdir thing; echo 'a: 1' >thing/a.yaml".into()),
        ("printf 'a\\0' >logo.png".into(), "printf 'b\\0' >logo.png".into()),
        ("ln -s a link".into(), "ln -s b link".into()),
        (":".into(), submodule("1")),
        (submodule("1"), submodule("2")),
        ("echo 'c: 1' >>template.yaml".into(), "echo 'c: 2' >>template.yaml".into()),
        (format!("{ours} list.txt"), "git mv list.txt list.yaml".into()),
        (format!("{ours} kept.yaml"), format!("{theirs} kept.yaml")),
        ("echo '- ours' >>union.yaml".into(), "echo '- theirs' >>union.yaml".into()),
        (format!("{ours} binary.yaml"), format!("{theirs} binary.yaml")),
        (":".into(), "printf 'a\\r\\n' >crlf.txt; git add crlf.txt; git commit -qm Add; echo 'crlf.txt text=auto' >>.gitattributes".into()),
    ];
    let files = [
        (".gitattributes", "kept.yaml merge=ours\nunion.yaml merge=union\nbinary.yaml -merge\n"),
        ("src/run.sh", PROGRAM),
        ("template.yaml", template),
        ("list.txt", list),
        ("kept.yaml", list),
        ("binary.yaml", list),
        ("union.yaml", "- first\n"),
    ];
    for (on_prod, on_main) in cases {
        let repo = diverged(&files, &on_prod, &on_main);
        repo.run("git config merge.ours.driver true; git config merge.conflictStyle diff3");
        let before = repo.head();
        repo.attempt("git merge main");
        let expected = other_files(&repo);
        let has_conflict = !repo.run("git ls-files -u -- . ':!base'").is_empty();
        repo.run("git merge --abort");

        let ran = repo.attempt("git unit merge main --no-commit");
        assert_eq!(ran.code, i32::from(has_conflict), "{on_prod} / {on_main}\n{}{}", ran.out, ran.err);
        assert_eq!(other_files(&repo), expected, "{on_prod} / {on_main}");
        assert_eq!(repo.run("git show :base/app.yaml"), merged_app());
        assert_eq!(repo.head(), before);
    }
}

#[test]
fn a_conflict_stops_the_merge_until_it_is_continued() {
    let repo = with_conflict();
    repo.run("git unit install");
    let ran = repo.attempt("git unit merge main");
    assert_eq!(ran.code, 1, "{}", ran.err);
    assert_has(&ran.out, &["Merge conflict in run.sh", "app:1 → app:2", "1 withheld", "git merge --continue"]);
    assert_has(&repo.read("run.sh"), &["<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n"]);
    assert_eq!(repo.attempt("git unit merge --continue").code, 1);

    repo.run("echo both >run.sh; git add run.sh; git unit merge --continue");
    assert_eq!(repo.run("git rev-parse HEAD^2; git status --porcelain"), repo.run("git rev-parse main"));
    assert_has(&repo.run("git log -1"), &["Merge main into prod", "Withheld:"]);
    assert_eq!(repo.read("base/app.yaml"), merged_app());
}

#[test]
fn a_merge_that_has_stopped_can_be_aborted() {
    let repo = with_conflict();
    repo.write("notes.txt", "Mine\n");
    let before = repo.state();
    for (merge, status) in [("git unit merge main -n", "dry-run"), ("git unit merge main", "conflict")] {
        let ran = repo.attempt(&format!("{merge} -o json"));
        let report: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
        assert_eq!(
            (ran.code, text(&report["status"]), text(&report["conflicts"][0])),
            (1, status.into(), "run.sh".into())
        );
    }
    repo.run("git unit merge --abort");
    assert_eq!(repo.state(), before);
}

#[test]
fn a_merge_does_not_stop_over_work_that_an_abort_would_lose() {
    let repo = with_conflict();
    repo.run("echo mine >notes.txt; git add notes.txt");
    repo.refuses("git unit merge main", &["you have staged notes.txt"]);

    let repo = diverged(&[], "printf 'a\\0' >logo.png", "printf 'b\\0' >logo.png");
    repo.write("logo.png", "Mine");
    repo.refuses("git unit merge main", &["in the way: logo.png"]);
}

#[test]
fn a_merge_that_fails_while_it_stops_is_undone() {
    let repo = diverged(&[], "printf 'a\\0' >logo.png; echo a >run.sh", "printf 'b\\0' >logo.png; echo b >run.sh");
    repo.run("mkdir .git/MERGE_MSG");
    repo.refuses("git unit merge main", &["nothing was changed"]);
}

#[test]
fn the_hooks_are_those_of_git_merge() {
    let repo = diverged(&[], ":", ":");
    hook(&repo, "pre-merge-commit", "echo 'Not today' >&2; exit 1");
    repo.refuses("git unit merge main", &["Not today"]);

    for name in ["pre-commit", "pre-merge-commit", "commit-msg", "post-commit"] {
        hook(&repo, name, &format!("echo {name} >>.git/ran"));
    }
    hook(&repo, "prepare-commit-msg", "echo \"prepare-commit-msg $2\" >>.git/ran");
    hook(&repo, "post-merge", "echo \"post-merge $1\" >>.git/ran");
    repo.run("git unit merge main");
    assert_eq!(repo.read(".git/ran"), "pre-merge-commit\nprepare-commit-msg merge\ncommit-msg\npost-merge 0\n");
}

#[test]
fn orig_head_is_where_the_last_merge_began() {
    let repo = diverged(&[], ":", ":");
    for _ in ["with changes", "without any"] {
        let before = repo.head();
        assert_eq!(repo.run("git unit merge main >/dev/null; git rev-parse ORIG_HEAD").trim(), before);
    }
}

#[test]
fn settings_about_the_commit_apply() {
    let repo = diverged(&[], ":", ":");
    repo.refuses("git -c merge.ff=only unit merge main", &["merge.ff", "--no-ff"]);
    repo.refuses("git -c merge.verifySignatures=true unit merge main", &["no good signature"]);
    repo.run("git -c merge.ff=only -c merge.log=true unit merge main --no-ff");
    assert_has(&repo.run("git log -1 --format=%B"), &["* main:\n  Edit\n"]);

    repo.run("git switch -qc topic");
    let tip = repo.commit("notes.txt", "New\n");
    repo.run("git switch -q prod; git -c merge.ff=false unit merge topic");
    assert_eq!(repo.run("git rev-parse HEAD^2").trim(), tip);
    repo.run("git reset -q --hard ORIG_HEAD; git unit merge topic; git diff --exit-code HEAD");
    assert_eq!(repo.head(), tip);
}

#[test]
fn a_small_file_that_was_edited_and_moved_keeps_its_pin_under_our_hooks() {
    let repo = Repo::new();
    repo.commit("values.yaml", "image: web:1\nreplicas: 2\nlevel: info\ntimeout: 30\n");
    repo.run("git unit install; git switch -qc prod; git unit set-protection . --protect values.yaml:level");
    repo.run("git switch -q main; git rm -q values.yaml");
    repo.commit("chart/values.yaml", "image: web:2\nreplicas: 2\nlevel: debug\ntimeout: 30\n");
    repo.run("git switch -q prod; git unit merge main; test ! -e values.yaml");
    assert_eq!(repo.read("chart/values.yaml"), "image: web:2\nreplicas: 2\nlevel: info\ntimeout: 30\n");
}
