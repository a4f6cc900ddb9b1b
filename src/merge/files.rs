//! Merges sets of files: follows renamed files and moved documents, splices each file, and checks the result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::habits::{Habits, Restyle};
use super::joining::{Positions, join, join_resources};
use super::policy::Referee;
use super::slot::{At, Fate, Slot};
use super::splicer::Splicer;
use super::{Decision, Policy, Verdict, opaque};
use crate::base::{Blob, UnitPath};
use crate::format::{Format, ParsedText, Style};
use crate::git::line_merge;
use crate::resource::{
    FileContent, ObjectName, Pairing, ParsedFile, Resource, ResourceRef, SchemaCatalog, Snapshot, same_but_for_order,
    text_similarity,
};
use crate::tree::{Side, Sides, Value};

pub struct Merged {
    pub snapshot: Snapshot,
    pub decisions: Vec<Decision>,
    /// Files whose splice did not read back as intended, and that were merged as one field instead.
    pub unspliced: Vec<UnitPath>,
    /// Their new path for each file of the base that they renamed.
    pub renames: BTreeMap<UnitPath, UnitPath>,
}

/// How many anchors of one file may have to be left alone before the file is given up on.
const MOST_FRAGILE: usize = 32;

/// An object that is not in the same `kind: List` on all sides counts as deleted from one place and added to another.
pub fn merge_in_place(snapshots: Sides<&Snapshot>, policy: &dyn Policy) -> Merged {
    let files = snapshots.map(|snapshot| snapshot.files.values().collect_vec());
    let mut catalog = SchemaCatalog::default();
    [snapshots.theirs, snapshots.ours]
        .iter()
        .flat_map(|it| it.resources())
        .for_each(|(_, it)| catalog.learn(&it.value));
    let triples = match_files(&files);
    let mut unspliced = BTreeSet::new();
    loop {
        let plan = Plan::new(&files, &triples, &unspliced, &catalog, policy);
        let results: Vec<_> = (0..triples.len()).into_par_iter().map(|triple| plan.merge(triple)).collect();
        let failed = results.iter().positions(Option::is_none).collect_vec();
        if failed.is_empty() {
            let unspliced =
                unspliced.iter().filter_map(|&triple| Some(plan.files(triple).first()?.path.clone())).collect();
            let paths = (0..triples.len()).map(|triple| plan.files(triple).each(|file| file.path.clone()));
            let renames = paths.filter_map(|it| it.base.zip(it.theirs)).filter(|(old, new)| old != new).collect();
            let (files, decisions): (Vec<_>, Vec<_>) = results.into_iter().flatten().unzip();
            return Merged {
                snapshot: files.into_iter().flatten().collect(),
                decisions: decisions.concat(),
                unspliced,
                renames,
            };
        }
        unspliced.extend(failed);
    }
}

/// A file's documents, each as one resource even if it is a `kind: List`.
pub fn documents(file: &ParsedFile) -> impl Iterator<Item = Resource> {
    let whole = |resource: &Resource| {
        Some(Resource { value: file.parsed()?.documents().get(resource.document)?.clone(), ..resource.clone() })
    };
    file.resources.iter().filter(|resource| resource.item.is_none()).filter_map(whole)
}

fn match_files(files: &Sides<Vec<&Arc<ParsedFile>>>) -> Positions {
    let mut pairings = [Side::Ours, Side::Theirs].map(|side| follow_files(&files.base, &files[side]));
    // A rename to another format, or onto a path that the other side uses for something else, is left as a deletion and an addition.
    for (own, side, other) in [(0, Side::Ours, Side::Theirs), (1, Side::Theirs, Side::Ours)] {
        for (old, new) in pairings[own].pairs().collect_vec() {
            let taken = files[other].binary_search_by(|file| file.path.cmp(&files[side][new].path));
            let is_converted = files.base[old].path != files[side][new].path
                && files.base[old].format.map(Format::name) != files[side][new].format.map(Format::name);
            if is_converted || taken.is_ok_and(|at| pairings[1 - own].old_of[at] != Some(old)) {
                pairings[own].unlink(old);
            }
        }
    }
    join(&pairings[0], &pairings[1], |ours, theirs| {
        let mut added = Pairing::new(ours.len(), theirs.len());
        added.link_unique(|at| Some(&files.ours[ours[at]].path), |at| Some(&files.theirs[theirs[at]].path));
        added.pairs().collect()
    })
}

