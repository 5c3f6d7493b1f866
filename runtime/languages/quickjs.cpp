// The offsets are those of quickjs.c for wasm32, where a value is 64 bits with its tag in the upper half.
//
// Nothing that the heap says is believed by itself. QuickJS keeps a copy of each function's text, and a function gets a
// name only if that copy is what the module's bundle has at the line that the heap gives.
#include "runtime/languages/quickjs.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <unordered_map>

#include "vm/body/body.hpp"
#include "vm/state/memory.hpp"

namespace tally::runtime {
namespace {

using vm::Op;
using vm::ValType;

// JS_CallInternal(ctx, func_obj, this_obj, new_target, argc, argv, flags)
constexpr u32 kFunctionParameter = 1;
constexpr u32 kFlagsParameter = 6;
/// With this flag, `func_obj` is no object, and points to the JSAsyncFunctionState of a generator or an async function.
constexpr u64 kResumes = 4;
constexpr u32 kObjectTag = ~0U;

// In a JSObject.
constexpr u32 kClassId = 6;
constexpr u32 kBytecode = 32;
constexpr u16 kBytecodeFunctionClass = 13;
// In a JSAsyncFunctionState.
constexpr u32 kStateFunction = 24;
constexpr u32 kStatePc = 48;
// In a JSFunctionBytecode.
constexpr u32 kCode = 20;
constexpr std::array<u32, 3> kCounts{40, 42, 46};
constexpr u32 kDebugFields = 64;

/// The words from kDebugFields on, and the positions among them of those that say where the function is.
using DebugFields = std::array<u32, 8>;
struct Layout {
  u32 line;
  std::optional<u32> column;
  u32 source_bytes;
  u32 source;
};
constexpr Layout kOfQuickJsNg{2, 3, 4, 7};
constexpr Layout kOfOriginal{1, std::nullopt, 2, 5};

class HeapReader final : public vm::Evaluator::Reader {
 public:
  HeapReader(const Bundle& bundle, Layout layout, u32 evaluator)
      : bundle_(bundle), layout_(layout), unknown_(evaluator) {}

  std::optional<vm::Evaluator::Call> read(u64 value, u64 flags, vm::Memory& memory) override {
    memory_ = &memory;
    u64 object = static_cast<u32>(value);
    std::optional<u32> pc;
    if (value >> 32 == kObjectTag) {
      // Any other class has a function of C to call, which comes back here if it runs JavaScript.
      if (load<u16>(object + kClassId) != kBytecodeFunctionClass) return std::nullopt;
    } else if ((flags & kResumes) != 0) {
      pc = load<u32>(object + kStatePc);
      object = load<u32>(object + kStateFunction);
    } else {
      return std::nullopt;
    }
    const u64 bytecode = load<u32>(object + kBytecode);
    const std::optional<u32> function = function_with(load<DebugFields>(bytecode + kDebugFields));
    if (!function) return std::nullopt;
    return vm::Evaluator::Call{*function, pc && *pc != load<u32>(bytecode + kCode)};
  }

 private:
  struct Hash {
    std::size_t operator()(const DebugFields& fields) const { return XXH3_64bits(fields.data(), sizeof fields); }
  };

