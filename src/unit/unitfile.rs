//! The `Unitfile`: what people say about a unit.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::own_files::{UNITFILE, written_dir};
use super::pins::Pin;
use super::rewrite::Rewrite;
use super::stored::{self, is_default};
use super::trigger::{Link, Trigger};
use super::upstream_command::UpstreamCommand;
use crate::base::{Blob, Oid, RepoPath, problem, without_credentials};
use crate::format::yaml::Yaml;
use crate::merge::{self, Change, Policy, Subject, Verdict};
use crate::resource::{ParsedFile, Snapshot};
use crate::tree::{Address, Sides};

/// The settings of one unit. docs/unit-files.md describes the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unitfile {
    #[serde(default = "stored::current_version")]
    version: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub upstream: Option<Upstream>,
    /// In the root's Unitfile, the branch of which this one is a variant.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upstream_branch: Option<String>,
    /// The command whose output stands in for an upstream.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upstream_command: Option<UpstreamCommand>,
    /// What upstream's files go through before anything is compared.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "stored::null_as_empty")]
    pub rewrite: Vec<Rewrite>,
    /// The default for `--where`.
    #[serde(default, rename = "where", skip_serializing_if = "is_default")]
    pub filter: Option<String>,
    /// The default for `--subtract`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subtract: bool,
    /// The unit's own places, at which nothing flows in or out.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "stored::null_as_empty")]
    pub local: Vec<Address>,
    /// The places at which nothing flows in.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "stored::null_as_empty")]
    pub ignore: Vec<Address>,
    /// The places at which a hand edit is no override.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "stored::null_as_empty")]
    pub eligible: Vec<Address>,
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "stored::null_as_empty")]
    pub triggers: Vec<Trigger>,
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "stored::null_as_empty")]
    pub links: Vec<Link>,
    #[serde(default, deserialize_with = "stored::null_as_empty")]
    pub pins: Vec<Pin>,
}

/// A directory that changes are taken from, and the commit last taken.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    /// A URL or a path. It is `None` for this repository. A credential that someone has put in it serves for
    /// fetching, and is never written or printed.
    #[serde(default, skip_serializing_if = "is_default", serialize_with = "serialize_without_credentials")]
    pub repo: Option<String>,
    /// The directory, from the root of its repository.
    pub path: String,
    /// The ref to follow, or a pattern of tags. It is `None` for HEAD.
    #[serde(default, rename = "ref", skip_serializing_if = "is_default")]
    pub rev: Option<String>,
    /// The tag last taken, if `rev` is a pattern.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tag: Option<String>,
    pub commit: String,
    /// One commit upgraded both the upstream and the unit. A commit cannot hold its own id, so `commit` is the
    /// upstream's last change before that one.
    #[serde(rename = "along", default, skip_serializing_if = "is_default")]
    pub upgraded_together: bool,
}

fn serialize_without_credentials<S: serde::Serializer>(url: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    url.as_deref().map(without_credentials).serialize(serializer)
}

/// Whether `rev` is a pattern of tags. Git allows these characters in no ref, but a search such as `:/a*` may have them.
pub fn is_tag_pattern(rev: &str) -> bool {
    rev.contains(['*', '?', '[']) && !rev.contains([':', '^'])
}

impl Upstream {
    /// The root of this repository, on a branch or only at a commit.
    pub fn of_branch(name: Option<String>, commit: Option<Oid>) -> Upstream {
        let commit = commit.map(|commit| commit.to_string()).unwrap_or_default();
        Upstream { repo: None, path: ".".to_owned(), rev: name, tag: None, commit, upgraded_together: false }
    }

    /// Its ref, if it is the root of this repository.
    pub fn branch(&self) -> Option<&str> {
        self.rev.as_deref().filter(|_| self.repo.is_none() && self.path == ".")
    }

    /// Its directory, in its own repository.
    pub fn dir(&self) -> RepoPath {
        written_dir(&self.path)
    }

    /// The commit last taken, unless the Unitfile has something else than a full id.
    pub fn commit(&self) -> Option<Oid> {
        Oid::from_hex(&self.commit)
    }

    /// The ref that it follows.
    pub fn followed(&self) -> &str {
        self.rev.as_deref().unwrap_or("HEAD")
    }

    /// Whether a reader of version 1 would reject it, or take its pattern for a ref.
    pub(super) fn needs_version_2(&self) -> bool {
        self.tag.is_some() || is_tag_pattern(self.followed())
    }

