#include "tools/cli/fuzz/player.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/script/duration.hpp"

namespace tally::cli {
namespace {

SubnetOptions options_for_runs(SubnetOptions options, const CodeOptions& code) {
  constexpr std::uint64_t kMessagesPerCall = 10'000;
  options.code = code;
  options.messages_per_call = kMessagesPerCall;
  return options;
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

const Flaw* Playback::find(std::string_view key) const {
  const auto found = std::ranges::find(flaws, key, &Flaw::key);
  return found != flaws.end() ? &*found : nullptr;
}

Player::Player(const Subject& subject, const std::optional<Module>& code, const Patience* patience,
               const CodeOptions& options)
    : subject_(subject),
      code_(code.value_or(subject.artifact->module)),
      subnet_(options_for_runs(subject.subnet_options, options)),
      no_arguments_(std::make_shared<const EncodedArguments>(EncodedArguments{{}, candid::encode({})})) {
  if (code) {
    subnet_.restore(subject.start, *code);
  } else {
    subnet_.restore(subject.start);
  }
  start_ = subnet_.snapshot();
  Hooks& hooks = subnet_.hooks();
  hooks.on_trap = [this](const MessageRecord& record) { note_trap(record); };
  hooks.on_http_request = [&subject](const HttpRequest& request) { return subject.mocks.answer(request); };
  if (patience == nullptr) return;
  hooks.on_slice = [this, patience](const Progress& progress) {
    if (must_stop()) return false;
    const auto allowed = patience->find(progress.method);
    return allowed != patience->end() && progress.instructions < allowed->second;
  };
}

const Playback& Player::play_whole(const Sequence& sequence) { return play(sequence, false); }
const Playback& Player::play(const Sequence& sequence) { return play(sequence, true); }

/// A finding that has come late still gets a moment to be shrunk.
bool Player::must_stop() {
  constexpr double kGraceSeconds = 1;
  playback_.was_given_up |= may_stop_ && (deadline_.has_passed(kGraceSeconds) || CtrlC::is_waiting());
  return playback_.was_given_up;
}

const Playback& Player::play(const Sequence& sequence, bool may_stop) {
  may_stop_ = may_stop;
  subnet_.restore(start_);
  playback_.moves.clear();
  playback_.flaws.clear();
  playback_.was_given_up = false;
  playback_.calls = 0;
  open_.clear();
  labels_ = 0;
  const std::uint64_t before = subnet_.totals().instructions;

  if (sequence.empty()) check_invariants();
  for (const Action& action : sequence) {
    if (!must_stop()) perform(action);
  }
  await_all();
  if (!playback_.was_given_up && subnet_.queued_messages() != 0) perform({.kind = Action::Kind::advance});
  playback_.instructions = subnet_.totals().instructions - before;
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
      const Move& start = playback_.moves.emplace_back(Move{action, labels_});
      open_.push_back({subnet_.submit(call_of(action)), start});
      return;
    }
    case Action::Kind::await:
      if (!open_.empty()) await(action.number % open_.size());
      return;
    case Action::Kind::advance:
      playback_.moves.push_back({action});
      subnet_.advance(action.number * kNanosecondsPerSecond);
      break;
    case Action::Kind::upgrade: upgrade(action);
  }
  check_invariants();
}

Call Player::call_of(const Action& action) const {
  return {subject_.id, subject_.methods[action.method].name, action.arguments->bytes,
          subject_.callers[action.caller].id};
}

void Player::call(const Action& action) {
  Move& move = playback_.moves.emplace_back(Move{action});
  const bool is_query = subject_.methods[action.method].is_query;
  if (!is_query || subnet_.queued_messages() == 0) subnet_.run_due_timers();
  move.response = is_query ? subnet_.query(call_of(action)) : subnet_.update(call_of(action));
}

void Player::await(std::size_t position) {
  const UnawaitedCall call = open_[position];
  open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(position));
  Move& move = playback_.moves.emplace_back(call.start);
  move.action.kind = Action::Kind::await;
  move.response = subnet_.await(call.ticket);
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
  Move& move = playback_.moves.emplace_back(Move{action});
  move.response = subnet_.install(
      subject_.id, code_, {.mode = InstallMode::upgrade, .arg = subject_.init.bytes, .sender = subject_.callers[0].id});
}

