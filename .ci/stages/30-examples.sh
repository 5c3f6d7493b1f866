#!/usr/bin/env bash
# The example canisters, built by their own toolchains; and canbench itself, on tally-server.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_programs
install_packages lcov valgrind
[[ -x build/toolchains/canbench/bin/canbench ]] ||
  CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --locked --debug --root build/toolchains/canbench canbench@0.7.0
PATH=$PWD/build/toolchains/canbench/bin:$PATH python3 -m unittest discover --start-directory tests/examples
