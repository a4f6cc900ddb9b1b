//! HCL.

use super::item::{Item, LAST, Shape};
use super::layout::Layout;
use crate::tree::Value;

/// Whether the item's key is a type of block that is always in a list.
fn is_list_type(item: &Item) -> bool {
    item.id > LAST && item.id.is_multiple_of(2)
}

fn key(item: &Item) -> String {
    item.key() + if is_list_type(item) { "_rule" } else { "" }
}

/// The data of an item, with the keys that it has in HCL.
pub fn data(item: &Item) -> Value {
    match &item.shape {
        Shape::Map(items) => Value::map(items.iter().map(|item| (key(item).into(), data(item))).collect(), None),
        Shape::List(items) => Value::list(items.iter().map(data).collect(), None),
        _ => item.value(),
    }
}

pub fn write(items: &[Item], layout: Layout) -> String {
    ["", "# Licence\n\n"][layout.file_style % 2].to_owned() + &body(items, "", layout)
}

/// The comment above an item, and the one beside it.
fn comments(item: &Item, pad: &str, layout: Layout) -> (String, String) {
    let sign = ["#", "//"][layout.style(item) % 2];
    (
        item.above.map_or(String::new(), |number| format!("{pad}{sign} {number}\n")),
        item.beside.map_or(String::new(), |number| format!(" {sign} {number}")),
    )
}

fn body(items: &[Item], pad: &str, layout: Layout) -> String {
    let (mut text, mut scattered) = (String::new(), String::new());
    for item in items {
        let ((above, beside), style) = (comments(item, pad, layout), layout.style(item));
        let block = |entries: &[Item]| {
            let inside = body(entries, &format!("{pad}{}", " ".repeat(layout.indent)), layout);
            format!("{pad}{} {{\n{inside}{pad}}}", key(item))
        };
        text += if layout.has_gap(item) { "\n" } else { "" };
        match &item.shape {
            Shape::Map(entries) if !is_list_type(item) && style > 1 => {
                text += &format!("{above}{}{beside}\n", block(entries));
            }
            Shape::List(blocks) if is_list_type(item) && style > 1 && matches!(blocks[0].shape, Shape::Map(_)) => {
                text += &format!("{above}{}{beside}\n", block(blocks[0].children()));
                let later = blocks[1..].iter().map(|later| format!("\n{}\n", block(later.children())));
                if style > 4 { scattered.extend(later) } else { text.extend(later) }
            }
            _ => text += &attribute(item, pad, "", layout),
        }
    }
    text + &scattered
}

fn attribute(item: &Item, pad: &str, comma: &str, layout: Layout) -> String {
    let ((above, beside), style) = (comments(item, pad, layout), layout.style(item));
    let inner = format!("{pad}{}", " ".repeat(layout.indent));
    let value = match &item.shape {
        Shape::Map(entries) if style != 1 => {
            let comma = if layout.file_style % 3 == 2 { "," } else { "" };
            let lines: String = entries.iter().map(|entry| attribute(entry, &inner, comma, layout)).collect();
            format!("{{\n{lines}{pad}}}")
        }
        Shape::List(items) if style.is_multiple_of(2) => {
            let lines: String = items.iter().map(|item| format!("{inner}{},\n", inline(item))).collect();
            format!("[\n{lines}{pad}]")
        }
        Shape::Text(text) if text.contains('\n') && beside.is_empty() && comma.is_empty() && style > 1 => {
            let (marker, indent) = if style > 4 { ("<<-", &*inner) } else { ("<<", "") };
            let lines: String = text.lines().map(|line| format!("{indent}{line}\n")).collect();
            format!("{marker}EOT\n{lines}{indent}EOT")
        }
        _ => inline(item),
    };
    let alignment = " ".repeat(layout.file_style / 2);
    format!("{above}{pad}{}{alignment} = {value}{comma}{beside}\n", key(item))
}

fn inline(item: &Item) -> String {
    match &item.shape {
        Shape::Map(entries) => {
            let entries: Vec<_> = entries.iter().map(|entry| format!("{} = {}", key(entry), inline(entry))).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        Shape::List(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        _ => format!("{:?}", item.value()),
    }
}
