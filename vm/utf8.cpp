#include "vm/utf8.hpp"

#include <wabt/utf8.h>

namespace tally::vm {

bool is_utf8(std::string_view text) { return wabt::IsValidUtf8(text.data(), text.size()); }

}  // namespace tally::vm
