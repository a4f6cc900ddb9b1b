//! What is the same thing across versions: resources, list items and fields, and how addresses find them.

mod apply_time;
mod command_words;
mod display;
mod entry_role;
mod field_path;
mod fields;
mod graph;
mod identity;
mod item_names;
mod item_pairing;
mod json_path;
mod known_renames;
mod matching;
mod object;
mod pairing;
mod parse_cache;
mod parsed_file;
mod patch_names;
mod path_printer;
mod samples;
mod secrecy;
mod select;
mod similarity;
mod snapshot;
mod substitution;
mod suggestions;
mod written_values;
mod yaml_strings;

pub use apply_time::{DEPENDS_ON, MUTATION, substitutions};
pub use command_words::{flag_name, flag_values};
pub use display::{address_of, brief, is_hidden, is_plain, printable};
pub use field_path::FieldPath;
pub use fields::{EqualPart, Field, differing_fields, fields};
pub use graph::DependencyGraph;
pub use identity::{Resource, ResourceRef, resources_of};
pub use item_names::{ItemName, name_items};
pub use item_pairing::{is_reworded, pair_items, pair_items_by, same_but_for_order};
pub use known_renames::KnownRenames;
pub use matching::{match_resources, survives_rename};
pub use object::{INVENTORY_FILE, KubernetesObject, ObjectId, PackageFault, is_manifest};
pub use pairing::Pairing;
pub use parsed_file::{FileContent, ParsedFile};
pub use patch_names::{is_named_by_target, name_items_and_patches, names_patch_by_target, with_patch_opened};
pub use path_printer::FieldPathPrinter;
pub use samples::{ContentDigests, sample_digest, samples_of};
pub use secrecy::{
    MASK, Masking, Secrecy, find_generator_files_in, has_secret_object, load_generator_files, secret_value_lines,
};
pub use select::{AddressMatch, match_path, may_lead_into, names_field_or_line, names_resource};
pub use similarity::{Features, ScoredPair, candidate_pairs, clear_best_pairs, pair_texts, replaced_word};
pub use snapshot::{Files, Snapshot, files_under};
pub use substitution::{FieldLocator, ObjectReference, Substitution};
pub use suggestions::nearest;
pub use written_values::{WrittenForm, WrittenValue, written_comments, written_values};
pub use yaml_strings::{open_document, open_yaml_strings};

pub use crate::kinds::{ObjectName, Schema, SchemaCatalog, is_cluster_scoped, list_items};
