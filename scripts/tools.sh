#!/usr/bin/env bash
# Installs what the tests need into target/tools. It needs no root, and installs nothing anywhere else, with one
# exception: run as root without micromamba, it has apt install the language runtimes that are missing.
#
#   scripts/tools.sh         everything
#   scripts/tools.sh grok    only the Grok CLI
#
# The tests run with a cleared environment, and find their programs here:
#   grok/grok                the real Grok CLI
#   bin/                     links to every other program
#   venv/                    Python with its packages
#   wheels/                  Python packages to install without the network
#   node/node_modules/       npm packages
#   apt/root/                Debian packages, unpacked: libraries for Ruby, PHP and Maven
set -euo pipefail

GROK_VERSION=1.0.41

cd "$(dirname "$0")/.."
mkdir -p target/tools
tools=$(cd target/tools && pwd -P)

fail() {
  printf 'tools.sh: %s\n' "$@" >&2
  exit 1
}

# require PROGRAM APT_PACKAGES BREW_PACKAGE
require() {
  command -v "$1" >/dev/null ||
    fail "$1 is needed and was not found" "Debian, Ubuntu: sudo apt-get install $2" "macOS: brew install $3"
}

# Runs a command unless it has already succeeded with the same arguments. Its output is shown only if it fails.
once() {
  local stamp
  stamp="$tools/done/$(cksum <<<"$tools $*" | tr ' ' -)"
  [[ -e $stamp ]] && return
  echo "tools.sh: $*" >&2
  mkdir -p "$tools/done" "$tools/bin"
  # Not an `if`, inside which errexit would be off.
  trap 'cat "$tools/last.log" >&3' EXIT
  "$@" >"$tools/last.log" 2>&1
  trap - EXIT
  touch "$stamp"
}

