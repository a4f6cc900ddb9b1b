use serde_json::json;

use crate::support::*;

#[test]
fn a_search_for_one_field_looks_through_any_number_of_versions_that_do_not_parse() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", "a: 1\n");
    for version in 0..9 {
        repo.commit("values.yaml", format!("a: [{version}\n"));
    }
    repo.commit("values.yaml", "a: 1\nb: 2\n");
    assert_eq!(repo.field(".", "values.yaml:a")["commit"], first);
}

#[test]
fn json_has_the_promised_shape() {
    let repo = Repo::with_base();
    repo.replace("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git commit -qam 'Scale up' --date 2025-03-01T10:00:00+01:00");
    let expected = json!({"version": 1, "fields": [{
        "resource": "apps/v1/Deployment:shop/web", "path": "spec.replicas", "value": 3, "file": "base/app.yaml", "line": 7,
        "kind": "updated", "commit": repo.head(), "author": "Tester", "email": "tester@example.com",
        "time": "2025-03-01T10:00:00+01:00", "summary": "Scale up", "boundary": false, "source": "update", "protected": true,
    }]});
    assert_eq!(repo.json(&format!("cd base; git config-blame -o json {REPLICAS}")), expected);
}

#[test]
fn layout_moves_and_renames_take_no_blame() {
    let repo = Repo::with_base();
    let first = repo.head();
    repo.edit("base/app.yaml", "image: app:1", "image: \"app:1\"");
    repo.edit("base/app.yaml", "    - port: 80", "  - {port: 80}");
    repo.edit("base/app.yaml", "- --port=80\n            - --level=info", "- --level=info\n            - --port=80");
    let text = repo.read("base/app.yaml");
    let (deployment, service) = text.split_once("---\n").unwrap();
    repo.write("base/service.yaml", service);
    repo.commit("base/app.yaml", deployment);
    repo.run("mkdir apps; git mv base apps/shop; git commit -qm Move");
    let renamed = repo.edit("apps/shop/app.yaml", "name: web", "name: store");
    for field in repo.fields("apps") {
        assert_eq!(&text_of(&field, "commit"), if field["value"] == "store" { &renamed } else { &first }, "{field}");
    }
    assert_eq!(repo.field("apps", REPLICAS)["resource"], "apps/v1/Deployment:shop/store");
    assert_eq!(
        repo.json("git config-blame apps -o 'jq=.resources[0].aliases'"),
        json!(["apps/v1/Deployment:shop/web"])
    );
}

fn text_of(field: &serde_json::Value, key: &str) -> String {
    text(&field[key])
}

#[test]
fn a_merge_passes_blame_to_the_parent_with_the_value() {
    let repo = Repo::with_base();
    repo.run("git switch -qc side");
    let side = repo.edit("base/app.yaml", "app:1", "app:2");
    repo.run("git switch -q main");
    let main = repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git merge -q --no-commit side");
    let merge = repo.edit("base/app.yaml", "fast", "slow");
    assert_eq!(repo.field("", IMAGE)["commit"], side);
    assert_eq!(repo.field("", REPLICAS)["commit"], main);
    assert_eq!(repo.field("", "app.yaml:18")["commit"], merge);
}

#[test]
fn aliases_are_blamed_on_their_anchors() {
    let repo = Repo::new();
    let first = repo.commit("values.yaml", "a: &x\n  tag: 1\n  pull: yes\nb: *x\nc:\n  <<: *x\n  pull: no\n");
    let second = repo.edit("values.yaml", "tag: 1", "tag: 2");
    for (path, commit, line) in
        [("b.tag", &second, 2), ("c.tag", &second, 2), ("b.pull", &first, 3), ("c.pull", &first, 7)]
    {
        let field = repo.field("", &format!("values.yaml:{path}"));
        assert_eq!((&text(&field["commit"]), &field["line"]), (commit, &json!(line)), "{path}");
    }
}

