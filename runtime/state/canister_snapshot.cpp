#include "runtime/state/canister_snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/limits.hpp"

namespace tally::runtime {
namespace {

constexpr u64 kSmallPage = vm::kSmallPageBytes;

/// Calls `visit(small page, offset in it, offset in the range, bytes)` for each part of a range that is in one small
/// page.
template <typename Visit>
void for_each_part(u64 offset, u64 bytes, Visit visit) {
  for (u64 done = 0; done < bytes;) {
    const u64 within = (offset + done) % kSmallPage;
    const u64 part = std::min(kSmallPage - within, bytes - done);
    visit(static_cast<u32>((offset + done) / kSmallPage), within, done, part);
    done += part;
  }
}

}  // namespace

void CanisterSnapshot::copy_from(const ExecutionState& state) {
  program = state.program;
  for (const u32 index : program->saved_globals)
    globals.push_back({program->module().globals[index].type.type, state.instance().global(index)});
  heap = state.instance().memory().save();
  for (u32 place = 0; place < heap.small_pages.size(); ++place)
    heap_places.emplace_hint(heap_places.end(), heap.small_pages[place], place);
  stable = state.stable;
}

std::unique_ptr<ExecutionState> CanisterSnapshot::instantiate(std::shared_ptr<const Program> code) const {
  const vm::Module& wasm = code->module();
  const auto type_of = [&](u32 index) { return wasm.globals[index].type.type; };
  if (!std::ranges::equal(code->saved_globals, globals, {}, type_of, &Global::type))
    throw Error("Wasm exported globals of canister module and snapshot metadata do not match.");
  std::map<u32, vm::Value> mutable_globals;
  for (std::size_t i = 0; i < globals.size(); ++i) {
    const u32 index = code->saved_globals[i];
    if (wasm.globals[index].type.is_mutable) mutable_globals[index] = globals[i].value;
  }

  auto state = std::make_unique<ExecutionState>(std::move(code));
  vm::Memory& memory = state->instance().memory();
  // Compiled code relies on the module's minimum.
  if (heap.size < memory.size() || !memory.grow((heap.size - memory.size()) / vm::kPageBytes))
    throw Error(fmt::format("A Wasm memory of {} bytes is outside the limits of the snapshot's module.", heap.size));
  memory.restore(heap);
  for (const auto& [index, value] : mutable_globals) state->instance().global(index) = value;
  state->stable = stable;
  state->commit();
  return state;
}

u64 CanisterSnapshot::bytes() const {
  // A replica saves its instruction counter among the globals of a snapshot that it takes.
  const u64 saved_globals = globals.size() + (is_uploaded() ? 0 : 1);
  return module().size() + kGlobalBytes * saved_globals + heap.size + stable.size() + certified_data.size() +
         chunks.size() * limits::kChunkBytes;
}

void CanisterSnapshot::read_heap(u64 offset, std::span<u8> out) const {
  std::ranges::fill(out, 0);
  for_each_part(offset, out.size(), [&](u32 small_page, u64 within, u64 done, u64 part) {
    const auto found = heap_places.find(small_page);
    if (found != heap_places.end()) std::copy_n(&heap.contents[found->second * kSmallPage + within], part, &out[done]);
  });
}

void CanisterSnapshot::write_heap(u64 offset, ByteView data) {
  for_each_part(offset, data.size(), [&](u32 small_page, u64 within, u64 done, u64 part) {
    const ByteView piece = data.subspan(done, part);
    if (!heap_places.contains(small_page)) {
      if (std::ranges::count(piece, 0) == std::ssize(piece)) return;
      const auto place = static_cast<u32>(heap.small_pages.size());
      heap.contents.resize((place + 1) * kSmallPage);
      heap.small_pages.push_back(small_page);
      heap_places.emplace(small_page, place);
    }
    std::ranges::copy(piece, &heap.contents[heap_places[small_page] * kSmallPage + within]);
  });
}

}  // namespace tally::runtime
