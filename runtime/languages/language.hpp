// What can be told of a module from the compiler that made it. Each language that needs more than DWARF has a class.
#pragma once

#include <memory>
#include <string>

#include "runtime/debug/source_map.hpp"
#include "vm/body/watched.hpp"

namespace tally::runtime {

/// What a module itself says of its functions.
class Symbols {
 public:
  virtual ~Symbols() = default;
  [[nodiscard]] virtual std::string function_name(u32 function) const = 0;
  /// Null if the module has no DWARF. If that is in another file, it is looked for beside the module's own and below
  /// `root`, which is as ProfileOptions::source_root. Any thread may ask.
  [[nodiscard]] virtual const SourceMap* source_map(const std::string& root) const = 0;
};

enum class Whose : u8 {
  /// It must be told from the function's files or its name.
  unknown,
  own,
  library,
  /// All that runs beneath it is garbage collection.
  collector,
};

/// Where an evaluated function is.
struct EvaluatedPlace {
  /// In the text that the module holds.
  SourceFrame embedded{};
  /// The user's file that this part of the text was made from, or null.
  const SourceFile* original = nullptr;
};

/// By itself it stands for a language that DWARF says enough about. Any thread may ask.
class Language {
 public:
  virtual ~Language() = default;

  /// What the module's code should report to a profile, and what it should if only garbage collection is wanted. The
  /// second is empty if there is no collector.
  [[nodiscard]] virtual vm::Watched watched_in_profile() const;
  [[nodiscard]] virtual std::optional<vm::Watched> watched_for_collection() const { return std::nullopt; }
  [[nodiscard]] virtual bool has_collector() const { return false; }
  [[nodiscard]] virtual bool is_collector(u32 /*function*/) const { return false; }

  /// For a backtrace, which gives the place too, and for a profile, where it must tell the function from all others.
  [[nodiscard]] virtual std::string plain_name(const Symbols& symbols, u32 function) const;
  [[nodiscard]] virtual std::string distinct_name(const Symbols& symbols, u32 function) const {
    return plain_name(symbols, function);
  }
  [[nodiscard]] virtual Whose whose(const Symbols& /*symbols*/, u32 /*function*/) const { return Whose::unknown; }
  /// Fills in Watched::own and `without_lines`, if the compiler inlines nothing and they are cheap to find.
  virtual void describe_functions(const Symbols& /*symbols*/, vm::Watched& /*watched*/) const {}

  /// For an evaluated function. The second gives its line in the original's present text, or 0 unless that is certain.
  [[nodiscard]] virtual EvaluatedPlace place_of(u32 /*function*/) const { return {}; }
  [[nodiscard]] virtual u32 line_in_original(u32 /*function*/, std::string_view /*text*/) const { return 0; }

  /// The rest of a sentence that begins with the canister's name, for a profile that lacks names, and for one that
  /// lacks the user's lines. Empty if there is nothing to say.
  [[nodiscard]] virtual std::string note_on_names() const;
  [[nodiscard]] virtual std::string note_on_lines() const;

  /// It keeps the module.
  static std::shared_ptr<const Language> of(const std::shared_ptr<const vm::Module>& module);

 protected:
  explicit Language(std::shared_ptr<const vm::Module> module) : module_(std::move(module)) {}

  std::shared_ptr<const vm::Module> module_;
};

/// Each gives null for any other module.
std::shared_ptr<const Language> as_motoko(const std::shared_ptr<const vm::Module>& module);
std::shared_ptr<const Language> as_javascript(const std::shared_ptr<const vm::Module>& module);

}  // namespace tally::runtime
