//! Parses layers and charts, and keeps the files that their values came from.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};

use super::chart::{Chart, Dependency};
use super::files::{ChartFiles, LayerFile, REQUIREMENTS_FILE, SUBCHARTS_DIR, VALUES_FILE};
use super::reading::read_values;
use super::setting::Settings;
use crate::base::{RepoPath, below, problem};
use crate::blame::warning::BlameWarning;
use crate::format::yaml::Yaml;
use crate::format::{Format, FormatRegistry};
use crate::git::Repo;
use crate::render::{CHART_FILE, SourceFile};
use crate::resource::{FileContent, ParsedFile};
use crate::tree::Value;

/// An archive may hold itself, so subcharts are not followed for ever.
const MAX_CHART_DEPTH: usize = 10;

/// A file of values. An [`Origin`](super::setting::Origin) names it by its position in [`Loader::files`].
pub struct ValuesFile {
    pub source: SourceFile,
    /// The archive that holds it, if Git has that.
    pub archive: Option<RepoPath>,
    pub parsed: ParsedFile,
}

/// Reads values files, and keeps them in the order in which it was given them.
pub struct Loader<'a> {
    pub repo: &'a Repo,
    pub files: Vec<ValuesFile>,
    pub warnings: Vec<BlameWarning>,
}

impl Loader<'_> {
    /// The values of one file.
    pub fn values(&mut self, file: LayerFile) -> Result<Settings> {
        let parsed = self.parse(&file)?;
        let name = file.source.typed(self.repo);
        let values = match parsed.parsed() {
            Some(text) => read_values(text, self.files.len(), &name)?,
            None => Settings::new(),
        };
        if matches!(file.source, SourceFile::Outside(_)) && file.blob.bytes.is_empty() {
            self.warnings.push(BlameWarning::EmptyLayer { name });
        }
        self.files.push(ValuesFile { source: file.source, archive: file.archive, parsed });
        Ok(values)
    }

    /// A file that Git has is read as blame reads it. Any other is YAML, whatever its name.
    fn parse(&self, file: &LayerFile) -> Result<ParsedFile> {
        let format: Option<&'static dyn Format> = match (&file.source, &file.archive) {
            (SourceFile::InRepo(path), None) => FormatRegistry::of_repo(self.repo).of(path),
            _ => Some(&Yaml),
        };
        let parsed = ParsedFile::parse_closed(format, file.source.name(), file.blob.clone());
        let name = file.source.typed(self.repo);
        match &parsed.content {
            FileContent::Data(_) | FileContent::DataAlone => Ok(parsed),
            FileContent::Unreadable(why) => {
                Err(problem(format!("{name}:{why}"), "--layers takes Helm's values files, the chart's own first"))
            }
            FileContent::Other if format.is_none() => Err(problem(
                format!("{name} is not in a format that we read"),
                "if it is YAML, give it the attribute config-format=yaml in .gitattributes",
            )),
            FileContent::Other => Err(problem(
                format!("{name} is a symlink, or is locked"),
                "name the file that it links to, or unlock it",
            )),
        }
    }

    /// The chart that has these defaults and these other files. Without a `Chart.yaml`, it has only the defaults.
    pub fn chart(&mut self, defaults: LayerFile, files: ChartFiles) -> Result<Chart> {
        let defaults = self.values(defaults)?;
        if !files.contains_key(CHART_FILE) {
            return Ok(Chart { defaults, ..Chart::default() });
        }
        self.chart_at_depth(defaults, &files, 0)
    }

    fn chart_at_depth(&mut self, defaults: Settings, files: &ChartFiles, depth: usize) -> Result<Chart> {
        ensure!(depth <= MAX_CHART_DEPTH, "subcharts nest deeper than the limit of {MAX_CHART_DEPTH} levels");
        let metadata = self.first_document(files, CHART_FILE)?.ok_or_else(|| anyhow!("it has no {CHART_FILE}"))?;
        let requirements = self.first_document(files, REQUIREMENTS_FILE)?;
        let listed = requirements.iter().chain([&metadata]).find_map(|file| file.get("dependencies")?.as_list());
        Ok(Chart {
            name: metadata.text_at(&["name"]).unwrap_or("").into(),
            version: metadata.text_at(&["version"]).unwrap_or("").to_owned(),
            defaults,
            dependencies: listed.map(|items| items.iter().map(Dependency::of).collect()),
            subcharts: self.subcharts(files, depth + 1),
        })
    }

    fn first_document(&self, files: &ChartFiles, name: &str) -> Result<Option<Value>> {
        let Some(file) = files.get(name) else { return Ok(None) };
        Ok(self.parse(file)?.documents.into_iter().next())
    }

    /// The subcharts among a chart's files. One that cannot be read is left out, with a warning.
    fn subcharts(&mut self, files: &ChartFiles, depth: usize) -> Vec<Chart> {
        let mut found = BTreeMap::<&str, Result<ChartFiles>>::new();
        for (path, file) in files {
            let Some(subchart_path) = below(SUBCHARTS_DIR, path) else { continue };
            let Some((dir, path_in_subchart)) = subchart_path.split_once('/') else {
                found.insert(subchart_path, file.unpack().context("it is not a packaged chart"));
                continue;
            };
            if let Ok(own_files) = found.entry(dir).or_insert_with(|| Ok(ChartFiles::new())) {
                own_files.insert(path_in_subchart.to_owned(), file.clone());
            }
        }
        let mut subcharts = Vec::new();
        for (name, own_files) in found {
            match own_files.and_then(|own_files| self.subchart(own_files, depth)) {
                Ok(subchart) => subcharts.push(subchart),
                Err(error) => {
                    let (name, why) = (name.to_owned(), format!("{error:#}"));
                    self.warnings.push(BlameWarning::UnreadSubchart { name, why });
                }
            }
        }
        subcharts
    }

    fn subchart(&mut self, mut files: ChartFiles, depth: usize) -> Result<Chart> {
        let defaults = files.remove(VALUES_FILE).map(|file| self.values(file)).transpose()?;
        self.chart_at_depth(defaults.unwrap_or_default(), &files, depth)
    }
}
