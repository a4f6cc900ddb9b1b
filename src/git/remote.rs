//! Fetches from an upstream into a bare repository of our own, its *copy*.
//!
//! Upstreams are kept apart so that their history never shows in `git log --all` or leaves with `git push --mirror`.
//!
//! An upstream may have a *shallow copy* too. That has tags without their history, and where the server can leave files
//! out, only those that have been read.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::command::Git;
use super::refs::{ListedRef, Tag};
use super::repo::Repo;
use crate::base::{Oid, Problem, Progress, problem, scrub_urls, without_credentials};

/// The settings that say how to reach a remote, and what to accept from it.
const TRANSPORT_SETTINGS: &str = r"^(url|credential|http|protocol|ssh|lfs\.https?:[^ ]*)\.|^core\.(sshcommand|askpass|gitproxy)$|^(fetch|transfer)\.fsck";

/// The remote that supplies the files which a shallow copy lacks. It is never stored, since its URL may have a token.
const PROMISOR: &str = "unit-upstream";

const FETCH: [&str; 6] =
    ["fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head"];

/// Two fetches into one copy would fail on each other's locks.
static ONE_FETCH_AT_A_TIME: Mutex<()> = Mutex::new(());

impl Repo {
    /// What our copy calls the upstream's `HEAD`.
    pub const FETCHED_HEAD: &str = "refs/default";

    fn copy_dir(&self, url: &str) -> PathBuf {
        self.data_dir().join("upstreams").join(hex::encode(&Sha256::digest(without_credentials(url))[..8]))
    }

    /// Our copy of an upstream, as last fetched.
    pub fn fetched(&self, url: &str) -> Option<Repo> {
        self.existing_copy(self.copy_dir(url))
    }

    fn shallow_copy_dir(&self, url: &str) -> PathBuf {
        self.copy_dir(url).with_extension("shallow")
    }

    /// Our shallow copy of an upstream, as last fetched. It does not get the files that it lacks.
    pub fn fetched_shallow(&self, url: &str) -> Option<Repo> {
        self.existing_copy(self.shallow_copy_dir(url))
    }

