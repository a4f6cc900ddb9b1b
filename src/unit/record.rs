//! Mutation records: one file for each change that `git unit` made, never edited afterwards.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::filters::filter_label;
use super::old_parts::OldParts;
use super::stored::{self, is_default};
use super::unitfile::Upstream;
use crate::base::{Blob, ContentDigest, FilterName, Fingerprint, RecordName, RepoPath, ResourceId, short_hash};
use crate::kinds::may_lead_into_yaml;
use crate::merge::{Reason, Subject};
use crate::resource::{Field, brief, names_patch_by_target};
use crate::tree::{Path, Value};

/// How a value got there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MutationSource {
    /// A hand edit.
    Update,
    Clone,
    Upgrade,
    Merge,
    External,
    Import,
    Function,
    Trigger,
    Link,
}

impl MutationSource {
    /// Its name in records, in JSON and in filters.
    pub fn name(self) -> &'static str {
        match self {
            MutationSource::Update => "update",
            MutationSource::Clone => "clone",
            MutationSource::Upgrade => "upgrade",
            MutationSource::Merge => "merge",
            MutationSource::External => "external",
            MutationSource::Import => "import",
            MutationSource::Function => "function",
            MutationSource::Trigger => "trigger",
            MutationSource::Link => "link",
        }
    }
}

/// What one mutation changed and withheld, as a file in `.mutations` has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The file's name, which ends with the digest of its bytes.
    #[serde(skip)]
    pub name: RecordName,
    #[serde(skip)]
    pub blob: Option<Blob>,
    pub version: u32,
    /// Orders the records. It is above that of every record that the unit had.
    pub sequence: u64,
    pub source: MutationSource,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// A function's name and arguments, or what was imported.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filled: Vec<FilledField>,
    /// Where the values came from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upstream: Option<Upstream>,
    /// It made the first base, so what equals the base and has no other record came with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first: bool,
    /// The digest of the `digests` file that it wrote.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<ContentDigest>,
    /// It is a promotion that started elsewhere than the last one ended, so the next offers what it skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partial: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub range: Option<PromotedRange>,
    /// Promotions that are no longer the last from their source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follows: Vec<RecordName>,
    /// Records whose withheld changes it has taken over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<RecordName>,
    /// The keys of withheld changes that it took or dismissed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settles: Vec<WithheldKey>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceLog>,
}

/// What a promotion saw of its source, for the time when a squash or a rebase has taken the commit away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromotedRange {
    /// Git's ids of the source's directory and of its base's digests, at the end of the range.
    pub tree: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub digests: Option<String>,
    /// The digest of each change in the range, with spaces between them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: String,
}

/// The part of a record that is about one resource.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ResourceLog {
    pub resource: String,
    /// It is empty for a file that is not read as data.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: ResourceId,
    /// What the source of the merge calls it, where that is needed to match the two again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub their_name: Option<String>,
    /// If it is much unlike the base's, the digests by which it is found again after a rename.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sample: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<RecordEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<WithheldEntry>,
}

impl ResourceLog {
    /// Whether it names a resource and says nothing of it.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.withheld.is_empty() && self.their_name.is_none() && self.sample.is_none()
    }
}

/// A field that links have filled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FilledField {
    /// As the link spells it.
    pub target: String,
    /// The fingerprint of the value that it got.
    pub digest: Fingerprint,
    /// The text that had the tokens, unless it holds a secret.
    #[serde(default, skip_serializing_if = "is_default")]
    pub template: Option<String>,
    /// If that text holds a secret, where in the value each token was filled, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tokens: Vec<FilledToken>,
    /// Each providing unit, and the address there.
    pub from: Vec<(RepoPath, String)>,
}

/// The bytes of a value that took a token's place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FilledToken {
    pub token: String,
    pub start: usize,
    pub end: usize,
}

impl FilledField {
    /// The text that had the tokens. If it holds a secret, it is known only while the field has the value that it got.
    pub fn template_of(&self, value: &Value) -> Option<String> {
        if self.tokens.is_empty() || self.digest != value.fingerprint() {
            return self.template.clone();
        }
        let (text, mut template, mut copied) = (value.text()?, String::new(), 0);
        for FilledToken { token, start, end } in &self.tokens {
            template.push_str(text.get(copied..*start)?);
            template.push_str(token);
            copied = *end;
        }
        Some(template + text.get(copied..)?)
    }
}

/// What a mutation left at a path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecordEntry {
    pub path: Path,
    /// The value as people read it. It decides nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<String>,
    /// The fingerprint of a field's value. Without it or `absent`, the entry is about every field below that equals the base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub digest: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub protected: bool,
    /// Where the mutation only keeps a flag, the source that the value had.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<MutationSource>,
}

/// A change that was kept out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WithheldEntry {
    pub path: Path,
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Subject,
    pub reason: Reason,
    /// The old base's value and theirs, for people.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: Option<String>,
    /// The fingerprint of the old base's value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parts: Option<OldParts>,
    /// Both sides had a map or a list there, and their entries were not to be mixed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole: bool,
    /// For a resource or a file that the base lacks, the digests by which it is found again after a move.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sample: Option<String>,
    /// The digest of the comments that the old base had there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remarks: Option<ContentDigest>,
    /// For a hunk, the digests of some of its lines, by which it is found again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lines: Option<String>,
    /// Where theirs is, if it is not the base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upstream: Option<Upstream>,
    pub key: WithheldKey,
}

/// The identity of a withheld change. It stays the same when its resource or a list item is renamed later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct WithheldKey(String);

