//! Reads the words of `git config-blame [REV] [DIR|FILE] [ADDRESS]`, of which each may be left out.

use anyhow::Result;

use crate::base::{RepoPath, problem};
use crate::blame::BlameQuery;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::tree::{Address, AddressReading};

/// The query that the words ask for. A lone word is a path if it can be, else a revision, and else an address.
pub fn query_of(repo: &Repo, words: &[String]) -> Result<BlameQuery> {
    let (view, rest) = take_revision(repo, words)?;
    let query = match rest {
        [] => BlameQuery::of(view, &repo.prefix),
        [path, address] => path_and_address_query(repo, view, path, address)?,
        [word, ..] if is_path(repo, &view, word)? => BlameQuery::of(view, &repo.path_of(word)?),
        [address, ..] => address_query(repo, view, address)?,
    };
    if !repo.exists(&query.view, &query.scope)? {
        let cause = format!("there is no file or directory `{}` in this revision", repo.relative_path(&query.scope));
        return Err(problem(cause, "check its name; a file that Git ignores has no history"));
    }
    Ok(query)
}

/// The revision that the first word names and the words after it, or else the work tree and all the words.
fn take_revision<'a>(repo: &Repo, words: &'a [String]) -> Result<(RepoView, &'a [String])> {
    let [first, rest @ ..] = words else { return Ok((repo.current_view()?, words)) };
    // Only a revision can stand before a path.
    let must_be_revision = words.len() == 3 || rest.first().is_some_and(|second| repo.is_on_disk(second));
    if repo.is_on_disk(first) && !must_be_revision {
        return Ok((repo.current_view()?, words));
    }
    if let Some(commit) = repo.try_commit(first)? {
        return Ok((RepoView::Commit(commit), rest));
    }
    if repo.is_on_disk(first) {
        let cause = format!("blame takes one file or directory, and `{first}` is not a revision");
        return Err(problem(cause, "give a directory that holds them all, or blame each in turn"));
    }
    let view = repo.current_view()?;
    if must_be_revision || !rest.is_empty() && !repo.exists(&view, &repo.path_of(first)?)? {
        // This fails, with the error for an unknown revision.
        repo.commit(first)?;
    }
    Ok((view, words))
}

fn is_path(repo: &Repo, view: &RepoView, word: &str) -> Result<bool> {
    if !word.contains(':') && (repo.is_on_disk(word) || word.starts_with(['.', '/'])) {
        return Ok(true);
    }
    repo.exists(view, &repo.path_of(word)?)
}

/// The query for a directory or a file, and an address in it. After a file, the address may be a bare path.
fn path_and_address_query(repo: &Repo, view: RepoView, path: &str, address: &str) -> Result<BlameQuery> {
    let scope = repo.path_of(path)?;
    let mut query = query_at(view, &scope, address)?;
    let before_brackets = address.split('[').next().unwrap_or(address);
    let names_a_resource = before_brackets.contains([':', '/', '#']);
    if !names_a_resource
        && FormatRegistry::of_repo(repo).of(&scope).is_some()
        && let (Some(in_file), Ok(path)) = (&mut query.address, address.parse())
    {
        in_file.readings.push(AddressReading { path, ..AddressReading::default() });
    }
    Ok(query)
}

/// The query for an address alone. One that starts with a file needs only that file's history.
fn address_query(repo: &Repo, view: RepoView, address: &str) -> Result<BlameQuery> {
    for (position, _) in address.match_indices([':', '#']) {
        let (start, rest) = address.split_at(position);
        if let Ok(file) = repo.path_of(start)
            && !file.is_empty()
            && repo.exists(&view, &file).unwrap_or(false)
        {
            return query_at(view, &file, &format!("{file}{rest}"));
        }
    }
    tracing::debug!("the address starts with no file, so the whole current directory is read");
    query_at(view, &repo.prefix, address)
}

fn query_at(view: RepoView, scope: &RepoPath, address: &str) -> Result<BlameQuery> {
    Ok(BlameQuery { address: Some(searched_address(address)?), ..BlameQuery::of(view, scope) })
}

/// Reads the address of a command that only looks.
pub fn searched_address(text: &str) -> Result<Address> {
    let hint = "an address reads like Deployment/web:spec.replicas, values.yaml:image.tag or app.yaml:12";
    text.parse().map(Address::for_search).map_err(|cause| problem(cause, hint))
}
