#include "jit/entry/translation.hpp"

#include <algorithm>

namespace tally::jit {

Translation::Translation(const vm::Module& module, const vm::CodeOptions& options, bool with_notes)
    : functions(module.functions.size()) {
  if (options.profile && options.metering != Metering::in_register)
    throw Error("a profile needs the counter in its register");
  const vm::Section* section = module.find_section(vm::SectionId::code);
  Assembler assembler(section != nullptr ? section->contents.size() : 0);
  const Stubs stubs = emit_stubs(assembler, options.metering);
  std::vector<Label> entries(functions.size());
  for (Label& entry : entries) entry = assembler.label();
  const auto cold_position = [&] {
    const Assembler::Cold cold(assembler);
    return assembler.position();
  };

  Compiler compiler(module, options, assembler, stubs, entries);
  vm::BodyDecoder decoder(module, *options.costs, options.rules);
  for (u32 index = 0; index < functions.size(); ++index) {
    Function& function = functions[index];
    function.cold_start = cold_position();
    if (index < module.imported_functions) {
      compiler.compile_import(index);
      function.frame_bytes = import_frame_bytes(module.type_of(index));
    } else {
      const vm::Body& body = decoder.decode(index);
      compiler.compile(body, with_notes ? &function.notes : nullptr);
      function.frame_bytes = body.frame_bytes();
    }
    function.entry = assembler.position_of(entries[index]);
    function.end = assembler.position();
    function.cold_end = cold_position();
  }

  enter = assembler.position_of(stubs.enter);
  finish = assembler.position_of(stubs.finish);
  memory_fault = assembler.position_of(stubs.of(vm::Trap::memory_out_of_bounds));
  for (const auto& [label, name] : stubs.names) stub_names.emplace_back(assembler.position_of(label), name);
  code = assembler.link();
  sites.reserve(compiler.sites[0].size() + compiler.sites[1].size());
  sites.assign(compiler.sites[0].begin(), compiler.sites[0].end());
  for (Site& site : compiler.sites[1]) site.position = code.offset_of(site.position);
  sites.insert(sites.end(), compiler.sites[1].begin(), compiler.sites[1].end());
}

const Site* Translation::site_before(const u8* after) const {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(after) - reinterpret_cast<std::uintptr_t>(code.mapping.data());
  if (offset > code.section_starts[static_cast<u8>(Section::data)]) return nullptr;
  const auto next = std::ranges::lower_bound(sites, offset, {}, &Site::position);
  return next == sites.begin() ? nullptr : &next[-1];
}

}  // namespace tally::jit
