name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  unix:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: Swatinem/rust-cache@v2
      - if: runner.os == 'macOS'
        run: brew install cmake direnv git-lfs go mise sccache shellcheck
      - run: .ci/run
      - run: PWSH=$(command -v pwsh) cargo test --locked --test it -- --ignored powershell

  # The end-to-end tests seal their world by Unix means, so here the installer and its self-test stand in for them.
  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
      - run: cargo clippy --locked --all-targets -- --deny warnings
      - run: cargo test --locked --lib
      - run: cargo build --locked && scripts/package.sh --binary target/debug/grok-delegate.exe --out dist
      - name: Install, and run this project's format check as a job
        run: |
          powershell -NoProfile -File scripts/install.ps1 -From dist/*.tar.gz -NoSandbox
          echo '{"preset": "cheap", "test_commands": ["cargo fmt --check"]}' >.grok-mcp.json
          ~/.local/bin/grok-delegate init --check
