#!/usr/bin/env bash
# Installs what is missing, builds tally, the workloads and the peers, and runs the benchmarks. Try --help.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/../tools/setup/common.sh"

install_packages time chromium
tools/toolchains.sh
use_toolchains
configure build -DTALLY_BUILD_BENCHMARKS=ON
build build tally tally-server benchmark_programs
exec python3 -m benchmarks.driver "$@"
