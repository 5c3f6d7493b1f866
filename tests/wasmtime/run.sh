#!/usr/bin/env bash
# tests/wasmtime/run.sh MODULES [FIRST_SEED]: compares tally with Wasmtime on modules from binaryen's generator.
# It needs tools/toolchains.sh to have run.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/../../tools/setup/common.sh"

(($# >= 1)) || die "usage: tests/wasmtime/run.sh MODULES [FIRST_SEED]"
install_packages binaryen
use_toolchains
configure build
build build wasmtime_runner
python3 -B -m tests.wasmtime.compare build/tests/wasmtime_runner "$@"
