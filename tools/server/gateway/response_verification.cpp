// Where the gateway specification and the network's own verifier differ, this follows the verifier.
#include "tools/server/gateway/response_verification.hpp"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>

#include "runtime/json/base64.hpp"
#include "tools/server/agent/verification.hpp"
#include "tools/server/gateway/expression.hpp"
#include "vm/support/gzip.hpp"

namespace tally::server {
namespace {

using runtime::Cbor;
using runtime::Hash;
using runtime::HashTree;
using runtime::Path;
using runtime::sha256;
using Status = HashTree::Status;

constexpr std::string_view kCertificateHeader = "IC-Certificate";
constexpr std::string_view kExpressionHeader = "IC-CertificateExpression";
constexpr std::uint64_t kFiveMinutes = 300'000'000'000;
constexpr std::size_t kDecodedBytes = std::size_t{256} << 20;

/// The fields of IC-Certificate, each of the form `name=value` or `name=:base64:`.
class CertificateHeader {
 public:
  explicit CertificateHeader(std::string_view text) {
    for (const std::string_view field : split(text, ',')) {
      const std::size_t equals = field.find('=');
      if (equals == std::string_view::npos) continue;
      std::string_view value = trimmed(field.substr(equals + 1));
      if (value.size() >= 2 && value.starts_with(':') && value.ends_with(':'))
        value = value.substr(1, value.size() - 2);
      fields_.emplace(trimmed(field.substr(0, equals)), value);
    }
  }

  [[nodiscard]] std::string_view version() const { return fields_.contains("version") ? fields_.at("version") : "1"; }

  [[nodiscard]] Bytes bytes(std::string_view name) const {
    if (!fields_.contains(name)) throw Error(fmt::format("IC-Certificate lacks '{}'", name));
    std::string padded(fields_.at(name));
    padded.resize((padded.size() + 3) / 4 * 4, '=');
    std::optional<Bytes> decoded = json::from_base64(padded);
    if (!decoded) throw Error(fmt::format("IC-Certificate's '{}' is not base64", name));
    return std::move(*decoded);
  }

