// A canister's module with its compiled code and its entry points. tally::Module is its public face.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

#include "abi/ic0/imports.hpp"
#include "abi/limits.hpp"
#include "runtime/crypto/hashes.hpp"
#include "runtime/debug/linked_layout.hpp"
#include "runtime/languages/language.hpp"
#include "tally/module.hpp"
#include "vm/exec/code.hpp"

namespace tally::runtime {

/// A module as it was given to tally.
struct Source {
  Hash hash{};
  /// The gzip or the text that was given. Null if that was the binary, which the vm::Module keeps.
  std::shared_ptr<const Bytes> bytes{};

  static Source of(ByteView given, const Hash& hash);
};

class Program final : public Symbols {
 public:
  struct Export {
    Entry kind;
    u32 function;
  };

  /// Throws Error for what a replica would refuse.
  Program(Bytes binary, Source given, const CodeOptions& wanted, abi::SystemApi system_api = abi::system_api());
  /// For the laboratory: compiled exactly as `experiment` says, under the replica's rules, and never cached. A subnet
  /// installs it as it is, whatever the subnet's own options. `given` is binary, gzipped or text. A changed cost
  /// model keeps the name of the one that it was copied from.
  Program(ByteView given, Engine engine, const vm::CompileOptions& experiment, bool lift_method_limits = false);

  /// The same module for reports alone: it cannot be run, and holds no compiled code.
  static Module without_code(const Module& module);

  static const std::shared_ptr<const Program>& of(const Module& module) { return module.program_; }
  static Module as_module(std::shared_ptr<const Program> program) { return Module(std::move(program)); }

  [[nodiscard]] const vm::Module& module() const { return *module_; }
  /// Null if there is none.
  [[nodiscard]] const Export* find_method(std::string_view name) const {
    const auto found = methods_.find(name);
    return found != methods_.end() ? &found->second : nullptr;
  }
  [[nodiscard]] std::optional<u32> system_entry(Entry entry) const { return system_entries_[static_cast<u8>(entry)]; }
  /// For profiles: `function_name`, with what the language needs to tell the function from others.
  [[nodiscard]] std::string frame_name(u32 function) const { return language().distinct_name(*this, function); }
  [[nodiscard]] const Language& language() const;
  [[nodiscard]] ByteView source_bytes() const { return source.bytes ? *source.bytes : module().bytes; }
  [[nodiscard]] std::string function_name(u32 function) const override;
  [[nodiscard]] const SourceMap* source_map(const std::string& root) const override;
  /// Why the file with its debug information has not been read. Empty if it has, or if there is none.
  [[nodiscard]] std::string why_no_debug_file() const;
  /// Notes a folder that the module's file is in.
  void add_folder(std::string folder) const;
  void add_folders_of(const Program& other) const;
  /// Whether its compiler asks that upgrades keep the heap.
  [[nodiscard]] bool persists_heap() const;
  [[nodiscard]] const abi::limits::Methods& method_limits() const {
    return options.lift_method_limits ? abi::limits::kLiftedMethods : abi::limits::kMethods;
  }

  CodeOptions options;
  Source source;
  abi::SystemApi api;
  std::shared_ptr<const vm::Code> code;
  /// The fee of each function of `api`, under the code's cost model.
  std::vector<abi::Fee> fees;
  ModuleInfo info;
  bool is_experiment = false;
  bool has_composite_query = false;
  /// How many instructions its functions have in all, which sets the fee for compiling it.
  u64 instructions = 0;
  /// The globals that a replica saves, in the order of a snapshot: the exported ones, then the other mutable ones.
  std::vector<u32> saved_globals;
  /// What the `icp:` sections add to a canister's memory usage.
  u64 metadata_bytes = 0;
  /// Set only if it is compiled to profile.
  LinkedLayout layout;

 private:
  Program() = default;
  void build(Bytes binary, vm::CompileOptions code_options);
  void watch_all(vm::CompileOptions& code_options);
  void index_module();
  void list_saved_globals();

  std::shared_ptr<const vm::Module> module_;
  mutable std::once_flag language_found_;
  mutable std::shared_ptr<const Language> language_;
  /// The names that have been asked for. A search meets the same backtraces thousands of times.
  mutable std::mutex demangled_mutex_;
  mutable std::unordered_map<u32, std::string> demangled_;
  std::map<std::string_view, Export> methods_;
  std::array<std::optional<u32>, static_cast<u8>(Entry::transform) + 1> system_entries_{};
  /// By function, the name of an export. It stands in where the name section has none.
  std::map<u32, std::string_view> export_names_;
  /// It guards the four members after it. The map, once there is one, stays.
  mutable std::mutex debug_mutex_;
  mutable std::shared_ptr<const SourceMap> source_map_;
  mutable std::set<std::string> folders_;
  mutable std::set<std::string> roots_tried_;
  mutable std::string why_no_debug_file_;
};

/// Compiles a module that is binary, gzipped or text, or finds it in the process's cache if the options allow.
std::shared_ptr<const Program> load_program(ByteView source, const CodeOptions& options);
/// The same for the binary format within its limit, without a copy.
std::shared_ptr<const Program> load_binary(Bytes binary, const CodeOptions& options);
/// The same module, compiled with these options, unless it is an experiment.
std::shared_ptr<const Program> with_options(std::shared_ptr<const Program> program, const CodeOptions& options);
/// For a program out of a snapshot: it is compiled again only if these options profile and its own do not.
std::shared_ptr<const Program> with_profiling(std::shared_ptr<const Program> program, const CodeOptions& options);

}  // namespace tally::runtime
