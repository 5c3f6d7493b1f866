// Lines from DWARF, whose files they are in, and reading those files.
#include "runtime/debug/source_map.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "runtime/debug/budget.hpp"
#include "runtime/debug/own_source.hpp"
#include "runtime/debug/source_files.hpp"
#include "tests/runtime/dwarf_writer.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;
using Writer = DwarfWriter;

class Lines {
 public:
  explicit Lines(const Writer& writer, const runtime::DebugLimits& limits = {})
      : module_(writer.module()), map_(*module_, limits) {}

  [[nodiscard]] std::vector<runtime::SourceFrame> frames(u32 address) const {
    return map_.frames_at(module_->offset_of(module_->find_section(vm::SectionId::code)->contents.data()) + address);
  }
  /// Such as "a.c:3 > inner b.c:7", with "?" for a place that is unknown.
  [[nodiscard]] std::string at(u32 address) const {
    std::string text;
    for (const runtime::SourceFrame& frame : frames(address)) {
      if (!text.empty()) text += fmt::format(" > {} ", frame.inlined_function);
      text += frame.file ? fmt::format("{}:{}", frame.file->label, frame.line) : "?";
    }
    return text;
  }
  [[nodiscard]] std::string warning() const { return map_.warning().value_or("none"); }

 private:
  std::shared_ptr<const vm::Module> module_;
  runtime::SourceMap map_;
};

template <typename Body>
void for_each_format(Body body) {
  for (const int version : {4, 5}) {
    for (const int address_size : {4, 8}) {
      CAPTURE(version);
      CAPTURE(address_size);
      body(Writer(version, address_size), version);
    }
  }
}

void add_plain_unit(Writer& dwarf, const std::string& file, Writer::Range range) {
  dwarf.open_unit("/p", {file}, {{range, {{0, 1, 7}}}});
  dwarf.open_function(range);
  dwarf.close();
  dwarf.close_unit();
}

/// As link-time optimisation leaves it: one unit declares the functions, and another has the code.
void add_inlined_calls(Writer& dwarf) {
  dwarf.open_unit("/p", {"lib.rs"}, {});
  const u64 declaration = dwarf.leaf(
      DW_TAG_subprogram,
      {Writer::text(DW_AT_name, "push"), Writer::text(DW_AT_linkage_name, "_ZN5stack4push17h0123456789abcdefE")});
  const u64 push = dwarf.leaf(DW_TAG_subprogram, {Writer::reference(DW_AT_specification, declaration)});
  const u64 grow = dwarf.leaf(DW_TAG_subprogram, {Writer::text(DW_AT_name, "grow")});
  dwarf.close_unit();

  dwarf.open_unit("/p", {"main.rs", "lib.rs"}, {{Writer::kFirst, {{0, 1, 1}, {8, 2, 50}, {28, 1, 2}}}});
  dwarf.open(DW_TAG_namespace);
  dwarf.open_function(Writer::kFirst);
  dwarf.open_call(push, {{10, 20}, {25, 30}}, 1, 5);
  dwarf.open(DW_TAG_lexical_block);
  dwarf.open_call(grow, {{10, 14}}, 2, 20);
  dwarf.close(2);
  dwarf.open_call(grow, {{28, 30}}, 2, 0);
  dwarf.close(2);
  dwarf.open_call(grow, {{30, 31}}, 1, 6);
  dwarf.close(3);
  dwarf.close_unit();
}

Writer nested_calls(u32 depth) {
  Writer dwarf(5, 4);
  dwarf.open_unit("/p", {"a.c"}, {{Writer::kFirst, {{0, 1, 7}}}});
  const u64 origin = dwarf.leaf(DW_TAG_subprogram, {Writer::text(DW_AT_name, "f")});
  dwarf.open_function(Writer::kFirst);
  for (u32 level = 0; level < depth; ++level) dwarf.open_call(origin, {{10, 20}}, 1, 5);
  dwarf.close(depth + 1);
  dwarf.close_unit();
  return dwarf;
}

