// What the command line does when its output cannot be written, or a signal comes while it works.
#include <filesystem>

#include "tests/tools/child.hpp"
#include "tools/cli/interrupt.hpp"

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

}  // namespace
}  // namespace tally::test
