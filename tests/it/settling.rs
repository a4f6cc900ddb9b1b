//! `take` and `dismiss` touch only what was named.

use crate::support::*;

/// `prod` has been upgraded, after both it and `base` changed `values.yaml`.
fn upgraded([base, ours, theirs]: [&str; 3]) -> Repo {
    let repo = Repo::new();
    repo.commit("base/values.yaml", base);
    repo.run("git unit clone base prod");
    repo.commit("prod/values.yaml", ours);
    repo.commit("base/values.yaml", theirs);
    repo.run("git unit upgrade prod");
    repo
}

#[test]
fn a_taken_list_item_leaves_its_neighbours_alone() {
    let (base, ours) = ("v: [a.example, b.example, c]\n", "v: [one, two, c]\n");
    for (theirs, later, taken) in [
        ("v: [b.example, c]\n", ours, "v: [two, c]\n"),
        ("v: [a.example, c]\n", ours, "v: [one, c]\n"),
        ("v: [a.example.org, b.example, c]\n", "v: [zero, one, two, c]\n", "v: [zero, a.example.org, two, c]\n"),
    ] {
        let repo = upgraded([base, ours, theirs]);
        if later != ours {
            repo.commit("prod/values.yaml", later);
        }
        repo.run("git unit take prod '*'");
        assert_eq!((repo.read("prod/values.yaml").as_str(), repo.withheld("prod").len()), (taken, 0));
    }
}

#[test]
fn an_item_that_was_left_for_later_does_not_replace_one_of_ours() {
    let repo = Repo::new();
    repo.commit("base/values.yaml", "n: 1\nv: [a]\n");
    repo.run("git unit clone base prod");
    repo.commit("base/values.yaml", "n: 2\nv: [a, theirs]\n");
    repo.run("git unit upgrade prod --only values.yaml:n");
    repo.edit("prod/values.yaml", "[a]", "[a, mine]");
    repo.run("git unit take prod '*'");
    assert_has(&repo.read("prod/values.yaml"), &["mine", "theirs"]);
}

#[test]
fn a_part_of_a_larger_change_is_refused() {
    let repo = upgraded(["a: 1\ndb: {size: 1, owner: x}\n", "a: 1\ndb: {size: 5, owner: us}\n", "a: 1\n"]);
    for command in ["take", "dismiss"] {
        repo.refuses(&format!("git unit {command} prod values.yaml:db.size"), &["only a part", "`values.yaml:db`"]);
    }
    assert_eq!(repo.run("git unit take prod values.yaml:db >/dev/null; cat prod/values.yaml"), "a: 1\n");
}

#[test]
fn a_field_is_taken_without_the_deletion_of_its_resource() {
    let repo = Repo::with_prod();
    repo.run("git unit clone base staging");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5");
    repo.commit("staging/app.yaml", &APP[APP.find("---").unwrap() + 4..]);
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run(&format!("git unit promote staging prod; git unit upgrade prod; git unit take prod {REPLICAS}"));
    assert_eq!(repo.read("prod/app.yaml"), repo.read("base/app.yaml"));
    assert_eq!(repo.withheld("prod"), [""]);
}

#[test]
fn an_address_means_one_file_and_one_object() {
    let repo = Repo::with_base();
    repo.commit("base/other.yaml", APP.replace("namespace: shop", "namespace: other"));
    repo.commit("base/values.yaml", "replicas: 2\n");
    repo.commit("base/sub/values.yaml", "replicas: 2\n");
    repo.run("git unit clone base prod");
    for (dir, replicas) in [("prod", "replicas: 5"), ("base", "replicas: 3")] {
        for file in ["app.yaml", "other.yaml", "values.yaml", "sub/values.yaml"] {
            repo.edit(&format!("{dir}/{file}"), "replicas: 2", replicas);
        }
    }
    repo.run("git unit upgrade prod; git unit take prod values.yaml:replicas");
    assert_eq!(repo.run("cat prod/values.yaml prod/sub/values.yaml"), "replicas: 3\nreplicas: 5\n");
    repo.refuses(&format!("git unit take prod {REPLICAS}"), &["fits 2 resources"]);
}

#[test]
fn a_field_of_ours_that_is_in_the_way_goes_only_by_force() {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "value: fast", "value: slow");
    repo.edit("base/app.yaml", "value: fast", "valueFrom: {secretKeyRef: {name: a, key: b}}");
    repo.run("git unit upgrade prod");
    let take = "git unit take prod 'Deployment/web:spec.template.spec.containers[name=app].env[name=MODE].valueFrom'";
    repo.refuses(take, &["would remove our", "env[name=MODE].value,", "--force"]);
    repo.run(&format!("{take} --force"));
    assert_eq!((repo.read("prod/app.yaml"), repo.withheld("prod").len()), (repo.read("base/app.yaml"), 0));
}

#[test]
fn the_other_parts_of_a_dismissed_change_stay_listed() {
    let base = "a: 1\ncache: {size: 1, image: one, ttl: 1}\n";
    let repo = upgraded([base, "a: 1\n", "a: 1\ncache: {size: 2, image: two, ttl: 2}\n"]);
    repo.commit("prod/values.yaml", base);
    repo.run("git unit dismiss prod values.yaml:cache.size");
    assert_eq!(repo.withheld("prod"), ["cache.image", "cache.ttl"]);
    repo.edit("base/values.yaml", "a: 1", "a: 2");
    repo.run("git unit upgrade prod; git unit take prod values.yaml:cache.ttl");
    assert_eq!(repo.withheld("prod"), ["cache.image"]);
    assert_eq!(repo.read("prod/values.yaml"), "a: 2\ncache: {size: 1, image: one, ttl: 2}\n");
}

#[test]
fn what_is_taken_goes_through_the_triggers_also_under_a_pin() {
    for pin in [None, Some(IMAGE), Some("Deployment/web")] {
        let repo = Repo::new();
        repo.commit("base/app.yaml", APP.replace("app:1", "public/app:1"));
        repo.run("git unit install; git unit clone base prod --trigger 'search-replace public mirror'");
        if let Some(pin) = pin {
            repo.run(&format!("git unit set-protection prod --protect '{pin}'"));
        }
        repo.edit("base/app.yaml", "app:1", "app:2");
        repo.run("git unit upgrade prod; git unit take prod '*'; git unit check");
        assert_eq!(repo.read("prod/app.yaml"), APP.replace("app:1", "mirror/app:2"), "{pin:?}");
        assert_eq!(repo.withheld("prod").len(), 0);
    }
}
