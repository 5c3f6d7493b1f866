// The folder that an instance's `state_dir` names.
#pragma once

#include "tally/state_folder.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// Holds the folder's lock. Its functions throw Error, naming the folder.
class InstanceFolder {
 public:
  /// Takes the request that creates the instance.
  explicit InstanceFolder(const Json& request);

  [[nodiscard]] const std::string& path() const { return path_; }
  StateFolder& state() { return state_; }
  /// What the server kept with the state. It is an empty object if another program saved that.
  [[nodiscard]] Json notes() const;

  /// Members that `notes` lacks stay as they were.
  void save(const Subnet& subnet, const Json& notes);
  /// A mark in the folder says that an instance may have got further than the saved state. There must be one.
  void mark_in_use() const;
  void unmark() const;

 private:
  void read_notes();
  void check_complete(const Json& request) const;

  std::string path_;
  StateFolder state_;
  /// The state's whole notes, with those of other programs.
  Json all_notes_ = Json::object();
};

}  // namespace tally::server
