#include "tools/server/http/message.hpp"

#include <algorithm>

#include "tally/subnet.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), lower);
  return lowered;
}

bool equals_ignoring_case(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, {}, lower, lower);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

const std::string* find_header(const Headers& headers, std::string_view name) {
  const auto found = std::find_if(headers.rbegin(), headers.rend(),
                                  [&](const HttpHeader& header) { return equals_ignoring_case(header.name, name); });
  return found != headers.rend() ? &found->value : nullptr;
}

bool is_well_formed(const HttpHeader& header) {
  constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  const auto is_control = [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; };
  return !header.name.empty() && lower_case(header.name).find_first_not_of(kNameCharacters) == std::string::npos &&
         std::ranges::none_of(header.value, is_control);
}

std::string_view Request::query() const {
  return std::string_view(target).substr(std::min(path().size() + 1, target.size()));
}

std::string Request::host() const {
  const std::string* authority = header("Host");
  return authority != nullptr ? host_of(*authority) : "";
}

std::string host_of(std::string_view authority) {
  // An IPv6 address has colons of its own, and so stands in brackets.
  const std::size_t end = authority.starts_with('[') ? authority.find(']') + 1 : authority.find(':');
  return lower_case(authority.substr(0, end));
}

bool is_loopback(std::string_view host) { return host == "127.0.0.1" || host == "localhost" || host == "[::1]"; }

Reply Reply::text(int status, std::string_view line) {
  return {status,
          printable(line, "\n") + "\n",
          {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}}};
}

HttpError current_failure() try { throw; } catch (const HttpError& error) {
  return error;
} catch (const Cancelled&) {
  return {410, "the instance was deleted, or the server is stopping"};
} catch (const StorageError& error) {
  return {500, error.what()};
} catch (const Error& error) {
  return {400, error.what()};
} catch (const std::bad_alloc&) {
  return {507, "the server is out of memory"};
} catch (const std::exception& error) {
  return {500, error.what()};
}

}  // namespace tally::server
