//! `rewrite` in the Unitfile: upgrades, promotions, later changes to the list, and bad input.

use crate::support::*;

const MIRROR: &str = "--rewrite 'set-namespace prod' --rewrite 'set-registry mirror.example.com'";
const NAMESPACE: &str = "Deployment/web:metadata.namespace";
const CACHE: &str =
    "apiVersion: v1\nkind: Service\nmetadata:\n  name: web-cache\n  namespace: shop\nspec:\n  type: ClusterIP\n";

/// `prod` is a clone of `base`, made with these flags.
fn with_prod(flags: &str) -> Repo {
    let repo = Repo::new();
    repo.commit("base/app.yaml", APP.replace("app:1", "ghcr.io/shop/app:1"));
    repo.run(&format!("git unit clone base prod {flags}"));
    repo
}

fn add_rewrites(repo: &Repo, dir: &str, list: &str) {
    let path = format!("{dir}/Unitfile");
    repo.commit(&path, format!("{}rewrite: {list}\n", repo.read(&path)));
}

/// The paths of the protected fields.
fn overrides(repo: &Repo, dir: &str) -> Vec<String> {
    repo.fields(dir).iter().filter(|field| field["protected"] == true).map(|field| text(&field["path"])).collect()
}

#[track_caller]
fn assert_follows(repo: &Repo, dir: &str) {
    assert_eq!((overrides(repo, dir), repo.withheld(dir)), (vec![], vec![]));
}

#[test]
fn a_mirrored_image_follows_upstream_and_blame_names_the_rewrite() {
    let repo = with_prod(MIRROR);
    assert_eq!(repo.read("prod/.mutations/base/app%2Eyaml"), repo.read("base/app.yaml"));
    assert_has(&repo.read("prod/Unitfile"), &["version: 2", "- set-namespace prod\n"]);
    assert_has(&repo.run("git unit status prod"), &["Up to date"]);
    repo.write("base/cache.yaml", CACHE);
    let release = repo.edit("base/app.yaml", "app:1", "app:2@sha256:ab");
    repo.run("git unit upgrade --all");
    assert_eq!(repo.standing("prod", IMAGE), "mirror.example.com/shop/app:2@sha256:ab upgrade eligible");
    assert_has(&repo.read("prod/cache.yaml"), &["namespace: prod"]);
    assert_follows(&repo, "prod");
    assert_eq!(repo.field("prod", IMAGE)["rewrite"], "set-registry mirror.example.com");
    assert_eq!(repo.field("prod", NAMESPACE)["rewrite"], "set-namespace prod");
    assert!(repo.field("prod", REPLICAS)["rewrite"].is_null());
    let followed = repo.run(&format!("git config-blame --follow-upstream prod '{IMAGE}'"));
    assert_has(&followed, &["← rewrite: set-registry mirror.example.com", &release[..7]]);

    // The base moves even if the rewrites leave nothing of upstream's change.
    repo.edit("base/app.yaml", "ghcr.io", "quay.io");
    assert_has(&repo.run("git unit upgrade prod >/dev/null; git unit status prod"), &["Up to date"]);
}

#[test]
fn a_unit_without_rewrites_keeps_version_1() {
    let repo = with_prod("");
    assert_has(&repo.read("prod/Unitfile"), &["version: 1"]);
    assert_has(&repo.read("prod/.mutations/digests"), &["version: 1"]);
}

#[test]
fn a_withheld_change_is_shown_and_taken_as_rewritten() {
    let repo = with_prod(MIRROR);
    repo.edit("prod/app.yaml", "app:1", "app:fix");
    repo.edit("base/app.yaml", "app:1", "app:2");
    assert_has(&repo.run("git unit upgrade prod >/dev/null; git unit status prod"), &["mirror.example.com/shop/app:2"]);
    repo.run(&format!("git unit take prod '{IMAGE}'"));
    assert_has(&repo.read("prod/app.yaml"), &["mirror.example.com/shop/app:2"]);
    assert_follows(&repo, "prod");
}

