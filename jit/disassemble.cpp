// Lists machine code through Zydis, beside the WebAssembly that it came from.
#include <Zydis/Zydis.h>
#include <fmt/core.h>

#include <map>

#include "jit/entry/translation.hpp"
#include "jit/jit.hpp"

namespace tally::jit {
namespace {

using vm::Immediate;

std::string describe(const vm::Module& module, const Plan& plan, const vm::Instr& instr) {
  if (instr.op == vm::Op::block && plan.blocks[instr.index].activation != 0) {
    const u32 callee = plan.activations[plan.blocks[instr.index].activation].function;
    return fmt::format("call {}, inlined as @{}", module.function_name(callee), instr.index);
  }
  if (instr.op == vm::Op::charge)
    return fmt::format("segment of {}{}", instr.value, instr.is_tested() ? ", tested" : "");
  if (instr.op == vm::Op::probe) return "probe";
  const vm::OpInfo& op = info(instr.op);
  if (op.access_bytes() != 0 && instr.value != 0) return fmt::format("{} offset={}", op.text, instr.value);
  switch (op.immediate) {
    case Immediate::block:
    case Immediate::label: return fmt::format("{} @{}", op.text, instr.index);
    case Immediate::function: return fmt::format("{} {}", op.text, module.function_name(instr.index));
    case Immediate::local:
    case Immediate::global: return fmt::format("{} {}", op.text, instr.index);
    case Immediate::i32: return fmt::format("{} {}", op.text, static_cast<i32>(instr.value));
    case Immediate::i64: return fmt::format("{} {}", op.text, static_cast<i64>(instr.value));
    case Immediate::f32: return fmt::format("{} {}", op.text, std::bit_cast<float>(static_cast<u32>(instr.value)));
    case Immediate::f64: return fmt::format("{} {}", op.text, std::bit_cast<double>(instr.value));
    default: return instr.op == vm::Op::end ? fmt::format("end @{}", instr.index) : op.text;
  }
}

/// Addresses count from the start of the function. Whatever lies outside it is shown by its name.
class Listing {
 public:
  Listing(const vm::Module& module, const vm::CompileOptions& options)
      : module_(module), options_(with_environment(options)), translation_(module, options_) {
    for (const auto& [address, name] : translation_.stubs().names) stub_names_[address] = name;
  }

  void list(u32 index) {
    const vm::Tracking first = options_.metering == Metering::none ? vm::Tracking::protection : vm::Tracking::barriers;
    const Translation::Annotated annotated = translation_.annotate(index, {options_.tracking.value_or(first)});
    placement_ = annotated.function.placement;
    callees_.clear();
    for (const DirectCall& call : annotated.calls) callees_[annotated.code->address_of(call.end)] = call.callee;

    text += fmt::format("{}{} {}:\n", text.empty() ? "" : "\n", module_.function_name(index),
                        to_string(module_.type_of(index)));
    list_section(annotated, Section::hot, "");
    list_section(annotated, Section::rare, "  ; rare\n");
    list_section(annotated, Section::cold, "  ; cold\n");
  }

  std::string text;

 private:
  void list_section(const Translation::Annotated& annotated, Section section, std::string_view heading) {
    Address listed = placement_.starts[static_cast<u8>(section)];
    const Address end = placement_.ends[static_cast<u8>(section)];
    if (listed != end) text += heading;
    const std::vector<ListingNote>& notes = annotated.notes;
    for (std::size_t i = 0; i < notes.size(); ++i) {
      if (notes[i].position.section != section) continue;
      const Address start = annotated.code->address_of(notes[i].position);
      list_range(listed, start);
      listed = start;
      const u32 next = i + 1 < notes.size() ? notes[i + 1].instruction : annotated.plan->body.code.size();
      for (u32 at = notes[i].instruction; at < next; ++at) {
        text += fmt::format("  ; {}\n", describe(module_, *annotated.plan, annotated.plan->body.code[at]));
      }
    }
    list_range(listed, end);
  }

