#include "tools/cli/suite/calls.hpp"

#include <fmt/core.h>

#include <fstream>

#include "runtime/json/reader.hpp"

namespace tally::cli {
namespace {

using json::Json;
using json::text_member;

/// Rows and call contexts have their numbers within one journal.
class JournalReader {
 public:
  explicit JournalReader(SuiteCalls& all) : all_(all) {}

  void read(const Json& line) {
    if (line.is_array()) return read_execution(line);
    const std::string label = text_member(line, "canister");
    if (line.contains("method")) {
      rows_.push_back(&all_.canisters.at(label).calls[text_member(line, "method")]);
      all_.costs.insert(costs_named(text_member(line, "costs")));
    } else {
      all_.canisters.try_emplace(label, SuiteCanister{line.at("name"), line.at("hash"), line.at("bytes"),
                                                      line.at("module"), line.at("methods")});
    }
  }

 private:
  struct Place {
    std::vector<SuiteCall>* row = nullptr;
    std::size_t position = 0;
  };

  void read_execution(const Json& line) {
    const auto [row, instance, context, instructions, cycles, heap, stable] =
        line.get<std::tuple<std::int64_t, std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t,
                            std::uint64_t>>();
    const auto awaiting = row < 0 ? contexts_.find({instance, context}) : contexts_.end();
    // A callback begins a call too, if it was awaited in a state folder that the instance has resumed.
    const Place place = awaiting != contexts_.end() ? awaiting->second : begin_call(row < 0 ? -1 - row : row);
    if (context != 0) contexts_[{instance, context}] = place;
    SuiteCall& call = (*place.row)[place.position];
    call.instructions += instructions;
    call.cycles += cycles;
    call.heap_growth_bytes += heap;
    call.stable_growth_bytes += stable;
  }

  Place begin_call(std::size_t row) {
    rows_.at(row)->emplace_back();
    return {rows_[row], rows_[row]->size() - 1};
  }

  SuiteCalls& all_;
  std::vector<std::vector<SuiteCall>*> rows_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Place> contexts_;
};

}  // namespace

void SuiteCalls::add_journal(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw Error(fmt::format("cannot read {}", path.string()));
  JournalReader reader(*this);
  std::size_t number = 1;
  // A server that was killed as it wrote leaves a last line with no end. Nobody had an answer to that request.
  for (std::string line; std::getline(file, line) && !file.eof(); ++number) {
    try {
      reader.read(Json::parse(line));
    } catch (const std::exception& error) {
      throw Error(fmt::format("{}:{}: a server's journal is damaged: {}", path.string(), number, error.what()));
    }
  }
  for (auto& [label, canister] : canisters)
    std::erase_if(canister.calls, [](const auto& row) { return row.second.empty(); });
}

}  // namespace tally::cli
