#include "host/row_values.hpp"

#include <cstring>
#include <numeric>

#include "graph/members.hpp"

namespace fftune::detail::host {

RowValues::RowValues(const Description& problem, NodeId value, const IndexMap& map, const Problem& fft,
                     Side side)
    : evaluator_(problem.graph, value),
      is_leaf_(problem.graph[value].is_leaf()),
      value_bytes_(static_cast<std::int64_t>(graph::bytes_of(problem.graph[value].type))) {
  std::vector<std::int64_t> lengths = lengths_of(fft);
  if (is_halved(fft, side)) lengths[halved_dim(fft)] = spectrum_shape(fft).back();
  const std::vector<std::int64_t> steps = member_strides(problem);
  for (auto d = static_cast<int>(lengths.size()); d-- > 0;) {
    const Axis axis{d, lengths[d], steps[d], map[d].empty() ? AxisMap{{0, lengths[d]}} : map[d]};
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
  // A plain copy goes straight to or from the row, so it needs no room.
  if (is_leaf_ && (side == Side::input || sources_[0].read.of == Read::Of::result))
    longest_block_ = kMaxElements;
}

bool RowValues::seek(std::int64_t member, std::int64_t row) {
  if (std::exchange(member_, member) != member) {
    member_in_whole_ = 0;
    for (const Axis& axis : untransformed_) {
      index_[axis.dim] = member < axis.length ? member : member % axis.length;
      member = member < axis.length ? 0 : member / axis.length;
      member_in_whole_ += index_[axis.dim] * axis.member_stride;
    }
  }
  for (const Axis& axis : std::span(transformed_).subspan(1)) {
    const std::int64_t position = row < axis.length ? row : row % axis.length;
    row = row < axis.length ? 0 : row / axis.length;
    const auto segment =
        std::ranges::find_if(axis.segments, [&](const Segment& one) { return position < one.end; });
    if (segment == axis.segments.end() || position < segment->first) return false;
    index_[axis.dim] = segment->start + segment->step * position;
  }
  return true;
}

std::int64_t RowValues::offset_in(const std::vector<std::int64_t>& strides) const {
  return std::inner_product(strides.begin(), strides.end(), index_.begin(), std::int64_t{0});
}

const void* RowValues::read(const Inputs& inputs, const Source& source, const Block& block,
                            void* room) const {
  const auto [of, which] = source.read;
  const int line = transformed_.front().dim;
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

const std::byte* RowValues::compute(const Inputs& inputs, const Block& block, const std::byte* result,
                                    std::byte* to) {
  const Source* source = sources_.data();
  for (graph::Evaluator::Leaf& leaf : evaluator_.leaves()) {
    leaf.values = source->read.of == Read::Of::result
                      ? result + block.position * source->bytes
                      : read(inputs, *source, block, is_leaf_ && to != nullptr ? to : leaf.room);
    ++source;
  }
  const void* values = is_leaf_ ? evaluator_.leaves()[0].values : evaluator_.run(block.count, to);
  if (to != nullptr && values != to) values = std::memcpy(to, values, block.count * value_bytes_);
  return static_cast<const std::byte*>(values);
}

void RowValues::fill(const Inputs& inputs, std::int64_t member, std::int64_t row, std::byte* result) {
  std::int64_t done = 0;
  const auto zero_until = [&](std::int64_t end) {
    if (end > done) std::memset(result + done * value_bytes_, 0, (end - done) * value_bytes_);
  };
  if (seek(member, row)) {
    each_block(inputs, result, true, [&](const Block& block) {
      zero_until(block.position);
      done = block.position + block.count;
    });
  }
  zero_until(transformed_.front().length);
}

}  // namespace fftune::detail::host
