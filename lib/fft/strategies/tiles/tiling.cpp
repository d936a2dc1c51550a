#include "fft/strategies/tiles/tiling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "device/bytes.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

using DimMember = std::int64_t Dim::*;

/// Indices of the dimensions, fastest first.
std::vector<int> memory_order(const std::vector<Dim>& dims, DimMember stride) {
  std::vector<int> order(dims.size());
  std::iota(order.rbegin(), order.rend(), 0);
  // The stride of a single member says nothing about where more would lie.
  const auto sorted_end = dims[kBatchDim].length == 1 ? order.end() - 1 : order.end();
  std::stable_sort(order.begin(), sorted_end,
                   [&](int a, int b) { return dims[a].*stride < dims[b].*stride; });
  return order;
}

void pack_in_order(std::vector<Dim>& dims, const std::vector<int>& order, DimMember length,
                   DimMember stride) {
  std::int64_t step = 1;
  for (const int i : order) dims[i].*stride = std::exchange(step, step * dims[i].*length);
}

/// Closes the gaps between elements.
void repack(std::vector<Dim>& dims, const Description& problem, bool inplace) {
  const bool pads = inplace && has_halved_side(problem);
  const auto halved = std::ranges::find(dims.rbegin(), dims.rend(), true, &Dim::transformed);
  std::vector<int> input_order = memory_order(dims, &Dim::istride);
  if (pads) std::ranges::stable_partition(input_order, [&](int i) { return &dims[i] == &*halved; });
  const std::vector<int> output_order = inplace ? input_order : memory_order(dims, &Dim::ostride);
  pack_in_order(dims, input_order, &Dim::ilength, &Dim::istride);
  pack_in_order(dims, output_order, &Dim::olength, &Dim::ostride);
  if (!pads) return;
  const auto [real, complex] = is_real_input(problem.fft()) ? std::pair(&Dim::istride, &Dim::ostride)
                                                            : std::pair(&Dim::ostride, &Dim::istride);
  for (Dim& dim : dims) dim.*real = 2 * dim.*complex;
  (*halved).*real = 1;
}

void resize_dim(Dim& dim, std::int64_t length) { dim.length = dim.ilength = dim.olength = length; }

Description with_dims(Problem problem, const std::vector<Dim>& dims) {
  problem.batch = dims.front().length;
  problem.shape = problem.istrides = problem.ostrides = {};
  problem.axes.clear();
  for (std::size_t i = 0; i < dims.size(); ++i) {
    problem.istrides.push_back(dims[i].istride);
    problem.ostrides.push_back(dims[i].ostride);
    if (i > 0) problem.shape.push_back(dims[i].length);
    if (dims[i].transformed) problem.axes.push_back(static_cast<int>(i) - 1);
  }
  return problem;
}

/// Moves a dimension to the batch's place.
std::vector<Dim> promoted(std::vector<Dim> dims, int dim) {
  if (dim == kBatchDim) return dims;
  dims.front() = dims[dim];
  dims.erase(dims.begin() + dim);
  return dims;
}

Description pipeline_tile(Description problem, int dim, std::int64_t width) {
  // A transform sees only the spectra, and a tile that says so takes a pipeline's recipes.
  if (problem.filter() != nullptr) problem.tensors.back().taps.clear();
  problem = located(std::move(problem), Location::device);
  return part_of(dim == kBatchDim ? problem : part_of(problem, kBatchDim, 1, false), dim, width, false);
}

Description pipeline_slab(const Description& problem, int dim, std::int64_t width, bool inplace) {
  Description slab = pipeline_tile(problem, dim, width);
  std::vector<Dim> dims = dims_of(slab);
  repack(dims, slab, inplace);
  std::vector<std::int64_t> istrides;
  std::vector<std::int64_t> ostrides;
  slab.inplace = inplace;
  slab.overwrite = !inplace;
  // Strides that overlap put the axes in no order.
  for (const Dim& one : find_overlap(problem.input()) ? std::vector<Dim>() : dims) {
    istrides.push_back(one.istride);
    ostrides.push_back(one.ostride);
  }
  lay_out(slab, istrides, ostrides);
  return slab;
}

}  // namespace

Tiling::Tiling(const Description& problem, int dim, std::int64_t width, std::int64_t streams)
    : dim_(dim),
      length_(dim == kBatchDim ? problem.batch() : problem.fft().shape[dim - 1]),
      granule_(granule_of(problem, dim)),
      outputs_per_granule_(problem.output().shape[dim] / (length_ / granule_)),
      width_(std::clamp(width / granule_ * granule_, granule_, length_)),
      streams_(static_cast<int>(std::min(streams, count(problem.batch())))) {
  for (std::size_t k = 1; k < problem.writes.size(); ++k) {
    more_bytes_per_granule_.push_back(batch_offset(problem, k, granule_) *
                                      static_cast<std::int64_t>(bytes_of(problem.output(k).type)));
  }
}

