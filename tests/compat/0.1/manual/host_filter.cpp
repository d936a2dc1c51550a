#include <cmath>
#include <fftune/fftune.hpp>
#include <vector>

int main() {
  std::vector<float> rows(1000 * 4096, 1.0F), taps(4096);
  taps[0] = taps[1] = taps[2] = 2;

  fftune::Options options;
  options.memory = fftune::MemoryLimit::parse("64MiB");
  fftune::Plan plan("conv r2c 4096 batch=1000 inplace data=pageable", options);
  plan.set_filter(taps.data());
  plan.execute(rows.data(), rows.data());
  return std::abs(rows.back() - 6) < 1e-4 ? 0 : 1;
}
