// Telling UTF-8 from other bytes.
#pragma once

#include <string_view>

namespace tally::vm {

/// Refuses overlong forms, surrogates and anything above U+10FFFF.
[[nodiscard]] bool is_utf8(std::string_view text);

}  // namespace tally::vm
