// Users who are known by a name, such as alice.
#pragma once

#include <string_view>

#include "tally/principal.hpp"

namespace tally::cli {

/// Letters, digits and underscores, with no digit first. It is the form of a user's name and of a variable's.
bool is_plain_name(std::string_view text);

/// Whether the text names a user, as opposed to being `anonymous` or an attempt at a principal.
bool is_user_name(std::string_view text);

/// The self-authenticating principal of the Ed25519 key whose secret is the SHA-256 of the name.
Principal user_named(std::string_view name);

}  // namespace tally::cli
