// Taking a recording to another process, and adding it to the one there.
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "runtime/code/program.hpp"
#include "runtime/profile/recording.hpp"
#include "runtime/storage/archive.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {

/// The fields that are packed. A packed recording is for the same release alone, so they may change freely.
struct Recording::Packed {
  static bool is_known(runtime::Whose whose) { return whose <= runtime::Whose::collector; }
  static bool is_known(Frame::Kind value) { return value <= Frame::Kind::inlined; }
  static bool is_known(Entry value) { return value <= Entry::transform; }
  static bool is_known(TrapCause value) { return value <= TrapCause::host; }
  static bool is_known(Costs value) { return value <= Costs::unit; }
  static bool is_known(Engine value) { return value <= Engine::reference; }
  static bool is_known(ErrorCode /*value*/) { return true; }

  static void fields(auto& a, Recording& x) {
    a(x.frames, x.programs, x.builds, x.canisters, x.stacks, x.events, x.traps, x.shares, x.messages,
      x.trapped_messages, x.instructions, x.fees, x.burnt, x.has_joined_stacks, x.has_joined_calls, x.hidden_totals_,
      x.paths_, x.later_build, x.page_shares, x.memory, x.nearest_limit);
  }
  /// The live blocks stay behind, since no other process can free them.
  static void fields(auto& a, MemoryRecording& x) {
    a(x.origins, x.page_uses, x.sharing, x.has_unmapped_pages, x.has_lost_blocks, x.has_missed_frees);
  }
  static void fields(auto& a, MemoryRecording::Origin& x) {
    runtime::all_fields(a, x, x.parent, x.build, x.function, x.call_offset, x.bytes, x.blocks);
  }
  static void fields(auto& a, MemoryRecording::PageUse& x) {
    runtime::all_fields(a, x, x.stack, x.address, x.region, x.holdings, x.accessed, x.written, x.instructions);
  }
  static void fields(auto& a, MemoryRecording::PageShare& x) {
    runtime::all_fields(a, x, x.use, x.accessed, x.written, x.instructions);
  }
  static void fields(auto& a, MemoryRecording::Sharing& x) {
    runtime::all_fields(a, x, x.instructions, x.messages, x.stack_bytes, x.end_of_use, x.has_outgrown_page);
  }
  static void fields(auto& a, Holding& x) { runtime::all_fields(a, x, x.origin, x.bytes); }
  static void fields(auto& a, NearestLimit& x) { runtime::all_fields(a, x, x.execution, x.instructions, x.limit); }
  static void fields(auto& a, Frame& x) { a(x.name, x.kind, x.program, x.canister, x.whose); }
  /// Its module is that of its first build.
  static void fields(auto& a, Program& x) { a(x.canisters, x.function_frames); }
  static void fields(auto& a, Build& x) {
    runtime::all_fields(a, x, x.module, x.program, x.has_counts, x.interruptions);
  }
  static void fields(auto& a, CodeOptions& x) {
    runtime::all_fields(a, x, x.engine, x.costs, x.profile, x.cache, x.lift_method_limits, x.compile_all,
                        x.profile_lines, x.measures_collection);
  }
  static void fields(auto& a, Stack& x) {
    a(x.parent, x.frame, x.build, x.function, x.call_offset, x.calls, x.instructions, x.heap_growth, x.stable_growth,
      x.pages_accessed, x.pages_written, x.counts);
  }
  static void fields(auto& a, Count& x) { runtime::all_fields(a, x, x.probe, x.count); }
  static void fields(auto& a, Share& x) { runtime::all_fields(a, x, x.stack, x.calls, x.instructions, x.counts); }
  static void fields(auto& a, MethodPath& x) { runtime::all_fields(a, x, x.parent, x.frame, x.instructions); }
  static void fields(auto& a, Event& x) {
    a(x.source, x.call_context, x.call, x.entry, x.instructions, x.counter_0, x.counter_1, x.trapped, x.trap);
  }
  static void fields(auto& a, Trap& x) { runtime::all_fields(a, x, x.call, x.message, x.entry, x.times, x.report); }
  static void fields(auto& a, TrapReport& x) {
    runtime::all_fields(a, x, x.error, x.message, x.backtrace, x.call_chain, x.frames, x.cause);
  }
  static void fields(auto& a, CallStep& x) { runtime::all_fields(a, x, x.canister, x.method); }
  static void fields(auto& a, TrapFrame& x) {
    runtime::all_fields(a, x, x.name, x.function, x.offset, x.inlined, x.file, x.line, x.machinery);
  }
  static void fields(auto& a, CyclesBurnt& x) {
    for (std::size_t cause = 0; cause < CyclesBurnt::kCauses; ++cause) a(x[static_cast<CyclesCause>(cause)]);
  }

  struct Writer : runtime::Encoder<Writer, Packed> {
    using Encoder::put;
    void put(const Module& module) {
      const ByteView source = runtime::Program::of(module)->source_bytes();
      (*this)(Bytes(source.begin(), source.end()), module.options());
    }
  };