  /// Zeros, if it is out of bounds.
  template <typename Value>
  Value load(u64 address) {
    Value value{};
    const ByteView bytes = memory_->peek(address, sizeof value);
    if (!bytes.empty()) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  std::optional<u32> function_with(const DebugFields& fields) {
    constexpr std::size_t kMostRemembered = 1 << 16;
    if (const auto found = known_.find(fields); found != known_.end()) return found->second;
    if (known_.size() == kMostRemembered) known_.clear();
    return known_[fields] = look_up(fields);
  }

  std::optional<u32> look_up(const DebugFields& fields) {
    constexpr u32 kMostCompared = 256;
    const u32 bytes = fields[layout_.source_bytes];
    const u32 line = fields[layout_.line];
    // A module's top level, a script that is given to `eval` and the initialiser of a class's fields have no text, but
    // they have a file, whose name comes before the line.
    if (bytes == 0 && fields[layout_.source] == 0 && fields[layout_.line - 1] != 0) return std::nullopt;
    const ByteView source = memory_->peek(fields[layout_.source], std::min(bytes, kMostCompared));
    const std::optional<u32> offset =
        bundle_.find(text_of(source), bytes, line, layout_.column ? fields[*layout_.column] : 0);
    return offset ? vm::Evaluator::kFirstEvaluated + *offset : unknown_;
  }

  const Bundle& bundle_;
  Layout layout_;
  u32 unknown_;
  vm::Memory* memory_ = nullptr;
  std::unordered_map<DebugFields, std::optional<u32>, Hash> known_;
};

class QuickJs final : public vm::Evaluator {
 public:
  QuickJs(u32 function, std::shared_ptr<const Bundle> bundle, Layout layout)
      : Evaluator(function, kFunctionParameter, kFlagsParameter), bundle_(std::move(bundle)), layout_(layout) {}

  [[nodiscard]] std::unique_ptr<Evaluator::Reader> make_reader() const override {
    return std::make_unique<HeapReader>(*bundle_, layout_, function);
  }

 private:
  std::shared_ptr<const Bundle> bundle_;
  Layout layout_;
};

/// Whether it tests an object's class, takes its bytecode, and reads from that the sizes of its frame.
bool reads_as_expected(const vm::Body& body) {
  std::set<u64> short_loads;
  bool tests_class = false;
  bool takes_bytecode = false;
  for (std::size_t at = 0; at < body.code.size(); ++at) {
    const vm::Instr& instr = body.code[at];
    takes_bytecode |= instr.op == Op::i32_load && instr.value == kBytecode;
    if (instr.op != Op::i32_load16_u) continue;
    short_loads.insert(instr.value);
    const auto next = std::span(body.code).subspan(at + 1, std::min<std::size_t>(2, body.code.size() - at - 1));
    tests_class |= instr.value == kClassId && std::ranges::any_of(next, [](const vm::Instr& one) {
                     return one.op == Op::i32_const && one.value == kBytecodeFunctionClass;
                   });
  }
  return tests_class && takes_bytecode &&
         std::ranges::all_of(kCounts, [&](u32 offset) { return short_loads.contains(offset); });
}

}  // namespace

/// It is the one large function of its type, since it has a case for each of some 250 opcodes.
std::optional<u32> find_quickjs(const vm::Module& module) {
  constexpr std::size_t kFewestBytes = 16 << 10;
  const std::vector parameters{ValType::i32, ValType::i64, ValType::i64, ValType::i64,
                               ValType::i32, ValType::i32, ValType::i32};
  std::optional<u32> found;
  for (u32 function = module.imported_functions; module.memory && !module.is64() && function < module.functions.size();
       ++function) {
    if (module.functions[function].body.size() < kFewestBytes) continue;
    const vm::FuncType& type = module.type_of(function);
    if (type.params != parameters || type.results != std::vector{ValType::i64}) continue;
    if (found) return std::nullopt;
    found = function;
  }
  return found;
}

std::shared_ptr<const vm::Evaluator> quickjs_evaluator(const vm::Module& module, u32 function,
                                                       std::shared_ptr<const Bundle> bundle) {
  vm::BodyDecoder decoder(module, *vm::CostModelRef(kDefaultCosts), nullptr);
  if (!reads_as_expected(decoder.decode(function))) return nullptr;
  const bool is_ng = std::ranges::any_of(module.data, [](const vm::DataSegment& segment) {
    return segment.mode == vm::SegmentMode::active &&
           text_of(segment.bytes).find("QuickJS-ng") != std::string_view::npos;
  });
  return std::make_shared<const QuickJs>(function, std::move(bundle), is_ng ? kOfQuickJsNg : kOfOriginal);
}

}  // namespace tally::runtime
