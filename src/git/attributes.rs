//! Git attributes, also of files that the work tree does not have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::PoisonError;

use anyhow::Result;
use itertools::Itertools;

use super::attribute_cache::{AttributesInUse, CheckAttr, FORMAT_ATTRIBUTE};
use super::repo::Repo;
use crate::base::{FilterName, parents};

fn file_mentions(file: &Path, name: &str) -> bool {
    file.is_file() && std::fs::read(file).is_ok_and(|text| memchr::memmem::find(&text, name.as_bytes()).is_some())
}

impl Repo {
    /// The value of a Git attribute for each of the paths for which it is specified.
    pub fn attribute<'a>(
        &self,
        name: &str,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeMap<String, String>> {
        let input: String = paths.into_iter().flat_map(|path| [path, "\0"]).collect();
        let records = self.git().args(["check-attr", "-z", "--stdin", name]).input(input).records()?;
        Ok(records
            .into_iter()
            .tuples()
            .filter(|(_, _, value)| value != "unspecified")
            .map(|(path, _, value)| (path, value))
            .collect())
    }

    /// The files of the work tree and the index for which an attribute is specified. Only `config-format` is known.
    pub fn marked_files(&self, name: &str) -> &BTreeMap<String, String> {
        debug_assert_eq!(name, FORMAT_ATTRIBUTE);
        &self.attributes_in_use().formats
    }

    /// The filters that some file of the work tree or the index has.
    pub fn filters_in_use(&self) -> &BTreeSet<FilterName> {
        &self.attributes_in_use().filters
    }

    /// Whether some file of the work tree or the index has a filter or an encoding.
    pub(super) fn uses_filter_or_encoding(&self) -> bool {
        self.attributes_in_use().has_encoding || !self.filters_in_use().is_empty()
    }

    fn attributes_in_use(&self) -> &AttributesInUse {
        self.attributes.in_use.get_or_init(|| self.find_attributes_in_use().unwrap_or_default())
    }

    fn find_attributes_in_use(&self) -> Result<AttributesInUse> {
        self.work_tree()?;
        let list = || self.git().args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]);
        let without_any = format!(":(exclude,attr:!{FORMAT_ATTRIBUTE} !filter !working-tree-encoding)");
        // Our own files switch both conversions off, which counts as specifying them.
        let without_conversions_off = format!(":(exclude,attr:!{FORMAT_ATTRIBUTE} -filter -working-tree-encoding)");
        let paths = list().args([without_any, without_conversions_off]).bytes()?;
        let mut in_use = AttributesInUse::default();
        if paths.is_empty() {
            return Ok(in_use);
        }
        let check = ["check-attr", "-z", "--stdin", FORMAT_ATTRIBUTE, "filter", "working-tree-encoding"];
        for (path, name, value) in self.git().args(check).input(paths).records()?.into_iter().tuples() {
            match (name.as_str(), value.as_str()) {
                (_, "unspecified") => {}
                (FORMAT_ATTRIBUTE, _) => drop(in_use.formats.insert(path, value)),
                (_, "set" | "unset") => {}
                ("filter", _) => drop(in_use.filters.insert(FilterName::new(value))),
                _ => in_use.has_encoding = true,
            }
        }
        Ok(in_use)
    }

    /// Whether a file of attributes may give a path a value for this attribute. It starts no process.
    pub(super) fn may_have_attribute(&self, name: &str, path: &str) -> bool {
        let (Some(root), Some(dir)) = (&self.root, parents(path).next()) else { return false };
        let setting = format!("{name}=");
        self.is_attribute_mentioned_for(root, &setting, dir)
    }

    /// The value that the work tree's attributes give to a path, whether or not a file is there. Git is asked only
    /// if the attribute is in use. Only one attribute can be asked about.
    pub fn attribute_of(&self, name: &str, path: &str) -> Option<String> {
        let root = self.root.as_ref()?;
        let marked = self.marked_files(name);
        if let Some(value) = marked.get(path) {
            return Some(value.clone());
        }
        if marked.is_empty() && !self.is_attribute_mentioned_for(root, name, parents(path).next()?) {
            return None;
        }
        let mut answers = self.attributes.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let ask = || {
            self.ask_attribute(name, path).unwrap_or_else(|error| {
                tracing::warn!(path, %error, "Git gives no value for {name}");
                None
            })
        };
        answers.entry(path.to_owned()).or_insert_with(ask).clone()
    }

    /// Git exits at a path that it refuses, such as `../a`, so a process that has failed is not kept.
    fn ask_attribute(&self, name: &str, path: &str) -> Result<Option<String>> {
        let mut running = self.attributes.process.lock().unwrap_or_else(PoisonError::into_inner);
        let mut process = match running.take() {
            Some(process) => process,
            None => CheckAttr::start(self.git(), &[name])?,
        };
        let value = process.ask(path)?.pop().flatten();
        *running = Some(process);
        Ok(value)
    }

    /// Whether `info/attributes`, or a `.gitattributes` in `dir` or above it, mentions the attribute.
    fn is_attribute_mentioned_for(&self, root: &Path, name: &str, dir: &str) -> bool {
        let key = (name.to_owned(), dir.to_owned());
        let known = || self.attributes.is_mentioned_for.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&is_mentioned) = known().get(&key) {
            return is_mentioned;
        }
        let is_mentioned_above = match parents(dir).next() {
            Some(parent) => self.is_attribute_mentioned_for(root, name, parent),
            None => file_mentions(&self.common_dir.join("info/attributes"), name),
        };
        let is_mentioned = is_mentioned_above || file_mentions(&root.join(dir).join(".gitattributes"), name);
        known().insert(key, is_mentioned);
        is_mentioned
    }
}
