#include <algorithm>
#include <cstdint>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/copy/kernels.hpp"

namespace fftune::detail {
namespace {

/// Loads in flight per thread: one does not saturate memory.
constexpr int kCopyUnroll = 4;
constexpr int kPatch = 32;

struct Offsets {
  std::int64_t from = 0;
  std::int64_t to = 0;
};

/// Takes the fastest coordinate off an index. Division in 64 bits is several times slower than in 32.
__device__ std::int64_t take_coordinate(std::int64_t& index, std::int64_t length) {
  const std::int64_t rest = ((index | length) >> 32) == 0
                                ? static_cast<std::uint32_t>(index) / static_cast<std::uint32_t>(length)
                                : index / length;
  const std::int64_t coordinate = index - rest * length;
  index = rest;
  return coordinate;
}

__device__ Offsets offsets_at(const Box& box, std::int64_t index) {
  Offsets at;
#pragma unroll 1
  for (int i = box.rank - 1; i > 0; --i) {
    const std::int64_t coordinate = take_coordinate(index, box.edges[i].length);
    at.from += coordinate * box.edges[i].from;
    at.to += coordinate * box.edges[i].to;
  }
  return {at.from + index * box.edges[0].from, at.to + index * box.edges[0].to};
}

template <typename Element>
__device__ Element& element_at(const void* base, std::int64_t offset) {
  return *reinterpret_cast<Element*>(static_cast<char*>(const_cast<void*>(base)) + offset);
}

template <typename Scalar>
struct Scaling {
  Scalar factor;

  __device__ Scalar operator()(Scalar value) const { return value * factor; }
  template <typename Complex>
  __device__ Complex operator()(Complex value) const {
    return {value.x * factor, value.y * factor};
  }
  template <typename Element>
  __device__ Element operator()(const Element& from, const Element& /*to*/) const {
    return (*this)(Element(from));
  }
};

template <typename Scalar>
struct Product {
  // Factors of the parts of `from`.
  Scalar real;
  Scalar imaginary;

