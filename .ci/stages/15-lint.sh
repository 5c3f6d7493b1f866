#!/usr/bin/env bash
# The linters and type checkers of everything but C++.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

install_packages shellcheck
each_file '*.sh' .ci/run -- shellcheck --external-sources
