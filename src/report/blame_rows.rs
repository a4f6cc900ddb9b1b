//! What the outputs of blame share: which fields make a row, and how a resource, a value and a commit are shown.

use std::io;

use itertools::Itertools;

use super::columns::{width, wrap};
use super::options::{DisplayOptions, ResourceTitle};
use super::screen::{BOLD, COMMIT, Cell, DIM, Screen};
use super::words::{WHOLE_RESOURCE, count};
use crate::base::Oid;
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::render::SourceFile;
use crate::resource::{FieldPath, ResourceRef, brief};
use crate::unit::MutationSource;

/// What the marks of [`flag`] mean.
pub const FLAGS_LEGEND: &str = "* local override   ! pinned";
const OUTSIDE: &str = "(outside the repository, so it has no commits)";
const IGNORED: &str = "(not in Git, so it has no commits)";

/// One row of a blame: a field, a whole subtree that was deleted in one commit, or a folded schema.
pub struct BlameRow<'a> {
    /// The field, or one field of the subtree.
    pub field: &'a BlamedField,
    /// The path of the field or of the subtree.
    pub field_path: &'a FieldPath,
    pub field_count: usize,
}

impl<'a> BlameRow<'a> {
    /// The rows for the fields of one resource.
    pub fn all(fields: impl IntoIterator<Item = &'a BlamedField>) -> impl Iterator<Item = BlameRow<'a>> {
        let rows = fields.into_iter().map(|field| BlameRow {
            field,
            field_path: field.field_path.up_to(field.missing_from_depth.unwrap_or(usize::MAX)),
            field_count: 1,
        });
        rows.coalesce(|row, next| {
            if row.was_deleted_with(&next) {
                Ok(BlameRow { field_count: row.field_count + 1, ..row })
            } else {
                Err((row, next))
            }
        })
    }

    fn was_deleted_with(&self, other: &BlameRow) -> bool {
        self.field.value.is_none()
            && self.field_path.id() == other.field_path.id()
            && self.field.commit == other.field.commit
    }

    /// Whether it stands for several fields that exist.
    pub fn is_folded(&self) -> bool {
        self.field.value.is_some() && self.field_count > 1
    }

    /// The row's path, which is never empty.
    pub fn path(&self, options: DisplayOptions, resource: &ResourceRef) -> String {
        let path = options.path(resource, self.field_path);
        if path.is_empty() { WHOLE_RESOURCE.into() } else { path }
    }

    /// The row's value on one line, or a note that it was deleted.
    pub fn value(&self, options: DisplayOptions, resource: &ResourceRef) -> String {
        match &self.field.value {
            Some(_) if self.is_folded() => format!("({})", count(self.field_count, "field")),
            Some(value) => brief(&options.value(resource, self.field_path, value)),
            None if self.field_count > 1 => format!("({}, {})", absence(self.field), count(self.field_count, "field")),
            None => format!("({})", absence(self.field)),
        }
    }
}

/// The word for a field that has no value.
pub fn absence(field: &BlamedField) -> &'static str {
    if field.was_never_there { "absent" } else { "deleted" }
}

/// A commit, as the columns of a row show it.
pub struct CommitColumns<'a> {
    pub author: &'a str,
    /// Empty for uncommitted edits.
    pub date: &'a str,
    /// The short id. `^` marks the boundary of a shallow clone, as in `git blame`.
    pub id: String,
    pub summary: &'a str,
}

impl<'a> CommitColumns<'a> {
    /// A commit that a blame names.
    pub fn of(blame: &'a Blame, commit: Oid) -> CommitColumns<'a> {
        let Some(info) = blame.commits.get(&commit) else {
            return CommitColumns { author: "(uncommitted)", date: "", id: "0000000".into(), summary: "" };
        };
        let id = if info.boundary { format!("^{}", &commit.short()[..6]) } else { commit.short() };
        CommitColumns { author: &info.author, date: info.time.get(..10).unwrap_or(""), id, summary: &info.summary }
    }

    /// Names the mutation's source as the author if the field's value was computed. Whoever ran a function did not
    /// choose its values one by one.
    pub fn for_field(self, field: &BlamedField) -> CommitColumns<'a> {
        if field.file_without_history().is_some() {
            return CommitColumns { author: "(no commit)", date: "", id: String::new(), summary: "" };
        }
        let author = match field.hops.last().map_or(field.origin.source, |hop| hop.source) {
            MutationSource::Function => "(function)",
            MutationSource::Trigger => "(trigger)",
            MutationSource::Link => "(link)",
            MutationSource::Import => "(import)",
            _ => self.author,
        };
        CommitColumns { author, ..self }
    }

