#pragma once

#include <cstddef>
#include <string>

namespace fftune::cli {

/// A file's content, or stdin's for `-`. Throws InputError, whose message leaves out the path.
std::string read_text(const std::string& path, std::size_t most_bytes);

}  // namespace fftune::cli
