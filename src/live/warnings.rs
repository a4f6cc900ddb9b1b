//! The warnings that the server sends in the headers of its answers.

use http::HeaderMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// An object that is being applied, and that warnings should name.
pub struct WarningSubject {
    pub name: String,
    /// Whether it holds a Secret's value, which a warning may quote.
    pub is_sensitive: bool,
}

/// Passes on each warning once.
pub struct Warnings {
    on_warning: fn(&str),
    /// The subjects, by their URLs.
    subjects: FxHashMap<String, WarningSubject>,
    shown: FxHashSet<String>,
}

impl Warnings {
    pub fn new(on_warning: fn(&str)) -> Warnings {
        Warnings { on_warning, subjects: FxHashMap::default(), shown: FxHashSet::default() }
    }

    /// Makes later warnings about this URL name their subject.
    pub fn add_subject(&mut self, url: String, subject: WarningSubject) {
        self.subjects.insert(url, subject);
    }

    /// Passes on the new warnings in an answer to a request for `url`.
    pub fn show(&mut self, url: &str, headers: &HeaderMap) {
        let subject = self.subjects.get(url.split_once('?').map_or(url, |(path, _)| path));
        for header in headers.get_all(http::header::WARNING) {
            for text in texts_in(&String::from_utf8_lossy(header.as_bytes())) {
                let line = match subject {
                    // It holds for the whole kind, as that of a deprecated version does, and came with an earlier read.
                    _ if self.shown.contains(&text) => continue,
                    None => text,
                    Some(WarningSubject { name, is_sensitive: false }) => format!("{name}: {text}"),
                    Some(WarningSubject { name, is_sensitive: true }) => {
                        format!("{name}: the server warns of it (its words are left out: they may quote a Secret)")
                    }
                };
                if self.shown.insert(line.clone()) {
                    (self.on_warning)(&line);
                }
            }
        }
    }
}

/// The texts in a header such as `299 - "one", 299 - "two" "DATE"`. Codes other than 299 are those of caches.
fn texts_in(header: &str) -> Vec<String> {
    let mut texts = Vec::new();
    let mut chars = header.chars();
    while !chars.as_str().is_empty() {
        let code_and_agent: String = chars.by_ref().take_while(|&c| c != '"').collect();
        let mut text = String::new();
        while let Some(c) = chars.next().filter(|&c| c != '"') {
            text.extend(if c == '\\' { chars.next() } else { Some(c) });
        }
        if code_and_agent.trim_start_matches([',', ' ']).starts_with("299 ") && !text.is_empty() {
            texts.push(text);
        }
    }
    texts
}
