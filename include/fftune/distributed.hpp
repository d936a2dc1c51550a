#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "fftune/export.hpp"
#include "fftune/host.hpp"
#include "fftune/plan.hpp"

/// One 2D or 3D transform whose array is spread over ranks, laid out as by FFTW's MPI interface.
namespace fftune::mpi {

/// The complex side whose first two axes are swapped, which saves one of two exchanges. As
/// FFTW_MPI_TRANSPOSED_IN and FFTW_MPI_TRANSPOSED_OUT; the problem's shape is not swapped.
enum class Transposed { none, input, output };

/// A rank's part of an array: a range of its outermost axis. Real rows are padded to 2 * (n / 2 + 1).
struct Slab {
  std::int64_t first = 0;
  std::int64_t count = 0;
  /// To allocate, which may be more than the range holds. In place, both slabs give the one array's size.
  std::size_t bytes = 0;
};

struct Slabs {
  Slab input;
  Slab output;
};

/// This rank's. It does not communicate. Throws InputError for a problem that cannot be distributed.
FFTUNE_API Slabs slabs_of(MPI_Comm ranks, const Problem& problem, Transposed transposed = Transposed::none);

namespace detail {

/// A Plan or a HostPlan. The program makes them, so that fftune::mpi links neither library.
struct LocalPlan {
  std::function<void(const void* in, void* out, cudaStream_t stream, std::int64_t batch)> execute;
  TuneResult result;
};

using MakeLocalPlan = LocalPlan (*)(const Problem&, const Options&, cudaStream_t);

}  // namespace detail

/// What the plans of both devices share. Making, executing and destroying one are collective, and an
/// exception on one rank is thrown on all.
class FFTUNE_API DistributedPlan {
 public:
  ~DistributedPlan();
  DistributedPlan(DistributedPlan&& other) noexcept;
  DistributedPlan& operator=(DistributedPlan&& other) noexcept;

  /// Follows the work on `stream`, and returns when all ranks have their results. It cannot be captured.
  /// In place, `in` equals `out`. An array of no bytes may be null. One thread at a time may call it.
  void execute(const void* in, void* out, cudaStream_t stream = nullptr);

  /// In its canonical form.
  const Problem& problem() const noexcept;
  const Slabs& slabs() const noexcept;
  /// The recipe of the exchange, the time of the whole transform, and all the memory held on this rank.
  const TuneResult& result() const noexcept;
  /// Of the plans that do this rank's arithmetic.
  std::vector<TuneResult> local_results() const;

 protected:
  DistributedPlan(MPI_Comm ranks, const Problem& problem, Transposed transposed, const Options& options,
                  cudaStream_t stream, detail::MakeLocalPlan make_local);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Distributed<Plan> runs on each rank's GPU, and needs fftune::fftune. Distributed<HostPlan> runs on its
/// CPU, and needs fftune::host.
template <class Local>
class Distributed : public DistributedPlan {
  static constexpr bool kOnHost = std::is_same_v<Local, HostPlan>;
  static_assert(kOnHost || std::is_same_v<Local, Plan>, "the local plan is a Plan or a HostPlan");

 public:
  /// `problem` is the whole transform, and the same on all ranks. Tunes on arrays of its own, unless the
  /// cache has the answer.
  Distributed(MPI_Comm ranks, const Problem& problem, Transposed transposed = Transposed::none,
              const Options& options = {}, cudaStream_t stream = nullptr)
      : DistributedPlan(ranks, problem, transposed, on_its_device(options), stream, make_local) {}

  /// For the library's own use.
  static detail::LocalPlan make_local(const Problem& part, const Options& options,
                                      [[maybe_unused]] cudaStream_t stream) {
    if constexpr (kOnHost) {
      const auto plan = std::make_shared<Local>(part, options);
      return {[plan](const void* in, void* out, cudaStream_t, std::int64_t n) { plan->execute(in, out, n); },
              plan->result()};
    } else {
      const auto plan = std::make_shared<Local>(part, options, stream);
      return {[plan](const void* in, void* out, cudaStream_t on, std::int64_t n) {
                plan->execute(in, out, on, n);
              },
              plan->result()};
    }
  }

 private:
  static Options on_its_device(Options options) {
    if (kOnHost) options.device = kHostDevice;
    return options;
  }
};

}  // namespace fftune::mpi
