//! Turns a terminal's output into the README's picture:
//!
//! ```sh
//! COLOR=always COLUMNS=100 GIT_PAGER_IN_USE=true examples/demo.sh | cargo run --example picture >docs/demo.svg
//! ```

fn main() -> std::io::Result<()> {
    let output = std::io::read_to_string(std::io::stdin())?;
    let picture = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE).render_svg(output.trim());
    // Dimmed text must stay readable.
    print!("{}", picture.replace("opacity: 0.4", "opacity: 0.7"));
    Ok(())
}
