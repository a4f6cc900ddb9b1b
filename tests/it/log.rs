//! `git unit log`.

use serde_json::Value as Json;

use crate::support::*;

/// Commits everything, with the time as both the author's and the committer's.
fn commit_at(repo: &Repo, time: &str, subject: &str) {
    repo.run(&format!(
        "export GIT_AUTHOR_DATE='{time}' GIT_COMMITTER_DATE='{time}'; git add -A; git commit -qm '{subject}'"
    ));
}

fn commit(repo: &Repo, path: &str, content: &str, subject: &str) {
    repo.write(path, content);
    repo.run(&format!("git add -A; git commit -qm '{subject}'"));
}

fn list(repo: &Repo, args: &str, key: &str) -> Vec<Json> {
    repo.json(&format!("git unit log -o json {args}"))[key].as_array().unwrap().clone()
}

/// Each change as `SUBJECT PATH OLD NEW`.
#[track_caller]
fn changes(repo: &Repo, args: &str) -> Vec<String> {
    let row = |change: &Json| ["summary", "path", "old", "new"].map(|key| text(&change[key])).join(" ");
    list(repo, args, "changes").iter().map(row).collect()
}

/// `main` and `topic` both start at the tag `start`, which has three fields.
fn with_branches(on_main: &str, on_topic: &str) -> Repo {
    let repo = Repo::new();
    commit(&repo, "v.yaml", "a: 1\nb: 1\nc: 1\n", "Start");
    repo.run("git tag start; git switch -qc topic");
    commit(&repo, "v.yaml", on_topic, "Topic");
    repo.run("git switch -q main");
    commit(&repo, "v.yaml", on_main, "Main");
    repo
}

fn merge_as(repo: &Repo, branches: &str, result: &str) {
    repo.run(&format!("git merge -q --no-commit -s ours {branches}"));
    commit(repo, "v.yaml", result, "Merge");
}

#[test]
fn each_change_has_its_time_author_commit_and_values() {
    let repo = Repo::new();
    repo.write("app.yaml", APP);
    commit_at(&repo, "2024-03-01T10:00:00Z", "Start");
    repo.replace("app.yaml", "replicas: 2", "replicas: 6");
    repo.write("README.md", "Hello\n");
    commit_at(&repo, "2024-03-04T08:41:00+01:00", "Scale | up");
    repo.replace("app.yaml", "value: fast", "value: 'fast'");
    commit_at(&repo, "2024-03-05T10:00:00Z", "Quote");
    let id = repo.run("git rev-parse --short=7 HEAD^");
    let expected = format!(
        "1 commit since 2024-03-02 00:00, newest first. Times are in UTC.\n\n2024-03-04 07:41  {}  Tester  Scale | up\n  \
         apps/v1/Deployment:shop/web  app.yaml\n    ~ spec.replicas  2 → 6\n  Also changed, and not configuration: README.md.\n",
        id.trim()
    );
    assert_eq!(repo.run("TZ=UTC git unit log --since 2024-03-02"), expected);
    let markdown = repo.run("TZ=UTC git unit log --since 2024-03-02 -o markdown");
    assert_has(&markdown, &["### 2024-03-04 07:41 `Scale | up`", "by `Tester`", "| `spec.replicas` | `2` | `6` |"]);
    let change = &list(&repo, REPLICAS, "changes")[0];
    assert_eq!([&change["time"], &change["landed"]], ["2024-03-04T08:41:00+01:00", "2024-03-04T07:41:00Z"]);
    let both = ["Scale | up spec.replicas 2 6", "Start spec.replicas null 2"];
    for args in [REPLICAS, "app.yaml:7", "'**.replicas'", "HEAD . app.yaml:spec.replicas"] {
        assert_eq!(changes(&repo, args), both, "{args}");
    }
    assert_eq!(changes(&repo, "-n 1"), both[..1]);
    assert_eq!(changes(&repo, "'HEAD^^!'"), both[..1]);
    assert_eq!(changes(&repo, &format!("--until 2024-03-02 {REPLICAS}")), both[1..]);
}

