//! Git attributes, also of files that the work tree does not have.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::PoisonError;

use anyhow::Result;
use itertools::Itertools;

use super::attribute_cache::CheckAttr;
use super::repo::Repo;
use crate::base::parents;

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

    /// The files of the work tree and the index for which an attribute is specified. Only one attribute can be asked about.
    pub fn marked_files(&self, name: &str) -> &BTreeMap<String, String> {
        self.attributes.marked_files.get_or_init(|| self.find_marked_files(name).unwrap_or_default())
    }

    fn find_marked_files(&self, name: &str) -> Result<BTreeMap<String, String>> {
        self.work_tree()?;
        let without_unspecified = format!(":(exclude,attr:!{name})");
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", &without_unspecified];
        let paths = self.git().args(list).records()?;
        if paths.is_empty() { Ok(BTreeMap::new()) } else { self.attribute(name, paths.iter().map(String::as_str)) }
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
            None => CheckAttr::start(self.git(), name)?,
        };
        let value = process.ask(path)?;
        *running = Some(process);
        Ok(value)
    }

    /// Whether `info/attributes`, or a `.gitattributes` in `dir` or above it, mentions the attribute.
    fn is_attribute_mentioned_for(&self, root: &Path, name: &str, dir: &str) -> bool {
        let known = || self.attributes.is_mentioned_for.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&is_mentioned) = known().get(dir) {
            return is_mentioned;
        }
        let is_mentioned_above = match parents(dir).next() {
            Some(parent) => self.is_attribute_mentioned_for(root, name, parent),
            None => file_mentions(&self.common_dir.join("info/attributes"), name),
        };
        let is_mentioned = is_mentioned_above || file_mentions(&root.join(dir).join(".gitattributes"), name);
        known().insert(dir.to_owned(), is_mentioned);
        is_mentioned
    }
}
