//! The attributes that decide how a file is converted, at any revision and in a tree that is yet to be written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::PoisonError;

use anyhow::Result;
use itertools::Itertools;
use memchr::memmem;

use super::settings::{ConversionSettings, SETTING_NAMES};
use super::state::{AttributeFiles, AttributeLookup, is_safe_path};
use crate::base::{Bytes, FilterName, Oid, join, parents};
use crate::git::attribute_cache::CheckAttr;
use crate::git::repo::Repo;
use crate::git::worktree::RepoView;

/// The name of the tracked files from which Git reads attributes.
const ATTRIBUTES_FILE: &str = ".gitattributes";
/// `crlf` is an old name of `text`, which Git still reads.
const NAMES: [&str; 6] = ["filter", "text", "crlf", "eol", "ident", "working-tree-encoding"];
/// How many `git check-attr` processes may run at once.
const MOST_LOOKUPS: usize = 4;

/// Whether Git reads attributes from the file at this path.
pub fn is_attributes_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(ATTRIBUTES_FILE)
}

/// The attributes of one path, as `git check-attr` prints them. `None` is an unspecified one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attributes {
    pub filter: Option<String>,
    pub text: Option<String>,
    pub crlf: Option<String>,
    pub eol: Option<String>,
    pub ident: Option<String>,
    pub encoding: Option<String>,
}

impl Attributes {
    /// Attributes that convert nothing, whatever `core.autocrlf` says.
    pub fn binary() -> Attributes {
        Attributes { text: Some("unset".into()), ..Attributes::default() }
    }

    /// The filter that they name.
    pub fn filter_name(&self) -> Option<FilterName> {
        self.filter.as_deref().filter(|value| !matches!(*value, "set" | "unset")).map(FilterName::new)
    }

    /// Whether they name an encoding.
    pub fn has_encoding(&self) -> bool {
        self.encoding.as_deref().is_some_and(|value| !matches!(value, "set" | "unset"))
    }

    /// Whether they ask for line ends or `$Id$` to be converted.
    pub fn rewrites_text(&self) -> bool {
        [&self.text, &self.crlf, &self.eol, &self.ident].into_iter().flatten().any(|value| value != "unset")
    }

    /// Whether Git looks at a file to tell if it is text, as with `text=auto` or `core.autocrlf`.
    pub fn guesses_text(&self) -> bool {
        match self.text.as_ref().or(self.crlf.as_ref()) {
            Some(value) => value == "auto",
            None => self.eol.is_none(),
        }
    }

    /// The line of an attributes file that gives them to every path.
    pub fn line(&self) -> String {
        let values = [&self.filter, &self.text, &self.crlf, &self.eol, &self.ident, &self.encoding];
        let mut words = NAMES.iter().zip(values).map(|(name, value)| match value.as_deref() {
            None => format!("!{name}"),
            Some("set") => (*name).to_owned(),
            Some("unset") => format!("-{name}"),
            Some(value) => format!("{name}={value}"),
        });
        format!("* {}\n", words.join(" "))
    }
}

/// Whose `.gitattributes` files count. Those that are not in the repository, such as `info/attributes`, always do.
#[derive(Clone, Copy)]
pub enum AttributeSource {
    /// A commit or a tree.
    Tree(Oid),
    Index,
    WorkTree,
}

impl AttributeSource {
    /// The attributes under which the stored files of a view were stored.
    pub fn of(view: &RepoView) -> AttributeSource {
        view.commit().map_or(AttributeSource::Index, AttributeSource::Tree)
    }
}

/// Whether any of the files may give some path a filter other than Git LFS.
pub fn may_encrypt(files: &AttributeFiles) -> bool {
    let count = |text: &[u8], word: &str| memmem::find_iter(text, word).count();
    files.values().flatten().any(|text| count(text, "filter=") > count(text, "filter=lfs "))
}

