//! Deno, Elixir, Dart, Swift and Nix, of which little more than the lock files is known, and tools of no one language.

use super::byproduct::Byproduct::{Foreign, Scratch};
use super::byproduct::ByproductRule::{File, Folder};
use super::byproduct::CACHE_TAG;
use super::byproduct::Sign::{Holds, Starts};
use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "others",
    manifests: &[
        Manifest { names: &["deno.json", "deno.jsonc"], locks: &["deno.lock"] },
        Manifest { names: &["mix.exs"], locks: &["mix.lock"] },
        Manifest { names: &["pubspec.yaml"], locks: &["pubspec.lock"] },
        Manifest { names: &["Package.swift"], locks: &["Package.resolved"] },
        Manifest { names: &["flake.nix"], locks: &["flake.lock"] },
    ],
    byproducts: &[
        Folder(&["*"], &[Holds(&[CACHE_TAG])], Foreign),
        File(&[".DS_Store"], &[Starts(b"\0\0\0\x01Bud1")], Scratch),
    ],
    caches: |user| vec![user.cache_named("DENO_DIR", "deno")],
    variables: &[],
};
