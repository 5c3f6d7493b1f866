// A subnet's whole state in a folder, so that it outlasts the process. docs/state.md describes the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "tally/subnet.hpp"

namespace tally {

namespace runtime {
class Storage;
}

/// A function that throws Error leaves the folder as it was. One thread at a time may use a StateFolder.
class StateFolder {
 public:
  enum class Access : std::uint8_t { read, write };

  /// A missing or empty folder has no state yet. A writer keeps other writers out until it is destroyed; readers need
  /// no lock, and go on seeing the state that they opened. Throws Error if the folder is damaged, holds other files in
  /// place of a state, has a newer format, or has a writer already.
  StateFolder(const std::filesystem::path& path, Access access);
  ~StateFolder();
  StateFolder(StateFolder&& other) noexcept;
  StateFolder& operator=(StateFolder&& other) noexcept;

  [[nodiscard]] bool has_state() const;
  /// The options of the subnet that was saved, to make one like it. Those that are up to the program, such as the
  /// engine and the rounds, have their defaults. Throws Error if there is no state, as `notes`, `load` and `verify` do.
  [[nodiscard]] SubnetOptions options() const;
  /// The text that was given to `save` with this state.
  [[nodiscard]] std::string notes() const;
  /// As Subnet::restore, so the subnet needs the saved ranges and cost model. Tickets stay valid. A page of memory is
  /// read and checked when it is first used, even after this object is gone; if it is damaged, the function of the
  /// subnet that needed it throws Error, and the state can no longer be saved.
  void load(Subnet& subnet);
  /// Reads and checks every page and record, and gives the number of bytes that it has checked.
  std::uint64_t verify() const;

  /// Writes what differs from the last `load` or `save`. It is all or nothing, even if the process is killed.
  void save(const Subnet& subnet, std::string_view notes = {});
  /// The same for a snapshot, while its subnet may run on another thread. The options must have its ranges.
  void save(const Snapshot& snapshot, const SubnetOptions& options, std::string_view notes);

 private:
  std::unique_ptr<runtime::Storage> storage_;
};

}  // namespace tally
