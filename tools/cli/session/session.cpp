#include "tools/cli/session/session.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "tally/canister_snapshot.hpp"
#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/session/users.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kTrapsShown = 20;
constexpr std::chrono::seconds kBeforeFirstProgress{1};
constexpr std::chrono::milliseconds kBetweenProgress{200};

bool is_coverage(const std::string& path) { return profile_format(path) == ProfileFormat::lcov; }

}  // namespace

SubnetOptions subnet_options(const Options& options) {
  return {.code = options.code(),
          .counter_1 = options.counter_1,
          .limits = options.limit ? InstructionLimits::all(*options.limit) : InstructionLimits{},
          .ingress_capacity = kMostStartedCalls,
          .workers = options.threads,
          .slice_instructions = options.slice};
}

Session::Session(const Options& options, SubnetOptions subnet_options, std::string_view title)
    : subnet(std::move(subnet_options)),
      title(title),
      profile(title, options.profile_options),
      options_(options),
      messages_(options, [this](const Principal& id) { return name_of_canister(id); }) {
  if (std::ranges::any_of(options.profile_files, is_coverage)) coverage_.emplace(title, options.profile_options);
  Hooks& hooks = subnet.hooks();
  hooks.on_print = [this](const Principal& canister, std::string_view text) {
    clear_progress();
    fmt::print(stderr, "[{}] {}\n", printable(name_of_canister(canister)), printable(text, "\n\t"));
  };
  hooks.on_trap = [this](const MessageRecord& record) {
    note_trap(record);
    show_trap(record);
  };
  hooks.skips_print_of_trap = true;
  hooks.on_warning = [this](const Principal& canister, std::string_view text) {
    clear_progress();
    warn(fmt::format("{}: {}", name_of_canister(canister), text));
  };
  if (isatty(STDERR_FILENO) != 0)
    hooks.on_slice = [this](const Progress& progress) {
      show_progress(progress);
      return true;
    };
  watch_messages();
}

void Session::silence() {
  Hooks& hooks = subnet.hooks();
  hooks.on_print = nullptr;
  hooks.on_slice = nullptr;
  hooks.on_trap = [this](const MessageRecord& record) {
    // Nobody would see this trap, and a script may well take its reject for the canister's own.
    if (record.trap->cause == TrapCause::host)
      throw Error(fmt::format("tally itself failed in {}: {}", record.method, record.trap->message));
    note_trap(record);
  };
}

void Session::watch_messages() {
  const bool is_profiling = subnet.options().code.profile;
  if (!options_.json && !options_.trace && !is_profiling) return;
  subnet.hooks().on_message = [this](const MessageRecord& record) {
    if (is_profiled(record.trap.has_value())) {
      if (excerpt) {
        excerpt->name_canister(record.canister, name_of_canister(record.canister));
        excerpt->add(record, rollbacks_, profile);
      }
      profile.add(record, rollbacks_);
    } else {
      profile.follow(record, rollbacks_);
    }
    if (coverage_) coverage_->add(record, rollbacks_);
    if (observe) observe(record);
    if (work_ != Work::setup) messages_.add(record);
  };
}

bool Session::is_profiled(bool has_trapped) const {
  if (!subnet.options().code.profile) return false;
  if (scope_ == ProfileScope::everything || work_ == Work::profiled_call) return true;
  return scope_ == ProfileScope::calls && (work_ == Work::call || (work_ == Work::setup && has_trapped));
}

void Session::name(const std::string& name, NamedCanister canister) {
  profile.name_canister(canister.id, name);
  if (coverage_) coverage_->name_canister(canister.id, name);
  names.set_canister(name, std::move(canister));
}

std::string Session::name_of_canister(const Principal& canister) const {
  const std::string* name = names.name_of(canister);
  return name != nullptr ? *name : canister.text();
}

Principal Session::user(const std::string& name) {
  if (!names.users.contains(name)) names.users.insert(name, user_named(name));
  return names.users.at(name);
}

Principal Session::first_caller() {
  if (options_.caller_name.empty()) return options_.caller;
  const NamedCanister* canister = names.canisters().find(options_.caller_name);
  return canister != nullptr ? canister->id : user(options_.caller_name);
}

