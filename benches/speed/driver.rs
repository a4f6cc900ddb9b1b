//! Times the merge driver on a small file, where starting the program is most of the work.

use std::path::Path;

use anyhow::Result;

use super::deployment::deployment;
use super::{UNIT, median, time};

const RUNS: usize = 500;

pub fn run(dir: &Path) -> Result<()> {
    for (name, tag, replicas) in [("base.yaml", 1, 2), ("ours.yaml", 1, 3), ("theirs.yaml", 2, 2)] {
        std::fs::write(dir.join(name), deployment("web", tag, replicas, 5))?;
    }
    let seconds = |program| {
        time(dir, &[program, "merge-file", "-p", "ours.yaml", "base.yaml", "theirs.yaml"]).map(|cost| cost.seconds)
    };
    // The two take turns, so that both meet the same load.
    let pairs = (0..RUNS).map(|_| Ok((seconds("git")?, seconds(UNIT)?))).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let (peer, ours) = (median(pairs.0), median(pairs.1));
    println!("git merge-file: {:.2} ms", peer * 1000.0);
    println!("git-unit merge-file: {:.2} ms, {:.2} times that", ours * 1000.0, ours / peer);
    Ok(())
}
