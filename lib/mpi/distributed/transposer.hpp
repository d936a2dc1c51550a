#pragma once

#include <mpi.h>

#include <functional>
#include <vector>

#include "mpi/distributed/geometry.hpp"
#include "mpi/distributed/messages.hpp"
#include "mpi/exchange.hpp"

namespace fftune::mpi::detail {

/// How data is exchanged: a recipe, read. It must be the same on all ranks.
struct Method {
  bool is_collective = false;
  std::int64_t chunks = 1;
  /// What a rank stages for one round of messages. With 0, which is for the CPU, MPI packs them itself.
  std::size_t tile_bytes = 0;
  /// No message is longer, since MPI counts in 32 bits.
  std::size_t message_bytes = std::size_t{1} << 30;
};

/// Words of a recipe, by which Options::only narrows the exchange and not the local plans.
inline constexpr const char* kChunksWord = "chunks";
inline constexpr const char* kTileWord = "tile_kib";

/// One exchange, with the transforms that it overlaps.
struct Transposition {
  /// What is transformed, and cut into chunks. It is sent afterwards if the geometry has its rows first, and
  /// otherwise received beforehand.
  Split split = Split::rows;
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  /// Gets rows or columns, counted from the rank's first. It works on `stream`.
  std::function<void(Interval)> transform;
  cudaStream_t stream = nullptr;
};

/// Moves the data from one split to the other. Each chunk goes in rounds of messages, whose number and order
/// depend only on the geometry and the method. All ranks therefore post the same rounds, and none can wait
/// for one that another has left out.
class Transposer {
 public:
  /// Allocates the tiles.
  Transposer(MPI_Comm ranks, const Geometry& geometry, const Device& device, Method method);

  /// Of all tiles together.
  static std::size_t tile_memory(const Geometry& geometry, Method method);

  /// Collective. After a failure the rank stops its own work but goes on with the messages. Copies may still
  /// be on the stream when it returns.
  void run(const Transposition& job, FirstFailure& failure);

 private:
  class Run;

  /// What a round holds from its start until its data has arrived.
  struct Slot {
    Memory send_tile;
    Memory receive_tile;
    cudaStream_t lane = nullptr;
    Messages messages;
    Parcels to_unpack;
  };

  MPI_Comm ranks_;
  const Geometry& geometry_;
  const Device& device_;
  Method method_;
  std::vector<Slot> slots_;
};

}  // namespace fftune::mpi::detail
