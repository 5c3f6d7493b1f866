#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/setup/common.sh"

configure build
build build all
ctest --test-dir build --output-on-failure --parallel "$(nproc)" "$@"
