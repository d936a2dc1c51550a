#include "expression.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fftune::fuzz::try_expression(fftune::fuzz::text_of(data, size));
  return 0;
}
