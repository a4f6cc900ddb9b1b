//! What `init` found, for people and as JSON.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::change_listing::ChangeListing;
use super::json::ChangeJson;
use super::options::DisplayOptions;
use super::screen::{DIM, Screen};
use super::status::print_list;
use super::words::count;
use crate::base::RepoPath;
use crate::merge::Change;
use crate::resource::ResourceRef;
use crate::unit::{Adoption, SuggestedRewrite};

/// Prints each list that is not empty.
pub fn print_adoption(
    screen: &mut Screen,
    adoption: &Adoption,
    dir: &RepoPath,
    options: DisplayOptions,
) -> io::Result<()> {
    let listing = |changes: &[Change]| ChangeListing::of(options, dir, changes);
    let title = |resource: &ResourceRef| {
        let title = options.title(&resource.within(dir));
        format!("{}  {}", title.name, title.file).trim_end().to_owned()
    };
    listing(&adoption.overrides).print_if_any(screen, options, "Overrides (upgrades keep these)")?;
    let only_ours = adoption.only_ours.iter().map(title).collect();
    print_list(screen, "Not paired: only in the copy (upgrades never change these)", only_ours)?;
    let only_upstream = adoption.only_upstream.iter().map(title).collect();
    print_list(screen, "Not paired: only in the upstream (these count as deleted)", only_upstream)?;

    let heading = "Upstream's later changes (the next upgrade takes these)";
    listing(&adoption.later_changes).print_if_any(screen, options, heading)?;
    if !adoption.later_changes.is_empty() {
        screen.blank()?;
        screen.line("To keep all of these out, adopt the copy with --keep-all instead.", DIM)?;
        screen.line("To keep one out, pin it with `git unit set-protection --protect`.", DIM)?;
    }

    let describe = |SuggestedRewrite { rewrite, fields }: &SuggestedRewrite| {
        format!("{}  (accounts for {})", rewrite.line(), count(*fields, "field"))
    };
    let heading = "Suggested rewrites (for --rewrite, or for the list `rewrite:` in the Unitfile)";
    print_list(screen, heading, adoption.suggestions.iter().map(describe).collect())
}

/// The `adoption` key in the JSON of `init`.
#[derive(Serialize)]
pub struct AdoptionJson<'a> {
    overrides: Vec<ChangeJson>,
    later_changes: Vec<ChangeJson>,
    only_ours: Vec<ResourceJson>,
    only_upstream: Vec<ResourceJson>,
    suggested_rewrites: &'a [SuggestedRewrite],
}

#[derive(Serialize)]
struct ResourceJson {
    resource: String,
    file: String,
}

impl<'a> AdoptionJson<'a> {
    /// What was found in the unit at `dir`.
    pub fn of(options: DisplayOptions, dir: &RepoPath, adoption: &'a Adoption) -> AdoptionJson<'a> {
        let changes = |changes: &[Change]| changes.iter().map(|change| ChangeJson::of(options, dir, change)).collect();
        let resource = |resource: &ResourceRef| {
            let resource = resource.within(dir);
            ResourceJson { resource: resource.to_string(), file: resource.file.to_string() }
        };
        AdoptionJson {
            overrides: changes(&adoption.overrides),
            later_changes: changes(&adoption.later_changes),
            only_ours: adoption.only_ours.iter().map(resource).collect_vec(),
            only_upstream: adoption.only_upstream.iter().map(resource).collect_vec(),
            suggested_rewrites: &adoption.suggestions,
        }
    }
}
