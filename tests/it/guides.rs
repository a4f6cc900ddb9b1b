//! Runs the `sh` blocks of each page in one shell. A `text` block shows what the block before it prints.
//! `UPDATE=1 cargo test guides` writes those anew; add `-- --include-ignored` for the guide that needs renderers.

use std::path::Path;

use regex::{Captures, Regex};

use crate::support::*;

const GUIDES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/guides");
const RENDERED_GUIDE: &str = "rendered.md";
const END: &str = "-- end of block --\n";

fn without_ids_and_dates(text: &str) -> String {
    Regex::new(r"\b([0-9a-f]{7}|\d{4}-\d\d-\d\d)\b").unwrap().replace_all(text, "…").into_owned()
}

fn follow(guide: &Path) {
    let page = std::fs::read_to_string(guide).unwrap();
    let block = Regex::new(r"(?s)(```sh\n(.*?)```\n)(\n```text\n.*?```\n)?").unwrap();
    let script: String = block.captures_iter(&page).map(|it| format!("{}echo {END}", &it[2])).collect();
    assert!(!script.is_empty(), "{}", guide.display());
    let home = Repo::new().beside("", "git config --global user.name you; git config --global color.ui never");
    // The guides show what a person sees, which is what Git's pager gets.
    let printed = home.run(&format!("exec 2>&1; export COLUMNS=100 GIT_PAGER_IN_USE=true\n{script}"));
    let printed = printed.replace(home.dir.to_str().unwrap(), "/home/you/");
    let mut outputs = printed.split(END);
    let current = block.replace_all(&page, |it: &Captures| {
        let output = outputs.next().unwrap();
        format!("{}{}", &it[1], it.get(3).map_or(String::new(), |_| format!("\n```text\n{output}```\n")))
    });
    if std::env::var_os("UPDATE").is_some() {
        return std::fs::write(guide, &*current).unwrap();
    }
    let [written, seen] = [&page, &*current].map(without_ids_and_dates);
    assert!(written == seen, "{}\n{}", guide.display(), similar::TextDiff::from_lines(&written, &seen).unified_diff());
}

#[test]
fn the_guides_do_what_they_show() {
    let guides = std::fs::read_dir(GUIDES).unwrap().map(|guide| guide.unwrap().path());
    assert!(guides.filter(|guide| !guide.ends_with(RENDERED_GUIDE)).map(|guide| follow(&guide)).count() > 0);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn the_guide_to_rendered_values_does_what_it_shows() {
    follow(&Path::new(GUIDES).join(RENDERED_GUIDE));
}

/// A reference page is run if its examples make a repository. The others only show how commands are written.
#[test]
fn the_reference_pages_do_what_they_show() {
    let entries = std::fs::read_dir(Path::new(GUIDES).parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let makes_a_repository = |page: &Path| std::fs::read_to_string(page).is_ok_and(|text| text.contains("\ngit init "));
    assert!(entries.filter(|page| makes_a_repository(page)).map(|page| follow(&page)).count() > 0);
}

#[test]
fn the_readmes_example_runs() {
    let shown = Repo::new().run(&format!("'{}/examples/demo.sh'", env!("CARGO_MANIFEST_DIR")));
    assert_has(&shown, &["1 change, 1 withheld", "ours 10; theirs 2 → 3", "web:1.1"]);
}
