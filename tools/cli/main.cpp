// The command line's grammar.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "tally/profile.hpp"
#include "tools/cli/console/options.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/script/duration.hpp"
#include "tools/cli/session/users.hpp"
#include "tools/support/allocator.hpp"
#include "tools/support/profile_flags.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using CommandFunction = int (*)(const Options&);

constexpr int kMostThreads = 1024;

/// A number of seconds such as 2.5 or 2.5s, or a duration as scripts write it.
double parse_seconds(std::string_view text) {
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds, std::chars_format::fixed);
  const std::string_view unit(end, text.end());
  const bool is_in_seconds = error == std::errc{} && (unit.empty() || unit == "s");
  if (!is_in_seconds) seconds = static_cast<double>(parse_duration(text)) / kNanosecondsPerSecond;
  if (!std::isfinite(seconds) || seconds <= 0) throw Error("the time must be a number above zero, such as 20s");
  return seconds;
}

/// Declares one subcommand. Each function adds a group of flags that several commands share, and `->` reaches CLI11 for
/// the rest. --help lists the flags in the order in which they are added.
class Command {
 public:
  Command(CLI::App& app, Options& options, CommandFunction& chosen, CommandFunction run, const char* name,
          const char* job, const char* example)
      : app_(*app.add_subcommand(name, job)), options_(options) {
    app_.footer(fmt::format("Example:\n  tally {} {}", name, example));
    app_.callback([&chosen, run] { chosen = run; });
  }

  CLI::App* operator->() { return &app_; }

