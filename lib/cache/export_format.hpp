#pragma once

#include <string>
#include <string_view>

#include "cache/records.hpp"

/// The export format: JSON Lines, one Entry a line.
namespace fftune::detail::cache {

/// Without the newline. Equal entries give equal text.
std::string export_line(const Entry& entry);

/// Throws InputError.
Entry parse_export_line(std::string_view line);

}  // namespace fftune::detail::cache
