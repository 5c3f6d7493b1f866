// What the Internet Computer asks of a canister's module beyond being valid WebAssembly.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/ic0/imports.hpp"
#include "abi/limits.hpp"
#include "vm/exec/code.hpp"

namespace tally::abi {

/// What an export's name makes of a function.
struct EntryPoint {
  Entry entry;
  /// Empty for a system entry point.
  std::string_view method;
};

/// Reads an export's name, such as "canister_update inc". Gives nothing if it is not an entry point's.
std::optional<EntryPoint> parse_entry_point(std::string_view export_name);

/// "canister_init" and so on. For a kind of method it is what comes before the space; callbacks have none.
std::string_view export_name(Entry entry);

struct MetadataName {
  std::string_view name;
  bool is_public;
};

/// Reads a custom section's name, such as "icp:public candid:service". Gives nothing if it is not metadata.
std::optional<MetadataName> parse_metadata_name(std::string_view section_name);

/// Checks all but the function bodies. Throws Error in the replica's words.
void check_module(const vm::Module& module, const limits::Methods& most);

/// Where a valid module passes a limit that the network may have, and that tally does not enforce.
std::vector<std::string> module_warnings(const vm::Module& module);

/// The rules for function bodies, which the validator applies.
const vm::BodyRules& body_rules();

}  // namespace tally::abi
