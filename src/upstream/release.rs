//! Reads versions from the names of tags, and chooses the tag that a pattern stands for.

use std::cmp::Ordering;
use std::sync::LazyLock;

use anyhow::Result;
use globset::Glob;
use itertools::Itertools;
use regex::Regex;

use crate::base::problem;
use crate::git::Tag;

/// How many tags or series an error names.
const MAX_EXAMPLES: usize = 3;

/// A tag whose name has a version, such as `chart-v1.2.3-rc.1`.
#[derive(Clone, Debug)]
pub struct Release<'a> {
    pub tag: &'a str,
    /// What stands before the version and its `v`, such as `chart-`. Only releases of one series compare.
    series: &'a str,
    numbers: Vec<u64>,
    /// What stands after the numbers, such as `-rc.1` or `+k3s1`.
    suffix: &'a str,
}

impl<'a> Release<'a> {
    /// The version is the first number with dots after the last `/`. Without one, it is the first number that starts a
    /// word, as in `r12`, `release-2024-01-15` and `REL_16_1`.
    pub fn parse(tag: &'a str) -> Option<Release<'a>> {
        static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
            let dotted = r"^((?:.*/)?[^/]*?)[vV]?([0-9]+(?:\.[0-9]+)+)([^/]*)$";
            let undotted = r"^((?:.*/)?(?:[^/]*?[-_.@])??r?)[vV]?([0-9]+(?:[-_][0-9]+)*)([^/]*)$";
            [dotted, undotted].into_iter().flat_map(Regex::new).collect()
        });
        let (_, [series, version, suffix]) = FORMS.iter().find_map(|form| form.captures(tag))?.extract();
        let numbers = version.split(['.', '-', '_']).map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Release { tag, series, numbers, suffix })
    }

    /// The suffix up to its `+`, after which only a build is named. It is empty unless this is a pre-release.
    fn pre_release(&self) -> &'a str {
        self.suffix.split('+').next().unwrap_or_default()
    }

    /// The words that mark it as a pre-release, such as `rc`.
    fn pre_release_words(&self) -> impl Iterator<Item = &'a str> {
        self.pre_release().split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
    }

    /// A pre-release comes before its release, and the numbers in a suffix count as numbers.
    fn sort_key(&self) -> (Vec<u64>, bool, Vec<String>) {
        let runs = self.suffix.chars().chunk_by(char::is_ascii_digit);
        let padded = runs.into_iter().map(|(is_number, run)| {
            let run: String = run.collect();
            if is_number { format!("{run:0>20}") } else { run }
        });
        (self.numbers.clone(), self.pre_release().is_empty(), padded.collect())
    }

    pub fn is_in_series_of(&self, other: &Release) -> bool {
        self.series == other.series
    }

    /// Whether the pattern, which matches this tag, means it. It means a pre-release only if it spells out its suffix.
    fn is_meant_by(&self, pattern: &str, matches: impl Fn(&str) -> bool) -> bool {
        let without_suffix = self.tag.strip_suffix(self.suffix).unwrap_or(self.tag);
        self.pre_release().is_empty()
            || !matches(without_suffix) && self.pre_release_words().all(|word| pattern.contains(word))
    }

    /// Whether someone who has `ours` would move to this one. It must be of the same form, so that neither a
    /// pre-release nor a stray `v20240115` is offered to someone at `v1.2.3`.
    fn can_follow(&self, ours: &Release) -> bool {
        let has_our_suffix = !ours.pre_release().is_empty() && self.pre_release_words().eq(ours.pre_release_words());
        self.is_in_series_of(ours)
            && (self.numbers.len() > 1 || ours.numbers.len() == 1)
            && (self.pre_release().is_empty() || has_our_suffix)
    }
}

