//! Finds which line of which template printed each field of a chart.
//!
//! Helm keeps comments. So one rendering is made with a numbered comment above each line of the templates that starts
//! with a key or a dash.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use similar::DiffTag;

use super::rendered::{FieldId, Rendered};
use super::scalars::lines_with_offsets;
use super::sources::{Edit, FileId, Prober, Sources};
use crate::base::{RepoPath, diff_steps, join};

const COMMENT: &str = "#template-line-";
/// The comment with which Helm starts each document.
const SOURCE_COMMENT: &str = "# Source: ";

static STARTS_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^ *(- |["']?[A-Za-z0-9_./-]+["']?:( |\{\{|$))"#).expect("the pattern is valid"));

/// A line of a template.
#[derive(Clone, Copy)]
pub struct TemplateLine<'s> {
    pub file: FileId,
    pub line: usize,
    start: usize,
    text: &'s str,
}

/// Where a field was printed.
#[derive(Clone, Copy, Default)]
pub struct Origin<'s> {
    /// The template that gave the field's document.
    pub document: Option<FileId>,
    pub line: Option<TemplateLine<'s>>,
    /// Whether that line spells the whole field.
    is_literal: bool,
}

/// The origin of each field. It is empty unless a chart was rendered.
#[derive(Default)]
pub struct TemplateLines<'s>(Vec<Origin<'s>>);

impl<'s> TemplateLines<'s> {
    pub fn observe(prober: &Prober<'s>, chart: &RepoPath, output: &[u8], rendered: &Rendered) -> Self {
        let output = String::from_utf8_lossy(output);
        let real_lines = output.lines().collect_vec();
        let sources = prober.sources;
        let all_lines = template_files(sources).flat_map(|file| lines_to_number(sources, file)).collect_vec();
        // A comment may break a named template whose text is used within a line.
        let without_helpers = || all_lines.iter().copied().filter(|line| !is_helper(sources, line.file)).collect_vec();
        let printed_by = printing_lines(prober, &all_lines, &real_lines)
            .or_else(|| printing_lines(prober, &without_helpers(), &real_lines))
            .unwrap_or_else(|| vec![None; real_lines.len()]);
        let documents = document_templates(sources, chart, &real_lines, &printed_by);
        let origins = rendered.fields.iter().map(|field| {
            let Some(index) = field.line.checked_sub(1).filter(|&index| index < real_lines.len()) else {
                return Origin::default();
            };
            let text = real_lines[index].trim();
            let is_on_one_line = field.value.text().is_none_or(|value| text.contains(value));
            let is_literal = is_on_one_line && printed_by[index].is_some_and(|line| line.text.trim() == text);
            Origin { document: documents[index], line: printed_by[index], is_literal }
        });
        TemplateLines(origins.collect())
    }

    pub fn origin(&self, field: FieldId) -> Origin<'s> {
        self.0.get(field).copied().unwrap_or_default()
    }

    /// Whether a template spells the field, so that no value flows into it.
    pub fn spells(&self, field: FieldId) -> bool {
        self.origin(field).is_literal
    }

    /// The line of a template that printed the field.
    pub fn text_of(&self, field: FieldId) -> Option<&'s str> {
        Some(self.origin(field).line?.text)
    }
}

/// The templates of a chart and of its subcharts.
pub fn template_files(sources: &Sources) -> impl Iterator<Item = FileId> {
    let is_template = |path: &str| {
        let mut charts = path.match_indices("templates/").map(|(at, _)| &path[..at]);
        !path.ends_with(".txt") && charts.any(|chart| sources.find(&format!("{chart}Chart.yaml")).is_some())
    };
    sources.iter().filter(move |(_, source)| is_template(&source.path)).map(|(file, _)| file)
}

fn is_helper(sources: &Sources, file: FileId) -> bool {
    sources.get(file).path.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
}

/// The lines of a template above which a comment changes nothing else.
fn lines_to_number(sources: &Sources, file: FileId) -> Vec<TemplateLine<'_>> {
    let mut lines = Vec::new();
    let (mut is_in_action, mut follows_trim) = (false, false);
    for (index, (start, text)) in lines_with_offsets(&sources.get(file).text).enumerate() {
        let loses_indentation = follows_trim && text.starts_with(' ');
        if !is_in_action && !loses_indentation && STARTS_ENTRY.is_match(text) {
            lines.push(TemplateLine { file, line: index + 1, start, text });
        }
        let (last_open, last_close) = (text.rfind("{{"), text.rfind("}}"));
        if last_open != last_close {
            is_in_action = last_open > last_close;
        }
        if !text.trim().is_empty() {
            follows_trim = text.trim_end().ends_with("-}}");
        }
    }
    lines
}

/// For each line of the real rendering, which of the `numbered` lines printed it. It is `None` if the build fails.
fn printing_lines<'s>(
    prober: &Prober,
    numbered: &[TemplateLine<'s>],
    real_lines: &[&str],
) -> Option<Vec<Option<TemplateLine<'s>>>> {
    let comment_above = |(number, line): (usize, &TemplateLine)| {
        let indent = line.text.len() - line.text.trim_start().len();
        Edit::insert(line.file, line.start, format!("{:indent$}{COMMENT}{number}\n", ""))
    };
    let output = prober.render(&numbered.iter().enumerate().map(comment_above).collect_vec()).ok()?;
    let output = String::from_utf8_lossy(&output);
    let (mut lines, mut origins, mut announced) = (Vec::new(), Vec::new(), None);
    for line in output.lines() {
        match line.trim().strip_prefix(COMMENT).and_then(|number| number.parse::<usize>().ok()) {
            Some(number) => announced = numbered.get(number).copied(),
            None => {
                lines.push(line);
                origins.push(announced.take());
            }
        }
    }
    let mut printed_by = vec![None; real_lines.len()];
    for step in diff_steps(real_lines, &lines) {
        let (tag, real, other) = step.as_tag_tuple();
        for (real, other) in real.zip(other) {
            // A digest or a random value differs, but keeps its key.
            let key_of = |line: &str| line.split_once(": ").map(|(key, _)| key.to_owned());
            let has_same_key = || key_of(lines[other]).is_some_and(|key| key_of(real_lines[real]) == Some(key));
            if tag == DiffTag::Equal || has_same_key() {
                printed_by[real] = origins[other];
            }
        }
    }
    Some(printed_by)
}

/// For each line of the real rendering, the template that gave its document.
fn document_templates(
    sources: &Sources,
    chart: &RepoPath,
    real_lines: &[&str],
    printed_by: &[Option<TemplateLine>],
) -> Vec<Option<FileId>> {
    let starts = real_lines.iter().positions(|line| line.starts_with(SOURCE_COMMENT));
    let mut templates = vec![None; real_lines.len()];
    for (start, end) in starts.chain([real_lines.len()]).tuple_windows() {
        // Helm's path has the names and aliases of charts, which may not be those of their directories.
        let by_path = real_lines[start].split_once('/').and_then(|(_, path)| sources.find(&join(chart, path)));
        let mut printing_files = printed_by[start..end].iter().flatten().map(|line| line.file);
        templates[start..end].fill(by_path.or_else(|| printing_files.find(|&file| !is_helper(sources, file))));
    }
    templates
}
