#include "host/row_values.hpp"

#include <cstring>
#include <utility>

#include "graph/members.hpp"

namespace fftune::detail::host {

RowValues::RowValues(const Description& problem, NodeId value, const IndexMap& map, const Problem& fft,
                     Side side)
    : evaluator_(problem.graph, value),
      value_bytes_(static_cast<std::int64_t>(graph::bytes_of(problem.graph[value].type))) {
  std::vector<std::int64_t> lengths = lengths_of(fft);
  if (is_halved(fft, side)) lengths[halved_dim(fft)] = spectrum_shape(fft).back();
  const std::vector<std::int64_t> steps = member_strides(problem);
  for (auto d = static_cast<int>(lengths.size()); d-- > 0;) {
    const MappedAxis axis{d, lengths[d], steps[d], map[d].empty() ? AxisMap{{0, lengths[d]}} : map[d]};
    (is_transformed(fft, d) ? transformed_ : untransformed_).push_back(axis);
  }
  const Storage real = storage_for(fft.precision);
  for (const graph::Evaluator::Leaf& leaf : evaluator_.leaves()) {
    Source& source = sources_.emplace_back(
        Source{Read::at(leaf.number), static_cast<std::int64_t>(graph::bytes_of(leaf.type))});
    if (source.read.of == Read::Of::scalar)
      source.convert = converter(Storage::f64, real, is_complex(leaf.type));
    if (source.read.of != Read::Of::tensor) continue;
    const Tensor& tensor = problem.tensors[source.read.which];
    const Storage storage = is_integral(leaf.type) ? tensor.type.storage : real;
    source.convert = converter(tensor.type.storage, storage, tensor.type.complex);
    source.is_stored_so = tensor.type.storage == storage && storage != Storage::boolean;
    source.strides = tensor.strides;
    for (std::int64_t& stride : source.strides) stride *= static_cast<std::int64_t>(bytes_of(tensor.type));
    if (!tensor.is_filter) continue;
    source.filters = tensor.shape[kBatchDim];
    source.filter_bytes = std::exchange(source.strides[kBatchDim], 0);
  }
  line_ = transformed_.front();
  transformed_.erase(transformed_.begin());
  const int leaf = problem.graph[value].leaf;
  is_result_ = side == Side::output && leaf >= 0 && Read::at(leaf).of == Read::Of::result;
  is_input_ = side == Side::input && leaf == Read{Read::Of::tensor, Description::kInput}.leaf();
  if (is_result_ || is_input_) longest_block_ = kMaxElements;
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
    if (!is_whole(line_) || !is_whole(next) || !std::ranges::all_of(sources_, goes_on)) return;
    joined_rows_ *= next.length;
    line_.segments[0].end = line_.length *= next.length;
    transformed_.erase(transformed_.begin());
  }
}

const void* RowValues::read(const Inputs& inputs, const Source& source, Block block, void* room) const {
  const auto [of, which] = source.read;
  const int line = line_.dim;
  if (of == Read::Of::index || of == Read::Of::member) {
    const std::int64_t first = of == Read::Of::member ? member_in_whole_ : index_[which];
    const std::int64_t step = of == Read::Of::index && which == line ? block.step : 0;
    for (std::int64_t i = 0, count = block.count; i < count; ++i)
      static_cast<std::int64_t*>(room)[i] = first + step * i;
    return room;
  }
  const auto* from =
      static_cast<const std::byte*>(of == Read::Of::scalar ? inputs.scalars + which : inputs.tensors[which]);
  from += offset_in(source.strides);
  if (source.filters > 1) from += member_in_whole_ % source.filters * source.filter_bytes;
  const std::int64_t stride = of == Read::Of::scalar ? 0 : source.strides[line] * block.step;
  const bool is_aligned =
      (reinterpret_cast<std::uintptr_t>(from) & (std::min<std::int64_t>(source.bytes, 8) - 1)) == 0;
  if (source.is_stored_so && stride == source.bytes && is_aligned) return from;
  source.convert(from, stride, static_cast<std::byte*>(room), source.bytes, block.count);
  return room;
}

const std::byte* RowValues::compute(const Inputs& inputs, Block block, const std::byte* result,
                                    std::byte* to) {
  const Source* source = sources_.data();
  for (graph::Evaluator::Leaf& leaf : evaluator_.leaves()) {
    leaf.values = source->read.of == Read::Of::result ? result + block.position * source->bytes
                                                      : read(inputs, *source, block, leaf.room);
    ++source;
  }
  const void* values = evaluator_.run(block.count, to);
  if (to != nullptr && values != to) values = std::memcpy(to, values, block.count * value_bytes_);
  return static_cast<const std::byte*>(values);
}

void RowValues::fill(const Inputs& inputs, std::int64_t member, std::int64_t row, std::byte* result) {
  std::int64_t done = 0;
  const auto zero_until = [&](std::int64_t end) {
    if (end > done) std::memset(result + done * value_bytes_, 0, (end - done) * value_bytes_);
  };
  if (!seek(member, row)) return zero_until(line_.length);
  for (const Segment& segment : line_.segments) {
    zero_until(segment.first);
    for (std::int64_t position = segment.first; position < segment.end; position += longest_block_) {
      const Block block = block_at(segment, position);
      std::byte* to = result + position * value_bytes_;
      if (is_input_) {
        const Source& input = sources_[0];
        input.convert(
            static_cast<const std::byte*>(inputs.tensors[Description::kInput]) + offset_in(input.strides),
            input.strides[line_.dim] * block.step, to, value_bytes_, block.count);
      } else {
        compute(inputs, block, result, to);
      }
    }
    done = segment.end;
  }
  zero_until(line_.length);
}

}  // namespace fftune::detail::host
