//! Turns the bytes of a saved file into the text that parsers take.

use super::errors::Unreadable;
use super::limits::MAX_FILE_BYTES;

/// The byte order mark, with which some editors start a file.
pub const BOM: &str = "\u{feff}";

/// Refuses a file that is larger than [`MAX_FILE_BYTES`].
pub fn check_size(bytes: &[u8]) -> Result<(), Unreadable> {
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Unreadable::after(&[], message));
    }
    Ok(())
}

/// The text as parsers take it: without a byte order mark, and with a final line end.
pub fn decode(bytes: Vec<u8>) -> Result<String, Unreadable> {
    check_size(&bytes)?;
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Unreadable::after(valid, "not UTF-8; save it as UTF-8, or set its working-tree-encoding attribute".into())
    })?;
    if text.starts_with(BOM) {
        text.drain(..BOM.len());
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push_str(usual_line_end(&text));
    }
    Ok(text)
}

/// CRLF if most lines of the text end with it, and otherwise LF.
pub fn usual_line_end(text: &str) -> &'static str {
    let (mut lines, mut crlf_lines) = (0, 0);
    for line_feed in memchr::memchr_iter(b'\n', text.as_bytes()) {
        lines += 1;
        crlf_lines += usize::from(text[..line_feed].ends_with('\r'));
    }
    if crlf_lines * 2 > lines { "\r\n" } else { "\n" }
}
