//! Loads the history of a query's scope, and that of other directories when a resource came from there.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;

use super::blob_changes::{BlobChange, ChangedPaths, changes_in_trees};
use super::history::FileHistory;
use crate::base::{Oid, below, parents};
use crate::git::{Cache, LogEntry, Repo, RepoView};

/// Once so many histories are loaded, each further one covers the query's scope too.
const MOST_NARROW_HISTORIES: usize = 3;
/// In a shorter history, finding a directory's changes takes little longer than starting Git does.
const FEWEST_COMMITS_OF_LONG_HISTORY: usize = 1000;

/// The histories that one blame has needed so far.
pub struct Histories {
    /// The commit whose history this is.
    pub tip: Oid,
    pub cache: Cache,
    /// The history that holds the query's scope.
    first: LoadedHistory,
    others: Mutex<Vec<LoadedHistory>>,
    /// The index of the first history, which is made when it is first needed.
    changed_paths: OnceLock<ChangedPaths>,
}

struct LoadedHistory {
    scope: String,
    history: Arc<FileHistory>,
}

impl Histories {
    /// Loads the history of the query's scope. `history_overrides` is the result of [`Repo::history_overrides`], and
    /// `graph` that of [`Repo::commit_graph`] if the caller has it.
    pub fn load(
        repo: &Repo,
        tip: Oid,
        query_scope: &str,
        history_overrides: &[u8],
        graph: Option<Vec<LogEntry>>,
    ) -> Result<Histories> {
        let cache = Cache::new(Some(Cache::dir_in(repo)), history_overrides);
        let first = load_first(repo, &cache, tip, query_scope, graph)?;
        Ok(Histories { tip, cache, first, others: Mutex::default(), changed_paths: OnceLock::new() })
    }

    /// A history that has the versions of the file at `path`.
    pub fn covering(&self, repo: &Repo, path: &str) -> Result<Arc<FileHistory>> {
        if below(&self.first.scope, path).is_some() {
            return Ok(self.first.history.clone());
        }
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(covering) = others.iter().find(|loaded| below(&loaded.scope, path).is_some()) {
            return Ok(covering.history.clone());
        }
        let scope = self.scope_to_load(path, 1 + others.len());
        let graph = self.first.history.graph(self.tip);
        let history = Arc::new(FileHistory::load_for_graph(repo, &self.cache, self.tip, scope, graph)?);
        others.push(LoadedHistory { scope: scope.to_owned(), history: history.clone() });
        Ok(history)
    }

    /// The changes between two commits in the whole repository, sorted by path.
    pub fn changes_between(&self, repo: &Repo, parent: Oid, commit: Oid) -> Result<Vec<BlobChange>> {
        let LoadedHistory { scope, history } = &self.first;
        if scope.is_empty()
            && let Some(changes) =
                self.changed_paths.get_or_init(|| ChangedPaths::of(history)).changes(history, parent, commit)
        {
            return Ok(changes);
        }
        changes_in_trees(repo, parent, commit)
    }

    /// Chooses how much to load for a path. Each load is a pass over all commits, so many renames must share few.
    ///
    /// For the scope `envs/prod` and the path `envs/old/app/web.yaml`, it is `envs/old` at first, and later `envs`.
    fn scope_to_load<'a>(&self, path: &'a str, already_loaded: usize) -> &'a str {
        let holds_query_scope = |dir: &&str| below(dir, &self.first.scope).is_some();
        let scope = if already_loaded < MOST_NARROW_HISTORIES {
            parents(path).take_while(|dir| !holds_query_scope(dir)).last().unwrap_or(path)
        } else {
            parents(path).find(holds_query_scope).unwrap_or("")
        };
        tracing::debug!(path, scope, "a file is outside the query's scope, so another history is loaded");
        scope
    }
}

/// Loads the history of the query's scope, or else of the whole repository. A directory with most of the files has
/// often had other names, and in a long history a pass over all commits for each of those would be slow.
fn load_first(
    repo: &Repo,
    cache: &Cache,
    tip: Oid,
    query_scope: &str,
    graph: Option<Vec<LogEntry>>,
) -> Result<LoadedHistory> {
    // Only speed depends on the choice, so an earlier run's will do.
    let key = ("scope of the first history", query_scope);
    if let Some(scope) = cache.get::<String>(&key) {
        return Ok(LoadedHistory { history: Arc::new(FileHistory::load(repo, cache, tip, &scope)?), scope });
    }
    let graph = graph.map_or_else(|| repo.commit_graph(tip, &[]), Ok)?;
    let is_long = graph.len() >= FEWEST_COMMITS_OF_LONG_HISTORY;
    let scope = if is_long && has_most_files(repo, tip, query_scope)? { "" } else { query_scope };
    let history = Arc::new(FileHistory::load_for_graph(repo, cache, tip, scope, graph)?);
    cache.put(&key, &scope);
    Ok(LoadedHistory { scope: scope.to_owned(), history })
}

/// Whether more than half of the tip's files are under `scope`.
fn has_most_files(repo: &Repo, tip: Oid, scope: &str) -> Result<bool> {
    if scope.is_empty() {
        return Ok(true);
    }
    let listing = repo.listing(&RepoView::Commit(tip), &[""])?;
    let inside = listing.paths().filter(|path| below(scope, path).is_some()).count();
    Ok(2 * inside > listing.paths().count())
}