impl WithheldKey {
    /// The key of the change that gives `path` this value. `resource` is an id, or without one, a name.
    pub fn new(resource: &str, path: &Path, value: &Fingerprint) -> WithheldKey {
        WithheldKey(short_hash([resource, &path.to_string(), value]))
    }
}

impl RecordEntry {
    /// Whether the entry wrote what a field has, or lacks. The field's other value must be the base's.
    pub fn wrote(&self, field: &Field) -> bool {
        match (&field.value, &self.digest) {
            (None, _) => self.absent,
            (Some(value), Some(digest)) => value.fingerprint() == *digest,
            (Some(_), None) => !self.absent && field.value == field.other_value,
        }
    }
}

/// How many characters of a value a record quotes.
const QUOTED: usize = 100;

/// A value as a record shows it to people.
pub fn quote(value: &Value) -> String {
    let text = brief(value);
    if text.chars().count() > QUOTED { text.chars().take(QUOTED).chain(['…']).collect() } else { text }
}

/// A name holds the digest of the record's bytes.
impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        self.name == other.name
    }
}

impl Record {
    /// An empty record that comes `after` all of these.
    pub fn new(source: MutationSource, after: &[Record]) -> Record {
        Record {
            name: RecordName::default(),
            blob: None,
            version: stored::VERSION,
            sequence: after.iter().map(|record| record.sequence).max().unwrap_or(0).saturating_add(1),
            source,
            description: None,
            detail: None,
            filled: Vec::new(),
            upstream: None,
            first: false,
            base: None,
            partial: false,
            range: None,
            follows: Vec::new(),
            supersedes: Vec::new(),
            settles: Vec::new(),
            resources: Vec::new(),
        }
    }

    /// The part for one resource, made if there is none yet.
    pub fn log(&mut self, resource: &str, id: &ResourceId) -> &mut ResourceLog {
        let found =
            self.resources.iter().rposition(|log| log.id == *id && (!id.is_empty() || log.resource == resource));
        let at = found.unwrap_or_else(|| {
            self.resources.push(ResourceLog { resource: resource.into(), id: id.clone(), ..ResourceLog::default() });
            self.resources.len() - 1
        });
        &mut self.resources[at]
    }

    /// Whether `git unit take` wrote it. That alone both settles withheld changes and writes values.
    pub fn is_take(&self) -> bool {
        !self.settles.is_empty() && !self.resources.is_empty()
    }

    /// Whether it lists any withheld change.
    pub fn has_withheld(&self) -> bool {
        self.resources.iter().any(|log| !log.withheld.is_empty())
    }

    fn needs_version_without_secrets(&self) -> bool {
        let has_digest_in_path = |log: &ResourceLog| {
            log.fields.iter().any(|entry| entry.path.has_digest())
                || log.withheld.iter().any(|entry| entry.path.has_digest())
        };
        self.resources.iter().any(has_digest_in_path) || self.filled.iter().any(|filled| !filled.tokens.is_empty())
    }

    /// A reader of version 1 has no fields in a YAML string, so it would overlook what is protected or withheld there.
    fn depends_on_yaml_strings(&self) -> bool {
        self.resources.iter().any(|log| {
            log.fields.iter().any(|entry| entry.protected && may_lead_into_yaml(&entry.path))
                || log
                    .withheld
                    .iter()
                    .any(|entry| may_lead_into_yaml(&entry.path) || names_patch_by_target(&entry.path))
        })
    }

    /// Fixes its bytes and its name. It holds no time, so two branches that do the same thing write the same file.
    pub fn seal(self) -> Result<Record> {
        self.seal_with(None)
    }

    /// As [`Record::seal`], for a record that may have to go through a filter.
    pub(super) fn seal_with(mut self, filter: Option<&FilterName>) -> Result<Record> {
        let has_new_reason = |entry: &WithheldEntry| {
            matches!(entry.reason, Reason::Newer | Reason::Ignored | Reason::Local | Reason::Enclosing)
        };
        if self.needs_version_without_secrets()
            || self.resources.iter().flat_map(|log| &log.withheld).any(has_new_reason)
        {
            self.version = stored::VERSION_WITHOUT_SECRETS;
        }
        if self.upstream.as_ref().is_some_and(Upstream::needs_version_2) || self.depends_on_yaml_strings() {
            self.version = stored::VERSION_WITH_NEW_KEYS;
        }
        let text = stored::write(&self)?;
        let (source, label) = (self.source.name(), filter.map(filter_label).unwrap_or_default());
        self.name = RecordName::new(format!("{:04}-{source}{label}-{}", self.sequence, short_hash([&text])));
        self.blob = Some(Blob { filter: filter.cloned(), ..Blob::file(text) });
        Ok(self)
    }

    /// Whether a record's file cannot be read in this clone, for want of a key or of the filter that wrote it.
    pub(super) fn is_locked(path: &str, blob: &Blob) -> bool {
        let has_unknown_filter = blob.filter.as_ref().is_some_and(|filter| !filter.is_known());
        blob.is_locked || has_unknown_filter && Record::read(path, blob.clone()).is_err()
    }

    /// Reads a record's file, and checks it against the digest in its name.
    pub fn read(path: &str, blob: Blob) -> Result<Record> {
        let name = path.rsplit('/').next().unwrap_or(path);
        if !name.ends_with(&format!("-{}", short_hash([&blob.bytes]))) {
            bail!("{path} does not match the digest in its name");
        }
        Ok(Record { name: RecordName::new(name), blob: Some(blob.clone()), ..stored::read(path, &blob.bytes)? })
    }
}
