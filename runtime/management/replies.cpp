#include "runtime/management/replies.hpp"

#include "tally/management.hpp"

namespace tally::runtime {

Payload typed_reply(std::string_view type, candid::Value value) {
  return {candid::encode({std::move(value)}, management_interface().types("(" + std::string(type) + ")"))};
}

}  // namespace tally::runtime
