//! Times `git config-blame --rendered` beside the renderer itself, run on each revision in turn.

use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::Result;

use super::{BLAME, command, median, output, time};

/// `dir` is an overlay, or a chart with its `values` files. All that it reads lies under `scope`.
pub fn run(repo: &Path, scope: &str, dir: &str, values: &[&str]) -> Result<()> {
    let flags: Vec<&str> = values.iter().flat_map(|file| ["--values", file]).collect();
    let render = if repo.join(dir).join("Chart.yaml").exists() {
        [&["helm", "template", "--skip-tests", dir], &flags[..]].concat()
    } else {
        vec!["kustomize", "build", dir]
    };
    let ours = [&[BLAME, "--rendered", dir], &flags[..]].concat();
    let median_of_five =
        |words: &[&str]| (0..5).map(|_| Ok(time(repo, words)?.seconds)).collect::<Result<_>>().map(median);
    let once = median_of_five(&render)?;
    let cold = time(repo, &ours)?;
    let warm = median_of_five(&ours)?;

    let revisions = output(repo, &["git", "rev-list", "--full-history", "--simplify-merges", "HEAD", "--", scope])?;
    let mut peer = 0.0;
    for commit in revisions.lines() {
        output(repo, &["git", "checkout", "-q", commit])?;
        let start = Instant::now();
        // An old revision may not render, and then counts with the time that it takes to fail.
        command(repo, &render).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        peer += start.elapsed().as_secs_f64();
    }
    println!("{} on {} revisions: {peer:.2} s, and {once:.3} s on the newest", render[0], revisions.lines().count());
    println!("cold: {:.2} s ({:.2} of that), {} MB", cold.seconds, cold.seconds / peer, cold.megabytes);
    println!("warm: {warm:.3} s ({:.2} of one rendering)", warm / once);
    Ok(())
}
