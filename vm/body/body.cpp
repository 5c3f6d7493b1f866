#include "vm/body/body.hpp"

#include "vm/body/probes.hpp"
#include "vm/body/validator.hpp"

namespace tally::vm {

BodyDecoder::BodyDecoder(const Module& module, const CostModel& costs, const BodyRules* rules, BodyExtras extras)
    : validator_(std::make_unique<Validator>(module, costs, rules, extras != BodyExtras::none)),
      module_(module),
      costs_(costs),
      extras_(extras) {}

BodyDecoder::~BodyDecoder() = default;

const Body& BodyDecoder::decode(u32 function) {
  const Body& body = validator_->decode(function);
  switch (extras_) {
    case BodyExtras::none:
    case BodyExtras::offsets: return body;
    case BodyExtras::probes: probed_ = with_probes(module_, costs_, body); break;
    case BodyExtras::visits: probed_ = with_visit_probes(body); break;
    case BodyExtras::comparisons: probed_ = with_comparison_probes(module_, body); break;
  }
  return probed_;
}

}  // namespace tally::vm
