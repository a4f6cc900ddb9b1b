//! The built-in functions that rewrites mostly use, on kustomizations and on files that they cannot change.

use crate::support::*;

const KUSTOMIZATION: &str = "\
namespace: shop
resources:
  - app.yaml
configMapGenerator:
  - name: app
    literals: [A=1]
images:
  - name: app # in this directory
    newTag: '2'
  - name: quay.io/x/outside
    digest: sha256:ab
  - name: tool
    newName: ghcr.io/x/tool
patches:
  - target: {kind: Service, namespace: shop}
    patch: '- {op: add, path: /spec/type, value: NodePort}'
";

fn with_kustomization() -> Repo {
    let repo = Repo::with_base();
    repo.commit("base/kustomization.yaml", KUSTOMIZATION);
    repo
}

#[test]
fn set_namespace_moves_a_kustomization_and_names_what_it_cannot_change() {
    let repo = with_kustomization();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  namespace: shop\nsops:\n  mac: ENC[AES256_GCM,data:x]\n  version: 3.9.0\n";
    repo.write("base/secret.yaml", secret);
    repo.commit("base/job.yaml", "kind: Job\nmetadata:\n{{- if .Values.job }}\n  namespace: shop\n{{- end }}\n");
    for command in [
        "git unit clone base a --rewrite 'set-namespace prod'",
        "git unit clone base b --trigger 'set-namespace prod'",
        "git unit run base set-namespace prod",
    ] {
        assert_has(
            &repo.attempt(command).err,
            &["cannot change", "secret.yaml: it is encrypted", "job.yaml: it is not read"],
        );
    }
    for dir in ["a", "b", "base"] {
        assert_eq!(repo.read(&format!("{dir}/kustomization.yaml")), KUSTOMIZATION.replace("shop", "prod"));
        assert_eq!(repo.read(&format!("{dir}/secret.yaml")), secret);
    }
}

#[test]
fn a_rewrite_renames_the_one_namespace_object() {
    let repo = Repo::with_base();
    repo.commit("base/namespace.yaml", "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n");
    repo.run("git unit clone base prod --rewrite 'set-namespace prod'");
    assert_has(&repo.read("prod/namespace.yaml"), &["name: prod"]);
}

#[test]
fn set_registry_moves_the_images_of_kustomize_compose_and_helm() {
    let repo = with_kustomization();
    repo.write("base/compose.yaml", "services:\n  db:\n    image: postgres:16\n");
    let values = "a:\n  image: {registry: docker.io, repository: x/a}\nb:\n  image: {repository: ghcr.io/x/b}\nc:\n  image: logo\n";
    repo.commit("base/values.yaml", values);
    repo.run("git unit run base set-registry m.io");
    assert_has(&repo.read("base/app.yaml"), &["image: m.io/library/app:1"]);
    assert_has(&repo.read("base/compose.yaml"), &["image: m.io/library/postgres:16"]);
    assert_eq!(repo.read("base/values.yaml"), values.replace("docker.io", "m.io").replace("ghcr.io", "m.io"));
    let expected = KUSTOMIZATION
        .replace("name: app #", "name: m.io/library/app #")
        .replace("sha256:ab\n", "sha256:ab\n    newName: m.io/x/outside\n")
        .replace("ghcr.io", "m.io");
    assert_eq!(repo.read("base/kustomization.yaml"), expected);
    let head = repo.head();
    repo.run("git unit run base set-registry m.io");
    assert_eq!(repo.head(), head);
}

#[test]
fn a_rewrite_replaces_no_type_and_no_path_of_a_kustomization() {
    let repo = with_kustomization();
    repo.run("git unit clone base prod --rewrite 'search-replace app store'");
    assert_has(&repo.read("prod/app.yaml"), &["apiVersion: apps/v1", "name: store"]);
    assert_has(&repo.read("prod/kustomization.yaml"), &["- app.yaml", "name: store"]);
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_builds_a_rewritten_directory_as_meant() {
    let repo = with_kustomization();
    repo.run("git unit clone base prod --rewrite 'set-namespace prod' --rewrite 'set-registry m.io'");
    let expected = repo.run("kustomize build base").replace("shop", "prod").replace("app:2", "m.io/library/app:2");
    assert_has(&expected, &["NodePort", "m.io/library/app:2"]);
    assert_eq!(repo.run("kustomize build prod"), expected);
}
