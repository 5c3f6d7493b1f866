#!/usr/bin/env bash
# moved_state.sh NATIVE OTHER...: moves a state folder between two builds of tally, both ways. OTHER is a command, such
# as qemu with an arm64 tally. Whichever builds run the script's two halves, they must print the same replies and counts.
set -euo pipefail

native=("$(realpath "$1")")
other=("${@:2}")
top=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# These halves leave a snapshot, a timer and calls in flight. Motoko adds a heap of many pages, and an upgrade.
cp "$top"/tests/tools/released/format-1/{diary.wat,diary.did,before.tally,after.tally} "$top"/../shared/canisters/store.{wasm.gz,did} .
sed -i '1a install store store.wasm.gz\ncall store fill (2000)\ncall store put ("x", 7)' before.tally
printf '%s\n' 'upgrade store' 'call store get ("x")' 'expect (opt 7)' 'call store fill (100)' >>after.tally

tally() {
  if [[ $1 == native ]]; then "${native[@]}" "${@:2}"; else "${other[@]}" "${@:2}"; fi
}

# run FIRST SECOND
run() {
  rm -rf state
  tally "$1" run before.tally --json --state state
  tally "$2" state state --verify
  tally "$2" run after.tally --json --state state
  tally "$1" state state --json
}

run native native >expected.txt
run native other | diff expected.txt -
run other native | diff expected.txt -
echo "A state folder moved both ways, with the same $(wc -l <expected.txt) lines of output."
