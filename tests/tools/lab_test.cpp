// tally lab: what it reports and refuses. Nothing here depends on how long a message takes.
#include <cmath>
#include <random>

#include "tests/tools/command.hpp"
#include "tools/cli/lab/contestant.hpp"
#include "tools/cli/lab/interval.hpp"

namespace tally::test {
namespace {

namespace lab = cli::lab;

class Laboratory : public Workspace {
 public:
  Laboratory() {
    write("subject.wat", R"((module
      (import "ic0" "msg_reply" (func $reply)) (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
      (import "ic0" "performance_counter" (func $counter (param i32) (result i64)))
      (import "ic0" "msg_caller_size" (func $caller_size (result i32)))
      (import "ic0" "msg_arg_data_size" (func $arg_size (result i32)))
      (import "ic0" "canister_self_size" (func $self_size (result i32)))
      (import "ic0" "canister_self_copy" (func $self_copy (param i32 i32 i32)))
      (import "ic0" "call_new" (func $call_new (param i32 i32 i32 i32 i32 i32 i32 i32)))
      (import "ic0" "call_perform" (func $call_perform (result i32)))
      (memory 1) (data (i32.const 100) "poll") (data (i32.const 104) "spin")
      (table 1 funcref) (elem (i32.const 0) $resumed)
      (global $calls (mut i32) (i32.const 0)) (global $init_bytes (mut i32) (i32.const 0))
      (func (export "canister_init") (global.set $init_bytes (call $arg_size)))
      (func $work (param $n i32) (loop (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
      (func $count (result i32) (global.set $calls (i32.add (global.get $calls) (i32.const 1))) (global.get $calls))
      (func $reply_counter (param $type i32) (i64.store (i32.const 0) (call $counter (local.get $type)))
        (call $append (i32.const 0) (i32.const 8)) (call $reply))
      (func $resumed (param i32) (call $reply_counter (i32.const 1)))
      (func $call_self (param $name i32) (call $self_copy (i32.const 200) (i32.const 0) (call $self_size))
        (call $call_new (i32.const 200) (call $self_size) (local.get $name) (i32.const 4)
          (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
        (drop (call $call_perform)))
      (func (export "canister_query sized")
        (call $work (i32.add (call $caller_size) (i32.add (call $arg_size) (global.get $init_bytes)))) (call $reply))
      (func (export "canister_update numbered")
        (i32.store (i32.const 0) (call $count)) (call $append (i32.const 0) (i32.const 4)) (call $reply))
      (func (export "canister_query poll")
        (loop (call $work (i32.const 1000)) (if (i64.lt_u (call $counter (i32.const 0)) (i64.const 50000)) (then (br 1))))
        (call $reply_counter (i32.const 0)))
      (func (export "canister_query spins_unless_counted") (call $work (i32.const 1000))
        (if (i64.lt_u (call $counter (i32.const 0)) (i64.const 2000)) (then (loop (br 0)))) (call $reply))
      (func (export "canister_update awaits") (export "canister_composite_query composite") (call $call_self (i32.const 100)))
      (func (export "canister_update awaits_spin") (call $call_self (i32.const 104)))
      (func (export "canister_update spin") (loop (br 0)))
      (func (export "canister_update traps_later") (if (i32.gt_u (call $count) (i32.const 1)) (then unreachable)) (call $reply))
      (func (export "canister_update spins_later") (if (i32.gt_u (call $count) (i32.const 1)) (then (loop (br 0)))) (call $reply))
      (func (export "canister_update idles_later")
        (if (i32.eq (call $count) (i32.const 1)) (then (call $work (i32.const 1000)))) (call $reply))))");
  }

  /// Checks that `lab` times every row, and counts what `call` does.
  Ran check_like_call(const std::string& arguments, const std::string& flags = "") {
    Ran ran = tally("lab subject.wat " + arguments + " --json --time 200ms " + flags);
    INFO(arguments, ": ", ran.out, ran.err);
    REQUIRE(ran.status == 0);
    const nlohmann::json count = tally("call subject.wat " + arguments + " --json").json()["instructions"];
    const nlohmann::json report = ran.json();
    for (const nlohmann::json& row : report["rows"]) {
      const bool counts = row["name"] != "none" && row["name"] != "control";
      CHECK(row["instructions"] == (counts ? count : nlohmann::json(0)));
      CHECK(row["low"].get<double>() <= row["ratio"].get<double>());
      CHECK(row["ratio"].get<double>() <= row["high"].get<double>());
    }
    return ran;
  }
};

std::string row_names(const nlohmann::json& report) {
  std::string names;
  for (const nlohmann::json& row : report["rows"]) names += row["name"].get<std::string>() + " ";
  return names;
}

TEST_CASE("lab has a row for each mode, and takes a message as call does") {
  Laboratory here;
  const std::string rows = "none control register memory helper interface interpreter ";
  CHECK(row_names(here.check_like_call("sized").json()) == rows);
  const std::string flags = "sized '(\"abc\")' --init-arg '(7)' --caller ryjl3-tyaaa-aaaaa-aaaba-cai --costs unit";
  CHECK(row_names(here.check_like_call(flags, "--reference").json()) == rows + "reference ");
  CHECK_EXIT(here.tally("lab subject.wat sized --time 0.1"), 0, "95% interval");
}

TEST_CASE("lab gives code without a counter the values that counted code read") {
  Laboratory here;
  for (const char* method : {"poll", "spins_unless_counted", "awaits", "composite"}) here.check_like_call(method);
}

TEST_CASE("lab times only calls that are like the first") {
  Laboratory here;
  CHECK(here.check_like_call("numbered --costs unit").err.empty());
  for (const std::string method : {"traps_later", "spins_later", "idles_later"}) {
    const Ran ran = here.check_like_call(method + " --costs unit");
    CHECK(ran.json()["rows"][0]["ratio"] == 1);
  }
}

TEST_CASE("lab refuses a message that is rejected or that only a limit ends") {
  Laboratory here;
  CHECK_EXIT(here.tally("lab echo.wat fail"), 1, "at inner");
  CHECK_EXIT(here.tally("lab subject.wat spin --limit 1000000"), 1, "only the instruction limit ends");
  CHECK_EXIT(here.tally("lab subject.wat awaits_spin --limit 5000000"), 1, "only the instruction limit ends");
  CHECK_EXIT(here.tally("lab subject.wat absent"), 2, "has no method 'absent'");
  for (const std::string time : {"0", "-1", "nan", "soon"})
    CHECK_EXIT(here.tally("lab subject.wat sized --time=" + time), 2, "--time");
}

TEST_CASE("lab ends an endless message when the time is up, and on Ctrl-C") {
  Laboratory here;
  const std::string endless = "lab subject.wat spin --limit 1_000_000_000_000_000 --time ";
  CHECK_EXIT(here.tally(endless + "1ms"), 2, "the time was up");
  CHECK(here.tally(endless + "1h", "timeout --preserve-status -s INT 0.3 ").status == 130);
}

TEST_CASE("a contestant makes the rehearsed calls, and fails on any other count, counter or reply") {
  Laboratory here;
  const AttachedThread attached;
  const auto rehearse = [&](const char* method) {
    cli::Options options;
    options.subject = here.path("subject.wat");
    options.target = method;
    options.costs = Costs::unit;
    return lab::rehearse(cli::Request(options), options, 1e9);
  };
  for (const char* method : {"traps_later", "spins_later", "idles_later"}) {
    const lab::Rehearsal rehearsal = rehearse(method);
    CHECK(rehearsal.diverges);
    CHECK(rehearsal.calls.size() == 1);
  }

  const auto failure_after = [&](auto change) -> std::string {
    lab::Rehearsal rehearsal = rehearse("poll");
    change(rehearsal.calls[0]);
    try {
      lab::Contestant(rehearsal, {"memory", Engine::jit, Metering::in_memory}).take_turn(2);
    } catch (const lab::Failure& failure) {
      return failure.what();
    }
    return "";
  };
  CHECK(failure_after([](lab::RehearsedCall&) {}).empty());
  CHECK_HAS(failure_after([](lab::RehearsedCall& call) { ++call.instructions; }), "'memory' differs from 'register'");
  CHECK_HAS(failure_after([](lab::RehearsedCall& call) { ++call.counters[1]; }), "the counter reads");
  CHECK_HAS(failure_after([](lab::RehearsedCall& call) { call.counters.pop_back(); }), "read more often");
  CHECK_HAS(failure_after([](lab::RehearsedCall& call) { ++call.reply_hash; }), "another reply");
}

TEST_CASE("an interval holds the true value 95 times in 100, with wild samples too") {
  std::mt19937 random(1);
  std::normal_distribution noise(0.0, 0.03);
  for (const bool has_wild_samples : {false, true}) {
    for (const std::size_t size : {2, 4, 9, 15, 40}) {
      constexpr int kRepeats = 2000;
      int hits = 0;
      for (int repeat = 0; repeat < kRepeats; ++repeat) {
        std::vector<double> ratios(size);
        for (double& ratio : ratios)
          ratio = 2 * std::exp(noise(random) * (has_wild_samples && random() % 10 == 0 ? 20 : 1));
        const lab::Interval interval = lab::estimate_ratio(ratios).interval.value();
        hits += interval.low <= 2 && 2 <= interval.high ? 1 : 0;
      }
      INFO(size, " samples");
      CHECK(hits > 0.93 * kRepeats);
      CHECK(hits < 0.98 * kRepeats);
    }
  }
  CHECK(!lab::estimate({3}).interval);
  CHECK(lab::estimate({1, 2, 3, 4, 1000}).value == 3);
}

}  // namespace
}  // namespace tally::test
