//! Has Git convert bytes under given attributes, without touching the user's work tree or objects.
//!
//! Git works in a temporary repository whose `info/attributes` gives those attributes to every path. The filter's own
//! commands still run in the user's work tree, where they find their scripts and keys.

use std::process::Output;

use anyhow::{Context, Result};
use itertools::Itertools;
use memchr::memmem;
use tempfile::TempDir;

use super::attributes::Attributes;
use super::state::write_below;
use crate::base::Oid;
use crate::git::command::{Git, failure};
use crate::git::repo::{LOCATION_VARIABLES, Repo};
use crate::git::worktree::quoted;

/// The name of the filter in the temporary repository.
const FILTER: &str = "config-blame";
/// Takes a filter's command from the temporary repository back to the user's.
const GO_HOME: &str = r#"cd "$CONFIG_BLAME_WORK_TREE" || exit; unset GIT_DIR GIT_WORK_TREE
[ -z "$CONFIG_BLAME_GIT_DIR" ] || export GIT_DIR="$CONFIG_BLAME_GIT_DIR"
"#;

/// The bytes of a file, with the path that a filter is told.
pub type Input<'a> = (&'a str, &'a [u8]);

/// Which way bytes are converted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// Into the repository, as by `git add`.
    Clean,
    /// Out of it, as by `git checkout`.
    Smudge,
}

/// The temporary repository. Only its owner can read it, because files lie there in the clear.
struct Converter<'a> {
    home: &'a Repo,
    dir: TempDir,
    settings: Vec<String>,
}

impl<'a> Converter<'a> {
    fn new(repo: &'a Repo, attributes: &Attributes, direction: Direction) -> Result<Converter<'a>> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let dir = builder.tempdir()?;
        let users = repo.conversion_settings();
        let mut settings = vec![
            format!("core.autocrlf={}", users.autocrlf.as_deref().unwrap_or("false")),
            "core.safecrlf=false".to_owned(),
            "core.compression=0".to_owned(),
            "core.fsync=none".to_owned(),
        ];
        let mut attributes = attributes.clone();
        let driver = attributes.filter_name().and_then(|filter| users.driver(&filter));
        let command = driver.and_then(|driver| match (&driver.process, direction) {
            (Some(process), _) => Some(("process", process)),
            (None, Direction::Clean) => Some(("clean", driver.clean.as_ref()?)),
            (None, Direction::Smudge) => Some(("smudge", driver.smudge.as_ref()?)),
        });
        attributes.filter = command.map(|_| FILTER.to_owned());
        if let Some((key, command)) = command {
            // Otherwise Git passes the bytes on unconverted when the command fails.
            settings.push(format!("filter.{FILTER}.required=true"));
            settings.push(format!("filter.{FILTER}.{key}={GO_HOME}{command}"));
        }
        for name in ["files", "git/objects", "git/refs"] {
            std::fs::create_dir_all(dir.path().join(name))?;
        }
        write_below(dir.path(), "git/HEAD", b"ref: refs/heads/main\n")?;
        write_below(dir.path(), "git/info/attributes", attributes.line().as_bytes())?;
        Ok(Converter { home: repo.home(), dir, settings })
    }

    fn git(&self) -> Git {
        let mut git = Git::new();
        for name in LOCATION_VARIABLES {
            git.command.env_remove(name);
        }
        let files = self.dir.path().join("files");
        git.command.current_dir(&files);
        let named_git_dir = std::env::var_os("GIT_DIR").map(|_| self.home.git_dir.clone()).unwrap_or_default();
        git.env("GIT_DIR", self.dir.path().join("git"))
            .env("GIT_WORK_TREE", files)
            .env("CONFIG_BLAME_WORK_TREE", self.home.root.as_ref().unwrap_or(&self.home.git_dir))
            .env("CONFIG_BLAME_GIT_DIR", named_git_dir)
            .args(self.settings.iter().flat_map(|setting| ["-c", setting]))
    }

    /// Stores the work tree's files with `git hash-object`, and gives their ids.
    fn store(&self, paths: impl Iterator<Item = impl AsRef<str>>, options: &[&str]) -> Result<Vec<Oid>> {
        let lines: String = paths.map(|path| quoted(path.as_ref()) + "\n").collect();
        let ids = self.git().args(["hash-object", "-w", "--stdin-paths"]).args(options).input(lines).text()?;
        Ok(ids.lines().filter_map(Oid::from_hex).collect())
    }

    /// Prints objects with `git cat-file`. The size that it announces is the one before conversion, so a random line
    /// separates them. If Git fails, the last object is the one that it failed on.
    fn print(&self, requests: String, options: &[&str]) -> Result<(Vec<Vec<u8>>, Output)> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
        let separator = hex::encode(random);
        let git = self.git().args(["cat-file", "-z", &format!("--batch={separator}")]).args(options);
        let output = git.input(requests).output()?;
        let starts = memmem::find_iter(&output.stdout, &separator).chain([output.stdout.len()]);
        // A line end follows the separator, and another follows the object.
        let object = |(start, end): (usize, usize)| output.stdout.get(start + separator.len() + 1..end - 1);
        let objects = starts.tuple_windows().map(|range| object(range).unwrap_or_default().to_vec()).collect();
        Ok((objects, output))
    }
}

impl Repo {
    /// What `git add` would store for each file. No two may have the same path.
    pub(super) fn clean(&self, attributes: &Attributes, files: &[Input]) -> Result<Vec<Vec<u8>>> {
        let converter = Converter::new(self, attributes, Direction::Clean)?;
        for (path, bytes) in files {
            write_below(&converter.dir.path().join("files"), path, bytes)?;
        }
        let ids = converter.store(files.iter().map(|(path, _)| path), &[]).context("Git cannot convert a file")?;
        let (objects, output) = converter.print(ids.iter().map(|id| format!("{id}\0")).collect(), &[])?;
        if output.status.success() && objects.len() == files.len() { Ok(objects) } else { Err(failure(&output)) }
    }

    /// What `git checkout` would write for each file, or `None` where the filter fails.
    pub(super) fn smudge(&self, attributes: &Attributes, files: &[Input]) -> Result<Vec<Option<Vec<u8>>>> {
        let converter = Converter::new(self, attributes, Direction::Smudge)?;
        for (position, (_, bytes)) in files.iter().enumerate() {
            write_below(&converter.dir.path().join("files"), &position.to_string(), bytes)?;
        }
        let ids = converter.store((0..files.len()).map(|position| position.to_string()), &["--no-filters"])?;
        let mut results = Vec::new();
        // Git stops at the first failure, so it is started again for the files after that one.
        while results.len() < files.len() {
            let requests = ids.iter().zip(files).skip(results.len()).map(|(id, (path, _))| format!("{id} {path}\0"));
            let (mut objects, output) = converter.print(requests.collect(), &["--filters"])?;
            let has_failed = !output.status.success() || objects.is_empty();
            if has_failed {
                objects.pop();
            }
            results.extend(objects.into_iter().map(Some));
            if has_failed {
                tracing::debug!(path = files.get(results.len()).map(|(path, _)| path), "the smudge filter has failed");
                results.push(None);
            }
        }
        Ok(results)
    }
}
