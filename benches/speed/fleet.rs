//! Upgrades and lists 500 variants of a unit of 20 resources. Each has two overrides, of which one withholds a change.

use std::path::Path;

use anyhow::{Result, ensure};

use super::deployment::deployment;
use super::{UNIT, median, output, time};

const VARIANTS: usize = 500;

pub fn run(scratch: &Path) -> Result<()> {
    for (layout, files) in [("a file for each resource", 20), ("one file", 1)] {
        let repo = &scratch.join(format!("fleet-{files}"));
        let write = |dir: &str, version: usize, replicas: &dyn Fn(usize) -> usize| {
            let resources: Vec<_> = (0..20).map(|n| deployment(&format!("app-{n}"), version, replicas(n), 5)).collect();
            std::fs::create_dir_all(repo.join(dir))?;
            let mut parts = resources.chunks(20 / files).enumerate();
            parts.try_for_each(|(n, part)| std::fs::write(repo.join(format!("{dir}/app-{n}.yaml")), part.join("---\n")))
        };
        let commit = || output(repo, &["sh", "-c", "git init -q && git add -A && git -c gc.auto=0 commit -qm Edit"]);
        write("base", 1, &|_| 1)?;
        commit()?;
        output(repo, &[UNIT, "clone", "base", "clusters/c0"])?;
        for variant in 1..VARIANTS {
            output(repo, &["cp", "-R", "clusters/c0", &format!("clusters/c{variant}")])?;
        }
        (0..VARIANTS).try_for_each(|at| write(&format!("clusters/c{at}"), 1, &|n| if n < 2 { at + 3 } else { 1 }))?;
        write("base", 2, &|n| if n == 0 { 2 } else { 1 })?;
        commit()?;
        output(repo, &["git", "gc", "-q"])?;

        let status =
            || Ok(median((0..5).map(|_| Ok(time(repo, &[UNIT, "status", "--all"])?.seconds)).collect::<Result<_>>()?));
        let (before, upgrade, after): (Result<f64>, _, Result<f64>) =
            (status(), time(repo, &[UNIT, "upgrade", "--all"])?, status());
        let listing = output(repo, &[UNIT, "status", "--all"])?;
        let is_right = |line: &&str| ["up to date", "2 overrides", "1 withheld"].iter().all(|it| line.contains(it));
        ensure!(listing.lines().filter(is_right).count() == VARIANTS, "{listing}");
        println!("{layout}: upgrade {:.2} s, {} MB", upgrade.seconds, upgrade.megabytes);
        println!("{layout}: status {:.2} s before, {:.2} s after", before?, after?);
    }
    Ok(())
}
