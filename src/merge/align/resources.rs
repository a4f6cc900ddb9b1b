//! Aligns the resources of all files, and finds where each of them ends up.
//!
//! A resource stands in a container, which is a file or a `kind: List`. A move from one container to another is a matter
//! of layout: the resource is merged once, in the container where it ends up.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{FileVersions, whole_documents};
use super::join::{BasePairings, Positions, join};
use super::replacements::split_replacements;
use crate::format::Format;
use crate::kinds::{Kinds, Schema};
use crate::merge::entry_ref::EntryRef;
use crate::merge::policy::{LayoutRule, Policy};
use crate::resource::{KnownRenames, Pairing, ParsedFile, Resource, ResourceRef, list_items, match_resources};
use crate::tree::{Side, Sides, Value};

/// The key under which a `kind: List` has its objects.
pub const ITEMS_KEY: &str = "items";

/// A position among the aligned files.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub usize);

/// Stands for one `kind: List` on all sides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ListId(usize);

/// What holds a resource.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Container {
    File(FileId),
    List(ListId),
}

/// A resource as one side has it.
#[derive(Clone)]
pub struct ResourceVersion<'a> {
    pub file: &'a ParsedFile,
    pub file_id: FileId,
    pub container: Container,
    /// For a `kind: List`, its value includes the items.
    pub resource: Resource,
}

/// The versions of one resource.
pub struct AlignedResource<'a> {
    pub versions: Sides<Option<ResourceVersion<'a>>>,
    /// The container in which the result has it, unless it is deleted.
    pub destination: Option<Container>,
    /// It is a `kind: List`, whose items are aligned as resources of their own.
    pub list: Option<ListId>,
}

/// The aligned files, and the resources in those of them that are merged as data.
pub struct Alignment<'a> {
    files: &'a [FileVersions<'a>],
    /// The files that must be merged as one field.
    indivisible: &'a BTreeSet<FileId>,
    resources: Vec<AlignedResource<'a>>,
    /// For each container, the positions in `resources` of those that it holds on any side.
    members: FxHashMap<Container, Vec<usize>>,
    /// The files that a resource moves into or out of.
    files_with_moves: FxHashSet<FileId>,
    /// The Lists that an object moves into or out of.
    lists_with_moves: FxHashSet<ListId>,
}

impl<'a> Alignment<'a> {
    pub fn new(files: &'a [FileVersions<'a>], indivisible: &'a BTreeSet<FileId>, policy: &dyn Policy) -> Self {
        let (layout, renames) = (LayoutRule::of(policy), policy.known_renames());
        let mut alignment = Alignment {
            files,
            indivisible,
            resources: Vec::new(),
            members: FxHashMap::default(),
            files_with_moves: FxHashSet::default(),
            lists_with_moves: FxHashSet::default(),
        };
        let documents = align_versions(Sides::from_fn(|side| alignment.documents_of(side)), &renames);
        let mut resources = with_list_items(documents, &renames);
        resources.sort_by_key(AlignedResource::rank);
        for resource in resources {
            alignment.add(resource, layout);
        }
        alignment
    }

    pub fn file(&self, id: FileId) -> FileVersions<'a> {
        self.files[id.0]
    }

    pub fn is_indivisible(&self, id: FileId) -> bool {
        self.indivisible.contains(&id)
    }

    /// The resources that a container holds on any side.
    pub fn members(&self, container: Container) -> impl Iterator<Item = &AlignedResource<'a>> {
        self.members.get(&container).into_iter().flatten().map(|&position| &self.resources[position])
    }

    /// Whether a resource moves into or out of the container. If so, the container's own versions do not tell its result.
    pub fn has_moves(&self, container: Container) -> bool {
        match container {
            Container::File(file) => self.files_with_moves.contains(&file),
            Container::List(list) => self.lists_with_moves.contains(&list),
        }
    }

    /// One side's documents, in the files that every side can read as data.
    fn documents_of(&self, side: Side) -> Vec<ResourceVersion<'a>> {
        let mut documents = Vec::new();
        for (position, versions) in self.files.iter().enumerate() {
            let file_id = FileId(position);
            let is_data = versions.iter().flatten().all(|file| file.parsed().is_some() && !file.is_sealed());
            if let Some(file) = versions[side]
                && is_data
                && !self.is_indivisible(file_id)
            {
                let container = Container::File(file_id);
                documents.extend(whole_documents(file).map(|resource| ResourceVersion {
                    file,
                    file_id,
                    container,
                    resource,
                }));
            }
        }
        documents
    }

    fn add(&mut self, mut resource: AlignedResource<'a>, layout: LayoutRule) {
        let containers = resource.versions.each(|version| version.container);
        let is_deleted_by_them = containers.theirs.is_none();
        resource.destination = if is_deleted_by_them { containers.first().copied() } else { layout.pick(&containers) };

        let containers = containers.iter().flatten().copied().unique().collect_vec();
        for container in &containers {
            self.members.entry(*container).or_default().push(self.resources.len());
            if let Container::List(list) = container
                && containers.len() > 1
            {
                self.lists_with_moves.insert(*list);
            }
        }
        let files = resource.versions.each(|version| version.file_id);
        if !files.iter().flatten().all_equal() {
            self.files_with_moves.extend(files.iter().flatten());
        }
        self.resources.push(resource);
    }
}

