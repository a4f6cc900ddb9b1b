//! A variant branch as a unit: its flags, its withheld changes and its own files.

use crate::support::*;

const VALUES: &str = "app/values.yaml";

/// `prod` is checked out, and has no commit of its own yet.
fn with_prod() -> Repo {
    let repo = Repo::new();
    repo.write("other/values.yaml", "replicas: 2\n");
    repo.commit(VALUES, "image: web1\n\n\nreplicas: 2\n\n\nlevel: info\n");
    repo.run("git switch -qc prod");
    repo
}

/// Commits an edit on a branch, and goes back to the one that was checked out.
fn edit_on(repo: &Repo, branch: &str, from: &str, to: &str) {
    let current = repo.run("git branch --show-current");
    repo.run(&format!("git switch -q {branch}"));
    repo.replace(VALUES, from, to);
    repo.run(&format!("git commit -qam 'Set {to} on {branch}'; git switch -q {current}"));
}

/// `prod` has merged `main`, and has withheld its change to `replicas`.
fn with_withheld() -> Repo {
    let repo = with_prod();
    edit_on(&repo, "prod", "replicas: 2", "replicas: 10");
    edit_on(&repo, "main", "replicas: 2", "replicas: 3");
    edit_on(&repo, "main", "web1", "web2");
    assert_has(&repo.run("git unit merge main"), &["1 change, 1 withheld", "web2", "main is now the upstream"]);
    repo
}

fn flag(repo: &Repo, key: &str) -> String {
    repo.standing("app", &format!("values.yaml:{key}"))
}

#[test]
fn the_first_merge_makes_a_unit_that_works_from_any_directory_of_a_fresh_clone() {
    let origin = with_withheld();
    assert_has(&origin.read("Unitfile"), &["version: 2\nupstream_branch: main\n"]);
    assert_eq!(origin.run("git ls-files .mutations/base .mutations/digests"), "");
    edit_on(&origin, "main", "info", "debug");

    let repo = origin.beside("fresh", "git clone -q repo fresh");
    assert_eq!([flag(&repo, "image"), flag(&repo, "replicas")], ["web2 merge eligible", "10 update protected"]);
    let status = repo.json("cd other; git unit status -o json");
    assert_eq!((text(&status["upstream"]["ref"]), text(&status["behind"])), ("main".to_owned(), "1".to_owned()));
    assert_eq!(status["overrides"].as_array().unwrap().len(), 1);
    assert_has(&repo.run("git unit status app"), &["a variant of the branch main", "ours 10", "theirs 3"]);
    assert_has(&repo.run("git unit report app --out -"), &["main, as last taken"]);

    repo.run("cd app; git unit upgrade; git unit take . values.yaml:replicas");
    repo.run("git diff --exit-code origin/main app");
    assert_eq!((flag(&repo, "replicas"), repo.withheld(".")), ("3 merge eligible".to_owned(), Vec::new()));
}

#[test]
fn an_address_names_only_what_is_in_the_named_directory() {
    let repo = with_prod();
    repo.run(
        "git unit init --branch main; git unit set-protection . --protect values.yaml:replicas; git switch -q main",
    );
    repo.replace("other/values.yaml", "2", "3");
    repo.edit(VALUES, "replicas: 2", "replicas: 3");
    assert_has(&repo.run("git switch -q prod; git unit upgrade"), &["2 withheld"]);
    repo.run("git unit dismiss other '*'");
    assert_eq!(repo.withheld("."), ["replicas"]);
    assert_eq!(repo.json("git unit status -o json")["withheld"][0]["file"], VALUES);
}

#[test]
fn a_pin_from_before_the_first_merge_is_listed_and_can_be_lifted() {
    let repo = with_prod();
    repo.run("git unit set-protection app --protect values.yaml:image --protect values.yaml:level");
    edit_on(&repo, "main", "web1", "web2");
    edit_on(&repo, "main", "info", "debug");
    repo.run("git unit merge main");
    assert_eq!(repo.json("git unit status -o json")["pins"].as_array().unwrap().len(), 2);
    repo.run("git unit take app values.yaml:image; git unit set-protection app --unprotect values.yaml:level");
    assert!(!(repo.read("app/Unitfile") + &repo.read("Unitfile")).contains("address"));
    repo.run("git unit merge main; git diff --exit-code main app/values.yaml");
}

#[test]
fn an_expired_pin_lets_go() {
    let repo = with_prod();
    repo.run("git unit set-protection . --protect values.yaml:image --until 2099-01-01");
    edit_on(&repo, "main", "web1", "web2");
    repo.run("git unit merge main");
    repo.edit("Unitfile", "2099", "2020");
    assert_eq!(flag(&repo, "image"), "web1 clone eligible");
    assert_has(&repo.run("git unit upgrade"), &["1 change"]);
    assert_has(&repo.read(VALUES), &["web2"]);
}

