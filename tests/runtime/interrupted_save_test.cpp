// A save that is killed, or that finds the disk full, at each of its system calls in turn.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/runtime/filled.hpp"

namespace tally::test {

// The linker sends the library's calls to the wrappers.
ssize_t real_pwrite(int, const void*, size_t, off_t) asm("__real_pwrite");
int real_fsync(int) asm("__real_fsync");
int real_renameat(int, const char*, int, const char*) asm("__real_renameat");
int real_unlinkat(int, const char*, int) asm("__real_unlinkat");
ssize_t wrapped_pwrite(int file, const void* bytes, size_t size, off_t offset) asm("__wrap_pwrite");
int wrapped_fsync(int file) asm("__wrap_fsync");
int wrapped_renameat(int from_folder, const char* from, int to_folder, const char* to) asm("__wrap_renameat");
int wrapped_unlinkat(int folder, const char* name, int flags) asm("__wrap_unlinkat");

namespace {

/// A full disk still takes bytes in place of others, after the call that fails first. A dead one takes nothing.
enum class Mishap : u8 { none, kill, full_disk, dead_disk };
Mishap mishap = Mishap::none;
int calls_left = 0;

/// Gives whether the disk is full.
bool suffer() {
  if (mishap == Mishap::none || --calls_left >= 0) return false;
  if (mishap == Mishap::kill) kill(getpid(), SIGKILL);
  errno = ENOSPC;
  return true;
}

}  // namespace

/// It writes a part at a time, so that a mishap can come in the middle.
ssize_t wrapped_pwrite(int file, const void* bytes, size_t size, off_t offset) {
  if (mishap != Mishap::none && size > 300) size = std::min<size_t>(size / 2, 60'000) + 150;
  const bool has_room =
      mishap == Mishap::full_disk && calls_left < 0 && offset + static_cast<off_t>(size) <= lseek(file, 0, SEEK_END);
  return !has_room && suffer() ? -1 : real_pwrite(file, bytes, size, offset);
}
int wrapped_fsync(int file) { return suffer() ? -1 : real_fsync(file); }
int wrapped_renameat(int from_folder, const char* from, int to_folder, const char* to) {
  return suffer() ? -1 : real_renameat(from_folder, from, to_folder, to);
}
int wrapped_unlinkat(int folder, const char* name, int flags) {
  if (mishap == Mishap::kill) suffer();
  return real_unlinkat(folder, name, flags);
}

namespace {

enum class SaveKind : u8 { first, addition, compaction };

/// A folder with an old state, or with none, and a subnet that has gone on from it.
class Unsaved : public Filled {
 public:
  explicit Unsaved(SaveKind kind) : Filled(3), folder(std::in_place, path, StateFolder::Access::write) {
    for (u32 byte = 2; kind != SaveKind::first && byte < (kind == SaveKind::compaction ? 4 : 3); ++byte) {
      fill(3, byte);
      folder->save(subnet);
      old_hash = subnet.state_hash();
    }
    fill(3, 9);
  }

  /// Of the state in the folder, all of which is checked; empty if there is none.
  [[nodiscard]] std::string found_hash() const {
    const StateFolder reader(path, StateFolder::Access::read);
    if (!reader.has_state()) return "";
    reader.verify();
    return load().state_hash();
  }

  std::optional<StateFolder> folder;
  std::string old_hash;
};

/// Gives whether the save came to its end.
bool save_until_killed(Unsaved& unsaved, int calls) {
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    mishap = Mishap::kill;
    calls_left = calls;
    _exit(error_of([&] { unsaved.folder->save(unsaved.subnet); }) == "no error" ? 0 : 1);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE((status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)));
  return status == 0;
}

TEST_CASE("a save that is killed at any point leaves the old state or the new, and the next save tidies up") {
  for (const SaveKind kind : {SaveKind::first, SaveKind::addition, SaveKind::compaction}) {
    std::array<int, 2> outcomes{};
    bool has_ended = false;
    for (int calls = 0; !has_ended; ++calls) {
      INFO("kind ", static_cast<int>(kind), ", after ", calls, " calls");
      Unsaved unsaved(kind);
      has_ended = save_until_killed(unsaved, calls);
      const std::string found = unsaved.found_hash();
      const bool is_new = found == unsaved.subnet.state_hash();
      REQUIRE((is_new || (found == unsaved.old_hash && !has_ended)));
      ++outcomes.at(is_new ? 1 : 0);
      if (has_ended) CHECK(unsaved.files().contains(kind == SaveKind::compaction ? "data-2" : "data-1"));

      unsaved.folder.emplace(unsaved.path, StateFolder::Access::write);
      if (!found.empty()) unsaved.folder->load(unsaved.subnet);
      unsaved.add();
      unsaved.folder->save(unsaved.subnet);
      REQUIRE(unsaved.found_hash() == unsaved.subnet.state_hash());
      REQUIRE(unsaved.files().size() == 2);
    }
    CHECK(outcomes[0] > 10);
    CHECK(outcomes[1] > 1);
  }
}

TEST_CASE("a save that finds the disk full at any point either succeeds, or says so and leaves every file as it was") {
  for (const SaveKind kind : {SaveKind::first, SaveKind::addition, SaveKind::compaction}) {
    int failures = 0;
    calls_left = -1;
    for (int calls = 0; calls_left < 0; ++calls) {
      INFO("kind ", static_cast<int>(kind), ", after ", calls, " calls");
      Unsaved unsaved(kind);
      const auto files = unsaved.files();
      mishap = Mishap::full_disk;
      calls_left = calls;
      const std::string error = error_of([&] { unsaved.folder->save(unsaved.subnet); });
      mishap = Mishap::none;
      if (error != "no error") {
        ++failures;
        CHECK_HAS(error, "No space left on device");
        REQUIRE((unsaved.files() == files));
        unsaved.folder->save(unsaved.subnet);
      }
      REQUIRE(unsaved.found_hash() == unsaved.subnet.state_hash());
    }
    CHECK(failures > 10);
  }
}

TEST_CASE("a disk that fails for good leaves the old state or the new, and so does a later save that fails too") {
  calls_left = -1;
  for (int calls = 0; calls_left < 0; ++calls) {
    INFO("after ", calls, " calls");
    Unsaved unsaved(SaveKind::addition);
    for (const int calls_that_succeed : {calls, 1, calls}) {
      mishap = Mishap::dead_disk;
      calls_left = calls_that_succeed;
      error_of([&] { unsaved.folder->save(unsaved.subnet); });
      mishap = Mishap::none;
      const std::string found = unsaved.found_hash();
      REQUIRE((found == unsaved.old_hash || found == unsaved.subnet.state_hash()));
    }
    unsaved.folder->save(unsaved.subnet);
    REQUIRE(unsaved.found_hash() == unsaved.subnet.state_hash());
  }
}

}  // namespace
}  // namespace tally::test
