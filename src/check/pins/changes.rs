//! What differs under a unit's pins between two states, and how one version of upstream compares with that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::base::{Blob, ContentDigest, UnitPath};
use crate::merge::moved_files;
use crate::resource::{Field, FieldPath, Masking, ParsedFile, Resource, ResourceRef, Snapshot, fields};
use crate::tree::Value;
use crate::unit::{Pin, Pins, Record, UnitProvenance};

/// Two states of some of a unit's files, with all that tells which pins are on them.
pub struct Comparison<'a> {
    pub old: &'a Snapshot,
    pub new: &'a Snapshot,
    pub pins: &'a Pins,
    /// That of the whole unit in its new state.
    pub provenance: &'a UnitProvenance,
    pub takes: &'a [Take],
}

/// A record of `git unit take` that came with the new state. What it wrote was asked for.
pub struct Take {
    pub record: Record,
    /// The checked unit's directory, from that of the unit which has the record.
    pub dir: UnitPath,
}

/// A pinned field that has changed, or a pinned file without fields.
pub struct PinnedChange {
    pub pin: Arc<Pin>,
    pub address: String,
    pub file: UnitPath,
    pub line: usize,
    pub column: usize,
    pub is_deletion: bool,
}

/// What one version of upstream has at the place of a [`PinnedChange`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UpstreamHas {
    /// What the change wrote. If the change deleted a field, upstream lacks it too.
    New,
    /// What was there before the change.
    Old,
    Other,
    /// It lacks the whole resource or file.
    Nothing,
}

/// The pinned changes of one [`Comparison`].
pub struct PinnedChanges<'a> {
    old: &'a Snapshot,
    new: &'a Snapshot,
    resources: Vec<ChangedResource<'a>>,
    files: Vec<ChangedFile<'a>>,
    /// One for each field of the `resources`, and then one for each of the `files`.
    pub all: Vec<PinnedChange>,
}

struct ChangedResource<'a> {
    /// Each version, with its position among the resources of its state.
    old: Option<(usize, &'a Resource)>,
    new: Option<(usize, &'a Resource)>,
    root: FieldPath,
    /// Each changed field, with its position among the new version's fields and its pin.
    fields: Vec<(usize, Field, Arc<Pin>)>,
}

struct ChangedFile<'a> {
    old: Option<&'a ParsedFile>,
    new: Option<&'a ParsedFile>,
    pin: Arc<Pin>,
}

/// Which resources and files of one version of upstream are ours.
struct Counterparts<'a> {
    of_old: Vec<Option<&'a Resource>>,
    of_new: Vec<Option<&'a Resource>>,
    theirs: &'a Snapshot,
    /// Their path for each of our files that has another there.
    moved: BTreeMap<UnitPath, UnitPath>,
}

impl<'a> Counterparts<'a> {
    fn find(old: &Snapshot, new: &Snapshot, theirs: &'a Snapshot) -> Counterparts<'a> {
        let resources = theirs.resources().map(|(_, resource)| resource).collect_vec();
        let partners = |ours: &Snapshot| {
            ours.match_from(theirs).old_of.into_iter().map(|position| position.map(|at| resources[at])).collect_vec()
        };
        let moved = moved_files(old, theirs).into_iter().chain(moved_files(new, theirs)).collect();
        Counterparts { of_old: partners(old), of_new: partners(new), theirs, moved }
    }

    fn resource(&self, changed: &ChangedResource) -> Option<&'a Resource> {
        let of_new = changed.new.and_then(|(position, _)| self.of_new[position]);
        of_new.or(changed.old.and_then(|(position, _)| self.of_old[position]))
    }

    fn file(&self, versions: [Option<&ParsedFile>; 2]) -> Option<&'a ParsedFile> {
        let mut paths = versions.into_iter().flatten().map(|file| self.moved.get(&file.path).unwrap_or(&file.path));
        paths.find_map(|path| self.theirs.files.get(path)).map(|file| &**file)
    }
}

