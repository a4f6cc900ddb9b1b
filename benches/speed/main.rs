//! Times the programs beside their peers. `docs/performance.md` has the figures and the method.
//!
//! ```sh
//! cargo bench                       # the generated history, then scaling
//! cargo bench -- scaling            # scaling alone
//! cargo bench -- driver             # the merge driver on a small file, beside `git merge-file`
//! cargo bench -- generate PLACE     # make the generated history, and keep it
//! cargo bench -- blame REPO DIR     # blame, beside `git blame` on each file
//! cargo bench -- log [PLACE]        # the last week of the generated history, with and without merges
//! cargo bench -- rendered REPO SCOPE DIR [VALUES...]  # rendered blame, beside rendering each revision
//! cargo bench -- upgrades REPO DIR  # a unit with overrides, upgraded through every commit
//! cargo bench -- fleet [PLACE]      # 500 variants, upgraded and listed
//! cargo bench -- memory [PLACE]     # the peak memory to upgrade 20 MB of YAML, and 4 MB of JSON
//! cargo bench -- branches [PLACE]   # 50 variant branches, listed
//! .ci/with-cluster cargo bench -- apply  # 200 objects, beside kpt
//! ```

mod branches;
mod check;
mod cluster;
mod deployment;
mod driver;
mod fleet;
mod flux;
mod history;
mod log;
mod memory;
mod rendered;
mod upgrades;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use deployment::deployment;
use history::{Size, generate};
use wait4::Wait4;

const BLAME: &str = env!("CARGO_BIN_EXE_git-config-blame");
const UNIT: &str = env!("CARGO_BIN_EXE_git-unit");

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    /// The peak of the largest process.
    megabytes: u64,
}

fn command(dir: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(dir).env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Bench").env(format!("GIT_{role}_EMAIL"), "bench@example.com");
    }
    command
}

fn time(dir: &Path, words: &[&str]) -> Result<Cost> {
    let start = Instant::now();
    let used = command(dir, words).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    ensure!(used.status.success(), "{words:?} failed in {}", dir.display());
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), megabytes: used.rusage.maxrss >> 20 })
}

fn output(dir: &Path, words: &[&str]) -> Result<String> {
    let output = command(dir, words).output()?;
    ensure!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

fn blame(repo: &Path, dir: &str) -> Result<()> {
    let listing = output(repo, &["git", "ls-files", "-z", dir])?;
    let files: Vec<_> = listing.split('\0').filter(|file| file.ends_with(".yaml") || file.ends_with(".yml")).collect();
    let peer: f64 =
        files.iter().map(|file| Ok(time(repo, &["git", "blame", "--", file])?.seconds)).sum::<Result<_>>()?;
    let log = time(repo, &["git", "log", "--raw"])?.seconds;
    let cold = time(repo, &[BLAME, dir])?;
    let warm = median((0..5).map(|_| Ok(time(repo, &[BLAME, dir])?.seconds)).collect::<Result<_>>()?);
    println!("git blame on {} files: {peer:.2} s", files.len());
    println!("cold: {:.2} s ({:.3} of that), {} MB", cold.seconds, cold.seconds / peer, cold.megabytes);
    println!("warm: {warm:.3} s ({:.4} of that)", warm / peer);
    println!("git log --raw: {log:.2} s; cold takes {:.2} times that", cold.seconds / log);
    Ok(())
}

fn scaling(scratch: &Path) -> Result<()> {
    let report = |what: &str, cost: &dyn Fn(usize, &Path) -> Result<Cost>| {
        let [small, large] = [1, 10].map(|factor| cost(factor, &scratch.join(format!("{what} {factor}"))));
        let (small, large) = (small?.seconds, large?.seconds);
        println!("ten times the {what}: {small:.2} s to {large:.2} s, {:.1} times", large / small);
        anyhow::Ok(())
    };
    let cold = |size: Size, repo: &Path| generate(repo, size).and_then(|()| time(repo, &[BLAME, "apps"]));
    let usual = Size { commits: 3000, files: 400, variables: 5 };
    report("commits", &|factor, repo| cold(Size { commits: 3000 * factor, ..usual }, repo))?;
    report("files", &|factor, repo| cold(Size { files: 400 * factor, ..usual }, repo))?;
    report("fields", &|factor, repo| cold(Size { variables: 20 * factor, ..usual }, repo))?;
    report("checked units", &|factor, repo| check::cost(repo, 200 * factor, &[]))?;
    report("staged units", &|factor, repo| check::cost(repo, 200 * factor, &["--staged"]))?;
    let merge = |dir: &Path, [base, ours, theirs]: [String; 3]| {
        std::fs::create_dir_all(dir)?;
        [("base.yaml", base), ("ours.yaml", ours), ("theirs.yaml", theirs)]
            .iter()
            .try_for_each(|(name, text)| std::fs::write(dir.join(name), text))?;
        time(dir, &[UNIT, "merge-file", "ours.yaml", "base.yaml", "theirs.yaml"])
    };
    report("renamed resources", &|factor, dir| {
        let all = |replicas| {
            (0..500 * factor).map(|n| deployment(&format!("app-{n}"), 0, replicas, 5)).collect::<Vec<_>>().join("---\n")
        };
        merge(dir, [all(1), all(2), all(1).replace("\n  name: app-", "\n  name: new-")])
    })?;
    for (what, key) in [("keyed list items", "name"), ("keyless list items", "host")] {
        report(what, &|factor, dir| {
            let item = |n: usize, edited: usize| {
                format!("- {key}: n{n}\n  port: {n}\n  weight: {}\n", usize::from(n % 10 == edited))
            };
            merge(dir, [10, 1, 2].map(|edited| (0..1000 * factor).map(|n| item(n, edited)).collect()))
        })?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (scratch, repo) = (scratch.path(), scratch.path().join("repo"));
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let clone = |source: &str| {
        output(scratch, &["git", "clone", "-q", &std::path::absolute(source)?.to_string_lossy(), "repo"])
    };
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            generate(&repo, Size { commits: 30_000, files: 400, variables: 5 })?;
            blame(&repo, "apps").and_then(|()| scaling(scratch))
        }
        ["scaling"] => scaling(scratch),
        ["generate", place] => generate(Path::new(place), Size { commits: 30_000, files: 400, variables: 5 }),
        ["blame", source, dir] => clone(source).and_then(|_| blame(&repo, dir)),
        ["rendered", source, scope, dir, ref values @ ..] => {
            clone(source).and_then(|_| rendered::run(&repo, scope, dir, values))
        }
        ["upgrades", source, dir] => clone(source).and_then(|_| upgrades::run(&repo, dir)),
        ["driver"] => driver::run(scratch),
        ["log"] => log::run(scratch),
        ["log", place] => log::run(Path::new(place)),
        ["fleet"] => fleet::run(scratch),
        ["fleet", place] => fleet::run(Path::new(place)),
        ["memory"] => memory::run(scratch),
        ["memory", place] => memory::run(Path::new(place)),
        ["branches"] => branches::run(scratch),
        ["branches", place] => branches::run(Path::new(place)),
        ["apply"] => cluster::run(scratch),
        _ => bail!(
            "give no argument, or one of: scaling, driver, apply, log [PLACE], fleet [PLACE], memory [PLACE], branches [PLACE], generate PLACE, blame REPO DIR, upgrades REPO DIR, rendered REPO SCOPE DIR [VALUES...]"
        ),
    }
}
