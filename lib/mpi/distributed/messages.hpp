#pragma once

#include <mpi.h>

#include <vector>

#include "mpi/distributed/device.hpp"

namespace fftune::mpi::detail {

/// A block that goes to one rank or comes from it. It has fewer than 2^31 bytes, and lies at any offset.
struct Parcel {
  int peer = 0;
  Block block;
};

/// Parcels in one array.
struct Parcels {
  std::byte* array = nullptr;
  std::vector<Parcel> list;
};

/// Messages that are in flight together, at most one to each rank and one from each.
class Messages {
 public:
  /// As one collective, which all ranks must post.
  void post_collective(MPI_Comm ranks, const Parcels& sent, const Parcels& received);
  void post_pairwise(MPI_Comm ranks, const Parcels& sent, const Parcels& received);
  void wait();

 private:
  /// The arguments for one direction, which MPI may read until the collective is done.
  struct Arguments {
    std::vector<int> counts;
    std::vector<MPI_Datatype> types;
  };

  MPI_Datatype type_of(Block block);
  Arguments arguments_for(const Parcels& parcels);

  std::vector<MPI_Request> requests_;
  std::vector<MPI_Datatype> types_;
  Arguments sent_;
  Arguments received_;
  std::vector<int> zeros_;
};

}  // namespace fftune::mpi::detail
