#pragma once

#include <gmock/gmock.h>

#include "graph/layout.hpp"
#include "mpi/distributed/transform.hpp"
#include "support/reference.hpp"

namespace fftune::test {

using mpi::Transposed;

inline int world_rank() { return mpi::detail::rank_in(MPI_COMM_WORLD); }

/// Calls `work` with a communicator of the first `count` ranks, while the others sleep.
inline void on_first_ranks(int count, const std::function<void(MPI_Comm)>& work) {
  MPI_Comm ranks = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() < count ? 0 : MPI_UNDEFINED, 0, &ranks);
  mpi::detail::on_all(MPI_COMM_WORLD, [&] {
    if (ranks == MPI_COMM_NULL) return;
    work(ranks);
    MPI_Comm_free(&ranks);
  });
}

struct SlabCase {
  std::string problem;
  Transposed transposed = Transposed::none;
};

/// Where each element of a slab lies in the whole array, worked out without the library's geometry.
class SlabLayout {
 public:
  SlabLayout(const Problem& problem, detail::Side side, Transposed transposed, mpi::Slab slab)
      : is_single_(problem.precision == Precision::f32),
        is_real_(problem.kind == (side == detail::Side::input ? Kind::r2c : Kind::c2r)) {
    std::vector<std::int64_t> shape = problem.shape;
    const std::int64_t half = shape.back() / 2 + 1;
    if (problem.kind != Kind::c2c && !is_real_) shape.back() = half;
    const std::int64_t padding = is_real_ ? 2 * half - shape.back() : 0;
    const bool swaps = transposed == (side == detail::Side::input ? Transposed::input : Transposed::output);
    const std::int64_t depth = shape.size() == 3 ? shape[2] : 1;
    std::int64_t offset = 0;
    for (std::int64_t i = slab.first; i < slab.first + slab.count; ++i) {
      for (std::int64_t j = 0; j < shape[swaps ? 0 : 1]; ++j) {
        const std::int64_t cell = swaps ? j * shape[1] + i : i * shape[1] + j;
        for (std::int64_t k = 0; k < depth; ++k) places_.push_back({offset++, cell * depth + k});
        if (shape.size() == 3) offset += padding;
      }
      if (shape.size() == 2) offset += padding;
    }
  }

  /// An array with the slab's part of `whole`, and NaN everywhere else.
  Bytes scatter(const Values& whole, std::size_t bytes) const {
    Bytes array(bytes, std::byte{0xff});
    for (const auto [offset, index] : places_) {
      put(array, is_real_ ? offset : 2 * offset, whole[index].real());
      if (!is_real_) put(array, 2 * offset + 1, whole[index].imag());
    }
    return array;
  }

  /// Collective: the relative L2 error over all ranks.
  double error(MPI_Comm ranks, const Bytes& actual, const Bytes& expected) const {
    std::array<double, 2> sums{};
    for (const Place place : places_) {
      for (int part = 0; part < (is_real_ ? 1 : 2); ++part) {
        const std::int64_t at = is_real_ ? place.offset : 2 * place.offset + part;
        sums[0] += std::pow(get(actual, at) - get(expected, at), 2);
        sums[1] += std::pow(get(expected, at), 2);
      }
    }
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), 2, MPI_DOUBLE, MPI_SUM, ranks);
    return std::sqrt(sums[0] / sums[1]);
  }

 private:
  struct Place {
    std::int64_t offset;
    std::int64_t index;
  };

  void put(Bytes& array, std::int64_t at, long double value) const {
    if (is_single_) {
      reinterpret_cast<float*>(array.data())[at] = static_cast<float>(value);
    } else {
      reinterpret_cast<double*>(array.data())[at] = static_cast<double>(value);
    }
  }

  double get(const Bytes& array, std::int64_t at) const {
    return is_single_ ? reinterpret_cast<const float*>(array.data())[at]
                      : reinterpret_cast<const double*>(array.data())[at];
  }

  bool is_single_;
  bool is_real_;
  std::vector<Place> places_;
};

}  // namespace fftune::test
