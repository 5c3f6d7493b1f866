// Any bytes as a canister's module: unzipping, the text format's guards, decoding, the replica's rules, and names.
#include "tally/module.hpp"
#include "tally/workbench.hpp"
#include "tests/fuzz/target.hpp"

void fuzz(tally::ByteView input) {
  const tally::Module module(input, {.engine = tally::Engine::reference, .cache = false});
  for (std::uint32_t i = 0; i < module.info().functions; ++i)
    static_cast<void>(module.function_name(module.info().imports.size() + i));
  tally::workbench::instrument(input);
}
