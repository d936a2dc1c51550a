#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "problem/draft.hpp"

namespace fftune::detail {

// In the order of their enumerations. A blank is no word.
inline constexpr std::array<std::string_view, 11> kKindWords{"c2c",  "r2c",  "c2r",  "dct1", "dct2", "dct3",
                                                             "dct4", "dst1", "dst2", "dst3", "dst4"};
inline constexpr std::array<std::string_view, 3> kOperationWords{" ", "conv", "corr"};
inline constexpr std::array<std::string_view, 2> kPrecisionWords{"f32", "f64"};
inline constexpr std::array<std::string_view, 2> kDirectionWords{"forward", "inverse"};
inline constexpr std::array<std::string_view, 4> kNormWords{"none", "backward", "ortho", "forward"};
inline constexpr std::array<std::string_view, 4> kFilterWords{" ", "signal", "spectrum", "real_spectrum"};
inline constexpr std::array<std::string_view, 6> kReduceWords{" ", "sum", "max", "min", "argmax", "argmin"};
inline constexpr std::array<std::string_view, 4> kPadWords{"zero", "reflect", "edge", "wrap"};

/// `defaults` with each word of `text` applied. Throws InputError for a bad word, but does not validate the
/// whole, so the shape may still be missing.
Draft apply_words(Draft defaults, std::string_view text);
/// The same for the words of a further output.
OutputDraft parse_output(const Problem& problem, std::string_view text);
/// These also check that the words fit together.
Draft parse_draft(std::string_view text);
Description parse_description(std::string_view text);
/// For what takes only a Problem. Throws InputError, which names the words and ends in the advice.
void refuse_pipeline_words(const Description& problem, const std::string& advice);
/// Whether the text could be part of a problem, as `f64` or `768` could.
bool are_problem_words(std::string_view text);
/// A line of a list without its comment, and without those columns between tabs that hold labels or times.
std::string words_of_line(std::string_view line);

inline constexpr std::string_view kFamilyWord = " family=";
/// The transform inside an open problem, with so many members, and then that word with a hash of the rest.
std::string family_text(const Description& problem, std::int64_t members);
/// In the cache: the problem's text, or an open problem's family_text().
std::string key_of(const Description& problem);

/// The words of the text form.
std::string_view word_for(Kind kind);
std::string_view word_for(Precision precision);
std::string_view word_for(Location location);
std::string_view word_for(Hook hook);
std::string word_for(ElementType type);
/// Reads the type of a named array, such as `bf16` or `c64`. Throws InputError.
ElementType parse_array_type(std::string_view word);
/// The words that name a kind or an operation.
std::vector<std::string> kind_words();

// These read canonical text without parsing it, so they are quick, and take words of a later release too.

/// Whether a key of the cache is a problem's, not a user's kernel's.
bool is_problem_text(std::string_view text);
/// Such as `256x256`.
std::string_view shape_in(std::string_view text);
/// What the text says of each field, by the field's name. Defaults are spelt out.
std::map<std::string, std::string> fields_of(std::string_view text);

}  // namespace fftune::detail
