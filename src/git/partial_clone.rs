//! Gets the blobs that a partial clone lacks.

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::repo::Repo;
use crate::base::Oid;

impl Repo {
    /// Whether this is a partial clone, in which reading a blob may need the network.
    pub fn is_partial(&self) -> bool {
        self.promisor().is_some()
    }

    /// The remote that has promised to supply what this clone lacks.
    fn promisor(&self) -> Option<&str> {
        self.promisor.get_or_init(|| self.find_promisor()).as_deref()
    }

    fn find_promisor(&self) -> Option<String> {
        // Looking for a promisor pack first spares most repositories a process.
        let packs = std::fs::read_dir(self.common_dir.join("objects/pack")).ok()?;
        packs.flatten().find(|file| file.path().extension().is_some_and(|extension| extension == "promisor"))?;
        let settings = self.config_matching(r"^remote\..*\.promisor$|^extensions\.partialclone$");
        let (key, value) = settings.first()?;
        let remote_in_key = key.strip_prefix("remote.").and_then(|rest| rest.strip_suffix(".promisor"));
        Some(remote_in_key.unwrap_or(value).to_owned())
    }

    /// In a partial clone, gets those of the blobs that it lacks in one request. Git would ask for them one by one.
    pub fn prefetch(&self, blobs: &[Oid]) -> Result<()> {
        let Some(remote) = self.promisor() else { return Ok(()) };
        if blobs.len() < 2 {
            return Ok(());
        }
        let list = ["rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin"];
        let present = self.git().args(list).input(one_per_line(blobs.iter())).text()?;
        let present: FxHashSet<Oid> = present.lines().filter_map(Oid::from_hex).collect();
        let missing = one_per_line(blobs.iter().filter(|blob| !present.contains(blob)));
        if missing.is_empty() {
            return Ok(());
        }
        let fetch = self
            .git()
            .args(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--no-tags", "--no-write-fetch-head"])
            .args(["--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", remote]);
        fetch.input(missing).run().with_context(|| format!("this partial clone cannot fetch files from `{remote}`"))
    }
}

fn one_per_line<'a>(oids: impl Iterator<Item = &'a Oid>) -> String {
    oids.unique().map(|oid| format!("{oid}\n")).collect()
}
