#include "support/pipeline_reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <stdexcept>

#include "graph/members.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/text.hpp"

namespace fftune::test {
namespace {

using detail::Dim;
using detail::Hook;
using detail::Side;
using detail::Storage;
using Lengths = std::vector<std::int64_t>;

/// A right value, and the error that a good implementation may have in it.
struct Sample {
  Number value;
  long double slack = 0;
};

/// One member, over the transformed axes.
struct Grid {
  Lengths shape;
  std::vector<Sample> samples;
};

std::int64_t product(const Lengths& lengths) {
  return std::reduce(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

/// In a list of things with names, or its size.
std::size_t position_of(std::string_view name, const auto& list) {
  return std::ranges::find_if(list, [&](const auto& one) { return one.name == name; }) - list.begin();
}

Lengths unravel(std::int64_t flat, const Lengths& shape) {
  Lengths index(shape.size());
  for (std::size_t d = shape.size(); d-- > 0; flat /= shape[d]) index[d] = flat % shape[d];
  return index;
}

/// Entry k along the axis becomes entry source(k), or zero if there is none such.
template <class Source>
void take(Grid& grid, std::size_t axis, std::int64_t length, const Source& source) {
  const std::int64_t inner = product({grid.shape.begin() + static_cast<int>(axis) + 1, grid.shape.end()});
  const std::int64_t had = std::exchange(grid.shape[axis], length);
  std::vector<Sample> taken;
  for (std::size_t start = 0; start < grid.samples.size(); start += had * inner) {
    for (std::int64_t k = 0; k < length; ++k) {
      const std::int64_t from = source(k);
      for (std::int64_t i = 0; i < inner; ++i) {
        taken.push_back(from >= 0 && from < had ? grid.samples[start + from * inner + i] : Sample{});
      }
    }
  }
  grid.samples = std::move(taken);
}

/// grid[first : first + length], with zeros past the end.
void slice(Grid& grid, std::size_t axis, std::int64_t first, std::int64_t length) {
  take(grid, axis, length, [&](std::int64_t k) { return first + k; });
}

void roll(Grid& grid, std::size_t axis, std::int64_t by) {
  const std::int64_t n = grid.shape[axis];
  take(grid, axis, n, [&](std::int64_t k) { return (k - by + n) % n; });
}

void fftshift(Grid& grid, std::size_t axis) { roll(grid, axis, grid.shape[axis] / 2); }
void ifftshift(Grid& grid, std::size_t axis) { roll(grid, axis, -(grid.shape[axis] / 2)); }

/// Keeps the lowest frequencies in FFT order, and drops the others or makes them zero.
void resize_spectrum(Grid& grid, std::size_t axis, std::int64_t length) {
  const std::int64_t had = grid.shape[axis];
  const std::int64_t m = std::min(had, length);
  take(grid, axis, length, [&](std::int64_t k) {
    if (k < (m + 1) / 2) return k;
    return length - k <= m / 2 ? had - (length - k) : -1;
  });
}

long double rms(const Grid& grid) {
  long double sum = 0;
  for (const Sample& sample : grid.samples) sum += std::norm(sample.value);
  return std::sqrt(sum / static_cast<long double>(grid.samples.size()));
}

class Reference {
 public:
  explicit Reference(const PipelineCase& run)
      : run_(run),
        draft_(run.draft),
        problem_(draft_.problem),
        dims_(detail::dims_of(run.problem)),
        full_(detail::transformed_shape(problem_)),
        bins_(full_),
        epsilon_(allowed_error(problem_.precision)) {
    if (detail::has_real_signal(problem_)) bins_.back() = bins_.back() / 2 + 1;
  }

  /// Calls `use` with the offset of each element that the first `batch` entries give, and its right value.
  template <class Use>
  void each_output(std::int64_t batch, const Use& use) const {
    const std::int64_t members = detail::member_count(run_.problem.fft()) / run_.problem.batch() * batch;
    for (std::int64_t first = 0; first < members; first += draft_.run) {
      Grid total = member(first);
      for (std::int64_t next = 1; next < draft_.run; ++next) combine(total, member(first + next));
      for (std::size_t at = 0; at < total.samples.size(); ++at) {
        const Lengths place = place_of(first / draft_.run, &Dim::olength, total, at);
        use(offset_of(place, &Dim::ostride), total.samples[at]);
      }
    }
  }

 private:
  /// The index along the batch and each axis.
  Lengths place_of(std::int64_t member, std::int64_t Dim::* length, const Grid& grid, std::size_t at) const {
    Lengths within = unravel(static_cast<std::int64_t>(at), grid.shape);
    Lengths place(dims_.size());
    for (std::size_t d = dims_.size(); d-- > 0;) {
      if (dims_[d].transformed) {
        place[d] = within.back();
        within.pop_back();
      } else {
        place[d] = member % (dims_[d].*length);
        member /= dims_[d].*length;
      }
    }
    return place;
  }

  std::int64_t offset_of(const Lengths& place, std::int64_t Dim::* stride) const {
    std::int64_t offset = 0;
    for (std::size_t d = 0; d < place.size(); ++d) offset += place[d] * (dims_[d].*stride);
    return offset;
  }

  /// A tile numbers its members as the whole does, and lies at its start.
  std::int64_t number_of(std::int64_t member) const {
    const Lengths place = place_of(member, &Dim::length, {full_, {}}, 0);
    std::int64_t number = 0;
    for (std::size_t d = 0; d < place.size(); ++d) {
      const std::int64_t length = run_.problem.whole.empty() ? dims_[d].length : run_.problem.whole[d];
      if (!dims_[d].transformed) number = number * length + place[d];
    }
    return number;
  }

  Number in_precision(Number value) const {
    return problem_.precision == Precision::f32 ? Number(std::complex<float>(value)) : value;
  }

  Number broadcast(const detail::Draft::Array& declared, const Bytes& values, const Lengths& place) const {
    std::int64_t offset = 0;
    for (std::size_t d = 0; d < declared.shape.size(); ++d) {
      if (declared.shape[d] == 1) continue;
      offset = offset * declared.shape[d] + place.at(place.size() + d - declared.shape.size());
    }
    const Number value = read_element(values, declared.type, offset);
    return declared.type.storage == Storage::i64 ? value : in_precision(value);
  }

  graph::Type number_type(bool complex) const {
    const graph::Type real = problem_.precision == Precision::f32 ? graph::Type::f32 : graph::Type::f64;
    return complex ? complex_type(real) : real;
  }

  /// A name that an expression uses, other than x.
  struct Named {
    graph::Type type;
    std::function<Number(const Lengths& place)> value;
  };

  std::optional<Named> named(std::string_view name, std::int64_t member) const {
    if (name == "b") return Named{graph::Type::i64, [b = number_of(member)](auto&) { return 1.0L * b; }};
    if (name.size() == 2 && name[0] == 'i' && std::isdigit(name[1]) != 0) {
      return Named{graph::Type::i64, [d = name[1] - '0' + 1](auto& place) { return 1.0L * place.at(d); }};
    }
    if (const std::size_t s = position_of(name, run_.problem.scalars); s < run_.scalars.size()) {
      return Named{number_type(run_.problem.scalars[s].complex),
                   [this, s](auto&) { return in_precision(run_.scalars[s]); }};
    }
    const std::size_t a = position_of(name, draft_.arrays);
    if (a == draft_.arrays.size()) return std::nullopt;
    const detail::ElementType stored = draft_.arrays[a].type;
    graph::Type type = number_type(stored.complex);
    if (stored.storage >= Storage::i64)
      type = stored.storage == Storage::i64 ? graph::Type::i64 : graph::Type::boolean;
    const Bytes* values = &run_.arrays.at(position_of(name, run_.problem.arrays()));
    return Named{type,
                 [this, a, values](auto& place) { return broadcast(draft_.arrays[a], *values, place); }};
  }

  /// The slack of a result is what the slack of x makes of it, and the expression's own rounding.
  void apply(Hook hook, bool takes_complex, bool gives_complex, std::int64_t member, Grid& grid) const {
    if (!draft_.at(hook)) return;
    graph::Graph graph;
    std::vector<Named> names;
    const graph::NodeId root = draft_.at(hook)(
        graph, number_type(gives_complex), [&](std::string_view name) -> std::optional<graph::NodeId> {
          if (name == "x") return graph.leaf(0, number_type(takes_complex));
          const std::optional<Named> found = named(name, member);
          if (!found) return std::nullopt;
          names.push_back(*found);
          return graph.leaf(static_cast<int>(names.size()), found->type);
        });
    std::vector<Number> leaves(names.size() + 1);
    const auto value_at = [&](Number x) {
      leaves[0] = takes_complex ? x : x.real();
      return value_of(graph, root, leaves);
    };
    for (std::size_t at = 0; at < grid.samples.size(); ++at) {
      const Lengths place = place_of(member, &Dim::length, grid, at);
      for (std::size_t n = 0; n < names.size(); ++n) leaves[n + 1] = names[n].value(place);
      const auto [x, slack] = grid.samples[at];
      const Number result = value_at(x);
      const long double step = std::hypot(slack, rounding(x));
      const long double moved =
          std::max(std::abs(value_at(x + step) - result), std::abs(value_at(x + Number(0, step)) - result));
      grid.samples[at] = {result, std::hypot(moved, rounding(result))};
    }
  }

  long double rounding(Number value) const { return epsilon_ / 4 * std::abs(value); }

  /// Unscaled. A transform spreads the errors of its input evenly, and adds its own.
  void transform(Grid& grid, bool inverse) const {
    Problem bare;
    bare.shape = full_;
    bare.direction = inverse ? Direction::inverse : Direction::forward;
    if (detail::has_real_signal(problem_)) bare.kind = inverse ? Kind::c2r : Kind::r2c;
    if (detail::is_cosine(problem_)) {
      bare.kind = problem_.kind;
      bare.norm = problem_.norm;
    }
    Values values;
    long double variance = 0;
    for (const Sample& sample : grid.samples) {
      values.push_back(sample.value);
      variance += std::norm(sample.slack) + std::norm(epsilon_ * sample.value);
    }
    if (bare.kind == Kind::c2r) variance *= 2;
    grid = {inverse ? full_ : bins_, {}};
    for (const Number value : reference_of_values(bare, values)) grid.samples.push_back({value});
    if (detail::is_cosine(problem_)) variance *= cosine_gain(values, grid);
    for (Sample& sample : grid.samples) sample.slack = std::sqrt(variance);
  }

  /// The mean square of an output over the input's energy. On short axes it depends much on the input.
  long double cosine_gain(const Values& input, const Grid& output) const {
    long double usual = 1;
    for (const std::int64_t length : full_)
      usual *= 1.0L * detail::cosine_of(problem_).period(length) / length;
    long double energy = 0;
    for (const Number value : input) energy += std::norm(value);
    return energy > 0 ? std::max(usual, std::norm(rms(output)) / energy) : usual;
  }

  static void scale(Grid& grid, long double factor) {
    for (Sample& sample : grid.samples) sample = {sample.value * factor, sample.slack * factor};
  }

  Grid read_member(std::int64_t member) const {
    Grid grid{problem_.kind == Kind::c2r ? bins_ : full_, {}};
    if (!draft_.in.sizes.empty()) grid.shape = draft_.in.sizes;
    grid.samples.resize(product(grid.shape));
    const detail::ElementType type = run_.problem.input().type;
    for (std::size_t at = 0; at < grid.samples.size(); ++at) {
      const std::int64_t offset = offset_of(place_of(member, &Dim::length, grid, at), &Dim::istride);
      grid.samples[at].value = in_precision(read_element(run_.input, type, offset));
    }
    return grid;
  }

  bool is_halved(std::size_t axis) const {
    return detail::has_real_signal(problem_) && axis + 1 == full_.size();
  }

  void pad(Grid& grid) const {
    for (std::size_t axis = 0; axis < full_.size(); ++axis) {
      if (!detail::is_inverse(problem_) || detail::is_cosine(problem_)) {
        const std::int64_t before = draft_.in.offsets.empty() ? 0 : draft_.in.offsets[axis];
        const std::int64_t last = grid.shape[axis] - 1;
        take(grid, axis, full_[axis], [&](std::int64_t k) {
          return draft_.in.reflects ? last - std::abs(last - std::abs(k - before)) : k - before;
        });
        if (draft_.in.shift) ifftshift(grid, axis);
      } else if (is_halved(axis)) {
        slice(grid, axis, 0, bins_[axis]);
      } else {
        if (draft_.in.shift) ifftshift(grid, axis);
        resize_spectrum(grid, axis, full_[axis]);
      }
    }
  }

  void crop(Grid& grid) const {
    for (std::size_t axis = 0; axis < full_.size(); ++axis) {
      const std::int64_t kept = draft_.out.sizes.empty() ? grid.shape[axis] : draft_.out.sizes[axis];
      if (detail::is_inverse(problem_) || detail::convolves(problem_) || detail::is_cosine(problem_)) {
        if (draft_.out.shift) fftshift(grid, axis);
        slice(grid, axis, draft_.out.offsets.empty() ? 0 : draft_.out.offsets[axis], kept);
      } else if (is_halved(axis)) {
        slice(grid, axis, 0, kept);
      } else {
        resize_spectrum(grid, axis, kept);
        if (draft_.out.shift) fftshift(grid, axis);
      }
    }
    // Errors gather near large values, such as the mean's bin, and a crop may keep just those.
    if (draft_.out.sizes.empty()) return;
    const long double least = epsilon_ * rms(grid);
    for (Sample& sample : grid.samples) sample.slack = std::max(sample.slack, least);
  }

  Grid filter_of(std::int64_t member) const {
    const bool is_signal = detail::has_signal_filter(run_.problem);
    Grid grid{is_signal ? full_ : bins_, {}};
    if (!draft_.taps.empty()) grid.shape = draft_.taps;
    const std::int64_t size = product(grid.shape);
    const std::int64_t first = number_of(member) % draft_.filters * size;
    const detail::ElementType type = detail::given_filter(run_.problem).type;
    for (std::int64_t at = 0; at < size; ++at)
      grid.samples.push_back({read_element(run_.filter, type, first + at)});
    if (!is_signal) return grid;
    for (std::size_t axis = 0; axis < full_.size(); ++axis) slice(grid, axis, 0, full_[axis]);
    transform(grid, false);
    return grid;
  }

  void multiply(Grid& grid, const Grid& filter) const {
    for (std::size_t at = 0; at < grid.samples.size(); ++at) {
      const auto [x, x_slack] = grid.samples[at];
      const auto [h, h_slack] = filter.samples[at];
      grid.samples[at] = {x * (problem_.operation == Operation::corr ? std::conj(h) : h),
                          std::hypot(x_slack * std::abs(h), h_slack * std::abs(x))};
    }
  }

  Grid member(std::int64_t member) const {
    Grid grid = read_member(member);
    const bool is_complex_input = !detail::is_real_input(problem_);
    apply(Hook::load, is_complex_input, is_complex_input, member, grid);
    pad(grid);
    transform(grid, detail::is_inverse(problem_));
    if (detail::convolves(problem_)) {
      if (run_.problem.filter() != nullptr) multiply(grid, filter_of(member));
      apply(Hook::spectrum, true, true, member, grid);
      transform(grid, true);
      scale(grid, 1.0L / static_cast<long double>(product(full_)));
    }
    scale(grid, detail::scale_of(problem_));
    crop(grid);
    apply(Hook::store, !detail::is_real_output(problem_), run_.problem.output().type.complex, member, grid);
    return grid;
  }

  void combine(Grid& total, const Grid& next) const {
    for (std::size_t at = 0; at < total.samples.size(); ++at) {
      Sample& sum = total.samples[at];
      const Sample& term = next.samples[at];
      if (draft_.reduce == detail::Combiner::sum) {
        sum.value += term.value;
        // Members may be equal, as with a stride of zero, and then so are their errors.
        sum.slack += term.slack + rounding(sum.value) / 4;
      } else {
        if (std::isnan(term.value.real()) || term.value.real() > sum.value.real()) sum.value = term.value;
        sum.slack = std::max(sum.slack, term.slack);
      }
    }
  }

  const PipelineCase& run_;
  const detail::Draft& draft_;
  const Problem& problem_;  ///< of the whole, where the case is a tile
  std::vector<Dim> dims_;
  Lengths full_;
  Lengths bins_;
  long double epsilon_;
};

/// How far a stored number is from the right one, beyond what rounding to its type explains.
long double excess(long double actual, long double expected, Storage storage) {
  if (std::isnan(actual) || std::isnan(expected)) {
    return std::isnan(actual) == std::isnan(expected) ? 0 : HUGE_VALL;
  }
  if (storage == Storage::f16) {
    actual = std::clamp(actual, -0x1p16L, 0x1p16L);
    expected = std::clamp(expected, -0x1p16L, 0x1p16L);
  }
  if (actual == expected) return 0;
  if (std::isinf(actual) || std::isinf(expected)) return HUGE_VALL;
  const int digits = std::map<Storage, int>{
      {Storage::f16, 11}, {Storage::bf16, 8}, {Storage::f32, 24}, {Storage::f64, 53}}[storage];
  const int exponent = std::max(std::ilogb(actual), storage == Storage::f16 ? -14 : -1022);
  return std::max(std::abs(actual - expected) - std::ldexp(1.0L, exponent - digits), 0.0L);
}

/// In place, the transform may also write over any element of its input.
std::vector<bool> writable_input(const detail::Description& problem) {
  std::vector<bool> writable(problem.output_bytes());
  if (!problem.inplace || !detail::has_halved_side(problem)) return writable;
  Problem reversed = detail::problem_of(problem);
  reversed.kind = reversed.kind == Kind::r2c ? Kind::c2r : Kind::r2c;
  std::swap(reversed.istrides, reversed.ostrides);
  const std::vector<bool> input = output_mask(reversed);
  std::copy_n(input.begin(), std::min(input.size(), writable.size()), writable.begin());
  return writable;
}

}  // namespace

Pipeline PipelineCase::pipeline() const { return detail::PipelineAccess::pipeline(problem); }

Bytes& PipelineCase::array(std::string_view name) { return arrays.at(position_of(name, problem.arrays())); }

Operands PipelineCase::operands(const std::function<const void*(const Bytes&)>& place) const {
  Operands operands;
  for (std::size_t a = 0; a < arrays.size(); ++a) operands.array(problem.arrays()[a].name, place(arrays[a]));
  for (std::size_t s = 0; s < scalars.size(); ++s) operands.scalar(problem.scalars[s].name, scalars[s]);
  if (!filter.empty()) operands.filter(place(filter));
  return operands;
}

std::string PipelineCase::description() const {
  std::string text = problem.text();
  for (const Hook hook : {Hook::load, Hook::spectrum, Hook::store}) {
    const std::string& expression = texts.at(static_cast<std::size_t>(hook));
    if (!expression.empty()) text += fmt::format("; {}: {}", detail::word_for(hook), expression);
  }
  for (const detail::Draft::Array& one : draft.arrays) {
    text += fmt::format("; {}: {} [{}]", one.name, detail::word_for(one.type), fmt::join(one.shape, ","));
  }
  return text;
}

Bytes blank_output(const PipelineCase& run) {
  return run.problem.inplace ? run.input : Bytes(run.problem.output_bytes(), std::byte{0xFF});
}

Bytes reference_output(const PipelineCase& run) {
  Bytes output = blank_output(run);
  const detail::ElementType type = run.problem.output().type;
  Reference(run).each_output(run.problem.batch(), [&](std::int64_t offset, const Sample& right) {
    write_element(output, type, offset, right.value);
  });
  return output;
}

std::string mismatch(const PipelineCase& run, const Bytes& output, std::int64_t batch) {
  const Bytes blank = blank_output(run);
  if (output.size() != blank.size()) return fmt::format("{} bytes, not {}", output.size(), blank.size());
  const detail::ElementType type = run.problem.output().type;
  const auto size = static_cast<std::int64_t>(detail::bytes_of(type));
  std::vector<bool> writable = writable_input(run.problem);
  long double squares = 0;
  long double count = 0;
  long double worst = 0;
  std::string example;
  Reference(run).each_output(
      batch > 0 ? batch : run.problem.batch(), [&](std::int64_t offset, const Sample& right) {
        std::fill_n(writable.begin() + offset * size, size, true);
        const Number got = read_element(output, type, offset);
        const long double error =
            std::hypot(excess(got.real(), right.value.real(), type.storage),
                       type.complex ? excess(got.imag(), right.value.imag(), type.storage) : 0);
        // The slack is NaN where the right value is.
        const long double ratio = error == 0 ? 0 : error / (right.slack > 0 ? right.slack : 0);
        squares += ratio * ratio;
        ++count;
        if (ratio <= worst) return;
        worst = ratio;
        example = fmt::format("element {} is ({:.9g}, {:.9g}), not ({:.9g}, {:.9g})", offset, got.real(),
                              got.imag(), right.value.real(), right.value.imag());
      });
  // The mean of few errors scatters more.
  const long double times = std::sqrt(squares / count) / (2 + 2 / std::sqrt(count));
  if (!(times <= 1)) return fmt::format("the error is {:.3g} times the tolerance; {}", times, example);
  for (std::size_t at = 0; at < output.size(); ++at) {
    if (!writable[at] && output[at] != blank[at])
      return fmt::format("byte {} is no output, yet was written", at);
  }
  return "";
}

}  // namespace fftune::test
