// Rust's and C++'s symbols as their authors wrote them.
#pragma once

#include <string>

namespace tally::runtime {

/// Drops the hash that ends a Rust name. Any other name, or one that would grow absurdly, comes back as it is.
std::string demangle(const std::string& symbol);

}  // namespace tally::runtime
