use crate::support::*;
use crate::upgrade::diverged;

#[test]
fn a_pin_protects_and_commits_only_if_it_changes_something() {
    let repo = Repo::with_prod();
    repo.run(&format!(
        "git unit set-protection prod --protect {REPLICAS} --reason 'Sized: by hand' --until 2999-01-01"
    ));
    assert_eq!(repo.standing("prod", REPLICAS), "2 clone protected");
    let head = repo.head();
    repo.run("git unit set-protection prod --protect prod/app.yaml:7 --until 2999-01-01");
    repo.run(&format!("git unit set-protection prod --unprotect '{IMAGE}'"));
    assert_eq!(repo.head(), head);
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    assert_has(&repo.run("git unit upgrade prod --where true"), &["pinned"]);
    assert_has(&repo.run("git unit status prod"), &["pinned until 2999-01-01: Sized: by hand"]);
    repo.run(&format!("git unit set-protection prod --unprotect {REPLICAS}; git unit upgrade prod"));
    assert_eq!(repo.standing("prod", REPLICAS), "3 upgrade eligible");
}

#[test]
fn subtrees_resources_wildcards_and_absences_can_be_pinned() {
    for (address, from, to) in [
        ("Deployment/web:spec.template", "app:1", "app:2"),
        ("Deployment/web:spec.template", "value: fast", "value: fast\n            - name: NEW"),
        ("Service/web", &APP[APP.find("---").unwrap()..], ""),
        ("*/*:spec.template.spec.containers[*].image", "app:1", "app:2"),
        ("Deployment/web:spec.paused", "replicas: 2", "replicas: 2\n  paused: true"),
        ("Deployment/web:spec.template.spec.containers[0].args[1]", "--level=info", "--level=debug"),
    ] {
        let repo = Repo::with_prod();
        repo.run(&format!("git unit set-protection prod --protect '{address}'"));
        repo.edit("base/app.yaml", from, to);
        repo.run("git unit upgrade prod; git unit upgrade prod");
        assert_eq!((repo.read("prod/app.yaml"), repo.withheld("prod").len()), (APP.to_owned(), 1), "{address}");
        repo.run("git unit take prod '*'");
        assert_eq!(repo.read("prod/app.yaml"), repo.read("base/app.yaml"), "{address}");
    }
}

#[test]
fn an_expired_pin_protects_nothing() {
    let repo = Repo::with_prod();
    repo.run(&format!("git unit set-protection prod --protect {REPLICAS} --until 2001-01-01"));
    assert_has(&repo.run("git unit status prod"), &["Expired pins"]);
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.standing("prod", REPLICAS), "3 upgrade eligible");
}

#[test]
fn pins_follow_a_renamed_resource() {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "namespace: shop", "namespace: live");
    repo.run(&format!("git unit set-protection prod --protect {REPLICAS}"));
    repo.edit("prod/app.yaml", "namespace: live", "namespace: blue");
    repo.edit("prod/Unitfile", "pins:", "# Ours\npins:");
    for (name, new_name, replicas) in [("web", "store", 2), ("store", "store-v2", 3)] {
        repo.replace("base/app.yaml", &format!("name: {name}"), &format!("name: {new_name}"));
        repo.edit("base/app.yaml", &format!("replicas: {replicas}"), &format!("replicas: {}", replicas + 1));
        repo.run("git unit upgrade prod");
        assert_eq!(repo.standing("prod", &format!("Deployment/{new_name}:spec.replicas")), "2 clone protected");
    }
    assert_has(&repo.read("prod/Unitfile"), &["# Ours", "Deployment:blue/store-v2:spec.replicas"]);
}

#[test]
fn an_unprotected_override_is_eligible_while_it_has_that_value() {
    let repo = diverged();
    repo.run(&format!("git unit set-protection prod --unprotect {REPLICAS}"));
    assert_eq!(repo.standing("prod", REPLICAS), "5 update eligible");
    repo.edit("prod/app.yaml", "replicas: 5", "replicas: 6");
    assert_eq!(repo.standing("prod", REPLICAS), "6 update protected");
    repo.run(&format!("git unit set-protection prod --unprotect {REPLICAS}; git unit upgrade prod"));
    assert_eq!(repo.standing("prod", REPLICAS), "3 upgrade eligible");
}