#[test]
fn rewrites_are_added_changed_and_removed_without_overrides() {
    let repo = with_prod("");
    let original = repo.read("prod/app.yaml");
    add_rewrites(&repo, "prod", "[set-registry a.example.com, [set-replicas, 5], search-replace web web-prod]");
    assert_follows(&repo, "prod");
    assert_has(&repo.attempt("git unit status prod").err, &["the rewrites of prod have changed"]);
    repo.refuses(&format!("git unit upgrade prod --only {REPLICAS}"), &["cannot be applied in part"]);
    repo.run("git unit upgrade prod");
    assert_has(&repo.read("prod/app.yaml"), &["a.example.com/shop/app:1", "replicas: 5", "name: web-prod"]);
    assert_follows(&repo, "prod");

    repo.edit("prod/Unitfile", "a.example.com", "b.example.com");
    repo.edit("base/app.yaml", "app:1", "app:2");
    assert_follows(&repo, "prod");
    repo.run("git unit upgrade --all");
    assert_has(&repo.read("prod/app.yaml"), &["b.example.com/shop/app:2"]);

    repo.run("perl -ni -e 'print unless /^rewrite/' prod/Unitfile; git commit -qam 'No rewrites'");
    assert_follows(&repo, "prod");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/app.yaml"), original.replace("app:1", "app:2"));
    assert_follows(&repo, "prod");
    assert_has(&repo.read("prod/.mutations/digests"), &["version: 1"]);
}

#[test]
fn a_new_rewrite_takes_over_the_overrides_that_it_accounts_for() {
    let repo = with_prod("");
    repo.run("git unit run prod set-namespace prod");
    repo.edit("prod/app.yaml", "ghcr.io", "mirror.example.com");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
    add_rewrites(&repo, "prod", "[set-namespace prod, set-registry mirror.example.com]");
    assert_eq!(overrides(&repo, "prod"), ["spec.replicas"]);
    assert_eq!(repo.field("prod", NAMESPACE)["rewrite"], "set-namespace prod");
    for (old, new) in [("app:1", "app:2"), ("app:2", "app:3")] {
        repo.edit("base/app.yaml", old, new);
        repo.run("git unit upgrade prod --fail-on-withheld");
        assert_has(&repo.read("prod/app.yaml"), &[&format!("mirror.example.com/shop/{new}"), "replicas: 9"]);
        assert_eq!(overrides(&repo, "prod"), ["spec.replicas"]);
    }
}

#[test]
fn a_new_rewrite_does_not_overwrite_another_override() {
    let repo = with_prod("");
    repo.edit("prod/app.yaml", "app:1", "app:fix");
    add_rewrites(&repo, "prod", "[set-registry mirror.example.com]");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.standing("prod", IMAGE), "ghcr.io/shop/app:fix update protected");
    assert_eq!(repo.withheld("prod").len(), 1);
}

#[test]
fn a_new_rewrite_keeps_what_was_promoted() {
    let repo = with_prod("");
    repo.run("git unit clone base staging");
    repo.write("staging/cache.yaml", CACHE);
    repo.edit("staging/app.yaml", "app:1", "app:7");
    repo.run("git unit promote staging prod");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
    add_rewrites(&repo, "prod", "[set-namespace prod, set-registry mirror.example.com]");
    repo.run("git unit upgrade prod --fail-on-withheld");
    assert_has(&repo.read("prod/app.yaml"), &["mirror.example.com/shop/app:7", "replicas: 9"]);
    assert_has(&repo.read("prod/cache.yaml"), &["namespace: prod"]);
    assert_eq!(overrides(&repo, "prod"), ["spec.replicas"]);
}

