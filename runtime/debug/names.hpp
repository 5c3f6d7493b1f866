// What can be told from a function's demangled name alone.
#pragma once

#include <string>
#include <string_view>

namespace tally::runtime {

/// The last two parts of a path, without type arguments: `<a::B<T> as c::D>::e` gives `B::e`.
std::string short_name(std::string_view name);

/// Whether it is of a language's own library, or of one that nearly every canister uses. This stands in for the file's
/// path where there is no debug information, so the functions of other libraries pass for the user's.
bool is_library_name(std::string_view name);

/// Whether it is of Rust's standard library, which nobody's canister has among its own files.
bool is_standard_name(std::string_view name);

/// Whether a macro of Rust's CDK wrote it, to decode a method's argument and to reply.
bool is_cdk_wrapper(std::string_view name);

}  // namespace tally::runtime