#[test]
fn deleted_files_and_resources_are_listed_and_can_be_named() {
    let repo = Repo::new();
    repo.write("old/v.yaml", "a: 1\n");
    commit(&repo, "app.yaml", APP, "Start");
    repo.run("git rm -qr old");
    commit(&repo, "app.yaml", APP.split("---").next().unwrap(), "Delete");
    for args in ["old", "old/v.yaml", "old/v.yaml:a", "old v.yaml:a"] {
        assert_eq!(changes(&repo, args), ["Delete a 1 null", "Start a null 1"], "{args}");
    }
    assert_eq!(changes(&repo, "HEAD^..HEAD Service/web:spec"), ["Delete spec.ports[port=80].port 80 null"]);
    assert_eq!(list(&repo, "Service/web", "changes")[0]["whole_resource"], true);
    assert_has(&repo.run("git unit log -n 1"), &["v1/Service:shop/web", "old/v.yaml", "- spec.ports[port=80].port"]);
    assert!(!repo.run("git unit log").contains("spec.replicas"));
    assert_has(&repo.run("git unit log --verbose"), &["+ spec.replicas"]);
}

#[test]
fn files_and_resources_are_followed_through_renames() {
    let repo = Repo::new();
    let deployment = APP.split("---").next().unwrap();
    commit(&repo, "a/app.yaml", deployment, "Start");
    repo.run("git switch -qc topic");
    commit(&repo, "a/app.yaml", &deployment.replace("app:1", "app:2"), "Topic");
    repo.run("git switch -q main; git mv a b; git commit -qm Move; git merge -q topic");
    repo.edit("b/app.yaml", "name: web", "name: front");
    let expected = [
        "Topic spec.template.spec.containers[name=app].image app:1 app:2",
        "Start spec.template.spec.containers[name=app].image null app:1",
    ];
    for args in ["b '**.image'", "'b/app.yaml:**.image'", "'Deployment/front:**.image'"] {
        assert_eq!(changes(&repo, args), expected, "{args}");
    }
    assert_eq!(changes(&repo, "topic..main"), ["Edit metadata.name web front"]);
    for scope in ["", "a", "b", "Deployment/front"] {
        assert_has(&repo.run(&format!("git unit log {scope}")), &["Moved a/app.yaml → b/app.yaml"]);
    }
    // A new file at the old path has nothing to do with the one that left.
    commit(&repo, "a/app.yaml", "other: 1\n", "Reuse");
    assert!(!repo.run("git unit log b").contains("Reuse"));
}

#[test]
fn a_resource_that_changes_its_file_is_a_move() {
    let repo = Repo::with_base();
    let (deployment, service) = APP.split_once("---\n").unwrap();
    repo.write("base/app.yaml", deployment);
    commit(&repo, "other/service.yaml", service, "Split");
    assert!(changes(&repo, "HEAD^..").is_empty());
    assert_has(&repo.run("git unit log -n 1"), &["Moved v1/Service:shop/web from base/app.yaml → other/service.yaml"]);
}

#[test]
fn a_merge_lists_only_what_it_changed_itself() {
    for (on_main, on_topic, result, own) in [
        ("a: 2\nb: 1\nc: 1\n", "a: 1\nb: 3\nc: 1\n", "a: 2\nb: 3\nc: 1\n", &[][..]),
        ("a: 2\nb: 1\nc: 1\n", "a: 1\nb: 3\nc: 1\n", "a: 2\nb: 3\nc: 9\n", &["Merge c 1 9"]),
        ("a: 2\nb: 1\nc: 1\n", "a: 1\nb: 3\nc: 1\n", "a: 2\nb: 1\nc: 1\n", &["Merge b 3 1"]),
        ("a: 2\nb: 1\nc: 1\n", "a: 1\nb: 3\nc: 1\n", "a: 1\nb: 3\nc: 1\n", &["Merge a 2 1"]),
        ("a: 2\nb: 1\nc: 1\n", "a: 3\nb: 1\nc: 1\n", "a: 2\nb: 1\nc: 1\n", &["Merge a 3 2"]),
        ("a: 2\nb: 1\nc: 1\n", "a: 3\nb: 1\nc: 1\n", "a: 3\nb: 1\nc: 1\n", &["Merge a 2 3"]),
        ("a: 2\nb: 1\nc: 1\n", "a: 3\nb: 1\nc: 1\n", "a: 4\nb: 1\nc: 1\n", &["Merge a 2 4"]),
    ] {
        let repo = with_branches(on_main, on_topic);
        merge_as(&repo, "topic", result);
        let all = changes(&repo, "start..");
        assert_eq!(all[..own.len()], *own, "{result}");
        let subjects: Vec<_> = all[own.len()..].iter().map(|row| row.split(' ').next().unwrap()).collect();
        assert_eq!(subjects, ["Topic", "Main"], "{result}");
    }
}

