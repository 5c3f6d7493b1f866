#!/usr/bin/env bash
# The executor's tests under ThreadSanitizer.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

configure build/tsan -DTALLY_SANITIZE=thread -DTALLY_BUILD_TOOLS=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O0
build build/tsan runtime_tests
# This ThreadSanitizer cannot place its shadow memory under the address randomisation of newer kernels.
setarch --addr-no-randomize build/tsan/tests/runtime_tests --test-suite=executor
