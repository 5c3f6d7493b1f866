#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/setup/common.sh"

configure build
build build all
ctest --test-dir build --output-on-failure --parallel "$(nproc)" "$@"

# ctest shows nothing of a program that has passed, so its log is the only sign of a test that skipped.
awk -F 'TEST CASE: +|SKIPPED: ' '/^TEST CASE:/ { name = $2 } /SKIPPED: / { printf "Skipped, since it %s: %s\n", $2, name }' \
  build/Testing/Temporary/LastTest.log | sort -u
