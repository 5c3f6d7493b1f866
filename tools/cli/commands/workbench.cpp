// tally invoke, tally disasm and tally instrument: the commands for plain Wasm, which need no subnet.
#include <fmt/core.h>

#include "tally/workbench.hpp"
#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/options.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/project/locate.hpp"
#include "tools/support/trace.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

template <typename Use>
auto with_source(const Options& options, Use use) {
  const std::string path = locate(options.subject).path;
  const std::string source = read_file(path);
  try {
    return use(bytes_of(source),
               workbench::Options{options.engine, options.costs, options.metering, !options.no_rollback,
                                  options.limit.value_or(InstructionLimits{}.install)});
  } catch (const Error& error) {
    throw Error(path + ": " + error.what());
  }
}

}  // namespace

int invoke_command(const Options& options) {
  const workbench::Invoked invoked = with_source(options, [&](ByteView source, const workbench::Options& how) {
    return workbench::invoke(source, options.target, options.numbers, how);
  });
  if (invoked.trap) fmt::print(stderr, "trap: {}\n{}", *invoked.trap, support::backtrace_text(invoked.backtrace));
  if (options.json) {
    print_json(
        {{invoked.trap ? "trap" : "results", invoked.trap ? json::Value(*invoked.trap) : json::Value(invoked.results)},
         {"instructions", invoked.instructions},
         {"costs", name_of(options.costs)},
         {"compile_s", invoked.compile_seconds},
         {"run_s", invoked.run_seconds}});
  } else {
    for (const std::string& result : invoked.results) fmt::print("{}\n", result);
    flush_output();
    if (options.metering != Metering::none)
      fmt::print(stderr, "{} instructions ({})\n", with_separators(invoked.instructions), name_of(options.costs));
  }
  return invoked.trap ? kFailure : kSuccess;
}

int disasm_command(const Options& options) {
  const std::string listing = with_source(options, [&](ByteView source, const workbench::Options& how) {
    return workbench::disassemble(source, options.target, how);
  });
  fmt::print("; prices of {}\n{}", name_of(options.costs), printable(listing, "\n"));
  return kSuccess;
}

int instrument_command(const Options& options) {
  const Bytes module = with_source(
      options, [](ByteView source, const workbench::Options& how) { return workbench::instrument(source, how.costs); });
  const HeldSignals held;
  write_file(options.target, text_of(module));
  return kSuccess;
}

}  // namespace tally::cli
