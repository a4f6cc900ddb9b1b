//! Adds the withheld changes to the page, and marks the fields that they are about.

use rustc_hash::FxHashMap;

use super::data::{PageData, PageField, PageFile, PageWithheld};
use super::resources::{PageResource, PageResources};
use super::values::{Baseline, add_values};
use crate::base::{parents, shown};
use crate::merge::{Change, Reason, Subject};
use crate::report::changes::describe_place;
use crate::report::options::DisplayOptions;
use crate::report::value_text::ShownValue;
use crate::report::words::describe_reason;
use crate::resource::ResourceRef;
use crate::tree::{Side, Value};
use crate::unit::OpenChange;

/// The position of a change in [`PageData::withheld`]. It is added if it is new.
pub fn add_withheld(data: &mut PageData, change: &Change, reason: Reason, options: DisplayOptions) -> usize {
    let values = [Side::Ours, Side::Theirs].map(|side| {
        let value = change.values[side].as_ref()?;
        if change.subject == Subject::File {
            return Some(ShownValue { real: value.clone(), masked: Value::string("(a file)") });
        }
        Some(ShownValue { real: value.clone(), masked: options.side(change, side)? })
    });
    let page_values =
        add_values(data, &values, |position| if position == 0 { Baseline::None } else { Baseline::of(&values[0]) });
    let withheld = PageWithheld {
        path: data.paths.add(&describe_place(options, change)),
        reason: data.texts.add(describe_reason(reason)),
        ours: page_values[0],
        theirs: page_values[1],
    };
    data.withheld.insert_full(withheld).0
}

/// Marks the fields that each change is about. A change that is about none gets a place of its own in its file.
pub fn mark_withheld(
    data: &mut PageData,
    resources: &PageResources,
    changes: &[(ResourceRef, OpenChange)],
    options: DisplayOptions,
) {
    let mut file_positions: FxHashMap<_, _> = data.files.iter().map(|file| file.path).zip(0..).collect();
    for (resource_ref, OpenChange { change, withheld, .. }) in changes {
        let position = add_withheld(data, change, withheld.entry.reason, options);
        let path = data.texts.add(&*resource_ref.file);
        let file_position = *file_positions.entry(path).or_insert_with(|| {
            let group = data.texts.add(shown(parents(&resource_ref.file).next().unwrap_or("")));
            data.files.push(PageFile { path, group, ..PageFile::default() });
            data.files.len() - 1
        });
        let file = &mut data.files[file_position];
        let mut fields = resources.get(resource_ref).map(|resource| fields_of(change, resource)).unwrap_or_default();
        if fields.is_empty() {
            fields.push(file.fields.len());
            let resource = data.texts.add(resource_ref.to_string());
            file.fields.push(PageField { resource, path: data.withheld[position].path, ..PageField::default() });
        }
        for field in fields {
            file.fields[field].marks.is_withheld = true;
            file.withheld.push((field, position));
        }
    }
}

/// The positions in their file of the fields whose values a change is about.
fn fields_of(change: &Change, resource: &PageResource) -> Vec<usize> {
    match (change.subject, &change.values.ours) {
        (Subject::Value, Some(_)) => resource.present_fields_at(&change.field_path),
        (Subject::Value, None) => resource.absent_fields_at(&change.field_path),
        _ => Vec::new(),
    }
}
