// Has wast2json translate a script, and reads what it wrote.
#include "tests/vm/spec/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/shell.hpp"

namespace tally::test::spec {
namespace {

using Json = nlohmann::json;
using vm::ValType;

void read_lane(const std::string& text, u32 bytes, u32 lane, Literal& literal) {
  u64 bits = 0;
  u64 mask = ~u64{0};
  if (text.starts_with("nan:")) {
    bits = bytes == 4 ? vm::kCanonicalNan32 : vm::kCanonicalNan64;
    mask = text == "nan:arithmetic" ? bits : ~(u64{1} << (8 * bytes - 1));
  } else {
    bits = std::stoull(text);
  }
  std::memcpy(reinterpret_cast<u8*>(&literal.bits) + lane * bytes, &bits, bytes);
  std::memcpy(reinterpret_cast<u8*>(&literal.mask) + lane * bytes, &mask, bytes);
}

Literal read_literal(const Json& json) {
  Literal literal;
  const auto& type_name = json.at("type").get_ref<const std::string&>();
  for (const ValType type :
       {ValType::i32, ValType::i64, ValType::f32, ValType::f64, ValType::v128, ValType::funcref, ValType::externref}) {
    if (vm::name_of(type) == type_name) literal.type = type;
  }
  if (!json.contains("value")) return literal;
  const Json& value = json.at("value");
  // The upper half of a 32-bit value must be zero.
  literal.mask.low = ~u64{0};
  if (literal.type == ValType::v128) {
    for (u32 lane = 0; lane < value.size(); ++lane) read_lane(value.at(lane), 16 / value.size(), lane, literal);
  } else if (vm::is_reference(literal.type)) {
    literal.bits.low = value == "null" ? vm::kNullRef : std::stoull(value.get<std::string>()) + 1;
  } else {
    read_lane(value, type_name.ends_with("32") ? 4 : 8, 0, literal);
  }
  return literal;
}

std::vector<Literal> read_literals(const Json& parent, const char* key) {
  std::vector<Literal> literals;
  if (!parent.contains(key)) return literals;
  for (const Json& item : parent.at(key)) literals.push_back(read_literal(item));
  return literals;
}

Command read_command(const Json& json, const Scratch& folder) {
  Command command{.type = json.at("type"),
                  .line = json.at("line"),
                  .instance = json.value("name", ""),
                  .field = json.value("as", ""),
                  .expected = read_literals(json, "expected"),
                  .text = json.value("text", ""),
                  .is_about_text_format = json.value("module_type", "") == "text"};
  if (json.contains("filename")) command.module = read_bytes(folder.path(json.at("filename").get<std::string>()));
  if (json.contains("action")) {
    const Json& action = json.at("action");
    command.instance = action.value("module", "");
    command.field = action.at("field");
    command.arguments = read_literals(action, "args");
  }
  return command;
}

}  // namespace

bool can_read_scripts() {
  u32 minor = 0;
  u32 patch = 0;
  const ShellResult version = run_shell("wast2json --version");
  return std::sscanf(version.output.c_str(), "1.%u.%u", &minor, &patch) == 2 && (minor > 0 || patch >= 39);
}

std::vector<Command> read_script(const std::string& name) {
  Scratch folder;
  const char* features = name.starts_with("memory64/") ? "--enable-memory64" : "--enable-tail-call";
  const ShellResult result =
      run_shell(fmt::format("wast2json {} {} -o {}", features, shell_quoted(shared_path("wasm-spec/" + name)),
                            shell_quoted(folder.path("script.json"))));
  if (!result.succeeded) throw Error(result.output);
  const Json script = Json::parse(read_text(folder.path("script.json")));
  std::vector<Command> commands;
  for (const Json& json : script.at("commands")) commands.push_back(read_command(json, folder));
  return commands;
}

std::vector<std::string> script_names() {
  const std::filesystem::path suite = shared_path("wasm-spec");
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(suite)) {
    if (entry.path().extension() == ".wast") names.push_back(entry.path().lexically_relative(suite));
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace tally::test::spec
