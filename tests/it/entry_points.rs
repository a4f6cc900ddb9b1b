//! The program `git-unit` has only the merge driver, and lets `git-config-blame` run the other commands.

use crate::support::{Repo, assert_has};

#[test]
fn git_unit_alone_merges_a_file_and_says_what_the_other_commands_lack() {
    let repo = Repo::with_prod();
    repo.write("base.yaml", "a: 1\nb: 1\n");
    repo.write("ours.yaml", "a: 2\nb: 1\n");
    repo.write("theirs.yaml", "a: 1\nb: 2\n");
    repo.run("mkdir ../alone && cp \"$(command -v git-unit)\" ../alone");
    assert_eq!(repo.attempt("../alone/git-unit merge-file -p ours.yaml base.yaml theirs.yaml").out, "a: 2\nb: 2\n");

    let status = repo.attempt("../alone/git-unit status prod");
    assert_eq!(status.code, 2);
    assert_has(&status.err, &["cannot run", "alone/git-config-blame", "in the same directory"]);
}

#[test]
fn a_symlink_to_git_unit_finds_the_other_program_beside_its_target() {
    let repo = Repo::with_prod();
    repo.run("ln -s \"$(command -v git-unit)\" ../other-name");
    assert_eq!(repo.run("../other-name status prod"), repo.run("git unit status prod"));
}
