// Reads .did files, with their imports.
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "abi/candid/limits.hpp"
#include "abi/candid/spelling.hpp"
#include "abi/candid/type_parser.hpp"

namespace tally::candid {

struct Declaration {
  const TypeNode* service = nullptr;
  std::optional<TypeList> init;
};

namespace {

Error unreadable(const std::string& path) {
  return Error{fmt::format("cannot read {}: {}", path, std::strerror(errno))};
}

std::string real_path(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr), std::free);
  if (!real) throw unreadable(path);
  return real.get();
}

/// Reads one file and those that it imports into one scope. Each is read once, however often it is imported.
class Loader {
 public:
  explicit Loader(Scope& scope) : scope_(scope) {}

  Declaration from_text(Source source) {
    File file;
    parse(file, source, false);
    return finish(file);
  }

  Declaration from_path(const std::string& path) { return finish(open(path)); }

 private:
  struct File {
    std::string path;
    std::string text;
    Declaration declared;
    std::vector<std::pair<const File*, std::size_t>> imported_services;
  };

  const File& open(const std::string& path) {
    // A pipe has no real path, and cannot be imported a second time either.
    const auto [entry, is_new] =
        files_.try_emplace(files_.empty() && path.starts_with("/dev/") ? path : real_path(path));
    File& file = entry->second;
    if (!is_new) return file;
    if (files_.size() > limits::kImportedFiles + 1) {
      throw Error(fmt::format("an interface may import at most {} files", limits::kImportedFiles));
    }
    file.path = path;
    file.text = read(path);
    parse(file, {file.path, file.text}, true);
    return file;
  }

  std::string read(const std::string& path) {
    const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!stream) throw unreadable(path);
    std::string text;
    char block[4096];
    while (const std::size_t count = std::fread(block, 1, sizeof block, stream.get())) {
      text.append(block, count);
      count_bytes(count, path);
    }
    if (std::ferror(stream.get()) != 0) throw unreadable(path);
    return text;
  }

  void count_bytes(std::size_t count, std::string_view name) {
    bytes_ += count;
    if (bytes_ > limits::kInterfaceBytes) {
      throw Error(fmt::format("{}: an interface may take at most {} bytes", name, limits::kInterfaceBytes));
    }
  }

  void parse(File& file, Source source, bool is_file) {
    if (!is_file) count_bytes(source.text.size(), source.name);
    Lexer in(source);
    TypeParser types(in, scope_);
    for (;;) {
      if (in.peek().is("import")) {
        if (!is_file) source.fail(in.peek().offset, "only an interface that is read from a file may import");
        parse_import(file, in);
      } else if (!types.definition()) {
        break;
      }
    }
    if (in.peek().kind == Token::Kind::end) return;
    if (!in.accept("service")) in.unexpected("`type`, `import` or `service`");
    if (in.peek().kind == Token::Kind::word) in.next();
    in.expect(":");
    if (in.peek().is("(")) {
      file.declared.init = types.list();
      in.expect("->");
    }
    file.declared.service = types.service();
    in.accept(";");
    in.expect_end();
  }

  void parse_import(File& file, Lexer& in) {
    in.next();
    const bool with_service = in.accept("service");
    const std::size_t offset = in.peek().offset;
    const std::string target = in.text();
    in.accept(";");
    const std::string folder = target.starts_with('/') ? "" : file.path.substr(0, file.path.rfind('/') + 1);
    try {
      const File& imported = open(folder + target);
      if (with_service) file.imported_services.emplace_back(&imported, offset);
    } catch (const TextError&) {
      throw;
    } catch (const Error& error) {
      in.source().fail(offset, error.what());
    }
  }

  /// Adds the methods of imported services to the file's own.
  Declaration finish(const File& main) {
    scope_.resolve();
    if (main.imported_services.empty()) return main.declared;

    std::vector<const File*> joined{&main};
    std::vector<Member> methods;
    for (std::size_t i = 0; i < joined.size(); ++i) {
      const File& file = *joined[i];
      if (const TypeNode* own = file.declared.service)
        methods.insert(methods.end(), own->members.begin(), own->members.end());
      for (const auto& [imported, offset] : file.imported_services) {
        const Source source{file.path, file.text};
        if (imported->declared.init) source.fail(offset, "a service that takes arguments cannot be imported");
        if (imported->declared.service == nullptr && imported->imported_services.empty()) {
          source.fail(offset, "the imported file has no service");
        }
        if (std::find(joined.begin(), joined.end(), imported) == joined.end()) joined.push_back(imported);
      }
    }
    if (const Member* repeated = sort_by_name(methods)) {
      Source{main.path, main.text}.fail(
          main.imported_services.front().second,
          fmt::format("two services have a method {}", clipped(spelled(repeated->label))));
    }
    TypeStore& store = scope_.store();
    return {store.make({.kind = Kind::service, .members = store.keep(std::move(methods))}), main.declared.init};
  }

  Scope& scope_;
  std::map<std::string, File> files_;
  std::size_t bytes_ = 0;
};

/// Each handle keeps the whole of `owner` alive.
template <typename Owner>
Types share(const std::shared_ptr<Owner>& owner, TypeList nodes) {
  Types types;
  types.reserve(nodes.size());
  for (const TypeNode* node : nodes) types.emplace_back(owner, node);
  return types;
}

}  // namespace

struct Interface::Contents {
  explicit Contents(std::shared_ptr<const Contents> extended = nullptr)
      : outer(std::move(extended)), scope(outer ? &outer->scope : nullptr) {}

  std::shared_ptr<const Contents> outer;
  Scope scope;
  Declaration declared;
};

Interface::Interface() = default;

Interface Interface::parse(std::string_view text, std::string_view name) {
  const auto contents = std::make_shared<Contents>();
  contents->declared = Loader(contents->scope).from_text({name, text});
  Interface interface;
  interface.contents_ = contents;
  return interface;
}

Interface Interface::load(const std::string& path) {
  const auto contents = std::make_shared<Contents>();
  contents->declared = Loader(contents->scope).from_path(path);
  Interface interface;
  interface.contents_ = contents;
  return interface;
}

bool Interface::has_service() const { return contents_ && contents_->declared.service != nullptr; }

std::optional<Signature> Interface::method(std::string_view name) const {
  if (!has_service()) return std::nullopt;
  const TypeNode* func = contents_->declared.service->method(name);
  if (func == nullptr) return std::nullopt;
  return Signature{share(contents_, func->arguments), share(contents_, func->results)};
}

std::optional<Types> Interface::init_arguments() const {
  if (!contents_ || !contents_->declared.init) return std::nullopt;
  return share(contents_, *contents_->declared.init);
}

std::string Interface::text(const std::optional<Types>& init_arguments) const {
  const TypeNode* service = contents_ ? contents_->declared.service : nullptr;
  if (!init_arguments) return describe_interface(service, std::nullopt);
  return describe_interface(service, nodes_of(*init_arguments));
}

Types Interface::types(std::string_view text) const {
  const auto contents = std::make_shared<Contents>(contents_);
  Lexer in({"", text});
  TypeParser parser(in, contents->scope);
  while (parser.definition()) {
  }
  const TypeList list = parser.list();
  in.expect_end();
  contents->scope.resolve();
  return share(contents, list);
}

}  // namespace tally::candid
