//! The one list of ecosystems.

use super::definition::Ecosystem;
use super::{cargo, cmake, dotnet, go, jvm, make, node, others, php, python, ruby};

pub const ALL: &[&Ecosystem] = &[
    &cargo::ECOSYSTEM,
    &python::ECOSYSTEM,
    &node::ECOSYSTEM,
    &go::ECOSYSTEM,
    &jvm::ECOSYSTEM,
    &dotnet::ECOSYSTEM,
    &ruby::ECOSYSTEM,
    &php::ECOSYSTEM,
    &cmake::ECOSYSTEM,
    &make::ECOSYSTEM,
    &others::ECOSYSTEM,
];
