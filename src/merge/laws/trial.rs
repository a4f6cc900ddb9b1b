//! Merges three texts, and keeps what a law needs to judge the result.

use std::fmt;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::base::Blob;
use crate::format::embedded;
use crate::merge::{Decision, Merged, Policy, Verdict, merge};
use crate::resource::{ParsedFile, Snapshot};
use crate::specimen::{Dialect, Edit, any_edit};
use crate::tree::{Sides, Value};

/// The edits of both sides.
pub fn any_edits() -> impl Strategy<Value = Vec<Edit>> {
    vec(any_edit(), 1..10)
}

/// One merge. It prints as its three sides and its result, for the message of a failure.
pub struct Trial {
    texts: Sides<String>,
    pub text: String,
    /// With the configuration inside strings opened.
    pub data: Value,
    /// The changes that were not taken.
    pub refusals: Vec<Decision>,
}

impl Trial {
    pub fn run(dialect: Dialect, texts: Sides<&str>, policy: &dyn Policy) -> Trial {
        Trial::of_file(dialect.file, texts, policy)
    }

    pub fn of_file(file: &str, texts: Sides<&str>, policy: &dyn Policy) -> Trial {
        let snapshots = texts.map(|text| Snapshot::from_iter([parse(file, text)]));
        let Merged { snapshot, decisions, merged_whole, .. } = merge(snapshots.map(|snapshot| snapshot), policy);
        let text = String::from_utf8(snapshot.files[file].blob.bytes.to_vec()).unwrap();
        let trial = Trial {
            texts: texts.map(|text| text.to_string()),
            data: embedded::open(&parse(file, &text).resources[0].value, None),
            text,
            refusals: decisions.into_iter().filter(|decision| decision.verdict != Verdict::Take).collect(),
        };
        // A TOML table that one side edits and the other turns into a plain value makes the whole file the conflict.
        assert!(merged_whole.is_empty() || file.ends_with(".toml") && !trial.is_clean(), "not spliced{trial}");
        trial
    }

    pub fn is_clean(&self) -> bool {
        self.refusals.is_empty()
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Sides { base, ours, theirs } = &self.texts;
        writeln!(out, "\n--- base\n{base}\n--- ours\n{ours}\n--- theirs\n{theirs}\n--- result\n{}", self.text)?;
        for Decision { change, verdict } in &self.refusals {
            writeln!(out, "--- {verdict:?} at {} ({:?})", change.address(), change.subject)?;
        }
        Ok(())
    }
}

fn parse(path: &str, text: &str) -> Arc<ParsedFile> {
    let file = ParsedFile::parse(path, Blob::file(text));
    assert!(file.parsed().is_some(), "{path} does not parse:\n{text}");
    Arc::new(file)
}
