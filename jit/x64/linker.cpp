#include "jit/x64/linker.hpp"

#include <algorithm>
#include <cassert>
#include <stdexcept>
#include <utility>

namespace tally::jit {
namespace {

constexpr u8 kCall = 0xe8;
constexpr u8 kLongJump = 0xe9;
constexpr u8 kShortJump = 0xeb;
/// The condition is added to these two.
constexpr u8 kShortConditionalJump = 0x70;
constexpr std::array<u8, 2> kLongConditionalJump{0x0f, 0x80};

/// Instructions that do nothing, by their lengths, as Intel's manual recommends them.
constexpr u32 kLongestNop = 9;
constexpr std::array<std::array<u8, kLongestNop>, kLongestNop> kNops{{{0x90},
                                                                      {0x66, 0x90},
                                                                      {0x0f, 0x1f, 0x00},
                                                                      {0x0f, 0x1f, 0x40},
                                                                      {0x0f, 0x1f, 0x44},
                                                                      {0x66, 0x0f, 0x1f, 0x44},
                                                                      {0x0f, 0x1f, 0x80},
                                                                      {0x0f, 0x1f, 0x84},
                                                                      {0x66, 0x0f, 0x1f, 0x84}}};

void pad(u8* at, const u8* end) {
  for (; at != end; at += std::min<std::size_t>(end - at, kLongestNop)) {
    const std::size_t bytes = std::min<std::size_t>(end - at, kLongestNop);
    std::memcpy(at, kNops[bytes - 1].data(), bytes);
  }
}

template <typename Number>
void put(u8* at, Number number) {
  std::memcpy(at, &number, sizeof number);
}

}  // namespace

void Linker::clear() {
  size_ = 0;
  for (std::vector<Piece>& pieces : sections_) pieces.assign(1, {});
  labels_.clear();
  counted_.clear();
  section_ = Section::hot;
  pieces_ = &sections_.front();
}

void Linker::switch_to(Section section) {
  if (section == section_) return;
  if (pieces_->back().begin != size_) end_piece(Ending::none);
  section_ = section;
  pieces_ = &sections_[static_cast<u8>(section)];
  pieces_->back().begin = size_;
}

void Linker::bind(Label label) {
  Place& place = labels_.at(static_cast<u32>(label));
  if (place.section != kUnbound) throw std::logic_error("the JIT places a label twice");
  // Where pieces move, the label may have to part from what has been said of this place so far.
  if (pieces_->back().begin != size_ || is_reordered()) end_piece(Ending::none);
  place = {static_cast<u8>(section_), static_cast<u32>(pieces_->size() - 1)};
}

Position Linker::leave_gap() {
  if (pieces_->back().begin != size_) end_piece(Ending::none);
  const Position gap = position();
  end_piece(Ending::none);
  return gap;
}

void Linker::append_long(u8 opcode, Label target) {
  const std::array<u8, kLongestInstruction> bytes{opcode};
  append(bytes.data(), 1 + sizeof(i32));
  refer_to(target, 0);
}

void Linker::call(Label target) { append_long(kCall, target); }
void Linker::tail_call(Label target) { append_long(kLongJump, target); }

void Linker::retarget(const CodeSpace& space, Address end, Address target) {
  put(space.at(end) - sizeof(u32), static_cast<u32>(target) - static_cast<u32>(end));
}

/// For an alignment, the most that it can take.
u32 Linker::Piece::ending_bytes() const {
  switch (ending) {
    case Ending::jump: return Cond{detail} == Cond::always ? 5 : 6;
    case Ending::short_jump: return 2;
    case Ending::address: return 8;
    case Ending::alignment: return kAlignment - 1;
    case Ending::none:
    case Ending::reference: break;
  }
  return 0;
}

/// Puts the sections one after another, and replaces labels with what they stand for.
void Linker::gather() {
  pieces_->back().end = size_;
  linked_.clear();
  for (u32 section = 0; section < kSectionCount; ++section) {
    std::vector<Piece>& pieces = sections_[section];
    if (&pieces != pieces_) pieces.back().end = pieces.back().begin;
    linked_.insert(linked_.end(), pieces.begin(), pieces.end());
    first_piece_[section + 1] = linked_.size();
  }
  for (Piece& piece : linked_) {
    if (!piece.has_target()) continue;
    const Place place = labels_.at(piece.target);
    if (place.section == kUnbound) throw std::logic_error("the JIT jumps to a label that it never placed");
    piece.is_outside = place.section == kOutside;
    piece.target = place.at + (piece.is_outside ? 0 : first_piece_[place.section]);
  }
}

void Linker::follow_jumps() {
  // A limit keeps the time linear, and ends a loop of jumps.
  constexpr u32 kMostSteps = 6;
  for (Piece& piece : linked_) {
    if (!piece.has_target() || piece.is_outside) continue;
    for (u32 step = 0; step < kMostSteps && piece.ending != Ending::reference; ++step) {
      const Piece& landing = linked_[piece.target];
      if (landing.is_only_a_jump()) {
        piece.target = landing.target;
      } else if (landing.is_nothing() && piece.target + 1 < linked_.size()) {
        ++piece.target;
      } else {
        break;
      }
    }
    linked_[piece.target].is_target = true;
  }
}

/// Drops the jumps that go to the next instruction or that nothing reaches. A conditional jump over another jump
/// becomes that one, on the opposite condition.
void Linker::drop_jumps() {
  // The next two pieces that have any bytes, and whether anything lands on the first of them.
  u32 next = linked_.size();
  u32 after_next = next;
  bool is_next_a_target = true;
  for (u32 at = linked_.size(); at-- != 0;) {
    Piece& piece = linked_[at];
    if (piece.ending == Ending::jump && !piece.is_outside) {
      const bool is_before_a_jump = !is_next_a_target && linked_[next].is_only_a_jump();
      if (is_before_a_jump && (piece.jumps_always() || (piece.target > next && piece.target <= after_next))) {
        if (!piece.jumps_always()) {
          piece.target = linked_[next].target;
          piece.detail = static_cast<u8>(!Cond{piece.detail});
        }
        linked_[next].ending = Ending::none;
        next = after_next;
        is_next_a_target = true;
      }
      if (piece.target > at && piece.target <= next) piece.ending = Ending::none;
    }
    if (piece.is_nothing()) {
      is_next_a_target |= piece.is_target;
    } else {
      after_next = std::exchange(next, at);
      is_next_a_target = piece.is_target;
    }
  }
}

/// Gives the function's size. Until the final time every alignment counts in full, so no distance can grow later.
u32 Linker::lay_out(bool is_final) {
  u32 at = 0;
  for (Piece& piece : linked_) {
    piece.start = at;
    at += piece.end - piece.begin;
    at += is_final && piece.ending == Ending::alignment ? -at % kAlignment : piece.ending_bytes();
  }
  return at;
}

void Linker::shorten_jumps() {
  lay_out(false);
  for (Piece& piece : linked_) {
    if (piece.ending != Ending::jump || piece.is_outside) continue;
    const u32 jump = piece.start + piece.end - piece.begin;
    const u32 target = linked_[piece.target].start;
    const bool is_near = target > jump ? target - jump - piece.ending_bytes() <= 127 : jump + 2 - target <= 128;
    if (is_near) piece.ending = Ending::short_jump;
  }
}

/// `to` is where the function starts.
void Linker::write(u8* to) const {
  for (const Piece& piece : linked_) {
    u8* at = to + piece.start;
    std::memcpy(at, &bytes_[piece.begin], piece.end - piece.begin);
    at += piece.end - piece.begin;
    if (piece.ending == Ending::none) continue;
    if (piece.ending == Ending::alignment) {
      pad(at, at + -static_cast<u32>(at - to) % kAlignment);
      continue;
    }
    const u8* target =
        piece.is_outside ? to - static_cast<u32>(start_) + piece.target : to + linked_[piece.target].start;
    u8* const end = at + piece.ending_bytes();
    const auto distance = static_cast<i32>(target - end);
    const bool is_conditional = Cond{piece.detail} != Cond::always;
    if (piece.ending == Ending::short_jump) {
      assert(distance == static_cast<i8>(distance));
      at[0] = is_conditional ? kShortConditionalJump + piece.detail : kShortJump;
      at[1] = distance;
    } else if (piece.ending == Ending::jump) {
      at[0] = is_conditional ? kLongConditionalJump[0] : kLongJump;
      if (is_conditional) at[1] = kLongConditionalJump[1] + piece.detail;
      put(end - sizeof distance, distance);
    } else if (piece.ending == Ending::reference) {
      put(end - piece.detail - sizeof distance, distance);
    } else {
      put(at, reinterpret_cast<u64>(target));
    }
  }
}

Placement Linker::link(CodeSpace& space) {
  gather();
  if (is_reordered()) reorder();
  follow_jumps();
  drop_jumps();
  shorten_jumps();
  start_ = space.allocate(lay_out(true));
  Placement placement;
  for (u32 section = 0; section < kSectionCount; ++section) {
    const Piece& last = linked(first_piece_[section + 1] - 1);
    placement.starts[section] = start_ + linked(first_piece_[section]).start;
    placement.ends[section] = start_ + (last.start + last.end - last.begin);
  }
  space.edit(placement.start(), placement.end(), [&] { write(space.at(start_)); });
  return placement;
}

}  // namespace tally::jit
