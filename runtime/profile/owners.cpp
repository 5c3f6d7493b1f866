#include "runtime/profile/owners.hpp"

#include "runtime/debug/names.hpp"

namespace tally::profile {

/// Whether a function is the user's depends on what else has run, so all that has run is located first.
Owners::Owners(const Recording& recording, Locator& locator, bool innermost)
    : locator_(locator), innermost_(innermost) {
  for (const Recording::Stack& stack : recording.stacks) {
    if (locator.uses_lines() && !stack.counts.empty()) locator.probes(stack.build, stack.function);
    if (vm::Evaluator::is_evaluated(stack.function)) locator.place_of(stack);
  }
  for (const Frame& frame : locator.frames) {
    if (frame.own_line == kNone) continue;
    programs_with_own_files_.insert(frame.program);
    if (runtime::is_cdk_wrapper(frame.name)) wrapper_lines_.insert(frame.own_line);
  }
  catch_up();
}

bool Owners::is_own(const Frame& frame) const {
  if (frame.kind != Frame::Kind::function && frame.kind != Frame::Kind::inlined) return false;
  if (frame.whose != runtime::Whose::unknown) return frame.whose == runtime::Whose::own;
  if (!has_own_files(frame.program)) return !runtime::is_library_name(frame.name);
  // The optimiser may leave an instruction in an inlined library function with the line of its caller.
  if (frame.own_line == kNone || runtime::is_standard_name(frame.name) || runtime::is_cdk_wrapper(frame.name))
    return false;
  // The wrapper's outermost function has the name of its export.
  return !frame.name.starts_with("canister_") || !wrapper_lines_.contains(frame.own_line);
}

/// A place comes after the one that it was inlined into.
void Owners::catch_up() {
  for (; judged_frames_ < locator_.frames.size(); ++judged_frames_)
    locator_.frames[judged_frames_].is_own = is_own(locator_.frames[judged_frames_]);
  while (owners_.size() < locator_.places.size()) owners_.push_back(within(owners_.size()));
}

Owner Owners::within(u32 position) {
  const Place& place = locator_.places[position];
  Owner owner = place.outer != kNone ? owners_[place.outer] : Owner();
  const Frame& frame = locator_.frames[place.frame];
  if (!frame.is_own) return owner;
  owner.frame = place.frame;
  if (place.line == Line::kUnknown) return owner;
  if (!has_own_files(frame.program) || locator_.files[locator_.lines[place.line].file].is_own) owner.line = place.line;
  return owner;
}

Owner Owners::at(u32 position, const Owner& caller) {
  catch_up();
  const Place& place = locator_.places[position];
  if (locator_.lines[caller.line].kind == Line::Kind::collection) return caller;
  if (locator_.frames[place.frame].whose == runtime::Whose::collector)
    return {row(Line::Kind::collection, place.frame)};
  Owner owner = owners_[position];
  // Code that the compiler gave no line, in one of the user's functions, is not its caller's doing.
  if (owner.frame != kNone && owner.line == kNone) owner.line = row(Line::Kind::unknown, owner.frame);
  if (owner.frame == kNone) owner = caller;
  if (innermost_) owner.line = place.line != Line::kUnknown ? place.line : row(Line::Kind::unknown, place.frame);
  return owner;
}

u32 Owners::row(Line::Kind kind, u32 frame) {
  const auto [found, is_new] = rows_.try_emplace({kind, frame}, locator_.lines.size());
  if (is_new) locator_.lines.push_back({.kind = kind, .frame = frame});
  return found->second;
}

}  // namespace tally::profile