  struct Reader : runtime::Decoder<Reader, Packed> {
    using Decoder::get;
    void get(std::optional<Module>& module) {
      if (!next<bool>()) return;
      const auto source = next<Bytes>();
      auto options = next<CodeOptions>();
      options.cache = false;
      module = runtime::Program::without_code(Module(source, options));
    }
  };
};

/// Adds another recording to this one. Each list has, for a position in the other, the position here.
class Recording::Joining {
 public:
  Joining(Recording& own, const Recording& other) : own_(own), other_(other) {}

  void run() {
    for (const std::string& name : other_.canisters) canisters_.push_back(own_.canister_named(name));
    add_builds();
    add_frames();
    add_stacks();
    add_hidden_totals();
    add_memory();
    add_traps();
    add_events();
    if (own_.nearest_limit.is_below(other_.nearest_limit.instructions, other_.nearest_limit.limit))
      own_.nearest_limit = other_.nearest_limit;
    own_.messages += other_.messages;
    own_.trapped_messages += other_.trapped_messages;
    own_.instructions += other_.instructions;
    own_.fees = own_.fees && other_.fees ? std::optional(*own_.fees + *other_.fees) : std::nullopt;
    if (other_.burnt) own_.add_cycles(*other_.burnt);
    own_.has_joined_stacks |= other_.has_joined_stacks;
    own_.has_joined_calls |= other_.has_joined_calls;
  }

 private:
  void add_builds() {
    programs_.resize(other_.programs.size());
    for (const Build& theirs : other_.builds) {
      const bool is_later = builds_.size() == other_.later_build;
      builds_.push_back(is_later ? own_.build_for_later_modules() : own_.build_of(theirs.module));
      Build& ours = own_.builds[builds_.back()];
      programs_.at(theirs.program) = ours.program;
      if (builds_.back() == own_.later_build) continue;
      // Only a module that was compiled to count segments knows what the counts stand for.
      if (theirs.has_counts && !ours.has_counts) ours.module = theirs.module;
      ours.has_counts |= theirs.has_counts;
      for (const auto& [place, times] : theirs.interruptions) ours.interruptions[place] += times;
      for (const std::string& name : other_.programs[theirs.program].canisters)
        own_.programs[ours.program].add_canister(name);
    }
  }

  /// Whether the module of that position in the other recording is past this one's limits.
  [[nodiscard]] bool is_later(u32 program) const {
    return own_.later_build != kNone && programs_.at(program) == own_.builds[own_.later_build].program;
  }

  void add_frames() {
    for (std::size_t i = 1; i < other_.frames.size(); ++i) {
      const Frame& frame = other_.frames[i];
      if (is_later(frame.program)) {
        const u32 stack = own_.later_stack();
        frames_.push_back(own_.stacks[stack].frame);
        continue;
      }
      frames_.push_back(own_.frame(programs_.at(frame.program), frame.kind, frame.name));
      own_.frames[frames_.back()].whose = frame.whose;
      if (frame.canister != kNone) own_.frames[frames_.back()].canister = canisters_.at(frame.canister);
    }
    for (std::size_t program = 0; program < programs_.size(); ++program) {
      if (is_later(program)) continue;
      const std::vector<u32>& theirs = other_.programs[program].function_frames;
      for (std::size_t function = 0; function < theirs.size(); ++function) {
        if (theirs[function] != 0)
          own_.programs[programs_[program]].function_frames.at(function) = frames_.at(theirs[function]);
      }
    }
  }

  /// The other recording has kept within the limits on stacks, so none is cut down here.
  void add_stacks() {
    for (std::size_t i = 1; i < other_.stacks.size(); ++i) {
      const Stack& theirs = other_.stacks[i];
      const bool is_code = other_.frames.at(theirs.frame).is_code();
      if (is_later(other_.frames[theirs.frame].program)) {
        stacks_.push_back(own_.later_stack());
        own_.stacks[stacks_.back()].calls += is_code ? 0 : theirs.calls;
        own_.stacks[stacks_.back()].instructions += theirs.instructions;
        continue;
      }
      stacks_.push_back(own_.stack_with({stacks_.at(theirs.parent), frames_.at(theirs.frame),
                                         is_code ? builds_.at(theirs.build) : 0, theirs.function, theirs.call_offset}));
      Stack& ours = own_.stacks[stacks_.back()];
      ours.calls += theirs.calls;
      ours.instructions += theirs.instructions;
      ours.heap_growth += theirs.heap_growth;
      ours.stable_growth += theirs.stable_growth;
      ours.pages_accessed += theirs.pages_accessed;
      ours.pages_written += theirs.pages_written;
      auto next = ours.counts.begin();
      for (const Count& count : theirs.counts) next = own_.add_count(ours.counts, next, count);
    }
  }

  void add_hidden_totals() {
    own_.hidden_totals_.resize(own_.frames.size());
    for (std::size_t frame = 0; frame < other_.hidden_totals_.size(); ++frame)
      own_.hidden_totals_[frames_.at(frame)] += other_.hidden_totals_[frame];
    std::vector<u32> paths{0};
    for (std::size_t i = 1; i < other_.paths_.size(); ++i) {
      const MethodPath& path = other_.paths_[i];
      paths.push_back(own_.extend_path(paths.at(path.parent), frames_.at(path.frame)));
      own_.paths_[paths.back()].instructions += path.instructions;
    }
  }