  Command& module() {
    app_.add_option("MODULE", options_.subject,
                    "A .wasm, .wasm.gz or .wat file, a snapshot's folder, or a canister of this dfx or icp-cli project")
        ->required();
    return *this;
  }
  Command& costs() {
    const std::string help =
        fmt::format("The prices that instructions are counted by; today's are {}", name_of(kDefaultCosts));
    return parsed("--costs", "ic-2025|ic-2026|unit", help.c_str(), [&o = options_](const std::string& name) {
      o.costs = costs_named(name);
      o.names_costs = true;
    });
  }
  Command& engine() {
    app_.add_flag("--json", options_.json, "Print JSON");
    app_.add_flag("--no-cache", options_.no_cache, "Compile afresh");
    return choice("--engine", options_.engine, {"jit", "interpreter", "reference"}, "What runs the code").costs();
  }
  Command& limit() {
    return parsed("--limit", "N", "Instructions for each execution", [&o = options_](const std::string& text) {
      o.limit = static_cast<std::uint64_t>(std::min<__uint128_t>(parse_whole_number(text), ~std::uint64_t{0}));
    });
  }
  Command& caller() {
    return parsed("--caller", "USER|PRINCIPAL", "Who calls, such as alice; anonymous by default",
                  [&o = options_](const std::string& text) {
                    if (is_user_name(text)) {
                      o.caller_name = text;
                      o.caller = user_named(text);
                    } else if (text != "anonymous") {
                      o.caller = Principal::from_text(text);
                    }
                  });
  }
  Command& lab_time() {
    return parsed("--time", "DURATION", "How long to measure at most; 20s by default",
                  [&o = options_](const std::string& text) { o.lab_seconds = parse_seconds(text); });
  }
  Command& metering() {
    app_.add_flag("--no-rollback", options_.no_rollback, "Keep no undo log, to measure its cost");
    return choice("--metering", options_.metering, {"register", "memory", "helper", "interface", "none"},
                  "Where the JIT keeps the counter");
  }
  Command& search_time(const char* help) {
    return parsed("--time", "DURATION", help,
                  [&o = options_](const std::string& text) { o.search_seconds = parse_seconds(text); });
  }
  template <typename Number>
  Command& number(const char* flag, const char* form, Number& value, std::uint64_t least, const char* help) {
    return parsed(flag, form, help, [&value, least](const std::string& text) {
      const __uint128_t number = parse_whole_number(text);
      if (number < least || number > ~std::uint64_t{0})
        throw Error(fmt::format("the number must be at least {}, and fit in 64 bits", least));
      value = static_cast<std::uint64_t>(number);
    });
  }
  Command& path(const char* flag, const char* form, std::string& value, const char* help) {
    return parsed(flag, form, help, [&value](const std::string& text) {
      if (text.empty()) throw Error("the name is empty");
      value = text;
    });
  }
  /// The flags that decide what a subnet's messages give.
  Command& rules() {
    engine().limit();
    choice("--counter-1", options_.counter_1, {"call-context", "call-graph"}, "What counter 1 sums");
    app_.get_option("--counter-1")->each([&o = options_](const std::string&) { o.names_counter_1 = true; });
    return caller();
  }
  Command& threads(const char* help) {
    app_.add_option("--threads", options_.threads, help)
        ->type_name("N")
        ->check(CLI::Range(1, kMostThreads).description(""))
        ->capture_default_str();
    return *this;
  }
  Command& subnet(const char* profile_flags) {
    rules();
    app_.add_flag("--trace", options_.trace, "Show the tree of messages with both counters, on standard error");
    threads("Workers that run different canisters' messages at once");
    app_.add_option("--slice", options_.slice, "Instructions that a message runs before others get a turn")
        ->type_name("N")
        ->check(CLI::Range(1.0, 1e18).description(""))
        ->capture_default_str();
    return profiles(profile_flags);
  }
  Command& profiles(const char* profile_flags) {
    app_.add_option(profile_flags, options_.profile_files,
                    "Write a profile: .html, .svg, .folded, .pb.gz, or .lcov for coverage; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false)
        ->each([](const std::string& path) { profile_format(path); });
    support::add_profile_flags(app_, options_.by_function, options_.profile_options);
    return *this;
  }
  Command& tables(const char* help) {
    number("--top", "N", options_.top, 0, help);
    app_.add_flag("--full", options_.full_tables, "Print all tables, with library code apart and with whole names");
    return *this;
  }
  /// For --help, which lists the commands that run canisters first.
  Command& of_the_vm() {
    app_.group("The VM's own commands");
    return *this;
  }
  Command& state(const char* help) {
    return parsed("--state", "DIR", help, [&o = options_](const std::string& folder) {
      if (folder.empty()) throw Error("the folder's name is empty");
      o.state = folder;
    });
  }
  Command& saved_state(const char* help) {
    state(help);
    app_.add_flag("--no-save", options_.no_save, "Leave the folder of --state as it is")->needs("--state");
    return *this;
  }

  Command& method() {
    module();
    app_.add_option("METHOD", options_.target, "An update, query or composite query")->required();
    CLI::Option* text = app_.add_option("ARGS", options_.arguments, "Candid text")->capture_default_str();
    CLI::Option* hex = app_.add_option("--arg-hex", options_.argument_hex, "Raw bytes in place of ARGS")
                           ->type_name("HEX")
                           ->excludes(text);
    app_.add_option("--arg-text", options_.argument_text, "Plain text, such as JSON, in place of ARGS")
        ->type_name("TEXT")
        ->excludes(text, hex);
    return installation();
  }
  Command& installation() {
    app_.add_option("--init-arg", options_.init_arguments, "Candid text for canister_init")->type_name("ARGS");
    app_.add_option("--candid", options_.candid, "The canister's interface")->type_name("FILE");
    return canister_id("The id that the new canister gets");
  }
  /// For a command that can run a test suite instead. Its positional arguments are then not needed.
  void or_suite(const char* example) {
    app_.footer(fmt::format("{}\n\nAfter --, a command whose PocketIC or network is to be tally:\n  tally {} {}",
                            app_.get_footer(), app_.get_name(), example));
    if (options_.command.empty()) return;
    for (CLI::Option* option : app_.get_options()) option->required(false);
  }
  Command& canister_id(const char* help) {
    return parsed("--canister-id", "PRINCIPAL", help,
                  [&o = options_](const std::string& text) { o.canister_id = Principal::from_text(text); });
  }

 private:
  template <typename Parse>
  Command& parsed(const char* flag, const std::string& form, const char* help, const Parse& parse) {
    app_.add_option_function<std::string>(
            flag,
            [flag, parse](const std::string& text) {
              try {
                parse(text);
              } catch (const Error& error) {
                throw CLI::ValidationError(flag, error.what());
              }
            },
            help)
        ->type_name(form);
    return *this;
  }
  /// The names are in the order of the enumerators.
  template <typename Enum>
  Command& choice(const char* flag, Enum& value, const std::vector<std::string>& names, const char* help) {
    const std::string form = fmt::format("{}", fmt::join(names, "|"));
    return parsed(flag, form, help, [&value, names, form](const std::string& name) {
      const auto found = std::ranges::find(names, name);
      if (found == names.end()) throw Error(fmt::format("'{}' is not one of {}", name, form));
      value = static_cast<Enum>(found - names.begin());
    });
  }

  CLI::App& app_;
  Options& options_;
};

void add_run_flags(Command script, Options& options) {
  script.saved_state("Load the subnet from this folder, and save it there");
  script.subnet("--profile");
  script->add_option("SCRIPT", options.subject, "A file; by default, or as -, standard input");
  script->preparse_callback([&](std::size_t) { options.subject = "-"; });
  script.tables("Rows in each table, of the profile statements or else of the whole script");
  script->add_option("--order", options.order, "Run the messages in an order that tally explore has found")
      ->type_name("TOKEN");
}

void add_profile_command_flags(Command profile, Options& options) {
  profile.method()
      .state("Load the subnet from this folder, and leave that as it is. MODULE may then be a canister's name or id")
      .subnet("-o,--output,--profile")
      .tables("Rows in each table; by default as many as fit one screen");
  profile->add_option("--against", options.against, "Make the same call on this module too, and say what changed")
      ->type_name("OLD_MODULE")
      ->each([](const std::string& module) {
        if (module.empty()) throw Error("--against: the module's name is empty");
      });
  profile->preparse_callback([&](std::size_t) { options.profile = true; });
  profile.or_suite("-o suite.html -- npm test");
}

void add_bench_flags(Command bench, Options& options) {
  bench
      .state("Start from the subnet in this folder, and leave that as it is. Its canisters are upgraded, not installed")
      .canister_id("With --state, the canister that a canbench project's module is put onto")
      .subnet("--profile");
  bench->get_option("--costs")->description(
      "The prices that instructions are counted by; by default those of the saved results");
  bench->add_option("FILTER", options.subject, "Take only the benchmarks whose names contain this");
  bench.path("--results", "FILE", options.results,
             "Where the saved results are; for a suite, suite_results.yml by default");
  bench->add_flag("--persist", options.persist, "Save the results as the new baseline");
  bench
      ->add_option("--script", options.script,
                   "Take the bench statements of this script, not canbench.yml or bench.tally")
      ->type_name("FILE");
  bench->add_option("--noise-threshold", options.noise_threshold, "A smaller change, in percent, is noise")
      ->type_name("PERCENT")
      ->check(CLI::NonNegativeNumber.description(""))
      ->each([](const std::string& text) {
        // No change is greater than NaN, so every regression would pass.
        if (std::isnan(std::strtod(text.c_str(), nullptr)))
          throw Error("--noise-threshold: the percentage is not a number");
      })
      ->capture_default_str();
  bench->add_option("--format", options.format, "Of the report")
      ->check(CLI::IsMember({"text", "markdown", "csv", "json"}))
      ->capture_default_str();
  bench.or_suite("--persist -- cargo test");
}

void add_explore_flags(Command explore, Options& options) {
  explore->add_option("SCRIPT", options.subject, "A file, or - for standard input")->required();
  explore->add_flag("--faults", options.with_faults, "Also reject calls between canisters, and let them time out");
  explore->add_flag("--allow-partial", options.allows_partial, "Exit with 0, not 3, if time or memory runs out first");
  explore.search_time("How long to search at most; 30s by default")
      .number("--memory", "MIB", options.memory_mebibytes, 1, "What the search may take at most; 2048 by default")
      .state("Start from the subnet in this folder, and leave that as it is")
      .rules();
}

void add_fuzz_flags(Command fuzz, Options& options) {
  fuzz.module();
  fuzz->add_option("--invariant", options.invariants, "A query that must never answer false or trap; may be repeated")
      ->type_name("QUERY")
      ->allow_extra_args(false);
  fuzz->add_option("--allow", options.allowed_traps, "A trap that says this is intended; may be repeated")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  fuzz->add_flag("--upgrades", options.with_upgrades, "Also upgrade the canister to its own module");
  fuzz.path("-o,--output", "FILE", options.output, "Write the first finding here as a script, and others beside it")
      .search_time("How long to search; 30s by default, or without a limit under --runs")
      .number("--runs", "N", options.runs, 1, "How many sequences of calls to try")
      .number("--seed", "N", options.seed, 0, "With --runs, a seed always gives the same result; random by default")
      .path("--setup", "SCRIPT", options.setup, "Start from where this script ends")
      .state("Start from the subnet in this folder, and leave that as it is")
      .path("--corpus", "DIR", options.corpus, "Keep the sequences that reach new code here, and start from them")
      .installation()
      .rules()
      .profiles("--profile")
      .threads("Sequences that run at once");
}

/// Parsing then fills in `options`, and sets `chosen` to the command that was named.
void add_commands(CLI::App& app, Options& options, CommandFunction& chosen) {
  const auto command = [&](auto... details) { return Command(app, options, chosen, details...); };

  command(call_command, "call", "Install a module on a fresh subnet, call a method and print the reply",
          "store.wasm put '(\"x\", 7)' --trace")
      .method()
      .saved_state("Load the subnet from this folder, and save it there. MODULE may then be a canister's name or id")
      .subnet("--profile");
  add_run_flags(command(run_command, "run", "Run a script of installations, calls, upgrades and time, or a prompt",
                        "scenario.tally --profile scenario.html"),
                options);
  add_profile_command_flags(command(call_command, "profile", "As call, then say where the instructions went",
                                    "store.wasm fill '(1000)' -o fill.html"),
                            options);
  add_explore_flags(command(explore_command, "explore", "Run a script in every order that the network allows",
                            "withdrawals.tally --faults"),
                    options);
  add_fuzz_flags(command(fuzz_command, "fuzz", "Look for calls that trap or break an invariant",
                         "bank.wasm --invariant is_solvent -o bug.tally"),
                 options);

  Command state = command(state_command, "state", "List what a state folder holds", ".tally --verify");
  state->add_option("DIR", options.state, "A folder that --state or the server has saved")->required();
  state->add_flag("--verify", options.verify, "Read and check every page");
  state->add_flag("--json", options.json, "Print JSON");

  add_bench_flags(command(bench_command, "bench", "Run a project's benchmarks, and compare with its saved results",
                          "insert --noise-threshold 1"),
                  options);

  Command lab = command(lab_command, "lab", "Time a message under each metering mode and the interpreter",
                        "store.wasm fill '(1000)' --time 1m");
  lab.of_the_vm().method().costs().limit().caller().lab_time();
  lab->add_flag("--json", options.json, "Print JSON");
  lab->add_flag("--reference", options.with_reference, "Time the reference engine too");

  Command invoke = command(invoke_command, "invoke", "Call an export of a plain Wasm module that has no imports",
                           "fib.wasm fib 30 --metering memory");
  invoke.of_the_vm().module().engine().limit().metering();
  invoke->add_option("FUNCTION", options.target, "An export")->required();
  invoke->add_option("NUMBER", options.numbers, "Its arguments");
  command(inspect_command, "inspect", "Validate and compile; list methods, imports, metadata and sizes",
          "store.wasm.gz")
      .module()
      .engine();
  command(disasm_command, "disasm", "Show the x86-64 code beside its Wasm, with each charge marked", "fib.wat fib")
      .of_the_vm()
      .module()
      .costs()
      .metering()
      ->add_option("FUNCTION", options.target, "A name, export, method or index; all by default");
  command(instrument_command, "instrument", "Write the module with a counter injected into it, as a replica does",
          "fib.wasm counted.wasm")
      .of_the_vm()
      .module()
      .costs()
      ->add_option("OUT", options.target, "The file to write")
      ->required();
}

void check_profile_flags(const CLI::App& command, const Options& options) {
  for (const std::string& path : options.profile_files) {
    support::check_profile_flags(path, options.by_function);
    expect_writable(path);
  }
  const auto warn_if_given = [&](const char* flag, const char* missing) {
    const CLI::Option* option = command.get_option_no_throw(flag);
    if (option != nullptr && !option->empty()) warn(fmt::format("{} has no effect without {}", flag, missing));
  };
  const auto writes = [&](ProfileFormat format) {
    return std::ranges::count(options.profile_files, format, profile_format) != 0;
  };
  if (!writes(ProfileFormat::html)) {
    warn_if_given("--no-source", "a profile that ends in .html");
    if (!writes(ProfileFormat::lcov)) warn_if_given("--source-root", "a profile that ends in .html or .lcov");
  }
  // A script can ask for a profile itself.
  if (!options.code().profile && command.get_name() != "run") {
    for (const char* flag : {"--by-function", "--innermost-lines"}) warn_if_given(flag, "--profile");
  }
}

/// The suite's clients set their own subnets up, so the flags for that could only be ignored.
void refuse_flags_of_a_subnet(const CLI::App& command) {
  constexpr std::array<std::string_view, 14> kOfSuites{
      "--costs",       "--json", "--output", "--profile", "--by-function", "--innermost-lines", "--no-source",
      "--source-root", "--top",  "--full",   "--persist", "--results",     "--format",          "--noise-threshold"};
  for (const CLI::Option* option : command.get_options()) {
    if (!option->empty() && option->nonpositional() && std::ranges::count(kOfSuites, option->get_name()) == 0)
      throw Error(fmt::format("{} does not go with a command after --", option->get_name()));
  }
}

/// With `takes_suite`, what follows -- is a test suite's command. Otherwise it is arguments that may begin with a dash.
int run(int argc, char** argv, bool takes_suite) {
  Options options;
  char** const dashes = takes_suite ? std::find(argv, argv + argc, std::string_view("--")) : argv + argc;
  if (dashes != argv + argc) {
    options.command.assign(dashes + 1, argv + argc);
    if (options.command.empty()) throw Error("no command follows --");
  }
  CommandFunction chosen = nullptr;
  CLI::App app("Runs Internet Computer canisters, and counts their instructions exactly as a replica does.", "tally");
  app.set_version_flag("--version", "tally " TALLY_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Example:\n  tally call counters.wasm for_update --trace\n\n"
      "Exit status:\n  0    success\n  1    a reject, a trap, a failed expect, a regression, or a finding of explore "
      "or fuzz\n"
      "  2    unusable input or usage\n  3    explore or fuzz found nothing, but its search was partial\n  130  "
      "interrupted");
  add_commands(app, options, chosen);

  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& success) {
    const int status = app.exit(success);
    expect_output_written();
    return status;
  } catch (const CLI::ParseError& error) {
    throw Error(fmt::format("{}\nTry 'tally {}--help'.", error.what(),
                            app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " "));
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  if (options.json && options.format != "text" && options.format != "json")
    throw Error(fmt::format("--json and --format {} ask for different reports", options.format));
  if (!options.command.empty()) {
    if (options.profile && !options.subject.empty()) return run(argc, argv, false);
    refuse_flags_of_a_subnet(*app.get_subcommands().at(0));
    chosen = options.profile ? suite_profile_command : suite_bench_command;
  }
  check_profile_flags(*app.get_subcommands().at(0), options);
  if (usable_engine(options.engine) != options.engine) {
    fmt::print(stderr, "note: this processor lacks AVX2 or BMI2, so the interpreter runs in place of the JIT\n");
  }
  support::reuse_large_buffers();
  const AttachedThread attached;
  const int status = chosen(options);
  expect_output_written();
  return status;
}

}  // namespace
}  // namespace tally::cli

int main(int argc, char** argv) try {
  const std::string_view command = argc > 1 ? argv[1] : "";
  return tally::cli::run(argc, argv, command == "profile" || command == "bench");
} catch (const tally::Cancelled&) {
  std::fputs("interrupted\n", stderr);
  return tally::cli::kInterrupted;
} catch (const std::bad_alloc&) {
  std::fputs("error: out of memory\n", stderr);
  return tally::cli::kBadInput;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", tally::printable(error.what(), "\n").c_str());
  return tally::cli::kBadInput;
}
