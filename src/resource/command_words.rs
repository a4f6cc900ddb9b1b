//! The words of a command line that is written as a list: flags, their values, and the rest.

use crate::tree::Value;

/// The name of a word that is a flag: `--port` for `--port=80`, and `-v` for `-v`.
pub fn flag_name(word: &Value) -> Option<&str> {
    let name = word.text()?.split('=').next()?;
    let letters = name.strip_prefix("--").or(name.strip_prefix('-'))?;
    let is_plain = letters.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    (is_plain && letters.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(name)
}

/// The flag whose value the word at `position` is: `--port` for the `80` in `[--port, 80]`.
pub fn flag_before(words: &[Value], position: usize) -> Option<&str> {
    let (previous, word) = (words[..position].last()?, &words[position]);
    let flag = flag_name(previous)?;
    let is_bare = previous.text() == Some(flag);
    (is_bare && word.text().is_some() && flag_name(word).is_none()).then_some(flag)
}

/// The positions of the words that are the value of the flag before them.
pub fn flag_values(words: &[Value]) -> impl Iterator<Item = usize> {
    (1..words.len()).filter(|&position| flag_before(words, position).is_some())
}
