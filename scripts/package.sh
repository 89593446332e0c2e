#!/bin/sh
# Builds a release archive and its checksum, and prints the archive's path.
# Usage: package.sh [--target TRIPLE] [--binary FILE] [--out DIR]
#   --binary packs a binary that is already built.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
target='' binary='' out=$root/target/dist
while [ $# -gt 0 ]; do
    case $1 in
        --target) target=${2:?--target needs a triple} ;;
        --binary) binary=${2:?--binary needs a file} ;;
        --out) out=${2:?--out needs a directory} ;;
        *) echo "usage: package.sh [--target TRIPLE] [--binary FILE] [--out DIR]" >&2; exit 2 ;;
    esac
    shift 2
done

[ -n "$target" ] || target=$(rustc --print host-tuple)
case $target in
    *windows*) name=grok-delegate.exe ;;
    *) name=grok-delegate ;;
esac
if [ -z "$binary" ]; then
    cargo build --release --locked --manifest-path "$root/Cargo.toml" --target "$target"
    binary=${CARGO_TARGET_DIR:-$root/target}/$target/release/$name
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp "$binary" "$stage/$name"
cp "$root/LICENSE" "$root/CHANGELOG.md" "$stage"

# No version in the name: the address of the latest release stays the same, which is what `update` watches.
archive=grok-delegate-$target.tar.gz
mkdir -p "$out"
cd "$out"
tar -czf "$archive" -C "$stage" "$name" LICENSE CHANGELOG.md
if command -v sha256sum >/dev/null; then sha256sum "$archive"; else shasum -a 256 "$archive"; fi >"$archive.sha256"
echo "$PWD/$archive"
