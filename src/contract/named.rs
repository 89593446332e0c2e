//! Enums whose values people type. Each derives its parser from strum, so every file, flag and tool reads it alike.

use strum::VariantNames;

/// The error of such a parser, which lists what it would have taken.
pub fn not_one_of<T: VariantNames>(text: &str) -> String {
    format!("{text:?} is not one of {}", T::VARIANTS.join(", "))
}
