#!/usr/bin/env bash
# Every benchmark on a short run: it checks results and counts against the peers, and not times.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

configure_main_build
benchmarks/run.sh --quick >build/benchmarks-quick.md
use_toolchains
python3 -m unittest --quiet benchmarks.driver.test_driver
