#!/usr/bin/env bash
# The tests under AddressSanitizer and UndefinedBehaviorSanitizer.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

prepare() {
  # -O1 builds much sooner than -O2, and assertions stay in.
  configure build/asan -DTALLY_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1
  build build/asan all
}
ahead prepare

need_toolchains
# The sanitizer makes frames several times larger, and the tests nest Candid to its limit.
ulimit -s 65536
ctest --test-dir build/asan --output-on-failure --parallel "$(nproc)"
