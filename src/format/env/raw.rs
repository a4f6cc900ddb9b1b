//! Env files in which everything after the first `=` is the value.

use crate::format::cursor::{Cursor, hash_comment};
use crate::format::errors::SyntaxError;
use crate::format::interface::Format;
use crate::format::lines::{self, KeyValue, LineError, whole_first_line};
use crate::format::span::Span;
use crate::format::syntax::SyntaxTree;
use crate::tree::Value;

/// The format of the env files that Kustomize, kubectl and `docker run` read.
pub struct RawEnv;

impl Format for RawEnv {
    fn name(&self) -> &'static str {
        "env-raw"
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        lines::read_flat_file(Cursor::new(text, hash_comment), read_variable)
    }

    fn has_types(&self) -> bool {
        false
    }

    fn inline(&self, value: &Value) -> String {
        value.text().unwrap_or("").to_owned()
    }

    fn respell(&self, _old_spelling: &str, value: &Value) -> String {
        self.inline(value)
    }
}

fn read_variable(text: &str, indent: usize) -> Result<KeyValue, LineError> {
    let line = whole_first_line(text);
    let equals = line.find('=');
    let key_end = equals.unwrap_or(line.trim_end().len());
    let key = line.get(indent..key_end).unwrap_or("");
    if key.is_empty() || key.contains('{') {
        return Err(LineError::OtherDialect("expected a variable's name"));
    }
    let Some(equals) = equals else { return Ok(KeyValue::without_value(key, key_end)) };
    let value_span = Span::new(equals + 1, line.len());
    Ok(KeyValue { key: key.into(), key_end, value: Value::string(value_span.of(line)), value_span })
}
