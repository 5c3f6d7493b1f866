// Lists machine code through Zydis, beside the WebAssembly that it came from.
#include <Zydis/Zydis.h>
#include <fmt/core.h>

#include <map>

#include "jit/entry/translation.hpp"
#include "jit/jit.hpp"

namespace tally::jit {
namespace {

using vm::Immediate;

std::string describe(const vm::Module& module, const vm::Instr& instr) {
  if (instr.op == vm::Op::charge) return fmt::format("segment of {}{}", instr.value, instr.lane != 0 ? ", tested" : "");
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

class Listing {
 public:
  Listing(const vm::Module& module, const vm::CodeOptions& options)
      : module_(module), translation_(module, options, true), decoder_(module, *options.costs, nullptr) {
    for (const auto& [position, name] : translation_.stub_names) {
      targets_[position] = name == "debit" ? "charge" : "spill: " + name;
    }
    for (u32 index = 0; index < module.functions.size(); ++index) {
      const char* prefix = index < module.imported_functions ? "spill: " : "";
      targets_[translation_.functions[index].entry] = prefix + module.function_name(index);
    }
  }

  void list(u32 index) {
    const Translation::Function& function = translation_.functions[index];
    text += fmt::format("{}{} {}:\n", text.empty() ? "" : "\n", module_.function_name(index),
                        to_string(module_.type_of(index)));
    Position listed = function.entry;
    if (index >= module_.imported_functions) {
      const vm::Body& body = decoder_.decode(index);
      for (std::size_t i = 0; i < function.notes.size(); ++i) {
        list_range(std::exchange(listed, function.notes[i].position), function.notes[i].position);
        const u32 end = i + 1 < function.notes.size() ? function.notes[i + 1].instruction : body.code.size();
        for (u32 at = function.notes[i].instruction; at < end; ++at) {
          text += fmt::format("  ; {}\n", describe(module_, body.code[at]));
        }
      }
    }
    list_range(listed, function.end);
    if (function.cold_start != function.cold_end) text += "  ; cold\n";
    list_range(function.cold_start, function.cold_end);
  }

  std::string text;

 private:
  [[nodiscard]] std::string remark(const ZydisDisassembledInstruction& line, u32 end) const {
    const ZydisDecodedOperand& first = line.operands[0];
    const bool is_counter =
        first.type == ZYDIS_OPERAND_TYPE_REGISTER
            ? first.reg.value == ZYDIS_REGISTER_RAX + u8{kCounter}
            : first.type == ZYDIS_OPERAND_TYPE_MEMORY && first.mem.base == ZYDIS_REGISTER_RAX + u8{kMemoryBase} &&
                  first.mem.index == ZYDIS_REGISTER_NONE && first.mem.disp.value == TALLY_CONTEXT(counter).value;
    if (line.info.mnemonic == ZYDIS_MNEMONIC_SUB && is_counter) return "charge";
    if (first.type != ZYDIS_OPERAND_TYPE_IMMEDIATE || first.imm.is_relative == 0) return "";
    const auto target = targets_.find(end + first.imm.value.s);
    return target != targets_.end() ? target->second : "";
  }

  void list_range(Position from, Position to) {
    const u32 end = translation_.code.offset_of(to);
    for (u32 at = translation_.code.offset_of(from); at < end;) {
      ZydisDisassembledInstruction line;
      if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, at, translation_.code.mapping.data() + at,
                                              end - at, &line))) {
        throw std::logic_error("the JIT wrote something that is not an instruction");
      }
      std::string instruction = line.text;
      // Zydis pads an address to sixteen digits.
      if (const std::size_t padded = instruction.find("0x0000000000"); padded != std::string::npos)
        instruction.erase(padded + 2, 10);
      const std::string note = remark(line, at + line.info.length);
      text += note.empty() ? fmt::format("    {:06X}  {}\n", at, instruction)
                           : fmt::format("    {:06X}  {:<40}; {}\n", at, instruction, note);
      at += line.info.length;
    }
  }

  const vm::Module& module_;
  Translation translation_;
  vm::BodyDecoder decoder_;
  std::map<u32, std::string> targets_;
};

}  // namespace

std::string disassemble(const vm::Module& module, const vm::CodeOptions& options, std::optional<u32> function) {
  Listing listing(module, options);
  if (function) listing.list(*function);
  for (u32 index = module.imported_functions; !function && index < module.functions.size(); ++index)
    listing.list(index);
  return std::move(listing.text);
}

}  // namespace tally::jit
