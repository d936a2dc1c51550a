// The code blocks with MPI that the pages show without a program around them.
#include <fftune/distributed.hpp>
#include <fftune/mpi.hpp>

bool from_kernels() {
  fftune::Plan plan =
      fftune::mpi::together(MPI_COMM_WORLD, [] { return fftune::Plan("r2c 512x512 batch=64"); });
  return plan.problem().batch == 64;
}

bool from_distributed(cudaStream_t stream) {
  using namespace fftune;

  mpi::Distributed<Plan> plan(MPI_COMM_WORLD, Problem::parse("r2c f64 512x512x512 inplace"),
                              mpi::Transposed::output);
  const mpi::Slab rows = plan.slabs().input;
  void* data = nullptr;
  cudaMalloc(&data, rows.bytes);
  const double one = 1;
  cudaMemset(data, 0, rows.bytes);
  cudaMemcpy(data, &one, sizeof one, cudaMemcpyHostToDevice);
  plan.execute(data, data, stream);

  double second_bin = 0;
  cudaMemcpy(&second_bin, static_cast<double*>(data) + 2, sizeof second_bin, cudaMemcpyDeviceToHost);
  return second_bin > 0.999 && second_bin < 1.001;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool is_right = from_kernels() && from_distributed(nullptr);
  MPI_Finalize();
  return is_right ? 0 : 1;
}