impl AlignedResource<'_> {
    /// Orders resources: the base's in its order, then our additions, then theirs.
    fn rank(&self) -> Option<(usize, FileId, usize, Option<usize>)> {
        Side::ALL.into_iter().enumerate().find_map(|(rank, side)| {
            let version = self.versions[side].as_ref()?;
            Some((rank, version.file_id, version.resource.document, version.resource.item))
        })
    }
}

/// Aligns the objects again together with the items of Lists, so that each is followed into and out of a List.
fn with_list_items<'a>(documents: Vec<AlignedResource<'a>>, renames: &KnownRenames) -> Vec<AlignedResource<'a>> {
    let is_list = |document: &AlignedResource| document.versions.iter().flatten().all(is_editable_list);
    if !documents.iter().any(is_list) {
        return documents;
    }
    let mut aligned = Vec::new();
    let mut objects = Sides::<Vec<ResourceVersion>>::default();
    for mut document in documents {
        if is_list(&document) {
            let list = ListId(aligned.len());
            for side in Side::ALL {
                objects[side].extend(document.versions[side].iter().flat_map(|version| items_of(version, list)));
            }
            document.list = Some(list);
            aligned.push(document);
        } else if document.versions.iter().flatten().all(|version| version.resource.resource_ref.name.is_some()) {
            for side in Side::ALL {
                objects[side].extend(document.versions[side].take());
            }
        } else {
            aligned.push(document);
        }
    }
    for side in Side::ALL {
        objects[side].sort_by_key(|version| (version.file_id, version.resource.document, version.resource.item));
    }
    aligned.extend(align_versions(objects, renames));
    aligned
}

/// Whether a document is a `kind: List` whose items are written out in it, one by one.
fn is_editable_list(version: &ResourceVersion) -> bool {
    if list_items(&version.resource.value).is_none() {
        return false;
    }
    let Some(document) = EntryRef::of_document(Side::Base, version.file, version.resource.document) else {
        return false;
    };
    let items = document.children().into_iter().filter(|child| child.entry.key.as_deref() == Some(ITEMS_KEY));
    document.is_editable_collection() && items.exactly_one().is_ok_and(|items| items.is_editable_collection())
}

fn items_of<'a>(list_version: &ResourceVersion<'a>, list: ListId) -> Vec<ResourceVersion<'a>> {
    let ResourceVersion { file, file_id, resource: document, .. } = list_version;
    let values = list_items(&document.value).unwrap_or_default();
    let items = file.resources_in(document.document).iter().filter(|resource| resource.item.is_some());
    let version = |(item, value): (&Resource, _)| ResourceVersion {
        file,
        file_id: *file_id,
        container: Container::List(list),
        resource: Resource { value, ..item.clone() },
    };
    items.zip(values.iter().cloned()).map(version).collect()
}

