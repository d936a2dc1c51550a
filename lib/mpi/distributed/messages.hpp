#pragma once

#include <mpi.h>

#include <vector>

#include "mpi/distributed/device.hpp"

namespace fftune::mpi::detail {

/// A block that goes to one rank or comes from it. It has fewer than 2^31 bytes, and lies at any offset.
struct Piece {
  int peer = 0;
  Block block;
};

/// Pieces in one array.
struct Pieces {
  std::byte* array = nullptr;
  std::vector<Piece> list;
};

/// Messages that are in flight together, at most one to each rank and one from each.
class Messages {
 public:
  /// As one collective, which all ranks must post.
  void post_collective(MPI_Comm ranks, const Pieces& sent, const Pieces& received);
  void post_pairwise(MPI_Comm ranks, const Pieces& sent, const Pieces& received);
  void wait();

 private:
  /// The arguments for one direction, which MPI may read until the collective is done.
  struct Arguments {
    std::vector<int> counts;
    std::vector<MPI_Datatype> types;
  };

  MPI_Datatype type_of(Block block);
  Arguments arguments_for(const Pieces& pieces);

  std::vector<MPI_Request> requests_;
  std::vector<MPI_Datatype> types_;
  Arguments sent_;
  Arguments received_;
  std::vector<int> zeros_;
};

}  // namespace fftune::mpi::detail