#[test]
fn a_promotion_trades_the_siblings_rewrites_for_ours() {
    let flags = |name: &str| {
        format!(
            "--rewrite 'set-namespace {name}' --rewrite 'search-replace web web-{name}' --rewrite 'set-registry m.example.com/{name}'"
        )
    };
    let repo = with_prod(&flags("prod"));
    repo.run(&format!("git unit clone base staging {}", flags("staging")));
    repo.edit("staging/Unitfile", "rewrite:\n", "rewrite:\n  - set-replicas 1\n");
    repo.edit("base/app.yaml", "level=info", "level=warn");
    repo.run("git unit upgrade staging");
    repo.write("staging/cache.yaml", CACHE.replace("web-", "web-staging-").replace("shop", "staging"));
    repo.replace("staging/app.yaml", "value: fast", "value: http://web-staging-cache");
    repo.edit("staging/app.yaml", "app:1", "app:2");
    repo.edit("prod/app.yaml", "value: fast", "value: safe");
    repo.run("git unit promote staging prod");
    assert_eq!(repo.withheld("prod").len(), 1);
    repo.run("git unit take prod 'Deployment/web-prod:spec.template'");
    assert_has(
        &repo.read("prod/app.yaml"),
        &["m.example.com/prod/shop/app:2", "replicas: 2", "level=warn", "http://web-prod-cache"],
    );
    assert_has(&repo.read("prod/cache.yaml"), &["name: web-prod-cache", "namespace: prod"]);
    assert!(!repo.run("cat prod/*.yaml").contains("staging"));
    assert_follows(&repo, "prod");
    repo.run("git unit diff --exit-code staging prod");

    // Nothing of the rewrites flows back to the upstream.
    repo.run("git unit promote staging base");
    assert_has(&repo.read("base/app.yaml"), &["replicas: 2", "namespace: shop", "http://web-cache"]);
}

#[test]
fn a_diff_of_two_units_leaves_out_what_the_rewrites_do() {
    let repo = with_prod(MIRROR);
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 9");
    for sides in ["base prod", "prod base"] {
        let diff = repo.attempt(&format!("git unit diff {sides}"));
        assert_has(&diff.out, &["1 change in 1 resource", "spec.replicas"]);
        assert_has(&diff.err, &["base has gone through the rewrites of prod"]);
    }
    assert_has(&repo.run("git unit diff --no-rewrite base prod"), &["4 changes"]);
}

#[test]
fn generated_input_is_rewritten_too() {
    let repo = Repo::with_base();
    repo.run("git unit upgrade out --from base/app.yaml");
    repo.commit("out/Unitfile", "rewrite: [set-namespace prod, delete Service/web]\n");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.run("git unit upgrade out --from base/app.yaml");
    let files = repo.run("cat out/*.yaml");
    assert!(files.contains("app:2") && !files.contains("shop") && !files.contains("Service"), "{files}");
    assert_follows(&repo, "out");
}

#[test]
fn a_rewrite_that_makes_two_objects_one_is_refused() {
    let repo = with_prod(MIRROR);
    repo.commit("base/other.yaml", CACHE.replace("web-cache", "web").replace("shop", "other"));
    let words = ["the rewrite `set-namespace prod` fails", "v1/Service:other/web in other.yaml", "would both be"];
    repo.refuses("git unit upgrade prod", &words);
    repo.refuses(&format!("git unit clone base test {MIRROR}"), &words);
    assert_follows(&repo, "prod");
}

#[test]
fn a_bad_rewrite_is_named_and_leaves_the_unit_whole() {
    let repo = with_prod("");
    repo.refuses("git unit clone base test --rewrite 'set-registry https://x'", &["is not a registry"]);
    repo.refuses("git unit clone base test --rewrite 'set-label \"a'", &["quote"]);
    let idle = repo.attempt("git unit clone base test --rewrite 'set-image nope x' --rewrite 'set Pod/a:b c'");
    assert_has(&idle.err, &["`set-image nope x` changes nothing", "`set Pod/a:b` changes nothing"]);
    assert_eq!(repo.read("test/app.yaml"), repo.read("base/app.yaml"));

    add_rewrites(&repo, "prod", "[set-namspace prod]");
    repo.refuses("git unit upgrade prod", &["there is no function `set-namspace`"]);
    assert_has(&repo.attempt("git unit check").out, &["prod/Unitfile:1", "there is no function `set-namspace`"]);
    assert_has(&repo.attempt("git unit status prod").err, &["there is no function `set-namspace`"]);
    assert_follows(&repo, "prod");
}

#[test]
fn a_variant_branch_has_no_rewrites() {
    let repo = Repo::with_base();
    repo.run("git switch -qc prod");
    repo.commit("Unitfile", "rewrite: [set-namespace prod]\n");
    repo.run("git switch -q main");
    repo.edit("base/app.yaml", "app:1", "app:2");
    repo.run("git switch -q prod");
    repo.refuses("git unit merge main", &["a variant branch cannot have rewrites"]);
}

