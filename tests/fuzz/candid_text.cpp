// Any bytes as Candid text. What parses must encode as a message that decodes.
#include "tally/candid.hpp"
#include "tests/fuzz/target.hpp"

void fuzz(tally::ByteView input) {
  namespace candid = tally::candid;
  const tally::Bytes message = candid::encode(candid::parse(tally::text_of(input)));
  try {
    candid::to_text(candid::decode(message));
  } catch (const tally::Error& error) {
    expect(false, error.what());
  }
}
