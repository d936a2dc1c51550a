#include "fft/kernels/lower/text.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <charconv>

#include "fftune/error.hpp"

namespace fftune::passes {

void require(bool holds, const char* cause) {
  if (!holds) throw InputError(cause);
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<int> parse_product(std::string_view text) {
  constexpr std::int64_t kLargest = 1 << 30;
  std::vector<int> numbers;
  std::int64_t product = 1;
  for (const std::string_view part : split_at(text, 'x')) {
    int number = 0;
    const char* end = std::from_chars(part.data(), part.data() + part.size(), number).ptr;
    product *= number;
    if (end != part.data() + part.size() || number < 1 || product > kLargest) {
      throw InputError("'" + std::string(text) + "' is not a product such as 16x8");
    }
    numbers.push_back(number);
  }
  return numbers;
}

std::string product_text(const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) text += (text.empty() ? "" : "x") + std::to_string(number);
  return text;
}

int product_of(const std::vector<int>& numbers) {
  int product = 1;
  for (const int number : numbers) product *= number;
  return product;
}

std::string kernel_name(std::string_view what, std::string_view description) {
  return fmt::format("fftune_{}_{:06x}", what, XXH3_64bits(description.data(), description.size()) >> 40);
}

}  // namespace fftune::passes
