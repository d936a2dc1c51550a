#include "fft/tuning/verifier.hpp"

#include <algorithm>
#include <complex>
#include <cstddef>
#include <utility>
#include <vector>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/tuning/probe_kernels.hpp"
#include "graph/layout.hpp"

namespace fftune::detail {
namespace {

constexpr int kBinParts = 1024;
static_assert(kBinParts * sizeof(probe::BinPart) <= kVerifierBytes);
/// About 1 ms on Hopper. An adaptive plan's call waits for a whole piece.
constexpr std::int64_t kSinesPerPiece = std::int64_t{1} << 26;

class Observer {
 public:
  Observer(TrialArrays& arrays, const std::function<void(ArrayPair)>& run,
           std::shared_ptr<Allocator> allocator)
      : arrays_(arrays), run_(run), on_device_(kVerifierBytes, std::move(allocator)) {}
  ~Observer() { cudaStreamSynchronize(stream()); }

  Steps<probe::Totals> observe(probe::Signal signal, bool with_bins) {
    const Description& problem = arrays_.problem();
    const ArrayPair arrays = arrays_.borrow();
    if (!problem.inplace) arrays_.poison(arrays.out);
    probe::launch_fill(shape_, signal, arrays.in, stream());
    co_await kPause;
    run_(arrays_.release());
    co_await kPause;
    arrays_.borrow();
    auto* totals = static_cast<probe::Totals*>(on_device_.data());
    check(cudaMemsetAsync(totals, 0, sizeof *totals, stream()), "cudaMemsetAsync");
    probe::launch_sum_output(shape_, signal, arrays.out, totals, stream());
    if (with_bins && preserves_input(problem))
      probe::launch_count_changed(shape_, signal, arrays.in, totals, stream());
    co_await kPause;
    probe::Totals found{};
    read(&found, sizeof found);
    if (with_bins) found.bin_square = co_await bin_square(signal, arrays.out);
    co_return found;
  }

 private:
  cudaStream_t stream() const { return arrays_.stream(); }

  void read(void* to, std::size_t bytes) const {
    check(cudaMemcpyAsync(to, on_device_.data(), bytes, cudaMemcpyDeviceToHost, stream()), "reading a check");
    check(cudaStreamSynchronize(stream()), "checking a result");
  }

  Steps<double> bin_square(probe::Signal signal, const void* output) {
    const int parts_each = kBinParts / bins_;
    const probe::Point points = probe::volume(shape_.input.stored);
    const probe::Point slice = kSinesPerPiece / bins_ / (shape_.cosine ? shape_.rank : 1);
    std::vector<probe::BinPart> parts(kBinParts);
    std::vector<std::complex<long double>> gaps(bins_);
    for (probe::Point first = 0; first < points; first += slice) {
      probe::launch_bins(shape_, signal, output, {first, std::min(first + slice, points)}, bins_, parts_each,
                         static_cast<probe::BinPart*>(on_device_.data()), stream());
      co_await kPause;
      read(parts.data(), parts.size() * sizeof(probe::BinPart));
      for (int i = 0; i < kBinParts; ++i) gaps[i / parts_each] -= widened(parts[i].expected);
    }
    long double error = 0;
    for (int i = 0; i < kBinParts; i += parts_each)
      error += std::norm(gaps[i / parts_each] + widened(parts[i].actual));
    co_return static_cast<double>(error) / bins_;
  }

  /// A bin costs a sum over one transform. A power of two, so that it divides kBinParts.
  static int bins_for(std::int64_t points) {
    int bins = 256;
    while (bins > 8 && bins * points > std::int64_t{1} << 28) bins /= 2;
    return bins;
  }

  TrialArrays& arrays_;
  const std::function<void(ArrayPair)>& run_;
  DeviceBuffer on_device_;
  const probe::Shape& shape_ = arrays_.shape();
  int bins_ = bins_for(probe::volume(shape_.lengths));
};

}  // namespace

Steps<CheckResult> verifying_transform(TrialArrays& arrays, std::function<void(ArrayPair)> run, Rigour rigour,
                                       std::shared_ptr<Allocator> allocator) {
  Observer observer(arrays, run, std::move(allocator));
  const auto signals = signals_for(arrays.shape());
  std::vector<probe::Totals> seen(rigour == Rigour::full ? signals.size() : 1);
  arrays.paint_guards();
  for (std::size_t i = 0; i < seen.size(); ++i) seen[i] = co_await observer.observe(signals[i], i == 0);
  const Tolerance tolerance = arrays.shape().single ? Tolerance{4e-6, 5e-5} : Tolerance{1e-13, 2e-12};
  auto next = seen.begin();
  const Observe recall = [&](probe::Signal, bool) { return *next++; };
  CheckResult result = verdict_on(arrays.shape(), recall, tolerance, rigour);
  if (!result.fault) result.fault = arrays.broken_guard();
  co_return result;
}

CheckResult verify_transform(TrialArrays& arrays, const std::function<void(ArrayPair)>& run, Rigour rigour,
                             std::shared_ptr<Allocator> allocator) {
  return verifying_transform(arrays, run, rigour, std::move(allocator)).finish();
}

}  // namespace fftune::detail
