//! Go.

mod caches;
mod modules;
mod runner;

use super::definition::{Ecosystem, Manifest};
use super::user_files::{Redirect, RegistryFile, UserFiles};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "go",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["go.mod", "go.work"], locks: &["go.sum", "go.work.sum"] }],
    providers: &[|_| Box::new(modules::GoModules)],
    install_by_hand: None,
    byproducts: &[],
    caches: caches::all,
    variables: &[],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &["go", "goenv", "gvm", "golangci", "golangci-lint", "staticcheck"],
    places: &["$GOROOT", "$GOPROXY", "$GOPATH/pkg", "~/go/pkg"],
    inherited: &["go.work", "go.mod"],
    version_files: &[".go-version"],
    registries: &[RegistryFile::settings(&["$GOENV", "{config}/go/env"], Redirect::File("GOENV"), &["go.mod"])],
};
