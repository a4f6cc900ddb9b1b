//! How secret something is, and how much an output hides.

/// What stands in place of a secret.
pub const MASK: &str = "(hidden)";

/// How sure it is that something is secret, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    None,
    /// Only a name says so, such as the key `password` or the label of a PEM block.
    ByName,
    /// It is a Secret's value or a URL's credential, or the repository's settings say so.
    Certain,
}

/// Which secrets an output hides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masking {
    /// None, as `--show-secrets` asks.
    Off,
    /// Those that are [`Secrecy::Certain`]. This is for `-o json`, whose readers rely on the other values.
    Certain,
    /// All of them. This is for people, and for all that is stored.
    Full,
}

impl Masking {
    pub fn hides(self, secrecy: Secrecy) -> bool {
        match self {
            Masking::Off => false,
            Masking::Certain => secrecy == Secrecy::Certain,
            Masking::Full => secrecy != Secrecy::None,
        }
    }
}
