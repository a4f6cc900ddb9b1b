//! What a row of the table can say.

use super::identity::Identity;

/// A kind of document.
pub struct Kind {
    pub name: &'static str,
    /// A document is of this kind if it has any one of these. It may be of several kinds.
    pub signs: &'static [Sign],
    pub rules: &'static [Rule],
}

/// Something by which a kind of document is recognized.
pub enum Sign {
    /// Every document has it.
    Always,
    /// The file's path ends in this, where `*` stands for any characters. Case does not count.
    File(&'static str),
    /// The document has a value at each of these paths, which may have `*` for any key.
    Has(&'static [&'static str]),
    /// The document has this text under this top-level key.
    Says(&'static str, &'static str),
}

/// A fact about the maps or lists at some paths. `path_pattern.rs` has the syntax of `at`.
pub struct Rule {
    pub at: &'static str,
    pub fact: Fact,
}

pub const fn at(at: &'static str, fact: Fact) -> Rule {
    Rule { at, fact }
}

/// What is known of a document, a list, a map or a string.
pub enum Fact {
    /// This tells the document from others, where it has no name or its name does not last.
    DocumentIdentity(Identity),

    /// The list is a command line. Its flags are matched by name, and a flag and its value stand or fall together.
    Command,
    /// Each position in the list has a meaning of its own, as the arguments of a function do.
    Positional,
    /// The list is positional if it has one of these YAML tags.
    PositionalIfTagged(&'static [&'static str]),
    /// The list is a set: an item is either there or not, and their order means nothing.
    Set,
    /// This tells the list's items apart. Of several identities, the first that an item has counts.
    ItemIdentity(Identity),
    /// In an item that has the key `beside`, `field` says what the item is about. Items in which it has nothing in common
    /// are never versions of one item, however alike the rest is.
    MustOverlap { field: &'static str, beside: &'static str },
    /// An item with a new key is a renamed one only if these fields are the same but for a version.
    KeptByRename(&'static [&'static str]),
    /// The list allows everything once it is empty, so two sides' deletions must not empty it together.
    OpensWhenEmpty,

    /// The map may have only one of these keys.
    OneOf(&'static [&'static str]),
    /// The map may have only one value that is itself a map.
    OneMapValue,
    /// While `key` has one of the `values`, the map may not have the key `excluded`.
    ValueExcludes { key: &'static str, values: &'static [&'static str], excluded: &'static str },
    /// The map may not have two keys that differ only in case.
    KeysIgnoreCase,
    /// A key of the map may not also be in one of the document's top-level maps with these names.
    KeysNotIn(&'static [&'static str]),
    /// The values of these keys say one thing together, so they must not come from different sides.
    Together(&'static [&'static str]),

    /// An entry of the map or list must follow the siblings that it uses. The regular expression's group finds their names.
    UsesEarlierSiblings(&'static str),
    /// A string with one of these YAML tags is one value however many lines it has, as a ciphertext is.
    WholeIfTagged(&'static [&'static str]),
    /// The string holds YAML, so paths go on inside it. A file's name is no sign for this rule: the fields of a
    /// resource stay the same when it moves.
    HoldsYaml,
}
