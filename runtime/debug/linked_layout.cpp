#include "runtime/debug/linked_layout.hpp"

#include <optional>

#include "vm/metering/cost_model.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

// The defaults of wasm-ld.
constexpr u64 kUsualDataStart = 1024;
constexpr u64 kUsualStackBytes = 64 << 10;
constexpr u64 kStackAlignment = 16;

std::optional<u64> first_value(const vm::Module& module, u32 index, bool is_mutable) {
  if (index < module.imported_globals || index >= module.globals.size()) return std::nullopt;
  const vm::Global& global = module.globals[index];
  const bool fits = global.type == vm::GlobalType{module.memory->index_type(), is_mutable};
  return fits && global.initial.kind == vm::Constant::Kind::value ? std::optional(global.initial.value.low)
                                                                  : std::nullopt;
}

std::optional<u64> exported_address(const vm::Module& module, std::string_view name) {
  const vm::Export* item = module.find_export(name);
  return item != nullptr && item->kind == vm::ExternKind::global ? first_value(module, item->index, false)
                                                                 : std::nullopt;
}

bool section_says(const vm::Module& module, std::string_view name, std::string_view text) {
  const vm::Section* section = module.find_section(vm::SectionId::custom, name);
  return section != nullptr && text_of(section->contents).find(text) != std::string_view::npos;
}

}  // namespace

/// Motoko and the kits for interpreted languages come with a runtime that has been linked already.
Toolchain toolchain_of(const vm::Module& module) {
  const auto is_motokos = [](const vm::Section& section) {
    return section.name.find("motoko") != std::string_view::npos;
  };
  if (std::ranges::any_of(module.sections, is_motokos) || module.find_export("execute_method_js") != nullptr)
    return Toolchain::unknown;
  if (section_says(module, "icp:public cdk:name", "azle") || section_says(module, "icp:public cdk:name", "kybra"))
    return Toolchain::unknown;
  if (section_says(module, "producers", "rustc")) return Toolchain::rustc;
  if (section_says(module, "producers", "clang")) return Toolchain::clang;
  // Tools that shrink a module drop that section. rustc exports this symbol by default, and clang does not.
  return module.find_export("__data_end") != nullptr ? Toolchain::rustc : Toolchain::unknown;
}

/// The linker makes the stack pointer the first global. It puts the stack either before the data or after them.
LinkedLayout::LinkedLayout(const vm::Module& module) {
  if (!module.memory) return;
  for (const vm::DataSegment& segment : module.data) {
    if (segment.mode == vm::SegmentMode::active && segment.offset.kind == vm::Constant::Kind::value &&
        !segment.bytes.empty())
      data.push_back({segment.offset.value.low, segment.offset.value.low + segment.bytes.size()});
  }
  const u64 memory_end = module.memory->minimum * vm::kPageBytes;
  const u64 top = first_value(module, 0, true).value_or(0);
  const std::optional<u64> heap_base = exported_address(module, "__heap_base");
  if (top == 0 || top > memory_end || top % kStackAlignment != 0) return;
  const u64 first = data.empty() ? 0 : std::ranges::min(data, {}, &Range::start).start;
  const u64 last = data.empty() ? 0 : std::ranges::max(data, {}, &Range::end).end;
  if (top != first && !heap_base && !section_says(module, "name", "__stack_pointer")) return;

  if (data.empty() ? top % vm::kPageBytes == 0 || heap_base > top : top <= first) {
    stack = {0, top};
    heap_start = std::clamp(heap_base.value_or(memory_end), top, memory_end);
    data = {{top, heap_start}};
  } else if (last <= top) {
    const u64 usual_start = std::max(last, top - std::min(top, kUsualStackBytes));
    stack = {std::clamp<u64>(exported_address(module, "__data_end").value_or(usual_start), 1, top), top};
    heap_start = top;
    data = {{std::min(data.empty() ? kUsualDataStart : first, stack.start), stack.start}};
  }
  if (has_stack()) toolchain = toolchain_of(module);
}

}  // namespace tally::runtime