TEST_CASE("source map: a row holds up to the next, and line 0 and the gaps between functions have no line") {
  for_each_format([](Writer dwarf, int version) {
    dwarf.open_unit("/p", {"a.c", "./sub/../b.h"},
                    {{Writer::kThird, {{0, 1, 300}}},
                     {Writer::kFirst, {{0, 1, 10}, {4, 1, 99}, {4, 2, 3}, {8, 2, 0}, {12, 1, 11}, {40, 1, 12}}}});
    dwarf.close_unit();
    const Lines lines(dwarf);
    const std::map<u32, std::string> expected{{1, "?"},  {2, "a.c:10"},   {5, "a.c:10"},    {6, "b.h:3"},
                                              {10, "?"}, {14, "a.c:11"},  {41, "a.c:11"},   {42, "?"},
                                              {60, "?"}, {84, "a.c:300"}, {123, "a.c:300"}, {124, "?"}};
    for (const auto& [address, place] : expected) CHECK(lines.at(address) == place);
    const runtime::SourceFile& file = *lines.frames(6)[0].file;
    CHECK(file.path == "/p/b.h");
    CHECK(file.is_own);
    CHECK((file.md5 ? text_of(*file.md5) : "") == (version == 5 ? Writer::kMd5 : ""));
    CHECK(lines.warning() == "none");
  });
}

TEST_CASE("source map: inlined calls are frames, with demangled names from any unit") {
  for_each_format([](Writer dwarf, int) {
    add_inlined_calls(dwarf);
    const Lines lines(dwarf);
    CHECK(lines.at(9) == "main.rs:1");
    CHECK(lines.at(10) == "main.rs:5 > stack::push lib.rs:20 > grow lib.rs:50");
    CHECK(lines.at(14) == "main.rs:5 > stack::push lib.rs:50");
    CHECK(lines.at(20) == "lib.rs:50");
    CHECK(lines.at(25) == "main.rs:5 > stack::push lib.rs:50");
    CHECK(lines.at(29) == "main.rs:5 > stack::push ? > grow lib.rs:50");
    CHECK(lines.at(30) == "main.rs:6 > grow main.rs:2");
    CHECK(lines.at(31) == "main.rs:2");
    CHECK(lines.warning() == "none");
  });
}

TEST_CASE("source map: what the linker dropped does not land on live code") {
  for_each_format([](const Writer& dwarf, int) {
    for (const Writer::Range dropped : {dwarf.dropped(40), Writer::Range{0, 40}}) {
      Writer copy = dwarf;
      copy.open_unit("/p", {"a.c"}, {{Writer::kFirst, {{0, 1, 7}}}, {dropped, {{0, 1, 90}, {10, 1, 91}}}});
      const u64 origin = copy.leaf(DW_TAG_subprogram, {Writer::text(DW_AT_name, "f")});
      copy.open_function(dropped);
      copy.open_call(origin, {{dropped.start + 10, dropped.start + 20}}, 1, 92);
      copy.close(2);
      copy.close_unit();
      const Lines lines(copy);
      for (u32 address = 2; address < 42; ++address) CHECK(lines.at(address) == "a.c:7");
      CHECK(lines.warning() == "none");
    }
  });
}

TEST_CASE("source map: a unit that cannot be used has no lines, and the others keep theirs") {
  Writer dwarf(4, 4);
  add_plain_unit(dwarf, "a.c", Writer::kFirst);
  std::string cause;
  SUBCASE("a line in a file that is not listed") {
    dwarf.open_unit("/p", {"b.c"}, {{Writer::kSecond, {{0, 2, 7}}}});
    dwarf.close_unit();
    cause = "is damaged (a line table has no file 2 at byte offset";
  }
  SUBCASE("an origin outside the section") {
    dwarf.open_unit("/p", {"b.c"}, {{Writer::kSecond, {{0, 1, 7}}}});
    dwarf.open_function(Writer::kSecond);
    dwarf.open_call(1'000'000, {{50, 60}}, 1, 5);
    dwarf.close(2);
    dwarf.close_unit();
    cause = " of .debug_info: ";
  }
  SUBCASE("code that has been rewritten") {
    add_plain_unit(dwarf, "b.c", {45, 83});
    cause = "does not match the code";
  }
  SUBCASE("split DWARF") {
    dwarf.open_unit("/p", {"b.c"}, {{Writer::kSecond, {{0, 1, 7}}}}, {Writer::text(DW_AT_GNU_dwo_name, "b.dwo")});
    dwarf.close_unit();
    cause = "is split into other files";
  }
  add_plain_unit(dwarf, "c.c", Writer::kThird);
  const Lines lines(dwarf);
  CHECK(lines.at(50) == "?");
  CHECK_HAS(lines.warning(), cause);
  CHECK(lines.at(10) == "a.c:7");
  CHECK(lines.at(90) == "c.c:7");
}

