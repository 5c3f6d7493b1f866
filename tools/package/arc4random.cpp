// libstdc++'s std::random_device refers to arc4random, which glibc has only from 2.36. --wrap sends it here.
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

extern "C" std::uint32_t __wrap_arc4random() {
  std::uint32_t number = 0;
  // glibc's has no way to report a failure either, and ends the process too.
  if (getentropy(&number, sizeof number) != 0) std::abort();
  return number;
}
