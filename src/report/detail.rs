//! How much a report says.

/// How much a report says. Each report documents what it adds or leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

impl Detail {
    /// What a flag such as `--verbose` asks for.
    pub fn full_if(is_asked: bool) -> Detail {
        if is_asked { Detail::Full } else { Detail::Brief }
    }
}