/// Aligns resources within each format, since text cannot move from one format to another.
fn align_versions<'a>(all: Sides<Vec<ResourceVersion<'a>>>, renames: &KnownRenames) -> Vec<AlignedResource<'a>> {
    let format_of = |version: &ResourceVersion| version.file.format.map(Format::name);
    let mut aligned = Vec::new();
    for format in all.iter().flatten().map(format_of).unique() {
        let candidates =
            all.map(|versions| versions.iter().filter(|version| format_of(version) == format).collect_vec());
        let resources = candidates.map(|versions| versions.iter().map(|version| &version.resource).collect_vec());
        for position in align_resources(&resources, renames) {
            let versions = Sides::from_fn(|side| position[side].map(|at| candidates[side][at].clone()));
            aligned.push(AlignedResource { versions, destination: None, list: None });
        }
    }
    aligned
}

/// What both sides added is one resource only if it has the same identity, or is known to be one.
fn align_resources(resources: &Sides<Vec<&Resource>>, renames: &KnownRenames) -> Positions {
    fn place_in_file(resource_ref: &ResourceRef) -> Option<impl std::hash::Hash + Eq> {
        Some((&resource_ref.file, resource_ref.identity(), resource_ref.ordinal))
    }
    let resource_ref = |side: Side, position: usize| &resources[side][position].resource_ref;
    let mut pairings = BasePairings::new(|side| {
        let (old, new) = (&resources.base, &resources[side]);
        renames.complete(match_resources(old, new), old, new)
    });
    split_replaced_documents(resources, &mut pairings);
    pairings.split_clashing_renames(|side, position| {
        // A document without a name goes by its file.
        let resource_ref = resource_ref(side, position);
        Some(resource_ref.identity().ok_or(&resource_ref.file))
    });
    join(&pairings.ours, &pairings.theirs, |our_additions, their_additions| {
        let ours = |at: usize| resource_ref(Side::Ours, our_additions[at]);
        let theirs = |at: usize| resource_ref(Side::Theirs, their_additions[at]);
        let mut added = Pairing::new(our_additions.len(), their_additions.len());
        added.link_unique(|at| place_in_file(ours(at)), |at| place_in_file(theirs(at)));
        // If the base has the identity elsewhere, these are patches in overlays, and each side may add one of its own.
        let in_base: FxHashSet<_> = resources.base.iter().filter_map(|old| old.resource_ref.identity()).collect();
        added.link_unique(
            |at| ours(at).identity().filter(|identity| !in_base.contains(identity)),
            |at| theirs(at).identity(),
        );
        added.link_unique(|at| renames.our_name(ours(at)), |at| renames.our_name(theirs(at)));
        added
    })
}

/// Several documents of a file that have no names are paired as the items of a list are, so the same care is due.
fn split_replaced_documents(resources: &Sides<Vec<&Resource>>, pairings: &mut BasePairings) {
    let nameless = resources.map(|resources| {
        let positions = resources.iter().positions(|resource| resource.resource_ref.name.is_none());
        positions.into_group_map_by(|&position| &resources[position].resource_ref.file)
    });
    let rules = Kinds::of("", &Value::string("")).list_rules(&[], &Schema::default());
    for file in nameless.base.keys() {
        let positions = nameless.map(|by_file| by_file.get(file).map_or(&[][..], Vec::as_slice));
        if positions.iter().all(|positions| positions.len() < 2) {
            continue;
        }
        let documents =
            Sides::from_fn(|side| positions[side].iter().map(|&at| resources[side][at].value.clone()).collect());
        let mut in_file =
            BasePairings::new(|side| pairings.own_and_other(side).0.restricted_to(positions.base, positions[side]));
        let before = [in_file.ours.clone(), in_file.theirs.clone()];
        split_replacements(&documents, &rules, &mut in_file);
        for (side, before) in [Side::Ours, Side::Theirs].into_iter().zip(before) {
            for (old, _) in before.pairs().filter(|&(old, _)| in_file.own_and_other(side).0.new_of[old].is_none()) {
                pairings.own_and_other(side).0.unlink(positions.base[old]);
            }
        }
    }
}
