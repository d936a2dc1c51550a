#include "fft/strategies/cufft/layout.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <ranges>

namespace fftune::detail {
namespace {

constexpr std::int64_t kMaxCufftCalls = 16;
/// A transform of so many points takes longer than its launches.
constexpr std::int64_t kPointsWorthACall = 1 << 21;

std::vector<Dim> transformed_dims(const StridedFft& fft) {
  std::vector<Dim> dims = fft.dims;
  std::erase_if(dims, [](const Dim& dim) { return !dim.transformed; });
  return dims;
}

bool continues_into(const Dim& outer, const Dim& inner) {
  return outer.istride == inner.length * inner.istride && outer.ostride == inner.length * inner.ostride;
}

/// The untransformed axes, joined where they lie end to end, outermost first.
std::vector<Dim> joined_free_dims(const StridedFft& fft) {
  std::vector<Dim> dims(fft.dims.begin() + 1, fft.dims.end());
  std::erase_if(dims, [](const Dim& dim) { return dim.transformed || dim.length == 1; });
  std::ranges::sort(dims, std::ranges::greater{}, &Dim::istride);
  std::vector<Dim> joined;
  for (Dim dim : dims) {
    if (!joined.empty() && continues_into(joined.back(), dim)) {
      dim.length *= joined.back().length;
      joined.pop_back();
    }
    joined.push_back(dim);
  }
  return joined;
}

/// cuFFT gives each axis the stride of the next times a whole number.
bool embed(const std::vector<Dim>& dims, std::int64_t Dim::* length, std::int64_t Dim::* stride,
           std::vector<long long>& extents) {
  extents = {dims.front().*length};
  for (std::size_t i = 1; i < dims.size(); ++i) {
    extents.push_back(dims[i - 1].*stride / dims[i].*stride);
    if (dims[i - 1].*stride % dims[i].*stride != 0 || extents.back() < dims[i].*length) return false;
  }
  return true;
}

bool arrange_repeats(CufftLayout& layout) {
  const Dim& batch = layout.fft.dims.front();
  std::vector<Dim> free = joined_free_dims(layout.fft);
  std::ranges::sort(free, std::ranges::greater{}, &Dim::length);
  if (free.size() > (batch.length == 1 ? 2 : 1)) return false;
  layout.repeat = free.empty() ? batch : free.front();
  if (free.size() == 2) {
    layout.loop = free.back();
  } else if (free.size() == 1 && batch.length > 1 && !continues_into(batch, free.front())) {
    layout.loop = batch;
    layout.loops_over_batch = true;
  } else if (free.size() == 1) {
    layout.repeat.length *= batch.length;
  }
  return layout.loop.length <= kMaxCufftCalls;
}

bool is_basic_layout(const CufftLayout& layout) {
  std::vector<Dim> dims = transformed_dims(layout.fft);
  const bool pads_input = layout.fft.inplace && layout.fft.kind == Kind::r2c;
  const bool pads_output = layout.fft.inplace && layout.fft.kind == Kind::c2r;
  if (pads_input) dims.back().ilength = 2 * dims.back().olength;
  if (pads_output) dims.back().olength = 2 * dims.back().ilength;
  if (layout.repeat.length > 1) dims.insert(dims.begin(), layout.repeat);
  std::int64_t istride = 1;
  std::int64_t ostride = 1;
  for (const Dim& dim : std::views::reverse(dims)) {
    if (dim.istride != istride || dim.ostride != ostride) return false;
    istride *= dim.ilength;
    ostride *= dim.olength;
  }
  return true;
}

std::size_t span_in_bytes(const Box& box) {
  std::int64_t bytes = box.element_bytes;
  for (int i = 0; i < box.rank; ++i) bytes += (box.edges[i].length - 1) * box.edges[i].to;
  return static_cast<std::size_t>(bytes);
}

}  // namespace

std::int64_t StridedFft::input_element() const {
  return static_cast<std::int64_t>(scalar_bytes(precision)) * (kind == Kind::r2c ? 1 : 2);
}

std::int64_t StridedFft::output_element() const {
  return static_cast<std::int64_t>(scalar_bytes(precision)) * (kind == Kind::c2r ? 1 : 2);
}

std::int64_t CufftLayout::repeats(std::int64_t batch) const {
  return loops_over_batch ? repeat.length : repeat.length / fft.dims.front().length * batch;
}

std::int64_t CufftLayout::calls(std::int64_t batch) const { return loops_over_batch ? batch : loop.length; }

bool CufftLayout::keep_members_apart() {
  if (fft.kind == Kind::c2c || n.back() % 2 == 0 || repeat.length == 1) return true;
  const bool repeats_only_the_batch = loop.length == 1 && repeats(1) == 1;
  if (!repeats_only_the_batch || std::reduce(n.begin(), n.end(), 1LL, std::multiplies{}) < kPointsWorthACall)
    return false;
  loop = repeat;
  repeat.length = 1;
  return loops_over_batch = true;
}

Box CufftLayout::real_box(std::int64_t count) const {
  const auto scalar = static_cast<int>(scalar_bytes(fft.precision));
  const auto stride = fft.kind == Kind::r2c ? &Dim::istride : &Dim::ostride;
  Box box{scalar, scalar};
  box.add(count, repeat.*stride * scalar, repeat.*stride * scalar);
  for (const Dim& dim : fft.dims) {
    if (dim.transformed) box.add(dim.length, dim.*stride * scalar, dim.*stride * scalar);
  }
  return box;
}

std::int64_t CufftLayout::bounce_repeats() const {
  std::int64_t count = 1;
  while (2 * count <= repeat.length && span_in_bytes(real_box(2 * count)) <= kBounceBytes) count *= 2;
  return count;
}

std::size_t CufftLayout::bounce_bytes() const {
  return may_bounce() ? span_in_bytes(real_box(bounce_repeats())) : 0;
}

bool has_large_prime_factor(std::int64_t length) {
  for (int factor = 2; factor <= 127; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

std::optional<CufftLayout> cufft_layout(const StridedFft& fft) {
  CufftLayout layout;
  layout.fft = fft;
  const std::vector<Dim> dims = transformed_dims(fft);
  for (const Dim& dim : dims) layout.n.push_back(dim.length);
  layout.istride = dims.back().istride;
  layout.ostride = dims.back().ostride;
  // cuFFT may use the arrays of a strided real transform as working space.
  if (fft.kind != Kind::c2c && (layout.istride != 1 || layout.ostride != 1)) return std::nullopt;
  if (!embed(dims, &Dim::ilength, &Dim::istride, layout.inembed) ||
      !embed(dims, &Dim::olength, &Dim::ostride, layout.onembed) || !arrange_repeats(layout)) {
    return std::nullopt;
  }
  if (is_basic_layout(layout)) layout.inembed = layout.onembed = {};
  return layout;
}

}  // namespace fftune::detail
