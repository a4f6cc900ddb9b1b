//! Compiles the CEL expressions of filters and rules.

use std::sync::Arc;

use anyhow::Result;
use cel::{Env, Program};

use crate::base::problem;

/// The limit on an expression's length, in bytes. The parser recurses, and a Unitfile may come from anyone.
const LONGEST: usize = 4096;

/// Compiles an expression against the standard library. An error carries `hint`.
pub fn compile_cel(text: &str, hint: &str) -> Result<(Arc<Env>, Program)> {
    if text.len() > LONGEST {
        return Err(problem(format!("the expression is longer than the limit of {LONGEST} bytes"), hint));
    }
    let env = Arc::new(Env::stdlib());
    let program = env
        .compile(text)
        .map_err(|error| problem(format!("the expression `{text}` does not compile: {error}"), hint))?;
    Ok((env, program))
}