/// Orders two tags by version. It is `None` unless both are releases of one series. It is `None` too for `v1` and
/// `v1.4.0`, since a project may move the shorter one along.
pub fn compare_releases(one: &str, other: &str) -> Option<Ordering> {
    let (one, other) = (Release::parse(one)?, Release::parse(other)?);
    let is_shortened =
        one.numbers.len() != other.numbers.len() && one.numbers.iter().zip(&other.numbers).all(|(a, b)| a == b);
    (one.is_in_series_of(&other) && !is_shortened).then(|| one.sort_key().cmp(&other.sort_key()))
}

/// The highest release of the series of the tag `ours`, if that is a higher one at another commit.
pub fn newer_release<'a>(ours: &str, tags: &'a [Tag]) -> Option<&'a str> {
    let ours = Release::parse(ours)?;
    let commit_of = |release: &Release| tags.iter().find(|tag| tag.name == release.tag).map(|tag| tag.commit);
    let highest = releases(tags).filter(|release| release.can_follow(&ours)).max_by_key(Release::sort_key)?;
    (highest.sort_key() > ours.sort_key() && commit_of(&highest) != commit_of(&ours)).then_some(highest.tag)
}

/// The highest release of the series of the tag `like` among `tags`.
pub fn highest_like<'a>(like: &str, tags: impl IntoIterator<Item = &'a Tag>) -> Option<&'a str> {
    let like = Release::parse(like)?;
    Some(releases(tags).filter(|release| release.is_in_series_of(&like)).max_by_key(Release::sort_key)?.tag)
}

fn releases<'a>(tags: impl IntoIterator<Item = &'a Tag>) -> impl Iterator<Item = Release<'a>> {
    tags.into_iter().filter_map(|tag| Release::parse(&tag.name))
}