  void add_memory() {
    std::vector<u32> kept_stacks = stacks_;
    for (std::size_t i = 1; i < kept_stacks.size(); ++i) {
      if (is_later(other_.frames[other_.stacks[i].frame].program)) kept_stacks[i] = kNone;
    }
    const auto build_here = [&](u32 build) { return builds_.at(build) != own_.later_build ? builds_[build] : kNone; };
    page_uses_ = own_.memory.join({other_.memory, build_here}, kept_stacks);
  }

  void add_traps() {
    for (Trap trap : other_.traps) {
      trap.call = stacks_.at(trap.call);
      trap.message += own_.messages;
      traps_.push_back(own_.add_trap(trap.call, trap.message, trap.entry, trap.report, trap.times));
    }
  }

  void add_events() {
    // Each source numbers its calls for itself, so those of the other recording must stay apart from these.
    u64 first_source = 0;
    for (const Event& event : own_.events) first_source = std::max(first_source, event.source + 1);
    for (std::size_t i = 0; i < other_.events.size() && own_.events.size() < kMaxEvents; ++i) {
      if (is_later(other_.frames.at(other_.stacks.at(other_.events[i].call).frame).program)) continue;
      Event& event = own_.events.emplace_back(other_.events[i]);
      event.source += first_source;
      event.call = stacks_.at(event.call);
      if (event.trap != kNone) event.trap = traps_.at(event.trap);

      std::vector<Share> shares = other_.shares.at(i);
      u64 entries = 0;
      for (Share& share : shares) {
        share.stack = stacks_.at(share.stack);
        entries += 1 + share.counts.size();
      }
      std::vector<MemoryRecording::PageShare> paid = other_.page_shares.at(i);
      for (MemoryRecording::PageShare& share : paid) share.use = page_uses_.at(share.use);
      std::erase_if(paid, [](const MemoryRecording::PageShare& share) { return share.use == kNone; });
      entries += paid.size();
      const bool has_room = own_.event_entries_ + entries <= kMaxEventEntries;
      own_.event_entries_ += has_room ? entries : 0;
      own_.shares.push_back(has_room ? std::move(shares) : std::vector<Share>());
      own_.page_shares.push_back(has_room ? std::move(paid) : decltype(paid)());
    }
  }

  Recording& own_;
  const Recording& other_;
  std::vector<u32> canisters_;
  std::vector<u32> programs_;
  std::vector<u32> builds_;
  /// Both begin with the root.
  std::vector<u32> frames_{0};
  std::vector<u32> stacks_{0};
  std::vector<u32> traps_;
  std::vector<u32> page_uses_;
};

namespace {

/// It is seeded with the release, so that what another release has packed fails it.
std::array<u8, sizeof(u64)> checksum_of_packed(ByteView bytes) {
  constexpr std::string_view kRelease = TALLY_VERSION;
  const u64 seed = XXH3_64bits(kRelease.data(), kRelease.size());
  return std::bit_cast<std::array<u8, sizeof(u64)>>(XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed));
}

/// Only joining may follow, since the recording's own indexes keep the old names.
void rename_canisters(Recording& recording, const std::map<std::string, std::string>& new_names) {
  const auto renamed = [&](const std::string& name) {
    return new_names.contains(name) ? printable(new_names.at(name)) : name;
  };
  std::string& nearest = recording.nearest_limit.execution;
  for (Frame& frame : recording.frames) {
    if (frame.canister == kNone) continue;
    const std::string& canister = recording.canisters.at(frame.canister);
    if (!frame.name.starts_with(canister)) continue;
    const std::string name = renamed(canister) + frame.name.substr(canister.size());
    if (nearest.ends_with(' ' + frame.name))
      nearest.replace(nearest.size() - frame.name.size(), frame.name.size(), name);
    frame.name = name;
  }
  for (Program& program : recording.programs)
    std::ranges::transform(program.canisters, program.canisters.begin(), renamed);
  std::ranges::transform(recording.canisters, recording.canisters.begin(), renamed);
}

}  // namespace

Bytes Recording::pack() const {
  Packed::Writer writer;
  writer(*this);
  Bytes bytes = writer.take();
  std::ranges::copy(checksum_of_packed(bytes), std::back_inserter(bytes));
  return bytes;
}

void Recording::add_packed(ByteView packed, const std::map<std::string, std::string>& new_names) {
  const ByteView body = packed.first(packed.size() - std::min(packed.size(), sizeof(u64)));
  if (!std::ranges::equal(packed.subspan(body.size()), checksum_of_packed(body)))
    throw Error("the packed profile is damaged, or is another release's");
  Recording other("");
  Packed::Reader().decode(body, other);
  rename_canisters(other, new_names);
  Joining(*this, other).run();
}

}  // namespace tally::profile
