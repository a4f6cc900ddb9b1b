//! Turns an expression into a value, and such a value back into an expression.
//!
//! As in Terraform's JSON syntax, every string is a template, and any other expression that is no literal is a template of
//! one interpolation: `var.size` is `${var.size}`. What an interpolation holds is spelled in one way, on one line and
//! without comments, so two expressions are equal if they differ in layout alone.

use hcl_edit::expr::{BinaryOperator, Expression, ForExpr, ObjectKey, TraversalOperator, UnaryOperator};
use hcl_edit::parser::parse_template;
use hcl_edit::template::{Directive, Element, Strip};
use hcl_edit::{Decorated, Ident};
use itertools::Itertools;

use crate::format::errors::SyntaxError;
use crate::format::span::Span;
use crate::tree::{Key, ScalarKind, Value};

/// Where a part of the syntax tree is in its text.
pub fn span_of(part: &impl hcl_edit::Span) -> Span {
    part.span().map_or_else(Span::default, |range| Span::new(range.start, range.end))
}

/// The value of an expression in `source`. A list or an object is one value here, as it is within parentheses.
pub fn value_of(expression: &Expression, source: &str) -> Result<Value, SyntaxError> {
    Ok(match expression {
        Expression::Null(_) => Value::scalar(ScalarKind::Null, ""),
        Expression::Bool(flag) => Value::scalar(ScalarKind::Bool, flag.value().to_string()),
        Expression::Number(_) => Value::scalar(ScalarKind::Number, Speller { source }.expression(expression)?),
        Expression::Parenthesis(parenthesis) => return value_of(parenthesis.inner(), source),
        _ => Value::string(Speller { source }.as_template(expression, Literals::Plain)?),
    })
}

/// The name of an object's key. A computed key is named by its template.
pub fn key_of(key: &ObjectKey, source: &str) -> Result<Key, SyntaxError> {
    match key {
        ObjectKey::Ident(name) => Ok(name.as_str().into()),
        ObjectKey::Expression(expression) => Ok(value_of(expression, source)?.text().unwrap_or("null").into()),
    }
}

/// The expression for a template. One interpolation stands bare, as `terraform fmt` has it.
pub fn expression_for(template: &str) -> String {
    let bare = parse_template(template).ok().and_then(|parsed| match parsed.iter().exactly_one() {
        Ok(Element::Interpolation(only)) if only.strip == Strip::None => {
            Speller { source: template }.expression(&only.expr).ok()
        }
        _ => None,
    });
    bare.unwrap_or_else(|| in_quotes(template))
}

/// A template in quotes. A text that is no valid template is quoted as it is, and then does not parse.
pub fn in_quotes(template: &str) -> String {
    let speller = Speller { source: template };
    let spelled =
        parse_template(template).ok().and_then(|parsed| speller.template(parsed.iter(), Literals::Quoted).ok());
    format!("\"{}\"", spelled.unwrap_or_else(|| escaped_for_quotes(template)))
}

fn escaped_for_quotes(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
            _ if character.is_control() => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// How the literal parts of a template are spelled.
#[derive(Clone, Copy)]
enum Literals {
    Plain,
    /// With the escapes that they need between quotes.
    Quoted,
}

type Spelled = Result<String, SyntaxError>;

/// Spells the expressions of one text.
struct Speller<'a> {
    source: &'a str,
}

