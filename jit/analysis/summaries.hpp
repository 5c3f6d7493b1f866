// What the compiler knows of a module's small functions, for the sake of their callers.
#pragma once

#include <memory>
#include <unordered_map>

#include "jit/analysis/liveness.hpp"
#include "vm/body/body.hpp"

namespace tally::jit {

/// What always happens in a stretch of code, from the cheapest to the dearest.
enum class CertainEffect : u8 { none, calls, traps };

/// Every answer follows from the module alone. So two compilations of one function agree, whenever they take place.
class Summaries {
 public:
  /// How far calls of calls are followed, for inlining and for all questions here.
  static constexpr u32 kDepth = 3;
  /// In instructions.
  static constexpr u32 kLargestInlined = 200;

  /// The summary of one small function.
  struct Small {
    vm::Body body;
    /// The type of its block 0.
    vm::FuncType results;
    /// A bit for each local: whether it is ever written, and whether its first value is ever read.
    LocalSet written = 0;
    LocalSet read_first = 0;
    bool is_inlinable = false;
    bool is_leaf = false;
    /// Answers that are known, by depth.
    std::array<std::optional<CertainEffect>, kDepth + 1> effect{};
  };

  Summaries(const vm::Module& module, const vm::CostModel& costs, bool with_offsets = false)
      : module_(module),
        decoder_(module, costs, nullptr, with_offsets ? vm::BodyExtras::offsets : vm::BodyExtras::none) {}

  /// Null for an import or a large function.
  Small* find(u32 function);

  /// The effect of the instructions from `first` up to `end`. A call that would be inlined counts for what the callee
  /// does.
  CertainEffect certain_effect_of(const vm::Body& body, u32 first, u32 end, u32 depth = kDepth);
  CertainEffect certain_effect_of(Small& function, u32 depth = kDepth);

 private:
  std::unique_ptr<Small> summarise(u32 function);

  const vm::Module& module_;
  vm::BodyDecoder decoder_;
  Liveness liveness_;
  std::unordered_map<u32, std::unique_ptr<Small>> known_;
};

}  // namespace tally::jit
