// A module with its Candid interface: what turns a user's text into arguments, and replies back into values.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "tally/candid.hpp"
#include "tally/module.hpp"
#include "tools/cli/project/locate.hpp"

namespace tally::cli {

/// Hears of a field that is left out, since its record's type lacks it. Whoever has the text knows its place.
using OnWarning = std::function<void(const candid::TextError&)>;

/// A line to follow an error about an argument; empty without types.
std::string expectation(const std::optional<candid::Types>& types);

/// Whether the canister's author wrote the method. Compilers and libraries export others, such as
/// `__motoko_async_helper` and `<ic-cdk internal> ...`.
bool is_own_method(std::string_view name);

/// Reads a .did file. Throws Error if it is empty, and warns if it has no service.
candid::Interface load_interface(const std::string& path);

struct Artifact {
  /// `candid_path` overrides every other source of types.
  Artifact(const Located& place, const CodeOptions& options, const std::string& candid_path = "");
  /// `interface_text` is a .did text without imports, such as `interface_text()` gives.
  Artifact(Module installed, std::string_view interface_text);
  /// Stands for aaaaa-aa. Its module is empty.
  static std::shared_ptr<const Artifact> management();

  /// The interface and the init types as one .did text, without imports.
  [[nodiscard]] std::string interface_text() const { return interface.text(init_types); }

  /// These two throw candid::TextError, or Error. Without `on_warning`, a warning is printed as it is.
  [[nodiscard]] Bytes encode_init(std::string_view text, const OnWarning& on_warning = {}) const;
  [[nodiscard]] Bytes encode_call(std::string_view method, std::string_view text,
                                  const OnWarning& on_warning = {}) const;
  /// With the method's types where they fit. Throws Error if it is not Candid.
  [[nodiscard]] candid::Values decode_reply(std::string_view method, ByteView reply) const;
  /// Throws Error, listing the methods that there are, the nearest first.
  void expect_method(std::string_view method) const;

  Module module;
  candid::Interface interface;
  std::optional<candid::Types> init_types;

 private:
  bool is_management_ = false;
};

}  // namespace tally::cli
