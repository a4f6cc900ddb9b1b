//! Makes the history of a Flux repository. Most commits raise one version. Applications come and go by the hundred and
//! their names return, files are split and moved, and a few commits reorganize the whole repository.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::flux::{Application, Files, Layout, namespace_file};

const FILES_PER_APPLICATION: usize = 4;
const APPLICATIONS_PER_NAMESPACE: usize = 8;

/// The layouts that the repository goes through. Each lasts for as many commits as the others.
const LAYOUTS: [Layout; 9] = [
    Layout { root: "cluster", release_file: "helm-release.yaml", api_version: 1 },
    Layout { root: "cluster/apps", release_file: "helm-release.yaml", api_version: 1 },
    Layout { root: "cluster/apps", release_file: "helm-release.yaml", api_version: 2 },
    Layout { root: "kubernetes/apps", release_file: "helm-release.yaml", api_version: 2 },
    Layout { root: "kubernetes/apps", release_file: "helmrelease.yaml", api_version: 2 },
    Layout { root: "kubernetes/main/apps", release_file: "helmrelease.yaml", api_version: 3 },
    Layout { root: "kubernetes/main/apps", release_file: "helmrelease.yaml", api_version: 4 },
    Layout { root: "apps", release_file: "helmrelease.yaml", api_version: 4 },
    Layout { root: "apps", release_file: "helmrelease.yaml", api_version: 5 },
];

#[derive(Clone, Copy)]
pub struct Size {
    pub commits: usize,
    /// About so many files exist at any time.
    pub files: usize,
    /// About so many environment variables are in each application.
    pub variables: usize,
}

/// How commits reach the branch.
#[derive(Clone, Copy, PartialEq)]
pub enum Workflow {
    Direct,
    /// Every second commit is a merge, which brings the commit before it from a branch.
    PullRequests,
}

/// The time of a commit, by its number. There is one every ten minutes.
pub fn time_of(commit: usize) -> usize {
    1_600_000_000 + commit * 600
}

/// The newest files are under `apps`.
pub fn generate(repo: &Path, size: Size) -> Result<()> {
    generate_with(repo, size, Workflow::Direct)
}

