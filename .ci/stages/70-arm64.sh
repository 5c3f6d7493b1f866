#!/usr/bin/env bash
# The arm64 build under qemu: the WebAssembly suite, the reference material's counts, and a state folder that moves
# between the two processors.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

prepare() {
  install_arm64_packages
  # -O1 builds much sooner than -O2. Assertions stay in, since qemu accepts a range that is not whole pages.
  configure build/arm64 --toolchain tools/cmake/arm64.cmake -DTALLY_WERROR=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1
  build build/arm64 conformance_tests tally
}
ahead prepare

need_toolchains
configure_main_build
build build tally

# A first-generation processor shows that no later extension is needed.
qemu=(qemu-aarch64 -cpu cortex-a72 -L "$PWD/build/toolchains/arm64")
# Pages of 64 KiB and 39 bits of address space are the extremes among arm64 kernels. The bound also spares memory: qemu
# keeps a record of each page that was ever mapped, which without it grows past 20 GB.
"${qemu[@]}" -p 65536 -R 512G build/arm64/tests/conformance_tests
# With larger pages, qemu 7.2 fails to map the end of yaml-cpp, which the command line loads.
tests/arm64/moved_state.sh build/tally "${qemu[@]}" "$PWD/build/arm64/tally"
