#include "runtime/debug/source_map.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/debug/debug_info.hpp"
#include "runtime/debug/line_table.hpp"
#include "runtime/debug/source_files.hpp"

namespace tally::runtime {
namespace {

ByteView contents_of(const vm::Module& module, std::string_view name) {
  const vm::Section* section = module.find_section(vm::SectionId::custom, name);
  return section ? section->contents : ByteView{};
}

u64 offset_of_code(const vm::Module& module) {
  const vm::Section* code = module.find_section(vm::SectionId::code);
  return code != nullptr ? module.offset_of(code->contents.data()) : 0;
}

/// The address of the item that follows `item`, or of the first if that is null.
template <typename Item>
u64 start_after(const std::vector<Item>& items, const Item* item) {
  const std::size_t next = item ? item - items.data() + 1 : 0;
  return next < items.size() ? items[next].address : ~u64{0};
}

}  // namespace

/// The first question reads the list of units and their files. A unit's lines and inlined calls wait until an address
/// in it is asked for, so a backtrace reads little. A unit that is damaged has no lines, and the others keep theirs.
class SourceMap::Reader {
 public:
  Reader(const vm::Module& module, const DebugLimits& limits, u64 code_offset)
      : module_(module), budget_(limits), code_offset_(code_offset) {}

  std::vector<SourceFrame> frames_at(u32 offset, u64& end) {
    end = u64{offset} + 1;
    const std::lock_guard lock(mutex_);
    list_units();
    const u64 address = u64{offset} - code_offset_;
    const UnitRange* range = last_starting_by(ranges_, address);
    if (!range || address >= range->end) return {SourceFrame{}};
    Unit& unit = units_[range->unit];
    if (unit.unread_lines) read(unit);

    const Inlining::Stretch* stretch = last_starting_by(unit.inlining.stretches, address);
    u32 call = stretch ? stretch->call : Inlining::kNone;
    std::vector<SourceFrame> frames(call == Inlining::kNone ? 1 : unit.inlining.calls[call].depth + 1);
    const LineTable::Row* row = last_starting_by(unit.rows, address);
    if (row) frames.back() = unit.at(row->file, row->line);
    end = code_offset_ + std::min<u64>({range->end, start_after(ranges_, range), start_after(unit.rows, row),
                                        start_after(unit.inlining.stretches, stretch)});
    while (call != Inlining::kNone) {
      const Inlining::Call& inlined = unit.inlining.calls[call];
      frames[inlined.depth].inlined_function = inlined.function;
      frames[inlined.depth - 1] = unit.at(inlined.file, inlined.line);
      call = inlined.caller;
    }
    return frames;
  }

  const std::vector<Static>& statics() {
    const std::lock_guard lock(mutex_);
    list_units();
    if (statics_) return *statics_;
    const Budget::Timing timing(budget_);
    std::vector<Static>& all = statics_.emplace();
    if (!info_) return all;
    const auto add_statics = [&](const DebugUnit& unit) {
      attempt([&] { std::ranges::copy(info_->statics_of(unit), std::back_inserter(all)); });
    };
    std::ranges::for_each(units_without_code_, add_statics);
    for (const Unit& unit : units_) {
      if (std::ranges::any_of(unit.files, [](const SourceFile* file) { return file != nullptr && file->is_own; }))
        add_statics(unit.description);
    }
    std::ranges::stable_sort(all, {}, &Static::address);
    const auto repeated = std::ranges::unique(all, {}, &Static::address);
    all.erase(repeated.begin(), repeated.end());
    return all;
  }

  std::optional<std::string> warning() {
    const std::lock_guard lock(mutex_);
    return warning_;
  }

 private:
  struct Unit {
    DebugUnit description;
    std::optional<LineTable> unread_lines;
    /// By their indices in the line table.
    std::vector<const SourceFile*> files{};
    std::vector<LineTable::Row> rows{};
    Inlining inlining{};

    [[nodiscard]] SourceFrame at(u32 file, u32 line) const {
      if (line == 0 || file >= files.size() || !files[file]) return {};
      return {.inlined_function = {}, .file = files[file], .line = line};
    }
  };
  struct UnitRange : AddressRange {
    u32 unit;
  };

  void list_units() {
    if (std::exchange(has_listed_units_, true) || !has_lines(module_)) return;
    const Budget::Timing timing(budget_);
    const LineTable::Sections sections{contents_of(module_, ".debug_line"), contents_of(module_, ".debug_str"),
                                       contents_of(module_, ".debug_line_str")};
    if (contents_of(module_, ".debug_info").empty()) {
      // Motoko's compiler writes one table for all the code, and no unit for it.
      const u64 end = module_.find_section(vm::SectionId::code)->contents.size();
      attempt([&] { add({.line_table = 0, .code = {{0, static_cast<u32>(end)}}}, sections); });
    } else {
      attempt([&] { info_.emplace(module_, budget_); });
    }
    for (bool is_done = !info_; !is_done && !is_exhausted_;) {
      attempt([&] {
        std::optional<DebugUnit> unit = info_->next_unit();
        is_done = !unit;
        if (unit) add(std::move(*unit), sections);
      });
    }
    attempt([&] { files_.finish(); });
    if (is_exhausted_) ranges_.clear();
    if (ranges_.empty()) warn("describes none of the code");
    std::ranges::sort(ranges_, {}, &UnitRange::address);
  }

