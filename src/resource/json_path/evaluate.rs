//! Finds what a JSONPath in kpt's dialect matches.

use std::borrow::Cow;
use std::cmp::Ordering;

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value as Json;

use super::parse::{Expression, Segment};
use crate::tree::Step;

/// How many values one path may visit. Each `..` and each nested filter multiplies them.
const MAX_VISITS: usize = 1_000_000;

/// A value that a path matches.
#[derive(Clone)]
pub struct JsonMatch<'a> {
    /// The keys and indices that lead to it. None if it is the `length` of a list, which stands nowhere.
    pub steps: Option<Vec<Step>>,
    pub value: Cow<'a, Json>,
}

impl<'a> JsonMatch<'a> {
    fn start(value: &'a Json) -> JsonMatch<'a> {
        JsonMatch { steps: Some(Vec::new()), value: Cow::Borrowed(value) }
    }

    /// The value, if it is a part of the document.
    fn in_document(&self) -> Option<&'a Json> {
        if let Cow::Borrowed(value) = self.value { Some(value) } else { None }
    }

    fn child(&self, step: Step, value: &'a Json) -> JsonMatch<'a> {
        let steps = self.steps.as_ref().map(|steps| [&steps[..], &[step]].concat());
        JsonMatch { steps, value: Cow::Borrowed(value) }
    }

    fn children(&self) -> Vec<JsonMatch<'a>> {
        match self.in_document() {
            Some(Json::Array(items)) => {
                items.iter().enumerate().map(|(index, item)| self.child(Step::Index(index), item)).collect()
            }
            Some(Json::Object(entries)) => {
                entries.iter().map(|(key, value)| self.child(Step::Key(key.as_str().into()), value)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The child with this key or index. A negative index counts from the end.
    fn member(&self, name: &Json) -> Option<JsonMatch<'a>> {
        let name = name.as_str().map(str::to_owned).or_else(|| Some(integer(name)?.to_string()))?;
        match self.in_document()? {
            Json::Object(entries) => Some(self.child(Step::Key(name.as_str().into()), entries.get(&name)?)),
            Json::Array(items) if name == "length" => {
                Some(JsonMatch { steps: None, value: Cow::Owned(items.len().into()) })
            }
            Json::Array(items) => {
                let index = usize::try_from(from_start(name.parse().ok()?, items.len())).ok()?;
                Some(self.child(Step::Index(index), items.get(index)?))
            }
            _ => None,
        }
    }
}

/// All that a path matches in a document.
pub fn matches<'a>(segments: &[Segment], document: &'a Json) -> Result<Vec<JsonMatch<'a>>> {
    let mut evaluator = Evaluator { document, visits: 0 };
    let found = evaluator.follow(segments, document);
    ensure!(evaluator.visits <= MAX_VISITS, "the JSONPath visits more than {MAX_VISITS} values");
    Ok(found)
}

struct Evaluator<'a> {
    document: &'a Json,
    /// Once this is past the limit, nothing more is found.
    visits: usize,
}