impl<'a> Comparison<'a> {
    /// Finds the pinned changes. A pin may know a resource or a file by the name that one of the `upstreams` has for it.
    pub fn pinned_changes(&self, upstreams: &[Snapshot]) -> PinnedChanges<'a> {
        let counterparts = upstreams.iter().map(|theirs| Counterparts::find(self.old, self.new, theirs)).collect_vec();
        let mut changes =
            PinnedChanges { old: self.old, new: self.new, resources: Vec::new(), files: Vec::new(), all: Vec::new() };
        self.add_resources(&counterparts, &mut changes);
        self.add_files(&counterparts, &mut changes);
        changes
    }

    fn add_resources(&self, counterparts: &[Counterparts], changes: &mut PinnedChanges<'a>) {
        let [olds, news] = [self.old, self.new].map(|snapshot| snapshot.resources().collect_vec());
        let pairing = self.new.match_from(self.old);
        let kept = pairing.old_of.iter().enumerate().map(|(new, old)| (*old, Some(new)));
        for (old, new) in kept.chain(pairing.free_old().into_iter().map(|old| (Some(old), None))) {
            let Some((file, resource)) = new.map(|at| news[at]).or(old.map(|at| olds[at])) else { continue };
            let mut changed = ChangedResource {
                old: old.map(|at| (at, olds[at].1)),
                new: new.map(|at| (at, news[at].1)),
                root: FieldPath::root(self.provenance.catalog.schema(resource.resource_ref.name.as_ref())),
                fields: Vec::new(),
            };
            let names = self.names_of(&changed, counterparts);
            let pins = self.pins.on_resource(&names);
            let new_value = changed.new.map(|(_, new)| (&new.value, file.node(new)));
            let listed = fields(new_value, changed.old.map(|(_, old)| &old.value), changed.root.clone());
            for (position, field) in listed.into_iter().enumerate() {
                if field.value != field.other_value
                    && let Some(pin) = pins.covering(&field.field_path)
                    && !self.is_taken(&names, Some(&field))
                {
                    changes.all.push(describe_field(file, resource, &field, pin));
                    changed.fields.push((position, field, pin.clone()));
                }
            }
            if !changed.fields.is_empty() {
                changes.resources.push(changed);
            }
        }
    }

    fn names_of(&self, changed: &ChangedResource, counterparts: &[Counterparts]) -> Vec<ResourceRef> {
        let mut names = Vec::new();
        for (_, ours) in changed.new.into_iter().chain(changed.old) {
            names.push(ours.resource_ref.clone());
            names.extend(self.provenance.resource(&ours.resource_ref).into_iter().flat_map(|own| own.resource_refs()));
        }
        let theirs = counterparts.iter().filter_map(|version| version.resource(changed));
        names.extend(theirs.map(|theirs| theirs.resource_ref.clone()));
        names
    }

    fn add_files(&self, counterparts: &[Counterparts], changes: &mut PinnedChanges<'a>) {
        let moved = moved_files(self.old, self.new);
        let new_version = |old: &ParsedFile| self.new.files.get(moved.get(&old.path).unwrap_or(&old.path));
        let mut versions = self.old.files.values().map(|old| (Some(old), new_version(old))).collect_vec();
        let paired: FxHashSet<_> = versions.iter().filter_map(|(_, new)| new.map(|new| &new.path)).collect();
        versions.extend(self.new.files.values().filter(|new| !paired.contains(&new.path)).map(|new| (None, Some(new))));
        for (old, new) in versions {
            let (old, new): (Option<&'a ParsedFile>, Option<&'a ParsedFile>) =
                (old.map(|own| &**own), new.map(|own| &**own));
            let Some(file) = new.or(old).filter(|file| file.resources.is_empty()) else { continue };
            let mut names = self.provenance.file_refs(&file.path);
            let theirs = counterparts.iter().filter_map(|version| version.file([new, old]));
            names.extend(old.into_iter().chain(theirs).map(|other| ResourceRef::of_file(&other.path)));
            if old.map(|old| &old.blob.bytes) != new.map(|new| &new.blob.bytes)
                && let Some(pin) = self.pins.on_file(&names)
                && !self.is_taken(&names, None)
            {
                let (address, file, is_deletion) = (file.path.to_string(), file.path.clone(), new.is_none());
                changes.all.push(PinnedChange { pin: pin.clone(), address, file, line: 1, column: 1, is_deletion });
                changes.files.push(ChangedFile { old, new, pin: pin.clone() });
            }
        }
    }

    /// Whether `git unit take` wrote this field, or without one, this file.
    fn is_taken(&self, names: &[ResourceRef], field: Option<&Field>) -> bool {
        let mut logs = self.takes.iter().flat_map(|Take { record, dir }| {
            record
                .resources
                .iter()
                .filter(move |log| names.iter().any(|name| name.within(dir).to_string() == log.resource))
        });
        logs.any(|log| {
            let Some(field) = field else { return true };
            let is_deleted_whole = log.id.is_empty() && field.value.is_none();
            let mut entries = log.fields.iter().filter(|entry| field.field_path.agrees_with(&entry.path));
            is_deleted_whole
                || entries.any(|entry| match (&field.value, &entry.digest) {
                    (Some(value), Some(digest)) => value.fingerprint() == *digest,
                    (Some(_), None) => !entry.absent,
                    // A value that takes the place of a map or a list deletes what was in it.
                    (None, _) => entry.absent || entry.path.0.len() != field.field_path.depth(),
                })
        })
    }
}

