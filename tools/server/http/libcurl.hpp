// The functions of libcurl that tally-server uses.
#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include <string>

#include "tally/basics.hpp"

namespace tally::server {

#define TALLY_LIBCURL_FUNCTIONS(X) \
  X(easy_cleanup)                  \
  X(easy_getinfo)                  \
  X(easy_init)                     \
  X(easy_perform)                  \
  X(easy_setopt)                   \
  X(easy_strerror)                 \
  X(global_init)                   \
  X(slist_append)                  \
  X(slist_free_all)

/// libcurl is loaded at the first real outcall. Linked, it and the thirty libraries that it needs would slow every
/// start.
class Libcurl {
 public:
  /// Throws Error if the library is missing.
  static const Libcurl& get() {
    static const Libcurl library;
    return library;
  }

#define X(name) decltype(&::curl_##name) name = nullptr;
  TALLY_LIBCURL_FUNCTIONS(X)
#undef X

 private:
  Libcurl() {
    void* library = found(dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL));
#define X(name) name = reinterpret_cast<decltype(name)>(found(dlsym(library, "curl_" #name)));
    TALLY_LIBCURL_FUNCTIONS(X)
#undef X
    if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error("libcurl cannot start");
  }

  static void* found(void* address) {
    if (address == nullptr) throw Error(std::string("real outcalls need libcurl (") + dlerror() + ")");
    return address;
  }
};

}  // namespace tally::server
