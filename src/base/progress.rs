//! The sink through which silent code tells of long work.

pub trait Progress: Sync {
    /// Announces `steps` more steps of work.
    fn expect(&self, steps: usize);

    /// One announced step is done.
    fn step(&self);

    /// Says what is going on now, such as a line of Git's own progress.
    fn status(&self, text: &str);
}