#[test]
fn deletions_uncommitted_edits_and_old_revisions_show() {
    let repo = Repo::with_base();
    let deleted = repo.edit("base/app.yaml", "  replicas: 2\n", "");
    repo.replace("base/app.yaml", "app:1", "app:2");
    repo.write("base/new.yaml", "a: 1\n");
    let gone = repo.field("", REPLICAS);
    assert_eq!([&gone["kind"], &gone["line"], &gone["commit"]], [&json!("deleted"), &json!(null), &json!(deleted)]);
    assert_eq!(repo.field("", IMAGE)["commit"], "0".repeat(40));
    assert_eq!(repo.field("", "new.yaml:a")["author"], "Not Committed Yet");
    assert_eq!(repo.field("HEAD~1", REPLICAS)["value"], 2);
    assert_eq!(repo.field("HEAD base", IMAGE)["value"], "app:1");
}

#[test]
fn every_spelling_of_an_address_is_accepted() {
    let repo = Repo::with_base();
    let image = repo.field("", IMAGE);
    for address in [
        "apps/v1/Deployment:shop/web:spec.template.spec.containers.?name=app.image",
        "deployment/*:spec.template.spec.containers[*].image",
        "base/app.yaml:12",
        "app.yaml:spec.template.spec.containers[0].image",
    ] {
        assert_eq!(repo.field("", address), image, "{address}");
    }
    for field in repo.fields("") {
        assert_eq!(repo.field("", &format!("{}:{}", text(&field["resource"]), text(&field["path"]))), field);
    }
}

#[test]
fn a_broken_revision_is_looked_through_and_a_broken_file_is_named() {
    let repo = Repo::with_base();
    let first = repo.head();
    repo.edit("base/app.yaml", "replicas: 2", "replicas: [2");
    repo.commit("base/app.yaml", APP);
    repo.write("base/bad.yaml", "a: 1\nb: [1\nc: }\n");
    repo.commit("base/twice.yaml", "a: 1\na: 2\n");
    assert_eq!(repo.field("", REPLICAS)["commit"], first);
    let ran = repo.attempt("git config-blame base");
    assert_has(&ran.err, &["base/bad.yaml:3:", "base/twice.yaml:2: duplicate key `a`"]);
    assert_has(&ran.out, &["spec.replicas"]);
    assert_eq!(repo.field("", "twice.yaml:a")["value"], 2);
}

