// What a fuzz target defines. An Error is a refusal, which is fine; anything else that goes wrong is a finding.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "tally/basics.hpp"

void fuzz(tally::ByteView input);

inline void expect(bool holds, const std::string& otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise.c_str());
  std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  fuzz({data, size});
  return 0;
} catch (const tally::Error&) {
  return 0;
}
