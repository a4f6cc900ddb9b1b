//! Reads the address of `git config-blame --layers`, which may stand before the flag or after its files.

use anyhow::Result;

use crate::base::problem;
use crate::blame::BlameQuery;
use crate::git::Repo;

/// The query with its address, and the files. `words` are the arguments before the flag, and `layers` those after it.
pub fn layers_target<'a>(
    repo: &Repo,
    query: &BlameQuery,
    words: &[String],
    layers: &'a [String],
) -> Result<(BlameQuery, &'a [String])> {
    let (address, files) = match layers.split_last() {
        _ if query.address.is_some() => return Ok((query.clone(), layers)),
        // A key such as `ingress` may be the name of a directory too.
        _ if query.scope != repo.prefix => (words.last(), layers),
        Some((last, files)) if !files.is_empty() && !names_a_file(repo, query, last)? => (Some(last), files),
        _ => (None, layers),
    };
    let hint = "with --layers, an address reads like image.tag or prod.yaml:12";
    let address = address.map(|text| text.parse().map_err(|cause: String| problem(cause, hint))).transpose()?;
    Ok((BlameQuery { address, ..query.clone() }, files))
}

/// Whether a word is a file, or was meant to be one.
fn names_a_file(repo: &Repo, query: &BlameQuery, word: &str) -> Result<bool> {
    let has_extension = [".yaml", ".yml", ".json"].iter().any(|extension| word.ends_with(extension));
    if word == "-" || has_extension && !word.contains(':') {
        return Ok(true);
    }
    match repo.path_of(word) {
        Ok(path) => {
            let is_in_view = !repo.files(&query.view, &[&path], |found| found == &*path)?.is_empty();
            Ok(is_in_view || std::path::Path::new(word).is_file())
        }
        Err(_) => Ok(!word.contains(':')),
    }
}
