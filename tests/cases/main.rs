//! Each folder here is an upgrade, and a test of its own: `cargo test --test cases NAME`.
//!
//! | In the folder | What |
//! |---|---|
//! | `why` | what the case is about, in a sentence or two |
//! | `base/` | upstream's files, which are cloned |
//! | `local/` | the variant's files after its hand edits |
//! | `upstream/` | upstream's next version, to which the variant is upgraded |
//! | `expected/` | the variant's files after the upgrade, byte for byte |
//! | `outcome` | what is then withheld and why, and which fields are protected; all others are eligible |
//!
//! `UPDATE=1 cargo test --test cases NAME` writes `outcome` anew. Read it against `why` before you commit it.
//! Its lines that start with `#` are notes, and are kept.

#[allow(dead_code, reason = "the cases need only a part of it")]
#[path = "../it/support.rs"]
mod support;

use std::path::Path;
use std::process::ExitCode;

use itertools::Itertools;
use libtest_mimic::{Arguments, Trial};
use serde_json::Value as Json;
use support::{Repo, text};

fn main() -> ExitCode {
    let mut trials = Vec::new();
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    for case in entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).sorted() {
        let name = case.file_name().unwrap().to_string_lossy().into_owned();
        trials.push(Trial::test(name, move || {
            check(&case);
            Ok(())
        }));
    }
    assert!(!trials.is_empty());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(case: &Path) {
    let why = std::fs::read_to_string(case.join("why")).expect("a case says why it is there");
    let repo = Repo::new();
    commit_files(&repo, &case.join("base"), "base");
    repo.run("git unit clone base prod");
    commit_files(&repo, &case.join("local"), "prod");
    commit_files(&repo, &case.join("upstream"), "base");
    let upgrade = repo.json("git unit upgrade prod -o json");

    let expected = case.join("expected");
    let diff =
        repo.attempt(&format!("diff -ru -x .mutations -x Unitfile -x MutationSources '{}' prod", expected.display()));
    assert!(diff.code == 0, "{why}{}{}", diff.out, diff.err);

    assert_outcome(&case.join("outcome"), &outcome(&repo, &upgrade), &why);

    let again = repo.json("git unit upgrade prod -o json");
    assert_eq!(again["status"], "unchanged", "a second upgrade changed something: {again:#}");
}

fn assert_outcome(file: &Path, found: &str, why: &str) {
    let stored = std::fs::read_to_string(file).unwrap_or_default();
    let (notes, wanted): (String, String) = stored.split_inclusive('\n').partition(|line| line.starts_with('#'));
    if std::env::var_os("UPDATE").is_some() {
        return std::fs::write(file, notes + found).unwrap();
    }
    let diff = similar::TextDiff::from_lines(wanted.as_str(), found);
    assert!(wanted == found, "{why}{notes}{}", diff.unified_diff().header("outcome", "found"));
}

/// Makes the files in `from` the content of `dir`, and leaves a unit's own files there alone.
fn commit_files(repo: &Repo, from: &Path, dir: &str) {
    let clear =
        format!("mkdir -p {dir}; find {dir} -name .mutations -prune -o -type f ! -name Unitfile -exec rm {{}} +");
    repo.run(&format!("{clear}; cp -R '{}/.' {dir}; git add -A; git commit -qm Edit --allow-empty", from.display()));
}

/// The text of an `outcome` file. What `status` lists has a section only if it is not what the upgrade reported.
fn outcome(repo: &Repo, upgrade: &Json) -> String {
    let withheld = withheld_lines(upgrade);
    let listed = withheld_lines(&repo.json("git unit status prod --offline -o json"));
    let warnings = upgrade["warnings"].as_array().unwrap().iter().map(text).collect_vec();

    let mut sections = vec![section("Withheld", &withheld)];
    if listed != withheld {
        sections.push(section("Listed by status", &listed));
    }
    if !warnings.is_empty() {
        sections.push(section("Warnings", &warnings));
    }
    sections.push(section("Protected", &protected_lines(repo)));
    sections.join("\n")
}

fn section(heading: &str, lines: &[String]) -> String {
    if lines.is_empty() {
        return format!("{heading}: nothing\n");
    }
    format!("{heading}:\n  {}\n", lines.join("\n  "))
}

/// Lines such as `values.yaml:image.tag (value, override)`.
fn withheld_lines(report: &Json) -> Vec<String> {
    let line =
        |change: &Json| format!("{} ({}, {})", address(change), text(&change["subject"]), text(&change["reason"]));
    report["withheld"].as_array().unwrap().iter().map(line).sorted().collect()
}

/// Lines such as `values.yaml:image.tag = "1.2"` and `values.yaml:debug is deleted`.
fn protected_lines(repo: &Repo) -> Vec<String> {
    let mut lines = Vec::new();
    for field in repo.fields("prod").iter().filter(|field| field["protected"] == true) {
        if field["kind"] == "deleted" {
            lines.push(format!("{} is deleted", address(field)));
        } else {
            lines.push(format!("{} = {}", address(field), field["value"]));
        }
    }
    lines.sort();
    lines
}

fn address(entry: &Json) -> String {
    let (resource, path) = (text(&entry["resource"]), text(&entry["path"]));
    let resource = resource.strip_prefix("prod/").unwrap_or(&resource);
    if path.is_empty() { resource.to_owned() } else { format!("{resource}:{path}") }
}
