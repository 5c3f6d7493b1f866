// tally fuzz.
#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/fuzz/campaign.hpp"
#include "tools/cli/search/replay_command.hpp"
#include "tools/cli/search/status_line.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// The file for the finding with this number, which counts from 1. It is empty without -o.
std::string finding_path(const Options& options, std::size_t number) {
  if (number == 1 || options.output.empty()) return options.output;
  std::filesystem::path path = options.output;
  return path.replace_filename(fmt::format("{}-{}{}", path.stem().string(), number, path.extension().string()));
}

void check_outputs(const Options& options) {
  if (!options.output.empty()) expect_writable(options.output);
  constexpr std::size_t kFindingsChecked = 1'000;
  std::error_code missing;
  for (std::size_t number = 1; number <= kFindingsChecked && !options.output.empty(); ++number) {
    for (const std::string& input : {options.setup, options.subject}) {
      if (std::filesystem::equivalent(finding_path(options, number), input, missing))
        throw Error("-o would replace " + input);
    }
  }
}

std::string headline(const Finding& finding) {
  return printable(fmt::format("{:.400}", on_one_line(finding.symptom.message)));
}

std::string script_of(const Subject& subject, const Finding& finding, const std::string& path) {
  Options flags = subject.options;
  flags.caller = Principal::anonymous();
  return fmt::format("# {}\n# {}{}\n{}{}", headline(finding), replay_command(path.empty() ? "FILE" : path, flags),
                     flags.state.empty() ? "" : " --no-save", subject.preamble, finding.statements);
}

void announce(const Subject& subject, const Finding& finding, std::size_t number, bool is_json) {
  const std::string path = finding_path(subject.options, number);
  const std::string script = script_of(subject, finding, path);
  if (!path.empty()) {
    const HeldSignals held;
    write_file(path, script);
  }
  if (is_json) return;
  fmt::print("Finding {}: {}\n\n", number, headline(finding));
  std::istringstream lines(path.empty() ? subject.preamble + finding.statements : finding.statements);
  for (std::string line; std::getline(lines, line);) fmt::print("    {}\n", printable(line, "\t"));
  fmt::print("\n");
  if (!path.empty()) fmt::print("The whole script is in {}.\n\n", printable(path));
  flush_output();
}

std::string progress_text(const Campaign& campaign, double seconds) {
  const auto rate = static_cast<std::uint64_t>(static_cast<double>(campaign.totals().calls) / seconds);
  return fmt::format("{:.0f} s: {} calls a second, {} covered, {}", seconds, with_separators(rate),
                     counted(campaign.segments(), "segment"), counted(campaign.findings().all().size(), "finding"));
}

std::string arguments_text(const Campaign::CostliestCall& call) {
  return on_one_line(candid::to_text(call.arguments->values));
}

/// The methods that have answered, the costliest first.
std::vector<std::size_t> methods_by_cost(const Campaign& campaign) {
  const std::vector<Campaign::CostliestCall>& calls = campaign.costliest();
  std::vector<std::size_t> methods;
  for (std::size_t method = 0; method < calls.size(); ++method) {
    if (calls[method].arguments) methods.push_back(method);
  }
  std::ranges::stable_sort(methods, std::greater(), [&](std::size_t method) { return calls[method].instructions; });
  return methods;
}

bool is_partial(const Campaign& campaign) {
  return campaign.findings().all().empty() && campaign.has_mostly_given_up();
}

void print_summary(const Subject& subject, const Campaign& campaign, std::uint64_t seed) {
  fmt::print("{:>15}  the costliest call of each method\n", "instructions");
  for (const std::size_t method : methods_by_cost(campaign)) {
    const Campaign::CostliestCall& call = campaign.costliest()[method];
    const std::string arguments = arguments_text(call);
    constexpr std::size_t kLongestShown = 60;
    fmt::print("{:>15}  {} {}{}{}\n", with_separators(call.instructions), printable(subject.methods[method].name),
               printable(fmt::format("{:.{}}", arguments, kLongestShown)),
               arguments.size() > kLongestShown ? "..." : "",
               call.earlier_calls == 0 ? "" : ", after " + counted(call.earlier_calls, "call"));
  }
  const Campaign::Totals& totals = campaign.totals();
  if (is_partial(campaign)) {
    const std::string cause =
        totals.runs == 0
            ? "it had no time for a run"
            : fmt::format("it gave up on {} of {}", with_separators(totals.given_up_runs), counted(totals.runs, "run"));
    fmt::print("\nThe search was partial: {} (--seed {}).\n", cause, seed);
    return;
  }
  fmt::print("\n{} in {} with {}, which covered {} (--seed {}).\n",
             counted(campaign.findings().all().size(), "finding"), counted(totals.runs, "run"),
             counted(totals.calls, "call"), counted(campaign.segments(), "segment"), seed);
}

