#include "vm/body/body.hpp"

#include <algorithm>

#include "vm/body/probes.hpp"
#include "vm/body/validator.hpp"

namespace tally::vm {

bool Body::runs_into_end(const Block& block) const {
  const Instr& last = code[block.end - 1];
  if (last.op == Op::end) return blocks[last.index].continues;
  return last.op != Op::br && last.op != Op::br_table && last.op != Op::return_ && last.op != Op::unreachable &&
         last.op != Op::return_call && last.op != Op::return_call_indirect;
}

BodyDecoder::BodyDecoder(const Module& module, const CostModel& costs, const BodyRules* rules, BodyExtras extras,
                         Watched watched)
    : validator_(std::make_unique<Validator>(module, costs, rules, extras != BodyExtras::none)),
      module_(module),
      costs_(costs),
      extras_(extras),
      watched_(std::move(watched)) {
  assert(watched_.allocator.size() <= AllocatorFunction::kMost);
}

BodyDecoder::~BodyDecoder() = default;

const Body& BodyDecoder::decode(u32 function) {
  const Body& plain = validator_->decode(function);
  const Body& body = add_extras(plain) ? probed_ : plain;
  const std::vector<AllocatorFunction>& allocator = watched_.allocator;
  if (const auto found = std::ranges::find(allocator, function, &AllocatorFunction::function);
      found != allocator.end()) {
    probed_ = with_allocator_probes(module_, body, *found, found - allocator.begin());
  } else if (watched_.is_evaluator(function)) {
    probed_ = with_evaluator_probes(body, *watched_.evaluator);
  } else {
    return body;
  }
  return probed_;
}

/// Gives whether it has made `probed_`.
bool BodyDecoder::add_extras(const Body& body) {
  switch (extras_) {
    case BodyExtras::none:
    case BodyExtras::offsets: return false;
    case BodyExtras::probes: probed_ = with_probes(module_, costs_, body, watched_); break;
    case BodyExtras::visits: probed_ = with_visit_probes(body); break;
    case BodyExtras::comparisons: probed_ = with_comparison_probes(module_, body); break;
  }
  return true;
}

}  // namespace tally::vm
