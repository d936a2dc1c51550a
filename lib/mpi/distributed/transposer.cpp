#include "mpi/distributed/transposer.hpp"

#include <algorithm>

#include "device/bytes.hpp"

namespace fftune::mpi::detail {
namespace {

/// Without tiles, a round in flight costs no memory.
constexpr std::size_t kSlotsWithoutTiles = 8;
/// Parcels are cut at multiples of this, which holds whole elements.
constexpr std::size_t kGrainBytes = 16;

/// How a transposition is cut up, worked out for the ranks that hold the most.
struct Schedule {
  Schedule(const Geometry& geometry, Method method, Split split)
      : chunk_size(core::divide_up(geometry.most(split), method.chunks)),
        chunks(core::divide_up(geometry.most(split), chunk_size)),
        peers(method.is_collective ? geometry.ranks() - 1 : 1) {
    const std::int64_t rows = split == Split::rows ? chunk_size : geometry.most(Split::rows);
    const std::int64_t columns = split == Split::columns ? chunk_size : geometry.most(Split::columns);
    const auto width = columns * static_cast<std::int64_t>(geometry.cell_bytes());
    std::size_t limit = method.message_bytes;
    if (method.tile_bytes > 0) limit = std::min(limit, method.tile_bytes / peers);
    const auto parcel_bytes = static_cast<std::int64_t>(std::max(limit - limit % kGrainBytes, kGrainBytes));
    parcel_width = std::min(width, parcel_bytes);
    parcel_rows = std::min(rows, parcel_bytes / parcel_width);
    parcels_across = core::divide_up(width, parcel_width);
    parcels = parcels_across * core::divide_up(rows, parcel_rows);
    rounds = parcels * ((geometry.ranks() - 1) / peers);
  }

  /// The part of a block that goes in one of a chunk's rounds.
  Block parcel_of(Block block, std::int64_t round) const {
    const std::int64_t parcel = round % parcels;
    const Interval rows =
        run_in({0, static_cast<std::int64_t>(block.rows)}, parcel_rows, parcel / parcels_across);
    const Interval bytes =
        run_in({0, static_cast<std::int64_t>(block.width)}, parcel_width, parcel % parcels_across);
    return {block.offset + rows.first * block.pitch + bytes.first, block.pitch,
            static_cast<std::size_t>(bytes.count), static_cast<std::size_t>(rows.count)};
  }

  std::int64_t chunk_size;  ///< in rows or columns
  std::int64_t chunks;
  int peers;  ///< to which one round sends
  std::int64_t parcel_width = 0;
  std::int64_t parcel_rows = 0;
  std::int64_t parcels_across = 0;
  std::int64_t parcels = 0;  ///< in a block
  std::int64_t rounds = 0;   ///< in a chunk
};

std::size_t bytes_per_tile(const Geometry& geometry, Method method) {
  if (method.tile_bytes == 0) return 0;
  const auto for_split = [&](Split split) {
    const Schedule schedule(geometry, method, split);
    return static_cast<std::size_t>(schedule.peers * schedule.parcel_rows * schedule.parcel_width);
  };
  return std::max(for_split(Split::rows), for_split(Split::columns));
}

/// The same parcels, one after another in a tile.
Parcels packed_into(const Memory& tile, Parcels parcels) {
  parcels.array = tile.get();
  std::size_t offset = 0;
  for (Parcel& parcel : parcels.list) {
    parcel.block = {offset, parcel.block.width, parcel.block.width, parcel.block.rows};
    offset += parcel.block.bytes();
  }
  return parcels;
}

}  // namespace

/// One call of run(). A round is packed while the one before it is sent, and unpacked while the next is.
class Transposer::Run {
 public:
  Run(Transposer& owner, const Transposition& job, FirstFailure& failure)
      : owner_(owner), job_(job), failure_(failure) {}

  void run() {
    for (std::int64_t chunk = 0; chunk < schedule_.chunks; ++chunk) {
      begin_chunk(chunk);
      for (std::int64_t round = 0; round < schedule_.rounds; ++round) {
        start_round(chunk, round);
        transform_what_arrived();
      }
    }
    while (finished_ < started_) {
      finish_round();
      transform_what_arrived();
    }
    failure_.attempt([&] { device_.join(job_.stream); });
  }

 private:
  void begin_chunk(std::int64_t chunk) {
    if (sends_results_) transform_chunks(chunk + 1);
    failure_.attempt([&] {
      if (sends_results_ || chunk == 0) device_.fork(job_.stream);
      const int rank = geometry_.rank();
      device_.copy(job_.to, block_in(other_than(source_), rank, chunk), job_.from,
                   block_in(source_, rank, chunk), job_.stream);
    });
    // A GPU can work on the next chunk while this thread is busy with messages.
    if (sends_results_ && device_.is_gpu()) transform_chunks(std::min(chunk + 2, schedule_.chunks));
  }

  void transform_what_arrived() {
    const std::int64_t arrived = finished_ / schedule_.rounds;
    if (sends_results_ || transformed_ == arrived) return;
    failure_.attempt([&] { device_.join(job_.stream); });
    transform_chunks(arrived);
  }

