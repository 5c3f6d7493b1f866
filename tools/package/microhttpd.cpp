// What Debian's libmicrohttpd.a needs to become a shared library without GnuTLS. tools/cmake/portable.cmake says why.
#include <cstdio>
#include <cstdlib>

extern "C" {

/// It starts GnuTLS when it is loaded, and stops it at the end. Zero means success.
int tally_tls_unneeded() { return 0; }

/// It calls GnuTLS's other functions only for a listener with MHD_USE_TLS, and tally-server has none.
void tally_tls_absent() { std::abort(); }

// It was compiled for a program, and so expects `stderr` in its own file. The linker's --wrap gives it this copy.
extern std::FILE* __real_stderr;
std::FILE* __wrap_stderr = __real_stderr;
}
