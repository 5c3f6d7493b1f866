#!/usr/bin/env bash
# Lists the C++ declarations that are a promise to users: those of the installed headers that the manual or its example
# shows by name. CI compares that with tests/public-surface.txt, so that none of them changes by accident.
set -euo pipefail
cd "$(dirname "$0")/.."

shown_words() {
  # shellcheck disable=SC2016
  { grep -ho '`[^`]*`' docs/embedding.md && sed -n '/^```cpp/,/^```$/p' docs/*.md && cat examples/embedding/*.cpp; } |
    grep -o '[A-Za-z_][A-Za-z_0-9]*'
}

# A member counts only if its class is shown too.
ctags --options=NONE --language-force=C++ --kinds-C++=+p --extras=-F -x \
  --_xformat='%{access}|%{scope}|%{name}|%{signature}' ./*/include/tally/*.hpp 2>/dev/null |
  awk -F'|' 'NR == FNR { shown[$0]; next }
    { owner = $2; sub(/.*::/, "", owner); sub(/^-$/, "", $4) }
    $1 != "private" && $3 in shown && owner in shown { print $2 "::" $3 $4 }' <(shown_words) - | LC_ALL=C sort -u
