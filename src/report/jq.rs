//! `-o jq=EXPR`: a query over the sidecar.

use anyhow::{Result, anyhow};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, data};
use jaq_json::Val;

use super::Screen;
use crate::base::problem;
use crate::format::Format;
use crate::format::yaml::Yaml;

const HINT: &str = "write a jq filter, such as `.resources[].resource`; `-o sources` shows what it is applied to";

pub fn jq(screen: &mut Screen, expression: &str, sidecar: &str) -> Result<()> {
    let invalid = || problem(format!("the jq expression `{expression}` does not compile"), HINT);
    let (loader, arena) =
        (Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs())), Arena::default());
    let modules = loader.load(&arena, File { code: expression, path: () }).map_err(|_| invalid())?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let filter = Compiler::default().with_funs(functions).compile(modules).map_err(|_| invalid())?;

    let tree = Yaml.parse(sidecar).map_err(|error| anyhow!(error.message))?;
    let input = jaq_json::read::parse_single(&serde_json::to_vec(&tree.root.value.items().first())?)
        .map_err(|error| anyhow!("{error}"))?;
    let layout = jaq_json::write::Pp::<String> { indent: Some("  ".into()), sep_space: true, ..Default::default() };
    for result in filter.id.run((Ctx::<data::JustLut<Val>>::new(&filter.lut, Vars::new([])), input)) {
        let cause = |stop: jaq_core::Exn<Val>| {
            stop.get_err().map_or("it halted".to_owned(), |error| error.to_string().chars().take(200).collect())
        };
        let value =
            result.map_err(|stop| problem(format!("the jq expression `{expression}` fails: {}", cause(stop)), HINT))?;
        jaq_json::write::write(&mut screen.data(), &layout, 0, &value)?;
        screen.blank()?;
    }
    Ok(())
}
