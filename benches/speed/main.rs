//! The figures in `docs/performance.md`, from the release binary and the real Grok CLI against the scripted model.
//!
//! `cargo bench` prints every table; `cargo bench -- jobs host` only those named.
#![allow(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::unwrap_used)]

#[path = "../../tests/support/mod.rs"]
pub mod support;

mod host;
mod jobs;
mod measure;
mod scale;
mod store;

const TABLES: &[(&str, fn())] = &[
    ("jobs", jobs::table),
    ("host", host::table),
    ("store", store::table),
    ("node_modules", scale::node_modules),
    ("change", scale::change),
    ("output", scale::output),
    ("consults", scale::consults),
    ("clean", store::clean),
];

fn main() {
    let tools = std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/tools.sh")).status();
    assert!(tools.unwrap().success());
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, table) in TABLES.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        println!("\n## {name}\n");
        table();
    }
}
