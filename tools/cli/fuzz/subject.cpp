#include "tools/cli/fuzz/subject.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/console/warning.hpp"
#include "tools/cli/fuzz/script_text.hpp"
#include "tools/cli/project/deployment.hpp"
#include "tools/cli/project/files.hpp"
#include "tools/cli/script/runner.hpp"
#include "tools/cli/session/callee.hpp"
#include "tools/cli/session/canisters.hpp"
#include "tools/cli/session/request.hpp"
#include "tools/cli/session/saved_state.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

/// The search runs code that is not profiled, and prints its own JSON.
Options for_preparation(Options options) {
  options.profile_files.clear();
  options.json = false;
  options.threads = 1;
  return options;
}

/// The relative path from one folder to another, unless `to` is absolute.
fs::path way_between(const fs::path& from, const fs::path& to) {
  return to.is_absolute() ? to : fs::relative(fs::absolute(to / "."), fs::absolute(from / "."));
}

/// The file keeps its name even if it is a link, since its interface may lie beside the link.
std::string path_from(const fs::path& folder, const fs::path& file) {
  const fs::path way = way_between(folder, file.parent_path());
  return way == "." ? file.filename() : way / file.filename();
}

std::string folder_statement(const fs::path& from, const fs::path& to) {
  const std::string way = way_between(from, to);
  return way == "." ? "" : fmt::format("folder {}\n", script_word(way));
}

std::string word_for(const Principal& caller, const Names& names) {
  for (const auto& [name, id] : names.users) {
    if (id == caller) return name;
  }
  return caller == Principal::anonymous() ? "anonymous" : caller.text();
}

EncodedArguments decode_init(const Artifact& artifact, const Bytes& bytes) try {
  return {artifact.init_types ? candid::decode(bytes, *artifact.init_types) : candid::decode(bytes), bytes};
} catch (const Error& error) {
  throw Error(fmt::format("a script could not repeat the init argument: {}", error.what()));
}

/// Brings a session to the start, and writes the statements that would do the same.
class Preparation {
 public:
  Preparation(Subject& subject, SavedState& state)
      : subject_(subject),
        options_(state.options()),
        session_(options_, state.subnet_options(), ""),
        script_(options_.setup, options_.setup.empty() ? "" : read_text(options_.setup)),
        folder_(fs::path(options_.output).parent_path()) {
    state.load(session_);
    Runner runner(script_, fs::path(options_.setup).parent_path(), options_, session_);
    add_caller_statement(runner.memory.caller);
    if (!options_.setup.empty()) run_setup(runner);
    const bool is_fresh = !state.exists() && options_.setup.empty();
    const Callee callee = is_fresh ? module_to_install(options_) : find_callee();
    subject.name = callee.name;
    subject.artifact = callee.artifact;
    subject.id = callee.id ? *callee.id : install_module(callee, runner.memory.caller);
    list_callers(runner.variables());
    if (options_.with_upgrades) find_init(callee);
    subject.preamble_caller = word_for(runner.memory.caller, session_.names);
    subject.mocks = runner.memory.mocks;
    subject.names = session_.names;
    subject.subnet_options = session_.subnet.options();
    subject.start = session_.subnet.snapshot();
  }

 private:
  void add_caller_statement(const Principal& caller) {
    if (caller != Principal::anonymous()) subject_.preamble += "caller " + word_for(caller, session_.names) + "\n";
  }

  void run_setup(Runner& runner) {
    subject_.preamble += folder_statement(folder_, runner.memory.folder);
    runner.is_silent = true;
    try {
      for (const Statement& statement : script_.all()) runner.run(statement);
      runner.check_last_reject();
    } catch (const Failure& failure) {
      throw Error("the setup has failed: " + failure.message);
    }
    subject_.preamble += fmt::format("{}\n", trimmed(script_.text()));
    folder_ = runner.memory.folder;
  }

  /// --init-arg is for the upgrades if the canister is installed already.
  Callee find_callee() {
    Options finding = options_;
    if (options_.with_upgrades) finding.init_arguments.reset();
    return callee_in_state(session_, finding);
  }

  Principal install_module(const Callee& callee, const Principal& installer) {
    if (session_.subnet.canisters().empty()) std::ranges::for_each(callee.place.warnings_if_alone, warn);
    const Bytes argument = init_argument(options_, callee.place, *callee.artifact);
    const ModuleSource source{options_.subject, "", callee.place.path};
    const Response response = install(
        session_,
        {callee.name, source, callee.place, callee.artifact, {.sender = installer}, [&] { return Bytes(argument); }});
    if (response.reject) throw Error("the installation has failed: " + session_.reject_text(*response.reject));

    std::string& text = subject_.preamble;
    const std::string name = script_word(callee.name);
    const bool is_of_project = !is_file(options_.subject) && callee.place.snapshot.empty();
    if (is_of_project) text += folder_statement(folder_, "");
    if (options_.canister_id) text += fmt::format("create {} {}\n", name, options_.canister_id->text());
    const std::string module = is_of_project ? options_.subject : path_from(folder_, options_.subject);
    text += fmt::format("install {} {}", name, script_word(module));
    if (options_.init_arguments) text += " " + script_values(decode_init(*callee.artifact, argument).values);
    text += '\n';
    return session_.names.canisters().at(callee.name).id;
  }

