// The units of .debug_info, and the inlined calls and the statics in them, read by libdw.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/debug/addresses.hpp"
#include "runtime/debug/budget.hpp"
#include "vm/module/module.hpp"

namespace tally::runtime {

/// A compilation unit. Its strings last as long as the DebugInfo.
struct DebugUnit {
  /// The offsets in .debug_info of its first entry, and of the next unit.
  u64 entry = 0;
  u64 end = 0;
  /// Its main file, and the folder that it was compiled in.
  std::string_view name{};
  std::string_view folder{};
  /// An offset in .debug_line.
  std::optional<u64> line_table{};
  /// The addresses of its code, without the functions that the linker dropped.
  std::vector<AddressRange> code{};
};

/// The inlined calls of one unit.
struct Inlining {
  static constexpr u32 kNone = ~u32{0};

  struct Call {
    /// Demangled and printable. It lasts as long as the DebugInfo.
    std::string_view function;
    /// Where the call is. The file is an index in the unit's line table, not yet checked.
    u32 file;
    u32 line;
    u32 column;
    /// The inlined call that this one is within. It comes earlier in `calls`.
    u32 caller;
    /// How many inlined calls deep it is: 1 if it has no `caller`.
    u32 depth;
  };
  /// The innermost call from this address up to the next stretch's.
  struct Stretch {
    u32 address;
    u32 call;
  };

  std::vector<Call> calls;
  std::vector<Stretch> stretches;
};

/// Its functions throw Error for information that is damaged, and Unusable for what cannot be used for another reason.
class DebugInfo {
 public:
  struct Unusable : Error {
    using Error::Error;
  };

  DebugInfo(const vm::Module& module, Budget& budget);
  ~DebugInfo();

  /// Gives each unit in turn, and then nothing. After an error it goes on with the next, if there is a way to find it.
  std::optional<DebugUnit> next_unit();
  /// Call these two only once `next_unit` has given nothing, without having exhausted the budget. An entry may refer to
  /// any unit, and it is `next_unit` that pays for them.
  Inlining inlining_of(const DebugUnit& unit);
  /// Their names last as long as the DebugInfo.
  std::vector<Static> statics_of(const DebugUnit& unit);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace tally::runtime
