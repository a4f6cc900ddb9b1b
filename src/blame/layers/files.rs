//! Finds the bytes of layers and of a chart's files: in a revision, on the disk, in a pipe or in an archive.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;

use crate::base::{Blob, RepoPath, below, join, parents, problem};
use crate::format::MAX_FILE_BYTES;
use crate::git::{Repo, RepoView};
use crate::render::{CHART_FILE, SourceFile};

/// The file in which charts of `apiVersion: v1` list their dependencies.
pub const REQUIREMENTS_FILE: &str = "requirements.yaml";
pub const VALUES_FILE: &str = "values.yaml";
pub const SUBCHARTS_DIR: &str = "charts";
pub const ARCHIVE_SUFFIX: &str = ".tgz";
/// The name that stands for standard input, as it does for Helm.
const STANDARD_INPUT: &str = "-";
/// Helm's own limit on the size of an unpacked chart.
const MAX_UNPACKED_BYTES: u64 = 100 << 20;

/// A file that has been read.
#[derive(Clone)]
pub struct LayerFile {
    pub source: SourceFile,
    pub blob: Blob,
    /// The archive that holds it, if Git has that.
    pub archive: Option<RepoPath>,
}

/// The files of a chart that say something about values, by their paths from its directory.
pub type ChartFiles = BTreeMap<String, LayerFile>;

impl LayerFile {
    /// Reads a file as the user named it. One that Git has is read from the view.
    pub fn read(repo: &Repo, view: &RepoView, typed: &str) -> Result<LayerFile> {
        if typed == STANDARD_INPUT {
            return LayerFile::from_reader(SourceFile::Outside(typed.to_owned()), io::stdin());
        }
        let Ok(path) = repo.path_of(typed) else {
            return LayerFile::from_disk(SourceFile::Outside(typed.to_owned()), Path::new(typed));
        };
        if let Some(blob) = repo.files(view, &[&path], |found| found == &*path)?.remove(&*path) {
            return Ok(LayerFile { source: SourceFile::InRepo(path), blob, archive: None });
        }
        if matches!(view, RepoView::WorkTree { .. }) && Path::new(typed).is_file() {
            return LayerFile::from_disk(SourceFile::Ignored(path), Path::new(typed));
        }
        let cause = format!("{} is not a file in this revision", repo.relative_path(&path));
        Err(problem(cause, "--layers takes Helm's values files, the chart's own first"))
    }

    fn from_disk(source: SourceFile, path: &Path) -> Result<LayerFile> {
        let file = File::open(path).with_context(|| format!("cannot read {}", source.name()))?;
        LayerFile::from_reader(source, file)
    }

    fn from_reader(source: SourceFile, reader: impl Read) -> Result<LayerFile> {
        let mut bytes = Vec::new();
        // One byte past the limit is enough for the parser to refuse the file.
        let mut reader = reader.take(MAX_FILE_BYTES as u64 + 1);
        reader.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", source.name()))?;
        Ok(LayerFile { source, blob: Blob::file(bytes), archive: None })
    }

    /// The files of the chart whose `values.yaml` this is. There are none if it is any other file.
    pub fn chart_files(&self, repo: &Repo, view: &RepoView) -> Result<ChartFiles> {
        let name = self.source.name();
        if Path::new(name).file_name() != Some(VALUES_FILE.as_ref()) {
            return Ok(ChartFiles::new());
        }
        let dir = parents(name).next().unwrap_or("");
        let mut files = ChartFiles::new();
        if let SourceFile::Outside(_) = self.source {
            add_from_disk(&mut files, Path::new(dir), |path| SourceFile::Outside(join(dir, path)))?;
            return Ok(files);
        }
        let paths = [CHART_FILE, REQUIREMENTS_FILE, SUBCHARTS_DIR].map(|name| join(dir, name));
        let is_wanted = |path: &str| below(dir, path).is_some_and(is_about_values);
        for (path, blob) in repo.files(view, &paths.each_ref().map(String::as_str), is_wanted)? {
            let path_in_chart = below(dir, &path).unwrap_or(&path).to_owned();
            let source = SourceFile::InRepo(RepoPath::new(path));
            files.insert(path_in_chart, LayerFile { source, blob, archive: None });
        }
        if let (RepoView::WorkTree { .. }, Some(root)) = (view, &repo.root) {
            add_from_disk(&mut files, &root.join(dir), |path| SourceFile::Ignored(RepoPath::new(join(dir, path))))?;
        }
        Ok(files)
    }

    /// The files of the chart that this file is the archive of.
    pub fn unpack(&self) -> Result<ChartFiles> {
        let archive = match &self.source {
            SourceFile::InRepo(path) => self.archive.clone().or(Some(path.clone())),
            _ => None,
        };
        let mut files = ChartFiles::new();
        let mut tar = tar::Archive::new(GzDecoder::new(&*self.blob.bytes).take(MAX_UNPACKED_BYTES));
        for entry in tar.entries()? {
            let entry = entry?;
            let path = entry.path()?.to_string_lossy().into_owned();
            // All files of an archive are in one directory, which is named for the chart.
            let path_in_chart = path.split_once('/').map_or("", |(_, rest)| rest);
            if entry.header().entry_type().is_file() && is_about_values(path_in_chart) {
                let name = join(self.source.name(), &path);
                let source = match self.source {
                    SourceFile::InRepo(_) => SourceFile::InRepo(RepoPath::new(name)),
                    SourceFile::Ignored(_) => SourceFile::Ignored(RepoPath::new(name)),
                    SourceFile::Outside(_) => SourceFile::Outside(name),
                };
                let file = LayerFile { archive: archive.clone(), ..LayerFile::from_reader(source, entry)? };
                files.insert(path_in_chart.to_owned(), file);
            }
        }
        ensure!(tar.into_inner().limit() > 0, "it unpacks to more than {} MiB", MAX_UNPACKED_BYTES >> 20);
        Ok(files)
    }
}

/// Adds those files of the chart in `dir` that `files` lacks. `source_of` is given their paths from there.
fn add_from_disk(files: &mut ChartFiles, dir: &Path, source_of: impl Fn(&str) -> SourceFile) -> Result<()> {
    if !dir.join(CHART_FILE).is_file() {
        return Ok(());
    }
    let mut walk = ignore::WalkBuilder::new(dir.join(SUBCHARTS_DIR));
    let in_subcharts = walk.standard_filters(false).follow_links(true).build().flatten().map(|entry| entry.into_path());
    for full_path in in_subcharts.chain([CHART_FILE, REQUIREMENTS_FILE].map(|name| dir.join(name))) {
        let Some(path) = full_path.strip_prefix(dir)?.to_str() else { continue };
        if is_about_values(path) && !files.contains_key(path) && full_path.is_file() {
            files.insert(path.to_owned(), LayerFile::from_disk(source_of(path), &full_path)?);
        }
    }
    Ok(())
}

/// Whether the file at this path from a chart's directory bears on its values.
fn is_about_values(path: &str) -> bool {
    let Some(subchart_path) = below(SUBCHARTS_DIR, path) else {
        return [CHART_FILE, REQUIREMENTS_FILE, VALUES_FILE].contains(&path);
    };
    match subchart_path.split_once('/') {
        _ if subchart_path.starts_with(['_', '.']) => false,
        Some((_, path_in_subchart)) => is_about_values(path_in_subchart),
        None => subchart_path.ends_with(ARCHIVE_SUFFIX),
    }
}