TEST_CASE("source map: no file that the DWARF names is opened") {
  // Opening a pipe that nobody writes to would never return.
  const Scratch scratch;
  const std::string pipe = scratch.path("other.debug");
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  Writer dwarf(4, 4);
  dwarf.open_unit("/p", {"a.c"}, {},
                  {Writer::text(DW_AT_GNU_dwo_name, pipe), {DW_AT_GNU_dwo_id, DW_FORM_data8, "12345678"}});
  dwarf.close_unit();
  dwarf.open_unit("/p", {"b.c"}, {{Writer::kFirst, {{0, 1, 7}}}});
  const u64 origin = dwarf.leaf(DW_TAG_subprogram, {{DW_AT_name, DW_FORM_GNU_strp_alt, std::string(4, '\0')}});
  dwarf.open_function(Writer::kFirst);
  dwarf.open_call(origin, {{10, 20}}, 1, 5);
  dwarf.close(2);
  dwarf.close_unit();
  dwarf.sections[".gnu_debugaltlink"] = pipe + '\0' + "a build's identifier";
  CHECK(Lines(dwarf).at(10) == "?");
}

TEST_CASE("source map: a cycle of origins has no name, and odd names stay text") {
  Writer dwarf(5, 4);
  dwarf.open_unit("/p", {"a\n\xff.c"}, {{Writer::kFirst, {{0, 1, 7}}}});
  const u64 cycle = dwarf.leaf(DW_TAG_subprogram, {Writer::reference(DW_AT_abstract_origin, dwarf.next_entry())});
  const u64 odd = dwarf.leaf(DW_TAG_subprogram, {Writer::text(DW_AT_name, "\x1b[2J")});
  dwarf.open_function(Writer::kFirst);
  dwarf.open_call(cycle, {{10, 20}}, 1, 0);
  dwarf.open_call(odd, {{10, 20}}, 9, 5);
  dwarf.close(3);
  dwarf.close_unit();
  CHECK(Lines(dwarf).at(10) == R"(? > [unnamed] ? > \x1b[2J a\x0a\xff.c:7)");
}

TEST_CASE("source map: limits") {
  SUBCASE("inlined calls") {
    CHECK(Lines(nested_calls(256)).frames(10).size() == 257);
    const Lines lines(nested_calls(257));
    CHECK(lines.at(10) == "?");
    CHECK_HAS(lines.warning(), "nests inlined calls deeper than 256");
  }
  SUBCASE("memory") {
    const Lines lines(nested_calls(200), {.bytes = 8000});
    CHECK(lines.at(10) == "?");
    CHECK_HAS(lines.warning(), "is too large (it needs over 8000 bytes of memory)");
  }
  SUBCASE("time") {
    const Lines lines(nested_calls(1), {.time = {}});
    CHECK(lines.at(10) == "?");
    CHECK_HAS(lines.warning(), "is too large (it takes over 0 ms to read)");
  }
  SUBCASE("other entries nest to any depth") {
    constexpr u32 kDepth = 100'000;
    Writer dwarf(4, 4);
    dwarf.open_unit("/p", {"a.c"}, {{Writer::kFirst, {{0, 1, 7}}}});
    const u64 origin = dwarf.leaf(DW_TAG_subprogram, {Writer::text(DW_AT_name, "f")});
    dwarf.open_function(Writer::kFirst);
    for (u32 level = 0; level < kDepth; ++level) dwarf.open(DW_TAG_lexical_block);
    dwarf.close(kDepth);
    dwarf.open_call(origin, {{10, 20}}, 1, 5);
    dwarf.close(2);
    dwarf.close_unit();
    CHECK(Lines(dwarf).at(10) == "a.c:5 > f a.c:7");
  }
}

TEST_CASE("source map: any section may be cut short or have any byte changed") {
  for (const int version : {4, 5}) {
    Writer whole(version, 4);
    add_inlined_calls(whole);
    for (const auto& [name, contents] : whole.sections) {
      int warnings = 0;
      for (std::size_t place = 0; place < contents.size(); ++place) {
        for (const std::string& damaged : {contents.substr(0, place), std::string(contents).replace(place, 1, 1, '\0'),
                                           std::string(contents).replace(place, 1, 1, '\xff')}) {
          Writer dwarf = whole;
          dwarf.sections[name] = damaged;
          const Lines lines(dwarf);
          for (const runtime::SourceFrame& frame : lines.frames(10)) REQUIRE((frame.line == 0) == !frame.file);
          warnings += lines.warning() != "none" ? 1 : 0;
        }
      }
      CHECK(warnings > 0);
    }
  }
}

