#include "jit/lower/exits.hpp"

#include <cstdlib>
#include <cstring>

#include <algorithm>

#include "jit/lower/counter.hpp"

namespace tally::jit {

void Exits::start_function() {
  marks_.clear();
  points_.clear();
  instruction_ = 0;
}

void Exits::finish_function(CompiledFunction& function) const {
  function.points.reserve(points_.size());
  for (const Position& point : points_) function.points.push_back(code_.address_of(point));
  function.sites.reserve(marks_.size());
  for (const Section section : {Section::hot, Section::rare, Section::cold}) {
    for (const auto& [position, site] : marks_) {
      if (position.section != section) continue;
      function.sites.push_back(site);
      function.sites.back().address = code_.address_of(position) + (site.is_access ? kAccessSiteOffset : 0);
    }
  }
  if (code_.is_reordered()) std::ranges::sort(function.sites, {}, &Site::address);
  assert(std::ranges::adjacent_find(function.sites, std::greater_equal(), &Site::address) == function.sites.end());
}

Site Exits::site() const {
  return {{}, counter_.pending(), frame_.native_bytes(), instruction_, static_cast<u32>(points_.size()), false};
}

void Exits::mark(Position position, u32 frame_bytes, bool is_access) {
  Site marked = site();
  marked.frame_bytes = frame_bytes;
  marked.is_access = is_access;
  marks_.push_back({position, marked});
}

void Exits::mark_return_at(Position position, u32 frame_bytes) {
  mark(position, frame_bytes, false);
  points_.push_back(position);
}

void Exits::mark_return(i64 raised_bytes) { mark_return_at(code_.position(), frame_.native_bytes() - raised_bytes); }

/// valgrind keeps a program's registers up to date only where a jump may leave the straight run of code. A fault needs
/// them all, so under valgrind each access follows a jump that goes nowhere.
void Exits::mark_access() {
  static const char* const kPreloaded = std::getenv("LD_PRELOAD");
  static const bool kIsUnderValgrind = kPreloaded != nullptr && std::strstr(kPreloaded, "vgpreload_core") != nullptr;
  if (kIsUnderValgrind) {
    const Label next = code_.label();
    code_.jump(next, Cond::overflow);
    // The linker would drop a jump over nothing.
    code_.emit(Inst::mov, reg(kScratch), reg(kScratch));
    code_.bind(next);
  }
  mark(code_.position(), frame_.native_bytes(), true);
  points_.push_back(code_.position());
}

void Exits::call_stub(Address stub) {
  code_.call(code_.label_of(stub));
  mark_return();
}

void Exits::call_barrier(Address stub, const Site& site) {
  code_.call(code_.label_of(stub));
  marks_.push_back({code_.position(), site});
}

void Exits::trap(vm::Trap trap) {
  code_.call(code_.label_of(stubs_.of(trap)));
  mark(code_.position(), frame_.native_bytes(), false);
  code_.end_path();
}

void Exits::trap_if(Cond cond, vm::Trap kind) {
  const Label failed = code_.label();
  code_.jump(failed, cond);
  const Assembler::Cold cold(code_);
  code_.bind(failed);
  trap(kind);
}

}  // namespace tally::jit