  void list_callers(const Variables& variables) {
    constexpr std::size_t kMostCallers = 8;
    constexpr std::size_t kFewestUsers = 2;
    Names& names = session_.names;
    for (const char* name : {"alice", "bob", "carol", "dave", "erin", "frank"}) {
      if (names.users.size() < kFewestUsers && !variables.find(name)) session_.user(name);
    }
    const auto add = [&](const Principal& id) {
      std::vector<Subject::Caller>& callers = subject_.callers;
      if (callers.size() == kMostCallers || std::ranges::count(callers, id, &Subject::Caller::id) != 0) return;
      callers.push_back({id, word_for(id, names)});
      subject_.principals.add(candid::Value::principal(id));
    };
    const auto installation = session_.installations.find(subject_.id);
    if (installation != session_.installations.end()) add(installation->second.sender);
    const std::optional<CanisterInfo> info = session_.subnet.find_canister(subject_.id);
    if (!info) throw Error("the management canister cannot be fuzzed");
    if (!info->controllers.empty()) add(info->controllers[0]);
    add(Principal::anonymous());
    add(session_.first_caller());
    for (const auto& [name, user] : names.users) add(user);
    for (const auto& [name, canister] : names.canisters())
      subject_.principals.add(candid::Value::principal(canister.id));
  }

  void find_init(const Callee& callee) {
    const auto installation = session_.installations.find(subject_.id);
    const bool is_known = installation != session_.installations.end() && !options_.init_arguments;
    Bytes bytes;
    if (callee.place.upgrade && !options_.init_arguments) {
      bytes = default_argument(callee.place, *callee.artifact, InstallMode::upgrade, "--init-arg");
    } else {
      bytes = is_known ? installation->second.arg : init_argument(options_, {"", callee.name}, *callee.artifact);
    }
    subject_.init = decode_init(*callee.artifact, bytes);
  }

  Subject& subject_;
  const Options& options_;
  Session session_;
  Script script_;
  /// What the preamble's next path is relative to.
  fs::path folder_;
};

void add_fuzzed_methods(Subject& subject) {
  const Artifact& artifact = *subject.artifact;
  for (const auto& [name, kind] : artifact.module.info().methods) {
    if (std::ranges::count(subject.options.invariants, name) != 0) continue;
    const std::optional<candid::Signature> signature = artifact.interface.method(name);
    if (!signature) {
      if (is_own_method(name)) warn(fmt::format("'{}' is not in the interface, so it is not fuzzed", name));
      continue;
    }
    Parameters parameters(signature->arguments);
    if (parameters.has_values()) {
      subject.methods.push_back({name, kind != Entry::update, std::move(parameters), signature->results});
    } else {
      warn(fmt::format("'{}' takes a type that has no value, or only huge ones, so it is not fuzzed", name));
    }
  }
  subject.fuzzed_methods = subject.methods.size();
  if (subject.methods.empty()) throw Error(fmt::format("'{}' has no method to fuzz", subject.name));
}

bool is_bool(const candid::Types& types) try {
  return types.size() == 1 && candid::parse("(true)", types).front().kind() == candid::Kind::boolean;
} catch (const candid::TextError&) {
  return false;
}

void add_invariant(Subject& subject, const std::string& name) try {
  const Artifact& artifact = *subject.artifact;
  artifact.expect_method(name);
  if (artifact.module.find_method(name)->kind == Entry::update) throw Error("it is an update, and must be a query");
  const std::optional<candid::Signature> signature = artifact.interface.method(name);
  if (!signature) throw Error("it is not in the interface");
  if (!signature->arguments.empty() || !(signature->results.empty() || is_bool(signature->results))) {
    throw Error(fmt::format("its type is {} -> {}, and must be () -> (bool) or () -> ()",
                            candid::to_text(signature->arguments), candid::to_text(signature->results)));
  }
  subject.methods.push_back({name, true, Parameters({}), signature->results});
} catch (const Error& error) {
  throw Error(fmt::format("--invariant {}: {}", name, error.what()));
}

}  // namespace

Subject::Subject(const Options& asked) {
  SavedState state(for_preparation(asked), StateFolder::Access::read);
  state.expect_to_exist();
  options = state.options();
  const Preparation preparation(*this, state);
  if (!artifact->interface.has_service()) {
    throw Error(fmt::format(
        "'{}' has no Candid interface to make calls from. Put its .did file beside it, or give --candid", name));
  }
  add_fuzzed_methods(*this);
  for (const std::string& invariant : options.invariants) add_invariant(*this, invariant);
}

std::shared_ptr<const EncodedArguments> Subject::encode(std::uint32_t method, candid::Values values) const try {
  Bytes bytes = candid::encode(values, methods[method].parameters.types());
  if (bytes.size() > kMostArgumentBytes) return nullptr;
  return std::make_shared<const EncodedArguments>(EncodedArguments{std::move(values), std::move(bytes)});
} catch (const Error&) {
  return nullptr;
}

}  // namespace tally::cli
