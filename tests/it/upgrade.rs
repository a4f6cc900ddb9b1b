use crate::support::*;

/// `prod` has `replicas: 5`, and upstream has since changed the replicas and the image.
pub fn diverged() -> Repo {
    let repo = Repo::with_prod();
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5 # launch");
    repo.replace("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.replace("base/app.yaml", "app:1", "app:2");
    repo.commit_as("Upstream");
    repo
}

#[test]
fn hand_edits_stay_and_what_they_keep_out_is_reported() {
    let repo = diverged();
    let before = repo.state();
    let preview = repo.run("git unit upgrade prod --dry-run -o mutations");
    let (kept, taken) = preview.split_once("Eligible for upstream merges").unwrap();
    assert_has(kept, &["Locally overridden", "spec.replicas", "ours 5", "2 → 3"]);
    assert_has(taken, &["app:1 → app:2"]);
    assert_eq!(repo.state(), before);

    assert_has(
        &repo.run("git unit upgrade prod -m 'Take $(the) fix'"),
        &["1 change, 1 withheld", "git unit take prod"],
    );
    assert_eq!(
        repo.read("prod/app.yaml"),
        APP.replace("replicas: 2", "replicas: 5 # launch").replace("app:1", "app:2")
    );
    assert_eq!(repo.run("git log -1 --format=%s; git status --porcelain"), "Take $(the) fix\n");
    assert_eq!(repo.standing("prod", REPLICAS), "5 update protected");
    assert_eq!(repo.standing("prod", IMAGE), "app:2 upgrade eligible");
    assert_eq!(repo.standing("prod", "Service/web:spec.ports"), "80 clone eligible");
    assert_eq!(repo.withheld("prod"), ["spec.replicas"]);

    let head = repo.head();
    assert_eq!(repo.json("git unit upgrade prod -o json")["status"], "unchanged");
    assert_eq!(repo.attempt("git unit upgrade prod --fail-on-withheld").code, 1);
    assert_eq!(repo.head(), head);
}

#[test]
fn status_tells_lag_overrides_and_who_set_each_side() {
    let repo = diverged();
    assert_has(&repo.run("git unit status prod"), &["1 commit behind", "Overrides", "spec.replicas"]);
    repo.run("git unit upgrade prod");
    assert_has(&repo.run("cd prod; git unit status"), &["Up to date", "ours 5 [Tester", "theirs 3 [Upstream"]);
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 5");
    repo.run("git unit upgrade prod");
    assert_has(&repo.run("git unit status prod"), &["Redundant overrides"]);
    assert!(repo.withheld("prod").is_empty());
    repo.edit("base/app.yaml", "replicas: 5", "replicas: 6");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.standing("prod", REPLICAS), "5 update protected");
}

#[test]
fn a_withheld_change_is_listed_until_it_is_taken_or_dismissed() {
    let repo = diverged();
    repo.run("git unit upgrade prod");
    repo.edit("base/app.yaml", "fast", "slow");
    repo.run("git unit upgrade prod");
    repo.refuses(&format!("git unit take prod '{IMAGE}'"), &["no withheld change", "spec.replicas"]);
    repo.run(&format!("git unit dismiss prod {REPLICAS}; git unit upgrade prod"));
    assert!(repo.withheld("prod").is_empty());
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.withheld("prod"), ["spec.replicas"]);
    repo.run("git unit take prod prod/app.yaml:7");
    assert_has(&repo.read("prod/app.yaml"), &["replicas: 4 # launch"]);
    assert_eq!(repo.standing("prod", REPLICAS), "4 upgrade eligible");
    repo.edit("prod/app.yaml", "replicas: 4", "replicas: 8");
    assert!(repo.withheld("prod").is_empty());
}

#[test]
fn putting_upstreams_value_back_gives_the_override_up_but_a_rollback_is_one() {
    let repo = diverged();
    repo.run("git unit upgrade prod");
    repo.replace("prod/app.yaml", "replicas: 5", "replicas: 3");
    repo.edit("prod/app.yaml", "app:2", "app:1");
    repo.replace("base/app.yaml", "replicas: 3", "replicas: 4");
    repo.edit("base/app.yaml", "app:2", "app:3");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.standing("prod", REPLICAS), "4 upgrade eligible");
    assert_eq!(repo.standing("prod", IMAGE), "app:1 update protected");
}

