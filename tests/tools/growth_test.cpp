// Upgrades as calls like any other, series and their forecasts, and comparisons on a saved state.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>

#include "tests/tools/command.hpp"
#include "tools/cli/bench/trend.hpp"

namespace tally::test {
namespace {

using cli::Shape;

cli::Trend trend_of(int turns, const std::function<double(double)>& cost) {
  cli::Points points;
  for (int turn = 1; turn <= turns; ++turn) points.add(turn, std::llround(cost(turn)));
  return points.trend();
}

/// Whether the forecast is within 5% of the turn at which the cost really is what the limit is set to.
bool foresees(const cli::Trend& trend, const std::function<double(double)>& cost, double turn) {
  const std::optional<std::uint64_t> forecast = trend.last_turn_within(cost(turn));
  return forecast && std::abs(static_cast<double>(*forecast) / turn - 1) < 0.05;
}

TEST_CASE("a series has the shape of its cost, and leads to where that does") {
  const std::vector<std::pair<Shape, std::function<double(double)>>> costs{
      {Shape::linear, [](double n) { return 500'000 + 44'000 * n; }},
      {Shape::linear, [](double n) { return 9'000'000 + 3 * n; }},
      {Shape::linear, [](double n) { return 4e6 * n + 160'000 * std::floor(n / 3); }},
      {Shape::worse, [](double n) { return 500'000 + 900 * n * n; }},
      {Shape::worse, [](double n) { return 500'000 + 90 * (n + 5) * (n + 5) * (n + 5) - 1350 * n * n; }},
      {Shape::worse, [](double n) { return 500'000 + 7000 * n * std::log(10 * n); }}};
  for (const int turns : {8, 30, 1000, 100'000}) {
    for (std::size_t i = 0; i < costs.size(); ++i) {
      INFO(turns, " turns of cost ", i);
      const auto& [shape, cost] = costs[i];
      const cli::Trend trend = trend_of(turns, cost);
      CHECK(trend.shape == shape);
      CHECK(foresees(trend, cost, 200.0 * turns));
    }
    const cli::Trend search = trend_of(turns, [](double n) { return 300'000 + 2000 * std::log2(n); });
    CHECK(search.shape == Shape::logarithmic);
    CHECK(!search.last_turn_within(4e10));
  }
}

TEST_CASE("a first turn that sets things up, and a rare costly one, do not make a cost grow") {
  for (const int turns : {6, 16, 64, 5000}) {
    const cli::Trend trend = trend_of(turns, [](double n) {
      return n == 1 ? 900'000 : 400'000 + (std::has_single_bit(static_cast<unsigned>(n)) && n > 4 ? 9000 * n : 0);
    });
    CHECK(trend.shape == Shape::flat);
    CHECK(!trend.last_turn_within(4e10));
  }
}

TEST_CASE("a few steps of page charges do not hide a scan, and a small rise is called rough") {
  const auto scan = [](int items_a_turn) {
    cli::Instructions points;
    for (std::uint64_t turn = 1; turn <= 12; ++turn) {
      const std::uint64_t pages = 80'000 * (3 + turn * items_a_turn * 8 / 65536);
      points.add(turn, 7 * turn * items_a_turn + pages, pages);
    }
    return points;
  };
  CHECK(foresees(
      scan(6000).trend(), [](double n) { return 6000 * n * (7 + 80'000.0 * 8 / 65536); }, 40'000));
  CHECK(!scan(6000).rests_on_few_pages());
  CHECK(scan(1000).trend().shape == Shape::linear);
  CHECK(scan(100).rests_on_few_pages());
}

TEST_CASE("points that fit no curve give no figure") {
  std::mt19937 random(7);
  for (const int turns : {12, 100, 5000}) {
    INFO(turns);
    CHECK(!trend_of(turns, [&](double) { return 1000 + random() % 1'000'000; }).curve);
    CHECK(!trend_of(turns, [](double n) { return std::fmod(n, 2) == 0 ? 1e5 : 1e6; }).curve);
    CHECK(!trend_of(turns, [&](double n) { return 2 * n <= turns ? 1e5 : 1e6; }).curve);
    CHECK(!trend_of(turns, [&](double n) { return 1e5 * std::pow(2, 20 * n / turns); }).curve);
  }
  CHECK(!trend_of(2, [](double n) { return 1000 * n; }).curve);
}

/// `posts.wat` counts its posts, and its hooks do some work for each. `read` does too, and touches `pages` pages.
class Posts : public Workspace {
 public:
  Posts() { write("posts.wat", module(10)); }

  static std::string module(int reading, int pages = 1, int most_pages = 60'000) {
    return fmt::format(R"((module
      (import "ic0" "msg_reply" (func $reply)) (import "ic0" "stable64_grow" (func $grow (param i64) (result i64)))
      (import "ic0" "stable64_write" (func $write (param i64 i64 i64)))
      (import "ic0" "stable64_read" (func $read (param i64 i64 i64)))
      (memory 8 {2})
      (func $each (param $rounds i32) (local.set 0 (i32.mul (local.get 0) (i32.load (i32.const 0))))
        (loop (if (local.get 0) (then (local.set 0 (i32.sub (local.get 0) (i32.const 1))) (br 1)))))
      (func $touch (local $page i32)
        (loop (drop (i32.load (i32.shl (local.get 0) (i32.const 16))))
          (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {1})))))
      (func $init (export "canister_init") (drop (call $grow (i64.const 1))))
      (func $post (export "canister_update post") (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
        (call $reply))
      (func $hoard (export "canister_update hoard") (drop (memory.grow (i32.const 2))) (call $post))
      (func $list (export "canister_query read") (call $touch) (call $each (i32.const {0})) (call $reply))
      (func $save (export "canister_pre_upgrade") (call $each (i32.const 300))
        (call $write (i64.const 0) (i64.const 0) (i64.const 4)))
      (func $load (export "canister_post_upgrade") (call $read (i64.const 0) (i64.const 0) (i64.const 4))
        (call $each (i32.const 500)))))",
                       reading, pages, most_pages);
  }

  static std::string posting(int posts) {
    return fmt::format("install c posts.wat\nrepeat {}\ncall c post\nend\n", posts);
  }

  nlohmann::json benchmark(const std::string& text, const std::string& flags = "") {
    write("bench.tally", text);
    const Ran ran = tally("bench --persist --json " + flags);
    INFO(ran.err);
    REQUIRE(ran.status == 0);
    return ran.json()["results"][0];
  }
};

TEST_CASE_FIXTURE(Posts, "an upgrade is traced, profiled and benchmarked, with each hook apart") {
  for (const std::string& engine : engine_names()) {
    const std::string flags = "--engine " + engine;
    const Ran profiled = script(posting(0) + "bench b upgrade c\nprofile upgrade c posts.wat", flags + " --json");
    const nlohmann::json report = nlohmann::json::parse(profiled.out.substr(profiled.out.find('\n')));
    REQUIRE(report["messages"].size() == 2);
    CHECK(report["messages"][0]["entry"] == "pre_upgrade");
    CHECK(report["messages"][1]["entry"] == "post_upgrade");
    const std::uint64_t first = report["messages"][0]["instructions"];
    CHECK(report["messages"][1]["limit"] == 300'000'000'000 - first);
    std::uint64_t sum = 0;
    for (const nlohmann::json& line : report["lines"]) sum += line["self"].get<std::uint64_t>();
    CHECK(report["instructions"] == sum);
    CHECK(benchmark(posting(0) + "bench b upgrade c", flags)["now"]["instructions"] == sum);
    const nlohmann::json hook = tally("bench --json").json()["results"][2];
    CHECK((hook["scope"] == "pre_upgrade" && hook["now"]["instructions"] == first));

    const Ran traced = script(posting(0) + "upgrade c", flags + " --trace");
    for (const char* row : {"init c.canister_init\n", "pre_upgrade c.canister_pre_upgrade\n", "post_upgrade c."})
      CHECK_HAS(traced.err, row);
    CHECK_EXIT(script(posting(200) + "profile upgrade c", flags + " --top 1"), 0, "  each\n");
  }
  CHECK_EXIT(script("bench b reinstall nobody"), 2, "there is no canister 'nobody'");
  CHECK_EXIT(script("bench b upgrade"), 2, "the form is: upgrade NAME");
  CHECK(script("install upgrade posts.wat\nprofile $upgrade post\nbench b \"upgrade\" post").status == 0);
}

TEST_CASE_FIXTURE(Posts, "a report gives the share of a limit from one percent on") {
  CHECK(tally("profile posts.wat post --trace").err.find("of its limit") == std::string::npos);
  const Ran ran = tally("profile posts.wat post --trace --limit 640000");
  CHECK_HAS(ran.err, "update posts.post  (25% of its limit)");
  CHECK_HAS(ran.out, "update posts.post used 25% of its limit of 640,000");
}

TEST_CASE_FIXTURE(Posts, "a forecast from small states is where an upgrade really stops fitting") {
  const std::string series = posting(0) + "repeat 8\nrepeat 2\ncall c post\nend\nbench up upgrade c\nend\n";
  for (const std::string& engine : engine_names()) {
    const std::string flags = "--limit 4000000 --engine " + engine;
    const nlohmann::json result = benchmark(series, flags);
    CHECK(result["growth"]["shape"] == "linear");
    CHECK(result["growth"]["turns"] == 8);
    CHECK(result["now"] == benchmark(posting(16) + "bench up upgrade c", flags)["now"]);
    const int posts = 2 * result["growth"]["turns_to_limit"].get<int>();
    CHECK(script(posting(posts) + "upgrade c", flags).status == 0);
    CHECK_EXIT(script(posting(posts + 2) + "upgrade c", flags), 1, "limit");
  }
  write("bench.tally", series);
  CHECK_EXIT(tally("bench"), 0, "it looks linear, at about");
  CHECK_EXIT(tally("bench --format markdown"), 0, "Estimate: it stops fitting its limit at about turn");
}

TEST_CASE_FIXTURE(Posts, "a series that is flat has no forecast, unless it fills the heap") {
  const nlohmann::json flat = benchmark(posting(0) + "repeat 9\nbench b c post\nend")["growth"];
  CHECK(flat == nlohmann::json::parse(
                    R"({"turns": 9, "shape": "flat", "per_turn": 0, "turns_to_limit": null, "turns_to_full_heap": null,
                        "is_rough": false, "first_rejected_turn": null})"));
  CHECK(benchmark(posting(0) + "bench b c post")["growth"].is_null());
  CHECK(benchmark(posting(0) + "repeat 9\nbench b c hoard\nend")["growth"]["turns_to_full_heap"] ==
        (3 * 16384 - 8) / 2);
  CHECK_EXIT(tally("bench"), 0, "it looks flat. Estimate: the heap is full at about turn 25,000");
  write("posts.wat", module(10, 1, 108));
  CHECK(benchmark(posting(0) + "repeat 9\nbench b c hoard\nend")["growth"]["turns_to_full_heap"] == 50);
  write("bench.tally", posting(0) + "bench b c post\nbench b c post");
  CHECK_EXIT(tally("bench"), 2, "there is a benchmark 'b' already");
}

TEST_CASE_FIXTURE(Posts, "a call that is now rejected has regressed, and a series names the turn") {
  const std::string series = posting(0) + "repeat 9\nbench b c hoard\nexpect anything\nend";
  write("posts.wat",
        R"((module (import "ic0" "msg_reply" (func $reply)) (func (export "canister_update hoard") (call $reply))
                          (func (export "canister_update post"))))");
  benchmark(series);
  write("posts.wat",
        R"((module (func (export "canister_update hoard") unreachable) (func (export "canister_update post"))))");
  CHECK_EXIT(tally("bench"), 1, "the call was rejected, and was not before");
  CHECK(benchmark(series)["growth"]["first_rejected_turn"] == 1);
  CHECK_EXIT(tally("bench"), 0, "the call was rejected\n");
}

TEST_CASE_FIXTURE(Posts, "a query is forecast against a query's limit, and the gate compares the last turn") {
  const nlohmann::json growth = benchmark(posting(0) + "repeat 20\ncall c post\nbench b c read\nend")["growth"];
  CHECK(growth["turns_to_limit"].get<double>() ==
        doctest::Approx(5e9 / growth["per_turn"].get<double>()).epsilon(0.001));
  write("posts.wat", module(100));
  CHECK_EXIT(tally("bench"), 1, "in each");
}

TEST_CASE_FIXTURE(Posts, "bench and --against say whose pages grew") {
  benchmark(posting(0) + "bench b c read");
  write("old.wat", module(10));
  write("posts.wat", module(10, 4));
  CHECK_EXIT(tally("bench"), 1, " in touch (240,000 for pages)");
  CHECK(tally("bench --json").json()["results"][0]["grown"][0]["page_instructions"] == 240'000);
  const nlohmann::json change = tally("profile posts.wat read --against old.wat --json").json()["changes"][0];
  CHECK(change["name"] == "touch");
  CHECK(change["page_instructions"].get<int>() - change["page_instructions_before"].get<int>() == 240'000);
}

TEST_CASE_FIXTURE(Posts, "two builds are compared on a saved state, which stays as it is") {
  REQUIRE(script(posting(50), "--state s").status == 0);
  const auto fingerprint = [&] {
    return run_shell("cd " + shell_quoted(path("s")) + " && find . -type f | sort | xargs cksum").output;
  };
  const std::string before = fingerprint();
  write("slow.wat", module(30));
  write("slower.wat", module(40));
  const auto cost_of = [&](const std::string& module) {
    return benchmark(posting(50) + "upgrade c " + module + "\nbench b c read")["now"]["instructions"];
  };
  for (const auto& [words, now, old] : {std::tuple("slow.wat read --against posts.wat", "slow.wat", "posts.wat"),
                                        std::tuple("slower.wat read --against slow.wat", "slower.wat", "slow.wat"),
                                        std::tuple("c read --against slow.wat", "posts.wat", "slow.wat"),
                                        std::tuple("slow.wat read --against c", "slow.wat", "posts.wat")}) {
    const nlohmann::json report = tally(std::string("profile --json --state s ") + words).json();
    CHECK(report["instructions"] == cost_of(now));
    CHECK(report["instructions_before"] == cost_of(old));
  }
  const nlohmann::json slow = cost_of("slow.wat");
  for (const std::string statement : {"install c slow.wat", "upgrade c slow.wat"})
    CHECK(benchmark(statement + "\nbench b c read", "--state s")["now"]["instructions"] == slow);
  CHECK(fingerprint() == before);

  write("posts.wat", module(11));
  write("bench.tally", "bench b c read");
  CHECK_EXIT(tally("bench --state s"), 0, "posts.wat now holds other code");
  CHECK_EXIT(tally("bench --state none"), 2, "there is no state in none");
  write("broken.wat",
        R"((module (func (export "canister_post_upgrade") unreachable) (func (export "canister_query read"))))");
  CHECK_EXIT(tally("profile slow.wat read --state s --against broken.wat"), 2,
             "--against broken.wat: the upgrade of 'c' failed");
  REQUIRE(script("install other echo.wat", "--state s").status == 0);
  CHECK_EXIT(tally("profile slow.wat read --state s --against slower.wat"), 2, "Choose one with --canister-id");
}

}  // namespace
}  // namespace tally::test
