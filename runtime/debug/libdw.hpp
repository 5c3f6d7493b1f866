// The functions of libdw and libelf that tally uses.
#pragma once

#include <dlfcn.h>
#include <elfutils/libdw.h>

#include <string>

#include "runtime/debug/debug_info.hpp"

namespace tally::runtime {

// None of these opens a file. libdw looks for other files when it is asked for a skeleton's split unit, which tally
// never does, or when it finds a section that names one, which tally never passes on.
#define TALLY_LIBDW_FUNCTIONS(X) \
  X(dwarf_aggregate_size)        \
  X(dwarf_attr)                  \
  X(dwarf_attr_integrate)        \
  X(dwarf_begin_elf)             \
  X(dwarf_child)                 \
  X(dwarf_dieoffset)             \
  X(dwarf_end)                   \
  X(dwarf_errmsg)                \
  X(dwarf_formaddr)              \
  X(dwarf_formblock)             \
  X(dwarf_formref_die)           \
  X(dwarf_formstring)            \
  X(dwarf_formudata)             \
  X(dwarf_getabbrev)             \
  X(dwarf_getlocation)           \
  X(dwarf_getlocation_attr)      \
  X(dwarf_hasattr)               \
  X(dwarf_next_unit)             \
  X(dwarf_offdie)                \
  X(dwarf_ranges)                \
  X(dwarf_siblingof)             \
  X(dwarf_tag)                   \
  X(elf_end)                     \
  X(elf_memory)                  \
  X(elf_version)

/// libdw is loaded when it is first needed. Linked, it and the four libraries that it needs would slow the start of
/// every command.
class Libdw {
 public:
  /// Throws DebugInfo::Unusable if the library is missing.
  static const Libdw& get() {
    static const Libdw library;
    return library;
  }

  // NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define X(name) decltype(&::name) name = nullptr;
  TALLY_LIBDW_FUNCTIONS(X)
#undef X

 private:
  Libdw() {
    void* library = found(dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL));
#define X(name) name = reinterpret_cast<decltype(name)>(found(dlsym(library, #name)));
    TALLY_LIBDW_FUNCTIONS(X)
#undef X
    elf_version(EV_CURRENT);
  }

  static void* found(void* address) {
    if (!address) throw DebugInfo::Unusable(std::string("cannot be read without libdw (") + dlerror() + ")");
    return address;
  }
};

}  // namespace tally::runtime
