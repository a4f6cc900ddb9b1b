//! `git config-blame --rendered`: which commit each rendered field is blamed on.

use serde_json::json;

use crate::support::{APP, IMAGE, REPLICAS, Repo, assert_has, text};

/// Notes each run in `$HOME/runs`, and prints the base with the overlay's edits.
const RENDER: &str = "--render-with 'echo >> \"$HOME/runs\"; sed -f edits.sed ../base/app.yaml' \
                      --render-input base --render-input prod prod";

/// `prod` has 5 replicas in place of the base's.
fn with_overlay() -> (Repo, String) {
    let repo = Repo::with_base();
    let first = repo.commit("prod/edits.sed", "s/replicas: .*/replicas: 5/\n");
    (repo, first)
}

fn commit_of(repo: &Repo, target: &str, address: &str) -> String {
    text(&repo.field(target, address)["commit"])
}

/// How often the renderer ran since this was last asked.
fn runs(repo: &Repo) -> usize {
    repo.run("cat \"$HOME/runs\"; : > \"$HOME/runs\"").lines().count()
}

#[test]
fn a_hidden_edit_takes_no_blame_and_removing_the_override_does() {
    let (repo, first) = with_overlay();
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    let bump = repo.edit("base/app.yaml", "app:1", "app:2");
    assert_eq!(commit_of(&repo, RENDER, REPLICAS), first);
    assert_eq!(commit_of(&repo, RENDER, IMAGE), bump);

    let removal = repo.commit("prod/edits.sed", "");
    let field = repo.field(RENDER, REPLICAS);
    assert_eq!((&field["value"], text(&field["commit"])), (&json!(3), removal));
    assert_eq!(repo.field(&format!("{RENDER} --log"), REPLICAS)["log"][1]["commit"], first);
    assert_eq!(commit_of(&repo, &format!("{RENDER} --ignore-rev HEAD"), REPLICAS), first);
    assert_eq!(repo.field(&format!("HEAD~ {RENDER}"), REPLICAS)["value"], 5);
}

#[test]
fn it_agrees_with_plain_blame_of_the_same_text_through_merges_and_renames() {
    let repo = Repo::with_base();
    repo.run("git switch -qc side");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 4");
    repo.run("git switch -q main");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 4");
    repo.commit("README", "Not an input.\n");
    repo.run("git merge -q side");
    let target = "--render-with 'cat app.yaml' --render-input base base";
    // Later runs start from the marks of this one.
    repo.fields(target);
    repo.edit("base/app.yaml", "name: web", "name: web-shop");
    repo.edit("base/app.yaml", "            - --port=80\n", "");

    let answers = |args: &str| {
        let keys = ["resource", "path", "value", "kind", "commit"];
        Vec::from_iter(repo.fields(args).iter().map(|field| keys.map(|key| field[key].clone())))
    };
    assert_eq!(answers(target), answers("base"));
    assert_eq!(answers(&format!("{target} --since 1.day --author Tester")), answers("base"));
}

#[test]
fn each_set_of_inputs_is_rendered_once_and_one_field_stops_early() {
    let (repo, first) = with_overlay();
    for tag in 1..=10 {
        repo.edit("base/app.yaml", &format!("app:{tag}\n"), &format!("app:{}\n", tag + 1));
        repo.commit("README", format!("Release {tag}\n"));
    }
    let revert = repo.edit("base/app.yaml", "app:11", "app:10");
    assert_eq!(commit_of(&repo, RENDER, IMAGE), revert);
    let for_one_field = runs(&repo);
    assert!(for_one_field <= 5, "{for_one_field}");

    assert_eq!(commit_of(&repo, RENDER, REPLICAS), first);
    // Today's inputs are rendered again to see whether any value varies, and with markers to find the places.
    assert_eq!(for_one_field + runs(&repo), 11 + 2);
    repo.fields(RENDER);
    assert_eq!(runs(&repo), 0);
}

