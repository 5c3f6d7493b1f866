// HTTP's requests and replies.
#pragma once

#include "tally/http.hpp"

namespace tally::server {

using Headers = std::vector<HttpHeader>;

/// Of ASCII letters only.
std::string lower_case(std::string_view text);
bool equals_ignoring_case(std::string_view one, std::string_view other);
/// Without the spaces and tabs at its ends.
std::string_view trimmed(std::string_view text);
/// Empty text has one empty part.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The last value of that name, or null.
const std::string* find_header(const Headers& headers, std::string_view name);
/// Whether it can be written as one header, and so cannot pass for a second.
bool is_well_formed(const HttpHeader& header);

struct Request {
  std::string method;
  /// The path and the query, as they were sent.
  std::string target;
  Headers headers{};
  std::string body{};
  /// Its connection's descriptor. It is -1 until the headers have come.
  int socket = -1;

  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  /// Without its question mark.
  [[nodiscard]] std::string_view query() const;
  [[nodiscard]] const std::string* header(std::string_view name) const { return find_header(headers, name); }
  /// The `Host` header without its port, in lower case.
  [[nodiscard]] std::string host() const;
};

/// Takes a host with or without a port.
std::string host_of(std::string_view authority);
bool is_loopback(std::string_view host);

struct Reply {
  int status = 200;
  std::string body{};
  Headers headers{};

  /// A browser shows it as text, whatever it holds.
  static Reply text(int status, std::string_view line);
};

/// Answered with this status and its message. Any other Error is a 400.
class HttpError : public Error {
 public:
  HttpError(int http_status, const std::string& message) : Error(message), status(http_status) {}
  int status;
};

/// What a client is told of the exception that is being handled.
HttpError current_failure();

}  // namespace tally::server
