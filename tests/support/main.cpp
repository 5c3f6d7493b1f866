// The tests' main(). doctest must leave signals alone, since the virtual machine has its own handler for SIGSEGV.
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
