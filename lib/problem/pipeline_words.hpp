#pragma once

// The words that only a pipeline has.

#include <string>
#include <string_view>

#include "problem/draft.hpp"

namespace fftune::detail {

/// For a message.
extern const char* const kPipelineWords;

/// Applies `name=value`, which is the whole `word`. False if the name is not one of a pipeline's.
bool read_pipeline_setting(Draft& draft, std::string_view name, std::string_view value,
                           std::string_view word);
/// Once the shape is known: lists with a value for every axis keep those of the transformed ones.
void keep_transformed_axes(Draft& draft);
/// Each after a blank.
std::string pipeline_words(const Draft& draft);

}  // namespace fftune::detail
