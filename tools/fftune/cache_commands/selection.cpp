#include "cache_commands/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "cache_commands/text.hpp"
#include "expression_flags.hpp"
#include "problem/text.hpp"
#include "runtime/config/environment.hpp"
#include "runtime/lookup/stores.hpp"
#include "session.hpp"

namespace fftune::cli::inspect {
namespace {

std::string_view shape_word(const cache::Key& key) {
  return key.kind == cache::kFftKind ? detail::shape_in(key.problem) : std::string_view();
}

std::string kind_choices() { return detail::join_list(detail::kind_words(), ", ") + ", fft or kernel"; }

/// The shape in the spelling of canonical text.
std::string plain_shape(std::string_view text) {
  const bool is_one_word =
      !text.empty() && text.find_first_of("0123456789") == 0 && text.find(' ') == std::string_view::npos;
  if (!is_one_word) throw InputError("'" + std::string(text) + "' is not a shape");
  std::string shape;
  for (const std::int64_t length : detail::apply_words({}, text).problem.shape)
    shape += fmt::format("x{}", length);
  return shape.erase(0, 1);
}

KeyFilter size_filter(const std::string& size) {
  try {
    const std::size_t dots = size.find("..");
    if (dots == std::string::npos) {
      return [shape = plain_shape(size)](const cache::Key& key) { return shape_word(key) == shape; };
    }
    const double least = dots == 0 ? 0 : points_in(plain_shape(size.substr(0, dots)));
    const double most = dots + 2 == size.size() ? HUGE_VAL : points_in(plain_shape(size.substr(dots + 2)));
    if (least > most) throw InputError("the range '" + size + "' is empty");
    return [least, most](const cache::Key& key) {
      const std::string_view shape = shape_word(key);
      return !shape.empty() && points_in(shape) >= least && points_in(shape) <= most;
    };
  } catch (const InputError& error) {
    throw InputError(std::string("--size takes a shape such as 256x256, or a range such as 1000..5000: ") +
                     error.what());
  }
}

KeyFilter kind_filter(const std::string& given) {
  const std::string kind = detail::lower_case(given);
  if (kind == cache::kFftKind || kind == "kernel")
    return [kind](const cache::Key& key) { return key.kind == kind; };
  if (std::ranges::count(detail::kind_words(), kind) == 0) {
    throw InputError("--kind takes " + kind_choices() + ", not '" + given + "'");
  }
  return [word = kind + " "](const cache::Key& key) {
    return key.kind == cache::kFftKind && key.problem.find(word) != std::string::npos;
  };
}

}  // namespace

double points_in(std::string_view shape) {
  double points = 1;
  for (const char* at = shape.data(); at < shape.data() + shape.size();) {
    std::int64_t length = 0;
    at = std::from_chars(at, shape.data() + shape.size(), length).ptr;
    points *= static_cast<double>(length);
    if (at < shape.data() + shape.size()) ++at;
  }
  return points;
}

std::vector<Flag> with_filter_flags(std::vector<Flag> own) {
  own.push_back({"size", "SHAPE|LOW..HIGH", "Only this shape, or shapes with this many points"});
  own.push_back({"kind", "WORD", "Only " + kind_choices()});
  return own;
}

bool has_filter(const CommandLine& arguments) {
  return arguments.has("device") || arguments.has("size") || arguments.has("kind");
}

KeyFilter filter_from(const CommandLine& arguments) {
  const auto size = arguments.text("size");
  const auto kind = arguments.text("kind");
  return [on_device = device_filter_from(arguments), of_size = size ? size_filter(*size) : any_key,
          of_kind = kind ? kind_filter(*kind) : any_key](const cache::Key& key) {
    return of_kind(key) && of_size(key) && on_device(key);
  };
}

bool names_device_by_text(const CommandLine& arguments) {
  // Longer numbers are models, such as 4090.
  constexpr std::size_t kOrdinalDigits = 2;
  const auto word = arguments.text("device");
  return word && *word != "host" &&
         (word->size() > kOrdinalDigits || word->find_first_not_of("0123456789") != std::string::npos);
}

KeyFilter device_filter_from(const CommandLine& arguments) {
  const auto word = arguments.text("device");
  if (!word) return any_key;
  if (*word == "host") return [](const cache::Key& key) { return key.device.arch == "host"; };
  if (names_device_by_text(arguments)) {
    return [part = detail::lower_case(*word)](const cache::Key& key) {
      return detail::lower_case(device_text(key.device)).find(part) != std::string::npos;
    };
  }
  return [here = detail::cache_key({}, device_from(arguments)).device](const cache::Key& key) {
    cache::Device device = key.device;
    device.link.clear();
    return device == here;
  };
}

std::optional<Description> problem_of(const cache::Key& key) {
  if (key.kind != cache::kFftKind) return std::nullopt;
  try {
    return detail::parse_description(key.problem);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

WorkloadName::WorkloadName(const CommandLine& arguments)
    : text_(arguments.words()), on_device_(device_filter_from(arguments)) {
  try {
    fft_ = describe(with_expressions(detail::parse_draft(text_), arguments));
    text_ = fft_->text();
    const Description on_host = located(*fft_, Location::device);
    host_text_ = on_host.text();
  } catch (const InputError& error) {
    if (has_expression_flags(arguments)) throw;
    why_no_fft_ = error.what();
    host_text_ = text_;
  }
}

const std::string& WorkloadName::text_on(const cache::Device& device) const {
  return device.arch == "host" ? host_text_ : text_;
}

bool WorkloadName::matches(const cache::Key& key) const {
  // The key of a kernel or a reduction says which it is before its name.
  const bool is_start = !fft_ && key.kind != cache::kFftKind &&
                        std::ranges::any_of(std::array{"", "kernel ", "reduction "}, [&](const char* sort) {
                          return key.problem.starts_with(sort + text_ + " ");
                        });
  return (is_start || key.problem == text_on(key.device)) && on_device_(key);
}

void WorkloadName::require_fft() const {
  if (!fft_) throw InputError(why_no_fft_ + "; nor does the cache have a kernel of that name");
}

}  // namespace fftune::cli::inspect