#[test]
fn a_branch_that_is_merged_later_starts_from_cached_marks() {
    let (repo, first) = with_overlay();
    for tag in 1..=6 {
        repo.edit("base/app.yaml", &format!("app:{tag}"), &format!("app:{}", tag + 1));
    }
    repo.fields(RENDER);
    repo.run("git switch -qc side HEAD~");
    let port = repo.edit("base/app.yaml", "port: 80", "port: 81");
    repo.run("git switch -q main; git merge -q side");

    // The walk has the merge, its two parents, and the revision at which they forked.
    assert_has(&repo.attempt(&format!("GIT_UNIT_LOG=debug git config-blame {RENDER}")).err, &["revisions=4 "]);
    assert_eq!(commit_of(&repo, RENDER, "Service/web:spec.ports[0].port"), port);
    assert_eq!(commit_of(&repo, RENDER, REPLICAS), first);
}

#[test]
fn revisions_that_do_not_render_are_looked_through_and_counted() {
    let (repo, first) = with_overlay();
    for broken in ["s/one", "s/two", "s/three", "s/spec:/spec: [/"] {
        repo.commit("prod/edits.sed", broken);
    }
    let last_broken = repo.head();
    repo.commit("prod/edits.sed", "s/replicas: .*/replicas: 5/\n# Mended.\n");
    assert_eq!(commit_of(&repo, RENDER, REPLICAS), first);
    let warning = repo.attempt(&format!("git config-blame {RENDER}")).err;
    assert_has(&warning, &["4 revisions do not render", &last_broken[..7]]);
    repo.write("prod/edits.sed", "s/four");
    repo.refuses(&format!("git config-blame {RENDER}"), &["sed"]);
}

#[test]
fn a_moved_directory_is_followed_whether_or_not_the_move_is_committed() {
    let repo = Repo::with_base();
    let scaled = repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("mkdir envs; git mv base envs/prod");
    let target = "--render-with 'cat app.yaml' --render-input envs/prod envs/prod";
    assert_eq!(commit_of(&repo, target, REPLICAS), scaled);
    repo.commit_as("Mover");
    assert_eq!(commit_of(&repo, target, REPLICAS), scaled);
}

#[test]
fn uncommitted_edits_show_only_where_they_reach() {
    let (repo, first) = with_overlay();
    repo.write("base/app.yaml", APP.replace("replicas: 2", "replicas: 9").replace("app:1", "app:2"));
    assert_eq!(commit_of(&repo, RENDER, REPLICAS), first);
    assert_eq!(commit_of(&repo, RENDER, IMAGE), "0".repeat(40));
}

#[test]
fn a_shallow_clone_marks_its_boundary() {
    let (repo, _) = with_overlay();
    repo.edit("base/app.yaml", "app:1", "app:2");
    let shallow = repo.beside("shallow", "git clone -q --depth 1 \"file://$PWD/repo\" shallow");
    assert_eq!(shallow.field(RENDER, REPLICAS)["boundary"], true);
}

#[test]
fn a_value_that_differs_on_every_run_is_marked_and_secrets_are_masked() {
    let repo = Repo::new();
    let script = "echo >> \"$HOME/runs\"\ncat <<END\napiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  \
                  annotations: {at: '$(date +%s)'}\nstringData:\n  user: admin-of-db\n  password: pid-$$\nEND\n";
    repo.commit("app/render.sh", script);
    let target = "--render-with 'sh render.sh' app";
    let varying = repo.fields(target).into_iter().filter(|field| field["varies"] == true);
    let paths = Vec::from_iter(varying.map(|field| text(&field["path"])));
    assert_eq!(paths, ["metadata.annotations.at", "stringData.password"]);
    assert_eq!(runs(&repo), 2);

    assert_has(&repo.run(&format!("git config-blame {target}")), &["differs on every run"]);
    for flags in ["", "--log", "-o json", "-o json --log", "-o sources"] {
        let output = repo.run(&format!("git config-blame {target} {flags}"));
        assert!(!output.contains("admin-of-db") && !output.contains("pid-"), "{output}");
    }
}

