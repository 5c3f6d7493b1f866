#include "tools/server/instance/instance_folder.hpp"

#include <fmt/core.h>

#include "vm/support/file.hpp"

namespace tally::server {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNotesKey = "server";
constexpr std::uint64_t kNotesVersion = 1;
constexpr const char* kMarkFile = "in-use";

}  // namespace

InstanceFolder::InstanceFolder(const Json& request)
    : path_(path_member(request, "state_dir")), state_(path_, StateFolder::Access::write) {
  check_complete(request);
  if (state_.has_state()) read_notes();
}

/// PocketIC refuses a folder that was left in use unless it is told not to, since its subnets may then be of different
/// moments. Here the state is always of one moment, and the Rust crate's builder has no way to allow such a folder, so
/// the default is a warning.
void InstanceFolder::check_complete(const Json& request) const {
  const bool is_allowed = is_set_to(request, "incomplete_state", "Enabled", "Disabled");
  std::error_code ignored;
  if (is_allowed || !fs::exists(fs::path(path_) / kMarkFile, ignored)) return;
  const std::string fault = fmt::format(
      "The state in {} is incomplete. It lacks what its instance did after the last save, because that instance is "
      "still running or ended without one.",
      path_);
  if (optional_member(request, "incomplete_state") != nullptr) throw Error(fault);
  log("warning", fault);
}

void InstanceFolder::read_notes() try {
  const std::string text = state_.notes();
  if (text.empty()) return;
  all_notes_ = parse_json(text);
  if (!all_notes_.is_object()) throw Error("they are not a JSON object");
  const Json* own = optional_member(all_notes_, kNotesKey);
  if (own != nullptr && number_member(*own, "version") > kNotesVersion) throw Error("a newer tally-server wrote them");
} catch (const Error& error) {
  throw Error(fmt::format("{}: the notes of the state cannot be read: {}", path_, error.what()));
}

Json InstanceFolder::notes() const {
  const Json* own = optional_member(all_notes_, kNotesKey);
  return own != nullptr ? *own : Json::object();
}

void InstanceFolder::save(const Subnet& subnet, const Json& notes) {
  Json& own = all_notes_[kNotesKey];
  own["version"] = kNotesVersion;
  own.update(notes);
  state_.save(subnet, to_text(all_notes_));
}

void InstanceFolder::mark_in_use() const {
  write_file(fs::path(path_) / kMarkFile,
             "tally-server removes this file once it has saved its instance's last state.\n");
}

void InstanceFolder::unmark() const {
  // The state is safe, and a mark that stays costs only a warning.
  std::error_code ignored;
  fs::remove(fs::path(path_) / kMarkFile, ignored);
}

}  // namespace tally::server
