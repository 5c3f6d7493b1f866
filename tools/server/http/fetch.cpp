#include "tools/server/http/fetch.hpp"

#include <fmt/core.h>

#include <memory>

#include "tools/server/http/libcurl.hpp"
#include "tools/server/http/message.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr long kTimeoutSeconds = 30;
constexpr std::uint64_t kDefaultResponseBytes = 2'000'000;

/// Headers and body count against one limit.
struct Download {
  std::uint64_t limit;
  std::uint64_t bytes = 0;
  HttpResponse response{};

  void add_header(std::string_view line) {
    // An interim response, such as 100, has headers of its own.
    if (line.starts_with("HTTP/")) return response.headers.clear();
    line = line.substr(0, line.find_first_of("\r\n"));
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) return;
    const HttpHeader& header = response.headers.emplace_back(
        HttpHeader{valid_utf8(lower_case(line.substr(0, colon))), valid_utf8(trimmed(line.substr(colon + 1)))});
    bytes += header.name.size() + header.value.size();
  }

  void add_body(std::string_view piece) {
    bytes += piece.size();
    response.body.insert(response.body.end(), piece.begin(), piece.end());
  }
};

/// libcurl stops when this does not take all the bytes.
template <void (Download::*kAdd)(std::string_view)>
std::size_t on_bytes(char* data, std::size_t /*one*/, std::size_t size, void* context) try {
  Download& download = *static_cast<Download*>(context);
  (download.*kAdd)({data, size});
  return download.bytes <= download.limit ? size : 0;
} catch (const std::bad_alloc&) {
  return 0;
}

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList list_of(const Libcurl& curl, const Headers& headers) {
  // A name without a value keeps libcurl from adding that header itself.
  std::vector<std::string> lines;
  for (const char* name : {"Accept", "Content-Type", "Expect"}) {
    if (find_header(headers, name) == nullptr) lines.push_back(fmt::format("{}:", name));
  }
  for (const HttpHeader& header : headers) {
    if (!is_well_formed(header)) throw Error(fmt::format("Failed to parse headers: '{:.100}'", printable(header.name)));
    lines.push_back(header.value.empty() ? header.name + ";" : header.name + ": " + header.value);
  }
  HeaderList list(nullptr, curl.slist_free_all);
  for (const std::string& line : lines) {
    curl_slist* first = curl.slist_append(list.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!list) list.reset(first);
  }
  return list;
}

HttpAnswer download(const HttpRequest& outcall) {
  // libcurl would guess a missing scheme, and cut the URL short at a zero byte.
  const std::string url = lower_case(outcall.url);
  if ((!url.starts_with("https://") && !url.starts_with("http://")) || url.find('\0') != std::string::npos)
    throw Error("Url need to specify https scheme");
  const Libcurl& curl = Libcurl::get();
  const HeaderList headers = list_of(curl, outcall.headers);
  Download download{outcall.max_response_bytes.value_or(kDefaultResponseBytes)};
  const std::unique_ptr<CURL, void (*)(CURL*)> transfer(curl.easy_init(), curl.easy_cleanup);
  if (!transfer) throw std::bad_alloc();
  const auto set = [&](CURLoption option, auto value) {
    if (curl.easy_setopt(transfer.get(), option, value) != CURLE_OK) throw Error("libcurl refuses a setting");
  };
  set(CURLOPT_URL, outcall.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, outcall.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "ic/1.0");
  set(CURLOPT_TIMEOUT, kTimeoutSeconds);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_HEADERFUNCTION, &on_bytes<&Download::add_header>);
  set(CURLOPT_HEADERDATA, &download);
  set(CURLOPT_WRITEFUNCTION, &on_bytes<&Download::add_body>);
  set(CURLOPT_WRITEDATA, &download);
  if (outcall.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (outcall.method != "GET" || !outcall.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(outcall.body.size()));
    // With a null body it would read standard input.
    set(CURLOPT_POSTFIELDS, outcall.body.empty() ? "" : text_of(outcall.body).data());
  }

  const CURLcode result = curl.easy_perform(transfer.get());
  if (download.bytes > download.limit)
    throw Error(fmt::format("Http body exceeds size limit of {} bytes.", download.limit));
  if (result != CURLE_OK)
    return HttpFailure{.message = fmt::format("Connecting failed: {}", curl.easy_strerror(result))};
  long status = 0;
  curl.easy_getinfo(transfer.get(), CURLINFO_RESPONSE_CODE, &status);
  download.response.status = static_cast<std::uint32_t>(status);
  return std::move(download.response);
}

}  // namespace

HttpAnswer fetch(const HttpRequest& outcall) noexcept try {
  return download(outcall);
} catch (const std::exception& error) {
  return HttpFailure{RejectCode::sys_fatal, error.what()};
}

}  // namespace tally::server
