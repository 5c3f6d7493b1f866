// The code between compiled functions and the host. Every way out spills the counter, and every way in reloads it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "jit/stubs/services.hpp"
#include "jit/x64/assembler.hpp"

namespace tally::jit {

/// How compiled code came back, and its stack: a return address after a trap, otherwise SavedRegisters.
struct Exit {
  vm::Trap trap;
  u8* stack;
};

/// Restores the registers, and goes to their return address.
using Enter = Exit (*)(SavedRegisters* saved, u8* memory_base);

/// The most bytes that a copy or fill moves without the host: as many as one chunk's state covers.
inline constexpr u64 kLongestShortCopy = vm::layout::kChunkBytes;

struct Stubs {
  Address enter;
  /// Where the outermost function returns to.
  Address finish;
  /// Calls the host function in rax, with the execution and then rsi, rdx and rcx.
  Address call_host;
  /// Debits eax through a call, and leaves the counter's sign in the flags.
  Address debit;
  /// These two stand in for a function: they have the FunctionRecord in rax compiled, and jump to its code.
  Address compile;
  Address compile_without_inlining;
  /// The whole instructions, on rdi, rsi and rdx, which they may change. They keep every other register.
  Address memory_copy;
  Address memory_fill;
  /// A barrier's slow path, for the address in rax and the context's reach: by whether it is for a store, and whether
  /// it keeps the vector registers as well as the others.
  std::array<std::array<Address, 2>, 2> barriers;
  /// A trap calls its stub, so that the return address tells where it happened.
  std::array<Address, vm::kTrapCount> traps;
  std::array<Address, kServiceCount> services;
  /// For listings, in the order of the code.
  std::vector<std::pair<Address, std::string>> names;
  Placement placement;

  [[nodiscard]] Address of(vm::Trap trap) const { return traps[static_cast<u8>(trap)]; }
  [[nodiscard]] Address of(Service service) const { return services[static_cast<u8>(service)]; }
};

Stubs make_stubs(Assembler& code, CodeSpace& space, const vm::CompileOptions& options);

/// What an import's stub takes of the stack, its return address included.
u32 import_frame_bytes(const vm::FuncType& type);

/// A function with the usual convention that calls the import. Gives the position that the host returns to.
Position emit_import_stub(Assembler& code, const Stubs& stubs, const vm::Module& module, u32 function);

}  // namespace tally::jit
