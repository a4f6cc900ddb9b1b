//! Takes the work of a unit's rewrites out of its files.

use anyhow::Result;

use super::apply::rewrite_snapshot;
use crate::merge::{self, Change, Policy, Verdict};
use crate::resource::Snapshot;
use crate::tree::Sides;
use crate::unit::base::Base;
use crate::unit::rewrite::Rewrite;

/// `content` as it would be if its `base` had no rewrites. `next` are those that the result is to go through.
///
/// What is still as a rewrite wrote it gets upstream's value back. In what the unit has added or edited since, a replaced
/// text or a registry is turned back, so that `web-staging` can become `web-prod`.
pub fn without_rewrites(content: &Snapshot, base: &Base, next: &[Rewrite]) -> Result<Snapshot> {
    if base.rewrites().is_empty() {
        return Ok(content.clone());
    }
    let inverses: Vec<Rewrite> = base.rewrites().iter().rev().filter_map(|rewrite| inverse(rewrite, next)).collect();
    let old = rewrite_snapshot(&base.snapshot, &inverses)?.snapshot;
    let ours = rewrite_snapshot(content, &inverses)?.snapshot;
    Ok(merge::merge(Sides::new(&old, &ours, &base.as_taken().snapshot), &Uncontested).snapshot)
}

/// The rewrite that turns another back, if there is one.
fn inverse(rewrite: &Rewrite, next: &[Rewrite]) -> Option<Rewrite> {
    match (rewrite.function(), &rewrite.words[..]) {
        ("search-replace" | "set-registry", [function, from, to]) if !to.is_empty() => {
            Some(Rewrite::new(&[function, to, from]))
        }
        // The host that an image had is lost, but it is not needed if the next rewrite replaces it too.
        ("set-registry", [function, to]) => {
            let same_kind = next.iter().find(|next| next.function() == function && next.words.len() == 2)?;
            Some(Rewrite::new(&[function, to, &same_kind.words[1]]))
        }
        _ => None,
    }
}

/// Takes the changes to what we have not touched.
struct Uncontested;

impl Policy for Uncontested {
    fn decide(&self, change: &Change) -> Verdict {
        if change.contested || change.obstacle.is_some() { Verdict::Ignore } else { Verdict::Take }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}
