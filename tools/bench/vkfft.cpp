// `fftune bench` with VkFFT as one more contender.

#include <vkFFT.h>

#include <memory>
#include <string>

#include "bench.hpp"
#include "fftune/error.hpp"
#include "graph/layout.hpp"

namespace {

using fftune::Problem;

class VkFftPlan {
 public:
  VkFftPlan(const Problem& problem, cudaStream_t stream)
      : bytes_(problem.input_bytes()), stream_(stream), inverse_(fftune::detail::is_inverse(problem)) {
    cudaGetDevice(&device_);
    VkFFTConfiguration configuration = shape_of(problem);
    configuration.device = &device_;
    configuration.stream = &stream_;
    configuration.num_streams = 1;
    configuration.bufferSize = &bytes_;
    configuration.makeForwardPlanOnly = inverse_ ? 0 : 1;
    configuration.makeInversePlanOnly = inverse_ ? 1 : 0;
    require_success(initializeVkFFT(&application_, configuration));
  }
  ~VkFftPlan() { deleteVkFFT(&application_); }
  VkFftPlan(const VkFftPlan&) = delete;
  VkFftPlan& operator=(const VkFftPlan&) = delete;

  void execute(void* data, cudaStream_t stream) {
    data_ = data;
    stream_ = stream;
    VkFFTLaunchParams launch{};
    launch.buffer = &data_;
    require_success(VkFFTAppend(&application_, inverse_ ? 1 : -1, &launch));
  }

 private:
  static void require_success(VkFFTResult result) {
    if (result != VKFFT_SUCCESS) throw fftune::Error(getVkFFTErrorString(result));
  }

  /// VkFFT lists the fastest axis first.
  static VkFFTConfiguration shape_of(const Problem& problem) {
    VkFFTConfiguration configuration{};
    const auto dims = fftune::detail::dims_of(problem);
    configuration.FFTdim = problem.shape.size();
    for (std::size_t axis = 0; axis < problem.shape.size(); ++axis) {
      configuration.size[axis] = dims[dims.size() - 1 - axis].length;
      configuration.omitDimension[axis] = dims[dims.size() - 1 - axis].transformed ? 0 : 1;
    }
    configuration.numberBatches = problem.batch;
    configuration.doublePrecision = problem.precision == fftune::Precision::f64 ? 1 : 0;
    configuration.performR2C = fftune::detail::has_real_signal(problem) ? 1 : 0;
    if (fftune::detail::is_cosine(problem)) {
      const fftune::detail::Cosine cosine = fftune::detail::cosine_of(problem);
      (cosine.sine ? configuration.performDST : configuration.performDCT) = cosine.type;
    }
    return configuration;
  }

  // VkFFT keeps pointers to these.
  int device_ = 0;
  pfUINT bytes_;
  cudaStream_t stream_;
  void* data_ = nullptr;

  bool inverse_;
  VkFFTApplication application_{};
};

fftune::detail::Contender::Run make_vkfft(const Problem& problem, const void* /*filter*/,
                                          cudaStream_t stream) {
  const bool plain = problem.inplace && problem.operation == fftune::Operation::transform &&
                     fftune::detail::scale_of(problem) == 1 &&
                     !(fftune::detail::is_cosine(problem) && fftune::detail::is_inverse(problem)) &&
                     problem.istrides.empty() && problem.ostrides.empty() &&
                     problem.in == fftune::Location::device &&
                     problem.shape.size() <= VKFFT_MAX_FFT_DIMENSIONS;
  if (!plain) throw fftune::Error("only packed, unscaled transforms in place on the device are compared");
  return [plan = std::make_shared<VkFftPlan>(problem, stream)](const void* /*in*/, void* out,
                                                               cudaStream_t on) { plan->execute(out, on); };
}

}  // namespace

int main(int argc, char** argv) {
  return fftune::cli::dispatch({fftune::cli::bench_command({{"VkFFT", make_vkfft}})}, argc, argv);
}
