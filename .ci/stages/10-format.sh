#!/usr/bin/env bash
# The layout of all C and C++.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

install_packages clang-format-16
each_file '*.cpp' '*.hpp' '*.c' '*.h' -- clang-format-16 --dry-run --Werror