/// A file is renamed if most of its documents make up most of a new one, or if most of its lines do.
fn follow_files(old: &[&Arc<ParsedFile>], new: &[&Arc<ParsedFile>]) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    pairing.link_unique(|at| Some(&old[at].path), |at| Some(&new[at].path));
    fn bytes(file: &ParsedFile) -> Option<&[u8]> {
        Some(&*file.blob.bytes).filter(|bytes| !bytes.is_empty())
    }
    pairing.link_unique(|at| bytes(old[at]), |at| bytes(new[at]));
    let (gone, added) = (pairing.free_old(), pairing.free_new());
    let held = |files: &[&Arc<ParsedFile>], picked: &[usize]| {
        picked.iter().flat_map(|&at| documents(files[at]).map(move |it| (at, it))).collect_vec()
    };
    let (old_held, new_held) = (held(old, &gone), held(new, &added));
    let moved = crate::resource::match_resources(
        &old_held.iter().map(|it| &it.1).collect_vec(),
        &new_held.iter().map(|it| &it.1).collect_vec(),
    );
    for ((from, to), count) in moved.pairs().map(|(a, b)| (old_held[a].0, new_held[b].0)).counts() {
        if count * 2 > documents(old[from]).count().max(documents(new[to]).count()) {
            pairing.link(from, to);
        }
    }
    let texts = |files: &[&Arc<ParsedFile>], picked: Vec<usize>| {
        picked.into_iter().filter(|&at| files[at].resources.is_empty() && files[at].blob.is_text()).collect_vec()
    };
    let (gone, added) = (texts(old, pairing.free_old()), texts(new, pairing.free_new()));
    let pairs = text_similarity(
        &gone.iter().map(|&at| &*old[at].blob.bytes).collect_vec(),
        &added.iter().map(|&at| &*new[at].blob.bytes).collect_vec(),
    );
    pairs.into_iter().for_each(|(a, b)| pairing.link(gone[a], added[b]));
    pairing
}

/// A document on one side.
#[derive(Clone)]
struct Document {
    triple: usize,
    resource: Resource,
}

/// A document's versions, and whether the result has it in the file at hand.
type Housed = (Sides<Option<Document>>, bool);

/// Which versions of each file and document belong together, and in which file each document ends up.
struct Plan<'a> {
    all: &'a Sides<Vec<&'a Arc<ParsedFile>>>,
    triples: &'a Positions,
    unspliced: &'a BTreeSet<usize>,
    catalog: &'a SchemaCatalog,
    policy: &'a dyn Policy,
    /// For each triple, the documents that it has on some side.
    documents: BTreeMap<usize, Vec<Housed>>,
}

impl<'a> Plan<'a> {
    fn new(
        all: &'a Sides<Vec<&'a Arc<ParsedFile>>>,
        triples: &'a Positions,
        unspliced: &'a BTreeSet<usize>,
        catalog: &'a SchemaCatalog,
        policy: &'a dyn Policy,
    ) -> Self {
        let mut plan = Plan { all, triples, unspliced, catalog, policy, documents: BTreeMap::new() };
        let found = Sides::from_fn(|side| {
            let files = (0..triples.len())
                .filter(|&triple| plan.is_data(triple))
                .filter_map(|triple| Some((triple, plan.files(triple)[side]?)));
            files
                .flat_map(|(triple, file)| documents(file).map(move |resource| Document { triple, resource }))
                .collect_vec()
        });
        let referee = Referee::new(policy);
        // Bytes can move only between files of one format.
        let format =
            |document: &Document| plan.files(document.triple).first().and_then(|file| file.format).map(Format::name);
        let joined = found.iter().flatten().map(format).unique().flat_map(|name| {
            let found = found.map(|found| found.iter().filter(|it| format(it) == name).collect_vec());
            let positions = join_resources(&found.map(|found| found.iter().map(|it| &it.resource).collect()));
            positions
                .iter()
                .map(|position| Sides::from_fn(|side| position[side].map(|at| found[side][at].clone())))
                .collect_vec()
        });
        for sides in joined.collect_vec() {
            let homes = sides.each(|document| document.triple);
            let home = homes[referee.layout(&homes)].filter(|_| homes.theirs.is_some()).or(homes.first().copied());
            for &triple in homes.iter().flatten().unique() {
                plan.documents.entry(triple).or_default().push((sides.clone(), home == Some(triple)));
            }
        }
        plan
    }

