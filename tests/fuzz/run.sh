#!/usr/bin/env bash
# tests/fuzz/run.sh SECONDS [TARGET...]: builds the fuzzers with clang, and runs each for that long.
# What they find and keep goes to build/fuzz/. Add each finding, once fixed, to tests/fuzz/corpus/TARGET/.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/../../tools/setup/common.sh"

seconds=${1:?usage: tests/fuzz/run.sh SECONDS [TARGET...]}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/corpus)

install_packages clang-16 libclang-rt-16-dev
configure build/fuzz -DCMAKE_CXX_COMPILER=clang++-16 -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1 \
  -DTALLY_FUZZ=ON -DTALLY_SANITIZE=address,undefined,fuzzer-no-link
build build/fuzz "${targets[@]/#/fuzz_}"

# The sanitizer makes frames several times larger.
ulimit -s 65536
for target in "${targets[@]}"; do
  mkdir -p "build/fuzz/corpus/$target"
  "build/fuzz/tests/fuzz/fuzz_$target" "build/fuzz/corpus/$target" "tests/fuzz/corpus/$target" \
    -max_total_time="$seconds" -max_len=8192 -timeout=30 -rss_limit_mb=8192 -malloc_limit_mb=2048 \
    -artifact_prefix="build/fuzz/$target-" -verbosity=0 -print_funcs=0 -print_final_stats=1
done
