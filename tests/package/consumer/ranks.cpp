#include <complex>
#include <fftune/distributed.hpp>
#include <fftune/mpi.hpp>
#include <vector>

namespace {

struct Idle : fftune::Tunable {
  fftune::Key key() const override { return {"idle"}; }
  fftune::Space space() const override { return fftune::Space().add("way", {1, 2}); }
  void apply(const fftune::Recipe& /*recipe*/, cudaStream_t /*stream*/) override {}
};

bool transforms_ones(const fftune::Options& options) {
  fftune::mpi::Distributed<fftune::HostPlan> plan(MPI_COMM_WORLD, fftune::Problem::parse("8x4 inplace"),
                                                  fftune::mpi::Transposed::output, options);
  std::vector<std::complex<float>> slab(plan.slabs().input.bytes / sizeof(std::complex<float>), 1);
  plan.execute(slab.data(), slab.data());
  return slab[0] == 32.0F;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftune::Options options;
  options.device = fftune::kHostDevice;
  options.cache = ":memory:";
  options.time_limit = 0.2;
  Idle idle;
  const fftune::TuneResult result = fftune::mpi::tune(MPI_COMM_WORLD, idle, options);
  const bool is_right = transforms_ones(options);
  MPI_Finalize();
  return result.recipe.has("way") && is_right ? 0 : 1;
}
