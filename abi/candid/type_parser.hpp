// Reads types and type definitions from text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "abi/candid/lexer.hpp"
#include "abi/candid/types.hpp"

namespace tally::candid {

/// Named types. A name may be used before it is defined, even in another file, so nothing is whole until `resolve`.
/// The sources must live until then.
class Scope {
 public:
  explicit Scope(const Scope* outer = nullptr) : outer_(outer) {}

  TypeStore& store() { return store_; }
  const TypeNode* use(const std::string& name, const Source& source, std::size_t offset);
  void define(const std::string& name, const TypeNode* body, const Source& source, std::size_t offset);
  /// Has `resolve` check that the type turns out to be of this kind.
  void require(const TypeNode* type, Kind kind, const Source& source, std::size_t offset);
  /// Throws TextError.
  void resolve();

 private:
  struct Definition {
    TypeNode* node = nullptr;
    const TypeNode* body = nullptr;
    bool resolved = false;
    Source source;
    std::size_t offset = 0;
  };
  struct Requirement {
    const TypeNode* type;
    Kind kind;
    Source source;
    std::size_t offset;
  };

  Definition& entry(const std::string& name, const Source& source, std::size_t offset);
  void resolve(Definition& first);

  const Scope* outer_;
  TypeStore store_;
  std::map<std::string, Definition, std::less<>> definitions_;
  std::vector<Requirement> requirements_;
};

class TypeParser {
 public:
  TypeParser(Lexer& in, Scope& scope) : in_(in), scope_(scope) {}

  const TypeNode* type();
  /// `(nat, name : text)`
  TypeList list();
  /// `{ get : () -> (nat) }`, or the name of a service type.
  const TypeNode* service();
  /// `type Name = nat;`, if that comes next.
  bool definition();

 private:
  const TypeNode* composite(Kind kind);
  const TypeNode* named(Kind required);
  const TypeNode* fields(Kind kind);
  const TypeNode* signature();
  const TypeNode* methods();
  void descend();

  Lexer& in_;
  Scope& scope_;
  u32 depth_ = 0;
};

}  // namespace tally::candid