  void add(DebugUnit description, const LineTable::Sections& sections) {
    files_.add_unit(description.folder, description.name);
    if (description.code.empty()) return units_without_code_.push_back(std::move(description));
    if (!description.line_table) return;
    if (sections.lines.empty()) throw Error("there is no .debug_line");
    const LineTable lines(module_, sections, *description.line_table, budget_);
    Unit unit{std::move(description), lines};
    for (const LineTable::File& file : lines.files()) {
      unit.files.push_back(files_.add(unit.description.folder, file.folder, file.name, file.md5));
      // Without a unit nothing says where the project was, so an absolute path is labelled by its last folder.
      if (!info_ && file.folder.starts_with('/'))
        files_.add_unit(file.folder.substr(0, file.folder.rfind('/') + 1), "main");
    }
    for (const AddressRange& range : unit.description.code) ranges_.push_back({range, static_cast<u32>(units_.size())});
    units_.push_back(std::move(unit));
  }

  void read(Unit& unit) {
    const Budget::Timing timing(budget_);
    attempt([&] {
      Inlining inlining = info_ ? info_->inlining_of(unit.description) : Inlining();
      const auto add_landmark = [&](u32 index, u32 line, u32 column) {
        const SourceFile* file = unit.at(index, line).file;
        if (file != nullptr && file->is_own) file->landmarks->add(line, column);
      };
      unit.rows = unit.unread_lines->rows(add_landmark);
      for (const Inlining::Call& call : inlining.calls) add_landmark(call.file, call.line, call.column);
      unit.inlining = std::move(inlining);
    });
    unit.unread_lines.reset();
  }

  /// Turns a failure into the warning.
  template <typename Step>
  void attempt(Step step) {
    if (is_exhausted_) return;
    try {
      step();
    } catch (const Budget::Exhausted& error) {
      is_exhausted_ = true;
      warn(fmt::format("is too large ({})", error.what()));
    } catch (const DebugInfo::Unusable& error) {
      warn(error.what());
    } catch (const Error& error) {
      // The reader of bytes blames the module, which is valid whatever its custom sections hold.
      constexpr std::string_view kBlame = "invalid module: ";
      const std::string_view cause = error.what();
      warn(fmt::format("is damaged ({})", cause.substr(cause.starts_with(kBlame) ? kBlame.size() : 0)));
    }
  }

  void warn(std::string_view problem) {
    if (!warning_) warning_ = fmt::format("lines are missing, because the module's debug information {}", problem);
  }

  const vm::Module& module_;
  std::mutex mutex_;
  Budget budget_;
  /// Where the code section's contents start in the module that runs.
  u64 code_offset_;
  std::optional<DebugInfo> info_;
  SourceFiles files_{budget_};
  std::vector<Unit> units_;
  std::vector<DebugUnit> units_without_code_;
  std::optional<std::vector<Static>> statics_;
  std::vector<UnitRange> ranges_;
  bool has_listed_units_ = false;
  bool is_exhausted_ = false;
  /// The first, since later ones tend to follow from it.
  std::optional<std::string> warning_;
};

SourceMap::SourceMap(const vm::Module& module) : SourceMap(module, DebugLimits{}) {}
SourceMap::SourceMap(const vm::Module& module, const DebugLimits& limits)
    : reader_(std::make_unique<Reader>(module, limits, offset_of_code(module))) {}
SourceMap::SourceMap(const vm::Module& module, std::shared_ptr<const vm::Module> debug_file)
    : debug_file_(std::move(debug_file)),
      reader_(std::make_unique<Reader>(*debug_file_, DebugLimits{}, offset_of_code(module))) {}
SourceMap::~SourceMap() = default;

bool SourceMap::has_lines(const vm::Module& module) {
  const bool has_dwarf = !contents_of(module, ".debug_info").empty() || !contents_of(module, ".debug_line").empty();
  return has_dwarf && module.find_section(vm::SectionId::code);
}

std::vector<SourceFrame> SourceMap::frames_at(u32 offset, u64* end) const {
  u64 unwanted = 0;
  return reader_->frames_at(offset, end ? *end : unwanted);
}

const std::vector<Static>& SourceMap::statics() const { return reader_->statics(); }

std::optional<std::string> SourceMap::warning() const { return reader_->warning(); }

}  // namespace tally::runtime
