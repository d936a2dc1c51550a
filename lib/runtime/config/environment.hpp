#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fftune::detail {

/// Without surrounding blanks; nothing when it is unset or empty.
std::optional<std::string> environment_value(const std::string& name);

/// Warns once of each FFTUNE_* name that means nothing, with the nearest one that does.
void warn_of_unknown_variables();

std::string lower_case(std::string_view text);
/// The items between any of the separators, without surrounding blanks; empty ones are left out.
std::vector<std::string> split_list(std::string_view text, std::string_view separators);
std::string join_list(const std::vector<std::string>& items, std::string_view separator);

/// Whether mpirun or srun started this process beside others.
bool is_one_of_several_ranks();

/// These throw InputError saying what they accept.
double parse_seconds(std::string_view text);
std::vector<std::int64_t> parse_counts(std::string_view text);

}  // namespace fftune::detail
