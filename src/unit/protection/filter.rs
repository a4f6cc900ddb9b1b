//! `--where`: a CEL expression over a field.

use std::sync::Arc;

use anyhow::Result;
use cel::{Context, Env, Program};

use crate::base::problem;
use crate::resource::{FieldPath, ResourceRef};
use crate::unit::cel::compile_cel;
use crate::unit::record::MutationSource;

/// An expression that is true of the fields that a merge may overwrite, or that a blame is to show.
pub struct FieldFilter {
    text: String,
    env: Arc<Env>,
    program: Program,
}

/// What an expression may ask of a field.
pub struct FilterFacts<'a> {
    pub resource_ref: &'a ResourceRef,
    pub field_path: &'a FieldPath,
    pub source: MutationSource,
    pub author: &'a str,
    pub protected: bool,
}

const HINT: &str = "write CEL over source, author, path, resource, file (strings) and protected, such as `!protected || author == 'bot'`";

impl FieldFilter {
    /// Compiles an expression and tries it once, so that an unknown name or a wrong type shows before any work is done.
    pub fn compile(text: &str) -> Result<FieldFilter> {
        let (env, program) = compile_cel(text, HINT)?;
        let filter = FieldFilter { text: text.to_owned(), env, program };
        let (resource_ref, field_path) = (ResourceRef::of_file(""), FieldPath::root(Default::default()));
        for protected in [false, true] {
            filter.holds(&FilterFacts {
                resource_ref: &resource_ref,
                field_path: &field_path,
                source: MutationSource::Update,
                author: "",
                protected,
            })?;
        }
        Ok(filter)
    }

    /// Whether the expression mentions a variable.
    pub fn uses(&self, name: &str) -> bool {
        self.program.references().has_variable(name)
    }

    /// Whether the expression is true of a field.
    pub fn holds(&self, facts: &FilterFacts) -> Result<bool> {
        let mut context = Context::with_env(self.env.clone());
        let (path, resource) = (facts.field_path.path().to_string(), facts.resource_ref.to_string());
        for (name, text) in [
            ("source", facts.source.name()),
            ("author", facts.author),
            ("path", &path),
            ("resource", &resource),
            ("file", &facts.resource_ref.file),
        ] {
            context.add_variable_from_value(name, text.to_owned());
        }
        context.add_variable_from_value("protected", facts.protected);
        match self.program.execute(&context) {
            Ok(cel::Value::Bool(answer)) => Ok(answer),
            Ok(_) => Err(problem(format!("the expression `{}` is neither true nor false", self.text), HINT)),
            Err(error) => Err(problem(format!("the expression `{}` fails: {error}", self.text), HINT)),
        }
    }
}
