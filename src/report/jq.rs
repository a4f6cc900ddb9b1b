//! `-o jq=EXPR`: a query over the sidecar.

use anyhow::{Result, anyhow};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Exn, Vars, data};
use jaq_json::Val;

use super::screen::Screen;
use crate::base::problem;
use crate::format::Format;
use crate::format::yaml::Yaml;

const HINT: &str = "write a jq filter, such as `.resources[].resource`; `-o sources` shows what it is applied to";
/// An error of jq's may quote its whole input, so it is cut after this many characters.
const MAX_ERROR_CHARACTERS: usize = 200;

/// Applies a jq filter to the sidecar's YAML, and prints each result as JSON.
pub fn jq(screen: &mut Screen, expression: &str, sidecar: &str) -> Result<()> {
    let does_not_compile = || problem(format!("the jq expression `{expression}` does not compile"), HINT);
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let arena = Arena::default();
    let modules = loader.load(&arena, File { code: expression, path: () }).map_err(|_| does_not_compile())?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let filter = Compiler::default().with_funs(functions).compile(modules).map_err(|_| does_not_compile())?;

    let context = Ctx::<data::JustLut<Val>>::new(&filter.lut, Vars::new([]));
    let layout = jaq_json::write::Pp::<String> { indent: Some("  ".into()), sep_space: true, ..Default::default() };
    for result in filter.id.run((context, read_yaml(sidecar)?)) {
        let value = result.map_err(|exception| failure(expression, exception))?;
        jaq_json::write::write(&mut screen.data(), &layout, 0, &value)?;
        screen.blank()?;
    }
    Ok(())
}

fn read_yaml(text: &str) -> Result<Val> {
    let tree = Yaml.parse(text).map_err(|error| anyhow!(error.message))?;
    let json = serde_json::to_vec(&tree.root.value.items().first())?;
    jaq_json::read::parse_single(&json).map_err(|error| anyhow!("{error}"))
}

fn failure(expression: &str, exception: Exn<Val>) -> anyhow::Error {
    let cause = match exception.get_err() {
        Ok(error) => error.to_string().chars().take(MAX_ERROR_CHARACTERS).collect(),
        Err(_) => "it halted".to_owned(),
    };
    problem(format!("the jq expression `{expression}` fails: {cause}"), HINT)
}
