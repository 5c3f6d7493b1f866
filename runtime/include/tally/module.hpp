// A canister module: validated against the Internet Computer's rules and ready to run.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tally/basics.hpp"
#include "tally/host.hpp"

namespace tally {

namespace runtime {
class Program;
}

/// The engine that runs in place of `wanted` on this processor: the interpreter, on an x86-64 one that is too old for
/// the JIT. Throws Error if the JIT is wanted on arm64.
Engine usable_engine(Engine wanted);

/// How a module is compiled.
struct CodeOptions {
  Engine engine = kDefaultEngine;
  Costs costs = kDefaultCosts;
  /// Gives every MessageRecord its call tree. Counts stay the same.
  bool profile = false;
  /// Whether to look in the process's cache of compiled code, and to leave the code there.
  bool cache = true;
  /// Allows 100,000 methods with 5,000,000 bytes of names, as PocketIC does for benchmarks. The network would not.
  bool lift_method_limits = false;
  /// The JIT compiles each function when it is first called. This has it compile all of them as the module is loaded.
  bool compile_all = false;
  /// With `profile`, a module that has debug information is profiled by line. A call tree then has a node for each
  /// place that a function is called from.
  bool profile_lines = false;
  /// Gives the records of a Motoko canister their `collection_instructions`, as `profile` does, at a lower cost.
  bool measures_collection = false;
};

struct Method {
  std::string name;
  /// Entry::update, Entry::query or Entry::composite_query.
  Entry kind = Entry::update;
};

/// A custom section named "icp:public NAME" or "icp:private NAME".
struct Metadata {
  std::string name;
  bool is_public = false;
  Bytes content;
};

struct ModuleInfo {
  /// In the order of the exports.
  std::vector<Method> methods;
  /// The other entry points that it has, such as Entry::init.
  std::vector<Entry> system_entries;
  /// Such as "ic0.msg_reply". They are the first functions in the numbering.
  std::vector<std::string> imports;
  std::vector<Metadata> metadata;
  bool wasm64 = false;
  /// How many functions the module defines. Imports are not among them.
  std::uint32_t functions = 0;
  std::uint64_t module_bytes = 0;
  std::uint64_t code_section_bytes = 0;
  std::uint64_t initial_memory_bytes = 0;
  /// The time that decoding, validating and compiling took, without unzipping.
  double compile_seconds = 0;
  /// A sentence for each place where the module exceeds a limit that the network may have, and tally does not enforce.
  std::vector<std::string> warnings{};
  /// What its name section calls it, such as "shop.wasm". Empty if it does not say.
  std::string name{};
};

/// A compiled module. It is immutable and cheap to copy, and subnets and threads may share it.
class Module {
 public:
  /// Takes the binary format, gzipped or not, or the text format. Throws Error for what a replica would refuse.
  explicit Module(ByteView source, const CodeOptions& options = {});
  explicit Module(std::string_view source, const CodeOptions& options = {});
  static Module from_file(const std::string& path, const CodeOptions& options = {});

  [[nodiscard]] const ModuleInfo& info() const;
  /// The options that were asked for, but `engine` is the interpreter if this processor cannot run the JIT's code.
  [[nodiscard]] const CodeOptions& options() const;
  /// Null if there is no such method or section.
  [[nodiscard]] const Method* find_method(std::string_view name) const;
  [[nodiscard]] const Metadata* find_metadata(std::string_view name) const;
  /// The function's demangled name. Without a name section it is that of an import or export, or else "func[N]".
  [[nodiscard]] std::string function_name(std::uint32_t function) const;
  /// SHA-256 of the source, as `canister_status` reports it.
  [[nodiscard]] const std::array<std::uint8_t, 32>& hash() const;

 private:
  friend class runtime::Program;
  explicit Module(std::shared_ptr<const runtime::Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const runtime::Program> program_;
};

struct CodeCacheStatistics {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t modules = 0;
  std::uint64_t bytes = 0;
};

/// The process's cache of compiled code drops the least recently used modules to stay within `bytes`, 512 MiB at first.
void set_code_cache_capacity(std::uint64_t bytes);
CodeCacheStatistics code_cache_statistics();

}  // namespace tally