#[test]
fn update_claims_what_it_writes_unless_told_to_preserve() {
    let repo = diverged();
    repo.write(
        "new.txt",
        APP.replace("replicas: 2", "replicas: 7")
            .replace("app:1", "app:rc")
            .replace("- port: 80", "- port: 80\n  type: NodePort"),
    );
    repo.run("git unit update prod new.txt --preserve-protection --change-desc 'Replay the bump'");
    assert_eq!(repo.read("prod/app.yaml"), repo.read("new.txt"));
    assert_eq!(repo.standing("prod", REPLICAS), "7 update protected");
    assert_eq!(repo.standing("prod", IMAGE), "app:rc update eligible");
    assert_eq!(repo.standing("prod", "Service/web:spec.type"), "NodePort update eligible");
    assert_eq!(repo.field("prod", IMAGE)["summary"], "Replay the bump");
    repo.replace("prod/app.yaml", "fast", "slow");
    repo.write("prod/extra.yaml", "a: 1\n");
    assert_eq!(repo.json("git unit update prod -o json")["changes"][0]["protected"], true);
    assert_eq!(repo.run("git status --porcelain"), "?? new.txt\n");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
    assert_eq!(repo.standing("prod", "app.yaml:18"), "slow update protected");
    repo.write("prod/extra.yaml", "a: [\n");
    repo.refuses("git unit update prod", &["prod/extra.yaml:1:"]);
}

#[test]
fn where_decides_in_place_of_the_flags() {
    for (filter, replicas, image) in [
        ("true", 3, "app:2"),
        ("source in ['clone', 'upgrade']", 5, "app:2"),
        ("!protected || author == 'Tester'", 3, "app:2"),
        ("!protected || author == 'Other'", 5, "app:2"),
        ("!path.endsWith('image')", 3, "app:1"),
    ] {
        for in_unitfile in [false, true] {
            let repo = diverged();
            if in_unitfile {
                repo.edit("prod/Unitfile", "pins:", &format!("where: \"{filter}\"\npins:"));
            }
            repo.run(&format!(
                "git unit upgrade prod {}",
                if in_unitfile { String::new() } else { format!("--where \"{filter}\"") }
            ));
            assert_has(&repo.read("prod/app.yaml"), &[&format!("replicas: {replicas}"), image]);
        }
    }
}

#[test]
fn subtract_keeps_what_differs_from_the_old_upstream() {
    let repo = diverged();
    repo.run(&format!("git unit set-protection prod --unprotect {REPLICAS}; git unit upgrade prod --subtract"));
    assert_has(&repo.read("prod/app.yaml"), &["replicas: 5", "app:2"]);
}

#[test]
fn bad_addresses_and_expressions_change_nothing() {
    let repo = diverged();
    repo.refuses("git unit set-protection prod --protect Deployment/web:spec.replicaz", &["spec.replicas"]);
    repo.refuses("git unit set-protection prod --protect Deployment/wob:spec.replicas", &["Deployment:shop/web"]);
    repo.refuses("git unit set-protection prod --unprotect Deployment/web:spec.paused", &["no field matches"]);
    repo.refuses("git unit upgrade prod --where 'source =='", &["does not compile"]);
    repo.refuses("git unit upgrade prod --where path", &["neither true nor false"]);
    repo.run("git unit set-protection prod --protect Deployment/web");
    repo.refuses(&format!("git unit set-protection prod --unprotect {REPLICAS}"), &["covers"]);
    repo.commit("prod/other.yaml", APP.replace("namespace: shop", "namespace: other"));
    repo.refuses(&format!("git unit set-protection prod --protect {REPLICAS}"), &["fits 2 resources"]);
}

#[test]
fn branches_add_and_lift_pins_without_clashing() {
    let repo = Repo::with_prod();
    let set = |flags: &str| repo.run(&format!("git unit set-protection prod {flags}"));
    set("--protect Deployment/web:kind Deployment/web:metadata");
    repo.run("git switch -qc side");
    set("--unprotect Deployment/web:kind --protect Service/web");
    repo.run("git switch -q main");
    set(&format!("--unprotect Deployment/web:metadata --protect {REPLICAS}"));
    repo.run("git merge -q --no-edit side");
    assert_eq!(repo.read("prod/Unitfile").matches("address").count(), 2);
    assert_has(&repo.read("prod/Unitfile"), &["Service", "spec.replicas"]);
    repo.refuses("git unit set-protection . --protect prod/app.yaml:spec.replicas", &["git unit set-protection prod"]);
}
