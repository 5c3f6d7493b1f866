#!/usr/bin/env bash
# Installs into build/toolchains what the examples, benchmarks and linters need, and tally itself does not:
# Rust for wasm32, a Node.js and wabt that know 64-bit tables, and actionlint, from conda-forge; Python packages from PyPI.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/setup/common.sh"

install_packages clang-16 lld-16 python3-venv

if ! command -v micromamba >/dev/null; then
  echo "micromamba is missing, so Rust (with wasm32-unknown-unknown), Node.js 24+, wabt 1.0.39+ and actionlint must be on PATH." >&2
elif [[ ! -x build/toolchains/conda/bin/actionlint ]]; then
  micromamba create --yes --quiet --prefix "$PWD/build/toolchains/conda" --override-channels --channel conda-forge \
    rust=1.96 rust-std-wasm32-unknown-unknown=1.96 nodejs=26 'wabt>=1.0.39' actionlint=1.7
fi

[[ -x build/toolchains/python/bin/pip ]] || python3 -m venv build/toolchains/python
build/toolchains/python/bin/pip install --quiet --requirement tools/setup/requirements.txt