#[test]
fn only_takes_a_part_and_leaves_the_rest_on_offer() {
    let repo = with_prod();
    edit_on(&repo, "main", "web1", "web2");
    edit_on(&repo, "main", "info", "debug");
    repo.run("git unit merge main --only values.yaml:image");
    assert_has(&repo.read(VALUES), &["web2", "info"]);
    assert_eq!(repo.withheld("."), ["level"]);
    repo.run("git unit merge main --fail-on-withheld; git diff --exit-code main app");
}

#[test]
fn an_override_that_upstream_has_or_had_stays_one() {
    for upstream_gets_it in
        ["git cherry-pick prod", "git cherry-pick -x prod", "git checkout prod app; git commit -qm Try"]
    {
        for in_between in [":", "git unit merge main"] {
            let repo = with_prod();
            edit_on(&repo, "main", "web1", "web2");
            edit_on(&repo, "prod", "web1", "web2");
            edit_on(&repo, "prod", "replicas: 2", "replicas: 10");
            repo.run(&format!("git switch -q main; {upstream_gets_it}; git switch -q prod; {in_between}"));
            edit_on(&repo, "main", "replicas: 10", "replicas: 3");
            repo.run("git unit merge main");
            assert_eq!(flag(&repo, "replicas"), "10 update protected", "{upstream_gets_it}; {in_between}");
        }
    }
}

#[test]
fn what_a_cherry_pick_or_a_squash_brought_is_eligible_in_a_fresh_clone() {
    for copy in [
        "GIT_COMMITTER_DATE=2090-01-01T00:00:00 git cherry-pick main~1 main",
        "git cherry-pick -x main~1 main",
        "git merge -q --squash main; git commit -q --no-edit",
        "git merge -q --squash main; git commit -qm 'Catch up'",
    ] {
        let origin = with_prod();
        origin.run("git unit init --branch main");
        edit_on(&origin, "main", "web1", "web2");
        edit_on(&origin, "main", "info", "debug");
        origin.run(copy);
        edit_on(&origin, "main", "web2", "web3");
        edit_on(&origin, "main", "debug", "info");
        let repo = origin.beside("fresh", "git clone -q repo fresh");
        assert_eq!(flag(&repo, "image"), "web2 clone eligible", "{copy}");
        repo.run("git unit upgrade --fail-on-withheld; git diff --exit-code origin/main app");
    }
}

#[test]
fn a_merge_back_keeps_what_the_variant_withheld_or_dismissed() {
    for settle in [":", "git unit dismiss . '*'"] {
        let repo = with_withheld();
        repo.run(&format!("{settle}; git unit set-protection app --protect values.yaml:image"));
        repo.run("git switch -q main; git commit -q --allow-empty -m More; git switch -q prod; git unit upgrade");
        edit_on(&repo, "prod", "info", "warn");
        let merged = repo.attempt("git switch -q main; git unit merge prod");
        assert_has(&merged.err, &["prod withheld our change to app/values.yaml:replicas"]);
        assert_has(&repo.read(VALUES), &["replicas: 3", "warn"]);
        assert_eq!(repo.run("git ls-files Unitfile .mutations"), "");

        edit_on(&repo, "main", "warn", "error");
        assert_eq!(repo.json("git switch -q prod; git unit status -o json")["behind"], 2);
        assert_eq!(text(&repo.json("git unit merge main -o json")["warnings"]), "[]");
        assert_has(&repo.read(VALUES), &["replicas: 10", "warn"]);
        assert_has(&repo.read("Unitfile"), &["upstream_branch: main", "image"]);
    }
}

#[test]
fn a_variants_files_mean_nothing_on_its_upstream() {
    let repo = with_withheld();
    repo.run("git unit set-protection app --protect values.yaml:level; git branch staging main");
    repo.run("git switch -q main; git merge -q --no-ff --no-edit prod");
    let status = repo.json("git unit status -o json");
    assert_eq!([&status["upstream"], &status["withheld"], &status["pins"]].map(text), ["null", "[]", "[]"]);
    repo.run("git switch -q staging; git unit merge main");
    assert!(!repo.read("Unitfile").contains("level"));
    assert_eq!(repo.withheld("."), Vec::<String>::new());
}

#[test]
fn a_merge_names_the_pins_that_it_brings_and_lifts_none() {
    let repo = with_withheld();
    repo.run("git unit set-protection app --protect values.yaml:level; git switch -qc staging");
    repo.run("git unit set-protection app --unprotect values.yaml:level --protect values.yaml:image");
    repo.run("git unit dismiss app '*'; git switch -q prod");
    let merged = repo.attempt("git unit merge staging");
    assert_has(&merged.out, &["pinned", "values.yaml:image"]);
    assert_has(&merged.err, &["values.yaml:level, which stays"]);
    assert_has(&repo.read("Unitfile"), &["upstream_branch: main", "level", "image"]);
    assert_eq!(repo.withheld("."), ["replicas"]);
}

#[test]
fn what_a_merged_sibling_kept_out_of_upstreams_changes_stays_on_offer() {
    let repo = with_prod();
    repo.run("git unit init --branch main; git switch -qc staging main");
    edit_on(&repo, "main", "web1", "web2");
    edit_on(&repo, "main", "info", "debug");
    repo.run("git unit merge main --only values.yaml:image; git switch -q prod; git unit merge staging");
    assert_has(&repo.read(VALUES), &["web2", "info"]);
    assert_eq!(repo.withheld("."), ["level"]);
    repo.run("git unit upgrade; git diff --exit-code main app");
}

