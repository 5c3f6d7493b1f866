#!/usr/bin/env bash
# The README's test command, with warnings as errors. In CI a test that skips fails.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_toolchains
configure_main_build
tools/test.sh