std::string_view kind_name(Symptom::Kind kind) {
  if (kind == Symptom::Kind::invariant) return "invariant";
  if (kind == Symptom::Kind::unfinished) return "unfinished";
  return kind == Symptom::Kind::trap ? "trap" : "out_of_instructions";
}

json::Value summary_json(const Subject& subject, const Campaign& campaign, std::uint64_t seed) {
  json::Value findings = json::Value::array();
  for (const Finding& finding : campaign.findings().all()) {
    const std::string path = finding_path(subject.options, findings.size() + 1);
    findings.push_back({{"kind", kind_name(finding.symptom.kind)},
                        {"method", finding.symptom.method},
                        {"message", finding.symptom.message},
                        {"script", script_of(subject, finding, path)},
                        {"file", json::text_or_null(path)}});
  }
  const auto costliest_json = [&](std::size_t method) {
    const Campaign::CostliestCall& call = campaign.costliest()[method];
    return json::Value{{"method", subject.methods[method].name},
                       {"instructions", call.instructions},
                       {"arguments", arguments_text(call)},
                       {"earlier_calls", call.earlier_calls}};
  };
  return {{"seed", seed},
          {"runs", campaign.totals().runs},
          {"runs_given_up", campaign.totals().given_up_runs},
          {"partial", is_partial(campaign)},
          {"calls", campaign.totals().calls},
          {"segments", campaign.segments()},
          {"findings", std::move(findings)},
          {"costliest", json::list_of(methods_by_cost(campaign), costliest_json)}};
}

/// The profile of --profile. The search itself is not profiled, so the corpus and the findings are played again as they
/// come. Together they reach all that the search has reached.
class SearchProfile {
 public:
  SearchProfile(const Subject& subject, const Options& asked, const Patience& patience, const Deadline& deadline)
      : files_(asked.profile_files),
        profile_(fmt::format("tally fuzz {} ({})", subject.name, name_of(subject.subnet_options.code.costs)),
                 asked.profile_options),
        player_(subject, std::nullopt, &patience, profiling(subject.subnet_options.code)) {
    // The last finding comes when the other players have had their time.
    constexpr double kSecondsForLastFinding = 0.5;
    player_.set_deadline(deadline.later_by(kSecondsForLastFinding));
    for (const auto& [name, canister] : subject.names.canisters()) profile_.name_canister(canister.id, name);
    player_.subnet().hooks().on_message = [this](const MessageRecord& record) { profile_.add(record, sequences_); };
  }

  void add(const Sequence& sequence) {
    ++sequences_;
    player_.play(sequence);
  }

  void save() const {
    for (const std::string& path : files_) {
      const HeldSignals held;
      profile_.save(path);
      std::ranges::for_each(profile_.warnings(profile_format(path)), warn);
    }
  }

 private:
  static CodeOptions profiling(CodeOptions code) {
    code.profile = true;
    return code;
  }

  std::vector<std::string> files_;
  Profile profile_;
  Player player_;
  std::uint64_t sequences_ = 0;
};

void warn_of_slow_runs(const Campaign& campaign) {
  if (campaign.totals().slow_runs == 0) return;
  warn(fmt::format("gave up on {} that took too many instructions or messages, in {}",
                   counted(campaign.totals().slow_runs, "run"), fmt::join(campaign.findings().slow_methods(), ", ")));
}

}  // namespace

int fuzz_command(const Options& asked) {
  check_outputs(asked);
  if (std::ranges::count(asked.allowed_traps, "") != 0)
    throw Error("--allow: the text is empty, which every trap would match");
  const CtrlC ctrl_c;
  Subject subject(asked);
  subject.options.threads = asked.threads;
  const std::uint64_t seed = asked.seed ? *asked.seed : std::random_device()();
  StatusLine status;
  std::size_t findings = 0;
  std::optional<SearchProfile> profile;
  const auto add_to_profile = [&](const Sequence& sequence) {
    if (profile) profile->add(sequence);
  };
  const auto on_finding = [&](const Finding& finding) {
    status.clear();
    ++findings;
    announce(subject, finding, findings, asked.json);
    add_to_profile(finding.sequence);
  };
  Campaign campaign(subject, seed, on_finding, add_to_profile);
  const Deadline deadline(asked.runs || asked.search_seconds ? asked.search_seconds : kSearchSeconds);
  if (!asked.profile_files.empty()) profile.emplace(subject, asked, campaign.findings().patience(), deadline);
  bool is_interrupted = false;
  try {
    campaign.search(deadline,
                    [&] { status.update([&] { return progress_text(campaign, deadline.elapsed_seconds()); }); });
  } catch (const Cancelled&) {
    is_interrupted = true;
  }
  status.clear();
  warn_of_slow_runs(campaign);
  if (asked.json) {
    print_json(summary_json(subject, campaign, seed));
  } else {
    print_summary(subject, campaign, seed);
  }
  if (profile) profile->save();
  if (findings != 0) return kFailure;
  if (is_interrupted) return kInterrupted;
  return is_partial(campaign) ? kPartial : kSuccess;
}

}  // namespace tally::cli