fn describe_field(file: &ParsedFile, resource: &Resource, field: &Field, pin: &Arc<Pin>) -> PinnedChange {
    let (line, column) = match (file.parsed(), field.offset) {
        (Some(parsed), Some(offset)) => (parsed.line_of(offset), parsed.column_of(offset)),
        _ => (1, 1),
    };
    let address = Masking::Full.address(&resource.resource_ref, &field.field_path);
    PinnedChange {
        pin: pin.clone(),
        address,
        file: file.path.clone(),
        line,
        column,
        is_deletion: field.value.is_none(),
    }
}

impl PinnedChanges<'_> {
    /// What `theirs` has at each of [`Self::all`].
    pub fn compare(&self, theirs: &Snapshot) -> Vec<UpstreamHas> {
        let counterparts = Counterparts::find(self.old, self.new, theirs);
        let in_fields = self.resources.iter().flat_map(|changed| changed.compare(counterparts.resource(changed)));
        let in_files = self.files.iter().map(|changed| changed.compare(counterparts.file([changed.new, changed.old])));
        in_fields.chain(in_files).collect()
    }

    /// The files in which the changes are, and those in which any of the `upstreams` has their counterparts.
    pub fn files_in(&self, upstreams: &[Snapshot]) -> BTreeSet<UnitPath> {
        let mut paths: BTreeSet<_> = self.all.iter().map(|change| change.file.clone()).collect();
        for theirs in upstreams {
            let counterparts = Counterparts::find(self.old, self.new, theirs);
            let resources = self.resources.iter().filter_map(|changed| counterparts.resource(changed));
            paths.extend(resources.map(|resource| resource.resource_ref.file.clone()));
            let files = self.files.iter().filter_map(|changed| counterparts.file([changed.new, changed.old]));
            paths.extend(files.map(|file| file.path.clone()));
        }
        paths
    }
}

impl ChangedResource<'_> {
    fn compare(&self, theirs: Option<&Resource>) -> Vec<UpstreamHas> {
        let Some(theirs) = theirs else { return vec![UpstreamHas::Nothing; self.fields.len()] };
        let [old_beside_theirs, new_beside_theirs] = [self.old, self.new]
            .map(|ours| fields(ours.map(|(_, ours)| (&ours.value, None)), Some(&theirs.value), self.root.clone()));
        let compare_field = |(position, field, pin): &(usize, Field, Arc<Pin>)| {
            let beside_theirs = match field.value {
                Some(_) => new_beside_theirs.get(*position),
                None => field.other_position.and_then(|old_position| old_beside_theirs.get(old_position as usize)),
            };
            let Some(their_value) = beside_theirs.map(|paired| &paired.other_value) else { return UpstreamHas::Other };
            let is_held = |value: &Value| pin.digest.as_deref() == Some(&*value.fingerprint());
            if *their_value == field.value {
                UpstreamHas::New
            } else if self.old.is_some() && *their_value == field.other_value || their_value.iter().any(is_held) {
                UpstreamHas::Old
            } else {
                UpstreamHas::Other
            }
        };
        self.fields.iter().map(compare_field).collect()
    }
}

impl ChangedFile<'_> {
    fn compare(&self, theirs: Option<&ParsedFile>) -> UpstreamHas {
        let Some(theirs) = theirs.map(|file| &file.blob) else { return UpstreamHas::Nothing };
        let [old, new] = [self.old, self.new].map(|file| file.map(|file| &file.blob));
        let is_equal = |ours: Option<&Blob>| ours.is_some_and(|ours| ours.bytes == theirs.bytes);
        if is_equal(new) || old.zip(new).is_some_and(|(old, new)| brings_their_lines(old, new, theirs)) {
            UpstreamHas::New
        } else if is_equal(old) || self.pin.digest.as_deref() == Some(&*ContentDigest::of(&theirs.bytes)) {
            UpstreamHas::Old
        } else {
            UpstreamHas::Other
        }
    }
}

/// Whether a text has got a line that theirs has, or has only lost lines, of which theirs lacks one too.
fn brings_their_lines(old: &Blob, new: &Blob, theirs: &Blob) -> bool {
    fn lines(blob: &Blob) -> FxHashSet<&[u8]> {
        blob.bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
    }
    if !old.is_text() || !new.is_text() {
        return false;
    }
    let [old, new, theirs] = [old, new, theirs].map(lines);
    if new.is_subset(&old) {
        old.difference(&new).any(|line| !theirs.contains(line))
    } else {
        new.difference(&old).any(|line| theirs.contains(line))
    }
}
