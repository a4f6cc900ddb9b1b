//! `git unit diff`: what differs between two revisions, two directories or the work tree, field by field.

use anyhow::Result;
use itertools::Itertools;

use crate::base::{UnitPath, below, join};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::{Change, Subject};
use crate::resource::{FileContent, Files, Snapshot, fields};
use crate::tree::{Side, Sides};
use crate::unit::{Effects, is_own_file};

/// One of the two things compared.
pub struct DiffSide {
    /// For people.
    pub name: String,
    pub view: RepoView,
    /// A directory or a file, from the root.
    pub path: String,
}

pub struct Diff {
    pub names: [String; 2],
    /// The old value is ours and the new one theirs. Files are named from the root, by the new side if it has them.
    pub changes: Vec<Change>,
    /// Those that differ and have no format that we read.
    pub other_files: Vec<String>,
    pub warnings: Vec<String>,
}

/// With `within`, only the files at or under those paths count; they are named from each side's own path.
pub fn diff(repo: &Repo, versions: [DiffSide; 2], within: &[String]) -> Result<Diff> {
    let formats = FormatRegistry::of_repo(repo);
    formats.check()?;
    let [old, new] = &versions;
    // Of one path at two times, only what Git says has changed need be read.
    let mut touched = None;
    if old.path == new.path {
        let committed = repo.changes(old.view.commit(), new.view.commit(), &old.path)?.into_iter().map(|it| it.path);
        let edited = versions.iter().flat_map(|it| it.view.dirty()).cloned();
        touched = Some(committed.chain(edited).collect::<rustc_hash::FxHashSet<_>>());
    }
    let read = |version: &DiffSide| {
        let is_within =
            |path: &str| within.is_empty() || within.iter().any(|it| below(&join(&version.path, it), path).is_some());
        let is_wanted =
            |path: &str| !is_own_file(path) && is_within(path) && touched.as_ref().is_none_or(|it| it.contains(path));
        repo.files(&version.view, &[&version.path], is_wanted)
    };
    let (olds, news) = (read(old)?, read(new)?);
    // Two single files are compared whatever their names.
    let renamed = |path: &str| join(&new.path, below(&old.path, path).unwrap_or(path));
    let olds: Files = olds.into_iter().map(|(path, blob)| (renamed(&path), blob)).collect();
    let is_other = |path: &&String| formats.of(path).is_none() && olds.get(*path) != news.get(*path);
    let other_files = olds.keys().merge(news.keys()).dedup().filter(is_other).cloned().collect();
    let [olds, news] = [olds, news].map(|mut files| {
        files.retain(|path, _| formats.of(path).is_some());
        Snapshot::parse(files, formats)
    });
    let broken = news.files.values().filter_map(|file| match &file.content {
        FileContent::Unreadable(why) if !why.template => {
            Some(format!("{}:{why}; it is compared by line", repo.typed(&file.path)))
        }
        _ => None,
    });
    let changes = Effects::between(&olds, &news, |_| false).made.into_iter().flat_map(|it| by_field(it.change));
    let placed = changes.map(|mut change| {
        let (ours, theirs) = (change.resource_refs.ours.clone(), change.resource_refs.theirs.clone());
        let gone = ours.map(|it| crate::resource::ResourceRef {
            file: UnitPath::new(join(&old.path, below(&new.path, &it.file).unwrap_or(&it.file))),
            ..it
        });
        // A resource may be a Secret on one side alone, so each side keeps its kind.
        let is_alike = gone.as_ref().zip(theirs.as_ref()).is_some_and(|(a, b)| a.is_secret() == b.is_secret());
        change.resource_refs = Sides::new(gone.clone(), if is_alike { theirs.clone() } else { gone }, theirs).into();
        change
    });
    let (changes, warnings) = (placed.collect(), broken.collect());
    Ok(Diff { names: versions.map(|it| it.name), changes, other_files, warnings })
}

/// A subtree that came, went or changed its shape, as its fields. A whole resource stays one change.
fn by_field(change: Change) -> Vec<Change> {
    if change.subject != Subject::Value || change.field_path.depth() == 0 {
        return vec![change];
    }
    let [old, new] = [Side::Ours, Side::Theirs].map(|side| change.values[side].as_ref());
    let all = fields(new.map(|it| (it, None)), old, change.field_path.clone())
        .into_iter()
        .filter(|it| it.value != it.other_value);
    let parts = all.map(|it| {
        let old = it.other_value.filter(|other_value| other_value.is_field());
        Change { field_path: it.field_path, values: Sides::new(old.clone(), old, it.value), ..change.clone() }
    });
    Some(parts.collect_vec()).filter(|parts| !parts.is_empty()).unwrap_or_else(|| vec![change])
}
