# What the stages share. Sourcing it moves to the top of the checkout.
# shellcheck shell=bash
# shellcheck source=tools/setup/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup/common.sh"

# each_file PATTERN... -- COMMAND...: runs the command on the tracked files that match, if there are any.
each_file() {
  local patterns=()
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  shift
  git ls-files -z -- "${patterns[@]}" | xargs -0 --no-run-if-empty "$@"
}

# Configures build/, which the stages share, with every program in it and warnings as errors.
configure_main_build() {
  configure build -DTALLY_WERROR=ON -DTALLY_BUILD_BENCHMARKS=ON
}

# Builds the two programs, with the toolchains on PATH.
need_programs() {
  need_toolchains
  configure_main_build
  build build tally tally-server
}

# Installs Rust, Node.js, wabt and the Python packages, and puts them on PATH.
need_toolchains() {
  tools/toolchains.sh
  use_toolchains
}

# ahead FUNCTION: the part of a stage that .ci/run does early, beside other stages. It must use a build folder of its own.
ahead() {
  [[ ${STAGE_PART:-} == rest ]] || "$1"
  [[ ${STAGE_PART:-} != ahead ]] || exit 0
}
