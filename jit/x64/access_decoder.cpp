#include "jit/x64/access_decoder.hpp"

#include <Zydis/Zydis.h>

#include <stdexcept>

#include "jit/x64/convention.hpp"

namespace tally::jit {

Access decode_access(const u8* instruction, std::span<const u64, 16> registers) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  // Zydis reads no further than the instruction's end.
  if (ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&decoder, instruction, ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded, operands.data()))) {
    for (const ZydisDecodedOperand& operand : std::span(operands).first(decoded.operand_count_visible)) {
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || ZydisRegisterGetId(operand.mem.base) != kMemoryBase) continue;
      const u64 index = operand.mem.index == ZYDIS_REGISTER_NONE ? 0 : registers[ZydisRegisterGetId(operand.mem.index)];
      return {.address = index + operand.mem.disp.value,
              .bytes = operand.size / 8U,
              .is_write = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0};
    }
  }
  throw std::logic_error("compiled code faulted at an instruction that is no access to the memory");
}

}  // namespace tally::jit