impl<'a> Evaluator<'a> {
    fn follow(&mut self, segments: &[Segment], start: &'a Json) -> Vec<JsonMatch<'a>> {
        let mut found = vec![JsonMatch::start(start)];
        for segment in segments {
            for parent in std::mem::take(&mut found) {
                if self.visits > MAX_VISITS {
                    return Vec::new();
                }
                let selected = self.select(segment, parent).unwrap_or_default();
                self.visits += 1 + selected.len();
                found.extend(selected);
            }
        }
        found
    }

    /// The values that one segment leads to from `parent`. None if it does not apply to such a value.
    fn select(&mut self, segment: &Segment, parent: JsonMatch<'a>) -> Option<Vec<JsonMatch<'a>>> {
        let current = parent.in_document()?;
        let mut selected = Vec::new();
        match segment {
            Segment::Children => selected = parent.children(),
            Segment::Descendants => {
                let mut unvisited = vec![parent];
                while let Some(next) = unvisited.pop() {
                    let children = next.children().into_iter().rev();
                    unvisited.extend(children.filter(|child| child.value.is_array() || child.value.is_object()));
                    selected.push(next);
                }
            }
            Segment::Filter(condition) => {
                for child in parent.children() {
                    if self.evaluate(condition, child.in_document()?).is_some_and(|result| is_true(&result)) {
                        selected.push(child);
                    }
                }
            }
            Segment::Members(names) => {
                for name in names {
                    match self.evaluate(name, current).as_deref() {
                        Some(Json::Bool(true)) => selected.extend(parent.children()),
                        name => selected.extend(name.and_then(|name| parent.member(name))),
                    }
                }
            }
            Segment::Slice(expressions) => {
                let items = current.as_array()?;
                let mut bounds = [None; 3];
                for (bound, expression) in bounds.iter_mut().zip(expressions) {
                    if let Some(expression) = expression {
                        *bound = Some(integer(&*self.evaluate(expression, current)?)?);
                    }
                }
                let indices = slice_indices(bounds, items.len())?;
                selected.extend(indices.into_iter().map(|index| parent.child(Step::Index(index), &items[index])));
            }
        }
        Some(selected)
    }

    /// The value of an expression. None if an operand has the wrong type.
    fn evaluate(&mut self, expression: &Expression, current: &'a Json) -> Option<Cow<'a, Json>> {
        self.visits += 1;
        let computed = match expression {
            Expression::FromRoot(segments) => return Some(self.value_at(segments, self.document)),
            Expression::FromCurrent(segments) => return Some(self.value_at(segments, current)),
            Expression::Literal(value) => value.clone(),
            Expression::Call(function, argument) => call(function, &*self.evaluate(argument, current)?)?,
            Expression::Search(text, pattern) => pattern.is_match(self.evaluate(text, current)?.as_str()?).into(),
            Expression::Binary(operator, left, right) => {
                operate(operator, &*self.evaluate(left, current)?, &*self.evaluate(right, current)?)?
            }
        };
        Some(Cow::Owned(computed))
    }

    /// The value of a path in an expression. Several matches make a list, and none makes null.
    fn value_at(&mut self, segments: &[Segment], start: &'a Json) -> Cow<'a, Json> {
        let mut found = self.follow(segments, start);
        if found.len() > 1 {
            return Cow::Owned(found.into_iter().map(|one| one.value.into_owned()).collect());
        }
        found.pop().map_or(Cow::Owned(Json::Null), |only| only.value)
    }
}

fn from_start(index: i64, length: usize) -> i64 {
    if index < 0 { index + length as i64 } else { index }
}

/// The indices that a slice selects in a list of this length. None if its stride is 0.
fn slice_indices([start, end, stride]: [Option<i64>; 3], length: usize) -> Option<Vec<usize>> {
    let stride = stride.unwrap_or(1);
    let [start, end] = [start, end].map(|bound| bound.map(|bound| from_start(bound, length)));
    let is_before = |index: usize, bound: i64| if stride > 0 { (index as i64) < bound } else { index as i64 > bound };
    let is_inside = |&index: &usize| {
        start.is_none_or(|start| !is_before(index, start)) && end.is_none_or(|end| is_before(index, end))
    };
    let mut indices: Vec<usize> = (0..length).filter(is_inside).collect();
    if stride < 0 {
        indices.reverse();
    }
    let distance = usize::try_from(stride.unsigned_abs()).ok().filter(|&distance| distance > 0)?;
    Some(indices.into_iter().step_by(distance).collect())
}

fn integer(value: &Json) -> Option<i64> {
    value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64)
}

fn is_true(value: &Json) -> bool {
    match value {
        Json::Null => false,
        Json::Bool(flag) => *flag,
        Json::Number(number) => number.as_f64() != Some(0.0),
        Json::String(text) => !text.is_empty(),
        Json::Array(items) => !items.is_empty(),
        Json::Object(entries) => !entries.is_empty(),
    }
}

fn call(function: &str, argument: &Json) -> Option<Json> {
    let children = JsonMatch::start(argument).children();
    let sum = || children.iter().map(|child| child.value.as_f64()).sum::<Option<f64>>();
    let number = match function {
        "not" => return Some((!is_true(argument)).into()),
        "length" => argument.as_str().map_or(children.len(), str::len) as f64,
        "sum" => sum()?,
        "avg" => sum()? / children.len().max(1) as f64,
        "abs" => argument.as_f64()?.abs(),
        "ceil" => argument.as_f64()?.ceil(),
        "floor" => argument.as_f64()?.floor(),
        "round" => argument.as_f64()?.round(),
        "trunc" => argument.as_f64()?.trunc(),
        "sqrt" => argument.as_f64()?.sqrt(),
        _ => return None,
    };
    Some(number.into())
}

fn operate(operator: &str, left: &Json, right: &Json) -> Option<Json> {
    let order = match (left, right) {
        (Json::String(left), Json::String(right)) => Some(left.cmp(right)),
        _ => left.as_f64().zip(right.as_f64()).and_then(|(left, right)| left.partial_cmp(&right)),
    };
    let are_equal = || order.map_or_else(|| left == right, Ordering::is_eq);
    Some(match operator {
        "==" => are_equal().into(),
        "!=" => (!are_equal()).into(),
        "<" => order.is_some_and(Ordering::is_lt).into(),
        "<=" => order.is_some_and(Ordering::is_le).into(),
        ">" => order.is_some_and(Ordering::is_gt).into(),
        ">=" => order.is_some_and(Ordering::is_ge).into(),
        "&&" => (is_true(left) && is_true(right)).into(),
        "||" => (is_true(left) || is_true(right)).into(),
        "=~" => Regex::new(right.as_str()?).ok()?.is_match(left.as_str()?).into(),
        "+" if left.is_string() => [left.as_str()?, right.as_str()?].concat().into(),
        "+" => (left.as_f64()? + right.as_f64()?).into(),
        "-" => (left.as_f64()? - right.as_f64()?).into(),
        "*" => (left.as_f64()? * right.as_f64()?).into(),
        "/" => (left.as_f64()? / right.as_f64()?).into(),
        "**" => left.as_f64()?.powf(right.as_f64()?).into(),
        "%" => integer(left)?.checked_rem(integer(right)?)?.into(),
        "&" => (integer(left)? & integer(right)?).into(),
        "&^" => (integer(left)? & !integer(right)?).into(),
        "|" => (integer(left)? | integer(right)?).into(),
        "^" => (integer(left)? ^ integer(right)?).into(),
        "<<" => integer(left)?.checked_shl(integer(right)?.try_into().ok()?)?.into(),
        ">>" => integer(left)?.checked_shr(integer(right)?.try_into().ok()?)?.into(),
        _ => return None,
    })
}
