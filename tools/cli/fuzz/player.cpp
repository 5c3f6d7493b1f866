#include "tools/cli/fuzz/player.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/script/duration.hpp"

namespace tally::cli {
namespace {

/// How much one move may run. A call that reaches the patient bounds is taken never to end.
struct Bounds {
  std::uint64_t messages;
  std::uint64_t work;
};
constexpr Bounds kUsualBounds{10'000, 2'000'000'000};
constexpr Bounds kPatientBounds{1'000'000, 100'000'000'000};
constexpr std::uint64_t kUsualExecutionWork = 20'000'000;

SubnetOptions with_code(SubnetOptions options, const CodeOptions& code) {
  options.code = code;
  return options;
}

[[noreturn]] void fail_with(std::string_view method, std::string_view cause) {
  throw Error(fmt::format("the search has stopped, since tally itself failed in {}: {}", method, cause));
}

/// The "FILE:LINE" in a message such as a Rust panic's. It tells apart panics whose code a compiler has merged.
std::string_view source_place(std::string_view message) {
  for (const std::string_view extension : {".rs:", ".mo:"}) {
    const std::size_t at = message.rfind(extension);
    if (at == std::string_view::npos) continue;
    const std::size_t start = message.find_last_of(" \n'\"", at) + 1;
    return message.substr(start, message.find_first_not_of("0123456789", at + extension.size()) - start);
  }
  return "";
}

/// Motoko's compiler makes one function for each checked operation, such as `mul<Nat32>`, `B_sub` or `Array.idx`.
bool is_shared_check(std::string_view name) {
  const bool is_of_type = name.ends_with('>') && name.find("::") == std::string_view::npos;
  return is_of_type || name.starts_with("B_") || name.starts_with("Array.idx");
}

/// The innermost frame that is the canister's own code. It is null only if the trap has no frame at all.
const TrapFrame* frame_of(const TrapReport& trap) {
  for (const TrapFrame& frame : trap.frames) {
    if (!frame.machinery && !is_shared_check(frame.name)) return &frame;
  }
  return trap.frames.empty() ? nullptr : &trap.frames.back();
}

/// How the response breaks its invariant. Empty if the invariant holds, or if the canister could not be asked.
std::string breach_of(const Response& response, const candid::Types& results) try {
  if (!response.reject)
    return results.empty() || candid::decode(response.reply, results)[0].as_bool() ? "" : "answers false";
  const ErrorCode error = response.reject->error;
  const bool was_not_run = error == ErrorCode::canister_stopped || error == ErrorCode::canister_stopping ||
                           error == ErrorCode::canister_out_of_cycles ||
                           error == ErrorCode::canister_wasm_module_not_found;
  return was_not_run ? "" : "is rejected: " + response.reject->message;
} catch (const Error& error) {
  return fmt::format("answers with something other than a bool: {}", error.what());
}

}  // namespace

candid::Values Move::reply(const Subject& subject) const try {
  if (!response || response->reject || action.kind == Action::Kind::upgrade) return {};
  return candid::decode(response->reply, subject.methods[action.method].results);
} catch (const Error&) {
  return {};
}

const Symptom* Playback::find(std::string_view key) const {
  const auto found = std::ranges::find(symptoms, key, &Symptom::key);
  return found != symptoms.end() ? &*found : nullptr;
}

Player::Player(const Subject& subject, const std::optional<Module>& code, const Patience* patience,
               const CodeOptions& options)
    : subject_(subject),
      patience_(patience),
      code_(code.value_or(subject.artifact->module)),
      subnet_(with_code(subject.subnet_options, options)),
      no_arguments_(std::make_shared<const EncodedArguments>(EncodedArguments{{}, candid::encode({})})) {
  if (code) {
    subnet_.restore(subject.start, *code);
  } else {
    subnet_.restore(subject.start);
  }
  start_.subnet = subnet_.snapshot();
  Hooks& hooks = subnet_.hooks();
  hooks.on_trap = [this](const MessageRecord& record) { note_trap(record); };
  hooks.on_http_request = [&subject](const HttpRequest& request) { return subject.mocks.answer(request); };
  hooks.on_slice = [this](const Progress& progress) { return may_go_on(progress); };
  // Short executions never reach the end of a slice. An exception here makes one trap before it begins.
  hooks.choose_host = [this](Host& /*real*/, const Progress& progress) -> std::unique_ptr<Host> {
    if (!may_go_on(progress)) throw Cancelled();
    return nullptr;
  };
}

/// A finding that has come late still gets a moment to be shrunk.
bool Player::must_stop() {
  constexpr double kGraceSeconds = 1;
  if (!playback_.was_given_up && (deadline_.has_passed(kGraceSeconds) || CtrlC::is_waiting())) {
    playback_.was_given_up = true;
    playback_.was_cut_off = true;
  }
  return playback_.was_given_up;
}

bool Player::may_go_on(const Progress& progress) {
  if (playback_.was_given_up) return false;
  const Subnet::Totals now = subnet_.totals();
  const Subnet::Totals spent{now.messages - before_move_.messages + 1,
                             now.instructions - before_move_.instructions + progress.instructions,
                             now.page_instructions - before_move_.page_instructions + progress.page_instructions};
  const Bounds& bounds = patience_ != nullptr ? kUsualBounds : kPatientBounds;
  bool is_too_long = spent.messages > bounds.messages || spent.instructions - spent.page_instructions > bounds.work;
  if (const std::uint64_t work = progress.instructions - progress.page_instructions;
      patience_ != nullptr && work >= kUsualExecutionWork) {
    const auto allowed = patience_->find(progress.method);
    is_too_long |= allowed == patience_->end() || work >= allowed->second;
  }
  if (!is_too_long && !must_stop()) return true;

  playback_.was_given_up = true;
  playback_.spent_on_last_move = spent;
  const Action& action = playback_.moves.back().action;
  const bool is_call = action.kind == Action::Kind::call || action.kind == Action::Kind::await;
  const std::string method(is_call ? subject_.methods[action.method].name : progress.method);
  add_symptom({Symptom::Kind::too_long, "long " + method, method, ""});
  return false;
}

Move& Player::begin_move(Move move) {
  before_move_ = subnet_.totals();
  return playback_.moves.emplace_back(std::move(move));
}

const Playback& Player::play_from(const Position& from, const Sequence& sequence,
                                  const std::function<void(Position)>& on_position) {
  // A position holds a copy of each page that has changed, and only this bounds their number.
  constexpr std::uint64_t kMostInstructionsForPosition = 100'000'000;
  assert(from.moves <= playback_.moves.size() && from.symptoms <= playback_.symptoms.size());
  subnet_.restore(from.subnet);
  playback_.moves.resize(from.moves);
  playback_.symptoms.resize(from.symptoms);
  playback_.was_given_up = false;
  playback_.was_cut_off = false;
  playback_.calls = from.calls;
  open_ = from.open;
  labels_ = from.labels;
  const std::uint64_t before = subnet_.totals().instructions;
  const auto instructions = [&] { return from.instructions + subnet_.totals().instructions - before; };

  if (sequence.empty()) check_invariants();
  for (std::size_t done = from.actions; done < sequence.size() && !must_stop();) {
    perform(sequence[done]);
    ++done;
    if (!on_position || playback_.was_given_up || instructions() > kMostInstructionsForPosition) continue;
    on_position({subnet_.snapshot(), done, playback_.moves.size(), playback_.symptoms.size(), playback_.calls,
                 instructions(), open_, labels_});
  }
  await_all();
  if (!playback_.was_given_up && subnet_.queued_messages() != 0) perform({.kind = Action::Kind::advance});
  playback_.instructions = instructions();
  return playback_;
}

void Player::perform(const Action& action) {
  if (action.sends_call()) ++playback_.calls;
  switch (action.kind) {
    case Action::Kind::call:
      call(action);
      if (subject_.methods[action.method].is_query) return;
      break;
    case Action::Kind::start: {
      ++labels_;
      const Move& start = begin_move({action, labels_});
      open_.push_back({finished(Operation::start(call_of(action))).ticket().value(), start});
      return;
    }
    case Action::Kind::await:
      if (!open_.empty()) await(action.number % open_.size());
      return;
    case Action::Kind::advance:
      begin_move({action});
      finished(Operation::advance(action.number * kNanosecondsPerSecond));
      break;
    case Action::Kind::upgrade: upgrade(action);
  }
  check_invariants();
}

Operation Player::finished(Operation operation) {
  operation.finish(subnet_);
  return operation;
}

Call Player::call_of(const Action& action) const {
  return {subject_.id, subject_.methods[action.method].name, action.arguments->bytes,
          subject_.callers[action.caller].id};
}

void Player::call(const Action& action) {
  Move& move = begin_move({action});
  move.response = finished(Operation::call(call_of(action))).response;
}

void Player::await(std::size_t position) {
  const UnawaitedCall call = open_[position];
  open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(position));
  Move& move = begin_move(call.start);
  move.action.kind = Action::Kind::await;
  move.response = finished(Operation::await(call.ticket, subject_.id)).response;
  // A script would stop at a call that never ends.
  playback_.was_given_up |= !move.response;
  check_invariants();
}

void Player::await_all() {
  while (!open_.empty() && !playback_.was_given_up) await(0);
}

/// Any canister breaks if it is upgraded while it awaits a response, so that is left out.
void Player::upgrade(const Action& action) {
  await_all();
  if (playback_.was_given_up || subnet_.queued_messages() != 0) return;
  Move& move = begin_move({action});
  move.response = subnet_.install(
      subject_.id, code_, {.mode = InstallMode::upgrade, .arg = subject_.init.bytes, .sender = subject_.callers[0].id});
  const std::optional<Reject>& reject = move.response->reject;
  if (reject && reject->error == ErrorCode::canister_wasm_engine_error && !playback_.was_given_up)
    fail_with("an upgrade", reject->message);
}

/// Across an `await`, a sound canister may be in any state. So the invariants are checked only when nothing is in
/// flight. A check that passes is no move, unless a timer has run for it.
void Player::check_invariants() {
  for (std::uint32_t method = subject_.fuzzed_methods; method < subject_.methods.size(); ++method) {
    if (playback_.was_given_up || !open_.empty() || subnet_.queued_messages() != 0) return;
    const Subject::Method& invariant = subject_.methods[method];
    const bool runs_timer = stepper_.has_due_timer();
    const std::size_t symptoms = playback_.symptoms.size();
    is_checking_ = true;
    call({.method = method, .arguments = no_arguments_});
    is_checking_ = false;
    const std::string breach = breach_of(playback_.moves.back().response.value(), invariant.results);
    if (!breach.empty() && !playback_.was_given_up) {
      add_symptom({Symptom::Kind::invariant, "invariant " + invariant.name, invariant.name,
                   fmt::format("the invariant {} {}", invariant.name, breach)});
    }
    if (!runs_timer && playback_.symptoms.size() == symptoms) playback_.moves.pop_back();
  }
}

/// Once a sequence is given up, the player itself makes every execution trap. Until then a trap of the subject is a
/// symptom, unless it is allowed, or is that of an invariant's query, which `check_invariants` reports.
void Player::note_trap(const MessageRecord& record) {
  const TrapReport& trap = *record.trap;
  if (playback_.was_given_up) return;
  if (trap.cause == TrapCause::host) fail_with(record.method, trap.message);
  if (record.canister != subject_.id) return;
  if (is_checking_ && !record.replicated) return;
  const auto is_said = [&](const std::string& text) { return trap.message.find(text) != std::string::npos; };
  if (record.entry == Entry::inspect_message || std::ranges::any_of(subject_.options.allowed_traps, is_said)) return;
  add_trap(record);
}

/// Chooses the key by which traps count as one finding: the place in the code where it can tell, or else the method.
void Player::add_trap(const MessageRecord& record) {
  const TrapReport& trap = *record.trap;
  const std::string& method = record.method;
  if (trap.error == ErrorCode::canister_instruction_limit_exceeded) {
    const std::string message = fmt::format("{} runs out of instructions: {}", method, trap.message);
    return add_symptom({Symptom::Kind::out_of_instructions, "limit " + method, method, message, 0, trap.message});
  }
  const TrapFrame* frame = frame_of(trap);
  const bool has_line = frame != nullptr && frame->line != 0;
  const std::string where = has_line ? fmt::format(" at {}:{}", frame->file, frame->line) : "";
  Symptom symptom{
      Symptom::Kind::trap, "trap " + method, method, fmt::format("{} traps{}: {}", method, where, trap.message), 0,
      trap.message};
  // Where a recursion overflows the stack depends on how deep it was to begin with.
  if (frame == nullptr || trap.cause == TrapCause::stack_overflow) return add_symptom(std::move(symptom));

  const std::string_view source = source_place(trap.message);
  symptom.key = fmt::format("trap {} {}", frame->offset, source);
  if (trap.error == ErrorCode::canister_called_trap && source.empty()) {
    // The frame may be a helper that traps with whatever text its callers give it.
    symptom.alias = symptom.key + trap.message;
    const auto is_caller = [&](const TrapFrame& each) { return &each > frame && each.offset != frame->offset; };
    const auto caller = std::ranges::find_if(trap.frames, is_caller);
    if (caller != trap.frames.end()) symptom.key += std::to_string(caller->offset);
  }
  add_symptom(std::move(symptom));
}

void Player::add_symptom(Symptom symptom) {
  assert(!playback_.moves.empty() && "a move is listed before its messages run");
  symptom.move = playback_.moves.size() - 1;
  if (playback_.find(symptom.key) == nullptr) playback_.symptoms.push_back(std::move(symptom));
}

}  // namespace tally::cli
