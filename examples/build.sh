#!/usr/bin/env bash
# Builds the canister in each FOLDER into build/canisters/NAME.wasm and NAME.did, where NAME is the folder's name.
# The folder holds a Cargo.toml, a main.c, a main.mo or an index.ts. C and Motoko also give NAME64.wasm, for wasm64.
# FEATURES names Cargo features. DEBUG=1 builds Rust, C or Motoko with debug information, into NAME-debug.wasm; for the
# first two, DEBUG=4 and DEBUG=5 also choose the version of DWARF, and give NAME-dwarf4.wasm and NAME-dwarf5.wasm.
# AZLE_PACKAGE names a folder with another Azle installed, and SUFFIX is added to the names of what is built.
(($#)) || { echo "usage: examples/build.sh FOLDER..." >&2 && exit 2; }
mapfile -t folders < <(realpath --canonicalize-missing -- "$@")
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/../tools/setup/common.sh"
use_toolchains

top=$PWD
mkdir -p build/canisters

case ${DEBUG:=0} in
0) suffix=${SUFFIX:-} ;;
1) suffix=-debug ;;
4 | 5) suffix=-dwarf$DEBUG ;;
*) die "DEBUG is '$DEBUG', and must be 0, 1, 4 or 5" ;;
esac

need() {
  command -v "$1" >/dev/null || die "$1 is missing; tools/toolchains.sh installs it"
}

build_rust() {
  need cargo
  # A Cargo profile of its own would compile the procedural macros again.
  local options=()
  ((DEBUG == 0)) || options=(--config profile.release.debug=true)
  ((DEBUG <= 1)) || options+=(--config "target.wasm32-unknown-unknown.rustflags = ['-Cdwarf-version=$DEBUG']")
  cargo build --quiet --locked --release --target wasm32-unknown-unknown --manifest-path "$folder/Cargo.toml" \
    --features "${FEATURES:-}" "${options[@]}"
  cp "${CARGO_TARGET_DIR:-build/cargo}/wasm32-unknown-unknown/release/${name//-/_}.wasm" "$stem.wasm"
  [[ ! -f $folder/service.did ]] || cp "$folder/service.did" "$stem.did"
}

# Linking is a step of its own, without -O2, or clang would run any wasm-opt that it finds on PATH.
build_c() (
  need clang-16
  local options=()
  ((DEBUG == 0)) || options=(-g)
  ((DEBUG <= 1)) || options=("-gdwarf-$DEBUG")
  cd "$folder"
  for bits in 32 64; do
    output=${stem%"$suffix"}${bits#32}$suffix
    clang-16 --target=wasm$bits -O2 -Wall -Werror -ffreestanding "${options[@]}" -c main.c -o "$output.o"
    clang-16 --target=wasm$bits -nostdlib -Wl,--no-entry "$output.o" -o "$output.wasm"
    rm "$output.o"
    [[ ! -f service.did ]] || cp service.did "$output.did"
  done
)

build_motoko() {
  need npm
  install_npm_packages
  local options=()
  ((DEBUG == 0)) || options=(-g)
  for bits in 32 64; do
    node examples/motoko.mjs "$folder/main.mo" "${stem%"$suffix"}${bits#32}$suffix" $bits "${options[@]}"
  done
}

# Azle builds only in a dfx project, so the source is copied into one.
build_typescript() (
  need npm
  install_npm_packages
  mkdir -p "build/azle/$name$suffix"
  cd "build/azle/$name$suffix"
  cp "$folder"/*.ts "$top/examples/package.json" .
  ln -sfn "${AZLE_PACKAGE:-$top/examples}/node_modules" node_modules
  echo '{"compilerOptions": {"strict": true, "target": "ES2020"}}' >tsconfig.json
  echo '{"canisters": {"main": {"type": "azle", "main": "index.ts"}}}' >dfx.json
  CANISTER_CANDID_PATH=.azle/main/main.did npm exec --offline --loglevel error azle build main
  cp .azle/main/main.wasm "$stem.wasm"
  cp .azle/main/main.did "$stem.did"
)

for folder in "${folders[@]}"; do
  name=$(basename "$folder")
  stem=$top/build/canisters/$name$suffix
  if [[ -f $folder/Cargo.toml ]]; then
    build_rust
  elif [[ -f $folder/main.c ]]; then
    build_c
  elif [[ -f $folder/main.mo ]] && ((DEBUG <= 1)); then
    build_motoko
  elif ((DEBUG != 0)); then
    die "DEBUG=$DEBUG does not apply to $folder"
  elif [[ -f $folder/index.ts ]]; then
    build_typescript
  else
    die "$folder has no Cargo.toml, main.c, main.mo or index.ts"
  fi
  echo "Built build/canisters/$name$suffix.wasm" >&2
done