#[test]
fn a_rewrite_leaves_encoded_values_and_a_function_that_is_run_does_not() {
    let repo = Repo::new();
    let encoded = "\
apiVersion: v1
kind: Secret
metadata:
  name: tls-NAME
data:
  key: ab/dev+c
stringData:
  path: /var/lib/MyCompany2/NAME/DatabasePassword/primary
  pem: |
    for NAME
    -----BEGIN CERTIFICATE-----
    ab/dev+c
    -----END CERTIFICATE-----
  sops: ENC[AES256_GCM,data:ab/dev+c,type:str]
  token: qT7xLmZp0aRkWv3B/dev+nHs9YcUeJd2GfXo5iKt
---
apiVersion: example.com/v1
kind: Other
metadata:
  name: other
data: {host: NAME}
binaryData: {a: ab/dev+c}
spec: {caBundle: ab/dev+c, encryptedData: {a: ab/dev+c}}
";
    repo.commit("dev/s.yaml", encoded.replace("NAME", "dev"));
    repo.run("git unit clone dev prod --rewrite 'search-replace dev prod'");
    assert_eq!(repo.read("prod/s.yaml"), encoded.replace("NAME", "prod"));
    repo.run("git unit run dev search-replace de xy");
    assert_has(&repo.read("dev/s.yaml"), &["key: ab/xyv+c"]);
}

#[test]
fn a_rewrite_replaces_whole_words_in_both_directions() {
    let repo = Repo::new();
    repo.commit("dev/v.yaml", "host: db.dev.svc\nteam: developers_dev\n");
    repo.run("git unit clone dev prod --rewrite 'search-replace dev prod'");
    let hotfix = "host: db.prod.svc\nteam: developers_prod\ncatalog: http://products.prod.svc\n";
    assert!(hotfix.starts_with(&repo.read("prod/v.yaml")));
    repo.commit("prod/v.yaml", hotfix);
    repo.run("git unit promote prod dev");
    assert_eq!(repo.read("dev/v.yaml"), "host: db.dev.svc\nteam: developers_dev\ncatalog: http://products.dev.svc\n");
}

#[test]
fn a_promoted_tag_comes_with_upstreams_name_of_the_image() {
    let pod = |images: &[&str]| {
        let containers = images.iter().enumerate().map(|(n, image)| format!("  - name: c{n}\n    image: {image}\n"));
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n{}",
            String::from_iter(containers)
        )
    };
    for rewrites in ["'set-registry m.io'", "'set-registry ghcr.io m.io' --rewrite 'set-registry docker.io m.io'"] {
        let repo = Repo::new();
        repo.commit("dev/pod.yaml", pod(&["ghcr.io/shop/web:1", "nginx:1"]));
        repo.run(&format!("git unit clone dev prod; git unit clone dev staging --rewrite {rewrites}"));
        repo.commit("staging/pod.yaml", pod(&["m.io/shop/web:2", "m.io/library/nginx:2"]));
        for target in ["prod", "dev"] {
            assert_eq!(repo.attempt(&format!("git unit promote staging {target}")).err, "");
            assert_eq!(repo.read(&format!("{target}/pod.yaml")), pod(&["ghcr.io/shop/web:2", "nginx:2"]));
        }
    }
}

#[test]
fn a_promotion_names_the_fields_in_which_a_rewrite_is_not_turned_back() {
    let repo = with_prod(MIRROR);
    repo.write("prod/cache.yaml", CACHE.replace("shop", "prod"));
    repo.edit("prod/app.yaml", "shop/app:1", "shop/other:1");
    let warnings = [
        "`set-namespace prod` of prod cannot be turned back in v1/Service:prod/web-cache:metadata.namespace",
        "`set-registry mirror.example.com` of prod cannot be turned back in apps/v1/Deployment:shop/web:spec.",
    ];
    assert_has(&repo.attempt("git unit promote prod base").err, &warnings);
}

#[test]
fn a_warning_of_a_rewrite_that_is_not_turned_back_quotes_no_secret() {
    let repo = with_prod(MIRROR);
    repo.commit("prod/hooks.yaml", "hooks:\n- name: https://bot:hunter2@example.com\n  namespace: prod\n");
    let warnings = repo.attempt("git unit promote prod base").err;
    assert_has(&warnings, &["cannot be turned back in hooks.yaml:hooks[0].namespace"]);
    assert!(!warnings.contains("hunter2"), "{warnings}");
}
