#!/usr/bin/env bash
# The installation and the Debian package outside the checkout, and the embedding example against both kinds of tally.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_programs
install_packages dpkg-dev file git
npm ci --prefix tests/clients --ignore-scripts --loglevel error
DEBUG=1 examples/build.sh examples/primes-c
examples/build.sh examples/shop-rust
top=$PWD
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
cmake --install build --prefix "$outside/installed" >/dev/null
cpack --config build/CPackConfig.cmake -B "$outside"
cp -r examples/embedding examples/counters-wat/counters.wat build/canisters/{primes-c-debug,shop-rust}.{wasm,did} "$outside"
cd "$outside"

# The variables keep icp from sending telemetry, looking for an update or reading the user's identities.
icp() {
  DO_NOT_TRACK=1 ICP_CLI_DIST=custom ICP_HOME=$outside/home \
    "$top/tests/clients/node_modules/@icp-sdk/icp-cli-linux-x64/bin/icp" "$@"
}
cat >icp.yaml <<'END'
canisters: [{ name: counters, build: { steps: [{ type: pre-built, path: counters.wasm }] } }]
networks: [{ name: local, mode: managed, gateway: { port: 0 } }]
END
wat2wasm counters.wat
trap 'icp network stop &>/dev/null || true; rm -rf "$outside"' EXIT

dpkg-deb --extract tally_*.deb unpacked
for programs in "$outside"/{installed,unpacked/usr}/bin; do
  counted=$("$programs/tally" call counters.wat for_update)

  # Lines need libdw, which is loaded on first use, and the page needs the files that are built into the program.
  rm -f primes.html
  "$programs/tally" profile primes-c-debug.wasm count 1000 -o primes.html | grep 'main\.c:[0-9]'
  grep --quiet '"file":0,"number":[1-9]' primes.html

  # The shop has planted bugs, so the fuzzer must fail.
  status=0
  "$programs/tally" fuzz shop-rust.wasm --seed 1 --runs 20000 >fuzz.txt || status=$?
  grep '^Finding 1' fuzz.txt
  ((status == 1)) || die "tally fuzz exited with $status"

  ICP_CLI_NETWORK_LAUNCHER_PATH=$programs/tally-server icp network start --background
  icp deploy
  served=$(icp canister call counters for_update '()')
  icp network stop
  echo "tally call replied $counted, and the network $served"
  [[ $counted == *nat64* && $served == *nat64* ]] || die "a reply lacks the counters"
done

cmake -S embedding -B with-package -G Ninja -DCMAKE_PREFIX_PATH="$outside/installed"
cmake -S embedding -B with-git -G Ninja -DTALLY_GIT_URL="file://$top"
for folder in with-package with-git; do
  build $folder canister_test
  $folder/canister_test counters.wat
done