 private:
  std::map<std::string_view, std::string_view> fields_;
};

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    std::uint8_t byte = 0;
    const bool is_escape =
        text[at] == '%' &&
        std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() == 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

// Version 1 certifies only the body, by its path.

Bytes inflated(ByteView deflated) {
  constexpr std::size_t kStep = 1 << 16;
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  stream.next_in = deflated.data();
  stream.avail_in = static_cast<uInt>(deflated.size());
  Bytes plain;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out < kDecodedBytes) {
    plain.resize(stream.total_out + kStep);
    stream.next_out = plain.data() + stream.total_out;
    stream.avail_out = kStep;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status != Z_STREAM_END)
    throw Error(fmt::format("the deflated body is damaged, or has more than {} bytes", kDecodedBytes));
  plain.resize(stream.total_out);
  return plain;
}

void verify_version_1(const HashTree& tree, const std::string& path, Reply& response) {
  HashTree::Lookup certified = tree.lookup({"http_assets", path});
  if (certified.status != Status::found) certified = tree.lookup({"http_assets", "/index.html"});
  if (certified.status != Status::found) throw Error("the tree shows neither this path nor /index.html");
  const auto is_certified = [&](ByteView body) { return std::ranges::equal(sha256(body), certified.value); };
  const ByteView body = bytes_of(response.body);
  const std::string* header = find_header(response.headers, "Content-Encoding");
  const std::string encoding = header != nullptr ? *header : "";
  if (!is_certified(body) && !(encoding == "gzip" && is_certified(vm::gunzip(body, kDecodedBytes))) &&
      !(encoding == "deflate" && is_certified(inflated(body))))
    throw Error("the body is not the one that is certified");

  // The status and the headers are not certified, so those that a node could do harm with are not trusted.
  if (response.status / 100 == 3) throw Error("version 1 does not allow redirects");
  std::erase_if(response.headers,
                [](const HttpHeader& each) { return equals_ignoring_case(each.name, "Cache-Control"); });
}

// Version 2 certifies what an expression names, under the most specific path that matches the request's.

/// The paths that could certify a request, most specific first. For /a/b they are a/b/<$>, a/b/<*>, a//<*>, a/<*>,
/// /<*> and <*>, where an empty label stands for a folder's closing slash.
std::vector<Path> candidates_for(std::string_view request_path) {
  constexpr std::size_t kMostSegments = 256;
  Path prefix{"http_expr"};
  for (const std::string_view segment : split(request_path, '/')) {
    if (!segment.empty()) prefix.emplace_back(std::string(segment));
  }
  if (prefix.size() > kMostSegments)
    throw HttpError(414, fmt::format("the path has too many segments: the limit is {}", kMostSegments));
  if (request_path.ends_with('/')) prefix.emplace_back("");
  std::vector<Path> candidates;
  const auto add = [&](const char* ending) { candidates.emplace_back(prefix).emplace_back(ending); };
  add("<$>");
  add("<*>");
  while (prefix.size() > 1) {
    if (prefix.back().bytes.empty()) {
      prefix.pop_back();
    } else {
      prefix.back() = "";
    }
    add("<*>");
  }
  return candidates;
}

void check_expression_path(const HashTree& tree, const Path& claimed, std::string_view request_path) {
  const std::vector<Path> candidates = candidates_for(request_path);
  const auto found = std::ranges::find(candidates, claimed);
  if (found == candidates.end()) throw Error("'expr_path' does not match the request's path");
  if (std::any_of(candidates.begin(), found, [&](const Path& path) { return tree.status_of(path) != Status::absent; }))
    throw Error("the tree does not prove that no path is more specific than 'expr_path'");
  if (tree.status_of(claimed) != Status::found) throw Error("the tree does not show 'expr_path'");
}

bool is_among(std::string_view name, const Certification::Names& names) {
  return std::ranges::any_of(names, [&](const std::string& listed) { return equals_ignoring_case(name, listed); });
}

/// The names are in lower case already. `more` are the pseudo-headers.
Hash hash_of(const Headers& headers, Cbor::Members more, std::string_view body) {
  for (const HttpHeader& header : headers) more.emplace_back(header.name, Cbor::text(header.value));
  return sha256({Cbor::map(std::move(more)).hash(), sha256(bytes_of(body))});
}

Hash request_hash(const Request& request, const Certification::OfRequest& certified) {
  Headers headers;
  for (const HttpHeader& header : request.headers) {
    if (is_among(header.name, certified.headers)) headers.push_back({lower_case(header.name), header.value});
  }
  std::string query;
  for (const std::string_view parameter : split(request.query(), '&')) {
    if (is_among(parameter.substr(0, parameter.find('=')), certified.query_parameters))
      query += fmt::format("&{}", parameter);
  }
  Cbor::Members more{{":ic-cert-method", Cbor::text(request.method)}};
  if (!query.empty()) more.emplace_back(":ic-cert-query", Cbor::text(query.substr(1)));
  return hash_of(headers, std::move(more), request.body);
}

Headers certified_headers(const Reply& response, const Certification& certification) {
  Headers headers;
  for (const HttpHeader& header : response.headers) {
    if (equals_ignoring_case(header.name, kCertificateHeader)) continue;
    const bool is_chosen = is_among(header.name, certification.response_headers) != certification.excludes_headers;
    if (is_chosen || equals_ignoring_case(header.name, kExpressionHeader))
      headers.push_back({lower_case(header.name), header.value});
  }
  return headers;
}

/// The tree must have an empty leaf at `expr_path`, below the hashes of the expression, the request and the response.
/// This goes down one label at a time, so that an error can say which of them differs.
void verify_version_2(const HashTree& tree, const Cbor& expression_path, const Request& request, Reply& response) {
  const std::string* expression = find_header(response.headers, kExpressionHeader);
  if (expression == nullptr) throw Error("the response has no IC-CertificateExpression header");
  const std::optional<Certification> certification = parse_certificate_expression(*expression);
  Path path;
  for (const Cbor& label : expression_path.items()) path.emplace_back(std::string(label.as_text()));
  check_expression_path(tree, path, percent_decoded(request.path()));
  path.emplace_back(sha256(bytes_of(*expression)));
  if (tree.status_of(path) != Status::found)
    throw Error("the tree does not have this IC-CertificateExpression at 'expr_path'");
  if (!certification) return;

  Headers headers = certified_headers(response, *certification);
  path.push_back(certification->request ? runtime::Label(request_hash(request, *certification->request)) : "");
  if (tree.status_of(path) != Status::found)
    throw Error("no response is certified for this request's method, headers and body");
  path.emplace_back(hash_of(headers, {{":ic-cert-status", Cbor::number(response.status)}}, response.body));
  const HashTree::Lookup leaf = tree.lookup(path);
  if (leaf.status != Status::found || !leaf.value.empty())
    throw Error("the status, the headers or the body are not those that are certified");
  headers.push_back({std::string(kCertificateHeader), *find_header(response.headers, kCertificateHeader)});
  response.headers = std::move(headers);
}

}  // namespace

void Verifier::verify(const Request& request, Reply& response) const {
  const std::string* text = find_header(response.headers, kCertificateHeader);
  if (text == nullptr) throw Error("the response has no IC-Certificate header");
  const CertificateHeader header(*text);
  const CertifiedData certified = verify_data_certificate(header.bytes("certificate"), canister);
  if (std::max(time, certified.time) - std::min(time, certified.time) > kFiveMinutes)
    throw Error("the certificate's time is more than five minutes from now");
  const HashTree tree = HashTree::from_cbor(Cbor::decode(header.bytes("tree")));
  if (!std::ranges::equal(tree.root_hash(), certified.data))
    throw Error("the tree's root hash is not the canister's certified data");

  if (header.version() == "2")
    return verify_version_2(tree, Cbor::decode(header.bytes("expr_path")), request, response);
  if (header.version() != "1") throw Error("IC-Certificate's version is neither 1 nor 2");
  verify_version_1(tree, percent_decoded(request.path()), response);
}

}  // namespace tally::server
