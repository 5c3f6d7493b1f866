// Whatever validates runs on all three engines, which must agree.
#include "tests/fuzz/target.hpp"
#include "tests/vm/generated/comparison.hpp"
#include "vm/exec/thread.hpp"
#include "vm/module/source.hpp"

void fuzz(tally::ByteView input) {
  static const tally::vm::Thread kThread;
  const tally::Bytes binary =
      tally::text_of(input).starts_with(";;") ? tally::vm::to_binary(input) : tally::Bytes(input.begin(), input.end());
  const auto module = tally::vm::decode_module(binary);
  // Large tables only make a run slow.
  for (const tally::vm::TableType& table : module->tables) {
    if (table.limits.minimum > 10'000) return;
  }
  const std::string difference = tally::test::compare_engines(binary, input.size()).difference;
  expect(difference.empty(), difference);
}
