#include <cmath>
#include <cstdint>
#include <fftune/host.hpp>
#include <vector>

int main() {
  // 8 rows of 1000 integers. Each has its own filter of 25 taps, and keeps the 976 valid outputs.
  fftune::HostPlan plan(
      fftune::Pipeline::parse("conv r2c 1024 batch=8 from=1000 itype=i16 filter=25 filters=8 to=976+24"));

  std::vector<std::int16_t> rows(8 * 1000, 3);
  std::vector<float> taps(8 * 25, 2), smoothed(8 * 976);
  plan.execute(rows.data(), smoothed.data(), fftune::Operands().filter(taps.data()));
  return std::abs(smoothed.front() - 150) + std::abs(smoothed.back() - 150) < 1e-3 ? 0 : 1;
}
