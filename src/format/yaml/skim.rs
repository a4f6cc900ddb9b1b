//! Shortens a file of Kubernetes objects for a reader that only wants their names.

use super::outline::LineShape;

/// The keys that hold most of an object, and never its name.
const BULK_KEYS: [&str; 2] = ["spec:", "data:"];
/// How far an object's own keys may be indented, as they are in a `kind: List`.
const MAX_OBJECT_INDENT: usize = 4;
/// A line that starts like this is certainly nested under an object's own key.
const DEEP_INDENT: &str = "      ";

/// The text without the lines that are nested under the [`BULK_KEYS`].
pub fn without_bulk(text: &str) -> String {
    let mut kept = String::new();
    // The shape of the key whose nested lines are being skipped.
    let mut bulk_key: Option<LineShape> = None;
    let mut start = 0;
    for line_feed in memchr::memchr_iter(b'\n', text.as_bytes()) {
        let line = &text[start..=line_feed];
        start = line_feed + 1;
        if bulk_key.is_some_and(|key| line.starts_with(DEEP_INDENT) || !key.is_ended_by(line)) {
            continue;
        }
        bulk_key =
            LineShape::of(line).filter(|shape| shape.indent <= MAX_OBJECT_INDENT && BULK_KEYS.contains(&line.trim()));
        kept.push_str(line);
    }
    kept
}
