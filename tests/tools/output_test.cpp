// What the command line does when its output cannot be written, or a signal comes while it works.
#include <filesystem>

#include "tests/tools/child.hpp"
#include "tools/cli/console/interrupt.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE_FIXTURE(Workspace, "a full standard output exits with 2, and says why") {
  write("test.tally", "install e echo.wat\nbench b e untyped (1)\ncall e untyped (1)\n");
  for (const std::string command :
       {"call echo.wat untyped", "run test.tally", "run test.tally --json", "profile echo.wat untyped",
        "inspect echo.wat", "bench --script test.tally", "explore test.tally", "--help"}) {
    INFO(command);
    CHECK_EXIT(tally(command + " >/dev/full"), 2, "No space left on device");
  }
}

TEST_CASE_FIXTURE(Workspace, "a path that cannot be written is found before anything runs") {
  write("file", "");
  write("folder.html/inside", "");
  for (const auto& [path, cause] : {std::pair{"missing/p.html", "No such file"},
                                    {"file/p.html", "Not a directory"},
                                    {"folder.html", "it is a folder"}}) {
    const Ran ran = tally(std::string("call echo.wat untyped --profile ") + path);
    CHECK_EXIT(ran, 2, std::string("cannot write ") + path + ": " + cause);
    CHECK(ran.out.empty());
  }
}

TEST_CASE_FIXTURE(Workspace, "a profile that fails late does not cost the later ones") {
  fs::create_symlink("/dev/full", path("full.folded"));
  CHECK_EXIT(tally("call echo.wat untyped --profile full.folded --profile later.folded"), 2,
             "cannot write full.folded");
  CHECK_HAS(read_text(path("later.folded")), "untyped");
}

TEST_CASE_FIXTURE(Workspace, "Ctrl-C between two statements saves the profile") {
  Child child(*this, "run - --profile p.folded", Child::Through::pipes);
  child.type("install e echo.wat\ncall e untyped (7)\n");
  child.read_until("7");
  child.await_idle();
  child.send(SIGINT);
  CHECK_EXIT(child.wait(), 130, "interrupted");
  CHECK_HAS(read_text(path("p.folded")), "untyped");
}

TEST_CASE("a held signal comes when the files have been written") {
  static volatile std::sig_atomic_t arrivals = 0;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    arrivals = 0;
    const auto before = std::signal(signal, [](int) { arrivals = arrivals + 1; });
    {
      const cli::HeldSignals held;
      std::raise(signal);
      CHECK(arrivals == 0);
    }
    CHECK(arrivals == 1);
    std::signal(signal, before);
  }
}

TEST_CASE_FIXTURE(Workspace, "a file that is too large is refused unread") {
  fs::resize_file(write("large.bin", ""), (std::uintmax_t{4} << 30) + 1);
  write("test.tally", "install e echo.wat\nstable e large.bin\n");
  CHECK_EXIT(tally("run test.tally", with_data_limit(500'000)), 2, "large.bin has more than 4294967296 bytes");
}

TEST_CASE_FIXTURE(Workspace, "a trace and the JSON have every message of a long call, within a little memory") {
  // The call makes 60,000 more, one after another, and each has a callback.
  write("chain.wat", R"((module
    (import "ic0" "canister_self_size" (func $size (result i32)))
    (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32)))
    (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
    (import "ic0" "call_perform" (func $perform (result i32))) (import "ic0" "msg_reply" (func $reply))
    (memory 1) (data (i32.const 0) "leaf") (table funcref (elem $next)) (global $left (mut i32) (i32.const 60000))
    (func (export "canister_update leaf") (call $reply))
    (func $next (param i32)
      (if (i32.eqz (global.get $left)) (then (return (call $reply))))
      (global.set $left (i32.sub (global.get $left) (i32.const 1)))
      (call $self (i32.const 8) (i32.const 0) (call $size))
      (call $new (i32.const 8) (call $size) (i32.const 0) (i32.const 4) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
      (drop (call $perform)))
    (func (export "canister_update go") (call $next (i32.const 0)))))");
  const auto occurrences = [](std::string_view text, std::string_view part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
    return count;
  };
  const Ran ran = tally("call chain.wat go --json --trace", with_data_limit(100'000));
  REQUIRE(ran.status == 0);
  CHECK(nlohmann::json::accept(ran.out));
  CHECK(occurrences(ran.out, R"("method": "leaf")") == 60'000);
  CHECK(occurrences(ran.out, R"("entry": "reply_callback")") == 60'000);
  CHECK(occurrences(ran.err, "update chain.leaf\n") == 60'000);
  CHECK(occurrences(ran.err, " instructions in 120,001 messages") == 1);
  CHECK_EXIT(tally("call chain.wat go --json", "TMPDIR=missing "), 2, "cannot keep the messages for --json in missing");
}

}  // namespace
}  // namespace tally::test
