//! Lets code that never prints report how far a long job has come.

/// Receives reports of progress. The command line shows them as a progress bar.
pub trait Progress: Sync {
    /// Announces `steps` more steps of work.
    fn expect(&self, steps: usize);

    /// Says that one announced step is done.
    fn step(&self);

    /// Says what is going on now, such as a line of Git's own progress.
    fn status(&self, text: &str);
}

/// Drops every report.
pub struct NoProgress;

impl Progress for NoProgress {
    fn expect(&self, _: usize) {}

    fn step(&self) {}

    fn status(&self, _: &str) {}
}
