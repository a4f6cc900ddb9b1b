use crate::branches::with_prod_branch;
use crate::support::*;

#[track_caller]
fn fails(repo: &Repo, command: &str, words: &[&str]) {
    let ran = repo.attempt(command);
    assert_eq!(ran.code, 1, "{}{}", ran.out, ran.err);
    assert_has(&(ran.out + &ran.err), words);
}

#[test]
fn faults_are_named_with_file_and_line() {
    let repo = Repo::with_prod();
    repo.write("chart/templates/a.yaml", "{{- if .Values.on }}\nkind: A\n{{- end }}\n");
    repo.commit("overlay/app.yaml", APP);
    repo.run("git unit check");
    for (path, text, words) in [
        ("a.yaml", "a: 1\n b: 2\n", "a.yaml:2:"),
        ("a.yaml", "a: 1\n<<<<<<< ours\nb: 1\n=======\nb: 2\n>>>>>>> theirs\n", "a.yaml:2:1: leftover conflict marker"),
        ("a.yaml", "a:\n  b: 1\n  b: 2\n", "a.yaml:3:3: duplicate key `b`"),
        ("a.yaml", &format!("{APP}---\n{APP}"), "a.yaml:29:1: duplicate resource apps/v1/Deployment:shop/web"),
        ("prod/Unitfile", "version: 1\npinz: []\n", "prod/Unitfile:2:1: unknown field `pinz`"),
    ] {
        repo.write(path, text);
        repo.run("git unit check --staged");
        fails(&repo, "git unit check", &[words]);
        repo.run("git add -A");
        repo.write(path, "");
        fails(&repo, "git unit check --staged", &[words]);
        repo.run("git reset -q --hard");
    }
}

#[test]
fn a_plain_merge_over_a_pin_is_caught() {
    let repo = with_prod_branch();
    repo.run(&format!("git unit set-protection base --protect {REPLICAS} --reason Sized; git switch -q main"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    let words = ["base/app.yaml:7:13:", "spec.replicas is pinned (Sized)"];
    fails(&repo, "git switch -q prod; git unit install; git merge --no-edit main", &words);
    fails(&repo, "git commit --no-edit", &words);
    repo.run("git branch before; git commit -q --no-edit --no-verify");
    fails(&repo, "git unit check --upstream main", &words);
    let shallow = repo.beside("ci", "git clone -q --depth 1 --no-single-branch file://$PWD/repo ci");
    fails(&shallow, "git unit check --base origin/before --upstream origin/main", &words);
    repo.run("git reset -q --hard before");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 7");
    repo.run("git unit check --base before --upstream main");
}

#[test]
fn a_pinned_field_may_get_its_bases_value_only_through_take() {
    let repo = crate::upgrade::diverged();
    repo.run(
        "git unit install; git unit set-protection prod --protect 'Deployment/*:spec.replicas'; git unit upgrade prod",
    );
    repo.replace("prod/app.yaml", "replicas: 5", "replicas: 3");
    fails(&repo, "git commit -am Yield", &["is pinned"]);
    repo.run(&format!("git reset -q --hard; git unit take prod {REPLICAS}"));
}

#[test]
fn an_overwritten_pin_is_found_after_upstream_moves_on_and_after_a_rebase() {
    let repo = Repo::with_base();
    repo.run(&format!("git switch -qc prod; git unit set-protection base --protect {REPLICAS}; git switch -q main"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git switch -qc merged prod; git merge -q --no-edit main; git switch -q main");
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
    for change in ["git switch -q merged", "git switch -qc rebased prod; git rebase -q main"] {
        fails(&repo, &format!("{change}; git unit check --base prod --upstream main"), &["is pinned"]);
    }
}
