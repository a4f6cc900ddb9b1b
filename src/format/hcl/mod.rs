//! HCL, as Terraform, OpenTofu, Terragrunt and Packer write it. `hcl-edit` checks the text and finds its expressions.

mod block_types;
mod expression;
mod format;
mod print;
mod reader;

pub use block_types::entries_as_read;
pub use format::Hcl;
