#!/usr/bin/env bash
# clang-tidy on all C++, tests and benchmarks too.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

install_packages clang-16 clang-tidy-16
# A build of its own, whose commands have none of the flags that only GCC knows.
configure build/tidy -DCMAKE_CXX_COMPILER=clang++-16 -DTALLY_BUILD_BENCHMARKS=ON
each_file '*.cpp' -- --max-args=1 --max-procs="$(build_jobs)" clang-tidy-16 -p build/tidy --quiet
