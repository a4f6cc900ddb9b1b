//! Java's `.properties`, as `java.util.Properties` reads them, with the documents that Spring Boot adds.
//! Keys are flat, and values are strings.

mod documents;
mod format;
mod line;

pub use format::Properties;
