// Compares what someone wrote with the values that came, without needing their types.
#include "abi/candid/kinds.hpp"
#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/value_parser.hpp"

namespace tally::candid {
namespace {

bool describes(const Value& written, const Value& actual);

bool is_nothing(const Value& value) { return value.as_opt() == nullptr; }

bool describes_number(Value written, const Value& actual) {
  const bool literal = Parts::literal(written);
  if (literal && is_float(actual.kind())) return literal_as_float(written, actual.kind()) == actual;
  if (literal && is_float(written.kind())) return false;
  if ((literal && is_whole(actual.kind())) || (written.kind() == Kind::nat && actual.kind() == Kind::integer)) {
    Parts::retype(written, actual.kind());
  }
  return written == actual;
}

bool describes_items(std::span<const Value> written, const Value& actual) {
  if (actual.kind() == Kind::blob) {
    const ByteView bytes = actual.as_blob();
    return std::equal(written.begin(), written.end(), bytes.begin(), bytes.end(),
                      [](const Value& item, u8 byte) { return describes(item, Value::nat8(byte)); });
  }
  return actual.kind() == Kind::vec &&
         std::equal(written.begin(), written.end(), actual.items().begin(), actual.items().end(), describes);
}

bool describes_record(std::span<const Field> written, std::span<const Field> actual) {
  for (const Field& field : written) {
    const Field* other = find_by_id(actual, field.label.id());
    if (other != nullptr ? !describes(field.value, other->value) : !is_nothing(field.value)) return false;
  }
  return std::all_of(actual.begin(), actual.end(), [&](const Field& field) {
    return is_nothing(field.value) || find_by_id(written, field.label.id()) != nullptr;
  });
}

bool describes(const Value& written, const Value& actual) {
  if (is_nothing(written)) return is_nothing(actual);
  if (is_number(written.kind())) return describes_number(written, actual);
  if (written.kind() == Kind::vec) return describes_items(written.items(), actual);
  if (written.kind() != actual.kind()) return written == actual;
  switch (written.kind()) {
    case Kind::opt: return !is_nothing(actual) && describes(*written.as_opt(), *actual.as_opt());
    case Kind::record: return describes_record(written.fields(), actual.fields());
    case Kind::variant: {
      const Field& chosen = written.fields().front();
      const Field& other = actual.fields().front();
      return chosen.label.id() == other.label.id() && describes(chosen.value, other.value);
    }
    default: return written == actual;
  }
}

}  // namespace

bool matches(std::string_view text, const Values& values) {
  const Values written = read_values(text).values;
  const Value nothing;
  for (std::size_t i = 0; i < std::max(written.size(), values.size()); ++i) {
    if (!describes(i < written.size() ? written[i] : nothing, i < values.size() ? values[i] : nothing)) return false;
  }
  return true;
}

}  // namespace tally::candid
