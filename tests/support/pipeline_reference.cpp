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
#include "support/formula.hpp"

namespace fftune::test {
namespace {

using namespace plain;
using detail::Dim;
using detail::Hook;
using detail::Pad;
using detail::Reduce;
using detail::Storage;

/// In a list of things with names, or its size.
std::size_t position_of(std::string_view name, const auto& list) {
  return std::ranges::find_if(list, [&](const auto& one) { return one.name == name; }) - list.begin();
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

  /// Transforms the first `batch` entries.
  void run(std::int64_t batch) {
    batch_ = batch;
    const bool is_complex_input = !detail::is_real_input(problem_);
    const Formula load =
        formula(draft_.load, Hook::load, run_.problem.input().type.complex, is_complex_input);
    for (std::int64_t member = 0;
         member < detail::member_count(run_.problem.fft()) / run_.problem.batch() * batch; ++member) {
      Grid& grid = members_.emplace_back(Grid{problem_.kind == Kind::c2r ? bins_ : full_, {}});
      if (!draft_.in.sizes.empty()) grid.shape = draft_.in.sizes;
      for (std::int64_t at = 0, count = product(grid.shape); at < count; ++at)
        grid.samples.push_back(load.value_at({place_of(member, grid, at), member}));
      pad(grid);
      transform(grid, detail::is_inverse(problem_));
      if (run_.problem.filter() != nullptr) multiply(grid, filter_of(member));
    }
    if (detail::convolves(problem_))
      members_ = applied(formula(draft_.spectrum, Hook::spectrum, true, true), members_);
    for (Grid& grid : members_) {
      if (detail::convolves(problem_)) transform(grid, true);
      if (detail::convolves(problem_)) scale(grid, 1.0L / static_cast<long double>(product(full_)));
      scale(grid, detail::scale_of(problem_));
    }
  }

  /// Calls `use` with the offset of each element of that output, and its right value. Of the numbers that an
  /// argmax may give, that is the one in `actual`, if any.
  template <class Use>
  void each_output(std::size_t write, const Bytes* actual, const Use& use) const {
    const detail::OutputDraft& said = write == 0 ? draft_.out : draft_.more_outputs.at(write - 1);
    const detail::Tensor& tensor = run_.problem.output(write);
    std::vector<Grid> results = members_;
    for (Grid& grid : results) crop(grid, said);
    const bool is_complex = !detail::is_real_output(problem_);
    const bool stays_complex = is_complex && (!said.is_real || (said.after && said.reduce <= Reduce::sum));
    const Formula store = formula(said.store, Hook::store, is_complex, stays_complex);
    const std::vector<std::vector<Sample>> terms = terms_of(write, results, store);
    const Formula after = formula(said.after, Hook::after,
                                  stays_complex && !(said.is_real && store.is_real()), tensor.type.complex);
    for (std::int64_t flat = 0, count = product(tensor.shape) * batch_ / run_.problem.batch(); flat < count;
         ++flat) {
      const Lengths place = unravel(flat, tensor.shape);
      const std::int64_t offset =
          std::inner_product(place.begin(), place.end(), tensor.strides.begin(), std::int64_t{0});
      if (said.reduce < Reduce::argmax) {
        const Sample total = combined(terms[flat], said.reduce);
        use(offset, said.after ? after.value_at({place, 0, total}) : total);
        continue;
      }
      const long double given = actual != nullptr ? read_element(*actual, tensor.type, offset).real() : -1;
      use(offset, Sample{winner(terms[flat], said.reduce, given)});
    }
  }

 private:
  /// The index along the batch and each axis.
  Lengths place_of(std::int64_t member, const Grid& grid, std::int64_t at,
                   const Lengths& lengths = {}) const {
    Lengths within = unravel(at, grid.shape);
    Lengths place(dims_.size());
    for (std::size_t d = dims_.size(); d-- > 0;) {
      if (dims_[d].transformed) {
        place[d] = within.back();
        within.pop_back();
      } else {
        const std::int64_t length = lengths.empty() ? dims_[d].length : lengths[d];
        place[d] = member % length;
        member /= length;
      }
    }
    return place;
  }

  /// A tile numbers its members as the whole does, and lies at its start.
  std::int64_t number_of(std::int64_t member) const {
    const Lengths place = place_of(member, {full_, {}}, 0);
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

  graph::Type number_type(bool complex) const {
    const graph::Type real = problem_.precision == Precision::f32 ? graph::Type::f32 : graph::Type::f64;
    return complex ? complex_type(real) : real;
  }

  Sample element_of(Hook hook, const Element& element, const Lengths& subscripts) const {
    if (hook == Hook::load) {
      const detail::Tensor& input = run_.problem.input();
      const std::int64_t offset = offset_in(input.shape, input.strides, element.place, subscripts,
                                            input.is_mapped ? draft_.in.pad : Pad::zero);
      return {offset < 0 ? 0 : in_precision(read_element(run_.input, input.type, offset))};
    }
    if (subscripts.empty()) return element.x;
    Lengths place = element.place;
    std::ranges::copy_backward(subscripts, place.end());
    std::int64_t member = 0;
    for (std::size_t d = 0; d < place.size(); ++d) {
      if (dims_[d].transformed) continue;
      if (place[d] < 0 || place[d] >= dims_[d].length) return {};
      member = member * dims_[d].length + place[d];
    }
    return element.members->at(member).samples.at(element.at);
  }

  /// Other than x.
  std::optional<Named> named(std::string_view name, bool in_subscript) const {
    if (name == "b")
      return Named{graph::Type::i64,
                   [this](const Element& at, auto&) { return Sample{1.0L * number_of(at.member)}; }};
    if (name.size() == 2 && name[0] == 'i' && std::isdigit(name[1]) != 0) {
      return Named{graph::Type::i64, [d = name[1] - '0' + 1](const Element& at, auto&) {
                     return Sample{1.0L * at.place.at(d)};
                   }};
    }
    if (const std::size_t s = position_of(name, run_.problem.scalars); s < run_.scalars.size()) {
      const detail::Scalar& scalar = run_.problem.scalars[s];
      if (scalar.is_integer && in_subscript) {
        return Named{graph::Type::i64, [this, s](auto&, auto&) {
                       return Sample{1.0L * run_.scalars[s].real() + run_.scalars[s].imag()};
                     }};
      }
      return Named{number_type(scalar.complex && !scalar.is_integer),
                   [this, s](auto&, auto&) { return Sample{in_precision(run_.scalars[s])}; }};
    }
    const std::size_t a = position_of(name, draft_.arrays);
    if (a == draft_.arrays.size()) return std::nullopt;
    const detail::Draft::Array* array = &draft_.arrays[a];
    graph::Type type = number_type(array->type.complex);
    if (array->type.storage >= Storage::i64)
      type = array->type.storage == Storage::i64 ? graph::Type::i64 : graph::Type::boolean;
    if (in_subscript && array->type.storage >= Storage::i8 && array->type.storage < Storage::i64)
      type = graph::Type::i64;
    const Bytes* values = &run_.arrays.at(position_of(name, run_.problem.arrays()));
    const Lengths strides = array->strides.empty() ? row_major(array->shape) : array->strides;
    return Named{type, [=, this](const Element& at, const Lengths& subscripts) {
                   const std::int64_t offset = offset_in(array->shape, strides, at.place, subscripts);
                   const Number value = offset < 0 ? 0 : read_element(*values, array->type, offset);
                   return Sample{is_integral(type) ? value : in_precision(value)};
                 }};
  }

  /// Of an Expression or a PlaceExpression.
  template <class Function>
  Formula formula(const Function& function, Hook hook, bool takes_complex, bool gives_complex) const {
    Formula made{epsilon_ / 4};
    std::map<std::tuple<std::string, std::vector<graph::NodeId>, graph::Type>, graph::NodeId> leaves;
    const detail::Names names = [&](std::string_view name, std::span<const detail::Subscript> subscripts,
                                    bool in_subscript) -> std::optional<graph::NodeId> {
      std::optional<Named> found = named(name, in_subscript);
      if (name == "x")
        found = Named{number_type(takes_complex), std::bind_front(&Reference::element_of, this, hook), true};
      if (!found) return std::nullopt;
      for (const detail::Subscript& one : subscripts) found->subscripts.push_back(one.position.value());
      const auto [leaf, is_new] =
          leaves.emplace(std::tuple(name, found->subscripts, found->type),
                         made.graph.leaf(static_cast<int>(made.names.size()), found->type));
      if (is_new) made.names.push_back(*found);
      return leaf->second;
    };
    if (!function) {
      names("x", {}, false);
    } else if constexpr (std::is_same_v<Function, detail::PlaceExpression>) {
      for (const detail::Subscript& one : function(made.graph, number_type(false), names))
        made.roots.push_back(one.position.value());
    } else {
      made.roots = {function(made.graph, number_type(gives_complex), names)};
    }
    return made;
  }

  template <class Visit>
  void each_element(const std::vector<Grid>& members, const Visit& visit) const {
    for (std::int64_t member = 0; member < std::ssize(members); ++member) {
      const Grid& grid = members[member];
      for (std::size_t at = 0; at < grid.samples.size(); ++at)
        visit(Element{place_of(member, grid, static_cast<std::int64_t>(at)), member, grid.samples[at],
                      &members, at});
    }
  }

  std::vector<Grid> applied(const Formula& formula, const std::vector<Grid>& members) const {
    std::vector<Grid> values = members;
    if (formula.roots.empty()) return values;
    each_element(members,
                 [&](const Element& one) { values[one.member].samples[one.at] = formula.value_at(one); });
    return values;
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

  bool is_halved(std::size_t axis) const {
    return detail::has_real_signal(problem_) && axis + 1 == full_.size();
  }

  void pad(Grid& grid) const {
    for (std::size_t axis = 0; axis < full_.size(); ++axis) {
      if (!detail::is_inverse(problem_) || detail::is_cosine(problem_)) {
        const std::int64_t before = draft_.in.offsets.empty() ? 0 : draft_.in.offsets[axis];
        const std::int64_t length = grid.shape[axis];
        take(grid, axis, full_[axis], [&](std::int64_t k) {
          return folded(k - before, length, draft_.in.shape.empty() ? draft_.in.pad : Pad::zero);
        });
        if (draft_.in.shift) ifftshift(grid, axis);
      } else if (is_halved(axis)) {
        slice(grid, axis, 0, bins_[axis]);
      } else {
        if (draft_.in.shift) ifftshift(grid, axis);
        resize_spectrum(grid, axis, full_[axis]);
      }
      if (!draft_.in.rolls.empty()) roll(grid, axis, draft_.in.rolls[axis]);
    }
  }

  void crop(Grid& grid, const detail::EndDraft& end) const {
    for (std::size_t axis = 0; axis < full_.size(); ++axis) {
      if (!end.rolls.empty()) roll(grid, axis, end.rolls[axis]);
      const std::int64_t kept = end.sizes.empty() ? grid.shape[axis] : end.sizes[axis];
      if (detail::is_inverse(problem_) || detail::convolves(problem_) || detail::is_cosine(problem_)) {
        if (end.shift) fftshift(grid, axis);
        slice(grid, axis, end.offsets.empty() ? 0 : end.offsets[axis], kept);
      } else if (is_halved(axis)) {
        slice(grid, axis, 0, kept);
      } else {
        resize_spectrum(grid, axis, kept);
        if (end.shift) fftshift(grid, axis);
      }
    }
    // Errors gather near large values, such as the mean's bin, and a crop may keep just those.
    if (end.sizes.empty()) return;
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

  /// For each element of that output, in row-major order, the values that go there.
  std::vector<std::vector<Sample>> terms_of(std::size_t write, const std::vector<Grid>& results,
                                            const Formula& store) const {
    const detail::OutputDraft& said = write == 0 ? draft_.out : draft_.more_outputs.at(write - 1);
    const Lengths& shape = run_.problem.output(write).shape;
    const Lengths strides = row_major(shape);
    const Formula at = formula(said.at, Hook::at, !detail::is_real_output(problem_), false);
    const Pad pad =
        write == 0 && draft_.in.sizes.empty() && draft_.in.shape.empty() ? draft_.in.pad : Pad::zero;
    const int line = detail::axes_of(problem_).back() + 1;
    const std::optional<Named> matrix = named(said.matrix, false);
    std::vector<std::vector<Sample>> terms(product(shape));
    const auto add = [&](const Element& one) {
      const Sample value = store.value_at(one);
      // Axes that are reduced have length 1, and so broadcast.
      Lengths place = said.run == 1 ? one.place
                                    : place_of(one.member / said.run, results[0],
                                               static_cast<std::int64_t>(one.at), shape);
      for (std::int64_t m = 0; m < (matrix ? shape[line] : 1); ++m) {
        const long double weight = matrix ? matrix->value(one, {one.place[line], m}).value.real() : 1;
        if (matrix) place[line] = m;
        const std::int64_t flat =
            offset_in(shape, strides, place, said.at ? at.subscripts_at(one) : Lengths(), pad);
        if (flat >= 0) terms[flat].push_back({value.value * weight, value.slack * std::abs(weight)});
      }
    };
    // Only an argmax minds their order.
    std::map<Lengths, Element> sorted;
    each_element(results, [&](const Element& one) {
      said.reduce < Reduce::argmax ? add(one) : void(sorted.emplace(one.place, one));
    });
    for (const auto& [place, one] : sorted) add(one);
    return terms;
  }

  static bool beats(const Sample& a, const Sample& b, Reduce how) {
    if (std::isnan(a.value.real()) || std::isnan(b.value.real())) return !std::isnan(b.value.real());
    return how == Reduce::max || how == Reduce::argmax ? a.value.real() > b.value.real()
                                                       : a.value.real() < b.value.real();
  }

  Sample combined(const std::vector<Sample>& terms, Reduce how) const {
    Sample total = terms.empty() ? Sample{} : terms.front();
    for (std::size_t n = 1; n < terms.size(); ++n) {
      if (how <= Reduce::sum) {
        total.value += terms[n].value;
        // Members may be equal, as with a stride of zero, and then so are their errors.
        total.slack += terms[n].slack + rounding(total.value) / 4;
      } else {
        total = {(beats(terms[n], total, how) ? terms[n] : total).value,
                 std::max(total.slack, terms[n].slack)};
      }
    }
    return total;
  }

  static long double winner(const std::vector<Sample>& terms, Reduce how, long double given) {
    std::size_t best = 0;
    for (std::size_t n = 1; n < terms.size(); ++n) best = beats(terms[n], terms[best], how) ? n : best;
    if (given < 0 || given >= static_cast<long double>(terms.size())) return static_cast<long double>(best);
    const Sample& named = terms[static_cast<std::size_t>(given)];
    const bool is_close = std::abs(named.value - terms[best].value) < 4 * (named.slack + terms[best].slack);
    return is_close ? given : static_cast<long double>(best);
  }

  const PipelineCase& run_;
  const detail::Draft& draft_;
  const Problem& problem_;  ///< of the whole, where the case is a tile
  std::vector<Dim> dims_;
  Lengths full_;
  Lengths bins_;
  long double epsilon_;
  std::int64_t batch_ = 0;
  std::vector<Grid> members_;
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
  if (storage == Storage::i64) return HUGE_VALL;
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

std::string mismatch_of(const PipelineCase& run, const Reference& reference, std::size_t write,
                        const Bytes& output) {
  const Bytes blank = blank_output(run, write);
  if (output.size() != blank.size()) return fmt::format("{} bytes, not {}", output.size(), blank.size());
  const detail::ElementType type = run.problem.output(write).type;
  const auto size = static_cast<std::int64_t>(detail::bytes_of(type));
  std::vector<bool> writable = writable_input(run.problem);
  writable.resize(blank.size());
  long double squares = 0;
  long double count = 0;
  long double worst = 0;
  std::string example;
  reference.each_output(write, &output, [&](std::int64_t offset, const Sample& right) {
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

}  // namespace

Pipeline PipelineCase::pipeline() const { return detail::PipelineAccess::pipeline(problem); }

Bytes& PipelineCase::array(std::string_view name) { return arrays.at(position_of(name, problem.arrays())); }

Operands PipelineCase::operands(const std::function<const void*(const Bytes&)>& place,
                                std::span<void* const> more_outputs) const {
  Operands operands;
  for (std::size_t a = 0; a < arrays.size(); ++a) operands.array(problem.arrays()[a].name, place(arrays[a]));
  for (std::size_t s = 0; s < scalars.size(); ++s) operands.scalar(problem.scalars[s].name, scalars[s]);
  for (std::size_t k = 0; k < more_outputs.size(); ++k)
    operands.output(problem.more_outputs.at(k).name, more_outputs[k]);
  if (!filter.empty()) operands.filter(place(filter));
  return operands;
}

std::string PipelineCase::description() const {
  std::string text = problem.text() + texts;
  for (const detail::Draft::Array& one : draft.arrays) {
    text += fmt::format("; {}: {} [{}]", one.name, detail::word_for(one.type), fmt::join(one.shape, ","));
  }
  return text;
}

Bytes blank_output(const PipelineCase& run, std::size_t write) {
  return run.problem.inplace ? run.input : Bytes(bytes_of(run.problem.output(write)), std::byte{0xFF});
}

std::vector<Bytes> blank_outputs(const PipelineCase& run) {
  std::vector<Bytes> outputs;
  for (std::size_t write = 0; write < run.problem.writes.size(); ++write)
    outputs.push_back(blank_output(run, write));
  return outputs;
}

Bytes reference_output(const PipelineCase& run, std::size_t write) {
  Bytes output = blank_output(run, write);
  Reference reference(run);
  reference.run(run.problem.batch());
  reference.each_output(write, nullptr, [&](std::int64_t offset, const Sample& right) {
    write_element(output, run.problem.output(write).type, offset, right.value);
  });
  return output;
}

std::string mismatch(const PipelineCase& run, const Bytes& output, std::int64_t batch) {
  return mismatch(run, std::vector<Bytes>{output}, batch);
}

std::string mismatch(const PipelineCase& run, const std::vector<Bytes>& outputs, std::int64_t batch) {
  if (outputs.size() != run.problem.writes.size())
    return fmt::format("{} outputs, not {}", outputs.size(), run.problem.writes.size());
  Reference reference(run);
  reference.run(batch > 0 ? batch : run.problem.batch());
  for (std::size_t write = 0; write < outputs.size(); ++write) {
    const std::string fault = mismatch_of(run, reference, write, outputs[write]);
    if (!fault.empty()) return write == 0 ? fault : fmt::format("in output {}, {}", write, fault);
  }
  return "";
}

}  // namespace fftune::test