void Session::note_trap(const MessageRecord& record) {
  if (record.entry == Entry::inspect_message) return;
  std::string trap = fmt::format("{}.{}: {}", name_of_canister(record.canister), record.method, record.trap->message);
  if (traps.size() <= kTrapsKnown && std::ranges::count(traps, trap) == 0) traps.push_back(std::move(trap));
}

void Session::show_trap(const MessageRecord& record) {
  clear_progress();
  ++traps_in_work_;
  if (traps_in_work_ > kTrapsShown) return;
  fmt::print(stderr, "{}", explain_trap(record, [this](const Principal& id) { return name_of_canister(id); }));
  shown_traps_.push_front(record.trap->message);
  if (shown_traps_.size() > kTrapsShown) shown_traps_.pop_back();
}

std::string Session::reject_text(const Reject& reject) const {
  std::string text = reject.message;
  for (const std::string& trap : shown_traps_) {
    const std::size_t at = trap.empty() ? std::string::npos : text.find(trap);
    if (at != std::string::npos) text.replace(at, trap.size(), "see the trap above");
  }
  return text;
}

void Session::show_progress(const Progress& progress) {
  if (Clock::now() < next_progress_) return;
  next_progress_ = Clock::now() + kBetweenProgress;
  shows_progress_ = true;
  fmt::print(stderr, "{}{:.40}: {} instructions", kEraseLine, printable(progress.method),
             with_separators(progress.instructions));
}

void Session::clear_progress() {
  if (shows_progress_) fmt::print(stderr, "{}", kEraseLine);
  shows_progress_ = false;
}

void Session::work_and_report(Work work, const std::function<void()>& action) {
  work_on(work, action);
  if (has_steps_ || work != Work::setup) report_work();
}

void Session::step(const std::function<void()>& action, bool is_profiled_call) {
  work_on(is_profiled_call ? Work::profiled_call : Work::call, action);
  has_steps_ = true;
}

void Session::end_steps() {
  if (has_steps_) report_work();
}

/// Runs the action under Ctrl-C, while the hooks collect its messages, and adds up the cycles that it burns. Steps that
/// have not been reported yet stay in the log, and count with it.
void Session::work_on(Work work, const std::function<void()>& action) {
  if (!has_steps_) {
    messages_.clear();
    cycles_.reset();
  }
  traps_in_work_ = 0;
  work_ = work;
  next_progress_ = Clock::now() + kBeforeFirstProgress;
  const bool is_profiling = subnet.options().code.profile;
  const bool counts_cycles = (options_.json || options_.trace || is_profiling) && options_.costs != Costs::unit;
  const CyclesBurnt before = counts_cycles ? subnet.cycles_burnt() : CyclesBurnt();
  const auto count_cycles = [&] {
    if (!counts_cycles) return;
    const CyclesBurnt burnt = subnet.cycles_burnt() - before;
    if (!cycles_) cycles_.emplace();
    *cycles_ += burnt;
    if (!is_profiled()) return;
    profile.add_cycles(burnt);
    if (excerpt) excerpt->add_cycles(burnt);
  };
  try {
    CtrlC::watch(subnet, action);
  } catch (const Cancelled&) {
    clear_progress();
    count_cycles();
    throw;
  }
  clear_progress();
  count_cycles();
  if (traps_in_work_ > kTrapsShown)
    fmt::print(stderr, "and {} more traps\n", with_separators(traps_in_work_ - kTrapsShown));
}

void Session::report_work() {
  has_steps_ = false;
  if (!options_.trace) return;
  messages_.finish_trace();
  if (!cycles_ || cycles_->total() == 0) return;
  // A call that has only been started has paid to get in, and has no trace to explain the line.
  fmt::print(stderr, "{}{}\n", messages_.is_empty() ? "no message ran; " : "", cycles_text(*cycles_));
}

Response Session::install(const Principal& canister, const Module& module, const InstallOptions& how, Work work) {
  Response response;
  work_and_report(work, [&] { response = subnet.install(canister, module, how); });
  if (!response.reject) installations[canister] = how;
  return response;
}

