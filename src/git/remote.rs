//! Fetching: from an upstream into a bare repository of our own, and the blobs that a partial clone lacks.
//!
//! Upstreams are kept apart so that their history never shows in `git log --all` or leaves with `git push --mirror`.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::Repo;
use super::command::Git;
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
        Some(self.copy_dir(url)).filter(|dir| dir.join("HEAD").exists()).map(Repo::private)
    }

    /// The URL of one of the user's remotes.
    pub fn remote_url(&self, name: &str) -> Option<String> {
        self.config(&format!("remote.{name}.url"))
    }

    /// Fetches branches, tags, commits or `HEAD`. A commit is `None` if the upstream has no such thing.
    pub fn fetch(&self, url: &str, revs: &[&str], progress: &dyn Progress) -> Result<(Repo, Vec<Option<Oid>>)> {
        if let Some(word) = [url].iter().chain(revs).find(|word| word.starts_with('-') || word.is_empty()) {
            return Err(problem(
                format!("`{word}` is neither a URL nor a ref"),
                "neither can be empty or start with `-`",
            ));
        }
        let unreachable = |said: anyhow::Error| {
            problem(
                format!("cannot reach {url}: {said}"),
                "check the URL, your network and your credentials with `git ls-remote`",
            )
        };
        let listing = self
            .git()
            .args(["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"])
            .text()
            .map_err(unreachable)?;
        let refs: Vec<(&str, &str)> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
        let copy = Repo::private(self.copy_dir(url));
        if self.fetched(url).is_none() {
            let format = if refs.first().is_some_and(|(oid, _)| oid.len() == 64) { "sha256" } else { "sha1" };
            std::fs::create_dir_all(&copy.git_dir)?;
            copy.git().args(["init", "--quiet", "--bare", "--template=", "--object-format", format]).bytes()?;
        }
        let named = |rev: &str| {
            let names = [rev.to_owned(), format!("refs/tags/{rev}"), format!("refs/heads/{rev}")];
            names.iter().find_map(|name| refs.iter().find(|(_, own)| own == name)).copied()
        };
        let local = |name: &str| if name == "HEAD" { Repo::FETCHED_HEAD.to_owned() } else { name.to_owned() };
        let fetch = |specs: &[String]| {
            let git = self.lend_settings(copy.git()).args([
                "fetch",
                "--progress",
                "--no-tags",
                "--prune",
                "--update-shallow",
            ]);
            relay(git.args(["--no-recurse-submodules", "--no-auto-gc", "--", url]).args(specs), progress)
        };
        let is_had = |oid: &str, name: &str| {
            copy.git().args(["rev-parse", "--verify", "--quiet", &local(name)]).text().is_ok_and(|own| own == oid)
        };
        let has_commit = |rev: &str| Oid::from_hex(rev).is_some() && copy.try_commit(rev).is_ok_and(|it| it.is_some());
        let needs_all = revs.iter().any(|rev| named(rev).is_none() && !has_commit(rev));
        let moved = revs.iter().filter_map(|rev| named(rev)).unique().filter(|(oid, name)| !is_had(oid, name));
        let moved =
            moved.filter(|(_, name)| !needs_all || *name == "HEAD").map(|(_, name)| format!("+{name}:{}", local(name)));
        let all = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"].into_iter().filter(|_| needs_all);
        let specs = moved.chain(all.map(str::to_owned)).collect_vec();
        if !specs.is_empty() {
            fetch(&specs).map_err(unreachable)?;
        }
        let commit = |rev: &&str| {
            // A commit or a ref outside every branch, such as a pull request's, may still be there for the asking.
            let is_name = Oid::from_hex(rev).is_some() || rev.starts_with("refs/") && !rev.contains([':', '*']);
            match copy.try_commit(&named(rev).map_or(rev.to_string(), |(_, name)| local(name)))? {
                None if is_name && fetch(&[format!("+{rev}:refs/asked")]).is_ok() => copy.try_commit("refs/asked"),
                found => Ok(found),
            }
        };
        let commits = revs.iter().map(commit).collect::<Result<_>>()?;
        Ok((copy, commits))
    }

    fn lend_settings(&self, mut git: Git) -> Git {
        let listing =
            self.git().args(["config", "--local", "--includes", "-z", "--get-regexp", TRANSPORT_SETTINGS]).records();
        let mut count = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0usize);
        for record in listing.unwrap_or_default() {
            let (key, value) = record.split_once('\n').unwrap_or((&record, "true"));
            git = git.env(&format!("GIT_CONFIG_KEY_{count}"), key).env(&format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        if let Some(root) = &self.root {
            git.command.current_dir(root);
        }
        git.env("GIT_CONFIG_COUNT", count.to_string())
    }

    pub fn is_partial(&self) -> bool {
        self.promisor().is_some()
    }

    fn promisor(&self) -> Option<&str> {
        let promisor = self.promisor.get_or_init(|| {
            let packs = std::fs::read_dir(self.common_dir.join("objects/pack")).ok()?;
            packs.flatten().find(|file| file.path().extension().is_some_and(|it| it == "promisor"))?;
            let settings = self.config_matching(r"^remote\..*\.promisor$|^extensions\.partialclone$");
            let (key, value) = settings.first()?;
            Some(key.strip_prefix("remote.").and_then(|it| it.strip_suffix(".promisor")).unwrap_or(value).to_owned())
        });
        promisor.as_deref()
    }

    /// In a partial clone, gets those of the blobs that it lacks in one request. Git would ask for them one by one.
    pub fn prefetch(&self, blobs: &[Oid]) -> Result<()> {
        let Some(remote) = self.promisor().filter(|_| blobs.len() > 1) else { return Ok(()) };
        let lines = |blobs: &mut dyn Iterator<Item = &Oid>| blobs.unique().map(|blob| format!("{blob}\n")).join("");
        let list = ["rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin"];
        let present = self.git().args(list).input(lines(&mut blobs.iter())).text()?;
        let present: rustc_hash::FxHashSet<Oid> = present.lines().filter_map(Oid::from_hex).collect();
        let missing = lines(&mut blobs.iter().filter(|blob| !present.contains(blob)));
        if !missing.is_empty() {
            let fetch = [
                "-c",
                "fetch.negotiationAlgorithm=noop",
                "fetch",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-auto-gc",
            ];
            let git =
                self.git().args(fetch).args(["--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", remote]);
            git.input(missing)
                .bytes()
                .with_context(|| format!("this partial clone cannot fetch files from `{remote}`"))?;
        }
        Ok(())
    }
}

/// Runs a fetch, and passes on each line of its progress.
fn relay(mut git: Git, progress: &dyn Progress) -> Result<()> {
    git.command.stdout(std::process::Stdio::null());
    let mut child = git.spawn()?;
    let mut said = Vec::new();
    for chunk in BufReader::new(child.stderr.take().context("the output of `git` cannot be read")?).split(b'\r') {
        for line in String::from_utf8_lossy(&chunk?).lines().filter(|line| !line.trim().is_empty()) {
            progress.status(line.trim());
            if !line.contains('%') {
                said.push(line.trim_start_matches("fatal: ").to_owned());
            }
        }
    }
    progress.status("");
    if child.wait()?.success() { Ok(()) } else { Err(anyhow!(said.join("\n"))) }
}
