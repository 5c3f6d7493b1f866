// Measures the calls that are benchmarks.
#pragma once

#include "tools/cli/bench/results.hpp"
#include "tools/cli/session/session.hpp"

namespace tally::cli {

class Benchmarks {
 public:
  /// A canbench benchmark `measures_itself`, and replies with that.
  Benchmarks(Session& session, bool measures_itself) : session_(session), measures_itself_(measures_itself) {}

  /// Measures one call, across its awaits and callees. Under the same name and offset again, it is the next turn of a
  /// series. Throws Error if the name is another statement's.
  void measure(const std::string& name, std::size_t offset, const std::function<Response()>& call);
  /// Of each benchmark's last turn.
  Results take_results();

 private:
  struct Benchmark {
    std::size_t offset = 0;
    Series series{};
    BenchResult result{};
    /// Summing by function takes longer than a short call, so a series leaves it until it knows its last turn.
    std::optional<Profile> unsummed{};

    void sum_functions();
  };

  Session& session_;
  bool measures_itself_;
  std::map<std::string, Benchmark> benchmarks_;
};

}  // namespace tally::cli
