//! The syntax of addresses: `[FILE:][RESOURCE][:PATH]` and `FILE:LINE`.
//!
//! Names may hold colons (`system:aggregated-metrics-reader`), and `a/b` may be a file or a kind and
//! a name. So an address keeps every way in which it can be read, and the data decides between them.

use std::fmt;
use std::str::FromStr;

use super::path::{NameGlob, Path, Step};

/// An address as a person typed it, such as `Deployment/web:spec.replicas`.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    text: String,
    /// Every way in which the text can be read. There is at least one.
    pub readings: Vec<AddressReading>,
}

/// One way to read an address. A part that is `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddressReading {
    /// A file or a directory.
    pub file: Option<NameGlob>,
    /// The position of a document in its file, from 0. The second document is written `values.yaml#2`.
    pub ordinal: Option<usize>,
    /// The name of a Kubernetes object.
    pub name: Option<NamePattern>,
    /// The path inside the resource, which is empty for the whole resource.
    pub path: Path,
    /// The line in `FILE:LINE`, from 1.
    pub line: Option<usize>,
}

/// The name of a Kubernetes object, in which any part may have a `*`.
#[derive(Clone, Debug, PartialEq)]
pub struct NamePattern {
    /// The API version is a field, so only its group takes part in a match.
    pub group: Option<NameGlob>,
    /// The kind, in lower case.
    pub kind: NameGlob,
    pub namespace: Option<NameGlob>,
    pub name: NameGlob,
}

impl AddressReading {
    /// Whether the part that picks resources has a `*`.
    pub fn has_resource_glob(&self) -> bool {
        self.file.as_ref().is_some_and(NameGlob::is_glob) || self.name.as_ref().is_some_and(NamePattern::has_glob)
    }

    /// Whether the path, which goes on below a string, may name a field of configuration that the string holds.
    pub fn may_lead_into(&self, text: &str) -> bool {
        if !self.path.has_any_depth() {
            return true;
        }
        // A `**` goes on below every string, so the text itself must tell.
        let has_structure = text.contains(['\n', '{']) || text.contains(": ");
        match self.path.0.last() {
            Some(Step::Key(key)) => has_structure && text.contains(&**key),
            _ => has_structure,
        }
    }

    fn of_file(file: &str) -> AddressReading {
        AddressReading { file: Some(NameGlob::pattern(file)), ..AddressReading::default() }
    }
}

impl NamePattern {
    /// Builds a pattern from a group, a kind, and `[NAMESPACE/]NAME`.
    fn new(group: Option<&str>, kind: &str, qualified_name: &str) -> Option<NamePattern> {
        let (namespace, name) = match qualified_name.split_once('/') {
            Some((namespace, name)) => (Some(namespace), name),
            None => (None, qualified_name),
        };
        if kind.is_empty() || kind.contains(':') || name.is_empty() {
            return None;
        }
        Some(NamePattern {
            group: group.map(NameGlob::pattern),
            kind: NameGlob::pattern(&kind.to_lowercase()),
            namespace: namespace.map(NameGlob::pattern),
            name: NameGlob::pattern(name),
        })
    }

    fn has_glob(&self) -> bool {
        self.kind.is_glob() || self.name.is_glob() || self.namespace.as_ref().is_some_and(NameGlob::is_glob)
    }
}

impl Address {
    /// The same address with another spelling of the path that one of its readings has.
    pub fn with_path_respelled(&self, old: &Path, new: &Path) -> Option<Address> {
        let (target, _) = splits_at_colons(&self.text).find(|(_, rest)| rest.parse().as_ref() == Ok(old))?;
        format!("{target}:{new}").parse().ok()
    }

    /// The same address, in which a leading `**.` may also start a path in any resource, as in `**.image`. This suits
    /// only a search: in a Unitfile, `**.env` names files and must not name every key `env` as well.
    pub fn for_search(mut self) -> Address {
        if (self.text.starts_with("**.") || self.text.starts_with("**["))
            && splits_at_colons(&self.text).all(|(target, _)| target.contains('['))
            && let Ok(path) = self.text.parse()
        {
            self.readings.push(AddressReading { path, ..AddressReading::default() });
        }
        self
    }