TEST_CASE("source map: threads may ask at once") {
  Writer dwarf(5, 4);
  add_inlined_calls(dwarf);
  const Lines lines(dwarf);
  std::array<std::string, 4> answers;
  {
    std::vector<std::jthread> threads;
    threads.reserve(answers.size());
    for (std::string& answer : answers) threads.emplace_back([&] { answer = lines.at(14); });
  }
  for (const std::string& answer : answers) CHECK(answer == "main.rs:5 > stack::push lib.rs:50");
}

struct NamedFile {
  std::string folder;
  std::string name;
  std::string label;
  bool is_own;
};

/// `units` are pairs of a folder and a main file.
void check_files(const std::vector<std::pair<std::string, std::string>>& units, const std::vector<NamedFile>& named) {
  runtime::Budget budget({});
  const runtime::Budget::Timing timing(budget);
  runtime::SourceFiles files(budget);
  for (const auto& [folder, main_file] : units) files.add_unit(folder, main_file);
  std::vector<const runtime::SourceFile*> added;
  added.reserve(named.size());
  for (const NamedFile& file : named) added.push_back(files.add(file.folder, "", file.name));
  files.finish();
  for (std::size_t index = 0; index < named.size(); ++index) {
    CAPTURE(added[index]->path);
    CHECK(added[index]->label == named[index].label);
    CHECK(added[index]->is_own == named[index].is_own);
  }
}

TEST_CASE("source files: a Cargo workspace's are the user's own, and those of crates and the toolchain are not") {
  const std::string project = "/home/me/vendor/shop-1.0.0";
  const std::string rustc = "/rustc/0123456789abcdef0123456789abcdef01234567";
  const std::string crate = "/usr/local/cargo/registry/src/index.example-0123456789abcdef/candid-0.10.3";
  check_files(
      {{project, "cart/src/lib.rs/@/cart.0"}, {rustc, "library/std/src/lib.rs"}, {crate, crate + "/src/lib.rs"}},
      {{project, "cart/src/lib.rs", "cart/src/lib.rs", true},
       {project, "../common/src/lib.rs", "common/src/lib.rs", true},
       {project, "vendor/serde/src/de.rs", "serde/src/de.rs", false},
       {project, "target/release/build/cart-0123456789abcdef/out/a.rs", "cart-0123456789abcdef/out/a.rs", false},
       {project, "<unknown>", "<unknown>", false},
       {rustc, "library/alloc/src/vec/mod.rs", "alloc/src/vec/mod.rs", false},
       {project, "/home/me/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/cmp.rs", "core/src/cmp.rs",
        false},
       {"/rust/deps/dlmalloc-0.2.9", "src/lib.rs", "dlmalloc-0.2.9/src/lib.rs", false},
       {crate, "src/de.rs", "candid-0.10.3/src/de.rs", false},
       {"/c/git/checkouts/cdk-0123456789abcdef/1a2b3c4", "src/lib.rs", "cdk-0123456789abcdef/1a2b3c4/src/lib.rs",
        false}});
}

TEST_CASE("source files: remapped prefixes, and a build on Windows") {
  check_files({{".", "src/lib.rs"}, {"candid-0.10.3", "candid-0.10.3/src/lib.rs"}},
              {{".", "src/lib.rs", "src/lib.rs", true},
               {"candid-0.10.3", "src/de.rs", "candid-0.10.3/src/de.rs", false},
               {"/cargo/registry/0123456789abcdef/hex-0.4.3", "src/lib.rs", "hex-0.4.3/src/lib.rs", false}});
  check_files({{R"(C:\shop)", R"(src\lib.rs)"}},
              {{R"(C:\shop)", R"(src\lib.rs)", "src/lib.rs", true},
               {R"(C:\shop)", R"(D:\.cargo\registry\src\x-0123456789abcdef\hex-0.4.3\src\lib.rs)",
                "hex-0.4.3/src/lib.rs", false}});
}

