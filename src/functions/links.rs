//! Links: values that one unit needs and another provides.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use regex::Regex;

use super::data::EditableResources;
use super::setting;
use crate::base::{Finding, RepoPath, join, problem, shown};
use crate::git::{Repo, RepoView};
use crate::merge::Change;
use crate::resource::{FieldLocator, FieldPath, ObjectReference, Snapshot, Substitution, address_of, fields};
use crate::tree::{Path, Value};
use crate::unit::{Effects, FilledField, Unit};

/// The one place that a reference and a path name: a resource's position, and the keys and indices within it.
pub fn locate_link_end(unit: &Unit, reference: Option<&ObjectReference>, path: &str) -> Result<(usize, Path)> {
    let (locator, dir) = (FieldLocator::parse(path)?, shown(&unit.dir));
    let resources = unit
        .content
        .resources()
        .enumerate()
        .filter(|(_, (_, it))| reference.is_none_or(|own| own.matches(&it.resource_ref)))
        .collect_vec();
    if let (Some(reference), true) = (reference, resources.is_empty()) {
        return Err(problem(
            format!("{dir} has no {reference}"),
            format!("`git config-blame {dir}` lists its resources"),
        ));
    }
    let found = resources
        .iter()
        .map(|(at, (_, it))| Ok(locator.all(&it.value)?.into_iter().map(|path| (*at, path)).collect_vec()));
    found.flatten_ok().collect::<Result<Vec<_>>>()?.into_iter().exactly_one().map_err(|all| match all.count() {
        0 => problem(format!("{path} matches nothing in {dir}"), "the field must be there, if only with a placeholder"),
        count => problem(
            format!("{path} matches {count} fields in {dir}"),
            "narrow the path, or name the resource with sourceRef or targetRef",
        ),
    })
}

/// A unit's content once its links are resolved, with what to record of each field.
pub fn fill_links(
    unit: &Unit,
    providers: &BTreeMap<RepoPath, Unit>,
    effects: &mut Effects,
) -> Result<(Snapshot, Vec<FilledField>)> {
    let mut targets = indexmap::IndexMap::<_, Vec<(&Unit, &Substitution)>>::new();
    for (link, substitution) in
        unit.unitfile.links.iter().flat_map(|link| link.substitutions.iter().map(move |it| (link, it)))
    {
        let provider = providers.get(&link.dir()).context("a provider was not read")?;
        targets
            .entry(locate_link_end(unit, substitution.target_ref.as_ref(), &substitution.target_path)?)
            .or_default()
            .push((provider, substitution));
    }
    let (mut data, mut provenance, mut filled) = (EditableResources::of(&unit.content), unit.hand_edits(), Vec::new());
    for ((at, path), steps) in targets {
        let (whole, target) = (data.items[at].value.clone().context("a target is gone")?, &steps[0].1.target_path);
        let resource_ref = &data.items[at].resource.resource_ref;
        let now = whole.find(&path.0).context("a target is gone")?;
        let tokens = steps.iter().filter_map(|(_, it)| it.token.as_deref()).collect_vec();
        let has_all = |text: &str| tokens.iter().all(|token| text.contains(token));
        // Once its tokens are gone, a field is filled again from the text that had them.
        let earlier = unit
            .records
            .iter()
            .rev()
            .flat_map(|record| &record.filled)
            .filter(|it| it.target == *target || it.digest == now.fingerprint());
        let template = now
            .text()
            .filter(|text| has_all(text))
            .or_else(|| earlier.filter_map(|it| it.template.as_deref()).find(|text| has_all(text)));
        let template = template.filter(|_| !tokens.is_empty()).map(str::to_owned);
        if template.is_some() && template.as_deref() == now.text() || now.text().is_some_and(is_placeholder) {
            let own = provenance.resources[at].fields.iter_mut().filter(|it| it.field.field_path.follows(&path));
            own.for_each(|it| it.origin.protected = false);
        }
        let (mut value, mut from) = (template.as_deref().map_or(now.clone(), Value::string), Vec::new());
        for (provider, substitution) in steps {
            let (at, path) = locate_link_end(provider, Some(&substitution.source_ref), &substitution.source_path)?;
            let source = provider
                .content
                .resources()
                .nth(at)
                .and_then(|(_, it)| Some((&it.resource_ref, it.value.find(&path.0)?)));
            let (own, source) = source.context("a source is gone")?;
            if own.is_secret() && !resource_ref.is_secret() && !path.0.starts_with(&Path::of_keys(&["metadata"]).0) {
                effects
                    .warnings
                    .push(format!("{resource_ref} takes a value of {own} and is no Secret, so nothing masks it there"));
            }
            value = substitution
                .fill(&value, source)
                .map_err(|error| problem(error.to_string(), "put the token into that field, or mend the link"))?;
            from.push((provider.dir.clone(), address_of(own, &path)));
        }
        if now.kind().is_some() != value.kind().is_some() && !now.is_field() {
            return Err(problem(
                format!("{target} is a map or a list, and its source is not"),
                "point the link at a single field",
            ));
        }
        let value = setting::fitted(resource_ref, &path, now, value)?;
        filled.push(FilledField { target: target.clone(), digest: value.fingerprint(), template, from });
        data.items[at].value = Some(whole.with(&path.0, Some(value)));
    }
    Ok((data.written_around(&provenance, effects)?, filled))
}

