#!/usr/bin/env bash
# Builds the canister in each FOLDER into build/canisters/NAME.wasm and NAME.did, where NAME is the folder's name.
# The folder holds a Cargo.toml, a main.mo (which also gives NAME64.wasm, for wasm64) or an index.ts.
# FEATURES names Cargo features.
(($#)) || { echo "usage: examples/build.sh FOLDER..." >&2 && exit 2; }
mapfile -t folders < <(realpath --canonicalize-missing -- "$@")
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/../tools/setup/common.sh"
use_toolchains

top=$PWD
mkdir -p build/canisters

need() {
  command -v "$1" >/dev/null || die "$1 is missing; tools/toolchains.sh installs it"
}

build_rust() {
  need cargo
  cargo build --quiet --locked --release --target wasm32-unknown-unknown --manifest-path "$folder/Cargo.toml" \
    --features "${FEATURES:-}"
  cp "${CARGO_TARGET_DIR:-build/cargo}/wasm32-unknown-unknown/release/${name//-/_}.wasm" "$stem.wasm"
  [[ ! -f $folder/service.did ]] || cp "$folder/service.did" "$stem.did"
}

build_motoko() {
  need npm
  install_npm_packages
  node examples/motoko.mjs "$folder/main.mo" "$stem" 32
  node examples/motoko.mjs "$folder/main.mo" "${stem}64" 64
}

# Azle builds only in a dfx project, so the source is copied into one.
build_typescript() (
  need npm
  install_npm_packages
  mkdir -p "build/azle/$name"
  cd "build/azle/$name"
  cp "$folder"/*.ts "$top/examples/package.json" .
  ln -sfn "$top/examples/node_modules" node_modules
  echo '{"compilerOptions": {"strict": true, "target": "ES2020"}}' >tsconfig.json
  echo '{"canisters": {"main": {"type": "azle", "main": "index.ts"}}}' >dfx.json
  CANISTER_CANDID_PATH=.azle/main/main.did npm exec --offline --loglevel error azle build main
  cp .azle/main/main.wasm "$stem.wasm"
  cp .azle/main/main.did "$stem.did"
)

for folder in "${folders[@]}"; do
  name=$(basename "$folder")
  stem=$top/build/canisters/$name
  if [[ -f $folder/Cargo.toml ]]; then
    build_rust
  elif [[ -f $folder/main.mo ]]; then
    build_motoko
  elif [[ -f $folder/index.ts ]]; then
    build_typescript
  else
    die "$folder has no Cargo.toml, main.mo or index.ts"
  fi
  echo "Built build/canisters/$name.wasm" >&2
done
