// One file of the WebAssembly test suite, as commands.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tally/basics.hpp"
#include "vm/module/value.hpp"

namespace tally::test::spec {

/// An argument, or a result in which only the bits of `mask` are prescribed.
struct Literal {
  vm::ValType type = vm::ValType::unknown;
  vm::Value bits{};
  vm::Value mask{};
};

struct Command {
  /// Such as "module" or "assert_return".
  std::string type;
  u32 line = 0;
  /// The name that a module is given, or that of the one to act on; empty for the latest.
  std::string instance{};
  /// The export to act on, or the name to register under.
  std::string field{};
  std::vector<Literal> arguments{};
  std::vector<Literal> expected{};
  /// What a failure should say.
  std::string text{};
  Bytes module{};
  bool is_about_text_format = false;

  [[nodiscard]] bool is_assertion() const { return type.starts_with("assert_"); }
};

/// Whether the `wast2json` on PATH is new enough to read the whole suite.
bool can_read_scripts();

/// `name` is relative to the suite, as "core/i32.wast".
std::vector<Command> read_script(const std::string& name);

/// All of them, in order.
std::vector<std::string> script_names();

}  // namespace tally::test::spec