    fn files(&self, triple: usize) -> Sides<Option<&'a Arc<ParsedFile>>> {
        Sides::from_fn(|side| self.triples[triple][side].map(|at| self.all[side][at]))
    }

    fn is_data(&self, triple: usize) -> bool {
        !self.unspliced.contains(&triple)
            && self.files(triple).iter().flatten().all(|file| file.parsed().is_some() && !file.is_sealed())
    }

    fn documents_of(&self, triple: usize) -> &[Housed] {
        self.documents.get(&triple).map_or(&[], Vec::as_slice)
    }

    /// The merged file, if it is not gone, and the decisions. `None` if the splice failed.
    fn merge(&self, triple: usize) -> Option<(Option<Arc<ParsedFile>>, Vec<Decision>)> {
        let files = self.files(triple);
        let mut referee = Referee::new(self.policy);
        let pick = |side: Side| files[side].filter(|_| files.ours.is_some()).or(files.first().copied());
        let path = &pick(referee.layout(&files.each(|file| &file.path)))?.path;
        let mode = pick(referee.layout(&files.each(|file| file.blob.mode)))?.blob.mode;
        let parse = |mut blob: Blob| {
            if blob.mode.is_regular() && mode.is_regular() {
                blob.mode = mode;
            }
            let same = files.iter().flatten().find(|file| file.path == *path && file.blob == blob);
            let format = files.iter().flatten().find(|file| file.path == *path).and_then(|file| file.format);
            same.map_or_else(|| Arc::new(ParsedFile::parse_as(format, path, blob)), |file| Arc::clone(file))
        };
        let documents = self.documents_of(triple);
        if !self.is_data(triple) || documents.is_empty() {
            let blob = opaque::merge(files.each(|file| &***file), self.unspliced.contains(&triple), &mut referee);
            return Some((blob.map(parse), referee.decisions));
        }
        let is_alone =
            documents.iter().all(|(sides, _)| sides.iter().flatten().all(|document| document.triple == triple));
        let bytes = files.each(|file| &file.blob.bytes);
        if is_alone && bytes.winner() == Some(Side::Ours) {
            return Some((files.ours.map(|file| parse(file.blob.clone())), Vec::new()));
        }

        let mut fragile = BTreeSet::new();
        while fragile.len() < MOST_FRAGILE {
            let (spliced, mut referee) = self.splice(triple, &fragile);
            let Some((text, intended)) = spliced else {
                let comments = opaque::own_comments(files.each(|file| &***file), &mut referee);
                return Some((comments.map(parse), referee.decisions));
            };
            // Git's merge by line is what people expect to see, wherever it is right.
            if let (Sides { base, ours, theirs: Some(theirs) }, true, true) =
                (bytes, referee.refused_only_comments(), is_alone && self.policy.takes_layout())
            {
                let by_line = match base.zip(ours) {
                    _ if base == ours => Some(theirs.to_vec()),
                    Some((base, ours)) => {
                        line_merge(base, ours, theirs, None).ok().filter(|(_, clean)| *clean).map(|(text, _)| text)
                    }
                    None => None,
                };
                let duplicates = |file: &ParsedFile| file.parsed().map_or(0, |source| source.duplicates.len());
                let allowed = files.iter().flatten().map(|file| duplicates(file)).max().unwrap_or(0);
                let is_right = |file: &Arc<ParsedFile>| {
                    duplicates(file) <= allowed
                        && file.parsed().is_some_and(|it| same_documents(&it.root.written, &intended))
                };
                if let Some(file) = by_line.map(|text| parse(Blob::file(text))).filter(is_right) {
                    referee.decisions.iter_mut().for_each(|decision| decision.verdict = Verdict::Take);
                    return Some((Some(file), referee.decisions));
                }
            }
            let file = parse(Blob::file(text));
            match &file.content {
                FileContent::Data(source) if source.root.written == intended => {
                    return Some((Some(file), referee.decisions));
                }
                FileContent::Unreadable(error) => {
                    fragile.insert(alias_at(&file.blob.bytes, error.line, error.column)?).then_some(())?
                }
                _ => return None,
            }
        }
        None
    }

    fn at(&self, side: Side, triple: usize, document: usize) -> Option<At<'a>> {
        let file = self.files(triple)[side]?;
        let source = file.parsed()?;
        Some(At {
            side,
            file,
            source,
            document,
            entry: source.root.entries().get(document)?,
            style: Style::Stream,
            indent: "".into(),
        })
    }

    /// The file's new bytes and the data that they should hold, or `None` if the file is gone.
    fn splice<'s>(&'s self, triple: usize, fragile: &'s BTreeSet<String>) -> (Option<(Vec<u8>, Value)>, Referee<'s>) {
        let (files, documents) = (self.files(triple), self.documents_of(triple));
        let sources = files.map(|file| file.and_then(|file| file.parsed()));
        // A file that is new to us takes its habits from the file that its documents come from.
        let kin = Sides::from_fn(|side| {
            let from = documents.iter().find_map(|(sides, _)| Some(sides[side].as_ref()?.triple));
            if files[side].is_some() { Some(triple) } else { from }
        });
        let models = Sides::from_fn(|side| self.files(kin[side]?)[side]?.parsed());
        let habits = Sides::from_fn(|side| {
            Habits::of((0..).map_while(|document| self.at(side, kin[side]?, document)).collect())
        });
        let referee = Referee::new(self.policy);
        let eol = models.first().map_or("\n", |source| source.eol());
        let mut splicer = Splicer {
            catalog: self.catalog,
            fragile,
            restyle: Sides::from_fn(|side| {
                if side == Side::Ours && !self.policy.takes_layout() {
                    Restyle::default()
                } else {
                    Restyle::of(side, &habits)
                }
            }),
            eol,

            opens_with_marker: form(&referee, &sources, |source| {
                source.root.entries().first().is_some_and(|first| !first.head.is_empty())
            }),
            out: String::new(),
            open_eol: String::new(),
            referee,
        };
        let slot = |(sides, _): &Housed| {
            let entries = Sides::from_fn(|side| {
                sides[side].as_ref().and_then(|it| self.at(side, it.triple, it.resource.document))
            });
            splicer.resource_slot(entries, sides.each(|document| document.resource.resource_ref.clone()))
        };
        let mut slots: Vec<Slot> = documents.iter().map(slot).collect();
        for (slot, _) in slots.iter_mut().zip(documents).filter(|(_, (_, is_home))| *is_home) {
            splicer.settle(std::slice::from_mut(slot), None);
        }
        let here = |(sides, _): &Housed| {
            sides.map(|it| it.as_ref().filter(|it| it.triple == triple).map(|it| it.resource.document))
        };
        let mut sequences = super::joining::sequences(&documents.iter().map(here).collect());
        let homeless = (0..slots.len()).filter(|&slot| {
            slots[slot].fate != Fate::Gone && {
                let at = here(&documents[slot]);
                at.ours.or(at.theirs).is_none()
            }
        });
        sequences.ours.extend(homeless);
        let members = splicer.arrange(slots, sequences, None);

        let feet = Sides::from_fn(|side| {
            sources[side].map(|source| {
                splicer.converted(side, source.root.collection().map_or("", |it| source.at(it.foot)).to_owned())
            })
        });
        let whole = splicer.resource_slot(Sides::default(), files.each(|file| ResourceRef::of_file(&file.path)));
        let is_dropped = files.ours.is_none() || files.theirs.is_none() && files.base.is_some();
        if members.order.is_empty() && is_dropped {
            return (None, splicer.referee);
        }
        let mut gaps = splicer.gaps(&whole, &members, &feet, "");
        let foot = gaps.pop().unwrap_or_default();
        let intended =
            splicer.entries(&members, gaps, None, Style::Stream, "").into_iter().map(|(_, value)| value).collect();
        splicer.end_line();
        splicer.out.push_str(&foot);
        let bom = models.first().is_some_and(|source| source.bom);
        // A block scalar's last line end is a part of its value.
        let ends_in_block = |source: &ParsedText| source.root.ends_in_block(source.text.len());
        let new_block = || {
            let tree = models.first().and_then(|source| source.format.parse(&splicer.out).ok());
            tree.is_some_and(|tree| tree.root.ends_in_block(splicer.out.len()))
                && !sources.iter().flatten().any(|it| it.unterminated && ends_in_block(it))
        };
        let unterminated = form(&splicer.referee, &sources, |it| it.unterminated) && !new_block();
        (Some((ParsedText::encode(&splicer.out, bom, unterminated), Value::list(intended, None))), splicer.referee)
    }
}

/// The order of a file's documents is no part of its data.
fn same_documents(a: &Value, b: &Value) -> bool {
    let sorted = |root: &Value| {
        let identity = |document: &&Value| ObjectName::of(document).map(|name| name.identity().map(str::to_owned));
        Value::list(root.items().iter().sorted_by_cached_key(identity).cloned().collect(), None)
    };
    same_but_for_order(&sorted(a), &sorted(b))
}

/// Merges one trait of how a file is saved.
fn form<T: PartialEq + Default + Copy>(
    referee: &Referee,
    sources: &Sides<Option<&ParsedText>>,
    of: impl Fn(&ParsedText) -> T,
) -> T {
    let traits = sources.each(|source| of(source));
    traits[referee.layout(&traits)].or(traits.first().copied()).unwrap_or_default()
}

/// The name of the alias at which parsing stopped.
fn alias_at(text: &[u8], line: usize, column: usize) -> Option<String> {
    let line: String = String::from_utf8_lossy(text).lines().nth(line - 1)?.chars().skip(column - 1).collect();
    Some(line.strip_prefix('*')?.split([' ', '\t', ',', ']', '}']).next()?.to_owned())
}