    /// The repository and the directory, which units of one upstream share whatever they last took.
    pub fn location(&self) -> (Option<&str>, RepoPath) {
        (self.repo.as_deref(), self.dir())
    }

    /// Where it is, as messages say it, such as `deploy in https://example.com/app.git`.
    pub fn place(&self) -> String {
        self.repo
            .as_ref()
            .map_or_else(|| self.path.clone(), |repo| format!("{} in {}", self.path, without_credentials(repo)))
    }
}

impl Default for Unitfile {
    fn default() -> Self {
        Unitfile {
            version: stored::VERSION,
            upstream: None,
            upstream_branch: None,
            upstream_command: None,
            rewrite: Vec::new(),
            filter: None,
            subtract: false,
            local: Vec::new(),
            ignore: Vec::new(),
            eligible: Vec::new(),
            triggers: Vec::new(),
            links: Vec::new(),
            pins: Vec::new(),
        }
    }
}

impl Unitfile {
    /// Parses a Unitfile. Errors name it by `path`.
    pub fn read(path: &str, bytes: &[u8]) -> Result<Unitfile> {
        stored::check_version(path, bytes)?;
        let hint = "mend that line; docs/unit-files.md describes the Unitfile";
        let unitfile: Unitfile = stored::read(path, bytes).map_err(|error| error.with_hint(hint))?;
        if unitfile.triggers.iter().any(Trigger::has_unused_config) {
            return Err(problem(format!("{path}: fn_config goes only with exec or validate"), hint));
        }
        if !unitfile.triggers.iter().all(Trigger::is_well_formed) {
            return Err(problem(format!("{path}: each trigger needs one of run, exec, rule and validate"), hint));
        }
        if unitfile.upstream_branch.is_some() && (unitfile.upstream.is_some() || path.contains('/')) {
            let cause = format!("{path}: upstream_branch belongs in the root's Unitfile, and in place of upstream");
            return Err(problem(cause, hint));
        }
        if unitfile.upstream_command.is_some() && (unitfile.upstream.is_some() || unitfile.upstream_branch.is_some()) {
            return Err(problem(format!("{path}: a unit with an upstream_command can have no other upstream"), hint));
        }
        unitfile.refuse_rewrite_on_branch()?;
        Ok(unitfile)
    }

    /// Git merges a branch against the merge base as it is, so a branch's upstream cannot be rewritten.
    fn refuse_rewrite_on_branch(&self) -> Result<()> {
        if self.upstream_branch.is_some() && !self.rewrite.is_empty() {
            let hint = "take `rewrite` out of the Unitfile; a trigger can run the same function after each merge";
            return Err(problem("a variant branch cannot have rewrites", hint));
        }
        Ok(())
    }

    /// Whether it has anything that a reader of version 1 would reject or misread.
    fn needs_version_2(&self) -> bool {
        self.upstream_branch.is_some()
            || self.upstream_command.is_some()
            || self.upstream.as_ref().is_some_and(Upstream::needs_version_2)
            || !self.rewrite.is_empty()
            || self.pins.iter().any(Pin::needs_version_2)
            || self.triggers.iter().any(Trigger::needs_version_2)
            || self.links.iter().any(Link::needs_version_2)
            || [&self.local, &self.ignore, &self.eligible].iter().any(|addresses| !addresses.is_empty())
    }

    /// The same settings, with the oldest version of the format that can hold them.
    fn with_needed_version(&self) -> Unitfile {
        let version = if self.needs_version_2() { stored::VERSION_WITH_NEW_KEYS } else { stored::VERSION };
        Unitfile { version, ..self.clone() }
    }

    /// The same file, but that what a variant branch says of itself is as `other` has it.
    pub fn with_branch_settings_of(&self, other: &Unitfile) -> Unitfile {
        let Unitfile { upstream_branch, filter, subtract, local, ignore, eligible, pins, .. } = other.clone();
        Unitfile { upstream_branch, filter, subtract, local, ignore, eligible, pins, ..self.clone() }
            .with_needed_version()
    }

    /// As [`Unitfile::read`], but one that is locked reads as empty. Nothing may be written to its unit.
    pub fn of_blob(path: &str, blob: &Blob) -> Result<Unitfile> {
        if blob.is_locked {
            Ok(Unitfile::read(path, &blob.bytes).unwrap_or_default())
        } else {
            Unitfile::read(path, &blob.bytes)
        }
    }

