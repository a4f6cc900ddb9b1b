//! Defines the merge driver in the clone's Git configuration.

use anyhow::Result;

use crate::git::Repo;
use crate::unit::UNITFILE;

/// The driver's name, which is the value of the `merge` attribute for the files that it merges.
pub const DRIVER_NAME: &str = "config-blame";
/// The driver's section of the configuration. It also holds what `install` notes for `uninstall` and `doctor`.
pub const SECTION: &str = "merge.config-blame";
pub const DRIVER_KEY: &str = "merge.config-blame.driver";

/// If our program is missing or dies, the status is above 1 and our file is untouched, so Git's own merge takes over.
const DRIVER: &str = "git-unit merge-file --marker-size %L --path %P -L %X -L %S -L %Y %A %O %B; s=$?; \
    [ $s -le 1 ] && exit $s; git merge-file --marker-size %L -L ours -L base -L theirs %A %O %B || exit 1";

pub fn define(repo: &Repo) -> Result<()> {
    repo.set_config("merge.config-blame.name", "merges configuration by field")?;
    repo.set_config(DRIVER_KEY, DRIVER)
}

/// Whether a value of the `merge` attribute names a driver that we define.
pub fn is_our_driver(name: &str) -> bool {
    [DRIVER_NAME, "unitfile"].contains(&name)
}

pub fn is_defined(repo: &Repo) -> bool {
    repo.config(DRIVER_KEY).is_some_and(|command| command.contains("unit merge-file"))
}

/// Sets the driver up for Unitfiles alone. Two branches can then each add or lift a pin, although the lines are neighbours.
pub fn unitfile_driver(repo: &Repo) -> Result<()> {
    repo.set_config("merge.unitfile.driver", DRIVER)?;
    repo.add_info_line("attributes", &format!("{UNITFILE} merge=unitfile"))
}
