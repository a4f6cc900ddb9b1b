//! Times `git unit log` on the last week of a long history.

use std::path::Path;

use anyhow::{Result, ensure};

use super::history::{Size, Workflow, generate_with, time_of};
use super::{UNIT, median, output, time};

const SIZE: Size = Size { commits: 30_000, files: 400, variables: 5 };
const WEEK: usize = 7 * 24 * 3600;

pub fn run(place: &Path) -> Result<()> {
    let since = format!("--since=@{}", time_of(SIZE.commits) - WEEK);
    for (name, workflow) in [("direct", Workflow::Direct), ("merges", Workflow::PullRequests)] {
        let repo = place.join(name);
        generate_with(&repo, SIZE, workflow)?;
        for words in [&[UNIT, "log", &since][..], &[UNIT, "log", &since, "**.replicas"]] {
            let printed = output(&repo, words)?;
            ensure!(printed.contains("spec.replicas"), "{words:?} lists no change");
            let seconds = median((0..5).map(|_| Ok(time(&repo, words)?.seconds)).collect::<Result<_>>()?);
            println!("{name}, {}: {seconds:.2} s for {}", words[1..].join(" "), printed.lines().next().unwrap_or(""));
        }
    }
    Ok(())
}
