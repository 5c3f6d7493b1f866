#include "tools/cli/session/saved_state.hpp"

#include <fmt/core.h>

#include "tools/cli/console/interrupt.hpp"

namespace tally::cli {

SavedState::SavedState(const Options& asked, StateFolder::Access access)
    : options_(asked), lasting_{.code = {.costs = asked.costs}} {
  if (asked.state.empty()) return;
  StateFolder& folder = folder_.emplace(asked.state, access);
  will_save_ = access == StateFolder::Access::write;
  exists_ = folder.has_state();
  if (!exists_) return;

  lasting_ = folder.options();
  if (asked.names_costs && asked.costs != lasting_.code.costs) {
    throw Error(
        fmt::format("--costs {}: the state in {} has the cost model {}; leave the flag out, or use a new folder",
                    name_of(asked.costs), asked.state, name_of(lasting_.code.costs)));
  }
  options_.costs = lasting_.code.costs;
  options_.lift_method_limits |= lasting_.code.lift_method_limits;
  const std::string text = folder.notes();
  try {
    notes_ = Notes(text);
  } catch (const Error& error) {
    refuse_notes(error);
  }
}

void SavedState::refuse_notes(const Error& error) const {
  throw Error(fmt::format("{}: the notes of the state cannot be read: {}", options_.state, error.what()));
}

void SavedState::expect_to_exist() const {
  if (folder_ && !exists_) throw Error("there is no state in " + options_.state);
}

SubnetOptions SavedState::subnet_options() const {
  const SubnetOptions flags = cli::subnet_options(options_);
  SubnetOptions options = lasting_;
  options.code = flags.code;
  options.ingress_capacity = flags.ingress_capacity;
  options.workers = flags.workers;
  options.slice_instructions = flags.slice_instructions;
  if (options_.names_counter_1) options.counter_1 = flags.counter_1;
  if (options_.limit) options.limits = flags.limits;
  return options;
}

void SavedState::load(Session& session) {
  if (!folder_ || !exists_) return;
  folder_->load(session.subnet);
  try {
    session.names = notes_.names(session.subnet);
  } catch (const Error& error) {
    refuse_notes(error);
  }
  for (const auto& [name, canister] : SharedMap(session.names.canisters())) session.name(name, canister);
}

void SavedState::save(const Session& session) {
  if (!folder_ || !will_save_) return;
  // While this lives, Ctrl-C does not cut the save short.
  const CtrlC ctrl_c;
  if (notes_text_.empty() || !session.names.is_same(noted_names_)) {
    notes_text_ = notes_.text_with(session.names, session.subnet);
    noted_names_ = session.names;
  }
  folder_->save(session.subnet.snapshot(), lasting_, notes_text_);
}

}  // namespace tally::cli
