#pragma once

// The small grammar inside recipe values: `word:3x4,5x6`.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fftune::passes {

/// Throws InputError with `cause` unless `holds`.
void require(bool holds, const char* cause);

std::vector<std::string_view> split_at(std::string_view text, char separator);

/// Reads `16x16x8`. Throws InputError unless each number and their product are from 1 to 2^30.
std::vector<int> parse_product(std::string_view text);
std::string product_text(const std::vector<int>& numbers);
int product_of(const std::vector<int>& numbers);

/// Such as `fftune_r2c_1024_5f3a9c`: what it does, and a hash of its description, for a profile.
std::string kernel_name(std::string_view what, std::string_view description);

}  // namespace fftune::passes
