#!/usr/bin/env bash
# Lists what the installed headers declare. CI compares that with tests/public-surface.txt, so that nothing becomes a
# promise by accident. After a deliberate addition: tools/public-surface.sh >tests/public-surface.txt
set -euo pipefail
cd "$(dirname "$0")/.."

ctags --options=NONE --language-force=C++ --kinds-C++=+p --extras=-F -x \
  --_xformat='%{access}|%{scope} %{name}%{signature}' ./*/include/tally/*.hpp 2>/dev/null |
  grep -v -e '^private|' -e __anon | cut -d"|" -f2- | sed "s/-$//" | LC_ALL=C sort -u
