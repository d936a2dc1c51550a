#pragma once

#include <array>
#include <optional>

#include "mpi/distributed/arrangement.hpp"
#include "mpi/distributed/transposer.hpp"

namespace fftune::mpi::detail {

/// A copy of a communicator, so that our messages never meet the program's.
class Communicator {
 public:
  explicit Communicator(MPI_Comm ranks);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  MPI_Comm get() const { return ranks_; }

 private:
  MPI_Comm ranks_ = MPI_COMM_NULL;
};

/// A rank's part in a distributed transform: its local plans, its work array, and the exchanges between them.
/// Whatever is not const is collective, and throws on all ranks or on none.
class SlabTransform {
 public:
  /// Tunes the local plans.
  SlabTransform(MPI_Comm ranks, const Problem& problem, Transposed transposed, const Options& options,
                cudaStream_t stream, MakeLocalPlan make_local);

  /// Replaces the method. Only for a geometry with an exchange, where execute() needs one.
  void prepare(Method method);
  void execute(const void* in, void* out, cudaStream_t stream);

  MPI_Comm ranks() const { return ranks_.get(); }
  const Geometry& geometry() const { return *geometry_; }
  const Arrangement& arrangement() const { return arrangement_; }
  const Device& device() const { return *device_; }
  /// A CUDA ordinal or kHostDevice.
  int ordinal() const { return ordinal_; }
  std::vector<TuneResult> local_results() const;

  /// Of this rank's budget: what the work array and the local plans take, and what they leave.
  std::size_t held_bytes() const { return held_bytes_; }
  std::size_t spare_bytes() const { return budget_ - std::min(held_bytes_, budget_); }
  /// What a method's tiles take of it. Pinned ones are not the device's memory.
  std::size_t memory(Method method) const;

 private:
  struct Local {
    LocalPlan plan;
    std::int64_t members_each = 1;
    std::size_t input_step = 0;  ///< bytes from one row or column to the next
    std::size_t output_step = 0;
  };

  void agree_on(Problem problem, Transposed transposed, const Options& options, cudaStream_t stream);
  void allocate_work(const Options& options);
  void make_local_plan(Split split, Options options, cudaStream_t stream, MakeLocalPlan make_local);

  void check_call(const void* in, const void* out, cudaStream_t stream) const;
  void run_alone(const std::byte* in, std::byte* out, cudaStream_t stream) const;
  void run(const std::byte* in, std::byte* out, cudaStream_t stream, FirstFailure& failure);
  std::function<void(Interval)> local(Split split, const std::byte* in, std::byte* out,
                                      cudaStream_t stream) const;

  Communicator ranks_;
  int ordinal_ = kHostDevice;
  std::optional<Geometry> geometry_;
  std::unique_ptr<Device> device_;
  Arrangement arrangement_;
  std::size_t budget_ = 0;
  std::size_t held_bytes_ = 0;
  Memory work_;
  std::array<std::optional<Local>, 2> locals_;  ///< by Split; none where the rank holds nothing
  std::optional<Transposer> transposer_;
};

}  // namespace fftune::mpi::detail
