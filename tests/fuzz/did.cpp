// Any bytes as a .did file, whose types are then printed and used.
#include "tally/candid.hpp"
#include "tests/fuzz/target.hpp"

void fuzz(tally::ByteView input) {
  namespace candid = tally::candid;
  const candid::Interface interface = candid::Interface::parse(tally::text_of(input));
  const candid::Types types =
      interface.method("f") ? interface.method("f")->arguments : interface.init_arguments().value_or(candid::Types{});
  candid::to_text(types);
  candid::decode(candid::encode(candid::parse("(null, vec {}, record {})", types), types), types);
}
