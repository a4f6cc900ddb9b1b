//! Lists 50 variant branches. Each has two overrides, of which one withholds a change, and is three commits behind.

use std::path::Path;

use anyhow::{Result, ensure};

use super::deployment::deployment;
use super::{UNIT, median, output, time};

const BRANCHES: usize = 50;

pub fn run(scratch: &Path) -> Result<()> {
    for files in [20, 200] {
        let repo = &scratch.join(format!("branches-{files}"));
        make_branches(repo, files)?;
        let status = [UNIT, "status", "--branches"];
        let listing = output(repo, &status)?;
        let is_right =
            |line: &&str| ["3 commits behind", "2 overrides", "1 withheld"].iter().all(|words| line.contains(words));
        ensure!(listing.lines().filter(is_right).count() == BRANCHES, "{listing}");
        let seconds = median((0..5).map(|_| Ok(time(repo, &status)?.seconds)).collect::<Result<_>>()?);
        println!("{BRANCHES} branches of {files} files: status {seconds:.2} s");
    }
    Ok(())
}

fn make_branches(repo: &Path, files: usize) -> Result<()> {
    let git = |args: &str| output(repo, &["sh", "-c", &format!("git {args}")]);
    let write = |file: usize, version: usize, replicas: usize| {
        let text = deployment(&format!("app-{file}"), version, replicas, 5);
        std::fs::write(repo.join(format!("apps/app-{file}.yaml")), text)
    };
    std::fs::create_dir_all(repo.join("apps"))?;
    (0..files).try_for_each(|file| write(file, 1, 1))?;
    git("init -q -b main && git config gc.auto 0 && git add -A && git commit -qm Start")?;
    write(0, 2, 2)?;
    git("commit -qam Release")?;
    for branch in 0..BRANCHES {
        git(&format!("switch -qc env-{branch} main~"))?;
        (0..2).try_for_each(|file| write(file, 1, branch + 3))?;
        git("commit -qam Scale")?;
        output(repo, &[UNIT, "merge", "main"])?;
    }
    git("switch -q main")?;
    for file in 2..5 {
        write(file, 3, 1)?;
        git("commit -qam Release")?;
    }
    git("gc -q")?;
    Ok(())
}
