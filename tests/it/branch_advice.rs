//! What the commands say where work on branches is about to go wrong, and the short forms that they accept.

use crate::support::*;

const VALUES: &str = "image: web1\nreplicas: 2\nlevel: info\n";

fn with_values() -> Repo {
    let repo = Repo::new();
    repo.commit("values.yaml", VALUES);
    repo
}

/// `prod` is checked out, and follows `main`.
fn with_prod() -> Repo {
    let repo = with_values();
    repo.run("git switch -qc prod; git unit init --branch main");
    repo
}

fn edit_on(repo: &Repo, branch: &str, from: &str, to: &str) {
    repo.run(&format!("git switch -q {branch}"));
    repo.edit("values.yaml", from, to);
}

#[track_caller]
fn warnings(repo: &Repo, script: &str) -> String {
    let ran = repo.attempt(script);
    assert_eq!(ran.code, 0, "{script}\n{}", ran.err);
    ran.err
}

/// prod follows staging, which has no upstream yet. staging and the branch `trunk` have each changed the replicas.
fn with_staging_below(trunk: &str) -> Repo {
    let repo = with_values();
    repo.run(&format!(
        "git branch -M {trunk}; git branch staging; git switch -qc prod; git unit init --branch staging"
    ));
    edit_on(&repo, trunk, "replicas: 2", "replicas: 3");
    edit_on(&repo, "staging", "replicas: 2", "replicas: 1");
    repo
}

#[test]
fn a_branch_that_has_variants_follows_the_default_branch() {
    let repo = with_staging_below("main");
    assert_has(&repo.run("git unit merge main"), &["main is now the upstream"]);
    assert_eq!(repo.withheld("."), ["replicas"]);
    repo.run("git switch -q main; git unit merge staging; test ! -e Unitfile");
    assert_has(&repo.read("values.yaml"), &["replicas: 3"]);
}

#[test]
fn a_merge_that_cannot_list_what_it_withholds_says_so() {
    let repo = with_staging_below("develop");
    assert_has(&warnings(&repo, "git unit merge develop"), &["no record lists", "git unit init --branch develop"]);
}

#[test]
fn a_default_branch_that_gets_an_upstream_is_told_how_to_drop_it() {
    let (repo, drop) = (with_values(), "git rm -r Unitfile .mutations");
    repo.run("git branch prod");
    edit_on(&repo, "prod", "info", "warn");
    assert_has(&warnings(&repo, "git switch -q main; git unit merge prod"), &["now follows prod", drop]);
    repo.run("git switch -q prod");
    repo.refuses("git unit init --branch main", &["main is a variant of prod", drop]);
    assert_has(&warnings(&repo, "git switch -q main; git branch -qD prod; git unit status"), &["lacks prod", drop]);
    assert_eq!(warnings(&repo, &format!("{drop}; git commit -qm Drop; git unit status")), "");
}

#[test]
fn a_pinned_value_that_is_merged_back_gets_a_warning_unless_it_is_local() {
    let repo = with_prod();
    repo.edit("values.yaml", "2\nlevel: info", "10\nlevel: warn");
    repo.run("git unit set-protection . --protect values.yaml:replicas; git switch -q main");
    let said = warnings(&repo, "git unit merge prod --dry-run");
    assert_has(&said, &["values.yaml:replicas is pinned on prod", "`local`"]);
    assert!(!said.contains("level"), "{said}");

    repo.run("git switch -q prod; echo \"local: ['values.yaml:replicas']\" >>Unitfile; git commit -qam Keep");
    assert_eq!(warnings(&repo, "git switch -q main; git unit merge prod"), "");
    assert_eq!(repo.read("values.yaml"), VALUES.replace("info", "warn"));
}

#[test]
fn a_pin_that_the_upstream_never_had_is_not_said_to_be_lifted() {
    let repo = with_values();
    repo.run(
        "git switch -qc staging; git unit init --branch main; git switch -qc prod; git unit init --branch staging",
    );
    repo.run("git unit set-protection . --protect values.yaml:level");
    repo.edit("values.yaml", "replicas: 2", "replicas: 3");
    edit_on(&repo, "main", "web1", "web2");
    repo.run("git unit merge prod; git switch -q staging; git unit merge main; git switch -q prod");
    assert_eq!(warnings(&repo, "git unit merge staging"), "");
    assert_has(&repo.read("Unitfile"), &["upstream_branch: staging", "values.yaml:level"]);
}

