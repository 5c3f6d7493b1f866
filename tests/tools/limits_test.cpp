// The command line's limits, at the last legal value and the first illegal one. The numbers are those of
// docs/limits.md.
#include <fmt/core.h>

#include "tests/tools/child.hpp"
#include "tools/cli/script/duration.hpp"
#include "vm/module/source.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

struct ChainWorkspace : Workspace {
  /// Writes `c.wat`, whose method `go` has so many messages run, its own included. The first prints so many bytes.
  void write_chain(std::size_t messages, std::size_t printed_bytes = 0) {
    // The callee does not exist, so each call runs only its callback.
    write("c.wat", fmt::format(R"((module
      (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
      (import "ic0" "call_perform" (func $perform (result i32))) (import "ic0" "msg_reply" (func $reply))
      (import "ic0" "debug_print" (func $print (param i32 i32))) (memory 1) (table funcref (elem $next))
      (global $messages (mut i32) (i32.const 0))
      (func $next (param i32)
        (global.set $messages (i32.sub (global.get $messages) (i32.const 1)))
        (if (i32.eqz (global.get $messages)) (then (return (call $reply))))
        (call $new (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
        (drop (call $perform)))
      (func $print_all (param $bytes i32)
        (memory.fill (i32.const 0) (i32.const 0x61) (i32.const 30000))
        (loop (if (i32.gt_u (local.get $bytes) (i32.const 30000)) (then (call $print (i32.const 0) (i32.const 30000))
          (local.set $bytes (i32.sub (local.get $bytes) (i32.const 30000))) (br 1))))
        (call $print (i32.const 0) (local.get $bytes)))
      (func (export "canister_update go")
        (if (i32.const {1}) (then (call $print_all (i32.const {1}))))
        (global.set $messages (i32.const {0})) (call $next (i32.const 0)))))",
                               messages, printed_bytes));
    write("c.did", "service : { go : () -> () }");
  }
};

TEST_CASE_FIXTURE(ChainWorkspace, "limit: one tree of a trace has 50,000 messages") {
  const auto trees = [&](std::size_t messages) {
    write_chain(messages);
    const Ran ran = tally("call c.wat go --trace");
    CHECK(count_of(fmt::format(" in {} messages", with_separators(messages)), ran.err) == 1);
    return count_of("counter 0", ran.err);
  };
  CHECK(trees(50'000) == 1);
  CHECK(trees(50'001) == 2);
}

TEST_CASE_FIXTURE(ChainWorkspace, "limit: --json needs a temporary file once a call's messages fill 8 MiB") {
  const auto call = [&](std::size_t printed_bytes) {
    write_chain(2, printed_bytes);
    return tally("call c.wat go --json", "TMPDIR=missing ");
  };
  // So near the limit, the list is a byte longer for each further byte that is printed.
  constexpr std::size_t kNear = 8'380'000;
  const std::string json = call(kNear).out;
  const std::size_t listed = json.rfind(R"(, {"canister")") - json.find('[', json.find(R"("messages")"));
  const std::size_t filling = kNear + (8 << 20) - listed;
  CHECK(call(filling - 1).status == 0);
  const Ran full = call(filling);
  CHECK(full.status == 2);
  CHECK(count_of("cannot keep the messages for --json", full.err) == 1);
}

TEST_CASE_FIXTURE(Workspace, "limit: a script has 100,000 calls started and not awaited") {
  // The counter starts at 0, so the message also shows that all the earlier ones were taken.
  CHECK_EXIT(script("install e echo.wat\nrepeat 100001\nstart a$i e untyped\nend"), 2,
             "with $i = 100000: 100,000 calls have been started and not yet awaited");
}

TEST_CASE_FIXTURE(Workspace, "limit: expect no trap tells 1,000 different traps apart, and does not pass after more") {
  write("t.wat", R"((module (import "ic0" "msg_arg_data_size" (func $size (result i32)))
    (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32))) (import "ic0" "trap" (func $trap (param i32 i32)))
    (memory 1) (func (export "canister_update say") (call $copy (i32.const 0) (i32.const 0) (call $size))
      (call $trap (i32.const 8) (i32.sub (call $size) (i32.const 8))))))");
  const auto after_traps = [&](int traps, int sought) {
    std::string text = "install t t.wat\n";
    for (int trap = 0; trap < traps; ++trap) text += fmt::format("call t say (\"<{}>\")\nexpect anything\n", trap);
    return script(text + fmt::format("expect no trap \"<{}>\"\n", sought));
  };
  CHECK(after_traps(1000, 5000).status == 0);
  CHECK_EXIT(after_traps(1001, 0), 1, "expected no trap, and there was one in t.say");
  CHECK_EXIT(after_traps(1002, 1001), 2, "more than 1000 different traps");
}

TEST_CASE("limit: a duration has 64 bits of nanoseconds") {
  CHECK(cli::parse_duration("18446744073709551615ns") == ~std::uint64_t{0});
  CHECK_REFUSED(cli::parse_duration("18446744073709551616ns"), "longer than 584 years");
  CHECK_REFUSED(cli::parse_duration("18446744073709551615ns1ns"), "longer than 584 years");
}

TEST_CASE_FIXTURE(Workspace, "limit: the prompt's history has 1,000 lines") {
  const auto keeps_oldest = [&](int lines) {
    // This is libedit's format.
    std::string history = "_HiStOrY_V2_\n#oldest\n";
    for (int line = 2; line < lines; ++line) history += fmt::format("#{}\n", line);
    const std::string file = write(".local/state/tally/history", history);
    Child run(*this, "run", Child::Through::terminal);
    run.read_until("tally> ");
    run.enter("#newest");
    CHECK(count_of("#newest", read_text(file)) == 1);
    return count_of("#oldest", read_text(file)) == 1;
  };
  CHECK(keeps_oldest(1'000));
  CHECK(!keeps_oldest(1'001));
}

TEST_CASE_FIXTURE(Workspace, "limit: a snapshot folder's metadata.json has 1 MiB") {
  const Bytes module = vm::parse_wat("(module (memory 1))");
  write("shot/wasm_module.bin", text_of(module));
  write("shot/wasm_memory.bin", std::string(65'536, '\0'));
  const auto install_with = [&](std::size_t bytes) {
    std::string metadata = fmt::format(R"({{"wasm_module_size": {}, "wasm_memory_size": 65536, "stable_memory_size": 0,
      "globals": [], "certified_data": [], "wasm_chunk_store": []}})",
                                       module.size());
    metadata.resize(bytes, ' ');
    write("shot/metadata.json", metadata);
    return script("install s shot");
  };
  CHECK_EXIT(install_with(1 << 20), 0, "");
  CHECK_EXIT(install_with((1 << 20) + 1), 2, "metadata.json has more than 1048576 bytes");
}

TEST_CASE_FIXTURE(Workspace, "limit: explore shows the last 200 lines of a failing order") {
  // Each `caller` is told in one line.
  const auto explore = [&](std::size_t statements, const std::string& flags) {
    write("test.tally", "install e echo.wat\nstart a e untyped\nstart b e untyped\n" +
                            repeated("caller alice\n", statements) + "await a\nexpect reject\n");
    return tally("explore test.tally " + flags);
  };
  const std::size_t others = explore(0, "--json").json()["steps"].size();
  CHECK(explore(200 - others, "--json").json()["steps"].size() == 200);
  CHECK(count_of("earlier line", explore(200 - others, "").out) == 0);
  CHECK_EXIT(explore(201 - others, ""), 1, "(1 earlier line)");
}

TEST_CASE_FIXTURE(ChainWorkspace, "limit: fuzz follows a call for 10,000 messages") {
  const auto fuzz = [&](std::size_t messages) {
    write_chain(messages);
    write("kept/go.tally", "call c go\n");
    return tally("fuzz c.wat --seed 1 --runs 1 --corpus kept");
  };
  CHECK_EXIT(fuzz(10'000), 0, "0 findings");
  CHECK_EXIT(fuzz(10'001), 3, "too many instructions or messages, in go");
}

TEST_CASE_FIXTURE(Workspace, "limit: a file of fuzz's corpus has its actions, durations, arguments and callers") {
  write("c.wat",
        R"((module (import "ic0" "msg_reply" (func $reply)) (func (export "canister_update go") (call $reply))))");
  write("c.did", "service : { go : (text) -> () }");
  // The anonymous principal installs the canister, and so is the first caller.
  write(
      "setup.tally", "install c c.wat\n" + [] {
        std::string users;
        for (int user = 2; user <= 9; ++user) users += fmt::format("caller user{}\n", user);
        return users;
      }());
  const auto check = [&](const std::string& legal, const std::string& illegal, const std::string& cause) {
    write("kept/a.tally", legal);
    write("kept/b.tally", illegal);
    const Ran ran = tally("fuzz c --setup setup.tally --seed 1 --runs 1 --corpus kept");
    CHECK_EXIT(ran, 0, "1 file of the corpus cannot be used, such as kept/b.tally");
    CHECK_HAS(ran.err, cause);
  };
  check(repeated("advance 1s\n", 97), repeated("advance 1s\n", 98), "too many statements");
  check("advance 366d", "advance 366d1s", "a year at most");
  // Nine bytes of the argument come before the text.
  const auto call_of = [](std::size_t bytes) { return fmt::format("call c go (\"{}\")", std::string(bytes - 9, 'a')); };
  check(call_of(16 << 10), call_of((16 << 10) + 1), "the arguments are too large");
  check("caller user8", "caller user9", "there is no caller 'user9'");
}

}  // namespace
}  // namespace tally::test
