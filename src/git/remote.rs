//! Fetches from an upstream into a bare repository of our own, its *copy*.
//!
//! Upstreams are kept apart so that their history never shows in `git log --all` or leaves with `git push --mirror`.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::command::Git;
use super::repo::Repo;
use super::settings::name_and_value;
use crate::base::{Oid, Progress, problem};

/// The user's settings that say how to reach a remote. Those of their repository count for our copy too.
const TRANSPORT_SETTINGS: &str = r"^(url|credential|http|protocol|ssh)\.|^core\.(sshcommand|askpass|gitproxy)$";

impl Repo {
    /// What our copy calls the upstream's `HEAD`.
    pub const FETCHED_HEAD: &str = "refs/default";

    fn copy_dir(&self, url: &str) -> std::path::PathBuf {
        self.data_dir().join("upstreams").join(hex::encode(&Sha256::digest(url)[..8]))
    }

    /// Our copy of an upstream, as last fetched.
    pub fn fetched(&self, url: &str) -> Option<Repo> {
        Some(self.copy_dir(url)).filter(|dir| dir.join("HEAD").exists()).map(Repo::upstream_copy)
    }

    /// The URL of one of the user's remotes.
    pub fn remote_url(&self, name: &str) -> Option<String> {
        self.config(&format!("remote.{name}.url"))
    }

    /// Fetches branches, tags, commits or `HEAD`. It gives the copy, and the commit of each of `revs`, which is `None`
    /// if the upstream has no such thing.
    pub fn fetch(&self, url: &str, revs: &[&str], progress: &dyn Progress) -> Result<(Repo, Vec<Option<Oid>>)> {
        if let Some(word) = [url].iter().chain(revs).find(|word| word.starts_with('-') || word.is_empty()) {
            return Err(problem(
                format!("`{word}` is neither a URL nor a ref"),
                "neither can be empty or start with `-`",
            ));
        }
        let refs = self.list_remote_refs(url).map_err(|error| unreachable(url, error))?;
        let copy = Repo::upstream_copy(self.copy_dir(url));
        if self.fetched(url).is_none() {
            let format = if refs.first().is_some_and(|first| first.oid.len() == 64) { "sha256" } else { "sha1" };
            std::fs::create_dir_all(&copy.git_dir)?;
            copy.git().args(["init", "--quiet", "--bare", "--template=", "--object-format", format]).run()?;
        }
        let fetch = Fetch { home: self, copy: &copy, url, refs, progress };
        let refspecs = fetch.refspecs(revs);
        if refspecs.is_empty() {
            tracing::debug!("the copy of the upstream is up to date");
        } else {
            fetch.run(&refspecs).map_err(|error| unreachable(url, error))?;
        }
        let commits = revs.iter().map(|rev| fetch.commit_of(rev)).collect::<Result<_>>()?;
        Ok((copy, commits))
    }

    fn list_remote_refs(&self, url: &str) -> Result<Vec<RemoteRef>> {
        let listing = self.git().args(["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"]).text()?;
        let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(pairs.map(|(oid, name)| RemoteRef { oid: oid.to_owned(), name: name.to_owned() }).collect())
    }

    /// Gives a command that runs in a copy the settings of this repository that say how to reach a remote.
    fn lend_settings(&self, mut git: Git) -> Git {
        let listing =
            self.git().args(["config", "--local", "--includes", "-z", "--get-regexp", TRANSPORT_SETTINGS]).records();
        let mut count = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0usize);
        for record in listing.unwrap_or_default() {
            let (key, value) = name_and_value(&record);
            git = git.env(&format!("GIT_CONFIG_KEY_{count}"), key).env(&format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        if let Some(root) = &self.root {
            git.command.current_dir(root);
        }
        git.env("GIT_CONFIG_COUNT", count.to_string())
    }
}

fn unreachable(url: &str, error: anyhow::Error) -> anyhow::Error {
    let hint = "check the URL, your network and your credentials with `git ls-remote`";
    problem(format!("cannot reach {url}: {error}"), hint)
}

/// A branch, a tag or the `HEAD` of an upstream.
struct RemoteRef {
    oid: String,
    /// The full name, such as `refs/heads/main`.
    name: String,
}

impl RemoteRef {
    fn name_in_copy(&self) -> &str {
        if self.name == "HEAD" { Repo::FETCHED_HEAD } else { &self.name }
    }
}

/// Brings a copy up to date with its upstream.
struct Fetch<'a> {
    /// The user's repository.
    home: &'a Repo,
    copy: &'a Repo,
    url: &'a str,
    refs: Vec<RemoteRef>,
    progress: &'a dyn Progress,
}

