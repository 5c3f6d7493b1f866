#include "runtime/laboratory/laboratory.hpp"

#include <utility>

#include "runtime/code/program.hpp"

namespace tally::runtime {
namespace {

constexpr std::string_view kCounterImport = "performance_counter";

thread_local CounterFilter::Function current_filter;

vm::Trap filtered_counter(vm::Execution& execution, vm::Value* values) {
  static const vm::HostFunction real = abi::find_function(abi::system_api(), kCounterImport)->trampoline;
  const vm::Trap trap = real(execution, values);
  if (trap == vm::Trap::none && current_filter) values[0].low = current_filter(values[0].low);
  return trap;
}

abi::SystemApi filtered_api() {
  static const std::vector<abi::SystemFunction> functions = [] {
    std::vector<abi::SystemFunction> copy(abi::system_api().begin(), abi::system_api().end());
    std::ranges::find(copy, kCounterImport, &abi::SystemFunction::name)->trampoline = filtered_counter;
    return copy;
  }();
  return functions;
}

}  // namespace

Module recompile(const Module& module, Engine engine, Metering metering, PageTracking tracking) {
  const Program& original = *Program::of(module);
  const vm::CompileOptions experiment{
      .costs = original.options.costs,
      .metering = metering,
      .tracking = tracking == PageTracking::barriers ? vm::Tracking::barriers : vm::Tracking::protection};
  auto program = std::make_shared<Program>(ByteView(original.module().bytes), engine, experiment,
                                           original.options.lift_method_limits);
  // These two describe the source, which may have been gzipped or text.
  program->source = original.source;
  program->api = filtered_api();
  return Program::as_module(std::move(program));
}

CounterFilter::CounterFilter(Function filter) : outer_(std::exchange(current_filter, std::move(filter))) {}
CounterFilter::~CounterFilter() { current_filter = std::move(outer_); }

}  // namespace tally::runtime