TEST_CASE("source files: C and C++, built in a folder beside the sources") {
  const std::string build = "/usr/src/app/build";
  check_files({{build, "/usr/src/app/src/main.cpp"}, {"wasisdk://v25.0/build", "../src/libc/malloc.c"}},
              {{build, "/usr/src/app/src/main.cpp", "src/main.cpp", true},
               {build, "../include/shop.hpp", "include/shop.hpp", true},
               {build, "_deps/fmt-src/format.cc", "fmt-src/format.cc", false},
               {build, "/opt/sdk/share/wasi-sysroot/include/c++/v1/vector", "vector", false},
               {build, "/opt/sdk/share/wasi-sysroot/include/string.h", "string.h", false},
               {build, "/usr/lib/llvm-16/lib/clang/16/include/wasm_simd128.h", "wasm_simd128.h", false},
               {build, "/usr/include/wasm32-wasi/ctype.h", "wasm32-wasi/ctype.h", false},
               {"wasisdk://v25.0/build", "../src/libc/malloc.c", "src/libc/malloc.c", false}});
}

TEST_CASE("source files: a project may lie in a folder that is named like a library's") {
  const std::string build = "/vendor/shop-0.1.0/build";
  check_files({{build, "/vendor/shop-0.1.0/src/main.c"}},
              {{build, "../src/main.c", "src/main.c", true}, {build, "../third_party/zip.h", "zip.h", false}});
}

TEST_CASE("source files: a library that was built in its own folder does not rename the user's files") {
  check_files({{"/p/build", "/p/src/main.c"}, {"/opt/zip", "zip.c"}},
              {{"/p/build", "/p/src/main.c", "src/main.c", true}});
}

TEST_CASE("source files: labels that would be equal take more of their paths") {
  check_files({{"/x/a/p", "util.c"}, {"/x/b/p", "util.c"}, {"", "util.c"}}, {{"/x/a/p", "util.c", "a/p/util.c", true},
                                                                             {"/x/b/p", "util.c", "b/p/util.c", true},
                                                                             {"", "util.c", "util.c", true},
                                                                             {"/x/a/p", "main.c", "main.c", true}});
}

class Project {
 public:
  Project() { scratch.write("shop/src/lib.rs", "abc"); }

  /// The text, or why there is none.
  [[nodiscard]] std::string read(const runtime::SourceFile& file, const std::string& root = "shop") const {
    const runtime::OwnSource source = runtime::read_own_source(file, fs::path(scratch.path()) / root);
    CHECK(source.path.empty() != source.refusal.empty());
    return source.refusal + source.text;
  }
  [[nodiscard]] std::string read(const std::string& name) const {
    return read({scratch.path("shop/" + name), name, true});
  }

  Scratch scratch;
};

runtime::Md5 md5_of_abc() {
  runtime::Md5 digest{};
  std::ranges::copy(from_hex("900150983cd24fb0d6963f7d28e17f72"), digest.begin());
  return digest;
}

TEST_CASE("own source: a file is found where it was built, or where the project is now") {
  Project project;
  CHECK(project.read("src/lib.rs") == "abc");
  CHECK(project.read({"src/lib.rs", "src/lib.rs", true}) == "abc");
  CHECK(project.read({"/container/src/lib.rs", "src/lib.rs", true}) == "abc");
  CHECK(project.read({"/container/shop/src/lib.rs", "src/lib.rs", true}, ".") == "abc");
  CHECK(project.read({"/container/shop/src/lib.rs", "shop/src/lib.rs", true}) == "abc");
  CHECK(project.read({"/container/bank/src/lib.rs", "bank/src/lib.rs", true}) == "it is not in the project's folder");
  CHECK(project.read({"/container/bank/src/lib.rs", "bank/src/lib.rs", true, md5_of_abc()}) == "abc");

  fs::create_symlink("src/lib.rs", project.scratch.path("shop/alias.rs"));
  CHECK(project.read("alias.rs") == "abc");
  project.scratch.write("shop/src/lib.rs", "ab\xff");
  CHECK(project.read("src/lib.rs") == "ab\uFFFD");
  CHECK(project.read({"src/lib.rs", "src/lib.rs", true, md5_of_abc()}) == "it has changed since the module was built");
}

