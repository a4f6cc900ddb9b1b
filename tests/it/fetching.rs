//! A fetch has the user's configuration and credentials, and gives none of them away.

use crate::support::*;

const TOKEN: &str = "tok3n";

/// An upstream with `app/v.yaml`, and a repository that may not use the network.
fn upstream_and_ours() -> (Repo, Repo) {
    let ours = Repo::new();
    let upstream = ours.beside("up", "git init -q up");
    upstream.commit("app/v.yaml", "a: 1\n");
    ours.commit("README", "ours\n");
    ours.run("git config --global protocol.allow never; git config --global protocol.file.allow always");
    (upstream, ours)
}

#[test]
fn conditional_includes_apply() {
    for condition in ["hasconfig:remote.*.url:corp:*/**", "gitdir:repo/.git", "onbranch:main"] {
        let (upstream, ours) = upstream_and_ours();
        ours.run(&format!(
            r#"git config --file ~/work "url.$HOME/.insteadOf" corp:
            git config --global 'includeIf.{condition}.path' ~/work
            git remote add origin corp:team/ours
            git unit clone --repo corp:up app v"#
        ));
        upstream.commit("app/v.yaml", "a: 2\n");
        ours.run("git unit upgrade v");
        assert_eq!(ours.read("v/v.yaml"), "a: 2\n");
    }
}

/// All that the commands which name an upstream print.
fn outputs(repo: &Repo) -> String {
    repo.run(
        "exec 2>&1; git unit upgrade v -o json; git unit status v; git unit status -o json v; git unit status --all
        git config-blame --follow-upstream v; git config-blame --follow-upstream -o json v; git unit report --out -
        git unit upgrade v --to missing || true",
    )
}

#[test]
fn a_remotes_credential_serves_the_fetch_and_is_kept_nowhere() {
    for url in [
        format!("https://{TOKEN}@host.invalid/up.git"),
        format!("https://me:{TOKEN}@host.invalid/up.git"),
        format!("https://host.invalid/up.git?private_token={TOKEN}"),
    ] {
        let (upstream, ours) = upstream_and_ours();
        // Only the URL with the token leads anywhere.
        ours.run(&format!(r#"git config "url.$HOME/up.insteadOf" '{url}'; git remote add up '{url}'"#));
        let mut seen = ours.run("git unit clone --repo up app v 2>&1");
        upstream.commit("app/v.yaml", "a: 2\n");
        seen += &outputs(&ours);
        assert_eq!(ours.read("v/v.yaml"), "a: 2\n");

        seen += &ours.run("rm -rf ../up; git unit upgrade v 2>&1 || true; git log -p; cat v/MutationSources");
        assert_has(&seen, &["cannot reach https://host.invalid/up.git"]);
        assert!(!seen.contains(TOKEN), "{seen}");
    }
}

#[test]
fn a_credential_in_a_unitfile_still_serves_and_goes_no_further() {
    let (upstream, ours) = upstream_and_ours();
    let url = format!("https://{TOKEN}@host.invalid/up.git");
    ours.run(&format!(r#"git config "url.$HOME/up.insteadOf" {url}; git unit clone --repo {url} app v"#));
    let edit = ours.edit("v/Unitfile", "https://", &format!("https://{TOKEN}@"));
    upstream.commit("app/v.yaml", "a: 2\n");
    let seen = outputs(&ours) + &ours.run(&format!("git log -p {edit}.. -- v/.mutations"));
    assert_eq!(ours.read("v/v.yaml"), "a: 2\n");
    assert!(!seen.contains(TOKEN), "{seen}");
}
