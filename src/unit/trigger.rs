//! What a Unitfile asks to be done with every change: triggers and links.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use cel::{Context, Env, Program};
use serde::{Deserialize, Serialize};

use super::cel::compile_cel;
use super::own_files::written_dir;
use super::stored::is_default;
use crate::base::{RepoPath, problem};
use crate::resource::{ResourceRef, Substitution};
use crate::tree::{Address, Path, ScalarKind, Value, ValueData};

/// A function or a rule that runs with every change to a unit. It has one of `run`, `exec`, `rule` and `validate`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trigger {
    /// A built-in function and its arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Vec<String>,
    /// A program that may change the resources, and its arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub exec: Vec<String>,
    /// A CEL expression that every resource must satisfy.
    #[serde(skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    /// A program that may refuse the change, and its arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub validate: Vec<String>,
    /// The file of the unit that holds the `functionConfig` for the program of `exec` or `validate`.
    #[serde(skip_serializing_if = "is_default")]
    pub fn_config: Option<String>,
    /// What to say when it stops a change.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Option<String>,
}

impl Trigger {
    /// Whether it has exactly one thing to do.
    pub fn is_well_formed(&self) -> bool {
        let given = [!self.run.is_empty(), !self.exec.is_empty(), self.rule.is_some(), !self.validate.is_empty()];
        given.into_iter().filter(|&is_given| is_given).count() == 1
    }

    /// Whether it has an `fn_config` but no program that could get it.
    pub fn has_unused_config(&self) -> bool {
        self.fn_config.is_some() && self.exec.is_empty() && self.validate.is_empty()
    }

    /// Whether it has an `fn_config`, which a reader of format version 1 would reject, or calls a function on an address
    /// with a `**`, which that reader would take for one key.
    pub fn needs_version_2(&self) -> bool {
        self.fn_config.is_some()
            || self.run.iter().any(|word| word.parse::<Address>().is_ok_and(|address| address.has_any_depth()))
    }
}

/// Values that this unit takes from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// The provider, from the repository's root.
    pub unit: String,
    pub substitutions: Vec<Substitution>,
}

impl Link {
    /// The provider's directory.
    pub fn dir(&self) -> RepoPath {
        written_dir(&self.unit)
    }

    /// Whether a path in it has a `**`, which a reader of format version 1 would take for one key.
    pub fn needs_version_2(&self) -> bool {
        let mut paths = self.substitutions.iter().flat_map(|own| [&own.source_path, &own.target_path]);
        paths.any(|text| text.parse::<Path>().is_ok_and(|path| path.has_any_depth()))
    }
}

/// A CEL expression that every resource must satisfy.
pub struct CelRule {
    env: Arc<Env>,
    program: Program,
}

impl CelRule {
    /// Compiles the text of a trigger's `rule`.
    pub fn compile(text: &str) -> Result<CelRule> {
        let hint = "write CEL over object, resource and file, such as `object.kind != 'Deployment' || object.spec.replicas > 1`";
        let (env, program) = compile_cel(text, hint)?;
        Ok(CelRule { env, program })
    }

    /// Whether a resource satisfies the rule.
    pub fn holds(&self, resource_ref: &ResourceRef, object: &Value) -> Result<bool> {
        let mut context = Context::with_env(self.env.clone());
        // A plain file gets an empty kind, so that a rule can ask any resource for `object.kind`.
        let object = if object.as_map().is_some() && object.get("kind").is_none() {
            &object.with_at(&["kind"], Some(Value::string("")))
        } else {
            object
        };
        context.add_variable_from_value("object", to_cel(object));
        context.add_variable_from_value("resource", resource_ref.to_string());
        context.add_variable_from_value("file", resource_ref.file.to_string());
        match self.program.execute(&context) {
            Ok(cel::Value::Bool(answer)) => Ok(answer),
            Err(error @ (cel::ExecutionError::NoSuchKey(_) | cel::ExecutionError::UndeclaredReference(_))) => {
                Err(problem(error.to_string(), "guard it with `has(…)`"))
            }
            // Other errors quote values, which may be a Secret's.
            _ => Err(problem("it gives neither true nor false", "check the types that it compares")),
        }
    }
}

fn to_cel(value: &Value) -> cel::Value {
    match value.data() {
        ValueData::Scalar(ScalarKind::Null, _) => cel::Value::Null,
        ValueData::Scalar(ScalarKind::Bool, text) => cel::Value::Bool(text.eq_ignore_ascii_case("true")),
        ValueData::Scalar(ScalarKind::Number, text) => text
            .parse()
            .map(cel::Value::Int)
            .or_else(|_| text.parse().map(cel::Value::Float))
            .unwrap_or_else(|_| (**text).into()),
        ValueData::Scalar(_, text) => (**text).into(),
        ValueData::List(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        ValueData::Map(map) => {
            map.entries().iter().map(|(key, child)| (key.to_string(), to_cel(child))).collect::<HashMap<_, _>>().into()
        }
    }
}