impl Speller<'_> {
    fn expression(&self, expression: &Expression) -> Spelled {
        Ok(match expression {
            Expression::Null(_) => "null".to_owned(),
            Expression::Bool(flag) => flag.value().to_string(),
            Expression::Number(number) => match number.as_repr() {
                Some(written) => written.replace([' ', '\t'], ""),
                None => number.value().to_string(),
            },
            Expression::String(_) | Expression::StringTemplate(_) | Expression::HeredocTemplate(_) => {
                format!("\"{}\"", self.as_template(expression, Literals::Quoted)?)
            }
            Expression::Variable(name) => name.as_str().to_owned(),
            Expression::Parenthesis(parenthesis) => format!("({})", self.expression(parenthesis.inner())?),
            Expression::Array(items) => format!("[{}]", self.list(items.iter())?),
            Expression::Object(object) if object.is_empty() => "{}".to_owned(),
            Expression::Object(object) => {
                let entries = object.iter().map(|(key, value)| self.object_entry(key, value.expr()));
                format!("{{ {} }}", entries.collect::<Result<Vec<_>, _>>()?.join(", "))
            }
            Expression::FuncCall(call) => {
                let name = call.name.namespace.iter().chain([&call.name.name]).map(|part| part.as_str()).join("::");
                let ellipsis = if call.args.expand_final() { "..." } else { "" };
                format!("{name}({}{ellipsis})", self.list(call.args.iter())?)
            }
            Expression::Conditional(choice) => {
                let condition = self.expression(&choice.cond_expr)?;
                format!(
                    "{condition} ? {} : {}",
                    self.expression(&choice.true_expr)?,
                    self.expression(&choice.false_expr)?
                )
            }
            Expression::UnaryOp(operation) => {
                let sign = UnaryOperator::as_str(operation.operator.value());
                format!("{sign}{}", self.expression(&operation.expr)?)
            }
            Expression::BinaryOp(operation) => {
                let sign = BinaryOperator::as_str(operation.operator.value());
                format!("{} {sign} {}", self.expression(&operation.lhs_expr)?, self.expression(&operation.rhs_expr)?)
            }
            Expression::Traversal(traversal) => {
                let mut text = self.expression(&traversal.expr)?;
                for step in &traversal.operators {
                    text += &self.traversal_step(step.value())?;
                }
                text
            }
            Expression::ForExpr(for_expression) => self.for_expression(for_expression)?,
        })
    }

    fn list<'e>(&self, items: impl Iterator<Item = &'e Expression>) -> Spelled {
        Ok(items.map(|item| self.expression(item)).collect::<Result<Vec<_>, _>>()?.join(", "))
    }

    fn object_entry(&self, key: &ObjectKey, value: &Expression) -> Spelled {
        let key = match key {
            ObjectKey::Ident(name) => name.as_str().to_owned(),
            ObjectKey::Expression(computed) => self.expression(computed)?,
        };
        Ok(format!("{key} = {}", self.expression(value)?))
    }

    fn traversal_step(&self, step: &TraversalOperator) -> Spelled {
        Ok(match step {
            TraversalOperator::AttrSplat(_) => ".*".to_owned(),
            TraversalOperator::FullSplat(_) => "[*]".to_owned(),
            TraversalOperator::GetAttr(name) => format!(".{}", name.as_str()),
            TraversalOperator::Index(index) => format!("[{}]", self.expression(index)?),
            TraversalOperator::LegacyIndex(index) => format!(".{}", index.value()),
        })
    }

    fn for_expression(&self, expression: &ForExpr) -> Spelled {
        let intro = &expression.intro;
        let intro = self.for_intro(intro.key_var.as_ref(), &intro.value_var, &intro.collection_expr)?;
        let mut result = self.expression(&expression.value_expr)?;
        if expression.grouping {
            result += "...";
        }
        if let Some(condition) = &expression.cond {
            result += &format!(" if {}", self.expression(&condition.expr)?);
        }
        Ok(match &expression.key_expr {
            Some(key) => format!("{{ {intro} : {} => {result} }}", self.expression(key)?),
            None => format!("[{intro} : {result}]"),
        })
    }

    fn for_intro(&self, key: Option<&Decorated<Ident>>, value: &Decorated<Ident>, collection: &Expression) -> Spelled {
        let names = key.into_iter().chain([value]).map(|name| name.as_str()).join(", ");
        Ok(format!("for {names} in {}", self.expression(collection)?))
    }

    /// The template that gives what an expression gives.
    fn as_template(&self, expression: &Expression, literals: Literals) -> Spelled {
        match expression {
            Expression::String(text) => Ok(literal(text.value(), literals)),
            Expression::StringTemplate(template) => self.template(template.iter(), literals),
            Expression::HeredocTemplate(_) => self.heredoc(expression, literals),
            _ => Ok(format!("${{{}}}", self.expression(expression)?)),
        }
    }

    fn template<'e>(&self, elements: impl Iterator<Item = &'e Element>, literals: Literals) -> Spelled {
        let spell = |element: &Element| match element {
            Element::Literal(text) => Ok(literal(text.value(), literals)),
            Element::Interpolation(part) => Ok(marked('$', part.strip, &self.expression(&part.expr)?)),
            Element::Directive(directive) => self.directive(directive, literals),
        };
        elements.map(spell).collect()
    }

    fn directive(&self, directive: &Directive, literals: Literals) -> Spelled {
        let mut text;
        match directive {
            Directive::If(parts) => {
                let condition = self.expression(&parts.if_expr.cond_expr)?;
                text = marked('%', parts.if_expr.strip, &format!("if {condition}"));
                text += &self.template(parts.if_expr.template.iter(), literals)?;
                if let Some(otherwise) = &parts.else_expr {
                    text += &marked('%', otherwise.strip, "else");
                    text += &self.template(otherwise.template.iter(), literals)?;
                }
                text += &marked('%', parts.endif_expr.strip, "endif");
            }
            Directive::For(parts) => {
                let start = &parts.for_expr;
                let intro = self.for_intro(start.key_var.as_ref(), &start.value_var, &start.collection_expr)?;
                text = marked('%', start.strip, &intro);
                text += &self.template(start.template.iter(), literals)?;
                text += &marked('%', parts.endfor_expr.strip, "endfor");
            }
        }
        Ok(text)
    }

    /// Reads a heredoc from its text, because `hcl-edit` leaves the lines within a directive indented. It also takes text
    /// after the closing word, and runs past a closing word on the first line, so both are checked here.
    fn heredoc(&self, heredoc: &Expression, literals: Literals) -> Spelled {
        let span = span_of(heredoc);
        let unsupported = || SyntaxError::other_dialect(span.start(), "cannot tell where this heredoc ends");
        let lines = span.of(self.source).lines().collect_vec();
        let [opening, body @ .., closing] = &lines[..] else { return Err(unsupported()) };
        let after = self.source.get(span.end()..).unwrap_or("").trim_start_matches([' ', '\t']);
        if !after.starts_with(['\r', '\n']) || body.iter().any(|line| line.trim() == closing.trim()) {
            return Err(unsupported());
        }
        let has_text = |line: &str| !line.trim().is_empty();
        let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let least_indent = body.iter().filter(|line| has_text(line)).map(|line| indent_of(line)).min();
        let indent = least_indent.filter(|_| opening.starts_with("<<-")).unwrap_or(0);
        let text: String =
            body.iter().flat_map(|&line| [if has_text(line) { &line[indent..] } else { line }, "\n"]).collect();
        let template = parse_template(&text).map_err(|_| unsupported())?;
        Speller { source: &text }.template(template.iter(), literals).map_err(|_| unsupported())
    }
}

/// A literal part of a template, in which nothing starts an interpolation or a directive.
fn literal(text: &str, literals: Literals) -> String {
    let text = text.replace("${", "$${").replace("%{", "%%{");
    match literals {
        Literals::Plain => text,
        Literals::Quoted => escaped_for_quotes(&text),
    }
}

/// An interpolation or a directive, with the `~` signs that strip the spaces around it.
fn marked(sign: char, strip: Strip, inside: &str) -> String {
    let tilde = |is_stripped: bool| if is_stripped { "~" } else { "" };
    format!("{sign}{{{}{inside}{}}}", tilde(strip.strip_start()), tilde(strip.strip_end()))
}
