//! The ways in which readers of INI files differ.

/// The rules of one dialect of INI.
#[derive(Clone, Copy)]
pub struct Ini {
    /// The name by which the `config-format` attribute chooses it.
    pub name: &'static str,
    pub separator: Separator,
    /// Whether a value goes on in the lines below that are indented further than its key.
    pub indented_lines: Continuation,
    /// Whether a value that ends in a backslash goes on in the next line.
    pub after_backslash: Continuation,
    pub inline_comments: InlineComments,
    pub quotes: Quotes,
    /// Each character that may follow a backslash in a value, with the character that the two stand for.
    pub escapes: &'static [(char, char)],
    /// A value is written in quotes if it has one of these characters. It is empty if quotes must not be added.
    pub quoted_characters: &'static str,
    pub key_spelling: KeySpelling,
    /// The keys whose lines are the items of a list, however many there are. These are patterns in lower case.
    pub list_keys: &'static [&'static str],
    /// The keys whose lines are the items of a list once there are two.
    pub repeatable_keys: &'static [&'static str],
    /// Whether the reader refuses a second section with the same name.
    pub has_unique_sections: bool,
}

/// What ends a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Equals,
    /// The first `=` or `:`.
    EqualsOrColon,
    /// As `EqualsOrColon`, but a colon between two words of a key is a part of it, as in `Logging:Level=debug`.
    EqualsOrColonOutsideKey,
}

/// Whether a line continues the value above it.
#[derive(Clone, Copy, PartialEq)]
pub enum Continuation {
    Never,
    Always,
    /// Unless it looks like an entry of its own.
    UnlessEntry,
}

/// Where a comment may start beside a value. None starts between quotes.
#[derive(Clone, Copy, PartialEq)]
pub enum InlineComments {
    Nowhere,
    /// At a `;` after a space, and at a `#` between spaces.
    AfterSpace,
    /// At any of these characters.
    At(&'static str),
}

/// Which quotes are layout, and so no part of a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Quotes {
    None,
    /// A pair of one of these characters around the whole value.
    Around(&'static str),
    /// As `Around`, and the value may have line ends.
    AroundLines(&'static str),
    /// Double quotes, around any part of the value.
    Anywhere,
}

/// Which spellings of a key are the same key.
#[derive(Clone, Copy, PartialEq)]
pub enum KeySpelling {
    Exact,
    AnyCase,
    /// `max-connections` is `max_connections`.
    DashOrUnderscore,
    /// Case counts for some readers only. `Port` and `port` clash in a merge, but a file may have both.
    CaseUnknown,
}

impl Quotes {
    /// Whether a character opens quotes.
    pub fn has(self, c: char) -> bool {
        match self {
            Quotes::None => false,
            Quotes::Around(quotes) | Quotes::AroundLines(quotes) => quotes.contains(c),
            Quotes::Anywhere => c == '"',
        }
    }
}

impl KeySpelling {
    /// The spelling that all spellings of a key share.
    pub fn normalize(self, key: &str) -> String {
        match self {
            KeySpelling::Exact => key.to_owned(),
            KeySpelling::AnyCase | KeySpelling::CaseUnknown => key.to_lowercase(),
            KeySpelling::DashOrUnderscore => key.replace('-', "_"),
        }
    }
}
