//! Ranges of commits and their dates. Each question about many commits costs one process, not one for each commit.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use rayon::prelude::*;

use super::objects::{FileChange, TreeEntry};
use super::repo::Repo;
use crate::base::{FileMode, Oid};

/// How many pairs of commits one process is given.
const PAIRS_PER_PROCESS: usize = 512;

/// The commits that any of the `tips` reaches, and none of the `excluded` does.
#[derive(Clone, Default)]
pub struct CommitRange {
    pub tips: Vec<Oid>,
    pub excluded: Vec<Oid>,
    /// What Git had to say, as that a reflog does not go back far enough.
    pub warnings: Vec<String>,
}

/// A commit with its parents and its committer's time.
pub struct DatedCommit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    pub time: Timestamp,
}

impl Repo {
    /// The time that Git makes of a text such as `last tuesday`. It is `None` if Git can read no part of it.
    pub fn read_date(&self, text: &str) -> Result<Option<Timestamp>> {
        // `git rev-parse --since` would give the present for such a text.
        let setting = format!("unit.date={text}");
        let output = self.git().args(["-c", &setting, "config", "--type=expiry-date", "unit.date"]).output()?;
        let seconds = String::from_utf8_lossy(&output.stdout).trim().parse().ok();
        Ok(seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()))
    }

    /// The commits that a word such as `main`, `v1..v2` or `HEAD^!` stands for in `git log`, if it stands for any.
    pub fn try_range(&self, word: &str) -> Result<Option<CommitRange>> {
        let output = self.git().args(["rev-parse", "--revs-only", "--end-of-options", word, "--"]).output()?;
        if !output.status.success() {
            return Ok(None);
        }
        let mut range = CommitRange::default();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let Some(commit) = self.try_commit(line.trim_start_matches('^'))? else { return Ok(None) };
            if line.starts_with('^') { range.excluded.push(commit) } else { range.tips.push(commit) }
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        range.warnings = messages.lines().map(|line| line.trim_start_matches("warning: ").to_owned()).collect();
        Ok((!range.tips.is_empty()).then_some(range))
    }

    /// The commits of a range, newest first, and each before its parents.
    pub fn commits_in(&self, range: &CommitRange) -> Result<Vec<DatedCommit>> {
        let excluded = range.excluded.iter().map(|commit| format!("^{commit}"));
        self.dated_commits(&["--date-order"], range.tips.iter().map(Oid::to_string).chain(excluded))
    }

    /// `tip`, its first parent, and so on, up to `limit` commits.
    pub fn first_parents(&self, tip: Oid, limit: usize) -> Result<Vec<DatedCommit>> {
        self.dated_commits(&["--first-parent", &format!("--max-count={limit}")], [tip.to_string()].into_iter())
    }

    fn dated_commits(&self, options: &[&str], revisions: impl Iterator<Item = String>) -> Result<Vec<DatedCommit>> {
        let git = self.git().args(["rev-list", "--timestamp", "--parents"]).args(options).args(revisions).arg("--");
        let parse_line = |line: &str| {
            let (seconds, ids) = line.split_once(' ')?;
            let time = seconds.parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
            let mut ids = ids.split(' ').filter_map(Oid::from_hex);
            Some(DatedCommit { id: ids.next()?, parents: ids.collect(), time: time.unwrap_or(Timestamp::UNIX_EPOCH) })
        };
        Ok(git.env("GIT_FLUSH", "0").text()?.lines().filter_map(parse_line).collect())
    }

    /// A best common ancestor of each pair of commits, if they have one.
    pub fn merge_base_of_each(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Option<Oid>>> {
        in_batches(pairs, |pairs| {
            // For `A...B`, Git prints B, then A, and then `^` before each merge base.
            let ranges = pairs.iter().map(|(one, other)| format!("{one}...{other}"));
            let text = self.git().arg("rev-parse").args(ranges).text()?;
            let mut lines = text.lines().peekable();
            let mut bases = Vec::new();
            while lines.nth(1).is_some() {
                let all = lines.peeking_take_while(|line| line.starts_with('^')).collect_vec();
                bases.push(all.first().and_then(|line| Oid::from_hex(&line[1..])));
            }
            Ok(bases)
        })
    }

    /// The files that differ between the old and the new commit of each pair. `None` stands for an empty tree.
    pub fn changes_of_each(&self, pairs: &[(Option<Oid>, Oid)]) -> Result<Vec<Vec<FileChange>>> {
        let lines = pairs.iter().filter_map(|(old, new)| Some(format!("{new} {}\n", (*old)?))).collect_vec();
        let mut compared = in_batches(&lines, |lines| self.diff_trees(lines.concat()))?.into_iter();
        let changes_of = |(old, new): &(Option<Oid>, Oid)| match old {
            Some(_) => compared.next().context("Git has left out a commit"),
            None => self.changes(None, Some(*new), ""),
        };
        pairs.iter().map(changes_of).collect()
    }

    fn diff_trees(&self, lines: String) -> Result<Vec<Vec<FileChange>>> {
        let diff = ["diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--no-abbrev", "--no-renames"];
        let mut records = self.git().env("GIT_FLUSH", "0").args(diff).input(lines).records()?.into_iter();
        let entry =
            |mode: &str, id: &str| Some(TreeEntry { mode: FileMode::from_octal(mode)?, oid: Oid::from_hex(id)? });
        let mut all: Vec<Vec<FileChange>> = Vec::new();
        while let Some(record) = records.next() {
            // A record is a commit's id, or `:OLD_MODE MODE OLD_BLOB BLOB STATUS` with a path in the next record.
            match (record.trim_start_matches(':').split(' ').collect_tuple(), all.last_mut()) {
                (Some((old_mode, mode, old_id, id, _)), Some(changes)) => {
                    let (old, new) = (entry(old_mode, old_id), entry(mode, id));
                    changes.extend(records.next().map(|path| FileChange { path, old, new }));
                }
                _ => all.push(Vec::new()),
            }
        }
        Ok(all)
    }
}

/// Gets one answer for each question, from processes that run side by side.
fn in_batches<Q: Sync, A: Send>(questions: &[Q], ask: impl Fn(&[Q]) -> Result<Vec<A>> + Sync) -> Result<Vec<A>> {
    let batches: Vec<Vec<A>> = questions.par_chunks(PAIRS_PER_PROCESS).map(&ask).collect::<Result<_>>()?;
    let answers = batches.into_iter().flatten().collect_vec();
    ensure!(answers.len() == questions.len(), "Git answered for {} of {} commits", answers.len(), questions.len());
    Ok(answers)
}
