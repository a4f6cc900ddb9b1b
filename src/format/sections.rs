//! Prints a map as `key=value` lines under `[section]` headers.

use crate::tree::Value;

/// Prints the values of a map that are not maps, and then each map in it as a section whose name starts with `prefix`.
pub fn print_sections(
    map: &Value,
    prefix: &str,
    print_key: &dyn Fn(&str) -> String,
    print_value: &dyn Fn(&Value) -> String,
) -> String {
    let (mut lines, mut sections) = (String::new(), String::new());
    for (key, child) in map.entries() {
        if child.as_map().is_some() {
            let name = format!("{prefix}{}", print_key(key));
            sections += &format!("\n[{name}]\n");
            sections += &print_sections(child, &format!("{name}."), print_key, print_value);
        } else {
            lines += &format!("{}={}\n", print_key(key), print_value(child));
        }
    }
    lines + &sections
}
