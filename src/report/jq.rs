//! `-o jq=EXPR`: a query over the sidecar.

use anyhow::{Result, anyhow};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Exn, Vars, data};
use jaq_json::{Map, Val};

use super::screen::Screen;
use crate::base::problem;
use crate::format::yaml;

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
    for result in filter.id.run((context, input(expression, sidecar)?)) {
        let value = result.map_err(|exception| failure(expression, exception))?;
        jaq_json::write::write(&mut screen.data(), &layout, 0, &value)?;
        screen.blank()?;
    }
    Ok(())
}

/// The index as a value. For an expression that asks for it as ConfigHub has it, it is also at `.Unit.MutationSources`.
/// No other expression sees that key, since `.`, `keys` and `..` must give the index alone.
fn input(expression: &str, sidecar: &str) -> Result<Val> {
    let index = jaq_json::read::parse_single(&yaml::to_json(sidecar)?).map_err(|error| anyhow!("{error}"))?;
    match &index {
        Val::Obj(entries) if expression.contains("Unit") && expression.contains("MutationSources") => {
            let key = |name: &str| Val::from(name.to_owned());
            let unit = Val::obj(Map::from_iter([(key("MutationSources"), index.clone())]));
            let mut with_unit = Map::clone(entries);
            with_unit.insert(key("Unit"), unit);
            Ok(Val::obj(with_unit))
        }
        _ => Ok(index),
    }
}

fn failure(expression: &str, exception: Exn<Val>) -> anyhow::Error {
    let cause = match exception.get_err() {
        Ok(error) => error.to_string().chars().take(MAX_ERROR_CHARACTERS).collect(),
        Err(_) => "it halted".to_owned(),
    };
    problem(format!("the jq expression `{expression}` fails: {cause}"), HINT)
}
