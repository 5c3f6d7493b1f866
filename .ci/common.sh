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

# configure FOLDER OPTION...: configures a build in which a warning is an error.
configure() {
  local folder=$1
  shift
  install_build_packages
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DTALLY_WERROR=ON "$@"
}

# Configures build/, which the stages share, with every program in it.
configure_main_build() {
  configure build -DTALLY_BUILD_BENCHMARKS=ON
}

# Installs Rust, Node.js, wabt and the Python packages, and puts them on PATH.
need_toolchains() {
  tools/toolchains.sh
  use_toolchains
}
