// The power spectrum of each row of a sparse 0/1 matrix, pooled into a small image. Dense, the matrix would
// take 11 GB and its spectra as much again; here only a few tiles of either exist at a time.
#include <cmath>
#include <cstdio>
#include <fftune/fftune.hpp>
#include <numeric>
#include <random>
#include <vector>

constexpr int kSize = 52329, kBins = kSize / 2 + 1, kOnesPerRow = 16;
constexpr int kPool = 256, kPooledRows = (kSize + kPool - 1) / kPool,
              kPooledBins = (kBins + kPool - 1) / kPool;

// One block for each row of the tile.
__global__ void scatter_ones(float* rows, const int* columns) {
  rows[std::int64_t{blockIdx.x} * kSize + columns[blockIdx.x * kOnesPerRow + threadIdx.x]] = 1;
}

// One warp for each row and each pool of bins.
__global__ void pool_power(const float2* spectra, std::int64_t first_row, double* pooled) {
  const float2* spectrum = spectra + std::int64_t{blockIdx.x} * kBins;
  const int pool = blockIdx.y;
  float power = 0;
  for (int bin = pool * kPool + threadIdx.x; bin < min((pool + 1) * kPool, kBins); bin += warpSize) {
    // Every bin but the first stands for its mirror image too.
    power += (bin == 0 ? 1 : 2) * (spectrum[bin].x * spectrum[bin].x + spectrum[bin].y * spectrum[bin].y);
  }
  for (int distance = warpSize / 2; distance > 0; distance /= 2)
    power += __shfl_down_sync(~0U, power, distance);
  if (threadIdx.x == 0)
    atomicAdd(&pooled[(first_row + blockIdx.x) / kPool * kPooledBins + pool], double{power});
}

std::vector<int> random_columns() {
  constexpr int kStretch = kSize / kOnesPerRow;
  std::mt19937 random(1);
  std::vector<int> columns(kSize * kOnesPerRow);
  for (std::size_t i = 0; i < columns.size(); ++i)
    columns[i] = i % kOnesPerRow * kStretch + random() % kStretch;
  return columns;
}

int main() {
  const std::vector<int> host_columns = random_columns();
  std::vector<double> image(kPooledRows * kPooledBins);
  int* columns = nullptr;
  double* pooled = nullptr;
  if (cudaMalloc(&columns, host_columns.size() * sizeof(int)) != cudaSuccess ||
      cudaMalloc(&pooled, image.size() * sizeof(double)) != cudaSuccess) {
    std::puts("no usable GPU");
    return 1;
  }
  cudaMemcpy(columns, host_columns.data(), host_columns.size() * sizeof(int), cudaMemcpyHostToDevice);

  const auto fill = [&](const fftune::Tile& tile) {
    cudaMemsetAsync(tile.data, 0, tile.count * kSize * sizeof(float), tile.stream);
    scatter_ones<<<tile.count, kOnesPerRow, 0, tile.stream>>>(static_cast<float*>(tile.data),
                                                              columns + tile.first * kOnesPerRow);
  };
  const auto consume = [&](const fftune::Tile& tile) {
    pool_power<<<dim3(tile.count, kPooledBins), 32, 0, tile.stream>>>(static_cast<const float2*>(tile.data),
                                                                      tile.first, pooled);
  };
  fftune::TilePlan plan(fftune::Problem::parse("r2c 52329 batch=52329 norm=ortho"),
                        {"pooled-power", fill, consume});
  cudaMemset(pooled, 0, image.size() * sizeof(double));  // after tuning, which calls consume too
  plan.execute();

  cudaMemcpy(image.data(), pooled, image.size() * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(columns);
  cudaFree(pooled);
  // By Parseval's theorem, the power adds up to the number of ones.
  const double total = std::accumulate(image.begin(), image.end(), 0.0);
  std::printf("%s: %zu bytes of workspace; total power %.1f for %zu ones\n",
              plan.result().recipe.text().c_str(), plan.result().workspace_bytes, total, host_columns.size());
  return std::abs(total / host_columns.size() - 1) < 1e-5 ? 0 : 1;
}
