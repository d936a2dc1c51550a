#include "graph/sizes.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fftune/error.hpp"
#include "graph/members.hpp"
#include "graph/writes.hpp"

namespace fftune::detail {
namespace {

constexpr std::int64_t kMostPoints = std::int64_t{1} << 27;
constexpr std::size_t kLongestSpan = std::size_t{1} << 30;

/// The bound above this one on a number of transforms of `points` each. Room is cheap while they are small.
std::int64_t next_bound(std::int64_t bound, std::int64_t points) {
  constexpr std::int64_t kSmallPoints = std::int64_t{1} << 22;
  return bound * (bound * points <= kSmallPoints ? 4 : 2);
}

/// The least bound that holds `count` transforms. An open problem has its family's, and less than as much
/// again.
std::int64_t bound_on(std::int64_t count, const Description& problem) {
  constexpr std::int64_t kFewestPoints = std::int64_t{1} << 16;
  const std::int64_t points = transform_size(problem.fft());
  std::int64_t bound = 1;
  const auto is_too_low = [&] {
    const std::int64_t next = next_bound(bound, points);
    return problem.any_size ? next <= count : bound < count || next * points <= kFewestPoints;
  };
  while (is_too_low()) bound = next_bound(bound, points);
  return bound;
}

/// A call's own filters are transformed in scratch, so a few must not take the room of very many.
std::int64_t filter_bound(const Description& problem) {
  const std::int64_t count = problem.filter() != nullptr ? problem.filter()->shape[kBatchDim] : 1;
  return count == 1 ? 1 : bound_on(count, problem);
}

bool is_narrow(const Description& problem, const Coordinates& coordinates) {
  const std::vector<std::int64_t> lengths = lengths_of(problem.fft());
  return std::ranges::all_of(coordinates, [&](const Coordinate& one) {
    double reach = std::abs(static_cast<double>(one.offset));
    for (std::size_t d = 0; d < lengths.size(); ++d)
      reach += std::abs(static_cast<double>(one.steps.at(d))) * static_cast<double>(lengths[d]);
    for (const Segment& segment : one.segments) {
      for (const long long number : {segment.first, segment.end, segment.start})
        reach = std::max(reach, std::abs(static_cast<double>(number)));
    }
    return reach <= kLongestSpan;
  });
}

bool has_family(const Description& problem) {
  const auto is_short = [](const Tensor& tensor) {
    return bytes_of(tensor) / bytes_of(tensor.type) <= kLongestSpan;
  };
  for (const MappedRead& view : problem.views) {
    if (!is_narrow(problem, view.at)) return false;
  }
  for (const Write& write : problem.writes) {
    if (!is_narrow(problem, write.place)) return false;
  }
  // Its scratch may depend on the size of its output, which nothing bounds.
  if (has_form(problem, WriteForm::scatters)) return false;
  return is_on_device(problem) && problem.whole.empty() && std::ranges::all_of(problem.tensors, is_short) &&
         std::ranges::all_of(problem.more_outputs, is_short) &&
         std::max(most_members(problem), filter_bound(problem)) <=
             kMostPoints / transform_size(problem.fft());
}

/// The numbers that a family's problems have in common.
class Form {
 public:
  Form(const Description& problem, Varies varies)
      : problem_(problem), holds_sizes_(varies == Varies::batch), holds_lengths_(varies != Varies::lengths) {
    numbers_.reserve(256);
    add(varies, mixed_members(problem), problem.inplace, problem.overwrite, problem.stages.size(),
        problem.writes.size(), problem.tensors.size(), problem.scalars.size(), problem.views.size());
    for (const NodeId value : problem.values()) add(problem.graph[value].hash);
    for (const Scalar& scalar : problem.scalars) add(scalar.complex);
    for (const Stage& stage : problem.stages) add_stage(stage);
    for (std::size_t k = 0; k < problem.writes.size(); ++k) add_write(problem.writes[k], form_of(problem, k));
    for (const MappedRead& view : problem.views) {
      add(view.of.leaf());
      add_coordinates(view.at);
    }
    for (const Side side : {Side::input, Side::output})
      add_end(problem.tensor(side), unusual_strides(problem, side).empty());
    for (const Tensor& output : problem.more_outputs)
      add_end(output, output.strides == packed_strides(output.shape));
    for (const Tensor& operand : problem.operands()) add_operand(operand);
    if (problem.filter() != nullptr) add_filter(*problem.filter());
  }

