// The instances that one script makes, on one engine, and the "spectest" module that they may import.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "tests/vm/spec/script.hpp"
#include "vm/exec/instance.hpp"

namespace tally::test::spec {

class Store {
 public:
  explicit Store(Engine engine);

  /// Gives what went wrong, or an empty string.
  std::string perform(const Command& command);

 private:
  struct Result {
    vm::Trap trap = vm::Trap::none;
    std::vector<vm::Value> values{};
  };

  [[nodiscard]] std::shared_ptr<const vm::Code> compile(const Command& command) const;
  vm::Instance& link(const std::shared_ptr<const vm::Code>& code);
  static vm::Trap start(vm::Instance& instance);
  static Result invoke(vm::Instance& instance, u32 function, const std::vector<Literal>& arguments);
  Result act(const Command& command);
  static std::string check_trap(const Command& command, vm::Trap trap);
  static std::string check_results(const Command& command, const Result& result);

  Engine engine_;
  /// Even one that failed to start may have left its functions in another's table.
  std::deque<vm::Instance> instances_;
  std::map<std::string, vm::Instance*> named_;
  std::map<std::string, vm::Instance*, std::less<>> registered_;
};

}  // namespace tally::test::spec