Tiling Tiling::of(const Description& problem, const Recipe& recipe) {
  constexpr std::int64_t kMaxStreams = 32;
  if (!recipe.has("tile")) {
    if (recipe.has("along") || recipe.has("streams")) throw InputError("along and streams need a tile");
    return {problem, kBatchDim, problem.batch()};
  }
  const std::int64_t streams = recipe.value_or("streams", 1);
  if (recipe["tile"] < 1) throw InputError("a tile has at least one slice");
  if (streams < 1 || streams > kMaxStreams) throw InputError("streams is from 1 to 32");
  if (!recipe.has("along")) return {problem, kBatchDim, recipe["tile"], streams};
  for (const int dim : tileable_dims(problem)) {
    if (dim != kBatchDim && dim - 1 == recipe["along"]) return {problem, dim, recipe["tile"], streams};
  }
  throw InputError(
      "along names an axis that is longer than 1, not transformed, and not tied to the rest by the pipeline");
}

std::int64_t Tiling::count(std::int64_t batch) const {
  return dim_ == kBatchDim ? divide_up(batch, width_) : batch * divide_up(length_, width_);
}

TileRange Tiling::at(std::int64_t index, std::int64_t batch) const {
  const std::int64_t length = dim_ == kBatchDim ? batch : length_;
  const std::int64_t per_member = divide_up(length, width_);
  const std::int64_t first = index % per_member * width_;
  return {index / per_member, first, std::min(width_, length - first)};
}

TileRange Tiling::in_output(const TileRange& tile) const {
  return {tile.member, tile.first / granule_ * outputs_per_granule_,
          tile.count / granule_ * outputs_per_granule_};
}

std::vector<std::int64_t> Tiling::in_more_outputs(const TileRange& tile) const {
  std::vector<std::int64_t> offsets = more_bytes_per_granule_;
  for (std::int64_t& offset : offsets) offset *= tile.first / granule_;
  return offsets;
}

std::vector<std::int64_t> Tiling::widths() const {
  if (length_ % width_ == 0) return {width_};
  return {width_, length_ % width_};
}

std::vector<int> tileable_dims(const Description& problem) {
  const std::vector<Dim> dims = dims_of(problem);
  std::vector<int> order = memory_order(dims, &Dim::istride);
  // A tile along an axis lies within one entry of the batch, and so must each run.
  const std::vector<std::int64_t> run = run_extents(problem);
  const bool has_axes = !run.empty() && run[kBatchDim] == 1;
  std::erase_if(order, [&](int i) {
    return i != kBatchDim &&
           (!has_axes || dims[i].transformed || dims[i].length == run[i] || granule_of(problem, i) == 0);
  });
  std::ranges::reverse(order);
  return order;
}

std::size_t slice_bytes(const Description& problem, int dim) {
  std::size_t input = input_element_bytes(problem);
  std::size_t output = output_element_bytes(problem);
  const std::vector<Dim> dims = promoted(dims_of(problem), dim);
  for (std::size_t i = 1; i < dims.size(); ++i) {
    input *= static_cast<std::size_t>(dims[i].ilength);
    output *= static_cast<std::size_t>(dims[i].olength);
  }
  return std::max(input, output);
}

int tile_dim(const Description& problem, std::size_t slice_limit) {
  const auto excess = [&](int dim) { return std::max(slice_bytes(problem, dim), slice_limit); };
  return std::ranges::min(tileable_dims(problem), {}, excess);
}

Description tile_problem(const Description& problem, int dim, std::int64_t width) {
  if (!is_bare(problem)) return pipeline_tile(problem, dim, width);
  std::vector<Dim> dims = promoted(dims_of(problem), dim);
  resize_dim(dims.front(), width);
  return located(with_dims(problem_of(problem), dims), Location::device);
}

Description slab_problem(const Description& problem, int dim, std::int64_t width, bool inplace) {
  if (!is_bare(problem)) return pipeline_slab(problem, dim, width, inplace);
  std::vector<Dim> dims = promoted(dims_of(problem), dim);
  resize_dim(dims.front(), width);
  repack(dims, problem, inplace);
  Problem slab = problem_of(located(problem, Location::device));
  slab.inplace = inplace;
  slab.overwrite = !inplace;
  return with_dims(slab, dims);
}

bool keeps_layout(const Description& problem, const Recipe& recipe) {
  return recipe.has("tile") && !recipe.has("along") && (recipe.value_or("slabs", 2) == 1) == problem.inplace;
}

bool suits_inplace_slab(const Description& problem) {
  if (!is_bare(problem)) return problem.inplace;
  return problem.inplace || !has_halved_side(problem) ||
         memory_order(dims_of(problem), &Dim::istride).front() == halved_dim(problem.fft());
}

Description sample_of(const Description& problem, int dim, std::size_t limit) {
  Description sample = problem;
  for (const int cut : {kBatchDim, dim}) {
    const std::size_t bytes = array_bytes(sample);
    if (bytes <= limit) break;
    std::vector<Dim> dims = dims_of(sample);
    const auto per_slice = divide_up(static_cast<std::int64_t>(bytes), dims[cut].length);
    resize_dim(dims[cut], std::max<std::int64_t>(1, static_cast<std::int64_t>(limit) / per_slice));
    // Kernels are compiled for their strides, so on the device the sample keeps them.
    if (!is_on_device(problem)) repack(dims, problem, problem.inplace);
    sample = with_dims(problem_of(problem), dims);
  }
  return sample;
}

}  // namespace fftune::detail
