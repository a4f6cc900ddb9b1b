//! Replaces the secrets in values and in paths.

use std::borrow::Cow;

use super::level::{MASK, Masking, Secrecy};
use super::names::is_harmless;
use super::places::{PlaceRule, hides_inside, rule_at};
use super::text::has_secret_object;
use crate::kinds::Schema;
use crate::resource::display::address_of;
use crate::resource::field_path::FieldPath;
use crate::resource::identity::{Resource, ResourceRef};
use crate::resource::item_names::name_items;
use crate::tree::{Key, NameGlob, Path, Step, Value, ValueData};

impl Masking {
    /// The value at a path, with every secret in it masked.
    pub fn value(self, resource: &ResourceRef, path: &FieldPath, value: &Value) -> Value {
        if self == Masking::Off {
            return value.clone();
        }
        match value.data() {
            ValueData::Scalar(..) => {
                let masked = self.masked_scalar(resource, path, value.text().unwrap_or(""));
                masked.map_or_else(|| value.clone(), Value::string)
            }
            ValueData::Map(map) => {
                let masked_entry = |(key, child): &(Key, Value)| {
                    (key.clone(), self.value(resource, &path.key_in(key, [value]), child))
                };
                Value::map(map.entries().iter().map(masked_entry).collect(), value.tag())
            }
            ValueData::List(items) => {
                let names = name_items(items, path.schema(), path.field());
                let masked_item = |(index, item): (usize, &Value)| {
                    self.value(resource, &path.item(Some((index, &names[index], item)), &[]), item)
                };
                Value::list(items.iter().enumerate().map(masked_item).collect(), value.tag())
            }
        }
    }

    /// Whether a resource is a Secret, or has a value that is masked.
    pub fn hides_part_of(self, resource: &Resource) -> bool {
        let Resource { resource_ref, value, .. } = resource;
        resource_ref.is_secret() && self != Masking::Off
            || self.value(resource_ref, &FieldPath::root(Schema::default()), value) != *value
    }

    /// What to show for a scalar's text. It is `None` if the text may be shown as it is.
    fn masked_scalar(self, resource: &ResourceRef, path: &FieldPath, text: &str) -> Option<String> {
        match rule_at(resource, path) {
            PlaceRule::Exempt => None,
            PlaceRule::Secret => Some(MASK.to_owned()),
            PlaceRule::GeneratorLiteral => {
                Some(text.split_once('=').map_or(MASK.to_owned(), |(key, _)| format!("{key}={MASK}")))
            }
            PlaceRule::SecretName(name) if self.hides(Secrecy::ByName) && !is_harmless(name, text) => {
                Some(MASK.to_owned())
            }
            _ if has_secret_object(text) => Some(MASK.to_owned()),
            // A merge may see a string that holds configuration as one value, and a hidden address may lead into it.
            _ if text.contains(['\n', '{']) && hides_inside(resource, path, text) => Some(MASK.to_owned()),
            _ => Some(self.text(text)).filter(|masked| masked != text).map(Cow::into_owned),
        }
    }

    /// A comment at a path, or some lines of a file, as they may be shown. `secrecy` is what their surroundings say.
    pub fn excerpt(self, resource: &ResourceRef, path: &FieldPath, text: &str, secrecy: Secrecy) -> String {
        let secrecy = match rule_at(resource, path) {
            PlaceRule::Exempt => return text.to_owned(),
            PlaceRule::Secret | PlaceRule::GeneratorLiteral => Secrecy::Certain,
            // A comment may hold an earlier value.
            PlaceRule::SecretName(_) => secrecy.max(Secrecy::ByName),
            PlaceRule::Ordinary if resource.is_secret() || has_secret_object(text) => Secrecy::Certain,
            PlaceRule::Ordinary => secrecy,
        };
        if self.hides(secrecy) { MASK.to_owned() } else { self.text(text).into_owned() }
    }

    /// [`FieldPath::path`], in which a list item whose name is secret goes by its index, or if it is gone, by a digest.
    pub fn path(self, resource: &ResourceRef, path: &FieldPath) -> Path {
        let mut steps: Vec<_> = path.ancestors().filter_map(|place| self.last_step(resource, place)).collect();
        steps.reverse();
        Path(steps)
    }

    /// The address of [`Masking::path`], such as `v1/Secret:api:stringData.tokens[0]`.
    pub fn address(self, resource: &ResourceRef, path: &FieldPath) -> String {
        address_of(resource, &self.path(resource, path))
    }

    /// The last step of [`Masking::path`]. It is `None` at the root.
    pub(in crate::resource) fn last_step(self, resource: &ResourceRef, path: &FieldPath) -> Option<Step> {
        let shown = path.last()?;
        let masked = self.masked_selector(resource, path, shown);
        Some(match path.index() {
            Some(index) if masked != *shown => Step::Index(index),
            _ => masked,
        })
    }

    /// A path to store, with a digest in place of each secret that a selector quotes. It names what `spelled` names.
    ///
    /// `spelled` is any spelling of `path`, or of a place above or below it.
    pub fn stored_path(self, resource: &ResourceRef, path: &FieldPath, spelled: &Path) -> Path {
        let mut place = path.up_to(0).clone();
        let mut steps = Vec::with_capacity(spelled.0.len());
        for step in &spelled.0 {
            let depth = place.depth() + 1;
            place = if depth <= path.depth() { path.up_to(depth).clone() } else { place.step(step) };
            steps.push(self.masked_selector(resource, &place, step));
        }
        Path(steps)
    }

    /// A step that names the list item at `item`, with digests in place of secrets.
    fn masked_selector(self, resource: &ResourceRef, item: &FieldPath, step: &Step) -> Step {
        let Step::Select(conditions) = step else { return step.clone() };
        let masked_condition = |(field, text): &(Key, NameGlob)| {
            let place = if field.is_empty() { item.clone() } else { item.key(field) };
            let is_secret = self != Masking::Off && self.masked_scalar(resource, &place, text.text()).is_some();
            (field.clone(), if is_secret { text.as_digest() } else { text.clone() })
        };
        Step::Select(conditions.iter().map(masked_condition).collect())
    }
}
