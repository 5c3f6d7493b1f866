// The code between compiled functions and the host. Every way out spills the counter, and every way in reloads it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "jit/entry/services.hpp"
#include "jit/x64/assembler.hpp"

namespace tally::jit {

/// How compiled code came back, and its stack: a return address after a trap, otherwise SavedRegisters.
struct Exit {
  vm::Trap trap;
  u8* stack;
};

/// Restores the registers, and goes to their return address.
using Enter = Exit (*)(SavedRegisters* saved, u8* memory_base);

struct Stubs {
  Label enter;
  /// Where the outermost function returns to.
  Label finish;
  /// Calls the host function in rax, with the execution and then rsi, rdx and rcx. Keeps no register.
  Label call_host;
  /// Debits eax through a call, and leaves the counter's sign in the flags.
  Label debit;
  /// Called, so that the return address tells where.
  std::array<Label, vm::kTrapCount> traps;
  std::array<Label, kServiceCount> services;
  /// For listings, in the order of the code.
  std::vector<std::pair<Label, std::string>> names;

  [[nodiscard]] Label of(vm::Trap trap) const { return traps[static_cast<u8>(trap)]; }
  [[nodiscard]] Label of(Service service) const { return services[static_cast<u8>(service)]; }
};

Stubs emit_stubs(Assembler& code, Metering metering);

/// What an import's stub takes of the stack, its return address included.
u32 import_frame_bytes(const vm::FuncType& type);

/// A function with the usual convention that calls the import.
void emit_import_stub(Assembler& code, const Stubs& stubs, u32 function, const vm::FuncType& type);

}  // namespace tally::jit
