//! Fetches from an upstream into a bare repository of our own, its *copy*.
//!
//! Upstreams are kept apart so that their history never shows in `git log --all` or leaves with `git push --mirror`.

use std::io::{BufRead, BufReader};
use std::sync::PoisonError;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::command::Git;
use super::repo::Repo;
use crate::base::{Oid, Progress, problem, scrub_urls, without_credentials};

/// The settings that say how to reach a remote, and what to accept from it.
const TRANSPORT_SETTINGS: &str = r"^(url|credential|http|protocol|ssh|lfs\.https?:[^ ]*)\.|^core\.(sshcommand|askpass|gitproxy)$|^(fetch|transfer)\.fsck";

impl Repo {
    /// What our copy calls the upstream's `HEAD`.
    pub const FETCHED_HEAD: &str = "refs/default";

    fn copy_dir(&self, url: &str) -> std::path::PathBuf {
        self.data_dir().join("upstreams").join(hex::encode(&Sha256::digest(without_credentials(url))[..8]))
    }

    /// Our copy of an upstream, as last fetched.
    pub fn fetched(&self, url: &str) -> Option<Repo> {
        Some(self.copy_dir(url)).filter(|dir| dir.join("HEAD").exists()).map(|dir| self.upstream_copy(dir))
    }

    /// The URL of one of the user's remotes.
    pub fn remote_url(&self, name: &str) -> Option<String> {
        self.config(&format!("remote.{name}.url"))
    }

    /// Remembers a URL that the user has typed, so that a fetch from the same place has its credentials.
    pub fn remember_credentials(&self, url: &str) {
        self.typed_urls.lock().unwrap_or_else(PoisonError::into_inner).push(url.to_owned());
    }

    /// The URL to fetch from for a stored one: the one that was typed, or that of the user's remote for the same place.
    fn with_credentials(&self, url: &str) -> String {
        if !url.contains("://") || without_credentials(url) != url {
            return url.to_owned();
        }
        let typed = self.typed_urls.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let of_remotes = self.config_matching(r"^remote\..*\.url$").into_iter().map(|(_, url)| url);
        let place = |url: &str| without_credentials(url).trim_end_matches('/').trim_end_matches(".git").to_owned();
        let has_credentials_for_it =
            |other: &String| without_credentials(other) != *other && place(other) == place(url);
        typed.into_iter().chain(of_remotes).find(has_credentials_for_it).unwrap_or_else(|| url.to_owned())
    }

    /// Downloads into the copy of an upstream what a commit has in Git LFS under `dir`.
    pub fn fetch_lfs_objects(&self, url: &str, commit: Oid, dir: &str) -> Result<()> {
        let copy = self.upstream_copy(self.copy_dir(url));
        let url = self.with_credentials(url);
        let url = if url.starts_with('/') { format!("file://{url}") } else { url };
        let mut settings = self.settings_to_lend(&copy);
        settings.push(("remote.origin.url".to_owned(), url));
        let include = (!dir.is_empty()).then(|| format!("--include=/{dir}/**"));
        let fetch = self.with_settings(copy.git(), &settings).args(["lfs", "fetch"]).args(include);
        fetch.args(["origin", &commit.to_string()]).run()
    }

    /// Fetches branches, tags, commits or `HEAD`. It gives the copy, and the commit of each of `revs`, which is `None`
    /// if the upstream has no such thing.
    pub fn fetch(&self, url: &str, revs: &[&str], progress: &dyn Progress) -> Result<(Repo, Vec<Option<Oid>>)> {
        if let Some(word) = [url].iter().chain(revs).find(|word| word.starts_with('-') || word.is_empty()) {
            return Err(problem(
                format!("`{}` is neither a URL nor a ref", scrub_urls(word)),
                "neither can be empty or start with `-`",
            ));
        }
        let url = &self.with_credentials(url);
        let refs = self.list_remote_refs(url).map_err(|error| unreachable(url, error))?;
        let copy = self.upstream_copy(self.copy_dir(url));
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

    /// The settings that a command in the copy needs, to reach a remote as a command in this repository does.
    ///
    /// The copy reads the user's global files itself, but not this repository's, and the conditions of includes are
    /// false there. So if it sees other settings than this repository, it gets all of this one's, in their order.
    fn settings_to_lend(&self, copy: &Repo) -> Vec<(String, String)> {
        let (own, seen_by_copy) = (self.config_matching(TRANSPORT_SETTINGS), copy.config_matching(TRANSPORT_SETTINGS));
        if own == seen_by_copy {
            return Vec::new();
        }
        // The values of these settings add up, and an empty one clears those before it.
        let lists =
            seen_by_copy.into_iter().filter(|(name, _)| name.ends_with(".helper") || name.ends_with(".extraheader"));
        lists.map(|(name, _)| (name, String::new())).chain(own).collect()
    }

    /// Gives a command more settings. It runs from the root of the work tree, where relative paths in them start.
    fn with_settings(&self, mut git: Git, settings: &[(String, String)]) -> Git {
        let mut count = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0usize);
        for (name, value) in settings {
            git = git.env(&format!("GIT_CONFIG_KEY_{count}"), name).env(&format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        if let Some(root) = &self.root {
            git.command.current_dir(root);
        }
        git.env("GIT_CONFIG_COUNT", count.to_string())
    }
}

fn unreachable(url: &str, error: anyhow::Error) -> anyhow::Error {
    let url = without_credentials(url);
    let mut hint = "check the URL, your network and your credentials with `git ls-remote`".to_owned();
    if url.starts_with("http") {
        hint += "; no token is stored, so give one through a credential helper or `git remote add NAME URL-WITH-TOKEN`";
    }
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
            .with_settings(self.copy.git(), &self.home.settings_to_lend(self.copy))
            .args(["fetch", "--progress", "--no-tags", "--prune", "--update-shallow"])
            .args(["--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head", "--", self.url]);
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
        for line in scrub_urls(&String::from_utf8_lossy(&chunk?)).lines().filter(|line| !line.trim().is_empty()) {
            progress.status(line.trim());
            if !line.contains('%') {
                messages.push(line.trim_start_matches("fatal: ").to_owned());
            }
        }
    }
    progress.status("");
    if child.wait()?.success() { Ok(()) } else { Err(anyhow!(messages.join("\n"))) }
}
