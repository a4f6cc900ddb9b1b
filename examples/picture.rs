//! Turns a terminal's output into the README's picture:
//!
//! ```sh
//! COLOR=always COLUMNS=100 examples/demo.sh | cargo run --example picture >docs/demo.svg
//! ```

fn main() -> std::io::Result<()> {
    let output = std::io::read_to_string(std::io::stdin())?;
    print!("{}", anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE).render_svg(output.trim()));
    Ok(())
}
