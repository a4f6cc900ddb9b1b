//! The text of one small resource.

pub fn deployment(name: &str, tag: usize, replicas: usize, variables: usize) -> String {
    let env: String =
        (0..variables).map(|n| format!("            - name: SETTING_{n}\n              value: {name}-{n}\n")).collect();
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n  replicas: {replicas}\n  template:\n    \
         spec:\n      containers:\n        - name: app\n          image: example.com/{name}:1.{tag}\n          env:\n{env}"
    )
}
