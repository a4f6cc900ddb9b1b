//! Fills links. A link copies a value from its *source*, a field of the providing unit, to its *target* in this unit.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::link_order::providers_first;
use super::placeholders::is_placeholder;
use crate::base::{RepoPath, problem, shown};
use crate::git::{Repo, RepoView};
use crate::merge::Change;
use crate::resource::{
    FieldLocator, FieldPath, Masking, ObjectReference, ResourceRef, Schema, Snapshot, Substitution, address_of,
};
use crate::tree::{Path, Value};
use crate::unit::built_in::{EditableResources, Place, converted_for_field};
use crate::unit::{Effects, FilledField, FilledToken, Unit};

/// One substitution of a link, with the unit that provides its value.
struct Provision<'a> {
    provider: &'a Unit,
    substitution: &'a Substitution,
}

/// The field that a substitution reads.
struct SourceField<'a> {
    resource: &'a ResourceRef,
    path: Path,
    value: Value,
}

/// A unit's content once its links are resolved, and what to record of each target. Hand edits and pins are kept.
pub fn fill_links(
    unit: &Unit,
    providers: &BTreeMap<RepoPath, Unit>,
    effects: &mut Effects,
) -> Result<(Snapshot, Vec<FilledField>)> {
    let targets = provisions_by_target(unit, providers)?;
    let mut resources = EditableResources::of(&unit.content);
    let mut provenance = unit.hand_edits();
    let mut filled_fields = Vec::new();
    for (place, provisions) in targets {
        let item = &mut resources.items[place.resource];
        let old = &item.find(&place.path).context("a target is gone")?;
        let template = find_template(unit, old, &provisions);
        if template.is_none() && had_secret_template(unit, &provisions) {
            let target = &provisions[0].substitution.target_path;
            effects.warnings.push(format!("{target} was edited and stays as it is; to fill it, put its tokens back"));
            continue;
        }
        let template = template.as_deref();

        // Someone who types a token or a placeholder asks for it to be filled, so that hand edit is no override.
        if old.text().is_some_and(|text| template == Some(text) || is_placeholder(text)) {
            for field in &mut provenance.resources[place.resource].fields {
                if field.field.field_path.agrees_with(&place.path) {
                    field.origin.protected = false;
                }
            }
        }
        let resource = &item.resource.resource_ref;
        let is_template_secret =
            template.is_some_and(|text| is_secret_at(resource, &item.resource.value, &place.path, text));
        let target = Target { resource, path: &place.path, old, template, is_template_secret };
        let (new, filled) = target.fill(&provisions, &mut effects.warnings)?;
        item.put(&place.path, Some(new))?;
        filled_fields.push(filled);
    }
    Ok((resources.written_around(&provenance, effects)?, filled_fields))
}

/// The changes that `resolve` would make in the unit, and then those that it would withhold.
pub fn stale_links(repo: &Repo, view: &RepoView, unit: &Unit) -> Result<Vec<Change>> {
    let mut effects = Effects::default();
    if !unit.unitfile.links.is_empty() {
        let linked = providers_first(repo, view, vec![unit.clone()])?;
        fill_links(unit, &linked.units, &mut effects)?;
    }
    let made = effects.made.into_iter().map(|made| made.change);
    let withheld = effects.withheld.into_iter().map(|(change, _)| change);
    Ok(made.chain(withheld).collect())
}

/// Groups the unit's substitutions by target. Several may each fill one token of the same text.
fn provisions_by_target<'a>(
    unit: &'a Unit,
    providers: &'a BTreeMap<RepoPath, Unit>,
) -> Result<IndexMap<Place, Vec<Provision<'a>>>> {
    let mut targets = IndexMap::<_, Vec<_>>::new();
    for link in &unit.unitfile.links {
        for substitution in &link.substitutions {
            let provider = providers.get(&link.dir()).context("a provider was not read")?;
            let target = locate(unit, substitution.target_ref.as_ref(), &substitution.target_path)?;
            targets.entry(target).or_default().push(Provision { provider, substitution });
        }
    }
    Ok(targets)
}

/// The text that has all of the target's tokens. Once they have been filled, only a record still has that text.
fn find_template(unit: &Unit, old: &Value, provisions: &[Provision]) -> Option<String> {
    let tokens: Vec<&str> = provisions.iter().filter_map(|provision| provision.substitution.token.as_deref()).collect();
    if tokens.is_empty() {
        return None;
    }
    let target_path = &provisions[0].substitution.target_path;
    let newest_first = unit.records.iter().rev().flat_map(|record| &record.filled);
    let recorded = newest_first
        .filter(|filled| filled.target == *target_path || filled.digest == old.fingerprint())
        .filter_map(|filled| filled.template_of(old));
    let own_text = old.text().map(str::to_owned);
    own_text.into_iter().chain(recorded).find(|text| tokens.iter().all(|token| text.contains(token)))
}

/// Whether the target was once filled from a text that no record could keep.
fn had_secret_template(unit: &Unit, provisions: &[Provision]) -> bool {
    let substitution = provisions[0].substitution;
    let mut recorded = unit.records.iter().flat_map(|record| &record.filled);
    substitution.token.is_some()
        && recorded.any(|filled| filled.target == substitution.target_path && !filled.tokens.is_empty())
}

