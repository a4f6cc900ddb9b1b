//! Git's merge by line of one file, which is done once however often it is asked for.

use std::sync::OnceLock;

use crate::git::line_merge;
use crate::tree::Sides;

/// From this size on, to merge by line takes longer than to start a thread.
const LEAST_BYTES_FOR_A_THREAD: usize = 12 << 10;
/// Git's algorithm recurses, and expects the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// Three texts, and their merge by line once that is known.
pub struct MergeByLine<'a> {
    texts: Sides<&'a [u8]>,
    result: OnceLock<Option<Vec<u8>>>,
}

impl<'a> MergeByLine<'a> {
    /// Nothing is merged yet.
    pub fn of(texts: Sides<&'a [u8]>) -> Self {
        MergeByLine { texts, result: OnceLock::new() }
    }

    /// The merged text, if it has no conflict.
    pub fn if_clean(&self) -> Option<&[u8]> {
        let merge = || {
            let (bytes, is_clean) = line_merge(self.texts.base, self.texts.ours, self.texts.theirs, None).ok()?;
            is_clean.then_some(bytes)
        };
        self.result.get_or_init(merge).as_deref()
    }

    /// Does `work`. If the texts are large, another thread merges them meanwhile.
    pub fn merge_during<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            if self.texts.base.len() >= LEAST_BYTES_FOR_A_THREAD {
                // If no thread can be started, the first to ask for the result does the merge.
                let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || self.if_clean());
            }
            work()
        })
    }
}