link() {
  [[ $1 == "$tools"/bin/* ]] || ln -sf "$1" "$tools/bin/"
}

require_node() {
  require node nodejs node
  require npm npm node
  node -e 'process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)' ||
    fail "Node.js 20 or later is needed, and this is $(node --version)" "Get it from https://nodejs.org"
}

# The package's own install script would write to ~/.grok, so the binary is unpacked here instead.
install_grok() {
  require_node
  npm install --prefix "$tools/grok" --ignore-scripts --no-audit --no-fund "@xai-official/grok@$1"
  node -e 'process.stdout.write(require("zlib").brotliDecompressSync(require("fs").readFileSync(process.argv[1])))' \
    "$tools"/grok/node_modules/@xai-official/grok-*/bin/grok.br >"$tools/grok/grok.new"
  chmod +x "$tools/grok/grok.new"
  mv "$tools/grok/grok.new" "$tools/grok/grok"
  rm -rf "$tools"/grok/{node_modules,package.json,package-lock.json}
}

link_base_programs() {
  require git git git
  require make make make
  require cc build-essential gcc
  require_node
  local program node_folder
  for program in git make cc bash; do
    link "$(command -v "$program")"
  done
  # A version manager's shim needs the real home folder; the program behind it does not.
  node_folder=$(dirname "$(node -p process.execPath)")
  for program in node npm npx; do
    link "$(PATH="$node_folder:$PATH" command -v "$program")"
  done
}

install_python_packages() {
  require python3 "python3 python3-venv" python
  python3 -m venv "$tools/venv" || fail "Python cannot make a virtual environment" "sudo apt-get install python3-venv"
  "$tools/venv/bin/python" -m pip install "$@"
}

download_wheels() {
  "$tools/venv/bin/python" -m pip download --only-binary :all: --dest "$tools/wheels" "$@"
}

install_node_packages() {
  npm install --prefix "$tools/node" --ignore-scripts --no-audit --no-fund --save-exact "$@"
}

# Downloads Debian packages and their missing dependencies with private lists, and unpacks them without installing.
unpack_apt_packages() {
  local apt=(apt-get -o "Dir::State::Lists=$tools/apt/lists" -o "Dir::Cache=$tools/apt/cache"
    -o "Dir::Cache::Archives=$tools/apt/debs" -o Debug::NoLocking=1) deb
  mkdir -p "$tools"/apt/{lists/partial,cache,debs/partial}
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --reinstall --no-install-recommends "$@"
  for deb in "$tools"/apt/debs/*.deb; do
    dpkg-deb --extract "$deb" "$tools/apt/root"
    rm "$deb"
  done
}

# install_program PROGRAM CONDA_PACKAGE APT_PACKAGE BREW_PACKAGE: the machine's own if it has one.
install_program() {
  if command -v "$1" >/dev/null; then
    link "$(command -v "$1")"
  elif command -v micromamba >/dev/null; then
    micromamba create --yes --root-prefix "$tools/conda" --prefix "$tools/conda/envs/$1" --channel conda-forge "$2"
    link "$tools/conda/envs/$1/bin/$1"
  elif command -v apt-get >/dev/null; then
    unpack_apt_packages "$3"
    link "$tools/apt/root/usr/bin/$1"
  else
    require "$1" "$3" "$4"
  fi
}

# install_runtime PROGRAM CONDA_PACKAGE APT_PACKAGE BREW_PACKAGE: Debian's builds of these work only where apt puts them.
install_runtime() {
  if ! command -v "$1" >/dev/null && ! command -v micromamba >/dev/null; then
    if [[ $EUID == 0 ]] && command -v apt-get >/dev/null; then
      apt-get update
      xargs apt-get install --yes --no-install-recommends <<<"$3"
    fi
    require "$1" "$3" "$4"
  fi
  install_program "$@"
}

# Debian's packages serve in place of RubyGems, Packagist and Maven Central, so that these tests need no network.
install_test_frameworks() {
  local root=$tools/apt/root
  # With an empty list of installed packages, apt also fetches the libraries that this machine has already.
  unpack_apt_packages -o Dir::State::status=/dev/null "$@"
  printf '#!/bin/sh\nGEM_PATH=%q exec ruby %q "$@"\n' \
    "$root/usr/share/rubygems-integration/all:" "$root/usr/bin/rspec" >"$tools/bin/rspec"
  printf '#!/usr/bin/env php\n<?php error_reporting(E_ALL & ~E_DEPRECATED); set_include_path("%s"); require "PHPUnit/Autoload.php"; PHPUnit\\TextUI\\Command::main();\n' \
    "$root/usr/share/php" >"$tools/bin/phpunit"
  chmod +x "$tools"/bin/{rspec,phpunit}
}

link_neighbours() {
  local folder name
  folder=$(dirname "$(readlink "$tools/bin/$1")")
  for name in "${@:2}"; do
    link "$folder/$name"
  done
}

# The package's install script, which is not run, would move the binary into place.
install_bun() {
  npm install --prefix "$tools/bun" --ignore-scripts --no-audit --no-fund --save-exact "bun@$1"
  local binaries=("$tools"/bun/node_modules/@oven/bun-*/bin/bun)
  link "${binaries[0]}"
}

# Keeps the real stderr at hand while a step's output goes to the log.
exec 3>&2
once install_grok "$GROK_VERSION"
[[ ${1:-} == grok ]] && exit

once link_base_programs
once install_python_packages pytest pytest-cov django setuptools wheel uv ruff mypy
once download_wheels colorama pip pytest setuptools six
once install_node_packages pnpm@10.34.9 jest@30.5.2 vitest@4.1.12 @modelcontextprotocol/sdk@1.32.3 \
  mocha@12.0.3 yarn@1.22.22 turbo@2.11.19 typescript@5 @types/node@20 eslint@9
once link "$tools/node/node_modules/.bin/pnpm"
once link "$tools/node/node_modules/.bin/yarn"
once install_bun 1.5.0
once install_program git-lfs git-lfs git-lfs git-lfs
once install_program go go-nocgo golang-go go
once install_program direnv direnv direnv direnv
once install_program mise mise mise mise
once install_program sccache sccache sccache sccache
once install_program shellcheck shellcheck shellcheck shellcheck
once install_runtime cmake cmake cmake cmake
once link_neighbours cmake ctest
once install_runtime ruby 'ruby=3' ruby ruby
once link_neighbours ruby rake
if command -v apt-get >/dev/null; then
  once install_runtime php php "php-cli php-xml php-mbstring" php
  once install_runtime java openjdk default-jdk-headless openjdk
  once install_runtime mvn maven maven maven
  once install_runtime gradle gradle gradle gradle
  once install_test_frameworks ruby-rspec phpunit junit4 libsurefire-java libmaven-{compiler,resources}-plugin-java
fi
if [[ $OSTYPE == linux* ]]; then
  once install_program bwrap bubblewrap bubblewrap bubblewrap
fi
