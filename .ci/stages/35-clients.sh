#!/usr/bin/env bash
# Other people's programs on what tally offers: PocketIC's two clients, icp, an agent, Chromium and pprof.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_programs
install_packages chromium
command -v go >/dev/null || install_packages golang-go
npm ci --prefix tests/clients --ignore-scripts --loglevel error
examples/build.sh tests/clients/subject tests/clients/site
DEBUG=1 examples/build.sh examples/primes-c

export POCKET_IC_BIN=$PWD/build/tally-server
node --test tests/clients/*.test.mjs
TALLY_POCKET_IC_VERSION=16.1.0 cargo test --quiet --locked --manifest-path tests/clients/suite/Cargo.toml
