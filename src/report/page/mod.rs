//! `git unit report`: one HTML page that needs nothing else.
//!
//! Users' text reaches the page only as JSON, and `script/` puts it only into text nodes. The page's content security
//! policy lets no other script run, and lets nothing be fetched.

mod builder;
mod data;
mod file_lines;
mod matrix;
mod resources;
mod texts;
mod values;
mod withheld;

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::options::DisplayOptions;
use crate::base::problem;
use crate::commands::ReportData;

/// The modules of the page's script. Each imports only from those before it.
const MODULES: [&str; 9] = [
    include_str!("script/data.js"),
    include_str!("script/elements.js"),
    include_str!("script/values.js"),
    include_str!("script/links.js"),
    include_str!("script/panel.js"),
    include_str!("script/differences.js"),
    include_str!("script/files.js"),
    include_str!("script/search.js"),
    include_str!("script/main.js"),
];
const STYLE: &str = include_str!("page.css");
/// The line of `page.html` by which an earlier report is recognized.
const GENERATOR_TAG: &str = "<meta name=\"generator\" content=\"git unit report\">";

/// The HTML of a report.
pub fn page(report: &ReportData, title: &str, options: DisplayOptions) -> Result<String> {
    // Without `<`, no text can close the script element that holds the data.
    let data = serde_json::to_string(&builder::page_data(report, title, options))?.replace('<', "\\u003c");
    let script = script();
    let hash = BASE64_STANDARD.encode(Sha256::digest(&script));
    Ok(format!(include_str!("page.html"), hash = hash, style = STYLE, script = script, data = data))
}

/// The modules as one script, in which they share a scope. Lines end in LF, as they do when a browser hashes a script.
fn script() -> String {
    MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import ")).join("\n")
}

/// Writes a page to a file. It replaces an earlier report or an empty file, and refuses to replace any other.
pub fn save_page(html: &str, file: &Path) -> Result<()> {
    if file.is_file()
        && let Ok(old) = std::fs::read(file)
        && !old.is_empty()
        && memchr::memmem::find(&old, GENERATOR_TAG.as_bytes()).is_none()
    {
        let cause = format!("{} exists, and is not a report", file.display());
        return Err(problem(cause, "name another file with --out, or remove that one"));
    }
    std::fs::write(file, html).with_context(|| format!("cannot write {}", file.display()))
}
