use crate::support::*;

fn on(repo: &Repo, branch: &str, from: &str, to: &str) -> String {
    repo.run(&format!("git switch -q {branch}"));
    repo.edit("base/app.yaml", from, to)
}

pub fn with_prod_branch() -> Repo {
    let repo = Repo::with_base();
    repo.run("git switch -qc prod");
    repo
}

#[test]
fn our_edits_stand_through_repeated_merges() {
    let repo = with_prod_branch();
    on(&repo, "prod", "replicas: 2", "replicas: 9");
    for step in 1..3 {
        on(&repo, "main", &format!("replicas: {}", step + 1), &format!("replicas: {}", step + 2));
        let tip = on(&repo, "main", &format!("app:{step}"), &format!("app:{}", step + 1));
        assert_has(&repo.run("git switch -q prod; git unit merge main"), &["1 change, 1 withheld"]);
        assert_eq!(repo.run("git rev-parse HEAD^2; git status --porcelain").trim(), tip);
        assert_eq!(repo.field("", IMAGE)["commit"], tip);
    }
    assert_eq!(repo.read("base/app.yaml"), APP.replace("replicas: 2", "replicas: 9").replace("app:1", "app:3"));
    assert_has(&repo.run("git log -1"), &["Merge main into prod", "- apps/v1/Deployment:shop/web:spec.replicas"]);
    assert_eq!(repo.json("git unit merge main -o json")["status"], "unchanged");
}

#[test]
fn a_pin_holds_where_only_the_branch_changed_the_file() {
    let repo = with_prod_branch();
    repo.run(&format!("git unit set-protection base --protect {REPLICAS}"));
    for (name, new_name, replicas) in [("web", "store", 2), ("store", "store-v2", 3)] {
        on(&repo, "main", &format!("name: {name}"), &format!("name: {new_name}"));
        on(&repo, "main", &format!("replicas: {replicas}"), &format!("replicas: {}", replicas + 1));
        repo.run("git switch -q prod; git unit install; git unit merge main");
        assert_eq!(repo.read("base/app.yaml"), APP.replace("name: web", &format!("name: {new_name}")));
    }
    assert_has(&repo.read("base/Unitfile"), &["store-v2"]);
}

#[test]
fn a_cherry_picked_or_unprotected_value_is_no_override() {
    let repo = with_prod_branch();
    on(&repo, "prod", "replicas: 2", "replicas: 9");
    repo.run(&format!("git unit set-protection base --unprotect {REPLICAS}"));
    let fix = on(&repo, "main", "app:1", "app:2");
    on(&repo, "main", "app:2", "app:3");
    on(&repo, "main", "replicas: 2", "replicas: 3");
    repo.run(&format!("git switch -q prod; git cherry-pick {fix}; git unit merge main --fail-on-withheld; git diff --exit-code main base/app.yaml"));
}

#[test]
fn criss_cross_merges_use_a_merge_of_the_bases() {
    let repo = with_prod_branch();
    let ours = on(&repo, "prod", "replicas: 2", "replicas: 9");
    on(&repo, "main", "app:1", "app:2");
    repo.run(&format!("git switch -q prod; git unit merge main; git switch -q main; git unit merge {ours}"));
    on(&repo, "main", "app:2", "app:3");
    on(&repo, "main", "replicas: 9", "replicas: 8");
    on(&repo, "prod", "fast", "slow");
    assert_eq!(repo.run("git merge-base --all main prod").lines().count(), 2);
    repo.run("git unit merge main --fail-on-withheld");
    assert_has(&repo.read("base/app.yaml"), &["app:3", "replicas: 8", "slow"]);
}

#[test]
fn other_files_and_both_sides_pins_come_along() {
    let repo = with_prod_branch();
    repo.run(&format!("git unit set-protection base --protect {REPLICAS}; git switch -q main"));
    repo.run(&format!("git unit set-protection base --protect '{IMAGE}'; git mv base/app.yaml base/web.yaml"));
    repo.commit("README", "Read me\n");
    repo.run("git switch -q prod; git unit merge main --no-commit; git commit -q --no-edit; test -f README; test ! -e base/app.yaml");
    assert_has(&repo.read("base/Unitfile"), &["spec.replicas", ".image"]);
    assert_eq!(repo.run("git log -1 --format=%p").split(' ').count(), 2);
}

#[test]
fn pins_move_with_a_directory_that_the_branch_renamed() {
    let repo = with_prod_branch();
    repo.run(&format!("git unit set-protection base --protect {REPLICAS}; git switch -q main; git mv base app"));
    repo.edit("app/app.yaml", "replicas: 2", "replicas: 3");
    assert_eq!(
        repo.run("git switch -q prod; git unit merge main >/dev/null; git ls-files app base"),
        "app/Unitfile\napp/app.yaml\n"
    );
    assert_eq!(repo.read("app/app.yaml"), APP);
}

#[test]
fn a_pin_follows_its_object_to_another_directory() {
    let repo = Repo::with_base();
    repo.commit("base/other.yaml", "a: 1\n");
    repo.run("git switch -qc prod");
    repo.run(&format!("git unit set-protection base --protect {REPLICAS}; git switch -q main; mkdir web"));
    repo.run(
        "git mv base/app.yaml web; git commit -qm Move; git switch -q prod; git unit merge main; git switch -q main",
    );
    repo.edit("web/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git switch -q prod; git unit merge main");
    assert_eq!(repo.read("web/app.yaml"), APP);
}
