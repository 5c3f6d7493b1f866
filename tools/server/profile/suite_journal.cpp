#include "tools/server/profile/suite_journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "runtime/json/writer.hpp"
#include "tools/server/profile/canister_names.hpp"
#include "tools/support/suite_folder.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

std::string line_of(const json::Value& value) { return json::to_text(value, json::Layout::compact) + '\n'; }

}  // namespace

SuiteJournal::SuiteJournal(const std::filesystem::path& folder)
    : path_(folder / fmt::format("XXXXXX{}", support::kJournalExtension)),
      descriptor_(mkostemps(path_.data(), static_cast<int>(std::strlen(support::kJournalExtension)), O_CLOEXEC)) {
  // This kind of lock tells others which process holds it.
  if (descriptor_ < 0 || lockf(descriptor_, F_LOCK, 0) != 0)
    throw Error(
        fmt::format("{}: cannot write to {}: {}", support::kSuiteVariable, folder.string(), std::strerror(errno)));
  if (!std::filesystem::exists(folder / support::kOpenFile))
    throw Error("the suite that this server was for has ended");
}

std::int64_t SuiteJournal::row_of(const Identity& canister, const std::string& method) {
  const Costs costs = canister.module.options().costs;
  if (const auto found = rows_.find(std::tie(canister.label, method, costs)); found != rows_.end())
    return found->second;
  if (labels_.insert(canister.label).second) {
    const ModuleInfo& info = canister.module.info();
    unwritten_ +=
        line_of({{"canister", canister.label},
                 {"name", canister.name},
                 {"hash", to_hex(canister.module.hash())},
                 {"bytes", info.module_bytes},
                 {"module", info.name},
                 {"methods", json::list_of(info.methods, [](const Method& each) { return printable(each.name); })}});
  }
  unwritten_ += line_of({{"canister", canister.label}, {"method", printable(method)}, {"costs", name_of(costs)}});
  return rows_.emplace(std::tuple(canister.label, method, costs), rows_.size()).first->second;
}

void SuiteJournal::add_line(std::int64_t row, std::uint64_t instance, std::uint64_t call_context,
                            const MessageRecord& amounts) {
  constexpr std::size_t kMostUnwrittenBytes = 1 << 16;
  fmt::format_to(std::back_inserter(unwritten_), "[{},{},{},{},{},{},{}]\n", row, instance, call_context,
                 amounts.instructions, amounts.cycles, amounts.heap_growth_bytes, amounts.stable_growth_bytes);
  if (unwritten_.size() > kMostUnwrittenBytes) write_out();
}

void SuiteJournal::add_to_profile(const MessageRecord& record, const Identity& canister, std::uint64_t instance) {
  // Instances give out the same ids, so an id has to be named anew each time.
  profile_.name_canister(record.canister, canister.label);
  profile_.add(record, instance);
}

void SuiteJournal::add(const MessageRecord& record, const Identity& canister, std::uint64_t instance) {
  const std::lock_guard lock(mutex_);
  const std::int64_t row = row_of(canister, record.method);
  const bool continues = continues_call(record.entry);
  add_line(continues ? -1 - row : row, instance, continues || record.calls != 0 ? record.call_context : 0, record);
  add_to_profile(record, canister, instance);
}

void SuiteJournal::add(const InstallationRecord& installation, const std::string& method,
                       const std::vector<MessageRecord>& hooks, const Identity& canister, std::uint64_t instance) {
  const std::lock_guard lock(mutex_);
  MessageRecord sum;
  sum.cycles = installation.cycles;
  for (const MessageRecord& hook : hooks) {
    sum.instructions += hook.instructions;
    sum.heap_growth_bytes += hook.heap_growth_bytes;
    sum.stable_growth_bytes += hook.stable_growth_bytes;
    add_to_profile(hook, canister, instance);
  }
  add_line(row_of(canister, method), instance, 0, sum);
}

void SuiteJournal::write_out() {
  for (std::string_view rest = unwritten_; !rest.empty() && error_ == 0;) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written >= 0) rest.remove_prefix(written);
    if (written < 0 && errno != EINTR) error_ = errno;
  }
  unwritten_.clear();
}

void SuiteJournal::flush(const CyclesBurnt& burnt) {
  const std::lock_guard lock(mutex_);
  profile_.add_cycles(burnt);
  write_out();
  if (error_ != 0) throw Error(fmt::format("cannot write {}: {}", path_, std::strerror(error_)));
}

void SuiteJournal::finish() {
  flush({});
  const std::lock_guard lock(mutex_);
  if (rows_.empty()) return;
  write_file(std::filesystem::path(path_).replace_extension(support::kPackedProfileExtension),
             text_of(profile_.pack()));
}

const Identity& InstanceJournal::identity_of(const Principal& canister, const Module& module) {
  const auto found = identities_.find(canister);
  if (found != identities_.end() && found->second.module.hash() == module.hash()) return found->second;
  const CanisterName known = name_canister(subnet_, canister, &module, is_network_);
  const std::string label = known.name.empty() ? '#' + to_hex(module.hash()) : '@' + to_hex(bytes_of(known.name));
  return identities_.insert_or_assign(canister, Identity{module, known.name, label, known.is_helper}).first->second;
}

void InstanceJournal::add(const MessageRecord& record) {
  // What the end of an instance cuts short has no cost that would repeat.
  if (!record.module || record.is_built_in || (record.trap && record.trap->cause == TrapCause::cancelled)) return;
  if (record.entry <= Entry::post_upgrade) return hooks_.push_back(record);
  const Identity& canister = identity_of(record.canister, *record.module);
  if (canister.is_helper) return;
  if (record.entry != Entry::inspect_message && record.entry != Entry::transform)
    return journal_.add(record, canister, instance_);
  // These have the name of a method, and are no call of it.
  MessageRecord renamed = record;
  renamed.method = fmt::format("{} [{}]", record.method, name_of(record.entry));
  journal_.add(renamed, canister, instance_);
}

void InstanceJournal::add(const InstallationRecord& installation) {
  const std::string method = installation.mode == InstallMode::upgrade ? "[upgrade]" : "[install]";
  std::vector<MessageRecord> hooks = std::exchange(hooks_, {});
  for (MessageRecord& hook : hooks) hook.method = method;
  identities_.erase(installation.canister);
  const Identity& canister = identity_of(installation.canister, installation.module);
  if (!canister.is_helper) journal_.add(installation, method, hooks, canister, instance_);
}

}  // namespace tally::server
