// Lays out one function's machine code, which comes as pieces of bytes with jumps between them.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "jit/x64/arrangement.hpp"
#include "jit/x64/code_space.hpp"
#include "jit/x64/operand.hpp"

namespace tally::jit {

enum class Label : u32 { none = ~0U };

/// The parts of a function, in the order in which they are laid out, so that the usual paths stay dense. `rare` has
/// WebAssembly that seldom runs, and `cold` has the slow paths of single instructions.
enum class Section : u8 { hot, rare, cold, data };
inline constexpr u32 kSectionCount = 4;

/// Where loops, stubs and constants start, so that the processor fetches their first bytes at once.
inline constexpr u32 kAlignment = 16;
inline constexpr u32 kLongestInstruction = 16;

/// A place in code that has not been linked yet.
struct Position {
  Section section = Section::hot;
  u32 piece = 0;
  u32 offset = 0;
};

/// Where a function's sections ended up. If it has been reordered, only its start and its end mean anything.
struct Placement {
  std::array<Address, kSectionCount> starts{};
  std::array<Address, kSectionCount> ends{};

  [[nodiscard]] Address start() const { return starts.front(); }
  [[nodiscard]] Address end() const { return ends.back(); }
};

/// A compiler that walks its input once does not know how far a jump goes, or what it lands on. So jumps get their
/// bytes only here. One that lands on another goes straight on, one to the next instruction is left out, and a near one
/// takes two bytes.
class Linker {
 public:
  /// While one lives, code goes to the cold section.
  class Cold {
   public:
    explicit Cold(Linker& linker) : linker_(linker), before_(linker.section()) { linker.switch_to(Section::cold); }
    Cold(const Cold&) = delete;
    Cold& operator=(const Cold&) = delete;
    ~Cold() { linker_.switch_to(before_); }

   private:
    Linker& linker_;
    Section before_;
  };

  /// Copies the code into the space. Throws std::logic_error for a label that is used and was never placed.
  Placement link(CodeSpace& space);
  /// From `link` until the next function is begun.
  [[nodiscard]] Address address_of(Position position) const {
    return start_ + (linked(first_piece_[static_cast<u8>(position.section)] + position.piece).start + position.offset);
  }

  Label label() {
    labels_.emplace_back();
    return static_cast<Label>(labels_.size() - 1);
  }
  /// A label for code or data that is in the space already.
  Label label_of(Address address) {
    labels_.push_back({kOutside, static_cast<u32>(address)});
    return static_cast<Label>(labels_.size() - 1);
  }
  void bind(Label label);
  Label here() {
    const Label made = label();
    bind(made);
    return made;
  }

  void jump(Label target, Cond cond = Cond::always) { end_piece(Ending::jump, target, static_cast<u8>(cond)); }
  /// These two have four bytes for their target, which `retarget` can change.
  void call(Label target);
  void tail_call(Label target);
  /// `end` is where the instruction ends.
  static void retarget(const CodeSpace& space, Address end, Address target);
  void align() { end_piece(Ending::alignment); }
  /// The last instruction never goes on to the next: it returns, traps, or jumps to a place that has no label.
  void end_path();
  [[nodiscard]] bool is_reordered() const { return !counted_.empty(); }

  [[nodiscard]] Section section() const { return section_; }
  void switch_to(Section section);
  [[nodiscard]] Position position() const {
    return {section_, static_cast<u32>(pieces_->size() - 1), size_ - pieces_->back().begin};
  }

  /// Leaves a gap for code that is known only later. `fill` has `write` emit that, without jumps or labels.
  Position leave_gap();
  template <typename Write>
  void fill(Position gap, Write write) {
    const Section before = section_;
    switch_to(Section::data);
    const u32 begin = size_;
    write();
    Piece& piece = sections_[static_cast<u8>(gap.section)][gap.piece];
    piece.begin = begin;
    piece.end = pieces_->back().begin = size_;
    switch_to(before);
  }

 protected:
  Linker() { clear(); }
  /// Drops what has been written, and starts in the hot section.
  void clear();

  /// It reads kLongestInstruction bytes whatever the count, since a copy of a fixed size needs no call.
  void append(const void* bytes, u32 count) {
    if (bytes_.size() - size_ < 2 * kLongestInstruction) bytes_.resize(2 * bytes_.size());
    std::memcpy(&bytes_[size_], bytes, kLongestInstruction);
    size_ += count;
  }
  /// The last instruction has room for the distance to the target, with so many bytes after that.
  void refer_to(Label target, u8 bytes_after) { end_piece(Ending::reference, target, bytes_after); }
  /// Eight bytes.
  void append_address(Label target) { end_piece(Ending::address, target); }
  /// Says how often the code that follows has run: at the start, a label or just after a jump. A function that is told
  /// of this at its start is reordered as it is linked.
  void set_runs(u64 runs);

 private:
  enum class Ending : u8 { none, jump, short_jump, reference, address, alignment };

  struct Piece {
    /// In `bytes_`.
    u32 begin = 0;
    u32 end = 0;
    /// A label. Linking makes it the number of a piece, or for `is_outside` an address.
    u32 target = 0;
    /// From the function's start.
    u32 start = 0;
    Ending ending = Ending::none;
    /// A jump's condition, the bytes after a reference, or with no ending perhaps kEndsPath.
    u8 detail = 0;
    bool is_outside = false;
    bool is_target = false;

    [[nodiscard]] bool is_nothing() const { return begin == end && ending == Ending::none; }
    [[nodiscard]] bool has_target() const { return ending != Ending::none && ending != Ending::alignment; }
    [[nodiscard]] bool jumps_always() const { return ending == Ending::jump && Cond{detail} == Cond::always; }
    [[nodiscard]] bool is_only_a_jump() const { return begin == end && jumps_always() && !is_outside; }
    [[nodiscard]] u32 ending_bytes() const;
  };

  static constexpr u8 kEndsPath = 1;
  static constexpr u8 kOutside = kSectionCount;
  static constexpr u8 kUnbound = kSectionCount + 1;
  struct Place {
    u8 section = kUnbound;
    /// A piece of the section, or an address outside.
    u32 at = 0;
  };

  void end_piece(Ending ending, Label target = Label::none, u8 detail = 0) {
    Piece& piece = pieces_->back();
    piece.end = size_;
    piece.target = static_cast<u32>(target);
    piece.ending = ending;
    piece.detail = detail;
    pieces_->emplace_back().begin = size_;
  }
  void append_long(u8 opcode, Label target);

  /// By its number before any reordering.
  [[nodiscard]] const Piece& linked(u32 piece) const { return linked_[is_reordered() ? moved_to_[piece] : piece]; }

  void gather();
  std::vector<Flow> find_flows(std::vector<u64>& runs) const;
  [[nodiscard]] bool goes_on(u32 at) const;
  void reorder();
  void follow_jumps();
  void drop_jumps();
  u32 lay_out(bool is_final);
  void shorten_jumps();
  void write(u8* to) const;

  /// Of all sections, in the order in which they were written.
  std::vector<u8> bytes_ = std::vector<u8>(1024);
  u32 size_ = 0;
  /// The last piece of each section is still open.
  std::array<std::vector<Piece>, kSectionCount> sections_;
  std::vector<Piece>* pieces_ = nullptr;
  Section section_ = Section::hot;
  std::vector<Place> labels_;
  std::vector<std::pair<Position, u64>> counted_;

  /// All pieces in their final order.
  std::vector<Piece> linked_;
  std::array<u32, kSectionCount + 1> first_piece_{};
  std::vector<u32> moved_to_;
  Address start_{};
};

}  // namespace tally::jit
