//! Source values that may flow into a rendering, and how each is to be tested.

use super::scalars::Scalar;
use super::sources::{Edit, FileId};

/// A site's position in [`Survey::sites`].
pub type SiteId = usize;

/// Sites that are marked in one rendering. Marking a value that steers the renderer may switch an override off, and
/// so expose a value that does not flow. Such values are therefore never marked together with the ordinary ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Batch {
    /// Values that are not known to steer anything.
    Ordinary,
    /// Values that Kustomize rewrites if it recognizes them: images, and references to resources.
    Reference,
    /// The names and namespaces that resources give themselves.
    Identity,
    /// The prefixes, suffixes and namespaces that kustomizations give to resources.
    Affix,
    /// Values that must stay as they are, such as kinds and merge keys. The marker is a new key in the same map.
    Fixed,
    /// Values that a selector or a template's comparison may read.
    Compared,
    /// `true` in Helm's values. Its marker counts as true as well.
    True,
    /// Helm's values that count as false, but whose markers count as true.
    Falsy,
}

/// What must hold of a rendered field, besides its text, for a site to be tested against it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Any,
    /// It has the site's key, or its line of a template names that key.
    Key,
    /// As `Key`, with the key above it as well.
    KeyAndParent,
}

/// A source value.
pub struct Site {
    pub scalar: Scalar,
    pub batch: Batch,
    pub relation: Relation,
    /// Whether it must stay a semantic version.
    pub is_version: bool,
    /// Where selectors spell the same name. They get the same marker, so that they go on matching.
    pub selectors: Vec<(FileId, usize)>,
    /// Edits that take the value away and expose what it overrides. There are none if it can override nothing.
    pub removal: Vec<Edit>,
    /// Whether it is marked in the search for overridden values.
    pub may_be_shadow: bool,
    /// The sites that a template's `default` may take in its place.
    pub fallbacks: Vec<SiteId>,
}

impl Site {
    pub fn new(scalar: Scalar, batch: Batch) -> Site {
        // Nearly any text could come from an empty value.
        let relation = if scalar.text().is_empty() { Relation::Key } else { Relation::Any };
        Site {
            scalar,
            batch,
            relation,
            is_version: false,
            selectors: Vec::new(),
            removal: Vec::new(),
            may_be_shadow: false,
            fallbacks: Vec::new(),
        }
    }
}

/// All that is learned from reading the sources of a target.
#[derive(Default)]
pub struct Survey {
    pub sites: Vec<Site>,
    /// Edits that take away the overrides which copy one field to another, and so have no value of their own.
    pub copy_removals: Vec<Edit>,
    /// Whether a value can override only its fallbacks, and values with its own key.
    pub overrides_by_key: bool,
}
