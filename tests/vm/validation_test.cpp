// Validation that records nothing must give the same verdicts as decoding, word for word.
#include "vm/body/validation.hpp"

#include <algorithm>
#include <random>

#include "tests/support/checks.hpp"
#include "tests/vm/generated/programs.hpp"

namespace tally::test {
namespace {

std::string verdict_of_decoding(const vm::Module& module, const vm::BodyRules& rules) {
  return error_of([&] {
    vm::BodyDecoder decoder(module, vm::cost_model(Costs::unit), &rules);
    for (u32 index = module.imported_functions; index < module.functions.size(); ++index) decoder.decode(index);
  });
}

TEST_CASE("validating gives the verdict of decoding, on programs with a damaged byte and under tight rules") {
  int accepted = 0;
  int refused = 0;
  for (u64 seed = 0; seed < 40; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    const std::shared_ptr<const vm::Module> whole = vm::decode_module(generate_program(seed, false));
    for (int attempt = 0; attempt < 50; ++attempt) {
      const u64 defined = whole->functions.size() - whole->imported_functions;
      const ByteView body = whole->functions[whole->imported_functions + random() % defined].body;
      Bytes bytes = whole->bytes;
      vm::BodyRules rules;
      if (attempt % 10 == 0) {
        std::ranges::generate(rules.complexity,
                              [&] { return random() % 500 == 0 ? vm::BodyRules::kRefused : random() % 9; });
        rules.max_instructions = random() % body.size();
        rules.max_complexity = random() % (4 * body.size());
      } else {
        bytes[whole->offset_of(body.data()) + random() % body.size()] ^=
            attempt % 2 == 0 ? random() : 1 << random() % 8;
      }
      const std::shared_ptr<const vm::Module> module = vm::decode_module(std::move(bytes));
      const std::string expected = verdict_of_decoding(*module, rules);
      REQUIRE(error_of([&] { vm::validate_functions(*module, &rules); }) == expected);
      ++(expected == "no error" ? accepted : refused);
    }
  }
  CHECK(accepted > 100);
  CHECK(refused > 100);
}

}  // namespace
}  // namespace tally::test
