// Feeds each file of a folder to a fuzz target, without libFuzzer.
#include <cstdio>
#include <filesystem>

#include "vm/support/file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[argc - 1])) {
    std::printf("%s\n", entry.path().filename().c_str());
    const std::string input = tally::read_file(entry.path());
    LLVMFuzzerTestOneInput(tally::bytes_of(input).data(), input.size());
    ++files;
  }
  return files > 0 ? 0 : 1;
}
