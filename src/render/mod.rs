//! Runs Kustomize, Helm or the user's command on any state of the repository.
//!
//! A [`Renderer`] finds the [`Inputs`] of a [`RenderTarget`] without running anything. It writes only those files to a
//! scratch directory and runs the real program there. The output is cached by the inputs, the arguments and the
//! program's version.

mod chart_inputs;
mod collector;
mod discovery;
mod failure;
mod files;
mod inputs;
mod kustomize_inputs;
mod options;
mod place;
mod places;
mod process;
mod program;
mod renderer;
mod scratch;
mod target;

pub use discovery::{FoundTarget, find_targets, refuse_unused_values};
pub use failure::{FailureKind, RenderFailure};
pub use inputs::{Inputs, InputsDigest};
pub use options::{RenderOptions, split_words};
pub use place::{FieldPlaces, Place, SourceFile};
pub use places::trace_places;
pub use renderer::{Renderer, Rendering};
pub use target::{CHART_FILE, KUSTOMIZATION_NAMES, RenderTarget, Tool};
