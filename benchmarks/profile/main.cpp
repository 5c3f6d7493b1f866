// What profiling costs on real canisters, the joining of their stacks included.
#include <map>

#include "benchmarks/support/measure.hpp"
#include "tally/profile.hpp"
#include "vm/support/text.hpp"

namespace tally::benchmark {
namespace {

/// The driver lists a language, a module, a method, a size and a number of rounds on each line.
constexpr const char* kPrograms = "build/workloads/profiled.txt";
constexpr const char* kFunctionTarget = R"("at_most": 1.5)";

struct Slowdown {
  std::string program;
  Turns turns;

  [[nodiscard]] double median() const {
    Turns sorted = turns;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }
};

/// Profiled time over unprofiled time, for each of the ways to profile.
std::vector<Turns> slowdowns(const RealProgram& program, const std::vector<CodeOptions>& ways, std::size_t turns) {
  struct Side {
    explicit Side(const CodeOptions& code) : subnet({.code = code}) {}
    Subnet subnet;
    Profile profile;
    std::uint64_t instructions = 0;
  };
  std::vector<std::unique_ptr<Side>> sides;
  sides.push_back(std::make_unique<Side>(CodeOptions()));
  for (const CodeOptions& way : ways) sides.push_back(std::make_unique<Side>(way));

  std::vector<std::function<void()>> jobs;
  for (const auto& side : sides) {
    const CodeOptions& code = side->subnet.options().code;
    const Call call = program.call(program.set_up(side->subnet, Module::from_file(program.path(), code)));
    if (code.profile) side->subnet.hooks().on_message = [&](const MessageRecord& record) { side->profile.add(record); };
    jobs.emplace_back([&side, call] { side->instructions += replied(side->subnet.update(call)).instructions; });
  }
  const std::vector<Turns> seconds = take_turns(turns, jobs);

  std::vector<Turns> ratios;
  for (std::size_t way = 0; way < ways.size(); ++way) {
    const Profile& profile = sides[way + 1]->profile;
    if (profile.instructions() != sides[0]->instructions) throw Error("the profile's total is not the unprofiled one");
    const bool has_lines = std::ranges::any_of(profile.lines(), [](const LineCost& line) { return line.line != 0; });
    if (has_lines != ways[way].profile_lines) throw Error("the profile is not of the kind that was asked for");
    ratios.push_back(ratios_of(seconds[way + 1], seconds[0]));
  }
  return ratios;
}

void report_mean(const std::string& measure, const std::vector<Slowdown>& programs, std::string_view target = "") {
  std::vector<Turns> turns;
  turns.reserve(programs.size());
  for (const Slowdown& program : programs) turns.push_back(program.turns);
  report_turns(fmt::format("{} ({})", measure, programs.size()), turns, "x", target);
}

void report_worst(const std::string& way, const std::vector<Slowdown>& programs) {
  const Slowdown& worst = *std::ranges::max_element(programs, {}, &Slowdown::median);
  report_turns(fmt::format("{}: the worst of them, {}", way, worst.program), {worst.turns});
}

/// Each message allocates and frees, and the canister's own memory stays the same.
void report_memory(const RealProgram& program, const CodeOptions& code, std::uint64_t messages) {
  Subnet subnet({.code = code});
  Profile profile;
  subnet.hooks().on_message = [&](const MessageRecord& record) { profile.add(record); };
  const Call call = program.call(program.set_up(subnet, Module::from_file(program.path(), code)));
  const auto memory_after = [&](std::uint64_t until) {
    while (profile.messages() < until) replied(subnet.update(call));
    return resident_megabytes();
  };
  const double early = memory_after(messages / 10);
  report(fmt::format("By line: memory after {} messages / after a tenth of them", with_separators(messages)),
         memory_after(messages) / early, "x", R"("at_most": 1.05)");
}

void measure(bool quick) {
  const CodeOptions by_function{.profile = true};
  const CodeOptions by_line{.profile = true, .profile_lines = true};
  std::vector<Slowdown> all;
  std::map<std::string, std::vector<Slowdown>> with_lines;
  std::map<std::string, std::vector<Slowdown>> by_language;
  // It comes first, since memory that others have freed would hide any growth.
  report_memory({quick ? kStableMap.file : "accounts-dwarf", "stable_map", 20, 1}, by_line, quick ? 2000 : 1'000'000);
  std::ifstream list(kPrograms);
  std::string language;
  std::string file;
  std::string method;
  for (std::uint32_t size = 0, rounds = 0; list >> language >> file >> method >> size >> rounds;) {
    std::vector ways{by_function};
    if (file.ends_with("-dwarf")) ways.push_back(by_line);
    const std::vector<Turns> ratios = slowdowns({file.c_str(), method.c_str(), size, rounds}, ways, quick ? 1 : 15);
    const std::string name = fmt::format("{} ({})", method, language);
    all.push_back({name, ratios[0]});
    by_language[language].push_back(all.back());
    if (ratios.size() > 1) with_lines[language].push_back({name, ratios[1]});
  }
  if (all.empty()) throw Error(fmt::format("{} lists no program; benchmarks/run.sh writes it", kPrograms));

  report_mean("By function: all real programs", all, kFunctionTarget);
  for (const auto& [name, programs] : by_language)
    report_mean("By function: " + name, programs, name == "Azle" ? R"("at_most": 1.8)" : "");
  report_worst("By function", all);
  for (const auto& [name, programs] : with_lines) {
    report_mean("By line: " + name, programs, R"("at_most": 2.2)");
    report_worst("By line", programs);
  }
  for (const RealProgram& program : kRealPrograms) {
    report_turns(fmt::format("By function: a short call of {}", program.method),
                 slowdowns(program, {by_function}, quick ? 1 : 51), "x", kFunctionTarget);
  }
}

}  // namespace
}  // namespace tally::benchmark

int main(int argc, char** argv) { return tally::benchmark::run(argc, argv, tally::benchmark::measure); }
