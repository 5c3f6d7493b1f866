// Any bytes as a module's DWARF, which must give well-formed frames or a warning.
//
// Each line of the input is a section's id and contents, without the size, so that a mutation may change its length.
// Two hexadecimal digits stand for a byte, and any other byte for itself. The corpus is examples/primes-c, and a
// line table without a unit, as Motoko has.
#include <charconv>
#include <map>

#include "runtime/debug/source_map.hpp"
#include "tests/fuzz/target.hpp"
#include "vm/support/text.hpp"

namespace {

using namespace tally;

void add_section(Bytes& module, std::string_view line) {
  Bytes section;
  while (!line.empty()) {
    u8 byte = 0;
    const bool is_hex = line.size() >= 2 && std::from_chars(&line[0], &line[1] + 1, byte, 16).ptr == &line[1] + 1;
    section.push_back(is_hex ? byte : line[0]);
    line.remove_prefix(is_hex ? 2 : 1);
  }
  if (section.empty()) return;
  module.push_back(section[0]);
  std::size_t size = section.size() - 1;
  for (; size >= 0x80; size >>= 7) module.push_back(size | 0x80);
  module.push_back(size);
  module.insert(module.end(), section.begin() + 1, section.end());
}

}  // namespace

void fuzz(ByteView input) {
  Bytes bytes{0, 'a', 's', 'm', 1, 0, 0, 0};
  for (std::string_view rest = text_of(input); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    add_section(bytes, line);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  const std::shared_ptr<const vm::Module> module = vm::decode_module(std::move(bytes));

  const runtime::SourceMap map(*module);
  std::map<std::string_view, const runtime::SourceFile*> by_label;
  try {
    for (u32 offset = 0; offset < module->bytes.size(); ++offset) {
      const std::vector<runtime::SourceFrame> frames = map.frames_at(offset);
      expect(!frames.empty(), "there are no frames");
      for (const runtime::SourceFrame& frame : frames) {
        expect(frame.inlined_function.empty() == (&frame == frames.data()), "only the outermost frame has no name");
        expect(printable(frame.inlined_function) == frame.inlined_function, "a name is not printable");
        expect((frame.line == 0) == !frame.file, "a frame has a file or a line, and not both");
        if (!frame.file) continue;
        const std::string& label = frame.file->label;
        expect(!label.empty() && printable(label) == label, "a label is not printable");
        expect(by_label.emplace(label, frame.file).first->second == frame.file, "two files have one label");
      }
    }
  } catch (const Error& error) {
    expect(false, error.what());
  }
}
