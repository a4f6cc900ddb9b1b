//! Marks our lines in a file that has other people's too, so that they can be found and removed again.

const OPEN: &str = "# >>> git unit install >>>\n";
const CLOSE: &str = "# <<< git unit install <<<\n";

/// The lines between our marks.
pub fn block(lines: &str) -> String {
    format!("{OPEN}{lines}{CLOSE}")
}

/// The text before our block, the lines in it, and the text after it. It is `None` if the text has no such block.
pub fn split_at_block(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(OPEN)?;
    let (lines, after) = rest.split_once(CLOSE)?;
    Some((before, lines, after))
}

/// The text without our block, if it has one.
pub fn without_block(text: &str) -> Option<String> {
    split_at_block(text).map(|(before, _, after)| [before, after].concat())
}
