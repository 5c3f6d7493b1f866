// The virtual machine's own limits, at the last legal value and the first illegal one, and the decoder's errors.
#include "vm/module/limits.hpp"

#include <fmt/core.h>

#include "tests/support/checks.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"
#include "vm/body/validation.hpp"
#include "vm/exec/call_tree.hpp"
#include "vm/module/writer.hpp"

namespace tally::test {
namespace {

namespace limits = vm::limits;
using vm::SectionId;
using vm::Writer;

std::string verdict(ByteView source) {
  return error_of([&] {
    const std::shared_ptr<const vm::Module> module = vm::decode_module(vm::to_binary(source));
    for (const Engine engine : engines()) runtime::compile(engine, module, {});
  });
}

Bytes items(std::size_t count, const Bytes& item) {
  Writer list;
  list.unsigned_number(count);
  for (std::size_t i = 0; i < count; ++i) list.raw(item);
  return list.bytes;
}

Writer with_type() { return Writer().preamble().section(SectionId::type, Bytes{1, 0x60, 0, 0}); }
Bytes with_body(const Bytes& body) {
  return with_type()
      .section(SectionId::function, Bytes{1, 0})
      .section(SectionId::code, Writer().byte(1).sized(body).bytes)
      .bytes;
}

template <typename Make>
void check_limit(u64 most, const Make& make) {
  INFO("the limit of ", most);
  CHECK(verdict(make(most)) == "no error");
  CHECK_HAS(verdict(make(most + 1)), std::to_string(most));
}

TEST_CASE("counts have limits") {
  const auto section_of = [](SectionId id, const Bytes& item) {
    return [=](u64 n) { return with_type().section(id, items(n, item)).bytes; };
  };
  check_limit(limits::kGlobals, section_of(SectionId::global, {0x7f, 0, 0x41, 0, 0x0b}));
  check_limit(limits::kTypes, [](u64 n) {
    return Writer().preamble().section(SectionId::type, items(n, {0x60, 0, 0})).bytes;
  });
  check_limit(limits::kExports, [](u64 n) {
    Writer exports;
    exports.unsigned_number(n);
    for (u64 i = 0; i < n; ++i) exports.name(std::to_string(i)).byte(2).byte(0);
    return Writer()
        .preamble()
        .section(SectionId::memory, Bytes{1, 0, 0})
        .section(SectionId::exports, exports.bytes)
        .bytes;
  });
  check_limit(limits::kTables, section_of(SectionId::table, {0x70, 0, 0}));
  check_limit(limits::kSegments, section_of(SectionId::data, {1, 0}));
  check_limit(limits::kImports, section_of(SectionId::import, {0, 0, 0, 0}));
  check_limit(limits::kSections, [](u64 n) {
    return Writer().preamble().raw(bytes_of(repeated({"\0\1\0", 3}, n))).bytes;
  });
  check_limit(limits::kArity, [](u64 n) {
    return Writer()
        .preamble()
        .section(SectionId::type, Writer().byte(1).byte(0x60).raw(items(n, {0x7f})).byte(0).bytes)
        .bytes;
  });
  check_limit(limits::kLocals,
              [](u64 n) { return with_body(Writer().byte(1).unsigned_number(n).byte(0x7f).byte(0x0b).bytes); });
  check_limit(limits::kOperands, [](u64 n) {
    return with_body(Writer().byte(0).raw(bytes_of(repeated("\x41\x01", n))).byte(0).byte(0x0b).bytes);
  });
}

TEST_CASE("a few bytes may not name the same values over and over") {
  const auto functions = [](u64 n) {
    const Bytes body =
        Writer().sized(Writer().byte(1).unsigned_number(limits::kLocals).byte(0x7f).byte(0x0b).bytes).bytes;
    return with_type().section(SectionId::function, items(n, {0})).section(SectionId::code, items(n, body)).bytes;
  };
  check_limit(limits::kValueMoves, [&](u64 n) { return functions((n + limits::kLocals - 1) / limits::kLocals); });
}

TEST_CASE("a module that is large enough to be validated on several threads gets the error that comes first") {
  constexpr u32 kFunctions = 400;
  const auto module_with = [](u32 first_faulty, u64 locals) {
    Writer code;
    code.unsigned_number(kFunctions);
    for (u32 function = 0; function < kFunctions; ++function) {
      Writer body;
      body.byte(1).unsigned_number(locals).type(vm::ValType::i32).raw(Bytes(1000, static_cast<u8>(vm::Op::nop)));
      if (function >= first_faulty) body.op(vm::Op::drop);
      code.sized(body.op(vm::Op::end).bytes);
    }
    return with_type().section(SectionId::function, items(kFunctions, {0})).section(SectionId::code, code.bytes).bytes;
  };
  const auto error_in = [](const Bytes& module) {
    return error_of([&] { vm::validate_functions(*vm::decode_module(module), nullptr); });
  };
  CHECK(error_in(module_with(kFunctions, 1)) == "no error");
  for (const u32 faulty : {0U, 15U, 31U, 207U, kFunctions - 1})
    CHECK_HAS(error_in(module_with(faulty, 1)), fmt::format("drop lacks an operand in function {} at", faulty));
  // Half of the functions alone would stay within the limit.
  CHECK_HAS(error_in(module_with(kFunctions, 30'000)), std::to_string(limits::kValueMoves));
}

TEST_CASE("an instance's tables, and executions inside one another, have limits") {
  const vm::Thread thread;
  const auto with_entries = [](u64 n) {
    return TestInstance(kDefaultEngine, fmt::format("(module (table {} funcref))", n)).hash();
  };
  with_entries(limits::kTableEntries);
  CHECK_REFUSED(with_entries(limits::kTableEntries + 1), std::to_string(limits::kTableEntries));

  on_each_engine([](Engine engine) {
    const vm::Extern reenter = vm::HostFunction([](vm::Execution& execution, vm::Value* values) {
      return execution.call_foreign({&execution.instance(), 1}, values);
    });
    TestInstance instance(engine, R"((module (import "" "" (func $again (param i32)))
      (func (export "f") (param i32) (if (local.get 0) (then (call $again (i32.sub (local.get 0) (i32.const 1))))))))",
                          {&reenter, 1});
    CHECK(instance.call("f", {limits::kNestedExecutions - 1}).trap == vm::Trap::none);
    CHECK(instance.call("f", {limits::kNestedExecutions}).trap == vm::Trap::stack_overflow);
  });
}

/// Whether a call tree has to join stacks for the calls that `make_calls` tells it of.
template <typename Calls>
bool joins_stacks(const Calls& make_calls) {
  const auto tree = std::make_unique<vm::CallTree>();
  make_calls(*tree);
  return tree->take(0, std::nullopt).are_joined;
}

TEST_CASE("limit: an execution's profile keeps 200 frames of a recursion, and 400 of a stack") {
  const auto of_functions = [](u32 functions, u32 frames) {
    return joins_stacks([&](vm::CallTree& tree) {
      for (u32 frame = 0; frame < frames; ++frame) tree.enter(frame % functions, 0, 0);
    });
  };
  CHECK(!of_functions(1, 200));
  CHECK(of_functions(1, 201));
  CHECK(!of_functions(400, 400));
  CHECK(of_functions(401, 401));
}

TEST_CASE("limit: an execution's profile keeps 250,000 stacks, and 8,000,000 counts") {
  const auto with_stacks = [](u32 stacks) {
    return joins_stacks([&](vm::CallTree& tree) {
      for (u32 function = 0; function < stacks; ++function) tree.leave(tree.enter(function, 0, 0), 0);
    });
  };
  CHECK(!with_stacks(250'000));
  CHECK(with_stacks(250'001));

  const auto with_counts = [](u32 counts) {
    return joins_stacks([&](vm::CallTree& tree) {
      tree.enter(0, counts - 1, 0);
      tree.enter(1, 1, 0);
    });
  };
  CHECK(!with_counts(8'000'000));
  CHECK(with_counts(8'000'001));
}

TEST_CASE("text nests to a limit, and the binary format as deep as it likes") {
  check_limit(limits::kTextNesting, [](u64 n) {
    const std::string text = "(module (func " + repeated("(block ", n - 2) + repeated(")", n);
    return Bytes(text.begin(), text.end());
  });
  CHECK_HAS(verdict(bytes_of("(module (func " + repeated("block ", 100'000) + "))")),
            std::to_string(limits::kTextNesting));
  CHECK(verdict(
            with_body(Writer().byte(0).raw(bytes_of(repeated("\x03\x40", 100'000))).raw(Bytes(100'001, 0x0b)).bytes)) ==
        "no error");
}

TEST_CASE("a small gzip that unzips past the limit is refused") {
  const ShellResult zipped = run_shell(fmt::format("head -c {} /dev/zero | gzip -1", limits::kModuleBytes + 1));
  CHECK_HAS(verdict(bytes_of(zipped.output)), std::to_string(limits::kModuleBytes));
}

TEST_CASE("a gzip may have bytes after its end, and a damaged one is refused with a byte offset") {
  const std::string zipped = run_shell("printf '(module)' | gzip").output;
  for (const std::string& tail : {std::string(), std::string("\3\0\0\0", 4), std::string("\x20\0\0\0", 4), zipped})
    CHECK(text_of(vm::gunzip(bytes_of(zipped + tail), 100)) == "(module)");
  CHECK_HAS(verdict(bytes_of(zipped.substr(0, zipped.size() - 1))), "cut short at byte");
  std::string wrong_checksum = zipped;
  wrong_checksum[zipped.size() - 5] ^= 1;
  CHECK_HAS(verdict(bytes_of(wrong_checksum)), "damaged at byte");
}

TEST_CASE("a module that is cut short anywhere is refused with a byte offset") {
  const Bytes whole = with_body({0, 0x41, 0x80, 0x01, 0x1a, 0x0b});
  for (std::size_t size = with_type().bytes.size() + 1; size < whole.size(); ++size)
    CHECK_HAS(verdict(ByteView(whole).first(size)), "byte");
  CHECK_HAS(verdict(with_body({0, 0x42, 0, 0x45, 0x0b})), "i32.eqz expects i32, and finds i64");
}

}  // namespace
}  // namespace tally::test
