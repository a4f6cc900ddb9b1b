//! A model of a Flux repository, and the files that it has in each of its layouts.
//!
//! As in a real one, the files of different applications have the same names, and most of their lines in common.

use std::collections::BTreeMap;

/// Texts by their paths from the root.
pub type Files = BTreeMap<String, String>;

/// What all applications of the repository share. A change to it touches most of the files.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The directory that holds a directory for each namespace.
    pub root: &'static str,
    pub release_file: &'static str,
    /// It is raised when Flux has a new API version, or the chart that all applications use has a new schema.
    pub api_version: usize,
}

#[derive(Clone)]
pub struct Application {
    pub name: String,
    pub namespace: usize,
    pub image_tag: usize,
    pub chart_version: usize,
    pub replicas: usize,
    /// The values of its environment variables, by their numbers.
    pub variables: BTreeMap<usize, usize>,
    /// Whether each resource has a file of its own.
    pub is_split: bool,
}

impl Application {
    pub fn files(&self, layout: Layout) -> Files {
        let dir = format!("{}/team-{}/{}", layout.root, self.namespace, self.name);
        let mut resources = vec![(layout.release_file, self.release(layout))];
        if self.is_split {
            resources.push(("externalsecret.yaml", self.external_secret()));
        } else {
            resources[0].1 += &self.external_secret();
        }
        let mut files = Files::new();
        files.insert(format!("{dir}/ks.yaml"), self.flux_kustomization(layout, &dir));
        let names = resources.iter().map(|(name, _)| (*name).to_owned());
        files.insert(format!("{dir}/app/kustomization.yaml"), kustomization(names));
        files.extend(resources.into_iter().map(|(name, text)| (format!("{dir}/app/{name}"), text)));
        files
    }

    fn flux_kustomization(&self, layout: Layout, dir: &str) -> String {
        let (name, namespace, api_version) = (&self.name, self.namespace, layout.api_version);
        format!(
            "---
apiVersion: kustomize.toolkit.fluxcd.io/v{api_version}
kind: Kustomization
metadata:
  name: &app {name}
  namespace: flux-system
spec:
  targetNamespace: team-{namespace}
  commonMetadata:
    labels:
      app.kubernetes.io/name: *app
  path: ./{dir}/app
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  interval: 30m
  timeout: 5m
"
        )
    }

    fn release(&self, layout: Layout) -> String {
        let Application { name, namespace, image_tag, chart_version, replicas, .. } = self;
        let api_version = layout.api_version;
        let digest = xxhash_rust::xxh3::xxh3_128(format!("{name}:{image_tag}").as_bytes());
        let variable = |(number, value)| format!("              SETTING_{number}: \"{value}\"\n");
        let variables: String = self.variables.iter().map(variable).collect();
        let controller = if api_version < 3 { "main" } else { name };
        format!(
            "---
# The schema of this file is that of version {api_version}.
apiVersion: helm.toolkit.fluxcd.io/v{api_version}
kind: HelmRelease
metadata:
  name: {name}
  namespace: team-{namespace}
spec:
  interval: 30m
  replicas: {replicas}
  chart:
    spec:
      chart: app-template
      version: {api_version}.{chart_version}.0
      sourceRef: {{kind: HelmRepository, name: charts, namespace: flux-system}}
  upgrade:
    cleanupOnFail: true
    remediation:
      strategy: rollback
      retries: 3
  values:
    controllers:
      {controller}:
        annotations:
          reloader.example.com/auto: \"true\"
        containers:
          app:
            image:
              repository: example.com/{name}
              tag: 1.{image_tag}.0@sha256:{digest:032x}{digest:032x}
            env:
              TZ: UTC  # The logs are in this zone.
              PORT: &port 8080
{variables}            envFrom:
              - secretRef:
                  name: {name}-secret
            probes:
              liveness: &probe
                enabled: true
                spec:
                  httpGet:
                    path: /ping
                    port: *port
                  periodSeconds: 10
                  failureThreshold: 3
              readiness: *probe
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {{drop: [\"ALL\"]}}
            resources:
              requests:
                cpu: 10m
              limits:
                memory: 512Mi
    service:
      app:
        controller: {controller}
        ports:
          http:
            port: *port
    ingress:
      app:
        className: internal
        hosts:
          - host: \"{name}.example.com\"
            paths:
              - path: /
                service: {{identifier: app, port: http}}
    persistence:
      config:
        existingClaim: {name}
      tmp:
        type: emptyDir
"
        )
    }

    fn external_secret(&self) -> String {
        let (name, namespace) = (&self.name, self.namespace);
        format!(
            "---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: {name}
  namespace: team-{namespace}
spec:
  secretStoreRef:
    kind: ClusterSecretStore
    name: vault
  target:
    name: {name}-secret
  dataFrom:
    - extract:
        key: {name}
"
        )
    }
}

/// The file that lists the applications of one namespace, with its path.
pub fn namespace_file(layout: Layout, namespace: usize, applications: &[Application]) -> (String, String) {
    let members = applications.iter().filter(|application| application.namespace == namespace);
    let mut paths: Vec<_> = members.map(|application| format!("{}/ks.yaml", application.name)).collect();
    paths.sort();
    (format!("{}/team-{namespace}/kustomization.yaml", layout.root), kustomization(paths.into_iter()))
}

fn kustomization(paths: impl Iterator<Item = String>) -> String {
    let resources: String = paths.map(|path| format!("  - ./{path}\n")).collect();
    format!("---\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n{resources}")
}
