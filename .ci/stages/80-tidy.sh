#!/usr/bin/env bash
# clang-tidy on all C++, tests and benchmarks too.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

check() {
  install_packages clang-16
  # From release 22 it passes over the system's headers, and so takes less than half the time of Debian's.
  tidy=build/toolchains/tidy/bin/clang-tidy
  [[ -x $tidy ]] || micromamba create --yes --quiet --prefix "$PWD/build/toolchains/tidy" --override-channels \
    --channel conda-forge clang-tools=22.1 clang-22=22.1
  # A build of its own, whose commands have none of the flags that only GCC knows. Each source stands alone in it,
  # so a missing include fails here.
  configure build/tidy -DTALLY_UNITY_BUILD=OFF -DCMAKE_CXX_COMPILER=clang++-16 -DTALLY_BUILD_BENCHMARKS=ON
  each_file '*.cpp' -- --max-args=1 --max-procs="$(build_jobs)" $tidy -p build/tidy --quiet
}
ahead check
