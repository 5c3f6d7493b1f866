// Whose a cost is: the nearest line and the nearest function of the user's own on the way to it.
#pragma once

#include <unordered_set>

#include "runtime/profile/locator.hpp"

namespace tally::profile {

struct Owner {
  /// A position among the lines, which may be a row that is not of source.
  u32 line = kNone;
  /// The nearest of the user's own functions, or kNone.
  u32 frame = kNone;
};

/// It adds rows to the locator's lines, and sets Frame::is_own.
class Owners {
 public:
  /// With `innermost`, a line has only its own instructions, whoever's it is.
  Owners(const Recording& recording, Locator& locator, bool innermost);

  /// For the outermost function of an execution, before any of the user's code has run.
  Owner at_entry(u32 frame) { return {row(Line::Kind::entry, frame)}; }
  /// `caller` is the owner of the call that led to the place's function.
  Owner at(u32 place, const Owner& caller);
  /// The row of that kind for that frame.
  u32 row(Line::Kind kind, u32 frame);
  /// Whether the program's own functions are known by their files, and not only by their names.
  [[nodiscard]] bool has_own_files(u32 program) const { return programs_with_own_files_.contains(program); }

 private:
  void catch_up();
  [[nodiscard]] bool is_own(const Frame& frame) const;
  Owner within(u32 place);

  Locator& locator_;
  bool innermost_;
  std::unordered_set<u32> programs_with_own_files_;
  /// The lines whose attribute, such as `#[update]`, stands for code that the CDK has written.
  std::unordered_set<u32> wrapper_lines_;
  /// By place: the owner within its module's function, where either part may be kNone.
  std::vector<Owner> owners_;
  HashMap<std::pair<Line::Kind, u32>, u32> rows_;
  u32 judged_frames_ = 0;
};

}  // namespace tally::profile