    /// Whether the path of any reading has a `**`.
    pub fn has_any_depth(&self) -> bool {
        self.readings.iter().any(|reading| reading.path.has_any_depth())
    }

    /// Whether any reading has a `*`, so that the address may match many things.
    pub fn is_glob(&self) -> bool {
        self.readings.iter().any(|reading| reading.has_resource_glob() || reading.path.0.iter().any(Step::is_glob))
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Address, String> {
        let mut splits: Vec<_> = splits_at_colons(text).collect();
        // The whole text may name a file or a resource, unless it has brackets after a colon, as only a path does.
        let has_bracketed_path = text.split_once(':').is_some_and(|(_, rest)| rest.contains('['));
        if !has_bracketed_path {
            splits.push((text, ""));
        }
        let mut readings = Vec::new();
        let mut error = format!("`{text}` names no resource or file before its path");
        for (target, rest) in splits {
            if target.is_empty() {
                continue;
            }
            match rest.parse::<Path>() {
                Ok(path) => {
                    for reading in readings_of_target(target) {
                        readings.push(AddressReading { path: path.clone(), ..reading });
                    }
                }
                Err(cause) => error = cause,
            }
            if let Ok(line) = rest.parse() {
                readings.push(AddressReading { line: Some(line), ..AddressReading::of_file(target) });
            }
        }
        if readings.is_empty() {
            return Err(error);
        }
        Ok(Address { text: text.to_owned(), readings })
    }
}

/// Each way to cut the text in two at a colon. Colons after the path's first bracket belong to the path.
fn splits_at_colons(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let first_colon = text.find(':').unwrap_or(0);
    let end = text[first_colon..].find('[').map_or(text.len(), |bracket| first_colon + bracket);
    text[..end].match_indices(':').map(|(colon, _)| (&text[..colon], &text[colon + 1..]))
}

/// Each way to read the part before the path: as `RESOURCE`, `FILE:RESOURCE`, `FILE#NUMBER` and `FILE`.
fn readings_of_target(target: &str) -> Vec<AddressReading> {
    let mut readings = Vec::new();
    for name in name_patterns(target) {
        readings.push(AddressReading { name: Some(name), ..AddressReading::default() });
    }
    for (file, resource) in splits_at_colons(target) {
        for name in name_patterns(resource) {
            readings.push(AddressReading { name: Some(name), ..AddressReading::of_file(file) });
        }
    }
    if let Some((file, number)) = target.rsplit_once('#')
        && let Ok(number @ 1..) = number.parse::<usize>()
    {
        readings.push(AddressReading { ordinal: Some(number - 1), ..AddressReading::of_file(file) });
    }
    readings.push(AddressReading::of_file(target));
    readings
}

/// Reads the text as `[GROUP/][VERSION/]KIND:[NAMESPACE/]NAME` and as `KIND/[NAMESPACE/]NAME`.
fn name_patterns(text: &str) -> Vec<NamePattern> {
    let mut patterns = Vec::new();
    if let Some((qualified_kind, name)) = text.split_once(':') {
        patterns.extend(match qualified_kind.split('/').collect::<Vec<_>>()[..] {
            [kind] | ["*", kind] => NamePattern::new(None, kind, name),
            [_version, kind] => NamePattern::new(Some(""), kind, name),
            [group, _version, kind] => NamePattern::new(Some(group), kind, name),
            _ => None,
        });
    }
    if let Some((kind, name)) = text.split_once('/') {
        patterns.extend(NamePattern::new(None, kind, name));
    }
    patterns
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Address {
    fn eq(&self, other: &Address) -> bool {
        self.text == other.text
    }
}

impl From<Address> for String {
    fn from(address: Address) -> String {
        address.text
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Address, String> {
        text.parse()
    }
}