void Session::load_snapshot(const Principal& canister, const std::filesystem::path& folder) {
  // Not through `work_and_report`, since what the upload burns is no cost of the canister's code.
  work_ = Work::setup;
  CtrlC::watch(subnet, [&] { load_canister_snapshot(subnet, canister, folder); });
}

void Session::finish(Operation& operation, bool is_profiled_call) {
  catch_up(operation);
  work_and_report(is_profiled_call ? Work::profiled_call : Work::call, [&] { operation.finish(subnet); });
}

void Session::catch_up(Operation& operation) {
  if (operation.wait() != Operation::Wait::earlier_work) return;
  work_and_report(subnet.queued_messages() != 0 ? Work::backlog : Work::setup, [&] { operation.catch_up(subnet); });
}

void Session::roll_back(const Savepoint& savepoint) {
  subnet.restore(savepoint.subnet);
  names = savepoint.names;
  traps = savepoint.traps;
  ++rollbacks_;
}

void Session::print_as_json(const json::Value& outcome, const json::Value& more) const {
  // This can fail on a damaged state folder, so it comes before anything is printed.
  const std::string state_hash = subnet.state_hash();
  json::Writer out(kJsonLayout);
  out.open_object();
  out.members(outcome);
  out.member("instructions", messages_.instructions());
  out.members(cycles_json(cycles_));
  out.member("costs", name_of(subnet.options().code.costs));
  out.key("messages");
  out.leave_out_value();
  fmt::print("{}", out.take());
  messages_.print_json();
  out.member("state_hash", state_hash);
  out.members(more);
  out.close();
  fmt::print("{}\n", out.take());
}

void Session::print(const Response& response, const Artifact* artifact, std::string_view method,
                    const json::Value& more_json) const {
  const std::optional<std::string_view> text = reply_as_text(response.reply);
  std::optional<std::string> reply;
  try {
    if (!response.reject && !text)
      reply = candid::to_text(artifact != nullptr ? artifact->decode_reply(method, response.reply)
                                                  : candid::decode(response.reply));
  } catch (const Error& error) {
    if (!response.reply.empty()) fmt::print(stderr, "warning: the reply is not Candid: {}\n", printable(error.what()));
  }
  if (options_.json) {
    print_as_json(outcome_json(response, reply), more_json);
  } else if (response.reject) {
    fmt::print(stderr, "rejected with code {} ({}): {}\n", static_cast<int>(response.reject->code()),
               name_of(response.reject->error), printable(reject_text(*response.reject), "\n"));
  } else if (text) {
    // A carriage return would let the text overwrite itself on a terminal.
    fmt::print("{}{}", printable(*text, "\n\t"), text->ends_with('\n') ? "" : "\n");
  } else {
    fmt::print("{}\n", reply ? *reply : "0x" + to_hex(response.reply));
  }
  flush_output();
}

void Session::begin_profile(ProfileScope scope) {
  if (scope == ProfileScope::profiled_calls && !subnet.options().code.profile) {
    // A subnet's options are fixed, so its state moves to a new subnet that profiles.
    SubnetOptions profiling = subnet.options();
    profiling.code.profile = true;
    Subnet successor(std::move(profiling));
    successor.restore(subnet.snapshot());
    successor.hooks() = subnet.hooks();
    subnet = std::move(successor);
    watch_messages();
  }
  scope_ = scope;
  profile = Profile(title, options_.profile_options);
  for (const auto& [name, canister] : names.canisters()) profile.name_canister(canister.id, name);
}

void Session::save_profiles() const {
  const bool is_coverage_alone =
      coverage_ && !options_.profile && std::ranges::all_of(options_.profile_files, is_coverage);
  if (!is_coverage_alone) std::ranges::for_each(profile.warnings(), warn);
  save_each(options_.profile_files, [&](const std::string& path) -> const Profile& {
    return coverage_ && is_coverage(path) ? *coverage_ : profile;
  });
}

void Session::profile_until_interrupted(const std::function<void()>& work) const {
  const CtrlC ctrl_c;
  try {
    work();
    CtrlC::throw_if_pressed();
  } catch (const Cancelled&) {
    save_profiles();
    throw;
  }
}

}  // namespace tally::cli