#[test]
fn what_a_merged_sibling_only_kept_out_is_not_rolled_back() {
    for settle in [":", "git unit dismiss . '*'"] {
        let repo = with_prod();
        repo.run("git switch -q main");
        repo.commit("Dockerfile", "FROM web:1\n");
        repo.run("git switch -q prod; git unit merge main; git switch -qc staging main; git unit init --branch main");
        repo.run("git unit set-protection . --protect Dockerfile; git switch -q main");
        repo.commit("Dockerfile", "FROM web:2\n");
        edit_on(&repo, "main", "web1", "web2");
        edit_on(&repo, "main", "info", "debug");
        repo.run("git switch -q prod; git unit upgrade");
        edit_on(&repo, "main", "debug", "trace");
        repo.run(&format!("git switch -q staging; git unit merge main --only values.yaml:image; {settle}"));
        edit_on(&repo, "staging", "replicas: 2", "replicas: 5");
        let merged = repo.attempt("git switch -q prod; git unit merge staging");
        assert_has(&merged.err, &["staging withheld upstream's change to app/values.yaml:level"]);
        assert_has(&repo.read(VALUES), &["web2", "replicas: 5", "debug"]);
        assert_eq!(repo.read("Dockerfile"), "FROM web:2\n");
        assert_has(&repo.withheld(".").join(" "), &["level"]);
    }
}

#[test]
fn a_pin_from_a_sibling_holds_the_value_that_we_keep() {
    let repo = with_prod();
    repo.run("git unit init --branch main; git switch -qc staging main; git unit init --branch main");
    repo.run("git unit set-protection app --protect values.yaml:level");
    edit_on(&repo, "main", "info", "debug");
    repo.run("git unit upgrade; git switch -q prod; git unit upgrade; git unit merge staging; git unit check");
    assert_has(&repo.read(VALUES), &["debug"]);
    assert_has(&repo.read("Unitfile"), &["level", "debug"]);
}

#[test]
fn a_siblings_own_value_is_merged_although_it_kept_a_change_out() {
    let repo = with_withheld();
    repo.run("git switch -qc staging main; git unit init --branch main; git unit merge prod");
    assert_has(&repo.read(VALUES), &["replicas: 10"]);
}

#[test]
fn only_is_refused_where_no_record_would_list_the_rest() {
    let repo = with_withheld();
    edit_on(&repo, "prod", "info", "warn");
    repo.run("git tag fixed; git switch -q main");
    for theirs in ["prod", "fixed"] {
        repo.refuses(&format!("git unit merge {theirs} --only values.yaml:level"), &["--only", "no upstream"]);
    }
}

#[test]
fn the_upstream_of_others_does_not_follow_a_branch_that_it_merges() {
    let repo = with_withheld();
    repo.run("git branch topic main");
    edit_on(&repo, "topic", "info", "warn");
    repo.run("git switch -q main; git unit merge topic");
    assert_has(&repo.read(VALUES), &["warn"]);
    assert_eq!(repo.run("git ls-files Unitfile .mutations"), "");
    repo.run("git unit init --branch topic");
    assert_has(&repo.read("Unitfile"), &["upstream_branch: topic"]);
}

#[test]
fn an_edit_from_a_branch_that_is_not_the_upstream_is_an_override() {
    let repo = with_withheld();
    repo.run("git branch topic");
    edit_on(&repo, "topic", "info", "warn");
    edit_on(&repo, "topic", "replicas: 10", "replicas: 12");
    assert_has(&repo.run("git unit merge topic"), &["1 change, 1 withheld"]);
    assert_eq!(flag(&repo, "level"), "warn merge protected");
    edit_on(&repo, "main", "info", "debug");
    repo.run("git unit upgrade");
    assert_has(&repo.read(VALUES), &["replicas: 10", "warn"]);
}

#[test]
fn records_do_not_pile_up() {
    let repo = with_withheld();
    for step in 2..6 {
        edit_on(&repo, "main", &format!("web{step}"), &format!("web{}", step + 1));
        repo.run("git unit upgrade");
    }
    assert_eq!(repo.run("ls .mutations").lines().count(), 1);
    assert_eq!(repo.withheld("."), ["replicas"]);
}

#[test]
fn a_missing_or_impossible_upstream_is_refused() {
    let repo = with_withheld();
    repo.refuses("git unit init --branch prod", &["its own upstream"]);
    repo.refuses("git unit init --branch nowhere", &["no branch `nowhere`"]);
    let single = repo.beside("single", "git clone -q --single-branch repo single");
    assert_eq!(single.withheld("."), ["replicas"]);
    single.refuses("git unit upgrade", &["lacks main", "git fetch"]);
    repo.run("git switch -q main");
    repo.refuses("git unit upgrade", &["no variant branch"]);
}
