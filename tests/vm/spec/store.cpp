#include "tests/vm/spec/store.hpp"

#include <fmt/core.h>

#include "runtime/code/engines.hpp"
#include "vm/exec/execution.hpp"
#include "vm/module/source.hpp"

namespace tally::test::spec {
namespace {

using vm::Trap;

constexpr std::string_view kSpectest = R"((module
  (func (export "print"))
  (func (export "print_i32") (param i32))
  (func (export "print_i64") (param i64))
  (func (export "print_f32") (param f32))
  (func (export "print_f64") (param f64))
  (func (export "print_i32_f32") (param i32 f32))
  (func (export "print_f64_f64") (param f64 f64))
  (global (export "global_i32") i32 (i32.const 666))
  (global (export "global_i64") i64 (i64.const 666))
  (global (export "global_f32") f32 (f32.const 666.6))
  (global (export "global_f64") f64 (f64.const 666.6))
  (table (export "table") 10 20 funcref)
  (memory (export "memory") 1 2)))";

template <typename Action>
std::string expect_error(const Command& command, const Action& action) {
  try {
    action();
  } catch (const Error&) {
    return "";
  }
  return fmt::format("accepted a module that should fail with \"{}\"", command.text);
}

}  // namespace

Store::Store(Engine engine) : engine_(engine) {
  registered_["spectest"] = &link(compile({.type = "module", .module = vm::parse_wat(kSpectest)}));
  start(*registered_["spectest"]);
}

std::string Store::perform(const Command& command) try {
  if (command.type == "module") {
    named_.erase("");
    vm::Instance& instance = link(compile(command));
    named_[""] = named_[command.instance] = &instance;
    return check_trap(command, start(instance));
  }
  if (command.type == "register") {
    registered_[command.field] = named_.at(command.instance);
    return "";
  }
  if (command.type == "assert_return") return check_results(command, act(command));
  if (command.type == "action" || command.type == "assert_trap" || command.type == "assert_exhaustion") {
    return check_trap(command, act(command).trap);
  }
  if (command.type == "assert_invalid" || command.type == "assert_malformed") {
    return expect_error(command, [&] { return compile(command); });
  }
  if (command.type == "assert_unlinkable") return expect_error(command, [&, code = compile(command)] { link(code); });
  if (command.type == "assert_uninstantiable") return check_trap(command, start(link(compile(command))));
  return "unknown command";
} catch (const std::exception& error) {
  return error.what();
}

std::shared_ptr<const vm::Code> Store::compile(const Command& command) const {
  // The other models charge for a fill's length before its bounds are checked, and no limit covers 2^64 - 1 bytes.
  return runtime::compile(engine_, vm::decode_module(command.module), {.costs = Costs::unit});
}

vm::Instance& Store::link(const std::shared_ptr<const vm::Code>& code) {
  std::vector<vm::Extern> imports;
  for (const vm::Import& import : code->module().imports) {
    const auto source = registered_.find(import.module);
    const vm::Export* item = source != registered_.end() ? source->second->module().find_export(import.name) : nullptr;
    if (item == nullptr) throw Error(fmt::format("unknown import {}.{}", import.module, import.name));
    imports.push_back(source->second->exported(*item));
  }
  return instances_.emplace_back(code, imports);
}

Trap Store::start(vm::Instance& instance) {
  const Trap trap = instance.initialize();
  return trap == Trap::none && instance.module().start ? invoke(instance, *instance.module().start, {}).trap : trap;
}

Store::Result Store::invoke(vm::Instance& instance, u32 function, const std::vector<Literal>& arguments) {
  const std::size_t results = instance.module().type_of(function).results.size();
  std::vector<vm::Value> values(std::max(arguments.size(), results));
  for (std::size_t i = 0; i < arguments.size(); ++i) values[i] = arguments[i].bits;
  vm::Meter meter = vm::Meter::with_limit(vm::Meter::kUnlimited);
  vm::Execution execution(instance, meter);
  execution.call(function, values);
  values.resize(results);
  return {execution.trap(), values};
}

Store::Result Store::act(const Command& command) {
  vm::Instance& instance = *named_.at(command.instance);
  const vm::Export* item = instance.module().find_export(command.field);
  if (item == nullptr) throw Error(fmt::format("no export \"{}\"", command.field));
  if (item->kind == vm::ExternKind::global) return {.values = {instance.global(item->index)}};
  return invoke(instance, item->index, command.arguments);
}

std::string Store::check_trap(const Command& command, Trap trap) {
  // The suite has two wordings for an index past a table's end.
  const std::string_view expected = command.text.empty()                  ? describe(Trap::none)
                                    : command.text == "undefined element" ? describe(Trap::table_out_of_bounds)
                                                                          : std::string_view(command.text);
  return expected.starts_with(describe(trap)) ? "" : fmt::format("expected {}, got {}", expected, describe(trap));
}

std::string Store::check_results(const Command& command, const Result& result) {
  if (result.trap != Trap::none) return fmt::format("{} trapped: {}", command.field, describe(result.trap));
  if (result.values.size() != command.expected.size()) return "wrong number of results";
  for (std::size_t i = 0; i < result.values.size(); ++i) {
    const auto& [type, bits, mask] = command.expected[i];
    const vm::Value value = result.values[i];
    if (((value.low ^ bits.low) & mask.low) == 0 && ((value.high ^ bits.high) & mask.high) == 0) continue;
    return fmt::format("{}: result {} ({}) is {:016x}'{:016x}, not {:016x}'{:016x}", command.field, i, name_of(type),
                       value.high & mask.high, value.low, bits.high, bits.low);
  }
  return "";
}

}  // namespace tally::test::spec
