//! Line ends, encodings and modes are stored as `git add` stores them.

use crate::support::*;

/// An upstream in another repository with `app/v.yaml`, and an empty repository with these attributes.
fn upstream_and_ours(file: impl AsRef<[u8]>, attributes: &str) -> (Repo, Repo) {
    let ours = Repo::new();
    let upstream = ours.beside("up", "git init -q up");
    upstream.commit("app/v.yaml", file);
    ours.commit(".gitattributes", attributes);
    (upstream, ours)
}

/// Git finds nothing to add, also when it reads every file again.
#[track_caller]
fn assert_as_git_would_store(repo: &Repo) {
    assert_eq!(repo.run("git add --renormalize .; git status --porcelain"), "");
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn line_ends_follow_the_attributes_and_autocrlf() {
    for (attributes, autocrlf, on_disk) in [
        ("*.yaml text eol=lf\n", "false", "a: 5\nb: 2\n"),
        ("* text=auto eol=crlf\n", "false", "a: 5\r\nb: 2\r\n"),
        ("", "true", "a: 5\r\nb: 2\r\n"),
        ("", "input", "a: 5\nb: 2\n"),
    ] {
        let (upstream, ours) = upstream_and_ours("a: 1\r\nb: 1\r\n", attributes);
        ours.run(&format!("git config core.autocrlf {autocrlf}; git unit clone --repo ../up app v"));
        assert_as_git_would_store(&ours);
        assert_eq!(ours.json("git unit status -o json v")["behind"], 0);

        ours.edit("v/v.yaml", "a: 1", "a: 5");
        upstream.commit("app/v.yaml", "a: 2\r\nb: 2\r\n");
        ours.run("git unit upgrade v");
        assert_eq!(ours.run("git show HEAD:v/v.yaml"), "a: 5\nb: 2\n");
        assert_eq!(ours.read("v/v.yaml"), on_disk);
        assert_eq!(ours.withheld("v"), ["a"]);
        assert_as_git_would_store(&ours);
    }
}

#[test]
fn a_file_that_was_committed_with_crlf_keeps_it() {
    let repo = Repo::new();
    repo.commit("u/v.yaml", "a: 1\r\nb: 1\r\n");
    repo.run("git config core.autocrlf true; git unit run u set v.yaml:a 2");
    repo.replace("u/v.yaml", "b: 1", "b: 2");
    repo.run("git unit update u");
    assert_eq!(repo.run("git show HEAD:u/v.yaml"), "a: 2\r\nb: 2\r\n");
}

#[test]
fn an_encoding_is_only_the_work_trees() {
    let (upstream, ours) = upstream_and_ours(utf16("a: 1\nb: é\n"), "*.yaml working-tree-encoding=UTF-16LE\n");
    ours.run("git unit clone --repo ../up app v");
    ours.write("v/v.yaml", utf16("a: 5\nb: é\n"));
    assert_eq!(ours.standing("v", "v.yaml:a"), "5 update protected");
    ours.run("git unit update v");

    upstream.commit("app/v.yaml", utf16("a: 1\nb: ü\n"));
    ours.run("git unit upgrade v; git unit check");
    assert_eq!(ours.run("git show HEAD:v/v.yaml"), "a: 5\nb: ü\n");
    assert_eq!(std::fs::read(ours.dir.join("v/v.yaml")).unwrap(), utf16("a: 5\nb: ü\n"));
    assert_as_git_would_store(&ours);
}

#[test]
fn text_that_its_encoding_cannot_hold_is_refused() {
    let (_, ours) = upstream_and_ours("a: 日本\n", "*.yaml working-tree-encoding=ISO-8859-1\n");
    ours.refuses("git unit clone --repo ../up app v", &["v/v.yaml", "ISO-8859-1"]);
}

#[test]
fn modes_come_from_the_index_if_the_disks_are_not_trusted() {
    let repo = Repo::with_prod();
    repo.write("prod/run.sh", "one\n");
    repo.run("chmod +x prod/run.sh; git unit update prod; git config core.fileMode false");
    repo.replace("prod/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("echo two >prod/run.sh; echo new >prod/new; chmod -x prod/run.sh; chmod +x prod/app.yaml prod/new");
    repo.run("git unit update prod");
    let modes = repo.run("git ls-tree --format='%(objectmode)' HEAD prod/app.yaml prod/new prod/run.sh");
    assert_eq!(modes, "100644\n100644\n100755\n");
}
