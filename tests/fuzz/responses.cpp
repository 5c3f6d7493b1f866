// Lines of a host, a URL, an IC-CertificateExpression, the rest of an IC-Certificate and a Content-Encoding, and then a
// body, as a response that a gateway verifies. The tree is certified for real, so that the checks after that are
// reached.
#include <sstream>

#include "runtime/certification/certifier.hpp"
#include "tests/fuzz/target.hpp"
#include "tools/server/gateway/expression.hpp"
#include "tools/server/gateway/host_names.hpp"
#include "tools/server/gateway/response_verification.hpp"
#include "tools/server/pocket_ic/wire.hpp"

void fuzz(tally::ByteView input) {
  using namespace tally;
  std::istringstream lines{std::string(text_of(input))};
  std::array<std::string, 6> parts;
  for (std::string& part : parts) std::getline(lines, part, &part == &parts.back() ? '\xff' : '\n');
  const auto& [host, url, expression, fields, encoding, body] = parts;
  static_cast<void>(server::HostNames({"example.test"}, "").resolve(server::host_of(host)));
  server::parse_certificate_expression(expression);

  runtime::LabelledTree assets;
  assets.set({"http_assets", "/index.html"}, runtime::sha256(bytes_of("hello")));
  assets.set({"http_expr", "<*>", runtime::sha256(bytes_of(expression)), "", "a response"}, {});
  const runtime::HashTree tree = runtime::HashTree::witness(assets, {runtime::Path()});
  const std::array subnets{IdRange{}};
  const Bytes certificate =
      runtime::Certifier(subnets).data_certificate(subnets[0], canister_id(0), tree.root_hash(), 0);
  const std::string header = fields + ", certificate=:" + server::base64(certificate) +
                             ":, tree=:" + server::base64(tree.to_cbor().encode()) + ":";
  server::Reply response{
      200,
      body,
      {{"IC-Certificate", header}, {"IC-CertificateExpression", expression}, {"Content-Encoding", encoding}}};
  server::Verifier{canister_id(0)}.verify({"GET", url}, response);
}
