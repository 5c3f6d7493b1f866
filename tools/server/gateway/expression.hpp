// The header IC-CertificateExpression, which says what parts of a request and its response are certified.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tally::server {

struct Certification {
  using Names = std::vector<std::string>;
  struct OfRequest {
    Names headers;
    Names query_parameters;
  };

  /// Empty if the request is not certified.
  std::optional<OfRequest> request;
  Names response_headers;
  /// Whether the certified headers are all but `response_headers`.
  bool excludes_headers = false;
};

/// Gives nothing for `no_certification`. Throws Error with the offset of what it cannot read.
std::optional<Certification> parse_certificate_expression(std::string_view text);

}  // namespace tally::server
