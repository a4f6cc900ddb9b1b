//! Shortens the digests in a text, such as an image's `sha256:…` or a commit's full id.

use std::borrow::Cow;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

/// The shortest digest in common use, MD5, has 32 digits.
static DIGEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)[0-9a-fA-F]{32,128}(?-u:\b)").expect("the pattern is valid"));
const MIN_DIGEST_BYTES: usize = 32;
/// As many digits as Docker shows.
const SHORT_DIGITS: usize = 12;

/// The digests of some texts that are shown together, sorted.
pub struct Digests(Vec<String>);

impl Digests {
    pub fn among(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Digests {
        let mut digests = Vec::new();
        for text in texts.into_iter().filter(|text| text.as_ref().len() >= MIN_DIGEST_BYTES) {
            digests.extend(DIGEST.find_iter(text.as_ref()).map(|found| found.as_str().to_owned()));
        }
        Digests(digests.into_iter().sorted().dedup().collect())
    }

    /// The text with each digest cut to its first digits: 12, or as many as tell it from the others.
    pub fn shorten<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.0.is_empty() {
            return text.into();
        }
        DIGEST.replace_all(text, |found: &Captures| {
            let digest = &found[0];
            let digits = SHORT_DIGITS.max(self.most_shared_digits(digest) + 1);
            if digits + 1 < digest.len() { format!("{}…", &digest[..digits]) } else { digest.to_owned() }
        })
    }

    /// How many first digits a digest shares with the one that is most like it, which is its neighbour in the order.
    fn most_shared_digits(&self, digest: &str) -> usize {
        let before = self.0[..self.0.partition_point(|other| other.as_str() < digest)].last();
        let after = self.0.get(self.0.partition_point(|other| other.as_str() <= digest));
        let shared = |other: &String| digest.bytes().zip(other.bytes()).take_while(|(one, two)| one == two).count();
        before.into_iter().chain(after).map(shared).max().unwrap_or(0)
    }
}
