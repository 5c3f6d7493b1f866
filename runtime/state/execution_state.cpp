#include "runtime/state/execution_state.hpp"

namespace tally::runtime {

ExecutionState::ExecutionState(std::shared_ptr<const Program> code) : program(std::move(code)) {
  const vm::Module& module = program->module();
  std::vector<vm::Extern> imports;
  imports.reserve(module.imports.size());
  for (const vm::Import& import : module.imports) {
    if (import.kind == vm::ExternKind::memory) {
      memory_ = std::make_unique<vm::Memory>(*module.memory, program->code->options().rollback);
      imports.emplace_back(memory_.get());
    } else if (import.kind == vm::ExternKind::table) {
      table_ = std::make_unique<vm::Table>(module.tables[import.index], nullptr);
      imports.emplace_back(table_.get());
    } else {
      imports.emplace_back(abi::find_function(program->api, import.name)->trampoline);
    }
  }
  instance_ = std::make_unique<vm::Instance>(program->code, imports);
  if (const vm::Trap trap = instance_->initialize(); trap != vm::Trap::none) {
    throw Error("a segment of the module does not fit: " + std::string(describe(trap)));
  }
}

ExecutionState::ExecutionState(const Image& image, std::shared_ptr<const Program> code)
    : ExecutionState(std::move(code)) {
  instance_->restore(image.instance);
  stable = image.stable;
}

void ExecutionState::commit() {
  instance_->commit();
  stable.commit();
}

void ExecutionState::roll_back() {
  instance_->roll_back();
  stable.roll_back();
}

void ExecutionState::swap(Patch& patch) {
  instance_->swap(patch.instance);
  stable.swap(patch.stable);
}

}  // namespace tally::runtime
