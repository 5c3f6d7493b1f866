#include "tally/workbench.hpp"

#include <fmt/core.h>

#include <charconv>
#include <chrono>

#include "jit/jit.hpp"
#include "runtime/code/engines.hpp"
#include "runtime/debug/demangle.hpp"
#include "vm/body/instrument.hpp"
#include "vm/exec/execution.hpp"
#include "vm/module/source.hpp"
#include "vm/support/platform.hpp"

namespace tally::workbench {
namespace {

using Clock = std::chrono::steady_clock;
using vm::ValType;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

vm::CompileOptions code_options(const Options& options) {
  if (!kHasJit && options.metering != Metering::in_register && options.metering != Metering::none)
    throw vm::platform::missing_jit("choose where the counter is kept");
  return {.costs = options.costs, .metering = options.metering, .rollback = options.rollback};
}

template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<u64> parse_bits(std::string_view text, ValType type) {
  if (type == ValType::f32 && parse_number<float>(text)) return std::bit_cast<u32>(*parse_number<float>(text));
  if (type == ValType::f64 && parse_number<double>(text)) return std::bit_cast<u64>(*parse_number<double>(text));
  if (type != ValType::i32 && type != ValType::i64) return std::nullopt;
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const std::optional<u64> magnitude =
      text.starts_with("0x") ? parse_number<u64>(text.substr(2), 16) : parse_number<u64>(text);
  const u64 mask = type == ValType::i32 ? ~u32{0} : ~u64{0};
  if (!magnitude || *magnitude > (is_negative ? mask / 2 + 1 : mask)) return std::nullopt;
  return (is_negative ? 0 - *magnitude : *magnitude) & mask;
}

std::string to_text(vm::Value value, ValType type) {
  switch (type) {
    case ValType::i32: return fmt::format("{}", static_cast<i32>(value.low));
    case ValType::i64: return fmt::format("{}", static_cast<i64>(value.low));
    case ValType::f32: return fmt::format("{}", std::bit_cast<float>(static_cast<u32>(value.low)));
    case ValType::f64: return fmt::format("{}", std::bit_cast<double>(value.low));
    case ValType::v128: return fmt::format("0x{:016x}{:016x}", value.high, value.low);
    default: return value.low == vm::kNullRef ? "null" : std::string(name_of(type));
  }
}

[[noreturn]] void refuse_function(const vm::Module& module, const std::string& name) {
  constexpr std::size_t kLongestList = 2000;
  std::string exports;
  for (const vm::Export& item : module.exports) {
    if (item.kind == vm::ExternKind::function && exports.size() < kLongestList)
      exports += fmt::format("{}'{}'", exports.empty() ? "" : ", ", item.name);
  }
  throw Error(fmt::format("the module has no function '{}'; it exports {}", name, exports.empty() ? "none" : exports));
}

u32 find_function(const vm::Module& module, const std::string& name) {
  for (const vm::Export& item : module.exports) {
    const bool is_method = item.name.starts_with("canister_") && item.name.substr(item.name.find(' ') + 1) == name;
    if (item.kind == vm::ExternKind::function && (item.name == name || is_method)) return item.index;
  }
  for (u32 index = 0; index < module.functions.size(); ++index) {
    const std::string symbol(module.functions[index].name);
    if (symbol == name || runtime::demangle(symbol) == name || std::to_string(index) == name) return index;
  }
  refuse_function(module, name);
}

}  // namespace

Invoked invoke(ByteView source, const std::string& function, const std::vector<std::string>& arguments,
               const Options& options) {
  Bytes binary = vm::to_binary(source);
  Invoked invoked;
  const Clock::time_point compiling = Clock::now();
  const std::shared_ptr<const vm::Module> module = vm::decode_module(std::move(binary));
  const std::shared_ptr<const vm::Code> code = runtime::compile(options.engine, module, code_options(options));
  invoked.compile_seconds = seconds_since(compiling);

  if (!module->imports.empty()) {
    throw Error(fmt::format("the module imports {}.{}, and a plain module may import nothing",
                            module->imports[0].module, module->imports[0].name));
  }
  const vm::Export* item = module->find_export(function);
  if (item == nullptr || item->kind != vm::ExternKind::function) refuse_function(*module, function);
  const vm::FuncType& type = module->type_of(item->index);
  if (arguments.size() != type.params.size()) {
    throw Error(
        fmt::format("'{}' has the type {}, and {} arguments were given", function, to_string(type), arguments.size()));
  }
  std::vector<vm::Value> values(std::max(type.params.size(), type.results.size()));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<u64> bits = parse_bits(arguments[i], type.params[i]);
    if (!bits)
      throw Error(
          fmt::format("argument {}, '{}', is not a number of type {}", i + 1, arguments[i], name_of(type.params[i])));
    values[i].low = *bits;
  }

  vm::Instance instance(code, {});
  if (const vm::Trap trap = instance.initialize(); trap != vm::Trap::none) invoked.trap = describe(trap);
  const auto run = [&](u32 index) {
    if (invoked.trap) return;
    vm::Meter meter = vm::Meter::with_limit(options.limit);
    vm::Execution execution(instance, meter);
    const double compiled_before = code->late_compile_seconds();
    const Clock::time_point running = Clock::now();
    if (execution.call(index, values) == vm::Status::trapped) invoked.trap = describe(execution.trap());
    instance.commit();
    const double compiling_now = code->late_compile_seconds() - compiled_before;
    invoked.run_seconds = seconds_since(running) - compiling_now;
    invoked.compile_seconds += compiling_now;
    invoked.instructions = meter.used();
    for (const vm::BacktraceFrame& frame : execution.backtrace())
      invoked.backtrace.push_back(runtime::demangle(module->function_name(frame.function)));
  };
  if (module->start) run(*module->start);
  run(item->index);
  for (std::size_t i = 0; !invoked.trap && i < type.results.size(); ++i)
    invoked.results.push_back(to_text(values[i], type.results[i]));
  return invoked;
}

std::string disassemble(ByteView source, const std::string& function, const Options& options) {
  if constexpr (kHasJit) {
    const std::shared_ptr<const vm::Module> module = vm::decode_module(vm::to_binary(source));
    return jit::disassemble(*module, code_options(options),
                            function.empty() ? std::nullopt : std::optional(find_function(*module, function)));
  }
  throw vm::platform::missing_jit("show machine code");
}

Bytes instrument(ByteView source, Costs costs) {
  return vm::instrument(*vm::decode_module(vm::to_binary(source)), vm::cost_model(costs));
}

}  // namespace tally::workbench