#[test]
fn a_merge_of_several_branches_or_of_unrelated_ones_lists_nothing_twice() {
    let repo = with_branches("a: 2\nb: 1\nc: 1\n", "a: 1\nb: 3\nc: 1\n");
    repo.run("git switch -qc third start");
    commit(&repo, "v.yaml", "a: 1\nb: 1\nc: 4\n", "Third");
    repo.run("git switch -q main");
    merge_as(&repo, "topic third", "a: 2\nb: 3\nc: 4\nd: 5\n");
    repo.run("git switch -q --orphan other");
    commit(&repo, "w.yaml", "e: 6\n", "Other");
    repo.run("git switch -q main; git merge -q --allow-unrelated-histories other");
    let mut all = changes(&repo, "start..");
    all.sort();
    assert_eq!(all, ["Main a 1 2", "Merge d null 5", "Other e null 6", "Third c 1 4", "Topic b 1 3"]);
}

#[test]
fn an_old_commit_counts_from_when_it_was_merged() {
    let repo = Repo::new();
    repo.write("v.yaml", "a: 1\n");
    commit_at(&repo, "2020-01-01T00:00:00Z", "Start");
    repo.run("git switch -qc topic");
    repo.write("v.yaml", "a: 2\n");
    commit_at(&repo, "2020-01-02T00:00:00Z", "Topic");
    repo.run("git switch -q main; git merge -q --no-ff topic");
    let merge = repo.head();
    // A wrong clock in the newest commit hides nothing before it.
    repo.write("w.yaml", "b: 1\n");
    commit_at(&repo, "2001-01-01T00:00:00Z", "Skewed");
    assert_eq!(changes(&repo, "--since 'last tuesday'"), ["Topic a 1 2"]);
    assert_eq!(list(&repo, "--since yesterday", "changes")[0]["merged_by"], merge);
    assert_has(&repo.run("git unit log --since 1h"), &["Written 2020-01-0", "Merged by"]);
}

#[test]
fn dates_are_read_by_git_and_none_is_guessed() {
    let repo = Repo::with_base();
    let seconds = |date: &str| {
        let since = text(&repo.json(&format!("git unit log -o json --since '{date}'"))["since"]);
        since.parse::<jiff::Timestamp>().unwrap().as_second()
    };
    for date in [
        "last tuesday",
        "yesterday 5pm",
        "two days ago",
        "3.weeks",
        "Jan 5",
        "noon",
        "@1600000000",
        "2024-03-01 14:00 +0200",
        "Tue Mar 5 10:00:00 CET 2024",
    ] {
        let of_git: i64 = repo.run(&format!("git rev-parse --since='{date}' | cut -d= -f2")).trim().parse().unwrap();
        assert!((seconds(date) - of_git).abs() < 600, "{date}");
    }
    for date in ["soon", "last tusday", "2 weks ago", "an hour ago", "tuesday", "2025-02-30", "yesterday 5pm PST", ""] {
        repo.refuses(&format!("git unit log --since '{date}'"), &["not a date"]);
    }
    assert_eq!(repo.fields("--since 'last tuesday'"), repo.fields(""));
    assert_has(&repo.attempt("git unit log 'HEAD@{2001-01-01}..'").err, &["only goes back to"]);
}