    /// The date and the author, with the spaces that set them apart from the id before them and the subject after them.
    pub fn byline(&self) -> String {
        format!("{}{} {}  ", if self.date.is_empty() { "" } else { " " }, self.date, self.author)
    }
}

/// Prints a commit with all of its subject, which goes below it if it does not fit beside it.
pub fn print_commit(screen: &mut Screen, commit: &CommitColumns) -> io::Result<()> {
    const SUBJECT_INDENT: usize = 10;
    let byline = commit.byline();
    let fits = screen.fits(2 + width(&commit.id) + width(&byline) + width(commit.summary));
    let beside = Cell::plain(if fits { commit.summary } else { "" });
    screen.row(&[Cell::plain("  "), Cell::new(&commit.id, COMMIT), Cell::new(&byline, DIM), beside])?;
    if let Some(columns) = screen.width.filter(|_| !fits) {
        for line in wrap(commit.summary, columns.saturating_sub(SUBJECT_INDENT)) {
            screen.row(&[Cell::plain("").width(SUBJECT_INDENT), Cell::plain(&line)])?;
        }
    }
    Ok(())
}

/// Whether a field is protected in a unit that has a base.
pub fn is_override(resource: &BlamedResource, field: &BlamedField) -> bool {
    resource.has_base() && field.is_protected()
}

/// The mark in a row's first column.
pub fn flag(resource: &BlamedResource, field: &BlamedField) -> &'static str {
    match field.pin {
        Some(_) => "!",
        None if is_override(resource, field) => "*",
        None => "",
    }
}

/// Prints a resource's name and file, on two lines if they don't fit on one.
pub fn print_title(screen: &mut Screen, options: DisplayOptions, resource: &BlamedResource) -> io::Result<()> {
    let ResourceTitle { mut name, mut file } = options.title(&resource.resource_ref);
    // The file of a rendered resource is a directory, and so is not the one that its fields are set in.
    match resource.fields.first().and_then(BlamedField::file_without_history) {
        Some(source) if source.name() != &*resource.resource_ref.file => {}
        Some(SourceFile::Outside(_)) => (name, file) = (resource.resource_ref.to_string(), OUTSIDE.into()),
        Some(_) => file = IGNORED.into(),
        None => {}
    }
    if !file.is_empty() && !screen.fits(width(&name) + 2 + width(&file)) {
        screen.line(&name, BOLD)?;
        return screen.line(&file, DIM);
    }
    screen.row(&[Cell::new(&name, BOLD), Cell::plain("  "), Cell::new(&file, DIM)])
}

/// The lines below a row that say where its value comes from: what fills it at apply time, what computed it, and each
/// place on the way to the upstream commit that chose it.
pub fn origin_lines(
    blame: &Blame,
    options: DisplayOptions,
    resource: &BlamedResource,
    field: &BlamedField,
) -> Vec<String> {
    let mut lines = Vec::new();
    for substitution in resource.filled_by(field) {
        lines.push(format!("      ← at apply time: {} of {}", substitution.source_path, substitution.source_ref));
    }
    if let Some(detail) = resource.detail(field) {
        lines.push(format!("      ← {}: {detail}", field.origin.source.name()));
    }
    lines.extend(resource.rewrite(field).map(|rewrite| format!("      ← rewrite: {rewrite}")));
    let hop_line = |commit: Oid, source: MutationSource, file: String| {
        format!("      ← {} {} {file}", CommitColumns::of(blame, commit).id, source.name())
    };
    if !field.hops.is_empty() {
        lines.push(hop_line(
            field.commit,
            field.origin.source,
            options.repo.relative_path(&resource.resource_ref.file),
        ));
    }
    for hop in &field.hops {
        let file = match &hop.repo {
            Some(repo) => format!("{} in {repo}", hop.file),
            None => options.repo.relative_path(&hop.file),
        };
        lines.push(hop_line(hop.commit, hop.source, file));
    }
    lines
}
