// The cycles minting canister: it knows the subnets, creates
// canisters on them, and sells cycles for ICP.
#include <fmt/core.h>

#include <algorithm>

#include "runtime/system/notifications.hpp"

namespace tally::runtime {
namespace {

using candid::Value;
using Outcome = BuiltInMethod::Outcome;

constexpr std::string_view kService = R"(
type CreateCanisterError = variant { Refunded : record { refund_amount : nat; create_error : text } };
type NotifyError = variant {
  Refunded : record { reason : text; block_index : opt nat64 }; Processing; TransactionTooOld : nat64;
  InvalidTransaction : text; Other : record { error_code : nat64; error_message : text };
};
service : {
  create_canister : (record { settings : opt CanisterSettings; subnet_selection : opt SubnetSelection; subnet_type : opt text }) -> (
    variant { Ok : principal; Err : CreateCanisterError }
  );
  get_default_subnets : () -> (vec principal) query;
  get_icp_xdr_conversion_rate : () -> (
    record { data : record { timestamp_seconds : nat64; xdr_permyriad_per_icp : nat64 }; hash_tree : blob; certificate : blob }
  ) query;
  notify_create_canister : (
    record { block_index : nat64; controller : principal; subnet_selection : opt SubnetSelection; subnet_type : opt text;
      settings : opt CanisterSettings }
  ) -> (variant { Ok : principal; Err : NotifyError });
  notify_mint_cycles : (record { block_index : nat64; to_subaccount : opt blob; deposit_memo : opt blob }) -> (
    variant { Ok : record { block_index : nat; minted : nat; balance : nat }; Err : NotifyError }
  );
  notify_top_up : (record { block_index : nat64; canister_id : principal }) -> (variant { Ok : nat; Err : NotifyError });
}
)";

/// The application subnets, or else the first subnet.
std::vector<Principal> default_subnets(const SubnetOptions& subnets) {
  std::vector<Principal> ids;
  for (const IdRange& range : subnets.ranges) {
    if (range.kind == SubnetKind::application) ids.push_back(range.subnet);
  }
  if (ids.empty()) ids.push_back(subnets.ranges.front().subnet);
  return ids;
}

Outcome get_default_subnets(BuiltInCall& call) {
  candid::Values ids;
  for (const Principal& id : default_subnets(call.options)) ids.push_back(Value::principal(id));
  return Value::vec(std::move(ids));
}

Value refunded(BuiltInCall& call, std::string_view cause) {
  return err("Refunded",
             {{"refund_amount", Value::nat(call.host.cycles_available())}, {"create_error", Value::text(cause)}});
}

/// It pays with its own cycles, and accepts the caller's only once the canister exists, so a failure refunds them all.
Outcome create_on_subnet(BuiltInCall& call) {
  const Value arg = call.input();
  const std::optional<Principal> subnet = creator_for(call, arg);
  if (!subnet) return refunded(call, "This network has no such subnet.");
  const Value settings = settings_for(call.as_sent().optional_field("settings"), call.caller());
  call.call(*subnet, "create_canister", Value::record({{"settings", Value::some(settings)}}),
            call.host.cycles_available());
  return std::nullopt;
}

Outcome after_creation_on_subnet(BuiltInCall& callback) {
  if (callback.host.reject_code() != 0) return refunded(callback, callback.host.reject_message());
  callback.host.accept_cycles(callback.host.cycles_available());
  return ok(callback.as_sent().field("canister_id"));
}

Outcome get_icp_xdr_conversion_rate(BuiltInCall& call) {
  const Value data = Value::record({{"timestamp_seconds", Value::nat64(call.host.time() / 1'000'000'000)},
                                    {"xdr_permyriad_per_icp", Value::nat64(kCyclesPerE8)}});
  return Value::record({{"data", data}, {"hash_tree", Value::blob({})}, {"certificate", Value::blob({})}});
}

std::vector<BuiltInMethod> minting_methods() {
  std::vector<BuiltInMethod> methods = notification_methods();
  methods.insert(methods.end(), {{"create_canister", Entry::update, create_on_subnet, after_creation_on_subnet},
                                 {"get_default_subnets", Entry::query, get_default_subnets},
                                 {"get_icp_xdr_conversion_rate", Entry::query, get_icp_xdr_conversion_rate}});
  return methods;
}

}  // namespace

std::optional<Principal> creator_for(const BuiltInCall& call, const Value& arg) {
  const Value* selection = arg.optional_field("subnet_selection");
  const Value* named = selection != nullptr ? selection->find("Subnet") : nullptr;
  const Value* filter = selection != nullptr ? selection->find("Filter") : &arg;
  const Value* type = filter != nullptr ? filter->optional_field("subnet_type") : nullptr;
  const Principal usual = default_subnets(call.options).front();
  const auto found = std::ranges::find_if(call.options.ranges, [&](const IdRange& range) {
    if (named != nullptr) return range.subnet == named->field("subnet").as_principal();
    return type != nullptr ? range.kind == SubnetKind::fiduciary && type->as_text() == "fiduciary"
                           : range.subnet == usual;
  });
  if (found == call.options.ranges.end()) return std::nullopt;
  // Only a canister of the NNS subnet may call a subnet by its id, and a script has none.
  return found->subnet == Principal::from_bytes(call.host.subnet()) ? Principal::management() : found->subnet;
}

Value settings_for(const Value* settings, const Principal& controller) {
  if (settings != nullptr && settings->optional_field("controllers") != nullptr) return *settings;
  const candid::Label controllers("controllers");
  std::vector<candid::Field> fields{{controllers, Value::some(Value::vec({Value::principal(controller)}))}};
  if (settings != nullptr) {
    std::ranges::copy_if(settings->fields(), std::back_inserter(fields),
                         [&](const candid::Field& field) { return field.label.id() != controllers.id(); });
  }
  return Value::record(std::move(fields));
}

const BuiltIn& minting_canister() {
  static const BuiltIn kCanister{Principal::from_text("rkp4c-7iaaa-aaaaa-aaaca-cai"), "cycles minting canister",
                                 fmt::format("{}{}", kCreationTypes, kService), minting_methods()};
  return kCanister;
}

}  // namespace tally::runtime
