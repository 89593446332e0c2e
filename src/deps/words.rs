//! Finding package names and versions in text of any format.

use std::collections::HashSet;

/// A set of package names and versions, in which letter case and the choice of `-`, `_` or `.` do not count.
#[derive(Default)]
pub struct Words(HashSet<String>);

impl Words {
    pub fn add(&mut self, text: &str) {
        self.0.extend(split(text));
    }

    /// A scoped name counts when its scope and its name both occur.
    pub fn contain(&self, name: &str) -> bool {
        split(name).all(|word| self.0.contains(&word))
    }
}

fn split(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it));
    words.filter(|word| !word.is_empty()).map(normal_name)
}

pub fn normal_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}
