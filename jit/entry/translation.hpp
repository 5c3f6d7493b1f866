// A whole module as machine code, with the tables that tell where in it something happened.
#pragma once

#include <string>
#include <vector>

#include "jit/lower/compiler.hpp"

namespace tally::jit {

struct Translation {
  struct Function {
    Position entry = 0;
    Position end = 0;
    Position cold_start = 0;
    Position cold_end = 0;
    u32 frame_bytes = 0;
    /// Only if they were asked for.
    std::vector<Note> notes{};
  };

  Translation(const vm::Module& module, const vm::CodeOptions& options, bool with_notes = false);

  /// The site of the instruction that ends at or contains `after - 1`. Null outside the functions.
  [[nodiscard]] const Site* site_before(const u8* after) const;

  LinkedCode code;
  std::vector<Function> functions;
  /// In order, with offsets in the code for positions.
  std::vector<Site> sites;
  std::vector<std::pair<Position, std::string>> stub_names;
  Position enter = 0;
  Position finish = 0;
  Position memory_fault = 0;
};

}  // namespace tally::jit
