#include "tools/server/instance/system_canisters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tally/candid.hpp"
#include "tools/server/base/log.hpp"
#include "vm/support/file.hpp"

namespace tally::server {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIcpLedger = "ryjl3-tyaaa-aaaaa-aaaba-cai";
constexpr const char* kCyclesLedger = "um5iw-rqaaa-aaaaq-qaaba-cai";
constexpr const char* kIdentityBackend = "rdmx6-jaaaa-aaaaa-aaadq-cai";
constexpr const char* kIdentityFrontend = "uqzsh-gqaaa-aaaaq-qaada-cai";

/// As with the stand-in, governance mints and the anonymous user has all the tokens.
constexpr const char* kIcpLedgerInit = R"((variant { Init = record {
  minting_account = "082ecf2e3f647ac600f43f38a68342fba5b8e68b085f02592b77f39808a8d2b5";
  icrc1_minting_account = opt record { owner = principal "rrkah-fqaaa-aaaaa-aaaaq-cai" };
  initial_values = vec { record {
    "1c7a48ba6a562aa9eaa2481a9049cdf0433b9738c992d698c31d8abf89cadc79"; record { e8s = 100_000_000_000_000_000 : nat64 } } };
  send_whitelist = vec {}; transfer_fee = opt record { e8s = 10_000 : nat64 };
  token_symbol = opt "ICP"; token_name = opt "Internet Computer"; feature_flags = opt record { icrc2 = true } } }))";
constexpr const char* kCyclesLedgerInit = R"((variant { Init = record { max_blocks_per_request = 1_000 : nat64;
  initial_balances = opt vec { record { record { owner = principal "2vxsx-fae" }; 1_000_000_000_000_000_000_000_000 : nat } } } }))";
/// The cycles ledger pays for creations and top-ups from its own balance, so that must cover its tokens.
constexpr Cycles kSystemCanisterCycles = Cycles{1} << 100;
constexpr const char* kIdentityInit = R"((opt record { captcha_config = opt record {
  max_unsolved_captchas = 50 : nat64; captcha_trigger = variant { Static = variant { CaptchaDisabled } } } }))";

struct KnownModule {
  /// As its makers publish it, without the ending.
  std::string_view name;
  const char* id;
  const char* init_argument;
};

constexpr KnownModule kKnownModules[] = {
    {"ledger-canister", kIcpLedger, kIcpLedgerInit},
    {"cycles-ledger", kCyclesLedger, kCyclesLedgerInit},
    {"internet_identity_dev", kIdentityBackend, kIdentityInit},
    {"internet_identity_backend", kIdentityBackend, kIdentityInit},
    {"internet_identity_frontend", kIdentityFrontend, "()"},
};

Bytes encoded_text(std::string_view text) { return candid::encode(candid::parse(text)); }

RealCanister real_canister_in(const fs::path& file) {
  const std::string file_name = file.filename();
  const std::string name = file_name.substr(0, file_name.rfind(".wasm"));
  const auto* known = std::ranges::find(kKnownModules, name, &KnownModule::name);
  if (known == std::end(kKnownModules)) {
    std::vector<std::string_view> names;
    for (const KnownModule& each : kKnownModules) names.push_back(each.name);
    throw Error(fmt::format("{} is none of these modules: {}", file.string(), fmt::join(names, ", ")));
  }
  const fs::path arguments = file.parent_path() / (name + ".args");
  try {
    return {Principal::from_text(known->id), fs::absolute(file),
            encoded_text(fs::exists(arguments) ? read_file(arguments) : known->init_argument)};
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", arguments.string(), error.what()));
  }
}

/// Gives whether it has been installed now.
bool install_real(Subnet& subnet, const RealCanister& real) {
  if (const std::optional<CanisterInfo> there = subnet.find_canister(real.id)) {
    if (there->is_built_in)
      log("warning",
          fmt::format("{} is not installed, since the saved state has the stand-in, with its balances", real.path));
    return false;
  }
  const Module module = Module::from_file(real.path, subnet.options().code);
  subnet.create_canister({.id = real.id, .cycles = kSystemCanisterCycles});
  const Response response = subnet.install(real.id, module, {.arg = real.init_argument});
  if (!response.reject) return true;
  throw Error(fmt::format("{} could not be installed; a file NAME.args beside it may give another init argument. {}",
                          real.path, response.reject->message));
}

/// Ledgers from before the second half of 2025 take nothing from the anonymous user, who holds all the tokens. It tries
/// a transfer with a wrong fee, which changes nothing.
void expect_to_serve_anonymous(Subnet& subnet, const RealCanister& ledger) {
  const Bytes transfer = encoded_text(
      R"((record { to = record { owner = principal "aaaaa-aa" }; amount = 0 : nat; fee = opt (1 : nat) }))");
  const Response response = subnet.update({ledger.id, "icrc1_transfer", transfer});
  if (!response.reject) return;
  throw Error(
      fmt::format("{} lets the anonymous user make no transfer, so nobody could get its tokens. Take a release of "
                  "September 2025 or later. It said: {:.300}",
                  ledger.path, response.reject->message));
}

}  // namespace

const Principal& identity_frontend() {
  static const Principal kId = Principal::from_text(kIdentityFrontend);
  return kId;
}

const Principal& identity_backend() {
  static const Principal kId = Principal::from_text(kIdentityBackend);
  return kId;
}

std::vector<RealCanister> read_real_canisters(const fs::path& folder) {
  std::error_code error;
  const std::set<fs::path> files(fs::directory_iterator(folder, error), {});
  if (error) throw Error(fmt::format("cannot read {}: {}", folder.string(), error.message()));
  std::vector<RealCanister> all;
  for (const fs::path& file : files) {
    const std::string name = file.filename();
    if (name.starts_with('.') || (!name.ends_with(".wasm") && !name.ends_with(".wasm.gz"))) continue;
    RealCanister real = real_canister_in(file);
    if (const auto rival = std::ranges::find(all, real.id, &RealCanister::id); rival != all.end())
      throw Error(fmt::format("{} and {} are both for {}", rival->path, real.path, real.id.text()));
    all.push_back(std::move(real));
  }
  if (all.empty()) throw Error(fmt::format("{} has no .wasm or .wasm.gz file", folder.string()));
  return all;
}

void add_system_canisters(Subnet& subnet, const WantedSystemCanisters& wanted, const std::vector<RealCanister>& real) {
  for (const RealCanister& each : real) {
    const bool is_of_identity = each.id == identity_backend() || each.id == identity_frontend();
    if (!(is_of_identity ? wanted.identity : wanted.ledgers)) continue;
    if (install_real(subnet, each) && !is_of_identity && wanted.has_only_real_senders)
      expect_to_serve_anonymous(subnet, each);
  }
  if (wanted.ledgers) subnet.add_system_canisters();
}

}  // namespace tally::server
