#include "jit/x64/arrangement.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <tuple>

namespace tally::jit {
namespace {

constexpr u32 kNone = ~0U;

/// Runs of pieces that follow each other with no jump. Each piece starts as a chain of its own.
class Chains {
 public:
  explicit Chains(u32 pieces) : next_(pieces, kNone), is_first_(pieces, true), other_end_(pieces) {
    std::iota(other_end_.begin(), other_end_.end(), 0);
  }

  /// Does nothing unless `from` ends one chain and `to` starts another.
  void join(u32 from, u32 to) {
    if (next_[from] != kNone || !is_first_[to] || other_end_[from] == to) return;
    next_[from] = to;
    is_first_[to] = false;
    const u32 first = other_end_[from];
    const u32 last = other_end_[to];
    other_end_[first] = last;
    other_end_[last] = first;
  }
  [[nodiscard]] bool is_first(u32 piece) const { return is_first_[piece]; }
  [[nodiscard]] u32 next(u32 piece) const { return next_[piece]; }

 private:
  std::vector<u32> next_;
  std::vector<bool> is_first_;
  /// Only that of a chain's first or last piece is kept up to date.
  std::vector<u32> other_end_;
};

}  // namespace

/// Pettis and Hansen's method: the most frequent flow joins its two pieces into a chain, then the next most frequent
/// does, and so on. The chains keep the order of the source, except that those that never ran go last.
std::vector<u32> arrange(const std::vector<u64>& runs, std::vector<Flow> flows) {
  std::ranges::stable_sort(flows, {}, [](const Flow& flow) {
    return std::tuple(flow.kind != Flow::Kind::inseparable, ~flow.count, flow.kind);
  });
  Chains chains(runs.size());
  for (const auto [from, to, count, kind] : flows) {
    const bool keeps_unused_code_in_order = to == from + 1 && runs[from] == 0 && runs[to] == 0;
    if (to != 0 && (kind == Flow::Kind::inseparable || count != 0 || keeps_unused_code_in_order)) chains.join(from, to);
  }

  std::vector<u32> order;
  std::vector<u32> unused;
  std::vector<u32> chain;
  for (u32 first = 0; first < runs.size(); ++first) {
    if (!chains.is_first(first)) continue;
    chain.clear();
    for (u32 piece = first; piece != kNone; piece = chains.next(piece)) chain.push_back(piece);
    const bool has_run = first == 0 || std::ranges::any_of(chain, [&](u32 piece) { return runs[piece] != 0; });
    std::ranges::copy(chain, std::back_inserter(has_run ? order : unused));
  }
  order.insert(order.end(), unused.begin(), unused.end());
  assert(order.size() == runs.size() && order.front() == 0);
  return order;
}

}  // namespace tally::jit
