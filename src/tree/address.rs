//! The syntax of addresses: `[FILE:][RESOURCE][:PATH]` and `FILE:LINE`.
//!
//! Names may hold colons (`system:aggregated-metrics-reader`), and `a/b` may be a file or a kind and
//! a name. So an address keeps every way in which it can be read, and the data decides between them.

use std::fmt;
use std::str::FromStr;

use super::{NameGlob, Path};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    text: String,
    pub readings: Vec<AddressReading>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddressReading {
    /// A file or a directory.
    pub file: Option<NameGlob>,
    /// Which of a file's unnamed documents, from 0. It is written `values.yaml#2` for the second.
    pub ordinal: Option<usize>,
    pub name: Option<NamePattern>,
    pub path: Path,
    pub line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamePattern {
    /// The API version is a field, so only its group takes part in a match.
    pub group: Option<NameGlob>,
    pub kind: NameGlob,
    pub namespace: Option<NameGlob>,
    pub name: NameGlob,
}

impl AddressReading {
    /// Whether a `*` stands in the part that picks resources.
    pub fn has_resource_glob(&self) -> bool {
        let name = self.name.iter().flat_map(|name| [&name.kind, &name.name].into_iter().chain(&name.namespace));
        self.file.iter().chain(name).any(NameGlob::is_glob)
    }
}

impl Address {
    pub fn is_glob(&self) -> bool {
        self.readings
            .iter()
            .any(|reading| reading.has_resource_glob() || reading.path.0.iter().any(|step| step.is_glob()))
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Address, String> {
        let mut readings = Vec::new();
        // Brackets after a colon belong to the path, so with them the text as a whole names nothing.
        let whole = (!text.split_once(':').is_some_and(|(_, rest)| rest.contains('['))).then_some((text, ""));
        let mut error = format!("`{text}` names no resource or file before its path");
        for (target, rest) in splits(text).chain(whole).filter(|(target, _)| !target.is_empty()) {
            match rest.parse::<Path>() {
                Ok(path) => {
                    readings.extend(targets(target).into_iter().map(|it| AddressReading { path: path.clone(), ..it }))
                }
                Err(cause) => error = cause,
            }
            if let Ok(line) = rest.parse() {
                readings.push(AddressReading {
                    file: Some(NameGlob::pattern(target)),
                    line: Some(line),
                    ..AddressReading::default()
                });
            }
        }
        if readings.is_empty() {
            return Err(error);
        }
        Ok(Address { text: text.to_owned(), readings })
    }
}

/// Each way to cut the text at a colon that comes before its path's first bracket.
fn splits(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let first = text.find(':').unwrap_or(0);
    let end = text[first..].find('[').map_or(text.len(), |at| first + at);
    text[..end].match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]))
}

fn targets(text: &str) -> Vec<AddressReading> {
    let named = |file: Option<&str>, text: &str| {
        let file = file.map(NameGlob::pattern);
        names(text).into_iter().map(move |name| AddressReading {
            file: file.clone(),
            name: Some(name),
            ..AddressReading::default()
        })
    };
    let mut readings: Vec<AddressReading> = named(None, text).collect();
    for (file, rest) in splits(text) {
        readings.extend(named(Some(file), rest));
    }
    if let Some((file, Ok(number @ 1..))) = text.rsplit_once('#').map(|(file, number)| (file, number.parse::<usize>()))
    {
        readings.push(AddressReading {
            file: Some(NameGlob::pattern(file)),
            ordinal: Some(number - 1),
            ..AddressReading::default()
        });
    }
    readings.push(AddressReading { file: Some(NameGlob::pattern(text)), ..AddressReading::default() });
    readings
}

/// Reads `[GROUP/][VERSION/]KIND:[NAMESPACE/]NAME` and `KIND/[NAMESPACE/]NAME`.
fn names(text: &str) -> Vec<NamePattern> {
    let pattern = |group: Option<&str>, kind: &str, rest: &str| {
        let (namespace, name) = rest.split_once('/').map_or((None, rest), |(namespace, name)| (Some(namespace), name));
        let (group, namespace) = (group.map(NameGlob::pattern), namespace.map(NameGlob::pattern));
        (!kind.is_empty() && !kind.contains(':') && !name.is_empty()).then(|| NamePattern {
            group,
            kind: NameGlob::pattern(&kind.to_lowercase()),
            namespace,
            name: NameGlob::pattern(name),
        })
    };
    let full = text.split_once(':').and_then(|(kind, rest)| match kind.split('/').collect::<Vec<_>>()[..] {
        [kind] | ["*", kind] => pattern(None, kind, rest),
        [_version, kind] => pattern(Some(""), kind, rest),
        [group, _version, kind] => pattern(Some(group), kind, rest),
        _ => None,
    });
    let short = text.split_once('/').and_then(|(kind, rest)| pattern(None, kind, rest));
    full.into_iter().chain(short).collect()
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
