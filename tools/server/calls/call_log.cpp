#include "tools/server/calls/call_log.hpp"

namespace tally::server {

CallNumber CallLog::arrive(const Call& call, CallKind kind) {
  if (!is_on_) return 0;
  CallRow row(kind, call);
  const std::lock_guard lock(mutex_);
  return shelves_.add(std::move(row));
}

void CallLog::change(CallNumber number, const std::function<void(CallRow&)>& edit) {
  if (number == 0) return;
  const std::lock_guard lock(mutex_);
  shelves_.change(number, edit);
}

/// A call that is in the queue goes on, whatever becomes of the request that brought it.
void CallLog::fail(CallNumber number, std::string_view cause) {
  change(number, [&](CallRow& row) {
    if (row.is_open() && !unanswered_.contains(number)) row.refuse(std::nullopt, cause);
  });
}

void CallLog::forget_if_waiting(CallNumber number) {
  if (number == 0) return;
  const std::lock_guard lock(mutex_);
  const CallRow* row = shelves_.find(number);
  if (row != nullptr && row->outcome == Outcome::waiting) shelves_.remove(number);
}

CallChanges CallLog::changes_since(std::uint64_t version) const {
  const std::lock_guard lock(mutex_);
  CallChanges changes{.version = shelves_.version(), .running = running_};
  if (changes.version == version) return changes;
  shelves_.for_each([&](const CallRow& row) {
    if (changes.kept.empty() || changes.kept.back().second + 1 != row.number) changes.kept.emplace_back(row.number, 0);
    changes.kept.back().second = row.number;
    if (row.version > version) changes.changed.push_back(row);
  });
  return changes;
}

std::optional<CallRow> CallLog::find(CallNumber number) const {
  const std::lock_guard lock(mutex_);
  const CallRow* row = shelves_.find(number);
  return row != nullptr ? std::optional(*row) : std::nullopt;
}

void CallLog::note_progress(const Progress& progress) {
  const std::lock_guard lock(mutex_);
  running_ = {progress.canister, progress.entry, std::string(progress.method), progress.instructions};
}

CallLog::Taken::Taken(CallLog& log, CallNumber number, const std::optional<Principal>& subject) : log_(log) {
  log.taken_ = number;
  log.change(number, [&](CallRow& row) {
    row.outcome = Outcome::running;
    const std::optional<CanisterInfo> info = subject ? log.subnet_.find_canister(*subject) : std::nullopt;
    if (!info) return;
    const Module* module = info->module ? &*info->module : nullptr;
    const CanisterName known = name_canister(log.subnet_, *subject, module, log.is_network_);
    if (row.methods[0].canister != *subject) return row.list_method(*subject, known.name, row.methods[0].method);
    row.methods[0].canister_name = known.name;
    if (known.is_helper) row.group = CallGroup::helpers;
    if (module != nullptr) row.interface = log.interface_of(*module);
  });
}

std::shared_ptr<const std::string> CallLog::interface_of(const Module& module) {
  const Metadata* service = module.find_metadata("candid:service");
  if (service == nullptr) return nullptr;
  if (auto known = interfaces_[module.hash()].lock()) return known;
  std::erase_if(interfaces_, [](const auto& entry) { return entry.second.expired(); });
  auto text = std::make_shared<const std::string>(text_of(service->content));
  interfaces_[module.hash()] = text;
  return text;
}

void CallLog::accept(CallNumber number, Ticket ticket, const RequestId& request) {
  change(number, [&](CallRow& /*row*/) {
    by_ticket_[tickets_[number] = static_cast<std::uint64_t>(ticket)] = number;
    unanswered_[number] = request;
  });
}

void CallLog::refuse(CallNumber number, const Reject& refusal) {
  change(number, [&](CallRow& row) { row.refuse(refusal.error, refusal.message); });
}

void CallLog::answer(CallNumber number, const Response& response) {
  change(number, [&](CallRow& row) { row.answer(response); });
}

void CallLog::after_round() {
  if (!is_on_) return;
  const std::lock_guard lock(mutex_);
  collect_responses();
  end_lost_tasks();
  shelves_.look_for_emptied(
      [&](const Principal& id) { return subnet_.find_canister(id).value_or(CanisterInfo()).module.has_value(); });
}

/// A canister that is uninstalled runs no callback.
void CallLog::end_lost_tasks() {
  std::vector<CallNumber> lost;
  for (const auto& [number, awaited] : open_tasks_) {
    const std::optional<CanisterInfo> info = subnet_.find_canister(shelves_.find(number)->methods[0].canister);
    if (!info || info->call_contexts == 0) lost.push_back(number);
  }
  for (const CallNumber number : lost) {
    open_tasks_.erase(number);
    shelves_.change(number, &CallRow::end);
  }
}

void CallLog::collect_responses() {
  // A change may remove any row, so each step looks for its place anew.
  for (CallNumber number = 0;;) {
    const auto next = unanswered_.upper_bound(number);
    if (next == unanswered_.end()) return;
    number = next->first;
    const std::optional<RequestStatus> status = subnet_.request_status(next->second);
    if (status && status->request && !status->response) continue;
    unanswered_.erase(next);
    shelves_.change(number, [&](CallRow& row) {
      row.end();
      if (status && status->response) row.answer(*status->response);
    });
  }
}

void CallLog::add(const MessageRecord& record, const CanisterName& canister) {
  if (!is_on_) return;
  const std::lock_guard lock(mutex_);
  running_.reset();
  latest_ = row_for(record);
  if (shelves_.find(latest_) == nullptr) {
    // Unless the system began it, its call is from before a restart, or its row has gone.
    CallRow row(record.ticket != 0 ? CallKind::update : CallKind::task, record.caller, record.canister, record.method);
    row.outcome = record.ticket != 0 ? Outcome::ran : Outcome::running;
    row.is_partial = continues_call(record.entry) || record.parent_call_context != 0;
    latest_ = shelves_.add(std::move(row));
    if (record.ticket != 0) by_ticket_[tickets_[latest_] = record.ticket] = latest_;
  }
  const bool is_task = record.ticket == 0 && taken_ == 0;
  const bool awaits = is_task && follow_task(record, latest_);
  if (record.entry <= Entry::post_upgrade) hooks_cycles_ += record.cycles;
  shelves_.change(latest_, [&](CallRow& row) {
    if (is_task) row.outcome = awaits ? Outcome::running : Outcome::ran;
    row.add(record, canister);
  });
}

void CallLog::add(const InstallationRecord& installation) {
  if (!is_on_) return;
  const CanisterName canister = name_canister(subnet_, installation.canister, &installation.module, is_network_);
  const std::lock_guard lock(mutex_);
  const Cycles fee = installation.cycles - std::min(installation.cycles, std::exchange(hooks_cycles_, 0));
  if (const auto found = by_ticket_.find(installation.ticket); found != by_ticket_.end())
    shelves_.change(found->second, [&](CallRow& row) { row.add_installation(fee, canister); });
}

/// Zero if it belongs to no known call.
CallNumber CallLog::row_for(const MessageRecord& record) {
  if (record.ticket != 0) {
    const auto found = by_ticket_.find(record.ticket);
    return found != by_ticket_.end() ? found->second : 0;
  }
  if (taken_ != 0) return taken_;
  // It follows its callback at once, which may have been the last that the call context awaited.
  if (record.entry == Entry::cleanup) return latest_;
  const auto found =
      task_contexts_.find(continues_call(record.entry) ? record.call_context : record.parent_call_context);
  return found != task_contexts_.end() ? found->second.number : 0;
}

bool CallLog::follow_task(const MessageRecord& record, CallNumber number) {
  const bool is_callback = record.entry == Entry::reply_callback || record.entry == Entry::reject_callback;
  const auto count = [&](std::uint64_t& awaited) {
    awaited += record.calls - (is_callback && awaited != 0 ? 1 : 0);
    return awaited != 0;
  };
  TaskContext& context = task_contexts_[record.call_context];
  context.number = number;
  if (!count(context.awaited)) task_contexts_.erase(record.call_context);
  if (!count(open_tasks_[number])) open_tasks_.erase(number);
  return open_tasks_.contains(number);
}

void CallLog::forget(const CallRow& row) {
  if (const auto ticket = tickets_.extract(row.number)) by_ticket_.erase(ticket.mapped());
  unanswered_.erase(row.number);
  open_tasks_.erase(row.number);
  if (row.kind == CallKind::task)
    std::erase_if(task_contexts_, [&](const auto& entry) { return entry.second.number == row.number; });
}

}  // namespace tally::server
