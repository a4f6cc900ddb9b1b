//! Finds the program of a tool, tells its versions apart, and makes its command line.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::failure::{FailureKind, RenderFailure};
use super::options::RenderOptions;
use super::process::{self, Ending};
use super::scratch::Scratch;
use super::target::{RenderTarget, Tool};
use crate::git::{LOCATION_VARIABLES, is_executable};

const VERSION_TIME_LIMIT: Duration = Duration::from_secs(5);

/// An installed renderer.
pub struct Program {
    path: PathBuf,
    /// The arguments that come before any that depend on the target.
    arguments: Vec<String>,
    /// All that its output depends on besides the target and its inputs, as far as we can know.
    pub identity: Vec<String>,
}

impl Program {
    /// Looks for the tool on PATH.
    pub fn find(tool: &Tool, options: &RenderOptions) -> Result<Program, RenderFailure> {
        let (path, first_arguments) = match tool {
            Tool::Kustomize => match (on_path("kustomize"), on_path("kubectl")) {
                (Some(kustomize), _) => (kustomize, vec!["build"]),
                (None, Some(kubectl)) => (kubectl, vec!["kustomize"]),
                (None, None) => return Err(not_installed("neither kustomize nor kubectl is on PATH", "Kustomize")),
            },
            Tool::Helm { .. } => {
                let helm = on_path("helm").ok_or_else(|| not_installed("helm is not on PATH", "Helm"))?;
                (helm, vec!["template", "--skip-tests"])
            }
            Tool::Command { line, .. } => (PathBuf::from("/bin/sh"), vec!["-c", line.as_str()]),
        };
        let mut arguments: Vec<String> = first_arguments.into_iter().map(str::to_owned).collect();
        arguments.extend_from_slice(options.arguments_of(tool));

        let mut identity = arguments.clone();
        identity.extend(arguments.iter().flat_map(|argument| named_outside_the_repository(argument)));
        if !matches!(tool, Tool::Command { .. }) {
            identity.push(version_of(&path));
        }
        if options.has_argument(tool, "--enable-helm") {
            identity.extend(on_path("helm").map(|helm| version_of(&helm)));
        }
        if matches!(tool, Tool::Helm { .. }) || options.has_argument(tool, "--enable-helm") {
            identity.extend(helm_default_namespace());
        }
        Ok(Program { path, arguments, identity })
    }

    /// The command that renders the target in a scratch directory.
    pub fn command(&self, target: &RenderTarget, scratch: &Scratch) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).current_dir(scratch.root());
        for name in LOCATION_VARIABLES {
            command.env_remove(name);
        }
        // With `./`, no path is taken for a flag, a URL or a chart in a Helm repository.
        let dir = format!("./{}", target.dir);
        match &target.tool {
            Tool::Kustomize => command.arg(dir),
            // Helm reads the flag's value as a line of CSV.
            Tool::Helm { values } => {
                command.arg(dir).args(values.iter().map(|file| format!("--values=\"./{}\"", file.replace('"', "\"\""))))
            }
            Tool::Command { .. } => command.current_dir(scratch.root().join(&target.dir)),
        };
        command
    }
}

fn not_installed(cause: &str, product: &str) -> RenderFailure {
    RenderFailure::new(FailureKind::NoProgram, cause, format!("install {product}, or pass --render-with COMMAND"))
}

fn on_path(name: &str) -> Option<PathBuf> {
    let dirs = std::env::var_os("PATH")?;
    let mut candidates = std::env::split_paths(&dirs).map(|dir| dir.join(name));
    let program = candidates.find(|file| file.metadata().is_ok_and(|it| it.is_file() && is_executable(&it)))?;
    std::path::absolute(program).ok()
}

/// A text that changes whenever a file is replaced or edited.
fn stamp(file: &Path) -> Option<String> {
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some(format!("{:?} {} {:?}", file.canonicalize().ok()?, metadata.len(), metadata.modified().ok()?))
}

/// Asking a renderer for its version takes nearly as long as a rendering, so its file's stamp serves instead. Only the
/// shim of a version manager, which is a script or a link to another program, is asked.
fn version_of(program: &Path) -> String {
    let stamp = stamp(program).unwrap_or_default();
    let mut start = [0; 2];
    let is_script =
        std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!";
    let is_other_program = program.canonicalize().is_ok_and(|real| real.file_name() != program.file_name());
    if !is_script && !is_other_program {
        return stamp;
    }
    let Ok(scratch) = Scratch::with_files(&BTreeMap::new()) else { return stamp };
    let mut command = Command::new(program);
    command.arg("version").args(program.ends_with("kubectl").then_some("--client")).current_dir(scratch.root());
    match process::run(&mut command, scratch.root(), VERSION_TIME_LIMIT) {
        Ok(Ending::Output(version)) => stamp + &String::from_utf8_lossy(&version),
        _ => stamp,
    }
}

/// The stamps of the programs and the files that the words of an argument name, and the values of its variables.
fn named_outside_the_repository(argument: &str) -> Vec<String> {
    let words = argument.split(|it: char| it.is_whitespace() || "=,;|&()<>'\"`".contains(it));
    let files = words.filter_map(|word| match word.strip_prefix("~/") {
        Some(in_home) => std::env::home_dir().map(|home| home.join(in_home)),
        None if word.starts_with('/') => Some(PathBuf::from(word)),
        None => on_path(word),
    });
    let variables = argument.split('$').skip(1).map(|rest| {
        let name = rest.trim_start_matches('{').split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next();
        format!("{:?}", name.and_then(std::env::var_os))
    });
    files.filter_map(|file| stamp(&file)).chain(variables).collect()
}

/// The namespace that Helm gives a release if no argument names one.
fn helm_default_namespace() -> Option<String> {
    std::env::var("HELM_NAMESPACE").ok().filter(|namespace| !namespace.is_empty()).or_else(|| {
        let config = kube::config::Kubeconfig::read().ok()?;
        let current = std::env::var("HELM_KUBECONTEXT").ok().or(config.current_context)?;
        config.contexts.into_iter().find(|named| named.name == current)?.context?.namespace
    })
}
