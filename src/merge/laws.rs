//! The laws of the merge, over generated documents and layouts in every format.

mod lists_of_objects;
mod look_alikes;
mod protecting;
mod symmetric;
mod trial;
