// The System API's view of a running canister: checked access to its memories, and the ways to make it trap.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "abi/ic0/call_context_record.hpp"
#include "abi/limits.hpp"
#include "vm/exec/execution.hpp"

namespace tally::abi {

/// The largest stable memory that the 32-bit functions may be used on.
inline constexpr u64 kSmallStableBytes = u64{1} << 32;

/// An integer as wide as the memory's addresses.
struct Word {
  u64 value;
};

/// Bytes in the heap, which have not been bounds-checked.
struct Range {
  u64 address;
  u64 size;
};

/// The arguments of a `_copy` function.
struct Window {
  u64 destination;
  u64 offset;
  u64 size;
};

/// The arguments of a stable read or write, as `Integer`s.
template <typename Integer>
struct Transfer {
  u64 destination;
  u64 source;
  u64 size;
};

/// Traps if the canister cannot afford the rent for a heap that has just grown. For vm::ExecutionOptions::on_growth.
vm::Trap check_heap_growth(vm::Execution& execution, u64 bytes);

/// What a canister's log says of a failure: the message or the kind of a trap, and nothing for any other.
std::optional<std::string_view> trap_text(const Reject& failure);
/// The failure for a trap of this kind, such as "unreachable".
Reject trapped(std::string_view kind);

/// One is made for each System API call. Its checks throw HostTrap, which the trampoline turns into a trap with `fail`.
class Guest {
 public:
  Guest(vm::Execution& execution, const char* function)
      : execution_(execution), context_(*static_cast<CallContextRecord*>(execution.host())), function_(function) {}

  [[nodiscard]] CallContextRecord& context() const { return context_; }

  ByteView read(Range range) const {
    check(range);
    return execution_.read(range.address, range.size);
  }
  std::span<u8> write(Range range) const {
    check(range);
    return execution_.write(range.address, range.size);
  }
  void check(Range range) const {
    if (!execution_.memory().contains(range.address, range.size)) outside("heap", range, execution_.memory().size());
  }
  /// Left to itself GCC makes this a call, which adds a tenth to the time of a short copy.
  [[gnu::always_inline]] void copy(Window window, ByteView source) const {
    if (window.size > source.size() || window.offset > source.size() - window.size) {
      outside("source", {window.offset, window.size}, source.size());
    }
    const std::span<u8> target = write({window.destination, window.size});
    if (window.size != 0) std::memcpy(target.data(), source.data() + window.offset, window.size);
  }
  void store(Word destination, Cycles cycles) const {
    std::memcpy(write({destination.value, sizeof cycles}).data(), &cycles, sizeof cycles);
  }

  [[nodiscard]] Principal principal(ByteView bytes) const;
  [[nodiscard]] std::string_view utf8(ByteView bytes) const;
  /// At most `most` bytes of a print or a trap message. It never traps.
  [[nodiscard]] std::string_view message(Range range, u64 most) const;
  /// The amount for a function that returns 64 bits. It traps if there are more.
  [[nodiscard]] static u64 narrow(Cycles cycles);

  /// The call under construction.
  [[nodiscard]] OutgoingCall& call() const {
    if (!context_.building) violate("no call is under construction");
    return context_.call;
  }
  [[nodiscard]] bool is_wasm64() const { return execution_.instance().module().is64(); }
  [[nodiscard]] Cycles outcall_cost(ByteView usage) const;
  void expect_unanswered(u64 reply_bytes) const;

  void expect_small_stable_memory() const {
    if (context_.stable->size() > kSmallStableBytes) refuse_large_stable_memory();
  }
  /// Returns the old size in pages, or all ones.
  u64 grow_stable(u64 pages, u64 most_bytes) const;
  /// Most stable accesses are short, and go where the message has been before. Those cost no page charge, and need only
  /// the checks here. Any other access, and any that is to trap, takes the slow path.
  [[gnu::always_inline]] void read_stable(u64 destination, u64 offset, u64 size) const {
    const u8* known = context_.stable->readable(offset, size);
    if (known == nullptr || !passes_stable_checks(destination, size)) [[unlikely]]
      return read_stable_slowly(destination, offset, size);
    std::memcpy(execution_.write(destination, size).data(), known, size);
  }
  [[gnu::always_inline]] void write_stable(u64 offset, u64 source, u64 size) const {
    u8* known = context_.stable->writable(offset, size);
    if (known == nullptr || !passes_stable_checks(source, size)) [[unlikely]]
      return write_stable_slowly(offset, source, size);
    std::memcpy(known, execution_.read(source, size).data(), size);
  }

  [[noreturn]] void violate(std::string_view why) const;
  [[noreturn]] void refuse_mode() const;
  [[noreturn]] void refuse_size(std::string_view what, u64 size, u64 most) const;
  [[noreturn]] void refuse_cycles() const;
  [[nodiscard]] vm::Trap trap_explicitly(Range range) const;
  /// For a catch block: turns the exception that a check has thrown into a trap. It throws any other again.
  [[nodiscard]] vm::Trap fail() const;

 private:
  [[noreturn]] void outside(const char* what, Range range, u64 size) const;
  [[noreturn]] static void refuse_large_stable_memory();
  [[nodiscard]] bool passes_stable_checks(u64 address, u64 size) const {
    return context_.stable->bytes_accessed() <= limits::kStableAccessBytesInQuery &&
           execution_.memory().contains(address, size);
  }
  void read_stable_slowly(u64 destination, u64 offset, u64 size) const;
  void write_stable_slowly(u64 offset, u64 source, u64 size) const;
  void check_stable(u64 offset, u64 size) const;
  void check_stable_heap(u64 address, u64 size) const;
  void check_stable_access(u64 bytes) const;

  vm::Execution& execution_;
  CallContextRecord& context_;
  const char* function_;
};

}  // namespace tally::abi
