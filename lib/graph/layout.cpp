#include "graph/layout.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>

#include "fftune/error.hpp"
#include "graph/members.hpp"

namespace fftune::detail {
namespace {

std::vector<std::int64_t> packed_strides(const std::vector<std::int64_t>& shape) {
  std::vector<std::int64_t> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies{});
  return strides;
}

Side other_side(Side side) { return side == Side::input ? Side::output : Side::input; }

/// In place: the strides of the side that lies over this one.
std::vector<std::int64_t> overlaid(const Description& problem, Side side, std::vector<std::int64_t> strides) {
  for (int d = 0; has_halved_side(problem) && d < std::ssize(strides); ++d) {
    if (d != halved_dim(problem.fft()))
      strides[d] = is_halved(problem, side) ? strides[d] * 2 : strides[d] / 2;
  }
  return strides;
}

/// Packed, but in place a half spectrum has the say.
std::vector<std::int64_t> default_strides(const Description& problem, Side side) {
  const Side other = other_side(side);
  return problem.inplace && is_halved(problem, other)
             ? overlaid(problem, other, packed_strides(problem.tensor(other).shape))
             : packed_strides(problem.tensor(side).shape);
}

/// The stride of an axis of one element means nothing, so it keeps its default.
std::vector<std::int64_t> checked_strides(const Description& problem, Side side,
                                          const std::vector<std::int64_t>& given) {
  const std::vector<std::int64_t>& shape = problem.tensor(side).shape;
  const std::string name = side == Side::input ? "istrides" : "ostrides";
  if (!given.empty() && given.size() != shape.size()) {
    throw InputError(name + " needs " + std::to_string(shape.size()) +
                     " values, the batch's stride and then one for each axis, not " +
                     std::to_string(given.size()));
  }
  const std::int64_t least = side == Side::input && !problem.inplace ? 0 : 1;
  std::vector<std::int64_t> strides = default_strides(problem, side);
  for (std::size_t d = 0; d < given.size(); ++d) {
    if (shape[d] == 1) continue;
    if (given[d] < least) {
      throw InputError(name + " must be at least " + std::to_string(least) + ", not " +
                       std::to_string(given[d]));
    }
    if (given[d] > kMaxElements / (shape[d] - 1))
      throw InputError(name + " are too large: the limit is 2^44 elements");
    strides[d] = given[d];
  }
  return strides;
}

void refuse_overlap(const Description& problem, Side side) {
  if (const auto overlap = find_overlap(problem, side)) {
    throw InputError(std::string(side == Side::input ? "istrides" : "ostrides") + " overlap: stride " +
                     std::to_string(overlap->first) + " is less than the " + std::to_string(overlap->second) +
                     " elements that the faster axes span");
  }
}

/// Each element of the output must lie where one of its own member's did.
void validate_inplace(const Description& problem) {
  const Tensor& input = problem.input();
  const Tensor& output = problem.output();
  const bool is_real_fft = has_halved_side(problem);
  if (needs_pipeline(problem) && (input.shape != output.shape || input.type != output.type || is_real_fft))
    throw InputError("a pipeline can be inplace only if its input and output have the same shape and type");
  if (input.at != output.at) throw InputError("inplace needs the input and output in the same place");
  const std::vector<std::int64_t>& real = (input.type.complex ? output : input).strides;
  const std::vector<std::int64_t>& complex = (input.type.complex ? input : output).strides;
  for (int d = 0; d < std::ssize(real); ++d) {
    if (input.shape[d] == 1 && output.shape[d] == 1) continue;
    const bool halves = d == halved_dim(problem.fft());
    if (!is_real_fft && real[d] != complex[d]) throw InputError("inplace needs equal istrides and ostrides");
    if (is_real_fft && halves && (real[d] != 1 || complex[d] != 1))
      throw InputError("inplace r2c and c2r need the halved axis to be contiguous, with stride 1");
    if (is_real_fft && !halves && real[d] != 2 * complex[d])
      throw InputError("inplace r2c and c2r need real strides that are twice the complex ones");
  }
  refuse_overlap(problem, Side::input);
}

void count_members(Description& problem) {
  const Problem& fft = problem.fft();
  const std::vector<std::int64_t> lengths = lengths_of(fft);
  const std::vector<std::int64_t> run = run_extents(problem);
  std::vector<std::int64_t>& outputs = problem.tensors[Description::kOutput].shape;
  for (int d = 0; d < std::ssize(lengths); ++d) {
    if (is_transformed(fft, d)) continue;
    problem.tensors[Description::kInput].shape[d] = lengths[d];
    outputs[d] = run.empty() ? 1 : lengths[d] / run[d];
  }
  if (run.empty()) outputs[kBatchDim] = member_count(fft) / problem.write().run;
  if (problem.write().run == 1) problem.writes.front().how = Combiner::none;
  if (problem.whole == lengths) problem.whole.clear();
}

double count_of(const std::vector<std::int64_t>& shape) {
  return std::reduce(shape.begin(), shape.end(), 1.0, std::multiplies{});
}

}  // namespace

