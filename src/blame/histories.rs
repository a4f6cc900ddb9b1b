//! Loads the history of a query's scope, and that of other directories when a resource came from there.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::history::FileHistory;
use crate::base::{Oid, below, parents};
use crate::git::{Cache, Repo};

/// Once so many histories are loaded, each further one covers the query's scope too.
const MOST_NARROW_HISTORIES: usize = 3;

/// The histories that one blame has needed so far.
pub struct Histories {
    tip: Oid,
    query_scope: String,
    cache: Cache,
    loaded: Mutex<Vec<LoadedHistory>>,
}

struct LoadedHistory {
    scope: String,
    history: Arc<FileHistory>,
}

impl Histories {
    /// Loads nothing until a history is asked for.
    pub fn new(tip: Oid, query_scope: &str, cache: Cache) -> Histories {
        Histories { tip, query_scope: query_scope.to_owned(), cache, loaded: Mutex::default() }
    }

    /// A history that has the versions of the file at `path`.
    pub fn covering(&self, repo: &Repo, path: &str) -> Result<Arc<FileHistory>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(covering) = loaded.iter().find(|loaded| below(&loaded.scope, path).is_some()) {
            return Ok(covering.history.clone());
        }
        let scope = self.scope_to_load(path, loaded.len());
        let history = Arc::new(FileHistory::load(repo, &self.cache, self.tip, scope)?);
        loaded.push(LoadedHistory { scope: scope.to_owned(), history: history.clone() });
        Ok(history)
    }

    /// Chooses how much to load for a path. Each load is a pass over all commits, so many renames must share few.
    ///
    /// For the scope `envs/prod` and the path `envs/old/app/web.yaml`, it is `envs/old` at first, and later `envs`.
    fn scope_to_load<'a>(&'a self, path: &'a str, already_loaded: usize) -> &'a str {
        if below(&self.query_scope, path).is_some() {
            return &self.query_scope;
        }
        let holds_query_scope = |dir: &&str| below(dir, &self.query_scope).is_some();
        let scope = if already_loaded < MOST_NARROW_HISTORIES {
            parents(path).take_while(|dir| !holds_query_scope(dir)).last().unwrap_or(path)
        } else {
            parents(path).find(holds_query_scope).unwrap_or("")
        };
        tracing::debug!(path, scope, "a file is outside the query's scope, so another history is loaded");
        scope
    }
}