#[test]
fn a_version_that_does_not_parse_is_said_so_and_looked_through() {
    let repo = Repo::with_base();
    commit(&repo, "base/app.yaml", &APP.replace("replicas: 2", "replicas: [9"), "Break");
    assert_has(&repo.run("git unit log -n 1"), &["Break", "base/app.yaml does not parse", "replicas: [9"]);
    commit(&repo, "base/app.yaml", &APP.replace("replicas: 2", "replicas: 9"), "Mend");
    assert_eq!(changes(&repo, &format!("-n 1 {REPLICAS}")), ["Mend spec.replicas 2 9"]);
    let ran = repo.attempt(&format!("git unit log -o json {REPLICAS}"));
    assert_has(&ran.err, &["does not parse", "did not parse before"]);
    assert_eq!(list(&repo, "--grep nothing", "warnings").len(), 2);
}

#[test]
fn a_shallow_clone_says_where_it_ends() {
    let repo = Repo::with_base();
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
    let shallow = repo.beside("shallow", "git clone -q --depth 2 file://$PWD/repo shallow");
    assert_eq!(changes(&shallow, ""), ["Edit spec.replicas 3 4"]);
    assert_has(&shallow.run("git unit log base"), &["shallow clone ends here"]);
}

#[test]
fn the_filters_of_blame_apply() {
    let repo = Repo::with_prod();
    repo.run("git tag start");
    repo.replace("base/app.yaml", "app:1", "app:2");
    repo.commit_as("renovate[bot]");
    repo.run("git unit upgrade prod");
    let by_hand = repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5");
    for (flags, files) in [
        ("--author renovate", "base"),
        ("--skip-bots", "prod prod"),
        (&format!("--ignore-rev {by_hand}"), "prod base"),
        ("--grep app:1", "prod base"),
        ("--where \"source == 'upgrade'\"", "prod"),
        ("--where protected", "prod base"),
    ] {
        let listed: Vec<_> =
            list(&repo, &format!("start.. {flags}"), "changes").iter().map(|it| text(&it["file"])).collect();
        assert_eq!(listed.join(" ").replace("/app.yaml", ""), files, "{flags}");
    }
    assert_has(&repo.run("git unit log --skip-bots"), &["skipped or ignored: 1 commit"]);
}

#[test]
fn secrets_are_masked_also_under_their_earlier_names() {
    let repo = Repo::new();
    repo.write("secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  a: k3y-1\n");
    commit(&repo, "old.yaml", "login: k3y-2\nport: 1\nhost: db\n", "Start");
    repo.edit("secret.yaml", "k3y-1", "k3y-3");
    repo.edit("secret.yaml", "k3y-3", "[k3y-4");
    repo.run("git mv old.yaml new.yaml; git rm -q secret.yaml");
    commit(&repo, ".unitconfig", "secrets:\n  hide:\n    addresses: ['new.yaml:login']\n", "Hide");
    for flags in ["", "-v", "-o json", "-v -o markdown"] {
        let shown = repo.run(&format!("git unit log {flags} 2>&1"));
        assert!(!shown.contains("k3y") && shown.contains("(hidden)"), "{shown}");
    }
    assert_has(&repo.run("git unit log --show-secrets"), &["k3y-1 → k3y-3", "k3y-2"]);
}

#[test]
fn a_typing_error_is_no_quiet_week() {
    let repo = Repo::with_base();
    repo.refuses("git unit log Deployment/web:spec.replica", &["spec.replica`", "spec.replicas"]);
    repo.refuses("git unit log bsae", &["`bsae`"]);
    repo.refuses("git unit log bsae Deployment/web", &["`bsae`"]);
    repo.refuses("git unit log v9..HEAD", &["unknown revision or range"]);
    repo.refuses("git unit log v9 base", &["unknown revision or range"]);
    assert_eq!(repo.run(&format!("git unit log HEAD..HEAD {REPLICAS}")), "No field changed.\n");
}

#[test]
fn yaml_in_a_string_has_a_timeline_by_field() {
    let repo = Repo::new();
    let application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: web\nspec:\n  source:\n    \
         helm:\n      values: |\n        limits:\n          memory: 1Gi\n";
    commit(&repo, "web.yaml", application, "Start");
    repo.edit("web.yaml", "1Gi", "256Mi");
    let path = "spec.source.helm.values.limits.memory";
    assert_eq!(changes(&repo, "'**.memory'"), [format!("Edit {path} 1Gi 256Mi"), format!("Start {path} null 1Gi")]);
}
