#include "graph/layout.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>

#include "fftune/error.hpp"
#include "graph/members.hpp"
#include "graph/writes.hpp"

namespace fftune::detail {
namespace {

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

/// For messages. Only further outputs have names.
std::string strides_word(const Tensor& tensor, Side side) {
  if (side == Side::input) return "istrides";
  return tensor.name.empty() ? "ostrides" : "in the output '" + tensor.name + "': ostrides";
}

/// The stride of an axis of one element means nothing, so it keeps its default.
std::vector<std::int64_t> checked_strides(const Description& problem, Side side, const Tensor& tensor,
                                          const std::vector<std::int64_t>& given) {
  const std::vector<std::int64_t>& shape = tensor.shape;
  const std::string name = strides_word(tensor, side);
  if (!given.empty() && given.size() != shape.size()) {
    throw InputError(name + " needs " + std::to_string(shape.size()) +
                     " values, the batch's stride and then one for each axis, not " +
                     std::to_string(given.size()));
  }
  const std::int64_t least = side == Side::input && !problem.inplace ? 0 : 1;
  std::vector<std::int64_t> strides =
      problem.inplace ? default_strides(problem, side) : packed_strides(shape);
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

/// The smallest stride that compares so with the span of the faster dimensions, and that span.
std::optional<std::pair<std::int64_t, std::int64_t>> find_stride(const Tensor& tensor, auto compare) {
  std::vector<std::size_t> order(tensor.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t d) { return std::pair(tensor.strides[d], d); });
  std::int64_t span = 1;
  for (const std::size_t d : order) {
    if (tensor.shape[d] == 1) continue;
    if (compare(tensor.strides[d], span)) return std::pair(tensor.strides[d], span);
    span += (tensor.shape[d] - 1) * tensor.strides[d];
  }
  return std::nullopt;
}

void refuse_overlap(const Tensor& tensor, Side side) {
  if (const auto overlap = find_overlap(tensor)) {
    throw InputError(strides_word(tensor, side) + " overlap: stride " + std::to_string(overlap->first) +
                     " is less than the " + std::to_string(overlap->second) +
                     " elements that the faster axes span");
  }
}

/// Each element of the output must lie where one of its own member's did.
void validate_inplace(const Description& problem) {
  const Tensor& input = problem.input();
  const Tensor& output = problem.output();
  const bool is_real_fft = has_halved_side(problem);
  const auto is_of_input = [](const MappedRead& view) {
    return view.of == Read{Read::Of::tensor, Description::kInput};
  };
  if (input.is_mapped || output.is_mapped || problem.writes.size() > 1 ||
      std::ranges::any_of(problem.views, is_of_input))
    throw InputError(
        "a pipeline cannot be inplace if it subscripts its input, moves elements or has several outputs");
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
  refuse_overlap(input, Side::input);
}

/// `run` is as run_extents() gives it.
void count_members(const Problem& fft, const std::vector<std::int64_t>& run, Tensor& tensor) {
  const std::vector<std::int64_t> lengths = lengths_of(fft);
  for (int d = 0; d < (tensor.is_mapped ? 1 : std::ssize(lengths)); ++d) {
    if (!is_transformed(fft, d)) tensor.shape[d] = run.empty() ? 1 : lengths[d] / run[d];
  }
}

void count_members(Description& problem) {
  const Problem& fft = problem.fft();
  Tensor& input = problem.tensors[Description::kInput];
  count_members(fft, std::vector<std::int64_t>(input.shape.size(), 1), input);
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    Write& write = problem.writes[k];
    Tensor& output = problem.output(k);
    const std::vector<std::int64_t> run = run_extents(problem, write);
    count_members(fft, run, output);
    if (run.empty()) output.shape[kBatchDim] = member_count(fft) / write.run;
    if (write.run == 1 && !output.is_mapped && !write.after && write.how != Combiner::argmax)
      write.how = Combiner::none;
  }
  if (problem.whole == lengths_of(fft)) problem.whole.clear();
}

/// An array that lies along the elements may go on past the last that the map reaches.
std::vector<std::int64_t> elements_within(const Problem& fft, Side side, const IndexMap& map,
                                          const Tensor* array) {
  std::vector<std::int64_t> elements = lengths_of(fft, side);
  for (const int axis : axes_of(fft)) {
    std::int64_t& count = elements[axis + 1];
    if (!map[axis + 1].empty()) count = 0;
    for (const auto& [first, end, start, step] : map[axis + 1])
      count = std::max<std::int64_t>(count, start + std::max(step * first, step * (end - 1)) + 1);
    if (array != nullptr && !array->is_mapped) count = array->shape[axis + 1];
  }
  return elements;
}

}  // namespace

std::vector<std::int64_t> packed_strides(const std::vector<std::int64_t>& shape) {
  std::vector<std::int64_t> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies{});
  return strides;
}

std::vector<std::int64_t> strides_by_member(const Problem& fft, const std::vector<std::int64_t>& shape) {
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t step = 1;
  for (const bool transformed : {true, false}) {
    for (auto d = static_cast<int>(shape.size()); d-- > 0;) {
      if (is_transformed(fft, d) == transformed) strides[d] = std::exchange(step, step * shape[d]);
    }
  }
  return strides;
}

