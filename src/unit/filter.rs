//! `--where`: a CEL expression over a field.

use std::sync::Arc;

use anyhow::Result;
use cel::{Context, Env, Program};

use super::Source;
use crate::problem::problem;
use crate::resource::{Label, Trail};

pub struct Filter {
    text: String,
    env: Arc<Env>,
    program: Program,
}

/// What an expression may ask of a field.
pub struct Facts<'a> {
    pub label: &'a Label,
    pub trail: &'a Trail,
    pub source: Source,
    pub author: &'a str,
    pub protected: bool,
}

const HINT: &str = "write CEL over source, author, path, resource, file (strings) and protected, such as `!protected || author == 'bot'`";
/// The parser recurses, and a Unitfile may come from anyone.
const LONGEST: usize = 4096;

pub(super) fn compile(text: &str, hint: &str) -> Result<(Arc<Env>, Program)> {
    if text.len() > LONGEST {
        return Err(problem(format!("the expression is longer than the limit of {LONGEST} bytes"), hint));
    }
    let env = Arc::new(Env::stdlib());
    let program = env
        .compile(text)
        .map_err(|error| problem(format!("the expression `{text}` does not compile: {error}"), hint))?;
    Ok((env, program))
}

impl Filter {
    /// Also tries the expression once, so that an unknown name or a wrong type shows before any work is done.
    pub fn compile(text: &str) -> Result<Filter> {
        let (env, program) = compile(text, HINT)?;
        let filter = Filter { text: text.to_owned(), env, program };
        let (label, trail) = (Label::of_file(""), Trail::root(Default::default()));
        for protected in [false, true] {
            filter.holds(&Facts { label: &label, trail: &trail, source: Source::Update, author: "", protected })?;
        }
        Ok(filter)
    }

    pub fn uses(&self, name: &str) -> bool {
        self.program.references().has_variable(name)
    }

    pub fn holds(&self, facts: &Facts) -> Result<bool> {
        let mut context = Context::with_env(self.env.clone());
        let (path, resource) = (facts.trail.path().to_string(), facts.label.to_string());
        for (name, text) in [
            ("source", facts.source.name()),
            ("author", facts.author),
            ("path", &path),
            ("resource", &resource),
            ("file", &facts.label.file),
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
