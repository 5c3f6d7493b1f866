#!/usr/bin/env bash
# Installs what is missing, builds build/tally and shows both counters of a canister across two awaits.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/setup/common.sh"

configure build
build build tally

demo=(build/tally call examples/counters-wat/counters.wat for_update --trace)
printf '\n$ %s\n' "${demo[*]}"
"${demo[@]}"