    /// The error for a write to a unit whose Unitfile is locked.
    pub fn locked_error(path: &str) -> anyhow::Error {
        problem(
            format!("{path} is locked, so its pins are unknown"),
            "unlock this clone, or fetch the file from Git LFS",
        )
    }

    /// Pins stand one to a line, below a key that is always there and apart from `commit`, so that Git can merge them by
    /// line. A variant branch has no `commit`, and so needs no key without pins.
    fn print(&self) -> Result<String> {
        let without_pins = if self.upstream_branch.is_some() { "\n" } else { "\npins:\n" };
        let mut text = stored::write(self)?.replace("\npins: []\n", without_pins);
        if let Some(at) = text.find("\npins:\n") {
            text.insert(at, '\n');
        }
        Ok(text)
    }

    /// The file's bytes. What people wrote in the `old` one, comments too, stays wherever the data is unchanged.
    pub fn write(&self, old: Option<&Blob>) -> Result<Blob> {
        self.refuse_rewrite_on_branch()?;
        let wanted = self.with_needed_version();
        let fresh = Blob::file(wanted.print()?);
        let Some(old) = old else { return Ok(fresh) };
        let before = Unitfile::read(UNITFILE, &old.bytes)?;
        // People may have added by hand what needs a newer version than the file states.
        if before.with_needed_version() == wanted && before.version >= wanted.version {
            return Ok(old.clone());
        }
        // The step between the two printed forms is merged into the file as people wrote it.
        let sides = Sides::new(Blob::file(before.print()?), old.clone(), fresh);
        let sides = sides
            .map(|blob| Snapshot::from_iter([Arc::new(ParsedFile::parse_as(Some(&Yaml), UNITFILE, blob.clone()))]));
        let merged = merge::merge(sides.map(|side| side), &TheirDataPolicy).snapshot.blobs().into_values().next();
        let has_our_data =
            |blob: &Blob| Unitfile::read(UNITFILE, &blob.bytes).is_ok_and(|read| read.sorted() == self.sorted());
        merged
            .filter(has_our_data)
            .context("the Unitfile is laid out in a way that cannot be edited; write it in block style")
    }

    /// Merges three versions as data. Where both sides changed a setting or a pin, ours stands.
    pub fn merge(sides: &Sides<Unitfile>) -> Unitfile {
        fn pick<'a, T: PartialEq>(sides: &'a Sides<Unitfile>, part: impl Fn(&'a Unitfile) -> T) -> T {
            part(&sides[sides.map(&part).winner_or_ours()])
        }
        let entries = |list: fn(&Unitfile) -> &Vec<Address>| {
            let all = sides.iter().flat_map(list).unique_by(|address| address.to_string());
            all.filter(|address| pick(sides, |side| list(side).contains(address))).cloned().collect()
        };
        let addresses =
            sides.iter().flat_map(|side| &side.pins).map(|pin| &pin.address).unique_by(|address| address.to_string());
        Unitfile {
            version: stored::VERSION,
            upstream: pick(sides, |side| side.upstream.clone()),
            upstream_branch: pick(sides, |side| side.upstream_branch.clone()),
            upstream_command: pick(sides, |side| side.upstream_command.clone()),
            rewrite: pick(sides, |side| side.rewrite.clone()),
            filter: pick(sides, |side| side.filter.clone()),
            subtract: pick(sides, |side| side.subtract),
            local: entries(|side| &side.local),
            ignore: entries(|side| &side.ignore),
            eligible: entries(|side| &side.eligible),
            triggers: pick(sides, |side| side.triggers.clone()),
            links: pick(sides, |side| side.links.clone()),
            pins: addresses
                .filter_map(|address| pick(sides, |side| side.pins.iter().find(|pin| pin.address == *address).cloned()))
                .collect(),
        }
    }

    /// The same settings with the pins in order, for a comparison in which their order does not count.
    pub fn sorted(&self) -> Unitfile {
        let mut sorted = self.with_needed_version();
        sorted.pins.sort_by_key(|pin| pin.address.to_string());
        sorted
    }
}

/// Takes all of their data, and keeps our comments.
struct TheirDataPolicy;

impl Policy for TheirDataPolicy {
    fn decide(&self, change: &Change) -> Verdict {
        if change.subject == Subject::Comment { Verdict::Ignore } else { Verdict::Take }
    }
}
