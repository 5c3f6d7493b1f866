// Hosts for tests: a mock of plain fields, a base for wrappers, and one that records calls or makes them fail.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "tally/host.hpp"

namespace tally {

/// Answers from `given`, and collects in `seen` what the canister did. Unlike a subnet, it keeps that after a trap.
class MockHost : public Host {
 public:
  struct Given {
    Bytes arg;
    Principal caller = Principal::anonymous();
    Principal self;
    Principal subnet;
    std::string method_name;
    std::optional<Reject> reject;
    std::vector<Principal> controllers;
    std::vector<EnvironmentVariable> environment;
    Cycles balance = 0;
    Cycles cycles_available = 0;
    Cycles cycles_refunded = 0;
    std::uint64_t time = 0;
    Bytes certificate;
  } given;

  struct Seen {
    std::optional<Bytes> reply;
    std::optional<std::string> reject;
    bool accepted = false;
    std::vector<OutgoingCall> calls;
    std::vector<std::string> prints;
    Bytes certified_data;
    std::uint64_t timer = 0;
  } seen;

  ByteView arg() override { return given.arg; }
  ByteView caller() override { return given.caller.bytes(); }
  ByteView caller_info_data() override { return {}; }
  ByteView caller_info_signer() override { return {}; }
  std::string_view method_name() override { return given.method_name; }
  std::uint32_t reject_code() override { return given.reject ? static_cast<std::uint32_t>(given.reject->code()) : 0; }
  std::string_view reject_message() override { return given.reject ? given.reject->message : std::string_view(); }
  std::uint64_t deadline() override { return 0; }
  void reply(ByteView data) override { seen.reply.emplace(data.begin(), data.end()); }
  void reject(std::string_view message) override { seen.reject = message; }
  void accept_message() override { seen.accepted = true; }
  bool call(const OutgoingCall& call) override {
    given.balance -= seen.calls.emplace_back(call).cycles;
    return true;
  }
  Cycles balance() override { return given.balance; }
  Cycles cycles_available() override { return given.cycles_available; }
  Cycles cycles_refunded() override { return given.cycles_refunded; }
  Cycles accept_cycles(Cycles most) override {
    const Cycles accepted = take(given.cycles_available, most);
    given.balance += accepted;
    return accepted;
  }
  Cycles burn_cycles(Cycles most) override { return take(given.balance, most); }
  ByteView self() override { return given.self.bytes(); }
  CanisterStatus status() override { return CanisterStatus::running; }
  std::uint64_t version() override { return 0; }
  bool is_controller(const Principal& principal) override {
    return std::ranges::count(given.controllers, principal) != 0;
  }
  std::span<const EnvironmentVariable> environment() override { return given.environment; }
  void set_certified_data(ByteView data) override { seen.certified_data.assign(data.begin(), data.end()); }
  std::uint64_t set_timer(std::uint64_t time) override { return std::exchange(seen.timer, time); }
  void print(std::string_view text) override { seen.prints.emplace_back(text); }
  ByteView subnet() override { return given.subnet.bytes(); }
  ByteView root_key() override { return {}; }
  ByteView certificate() override { return given.certificate; }
  std::uint64_t time() override { return given.time; }

 private:
  static Cycles take(Cycles& from, Cycles most) {
    most = std::min(most, from);
    from -= most;
    return most;
  }
};

/// Passes every call on to another host. A wrapper overrides the functions that it changes.
class ForwardingHost : public Host {
 public:
  explicit ForwardingHost(Host& inner) : inner_(inner) {}

  ByteView arg() override { return inner(__func__).arg(); }
  ByteView caller() override { return inner(__func__).caller(); }
  ByteView caller_info_data() override { return inner(__func__).caller_info_data(); }
  ByteView caller_info_signer() override { return inner(__func__).caller_info_signer(); }
  std::string_view method_name() override { return inner(__func__).method_name(); }
  std::uint32_t reject_code() override { return inner(__func__).reject_code(); }
  std::string_view reject_message() override { return inner(__func__).reject_message(); }
  std::uint64_t deadline() override { return inner(__func__).deadline(); }
  void reply(ByteView data) override { inner(__func__).reply(data); }
  void reject(std::string_view message) override { inner(__func__).reject(message); }
  void accept_message() override { inner(__func__).accept_message(); }
  bool call(const OutgoingCall& call) override { return inner(__func__).call(call); }
  Cycles balance() override { return inner(__func__).balance(); }
  Cycles cycles_available() override { return inner(__func__).cycles_available(); }
  Cycles cycles_refunded() override { return inner(__func__).cycles_refunded(); }
  Cycles accept_cycles(Cycles most) override { return inner(__func__).accept_cycles(most); }
  Cycles burn_cycles(Cycles most) override { return inner(__func__).burn_cycles(most); }
  std::optional<Cycles> mint_cycles(Cycles most) override { return inner(__func__).mint_cycles(most); }
  Cycles freezing_limit() override { return inner(__func__).freezing_limit(); }
  void prepare_to_spend(Cycles amount) override { inner(__func__).prepare_to_spend(amount); }
  void check_growth(std::uint64_t bytes, Cycles promised) override { inner(__func__).check_growth(bytes, promised); }
  ByteView self() override { return inner(__func__).self(); }
  CanisterStatus status() override { return inner(__func__).status(); }
  std::uint64_t version() override { return inner(__func__).version(); }
  bool is_controller(const Principal& principal) override { return inner(__func__).is_controller(principal); }
  std::span<const EnvironmentVariable> environment() override { return inner(__func__).environment(); }
  void set_certified_data(ByteView data) override { inner(__func__).set_certified_data(data); }
  std::uint64_t set_timer(std::uint64_t time) override { return inner(__func__).set_timer(time); }
  bool allow_stable_pages(std::uint64_t pages) override { return inner(__func__).allow_stable_pages(pages); }
  void print(std::string_view text) override { inner(__func__).print(text); }
  ByteView subnet() override { return inner(__func__).subnet(); }
  ByteView root_key() override { return inner(__func__).root_key(); }
  ByteView certificate() override { return inner(__func__).certificate(); }
  std::uint64_t time() override { return inner(__func__).time(); }

 private:
  virtual void before_call(std::string_view /*function*/) {}
  Host& inner(std::string_view function) {
    before_call(function);
    return inner_;
  }

  Host& inner_;
};

/// Tells `observe` each function's name before it passes the call on. To inject a fault, throw HostTrap from there.
class RecordingHost : public ForwardingHost {
 public:
  using Observer = std::function<void(std::string_view function)>;

  RecordingHost(Host& inner, Observer observe) : ForwardingHost(inner), observe_(std::move(observe)) {}
  /// Appends the names to `log`.
  RecordingHost(Host& inner, std::vector<std::string>& log)
      : RecordingHost(inner, [&log](std::string_view function) { log.emplace_back(function); }) {}

 private:
  void before_call(std::string_view function) override { observe_(function); }

  Observer observe_;
};

}  // namespace tally
