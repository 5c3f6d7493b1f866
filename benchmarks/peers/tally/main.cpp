// tally as a peer of the driver: each call is a whole message to the canister, on a subnet of its own.
// benchmarks/driver/engines.py describes the requests and the answers.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <ctime>
#include <iostream>
#include <map>
#include <optional>
#include <sstream>

#include "benchmarks/support/measure.hpp"
#include "jit/analysis/optimisations.hpp"
#include "runtime/code/program.hpp"
#include "vm/support/file.hpp"

namespace tally::benchmark {
namespace {

struct Variant {
  Engine engine = Engine::jit;
  vm::CompileOptions code{.costs = CodeOptions{}.costs};
};

/// Each option here is a variant that the driver can time, as `compare --with OPTION`.
void add_options(CLI::App& app, Variant& variant) {
  const std::map<std::string, Engine> engines{
      {"jit", Engine::jit}, {"interpreter", Engine::interpreter}, {"reference", Engine::reference}};
  const std::map<std::string, Metering> modes{{"register", Metering::in_register},
                                              {"memory", Metering::in_memory},
                                              {"helper", Metering::helper},
                                              {"interface", Metering::interface},
                                              {"none", Metering::none}};
  app.add_option("--engine", variant.engine)->transform(CLI::CheckedTransformer(engines));
  app.add_option("--metering", variant.code.metering)->transform(CLI::CheckedTransformer(modes));
  app.add_option_function<std::string>("--costs",
                                       [&](const std::string& name) { variant.code.costs = costs_named(name); });
  app.add_flag_callback("--no-rollback", [&] { variant.code.rollback = false; });
  const std::map<std::string, vm::Tracking> trackings{{"barriers", vm::Tracking::barriers},
                                                      {"protection", vm::Tracking::protection}};
  app.add_option("--tracking", variant.code.tracking)->transform(CLI::CheckedTransformer(trackings));
  app.add_option_function<std::string>("--without", [&](const std::string& names) {
    variant.code.disabled_optimisations |= jit::optimisations_named(names);
  });
}

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Message {
  bool is_query = false;
  Call call;
};

std::vector<Message> read_messages(const std::string& path) {
  std::istringstream lines(read_file(path));
  std::vector<Message> messages;
  std::string kind;
  std::string canister;
  std::string sender;
  std::string method;
  std::string argument;
  while (lines >> kind >> canister >> sender >> method >> argument) {
    Call call{Principal::from_bytes(from_hex(canister)), method, from_hex(argument),
              Principal::from_bytes(from_hex(sender))};
    messages.push_back({kind == "query", std::move(call)});
  }
  return messages;
}

class Peer {
 public:
  explicit Peer(const Variant& variant) : variant_(variant) {}

  void load(const std::string& path) {
    subnet_.reset();
    module_.reset();
    const std::string source = read_file(path);
    const double start = processor_seconds();
    module_ = runtime::Program::as_module(
        std::make_shared<const runtime::Program>(bytes_of(source), variant_.engine, variant_.code));
    subnet_.emplace(SubnetOptions{.code = module_->options()});
    canister_ = subnet_->deploy(*module_, candid::encode({}));
    fmt::print("{}\n", processor_seconds() - start);
  }

  void call(const std::string& method, std::uint32_t argument) {
    if (!subnet_) throw Error("no canister is loaded");
    Call call = call_with(canister_, method, argument);
    const double start = processor_seconds();
    const Response response = subnet_->update(std::move(call));
    const double seconds = processor_seconds() - start;
    fmt::print("{} {} {}\n", seconds, nat64_of(replied(response).reply), response.instructions);
  }

  void send(const std::string& path) {
    if (!subnet_) throw Error("no canister is loaded");
    std::vector<Message> messages = read_messages(path);
    for (const Message& message : messages) install_if_new(message.call.canister);
    std::vector<Response> responses;
    responses.reserve(messages.size());

    const double start = processor_seconds();
    for (auto& [is_query, call] : messages) {
      responses.push_back(is_query ? subnet_->query(call) : subnet_->update(std::move(call)));
    }
    const double seconds = processor_seconds() - start;

    std::vector<std::string> replies;
    replies.reserve(responses.size());
    std::uint64_t instructions = 0;
    for (Response& response : responses) {
      instructions += response.instructions;
      replies.push_back(to_hex(replied(std::move(response)).reply));
    }
    fmt::print("{} {} {}\n", seconds, fmt::join(replies, ","), instructions);
  }

 private:
  void install_if_new(const Principal& canister) {
    if (std::ranges::count(subnet_->canisters(), canister) != 0) return;
    subnet_->create_canister({.id = canister});
    replied(subnet_->install(canister, *module_, {.arg = candid::encode({})}));
  }

  static std::uint64_t nat64_of(const Bytes& reply) {
    constexpr std::string_view kHeader{"DIDL\x00\x01\x78", 7};
    std::uint64_t value = 0;
    if (reply.size() != kHeader.size() + sizeof value || !std::equal(kHeader.begin(), kHeader.end(), reply.begin()))
      throw Error("the reply is not a nat64: " + to_hex(reply));
    std::memcpy(&value, &reply[kHeader.size()], sizeof value);
    return value;
  }

  Variant variant_;
  std::optional<Module> module_;
  std::optional<Subnet> subnet_;
  Principal canister_;
};

void serve(const Variant& variant) {
  const AttachedThread attached;
  Peer peer(variant);
  std::string word;
  std::string rest;
  while (std::cin >> word >> std::ws && std::getline(std::cin, rest)) {
    if (word == "load") {
      peer.load(rest);
    } else if (word == "send") {
      peer.send(rest);
    } else {
      peer.call(word, static_cast<std::uint32_t>(parse_whole_number(rest)));
    }
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace tally::benchmark

int main(int argc, char** argv) try {
  CLI::App app("Runs the updates that standard input names, and times them");
  tally::benchmark::Variant variant;
  tally::benchmark::add_options(app, variant);
  app.set_version_flag("--list-optimisations", fmt::format("{}", fmt::join(tally::jit::kOptimisationNames, "\n")),
                       "Print the names that --without takes");
  CLI11_PARSE(app, argc, argv);
  tally::benchmark::serve(variant);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