#[test]
fn only_leaves_the_rest_for_later() {
    let repo = Repo::with_prod();
    repo.write("base/more.yaml", "a: 1\n");
    repo.write("base/README", "Read me\n");
    repo.replace("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.refuses("git unit upgrade prod --only Deployment/web:spec.replicaz", &["no field matches", "spec.replicas"]);
    repo.run(&format!("git unit upgrade prod --only '{IMAGE}'"));
    assert_eq!(repo.read("prod/app.yaml"), APP.replace("app:1", "app:2"));
    assert_eq!(repo.withheld("prod").len(), 3);
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
    repo.run("git unit upgrade prod; diff -r -x .mutations -x Unitfile -x MutationSources base prod");
    assert!(repo.withheld("prod").is_empty());
    assert!(repo.fields("prod").iter().all(|field| field["protected"] == false));
}

#[test]
fn withheld_files_lines_comments_and_resources_can_be_taken() {
    let repo = Repo::new();
    repo.write("base/notes.txt", "one\ntwo\nthree\n");
    repo.write("base/logo.png", "\0one");
    repo.commit("base/app.yaml", format!("# One\n{APP}"));
    repo.run("git unit clone base prod");
    for (dir, word) in [("prod", "ours"), ("base", "theirs")] {
        repo.replace(&format!("{dir}/notes.txt"), "two", word);
        repo.replace(&format!("{dir}/logo.png"), "one", word);
        repo.replace(&format!("{dir}/app.yaml"), "One", word);
    }
    repo.replace("prod/app.yaml", "- port: 80", "- port: 80\n  type: NodePort");
    repo.edit("base/app.yaml", &APP[APP.find("---").unwrap()..], "");
    let ours = repo.run("cat prod/app.yaml prod/logo.png prod/notes.txt");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.run("cat prod/app.yaml prod/logo.png prod/notes.txt"), ours);
    assert_eq!(repo.withheld("prod").len(), 4);
    repo.commit("base/other.yaml", "a: 1\n");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.withheld("prod").len(), 4);
    repo.run("git unit take prod '*'; diff -r -x .mutations -x Unitfile -x MutationSources base prod");
}

#[test]
fn a_unit_does_not_grow_with_age() {
    let repo = diverged();
    for step in 2..8 {
        repo.edit("base/app.yaml", &format!("app:{step}"), &format!("app:{}", step + 1));
        repo.run("git unit upgrade prod");
    }
    assert_eq!(repo.run("ls prod/.mutations | grep -c '^0'"), "2\n");
}

#[test]
fn modes_and_symlinks_survive() {
    let repo = Repo::with_base();
    repo.run("cd base; echo one > run.sh; chmod +x run.sh; ln -s app.yaml link; git add -A; git commit -qm Add; git unit clone . ../prod");
    repo.run("cd base; echo two > run.sh; ln -sf run.sh link; git commit -qam Change; git unit upgrade ../prod");
    assert_eq!(repo.run("test -x prod/run.sh; readlink prod/link; cat prod/run.sh"), "run.sh\ntwo\n");
}

#[test]
fn an_upstream_may_be_a_branch_a_tag_or_a_commit() {
    let vendor = Repo::with_base();
    vendor.run("git tag -am One v1");
    let second = vendor.edit("base/app.yaml", "app:1", "app:2");
    vendor.edit("base/app.yaml", "app:2", "app:3");
    let repo = vendor.beside("team", "git init -q team");
    let image = |script: &str| {
        repo.run(script);
        text(&repo.field("prod", IMAGE)["value"])
    };
    assert_eq!(image("git unit clone --repo ../repo --ref v1 base prod; git unit upgrade prod"), "app:1");
    assert_eq!(image(&format!("git unit upgrade prod --to {}; git unit upgrade prod", &second[..10])), "app:2");
    assert_eq!(image("git unit upgrade prod --to main"), "app:3");
    assert_eq!(image(&format!("git unit upgrade prod --to {second}")), "app:2");
    assert_eq!(image("git unit upgrade prod"), "app:3");
    assert_eq!(repo.run("git for-each-ref --format='%(refname)'"), "refs/heads/main\n");
}

