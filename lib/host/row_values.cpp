#include "host/row_values.hpp"

#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "graph/members.hpp"

namespace fftune::detail::host {
namespace {

Storage storage_of(graph::Type leaf) {
  if (is_integral(leaf)) return leaf == graph::Type::boolean ? Storage::boolean : Storage::i64;
  return real_type(leaf) == graph::Type::f32 ? Storage::f32 : Storage::f64;
}

}  // namespace

RowValues::RowValues(const Description& problem, const Stage& stage)
    : RowValues(problem, stage.input, stage.map, stage.fft, Side::input) {
  // The rows of a real signal have room at their ends for its spectrum.
  if (stage.fft.kind != Kind::r2c && offsets_.empty()) join_rows();
}

RowValues::RowValues(const Description& problem, const Write& write)
    : RowValues(problem, write.value, write.map, problem.fft(Side::output), Side::output) {
  if (write.place.empty()) return;
  longest_block_ = graph::Evaluator::kBlock;
  offsets_.resize(longest_block_);
  for (const NodeId gather : write.gathers) add_value(problem, gather);
}

RowValues::RowValues(const Description& problem, std::optional<NodeId> after,
                     const std::vector<std::int64_t>& shape, const std::vector<bool>& inner) {
  add_axes(problem, shape, IndexMap(shape.size()), inner);
  if (after) add_value(problem, *after);
}

RowValues::RowValues(const Description& problem, NodeId value, const IndexMap& map, const Problem& fft,
                     Side side) {
  const std::vector<std::int64_t> lengths = lengths_of(fft, side);
  std::vector<bool> inner(lengths.size());
  for (const int axis : axes_of(fft)) inner[axis + 1] = true;
  add_axes(problem, lengths, map, inner);
  add_value(problem, value);
  const int leaf = problem.graph[value].leaf;
  is_result_ = side == Side::output && leaf >= 0 && Read::at(leaf).of == Read::Of::result;
  is_input_ = side == Side::input && leaf == Read{Read::Of::tensor, Description::kInput}.leaf();
  if (is_result_ || is_input_) longest_block_ = kMaxElements;
}

void RowValues::add_axes(const Description& problem, const std::vector<std::int64_t>& lengths,
                         const IndexMap& map, const std::vector<bool>& inner) {
  const std::vector<std::int64_t> steps = member_strides(problem);
  for (auto d = static_cast<int>(lengths.size()); d-- > 0;) {
    const MappedAxis axis{d, lengths[d], steps[d], map[d].empty() ? AxisMap{{0, lengths[d]}} : map[d]};
    (inner[d] ? transformed_ : untransformed_).push_back(axis);
  }
  line_ = transformed_.front();
  transformed_.erase(transformed_.begin());
}

void RowValues::add_value(const Description& problem, NodeId root) {
  if (values_.empty()) value_bytes_ = static_cast<std::int64_t>(graph::bytes_of(problem.graph[root].type));
  Value& value = values_.emplace_back(Value{{problem.graph, root}});
  for (const graph::Evaluator::Leaf& leaf : value.evaluator.leaves()) {
    Source& source = value.sources.emplace_back(
        Source{Read::at(leaf.number), static_cast<std::int64_t>(graph::bytes_of(leaf.type))});
    if (source.read.of == Read::Of::view) {
      source.at = problem.views[source.read.which].at;
      source.read = problem.views[source.read.which].of;
      offsets_.resize(graph::Evaluator::kBlock);
    }
    const Storage storage = storage_of(leaf.type);
    if ((source.read.of == Read::Of::scalar && storage != Storage::i64) ||
        source.read.of == Read::Of::combined)
      source.convert = converter(Storage::f64, storage, is_complex(leaf.type));
    if (source.read.of == Read::Of::combined)
      source.total_bytes = (is_complex(leaf.type) ? 2 : 1) * sizeof(double);
    if (source.read.of == Read::Of::result && !source.at.empty()) {
      source.convert = converter(storage, storage, is_complex(leaf.type));
      source.strides.resize(source.at.size());
      std::int64_t step = 1;
      for (const MappedAxis& axis : untransformed_)
        source.strides[axis.dim] = std::exchange(step, step * axis.length);
    }
    if (source.read.of != Read::Of::tensor) continue;
    const Tensor& tensor = problem.tensors[source.read.which];
    source.convert = converter(tensor.type.storage, storage, tensor.type.complex);
    source.is_stored_so = tensor.type.storage == storage && storage != Storage::boolean;
    source.strides = tensor.strides;
    for (std::int64_t& stride : source.strides) stride *= static_cast<std::int64_t>(bytes_of(tensor.type));
    if (!tensor.is_filter) continue;
    source.filters = tensor.shape[kBatchDim];
    source.filter_bytes = std::exchange(source.strides[kBatchDim], 0);
  }
}

std::size_t RowValues::bytes() const {
  std::size_t bytes = offsets_.size() * sizeof(std::int64_t);
  for (const Value& value : values_) bytes += value.evaluator.bytes();
  return bytes;
}

void RowValues::join_rows() {
  const auto is_whole = [](const MappedAxis& axis) {
    const Segment& first = axis.segments.front();
    return first.first == 0 && first.end == axis.length && first.start == 0 && first.step == 1;
  };
  while (!transformed_.empty() && line_.length < std::int64_t{graph::Evaluator::kBlock}) {
    const MappedAxis& next = transformed_.front();
    const auto goes_on = [&](const Source& source) {
      if (source.read.of != Read::Of::tensor) return source.read.of != Read::Of::index;
      return source.strides[next.dim] == source.strides[line_.dim] * line_.length;
    };
    if (!is_whole(line_) || !is_whole(next) || !std::ranges::all_of(values_[0].sources, goes_on)) return;
    joined_rows_ *= next.length;
    line_.segments[0].end = line_.length *= next.length;
    transformed_.erase(transformed_.begin());
  }
}

RowValues::Located RowValues::locate(const Coordinates& at, std::span<const std::int64_t> strides,
                                     Block block, const void* const* gathers) {
  Located found;
  for (std::size_t d = 0; d < at.size(); ++d) {
    const Coordinate& one = at[d];
    const std::int64_t first =
        std::inner_product(index_.begin(), index_.end(), one.steps.begin(), one.offset);
    const std::int64_t step = one.steps[line_.dim] * block.step;
    const auto segment_of = [&](std::int64_t position) {
      const auto next =
          std::ranges::find_if(one.segments, [&](const Segment& segment) { return position < segment.end; });
      return next != one.segments.end() && position >= next->first ? &*next : nullptr;
    };
    const Segment same{};
    const Segment* shared = one.segments.empty() ? &same : one.gather < 0 ? segment_of(first) : nullptr;
    if (shared == &same || (shared != nullptr && shared == segment_of(first + step * (block.count - 1)))) {
      found.first += (shared->start + shared->step * first) * strides[d];
      found.step += shared->step * step * strides[d];
      continue;
    }
    if (std::exchange(found.each, offsets_.data()) == nullptr) std::fill_n(offsets_.begin(), block.count, 0);
    for (std::int64_t i = 0; i < block.count; ++i) {
      const std::int64_t position =
          one.gather < 0 ? first + step * i : static_cast<const std::int64_t*>(gathers[one.gather])[i];
      const Segment* segment = offsets_[i] == Located::kNowhere ? nullptr : segment_of(position);
      offsets_[i] = segment == nullptr
                        ? Located::kNowhere
                        : offsets_[i] + (segment->start + segment->step * position) * strides[d];
    }
  }
  for (std::int64_t i = 0; found.each != nullptr && i < block.count; ++i) {
    if (offsets_[i] != Located::kNowhere) offsets_[i] += found.first + found.step * i;
  }
  return found;
}

RowValues::Located RowValues::place(const Inputs& inputs, Block block, const std::byte* result,
                                    const Coordinates& at, std::span<const std::int64_t> strides) {
  std::array<const void*, graph::kMaxInputs> gathers = {};
  for (std::size_t g = 1; g < values_.size(); ++g)
    gathers.at(g - 1) = compute(values_[g], inputs, block, result, nullptr);
  return locate(at, strides, block, gathers.data());
}

const void* RowValues::read(const Inputs& inputs, const Source& source, Block block, const std::byte* result,
                            const void* const* gathers, void* room) {
  const auto [of, which] = source.read;
  const int line = line_.dim;
  auto* const to = static_cast<std::byte*>(room);
  if (of == Read::Of::index || of == Read::Of::member) {
    const std::int64_t first = of == Read::Of::member ? member_in_whole_ : index_[which];
    const std::int64_t step = of == Read::Of::index && which == line ? block.step : 0;
    for (std::int64_t i = 0, count = block.count; i < count; ++i)
      static_cast<std::int64_t*>(room)[i] = first + step * i;
    return room;
  }
  if (of == Read::Of::result && source.at.empty()) return result + block.position * source.bytes;
  if (of == Read::Of::combined) {
    source.convert(result + block.position * source.total_bytes, source.total_bytes, to, source.bytes,
                   block.count);
    return room;
  }
  if (of == Read::Of::scalar && source.convert == nullptr) {
    const std::complex<double> parts = inputs.scalars[which];
    std::fill_n(static_cast<std::int64_t*>(room), block.count,
                std::llround(parts.real()) + std::llround(parts.imag()));
    return room;
  }
  if (of == Read::Of::scalar) {
    source.convert(reinterpret_cast<const std::byte*>(inputs.scalars + which), 0, to, source.bytes,
                   block.count);
    return room;
  }
  const Located at = source.at.empty() ? Located{offset_in(source.strides), source.strides[line] * block.step}
                                       : locate(source.at, source.strides, block, gathers);
  const auto address = [&](std::int64_t i) {
    if (source.read.of == Read::Of::result)
      return result + (at[i] - member_) * inputs.member_bytes + (block.position + i) * source.bytes;
    const auto* tensor = static_cast<const std::byte*>(inputs.tensors[source.read.which]);
    return tensor + at[i] +
           (source.filters > 1 ? member_in_whole_ % source.filters * source.filter_bytes : 0);
  };
  if (at.each != nullptr) {
    for (std::int64_t i = 0; i < block.count; ++i) {
      if (at[i] == Located::kNowhere)
        std::memset(to + i * source.bytes, 0, source.bytes);
      else
        source.convert(address(i), 0, to + i * source.bytes, source.bytes, 1);
    }
    return room;
  }
  const std::byte* from = address(0);
  const std::int64_t stride = of == Read::Of::result ? at.step * inputs.member_bytes + source.bytes : at.step;
  const bool is_aligned =
      (reinterpret_cast<std::uintptr_t>(from) & (std::min<std::int64_t>(source.bytes, 8) - 1)) == 0;
  if (source.is_stored_so && stride == source.bytes && is_aligned) return from;
  source.convert(from, stride, to, source.bytes, block.count);
  return room;
}

const std::byte* RowValues::compute(Value& value, const Inputs& inputs, Block block, const std::byte* result,
                                    std::byte* to) {
  const auto fetch = [&](std::size_t number, const void* const* gathers) {
    graph::Evaluator::Leaf& leaf = value.evaluator.leaves()[number];
    leaf.values = read(inputs, value.sources[number], block, result, gathers, leaf.room);
  };
  for (std::size_t number = 0; number < value.sources.size(); ++number) {
    if (!value.evaluator.leaves()[number].gathers) fetch(number, nullptr);
  }
  const void* values = value.evaluator.run(block.count, to, std::cref(fetch));
  if (to != nullptr && values != to) values = std::memcpy(to, values, block.count * value_bytes_);
  return static_cast<const std::byte*>(values);
}

void RowValues::fill(const Inputs& inputs, std::int64_t member, std::int64_t row, const std::byte* result,
                     std::byte* to) {
  std::int64_t done = 0;
  const auto zero_until = [&](std::int64_t end) {
    if (end > done) std::memset(to + done * value_bytes_, 0, (end - done) * value_bytes_);
  };
  if (!seek(member, row)) return zero_until(line_.length);
  for (const Segment& segment : line_.segments) {
    zero_until(segment.first);
    for (std::int64_t position = segment.first; position < segment.end; position += longest_block_) {
      const Block block = block_at(segment, position);
      if (is_input_) {
        const Source& input = values_[0].sources[0];
        input.convert(
            static_cast<const std::byte*>(inputs.tensors[Description::kInput]) + offset_in(input.strides),
            input.strides[line_.dim] * block.step, to + position * value_bytes_, value_bytes_, block.count);
      } else {
        compute(values_[0], inputs, block, result, to + position * value_bytes_);
      }
    }
    done = segment.end;
  }
  zero_until(line_.length);
}

}  // namespace fftune::detail::host
