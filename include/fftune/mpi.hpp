#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstring>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "fftune/export.hpp"
#include "fftune/reduction.hpp"
#include "fftune/tunable.hpp"

/// Every function here is collective, and nothing outside this namespace is. An exception on one rank is
/// thrown on all. Inside a sweep, which other ranks take no part in, each acts on its own rank alone.
namespace fftune::mpi {

namespace detail {

FFTUNE_API void run_together(MPI_Comm ranks, const std::function<void()>& work);
/// Each rank's `bytes`, in the order of the ranks.
FFTUNE_API std::vector<char> gather_results(MPI_Comm ranks, std::size_t bytes,
                                            const std::function<void(void*)>& reduce);

template <class Functor, class Value>
Value combine_ranks(const Functor& functor, const std::vector<char>& all, std::size_t first,
                    std::size_t step) {
  Value total = functor.init();
  for (std::size_t at = first * sizeof(Value); at < all.size(); at += step * sizeof(Value)) {
    Value value = total;
    std::memcpy(static_cast<void*>(&value), all.data() + at, sizeof value);
    total = functor.combine(total, value);
  }
  return total;
}

}  // namespace detail

/// Calls `work`, which may make plans and launch kernels but must not communicate, and gives its result.
/// Among ranks that want the same key on equal devices at the same point in it, one tunes and stores, and all
/// run that recipe. Ranks that share a device time one after another.
template <class Work>
auto together(MPI_Comm ranks, Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    detail::run_together(ranks, [&] { work(); });
  } else {
    std::optional<std::decay_t<decltype(work())>> result;
    detail::run_together(ranks, [&] { result.emplace(work()); });
    return std::move(*result);
  }
}

/// fftune::tune(), together.
FFTUNE_API TuneResult tune(MPI_Comm ranks, Tunable& tunable, const Options& options = {},
                           cudaStream_t stream = nullptr);

/// Reduces on each rank, then combines in the order of the ranks, so that all get the same bits.
template <class Functor>
auto reduce(MPI_Comm ranks, TunableReduction<Functor>& reduction, cudaStream_t stream = nullptr) {
  using Value = typename TunableReduction<Functor>::Value;
  const std::vector<char> all = detail::gather_results(ranks, sizeof(Value), [&](void* own) {
    const Value value = reduction.reduce(stream);
    std::memcpy(own, &value, sizeof value);
  });
  return detail::combine_ranks<Functor, Value>(reduction.functor(), all, 0, 1);
}

/// The batch must be the same on all ranks.
template <class Functor>
auto reduce(MPI_Comm ranks, TunableMultiReduction<Functor>& reduction, cudaStream_t stream = nullptr) {
  using Value = typename TunableMultiReduction<Functor>::Value;
  const auto batch = static_cast<std::size_t>(reduction.batch());
  const std::vector<char> all = detail::gather_results(ranks, batch * sizeof(Value), [&](void* own) {
    char* place = static_cast<char*>(own);
    for (const Value& value : reduction.reduce(stream)) {
      std::memcpy(place, &value, sizeof value);
      place += sizeof value;
    }
  });
  std::vector<Value> results;
  results.reserve(batch);
  for (std::size_t z = 0; z < batch; ++z) {
    results.push_back(detail::combine_ranks<Functor, Value>(reduction.functor(), all, z, batch));
  }
  return results;
}

/// While one exists, reduce() on this thread gives the rank's own result and does not communicate.
class FFTUNE_API LocalReductions {
 public:
  LocalReductions() noexcept;
  ~LocalReductions();
  LocalReductions(const LocalReductions&) = delete;
  LocalReductions& operator=(const LocalReductions&) = delete;
};

}  // namespace fftune::mpi
