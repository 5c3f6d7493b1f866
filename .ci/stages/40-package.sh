#!/usr/bin/env bash
# The installation and the Debian package outside the checkout, and the embedding example against both kinds of tally.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_programs
install_packages dpkg-dev file git
top=$PWD
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
cmake --install build --prefix "$outside/installed" >/dev/null
cpack --config build/CPackConfig.cmake -B "$outside"
cp -r examples/embedding examples/counters-wat/counters.wat "$outside"
cd "$outside"

dpkg-deb --extract tally_*.deb unpacked
for prefix in installed unpacked/usr; do
  $prefix/bin/tally call counters.wat for_update
  $prefix/bin/tally-server --version
done

cmake -S embedding -B with-package -G Ninja -DCMAKE_PREFIX_PATH="$outside/installed"
cmake -S embedding -B with-git -G Ninja -DTALLY_GIT_URL="file://$top"
for folder in with-package with-git; do
  build $folder canister_test
  $folder/canister_test counters.wat
done