/// Across an `await`, a sound canister may be in any state. So the invariants are checked only when nothing is in
/// flight. A check that passes is no move, unless a timer has run for it.
void Player::check_invariants() {
  for (std::uint32_t method = subject_.fuzzed_methods; method < subject_.methods.size(); ++method) {
    if (playback_.was_given_up || !open_.empty() || subnet_.queued_messages() != 0) return;
    const Subject::Method& invariant = subject_.methods[method];
    const bool runs_timer = stepper_.has_due_timer();
    const std::size_t flaws = playback_.flaws.size();
    is_checking_ = true;
    call({.method = method, .arguments = no_arguments_});
    is_checking_ = false;
    const std::string breach = breach_of(playback_.moves.back().response.value(), invariant.results);
    if (!breach.empty() && !playback_.was_given_up) {
      add_flaw({Flaw::Kind::invariant, "invariant " + invariant.name, invariant.name,
                fmt::format("the invariant {} {}", invariant.name, breach)});
    }
    if (!runs_timer && playback_.flaws.size() == flaws) playback_.moves.pop_back();
  }
}

/// The player's own bounds show up as traps too: a cancelled execution was too long, and one that never began was a
/// message too many. Either ends the playback. Any other trap of the subject is a flaw, unless it is allowed, or is
/// that of an invariant's query, which `check_invariants` reports.
void Player::note_trap(const MessageRecord& record) {
  const TrapReport& trap = *record.trap;
  const bool is_cancelled = trap.error == ErrorCode::canister_wasm_engine_error;
  const bool never_began = trap.error == ErrorCode::canister_trapped && trap.frames.empty() && record.instructions == 0;
  if (is_cancelled || never_began) {
    const Flaw::Kind kind = is_cancelled ? Flaw::Kind::long_execution : Flaw::Kind::many_messages;
    if (!playback_.was_given_up) add_flaw({kind, "long " + record.method, record.method, ""});
    playback_.was_given_up = true;
    return;
  }
  if (record.canister != subject_.id || playback_.was_given_up) return;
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
    return add_flaw({Flaw::Kind::out_of_instructions, "limit " + method, method, message, 0, trap.message});
  }
  const TrapFrame* frame = frame_of(trap);
  const bool has_line = frame != nullptr && frame->line != 0;
  const std::string where = has_line ? fmt::format(" at {}:{}", frame->file, frame->line) : "";
  Flaw flaw{Flaw::Kind::trap, "trap " + method, method, fmt::format("{} traps{}: {}", method, where, trap.message), 0,
            trap.message};
  // Where a recursion overflows the stack depends on how deep it was to begin with.
  if (frame == nullptr || trap.message.ends_with("stack overflow")) return add_flaw(std::move(flaw));

  const std::string_view source = source_place(trap.message);
  flaw.key = fmt::format("trap {} {}", frame->offset, source);
  if (trap.error == ErrorCode::canister_called_trap && source.empty()) {
    // The frame may be a helper that traps with whatever text its callers give it.
    flaw.alias = flaw.key + trap.message;
    const auto is_caller = [&](const TrapFrame& each) { return &each > frame && each.offset != frame->offset; };
    const auto caller = std::ranges::find_if(trap.frames, is_caller);
    if (caller != trap.frames.end()) flaw.key += std::to_string(caller->offset);
  }
  add_flaw(std::move(flaw));
}

void Player::add_flaw(Flaw flaw) {
  assert(!playback_.moves.empty() && "a move is listed before its messages run");
  flaw.move = playback_.moves.size() - 1;
  if (playback_.find(flaw.key) == nullptr) playback_.flaws.push_back(std::move(flaw));
}

}  // namespace tally::cli
