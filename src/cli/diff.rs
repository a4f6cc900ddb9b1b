use anyhow::{Result, ensure};

use super::Exit;
use crate::base::{below, problem};
use crate::commands::{self, DiffSide};
use crate::format::MAX_FILE_BYTES;
use crate::git::{Repo, RepoView};
use crate::report::{self, DisplayOptions, Screen};

#[derive(Clone, Copy, clap::ValueEnum)]
enum DiffOutput {
    #[value(alias = "table")]
    Text,
    Json,
    /// For a pull request
    Markdown,
}

const EXAMPLES: &str = "Examples:
  git unit diff
  git unit diff staging prod
  git unit diff v1.2 v1.3 -- prod
  git unit diff origin/main...HEAD -o markdown";

/// Compare two revisions, two units or the work tree by field
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DiffArgs {
    /// A directory, a file, REV, REV:PATH, or both sides as A..B or A...B [default: HEAD]
    a: Option<String>,
    /// The same [default: the work tree]
    b: Option<String>,
    /// Only these files and directories; of two directories, they are named from each
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: DiffOutput,
    /// Show the values of Secrets
    #[arg(long)]
    show_secrets: bool,
}

impl DiffArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = Repo::discover()?.reading_up_to(MAX_FILE_BYTES);
        let versions = versions(&repo, self.a.as_deref(), self.b.as_deref())?;
        let within = |typed: &String| {
            let path = repo.path_of(typed)?;
            let inside = versions.iter().find_map(|it| below(&it.path, &path));
            let path = inside.unwrap_or(typed.trim_start_matches("./").trim_end_matches('/')).to_owned();
            let has = |it: &DiffSide| repo.exists(&it.view, &crate::base::join(&it.path, &path));
            ensure!(has(&versions[0])? || has(&versions[1])?, "neither side has `{typed}`");
            Ok(path)
        };
        let within: Vec<_> = self.paths.iter().map(within).collect::<Result<_>>()?;
        let found = commands::diff(&repo, versions, &within)?;
        found.warnings.iter().for_each(|text| report::warning(text));
        let (mut screen, showing) = (Screen::paged(&repo), DisplayOptions { repo: &repo, secrets: self.show_secrets });
        let printed = match self.output {
            DiffOutput::Text => report::diff(&mut screen, &found, showing),
            DiffOutput::Json => report::diff_json(&mut screen, &found, showing),
            DiffOutput::Markdown => report::diff_markdown(&mut screen, &found, showing),
        };
        let is_same = found.changes.is_empty() && found.other_files.is_empty();
        Exit::done_if(is_same || !self.exit_code).after(printed.and_then(|()| screen.finish()))
    }
}

/// A word is a path if there is one, and else a revision. A side that names no path has the other's.
fn versions(repo: &Repo, a: Option<&str>, b: Option<&str>) -> Result<[DiffSide; 2]> {
    let version = |name: &str, view, path: &str| DiffSide { name: name.to_owned(), view, path: path.to_owned() };
    let now = repo.current_view()?;
    let read = |word: &str| {
        if repo.is_on_disk(word) {
            return Ok((now.clone(), Some(repo.path_of(word)?)));
        }
        let (rev, path) = word.split_once(':').map_or((word, None), |(rev, path)| (rev, Some(path)));
        let hint = "name a directory, a file, a revision, or REV:PATH";
        let commit =
            repo.try_commit(rev)?.ok_or_else(|| problem(format!("`{rev}` is no path and no revision"), hint))?;
        let (view, path) = (RepoView::Commit(commit), path.map(|path| repo.path_of(path)).transpose()?);
        ensure!(repo.exists(&view, path.as_deref().unwrap_or(""))?, "there is no `{word}`");
        Ok((view, path))
    };
    let head = RepoView::WorkTree { head: now.commit(), dirty: Vec::new() };
    match (a, b) {
        (None, _) => Ok([version("HEAD", head, ""), version("the work tree", now, "")]),
        (Some(path), None) if repo.is_on_disk(path) => {
            let place = repo.path_of(path)?;
            Ok([version(&format!("HEAD:{path}"), head, &place), version(path, now, &place)])
        }
        (Some(range), None) if let Some((from, to)) = range.split_once("..").filter(|_| !range.contains(':')) => {
            let names = [from, to.trim_start_matches('.')].map(|rev| if rev.is_empty() { "HEAD" } else { rev });
            let (mut start, end) = (repo.commit(names[0])?, repo.commit(names[1])?);
            if to.starts_with('.') {
                let hint = "a shallow clone may lack it; `git fetch --unshallow` gets it";
                let none = || problem(format!("{} and {} have no merge base", names[0], names[1]), hint);
                start = *repo.merge_bases(start, &[end])?.first().ok_or_else(none)?;
            }
            Ok([version(names[0], RepoView::Commit(start), ""), version(names[1], RepoView::Commit(end), "")])
        }
        (Some(a), b) => {
            let ((old, from), (new, to)) = (read(a)?, b.map_or(Ok((now.clone(), None)), read)?);
            let [from, to] =
                [from.as_ref().or(to.as_ref()), to.as_ref().or(from.as_ref())].map(|it| it.map_or("", |it| it));
            Ok([version(a, old, from), version(b.unwrap_or("the work tree"), new, to)])
        }
    }
}