impl Fetch<'_> {
    /// The upstream's ref that `rev` names. As in Git, a tag comes before a branch of the same name.
    fn ref_named(&self, rev: &str) -> Option<&RemoteRef> {
        let names = [rev.to_owned(), format!("refs/tags/{rev}"), format!("refs/heads/{rev}")];
        names.iter().find_map(|name| self.refs.iter().find(|remote_ref| remote_ref.name == *name))
    }

    fn is_up_to_date(&self, remote_ref: &RemoteRef) -> bool {
        let oid = self.copy.git().args(["rev-parse", "--verify", "--quiet", remote_ref.name_in_copy()]).text();
        oid.is_ok_and(|oid| oid == remote_ref.oid)
    }

    /// What to fetch so that the copy has `revs`: the refs that have moved, or all refs for a commit that it lacks.
    fn refspecs(&self, revs: &[&str]) -> Vec<String> {
        let has_commit = |rev: &str| Oid::from_hex(rev).is_some() && matches!(self.copy.try_commit(rev), Ok(Some(_)));
        let needs_all_refs = revs.iter().any(|rev| self.ref_named(rev).is_none() && !has_commit(rev));
        let mut refspecs = Vec::new();
        for remote_ref in revs.iter().filter_map(|rev| self.ref_named(rev)).unique_by(|found| &found.name) {
            let is_fetched_anyway = needs_all_refs && remote_ref.name != "HEAD";
            if !is_fetched_anyway && !self.is_up_to_date(remote_ref) {
                refspecs.push(format!("+{}:{}", remote_ref.name, remote_ref.name_in_copy()));
            }
        }
        if needs_all_refs {
            refspecs.extend(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"].map(str::to_owned));
        }
        refspecs
    }

    fn run(&self, refspecs: &[String]) -> Result<()> {
        let git = self
            .home
            .lend_settings(self.copy.git())
            .args(["fetch", "--progress", "--no-tags", "--prune", "--update-shallow"])
            .args(["--no-recurse-submodules", "--no-auto-gc", "--", self.url]);
        run_with_progress(git.args(refspecs), self.progress)
    }

    /// The commit that `rev` names in the copy, once the refs are fetched.
    fn commit_of(&self, rev: &str) -> Result<Option<Oid>> {
        let commit = self.copy.try_commit(self.ref_named(rev).map_or(rev, RemoteRef::name_in_copy))?;
        // A server may still give a commit or a ref that is outside every branch, such as a pull request's.
        let can_be_requested = Oid::from_hex(rev).is_some() || rev.starts_with("refs/") && !rev.contains([':', '*']);
        if commit.is_none() && can_be_requested && self.run(&[format!("+{rev}:refs/asked")]).is_ok() {
            return self.copy.try_commit("refs/asked");
        }
        Ok(commit)
    }
}

/// Runs a fetch, and passes on each line of its progress.
fn run_with_progress(mut git: Git, progress: &dyn Progress) -> Result<()> {
    git.command.stdout(std::process::Stdio::null());
    let mut child = git.spawn()?;
    let mut messages = Vec::new();
    for chunk in BufReader::new(child.stderr.take().context("the output of `git` cannot be read")?).split(b'\r') {
        for line in String::from_utf8_lossy(&chunk?).lines().filter(|line| !line.trim().is_empty()) {
            progress.status(line.trim());
            if !line.contains('%') {
                messages.push(line.trim_start_matches("fatal: ").to_owned());
            }
        }
    }
    progress.status("");
    if child.wait()?.success() { Ok(()) } else { Err(anyhow!(messages.join("\n"))) }
}
