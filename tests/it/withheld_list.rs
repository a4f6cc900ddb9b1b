//! A withheld change stays listed for as long as upstream asks for it, and no longer.

use itertools::Itertools;

use crate::support::*;

const CACHE: &str = "image: one\ncache:\n  size: 1\n  ttl: 1\n";

fn config_map(name: &str, size: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  size: {size}\n  owner: data\n  zone: east\n"
    )
}

fn with_prod_of(file: &str, text: &str) -> Repo {
    let repo = Repo::new();
    repo.write("base/other.yaml", "other: 1\n");
    repo.commit(&format!("base/{file}"), text);
    repo.run("git unit clone base prod");
    repo
}

/// Upgrades, and gives the paths that both the report and `status` list as withheld.
#[track_caller]
fn upgrade(repo: &Repo) -> Vec<String> {
    let outcome = repo.json("git unit upgrade prod -o json");
    let reported = outcome["withheld"].as_array().unwrap().iter().map(|change| text(&change["path"]));
    let listed = repo.withheld("prod").into_iter().sorted().collect_vec();
    assert_eq!(reported.sorted().collect_vec(), listed);
    listed
}

/// Upstream has deleted the ConfigMap `db`, which we have edited.
fn with_withheld_deletion() -> Repo {
    let repo = with_prod_of("db.yaml", &config_map("db", "small"));
    repo.edit("prod/db.yaml", "small", "large");
    repo.run("git rm -q base/db.yaml; git commit -qm Drop");
    assert_eq!(upgrade(&repo), [""]);
    repo
}

#[test]
fn a_deletion_follows_its_resource_through_moves_and_renames() {
    let (moved, renamed) = ("git mv prod/db.yaml prod/data.yaml", "sed -i.old s/db/store/ prod/d*.yaml; rm prod/*.old");
    for edits in [&[moved][..], &[renamed], &[moved, renamed]] {
        let repo = with_withheld_deletion();
        for (number, edit) in edits.iter().enumerate() {
            repo.run(&format!("{edit}; git commit -qam Edit"));
            assert_eq!(repo.withheld("prod"), [""], "{edit}");
            repo.commit("base/other.yaml", format!("other: v{number}\n"));
            assert_eq!(upgrade(&repo), [""], "{edit}");
        }
        assert_eq!(repo.run("git unit take prod '*' >/dev/null; ls prod/*.yaml"), "prod/other.yaml\n");
    }
}

#[test]
fn a_deletion_follows_a_file_without_fields() {
    let repo = with_prod_of("NOTES", "one\ntwo\n");
    repo.edit("prod/NOTES", "two", "ours");
    repo.run("git rm -q base/NOTES; git commit -qm Drop; git unit upgrade prod; git mv prod/NOTES prod/README");
    repo.edit("base/other.yaml", "1", "2");
    assert_eq!(upgrade(&repo), [""]);
    repo.run("git unit take prod '*'; test ! -e prod/README");
}

#[test]
fn a_deletion_does_not_pass_to_a_resource_that_was_there_beside_it() {
    let repo = with_prod_of("db.yaml", &config_map("db", "small"));
    repo.write("prod/copy.yaml", config_map("db-copy", "large"));
    repo.edit("prod/db.yaml", "small", "large");
    repo.run("git rm -q base/db.yaml; git commit -qm Drop; git unit upgrade prod");
    repo.run("git rm -q prod/db.yaml; git commit -qm Drop");
    assert_eq!(repo.withheld("prod"), [""; 0]);
}

#[test]
fn a_resource_that_comes_back_is_the_one_that_we_renamed() {
    for (size, listed) in [("small", &[][..]), ("medium", &["data.size"])] {
        let repo = with_prod_of("db.yaml", &config_map("db", "small"));
        repo.edit("prod/db.yaml", "name: db", "name: prod-db");
        repo.run("git rm -q base/db.yaml; git commit -qm Drop; git unit upgrade prod");
        repo.commit("base/db.yaml", config_map("db", size));
        assert_eq!(upgrade(&repo), listed);
        repo.edit("base/db.yaml", "east", "west");
        assert_eq!(upgrade(&repo), listed);
        assert_eq!(repo.read("prod/db.yaml"), config_map("prod-db", "small").replace("east", "west"));
    }
}

