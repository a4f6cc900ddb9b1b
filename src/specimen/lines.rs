//! INI, `.env` and `.properties`.

use super::item::{Item, Shape};
use super::layout::Layout;
use crate::tree::{ScalarKind, Value};

/// `line` writes a key and its text in one of four styles.
fn write(items: &[Item], layout: Layout, line: &dyn Fn(&Item, &str, usize) -> String) -> String {
    let (mut keys, mut sections) = (String::new(), String::new());
    for item in items {
        let above = if layout.has_gap(item) { "\n" } else { "" }.to_owned()
            + &item.above.map_or(String::new(), |it| format!("# {it}\n"));
        match &item.shape {
            Shape::Map(children) => sections += &format!("{above}[{}]\n{}", item.key(), write(children, layout, line)),
            _ => {
                keys += &format!(
                    "{above}{}\n",
                    line(item, item.value().text().unwrap_or("").trim_end(), layout.style(item) % 4)
                )
            }
        }
    }
    keys + &sections
}

pub fn ini(items: &[Item], layout: Layout) -> String {
    write(items, layout, &|item, text, style| {
        let beside = item.beside.filter(|_| !text.contains('\n')).map_or(String::new(), |it| format!(" # {it}"));
        format!("{}{}{}{beside}", item.key(), ["=", " = "][style % 2], text.replace('\n', "\n    "))
    })
}

pub fn env(items: &[Item], layout: Layout) -> String {
    write(items, layout, &|item, text, style| {
        let quote = if text.contains([' ', '\n']) { ["'", "\""][style % 2] } else { "" };
        let beside = item.beside.map_or(String::new(), |it| format!(" # {it}"));
        format!("{}{}={quote}{text}{quote}{beside}", if style == 0 { "export " } else { "" }, item.key())
    })
}

pub fn properties(items: &[Item], layout: Layout) -> String {
    write(items, layout, &|item, text, style| {
        format!("{}{}{}", item.key(), ["=", " = ", ": ", " "][style], text.replace('\n', "\\n\\\n  "))
    })
}

/// A `.properties` file in a ConfigMap.
pub fn embedded(items: &[Item], layout: Layout) -> String {
    let lines: String = properties(items, layout)
        .trim_start()
        .lines()
        .map(|line| format!("    {line}").trim_end().to_owned() + "\n")
        .collect();
    format!("data:\n  app.properties: |\n{lines}  last: 1\n")
}

/// The data of what [`embedded`] writes for the entries of `root`.
pub fn embedded_data(root: &Item) -> Value {
    let last = Value::scalar(ScalarKind::Number, "1");
    let data = Value::map(vec![("app.properties".into(), root.untyped_value()), ("last".into(), last)], None);
    Value::map(vec![("data".into(), data)], None)
}
