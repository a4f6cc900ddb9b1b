//! Checks a repository of many variants, each with a pin, a rule and an edit that is staged.

use std::path::Path;

use anyhow::Result;

use super::deployment::deployment;
use super::{Cost, UNIT, output, time};

/// Makes `units` such variants in `repo`, and times `git unit check` with the `flags`.
pub fn cost(repo: &Path, units: usize, flags: &[&str]) -> Result<Cost> {
    let commit = || output(repo, &["sh", "-c", "git init -q && git add -A && git -c gc.auto=0 commit -qm Edit"]);
    std::fs::create_dir_all(repo.join("base"))?;
    std::fs::write(repo.join("base/app.yaml"), deployment("web", 1, 2, 5))?;
    commit()?;
    output(repo, &[UNIT, "clone", "base", "clusters/c0"])?;
    output(repo, &[UNIT, "set-protection", "clusters/c0", "--protect", "Deployment/web:spec.replicas"])?;
    let unitfile = repo.join("clusters/c0/Unitfile");
    let rule = "triggers:\n  - rule: object.spec.replicas >= 2\n";
    std::fs::write(&unitfile, std::fs::read_to_string(&unitfile)? + rule)?;
    for unit in 1..units {
        output(repo, &["cp", "-R", "clusters/c0", &format!("clusters/c{unit}")])?;
    }
    commit()?;
    for unit in 0..units {
        std::fs::write(repo.join(format!("clusters/c{unit}/app.yaml")), deployment("web", unit + 2, 2, 5))?;
    }
    output(repo, &["git", "add", "-A"])?;
    time(repo, &[&[UNIT, "check"][..], flags].concat())
}
