//! Hooks that rewrite files or add some.

use super::hook;
use crate::support::*;

/// Squeezes the spaces after a colon in every staged file, as a formatter would.
const FORMAT: &str = r#"fixed=
for file in $(git diff --cached --name-only); do
    if grep -q ':  ' $file; then sed 's/:  */: /' $file > ../fixed; cat ../fixed > $file; fixed="$fixed $file"; fi
done"#;

/// `prod` is behind by a value that is badly formatted.
fn behind() -> Repo {
    let repo = Repo::new();
    repo.write("base/README", "image: one\n");
    repo.commit("base/values.yaml", "image: one\n");
    repo.run("git unit clone base prod");
    repo.commit("base/values.yaml", "image:   two\n");
    repo
}

#[track_caller]
fn assert_still_follows_upstream(repo: &Repo) {
    repo.run("rm .git/hooks/*; git unit check");
    assert_eq!(repo.standing("prod", "values.yaml:image"), "two upgrade eligible");
    repo.commit("base/values.yaml", "image: three\n");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/values.yaml"), "image: three\n");
}

#[test]
fn reformatting_is_committed_whether_the_hook_stages_fails_or_does_neither() {
    for ending in ["test -z \"$fixed\"", "git add $fixed", ":"] {
        let repo = behind();
        hook(&repo, "pre-commit", &format!("{FORMAT}\n{ending}"));
        let ran = repo.attempt("git unit upgrade prod");
        assert_eq!(ran.code, 0, "{}", ran.err);
        assert_has(&ran.err, &["includes a hook's change to prod/values.yaml", "skip .mutations"]);
        assert_eq!(repo.run("git show HEAD:prod/values.yaml; git status --porcelain"), "image: two\n");
        assert_still_follows_upstream(&repo);
    }
}

#[test]
fn a_value_that_a_hook_changes_still_follows_upstream() {
    let add_digest =
        "sed 's/two/two@sha256/' prod/values.yaml > ../fixed; cat ../fixed > prod/values.yaml; git add prod";
    let trim = "grep -q ' $' prod/values.yaml || exit 0; sed 's/ *$//' prod/values.yaml > ../fixed
                cat ../fixed > prod/values.yaml; exit 1";
    for (script, upstream, fixed) in
        [(add_digest, "image: two\n", "image: two@sha256\n"), (trim, "image: |\n  two  \n", "image: |\n  two\n")]
    {
        let repo = behind();
        repo.commit("base/values.yaml", upstream);
        hook(&repo, "pre-commit", script);
        repo.run("git unit upgrade prod; rm .git/hooks/pre-commit; git unit check");
        assert_eq!(repo.run("git show HEAD:prod/values.yaml; git status --porcelain"), fixed);
        repo.commit("base/values.yaml", "image: three\n");
        repo.run("git unit upgrade prod --fail-on-withheld; grep -q three prod/values.yaml");
    }
}

#[test]
fn a_hook_that_reformats_and_still_refuses_leaves_nothing() {
    let repo = behind();
    hook(&repo, "pre-commit", &format!("{FORMAT}\nexit 1"));
    repo.refuses("git unit upgrade prod", &["nothing was changed", "skip .mutations"]);
    hook(&repo, "pre-commit", FORMAT);
    hook(&repo, "commit-msg", "exit 1");
    repo.refuses("git unit upgrade prod", &["nothing was changed"]);
}

#[test]
fn files_that_a_hook_stages_are_committed_and_reported() {
    let repo = behind();
    hook(&repo, "pre-commit", "cp prod/values.yaml prod/README; cp prod/README DOCS; git add DOCS prod/README");
    let outcome = repo.json("git unit upgrade prod -o json");
    let reported: String = outcome["files"].as_array().unwrap().iter().map(|file| text(file) + "\n").collect();
    assert_eq!(reported, repo.run("git show --name-only --format="));
    assert_has(&reported, &["DOCS", "prod/README"]);
    assert_eq!(repo.run("git status --porcelain"), "");
    assert_still_follows_upstream(&repo);
}

#[test]
fn a_hook_that_generates_a_file_and_fails_leaves_the_whole_write_staged() {
    let repo = behind();
    hook(&repo, "pre-commit", "cmp -s prod/values.yaml prod/README || { cp prod/values.yaml prod/README; exit 1; }");
    let ran = repo.attempt("git unit upgrade prod");
    assert_eq!(ran.code, 2);
    assert_has(&ran.err, &["staged, but not committed"]);
    repo.run("git commit -qam Upgrade");
    assert_eq!(repo.run("git status --porcelain"), "");
    assert_still_follows_upstream(&repo);
}

#[test]
fn a_hook_cannot_commit_the_users_other_work() {
    let repo = behind();
    repo.run("echo draft > DRAFT; echo edit >> base/README");
    hook(&repo, "pre-commit", "git add -A");
    assert_has(&repo.attempt("git unit upgrade prod").err, &["DRAFT, base/README, which was left out"]);
    assert_eq!(repo.run("git status --porcelain"), " M base/README\n?? DRAFT\n");
}

#[test]
fn a_refusal_names_what_a_hook_has_left() {
    let repo = behind();
    hook(&repo, "pre-commit", "echo log > lint.log; exit 1");
    assert_has(&repo.attempt("git unit upgrade prod").err, &["was undone", "changed lint.log"]);
    assert_eq!(repo.run("git status --porcelain"), "?? lint.log\n");
}

#[test]
fn the_hooks_of_a_commit_run_in_order_and_may_edit_the_message() {
    let repo = behind();
    for name in ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"] {
        hook(&repo, name, &format!("echo {name} >> ../ran; test -z \"$1\" || echo 'By: {name}' >> \"$1\""));
    }
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("../ran"), "pre-commit\nprepare-commit-msg\ncommit-msg\npost-commit\n");
    assert_has(&repo.run("git log -1"), &["By: prepare-commit-msg", "By: commit-msg"]);
}
