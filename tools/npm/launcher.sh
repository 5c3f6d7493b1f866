#!/bin/sh
# The npm package's bin/tally and bin/tally-server. It becomes the program of its own name for this processor, which so
# gets the signals and gives the status. Node.js would take several times as long to start as a whole call takes.
set -eu

refuse() {
  echo "error: $*. tally runs on Linux with glibc, on x64 and arm64." >&2
  exit 2
}

system=$(uname -sm)
case $system in
'Linux x86_64') folder=linux-x64 loader=/lib64/ld-linux-x86-64.so.2 ;;
'Linux aarch64') folder=linux-arm64 loader=/lib/ld-linux-aarch64.so.1 ;;
*) refuse "this system is $system" ;;
esac
# Without glibc's loader, as on Alpine, the shell would only say that the program was not found.
[ -f "$loader" ] || refuse "this system has no glibc"

# npm runs this through a symbolic link.
launcher=$(readlink -f "$0")
program=${launcher%/bin/*}/$folder/bin/${launcher##*/}
[ -f "$program" ] || refuse "this package was made without the programs for $folder"
exec "$program" "$@"
