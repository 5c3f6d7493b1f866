// The part of linking that reorders a function whose paths have been counted.
#include <algorithm>
#include <cassert>

#include "jit/x64/linker.hpp"

namespace tally::jit {

void Linker::set_runs(u64 runs) {
  assert(position().offset == 0);
  counted_.push_back({position(), runs});
}

void Linker::end_path() {
  if (is_reordered()) end_piece(Ending::none, Label::none, kEndsPath);
}

/// A piece without a count of its own runs as often as the code that leads to it. A conditional jump that has no count
/// after it is within one instruction, which takes it only for a rare case.
std::vector<Flow> Linker::find_flows(std::vector<u64>& runs) const {
  const u32 cold = first_piece_[static_cast<u8>(Section::cold)];
  const u32 pieces = first_piece_[static_cast<u8>(Section::data)];
  runs.assign(pieces, 0);
  std::vector<bool> is_counted(pieces + 1);
  for (const auto& [position, count] : counted_) {
    const u32 piece = first_piece_[static_cast<u8>(position.section)] + position.piece;
    runs[piece] = count;
    is_counted[piece] = true;
  }

  std::vector<Flow> flows;
  const auto lead_to = [&](u32 piece, u64 count) {
    if (!is_counted[piece]) runs[piece] = std::max(runs[piece], count);
  };
  const auto add = [&](u32 from, u32 to, u64 count, Flow::Kind kind) {
    flows.push_back({from, to, count, kind});
    if (to > from) lead_to(to, count);
  };
  for (u32 at = 0; at < pieces; ++at) {
    const Piece& piece = linked_[at];
    const u64 count = runs[at];
    const bool jumps_inside = piece.ending == Ending::jump && !piece.is_outside;
    if (piece.jumps_always() && jumps_inside) add(at, piece.target, count, Flow::Kind::unconditional);
    if (!goes_on(at)) continue;
    if (piece.ending == Ending::jump && is_counted[at + 1]) {
      assert(jumps_inside);
      add(at, at + 1, runs[at + 1], Flow::Kind::not_taken);
      add(at, piece.target, count - std::min(count, runs[at + 1]), Flow::Kind::taken);
      continue;
    }
    // A call returns to the next piece, whose address stands for the call in the function's sites.
    add(at, at + 1, count, piece.ending == Ending::reference ? Flow::Kind::inseparable : Flow::Kind::unconditional);
    if (jumps_inside && piece.target < cold) lead_to(piece.target, count);
  }
  return flows;
}

/// Whether the piece may run into the next, before any have moved.
bool Linker::goes_on(u32 at) const {
  const Piece& piece = linked_[at];
  const bool ends_section = std::ranges::binary_search(first_piece_, at + 1);
  return !ends_section && !piece.jumps_always() && !(piece.ending == Ending::none && piece.detail == kEndsPath);
}

/// A piece that loses its successor gets a jump to it. If the target of its conditional jump follows instead,
/// `drop_jumps` makes one jump of the two. Loops lose their alignment, since dense code has proved to be worth more.
void Linker::reorder() {
  std::vector<u64> runs;
  std::vector<Flow> flows = find_flows(runs);
  const std::vector<u32> order = arrange(runs, std::move(flows));

  std::vector<Piece> reordered;
  reordered.reserve(linked_.size() + order.size() / 4);
  moved_to_.resize(linked_.size());
  const auto put = [&](u32 at) {
    moved_to_[at] = reordered.size();
    reordered.push_back(linked_[at]);
  };
  for (u32 i = 0; i < order.size(); ++i) {
    const u32 at = order[i];
    put(at);
    if (reordered.back().ending == Ending::alignment) reordered.back().ending = Ending::none;
    if (goes_on(at) && (i + 1 == order.size() || order[i + 1] != at + 1)) {
      reordered.push_back({.target = at + 1, .ending = Ending::jump, .detail = static_cast<u8>(Cond::always)});
    }
  }
  for (u32 at = order.size(); at < linked_.size(); ++at) put(at);
  for (Piece& piece : reordered) {
    if (piece.has_target() && !piece.is_outside) piece.target = moved_to_[piece.target];
  }
  linked_ = std::move(reordered);
}

}  // namespace tally::jit
