#include "text_file.hpp"

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fftune/error.hpp"
#include "output.hpp"

namespace fftune::cli {

std::string read_text(const std::string& path, std::size_t most_bytes) {
  std::ifstream file;
  if (path != "-") {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
      throw InputError("it is a folder");
    file.open(path, std::ios::binary);
    if (!file) throw InputError(std::generic_category().message(errno));
  }
  std::istream& stream = path == "-" ? std::cin : file;
  std::string text;
  for (std::array<char, 65536> block{}; stream.read(block.data(), block.size()).gcount() > 0;) {
    text.append(block.data(), static_cast<std::size_t>(stream.gcount()));
    if (text.size() > most_bytes) throw InputError("it is larger than " + format_bytes(most_bytes));
  }
  if (stream.bad()) throw InputError("it cannot be read");
  return text;
}

}  // namespace fftune::cli
