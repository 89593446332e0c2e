//! The project's own code, schemas and manual.

mod reference;
mod structure;
