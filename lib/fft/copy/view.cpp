#include "fft/copy/view.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace fftune::detail {

View View::at(const void* place, Location where) const {
  return {static_cast<std::byte*>(const_cast<void*>(place)), where, scalar_bytes, extents};
}

View View::slice(int dim, std::int64_t first, std::int64_t end) const {
  View part = *this;
  Extent& extent = part.extents[dim];
  first = std::clamp(first, extent.first, extent.end);
  if (data != nullptr) part.data += (first - extent.first) * extent.stride;
  extent = {first, std::clamp(end, first, extent.end), extent.stride};
  return part;
}

View View::packed_at(void* place, Location where) const {
  View packed = at(place, where);
  std::int64_t stride = scalar_bytes;
  for (View::Extent& extent : std::views::reverse(packed.extents)) {
    extent.stride = std::exchange(stride, stride * (extent.end - extent.first));
  }
  return packed;
}

std::size_t View::span_bytes() const {
  std::int64_t bytes = scalar_bytes;
  for (const Extent& extent : extents) {
    if (extent.end == extent.first) return 0;
    bytes += (extent.end - extent.first - 1) * extent.stride;
  }
  return static_cast<std::size_t>(bytes);
}

View view_of(const Description& problem, Side side, const void* data, Location location) {
  const Tensor& tensor = problem.tensor(side);
  const auto scalar = static_cast<int>(bytes_of(tensor.type.storage));
  const std::int64_t parts = tensor.type.complex ? 2 : 1;
  View view{static_cast<std::byte*>(const_cast<void*>(data)), location, scalar, {}};
  for (std::size_t d = 0; d < tensor.shape.size(); ++d)
    view.extents.push_back({0, tensor.shape[d], tensor.strides[d] * parts * scalar});
  view.extents.push_back({0, parts, scalar});
  if (!tensor.type.complex && problem.inplace && has_halved_side(problem)) {
    std::int64_t& end = view.extents[halved_dim(problem.fft())].end;
    end = 2 * (end / 2 + 1);
  }
  return view;
}

View place_slab(View slab, int dim, const TileRange& tile) {
  if (dim != kBatchDim) slab.extents.insert(slab.extents.begin() + dim, View::Extent(slab.extents.front()));
  return place_part(std::move(slab), dim, tile);
}

View place_part(View slab, int dim, const TileRange& tile) {
  if (dim != kBatchDim) slab.extents.front() = {tile.member, tile.member + 1, 0};
  slab.extents[dim] = {tile.first, tile.first + tile.count, slab.extents[dim].stride};
  return slab;
}

View clipped(View view, const View& bounds) {
  for (int dim = 0; dim < std::ssize(bounds.extents); ++dim) {
    view = view.slice(dim, bounds.extents[dim].first, bounds.extents[dim].end);
  }
  return view;
}

std::optional<Overlap> overlap_of(const View& from, const View& to) {
  const View source = clipped(from, to);
  if (source.span_bytes() == 0) return std::nullopt;
  const View target = clipped(to, from);
  Overlap overlap{{from.scalar_bytes, from.scalar_bytes}, source.data, target.data};
  for (std::size_t dim = 0; dim < source.extents.size(); ++dim) {
    const View::Extent& extent = source.extents[dim];
    overlap.box.add(extent.end - extent.first, extent.stride, target.extents[dim].stride);
  }
  return overlap;
}

}  // namespace fftune::detail
