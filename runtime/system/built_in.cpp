#include "runtime/system/built_in.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "abi/ic0/module_rules.hpp"
#include "runtime/certification/cbor.hpp"
#include "vm/module/text_format.hpp"

namespace tally::runtime {

std::array<const BuiltIn*, 3> built_ins() { return {&icp_ledger(), &cycles_ledger(), &minting_canister()}; }

const BuiltIn& built_in_at(const Principal& id) {
  for (const BuiltIn* canister : built_ins()) {
    if (canister->id == id) return *canister;
  }
  throw Error(fmt::format("this tally has no built-in canister {}", id.text()));
}

std::shared_ptr<const Program> BuiltIn::declaration(const CodeOptions& options) const {
  constexpr std::string_view kSection = "icp:public candid:service";
  std::string exports;
  for (const BuiltInMethod& method : methods)
    exports += fmt::format(R"((export "{} {}"))", abi::export_name(method.kind), method.name);
  const Bytes section = joined({leb128(kSection.size()), bytes_of(kSection), bytes_of(interface)});
  return load_binary(
      joined({vm::parse_wat(fmt::format("(module (func {}))", exports)), Bytes{0}, leb128(section.size()), section}),
      options);
}

void run_built_in(Canister& canister, Host& host, std::string_view method, Entry entry, Callback callback,
                  const SubnetOptions& options) {
  const BuiltIn& built_in = built_in_at(canister.id);
  const auto found = std::ranges::find(built_in.methods, method, &BuiltInMethod::name);
  // Its module declares no other, unless that is from another release's state folder.
  if (found == built_in.methods.end())
    throw Error(fmt::format("the built-in {} has no method '{}'", built_in.name, method));
  const bool is_callback = entry == Entry::reply_callback || entry == Entry::reject_callback;
  Store store = canister.store;
  BuiltInCall call{built_in, method, host, store, options, callback.environment};
  try {
    const BuiltInMethod::Outcome reply = (is_callback ? found->resume : found->run)(call);
    if (reply) host.reply(candid::encode({*reply}, built_in.types.method(method)->results));
    if (found->kind == Entry::update) canister.store = std::move(store);
  } catch (const Error& error) {
    host.reject(fmt::format("The {}'s {} failed: {}", built_in.name, method, error.what()));
  }
}

candid::Value BuiltInCall::input() const {
  return std::move(candid::decode(host.arg(), canister.types.method(method)->arguments).at(0));
}

candid::Value BuiltInCall::as_sent() const {
  candid::Values values = candid::decode(host.arg());
  if (values.empty()) throw Error("it takes an argument");
  return std::move(values.front());
}

void BuiltInCall::call(const Principal& callee, std::string method, candid::Value arg, Cycles cycles,
                       u64 passed) const {
  const Callback callback{.environment = passed};
  if (!host.call({callee, std::move(method), candid::encode({std::move(arg)}), cycles, {}, callback, callback, {}}))
    throw Error("too many of its calls are out at once");
}

}  // namespace tally::runtime
