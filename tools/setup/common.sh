# What the set-up scripts share. Sourcing it moves to the top of the checkout.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

die() {
  echo "error: $*" >&2
  exit 2
}

# Installs those of the named Debian packages that are missing.
install_packages() (
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs the equivalents of: $*" >&2
    return
  fi
  # CI's stages run side by side, and apt would refuse the second.
  exec {lock}<tools/setup/packages.txt
  flock "$lock"
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing and so is sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # One unreachable third-party source fails the update, but need not fail the installation.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
)

install_build_packages() {
  local packages
  mapfile -t packages < <(grep -E '^[a-z]' tools/setup/packages.txt)
  install_packages "${packages[@]}"
}

# A compiler may take a gigabyte, so a machine with many cores and little memory gets fewer jobs than cores.
build_jobs() {
  local cores gigabytes
  cores=$(nproc)
  gigabytes=$(awk '/^MemTotal:/ { print int($2 / 1048576) + 1 }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < gigabytes ? cores : gigabytes))}"
}

# configure FOLDER OPTION...: a folder that is configured already keeps its generator and its other settings.
configure() {
  install_build_packages
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S . --log-level=WARNING -B "$@" >&2
}

# build FOLDER TARGET...
build() {
  cmake --build "$1" --parallel "$(build_jobs)" --target "${@:2}" >&2
}

# Puts first on PATH whatever tools/toolchains.sh has installed.
use_toolchains() {
  export PATH="$PWD/build/toolchains/python/bin:$PWD/build/toolchains/conda/bin:$PATH"
}

# Installs the packages of examples/package.json, unless they are there.
install_npm_packages() {
  [[ examples/node_modules/.package-lock.json -nt examples/package-lock.json ]] ||
    npm ci --prefix examples --ignore-scripts --loglevel error >&2
}
