// Which cost model tally bench counts by, and what becomes of results that were saved under another.
#include <fmt/core.h>

#include <filesystem>
#include <regex>

#include "tests/tools/command.hpp"

namespace tally::test {
namespace {

/// With the script, the canister and the results that the first release wrote.
class ReleasedBaseline : public Workspace {
 public:
  ReleasedBaseline() { std::filesystem::copy(source_path("tests/tools/released"), path()); }

  [[nodiscard]] std::string results() const { return read_text(path("bench_results.yml")); }
  /// Puts `line` in place of the one that names the model.
  void rename_model(const std::string& line) {
    const std::string text = results();
    write("bench_results.yml", text.substr(0, text.find("cost_model")) + line);
  }
};

TEST_CASE_FIXTURE(ReleasedBaseline, "results that the first release wrote pass unchanged, and are written alike") {
  for (const std::string& engine : engine_names()) {
    const Ran ran = tally("bench --noise-threshold 0 --json --engine " + engine);
    CHECK_EXIT(ran, 0, "note: counting by ic-2025, the model of bench_results.yml. Today's network counts by ic-2026");
    const nlohmann::json report = ran.json();
    CHECK(report["costs"] == "ic-2025");
    CHECK(report["results"].size() == 5);
    for (const nlohmann::json& row : report["results"]) CHECK(row["now"] == row["before"]);
  }
  for (const std::string filter : {"", "draft"}) {
    CHECK_EXIT(tally("bench --persist " + filter), 0, "unchanged (ic-2025)");
    const std::regex later_key("  pages:\n(    .*\n)*(  (rejected|collection): .*\n)*");
    for (const std::string file : {"bench_results.yml", "bench_results.functions.yml"})
      CHECK(std::regex_replace(read_text(path(file)), later_key, "") ==
            read_text(source_path("tests/tools/released/" + file)));
  }
}

TEST_CASE_FIXTURE(ReleasedBaseline, "results move to another model only on request, and only all at once") {
  const std::string before = results();
  CHECK_EXIT(tally("bench --costs ic-2026"), 2, "bench_results.yml was counted by ic-2025, not ic-2026");
  CHECK_EXIT(tally("bench draft --costs ic-2026 --persist"), 2, "no filter");
  CHECK(results() == before);
  CHECK_EXIT(tally("bench --costs ic-2026 --persist"), 0, "5 new, 0 unchanged (ic-2026)");
  const Ran moved = tally("bench --noise-threshold 0");
  CHECK_EXIT(moved, 0, "5 unchanged (ic-2026)");
  CHECK(moved.err.find("note:") == std::string::npos);
}

TEST_CASE_FIXTURE(ReleasedBaseline, "results that name no model are canbench's, and so ic-2025's") {
  rename_model("");
  const std::string before = results();
  CHECK_EXIT(tally("bench --noise-threshold 0"), 0, "counting by ic-2025, as canbench did for bench_results.yml");
  CHECK_EXIT(tally("bench --costs ic-2026"), 1, "does not name its cost model, and is compared as ic-2026");
  CHECK_EXIT(tally("bench draft --costs ic-2026 --persist"), 2, "was counted by ic-2025");
  CHECK(results() == before);
  CHECK_EXIT(tally("bench draft --persist"), 0, "1 unchanged (ic-2025)");
  CHECK(results() == before + "cost_model: ic-2025\n");
}

TEST_CASE_FIXTURE(ReleasedBaseline, "results of an unknown model are kept until they are replaced on request") {
  rename_model("cost_model: ic-2031\n");
  const std::string before = results();
  CHECK_EXIT(tally("bench"), 2, "bench_results.yml: there is no cost model 'ic-2031'");
  CHECK_EXIT(tally("bench --persist"), 2, "--costs ic-2026 --persist");
  CHECK_EXIT(tally("bench --costs ic-2026"), 2, "was counted by ic-2031");
  CHECK(results() == before);
  CHECK_EXIT(tally("bench --costs ic-2026 --persist"), 0, "5 new");
  rename_model("cost_model: [ic-2025]\n");
  CHECK_EXIT(tally("bench"), 2, "cost_model must be a name");
  write("bench_results.yml", "");
  CHECK_EXIT(tally("bench"), 1, "5 new, 0 unchanged (ic-2026)");
}

/// A canbench project whose benchmarks all reply with one measurement.
class Suite : public Workspace {
 public:
  explicit Suite(int benchmarks = 1) {
    const std::string reply =
        tally(
            "call echo.wat untyped --json '(record { total = record { instructions = 7 : nat64 }; scopes = vec {} })'")
            .json()["reply_hex"];
    std::string data;
    for (std::size_t i = 0; i < reply.size(); i += 2) data += "\\" + reply.substr(i, 2);
    std::string exports;
    for (int i = 0; i < benchmarks; ++i)
      exports += fmt::format(R"((export "canister_query __canbench__insert_blob_{:04}"))", i);
    write("suite.wat", fmt::format(R"((module (import "ic0" "msg_reply" (func $reply))
      (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (memory 1) (data (i32.const 0) "{}")
      (func {} (call $append (i32.const 0) (i32.const {})) (call $reply))))",
                                   data, exports, reply.size() / 2));
    write("canbench.yml", "wasm_path: suite.wat\n");
  }
};

TEST_CASE_FIXTURE(Suite, "a fresh canbench project counts by today's model, and is told how to share its file") {
  CHECK_EXIT(tally("bench"), 1, "1 new, 0 unchanged (ic-2026)");
  CHECK_EXIT(tally("bench --persist"), 0, "To share the file with it, save with --costs ic-2025");
  CHECK(tally("bench --persist --costs ic-2025").err == "saved canbench_results.yml\n");
  CHECK_EXIT(tally("bench"), 0, "1 unchanged (ic-2025)");
}

TEST_CASE(
    "a canbench project may have more methods, with longer names, than the network allows, and a script may not") {
  Suite suite(1001);
  CHECK_EXIT(suite.tally("bench blob_100"), 1, "1 new");
  suite.write("a.tally", "install s suite.wat\nbench last s __canbench__insert_blob_1000\n");
  CHECK_EXIT(suite.tally("bench --script a.tally"), 2, "1001 exported methods");
  CHECK_EXIT(suite.tally("run a.tally"), 2, "1001 exported methods");
  CHECK_EXIT(suite.tally("inspect suite.wat"), 2, "1001 exported methods");
}

TEST_CASE_FIXTURE(ReleasedBaseline, "results that release 0.1.0 saved under ic-2026 pass") {
  std::filesystem::copy(source_path("tests/tools/released/ic-2026"), path(),
                        std::filesystem::copy_options::recursive | std::filesystem::copy_options::overwrite_existing);
  CHECK_EXIT(tally("bench"), 0, "0 regressed, 0 improved, 0 new, 5 unchanged (ic-2026)");
}

TEST_CASE_FIXTURE(Workspace, "bench prints its results and then fails, if it has nothing to compare them with") {
  const auto list = [&](std::initializer_list<const char*> names) {
    std::string text = "install e echo.wat\n";
    for (const char* name : names) text += fmt::format("bench {} e untyped\n", name);
    write("bench.tally", text);
  };
  list({"get_a", "get_b", "put"});
  for (const char* file : {"missing", "", "benches: {}\nversion: 0.2.0\ncost_model: ic-2026\n"}) {
    if (std::string_view(file) != "missing") write("bench_results.yml", file);
    const Ran ran = tally("bench");
    CHECK_EXIT(ran, 1, "no baseline in bench_results.yml. Save one with --persist");
    CHECK_HAS(ran.out, "3 new");
  }
  REQUIRE(tally("bench --persist").status == 0);

  list({"get_a", "get_b", "put", "added"});
  CHECK_EXIT(tally("bench"), 0, "1 new, 3 unchanged (");
  CHECK_EXIT(tally("bench added"), 0, "1 new");

  list({"get_a", "get_renamed", "put"});
  CHECK_EXIT(tally("bench"), 1, "'get_b' is saved in bench_results.yml, and is gone");
  CHECK_EXIT(tally("bench get --format markdown"), 1, "1 new, 1 unchanged, 1 gone");
  CHECK(tally("bench --json").json()["gone"] == nlohmann::json{"get_b"});
  CHECK_EXIT(tally("bench put"), 0, "1 unchanged (");
  REQUIRE(tally("bench get --persist").status == 0);
  CHECK_EXIT(tally("bench"), 0, "0 new, 3 unchanged (");
}

TEST_CASE_FIXTURE(Workspace, "a rise of exactly the threshold is noise") {
  write("bench.tally", "install e echo.wat\nbench b e untyped\n");
  const auto now = tally("bench --json").json()["results"][0]["now"]["instructions"].get<std::uint64_t>();
  write("bench_results.yml", "benches: {b: {total: {instructions: 1}}}\nversion: 0.2.0\ncost_model: ic-2026\n");
  const std::uint64_t percent = (now - 1) * 100;
  CHECK_EXIT(tally(fmt::format("bench --noise-threshold {}", percent)), 0, "within noise");
  CHECK_EXIT(tally(fmt::format("bench --noise-threshold {}.99", percent - 1)), 1, "1 regressed");
}

}  // namespace
}  // namespace tally::test