TEST_CASE("own source: without a checksum or a named root, a file is read only if the module knows its tokens") {
  Project project;
  const std::string text =
      "fn area(w: u32, h: u32) -> u32 {\r\n    let \u00e9 = 1; \r\n    w.max(1) * h + 100\r\n}\r\n";
  const std::string here = project.scratch.write("shop/src/lib.rs", text);
  const fs::path working_folder = fs::current_path();
  fs::current_path(project.scratch.path("shop"));
  using Places = std::vector<std::pair<u32, u32>>;
  const auto is_read = [&](const std::string& path, const Places& places, const std::string& root = "") {
    const runtime::SourceFile file{path, "src/lib.rs", true};
    for (const auto& [line, column] : places) file.landmarks->add(line, column);
    return runtime::read_own_source(file, root).text == text;
  };
  const Places few{{3, 5}, {4, 2}};
  const Places many{{1, 4}, {1, 9}, {1, 17}, {2, 15}, {3, 5}, {3, 7}, {3, 14}, {3, 18}, {4, 2}};
  const Places guessed{{1, 1}, {2, 5}, {3, 5}, {4, 1}};
  CHECK(is_read(here, few));
  CHECK(!is_read(here, {}));
  CHECK(!is_read(here, {{1, 5}}));
  CHECK(!is_read(here, {{3, 5}, {9, 1}}));
  for (const char* elsewhere : {"src/lib.rs", "/container/shop/src/lib.rs", "/proc/self/cwd/src/lib.rs"}) {
    CHECK(is_read(elsewhere, many));
    CHECK(!is_read(elsewhere, few));
    CHECK(!is_read(elsewhere, guessed));
    CHECK(is_read(elsewhere, {}, "."));
  }
  fs::current_path(working_folder);
}

TEST_CASE("own source: the working folder is not taken for the project without a sign that it is") {
  Project project;
  const std::string other_checkout = project.scratch.write("old/shop/src/lib.rs", "old");
  const fs::path working_folder = fs::current_path();
  fs::current_path(project.scratch.path("shop"));
  const auto text_of = [](const std::string& path) {
    return runtime::read_own_source({path, "src/lib.rs", true}, "", runtime::Tie::not_needed).text;
  };
  CHECK(text_of(project.scratch.path("shop/src/lib.rs")) == "abc");
  CHECK(text_of("/container/shop/src/lib.rs") == "abc");
  CHECK(text_of("/container/bank/src/lib.rs").empty());
  CHECK(text_of(other_checkout).empty());
  fs::current_path(working_folder);
}

TEST_CASE("own source: a module's paths lead to nothing but the project's source files") {
  Project project;
  Scratch& scratch = project.scratch;
  const std::string outside = scratch.write("shop-secrets/keys.rs", "secret");
  for (const char* name : {".env", "key.pem", "id_rsa", ".keys.rs", ".git/keys.rs"})
    scratch.write(std::string("shop/") + name, "secret");
  fs::create_symlink(outside, scratch.path("shop/out.rs"));
  fs::create_symlink("../shop-secrets", scratch.path("shop/linked"));
  fs::create_symlink("key.pem", scratch.path("shop/key.rs"));
  fs::create_symlink(".git", scratch.path("shop/git"));
  fs::create_directory(scratch.path("shop/folder.rs"));
  REQUIRE(mkfifo(scratch.path("shop/pipe.rs").c_str(), 0600) == 0);
  scratch.write("shop/binary.rs", std::string_view("a\0b", 3));
  scratch.write("shop/largest.rs", std::string(1 << 20, 'a'));
  scratch.write("shop/large.rs", std::string((1 << 20) + 1, 'a'));

  CHECK(project.read({scratch.path("shop/src/lib.rs"), "src/lib.rs", false}) == "it is a library's");
  CHECK(project.read({outside, "keys.rs", true}) == "it is outside the project's folder");
  CHECK(project.read({"../shop-secrets/keys.rs", "keys.rs", true}) == "it is outside the project's folder");
  for (const char* name : {"../shop-secrets/keys.rs", "out.rs", "linked/keys.rs"})
    CHECK(project.read(name) == "it is outside the project's folder");
  for (const char* name : {".env", "key.pem", "id_rsa"})
    CHECK(project.read(name) == "its extension is not that of a source file");
  for (const char* name : {".keys.rs", ".git/keys.rs", "git/keys.rs"})
    CHECK(project.read(name) == "it is hidden, or in a hidden folder");
  CHECK(project.read("key.rs") == "it is a link to something other than a source file");
  CHECK(project.read("folder.rs") == "it is not a regular file");
  CHECK(project.read("pipe.rs") == "it is not a regular file");
  CHECK(project.read("binary.rs") == "it is not text");
  CHECK(project.read("largest.rs").size() == 1 << 20);
  CHECK(project.read("large.rs") == "it has over 1048576 bytes");
  CHECK_HAS(project.read({outside, "keys.rs", true}, "/"), "too wide to count as a project's");
}

}  // namespace
}  // namespace tally::test
