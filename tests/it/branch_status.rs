//! `git unit status --branches`.

use crate::support::*;

/// staging and qa follow main, and prod follows staging. main is checked out, and one commit ahead of staging.
fn with_variants() -> Repo {
    let repo = Repo::with_base();
    repo.commit("run.sh", "echo start\n");
    repo.run(&format!("git switch -qc staging; git unit set-protection base --protect '{IMAGE}'"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 9");
    repo.run("git switch -q main; git branch topic");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git switch -q staging; git unit merge main; git switch -qc prod; git unit init --branch staging");
    repo.edit("base/app.yaml", "fast", "safe");
    repo.commit("run.sh", "echo prod\n");
    repo.run("git switch -q main");
    repo.edit("base/app.yaml", "--port=80", "--port=81");
    repo.run("git switch -qc qa; git unit init --branch main; git switch -q main");
    repo
}

const TREE: &str = "\
main
├─ qa       up to date
└─ staging  1 commit behind  1 override, 1 pin, 1 withheld
   └─ prod  up to date       1 override, 1 edited file, 1 pin

3 variant branches: 1 behind, 1 with withheld changes.
";

#[test]
fn each_variant_stands_under_its_upstream_without_a_checkout() {
    let repo = with_variants();
    repo.write("base/app.yaml", "broken: [");
    let before = repo.state();
    assert_eq!(repo.run("cd base; git unit status --branches"), TREE);
    assert_eq!(repo.state(), before);
    assert_eq!(repo.beside("bare", "git clone -q --bare repo bare").run("git unit status --branches"), TREE);

    let clone = repo.beside("clone", "git clone -q repo clone");
    let listing = clone.run("git branch -q qa origin/qa; git unit status --branches");
    assert_has(&listing, &["├─ qa ", "└─ origin/staging ", "   └─ origin/prod ", "3 variant branches: 1 behind"]);
}

#[test]
fn it_agrees_with_the_status_on_each_branch() {
    let repo = with_variants();
    let all = repo.json("git unit status --branches -o json");
    assert_eq!(all["units"].as_array().unwrap().len(), 3);
    for listed in all["units"].as_array().unwrap() {
        let own = repo.json(&format!("git switch -q {}; git unit status -o json", text(&listed["branch"])));
        for key in ["upstream", "behind", "up_to_date", "edited_files", "pins"] {
            assert_eq!(listed[key], own[key], "{key}");
        }
        for key in ["overrides", "withheld"] {
            let paths = |status: &serde_json::Value| -> Vec<String> {
                status[key].as_array().unwrap().iter().map(|field| text(&field["path"])).collect()
            };
            assert_eq!(paths(listed), paths(&own), "{key}");
        }
    }
}

#[test]
fn a_broken_branch_or_a_missing_upstream_hides_no_other() {
    let repo = with_variants();
    repo.run("git switch -q qa");
    repo.commit("Unitfile", repo.read("Unitfile") + "pinz: 1\n");
    let ran = repo.attempt("git branch -qm main trunk; git unit status --branches");
    assert_eq!(ran.code, 2);
    assert_has(&ran.out, &["cannot be read", "not fetched", "1 override, 1 edited file"]);
    assert_has(&ran.err, &["qa", "pinz", "staging: this clone lacks main"]);
}

#[test]
fn an_upstream_that_got_its_variants_files_is_no_variant() {
    let repo = Repo::with_base();
    assert_has(&repo.run("git unit status --branches"), &["no variant branches"]);
    repo.run("git switch -qc prod; git unit init --branch main; git switch -q main; git merge -q prod");
    assert_has(&repo.run("git unit status --branches"), &["main\n└─ prod  up to date\n", "1 variant branch:"]);
}
