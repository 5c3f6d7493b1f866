#include "runtime/code/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "abi/ic0/module_rules.hpp"
#include "runtime/code/engines.hpp"
#include "runtime/debug/debug_file.hpp"
#include "runtime/debug/demangle.hpp"
#include "runtime/debug/source_map.hpp"
#include "tally/record.hpp"
#include "vm/body/validation.hpp"
#include "vm/module/source.hpp"

namespace tally::runtime {

Source Source::of(ByteView given, const Hash& hash) {
  if (vm::is_binary(given)) return {hash};
  return {hash, std::make_shared<const Bytes>(given.begin(), given.end())};
}

Program::Program(Bytes binary, Source given, const CodeOptions& wanted, abi::SystemApi system_api)
    : options(wanted), source(std::move(given)), api(system_api) {
  build(std::move(binary), {.costs = options.costs, .profile = options.profile});
}

Program::Program(ByteView given, Engine engine, const vm::CompileOptions& experiment, bool lift_method_limits)
    : options{.engine = engine,
              .costs = costs_named(experiment.costs->name),
              .profile = experiment.profile,
              .cache = false,
              .lift_method_limits = lift_method_limits},
      source(Source::of(given, sha256(given))),
      api(abi::system_api()),
      is_experiment(true) {
  build(vm::to_binary(given), experiment);
}

Module Program::without_code(const Module& module) {
  struct NoCode final : vm::Code {
    explicit NoCode(const Program& real) : Code(real.module_, real.code->options()) {}
    [[nodiscard]] std::size_t size_in_bytes() const override { return 0; }
    [[nodiscard]] const void* entry(u32 /*function*/) const override { std::abort(); }
    vm::Status start(vm::Execution& /*execution*/, u32 /*function*/) const noexcept override { std::abort(); }
    vm::Status resume(vm::Execution& /*execution*/) const noexcept override { std::abort(); }
  };
  const Program& real = *of(module);
  const std::shared_ptr<Program> copy(new Program);
  copy->options = real.options;
  copy->source = real.source;
  copy->code = std::make_shared<const NoCode>(real);
  copy->module_ = real.module_;
  copy->info = real.info;
  copy->layout = real.layout;
  copy->export_names_ = real.export_names_;
  copy->add_folders_of(real);
  return as_module(copy);
}

void Program::build(Bytes binary, vm::CompileOptions code_options) {
  code_options.rules = &abi::body_rules();
  options.engine = usable_engine(options.engine);
  const auto start = std::chrono::steady_clock::now();
  module_ = vm::decode_module(std::move(binary));
  abi::check_module(module(), method_limits());
  if (options.profile || options.measures_collection) {
    std::call_once(language_found_, [&] { language_ = Language::of(module_); });
    if (options.profile) {
      watch_all(code_options);
    } else if (std::optional<vm::Watched> watched = language_->watched_for_collection()) {
      code_options.profile = true;
      code_options.watched = std::move(*watched);
    }
  }
  code = compile(options.engine, module_, code_options);
  if (options.compile_all) code->compile_all();
  info.compile_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  instructions = code->instructions() ? *code->instructions() : vm::validate_functions(module(), nullptr);
  index_module();
  list_saved_globals();
}

void Program::watch_all(vm::CompileOptions& code_options) {
  const vm::Module& wasm = module();
  vm::Watched& watched = code_options.watched = language_->watched_in_profile();
  layout = LinkedLayout(wasm);
  if (watched.evaluator) {
    code_options.tracking = vm::Tracking::barriers;
    return;
  }
  const bool allocates = watched.allocations.function || watched.allocations.pointer;
  code_options.counts_segments |=
      options.profile_lines && (SourceMap::has_lines(wasm) || names_debug_file(wasm) || allocates);
  // A separate file of debug information is not found until later, and may change whose a function is.
  if (code_options.counts_segments && !names_debug_file(wasm)) language_->describe_functions(*this, watched);
}

void Program::list_saved_globals() {
  const vm::Module& wasm = module();
  std::vector<bool> is_exported(wasm.globals.size());
  for (const vm::Export& item : wasm.exports) {
    if (item.kind != vm::ExternKind::global) continue;
    saved_globals.push_back(item.index);
    is_exported[item.index] = true;
  }
  for (u32 index = 0; index < wasm.globals.size(); ++index) {
    if (wasm.globals[index].type.is_mutable && !is_exported[index]) saved_globals.push_back(index);
  }
}

void Program::index_module() {
  const vm::Module& wasm = module();
  fees = abi::fees_of(code->costs());
  system_entries_[static_cast<u8>(Entry::start)] = wasm.start;
  for (const vm::Export& item : wasm.exports) {
    if (item.kind != vm::ExternKind::function) continue;
    export_names_.emplace(item.index, item.name);
    const std::optional<abi::EntryPoint> point = abi::parse_entry_point(item.name);
    if (!point) continue;
    if (item.name.find(' ') != std::string_view::npos) {
      methods_.emplace(point->method, Export{point->entry, item.index});
      if (point->entry == Entry::composite_query) has_composite_query = true;
      info.methods.push_back({std::string(point->method), point->entry});
    } else {
      system_entries_[static_cast<u8>(point->entry)] = item.index;
      info.system_entries.push_back(point->entry);
    }
  }
  for (const vm::Import& import : wasm.imports) {
    if (import.kind == vm::ExternKind::function)
      info.imports.push_back(fmt::format("{}.{}", import.module, import.name));
  }
  for (const vm::Section& section : wasm.sections) {
    if (section.id == vm::SectionId::code) info.code_section_bytes = section.contents.size();
    if (const std::optional<abi::MetadataName> name = abi::parse_metadata_name(section.name)) {
      // One more byte says whether it is public.
      metadata_bytes += name->name.size() + section.contents.size() + 1;
      info.metadata.push_back(
          {std::string(name->name), name->is_public, {section.contents.begin(), section.contents.end()}});
    }
  }
  info.warnings = abi::module_warnings(wasm);
  info.name = wasm.name;
  info.wasm64 = wasm.is64();
  info.functions = wasm.functions.size() - wasm.imported_functions;
  info.module_bytes = wasm.bytes.size();
  info.initial_memory_bytes = wasm.memory ? wasm.memory->minimum * vm::kPageBytes : 0;
}

const Language& Program::language() const {
  std::call_once(language_found_, [this] { language_ = Language::of(module_); });
  return *language_;
}

std::string Program::function_name(u32 function) const {
  if (vm::Evaluator::is_evaluated(function) && code->options().watched.evaluator)
    return language().plain_name(*this, function);
  if (function == CallNode::kHeapPages) return "[heap pages]";
  if (function == CallNode::kStablePages) return "[stable pages]";
  if (function < info.imports.size()) return info.imports[function];
  if (function >= module().functions.size()) throw Error(fmt::format("the module has no function {}", function));
  if (const std::string_view name = module().functions[function].name; !name.empty()) {
    const std::lock_guard lock(demangled_mutex_);
    const auto found = demangled_.find(function);
    if (found != demangled_.end()) return found->second;
    return demangled_.emplace(function, demangle(std::string(name))).first->second;
  }
  const auto exported = export_names_.find(function);
  return exported != export_names_.end() ? std::string(exported->second) : fmt::format("func[{}]", function);
}

const SourceMap* Program::source_map(const std::string& root) const {
  const std::lock_guard lock(debug_mutex_);
  if (source_map_ || !roots_tried_.insert(root).second) return source_map_.get();
  if (names_debug_file(module())) {
    try {
      const std::vector folders(folders_.begin(), folders_.end());
      source_map_ = std::make_shared<const SourceMap>(module(), read_debug_file(module(), folders, root));
      why_no_debug_file_.clear();
    } catch (const Error& error) {
      why_no_debug_file_ = error.what();
    }
  }
  if (!source_map_ && SourceMap::has_lines(module())) source_map_ = std::make_shared<const SourceMap>(module());
  return source_map_.get();
}

std::string Program::why_no_debug_file() const {
  const std::lock_guard lock(debug_mutex_);
  return source_map_ ? "" : why_no_debug_file_;
}

void Program::add_folder(std::string folder) const {
  constexpr std::size_t kMostFolders = 16;
  const std::lock_guard lock(debug_mutex_);
  if (folders_.size() < kMostFolders && folders_.insert(std::move(folder)).second) roots_tried_.clear();
}

void Program::add_folders_of(const Program& other) const {
  std::unique_lock lock(other.debug_mutex_);
  const std::set<std::string> folders = other.folders_;
  lock.unlock();
  for (const std::string& folder : folders) add_folder(folder);
}

bool Program::persists_heap() const {
  return std::ranges::count(info.metadata, "enhanced-orthogonal-persistence", &Metadata::name) != 0;
}

}  // namespace tally::runtime
