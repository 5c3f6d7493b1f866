build_cmd: FEATURES="canbench-rs $FEATURES" ../build.sh .
wasm_path: ../../build/canisters/guestbook.wasm
results_path: ../../build/guestbook_results.yml