/// Reads the units and all that provide for them, and orders them providers first.
pub fn providers_first(
    repo: &Repo,
    view: &RepoView,
    units: Vec<Unit>,
) -> Result<(Vec<RepoPath>, BTreeMap<RepoPath, Unit>)> {
    fn visit(
        dir: &RepoPath,
        way: &mut Vec<RepoPath>,
        order: &mut Vec<RepoPath>,
        get: &mut dyn FnMut(&RepoPath) -> Result<Vec<RepoPath>>,
    ) -> Result<()> {
        if let Some(start) = way.iter().position(|own| own == dir) {
            let cycle = way[start..].iter().chain([dir]).map(|dir| shown(dir)).join(" → ");
            return Err(problem(format!("the links make a cycle: {cycle}"), "remove one of them from its Unitfile"));
        } else if !order.iter().any(|own| own == dir) {
            way.push(dir.clone());
            get(dir)?.iter().try_for_each(|provider| visit(provider, way, order, get))?;
            order.extend(way.pop());
        }
        Ok(())
    }
    let mut all: BTreeMap<RepoPath, Unit> = units.into_iter().map(|unit| (unit.dir.clone(), unit)).collect();
    let (starts, mut order) = (all.keys().cloned().collect_vec(), Vec::new());
    let mut get = |dir: &RepoPath| {
        if !all.contains_key(dir) {
            let missing = || {
                problem(
                    format!("a link names `{dir}`, which is not a directory with committed files"),
                    "name the provider from the repository's root",
                )
            };
            all.insert(dir.clone(), Some(Unit::load(repo, view, dir)?).filter(Unit::exists).ok_or_else(missing)?);
        }
        Ok(all[dir].unitfile.links.iter().map(|link| link.dir()).collect())
    };
    starts.iter().try_for_each(|dir| visit(dir, &mut Vec::new(), &mut order, &mut get))?;
    Ok((order, all))
}

/// What `resolve` would write in the unit, and what it would have to leave.
pub fn stale_links(repo: &Repo, view: &RepoView, unit: &Unit) -> Result<Vec<Change>> {
    let mut effects = Effects::default();
    if !unit.unitfile.links.is_empty() {
        fill_links(unit, &providers_first(repo, view, vec![unit.clone()])?.1, &mut effects)?;
    }
    Ok(effects
        .made
        .into_iter()
        .map(|made| made.change)
        .chain(effects.withheld.into_iter().map(|(change, _)| change))
        .collect())
}

/// ConfigHub's placeholders, and a value that is nothing but `${name}`.
fn is_placeholder(text: &str) -> bool {
    text.contains("confighubplaceholder")
        || text == "999999999"
        || text.strip_prefix("${").is_some_and(|rest| rest.find('}') == Some(rest.len() - 1))
}

/// The fields that still hold one of the `tokens`, a placeholder, or a match of `pattern`. Files are named from `dir`.
pub fn placeholders(content: &Snapshot, dir: &str, tokens: &[&str], pattern: Option<&Regex>) -> Vec<Finding> {
    let mut found = Vec::new();
    for (file, resource) in content.resources() {
        // These are filled in the cluster.
        let at_apply = resource
            .value
            .at(&["metadata", "annotations", crate::resource::MUTATION])
            .and_then(Value::text)
            .unwrap_or("");
        for field in fields(Some((&resource.value, file.node(resource))), None, FieldPath::root(Default::default())) {
            let Some(text) = field.value.as_ref().and_then(Value::text).filter(|text| !at_apply.contains(*text)) else {
                continue;
            };
            if tokens.iter().any(|token| text.contains(token))
                || pattern.map_or_else(|| is_placeholder(text), |it| it.is_match(text))
            {
                let (line, column) = file
                    .parsed()
                    .zip(field.offset)
                    .map_or((1, 1), |(source, at)| (source.line_of(at), source.column_of(at)));
                let message = format!(
                    "{} holds a placeholder that nothing has filled",
                    address_of(&resource.resource_ref, &field.field_path.path())
                );
                let hint = Some("fill it by hand, or with `git unit link` and `git unit resolve`".into());
                found.push(Finding { file: join(dir, &file.path), line, column, rule: "placeholder", message, hint });
            }
        }
    }
    found
}
