#include "tools/cli/session.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <utility>

#include "tally/text.hpp"
#include "tools/cli/report.hpp"

namespace tally::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kTrapsShown = 20;

/// While one lives, Ctrl-C cancels the subnet's messages, so that a profile so far can be saved. A second one kills.
class Interruptible {
 public:
  explicit Interruptible(Subnet& subnet) {
    running = &subnet;
    struct sigaction action {};
    action.sa_handler = [](int) { running.load()->cancel(); };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, &before_);
  }
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible() { sigaction(SIGINT, &before_, nullptr); }

 private:
  static inline std::atomic<Subnet*> running = nullptr;
  struct sigaction before_ {};
};

}  // namespace

SubnetOptions subnet_options(const Options& options) {
  return {.code = options.code(),
          .counter_1 = options.counter_1,
          .limits = options.limit ? InstructionLimits::all(*options.limit) : InstructionLimits{},
          .workers = options.threads,
          .slice_instructions = options.slice};
}

Session::Session(const Options& options, SubnetOptions subnet_options, std::string_view title)
    : subnet(std::move(subnet_options)), profile(title), options_(options) {
  Hooks& hooks = subnet.hooks();
  hooks.on_print = [this](const Principal& canister, std::string_view text) {
    clear_progress();
    fmt::print(stderr, "[{}] {}\n", printable(name_of_canister(canister)), printable(text, "\n\t"));
  };
  hooks.on_trap = [this](const MessageRecord& record) {
    clear_progress();
    if (++traps_ <= kTrapsShown)
      fmt::print(stderr, "{}", explain_trap(record, [this](const Principal& id) { return name_of_canister(id); }));
  };
  if (isatty(STDERR_FILENO) != 0)
    hooks.on_slice = [this](const Progress& progress) {
      show_progress(progress);
      return true;
    };
  const bool is_profiling = subnet.options().code.profile;
  if (!options.json && !options.trace && !is_profiling) return;
  hooks.on_message = [this, is_profiling](const MessageRecord& record) {
    if (is_profiling && (!is_installing_ || profiles_installation || record.trap)) profile.add(record);
    if (observe) observe(record);
    if (!is_installing_ && (options_.json || options_.trace))
      records_.emplace_back(record).call_tree = std::vector<CallNode>();
  };
}

void Session::name(const Principal& canister, const std::string& name) {
  names_[canister] = name;
  profile.name_canister(canister, name);
}

std::string Session::name_of_canister(const Principal& canister) const {
  const auto found = names_.find(canister);
  return found != names_.end() ? found->second : canister.text();
}

void Session::show_progress(const Progress& progress) {
  if (Clock::now() < next_progress_) return;
  next_progress_ = Clock::now() + std::chrono::milliseconds(200);
  shows_progress_ = true;
  fmt::print(stderr, "\r\x1b[K{:.40}: {} instructions", printable(progress.method),
             with_separators(progress.instructions));
}

void Session::clear_progress() {
  if (std::exchange(shows_progress_, false)) fmt::print(stderr, "\r\x1b[K");
}

template <typename Action>
void Session::drive(bool is_installation, Action action) {
  records_.clear();
  traps_ = 0;
  is_installing_ = is_installation;
  next_progress_ = Clock::now() + std::chrono::seconds(1);
  const bool is_profiling = subnet.options().code.profile;
  // Summing the ledger takes time with many canisters, so it is done only for a report.
  const bool counts_cycles = (options_.json || options_.trace || is_profiling) && options_.costs != Costs::unit;
  const CyclesBurnt before = counts_cycles ? subnet.cycles_burnt() : CyclesBurnt();
  const auto count_cycles = [&] {
    if (!counts_cycles) return;
    cycles_ = subnet.cycles_burnt() - before;
    if (is_profiling && (!is_installation || profiles_installation)) profile.add_cycles(*cycles_);
  };
  try {
    const Interruptible interruptible(subnet);
    action();
  } catch (const Cancelled&) {
    clear_progress();
    count_cycles();
    save_profiles();
    throw;
  }
  clear_progress();
  count_cycles();
  if (traps_ > kTrapsShown) fmt::print(stderr, "and {} more traps\n", with_separators(traps_ - kTrapsShown));
  if (!options_.trace || is_installation) return;
  if (!records_.empty()) {
    fmt::print(stderr, "{}",
               trace_of(records_, options_.costs, [this](const Principal& id) { return name_of_canister(id); }));
  }
  if (cycles_ && cycles_->total() != 0) fmt::print(stderr, "{}\n", cycles_text(*cycles_));
}

Response Session::install(const Principal& canister, const Module& module, const InstallOptions& how) {
  Response response;
  drive(true, [&] { response = subnet.install(canister, module, how); });
  return response;
}

Response Session::call(Call call, bool as_update) {
  Response response;
  drive(false, [&] { response = as_update ? subnet.update(std::move(call)) : subnet.call(std::move(call)); });
  return response;
}

void Session::advance(std::uint64_t nanoseconds) {
  drive(false, [&] { subnet.advance(nanoseconds); });
}

void Session::run_due_timers() {
  drive(true, [&] { subnet.run_due_timers(); });
}

void Session::print(const Response& response, const Artifact* artifact, std::string_view method,
                    std::string_view more_json) const {
  std::optional<std::string> reply;
  try {
    if (!response.reject)
      reply = candid::to_text(artifact != nullptr ? artifact->decode_reply(method, response.reply)
                                                  : candid::decode(response.reply));
  } catch (const Error& error) {
    if (!response.reply.empty()) fmt::print(stderr, "warning: the reply is not Candid: {}\n", printable(error.what()));
  }
  if (options_.json) {
    fmt::print("{}\n", call_json(response, reply, records_, cycles_, subnet, more_json));
  } else if (response.reject) {
    fmt::print(stderr, "rejected with code {} ({}): {}\n", static_cast<int>(response.reject->code()),
               name_of(response.reject->error), printable(response.reject->message, "\n"));
  } else {
    fmt::print("{}\n", reply ? *reply : "0x" + to_hex(response.reply));
  }
  std::fflush(stdout);
}

void Session::save_profiles() const {
  for (const std::string& path : options_.profile_files) profile.save(path);
}

}  // namespace tally::cli
