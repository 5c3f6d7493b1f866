#!/usr/bin/env bash
# Modules from binaryen's generator, on tally and on Wasmtime.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_toolchains
configure_main_build
tests/wasmtime/run.sh 100
