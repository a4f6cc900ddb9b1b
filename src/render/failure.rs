//! Why a target does not render, and what the user can do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::process::wanted_the_network;
use super::target::{RenderTarget, Tool};
use crate::base::{problem, scrub_urls, shown};

const ALLOW_REMOTE_HINT: &str = "commit a copy of it; or, if you trust every revision, pass --allow-remote or run: git config unit.allowRemote true";
const REMOTE_SCHEMA_HINT: &str =
    "pass --helm-args=--skip-schema-validation; or, if you trust every revision, --allow-remote";

/// The kinds of failure that callers or users treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FailureKind {
    /// The renderer is not installed.
    NoProgram,
    /// This state of the repository has no such overlay, chart or directory.
    NoTarget,
    /// The renderer reported an error.
    BuildFailed,
    TimedOut,
    /// The renderer printed more than we read.
    TooLarge,
    /// The target needs the network, and the user has not allowed that.
    Remote,
    /// A chart that the target depends on is not there.
    MissingDependency,
    /// The target reads a file that is not in the repository.
    OutsideRepository,
    /// The fault lies with this machine, such as a full disk.
    System,
}

/// Why a target does not render.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RenderFailure {
    pub kind: FailureKind,
    pub cause: String,
    pub hint: String,
    /// Whether another try with the same inputs may succeed.
    may_pass: bool,
}

impl RenderFailure {
    /// A failure whose cause is shown without the credentials of any URL in it.
    pub fn new(kind: FailureKind, cause: impl AsRef<str>, hint: impl Into<String>) -> RenderFailure {
        let may_pass = matches!(kind, FailureKind::NoProgram | FailureKind::TimedOut | FailureKind::System);
        RenderFailure { kind, cause: scrub_urls(cause.as_ref()), hint: hint.into(), may_pass }
    }

    /// An error that ends the command.
    pub fn into_error(self) -> anyhow::Error {
        problem(self.cause, self.hint)
    }

    /// Whether the same inputs would fail again. Nothing that follows from any other failure may be cached.
    pub fn is_lasting(&self) -> bool {
        !self.may_pass
    }

    /// Whether no other revision would fare better.
    pub fn stops_all(&self) -> bool {
        matches!(self.kind, FailureKind::NoProgram | FailureKind::System)
    }

    /// The same failure, but one that another try may not meet.
    pub(super) fn passing(self) -> RenderFailure {
        RenderFailure { may_pass: true, ..self }
    }

    pub(super) fn system(error: impl Into<anyhow::Error>) -> RenderFailure {
        let hint = "check that the temporary directory (TMPDIR) has room, and that `git fsck` finds no damage";
        RenderFailure::new(FailureKind::System, format!("cannot render: {:#}", error.into()), hint)
    }

    pub(super) fn remote(file: &str, url: &str) -> RenderFailure {
        let cause = format!("{file} names {url}, which is remote, and rendering does not use the network");
        RenderFailure::new(FailureKind::Remote, cause, ALLOW_REMOTE_HINT)
    }

    pub(super) fn remote_schema(file: &str, url: &str) -> RenderFailure {
        RenderFailure { hint: REMOTE_SCHEMA_HINT.to_owned(), ..RenderFailure::remote(file, url) }
    }

    pub(super) fn outside(cause: String) -> RenderFailure {
        let hint = "commit a copy of it, because only this repository's files have a history here";
        RenderFailure::new(FailureKind::OutsideRepository, cause, hint)
    }

    /// The failure of a renderer that ended with an error and printed `message`.
    pub(super) fn of_build(target: &RenderTarget, message: &str) -> RenderFailure {
        let dir = shown(&target.dir);
        let is_kustomize = target.tool == Tool::Kustomize;
        let (kind, hint) = match &target.tool {
            Tool::Helm { .. } if wanted_the_network(message) => (FailureKind::Remote, REMOTE_SCHEMA_HINT.to_owned()),
            _ if wanted_the_network(message) => {
                let hint = "rendering does not use the network; if you trust every revision, pass --allow-remote";
                (FailureKind::Remote, hint.to_owned())
            }
            Tool::Helm { .. } if message.contains("missing in charts/ directory") => {
                let hint = format!(
                    "run `helm dependency build {dir}`; its archives serve each revision that asks for their versions"
                );
                (FailureKind::MissingDependency, hint)
            }
            _ if is_kustomize && message.contains("--enable-helm") => {
                (FailureKind::BuildFailed, kustomize_flag_hint("--enable-helm"))
            }
            _ if is_kustomize && message.contains("is not in or below") => {
                (FailureKind::BuildFailed, kustomize_flag_hint("--load-restrictor=LoadRestrictionsNone"))
            }
            _ if is_kustomize && message.contains("external plugins disabled") => {
                (FailureKind::BuildFailed, kustomize_flag_hint("--enable-alpha-plugins"))
            }
            Tool::Kustomize => (FailureKind::BuildFailed, format!("correct that, and try `kustomize build {dir}`")),
            Tool::Helm { .. } => {
                (FailureKind::BuildFailed, "correct that; if the chart needs values, pass --values FILE".to_owned())
            }
            Tool::Command { .. } => {
                let hint =
                    format!("the command runs in a copy of {dir}, without the files that Git ignores; try it there");
                (FailureKind::BuildFailed, hint)
            }
        };
        let message = without_literals(message);
        RenderFailure::new(kind, format!("`{}` fails on {dir}: {message}", target.tool.name()), hint)
    }
}

/// Where one of a generator's literals is wrong, Kustomize quotes them all, and they may be a Secret's.
fn without_literals(message: &str) -> String {
    match message.split_once("literal sources") {
        Some((start, _)) => format!("{start}a generator has a literal that is not KEY=VALUE"),
        None => message.to_owned(),
    }
}

fn kustomize_flag_hint(flag: &str) -> String {
    format!("if you trust every revision, pass --kustomize-args={flag}, or set unit.kustomizeArgs in your Git config")
}

impl fmt::Display for RenderFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for RenderFailure {}
