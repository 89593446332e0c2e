#!/usr/bin/env bash
# Runs every test, after installing what they need into target/tools. Arguments go to `cargo test`.
set -euo pipefail

cd "$(dirname "$0")/.."
if ! command -v cargo >/dev/null; then
  echo "test.sh: cargo is needed and was not found; get Rust from https://rustup.rs" >&2
  exit 1
fi
scripts/tools.sh
exec cargo test --locked --no-fail-fast "$@"