#[test]
fn bad_input_names_its_cause() {
    let repo = Repo::with_base();
    repo.refuses("cd ..; git config-blame", &["not a git repository", "git init"]);
    repo.refuses("git config-blame v9 base", &["unknown revision `v9`"]);
    repo.refuses("git config-blame Deployment/web:spec.replica", &["apps/v1/Deployment:shop/web:spec.replicas"]);
    repo.refuses("git config-blame ../other", &["outside the repository"]);
    repo.refuses("git config-blame 'app.yaml:a['", &["cannot read the path"]);
    repo.refuses("git config-blame -o 'jq=.['", &["does not compile"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let repo = Repo::new();
    repo.commit("big.yaml", (0..5000).map(|n| format!("key{n}: {n}\n")).collect::<String>());
    for format in ["table", "json", "sources", "mutations", "jq=.."] {
        assert_eq!(repo.attempt(&format!("(git config-blame -o {format}; echo $? >&2) | head -c 1")).err, "0\n");
    }
}

#[test]
fn secrets_are_masked_in_every_output() {
    let repo = Repo::new();
    repo.commit(
        "base/s.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter1\n",
    );
    repo.run("git unit clone base prod");
    repo.edit("prod/s.yaml", "hunter1", "hunter2");
    repo.edit("base/s.yaml", "hunter1", "hunter3");
    let all = repo.run(
        "for o in text mutations json; do git unit upgrade prod -n -o $o; done; git unit upgrade prod; git unit status prod
         git unit status prod -o json; git log --format=%B; cat prod/.mutations/0* prod/MutationSources
         for o in table json 'mutations -v' sources 'table --log' 'json --log'; do git config-blame -o $o; done",
    );
    assert!(!all.contains("hunter"), "{all}");
    assert_eq!(repo.field("--show-secrets prod", "Secret/db:stringData")["value"], "hunter2");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let repo = Repo::new();
    repo.write("a\u{1b}[1m.yaml", "\"k\\e\": \"v\\e[2J\\u009b\\u202e\"\n");
    repo.run("git add -A; git commit -qm \"$(printf 'x\\033]0;y')\"");
    for format in ["table", "table --log", "mutations -v", "json", "sources", "jq=."] {
        let out = repo.run(&format!("git config-blame -o {format}"));
        assert!(!out.contains(['\u{1b}', '\u{9b}']), "{out:?}");
    }
}

#[test]
fn the_table_fits_the_terminal() {
    let repo = Repo::new();
    let dated = |day: u8, script: &str| {
        repo.run(&format!(
            "export GIT_AUTHOR_DATE=2025-01-0{day}T12:00Z GIT_COMMITTER_DATE=2025-01-0{day}T12:00Z; {script}"
        ))
    };
    repo.write("base/app.yaml", APP);
    dated(1, "git add -A; git commit -qm 'Add the shop'; git unit clone base prod");
    repo.replace("prod/app.yaml", "app:1", "registry.example.com/platform/shop/app:1.24.0-hotfix");
    repo.replace("prod/app.yaml", "  replicas: 2\n", "");
    dated(2, "git commit -qam 'Ship the hotfix, and let the autoscaler decide'");
    let ids = regex::Regex::new(r"\b[0-9a-f]{7}\b").unwrap();
    for columns in [80, 160] {
        let table = repo.run(&format!("COLUMNS={columns} GIT_PAGER_IN_USE=true NO_COLOR=1 git config-blame prod"));
        assert!(table.lines().all(|line| line.chars().count() <= columns), "{table}");
        insta::assert_snapshot!(format!("table_{columns}"), ids.replace_all(&table, "1234567"));
    }
    assert_has(&repo.run("git -c color.ui=always config-blame prod"), &["\u{1b}["]);
}

#[test]
fn fields_are_grouped_by_flag_and_indexed_in_the_sidecar() {
    let repo = Repo::with_prod();
    let edit = repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5");
    let out = repo.run("git config-blame prod -o mutations --verbose");
    let (kept, open) = out.split_once("Eligible for upstream merges").unwrap();
    assert_has(kept, &["Locally overridden (preserved during merges)", "spec.replicas", "5  [update"]);
    assert_has(open, &["app:1  [clone", "Mutations", &edit[..7]]);
    assert!(!open.contains("spec.replicas"));

    repo.run("rm prod/MutationSources; git config-blame prod; test ! -e prod/MutationSources; git unit rebuild");
    assert_eq!(repo.read("prod/MutationSources"), repo.run("git config-blame prod -o sources"));
    assert_eq!(repo.run("git status --porcelain"), "");
    let entry = repo.json(r#"git config-blame prod -o 'jq=.resources[0].paths["spec.replicas"] as $p | [$p.kind, $p.protected, .mutations[$p.mutation].commit]'"#);
    assert_eq!(entry, json!(["updated", true, edit]));
    let jq = |expression: &str| repo.json(&format!("git config-blame prod -o 'jq={expression}'"));
    assert_eq!(jq("."), serde_yaml_ng::from_str::<serde_json::Value>(&repo.read("prod/MutationSources")).unwrap());
    assert_eq!(jq(".Unit.MutationSources"), jq("."));
    assert_eq!(jq(r#".Unit | .["MutationSources"].resources | length"#), json!(2));
    assert_eq!(jq("keys"), json!(["mutations", "resources", "version"]));
    let ids = |dir: &str| repo.json(&format!("git config-blame {dir} -o 'jq=[.resources[].id]'"));
    assert_eq!(ids("prod"), ids("base"));
}

#[test]
fn a_merge_that_kept_its_markers_is_looked_through_to_both_parents() {
    let repo = Repo::new();
    repo.commit("a.yaml", "replicas: 2\n\nlog: info\n");
    repo.run("git switch -qc side");
    let theirs = repo.commit("a.yaml", "replicas: 5\n\nlog: debug\n");
    repo.run("git switch -q main");
    repo.edit("a.yaml", "2", "6");
    repo.run("! git merge side; git commit -qam Merge; git config-blame");
    repo.commit("a.yaml", "replicas: 5\n\nlog: debug\n");
    assert_eq!(repo.fields("a.yaml").iter().map(|it| text(&it["commit"])).collect::<Vec<_>>(), [&*theirs; 2]);
}

#[test]
fn a_path_without_a_resource_gets_a_hint_that_works() {
    let repo = Repo::with_base();
    repo.refuses("git config-blame base spec.replicas", &["`*:spec.replicas`"]);
    assert_has(&repo.run("git config-blame base '*:spec.replicas'"), &["spec.replicas"]);
}