#[test]
fn of_a_block_that_comes_back_only_what_upstream_changed_is_listed() {
    let ours = "image: one\ncache:\n  size: 9\n  ttl: 1\n  owner: us\n";
    for (restored, listed) in [
        (CACHE, &[][..]),
        ("image: one\ncache:\n  size: 2\n  ttl: 1\n", &["cache.size"]),
        ("image: one\ncache:\n  size: 1\n", &["cache.ttl"]),
    ] {
        let repo = with_prod_of("values.yaml", CACHE);
        repo.commit("prod/values.yaml", ours);
        repo.commit("base/values.yaml", "image: one\n");
        assert_eq!(upgrade(&repo), ["cache"]);
        repo.commit("base/values.yaml", restored);
        assert_eq!(upgrade(&repo), listed);
        repo.attempt("git unit take prod '*'");
        assert_has(&repo.read("prod/values.yaml"), &["owner: us"]);
        assert_eq!(repo.withheld("prod"), [""; 0]);
    }
}

#[test]
fn changes_inside_a_block_outlast_its_deletion_by_either_side() {
    for dir in ["base", "prod"] {
        let repo = with_prod_of("values.yaml", CACHE);
        repo.edit("prod/values.yaml", ": 1", ": 9");
        repo.edit("base/values.yaml", ": 1", ": 2");
        assert_eq!(upgrade(&repo), ["cache.size", "cache.ttl"]);
        let file = format!("{dir}/values.yaml");
        let whole = repo.read(&file);
        repo.write(&file, "image: one\n");
        for number in 2..4 {
            repo.commit("base/other.yaml", format!("other: {number}\n"));
            assert_eq!(upgrade(&repo), ["cache"]);
        }
        assert_eq!(
            repo.run("git unit dismiss prod '*' >/dev/null; git unit status prod -o json")
                .matches("\"reason\"")
                .count(),
            0
        );
        repo.run("git revert --no-edit HEAD");
        repo.commit(&file, whole);
        assert_eq!(upgrade(&repo), ["cache.size", "cache.ttl"]);
    }
}

#[test]
fn a_change_from_two_sources_stays_while_one_asks_for_it() {
    let repo = with_prod_of("values.yaml", CACHE);
    repo.run("git unit clone base stage");
    repo.edit("prod/values.yaml", "size: 1", "size: 9");
    repo.write("stage/values.yaml", CACHE.replace("size: 1", "size: 2"));
    repo.edit("base/values.yaml", "size: 1", "size: 2");
    repo.run("git unit upgrade prod; git unit promote stage prod");
    assert_eq!(repo.withheld("prod"), ["cache.size"]);
    repo.commit("base/values.yaml", CACHE);
    repo.run("git unit upgrade prod");
    assert_eq!(repo.withheld("prod"), ["cache.size"]);
    repo.commit("stage/values.yaml", CACHE);
    repo.run("git unit promote stage prod");
    assert_eq!(repo.withheld("prod"), [""; 0]);
}

#[test]
fn an_item_of_ours_is_not_taken_for_their_deletion() {
    let role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: reader\nrules:\n\
                - apiGroups: ['']\n  resources: [pods]\n  verbs: [get]\n";
    let repo = with_prod_of("role.yaml", role);
    repo.edit("prod/role.yaml", "pods", "services");
    repo.edit("base/role.yaml", "get", "get, list");
    assert_eq!(upgrade(&repo).len(), 1);
    repo.run("git unit take prod '*'");
    assert_has(&repo.read("prod/role.yaml"), &["[services]", "[get, list]"]);
}

/// Our rename, and their deletion of the data, leave nothing by which the two versions could be matched.
#[test]
fn a_renamed_resource_is_still_theirs_when_they_have_deleted_most_of_it() {
    let emptied = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: db\nimmutable: true\n";
    for (source, merge) in [("base", "git unit upgrade prod"), ("stage", "git unit promote stage prod")] {
        let repo = with_prod_of("db.yaml", &config_map("db", "small"));
        repo.run("git unit clone base stage");
        repo.commit("prod/db.yaml", config_map("store", "large"));
        for text in [emptied.to_owned(), emptied.replace("true", "false")] {
            repo.commit(&format!("{source}/db.yaml"), &text);
            repo.run(merge);
            assert_eq!(repo.withheld("prod"), ["data"], "{merge}");
        }
        repo.run("git unit take prod '*'");
        assert_eq!(repo.read("prod/db.yaml"), emptied.replace("db", "store").replace("true", "false"), "{merge}");
    }
}