/// Whether a text would be masked if it stood at a path of a resource whose value is `root`.
fn is_secret_at(resource: &ResourceRef, root: &Value, path: &Path, text: &str) -> bool {
    let with_text = root.with(&path.0, Some(Value::string(text)));
    let masked = Masking::Full.value(resource, &FieldPath::root(Schema::default()), &with_text);
    masked.find(&path.0).and_then(Value::text) != Some(text)
}

/// Where each token of a template is once all have been filled.
fn filled_tokens(template: &str, provisions: &[Provision]) -> Result<Vec<FilledToken>> {
    let mut occurrences = Vec::new();
    for provision in provisions {
        let Some(token) = provision.substitution.token.as_deref().filter(|token| !token.is_empty()) else { continue };
        let filling = provision.substitution.fill(&Value::string(token), &provision.source()?.value)?;
        let filled_length = filling.text().unwrap_or("").len();
        occurrences.extend(template.match_indices(token).map(|(offset, _)| (offset, token, filled_length)));
    }
    occurrences.sort_by_key(|(offset, ..)| *offset);
    let mut tokens: Vec<FilledToken> = Vec::new();
    let mut end_in_template = 0;
    for (offset, token, filled_length) in occurrences {
        // Of two tokens that overlap, only one was filled.
        let Some(text_between) = offset.checked_sub(end_in_template) else { continue };
        let start = tokens.last().map_or(0, |previous| previous.end) + text_between;
        tokens.push(FilledToken { token: token.to_owned(), start, end: start + filled_length });
        end_in_template = offset + token.len();
    }
    Ok(tokens)
}

/// The field that one or more substitutions write.
struct Target<'a> {
    resource: &'a ResourceRef,
    path: &'a Path,
    old: &'a Value,
    template: Option<&'a str>,
    is_template_secret: bool,
}

impl Target<'_> {
    /// The target's new value, and what to record of it.
    fn fill(&self, provisions: &[Provision], warnings: &mut Vec<String>) -> Result<(Value, FilledField)> {
        let mut new = self.template.map_or(self.old.clone(), Value::string);
        let mut from = Vec::new();
        for provision in provisions {
            let source = provision.source()?;
            let is_metadata = source.path.0.starts_with(&Path::of_keys(&["metadata"]).0);
            if source.resource.is_secret() && !is_metadata && !self.resource.is_secret() {
                warnings.push(format!(
                    "{} takes a value of {} and is no Secret, so it may be printed there",
                    self.resource, source.resource
                ));
            }
            let filled = provision.substitution.fill(&new, &source.value);
            new = filled
                .map_err(|error| problem(error.to_string(), "put the token into that field, or mend the link"))?;
            from.push((provision.provider.dir.clone(), address_of(source.resource, &source.path)));
        }
        let target = provisions[0].substitution.target_path.clone();
        if !self.old.is_field() && new.kind().is_some() {
            let cause = format!("{target} is a map or a list, and its source is not");
            return Err(problem(cause, "point the link at a single field"));
        }
        let new = converted_for_field(self.resource, self.path, self.old, new)?;
        let (template, tokens) = match self.template {
            Some(template) if self.is_template_secret => (None, filled_tokens(template, provisions)?),
            template => (template.map(str::to_owned), Vec::new()),
        };
        let filled = FilledField { target, digest: new.fingerprint(), template, tokens, from };
        Ok((new, filled))
    }
}

impl Provision<'_> {
    fn source(&self) -> Result<SourceField<'_>> {
        let place = locate(self.provider, Some(&self.substitution.source_ref), &self.substitution.source_path)?;
        let (file, resource) = self.provider.content.resources().nth(place.resource).context("a source is gone")?;
        let with_strings = file.with_whole_yaml_strings(resource);
        let value = with_strings.find(&place.path.0).or(resource.value.find(&place.path.0));
        let value = value.cloned().context("a source is gone")?;
        Ok(SourceField { resource: &resource.resource_ref, path: place.path, value })
    }
}

/// The one place that `path` names in the resources that match `reference`, or without one, in all resources.
fn locate(unit: &Unit, reference: Option<&ObjectReference>, path: &str) -> Result<Place> {
    let locator = FieldLocator::parse(path)?;
    let dir = shown(&unit.dir);
    let mut has_resource = false;
    let mut places = Vec::new();
    for (index, (_, resource)) in unit.content.resources().enumerate() {
        if reference.is_none_or(|reference| reference.matches(&resource.resource_ref)) {
            has_resource = true;
            places.extend(locator.all(&resource.value)?.into_iter().map(|path| Place { resource: index, path }));
        }
    }
    if let Some(reference) = reference
        && !has_resource
    {
        let hint = format!("`git config-blame {dir}` lists its resources");
        return Err(problem(format!("{dir} has no {reference}"), hint));
    }
    match places.len() {
        1 => Ok(places.remove(0)),
        0 => Err(problem(
            format!("{path} matches nothing in {dir}"),
            "the field must be there, if only with a placeholder",
        )),
        count => Err(problem(
            format!("{path} matches {count} fields in {dir}"),
            "narrow the path, or name the resource with sourceRef or targetRef",
        )),
    }
}
