// From a recording's counts and offsets to places in the source. All reading of debug information happens here.
#pragma once

#include <span>

#include "runtime/debug/source_map.hpp"
#include "runtime/profile/hash_map.hpp"
#include "runtime/profile/recording.hpp"
#include "runtime/profile/tree.hpp"

namespace tally::profile {

/// A line of a function, with the way in which that was inlined into one of the module's functions.
struct Place {
  /// Where it was inlined, or kNone for the module's function.
  u32 outer = kNone;
  u32 frame = 0;
  u32 line = Line::kUnknown;
};

/// Adds to `frames`, `files`, `lines` and `places` as it is asked. The recording must outlast it.
class Locator {
 public:
  /// A vm::Probe with the places of its instructions.
  struct Probe {
    struct Instruction {
      u32 offset;
      u32 price;
      u32 place;
    };
    bool counts_length = false;
    std::vector<Instruction> instructions;
    /// Both are set only for an allocation.
    u32 bytes_each = 0;
    u32 place = 0;
  };
  struct Part {
    u32 place = 0;
    u64 instructions = 0;
  };

  /// Without `uses_lines`, `parts` and `call_place` know no lines and no inlined functions.
  /// `source_root` is as in ProfileOptions.
  Locator(const Recording& recording, std::string source_root, bool uses_lines = true);

  /// The probes of a function that a build with counts defines. The result lasts as long as the locator.
  const std::vector<Probe>& probes(u32 build, u32 function);
  /// Where the instructions of a stack went, or of a message's share of it. They sum to `instructions`.
  std::vector<Part> parts(const Recording::Stack& stack, std::span<const Recording::Count> counts, u64 instructions);
  /// The place of a stack's frame when no line of it is known. That of an evaluated function has its first line.
  u32 place_of(const Recording::Stack& stack);
  /// Where the stack's parent called it. Without a line if that is not known.
  u32 call_place(const Recording::Stack& stack);
  /// The same for a call at that offset, by a function that the module defines.
  u32 call_place(u32 build, u32 caller, u32 offset);
  /// Of a function that the module defines, whether or not it has run.
  u32 frame_of(u32 build, u32 function);
  [[nodiscard]] bool uses_lines() const { return uses_lines_; }
  /// Why lines are missing from what has been asked for.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// The recording's frames keep their positions.
  std::vector<Frame> frames;
  std::vector<File> files;
  std::vector<Line> lines;
  std::vector<Place> places;

 private:
  u32 frame_named(u32 program, const std::string& name);
  u32 file(const runtime::SourceFile& source);
  u32 line(const runtime::SourceFile* source, u32 number, u32 frame);
  u32 place(u32 outer, u32 frame, u32 line);
  u32 evaluated_place(const Recording::Stack& stack);
  u32 place_at(u32 build, u32 frame, u32 offset, u64* end = nullptr);

  const Recording& recording_;
  std::string source_root_;
  bool uses_lines_;
  /// The present texts of the files that evaluated functions came from. Empty for one that cannot be read.
  std::unordered_map<const runtime::SourceFile*, std::string> originals_;
  HashMap<std::pair<u32, u32>, u32> evaluated_places_;
  /// The way to the place that `place_at` found last, outermost first.
  struct Step {
    runtime::SourceFrame source;
    u32 place;
  };
  std::vector<Step> latest_way_;
  /// Room for `parts` to work in.
  SparseSums sums_by_place_;
  HashMap<std::pair<u32, std::string>, u32> frames_by_name_;
  /// By the program and the name as the source map has it.
  HashMap<std::pair<u32, std::string_view>, u32> inlined_frames_;
  std::unordered_map<const runtime::SourceFile*, u32> files_by_source_;
  std::unordered_map<std::string, u32> files_by_path_;
  std::unordered_map<std::string, u32> files_by_label_;
  HashMap<std::pair<u32, u32>, u32> lines_by_file_and_number_;
  HashMap<std::array<u32, 3>, u32> places_by_content_;
  HashMap<std::pair<u32, u32>, u32> call_places_by_build_and_offset_;
  HashMap<std::pair<u32, u32>, std::vector<Probe>> probes_by_build_and_function_;
};

}  // namespace tally::profile