  static bool is_charge(const ZydisDisassembledInstruction& line) {
    const ZydisDecodedOperand& first = line.operands[0];
    if (line.info.mnemonic != ZYDIS_MNEMONIC_SUB) return false;
    if (first.type == ZYDIS_OPERAND_TYPE_REGISTER) return first.reg.value == ZYDIS_REGISTER_RAX + u8{kCounter};
    return first.mem.base == ZYDIS_REGISTER_RAX + u8{kMemoryBase} && first.mem.index == ZYDIS_REGISTER_NONE &&
           first.mem.disp.value == TALLY_CONTEXT(counter).value;
  }

  /// The instruction, and a remark if it charges the counter or spills it.
  [[nodiscard]] std::pair<std::string, std::string> text_of(const ZydisDisassembledInstruction& line,
                                                            Address end) const {
    const std::string_view mnemonic = ZydisMnemonicGetString(line.info.mnemonic);
    if (const auto callee = callees_.find(end); callee != callees_.end()) {
      const std::string name = module_.function_name(callee->second);
      return {fmt::format("{} {}", mnemonic, name),
              callee->second < module_.imported_functions ? "spill: " + name : ""};
    }
    const ZydisDecodedOperand& first = line.operands[0];
    if (first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first.imm.is_relative != 0) {
      const auto stub = stub_names_.find(end + static_cast<u32>(first.imm.value.s));
      if (stub != stub_names_.end()) {
        return {fmt::format("{} <{}>", mnemonic, stub->second),
                stub->second == "debit" ? "charge" : "spill: " + stub->second};
      }
    }
    const ZydisDecodedOperand& second = line.operands[1];
    if (line.info.mnemonic == ZYDIS_MNEMONIC_LEA && second.mem.base == ZYDIS_REGISTER_RIP) {
      const Address target = end + static_cast<u32>(second.mem.disp.value);
      const u32 function = static_cast<u32>(target) / sizeof(FunctionRecord);
      if (target < placement_.start())
        return {fmt::format("lea rax, <record of {}>", module_.function_name(function)), ""};
    }
    if (line.info.mnemonic == ZYDIS_MNEMONIC_MOV && second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        second.imm.value.u == reinterpret_cast<u64>(&call_bulk)) {
      return {"mov rax, <bulk instruction>", ""};
    }
    std::string instruction = line.text;
    // Zydis pads an address to sixteen digits.
    const bool is_relative = (line.info.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0;
    const std::size_t padded = instruction.find("0x0000000000");
    if (is_relative && padded != std::string::npos) instruction.erase(padded + 2, 10);
    return {instruction, is_charge(line) ? "charge" : ""};
  }

  void list_range(Address from, Address end) {
    for (Address at = from; at < end;) {
      const u32 offset = static_cast<u32>(at) - static_cast<u32>(placement_.start());
      const u32 room = static_cast<u32>(end) - static_cast<u32>(at);
      ZydisDisassembledInstruction line;
      if (!ZYAN_SUCCESS(
              ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, offset, translation_.space().at(at), room, &line))) {
        throw std::logic_error("the JIT wrote something that is not an instruction");
      }
      at = at + line.info.length;
      const auto [instruction, remark] = text_of(line, at);
      text += remark.empty() ? fmt::format("    {:06X}  {}\n", offset, instruction)
                             : fmt::format("    {:06X}  {:<40}; {}\n", offset, instruction, remark);
    }
  }

  const vm::Module& module_;
  const vm::CompileOptions options_;
  Translation translation_;
  std::map<Address, std::string> stub_names_;
  /// Of the function that is being listed. Its direct calls go by where they end.
  Placement placement_;
  std::map<Address, u32> callees_;
};

}  // namespace

std::string disassemble(const vm::Module& module, const vm::CompileOptions& options, std::optional<u32> function) {
  Listing listing(module, options);
  if (function) listing.list(*function);
  for (u32 index = module.imported_functions; !function && index < module.functions.size(); ++index)
    listing.list(index);
  return std::move(listing.text);
}

}  // namespace tally::jit