  template <typename Complex>
  __device__ Complex operator()(const Complex& from, const Complex& to) const {
    const Complex given = from;
    const Complex a{given.x * real, given.y * imaginary};
    const Complex b = to;
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
  }
};

template <typename Element, typename Combine>
__global__ void __launch_bounds__(1024) combine_kernel(const __grid_constant__ Box box, std::int64_t count,
                                                       const void* from, void* to, Combine combine) {
  const std::int64_t per_block = std::int64_t{blockDim.x} * kCopyUnroll;
  for (std::int64_t first = blockIdx.x * per_block + threadIdx.x; first < count;
       first += gridDim.x * per_block) {
    Offsets at[kCopyUnroll];
    Element values[kCopyUnroll];
#pragma unroll
    for (int i = 0; i < kCopyUnroll; ++i) {
      const std::int64_t index = first + i * blockDim.x;
      at[i] = offsets_at(box, index < count ? index : first);
    }
#pragma unroll
    for (int i = 0; i < kCopyUnroll; ++i) {
      values[i] = combine(element_at<Element>(from, at[i].from), element_at<Element>(to, at[i].to));
    }
#pragma unroll
    for (int i = 0; i < kCopyUnroll; ++i) {
      if (first + i * blockDim.x < count) element_at<Element>(to, at[i].to) = values[i];
    }
  }
}

/// A box cut into square patches. The source is fastest along `read`, the destination along `write`.
struct Patches {
  Box others;
  Box::Edge read;
  Box::Edge write;
  std::int64_t along_read;
  std::int64_t along_write;
  std::int64_t count;
};

template <typename Element, typename Scalar>
__global__ void __launch_bounds__(1024) transpose_kernel(const __grid_constant__ Patches patches,
                                                         const void* from, void* to, Scaling<Scalar> scale) {
  __shared__ Element patch[kPatch][kPatch + 1];
  const int lane = threadIdx.x % kPatch;
  const int rows = blockDim.x / kPatch;
  const Box::Edge read = patches.read;
  const Box::Edge write = patches.write;
  for (std::int64_t index = blockIdx.x; index < patches.count; index += gridDim.x) {
    std::int64_t rest = index;
    const std::int64_t w = kPatch * take_coordinate(rest, patches.along_write);
    const std::int64_t r = kPatch * take_coordinate(rest, patches.along_read);
    const Offsets at = offsets_at(patches.others, rest);
#pragma unroll 4
    for (int row = threadIdx.x / kPatch; row < kPatch; row += rows) {
      if (r + lane >= read.length || w + row >= write.length) continue;
      patch[row][lane] = element_at<Element>(from, at.from + (r + lane) * read.from + (w + row) * write.from);
    }
    __syncthreads();
    for (int row = threadIdx.x / kPatch; row < kPatch; row += rows) {
      if (r + row >= read.length || w + lane >= write.length) continue;
      element_at<Element>(to, at.to + (r + row) * read.to + (w + lane) * write.to) = scale(patch[lane][row]);
    }
    __syncthreads();
  }
}

/// Of an element, and of its mirror image.
__device__ Offsets mirrored_at(const Box& box, std::int64_t index) {
  Offsets at;
  for (int i = box.rank - 1; i >= 0; --i) {
    const Box::Edge edge = box.edges[i];
    const std::int64_t k = take_coordinate(index, edge.length);
    at.from += k * edge.to;
    at.to += (edge.from != 0 && k != 0 ? edge.length - k : k) * edge.to;
  }
  return at;
}

template <typename Complex>
__global__ void __launch_bounds__(1024)
    cross_kernel(const __grid_constant__ Box box, std::int64_t count, void* data, std::int64_t across) {
  for (std::int64_t index = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count;
       index += std::int64_t{gridDim.x} * blockDim.x) {
    const auto [own, mirror] = mirrored_at(box, index);
    if (own > mirror) continue;
    Complex kept[2];
    Complex lost[2];
    for (int plane = 0; plane < 2; ++plane) {
      const Complex first = element_at<Complex>(data, own + plane * across);
      const Complex second = element_at<Complex>(data, mirror + plane * across);
      kept[plane] = {first.x / 2 + second.x / 2, first.y / 2 - second.y / 2};
      lost[plane] = {first.x / 2 - second.x / 2, first.y / 2 + second.y / 2};
    }
    for (int plane = 0; plane < 2; ++plane) {
      const Complex sum{kept[plane].x - lost[1 - plane].y, kept[plane].y + lost[1 - plane].x};
      element_at<Complex>(data, own + plane * across) = sum;
      if (own != mirror) element_at<Complex>(data, mirror + plane * across) = {sum.x, -sum.y};
    }
  }
}

template <typename Complex>
__global__ void __launch_bounds__(1024)
    symmetrize_kernel(const __grid_constant__ Box box, std::int64_t count, void* data) {
  for (std::int64_t index = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count;
       index += std::int64_t{gridDim.x} * blockDim.x) {
    const auto [own, mirror] = mirrored_at(box, index);
    Complex& first = element_at<Complex>(data, own);
    if (own == mirror && first.y != 0) first.y = 0;
    // One thread serves both elements of a pair.
    if (own >= mirror) continue;
    Complex& second = element_at<Complex>(data, mirror);
    const Complex mean{first.x / 2 + second.x / 2, first.y / 2 - second.y / 2};
    first = mean;
    second = {mean.x, -mean.y};
  }
}

template <typename Complex>
__global__ void __launch_bounds__(1024)
    widen_kernel(const __grid_constant__ Box box, std::int64_t count, const void* from, void* to) {
  const std::int64_t length = box.edges[box.rank - 1].length;
  for (std::int64_t index = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count;
       index += std::int64_t{gridDim.x} * blockDim.x) {
    const Offsets at = offsets_at(box, index);
    Complex value{};
    if (box.element_bytes == box.scalar_bytes) {
      value.x = element_at<decltype(value.x)>(from, at.from);
    } else if (std::int64_t rest = index, k = take_coordinate(rest, length); 2 * k <= length) {
      value = element_at<Complex>(from, at.from);
      // It stands for its mirror image too.
      if (k != 0 && 2 * k != length) value = {2 * value.x, 2 * value.y};
    }
    element_at<Complex>(to, at.to) = value;
  }
}

/// A count of 0 when the fastest edges agree, or are too short to fill a patch.
Patches patches_of(const Box& box) {
  const Box::Edge* write = box.edges + box.rank - 1;
  const Box::Edge* read =
      std::min_element(box.edges, write + 1, [](auto a, auto b) { return a.from < b.from; });
  if (read == write || 2 * std::min(read->length, write->length) < kPatch) return {};
  Patches patches{{}, *read, *write, divide_up(read->length, kPatch), divide_up(write->length, kPatch), 0};
  for (const Box::Edge* edge = box.edges; edge != write; ++edge) {
    if (edge != read) patches.others.add(edge->length, edge->from, edge->to);
  }
  patches.count = patches.others.count() * patches.along_read * patches.along_write;
  return patches;
}

template <typename... Arguments>
void launch_kernel(void (*kernel)(Arguments...), std::int64_t wanted, CopyGrid launch, cudaStream_t stream,
                   Arguments... arguments) {
  const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(wanted, launch.grid));
  // Unlike <<<>>> and cudaGetLastError, this leaves an earlier error of the caller's alone.
  void* pointers[] = {&arguments...};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, launch.block, pointers, 0, stream),
        "launching a copy kernel");
}