#[test]
fn an_upstream_that_was_rewritten_moved_or_lost_stops_the_upgrade() {
    let vendor = Repo::with_base();
    let repo = vendor.beside("team", "git init -q team");
    repo.refuses("git unit clone --repo ../nowhere base prod", &["cannot reach", "git ls-remote"]);
    repo.refuses("git unit clone --repo ../repo --ref v9 base prod", &["no branch, tag or commit `v9`"]);
    repo.refuses("git unit clone --repo ../repo nothing prod", &["no directory nothing"]);
    repo.refuses("git unit clone --repo='--upload-pack=touch x' base prod", &["start with `-`"]);
    repo.run("git unit clone --repo ../repo --ref main base prod");
    repo.refuses("git unit clone --repo ../repo base prod", &["prod exists already", "git unit init"]);
    vendor.replace("base/app.yaml", "app:1", "app:2");
    vendor.run("git commit -qa --amend -m Again");
    repo.refuses("git unit upgrade prod", &["force-pushed", "--to main"]);
    repo.run("git unit upgrade prod --to main");
    vendor.run("git mv base common; git commit -qm Move");
    repo.refuses("git unit upgrade prod", &["no directory base", "path: common"]);
    vendor.run("git branch -m trunk");
    repo.refuses("git unit upgrade prod", &["no branch, tag or commit `main`"]);
    vendor.run("mv ../repo ../gone");
    assert_has(&repo.attempt("git unit status prod").err, &["cannot reach"]);
}

#[test]
fn damage_and_newer_formats_are_refused() {
    let repo = diverged();
    repo.run("git unit upgrade prod; git tag whole; git grep -l app:2 | xargs sed -i.old s/app:2/app:9/; git commit -qam Replace; git clean -qf");
    for command in ["git unit upgrade prod", "git unit status prod", "git config-blame prod"] {
        repo.refuses(command, &["prod is damaged", "git restore --source="]);
    }
    assert_eq!(repo.attempt("git unit check").code, 1);
    repo.run("git restore --source=whole -SW prod/.mutations; git commit -qm Mend; git unit upgrade prod");
    repo.run("git rm -qr prod/.mutations/base; git commit -qm Lose");
    repo.refuses("git unit upgrade prod", &["is missing"]);
    repo.run("git unit restore prod --to whole");
    repo.edit("prod/Unitfile", "version: 1", "version: 3\nnovelty: true");
    for command in ["git unit upgrade prod", "git unit restore prod --to whole"] {
        repo.refuses(command, &["format version 3", "install a newer"]);
    }
}

#[test]
fn a_file_that_no_longer_parses_stops_the_upgrade() {
    let repo = diverged();
    repo.edit("base/app.yaml", "replicas: 3", "replicas: [3");
    repo.refuses("git unit upgrade prod", &["their app.yaml:"]);
}

#[test]
fn the_readmes_demo_runs() {
    let out = Repo::new().run(concat!("'", env!("CARGO_MANIFEST_DIR"), "/examples/demo.sh'"));
    assert_has(&out, &["ours 10; theirs 2 → 3", "web:1.1", "Scale for the sale"]);
}

#[test]
fn a_lost_record_is_damage() {
    let repo = diverged();
    repo.run("git unit upgrade prod; git rm -q prod/.mutations/0002*; git commit -qm Lose");
    repo.refuses("git unit upgrade prod", &["record that wrote it is missing"]);
}

#[test]
fn take_ends_with_upstreams_data_and_gives_up_what_excludes_it() {
    for (base, ours, theirs) in [
        ("env: [{name: A, value: a}]", "env: [{name: A, valueFrom: {x: 1}}]", "env: [{name: A, value: b}]"),
        ("s: {type: RollingUpdate}", "s: {type: Recreate}", "s: {type: RollingUpdate, rollingUpdate: {a: 1}}"),
        (
            "args: [serve, --port, '80', --host, x]",
            "args: [serve, --host, x]",
            "args: [serve, --port, '82', --host, x]",
        ),
        ("args: [--port, '80', --host, x]", "args: [--port, '81', --host, x]", "args: [--host, x]"),
        ("args: [--port, '80']", "args: [--port, '81']", "args: [--port=80]"),
        ("args: [run]", "args: [run, --level=debug]", "args: [run, --level, info]"),
        ("command: [sh, -c, run]", "command: [sleep, infinity]", "command: [/app, serve]"),
    ] {
        let repo = Repo::new();
        repo.commit("base/values.yaml", base);
        repo.run("git unit clone base prod");
        repo.commit("prod/values.yaml", ours);
        repo.commit("base/values.yaml", theirs);
        repo.run("git unit upgrade prod; git unit upgrade prod");
        assert_eq!(repo.read("prod/values.yaml"), ours);
        repo.run("git unit take prod '*'");
        assert_eq!(repo.read("prod/values.yaml"), theirs);
    }
}

