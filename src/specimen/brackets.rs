//! JSON and TOML.

use super::item::{Item, Shape};
use super::layout::Layout;

fn comments(item: &Item, sign: &str, pad: &str) -> (String, String) {
    (
        item.above.map_or(String::new(), |it| format!("{pad}{sign} {it}\n")),
        item.beside.map_or(String::new(), |it| format!(" {sign} {it}")),
    )
}

pub fn json(items: &[Item], layout: Layout) -> String {
    ["", "// Licence\n"][layout.file_style % 2].to_owned() + &json_lines(items, true, 0, layout) + "\n"
}

fn json_lines(items: &[Item], is_map: bool, indent: usize, layout: Layout) -> String {
    let pad = " ".repeat(indent + layout.indent);
    let entry = |(position, item): (usize, &Item)| {
        let (above, beside) = comments(item, "//", &pad);
        let key = if is_map { format!("\"{}\": ", item.key()) } else { String::new() };
        let value = match &item.shape {
            Shape::Map(children) | Shape::List(children) if layout.style(item) < 6 => {
                json_lines(children, matches!(item.shape, Shape::Map(_)), pad.len(), layout)
            }
            _ => format!("{:?}", item.value()),
        };
        let comma = if position + 1 < items.len() || layout.file_style % 3 == 2 { "," } else { "" };
        format!("{above}{pad}{key}{value}{comma}{beside}\n")
    };
    let [open, close] = if is_map { ['{', '}'] } else { ['[', ']'] };
    format!("{open}\n{}{:indent$}{close}", items.iter().enumerate().map(entry).collect::<String>(), "")
}

pub fn toml(items: &[Item], layout: Layout) -> String {
    toml_table(items, "", layout)
}

fn toml_inline(item: &Item) -> String {
    let join =
        |children: &[Item], entry: &dyn Fn(&Item) -> String| children.iter().map(entry).collect::<Vec<_>>().join(", ");
    match &item.shape {
        Shape::Map(children) => {
            format!("{{ {} }}", join(children, &|it| format!("{} = {}", it.key(), toml_inline(it))))
        }
        Shape::List(children) => format!("[{}]", join(children, &toml_inline)),
        _ => format!("{:?}", item.value()),
    }
}

fn toml_table(items: &[Item], path: &str, layout: Layout) -> String {
    let (mut keys, mut sections) = (String::new(), String::new());
    for item in items {
        let ((above, beside), key, style) = (comments(item, "#", ""), item.key(), layout.style(item) % 4);
        let table = |children: &[Item]| toml_table(children, &format!("{path}{key}."), layout);
        match &item.shape {
            Shape::Map(children) if style > 1 => {
                sections += &format!("\n{above}[{path}{key}]{beside}\n{}", table(children))
            }
            Shape::Map(children) if style == 1 => {
                children.iter().for_each(|it| keys += &format!("{key}.{} = {}\n", it.key(), toml_inline(it)))
            }
            Shape::List(children) if style > 0 && matches!(children[0].shape, Shape::Map(_)) => {
                children.iter().for_each(|it| sections += &format!("\n[[{path}{key}]]\n{}", table(it.children())));
            }
            Shape::List(children) if style > 1 => {
                let lines: String = children.iter().map(|it| format!("    {},\n", toml_inline(it))).collect();
                keys += &format!("{above}{key} = [\n{lines}]{beside}\n");
            }
            Shape::Text(text) if text.contains('\n') && style > 1 => {
                keys += &format!("{above}{key} = \"\"\"\n{text}\"\"\"{beside}\n")
            }
            _ => keys += &format!("{above}{key} = {}{beside}\n", toml_inline(item)),
        }
    }
    keys + &sections
}