/// A thread for each element, with the kernel of the box's precision.
template <typename... Arguments>
void launch_over(const Box& box, void (*narrow)(Box, std::int64_t, Arguments...), decltype(narrow) wide,
                 CopyGrid launch, cudaStream_t stream, Arguments... arguments) {
  launch_kernel(box.scalar_bytes == sizeof(float) ? narrow : wide, divide_up(box.count(), launch.block),
                launch, stream, box, box.count(), arguments...);
}

template <typename Element, typename Combine>
void combine_all(const Box& box, const void* from, void* to, Combine combine, CopyGrid launch,
                 cudaStream_t stream) {
  const std::int64_t count = box.count();
  launch_kernel(combine_kernel<Element, Combine>, divide_up(count, launch.block * kCopyUnroll), launch,
                stream, box, count, from, to, combine);
}

template <typename Element, typename Scalar>
void copy_all(const Box& box, const void* from, void* to, Scaling<Scalar> scale, CopyGrid launch,
              cudaStream_t stream) {
  const Patches patches = patches_of(box);
  if (patches.count == 0) return combine_all<Element>(box, from, to, scale, launch, stream);
  launch_kernel(transpose_kernel<Element, Scalar>, patches.count, launch, stream, patches, from, to, scale);
}

/// As integers: multiplying by 1 would change whatever has the bits of a NaN.
void copy_bits(const Box& box, const void* from, void* to, CopyGrid launch, cudaStream_t stream) {
  switch (box.element_bytes) {
    case 1:
      return copy_all<std::uint8_t, std::uint8_t>(box, from, to, {1}, launch, stream);
    case 2:
      return copy_all<std::uint16_t, std::uint16_t>(box, from, to, {1}, launch, stream);
    case 4:
      return copy_all<std::uint32_t, std::uint32_t>(box, from, to, {1}, launch, stream);
    case 8:
      return copy_all<std::uint64_t, std::uint64_t>(box, from, to, {1}, launch, stream);
    default:
      return copy_all<ulonglong2, unsigned long long>(box, from, to, {1}, launch, stream);
  }
}

}  // namespace

void launch_copy(const Box& box, const void* from, void* to, double factor, CopyGrid launch,
                 cudaStream_t stream) {
  const Box simple = simplified(box);
  const bool real = box.element_bytes == box.scalar_bytes;
  const Scaling<double> wide{factor};
  const Scaling<float> narrow{static_cast<float>(factor)};
  if (factor == 1) {
    copy_bits(simple, from, to, launch, stream);
  } else if (box.scalar_bytes == sizeof(float)) {
    (real ? copy_all<float, float> : copy_all<float2, float>)(simple, from, to, narrow, launch, stream);
  } else {
    (real ? copy_all<double, double> : copy_all<double2, double>)(simple, from, to, wide, launch, stream);
  }
}

void launch_multiply(const Box& box, const void* from, void* to, double factor, bool conjugate,
                     CopyGrid launch, cudaStream_t stream) {
  const Product<double> wide{factor, conjugate ? -factor : factor};
  const Product<float> narrow{static_cast<float>(wide.real), static_cast<float>(wide.imaginary)};
  if (box.scalar_bytes == sizeof(float)) {
    combine_all<float2>(simplified(box), from, to, narrow, launch, stream);
  } else {
    combine_all<double2>(simplified(box), from, to, wide, launch, stream);
  }
}

void launch_widen(const Box& box, const void* from, void* to, CopyGrid launch, cudaStream_t stream) {
  launch_over(box, widen_kernel<float2>, widen_kernel<double2>, launch, stream, from, to);
}

void launch_cross(Box box, void* data, cudaStream_t stream) {
  const std::int64_t across = box.edges[--box.rank].to;
  launch_over(box, cross_kernel<float2>, cross_kernel<double2>, {}, stream, data, across);
}

void launch_symmetrize(const Box& box, void* data, CopyGrid launch, cudaStream_t stream) {
  launch_over(box, symmetrize_kernel<float2>, symmetrize_kernel<double2>, launch, stream, data);
}

}  // namespace fftune::detail
