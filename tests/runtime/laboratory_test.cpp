#include <doctest/doctest.h>

#include "runtime/code/program.hpp"
#include "tally/subnet.hpp"

namespace tally {
namespace {

TEST_CASE("a subnet installs an experiment as it was compiled, and the cache never sees it") {
  const AttachedThread attached;
  constexpr std::string_view kText = R"((module (import "ic0" "msg_reply" (func $reply))
      (func (export "canister_update go") (drop (i32.const 1)) (call $reply))))";
  const CodeCacheStatistics before = code_cache_statistics();
  const auto instructions = [&](Metering metering) {
    const Module module = runtime::Program::as_module(std::make_shared<const runtime::Program>(
        bytes_of(kText), kDefaultEngine, vm::CompileOptions{.metering = metering}));
    Subnet subnet({.code = {.engine = Engine::reference}});
    return subnet.update({subnet.deploy(module), "go"}).instructions;
  };

  CHECK(instructions(Metering::none) < instructions(Metering::in_memory));
  CHECK(code_cache_statistics().misses == before.misses);
  CHECK(code_cache_statistics().hits == before.hits);
}

}  // namespace
}  // namespace tally
