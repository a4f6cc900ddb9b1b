//! The names of the two programs, which Git finds on `PATH`.

pub const BLAME_PROGRAM: &str = "git-config-blame";
pub const UNIT_PROGRAM: &str = "git-unit";
