#!/usr/bin/env bash
# clang-tidy on all C++, tests and benchmarks too.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

install_packages clang-tidy-16
configure_main_build
each_file '*.cpp' -- --max-args=1 --max-procs="$(build_jobs)" clang-tidy-16 -p build --quiet \
  --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument --extra-arg=-Qunused-arguments
