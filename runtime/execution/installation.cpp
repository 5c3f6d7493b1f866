#include "runtime/execution/installation.hpp"

#include <fmt/core.h>

#include <cassert>

#include "abi/ic0/module_rules.hpp"
#include "runtime/state/billing.hpp"

namespace tally::runtime {
namespace {

bool keeps_heap(const Canister& canister, const InstallOptions& options) {
  return options.mode == InstallMode::upgrade &&
         options.keep_heap.value_or(canister.execution_state->program->persists_heap());
}

/// A heap means something to the next module only if both were built to hand it over.
void check_kept_heap(const Canister& canister, const Program& program, const InstallOptions& options) {
  if (!keeps_heap(canister, options)) return;
  const bool is_old_fit = canister.execution_state->program->persists_heap();
  if (is_old_fit && program.persists_heap()) return;
  refuse(ErrorCode::canister_contract_violation,
         "Invalid upgrade option: The `wasm_memory_persistence: opt Keep` upgrade option requires that the {} canister "
         "module supports enhanced orthogonal persistence.{}",
         program.persists_heap() ? "old" : "new",
         options.keep_heap ? ""
                           : " The old module keeps its data in the heap, so the upgrade would lose them. To drop "
                             "them, ask to replace the heap, as a script does with --replace-heap.");
}

/// The steps of one installation. The new code runs on an execution state of its own, which replaces the old one only
/// at the end.
class Installation {
 public:
  Installation(Driver& driver, InstallationBill& bill, const InstallOptions& options, const Lineage& lineage)
      : driver_(driver),
        bill_(bill),
        canister_(bill.canister()),
        options_(options),
        lineage_(lineage),
        old_(options.mode == InstallMode::upgrade ? canister_.execution_state.get() : nullptr),
        instructions_left_(canister_.host_subnet.limits.install) {}

  void run(const std::shared_ptr<const Program>& program, const Author& author) {
    const u64 usage_before = footprint(canister_).usage;
    if (old_ != nullptr && !options_.skip_pre_upgrade) run_hook(*old_, Entry::pre_upgrade);
    bill_.add_compilation(driver_, *program);
    canister_.timer = 0;
    ++canister_.version;
    driver_.subnet().record_change(canister_, author, Change::CodeDeployment{options_.mode, program->source.hash});
    if (old_ == nullptr) {
      canister_.certified_data.clear();
      canister_.log.trim(0);
    }
    instantiate(program);
    run_hook(*next_, Entry::start);
    run_hook(*next_, old_ != nullptr ? Entry::post_upgrade : Entry::init);
    if (next_->heap_bytes() > canister_.memory_limit())
      throw Refusal{canister_.blame(memory_limit_exceeded(canister_.memory_limit(), next_->heap_bytes()))};
    bill_.check_growth(usage_before, *next_);
    canister_.set_execution_state(std::move(next_));
  }

  /// Leaves the old execution state as it was before `run`, by taking the steps back from last to first: the new code's
  /// changes to a heap that it borrowed, then the loan, then `pre_upgrade`.
  void undo() {
    // The host may have failed before a hook's changes were settled.
    ExecutionState* holder_of_old_heap = next_ && lent_heap_bytes_ ? next_.get() : old_;
    if (holder_of_old_heap != nullptr) holder_of_old_heap->roll_back();
    while (!changes_to_lent_heap_.empty()) {
      next_->swap(changes_to_lent_heap_.back());
      changes_to_lent_heap_.pop_back();
    }
    if (lent_heap_bytes_) old_->take_heap_back(*lent_heap_bytes_);
    if (before_upgrade_) old_->swap(*before_upgrade_);
  }

 private:
  void instantiate(const std::shared_ptr<const Program>& program) try {
    if (keeps_heap(canister_, options_)) {
      lent_heap_bytes_ = old_->heap_bytes();
      // One for each hook, so that keeping a change cannot fail.
      changes_to_lent_heap_.reserve(2);
      next_ = old_->lend_heap(program);
    } else {
      next_ = std::make_unique<ExecutionState>(program);
    }
    if (old_ != nullptr) next_->stable = abi::StableMemory(old_->stable.save());
  } catch (const vm::UnreadablePage&) {
    throw;
  } catch (const Error& error) {
    throw Refusal{canister_.blame({ErrorCode::canister_wasm_engine_error, error.what()})};
  }

  void run_hook(ExecutionState& state, Entry entry) {
    const std::optional<u32> function = state.program->system_entry(entry);
    if (!function) return;
    CallContext context{.origin = Origin{.caller = options_.sender},
                        .method = std::string(abi::export_name(entry)),
                        .lineage = lineage_,
                        .answered = true};
    const Payload input{options_.arg};
    Executor& executor =
        driver_.run({&canister_, &state, &context, &input},
                    {.entry = entry,
                     .function = *function,
                     .limit = instructions_left_,
                     .memory_limit = entry == Entry::pre_upgrade ? kNoMemoryLimit : canister_.memory_limit()});
    std::optional<ExecutionState::Patch> change;
    Report report = executor.finish(&state == old_ || lent_heap_bytes_ ? &change : nullptr);
    if (&state == old_) {
      before_upgrade_ = std::move(change);
    } else if (change) {
      changes_to_lent_heap_.push_back(std::move(*change));
    }
    assert(report.instructions <= instructions_left_);
    instructions_left_ -= report.instructions;
    bill_.add(report.instructions);
    const Cycles fee = bill_.take_unreported_fee();
    if (report.record) report.record->cycles = fee;
    driver_.announce(report, lineage_.ticket);
    if (executor.failure()) throw Refusal{canister_.blame(*executor.failure())};
  }

