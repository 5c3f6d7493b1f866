// Runs build/tally as a user would.
#pragma once

#include <nlohmann/json.hpp>

#include "tally/basics.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/shell.hpp"

namespace tally::test {

struct Ran {
  int status;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// What --engine takes on this processor.
inline std::vector<std::string> engine_names() {
  if (kHasJit) return {"jit", "interpreter", "reference"};
  return {"interpreter", "reference"};
}

/// False if the arguments ask for the JIT, and this processor has none.
inline bool can_run(const std::string& arguments) {
  const auto has = [&](const char* part) { return arguments.find(part) != std::string::npos; };
  return kHasJit || !(arguments.starts_with("lab ") || arguments.starts_with("disasm ") || has("--metering memory") ||
                      has("--metering helper") || has("--metering interface"));
}

/// A prefix for Workspace::tally. It is empty under the sanitizers, which need more than any such limit leaves.
inline std::string with_data_limit([[maybe_unused]] int kibibytes) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return "";
#else
  return "ulimit -d " + std::to_string(kibibytes) + " && ";
#endif
}

/// A folder with `echo.wat` and its interface, whose methods reply with their argument.
class Workspace : public Scratch {
 public:
  Workspace() {
    write("echo.wat", R"((module
      (import "ic0" "msg_arg_data_size" (func $size (result i32)))
      (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
      (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
      (import "ic0" "debug_print" (func $print (param i32 i32)))
      (memory 1) (data (i32.const 60000) "\1b[2J")
      (func $echo (export "canister_update echo") (export "canister_query untyped")
        (call $copy (i32.const 0) (i32.const 0) (call $size)) (call $append (i32.const 0) (call $size)) (call $reply))
      (func $inner unreachable)
      (func $fail (export "canister_update fail") (call $print (i32.const 60000) (i32.const 4)) (call $inner))
      (func $spin (export "canister_update spin") (loop (br 0)))))");
    write("echo.did", "type Pair = record { name : text; size : nat8 };\nservice : {\n  echo : (Pair) -> (Pair);\n}\n");
  }

  /// `arguments` is shell text. `prefix` comes before the program.
  Ran tally(const std::string& arguments, const std::string& prefix = "") {
    const ShellResult result = run_shell("cd " + shell_quoted(path()) + " && " + prefix +
                                         shell_quoted(build_path("tally")) + " " + arguments + " 2>stderr.txt");
    return {result.status, result.output, read_text(path("stderr.txt"))};
  }
  Ran script(const std::string& text, const std::string& flags = "") {
    write("test.tally", text);
    return tally("run test.tally " + flags);
  }
};

}  // namespace tally::test

#define CHECK_EXIT(command, code, part)   \
  do {                                    \
    const Ran& ran_ = (command);          \
    INFO(ran_.out, ran_.err);             \
    CHECK(ran_.status == (code));         \
    CHECK_HAS(ran_.out + ran_.err, part); \
  } while (false)
