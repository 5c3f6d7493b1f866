// All that tally knows of QuickJS: how to recognise it, and how to tell from its heap which function it is about to
// run.
#pragma once

#include <memory>

#include "runtime/languages/bundle.hpp"

namespace tally::runtime {

/// The index of JS_CallInternal, through which every function of JavaScript runs, if the module has one.
std::optional<u32> find_quickjs(const vm::Module& module);

/// Null unless that function reads the structures where tally expects them. An evaluated function's number is
/// Evaluator::kFirstEvaluated plus its offset in the bundle.
std::shared_ptr<const vm::Evaluator> quickjs_evaluator(const vm::Module& module, u32 function,
                                                       std::shared_ptr<const Bundle> bundle);

}  // namespace tally::runtime