#[test]
fn a_merge_of_a_branch_that_is_not_the_upstream_says_what_becomes_of_its_edits() {
    let repo = with_prod();
    repo.run("git branch staging");
    edit_on(&repo, "staging", "info", "warn");
    let said = warnings(&repo, "git switch -q prod; git unit merge staging");
    assert_has(&said, &["prod follows main", "git unit init --branch staging"]);
    edit_on(&repo, "staging", "warn", "error");
    assert_has(&warnings(&repo, "git switch -q prod; git unit merge staging"), &["an override stays", "take it"]);
    assert_eq!(repo.withheld("."), ["level"]);
}

#[test]
fn a_fresh_clone_merges_the_remotes_branch() {
    let origin = with_prod();
    edit_on(&origin, "main", "web1", "web2");
    let repo = origin.beside("fresh", "git clone -q -b prod repo fresh");
    for merge in ["git unit merge main -n", "git unit merge"] {
        assert_has(&repo.run(merge), &["Merge origin/main into prod", "web1 → web2"]);
    }
    repo.refuses("git unit merge nowhere", &["unknown revision `nowhere`"]);
    origin.refuses("git unit merge", &["has no upstream", "git unit merge BRANCH"]);
}

#[test]
fn the_directory_may_be_left_out() {
    let repo = with_prod();
    let pinned = repo.run("git unit set-protection --protect values.yaml:level values.yaml:image values.yaml:replicas");
    assert_has(&pinned, &["Protect 3 addresses on prod"]);
    edit_on(&repo, "main", VALUES, "image: web2\nreplicas: 3\nlevel: debug\n");
    repo.run("git switch -q prod; git unit merge");
    repo.refuses("git unit take .", &["no ADDRESS"]);
    repo.refuses("git unit set-protection --protect values.yaml:level .", &["git unit set-protection . --protect"]);
    repo.run("git unit take values.yaml:level values.yaml:image; git unit dismiss '*'");
    assert_eq!(repo.read("values.yaml"), "image: web2\nreplicas: 2\nlevel: debug\n");
    assert_eq!(repo.withheld("."), [""; 0]);
}

#[test]
fn a_mistaken_command_gets_the_right_one() {
    let repo = with_prod();
    repo.refuses("git unit pin values.yaml:level", &["git unit set-protection DIR --protect"]);
    repo.refuses("git unit blame", &["git config-blame"]);
    repo.refuses("git unit init main", &["git unit init --branch main"]);
}

#[test]
fn an_address_with_a_value_pins_nothing() {
    let repo = with_prod();
    for address in ["level=warn", "level: warn", "tls.port=443"] {
        repo.refuses(&format!("git unit set-protection . --protect 'values.yaml:{address}'"), &["end with a value"]);
    }
    repo.run("git unit set-protection . --absent --protect values.yaml:level=warn");
}

#[test]
fn a_branchs_unitfile_has_the_key_for_pins_only_while_it_has_any() {
    let without_pins = "version: 2\nupstream_branch: main\n";
    let repo = with_prod();
    assert_eq!(repo.read("Unitfile"), without_pins);
    for empty_key in ["", "\npins:\n"] {
        repo.commit("Unitfile", format!("{without_pins}{empty_key}"));
        repo.run("git unit set-protection . --protect values.yaml:level");
        assert_eq!(repo.json("git unit status -o json")["pins"].as_array().unwrap().len(), 1);
        repo.run("git unit set-protection . --unprotect values.yaml:level");
        assert_eq!(repo.read("Unitfile").trim_end(), without_pins.trim_end());
    }
}

#[test]
fn blame_follows_a_taken_value_to_the_upstreams_commit() {
    let repo = with_prod();
    repo.edit("values.yaml", "info", "warn");
    edit_on(&repo, "main", "info", "debug");
    let chosen_in = repo.head();
    repo.run("git switch -q prod; git unit merge; git unit take . '*'");
    assert_has(&repo.run("git config-blame --follow-upstream values.yaml:level -o json"), &[&chosen_in]);
}

#[test]
fn the_status_of_a_branch_has_its_name() {
    let repo = with_prod();
    assert_has(&repo.run("git unit status"), &["prod: a variant of the branch main"]);
    assert_has(&repo.run("git switch -q main; git unit status"), &["main: has no upstream", "status --branches"]);
}

#[test]
fn the_hook_says_how_to_give_up_the_merge_that_it_stops() {
    for (merge, give_up) in [
        ("git merge main", "git merge --abort"),
        ("git merge --squash main; git commit -m Squash", "git reset --merge"),
    ] {
        let repo = with_prod();
        repo.run("git unit set-protection . --protect values.yaml:level; git unit install");
        edit_on(&repo, "main", "info", "debug");
        assert_has(&repo.attempt(&format!("git switch -q prod; {merge}")).err, &[give_up]);
        repo.run(&format!("{give_up}; git unit merge"));
        assert_eq!(repo.withheld("."), ["level"]);
    }
}
