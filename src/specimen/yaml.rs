//! YAML.

use super::item::{Item, Shape};
use super::layout::Layout;
use crate::format::yaml::{inline, inline_string};

pub fn write(items: &[Item], layout: Layout) -> String {
    let head = ["", "---\n", "# Licence\n\n"][layout.file_style % 3];
    head.to_owned() + &block(items, true, 0, layout)
}

fn block(items: &[Item], is_map: bool, indent: usize, layout: Layout) -> String {
    let pad = " ".repeat(indent);
    let entry = |(position, item): (usize, &Item)| {
        let gap = if layout.has_gap(item) && position > 0 { "\n" } else { "" };
        let above = item.above.map_or(String::new(), |it| format!("{pad}# {it}\n"));
        let beside = item.beside.map_or(String::new(), |it| format!(" # {it}"));
        let head = if is_map { item.key() + ":" } else { "-".into() };
        let (style, inner) = (layout.style(item), indent + layout.indent);
        let value = match &item.shape {
            Shape::Text(text) if text.contains('\n') && style < 6 => {
                format!(" |{beside}\n{}", text.lines().map(|line| format!("{:inner$}{line}\n", "")).collect::<String>())
            }
            Shape::Text(text) if !text.contains('\n') && style < 3 => format!(" '{text}'{beside}\n"),
            Shape::Text(text) if text.starts_with("a long") && style < 6 => {
                format!(" {}{beside}\n", text.replacen(' ', &format!("\n{:inner$}", ""), 2))
            }
            Shape::Map(_) | Shape::List(_) if style == 0 => format!(" {}{beside}\n", inline(&item.value())),
            Shape::Map(children) | Shape::List(children) if style == 1 => {
                let is_map = matches!(item.shape, Shape::Map(_));
                let key = |child: &Item| if is_map { inline_string(&child.key()) + ": " } else { String::new() };
                let lines: String =
                    children.iter().map(|it| format!("{:inner$}{}{},\n", "", key(it), inline(&it.value()))).collect();
                let [open, close] = if is_map { ['{', '}'] } else { ['[', ']'] };
                format!(" {open}\n{lines}{pad} {close}{beside}\n")
            }
            Shape::Map(children) if !is_map && beside.is_empty() => {
                format!(" {}", block(children, true, indent + 2, layout).trim_start())
            }
            Shape::Map(children) => format!("{beside}\n{}", block(children, true, inner, layout)),
            Shape::List(children) => {
                format!(
                    "{beside}\n{}",
                    block(children, false, if layout.file_style.is_multiple_of(2) { indent } else { inner }, layout)
                )
            }
            _ => format!(" {}{beside}\n", inline(&item.value())),
        };
        format!("{gap}{above}{pad}{head}{value}")
    };
    items.iter().enumerate().map(entry).collect()
}