#[test]
fn what_only_files_have_is_refused() {
    let (repo, _) = with_overlay();
    for flag in ["--follow-upstream", "-o mutations"] {
        repo.refuses(&format!("git config-blame {RENDER} {flag}"), &[flag, "does not apply to rendered fields"]);
    }
    repo.refuses(&format!("git config-blame {RENDER} Deployment/web:spec.replica"), &["spec.replicas"]);
}

#[test]
fn plain_blame_of_an_overlay_points_to_rendered() {
    let repo = Repo::with_base();
    repo.commit("prod/kustomization.yaml", "resources: [../base]\n");
    repo.refuses(&format!("git config-blame prod {REPLICAS}"), &["add --rendered"]);
    assert!(!repo.attempt("git config-blame base Deployment/db").err.contains("--rendered"));
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_is_followed_through_an_earlier_base_and_a_hashed_name() {
    let repo = Repo::new();
    repo.write("legacy/app.yaml", APP);
    repo.write("legacy/kustomization.yaml", "resources: [app.yaml]\n");
    let generator = "configMapGenerator:\n  - name: settings\n    literals:\n      - A=1\n      - B=1\n";
    let first = repo.commit("deploy/prod/kustomization.yaml", format!("resources: [../../legacy]\n{generator}"));
    let scaled = repo.edit("legacy/app.yaml", "replicas: 2", "replicas: 3");
    let broken = repo.edit("legacy/kustomization.yaml", "app.yaml", "missing.yaml");
    repo.edit("legacy/kustomization.yaml", "missing.yaml", "app.yaml");
    repo.run("git mv legacy deploy/base");
    repo.edit("deploy/prod/kustomization.yaml", "../../legacy", "../base");
    let set_b = repo.edit("deploy/prod/kustomization.yaml", "B=1", "B=2");

    let target = "--rendered deploy/prod";
    assert_eq!(commit_of(&repo, target, REPLICAS), scaled);
    assert_eq!(commit_of(&repo, target, "ConfigMap/settings-*:data.A"), first);
    assert_eq!(commit_of(&repo, target, "ConfigMap/settings-*:data.B"), set_b);
    assert_eq!(repo.field(target, "deploy/base/app.yaml:7")["path"], "spec.replicas");
    // The second run has the warning from the cache.
    for _ in 0..2 {
        let warning = repo.attempt(&format!("git config-blame {target}")).err;
        assert_has(&warning, &["1 revision does not render", &broken[..7]]);
    }
}

#[test]
#[ignore = "needs helm"]
fn helm_is_followed_through_a_renamed_chart_and_values_file() {
    let repo = Repo::new();
    repo.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    let template = APP.replace("replicas: 2", "replicas: {{ .Values.replicas }}");
    repo.write("chart/templates/app.yaml", template.replace("value: fast", "value: x{{ randAlphaNum 16 }}"));
    repo.commit("chart/values.yaml", "replicas: 1\n");
    let added = repo.commit("prod.yaml", "replicas: 4\n");
    let scaled = repo.edit("prod.yaml", "4", "5");
    repo.edit("chart/values.yaml", "1", "2");
    repo.run("mkdir charts; git mv chart charts/web; git mv prod.yaml production.yaml");
    repo.commit_as("Mover");

    let target = "--rendered charts/web --values production.yaml";
    assert_eq!(commit_of(&repo, target, REPLICAS), scaled);
    assert_eq!(commit_of(&repo, target, IMAGE), added);
    let varying = repo.fields(target).into_iter().filter(|field| field["varies"] == true);
    let paths = Vec::from_iter(varying.map(|field| text(&field["path"])));
    assert_eq!(paths, ["spec.template.spec.containers[name=app].env[name=MODE].value"]);
    assert_eq!(repo.attempt(&format!("git config-blame {target}")).err, "");
}