/// The highest release that a pattern such as `v1.*` matches. Errors call the repository `place`.
pub fn highest_match<'a>(pattern: &str, tags: &'a [Tag], place: &str) -> Result<&'a str> {
    let pattern = pattern.strip_prefix("refs/tags/").unwrap_or(pattern);
    let glob = Glob::new(pattern).map_err(|error| {
        problem(format!("`{pattern}` is no pattern: {}", error.kind()), "a pattern may have `*`, `?` and `[0-9]`")
    })?;
    let glob = glob.compile_matcher();
    let matching = releases(tags).filter(|release| glob.is_match(release.tag));
    let (mut meant, pre_releases): (Vec<_>, Vec<_>) =
        matching.partition(|release| release.is_meant_by(pattern, |tag| glob.is_match(tag)));

    // `prometheus-*` matches `prometheus-adapter-4.0.0` too, but spells out only one series.
    let all_series = meant.iter().map(|release| release.series).unique().collect_vec();
    if all_series.len() > 1 {
        let spelled =
            all_series.iter().filter(|series| pattern.starts_with(**series)).max_by_key(|series| series.len());
        let Some(spelled) = spelled else {
            let examples = all_series.iter().take(MAX_EXAMPLES).map(|series| format!("`{series}*`")).join(", ");
            let cause = format!("`{pattern}` matches the tags of several things in {place}");
            return Err(problem(cause, format!("write all that stands before the version, as in {examples}")));
        };
        meant.retain(|release| release.series == *spelled);
    }
    if let Some(highest) = meant.into_iter().max_by_key(Release::sort_key) {
        return Ok(highest.tag);
    }
    if let Some(Release { tag, .. }) = pre_releases.into_iter().max_by_key(Release::sort_key) {
        let cause = format!("`{pattern}` matches only pre-releases in {place}, such as {tag}");
        return Err(problem(cause, "name that tag, or spell its suffix out in the pattern, as in `v2.*-rc*`"));
    }
    let highest = releases(tags).sorted_by_cached_key(Release::sort_key).rev().take(MAX_EXAMPLES);
    let hint = match highest.map(|release| release.tag).join(", ") {
        examples if examples.is_empty() => "it has no tag with a version; follow a branch instead".to_owned(),
        examples => format!("a pattern must match a whole tag that has a version, such as {examples}"),
    };
    Err(problem(format!("no release of {place} matches `{pattern}`"), hint))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Oid;

    fn tags(names: &str) -> Vec<Tag> {
        let commit = |index: usize| Oid::from_hex(&format!("{index:040}")).unwrap();
        names.split(' ').enumerate().map(|(index, name)| Tag { name: name.into(), commit: commit(index) }).collect()
    }

    #[test]
    fn a_pattern_stands_for_its_highest_release() {
        for (pattern, names, highest) in [
            ("v1.*", "v1.9.0 v1.10.0 v1.11.0-rc.1 v1.11.0rc2 v2.0.0 v10.0.0 v1.x", "v1.10.0"),
            ("*", "1.2 1.10 v1.9.1 latest api/v3.0.0", "1.10"),
            ("v*", "v1 v1.4 v1.4.0 vault-9.0.0", "v1.4.0"),
            ("v1.*.0", "v1.2.0 v1.3.0-rc.0", "v1.2.0"),
            ("prometheus-*", "prometheus-4.5.6 prometheus-4.10.0 prometheus-adapter-5.0.0", "prometheus-4.10.0"),
            ("oauth2-proxy-*", "oauth2-proxy-7.1.0 oauth2-proxy-10.0.0", "oauth2-proxy-10.0.0"),
            ("kustomize/*", "kustomize/v5.1.0 kustomize/v4.9.9 api/v6.0.0", "kustomize/v5.1.0"),
            ("refs/tags/v[0-9].*", "v9.1 v10.0", "v9.1"),
            ("v1.*", "v1.28.3+k3s2 v1.28.3+k3s10 v1.29.0-rc1+k3s1", "v1.28.3+k3s10"),
            ("v2.*-rc*", "v2.0.0-rc.9 v2.0.0-rc.10 v2.0.0-beta.11", "v2.0.0-rc.10"),
            ("v*-ee", "v16.0.5-ee v16.1.0-rc42-ee", "v16.0.5-ee"),
            ("release-*", "release-2024-01-15 release-2023-12-31", "release-2024-01-15"),
            ("REL_*", "REL_9_6 REL_16_1 REL_17_BETA1", "REL_16_1"),
            ("r*", "r9 r12", "r12"),
        ] {
            assert_eq!(highest_match(pattern, &tags(names), "up").unwrap(), highest, "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_stands_for_no_one_release_is_an_error() {
        for (pattern, names, cause) in [
            ("v3.*", "v1.0 v2.0", "no release of up matches `v3.*`"),
            ("v3.*", "v3.0.0-rc.1", "only pre-releases in up, such as v3.0.0-rc.1"),
            ("*", "api/v1.0 kyaml/v2.0", "several things"),
            ("v[1", "v1", "is no pattern"),
            ("v*", "v99999999999999999999999.1", "no release"),
        ] {
            let error = highest_match(pattern, &tags(names), "up").unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_newer_release_is_of_the_same_series_and_form() {
        let tags = tags("v1.9.0 v1.10.0-rc.1 v1.10.0 v2.0.0-beta.1 v20240115 chart-1.0.0 chart-3.0.0 stable");
        for (ours, newer) in [
            ("v1.9.0", Some("v1.10.0")),
            ("v1.10.0-rc.1", Some("v1.10.0")),
            ("v1.10.0", None),
            ("chart-1.0.0", Some("chart-3.0.0")),
            ("stable", None),
        ] {
            assert_eq!(newer_release(ours, &tags), newer, "{ours}");
        }
    }

    #[test]
    fn only_full_versions_of_one_series_compare() {
        assert_eq!(compare_releases("v1.9.0", "1.10"), Some(Ordering::Less));
        assert_eq!(compare_releases("v1.0.0", "v1.0.0-rc.1"), Some(Ordering::Greater));
        assert_eq!(compare_releases("v1", "v1.4.0"), None);
        assert_eq!(compare_releases("a-1.0", "b-2.0"), None);
    }
}
