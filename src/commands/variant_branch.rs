//! Lets a command on any directory of a variant branch work on the branch, which is one unit at the root.

use anyhow::Result;

use crate::base::{RepoPath, join, shown};
use crate::git::{Repo, RepoView};
use crate::tree::Address;
use crate::unit::{DIGESTS, Unit, upstream_branch_name};

/// Where a unit is, as the end of a sentence: `in prod` for a directory, and `on prod` for a variant branch.
pub fn place_of_unit(repo: &Repo, unit: &Unit) -> String {
    match unit.branch {
        Some(_) => format!("on {}", repo.shared_branch_name("HEAD").unwrap_or_else(|| "this branch".to_owned())),
        None => format!("in {}", shown(&unit.dir)),
    }
}

/// A directory that the user named, and the unit that it belongs to.
pub struct NamedDirectory<'a> {
    repo: &'a Repo,
    view: RepoView,
    named: RepoPath,
    /// The root on a variant branch, and otherwise the directory itself.
    pub unit: RepoPath,
    /// If the unit is a variant branch, the name of its upstream.
    pub upstream_branch: Option<String>,
}

impl<'a> NamedDirectory<'a> {
    /// A directory that is in a unit with a stored base belongs to that one, even on a variant branch.
    pub fn find(repo: &'a Repo, view: RepoView, dir: &RepoPath) -> Result<Self> {
        let mut upstream_branch = upstream_branch_name(repo, &view)?;
        if upstream_branch.is_some() {
            let mut belongs_to_branch = repo.exists(&view, dir)?;
            for dir in dir.parents().chain([dir.clone()]) {
                belongs_to_branch &= !repo.exists(&view, &join(&dir, DIGESTS))?;
            }
            upstream_branch.take_if(|_| !belongs_to_branch);
        }
        let unit = if upstream_branch.is_some() { RepoPath::root() } else { dir.clone() };
        Ok(NamedDirectory { repo, view, named: dir.clone(), unit, upstream_branch })
    }

    /// The addresses as the unit reads them. They still name only what they did in the named directory.
    pub fn addresses(&self, typed: &[Address]) -> Result<Vec<Address>> {
        let Some(upstream) = &self.upstream_branch else { return Ok(typed.to_vec()) };
        // A withheld change may be to a file that only upstream has.
        let upstream_view = self.repo.branch_tip(upstream)?.map(|tip| RepoView::Commit(tip.commit));
        let views: Vec<&RepoView> = [&self.view].into_iter().chain(&upstream_view).collect();
        typed
            .iter()
            .map(|address| self.address_from_root(&address.to_string(), &views)?.parse().map_err(anyhow::Error::msg))
            .collect()
    }

    fn address_from_root(&self, typed: &str, views: &[&RepoView]) -> Result<String> {
        let (first_part, rest) = typed.split_at(typed.find([':', '#']).unwrap_or(typed.len()));
        let file = first_part.trim_start_matches("./");
        let from_current_dir = self.repo.path_of(file).map(|path| path.to_string()).ok();
        let mut candidates = vec![Some(join(&self.named, file)), from_current_dir, Some(file.to_owned())];
        if self.named.is_empty() {
            candidates.swap(0, 1);
        }
        for path in candidates.into_iter().flatten().filter(|path| !path.is_empty()) {
            for view in views {
                if self.repo.exists(view, &path)? {
                    let is_as_typed = self.named.is_empty() && path == file;
                    return Ok(if is_as_typed { typed.to_owned() } else { format!("./{path}{rest}") });
                }
            }
        }
        Ok(if self.named.is_empty() {
            typed.to_owned()
        } else if file.contains('*') && !file.contains('/') {
            format!("./{}/{file}{rest}", self.named)
        } else {
            format!("./{}:{typed}", self.named)
        })
    }
}
