#include "tools/cli/script/mocks.hpp"

#include <fmt/core.h>

namespace tally::cli {

HttpAnswer HttpMocks::answer(const HttpRequest& request) const {
  for (auto mock = mocks_.rbegin(); mock != mocks_.rend(); ++mock) {
    const std::string_view url = mock->first;
    if (url.ends_with('*') ? request.url.starts_with(url.substr(0, url.size() - 1)) : request.url == url)
      return mock->second;
  }
  return HttpFailure{.message =
                         fmt::format("No 'http' statement of the script answers {} {}", request.method, request.url)};
}

}  // namespace tally::cli
