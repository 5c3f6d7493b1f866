// The folder of --state. Without that flag there is none, and loading and saving do nothing.
#pragma once

#include "tally/state_folder.hpp"
#include "tools/cli/session/notes.hpp"
#include "tools/cli/session/session.hpp"

namespace tally::cli {

class SavedState {
 public:
  /// Throws Error, also if --costs names another model than the state's.
  SavedState(const Options& asked, StateFolder::Access access);

  /// What was asked for, with the state's cost model.
  [[nodiscard]] const Options& options() const { return options_; }
  /// The saved subnet's options, changed as the flags say.
  [[nodiscard]] SubnetOptions subnet_options() const;
  /// Whether the folder held a state when it was opened.
  [[nodiscard]] bool exists() const { return exists_; }
  /// Throws Error if --state names a folder that held none.
  void expect_to_exist() const;
  [[nodiscard]] bool will_save() const { return will_save_; }
  /// Gives the bytes that it has checked. There must be a state.
  [[nodiscard]] std::uint64_t verify() const { return folder_.value().verify(); }

  /// The session must be new, and made with `subnet_options()`.
  void load(Session& session);
  void save(const Session& session);

 private:
  [[noreturn]] void refuse_notes(const Error& error) const;

  Options options_;
  std::optional<StateFolder> folder_;
  bool exists_ = false;
  bool will_save_ = false;
  /// The subnet's own options, without what the flags change for one command.
  SubnetOptions lasting_;
  Notes notes_;
  /// The prompt saves after each statement, and few change a name.
  Names noted_names_;
  std::string notes_text_;
};

}  // namespace tally::cli
