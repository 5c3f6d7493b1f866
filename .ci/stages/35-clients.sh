#!/usr/bin/env bash
# Other people's programs on what tally offers: PocketIC's three clients, icp, an agent, Chromium and pprof.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_programs
install_packages chromium curl
command -v go >/dev/null || install_packages golang-go
install_npm_packages
npm ci --prefix tests/clients --ignore-scripts --loglevel error
examples/build.sh tests/clients/subject tests/clients/site
DEBUG=1 examples/build.sh examples/primes-c
wat2wasm examples/counters-wat/counters.wat -o build/canisters/counters.wasm

export POCKET_IC_BIN=$PWD/build/tally-server
cargo test --quiet --locked --manifest-path tests/clients/suite/Cargo.toml
python3 -m unittest --quiet tests/clients/test_pocket_ic.py
node --test tests/clients/*.test.mjs
