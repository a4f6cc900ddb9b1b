//! The table of INI dialects. `file_names.rs` in the folder above says which files have which.

use super::rules::{Continuation, Ini, InlineComments, KeySpelling, Quotes, Separator};

/// For a file whose reader is unknown: what most readers agree on, and the likelier reading where they do not.
pub const COMMON: Ini = Ini {
    name: "ini",
    separator: Separator::EqualsOrColonOutsideKey,
    indented_lines: Continuation::UnlessEntry,
    after_backslash: Continuation::UnlessEntry,
    inline_comments: InlineComments::AfterSpace,
    quotes: Quotes::Around("\""),
    escapes: &[],
    quoted_characters: "",
    key_spelling: KeySpelling::CaseUnknown,
    list_keys: &[],
    // PHP's extensions and arrays, and the lines by which Unreal Engine adds to a list or takes from it.
    repeatable_keys: &["extension", "zend_extension", "*[]", "+*", "-*"],
    has_unique_sections: false,
};

/// A reader that gives no character of a value a meaning. The other dialects state how they differ from it.
const PLAIN: Ini = Ini {
    separator: Separator::Equals,
    indented_lines: Continuation::Never,
    after_backslash: Continuation::Never,
    inline_comments: InlineComments::Nowhere,
    quotes: Quotes::None,
    key_spelling: KeySpelling::Exact,
    repeatable_keys: &[],
    ..COMMON
};

/// Python's `configparser`, with its default options.
pub const PYTHON: Ini = Ini {
    name: "ini-python",
    separator: Separator::EqualsOrColon,
    indented_lines: Continuation::Always,
    key_spelling: KeySpelling::AnyCase,
    has_unique_sections: true,
    ..PLAIN
};

/// PHP's `php.ini`.
pub const PHP: Ini = Ini {
    name: "ini-php",
    inline_comments: InlineComments::At(";"),
    quotes: Quotes::AroundLines("\"'"),
    escapes: &[('"', '"'), ('\\', '\\')],
    quoted_characters: ";=\"'\n&|^~!()",
    list_keys: &["extension", "zend_extension", "*[]"],
    ..PLAIN
};

/// The option files of MySQL and MariaDB. OpenSSL's files have the same extension, and may continue a line.
pub const MYSQL: Ini = Ini {
    name: "ini-mysql",
    after_backslash: Continuation::UnlessEntry,
    inline_comments: InlineComments::At("#"),
    quotes: Quotes::Around("\"'"),
    escapes: &[
        ('n', '\n'),
        ('r', '\r'),
        ('t', '\t'),
        ('b', '\u{8}'),
        ('"', '"'),
        ('\'', '\''),
        ('\\', '\\'),
        ('s', ' '),
    ],
    quoted_characters: "#\"'",
    key_spelling: KeySpelling::DashOrUnderscore,
    list_keys: &["replicate_*_db", "replicate_*_table", "binlog_*_db", "plugin_load_add", "ignore_db_dir"],
    repeatable_keys: &["performance_schema_instrument", "loose_*", "!include*"],
    ..PLAIN
};

/// systemd's units. A setting that takes a list adds to it each time that it is given, and very many do.
pub const SYSTEMD: Ini = Ini {
    name: "ini-systemd",
    after_backslash: Continuation::Always,
    list_keys: &["environment", "environmentfile", "execstartpre", "execstartpost", "execstoppost", "listen*"],
    repeatable_keys: &["*"],
    ..PLAIN
};

/// Git's configuration, which keeps every value of any key.
pub const GIT: Ini = Ini {
    name: "ini-git",
    after_backslash: Continuation::Always,
    inline_comments: InlineComments::At("#;"),
    quotes: Quotes::Anywhere,
    escapes: &[('n', '\n'), ('t', '\t'), ('b', '\u{8}'), ('"', '"'), ('\\', '\\')],
    quoted_characters: "#;",
    key_spelling: KeySpelling::AnyCase,
    list_keys: &["fetch", "pushurl", "insteadof", "pushinsteadof"],
    repeatable_keys: &["*"],
    ..PLAIN
};

/// uWSGI's files, in which an option is given once for each of its values.
pub const UWSGI: Ini = Ini { name: "ini-uwsgi", list_keys: &["env"], repeatable_keys: &["*"], ..PLAIN };
