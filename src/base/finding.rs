//! A fault that a check has found.

#[derive(serde::Serialize)]
pub struct Finding {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub rule: &'static str,
    pub message: String,
    pub hint: Option<String>,
}
