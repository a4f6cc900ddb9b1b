//! Phrases that several reports share.

use itertools::Itertools;

use super::options::Detail;
use crate::blame::ChangeKind;
use crate::merge::Reason;
use crate::unit::Pin;
use crate::upstream::Lag;

/// The heading of the protected fields in `-o mutations`.
pub const OVERRIDDEN: &str = "Locally overridden (preserved during merges)";
/// The heading of the eligible fields in `-o mutations`.
pub const ELIGIBLE: &str = "Eligible for upstream merges";
/// What is printed for the empty path.
pub const WHOLE_RESOURCE: &str = "(the resource)";

/// A number with its noun: `1 field`, `2 fields`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first five names, each as `format_name` gives it, and how many more there are: `a, b, c, d, e and 2 more`.
pub fn first_few(names: &[impl AsRef<str>], format_name: impl Fn(&str) -> String) -> String {
    const MAX_NAMES: usize = 5;
    let named = names.iter().take(MAX_NAMES).map(|name| format_name(name.as_ref())).join(", ");
    if names.len() > MAX_NAMES { format!("{named} and {} more", names.len() - MAX_NAMES) } else { named }
}

/// As [`first_few`], but with full detail it gives every name.
pub fn names(names: &[impl AsRef<str>], detail: Detail, format_name: impl Fn(&str) -> String) -> String {
    match detail {
        Detail::Brief => first_few(names, format_name),
        Detail::Full => names.iter().map(|name| format_name(name.as_ref())).join(", "),
    }
}

/// The character that stands before an added, an updated or a deleted field.
pub fn sign(kind: ChangeKind) -> char {
    match kind {
        ChangeKind::Added => '+',
        ChangeKind::Updated => '~',
        ChangeKind::Deleted => '-',
    }
}

/// Why a change was withheld.
pub fn describe_reason(reason: Reason) -> &'static str {
    match reason {
        Reason::Override => "override",
        Reason::Pin => "pinned",
        Reason::Filter => "kept by --where or --subtract",
        Reason::Skipped => "left for later by --only or --range",
        Reason::Exclusive => "a field of ours excludes it",
        Reason::Anchor => "it would break an alias, or undo an edit through one",
        Reason::Ignored | Reason::Local => "passed over while `local` or `ignore` named it",
        Reason::Enclosing => "it would also change what is local or ignored",
        Reason::Newer => "ours is from a newer upgrade",
    }
}

/// A pin's date and reason: `pinned until 2026-01-31: Sized by hand`.
pub fn describe_pin(pin: &Pin) -> String {
    let until = pin.until.map_or(String::new(), |date| format!(" until {date}"));
    let reason = pin.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
    format!("pinned{until}{reason}")
}

/// How far a unit is behind its upstream: `up to date`, `2 commits behind`.
pub fn describe_lag(lag: &Lag) -> String {
    let state = match lag.commits {
        _ if !lag.differs => "up to date".to_owned(),
        Some(commits @ 1..) => format!("{} behind", count(commits, "commit")),
        _ => "behind".to_owned(),
    };
    state + if lag.is_stale { ", as last fetched" } else { "" }
}
