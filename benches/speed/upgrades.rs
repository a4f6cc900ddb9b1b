//! Clones a directory at its first commit, overrides a few values, and upgrades it through every later commit.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;

use crate::{BLAME, UNIT, median, output, time};

const OVERRIDES: usize = 6;

/// Each field's value and its line, by file and path.
type Fields = BTreeMap<(String, String), (Json, usize)>;

fn fields(repo: &Path, rev: &str, dir: &str) -> Result<Fields> {
    let blame: Json = serde_json::from_str(&output(repo, &[BLAME, "-o", "json", "--show-secrets", rev, dir])?)?;
    let place = |field: &Json| {
        let (file, path) = (field["file"].as_str()?.strip_prefix(dir)?, field["path"].as_str()?);
        Some(((file.to_owned(), path.to_owned()), (field["value"].clone(), field["line"].as_u64()? as usize)))
    };
    Ok(blame["fields"].as_array().into_iter().flatten().filter_map(place).collect())
}

/// Replaces the values on these fields' lines.
fn edit(
    dir: &Path,
    fields: &Fields,
    chosen: &[&(String, String)],
    value: impl Fn(&(String, String)) -> String,
) -> Result<()> {
    for &place in chosen {
        let (file, line) = (dir.join(&place.0[1..]), fields[place].1 - 1);
        let mut lines: Vec<String> = std::fs::read_to_string(&file)?.split('\n').map(str::to_owned).collect();
        lines[line] = format!("{}: {}", lines[line].split_once(": ").context("no value on its line")?.0, value(place));
        std::fs::write(file, lines.join("\n"))?;
    }
    Ok(())
}

pub fn run(upstream: &Path, dir: &str) -> Result<()> {
    let listing = output(upstream, &["git", "rev-list", "--reverse", "--first-parent", "HEAD", "--", dir])?;
    let commits: Vec<&str> = listing.lines().collect();
    let repo = &upstream.with_file_name("team");
    output(upstream, &["git", "init", "-q", "../team"])?;
    output(repo, &[UNIT, "clone", "--repo", "../repo", "--ref", commits[0], dir, "prod"])?;

    // Of the fields that last to the end, those that upstream changes come first.
    let (first, last) = (fields(upstream, commits[0], dir)?, fields(upstream, "HEAD", dir)?);
    let is_name = |path: &str| {
        ["ame", "amespace", "kind", "apiVersion", "ort", "protocol", "Path", "]"].iter().any(|end| path.ends_with(end))
    };
    let mut chosen: Vec<_> = first.keys().filter(|place| last.contains_key(*place) && !is_name(&place.1)).collect();
    chosen.sort_by_key(|place| first[*place].0 == last[*place].0);
    chosen.truncate(OVERRIDES);
    ensure!(!chosen.is_empty(), "no field of the first commit lasts to the end under the same path");
    let value = |place: &(String, String)| format!("local-{}", first[place].1);
    edit(&repo.join("prod"), &first, &chosen, value)?;
    output(repo, &["git", "commit", "-qam", "Override"])?;

    let seconds = commits[1..].iter().map(|commit| Ok(time(repo, &[UNIT, "upgrade", "prod", "--to", commit])?.seconds));
    let seconds: Vec<f64> = seconds.collect::<Result<_>>()?;
    edit(&upstream.join(dir), &last, &chosen, value)?;
    let expected = upstream.join(dir).to_string_lossy().into_owned();
    let diff = crate::command(
        repo,
        &["diff", "-ru", "-x", ".mutations", "-x", "Unitfile", "-x", "MutationSources", &expected, "prod"],
    )
    .output()?;
    let (steps, slowest) = (seconds.len(), seconds.iter().copied().fold(0.0, f64::max));
    println!(
        "{steps} upgrades with {} overrides: median {:.3} s, slowest {slowest:.3} s",
        chosen.len(),
        median(seconds)
    );
    ensure!(
        diff.status.success(),
        "not the last upstream plus the overrides:\n{}",
        String::from_utf8_lossy(&diff.stdout)
    );
    println!("the unit is the last upstream plus exactly those overrides, byte for byte");
    Ok(())
}