    fn existing_copy(&self, dir: PathBuf) -> Option<Repo> {
        dir.join("HEAD").exists().then(|| self.upstream_copy(dir))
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

    /// Fetches branches, tags, commits or `HEAD`, with their history. It gives the copy, and the commit of each of
    /// `revs`, which is `None` if the upstream has no such thing.
    pub fn fetch(&self, url: &str, revs: &[&str], progress: &dyn Progress) -> Result<(Repo, Vec<Option<Oid>>)> {
        revs.iter().try_for_each(|rev| refuse_option(rev))?;
        let refs = self.list_remote_refs(url)?;
        let _lock = ONE_FETCH_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let copy = self.open_or_create_copy(self.copy_dir(url), &refs)?;
        let fetch = Fetch { home: self, copy: &copy, url: &self.with_credentials(url), refs: &refs, progress };
        let refspecs = revs.iter().flat_map(|rev| fetch.refspecs(rev)).unique().collect_vec();
        if refspecs.is_empty() {
            tracing::debug!("the copy of the upstream is up to date");
        } else {
            fetch.run(&refspecs).map_err(|error| unreachable(url, error))?;
        }
        let commits = revs.iter().map(|rev| fetch.commit_of(rev)).collect::<Result<_>>()?;
        Ok((copy, commits))
    }

    /// Fetches tags into the shallow copy, and gives that. It gets each file from the upstream when that is first read.
    pub fn fetch_shallow(&self, url: &str, tags: &[&str], progress: &dyn Progress) -> Result<Repo> {
        let refs = self.list_remote_refs(url)?;
        let _lock = ONE_FETCH_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let mut copy = self.open_or_create_copy(self.shallow_copy_dir(url), &refs)?;
        let mut settings = self.settings_to_lend(&copy);
        for (key, value) in
            [("url", &*self.with_credentials(url)), ("promisor", "true"), ("partialCloneFilter", "blob:none")]
        {
            settings.push((format!("remote.{PROMISOR}.{key}"), value.to_owned()));
        }
        copy.lent_settings = settings;

        let wanted = refs.iter().filter(|listed| listed.as_tag().is_some_and(|tag| tags.contains(&&*tag.name)));
        let refspecs: Vec<_> = wanted.filter(|listed| !is_up_to_date(&copy, listed)).map(refspec).collect();
        if !refspecs.is_empty() {
            let git = copy.git().args(FETCH).args(["--depth=1", "--filter=blob:none", "--", PROMISOR]);
            run_with_progress(git.args(refspecs), progress)?;
        }
        Ok(copy)
    }

    /// The tags that an upstream has now.
    pub fn remote_tags(&self, url: &str) -> Result<Vec<Tag>> {
        Ok(self.list_remote_refs(url)?.iter().filter_map(ListedRef::as_tag).collect())
    }

    fn list_remote_refs(&self, url: &str) -> Result<Arc<[ListedRef]>> {
        refuse_option(url)?;
        let list = || {
            let query = ["ls-remote", "--", &self.with_credentials(url), "HEAD", "refs/heads/*", "refs/tags/*"];
            let listing = self.git().args(query).text().map_err(|error| Problem::of(unreachable(url, error)))?;
            Ok(ListedRef::parse_all(&listing).into())
        };
        Ok(self.remote_refs.get(&url.to_owned(), list)?)
    }

    /// The copy in `dir`. A new one gets the kind of ids that the upstream's `refs` have.
    fn open_or_create_copy(&self, dir: PathBuf, refs: &[ListedRef]) -> Result<Repo> {
        if let Some(copy) = self.existing_copy(dir.clone()) {
            return Ok(copy);
        }
        let format = if refs.first().is_some_and(|first| first.oid.as_bytes().len() == 32) { "sha256" } else { "sha1" };
        std::fs::create_dir_all(&dir)?;
        let copy = self.upstream_copy(dir);
        copy.git().args(["init", "--quiet", "--bare", "--template=", "--object-format", format]).run()?;
        Ok(copy)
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
    pub(super) fn with_settings(&self, mut git: Git, settings: &[(String, String)]) -> Git {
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

fn refuse_option(word: &str) -> Result<()> {
    if word.starts_with('-') || word.is_empty() {
        let cause = format!("`{}` is neither a URL nor a ref", scrub_urls(word));
        return Err(problem(cause, "neither can be empty or start with `-`"));
    }
    Ok(())
}

fn name_in_copy(listed: &ListedRef) -> &str {
    if listed.name == "HEAD" { Repo::FETCHED_HEAD } else { &listed.name }
}

fn refspec(listed: &ListedRef) -> String {
    format!("+{}:{}", listed.name, name_in_copy(listed))
}

fn is_up_to_date(copy: &Repo, listed: &ListedRef) -> bool {
    let oid = copy.git().args(["rev-parse", "--verify", "--quiet", name_in_copy(listed)]).text();
    oid.is_ok_and(|oid| Oid::from_hex(&oid) == Some(listed.oid))
}

/// Brings a copy up to date with its upstream.
struct Fetch<'a> {
    /// The user's repository.
    home: &'a Repo,
    copy: &'a Repo,
    url: &'a str,
    refs: &'a [ListedRef],
    progress: &'a dyn Progress,
}

impl Fetch<'_> {
    /// The upstream's ref that `rev` names, or a tag of the commit that it names. As in Git, a tag comes before a
    /// branch of the same name.
    fn ref_named(&self, rev: &str) -> Option<&ListedRef> {
        let names = [rev.to_owned(), format!("refs/tags/{rev}"), format!("refs/heads/{rev}")];
        let by_name = names.iter().find_map(|name| self.refs.iter().find(|listed| listed.name == *name));
        let commit = Oid::from_hex(rev);
        by_name.or_else(|| self.refs.iter().find(|listed| Some(listed.commit) == commit && listed.as_tag().is_some()))
    }

    /// What to fetch so that the copy has `rev`: its ref if that has moved, or all refs for a commit that it lacks.
    fn refspecs(&self, rev: &str) -> Vec<String> {
        match self.ref_named(rev) {
            Some(listed) if is_up_to_date(self.copy, listed) => Vec::new(),
            Some(listed) => vec![refspec(listed)],
            None if Oid::from_hex(rev).is_some() && matches!(self.copy.try_commit(rev), Ok(Some(_))) => Vec::new(),
            None => ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"].map(str::to_owned).into(),
        }
    }

    fn run(&self, refspecs: &[String]) -> Result<()> {
        let git = self.home.with_settings(self.copy.git(), &self.home.settings_to_lend(self.copy));
        let git = git.args(FETCH).args(["--prune", "--update-shallow", "--", self.url]);
        run_with_progress(git.args(refspecs), self.progress)
    }

    /// The commit that `rev` names in the copy, once the refs are fetched.
    fn commit_of(&self, rev: &str) -> Result<Option<Oid>> {
        let commit = self.copy.try_commit(self.ref_named(rev).map_or(rev, name_in_copy))?;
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