Problem within_side(const Problem& problem, Side side, std::vector<int> axes) {
  Problem group = problem;
  if (!is_cosine(problem)) group.kind = Kind::c2c;
  group.direction = is_inverse(problem) ? Direction::inverse : Direction::forward;
  group.axes = std::move(axes);
  group.inplace = true;
  group.shape = group.istrides = {};
  for (const Dim& dim : dims_of(problem)) {
    if (!group.istrides.empty()) group.shape.push_back(side == Side::input ? dim.ilength : dim.olength);
    group.istrides.push_back(side == Side::input ? dim.istride : dim.ostride);
  }
  group.ostrides = group.istrides;
  return group;
}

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

std::vector<std::int64_t> elements_of(const Description& problem, const Stage& stage) {
  return elements_within(stage.fft, Side::input, stage.map,
                         &stage == problem.stages.data() ? &problem.input() : nullptr);
}

std::vector<std::int64_t> elements_of(const Description& problem, const Write& write) {
  return elements_within(problem.fft(Side::output), Side::output, write.map,
                         &write == problem.writes.data() ? &problem.output() : nullptr);
}

std::vector<std::int64_t> elements_of(const Description& problem, Side side) {
  return side == Side::input ? elements_of(problem, problem.stages.front())
                             : elements_of(problem, problem.write());
}

bool is_partial(const Description& problem, Side side) {
  const std::vector<std::int64_t> elements = elements_of(problem, side);
  std::vector<std::int64_t> held;
  for (const int axis : axes_of(problem.fft())) held.push_back(elements[axis + 1]);
  return held !=
         (is_halved(problem, side) ? spectrum_shape(problem.fft()) : transformed_shape(problem.fft()));
}

AxisMap segments_of(const Description& problem, Side side, int dim) {
  const AxisMap& map = problem.map(side)[dim];
  if (!map.empty()) return map;
  return {{0, elements_of(problem, side)[dim]}};
}

void lay_out(Description& problem, const std::vector<std::int64_t>& istrides,
             const std::vector<std::int64_t>& ostrides) {
  count_members(problem);
  std::vector<std::int64_t> in = checked_strides(problem, Side::input, problem.input(), istrides);
  std::vector<std::int64_t> out = checked_strides(problem, Side::output, problem.output(), ostrides);
  if (problem.inplace && istrides.empty() && !ostrides.empty()) in = overlaid(problem, Side::output, out);
  if (problem.inplace && ostrides.empty() && !istrides.empty()) out = overlaid(problem, Side::input, in);
  problem.tensors[Description::kInput].strides = std::move(in);
  problem.tensors[Description::kOutput].strides = std::move(out);
  if (problem.inplace) validate_inplace(problem);
  for (Tensor& output : problem.more_outputs)
    output.strides = checked_strides(problem, Side::output, output, output.strides);
  for (std::size_t k = 0; k < problem.writes.size(); ++k) refuse_overlap(problem.output(k), Side::output);
  problem.deterministic = problem.deterministic && has_form(problem, WriteForm::scatters);
  // Stored keys of pipelines never have the word.
  problem.overwrite = problem.overwrite && !problem.inplace && is_bare(problem);
}

std::vector<std::int64_t> unusual_strides(const Description& problem, Side side) {
  const std::vector<std::int64_t>& strides = problem.tensor(side).strides;
  return strides == default_strides(problem, side) ? std::vector<std::int64_t>() : strides;
}

bool has_unusual_strides(const Description& problem) {
  return !unusual_strides(problem, Side::input).empty() || !unusual_strides(problem, Side::output).empty();
}

std::optional<std::pair<std::int64_t, std::int64_t>> find_overlap(const Tensor& tensor) {
  return find_stride(tensor, std::less{});
}

bool may_interleave(const Tensor& one, const Tensor& other) {
  // In bytes: the shortest run of elements, and the widest gap between two.
  const auto spacing = [](const Tensor& tensor) {
    std::pair<std::size_t, std::size_t> found{bytes_of(tensor), 0};
    find_stride(tensor, [&, bytes = bytes_of(tensor.type)](std::size_t stride, std::size_t span) {
      if (stride > span)
        found = {std::min(found.first, span * bytes), std::max(found.second, (stride - span) * bytes)};
      return false;
    });
    return found;
  };
  const auto [run, gap] = spacing(one);
  const auto [other_run, other_gap] = spacing(other);
  return (run <= other_gap && other_run <= gap) || bytes_of(one) <= other_gap || bytes_of(other) <= gap;
}

std::size_t input_element_bytes(const Description& problem) { return bytes_of(problem.input().type); }

std::size_t output_element_bytes(const Description& problem) { return bytes_of(problem.output().type); }

std::size_t array_bytes(const Description& problem) {
  std::size_t bytes = problem.input_bytes() + (problem.inplace ? 0 : problem.output_bytes());
  for (const Tensor& output : problem.more_outputs) bytes += bytes_of(output);
  return bytes;
}

std::size_t bytes_moved(const Description& problem) {
  const auto packed = [](const Tensor& tensor) {
    return static_cast<std::size_t>(product(tensor.shape)) * bytes_of(tensor.type);
  };
  std::size_t bytes = packed(problem.input());
  for (std::size_t k = 0; k < problem.writes.size(); ++k) bytes += packed(problem.output(k));
  return bytes;
}

double flops_of(const Description& problem) {
  const Problem& fft = problem.fft();
  return static_cast<double>(problem.stages.size()) * (fft.kind == Kind::c2c ? 5 : 2.5) *
         static_cast<double>(product(lengths_of(fft))) * std::log2(static_cast<double>(transform_size(fft)));
}

}  // namespace fftune::detail