  std::string hash() const {
    const XXH128_hash_t hash = XXH3_128bits(numbers_.data(), numbers_.size() * sizeof(std::uint64_t));
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  void add(auto... numbers) { (numbers_.push_back(static_cast<std::uint64_t>(numbers)), ...); }
  /// For a number that varies with the sizes.
  std::int64_t size(std::int64_t number) const { return holds_sizes_ ? number : 0; }

  void add_segments(const AxisMap& segments) {
    add(segments.size());
    for (const Segment& one : segments) add(one.step, size(one.first), size(one.end), size(one.start));
  }

  void add_coordinates(const Coordinates& coordinates) {
    add(coordinates.size());
    for (const Coordinate& one : coordinates) {
      add(one.gather, one.offset == 0, size(one.offset));
      numbers_.insert(numbers_.end(), one.steps.begin(), one.steps.end());
      add_segments(one.segments);
    }
  }

  void add_stage(const Stage& stage) {
    const Problem& fft = stage.fft;
    add(fft.kind, fft.precision, fft.direction, fft.norm, fft.shape.size());
    for (int d = 1; d <= std::ssize(fft.shape); ++d)
      add(is_transformed(fft, d),
          is_transformed(fft, d) && holds_lengths_ ? fft.shape[d - 1] : size(fft.shape[d - 1]));
    for (const AxisMap& axis : stage.map) add_segments(axis);
  }

  void add_write(const Write& write, WriteForm form) {
    add(form, write.how, size(write.run), write.run > 1, run_extents(problem_, write).empty(),
        write.after.has_value(), write.matrix);
    for (const AxisMap& axis : write.map) add_segments(axis);
    add_coordinates(write.place);
    if (!write.place.empty()) {
      for (const int dim : dropped_dims(problem_, write)) add(dim);
    }
    if (write.matrix >= 0) {
      for (const std::int64_t length : problem_.tensors[write.matrix].shape) add(length);
    }
  }

  void add_end(const Tensor& tensor, bool is_packed) {
    add(tensor.type.storage, tensor.type.complex, tensor.is_mapped, is_packed, tensor.strides.back() == 1);
    for (int d = 0; d < std::ssize(tensor.shape); ++d) {
      add(d == kBatchDim ? 0 : size(tensor.shape[d]), size(tensor.strides[d]),
          is_transformed(problem_.fft(), d) && tensor.strides[d] == 1);
    }
  }

  void add_operand(const Tensor& operand) {
    add(operand.type.storage, operand.type.complex, operand.is_filter, operand.strides.size(),
        operand.strides.back() == 1);
    for (const std::int64_t stride : operand.strides) add(stride == 0, size(stride));
  }

  void add_filter(const Tensor& filter) {
    add(size(filter.shape[kBatchDim]), holds_lengths_ ? filter_bound(problem_) : 0, filter.taps.size());
    const std::vector<std::int64_t> lengths = transformed_shape(problem_.fft());
    for (std::size_t i = 0; i < filter.taps.size(); ++i)
      add(size(filter.taps[i]), filter.taps[i] == lengths[i]);
  }

  const Description& problem_;
  bool holds_sizes_;
  bool holds_lengths_;
  std::vector<std::uint64_t> numbers_;
};

/// Of a side whose batch is to grow. If strides vary, its entries are moved apart until they do not meet.
std::vector<std::int64_t> roomy_strides(const Description& problem, Side side, Varies varies) {
  std::vector<std::int64_t> strides = unusual_strides(problem, side);
  if (strides.empty() || varies == Varies::batch || (side == Side::input && !problem.inplace)) return strides;
  Tensor entry = problem.tensor(side);
  entry.shape[kBatchDim] = 1;
  strides[kBatchDim] =
      std::max(strides[kBatchDim], static_cast<std::int64_t>(bytes_of(entry) / bytes_of(entry.type)));
  return strides;
}

/// Lengthens the arrays that lie along the batch, for so many more entries. False if one runs against it.
bool lengthen_arrays(Description& problem, std::int64_t more) {
  for (int t = Description::kFirstOperand; t < Description::kFirstOperand + std::ssize(problem.arrays());
       ++t) {
    const Read array{Read::Of::tensor, t};
    std::vector<std::int64_t>& shape = problem.tensors[t].shape;
    const auto reads_it = [&](NodeId value) { return reads(problem, value, array); };
    if (shape[kBatchDim] > 1 && std::ranges::any_of(problem.values(), reads_it)) shape[kBatchDim] += more;
    for (const MappedRead& view : problem.views) {
      for (std::size_t d = 0; view.of == array && d < shape.size(); ++d) {
        if (!view.at[d].is_affine()) continue;
        if (view.at[d].steps[kBatchDim] < 0) return false;
        shape[d] += more * view.at[d].steps[kBatchDim];
      }
    }
  }
  return true;
}

}  // namespace

std::string hash_without_sizes(const Description& problem, Varies varies) {
  return Form(problem, varies).hash();
}

std::int64_t most_members(const Description& problem) {
  return bound_on(member_count(problem.fft()), problem);
}

std::string family_of(const Description& problem, Varies varies) {
  return has_family(problem) ? hash_without_sizes(problem, varies) + std::to_string(most_members(problem))
                             : "";
}

std::optional<Description> opened(const Description& problem, Varies varies) try {
  const std::string family = family_of(problem, varies);
  if (family.empty()) return std::nullopt;
  const std::int64_t members = member_count(problem.fft());
  const std::int64_t granule = granule_of(problem, kBatchDim);
  const std::int64_t step = members / problem.batch() * granule;
  const std::int64_t batch = (most_members(problem) + step - 1) / step * granule;

  Description open = problem;
  for (Stage& stage : open.stages) stage.fft.batch = batch;
  if (!lengthen_arrays(open, batch - problem.batch())) return std::nullopt;
  if (open.filter() != nullptr && varies == Varies::sizes)
    open.tensors.back().shape[kBatchDim] = filter_bound(problem);
  lay_out(open, roomy_strides(problem, Side::input, varies), roomy_strides(problem, Side::output, varies));
  if (varies == Varies::batch) {
    const bool is_alike = !find_overlap(open.input()) == !find_overlap(problem.input()) &&
                          granule_of(open, kBatchDim) == granule;
    return is_alike ? std::optional(open) : std::nullopt;
  }
  open.any_size = true;
  return family_of(open) == family ? std::optional(open) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace fftune::detail
