#include "runtime/snapshots/snapshot_metadata.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "runtime/json/reader.hpp"
#include "runtime/json/writer.hpp"

namespace tally::runtime {
namespace {

using candid::Value;
using json::Json;
using json::list_member;
using json::member;
using json::mistyped;
using json::number_member;
using json::optional_member;
using json::parse_json;
using json::to_text;

constexpr std::size_t kHashBytes = 32;

const std::string& case_name(const Value& variant) { return *variant.fields().front().label.name(); }

json::Value write_bytes(const Value& blob) { return Bytes(blob.as_blob().begin(), blob.as_blob().end()); }

/// JSON has no number for an infinity or a NaN, so those are written as text.
json::Value write_float(double value) {
  return std::isfinite(value) ? json::Value(value) : json::Value(fmt::format("{}", value));
}

json::Value write_global(const Value& global) {
  const std::string& type = case_name(global);
  const Value& value = global.field(type);
  if (type == "v128") return {{type, json::wide_number(value.as_nat128())}};
  if (type.starts_with('f')) return {{type, write_float(value.as_float())}};
  return {{type, value.as_int64()}};
}

/// A case without a value is its name, and any other is an object of one member.
json::Value write_variant(const Value* variant) {
  if (variant == nullptr) return nullptr;
  const std::string& name = case_name(*variant);
  const Value& value = variant->field(name);
  if (value.kind() == candid::Kind::null) return name;
  if (value.kind() == candid::Kind::reserved) return {{name, nullptr}};
  return {{name, value.as_nat64()}};
}

Bytes read_bytes(const Json& object, const char* name) {
  Bytes bytes;
  for (const Json& byte : list_member(object, name)) {
    if (!byte.is_number_unsigned() || byte > 0xff) mistyped(name, "a list of bytes");
    bytes.push_back(byte.get<std::uint8_t>());
  }
  return bytes;
}

template <typename Number>
Number read_number(const Json& global, const char* type) {
  const Json& value = global.at(type);
  if (value.is_null() && std::is_floating_point_v<Number>) {
    throw Error(fmt::format(R"('{}' is null, which is written for any float that is not finite; put "nan", "inf" or )"
                            R"("-inf" in its place)",
                            type));
  }
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) mistyped(type, "a number that fits this type");
  return number;
}

/// PocketIC writes one number. dfx and icp write a list of its 32-bit digits, the lowest first.
__uint128_t read_vector(const Json& global) {
  constexpr std::size_t kDigits = 4;
  const Json& digits = member(global, "v128");
  if (!digits.is_array()) return number_member(global, "v128", ~__uint128_t{0});
  __uint128_t number = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (i == kDigits || !digits[i].is_number_unsigned() || digits[i] > 0xffff'ffff)
      mistyped("v128", "a whole number, or a list of up to four 32-bit digits");
    number |= __uint128_t{digits[i].get<std::uint32_t>()} << (32 * i);
  }
  return number;
}

Value read_global(const Json& global) {
  if (global.contains("i32")) return Value::variant("i32", Value::int32(read_number<std::int32_t>(global, "i32")));
  if (global.contains("i64")) return Value::variant("i64", Value::int64(read_number<std::int64_t>(global, "i64")));
  if (global.contains("f32")) return Value::variant("f32", Value::float32(read_number<float>(global, "f32")));
  if (global.contains("f64")) return Value::variant("f64", Value::float64(read_number<double>(global, "f64")));
  if (global.contains("v128")) return Value::variant("v128", Value::nat(read_vector(global)));
  mistyped("globals", "a list of i32, i64, f32, f64 and v128");
}

Value read_timer(const Json& metadata) {
  const Json* timer = optional_member(metadata, "global_timer");
  if (timer == nullptr) return Value::none();
  if (*timer == "inactive") return Value::some(Value::variant("inactive"));
  return Value::some(Value::variant("active", Value::nat64(number_member(*timer, "active"))));
}

Value read_hook_status(const Json& metadata) {
  constexpr const char* kName = "on_low_wasm_memory_hook_status";
  const Json* status = optional_member(metadata, kName);
  if (status == nullptr) return Value::none();
  for (const char* known : {"condition_not_satisfied", "ready", "executed"}) {
    if (*status == known) return Value::some(Value::variant(known));
  }
  mistyped(kName, "condition_not_satisfied, ready or executed");
}

}  // namespace

std::string metadata_to_json(const Value& metadata) {
  json::Value json;
  const auto write_number = [&](const char* name) { json[name] = metadata.field(name).as_nat64(); };
  json["source"] = write_variant(metadata.optional_field("source"));
  write_number("taken_at_timestamp");
  write_number("wasm_module_size");
  json["globals"] = json::Value::array();
  for (const Value& global : metadata.field("globals").items()) json["globals"].push_back(write_global(global));
  write_number("wasm_memory_size");
  write_number("stable_memory_size");
  json["wasm_chunk_store"] = json::Value::array();
  for (const Value& chunk : metadata.field("wasm_chunk_store").items())
    json["wasm_chunk_store"].push_back({{"hash", write_bytes(chunk.field("hash"))}});
  write_number("canister_version");
  json["certified_data"] = write_bytes(metadata.field("certified_data"));
  for (const char* name : {"global_timer", "on_low_wasm_memory_hook_status"})
    json[name] = write_variant(metadata.optional_field(name));
  return json::to_text(json, json::Layout::indented);
}

SnapshotMetadata metadata_from_json(std::string_view text) {
  const Json json = parse_json(text);
  SnapshotMetadata metadata;
  if (optional_member(json, "taken_at_timestamp") != nullptr)
    metadata.taken_at = number_member(json, "taken_at_timestamp");
  metadata.module_bytes = number_member(json, "wasm_module_size");
  metadata.heap_bytes = number_member(json, "wasm_memory_size");
  metadata.stable_bytes = number_member(json, "stable_memory_size");
  // The first name is that of dfx 0.29.0.
  for (const Json& global : list_member(json, json.contains("exported_globals") ? "exported_globals" : "globals"))
    metadata.globals.push_back(read_global(global));
  metadata.certified_data = read_bytes(json, "certified_data");
  metadata.timer = read_timer(json);
  metadata.low_memory_hook = read_hook_status(json);
  for (const Json& chunk : list_member(json, "wasm_chunk_store")) {
    metadata.chunk_hashes.push_back(read_bytes(chunk, "hash"));
    if (metadata.chunk_hashes.back().size() != kHashBytes) mistyped("hash", fmt::format("{} bytes", kHashBytes));
  }
  return metadata;
}

}  // namespace tally::runtime
