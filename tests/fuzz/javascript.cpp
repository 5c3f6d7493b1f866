// Any bytes as a bundle, as the file that it was made from, and as the heap of QuickJS. A zero byte ends each of the
// first two. The heap is read from each of its first few addresses, as a function and as the state of a generator.
#include <algorithm>

#include "runtime/languages/quickjs.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/runtime/mock_quickjs.hpp"
#include "vm/module/source.hpp"
#include "vm/state/memory.hpp"

using namespace tally;

void fuzz(ByteView input) {
  std::string_view rest = text_of(input);
  const auto next_part = [&] {
    const std::string_view part = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    return part;
  };
  const std::string_view text = next_part();
  const std::string_view original = next_part();
  const auto bundle = std::make_shared<const runtime::Bundle>(text);
  for (u32 offset = 0; offset < text.size(); offset += 1 + text.size() / 256) {
    expect(!bundle->name_of(offset).empty(), "a function without any name");
    expect(bundle->place_of(offset).embedded.line != 0, "a function without a line");
    const u32 line = bundle->line_in_original(offset, original);
    expect(line <= std::ranges::count(original, '\n') + 1U, "a line past the file's end");
  }

  static const std::shared_ptr<const vm::Module> module = vm::decode_module(vm::parse_wat(test::mock_quickjs("")));
  const u32 function = runtime::find_quickjs(*module).value();
  const auto evaluator = runtime::quickjs_evaluator(*module, function, bundle);
  const std::unique_ptr<vm::Evaluator::Reader> reader = evaluator->make_reader();
  vm::Memory memory(*module->memory);
  const std::string_view heap = rest.substr(0, memory.size());
  std::ranges::copy(heap, memory.base());
  for (u64 address = 0; address < 64; address += 4) {
    for (const u64 tag : {u64{0}, ~u64{0} << 32}) {
      const std::optional<vm::Evaluator::Call> call = reader->read(tag | address, 4, memory);
      if (!call || call->function == function) continue;
      expect(call->function - vm::Evaluator::kFirstEvaluated < text.size(), "a function that is not in the bundle");
    }
  }
}
