#!/usr/bin/env bash
# Lints and type-checks the Python and JavaScript that the bridge puts inside test runners.
set -euo pipefail

cd "$(dirname "$0")/.."
tools=target/tools
python=src/ecosystem/python/shims
node=src/ecosystem/node/shims

# Ruff does not see the names that type comments use.
"$tools/venv/bin/ruff" check --no-cache --line-length 120 --select E,F,W,B,I --ignore F401 "$python"
"$tools/venv/bin/mypy" --strict --cache-dir "$tools/mypy" "$python"

"$tools/node/node_modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --target es2020 --module node16 \
  --typeRoots "$tools/node/node_modules/@types" --types node "$node"/*.cjs
recommended=$(cd "$tools/node" && node -p 'JSON.stringify(require("@eslint/js").configs.recommended.rules)')
"$tools/node/node_modules/.bin/eslint" --no-config-lookup --global process,__dirname --rule "$recommended" "$node"