std::vector<Dim> dims_of(const Description& problem) {
  const Tensor& input = problem.input();
  const Tensor& output = problem.output();
  std::vector<Dim> dims;
  for (const std::int64_t length : lengths_of(problem.fft())) {
    const auto d = static_cast<int>(dims.size());
    dims.push_back({length, input.strides[d], output.strides[d], is_transformed(problem.fft(), d),
                    input.shape[d], output.shape[d]});
  }
  return dims;
}

bool is_partial(const Description& problem, Side side) {
  std::vector<std::int64_t> held;
  for (const int axis : axes_of(problem.fft())) held.push_back(problem.tensor(side).shape[axis + 1]);
  return held !=
         (is_halved(problem, side) ? spectrum_shape(problem.fft()) : transformed_shape(problem.fft()));
}

AxisMap segments_of(const Description& problem, Side side, int dim) {
  const AxisMap& map = problem.map(side)[dim];
  if (!map.empty()) return map;
  return {{0, problem.tensor(is_transformed(problem.fft(), dim) ? side : Side::input).shape[dim]}};
}

void lay_out(Description& problem, const std::vector<std::int64_t>& istrides,
             const std::vector<std::int64_t>& ostrides) {
  count_members(problem);
  std::vector<std::int64_t> in = checked_strides(problem, Side::input, istrides);
  std::vector<std::int64_t> out = checked_strides(problem, Side::output, ostrides);
  if (problem.inplace && istrides.empty() && !ostrides.empty()) in = overlaid(problem, Side::output, out);
  if (problem.inplace && ostrides.empty() && !istrides.empty()) out = overlaid(problem, Side::input, in);
  problem.tensors[Description::kInput].strides = std::move(in);
  problem.tensors[Description::kOutput].strides = std::move(out);
  if (problem.inplace) validate_inplace(problem);
  refuse_overlap(problem, Side::output);
  problem.overwrite = problem.overwrite && !problem.inplace && is_bare(problem);
}

std::vector<std::int64_t> unusual_strides(const Description& problem, Side side) {
  const std::vector<std::int64_t>& strides = problem.tensor(side).strides;
  return strides == default_strides(problem, side) ? std::vector<std::int64_t>() : strides;
}

bool has_unusual_strides(const Description& problem) {
  return !unusual_strides(problem, Side::input).empty() || !unusual_strides(problem, Side::output).empty();
}

std::optional<std::pair<std::int64_t, std::int64_t>> find_overlap(const Description& problem, Side side) {
  const Tensor& tensor = problem.tensor(side);
  std::vector<std::size_t> order(tensor.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t d) { return std::pair(tensor.strides[d], d); });
  std::int64_t span = 1;
  for (const std::size_t d : order) {
    if (tensor.shape[d] == 1) continue;
    if (tensor.strides[d] < span) return std::pair(tensor.strides[d], span);
    span += (tensor.shape[d] - 1) * tensor.strides[d];
  }
  return std::nullopt;
}

std::size_t input_element_bytes(const Description& problem) { return bytes_of(problem.input().type); }

std::size_t output_element_bytes(const Description& problem) { return bytes_of(problem.output().type); }

std::size_t array_bytes(const Description& problem) {
  return problem.input_bytes() + (problem.inplace ? 0 : problem.output_bytes());
}

std::size_t bytes_moved(const Description& problem) {
  return static_cast<std::size_t>(count_of(problem.input().shape)) * input_element_bytes(problem) +
         static_cast<std::size_t>(count_of(problem.output().shape)) * output_element_bytes(problem);
}

double flops_of(const Description& problem) {
  const Problem& fft = problem.fft();
  return static_cast<double>(problem.stages.size()) * (fft.kind == Kind::c2c ? 5 : 2.5) *
         count_of(lengths_of(fft)) * std::log2(static_cast<double>(transform_size(fft)));
}

}  // namespace fftune::detail