impl Repo {
    pub(in crate::git) fn conversion_settings(&self) -> &ConversionSettings {
        let home = self.home();
        home.conversions.settings.get_or_init(|| ConversionSettings::new(home.config_matching(SETTING_NAMES)))
    }

    /// Whether the user has a file of attributes that applies to all their repositories.
    pub(super) fn has_global_attributes(&self) -> bool {
        let in_home = || Some(std::env::home_dir()?.join(".config"));
        let config_dir =
            std::env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from).or_else(in_home);
        config_dir.is_some_and(|dir| dir.join("git/attributes").exists())
            || self.conversion_settings().names_attributes_file
    }

    /// Reads the `.gitattributes` files that apply to the paths.
    pub(super) fn attribute_files(&self, source: AttributeSource, paths: &[&str]) -> Result<AttributeFiles> {
        let dirs: BTreeSet<&str> = paths.iter().flat_map(|path| parents(path)).collect();
        let names = dirs.iter().map(|dir| join(dir, ATTRIBUTES_FILE)).filter(|name| is_safe_path(name));
        let AttributeSource::Tree(tree) = source else {
            let is_on_disk = matches!(source, AttributeSource::WorkTree);
            return Ok(names.map(|name| (name.clone(), is_on_disk.then(|| self.on_disk(&name)).flatten())).collect());
        };
        let entries = self.entry_in_each(tree, &dirs, ATTRIBUTES_FILE)?;
        let mut stored = self.blobs(entries.into_iter().filter(|(_, entry)| entry.mode.is_regular()))?;
        let mut files = AttributeFiles::new();
        for name in names {
            let text = match stored.remove(&name) {
                Some(blob) => blob.bytes,
                None => self.untracked_attributes(&name).unwrap_or_default(),
            };
            files.insert(name, Some(text));
        }
        Ok(files)
    }

    fn on_disk(&self, path: &str) -> Option<Bytes> {
        let file = self.root.as_ref()?.join(path);
        file.symlink_metadata().ok()?.is_file().then(|| std::fs::read(file).ok())?.map(Bytes::from)
    }

    /// The work tree's `.gitattributes` at this path, if HEAD lacks it. Git applies it to whatever it checks out.
    fn untracked_attributes(&self, path: &str) -> Option<Bytes> {
        let text = self.on_disk(path)?;
        (!self.has_at_head(path)).then_some(text)
    }

    /// The attributes of each path, given the files that apply to it. A path that Git forbids has none.
    pub(super) fn attributes_under<'p>(
        &self,
        files: AttributeFiles,
        paths: &[&'p str],
    ) -> Result<BTreeMap<&'p str, Attributes>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut lookups = self.conversions.lookups.lock().unwrap_or_else(PoisonError::into_inner);
        // A lookup that fails is not put back, because its process may have stopped.
        let mut lookup = match lookups.iter().position(|lookup| lookup.agrees_with(&files)) {
            Some(position) => lookups.remove(position),
            None => self.start_lookup()?,
        };
        lookup.add(files)?;
        let mut found = BTreeMap::new();
        for path in paths {
            let values = if is_safe_path(path) { lookup.process.ask(path)? } else { Vec::new() };
            let (filter, text, crlf, eol, ident, encoding) = values.into_iter().collect_tuple().unwrap_or_default();
            found.insert(*path, Attributes { filter, text, crlf, eol, ident, encoding });
        }
        lookups.insert(0, lookup);
        lookups.truncate(MOST_LOOKUPS);
        Ok(found)
    }

    /// Git reads attributes from a commit only since 2.41, so they are laid out in a work tree of their own.
    fn start_lookup(&self) -> Result<AttributeLookup> {
        let work_tree = tempfile::tempdir()?;
        let mut git = self.git().env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", work_tree.path());
        git.command.current_dir(work_tree.path());
        let process = CheckAttr::start(git.args(["-c", "core.fsmonitor=false"]), &NAMES)?;
        Ok(AttributeLookup { process, work_tree, files: AttributeFiles::new() })
    }
}
