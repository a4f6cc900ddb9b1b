//! Reads the words of `git unit diff A B` as two single files, where Git does not hold both in one format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::base::{Blob, RepoPath, problem};
use crate::commands::FileSide;
use crate::format::{FORMATS, Format, FormatRegistry, MAX_FILE_BYTES};
use crate::git::{Repo, RepoView};

const STANDARD_INPUT: &str = "-";

/// Reads the name of a format, for `--input-format`.
pub fn named_format(name: &str) -> Result<&'static dyn Format, String> {
    FormatRegistry::NAMES_ONLY.of(&format!("input.{name}")).ok_or_else(|| {
        let names: Vec<_> = FORMATS.iter().map(|(format, _)| format.name()).collect();
        format!("it is one of {}", names.join(", "))
    })
}

/// Whether two words must be read as single files: one of them is a pipe or a file that Git does not see, or they are
/// files of two formats.
pub fn are_single_files(repo: &Repo, words: [&str; 2]) -> Result<bool> {
    let files = words.into_iter().filter(|word| Path::new(word).metadata().is_ok_and(|found| !found.is_dir()));
    let mut formats = Vec::new();
    for word in files {
        let is_plain = Path::new(word).symlink_metadata().is_ok_and(|found| found.is_file());
        match path_in_work_tree(repo, word) {
            Some(path) if is_plain && repo.ignored_files(&path)?.is_empty() => {
                formats.push(FormatRegistry::of_repo(repo).of(&path).map(Format::name));
            }
            _ => return Ok(true),
        }
    }
    Ok(words.contains(&STANDARD_INPUT) || matches!(formats[..], [old, new] if old != new))
}

fn path_in_work_tree(repo: &Repo, word: &str) -> Option<RepoPath> {
    repo.root.as_ref().and_then(|_| repo.path_of(word).ok())
}

/// Two files that have been read.
pub struct InputPair {
    pub sides: [FileSide; 2],
    /// The name that both go by. Where the repository has one of them, it is that one's, so that the rules for its
    /// secrets hold for both.
    pub path: PairPath,
}

/// The name of a pair of files.
pub enum PairPath {
    InRepo(RepoPath),
    AsTyped(String),
}

impl InputPair {
    /// Reads two words, each of which is a file, a pipe, `-` or `REV:PATH`. The `format` outranks their names.
    pub fn read(repo: Option<&Repo>, words: [&str; 2], format: Option<&'static dyn Format>) -> Result<InputPair> {
        ensure!(words != [STANDARD_INPUT; 2], "only one side can be standard input");
        let (old, old_path) = read_word(repo, words[0])?;
        let (new, new_path) = read_word(repo, words[1])?;
        let typed = if new.format.is_none() && old.format.is_some() { &old.name } else { &new.name };
        let path = new_path.or(old_path).map_or_else(|| PairPath::AsTyped(typed.clone()), PairPath::InRepo);
        Ok(InputPair { sides: [old, new].map(|side| FileSide { format: format.or(side.format), ..side }), path })
    }
}

/// The file that a word names, and its path if it is in the repository.
fn read_word(repo: Option<&Repo>, word: &str) -> Result<(FileSide, Option<RepoPath>)> {
    let name = if word == STANDARD_INPUT { "standard input" } else { word };
    let (blob, path) = if word == STANDARD_INPUT {
        (Blob::file(read_up_to_limit(std::io::stdin()).context("cannot read standard input")?), None)
    } else if let Some(repo) = repo
        && !Path::new(word).exists()
        && let Some((rev, typed)) = word.split_once(':')
    {
        let path = repo.path_of(typed)?;
        let blob = repo.files(&RepoView::Commit(repo.commit(rev)?), &[&path], |file| *file == *path)?.remove(&*path);
        (blob.with_context(|| format!("there is no file `{word}`"))?, Some(path))
    } else {
        if Path::new(word).is_dir() {
            let hint = "name two files, or two directories of one repository";
            return Err(problem(
                format!("`{word}` is a directory, and the other side is not one in this repository"),
                hint,
            ));
        }
        let bytes = File::open(word).and_then(read_up_to_limit).with_context(|| format!("cannot read `{word}`"))?;
        (Blob::file(bytes), repo.and_then(|repo| path_in_work_tree(repo, word)))
    };
    ensure!(blob.bytes.len() <= MAX_FILE_BYTES, "{name} is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
    let format = match &path {
        Some(path) => FormatRegistry::of_single_file(repo, path),
        None => FormatRegistry::NAMES_ONLY.of(name),
    };
    Ok((FileSide { name: name.to_owned(), format, blob }, path))
}

/// Reads one byte more than a file may have, at most.
pub fn read_up_to_limit(input: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
