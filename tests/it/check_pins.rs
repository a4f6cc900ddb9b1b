//! The rule `pin` of `git unit check`.

use crate::support::*;

#[track_caller]
fn fails(repo: &Repo, script: &str, words: &[&str]) {
    let ran = repo.attempt(script);
    assert_eq!(ran.code, 1, "{script}\n{}{}", ran.out, ran.err);
    assert_has(&(ran.out + &ran.err), words);
}

/// Upstream has had `app:0` to `app:5`. `prod` is pinned at `app:1`, and last took from upstream at `app:3`.
fn frozen(pin: &str) -> Repo {
    let repo = Repo::new();
    for release in 0..=5 {
        repo.commit("base/app.yaml", APP.replace("app:1", &format!("app:{release}")));
        if release == 1 {
            repo.run(&format!(
                "git unit clone base prod; git unit set-protection prod --protect '{pin}' --reason Frozen"
            ));
        } else if release == 3 {
            repo.run("git unit upgrade prod");
        }
    }
    repo.run("git tag start");
    repo
}

#[test]
fn any_value_that_upstream_has_had_since_the_pinned_one_fails() {
    for pin in [IMAGE, "Deployment/*:spec.template"] {
        let repo = frozen(pin);
        for (image, is_upstreams) in [("2", true), ("3", true), ("4", true), ("5", true), ("0", false), ("ours", false)]
        {
            repo.commit("prod/app.yaml", APP.replace("app:1", &format!("app:{image}")));
            assert_eq!(repo.attempt("git unit check --base start").code, i32::from(is_upstreams), "{pin} {image}");
        }
    }
}

#[test]
fn a_pin_that_knows_its_value_needs_no_range() {
    let repo = frozen(IMAGE);
    repo.edit("prod/app.yaml", "app:1", "app:4");
    fails(&repo, "git unit check", &["prod/app.yaml:12:", "is pinned (Frozen)", "put app:1 back"]);
    repo.run("git unit install");
    repo.edit("prod/app.yaml", "app:4", "app:1");
    repo.run("git unit check");
    repo.replace("prod/app.yaml", "app:1", "app:5");
    repo.run(&format!("git commit -qam Meant --no-verify; git unit set-protection prod --protect '{IMAGE}'"));
    repo.run("git unit check; git unit check --base start");
}

#[test]
fn an_expired_pin_fails_nothing() {
    let repo = frozen(IMAGE);
    repo.run(&format!("git unit set-protection prod --protect '{IMAGE}' --until 2001-01-01"));
    repo.edit("prod/app.yaml", "app:1", "app:5");
    repo.run("git unit check; git unit check --base start");
}

#[test]
fn a_take_excuses_only_what_it_wrote() {
    for pin in ["Deployment/web", "Deployment/*"] {
        let repo = frozen(pin);
        repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
        repo.edit("base/app.yaml", "            - --level=info\n", "");
        repo.run("git unit upgrade prod; git unit take prod Deployment/web:spec.template; git unit check --base start");
        repo.edit("prod/app.yaml", "replicas: 2", "replicas: 3");
        fails(&repo, "git unit check --base start", &["spec.replicas is pinned", "1 problem"]);
    }
}

#[test]
fn a_file_without_fields_may_get_upstreams_lines_only_through_take() {
    for pin in ["main.jsonnet", "*.jsonnet"] {
        let repo = Repo::new();
        repo.commit("base/main.jsonnet", "a = 1\n\nb = 1\n\nc = 1\n");
        repo.run(&format!(
            "git unit clone base prod; git unit set-protection prod --protect '{pin}'; git unit install"
        ));
        repo.edit("prod/main.jsonnet", "a = 1", "a = 7");
        repo.edit("base/main.jsonnet", "c = 1", "c = 2");
        repo.replace("prod/main.jsonnet", "c = 1", "c = 2");
        fails(&repo, "git commit -am Copy", &["main.jsonnet is pinned"]);
        repo.run("git reset -q --hard; git unit upgrade prod; git unit take prod main.jsonnet");
        assert_has(&repo.read("prod/main.jsonnet"), &["a = 7", "c = 2"]);
    }
}

#[test]
fn a_move_hides_nothing() {
    let repo = Repo::new();
    repo.commit("app/values.yaml", "level: info\n\na: 1\nb: 1\nc: 1\nd: 1\n");
    repo.run("git unit install; git switch -qc prod; git unit set-protection app --protect values.yaml:level");
    repo.run("git mv app/values.yaml app/prod.yaml; git commit -qm Move; git switch -q main");
    repo.edit("app/values.yaml", "info", "debug");
    fails(&repo, "git switch -q prod; git merge --no-edit main", &["prod.yaml:level is pinned"]);
}

#[test]
fn a_move_that_leaves_a_pin_behind_fails() {
    let repo = Repo::with_prod();
    repo.commit("prod/own.yaml", "level: info\n");
    repo.run(
        "git unit install; git unit set-protection prod --protect own.yaml:level; git mv prod/own.yaml prod/new.yaml",
    );
    fails(&repo, "git commit -m Move", &["the pin on own.yaml:level names nothing", "new.yaml"]);
    repo.edit("prod/Unitfile", "own.yaml", "new.yaml");
}

#[test]
fn on_a_variant_branch_a_cherry_pick_or_a_squash_fails_and_a_take_passes() {
    for (dir, pin) in [(".", IMAGE), ("base", IMAGE), ("base", "Deployment/web"), ("base", "Deployment/*")] {
        let repo = Repo::with_base();
        repo.run(&format!("git switch -qc prod; git unit set-protection {dir} --protect '{pin}'"));
        repo.run("git unit init --branch main; git tag start; git switch -q main");
        let release = repo.edit("base/app.yaml", "app:1", "app:2");
        repo.edit("base/app.yaml", "app:2", "app:3");
        repo.run("git switch -q prod");
        for change in [format!("git cherry-pick {release}"), "git merge --squash main; git commit -qm Squash".into()] {
            fails(&repo, &format!("{change}; git unit check --base start"), &["image is pinned", "1 problem"]);
            repo.run("git reset -q --hard start");
        }
        repo.run(
            "git unit install; git unit merge main; git unit take . '*'; git unit check --base start; git unit check",
        );
        assert_eq!(repo.read("base/app.yaml"), APP.replace("app:1", "app:3"));
    }
}

#[test]
fn many_pinned_units_take_no_more_calls_of_git_than_fewer() {
    let calls_of_git = |units: usize| {
        let repo = Repo::with_prod();
        repo.run(&format!(
            "git unit set-protection prod --protect {REPLICAS}; for n in $(seq {units}); do cp -R prod c$n; done
             git add -A; git commit -qm Copy; for file in c*/app.yaml; do echo '# Note' >> $file; done; git add -A"
        ));
        repo.replace("base/app.yaml", "replicas: 2", "replicas: 3");
        repo.replace("c7/app.yaml", "replicas: 2", "replicas: 3");
        let ran = repo.attempt("git add -A; GIT_TRACE=$HOME/trace git unit check --staged");
        assert_has(&ran.out, &["c7/app.yaml:7", "is pinned", ": 1 problem."]);
        repo.read("../trace").matches("built-in: git").count()
    };
    let calls = calls_of_git(70);
    assert!(calls > 0);
    assert_eq!(calls_of_git(140), calls);
}
