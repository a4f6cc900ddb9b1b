//! A unit as a whole: read from a state of the repository, and turned back into files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::base::{BASE_DIR, Base};
use super::branch::{MergeBase, NestedPin, UpstreamBranch, is_on_branch, upstream_branch_name};
use super::exclusions::AddressSet;
use super::own_files::{DIGESTS, MUTATIONS, UNITFILE, is_own_file, owner_of, relative_to};
use super::pins::Pin;
use super::provenance::{Coverage, FieldProvenance, RecordIndex, UnitProvenance};
use super::record::{MutationSource, Record};
use super::rewrite::Rewrite;
use super::rewriting::{rewrite_base, with_edits_that_rewrites_make};
use super::stored;
use super::transition::{FlagIntent, Transition};
use super::unitfile::{Unitfile, Upstream};
use super::withheld::listed;
use crate::base::{Blob, ContentDigest, Oid, RecordName, RepoPath, UnitPath, below, join, parents, problem, shown};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Files, Snapshot};

/// A directory's content, with its Unitfile, its base and its records.
#[derive(Clone, Default)]
pub struct Unit {
    pub dir: RepoPath,
    /// A unit without that file has the default one.
    pub unitfile: Unitfile,
    /// On a variant branch, this is the merge base, which is not stored.
    pub base: Option<Base>,
    /// The upstream, if the unit is a variant branch.
    pub branch: Option<UpstreamBranch>,
    /// They are ordered from the oldest to the newest.
    pub records: Vec<Record>,
    pub content: Snapshot,
    /// Its own files and those of units inside it, as they were read.
    own: Files,
    /// The Unitfiles of the directories inside it.
    nested: Vec<(UnitPath, Unitfile)>,
    /// On a branch, the records of the directories inside it that have no base.
    nested_records: BTreeMap<UnitPath, Vec<Record>>,
    /// On a variant branch, the pins of its directories. `unitfile` lists them too, and one that it loses is lifted.
    nested_pins: Vec<NestedPin>,
    /// The paths of the records that came with the merge base. Their flags are upstream's own.
    inherited_records: BTreeSet<String>,
}

impl Unit {
    /// A unit that has no files yet.
    pub fn empty(dir: &RepoPath) -> Unit {
        Unit { dir: dir.clone(), ..Unit::default() }
    }

