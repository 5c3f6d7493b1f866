// The last value at which a profile keeps a detail, and the first at which it does not. The numbers are those of
// docs/limits.md.
#include <sstream>

#include "runtime/debug/budget.hpp"
#include "runtime/debug/demangle.hpp"
#include "runtime/debug/source_map.hpp"
#include "runtime/profile/recording.hpp"
#include "tally/profile.hpp"
#include "tests/runtime/dwarf_writer.hpp"
#include "tests/support/checks.hpp"

namespace tally::test {
namespace {

struct Recorded {
  Recorded() {
    record.method = "go";
    record.module = Module("(module (func))");
  }
  void add() { recording.add(record, 0); }

  profile::Recording recording{""};
  MessageRecord record;
};

TEST_CASE_FIXTURE(Recorded, "limit: a profile keeps 32 calls inside one another") {
  const auto nest = [&] {
    record.parent_call_context = record.call_context;
    ++record.call_context;
    record.calls = 1;
    add();
  };
  for (int depth = 0; depth < 32; ++depth) nest();
  CHECK(!recording.has_joined_calls);
  nest();
  CHECK(recording.has_joined_calls);
}

TEST_CASE_FIXTURE(Recorded, "limit: a call is remembered for its callee while 500,000 others make calls") {
  record.calls = 1;
  const auto is_nested_under = [&](u64 context) {
    MessageRecord callee = record;
    callee.calls = 0;
    callee.parent_call_context = context;
    const u64 outermost_before = recording.stacks[1].calls;
    recording.add(callee, 0);
    return recording.stacks[1].calls == outermost_before;
  };
  for (record.call_context = 1; record.call_context <= 1'000'001; ++record.call_context) add();
  CHECK(is_nested_under(500'001));
  CHECK(!is_nested_under(500'000));
}

TEST_CASE("limit: a profile keeps 1,000 modules apart, also when it joins another, and counts the rest") {
  const auto profile_of = [](int first, int last) {
    Profile profile("all");
    for (int number = first; number <= last; ++number) {
      MessageRecord record;
      record.method = "go";
      record.module =
          Module(fmt::format("(module (func $f{}))", number), {.engine = Engine::reference, .cache = false});
      record.instructions = 7;
      record.call_tree = {{.calls = 1, .instructions = 7}};
      profile.add(record);
    }
    return profile;
  };
  const auto later_line = [](const Profile& profile) {
    std::ostringstream folded;
    profile.write(folded, ProfileFormat::folded);
    for (const ProfileFormat format :
         {ProfileFormat::html, ProfileFormat::svg, ProfileFormat::pprof, ProfileFormat::lcov}) {
      std::ostringstream other;
      profile.write(other, format);
    }
    const std::string text = folded.str();
    const std::size_t start = std::min(text.find("[later modules]"), text.size());
    return text.substr(start, text.find('\n', start) - start);
  };
  CHECK(later_line(profile_of(1, 1'000)).empty());
  Profile profile = profile_of(1, 1'001);
  CHECK(later_line(profile) == "[later modules] 7");
  CHECK_HAS(profile.notes().at(0), "the first 1000 modules");

  profile.add_packed(profile_of(1'000, 2'001).pack());
  CHECK(later_line(profile) == "[later modules] 7014");
  CHECK(profile.instructions() == 7 * 2'003);
  CHECK(profile.functions().size() == 1'000);
}

TEST_CASE_FIXTURE(Recorded, "limit: a profile keeps 2,000 messages and 1,000 distinct traps, and counts the rest") {
  const auto trap_until = [&](u64 messages) {
    while (recording.messages < messages) {
      record.trap = TrapReport{.message = std::to_string(recording.messages), .backtrace = {}, .call_chain = {}};
      add();
    }
    CHECK(recording.trapped_messages == messages);
  };
  for (const u64 messages : {1'000, 1'001}) {
    trap_until(messages);
    CHECK(recording.traps.size() == 1'000);
  }
  for (const u64 messages : {2'000, 2'001}) {
    trap_until(messages);
    CHECK(recording.events.size() == 2'000);
  }
}

TEST_CASE_FIXTURE(Recorded, "limit: the messages on a timeline keep 500,000 stacks of their own") {
  record.call_tree.resize(499'999);
  add();
  record.call_tree.resize(1);
  add();
  CHECK(!recording.shares.back().empty());
  add();
  CHECK(recording.shares.back().empty());
}

TEST_CASE("limit: a module's debug information takes 256 MiB") {
  runtime::Budget budget({});
  const runtime::Budget::Timing timing(budget);
  CHECK_NOTHROW(budget.spend(256 << 20));
  CHECK_REFUSED(budget.spend(1), "it needs over 268435456 bytes of memory");
}

/// Of code in that file that was inlined from a function of that name. `inspect` gets the frames and any warning.
template <typename Inspect>
void with_inlined_call(const std::string& file, const std::string& function, const Inspect& inspect) {
  DwarfWriter dwarf(5, 4);
  dwarf.open_unit("/p", {file}, {{DwarfWriter::kFirst, {{0, 1, 7}}}});
  const u64 origin = dwarf.leaf(DW_TAG_subprogram, {DwarfWriter::text(DW_AT_name, function)});
  dwarf.open_function(DwarfWriter::kFirst);
  dwarf.open_call(origin, {{10, 20}}, 1, 5);
  dwarf.close(2);
  dwarf.close_unit();
  const std::shared_ptr<const vm::Module> module = dwarf.module();
  const runtime::SourceMap map(*module);
  const std::vector<runtime::SourceFrame> frames =
      map.frames_at(module->offset_of(module->find_section(vm::SectionId::code)->contents.data()) + 10);
  inspect(frames.back(), map.warning().value_or("none"));
}

TEST_CASE("limit: in debug information a path has 4,096 bytes, and a name is cut at 8,192") {
  with_inlined_call(std::string(4096, 'p'), "f", [](const runtime::SourceFrame& frame, const std::string& warning) {
    CHECK(frame.line == 7);
    CHECK(warning == "none");
  });
  with_inlined_call(std::string(4097, 'p'), "f", [](const runtime::SourceFrame& frame, const std::string& warning) {
    CHECK(!frame.file);
    CHECK_HAS(warning, "a path does not end within 4096 bytes");
  });
  for (const std::size_t bytes : {8192, 8193}) {
    with_inlined_call("a.c", std::string(bytes, 'f'), [](const runtime::SourceFrame& frame, const std::string&) {
      CHECK(frame.inlined_function.size() == 8192);
    });
  }
}

TEST_CASE("limit: a symbol of 1,024 bytes is demangled") {
  const auto symbol_of = [](std::size_t letters) { return fmt::format("_Z{}{}v", letters, std::string(letters, 'f')); };
  REQUIRE(symbol_of(1017).size() == 1024);
  CHECK(runtime::demangle(symbol_of(1017)).starts_with("fff"));
  CHECK(runtime::demangle(symbol_of(1018)) == symbol_of(1018));
}

}  // namespace
}  // namespace tally::test
