// .did files: definitions, services, imports and their mistakes.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "abi/candid/limits.hpp"
#include "tally/candid.hpp"
#include "tests/support/scratch.hpp"

namespace tally::candid {
namespace {

constexpr std::string_view kLedger = R"(// A ledger, für alle.
type Result = variant { Ok : Amount; Err : record { "reason" : text } };
type Amount = Tokens;
type Tokens = nat;
type Getter = func (who : principal) -> (Amount) query;
service ledger : (minter : opt principal) -> {
  balance : Getter;
  "send it" : (record { to : principal; amount : Amount }) -> (Result);
}
)";

TEST_CASE("an interface gives each method's types, which restore a reply's field names") {
  for (const std::string& text : {std::string(kLedger), test::as_saved_on_windows(kLedger)}) {
    const Interface ledger = Interface::parse(text);
    CHECK(to_text(ledger.method("balance")->arguments) == "(principal)");
    CHECK(to_text(*ledger.init_arguments()) == "(opt principal)");
    CHECK(!ledger.method("burn"));

    const Bytes reply = encode(parse(R"((variant { Err = record { reason = "no" } }))"));
    CHECK(to_text(decode(reply)) == R"((variant { 3_456_837 = record { 4_238_151_620 = "no" } }))");
    CHECK(to_text(decode(reply, ledger.method("send it")->results)) ==
          R"((variant { Err = record { reason = "no" } }))");
  }
}

TEST_CASE("types outlive the interface whose names they use") {
  const Types types = Interface::parse(kLedger).types("type List = opt record { Amount; List }; (List)");
  CHECK(to_text(parse("(opt record { 1; null })", types)) == "(opt record { 1 : nat; null })");
}

TEST_CASE("a mistake in an interface names the file, the line and the column") {
  const auto read = [](std::string_view text) { Interface::parse(text, "a.did"); };
  CHECK_THROWS_WITH(read("service : {\n  f : (Nat) -> ();\n}"), "a.did:2:8: the type Nat is not defined");
  CHECK_THROWS_WITH(read("type A = nat;\ntype A = int;"), "a.did:2:6: the type A is defined twice");
  CHECK_THROWS_WITH(read("type A = B; type B = A;"), doctest::Contains("is only a name for itself"));
  CHECK_THROWS_WITH(read("type A = nat; service : { f : A }"), "a.did:1:31: A must be a func type");
  CHECK_THROWS_WITH(read("service : { f : () -> (); f : () -> () }"), "a.did:1:11: the method f appears twice");
  CHECK_THROWS_WITH(read("service : { f : () -> (nat) oneway }"), "a.did:1:29: a oneway function has no results");
  CHECK_THROWS_WITH(read("type A = nat\ntype B = nat"), "a.did:2:1: expected `;`, found `type`");
  CHECK_THROWS_WITH(read("import \"b.did\";"), "a.did:1:1: only an interface that is read from a file may import");
  CHECK_THROWS_WITH(read("\xff\xfes"), "a.did:1:1: the text is UTF-16; save it as UTF-8");
}

TEST_CASE("imports are relative to their file, may form cycles, and bring a service only when asked to") {
  test::Scratch folder;
  folder.write("lib/types.did", "import \"../main.did\"; type Id = record { Name }; service : { hidden : () -> () }");
  folder.write("lib/base.did", "import \"types.did\"; service : { id : () -> (Id) }");
  const Interface main = Interface::load(folder.write(
      "main.did",
      "import \"lib/types.did\"; import service \"lib/base.did\"; type Name = text; service : { f : (Id) -> () }"));
  CHECK(to_text(parse("(record { \"x\" })", main.method("f")->arguments)) == "(record { \"x\" })");
  CHECK(main.method("id"));
  CHECK(!main.method("hidden"));

  CHECK_THROWS_WITH(Interface::load(folder.write("a.did", "\nimport \"gone.did\"")),
                    doctest::Contains("a.did:2:8: cannot read"));
  folder.write("bad.did", "type = nat");
  CHECK_THROWS_WITH(Interface::load(folder.write("b.did", "import \"bad.did\"")), doctest::Contains("bad.did:1:6: "));
  CHECK_THROWS_WITH(
      Interface::load(folder.write("c.did", "import service \"lib/base.did\"; service : { id : () -> () }")),
      doctest::Contains("two services have a method id"));
}

TEST_CASE("an interface's text stands alone, and keeps apart two types of one name") {
  test::Scratch folder;
  folder.write("list.did", "type List = opt record { nat8; List }; service : { \"a b\" : (List) -> () oneway }");
  folder.write("main.did", "import service \"list.did\"; type Get = func () -> (List) query; service : { get : Get }");
  const Interface loaded = Interface::load(folder.path("main.did"));
  const Types init = loaded.types("type List = vec text; (List)");
  const Interface copy = Interface::parse(loaded.text(init));

  const auto encoded = [](const char* text, const Types& types) { return encode(parse(text, types), types); };
  const char* list = "(opt record { 1; opt record { 2; null } })";
  CHECK(encoded(list, copy.method("a b")->arguments) == encoded(list, loaded.method("a b")->arguments));
  CHECK(encoded(list, copy.method("get")->results) == encoded(list, loaded.method("get")->results));
  CHECK(encoded("(vec { \"x\" })", *copy.init_arguments()) == encoded("(vec { \"x\" })", init));
  CHECK_FALSE(Interface::parse(Interface().text(std::nullopt)).init_arguments());
}

TEST_CASE("an interface's size and imports are limited") {
  test::Scratch folder;
  const u32 last = limits::kImportedFiles + 1;
  for (u32 i = 0; i < last; ++i) folder.write(fmt::format("{}.did", i), fmt::format("import \"{}.did\"", i + 1));
  folder.write(fmt::format("{}.did", last), "");
  CHECK_NOTHROW(Interface::load(folder.path("1.did")));
  CHECK_THROWS_WITH(Interface::load(folder.path("0.did")), doctest::Contains("at most 256 files"));

  CHECK_NOTHROW(Interface::parse(std::string(limits::kInterfaceBytes, ' ')));
  CHECK_THROWS_WITH(Interface::parse(std::string(limits::kInterfaceBytes + 1, ' ')),
                    doctest::Contains("at most 16777216 bytes"));
}

}  // namespace
}  // namespace tally::candid
