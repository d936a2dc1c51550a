#include "fft/strategies/cufft/steps.hpp"

#include <utility>
#include <vector>

namespace fftune::detail {
namespace {

/// An array with a problem's dimensions. Strides count elements.
struct StepArray {
  bool real = false;
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> strides;
};

class StepsBuilder {
 public:
  explicit StepsBuilder(const Problem& problem)
      : problem_(problem),
        dims_(dims_of(problem)),
        halved_(static_cast<std::size_t>(halved_dim(problem))),
        scalar_(static_cast<int>(scalar_bytes(problem.precision))) {
    input_.real = is_real_input(problem);
    output_.real = is_real_output(problem);
    for (const Dim& dim : dims_) {
      input_.lengths.push_back(dim.ilength);
      input_.strides.push_back(dim.istride);
      output_.lengths.push_back(dim.olength);
      output_.strides.push_back(dim.ostride);
    }
    stage_ = packed_stage(has_real_signal(problem));
  }

  std::optional<CufftSteps> direct() const {
    CufftSteps steps;
    const bool gathers = is_halved(problem_, Side::input) && preserves_input(problem_);
    const StepArray& source = gathers ? stage_ : input_;
    steps.first_to_stage = convolves(problem_) && output_.real;
    const StepArray& middle = steps.first_to_stage ? stage_ : output_;
    if (gathers) steps.gather = box(input_, stage_);
    if (is_halved(problem_, Side::input)) steps.symmetrize = symmetric_planes(source);
    const auto first =
        cufft_layout(fft(source, middle, is_inverse(problem_), problem_.inplace && !steps.first_to_stage));
    if (!first) return std::nullopt;
    steps.first = *first;
    if (convolves(problem_)) {
      steps.multiply = filter_box(middle);
      steps.second = cufft_layout(fft(middle, output_, true, !steps.first_to_stage));
      if (!steps.second) return std::nullopt;
    }
    if (scale_of(problem_) != 1) steps.finish = box(output_, output_);
    if (gathers || steps.first_to_stage) steps.stage_bytes = bytes_of(stage_);
    return steps;
  }

  CufftSteps staged() const {
    CufftSteps steps;
    const StepArray source = input_.real ? real_stage() : stage_;
    const StepArray last = output_.real ? real_stage() : stage_;
    steps.gather = box(input_, source);
    if (is_halved(problem_, Side::input)) steps.symmetrize = symmetric_planes(stage_);
    steps.first =
        cufft_layout(fft(source, convolves(problem_) ? stage_ : last, is_inverse(problem_), true)).value();
    if (convolves(problem_)) {
      steps.multiply = filter_box(stage_);
      steps.second = cufft_layout(fft(stage_, last, true, true)).value();
    }
    steps.first_to_stage = steps.ends_in_stage = true;
    steps.finish = box(last, output_);
    steps.stage_bytes = bytes_of(stage_);
    return steps;
  }

  CufftSteps widened() const {
    const StepArray whole = packed_stage(false);
    const StepArray half{false, stage_.lengths, whole.strides};
    StepArray real_parts{true, whole.lengths, whole.strides};
    for (std::int64_t& stride : real_parts.strides) stride *= 2;
    CufftSteps steps;
    steps.gather = widening_box(input_, whole);
    if (!input_.real) steps.symmetrize = symmetric_planes(whole);
    steps.first = cufft_layout(fft(whole, whole, is_inverse(problem_), true)).value();
    if (convolves(problem_)) {
      steps.multiply = filter_box(half);
      steps.widen = widening_box(half, whole);
      steps.second = cufft_layout(fft(whole, whole, true, true)).value();
    }
    steps.widens = steps.first_to_stage = steps.ends_in_stage = true;
    steps.finish = box(output_.real ? real_parts : half, output_);
    steps.stage_bytes = bytes_of(whole);
    return steps;
  }

  Box input_planes() const { return symmetric_planes(input_); }

 private:
  int element_bytes(const StepArray& array) const { return array.real ? scalar_ : 2 * scalar_; }

  std::size_t bytes_of(const StepArray& stage) const {
    return static_cast<std::size_t>(stage.strides[0] * problem_.batch * element_bytes(stage));
  }

  StepArray packed_stage(bool is_half) const {
    StepArray stage;
    for (const Dim& dim : dims_) stage.lengths.push_back(dim.length);
    if (is_half) stage.lengths[halved_] = dims_[halved_].length / 2 + 1;
    stage.strides = strides_by_member(problem_, stage.lengths);
    return stage;
  }

  /// The padded real rows that lie over the stage.
  StepArray real_stage() const {
    StepArray array{true, stage_.lengths, stage_.strides};
    for (std::int64_t& stride : array.strides) stride *= 2;
    array.lengths[halved_] = dims_[halved_].length;
    array.strides[halved_] = 1;
    return array;
  }

  StridedFft fft(const StepArray& from, const StepArray& to, bool inverse, bool inplace) const {
    StridedFft result{Kind::c2c, problem_.precision, inverse, inplace, dims_};
    if (from.real || to.real) result.kind = from.real ? Kind::r2c : Kind::c2r;
    for (std::size_t i = 0; i < dims_.size(); ++i) {
      result.dims[i] = {dims_[i].length,      from.strides[i], to.strides[i],
                        dims_[i].transformed, from.lengths[i], to.lengths[i]};
    }
    return result;
  }

  Box box(const StepArray& from, const StepArray& to) const {
    const int element = element_bytes(to);
    Box result{scalar_, element};
    for (std::size_t i = 0; i < dims_.size(); ++i) {
      result.add(to.lengths[i], from.strides[i] * element, to.strides[i] * element);
    }
    return result;
  }

  /// It has the source's elements, and the halved axis last.
  Box widening_box(const StepArray& from, const StepArray& whole) const {
    Box result = box(whole, whole);
    result.element_bytes = element_bytes(from);
    for (std::size_t i = 0; i < dims_.size(); ++i)
      result.edges[i].from = from.strides[i] * result.element_bytes;
    std::swap(result.edges[halved_], result.edges[result.rank - 1]);
    return result;
  }

  /// The filter's spectrum is laid out like one transform of the stage.
  Box filter_box(const StepArray& data) const {
    Box result = box(stage_, data);
    for (std::size_t i = 0; i < dims_.size(); ++i) {
      if (!dims_[i].transformed) result.edges[i].from = 0;
    }
    return result;
  }

  /// Frequency 0 of the halved axis, and the highest too for an even length.
  Box symmetric_planes(const StepArray& spectrum) const {
    Box result = box(spectrum, spectrum);
    for (std::size_t i = 0; i < dims_.size(); ++i) result.edges[i].from = dims_[i].transformed ? 1 : 0;
    const std::int64_t length = dims_[halved_].length;
    result.edges[halved_] = {length % 2 == 0 ? 2 : 1, 0, length / 2 * result.edges[halved_].to};
    return result;
  }

  const Problem& problem_;
  std::vector<Dim> dims_;
  std::size_t halved_;
  int scalar_;
  StepArray input_;
  StepArray output_;
  StepArray stage_;  ///< complex
};

}  // namespace

std::optional<CufftSteps> direct_steps(const Problem& problem) { return StepsBuilder(problem).direct(); }

CufftSteps staged_steps(const Problem& problem) { return StepsBuilder(problem).staged(); }

CufftSteps widened_steps(const Problem& problem) { return StepsBuilder(problem).widened(); }

Box symmetric_planes(const Problem& problem) { return StepsBuilder(problem).input_planes(); }

}  // namespace fftune::detail