  void transform_chunks(std::int64_t end) {
    for (; transformed_ < end; ++transformed_) {
      const Interval own{0, geometry_.own(job_.split).count};
      failure_.attempt([&] { job_.transform(run_in(own, schedule_.chunk_size, transformed_)); });
    }
  }

  void start_round(std::int64_t chunk, std::int64_t round) {
    Slot& slot = slot_of(started_);
    // It is only read, but shares a type with the side that is written.
    Parcels sent = parcels_in(const_cast<std::byte*>(job_.from), source_, chunk, round);
    if (needs_tile(sent)) {
      Parcels packed = packed_into(slot.send_tile, sent);
      copy_parcels(packed, sent, slot.lane);
      sent = std::move(packed);
    }
    Parcels received = parcels_in(job_.to, other_than(source_), chunk, round);
    slot.to_unpack = needs_tile(received) ? received : Parcels{};
    if (needs_tile(received)) received = packed_into(slot.receive_tile, received);

    if (started_ - finished_ == std::ssize(owner_.slots_) - 1) finish_round();
    // The lane has then also unpacked what this slot received last.
    failure_.attempt([&] { device_.wait(slot.lane); });
    owner_.method_.is_collective ? slot.messages.post_collective(owner_.ranks_, sent, received)
                                 : slot.messages.post_pairwise(owner_.ranks_, sent, received);
    ++started_;
  }

  void finish_round() {
    Slot& slot = slot_of(finished_++);
    slot.messages.wait();
    copy_parcels(slot.to_unpack, packed_into(slot.receive_tile, slot.to_unpack), slot.lane);
  }

  Slot& slot_of(std::int64_t round) { return owner_.slots_[round % std::ssize(owner_.slots_)]; }

  bool needs_tile(const Parcels& parcels) const {
    if (!device_.is_open_to_mpi(owner_.method_.is_collective)) return true;
    return owner_.method_.tile_bytes > 0 &&
           !std::ranges::all_of(parcels.list, &Block::is_contiguous, &Parcel::block);
  }

  void copy_parcels(const Parcels& to, const Parcels& from, cudaStream_t lane) {
    failure_.attempt([&] {
      for (std::size_t i = 0; i < to.list.size(); ++i)
        device_.copy(to.array, to.list[i].block, from.array, from.list[i].block, lane);
    });
  }

  /// A rank sends to the one that is some distance after it, and receives from the one as far before it.
  Parcels parcels_in(std::byte* array, Split side, std::int64_t chunk, std::int64_t round) const {
    Parcels parcels{array, {}};
    const int ranks = geometry_.ranks();
    const int nearest = 1 + static_cast<int>(round / schedule_.parcels);
    for (int distance = nearest; distance < std::min(nearest + schedule_.peers, ranks); ++distance) {
      const int peer = (geometry_.rank() + (side == source_ ? distance : ranks - distance)) % ranks;
      const Block parcel = schedule_.parcel_of(block_in(side, peer, chunk), round);
      if (parcel.bytes() > 0) parcels.list.push_back({peer, parcel});
    }
    return parcels;
  }

  /// The cells of a chunk that this rank has under the split `side`, and `peer` under the other.
  Block block_in(Split side, int peer, std::int64_t chunk) const {
    const auto range_of = [&](Split split) {
      Interval range = geometry_.range_of(split, split == side ? geometry_.rank() : peer);
      if (split == side) range.first = 0;
      return split == job_.split ? run_in(range, schedule_.chunk_size, chunk) : range;
    };
    const Interval rows = range_of(Split::rows);
    const Interval columns = range_of(Split::columns);
    const std::size_t cell = geometry_.cell_bytes();
    const std::size_t pitch =
        cell * (side == Split::rows ? geometry_.length(Split::columns) : geometry_.own(Split::columns).count);
    return {rows.first * pitch + columns.first * cell, pitch, columns.count * cell,
            static_cast<std::size_t>(rows.count)};
  }

  Transposer& owner_;
  const Transposition& job_;
  FirstFailure& failure_;
  const Geometry& geometry_ = owner_.geometry_;
  const Device& device_ = owner_.device_;
  const Schedule schedule_{geometry_, owner_.method_, job_.split};
  const bool sends_results_ = geometry_.has_rows_first();
  const Split source_ = sends_results_ ? job_.split : other_than(job_.split);
  std::int64_t transformed_ = 0;  ///< chunks
  std::int64_t started_ = 0;      ///< rounds
  std::int64_t finished_ = 0;
};

Transposer::Transposer(MPI_Comm ranks, const Geometry& geometry, const Device& device, Method method)
    : ranks_(ranks),
      geometry_(geometry),
      device_(device),
      method_(method),
      slots_(method.tile_bytes > 0 ? Device::kLanes : kSlotsWithoutTiles) {
  const std::size_t bytes = bytes_per_tile(geometry, method);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    slots_[i].send_tile = allocate_tile(device, bytes, method.is_collective);
    slots_[i].receive_tile = allocate_tile(device, bytes, method.is_collective);
    slots_[i].lane = device.lane(i);
  }
}

std::size_t Transposer::tile_memory(const Geometry& geometry, Method method) {
  return 2 * Device::kLanes * bytes_per_tile(geometry, method);
}

void Transposer::run(const Transposition& job, FirstFailure& failure) { Run(*this, job, failure).run(); }

}  // namespace fftune::mpi::detail
