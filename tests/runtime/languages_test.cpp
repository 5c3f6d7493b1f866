// What a profile makes of QuickJS's heap, sound or scrambled, and of a line table that stands alone.
#include <random>

#include "runtime/debug/source_map.hpp"
#include "runtime/languages/bundle.hpp"
#include "tally/profile.hpp"
#include "tally/subnet.hpp"
#include "tests/runtime/dwarf_writer.hpp"
#include "tests/runtime/mock_quickjs.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/engines.hpp"
#include "vm/support/common_names.hpp"

namespace tally::test {
namespace {

constexpr std::string_view kBundle = R"(var a;\n\n// index.ts\nfunction first() {}\nfunction second() {}\n)";

/// An object at 0, its bytecode at 64, and its text at 160.
Bytes heap_of_second() {
  constexpr std::string_view kText = "function second() {}";
  Bytes heap(160);
  heap.insert(heap.end(), kText.begin(), kText.end());
  for (const auto& [address, value] : {std::pair(6, 13), {32, 64}, {136, 5}, {140, 1}, {144, kText.size()}, {156, 160}})
    heap[address] = value;
  return heap;
}

Profile profile_of(Subnet& subnet, const Principal& canister, const Bytes& heap) {
  Profile profile;
  subnet.hooks().on_message = [&](const MessageRecord& record) { profile.add(record); };
  const Response response = subnet.update({canister, "go", heap});
  subnet.hooks().on_message = nullptr;
  u64 sum = 0;
  for (const LineCost& line : profile.lines()) sum += line.self;
  CHECK(sum == response.instructions);
  return profile;
}

TEST_CASE("a scrambled heap gives the right name, a warning, or no function at all") {
  const AttachedThread attached;
  for (const Engine engine : engines()) {
    Subnet subnet({.code = {.engine = engine, .profile = true, .profile_lines = true}});
    const Principal canister = subnet.deploy(Module(mock_quickjs(kBundle), subnet.options().code), {});
    const Profile sound = profile_of(subnet, canister, heap_of_second());
    CHECK(sound.functions().at(0).name == "second");
    CHECK(sound.functions().at(0).bundle_line == 5);
    CHECK(sound.warnings().empty());

    std::mt19937 random(1);
    int warnings = 0;
    for (int round = 0; round < (engine == kDefaultEngine ? 400 : 10); ++round) {
      Bytes heap = heap_of_second();
      for (int changes = 0; changes < 1 + round % 12; ++changes)
        heap[random() % heap.size()] = random() >> (round % 2 * 29);
      const Profile profile = profile_of(subnet, canister, heap);
      const std::string name = profile.functions().at(0).name;
      CHECK((name == "second" || name == "canister_update go" || name == "func[4]"));
      CHECK(profile.warnings().size() == (name == "func[4]" ? 1 : 0));
      warnings += name == "func[4]" ? 1 : 0;
    }
    CHECK(warnings != 0);
  }
}

TEST_CASE("an interpreter of another layout is profiled by its functions of Wasm, with a note") {
  const AttachedThread attached;
  Subnet subnet({.code = {.profile = true}});
  std::string text = mock_quickjs(kBundle, 8);
  text.replace(text.find("(func $spin"), 11, "(func (;unnamed;)");
  text.replace(text.find("call $spin"), 10, "call 3");
  const Profile profile = profile_of(subnet, subnet.deploy(Module(text, subnet.options().code), {}), heap_of_second());
  CHECK(profile.functions().at(0).name == "func[3]");
  CHECK_HAS(profile.notes().at(0), "a QuickJS whose structures tally does not know");
}

TEST_CASE("a function of a bundle is named as its text declares it") {
  const std::string text = R"(var a;

// index.ts
var Shop = class _Shop {
  static async *stock(n) {
    const sorted = n.sort((x, y) => x - y);
    function helper() {
    }
  }
  [Symbol.iterator]() {
  }
};
var table = {
  lookup: (key) => ok ? 1 : () => 2
};
Shop.prototype.open = function() {
};
run(async () => {
});
function gr\u00F6\u00DFe\u8BA1() {
}
)";
  const runtime::Bundle bundle(text);
  for (const auto& [start, name] : {std::pair("class _Shop", "Shop.constructor"),
                                    {"async *stock", "Shop.stock"},
                                    {"(x, y)", "Shop.stock.(anonymous+1)"},
                                    {"function helper", "Shop.stock.helper"},
                                    {"[Symbol", "Shop.[Symbol.iterator]"},
                                    {"(key)", "table.lookup"},
                                    {"() => 2", "table.lookup.(anonymous+0#2)"},
                                    {"function gr", "größe计"},
                                    {"function() {", "Shop.open"},
                                    {"async () =>", "(anonymous, main.js:18)"}})
    CHECK(bundle.name_of(text.find(start)) == name);
}

TEST_CASE("a line of the user's file is given only if the name is declared there as often") {
  const std::string text = "\n// index.ts\nfunction add2() {\n}\n";
  const runtime::Bundle bundle(text);
  const auto line_in = [&](std::string_view file) { return bundle.line_in_original(text.find("function"), file); };
  CHECK(line_in("// function add(\nconst s = 'function add';\nexport function add<T>(): T {\n  add();\n}") == 3);
  CHECK(line_in("function add(a: string): void;\nfunction add(a: any) {}") == 0);
  CHECK(line_in("function other() {}") == 0);
  const std::string renamed = "\n// b.ts\nfunction add2() {\n}\nfunction add22() {\n}\n";
  CHECK(runtime::Bundle(renamed).line_in_original(renamed.find("function"), "function add() {}\nfunction add2() {}") ==
        1);
}

TEST_CASE("a line table without a unit gives lines, and if it is damaged, at most a warning") {
  DwarfWriter dwarf(5, 4);
  dwarf.open_unit("", {"main.mo", ".mops/core/List.mo"}, {{DwarfWriter::kFirst, {{0, 1, 7}, {9, 2, 3}}}});
  dwarf.close_unit();
  dwarf.sections.erase(".debug_info");
  const auto lines_of = [](const DwarfWriter& writer) {
    const std::shared_ptr<const vm::Module> module = writer.module();
    const runtime::SourceMap map(*module);
    const u32 code = module->offset_of(module->find_section(vm::SectionId::code)->contents.data());
    std::string seen;
    for (const u32 address : {2, 12, 50}) {
      const runtime::SourceFrame frame = map.frames_at(code + address).at(0);
      seen += frame.file != nullptr
                  ? fmt::format("{}:{}{} ", frame.file->label, frame.line, frame.file->is_own ? "!" : "")
                  : "? ";
    }
    return map.warning() ? seen + "warned" : seen;
  };
  CHECK(lines_of(dwarf) == "main.mo:7! core/List.mo:3 ? ");
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    DwarfWriter damaged = dwarf;
    std::string& table = damaged.sections.at(".debug_line");
    table[random() % table.size()] = static_cast<char>(random());
    const std::string seen = lines_of(damaged);
    CHECK((!seen.ends_with("warned") || seen == "? ? ? warned"));
  }
}

TEST_CASE("names with places are paired in order, or joined if the sides differ in kind") {
  const CommonNames moved = common_names({"add (a.mo:9)", "add (a.mo:14)", "add (List.mo)"},
                                         {"add (a.mo:14)", "add (a.mo:100)", "add (List.mo)"});
  CHECK(moved.before.at("add (a.mo:9)") == "add (a.mo:14)");
  CHECK(moved.before.at("add (a.mo:14)") == "add (a.mo:100)");
  CHECK(moved.before.at("add (List.mo)") == "add (List.mo)");
  const CommonNames older =
      common_names({"add", "@anon-func-3.4"}, {"add (func 7)", "add (func 8)", "anonymous (line 3:4)"});
  CHECK(older.now.at("add (func 8)") == "add");
  CHECK(older.before.at("@anon-func-3.4") == older.now.at("anonymous (line 3:4)"));
}

}  // namespace
}  // namespace tally::test
