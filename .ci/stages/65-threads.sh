#!/usr/bin/env bash
# The executor, the server and the fuzzer's threads under ThreadSanitizer.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

# shellcheck disable=SC2317 # `ahead` calls it.
prepare() {
  configure build/tsan -DTALLY_SANITIZE=thread -DTALLY_BUILD_TOOLS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O0
  build build/tsan runtime_tests tally tally-server
}
ahead prepare

configure_main_build
build build tools_tests

# The tests kill their servers, so a report is found by its file and not by a status.
rm -f build/tsan/report.*
export TSAN_OPTIONS="log_path=$PWD/build/tsan/report"
status=0
# This ThreadSanitizer cannot place its shadow memory under the address randomisation of newer kernels.
setarch --addr-no-randomize build/tsan/tests/runtime_tests --test-suite=executor || status=1
TALLY_TESTED_BUILD=$PWD/build/tsan setarch --addr-no-randomize build/tests/tools_tests --test-suite=threads || status=1
if compgen -G "build/tsan/report.*" >/dev/null; then
  cat build/tsan/report.*
  status=1
fi
exit $status
