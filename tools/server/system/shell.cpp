#include "tools/server/system/shell.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cstring>

#include "tally/hosts.hpp"

namespace tally::server {
namespace {

/// A method of every shell, by which one is known even if another release made it.
constexpr std::string_view kMark = "built_into_tally";

/// Every method rejects, and the one callback prints its environment. ShellHost does the real work in place of both.
constexpr std::string_view kShell = R"((module
  (import "ic0" "msg_reject" (func $reject (param i32 i32)))
  (import "ic0" "debug_print" (func $print (param i32 i32)))
  (memory 1) (table 1 funcref) (elem (i32.const 0) $callback)
  (data (i32.const 4) "{0}")
  (func $method (call $reject (i32.const 4) (i32.const {1})))
  (func $callback (param i32) (i32.store (i32.const 0) (local.get 0)) (call $print (i32.const 0) (i32.const 4)))
  {2}))";

const candid::Interface& interface_of(const BuiltIn& canister) {
  static const std::map<Principal, candid::Interface> kParsed{
      {icp_ledger().id, candid::Interface::parse(icp_ledger().interface)},
      {cycles_ledger().id, candid::Interface::parse(cycles_ledger().interface)},
      {minting_canister().id, candid::Interface::parse(minting_canister().interface)}};
  return kParsed.at(canister.id);
}

class ShellHost : public RecordingHost {
 public:
  ShellHost(const BuiltIn& canister, const BuiltInMethod& method, const Invocation& invocation)
      : RecordingHost(invocation.host, [](std::string_view /*function*/) {}),
        canister_(canister),
        method_(method),
        invocation_(invocation) {}

  void reject(std::string_view /*message*/) override { run(method_.run); }

  void print(std::string_view environment) override {
    assert(environment.size() == sizeof invocation_.context && method_.resume != nullptr);
    std::memcpy(&invocation_.context, environment.data(), sizeof invocation_.context);
    run(method_.resume);
  }

 private:
  void run(BuiltInMethod::Outcome (*step)(Invocation&)) try {
    const BuiltInMethod::Outcome reply = step(invocation_);
    if (reply) invocation_.host.reply(candid::encode({*reply}, interface_of(canister_).method(method_.name)->results));
  } catch (const Error& error) {
    invocation_.host.reject(fmt::format("The {}'s {} failed: {}", canister_.name, method_.name, error.what()));
  }

  const BuiltIn& canister_;
  const BuiltInMethod& method_;
  Invocation invocation_;
};

}  // namespace

std::string shell_of(const BuiltIn& canister) {
  const std::string message = fmt::format("This {} is built into tally-server, and runs only there.", canister.name);
  std::string exports;
  const auto add_export = [&](Entry kind, std::string_view name) {
    exports +=
        fmt::format(R"((export "canister_{} {}" (func $method)))", kind == Entry::query ? "query" : "update", name);
  };
  add_export(Entry::query, kMark);
  for (const BuiltInMethod& method : canister.methods) add_export(method.kind, method.name);
  return fmt::format(kShell, message, message.size(), exports);
}

bool is_shell(const Module& module) { return module.find_method(kMark) != nullptr; }

std::unique_ptr<Host> host_for_shell(const BuiltIn& canister, const Progress& execution, const Invocation& invocation) {
  constexpr std::array kEntries{Entry::update, Entry::query, Entry::reply_callback, Entry::reject_callback};
  const auto method = std::ranges::find(canister.methods, execution.method, &BuiltInMethod::name);
  if (method == canister.methods.end() || std::ranges::count(kEntries, execution.entry) == 0) return nullptr;
  return std::make_unique<ShellHost>(canister, *method, invocation);
}

candid::Value Invocation::input() const {
  candid::Values values = candid::decode(host.arg());
  if (values.empty()) throw Error("it takes an argument");
  return std::move(values.front());
}

void Invocation::call(const Principal& callee, std::string method, candid::Value arg, Cycles cycles,
                      std::uint32_t passed) const {
  const Callback callback{.function = 0, .environment = passed};
  if (!host.call({callee, std::move(method), candid::encode({std::move(arg)}), cycles, {}, callback, callback, {}}))
    throw Error("too many of its calls are out at once");
}

}  // namespace tally::server