#[test]
fn a_renamed_file_is_still_theirs_when_they_have_deleted_most_of_it() {
    let repo = with_prod_of("values.yaml", CACHE);
    repo.run("git mv prod/values.yaml prod/ours.yaml");
    repo.edit("prod/ours.yaml", "size: 1", "size: 9");
    for image in ["two", "three"] {
        repo.commit("base/values.yaml", format!("image: {image}\n"));
        assert_eq!(upgrade(&repo), ["cache"]);
        assert_eq!(repo.read("prod/ours.yaml"), format!("image: {image}\ncache:\n  size: 9\n  ttl: 1\n"));
    }
    repo.run("test ! -e prod/values.yaml");
}

/// The upgrade has seen how unlike upstream's our `db` is. A resource that only takes its place is another one.
#[test]
fn a_much_edited_resource_is_followed_through_a_later_rename() {
    let ours = config_map("db", "large").replace("owner: data", "owner: us").replace("east", "west");
    let unrelated = config_map("store", "tiny").replace("owner: data", "owner: web").replace("east", "west");
    for (successor, listed) in [(ours.replace("db", "store"), &[][..]), (unrelated, &[""])] {
        let repo = with_prod_of("db.yaml", &config_map("db", "small"));
        repo.commit("prod/db.yaml", &ours);
        repo.edit("base/other.yaml", "1", "2");
        upgrade(&repo);
        repo.commit("prod/db.yaml", &successor);
        repo.commit("base/db.yaml", config_map("db", "small") + "  tier: one\n");
        assert_eq!(upgrade(&repo), listed);
        assert_eq!(repo.read("prod/db.yaml").contains("tier: one"), listed.is_empty());
    }
}

#[test]
fn the_return_of_a_field_that_both_sides_lacked_is_listed() {
    let repo = Repo::new();
    repo.commit("base/v.yaml", "image: one\ncache:\n  size: 1\n  debug: true\n");
    repo.run("git unit clone base prod");
    repo.commit("prod/v.yaml", "image: one\ncache:\n  size: 5\n");
    repo.commit("base/v.yaml", "image: one\n");
    repo.run("git unit upgrade prod; git revert --no-edit HEAD~; git unit upgrade prod");
    assert_eq!(repo.withheld("prod"), ["cache.debug"]);
    repo.run("git unit take prod '*'");
    assert_eq!(repo.read("prod/v.yaml"), "image: one\ncache:\n  size: 5\n  debug: true\n");
}

#[test]
fn the_return_of_a_resource_lists_the_fields_that_we_lack() {
    let job = |spec: &str| format!("kind: Job\nmetadata: {{name: sync}}\nspec: {{{spec}}}\n");
    let repo = Repo::with_base();
    repo.commit("base/job.yaml", job("size: 1, debug: true"));
    repo.run("git unit clone base prod");
    repo.commit("prod/job.yaml", job("size: 5"));
    repo.run("git rm -q base/job.yaml; git commit -qm Drop; git unit upgrade prod");
    repo.run("git revert --no-edit HEAD~; git unit upgrade prod; git unit upgrade prod");
    assert_eq!(repo.withheld("prod"), ["spec.debug"]);
    assert_eq!(repo.read("prod/job.yaml"), job("size: 5"));
}

#[test]
fn a_withheld_addition_stays_listed_when_it_is_paired_with_a_resource_of_ours() {
    let repo = Repo::with_base();
    repo.run("git unit clone base prod; git unit clone base stage");
    repo.commit("stage/job.yaml", "kind: Job\nmetadata: {name: sync}\nspec: {size: 1, debug: true}\n");
    repo.edit("stage/app.yaml", "app:1", "app:2");
    repo.run("git unit promote stage prod --only Deployment/web");
    repo.commit("prod/job.yaml", "kind: Job\nmetadata: {name: sync-prod}\nspec: {size: 1, debug: true}\n");
    assert_eq!(repo.withheld("prod"), ["metadata.name"]);
}