pub fn generate_with(repo: &Path, size: Size, workflow: Workflow) -> Result<()> {
    let git = |args: &[&str]| {
        let mut command = Command::new("git");
        command.arg("-C").arg(repo).args(args);
        command
    };
    std::fs::create_dir_all(repo)?;
    ensure!(git(&["init", "-q", "-b", "main"]).status()?.success());
    let mut import = git(&["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
    let mut out = BufWriter::new(import.stdin.take().context("no input")?);
    let has_merges = workflow == Workflow::PullRequests;
    let header = |branch: &str, number: usize| {
        let time = time_of(number);
        format!("commit refs/heads/{branch}\ncommitter Generator <generator@example.com> {time} +0000\ndata 5\nEdit\n")
    };
    let mut repository = Repository::new(size);
    write!(out, "{}{}", header("main", 0), import_commands(&Files::new(), &repository.all_files()))?;
    let mut layout_number = 0;
    for commit in (1..size.commits).step_by(if has_merges { 2 } else { 1 }) {
        let edits = if commit * LAYOUTS.len() / size.commits > layout_number {
            layout_number += 1;
            repository.reorganize(LAYOUTS[layout_number])
        } else {
            repository.edit()
        };
        if has_merges {
            write!(out, "{}from refs/heads/main\n{edits}", header("topic", commit))?;
            write!(out, "{}merge refs/heads/topic\n{edits}", header("main", commit + 1))?;
        } else {
            write!(out, "{}{edits}", header("main", commit))?;
        }
    }
    drop(out);
    ensure!(
        import.wait()?.success()
            && git(&["repack", "-adfq"]).status()?.success()
            && git(&["checkout", "-qf"]).status()?.success()
    );
    Ok(())
}

/// The state of the repository between two commits.
struct Repository {
    size: Size,
    layout: Layout,
    applications: Vec<Application>,
    /// How many random numbers have been drawn. The next one is a hash of this.
    draws: u64,
}

impl Repository {
    fn new(size: Size) -> Repository {
        let mut repository = Repository { size, layout: LAYOUTS[0], applications: Vec::new(), draws: 0 };
        for _ in 0..repository.usual_count() {
            let application = repository.new_application();
            repository.applications.push(application);
        }
        repository
    }

    fn usual_count(&self) -> usize {
        self.size.files.div_ceil(FILES_PER_APPLICATION)
    }

    fn namespace_count(&self) -> usize {
        self.usual_count().div_ceil(APPLICATIONS_PER_NAMESPACE)
    }

    fn random_below(&mut self, limit: usize) -> usize {
        self.draws += 1;
        xxhash_rust::xxh3::xxh3_64(&self.draws.to_le_bytes()) as usize % limit
    }

    /// An application with a name that is free now, but may have been used before.
    fn new_application(&mut self) -> Application {
        let name = loop {
            let name = format!("app-{}", self.random_below(3 * self.usual_count()));
            if self.applications.iter().all(|application| application.name != name) {
                break name;
            }
        };
        let variables: BTreeMap<_, _> = (0..self.size.variables).map(|n| (n, self.random_below(1000))).collect();
        let (namespace, is_split) = (self.random_below(self.namespace_count()), self.random_below(3) > 0);
        Application { name, namespace, image_tag: 0, chart_version: 0, replicas: 1, variables, is_split }
    }

    fn all_files(&self) -> Files {
        let of_applications = self.applications.iter().flat_map(|application| application.files(self.layout));
        of_applications.chain(self.namespace_files()).collect()
    }

    fn namespace_files(&self) -> Files {
        let namespaces = 0..self.namespace_count();
        namespaces.map(|namespace| namespace_file(self.layout, namespace, &self.applications)).collect()
    }

    fn reorganize(&mut self, layout: Layout) -> String {
        let before = self.all_files();
        self.layout = layout;
        import_commands(&before, &self.all_files())
    }

    /// Makes the change of an ordinary commit, and gives its commands for `git fast-import`.
    fn edit(&mut self) -> String {
        let position = self.random_below(self.applications.len());
        // The first quarter of the applications is never removed, so that some fields are as old as the repository.
        let may_remove = position >= self.usual_count() / 4 && self.applications.len() >= self.usual_count();
        let old = self.applications[position].clone();
        let mut new = old.clone();
        match self.random_below(1000) {
            0..620 => new.image_tag += 1,
            620..720 => new.chart_version += 1,
            720..760 => new.replicas += 1,
            760..880 => {
                let (number, value) = (self.random_below(2 * self.size.variables), self.random_below(1000));
                if new.variables.insert(number, value).is_some() && value % 2 == 0 {
                    new.variables.remove(&number);
                }
            }
            880..890 => new.is_split = !new.is_split,
            890..896 => new.namespace = self.random_below(self.namespace_count()),
            896..930 if may_remove => return self.replace(Some(position), None),
            896..930 => {
                let added = self.new_application();
                return self.replace(None, Some(added));
            }
            _ => {
                let path = format!("docs/page-{}.md", self.random_below(20));
                return import_commands(&Files::new(), &Files::from([(path, format!("Edit {}\n", self.draws))]));
            }
        }
        if new.namespace != old.namespace {
            return self.replace(Some(position), Some(new));
        }
        let commands = import_commands(&old.files(self.layout), &new.files(self.layout));
        self.applications[position] = new;
        commands
    }

    /// Removes the application at a position, adds one, or both, and updates the lists of the namespaces.
    fn replace(&mut self, position: Option<usize>, added: Option<Application>) -> String {
        let mut before = self.namespace_files();
        if let Some(position) = position {
            before.extend(self.applications.remove(position).files(self.layout));
        }
        let mut after = Files::new();
        if let Some(added) = added {
            after.extend(added.files(self.layout));
            self.applications.insert(position.unwrap_or(self.applications.len()), added);
        }
        after.extend(self.namespace_files());
        import_commands(&before, &after)
    }
}

/// The commands for `git fast-import` that turn one set of files into another.
fn import_commands(before: &Files, after: &Files) -> String {
    let mut commands = String::new();
    for path in before.keys().filter(|path| !after.contains_key(*path)) {
        commands += &format!("D {path}\n");
    }
    for (path, text) in after.iter().filter(|(path, text)| before.get(*path) != Some(text)) {
        commands += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
    }
    commands
}
