#!/usr/bin/env bash
# Outside the checkout: the installation, the Debian package, the x64 archive in a root that has only glibc, and the npm
# package; and the embedding example against both kinds of tally. It needs to be root, for chroot.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

need_programs
install_packages dpkg-dev file git patchelf
top=$PWD
outside=$(mktemp -d)

# The variables keep icp from sending telemetry, looking for an update or reading the user's identities.
icp() {
  DO_NOT_TRACK=1 ICP_CLI_DIST=custom ICP_HOME=$outside/home TMPDIR=$outside \
    "$top/tests/clients/node_modules/@icp-sdk/icp-cli-linux-x64/bin/icp" "$@"
}
trap 'icp network stop &>/dev/null || true; wait; rm -rf "$outside"' EXIT

check_embedding() {
  cd "$outside"
  cmake -S embedding -B with-package -G Ninja -DCMAKE_PREFIX_PATH="$outside/installed"
  cmake -S embedding -B with-git -G Ninja -DTALLY_GIT_URL="file://$top"
  for folder in with-package with-git; do
    build $folder canister_test
    $folder/canister_test counters.wat
  done
}

# check_programs FOLDER
check_programs() {
  local counted served status=0
  counted=$("$1/tally" call counters.wat for_update)

  # Lines need libdw, which is loaded on first use, and the page needs the files that are built into the program.
  rm -f primes.html
  "$1/tally" profile primes-c-debug.wasm count 1000 -o primes.html | grep 'main\.c:[0-9]'
  grep --quiet '"file":0,"number":[1-9]' primes.html

  # The shop has planted bugs, so the fuzzer must fail.
  "$1/tally" fuzz shop-rust.wasm --seed 1 --runs 20000 >fuzz.txt || status=$?
  grep '^Finding 1' fuzz.txt
  ((status == 1)) || die "tally fuzz exited with $status"

  ICP_CLI_NETWORK_LAUNCHER_PATH=$1/tally-server icp network start --background
  icp deploy
  served=$(icp canister call counters for_update '()')
  icp network stop
  echo "tally call replied $counted, and the network $served"
  [[ $counted == *nat64* && $served == *nat64* ]] || die "a reply lacks the counters"
}

# Makes this folder a root whose only system files are glibc's. The scripts in bare/ run the archive's programs there.
make_bare_root() {
  cp --parents /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/lib{c,m}.so.6 .
  # A path that icp gives then means the same inside the root.
  mkdir -p bare ".$(dirname "$outside")"
  ln -s / ".$outside"
  for program in tally tally-server; do
    # CI may not be allowed to mount /proc, from which the loader would learn the program's folder.
    printf '#!/bin/sh\nLD_ORIGIN_PATH="/the archive/bin" exec chroot "%s" "/the archive/bin/%s" "$@"\n' \
      "$outside" $program >bare/$program
    chmod +x bare/$program
  done
}

cmake --install build --prefix "$outside/installed" >/dev/null
cp -r examples/embedding examples/counters-wat/counters.wat "$outside"
# It compiles all the libraries, and takes most of the stage's time. The rest often waits, so the two run side by side.
check_embedding &
embedding=$!

npm ci --prefix tests/clients --ignore-scripts --loglevel error
DEBUG=1 examples/build.sh examples/primes-c
examples/build.sh examples/shop-rust
cpack --config build/CPackConfig.cmake -B "$outside"
tools/package.sh x64
version=$(build/tally --version | grep -o '[0-9.]*$')
cp build/canisters/{primes-c-debug,shop-rust}.{wasm,did} "$outside"
cd "$outside"
cat >icp.yaml <<'END'
canisters: [{ name: counters, build: { steps: [{ type: pre-built, path: counters.wasm }] } }]
networks: [{ name: local, mode: managed, gateway: { port: 0 } }]
END
wat2wasm counters.wat

dpkg-deb --extract tally_*.deb unpacked
tar --extract --file "$top/build/dist/tally-$version-linux-x64.tar.gz"
mv "tally-$version-linux-x64" "the archive"
make_bare_root
for programs in "$outside"/{installed/bin,unpacked/usr/bin,bare}; do
  check_programs "$programs"
done

# The bare root tells the loader where the programs are. Here they find lib/ by themselves, and not beside the link.
ln -s "../the archive/bin/tally" bare/linked
bare/linked call counters.wat for_update

# A library of the archive stands in for the system's of the same name, which only GMP's stable interface makes safe.
shared_with_curl=$(ldd /usr/lib/x86_64-linux-gnu/libcurl.so.4 | awk '{ print $1 }' | grep -Fx "$(ls "the archive/lib")")
[[ $shared_with_curl == libgmp.so.10 ]] || die "the system's libcurl would get the archive's $shared_with_curl"

mkdir project
cp counters.wasm "$top/tests/clients/npm-package.mjs" project
(
  cd project
  echo '{}' >package.json
  npm install --offline --loglevel error "$top/build/dist/tally-$version.tgz"
  ln -s "$top/tests/clients/node_modules/@dfinity" node_modules
  node --test npm-package.mjs
)

wait $embedding
