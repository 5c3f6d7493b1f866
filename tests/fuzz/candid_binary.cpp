// Any bytes as a Candid message, without types and with them. What decodes must print as text that describes it.
#include "tally/candid.hpp"
#include "tests/fuzz/target.hpp"
#include "vm/support/text.hpp"

void fuzz(tally::ByteView input) {
  namespace candid = tally::candid;
  static const candid::Types kTypes = candid::Interface().types(
      "type List = opt record { head : int; tail : List }; (List, opt vec variant { a : text; b : blob }, opt func "
      "(nat) -> (), reserved)");
  const tally::Bytes bytes = tally::text_of(input).starts_with("0x") ? tally::from_hex(tally::text_of(input))
                                                                     : tally::Bytes(input.begin(), input.end());
  const candid::Values values = candid::decode(bytes);
  const std::string text = candid::to_text(values);
  expect(candid::matches(text, values), text);
  const candid::Values typed = candid::decode(bytes, kTypes);
  expect(candid::decode(candid::encode(typed, kTypes), kTypes) == typed, text);
}
