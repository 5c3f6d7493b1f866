// tally run on a pipe and on a terminal.
#include "tests/tools/child.hpp"
#include "tests/tools/counter.hpp"

namespace tally::test {
namespace {

TEST_CASE_FIXTURE(CounterWorkspace, "standard input runs statement by statement") {
  Child run(*this, "run -", Child::Through::pipes);
  run.type("install c counter.wat\ncall c get\n");
  run.read_until("count = 0");
  run.type("repeat 2\ncall c inc (\n)\nend\n");
  run.read_until("= 2 :");
  run.type("call c fail\n");
  run.read_until("unreachable");
  run.type("expect reject\nnonsense\n");
  CHECK_EXIT(run.wait(), 2, "<stdin>:9:1: there is no statement 'nonsense'");

  write("last.tally", "install c counter.wat\ncall c fail");
  CHECK_EXIT(tally("run <last.tally"), 1, "<stdin>:2:1: rejected");
}

TEST_CASE_FIXTURE(CounterWorkspace, "the prompt completes statements, files, canisters, methods and variables") {
  Child run(*this, "run", Child::Through::terminal);
  run.read_until("tally> ");
  run.enter("ins\tstore counter.w\t");
  CHECK_HAS(run.enter("upd\tst\tg\t"), "count = 0");
  run.enter("caller alice");
  run.enter("start first store who\t");
  run.enter("aw\tf\t");
  CHECK(run.enter("expect ($al\t)") == "tally> ");
  run.type("call store \t");
  run.read_until("arm  fail  get  hang  inc  spin  whoami");
}

TEST_CASE_FIXTURE(CounterWorkspace, "the prompt's history lasts from one session to the next") {
  {
    Child run(*this, "run -", Child::Through::terminal);
    run.read_until("tally> ");
    run.enter("install e echo.wat");
    CHECK_HAS(run.enter("call e untyped (\"é\")"), "(\"é\")");
    CHECK_HAS(run.enter("\x1b[A"), "(\"é\")");
    run.type("\x04");
    CHECK(run.wait().status == 0);
  }
  Child run(*this, "run", Child::Through::terminal);
  run.read_until("tally> ");
  run.enter("\x1b[A\x1b[A");
  CHECK_HAS(run.enter("call e untyped (5)"), "(5 : int)");
}

TEST_CASE_FIXTURE(CounterWorkspace, "at the prompt an error loses nothing") {
  Child run(*this, "run", Child::Through::terminal);
  run.read_until("tally> ");
  run.enter("install c counter.wat");
  run.enter("call c get");
  CHECK_HAS(run.enter("call c nope"), "error: <prompt>:3:8: the canister has no method");
  CHECK_HAS(run.enter("expect (1)"), "expected (1), and got");
  CHECK(run.enter("let n .count") == "tally> ");
  CHECK_HAS(run.enter("call c fail"), "rejected");
  CHECK(run.enter("expect reject") == "tally> ");
  CHECK_HAS(run.enter("install d counter.wat (300)"), "does not fit");
  CHECK(run.enter("create d") == "tally> ");

  CHECK(run.enter("repeat 2") == "  ...> ");
  run.enter("call c inc");
  CHECK_HAS(run.enter("cal c inc"), "there is no statement 'cal'");
  CHECK_HAS(run.enter("end"), "= 2 :");
  const std::string table = run.enter("profile c inc");
  CHECK_HAS(table, "= 3 :");
  CHECK_HAS(table, " add\r\n");
  run.type("\x04");
  CHECK(run.wait().status == 0);
}

TEST_CASE_FIXTURE(CounterWorkspace, "at the prompt Ctrl-C drops the line, or undoes the statement that runs") {
  Child run(*this, "run --limit 99999999999999999", Child::Through::terminal);
  run.read_until("tally> ");
  run.enter("install c counter.wat");
  run.enter("start a c inc");
  run.enter("repeat 5");
  run.type("call c in");
  run.read_until("call c in");
  run.await_idle();
  run.type("\x03");
  run.read_until("tally> ");

  // No shell is there to resume it, so the kernel does not stop it, and Ctrl-Z only ends the read.
  run.await_idle();
  run.type("\x1a");
  run.read_until("tally> ");

  for (int round = 0; round < 2; ++round) {
    run.type("call c hang\n");
    run.read_until("spinning");
    run.type("\x03");
    run.read_until("interrupted");
    run.read_until("tally> ");
    CHECK_HAS(run.enter("call c get"), "count = 0");
  }
  CHECK_HAS(run.enter("await a"), "= 1 :");

  run.type("repeat 999999999999\ncall c get\nend\n");
  run.read_until("count = 1");
  run.type("\x03");
  run.read_until("tally> ");
  CHECK_HAS(run.enter("call c inc"), "= 2 :");
}

}  // namespace
}  // namespace tally::test
