#!/usr/bin/env bash
# The linters, formatters and type checkers of everything but C and C++; the list of what is public; and the folders' order.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

install_packages shellcheck universal-ctags
need_toolchains
install_npm_packages

tools/public-surface.sh | diff --unified=0 tests/public-surface.txt -
tools/folder-knots.sh
tools/check-links.py

each_file '*.sh' .ci/run -- shellcheck --external-sources

each_file '*.py' -- ruff check
each_file '*.py' -- ruff format --diff --quiet
each_file 'benchmarks/*.py' 'tests/wasmtime/*.py' -- mypy

each_file '*.js' '*.cjs' '*.mjs' '*.ts' '*.cts' '*.mts' '*.css' -- examples/node_modules/.bin/biome ci --colors=off --error-on-warnings
examples/node_modules/.bin/tsc --project examples
examples/node_modules/.bin/tsc --project runtime/profile/page
examples/node_modules/.bin/tsc --project tools/server/gateway/pages
examples/node_modules/.bin/tsc --project tools/server/gateway/network_page
examples/node_modules/.bin/tsc --project tools/npm

for workspace in examples benchmarks tests/clients; do
  cargo fmt --all --check --manifest-path $workspace/Cargo.toml
  cargo clippy --quiet --locked --workspace --all-targets --all-features --manifest-path $workspace/Cargo.toml -- --deny warnings
done
