#include "runtime/debug/allocator.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/debug/demangle.hpp"

namespace tally::runtime {
namespace {

using Kind = vm::AllocatorFunction::Kind;

/// A parameter's number counts from the end if it is negative. With link-time optimisation, rustc drops `self` and
/// whatever else is always the same, so each is counted from the end that stays.
struct Known {
  std::string_view name;
  Kind kind;
  int first;
  int size;
};

/// Rust has three layers: `__rust_`, the standard library's `__rdl_` or a user's `__rg_`, and dlmalloc itself.
constexpr auto kKnown = std::to_array<Known>({
    {"malloc", Kind::allocate, 0, 0},
    {"dlmalloc", Kind::allocate, 0, 0},
    {"aligned_alloc", Kind::allocate, 0, 1},
    {"calloc", Kind::allocate_array, 0, 1},
    {"dlcalloc", Kind::allocate_array, 0, 1},
    {"posix_memalign", Kind::allocate_into, 0, 2},
    {"realloc", Kind::reallocate, 0, 1},
    {"dlrealloc", Kind::reallocate, 0, 1},
    {"free", Kind::free, 0, 0},
    {"dlfree", Kind::free, 0, 0},
    {"__rust_alloc", Kind::allocate, 0, 0},
    {"__rust_alloc_zeroed", Kind::allocate, 0, 0},
    {"__rust_realloc", Kind::reallocate, 0, -1},
    {"__rust_dealloc", Kind::free, 0, 0},
    {"__rdl_alloc", Kind::allocate, 0, 0},
    {"__rdl_alloc_zeroed", Kind::allocate, 0, 0},
    {"__rdl_realloc", Kind::reallocate, 0, -1},
    {"__rdl_dealloc", Kind::free, 0, 0},
    {"__rg_alloc", Kind::allocate, 0, 0},
    {"__rg_alloc_zeroed", Kind::allocate, 0, 0},
    {"__rg_realloc", Kind::reallocate, 0, -1},
    {"__rg_dealloc", Kind::free, 0, 0},
    {"Dlmalloc::malloc", Kind::allocate, 0, -1},
    {"Dlmalloc::memalign", Kind::allocate, 0, -1},
    {"Dlmalloc::realloc", Kind::reallocate, -2, -1},
    {"Dlmalloc::free", Kind::free, -1, 0},
});

/// The name as the table has it.
std::string plain_name(std::string_view symbol) {
  const std::string name = demangle(std::string(symbol));
  constexpr std::string_view kCompilers = "__rustc::";
  if (name.starts_with(kCompilers)) return name.substr(kCompilers.size());
  const bool is_dlmalloc = name.substr(name.starts_with('<') ? 1 : 0).starts_with("dlmalloc::dlmalloc::Dlmalloc<");
  return is_dlmalloc ? "Dlmalloc" + name.substr(name.rfind("::")) : name;
}

std::optional<vm::AllocatorFunction> recognise(const vm::Module& module, u32 function) {
  const std::string_view symbol = module.functions[function].name;
  // Demangling every name would take longer than the rest of loading the module.
  const auto holds = [&](std::string_view part) { return symbol.find(part) != std::string_view::npos; };
  const bool may_be = symbol.starts_with('_')
                          ? holds("__rust_") || holds("__rdl_") || holds("__rg_") || holds("Dlmalloc")
                          : holds("alloc") || holds("free") || holds("memalign");
  if (!may_be) return std::nullopt;
  const auto* known = std::ranges::find(kKnown, plain_name(symbol), &Known::name);
  if (known == kKnown.end()) return std::nullopt;

  const vm::FuncType& type = module.type_of(function);
  const vm::ValType address = module.memory->index_type();
  const auto number = [&](int counted) {
    return static_cast<u32>(counted < 0 ? std::ssize(type.params) + counted : counted);
  };
  const u32 first = number(known->first);
  const u32 size = number(known->size);
  const bool has_two = known->kind != Kind::allocate && known->kind != Kind::free;
  if (std::max(first, size) >= type.params.size() || (has_two && first == size)) return std::nullopt;
  if (type.params[first] != address || type.params[size] != address) return std::nullopt;
  std::vector<vm::ValType> results{known->kind == Kind::allocate_into ? vm::ValType::i32 : address};
  if (known->kind == Kind::free) results.clear();
  if (type.results != results) return std::nullopt;
  return vm::AllocatorFunction{function, known->kind, first, size};
}

}  // namespace

std::vector<vm::AllocatorFunction> find_allocator(const vm::Module& module) {
  std::vector<vm::AllocatorFunction> found;
  for (u32 function = module.imported_functions; module.memory && function < module.functions.size(); ++function) {
    if (const std::optional<vm::AllocatorFunction> one = recognise(module, function)) found.push_back(*one);
  }
  const std::size_t frees = std::ranges::count(found, Kind::free, &vm::AllocatorFunction::kind);
  if (frees == 0 || frees == found.size() || found.size() > vm::AllocatorFunction::kMost) found.clear();
  return found;
}

}  // namespace tally::runtime
