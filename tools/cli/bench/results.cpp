#include "tools/cli/bench/results.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/project/files.hpp"
#include "vm/support/file.hpp"

namespace tally::cli {
namespace {

std::string functions_path(const std::string& path) {
  return std::filesystem::path(path).replace_extension(".functions.yml");
}

YAML::Node map_at(const YAML::Node& parent, const std::string& key) {
  YAML::Node node = child(parent, key);
  if (node && !node.IsMap()) throw YAML::Exception(node.Mark(), key + " must be a map");
  return node;
}

Measurement read_measurement(const YAML::Node& node) {
  Measurement measurement{};
  for (std::size_t i = 0; i < kMetrics.size(); ++i) {
    if (const YAML::Node value = child(node, kMetrics[i])) measurement[i] = value.as<std::uint64_t>();
  }
  return measurement;
}

void write_measurement(YAML::Emitter& out, const std::string& key, const Measurement& measurement) {
  out << key << YAML::BeginMap;
  for (std::size_t i = 0; i < kMetrics.size(); ++i) out << kMetrics[i] << measurement[i];
  out << YAML::EndMap;
}

Functions read_functions(const YAML::Node& node) {
  Functions functions;
  for (const auto& function : node) functions[function.first.as<std::string>()] = function.second.as<std::uint64_t>();
  return functions;
}

std::set<std::string> read_names(const YAML::Node& parent, const std::string& key) {
  const auto names = child(parent, key).as<std::vector<std::string>>(std::vector<std::string>());
  return {names.begin(), names.end()};
}

/// What a benchmark has in the file of functions.
void read_details(const YAML::Node& node, BenchResult& result) {
  // canbench may have saved newer results since.
  if (child(node, "instructions").as<std::uint64_t>(0) != result.total[kInstructions]) return;
  result.functions = read_functions(map_at(node, "functions"));
  if (const YAML::Node collection = child(node, "collection")) result.collection = collection.as<std::uint64_t>();
  result.is_rejected = child(node, "rejected").as<bool>(false);
  if (const YAML::Node pages = map_at(node, "pages")) result.pages = read_functions(pages);
}

template <typename Read>
void read_if_present(const std::string& path, Read read) try {
  if (std::filesystem::exists(path)) read(read_yaml(path));
} catch (const YAML::Exception& error) {
  throw Error(fmt::format("{}:{}:{}: these are not benchmark results: {}", path, error.mark.line + 1,
                          error.mark.column + 1, error.msg));
}

}  // namespace

Results Results::load(const std::string& path) {
  Results results;
  read_if_present(path, [&](const YAML::Node& file) {
    if (!file.IsNull() && (!file.IsMap() || !file["benches"]))
      throw YAML::Exception(file.Mark(), "the key 'benches' is missing");
    results.version = child(file, "version").as<std::string>(results.version);
    results.exists = !file.IsNull();
    if (const YAML::Node model = child(file, "cost_model")) {
      if (!model.IsScalar()) throw YAML::Exception(model.Mark(), "cost_model must be a name");
      results.costs = model.Scalar();
    }
    for (const auto& canister : map_at(file, "canisters")) {
      results.canisters[canister.first.as<std::string>()] = {read_names(canister.second, "files"),
                                                             read_names(canister.second, "methods")};
    }
    for (const auto& bench : map_at(file, "benches")) {
      BenchResult& result = results.benches[bench.first.as<std::string>()];
      result.total = read_measurement(map_at(bench.second, "total"));
      if (const YAML::Node cycles = child(bench.second, "cycles")) result.median_cycles = cycles.as<std::uint64_t>();
      for (const auto& scope : map_at(bench.second, "scopes"))
        result.scopes[scope.first.as<std::string>()] = read_measurement(scope.second);
    }
  });
  read_if_present(functions_path(path), [&](const YAML::Node& file) {
    if (!file.IsMap()) return;
    // Looking each benchmark up in the file would take quadratic time, since yaml-cpp searches a map key by key.
    for (const auto& bench : file) {
      const auto found = results.benches.find(bench.first.Scalar());
      if (found != results.benches.end()) read_details(bench.second, found->second);
    }
  });
  return results;
}

void Results::save(const std::string& path) const {
  YAML::Emitter out;
  YAML::Emitter functions;
  out << YAML::BeginMap << "benches" << YAML::BeginMap;
  functions << YAML::BeginMap;
  for (const auto& [name, result] : benches) {
    out << name << YAML::BeginMap;
    write_measurement(out, "total", result.total);
    out << "scopes" << (result.scopes.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& [scope, measurement] : result.scopes) write_measurement(out, scope, measurement);
    out << YAML::EndMap;
    if (result.median_cycles) out << "cycles" << fmt::format("{}", *result.median_cycles);
    out << YAML::EndMap;
    functions << name << YAML::BeginMap << "instructions" << result.total[kInstructions] << "functions"
              << result.functions;
    if (result.pages) functions << "pages" << *result.pages;
    if (result.is_rejected) functions << "rejected" << true;
    if (result.collection) functions << "collection" << *result.collection;
    functions << YAML::EndMap;
  }
  out << YAML::EndMap;
  if (!canisters.empty()) {
    out << "canisters" << YAML::BeginMap;
    for (const auto& [name, canister] : canisters)
      out << name << YAML::BeginMap << "files" << canister.files << "methods" << canister.methods << YAML::EndMap;
    out << YAML::EndMap;
  }
  out << "version" << version << "cost_model" << costs << YAML::EndMap;
  functions << YAML::EndMap;
  const HeldSignals held;
  write_file(functions_path(path), std::string(functions.c_str()) + "\n");
  write_file(path, std::string(out.c_str()) + "\n");
}

}  // namespace tally::cli
