#!/bin/sh
# Installs grok-delegate on Linux or macOS, registers it with the hosts it finds, and runs its self-test.
# It only fetches a binary. That binary puts itself in place and records where `update` should look.
set -eu

# The release workflow fills this in with the address that its archives are published under.
releases=''

usage() {
    cat <<'TEXT'
Usage: install.sh [OPTIONS]

  --from ARCHIVE   Install a release archive, from a URL or a path
  --sha256 HEX     The archive's checksum (default: read from ARCHIVE.sha256)
  --repo URL       Build from a git repository
  --project DIR    Opt this project in
  --preset NAME    The project's preset: cheap, standard or max
  --bin-dir DIR    Where the binary goes (default: ~/.local/bin)
  --no-hosts       Do not register with Claude Code, Codex or Cursor

With no source, a published script installs its latest release, and a script in a checkout builds that checkout.
TEXT
}

say() { printf '%s\n' "$*" >&2; }

fail() {
    say "error: $1"
    [ $# -lt 2 ] || say "next: $2"
    exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

# The command that installs a package on this system.
package_command() {
    if [ "$(uname -s)" = Darwin ]; then echo 'xcode-select --install'
    elif has dnf; then echo "sudo dnf install $1"
    elif has pacman; then echo "sudo pacman -S $1"
    elif has apk; then echo "sudo apk add $1"
    elif has zypper; then echo "sudo zypper install $1"
    else echo "sudo apt-get install $1"
    fi
}

# require PROGRAM [PACKAGE]
require() { has "$1" || fail "$1 is not installed" "$(package_command "${2:-$1}")"; }

parse_arguments() {
    archive='' sha256='' repo='' checkout='' project='' preset='' hosts=yes bin_dir=$HOME/.local/bin
    while [ $# -gt 0 ]; do
        case $1 in
            -h | --help) usage; exit 0 ;;
            --no-hosts) hosts=''; shift; continue ;;
            --*=*) option=${1%%=*} value=${1#*=}; shift ;;
            *) option=$1 value=${2:-}; shift $(($# > 1 ? 2 : 1)) ;;
        esac
        case $option in
            --from) archive=$value ;;
            --sha256) sha256=$value ;;
            --repo) repo=$value ;;
            --project) project=$value ;;
            --preset) preset=$value ;;
            --bin-dir) bin_dir=$value ;;
            *) fail "unknown option $option" 'install.sh --help' ;;
        esac
        [ -n "$value" ] || fail "$option needs a value" 'install.sh --help'
    done
    [ -z "$archive" ] || [ -z "$repo" ] || fail '--from and --repo are two sources' 'pass one of them'
    [ -z "$preset" ] || [ -n "$project" ] || fail '--preset belongs to a project' 'pass --project DIR too'
    [ -z "$project" ] || [ -d "$project" ] || fail "the project $project is not a directory"
    case $bin_dir in /*) ;; *) bin_dir=$PWD/$bin_dir ;; esac
}

release_target() {
    case $(uname -sm) in
        'Linux x86_64') echo x86_64-unknown-linux-musl ;;
        'Linux aarch64' | 'Linux arm64') echo aarch64-unknown-linux-musl ;;
        'Darwin arm64') echo aarch64-apple-darwin ;;
        'Darwin x86_64') echo x86_64-apple-darwin ;;
        *) fail "there is no release for $(uname -sm)" 'build it with --repo URL' ;;
    esac
}

choose_source() {
    if [ -n "$archive$repo" ]; then
        return
    elif [ -n "$releases" ]; then
        archive=$releases/grok-delegate-$(release_target).tar.gz
    elif [ -f "$0" ] && [ -e "$(dirname "$0")/../.git" ]; then
        checkout=$(cd "$(dirname "$0")/.." && pwd)
    else
        fail 'there is nothing to install from' 'pass --from ARCHIVE or --repo URL'
    fi
}

# fetch LOCATION FILE
fetch() {
    case $1 in
        *://*) require curl; curl --fail --silent --show-error --location --output "$2" --url "$1" ;;
        *) cp -- "$1" "$2" ;;
    esac
}

checksum() {
    if has shasum; then shasum -a 256; else sha256sum; fi <"$1" | cut -c 1-64
}

install_archive() {
    require tar
    has shasum || require sha256sum coreutils
    fetch "$archive" "$work/archive.tar.gz" || fail "could not fetch $archive"
    if [ -z "$sha256" ]; then
        fetch "$archive.sha256" "$work/expected" || fail "could not fetch $archive.sha256" 'pass --sha256 HEX'
        sha256=$(LC_ALL=C grep -Eo '[0-9A-Fa-f]{64}' "$work/expected" | head -n 1)
    fi
    actual=$(checksum "$work/archive.tar.gz")
    [ "$actual" = "$(printf %s "$sha256" | tr A-F a-f)" ] ||
        fail "the archive's SHA-256 is $actual, not ${sha256:-(none given)}; nothing was installed" 'download it again'
    tar -xzf "$work/archive.tar.gz" -C "$work" grok-delegate || fail "$archive is not a grok-delegate release"
    "$work/grok-delegate" install --bin-dir "$bin_dir" --revision "$actual" --archive "$archive"
}

build() {
    has cargo || fail 'cargo is not installed' "curl --proto '=https' -sSf https://sh.rustup.rs | sh"
    require cc gcc
    say 'Building grok-delegate; this takes a few minutes.'
    # Built from inside the source, so that the Rust toolchain of the caller's project does not apply.
    (cd "$1" && PATH=$PATH:$work/bin cargo install --quiet --locked --path . --root "$work") ||
        fail 'the build failed; nothing was installed'
}

install_repository() {
    git clone --quiet -- "$repo" "$work/source" || fail "could not clone $repo"
    build "$work/source"
    "$work/bin/grok-delegate" install --bin-dir "$bin_dir" --revision "$(git -C "$work/source" rev-parse HEAD)" \
        --repo "$(git -C "$work/source" config remote.origin.url)"
}

install_checkout() {
    build "$checkout"
    "$work/bin/grok-delegate" install --bin-dir "$bin_dir" --revision "$(git -C "$checkout" rev-parse HEAD)" \
        --repo "$(git -C "$checkout" config remote.origin.url || printf %s "$checkout")" --checkout "$checkout"
}

# One step's failure does not skip the others: each is of use alone, and the self-test names what is left to do.
configure() {
    status=0
    [ -z "$project" ] || (cd "$project" && "$bin_dir/grok-delegate" init ${preset:+--preset "$preset"}) || status=1
    [ -z "$hosts" ] || "$bin_dir/grok-delegate" setup || status=1
    (cd "${project:-.}" && "$bin_dir/grok-delegate" doctor) ||
        say 'grok-delegate is installed. Mend what failed above, then run: grok-delegate doctor'
    case :$PATH: in
        *:"$bin_dir":*) ;;
        *) say "To call it by name, add this to your shell's profile: export PATH=\"$bin_dir:\$PATH\"" ;;
    esac
    return $status
}

main() {
    parse_arguments "$@"
    choose_source
    [ -z "$sha256" ] || [ -n "$archive" ] || fail '--sha256 belongs to an archive' 'pass --from ARCHIVE too'
    require git
    # Beside the binary's final place, since a temp folder may forbid running programs.
    mkdir -p "$bin_dir"
    work=$(mktemp -d "$bin_dir/.grok-delegate.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 130' HUP INT TERM
    if [ -n "$archive" ]; then install_archive
    elif [ -n "$repo" ]; then install_repository
    else install_checkout
    fi
    configure
}

# Last, so that a download cut short runs nothing. When piped, stdin is this script, which no child may read.
main "$@" </dev/null
