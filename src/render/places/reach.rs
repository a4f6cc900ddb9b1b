//! Which rendered fields a source value could flow into, to judge by their texts.
//!
//! This names no place. It spares the values that show nowhere from being marked, and tells which values must be tried
//! again after a rendering in which some fields were missing.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::rendered::{FieldId, Rendered};
use super::scalars::keys_of;
use super::site::{Batch, Relation, Site};
use super::templates::TemplateLines;
use super::text::{respelled, text_of};
use crate::tree::ScalarKind;

/// Stands for the text of an empty string, which would otherwise be found everywhere.
const EMPTY: &str = "\u{1}";

/// For each site, the fields that it could flow into, in order.
pub fn reach_of_sites(sites: &[Site], rendered: &Rendered, templates: &TemplateLines) -> Vec<Arc<[FieldId]>> {
    let texts = FieldTexts::new(rendered, templates);
    let mut by_word = FxHashMap::<String, Arc<[FieldId]>>::default();
    let images: Arc<[FieldId]> = rendered.fields.iter().positions(|field| &*field.key == "image").collect();
    let mut reach_of = |site: &Site| {
        // An image that `images` renames may leave nothing of its text.
        if site.batch == Batch::Reference && site.scalar.key() == "image" {
            return images.clone();
        }
        let with_word = by_word.entry(last_word(site)).or_insert_with_key(|word| texts.fields_with(word).into());
        if site.relation == Relation::Any {
            return with_word.clone();
        }
        let keys = keys_of(&site.scalar.holders);
        let count = if site.relation == Relation::Key { 1 } else { 2 };
        let last_keys = &keys[keys.len().saturating_sub(count)..];
        let in_template = format!(".{}", last_keys.join("."));
        let is_related = |&id: &FieldId| {
            let field = &rendered.fields[id];
            let has_keys = last_keys.iter().rev().zip([&field.key, &field.parent_key]).all(|(a, b)| *a == &**b);
            has_keys || templates.text_of(id).is_some_and(|line| line.contains(&in_template))
        };
        with_word.iter().copied().filter(is_related).collect()
    };
    sites.iter().map(&mut reach_of).collect()
}

/// The end of a value, in lower case. A marker follows it, so a field that has the marker has this too.
fn last_word(site: &Site) -> String {
    let (scalar, text) = (&site.scalar, text_of(&site.scalar.value));
    if text.is_empty() {
        return EMPTY.into();
    }
    if scalar.value.kind() != Some(ScalarKind::String) {
        let is_copied = scalar.string_line.is_some() || site.is_version;
        return if is_copied { text.to_lowercase() } else { respelled(text).to_lowercase() };
    }
    // A template's action or a variable of Kustomize is replaced by other text.
    let after_substitution = if text.contains("{{") {
        "}}"
    } else if text.contains("$(") {
        ")"
    } else {
        "\0"
    };
    let copied = text.rsplit(after_substitution).next().unwrap_or(text);
    let is_separator = |c: char| !c.is_alphanumeric() && !".-_".contains(c);
    copied.rsplit(is_separator).find(|word| !word.is_empty()).unwrap_or(copied.trim()).to_lowercase()
}

/// The texts of all fields in one string, so that a word is looked for once.
struct FieldTexts {
    text: String,
    /// Where each field starts, and which it is.
    starts: Vec<(usize, FieldId)>,
}

impl FieldTexts {
    fn new(rendered: &Rendered, templates: &TemplateLines) -> FieldTexts {
        let mut texts = FieldTexts { text: String::new(), starts: Vec::new() };
        for (id, field) in rendered.fields.iter().enumerate().filter(|(id, _)| !templates.spells(*id)) {
            texts.starts.push((texts.text.len(), id));
            for spelling in [text_of(&field.value), &field.comparable].into_iter().dedup() {
                texts.text += &if spelling.is_empty() { EMPTY.into() } else { spelling.to_lowercase() };
                texts.text.push('\0');
            }
        }
        texts
    }

    fn fields_with(&self, word: &str) -> Vec<FieldId> {
        if word.is_empty() {
            return self.starts.iter().map(|(_, id)| *id).collect();
        }
        let bytes = self.text.as_bytes();
        let is_digit_at = |offset: usize| bytes.get(offset).is_some_and(u8::is_ascii_digit);
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        let is_whole = |&at: &usize| !is_number || !is_digit_at(at.wrapping_sub(1)) && !is_digit_at(at + word.len());
        let field_at = |at: usize| self.starts[self.starts.partition_point(|(start, _)| *start <= at) - 1].1;
        memchr::memmem::find_iter(bytes, word).filter(is_whole).map(field_at).dedup().collect()
    }
}
