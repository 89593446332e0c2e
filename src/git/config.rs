//! Writing git config files.

/// Text as a value or a subsection in a git config file.
pub fn config_value(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