    /// Reads the unit in `dir`. It is an error if its own files are damaged, or of a newer format.
    pub fn load(repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<Unit> {
        let mut unit = Unit::from_files(repo, view, dir, repo.files(view, &[dir], |_| true)?)?;
        if unit.branch.is_some() {
            unit.list_nested_pins();
        }
        Ok(unit)
    }

    /// Adds the pins of a variant branch's directories to those of its Unitfile.
    pub fn list_nested_pins(&mut self) {
        let base = self.base_snapshot();
        for (inner, unitfile) in self.nested.iter().filter(|(inner, _)| !self.own.contains_key(&join(inner, DIGESTS))) {
            let pins = unitfile.pins.iter().filter_map(|pin| NestedPin::new(inner, pin, &[&self.content, &base]));
            self.nested_pins.extend(pins);
        }
        self.unitfile.pins.extend(self.nested_pins.iter().map(|nested| nested.from_root.clone()));
    }

    /// As [`Unit::load`], from `files` that go by their paths from the root. They need not include all of the content.
    pub fn from_files(repo: &Repo, view: &RepoView, dir: &RepoPath, files: Files) -> Result<Unit> {
        let mut unit = Unit::as_stored(repo, view, dir, files)?;
        let Some(name) = unit.unitfile.upstream_branch.clone().filter(|_| !unit.content.files.is_empty()) else {
            return Ok(unit);
        };
        // A view may be of the index, or of a tree that is about to be committed.
        let commit = view.commit().map(|id| repo.try_commit(&id.to_string())).transpose()?.flatten();
        if let Some(head) = commit.map_or_else(|| repo.head(), |commit| Ok(Some(commit)))? {
            // A file without fields is read only if the content has it too, or if a change to it is withheld.
            let withheld = listed(&unit.records).into_iter().map(|change| change.resource);
            let others: BTreeSet<String> = unit.content.files.keys().map(ToString::to_string).chain(withheld).collect();
            let wanted = |path: &str| others.contains(path) || FormatRegistry::of_repo(repo).of(path).is_some();
            let branch = UpstreamBranch { tip: repo.branch_tip(&name)?, name, base: None };
            unit.read_nested_records()?;
            unit.follow_branch(repo, head, branch, &wanted)?;
        }
        Ok(unit)
    }

    /// Makes it the variant of `branch` that the commit `head` is, with the `wanted` files of the merge base as its base.
    pub fn follow_branch(
        &mut self,
        repo: &Repo,
        head: Oid,
        mut branch: UpstreamBranch,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<&UpstreamBranch> {
        let (tip, recorded) = (branch.tip.as_ref().map(|tip| tip.commit), branch.last_recorded(&self.records));
        let merge_base = MergeBase::with_upstream(repo, &[head], &branch.name, tip, recorded)?;
        branch.base = merge_base.commits.first().copied();
        if let Some(commit) = branch.base {
            self.base = Some(merge_base.read(wanted, &self.content)?);
            self.inherited_records = self.records_in(repo, commit, &branch.name)?;
        }
        Ok(self.branch.insert(branch))
    }

    /// The paths of those of its records that a commit of the branch `upstream` has too.
    fn records_in(&self, repo: &Repo, commit: Oid, upstream: &str) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        for dir in self.nested_records.keys().map(|dir| &**dir).chain([""]) {
            paths.extend(repo.list(commit, &join(dir, MUTATIONS))?.into_keys());
        }
        // A plain merge of the variant may have brought the variant's records there.
        if !paths.is_empty() && upstream_branch_name(repo, &RepoView::Commit(commit))?.as_deref() == Some(upstream) {
            paths.clear();
        }
        Ok(paths)
    }

    /// Lets the records of the directories inside it count. Those that go with a stored base speak of that one alone.
    pub fn read_nested_records(&mut self) -> Result<()> {
        for (path, blob) in &self.own {
            let Some(dir) = owner_of(path).filter(|dir| !dir.is_empty()) else { continue };
            let is_record = below(&join(dir, MUTATIONS), path).is_some_and(|name| !name.starts_with('.'));
            if is_record && !self.own.contains_key(&join(dir, DIGESTS)) && !Record::is_locked(path, blob) {
                stored::check_version(path, &blob.bytes)?;
                self.nested_records.entry(UnitPath::new(dir)).or_default().push(Record::read(path, blob.clone())?);
            }
        }
        Ok(())
    }

    /// As [`Unit::from_files`], but no history is read, so a variant branch gets no base.
    pub fn as_stored(repo: &Repo, view: &RepoView, dir: &RepoPath, files: Files) -> Result<Unit> {
        let (own, content): (Files, Files) =
            relative_to(dir, files).into_iter().partition(|(path, _)| is_own_file(path));
        let mut unit =
            Unit { content: Snapshot::parse(content, FormatRegistry::of_dir(repo, dir)), ..Unit::empty(dir) };
        for (path, blob) in own.iter().filter(|(path, _)| !path.contains(MUTATIONS) && path.ends_with(UNITFILE)) {
            match (owner_of(path).unwrap_or(""), Unitfile::of_blob(&join(dir, path), blob)?) {
                ("", unitfile) => unit.unitfile = unitfile,
                (inner, unitfile) => unit.nested.push((UnitPath::new(inner), unitfile)),
            }
        }
        stored_files(&own).try_for_each(|(path, blob)| stored::check_version(&join(dir, path), &blob.bytes))?;
        let (base, records) = read_stored(repo, dir, &own, &unit.content)
            .map_err(|cause| damaged(repo, view, dir, &cause.to_string()))?;
        unit.records = records;
        if let Some((as_taken, rewrites)) = base {
            let mut base = if rewrites.is_empty() { as_taken } else { rewrite_base(&as_taken, &rewrites)?.0 };
            if rewrites != unit.unitfile.rewrite {
                base = with_edits_that_rewrites_make(&base, &unit.content, &unit.unitfile.rewrite, &unit.records);
            }
            unit.base = Some(base);
        }
        unit.records.sort_by(|one, other| (one.sequence, &one.name).cmp(&(other.sequence, &other.name)));
        // A plain merge has brought a variant's files to its upstream, where they mean nothing.
        if unit.unitfile.upstream_branch.as_ref().is_some_and(|name| is_on_branch(repo, view, name)) {
            unit.unitfile = unit.unitfile.with_branch_settings_of(&Unitfile::default());
            unit.records.clear();
        }
        Ok(Unit { own, ..unit })
    }

    /// Whether its directory has any file.
    pub fn exists(&self) -> bool {
        !self.own.is_empty() || !self.content.files.is_empty()
    }

    /// If a file belongs to a unit inside this one that has a base of its own, that unit's directory.
    pub fn inner_unit(&self, file: &UnitPath) -> Option<RepoPath> {
        parents(file)
            .find(|dir| !dir.is_empty() && self.own.contains_key(&join(dir, DIGESTS)))
            .map(|dir| self.dir.join(&UnitPath::new(dir)))
    }

    /// The files of its base. There are none if it has no base.
    pub fn base_snapshot(&self) -> Snapshot {
        self.base.as_ref().map(|base| base.snapshot.clone()).unwrap_or_default()
    }

    /// Whether its Unitfile has other rewrites than its base was taken through. The next upgrade applies the difference.
    pub fn has_changed_rewrites(&self) -> bool {
        self.branch.is_none() && self.base.as_ref().is_some_and(|base| base.rewrites() != self.unitfile.rewrite)
    }

    /// A warning if its rewrites have changed, which says so or names the one that fails.
    pub fn rewrite_warning(&self) -> Option<String> {
        let (base, dir) = (self.base.as_ref().filter(|_| self.has_changed_rewrites())?, shown(&self.dir));
        Some(match rewrite_base(base, &self.unitfile.rewrite) {
            Ok(_) => format!("the rewrites of {dir} have changed; the next `git unit upgrade {dir}` applies them"),
            Err(error) => format!("in {dir}, {error:#}"),
        })
    }

    /// Fails if its Unitfile is locked, so that its upstream, its pins and its triggers are unknown.
    pub fn require_unlocked(&self) -> Result<()> {
        match self.own.get(UNITFILE) {
            Some(blob) if blob.is_locked => Err(Unitfile::locked_error(&join(&self.dir, UNITFILE))),
            _ => Ok(()),
        }
    }

    /// Its base, or an error that says how to get one.
    pub fn require_base(&self) -> Result<&Base> {
        self.require_unlocked()?;
        let dir = shown(&self.dir);
        self.base.as_ref().ok_or_else(|| {
            if let Some(branch) = &self.branch {
                return branch.missing_base();
            }
            let missing = if self.unitfile.upstream.is_some() { "base in .mutations" } else { "upstream" };
            let hint = format!("if it is a copy of another directory, run `git unit init {dir} --upstream SRC`");
            problem(format!("{dir} has no {missing}"), hint)
        })
    }

    /// What its Unitfiles and records say, for a snapshot in which the unit lies at `dir`.
    pub fn record_indexes(&self, dir: &str) -> Vec<RecordIndex> {
        let index = |inner: &str, pins: &[Pin], records: &[Record]| {
            let is_inherited =
                |record: &&Record| self.inherited_records.contains(&join(&join(inner, MUTATIONS), &record.name));
            RecordIndex::new(&join(dir, inner), pins, records.iter().filter(|record| !is_inherited(record)))
        };
        let mut own = index("", &self.unitfile.pins, &self.records);
        if let Some(released) = self.base.as_ref().and_then(|base| base.log.as_ref()?.released.as_ref()) {
            own.add(released);
        }
        own.has_base = self.base.is_some();
        own.eligible = AddressSet::of(&self.unitfile.eligible);
        let with_pins = self.nested.iter().map(|(inner, unitfile)| index(inner, &unitfile.pins, &[]));
        let with_records = self.nested_records.iter().map(|(inner, records)| index(inner, &[], records));
        std::iter::once(own).chain(with_pins).chain(with_records).collect()
    }

    /// The source and the flag of every field.
    pub fn provenance(&self) -> UnitProvenance {
        self.provenance_with(Coverage::AllFields)
    }

    /// The same for a caller that needs no lines, which takes less memory.
    pub fn provenance_without_offsets(&self) -> UnitProvenance {
        self.provenance_with(Coverage::AllFieldsWithoutOffsets)
    }

    /// A quicker provenance, good only for finding the overrides.
    pub fn overrides(&self) -> UnitProvenance {
        self.provenance_with(Coverage::Overrides)
    }

    fn provenance_with(&self, coverage: Coverage) -> UnitProvenance {
        UnitProvenance::assess_with(&self.content, self.base.as_ref(), self.record_indexes(""), coverage)
    }

    /// The flags for imports, links and triggers, which give way only to hand edits and pins. Without a base, a hand
    /// edit is one that replaced what a command wrote.
    pub fn hand_edits(&self) -> UnitProvenance {
        let mut provenance = self.provenance();
        for resource in &mut provenance.resources {
            for FieldProvenance { field, origin, .. } in &mut resource.fields {
                let is_known = self.base.is_some()
                    || provenance.record_indexes.iter().any(|index| index.knows(&resource.lineage.id, field));
                origin.protected &= origin.source == MutationSource::Update && is_known;
            }
        }
        provenance
    }

    /// The record of this name, if it still has it.
    pub fn record(&self, name: Option<&RecordName>) -> Option<&Record> {
        self.records.iter().find(|record| Some(&record.name) == name)
    }

    /// The source of what equals its base.
    pub fn base_source(&self) -> MutationSource {
        match (&self.branch, &self.unitfile.upstream) {
            (Some(_), _) => MutationSource::Merge,
            (None, Some(_)) => MutationSource::Upgrade,
            (None, None) => MutationSource::External,
        }
    }

    /// Its upstream directory, or its upstream branch.
    pub fn upstream(&self) -> Option<Upstream> {
        self.branch.as_ref().map(UpstreamBranch::as_upstream).or_else(|| self.unitfile.upstream.clone())
    }

    /// The unit with its first base. The rewrites of that base become the Unitfile's.
    pub fn with_first_base(&self, base: Base, record: Record, upstream: Option<Upstream>) -> Result<Unit> {
        // Earlier records go by other ids, and spoke of a unit in which everything was a hand edit.
        let records =
            vec![Record { first: true, base: Some(base.digest()?), upstream: upstream.clone(), ..record }.seal()?];
        let rewrites = base.rewrites().to_vec();
        let mut unit = Unit { base: Some(base), records, ..self.clone() };
        if !rewrites.is_empty() {
            unit.unitfile.rewrite = rewrites;
        }
        unit.unitfile.upstream = upstream;
        Ok(unit)
    }

    /// The unit with other content, and a record of the difference.
    pub fn with_mutation(&self, content: Snapshot, mut record: Record, intent: FlagIntent) -> Result<Unit> {
        let before = self.provenance_with(Coverage::Differences { also: &[] });
        let transition = Transition::new(&before, &self.content, &content);
        let mut unit = Unit { content, ..self.clone() };
        transition.rename_addresses(&mut unit.unitfile);
        let after = unit.provenance_with(Coverage::Differences { also: &transition.positions() });
        transition.account(&after, intent, &mut record);
        unit.records.push(record.seal()?);
        Ok(unit)
    }

    /// Fails if any unit's own file is of a newer format. `files` go by their paths from the root.
    pub fn refuse_newer_format(files: &Files) -> Result<()> {
        let mut own = files.iter().filter(|(path, _)| is_own_file(path) && !path.contains(BASE_DIR));
        own.try_for_each(|(path, blob)| stored::check_version(path, &blob.bytes))
    }

    /// All the files that it is to have, by their paths from the root.
    pub fn files(&self) -> Result<Files> {
        self.require_unlocked()?;
        let mut files = self.content.blobs();
        // The base and the records are written afresh below. Its other own files stay as they were read.
        let is_rewritten = |path: &str| below(MUTATIONS, path).is_some_and(|name| !name.starts_with('.'));
        files.extend(
            self.own.iter().filter(|(path, _)| !is_rewritten(path)).map(|(path, blob)| (path.clone(), blob.clone())),
        );
        let locked_records = stored_files(&self.own).filter(|(path, blob)| Record::is_locked(path, blob));
        files.extend(locked_records.map(|(path, blob)| (path.clone(), blob.clone())));
        let stored_base = self.base.as_ref().filter(|_| self.branch.is_none());
        for (path, blob) in stored_base.map(Base::write).transpose()?.unwrap_or_default() {
            files.entry(path).or_insert(blob);
        }
        // The digests list the resources as they are read today, which an attribute can change. Only a mutation that
        // records the new digests may write them.
        if let Some(stored) = self.own.get(DIGESTS)
            && let Some(digests) = files.get_mut(DIGESTS)
        {
            let digest = Some(ContentDigest::of(&digests.bytes));
            if !self.records.iter().any(|record| record.base == digest) {
                *digests = stored.clone();
            }
        }
        files.extend(
            self.records.iter().filter_map(|record| Some((join(MUTATIONS, &record.name), record.blob.clone()?))),
        );
        let mut unitfile = self.unitfile.clone();
        for NestedPin { dir, as_written, from_root } in &self.nested_pins {
            if let Some(position) = unitfile.pins.iter().rposition(|pin| pin == from_root) {
                unitfile.pins.remove(position);
            } else if let Some(blob) = files.get_mut(&join(dir, UNITFILE)) {
                let mut nested = Unitfile::read(&join(dir, UNITFILE), &blob.bytes)?;
                nested.pins.retain(|pin| pin != as_written);
                *blob = nested.write(Some(blob))?;
            }
        }
        if self.own.contains_key(UNITFILE) || unitfile != Unitfile::default() {
            files.insert(UNITFILE.to_owned(), unitfile.write(self.own.get(UNITFILE))?);
        }
        Ok(files.into_iter().map(|(path, blob)| (join(&self.dir, &path), blob)).collect())
    }

    /// Its files as they were read, by their paths from the root.
    pub fn files_as_read(&self) -> Files {
        self.content
            .blobs()
            .into_iter()
            .chain(self.own.clone())
            .map(|(path, blob)| (join(&self.dir, &path), blob))
            .collect()
    }
}

/// The digests and the records among a unit's own files.
fn stored_files(own: &Files) -> impl Iterator<Item = (&String, &Blob)> {
    own.iter().filter(|(path, _)| {
        below(MUTATIONS, path).is_some_and(|name| !name.starts_with('.')) && !path.starts_with(BASE_DIR)
    })
}

/// Upstream's own files, and the rewrites that they were taken through.
type StoredBase = (Base, Vec<Rewrite>);

/// Reads the base and the records, and checks that they belong together. An error names the damage.
fn read_stored(
    repo: &Repo,
    dir: &RepoPath,
    own: &Files,
    content: &Snapshot,
) -> Result<(Option<StoredBase>, Vec<Record>)> {
    let records = stored_files(own).filter(|(path, blob)| *path != DIGESTS && !Record::is_locked(path, blob));
    let records: Vec<Record> =
        records.map(|(path, blob)| Record::read(&join(dir, path), blob.clone())).collect::<Result<_>>()?;
    let base = Base::read(repo, dir, own, content)?;
    match own.get(DIGESTS).map(|blob| ContentDigest::of(&blob.bytes)) {
        None if records.iter().any(|record| record.first) => bail!("{} is missing", join(dir, DIGESTS)),
        // The record that wrote the base is needed: it lists what is withheld, and which overrides equal the base.
        digest @ Some(_) if !records.iter().any(|record| record.base == digest) => {
            bail!("{} was changed, or the record that wrote it is missing", join(dir, DIGESTS))
        }
        _ => Ok((base, records)),
    }
}

/// The error for damage under `.mutations`, with the newest commit that has the folder whole.
fn damaged(repo: &Repo, view: &RepoView, dir: &RepoPath, cause: &str) -> anyhow::Error {
    let folder = join(dir, MUTATIONS);
    let is_whole = |commit: &Oid| {
        let own = repo.files(&RepoView::Commit(*commit), &[&folder], |_| true).map(|files| relative_to(dir, files));
        own.is_ok_and(|own| matches!(read_stored(repo, dir, &own, &Snapshot::default()), Ok((Some(_), _))))
    };
    let tip = view.commit().or_else(|| repo.head().ok().flatten());
    let recent = tip.and_then(|tip| repo.commits_touching(tip, &[], &folder, Some(20)).ok()).unwrap_or_default();
    let source = recent.into_iter().find(is_whole).map_or("COMMIT".to_owned(), |commit| commit.short());
    let hint = format!(
        "only `git unit` may write there; run `git restore --source={source} --staged --worktree -- {}` and commit",
        repo.relative_path(&folder)
    );
    problem(format!("{} is damaged: {cause}", shown(dir)), hint)
}
