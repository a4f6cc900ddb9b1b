//! A unit that is a Helm chart.

use crate::support::*;

fn cloned_chart() -> Repo {
    let repo = Repo::new();
    repo.write("base/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    repo.commit("base/values.yaml", "replicas: 1\n");
    repo.run("git unit clone base prod");
    repo
}

#[test]
fn our_lines_in_helmignore_are_no_edit() {
    let repo = cloned_chart();
    let ours = repo.read("prod/.helmignore");
    assert_has(&ours, &["\nUnitfile\n.mutations\nMutationSources\n"]);
    for theirs in ["*.bak\n", "*.tmp\n*.bak\n"] {
        repo.commit("base/.helmignore", theirs);
        repo.run("git unit upgrade prod --fail-on-withheld");
        assert_eq!(repo.read("prod/.helmignore"), format!("{ours}{theirs}"));
        assert_eq!(text(&repo.json("git unit status prod -o json")["edited_files"]), "[]");
    }
    repo.run("git rm -q base/.helmignore; git commit -qm Remove; git unit upgrade prod --fail-on-withheld");
    assert_eq!(repo.read("prod/.helmignore"), ours);
}

#[test]
#[ignore = "needs helm"]
fn helm_packages_none_of_our_files() {
    let repo = cloned_chart();
    repo.commit("base/.helmignore", "\u{feff}*.bak\r\nnotes.txt");
    repo.commit("base/old.bak", "old\n");
    repo.run("git unit upgrade prod; git unit clone base dev");
    for dir in ["prod", "dev"] {
        let listing = repo.run(&format!(
            "test -e {dir}/MutationSources; helm package {dir} >&2; tar tzf web-1.0.0.tgz | LC_ALL=C sort"
        ));
        assert_eq!(listing, "web/.helmignore\nweb/Chart.yaml\nweb/values.yaml\n");
    }
}
