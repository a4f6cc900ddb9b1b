//! Runs the steps of a log.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::address::NewestFields;
use super::commits::{LogCommits, Touched};
use super::comparison::{CommitChanges, is_configuration};
use super::names::LaterNames;
use super::outcome::Timeline;
use super::scope::Scope;
use super::selection::Selection;
use crate::base::{Oid, Progress, RepoPath};
use crate::blame::{BlameFilter, IgnoredCommits};
use crate::format::FormatRegistry;
use crate::git::{CommitInfo, Repo, RepoView};
use crate::resource::Masking;
use crate::tree::Address;

/// Which changes to list.
pub struct LogQuery {
    /// The newest state. An address by line is read in it, and any other is checked against it.
    pub view: RepoView,
    /// A file or a directory.
    pub scope: RepoPath,
    pub address: Option<Address>,
    pub ignored: IgnoredCommits,
    /// Its `since` counts only through the period of the commits.
    pub filter: BlameFilter,
    /// The most commits to list.
    pub max_count: Option<usize>,
    /// The masking of the output.
    pub masking: Masking,
}

/// Lists what each of the commits changed.
pub fn log(repo: &Repo, commits: &LogCommits, mut query: LogQuery, progress: &dyn Progress) -> Result<Timeline> {
    FormatRegistry::of_repo(repo).check()?;
    if let Some(address) = query.address.as_mut().filter(|own| own.readings.iter().any(|own| own.line.is_some())) {
        *address = NewestFields::read(repo, &query.view, &query.scope, address)?.with_paths_for_line(address);
    }
    let scope = Scope::follow(repo, commits, &query.scope)?;
    let is_in_scope = |&position: &usize| match &commits.list[position].touched {
        Touched::Unknown => true,
        touched => touched.paths().iter().any(|path| scope.has(path, position)),
    };
    let positions = (0..commits.list.len()).filter(is_in_scope).collect_vec();
    progress.expect(positions.len());

    // For a limited count, twice as many commits are compared in each round, until enough of them are listed.
    let mut compared = Vec::new();
    let mut infos = FxHashMap::default();
    loop {
        let wanted = query.max_count.map_or(usize::MAX, |count| count.max(compared.len()));
        let round = positions.iter().skip(compared.len()).take(wanted).copied().collect_vec();
        let (round_infos, comparisons) = rayon::join(
            || repo.commit_infos(round.iter().map(|&position| commits.list[position].id)),
            || compare(repo, commits, &scope, &round, progress),
        );
        infos.extend(round_infos?);
        compared.extend(comparisons?);
        let (timeline, address_use) = select(repo, commits, &query, &compared, &infos)?;
        if Some(timeline.entries.len()) == query.max_count {
            return Ok(timeline);
        }
        if compared.len() == positions.len() {
            if let Some(address) = query.address.as_ref().filter(|_| address_use == AddressUse::NamesNoChange) {
                NewestFields::read(repo, &query.view, &query.scope, address)?.require(address)?;
            }
            return Ok(timeline);
        }
    }
}

fn compare(
    repo: &Repo,
    commits: &LogCommits,
    scope: &Scope,
    positions: &[usize],
    progress: &dyn Progress,
) -> Result<Vec<(usize, CommitChanges)>> {
    if repo.is_partial() {
        let mut blobs = Vec::new();
        for &position in positions {
            let Touched::Files(files) = &commits.list[position].touched else { continue };
            let needed =
                files.iter().filter(|file| scope.has(&file.path, position) && is_configuration(repo, &file.path));
            blobs.extend(needed.flat_map(|file| [file.old, file.new]).flatten().map(|entry| entry.oid));
        }
        repo.prefetch(&blobs)?;
    }
    let compare_one = |&position: &usize| {
        let comparison = CommitChanges::of(repo, &commits.list[position], |file| scope.has(file, position))?;
        progress.step();
        Ok((position, comparison))
    };
    positions.par_iter().map(compare_one).collect()
}

/// Whether the address named any change, before the filters had their say.
#[derive(PartialEq)]
enum AddressUse {
    NamesAChange,
    NamesNoChange,
}

fn select(
    repo: &Repo,
    commits: &LogCommits,
    query: &LogQuery,
    compared: &[(usize, CommitChanges)],
    infos: &FxHashMap<Oid, CommitInfo>,
) -> Result<(Timeline, AddressUse)> {
    let later_names = LaterNames::new(commits, compared);
    let mut timeline =
        Timeline { period: commits.period, entries: Vec::new(), passed_over: 0, with_only_other_files: 0 };
    let mut address_use = AddressUse::NamesNoChange;
    for (position, comparison) in compared {
        if Some(timeline.entries.len()) == query.max_count {
            break;
        }
        let commit = &commits.list[*position];
        let selection = Selection { query, later_names: &later_names, position: *position, comparison };
        let changes = selection.addressed_changes();
        if !changes.is_empty() {
            address_use = AddressUse::NamesAChange;
        }
        let Some(info) = infos.get(&commit.id).filter(|_| commits.is_in_period(commit)) else { continue };
        let Some(entry) = selection.entry(repo, commit, info, changes)? else { continue };
        let IgnoredCommits { commits: ignored, authors } = &query.ignored;
        if !info.boundary && (ignored.contains(&info.id) || authors.iter().any(|pattern| info.is_by(pattern))) {
            timeline.passed_over += 1;
        } else if entry.changes.is_empty() && entry.moves.is_empty() && entry.notes.is_empty() {
            timeline.with_only_other_files += 1;
        } else {
            timeline.entries.push(entry);
        }
    }
    Ok((timeline, address_use))
}
