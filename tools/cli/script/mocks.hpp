// The answers that a script's `http` statements give to outcalls.
#pragma once

#include "tally/http.hpp"

namespace tally::cli {

class HttpMocks {
 public:
  /// `url` may end in `*`.
  void add(std::string url, HttpAnswer answer) { mocks_.emplace_back(std::move(url), std::move(answer)); }
  /// The latest mock that matches, or else a failure.
  [[nodiscard]] HttpAnswer answer(const HttpRequest& request) const;

 private:
  std::vector<std::pair<std::string, HttpAnswer>> mocks_;
};

}  // namespace tally::cli