  Driver& driver_;
  InstallationBill& bill_;
  Canister& canister_;
  const InstallOptions& options_;
  const Lineage& lineage_;
  /// The state that is being upgraded; null in the other modes.
  ExecutionState* old_;
  std::unique_ptr<ExecutionState> next_;
  /// What undoes `pre_upgrade`.
  std::optional<ExecutionState::Patch> before_upgrade_;
  /// Set once the old state has lent its heap to the next.
  std::optional<u64> lent_heap_bytes_;
  std::vector<ExecutionState::Patch> changes_to_lent_heap_;
  u64 instructions_left_;
};

}  // namespace

InstallationBill::InstallationBill(Canister& canister, const Principal& sender, u64 prepaid_instructions)
    : canister_(canister), prepaid_instructions_(prepaid_instructions) {
  const Cycles prepayment = canister.host_subnet.tariff.prepayment(prepaid_instructions, false);
  if (const Cycles missing = shortfall(canister, prepayment); missing != 0) {
    refuse(ErrorCode::canister_out_of_cycles, "Canister installation failed with `{}`.",
           out_of_cycles(canister, missing, sender).message);
  }
  prepaid_ = canister.account.withdraw(prepayment);
}

void InstallationBill::add_compilation(Driver& driver, const Program& program) {
  for (const std::string& warning : program.info.warnings) driver.world().warn(canister_.id, warning);
  const bool is_new = driver.subnet().note_compilation(canister_.host_subnet, program.source.hash);
  const u64 price = is_new ? abi::work::kCompiledInstruction : abi::work::kRecompiledInstruction;
  add(canister_.host_subnet.release.compilation_base + price * program.instructions);
}

void InstallationBill::check_growth(u64 usage_before, const ExecutionState& next) const {
  const Footprint after = footprint(canister_, &next);
  const u64 growth = growth_beyond_allocation(canister_, usage_before, after.usage);
  if (growth == 0) return;
  const Cycles refund = prepaid_.amount() - std::min(prepaid_.amount(), fee());
  const Cycles missing = shortfall(canister_, 0, after);
  if (missing > refund) throw Refusal{cannot_grow(growth, missing - refund)};
}

void check_mode(const Canister& canister, InstallMode mode) {
  if (canister.is_built_in) return;
  if (mode == InstallMode::install && canister.execution_state) {
    refuse(ErrorCode::canister_non_empty,
           "Canister {} cannot be installed because the canister is not empty. Try installing with mode='reinstall' "
           "instead.",
           canister.id.text());
  }
  if (mode == InstallMode::upgrade && !canister.execution_state) {
    throw Refusal{canister.blame(
        {ErrorCode::canister_wasm_module_not_found, "Attempted to upgrade a canister that contains no Wasm module."})};
  }
}

void install(Driver& driver, InstallationBill& bill, std::shared_ptr<const Program> program, InstallOptions options,
             const Author& author, const Lineage& lineage) {
  Canister& canister = bill.canister();
  // Whatever mode a client chose on seeing a module there, the user's own starts afresh.
  if (canister.is_built_in) options.mode = InstallMode::reinstall;
  check_mode(canister, options.mode);
  check_kept_heap(canister, *program, options);
  program = with_options(std::move(program), driver.options().code);
  // The whole state is copied, so that no field which a step changes can be forgotten after a failure.
  CanisterState before = canister;
  // The new module's hooks are its own code to run.
  canister.is_built_in = false;
  Installation installation(driver, bill, options, lineage);
  const auto announce = [&, &hook = driver.world().hooks.on_installation] {
    const bool is_priced = driver.options().code.costs != Costs::unit;
    if (hook)
      hook({canister.id, options.mode, Program::as_module(program), is_priced ? bill.fee() : 0, lineage.ticket});
  };
  try {
    installation.run(program, author);
  } catch (...) {
    installation.undo();
    before.log = std::move(canister.log);
    static_cast<CanisterState&>(canister) = std::move(before);
    announce();
    throw;
  }
  driver.subnet().react(canister, lineage.ticket);
  announce();
}

void uninstall(SubnetState& subnet, Canister& canister, const std::optional<Author>& author) {
  canister.counts.settle(canister.call_contexts);
  for (auto [id, context] : std::exchange(canister.call_contexts, {})) {
    if (context.answered) continue;
    subnet.post(
        context.respond(Payload::rejected(ErrorCode::canister_rejected_message, "Canister has been uninstalled.")));
  }
  canister.set_execution_state(nullptr);
  canister.timer = 0;
  canister.certified_data.clear();
  canister.chunks.clear();
  canister.log.trim(0);
  ++canister.version;
  if (author) {
    subnet.record_change(canister, *author, Change::CodeUninstall{});
  } else {
    canister.settings.compute_allocation = 0;
    canister.settings.memory_allocation = 0;
    canister.settings.log_memory_limit = 0;
    canister.history.forget_recent();
    canister.snapshots.clear();
    canister.account.lose_all();
  }
  subnet.react(canister);
}

}  // namespace tally::runtime
