//! The kinds and keys of Kubernetes that the built-in functions look for.

/// The kinds that have `spec.replicas`, even where an object leaves it out.
pub const SCALED_KINDS: &[&str] = &["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"];
/// The keys under which a pod lists its containers.
pub const CONTAINER_KEYS: &[&str] = &["containers", "initContainers"];
/// The kind that defines other kinds. Its schema may describe containers, but it has none.
pub const DEFINITION_KIND: &str = "CustomResourceDefinition";
pub const SERVICE_ACCOUNT_KIND: &str = "ServiceAccount";
/// The key under which a role binding lists the accounts that it binds.
pub const SUBJECTS_KEY: &str = "subjects";
/// The API group of Kustomize's own files, which are never applied and so have no namespace.
pub const KUSTOMIZE_GROUP: &str = "kustomize.config.k8s.io";