#[test]
fn overrides_pins_and_deletions_follow_objects_into_and_out_of_a_list() {
    let map = |name: &str, size: u8, mode: u8| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  size: s{size}\n  mode: m{mode}\n")
    };
    let list = |maps: &[String]| {
        let items = maps.iter().map(|map| format!("- {}\n", map.trim_end().replace('\n', "\n  ")));
        format!("apiVersion: v1\nkind: List\nitems:\n{}", items.collect::<String>())
    };
    let repo = Repo::new();
    repo.commit("base/all.yaml", list(&[map("a", 1, 1), map("b", 1, 1), map("c", 1, 1)]));
    repo.run("git unit clone base prod");
    repo.commit("prod/all.yaml", list(&[map("a", 9, 1), map("b", 1, 1)]));
    repo.run("git unit set-protection prod --protect ConfigMap/b:data.size; git rm -q base/all.yaml");
    for name in ["a", "b", "c"] {
        repo.commit(&format!("base/{name}.yaml"), map(name, 2, 2));
    }
    repo.run("git unit upgrade prod");
    assert_eq!(repo.run("ls prod/*.yaml"), "prod/a.yaml\nprod/b.yaml\n");
    assert_eq!([repo.read("prod/a.yaml"), repo.read("prod/b.yaml")], [map("a", 9, 2), map("b", 1, 2)]);
    assert_eq!(repo.standing("prod", "ConfigMap/a:data.size"), "s9 update protected");
    assert_eq!(repo.withheld("prod").len(), 3);

    repo.run("git rm -q base/*.yaml");
    repo.commit("base/again.yaml", list(&[map("a", 2, 3), map("b", 2, 3), map("c", 2, 2)]));
    repo.run("git unit upgrade prod");
    assert_eq!(repo.run("cat prod/*.yaml"), list(&[map("a", 9, 3), map("b", 1, 3)]));
    assert_eq!(repo.withheld("prod").len(), 3);
    repo.run("git unit take prod '*'; cmp base/again.yaml prod/again.yaml");
}

#[test]
fn a_withheld_change_follows_a_file_without_fields_through_renames() {
    let repo = Repo::new();
    repo.commit("base/a.conf", "a\nb\nc\nd\ne\nf\n");
    repo.run("git unit clone base prod");
    repo.edit("prod/a.conf", "b", "ours");
    assert_eq!(repo.json("git unit status prod -o json")["edited_files"], serde_json::json!(["prod/a.conf"]));
    repo.edit("base/a.conf", "b", "fix");
    repo.run("git unit upgrade prod; git mv base/a.conf base/b.conf; git commit -qm Move; git unit upgrade prod");
    assert_eq!(repo.withheld("prod").len(), 1);
    repo.run(
        "git mv prod/b.conf prod/c.conf; git commit -qm Move; git unit take prod '*'; cmp base/b.conf prod/c.conf",
    );
}

#[test]
fn status_does_not_take_a_broken_file_for_a_deletion() {
    let repo = Repo::with_prod();
    repo.replace("prod/app.yaml", "replicas: 2", "replicas: [");
    let all = repo.json("git unit status --all -o json");
    for status in [&repo.json("git unit status prod -o json"), &all["units"][0]] {
        assert_eq!(status["overrides"], serde_json::json!([]));
        assert_has(&text(&status["warnings"][0]), &["prod/app.yaml:"]);
    }
}

#[test]
fn a_taken_value_stays_eligible_when_it_is_rebased_over_an_upgrade() {
    let repo = diverged();
    repo.run("git unit upgrade prod; git switch -qc side; git unit take prod '*'; git switch -q main");
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
    repo.run("git unit upgrade prod; git switch -q side; git rebase -q main");
    assert_eq!(repo.standing("prod", REPLICAS), "3 upgrade eligible");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.standing("prod", REPLICAS), "4 upgrade eligible");
}
