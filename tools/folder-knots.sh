#!/usr/bin/env bash
# Fails, and names them, if some of the source's folders include each other.
set -euo pipefail
cd "$(dirname "$0")/.."

# tsort refuses a loop. The public headers are left out, since every folder of a library may implement them.
git grep --only-matching '^#include "[a-z_0-9/]*/' -- vm jit abi runtime tools |
  sed -E 's|/[^/]*:#include "| |; s|/$||' | grep -v ' tally$' | tsort >/dev/null
