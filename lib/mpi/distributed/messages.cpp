#include "mpi/distributed/messages.hpp"

#include "mpi/exchange.hpp"

namespace fftune::mpi::detail {

// The offset is part of the type, where it has 64 bits. A collective's own displacements have 32.
MPI_Datatype Messages::type_of(Block block) {
  if (block.is_contiguous()) block = {block.offset, block.bytes(), block.bytes(), 1};
  MPI_Datatype rows = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_create_hvector(static_cast<int>(block.rows), static_cast<int>(block.width),
                                    static_cast<MPI_Aint>(block.pitch), MPI_BYTE, &rows),
            "MPI_Type_create_hvector");
  const auto offset = static_cast<MPI_Aint>(block.offset);
  MPI_Datatype placed = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_create_hindexed_block(1, 1, &offset, rows, &placed), "MPI_Type_create_hindexed_block");
  MPI_Type_free(&rows);
  check_mpi(MPI_Type_commit(&placed), "MPI_Type_commit");
  return types_.emplace_back(placed);
}

Messages::Arguments Messages::arguments_for(const Parcels& parcels) {
  Arguments arguments{zeros_, std::vector<MPI_Datatype>(zeros_.size(), MPI_BYTE)};
  for (const auto& [peer, block] : parcels.list) {
    arguments.counts[peer] = 1;
    arguments.types[peer] = type_of(block);
  }
  return arguments;
}

void Messages::post_collective(MPI_Comm ranks, const Parcels& sent, const Parcels& received) {
  zeros_.resize(size_of(ranks));
  sent_ = arguments_for(sent);
  received_ = arguments_for(received);
  check_mpi(MPI_Ialltoallw(sent.array, sent_.counts.data(), zeros_.data(), sent_.types.data(), received.array,
                           received_.counts.data(), zeros_.data(), received_.types.data(), ranks,
                           &requests_.emplace_back()),
            "MPI_Ialltoallw");
}

// Messages between two ranks arrive in order, so one tag serves all.
void Messages::post_pairwise(MPI_Comm ranks, const Parcels& sent, const Parcels& received) {
  for (const auto& [peer, block] : received.list) {
    check_mpi(MPI_Irecv(received.array, 1, type_of(block), peer, 0, ranks, &requests_.emplace_back()),
              "MPI_Irecv");
  }
  for (const auto& [peer, block] : sent.list)
    check_mpi(MPI_Isend(sent.array, 1, type_of(block), peer, 0, ranks, &requests_.emplace_back()),
              "MPI_Isend");
}

void Messages::wait() {
  check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
            "MPI_Waitall");
  requests_.clear();
  for (MPI_Datatype& type : types_) MPI_Type_free(&type);
  types_.clear();
}

}  // namespace fftune::mpi::detail
