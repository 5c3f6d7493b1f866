#include "tools/cli/bench/canbench.hpp"

#include <fmt/core.h>

#include <sstream>

#include "tools/cli/console/child.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/project/files.hpp"
#include "tools/cli/session/callee.hpp"
#include "tools/cli/session/canisters.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

constexpr Cycles kBenchmarkCycles = 1'000'000'000'000'000;
/// canbench exports each benchmark as a query whose name begins with this.
constexpr std::string_view kBenchmarkPrefix = "__canbench__";

void build(const std::string& command) {
  const int status = run_child({"bash", "-c", command}, ChildOutput::standard_error);
  if (status == kInterrupted) throw Cancelled();
  if (status != 0) throw Error("build_cmd failed: " + command);
}

std::vector<EnvironmentVariable> read_environment(const std::string& path) {
  std::vector<EnvironmentVariable> variables;
  std::istringstream lines(read_text(path));
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.find_first_not_of(" \t") == std::string::npos) continue;
    const std::size_t comma = line.find(',');
    if (comma == std::string::npos)
      throw Error(fmt::format("{}:{}: a line is a name, a comma and a value", path, number));
    variables.push_back({line.substr(0, comma), line.substr(comma + 1)});
  }
  return variables;
}

Measurement read_measurement(const candid::Value& record) {
  Measurement measurement{};
  for (std::size_t i = 0; i < kMetrics.size(); ++i) {
    if (const candid::Value* value = record.optional_field(kMetrics[i])) measurement[i] = value->as_nat64();
  }
  return measurement;
}

}  // namespace

CanbenchProject::CanbenchProject(const std::string& config_path) {
  const YAML::Node config = read_yaml(config_path);
  const auto text = [&](const std::string& key, const char* inner = nullptr) {
    const YAML::Node outer = child(config, key);
    const YAML::Node node = inner != nullptr ? child(outer, inner) : outer;
    if (outer && (!node || !node.IsScalar())) {
      throw Error(fmt::format("{}:{}: {}{}{} must be text", config_path, outer.Mark().line + 1, key,
                              inner != nullptr ? "." : "", inner != nullptr ? inner : ""));
    }
    return node.as<std::string>("");
  };
  build_command = text("build_cmd");
  wasm_path = text("wasm_path");
  results_path = text("results_path").empty() ? "canbench_results.yml" : text("results_path");
  stable_memory_path = text("stable_memory", "file");
  environment_path = text("env_vars", "file");
  init_argument = from_hex(text("init_args", "hex"));
  if (wasm_path.empty()) throw Error(config_path + ": wasm_path is missing");
}

SubnetOptions CanbenchProject::for_benchmarks(SubnetOptions subnet, const Options& options) {
  subnet.limits = options.limit ? subnet.limits : InstructionLimits::benchmarking();
  subnet.echoed_prints = true;
  return subnet;
}

BenchResult CanbenchProject::read_reply(ByteView reply) {
  const candid::Values values = candid::decode(reply);
  if (values.empty()) throw Error("the reply holds no measurement");
  BenchResult result{read_measurement(values[0].field("total"))};
  for (const candid::Value& scope : values[0].field("scopes").items())
    result.scopes[scope.field(0U).as_text()] = read_measurement(scope.field(1));
  return result;
}

Principal CanbenchProject::install_afresh(const Options& options, Session& session,
                                          std::optional<Reject>& reject) const {
  const Located place = locate(wasm_path);
  const Module module = Module::from_file(place.path, options.code());
  CanisterOptions settings{.cycles = kBenchmarkCycles};
  if (!environment_path.empty()) settings.environment = read_environment(environment_path);
  const Principal canister = session.subnet.create_canister(settings);
  session.name(place.name, {canister});

  reject = session.install(canister, module, {.arg = init_argument}).reject;
  if (!reject && !stable_memory_path.empty())
    session.subnet.set_stable_memory(canister, bytes_of(read_file(stable_memory_path, kStableFileBytes)));
  return canister;
}

Principal CanbenchProject::upgrade_saved(const Options& options, Session& session) const {
  if (!stable_memory_path.empty())
    warn(fmt::format("{} is not loaded, since --state gives the stable memory", stable_memory_path));
  Options of_module = options;
  of_module.subject = wasm_path;
  const Principal canister = canister_to_upgrade(session, options, {wasm_path});
  if (!environment_path.empty()) {
    for (const EnvironmentVariable& variable : read_environment(environment_path))
      set_variable(session.subnet, canister, variable, true);
  }
  upgrade_to(session, build_for(session, of_module, canister), init_argument);
  return canister;
}

ExitStatus CanbenchProject::run(const Options& options, Session& session, const BenchHook& on_bench) const {
  if (!build_command.empty()) build(build_command);
  std::optional<Reject> reject;
  const Principal canister =
      options.state.empty() ? install_afresh(options, session, reject) : upgrade_saved(options, session);
  const std::optional<Module> module = session.subnet.find_canister(canister).value().module;
  for (const Method& method : module ? module->info().methods : std::vector<Method>()) {
    if (reject || method.kind != Entry::query || !method.name.starts_with(kBenchmarkPrefix)) continue;
    const std::string name = method.name.substr(kBenchmarkPrefix.size());
    if (name.find(options.subject) == std::string::npos) continue;
    on_bench(name, 0, [&] {
      Operation call = Operation::query({canister, method.name, candid::encode({candid::Value()}), options.caller});
      session.finish(call);
      const Response& response = call.response.value();
      reject = response.reject;
      return response;
    });
  }
  if (reject) fmt::print(stderr, "rejected: {}\n", printable(session.reject_text(*reject), "\n"));
  return reject ? kFailure : kSuccess;
}

}  // namespace tally::cli
