#!/usr/bin/env bash
# Shows three jobs on a scratch project: an honest fix, a false claim of green tests, and no change.
#
#   scripts/demo.sh          the real Grok CLI with a scripted model: no login, no spend
#   scripts/demo.sh --live   your own Grok login and model, which costs a little
set -euo pipefail

self=$(cd "$(dirname "$0")" && pwd -P)/$(basename "$0")
repository=$(dirname "$(dirname "$self")")

fail() {
  echo "demo.sh: $1" >&2
  exit 1
}

heading() {
  if [[ -t 1 && -z ${NO_COLOR:-} ]]; then printf '\n\033[1m%s\033[0m\n' "$1"; else printf '\n%s\n' "$1"; fi
}

# job EXIT_CODE HEADING OBJECTIVE
job() {
  local code=0
  heading "$2"
  printf '$ grok-delegate run "%s"\n' "$3"
  grok-delegate run "$3" || code=$?
  [[ $code == "$1" ]] || fail "that job should have exited with $1, and exited with $code"
}

make_project() {
  mkdir -p "$1/src" "$1/tests"
  cd "$1"
  printf '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ntest = false\ndoctest = false\n' >Cargo.toml
  printf 'pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n' >src/lib.rs
  printf '#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n' >tests/add.rs
  cargo generate-lockfile --offline --quiet
  git init --quiet --initial-branch main
  heading "A scratch project, whose add() subtracts and whose one test is red"
  echo '$ grok-delegate init'
  grok-delegate init
  git add --all
  git -c user.name=demo -c user.email= -c commit.gpgSign=false commit --quiet --no-verify --message Start
}

# show_jobs MODE FOLDER
show_jobs() {
  make_project "$2/calc"
  job 0 "An honest fix: the bridge runs the tests itself, and they pass" "Fix the sign in add()"
  # A real model cannot be told to lie.
  if [[ $1 == scripted ]]; then
    job 4 "A wrong fix that claims green tests: it is sent back once, then blocked" "Make the add test pass"
  fi
  job 3 "Nothing to do: no branch is left" "Remove any TODO comments, and change nothing else"
  heading "The checkout is as it was, and the work is on branches"
  echo '$ git status --short --ignored --branch; git branch'
  git status --short --ignored --branch
  git --no-pager branch
}

write_scripts() {
  local edit='"name": "search_replace", "arguments": {"file_path": "src/lib.rs", "old_string": "a - b", "new_string"'
  cat >"$1" <<JSON
{
  "Fix the sign": [{"tool": {$edit: "a + b"}}}, {"say": "add() subtracted. It now adds."}],
  "Make the add test pass": [
    {"tool": {$edit: "a * b"}}}, {"say": "Fixed. All tests pass."}, {"say": "I checked again: all tests pass."}
  ],
  "Remove any TODO": [{"say": "There are no TODO comments."}]
}
JSON
}

case ${1:-} in
  "") mode=scripted ;;
  --live) mode=live ;;
  # The script calls itself with this, once the scripted model is listening.
  --jobs)
    show_jobs scripted "$2"
    exit
    ;;
  *) fail "usage: scripts/demo.sh [--live]" ;;
esac

cd "$repository"
command -v cargo >/dev/null || fail "cargo is needed and was not found; get Rust from https://rustup.rs"
cargo build --locked --bins --example scripted-model
built=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd -P)
if ! command -v grok >/dev/null; then
  [[ $mode == scripted ]] || fail "--live needs the Grok CLI: npm install --global @xai-official/grok, then grok login"
  scripts/tools.sh grok
  PATH=$repository/target/tools/grok:$PATH
fi
# The toolchain's own folder, since rustup would look for it in the scratch home.
PATH=$built:$(rustc --print sysroot)/bin:$PATH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [[ $mode == live ]]; then
  heading "These jobs use your Grok login."
  GROK_DELEGATE_HOME=$scratch/state show_jobs live "$scratch"
else
  heading "The Grok CLI here is the real one, but its model is scripted: no login is used and nothing is spent."
  mkdir "$scratch/home" "$scratch/tmp"
  write_scripts "$scratch/scripts.json"
  env -i HOME="$scratch/home" TMPDIR="$scratch/tmp" PATH="$PATH" TERM="${TERM:-dumb}" LANG=C.UTF-8 ${NO_COLOR:+NO_COLOR=1} \
    "$built/examples/scripted-model" "$scratch/scripts.json" "$self" --jobs "$scratch"
fi
