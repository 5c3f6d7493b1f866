// A module made ready to run by one of the engines.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "tally/basics.hpp"
#include "vm/body/body.hpp"
#include "vm/metering/cost_model.hpp"
#include "vm/metering/feedback.hpp"
#include "vm/state/tracking.hpp"

namespace tally::vm {

class Execution;

struct CompileOptions {
  CostModelRef costs = kDefaultCosts;
  /// The interpreters tell only `none`, which drops the segments' charges, from the rest.
  Metering metering = Metering::in_register;
  /// Without it there is no undo log, which is for measuring what the log costs. Page charges stay.
  bool rollback = true;
  /// Whether calls report to a CallTree. Such code must be run with one, and other code without.
  bool profile = false;
  /// May be null. Read only while compiling.
  const BodyRules* rules = nullptr;
  /// For the laboratory and for tests: the one way in which the JIT's code tracks pages, in place of a policy's choice.
  std::optional<Tracking> tracking{};
  /// A bit for each of the engine's optimisations that is to be left out. No count or result depends on them.
  u32 disabled_optimisations = 0;
  /// With `profile`: whether each node of the CallTree gets the counts of its function's probes, and is for one call
  /// site.
  bool counts_segments = false;
  /// Only with `profile`.
  Watched watched{};
  /// For a fuzzer, and not with `profile`: what the code reports to.
  std::shared_ptr<Feedback> feedback{};

  /// For an engine. `checked` may be null.
  [[nodiscard]] BodyDecoder decoder(const Module& module, const BodyRules* checked, bool with_offsets) const {
    return {module, *costs, checked, body_extras(with_offsets), watched};
  }
  [[nodiscard]] BodyExtras body_extras(bool with_offsets) const {
    if (counts_segments) return BodyExtras::probes;
    if (feedback) return feedback->kind == Feedback::Kind::visits ? BodyExtras::visits : BodyExtras::comparisons;
    return with_offsets ? BodyExtras::offsets : BodyExtras::none;
  }
  /// The accesses that the memory has to hear of.
  [[nodiscard]] Memory::Watch tracked() const {
    return {.loads = costs->charges_accesses(), .stores = rollback || costs->charges_accesses()};
  }
};

enum class Status : u8 { finished, trapped, paused };

/// Any number of instances and threads can share it. Every function is validated when it is made, but an engine may
/// leave compiling a function until its first call.
class Code {
 public:
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  virtual ~Code() = default;

  [[nodiscard]] const Module& module() const { return *module_; }
  [[nodiscard]] const CompileOptions& options() const { return options_; }
  [[nodiscard]] const CostModel& costs() const { return *options_.costs; }
  /// No other code of the process has had this number, and none has 0.
  [[nodiscard]] u64 serial() const { return serial_; }

  /// The memory that the compiled form takes, the module's bytes apart.
  [[nodiscard]] virtual std::size_t size_in_bytes() const = 0;

  /// What the engine wants to find in a table entry that names the function, which may be an import.
  [[nodiscard]] virtual const void* entry(u32 function) const = 0;

  /// Compiles whatever an execution would otherwise compile as it starts to call it. Throws Error.
  virtual void compile_all() const {}
  /// The time that has gone into compiling since the code was made.
  [[nodiscard]] virtual double late_compile_seconds() const { return 0; }
  /// The machine code that has been made so far.
  [[nodiscard]] virtual std::size_t compiled_bytes() const { return 0; }
  /// The instructions in the module's functions, if the engine counted them as it validated.
  [[nodiscard]] virtual std::optional<u64> instructions() const { return std::nullopt; }

 protected:
  Code(std::shared_ptr<const Module> module, const CompileOptions& options)
      : module_(std::move(module)), options_(options) {
    if (options.counts_segments && !options.profile) throw Error("only code that is profiled can count segments");
    const Watched& watched = options.watched;
    if ((!watched.allocator.empty() || watched.evaluator) && !options.profile)
      throw Error("only code that is profiled reports its blocks and what it evaluates");
    if (watched.evaluator && (options.tracking != Tracking::barriers || !watched.hides(watched.evaluator->function)))
      throw Error("an evaluator must be hidden, and its memory tracked by barriers");
    if (options.feedback && options.profile) throw Error("code that is profiled cannot report to a fuzzer");
  }

 private:
  friend class Execution;

  /// Runs a function that the module defines, with arguments and results in `execution.values()`. All that the engine
  /// needs in order to resume stays in `execution.stack()`. Before it returns, the counter is back in the meter.
  virtual Status start(Execution& execution, u32 function) const noexcept = 0;
  /// Goes on after the tested charge that paused, perhaps on another thread.
  virtual Status resume(Execution& execution) const noexcept = 0;
  /// Where in the module's bytes the instruction is whose access the memory is hearing of. Only code that counts
  /// segments is asked. Throws Error.
  [[nodiscard]] virtual u32 offset_of_access(const Execution& /*execution*/) const { return 0; }
  /// Whether the engine can run without barriers.
  [[nodiscard]] virtual bool can_use_protection() const { return false; }
  /// Makes an execution that is paused, or is calling the host, go on in the code for its new `tracking()`.
  virtual void change_tracking(Execution& /*execution*/) const {}
  /// The bytes of a paused execution's stack that `change_tracking` would walk.
  [[nodiscard]] virtual u64 stack_in_use(const Execution& /*execution*/) const { return 0; }

  std::shared_ptr<const Module> module_;
  CompileOptions options_;
  static inline std::atomic<u64> last_serial_ = 0;
  u64 serial_ = ++last_serial_;
};

}  // namespace tally::vm
