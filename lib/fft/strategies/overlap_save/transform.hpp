#pragma once

#include <optional>

#include "device/stream_pool.hpp"
#include "fft/strategies/overlap_save/blocks.hpp"
#include "fft/transform.hpp"

namespace fftune::detail {

/// Its second child is a transform of Blocks::spectra_problem(), whose result lies at the start of the
/// scratch.
class BlocksTransform : public Transform {
 public:
  BlocksTransform(const Blocks& blocks, Children parts);

  Footprint footprint() const final;
  bool is_single_pass() const final { return true; }
  bool takes_taps() const final { return true; }
  void load() override;

 protected:
  /// Gives the rest of the scratch.
  void* make_spectra(const Call& call) const;
  const Description& spectra() const noexcept { return spectra_; }

 private:
  /// That the first child takes.
  virtual std::size_t work_bytes() const = 0;

  Description spectra_;
};

/// The first child reads and writes the caller's arrays, as Blocks::whole_problem() says.
class DirectBlocks final : public BlocksTransform {
 public:
  using BlocksTransform::BlocksTransform;

  void expect(std::span<const std::int64_t> batches) override { child().expect(batches); }
  void run(const Call& call) override;

 private:
  std::size_t work_bytes() const override { return child().footprint().scratch; }
};

/// The first child is a transform of Blocks::slab_problem(). Each slab is copied in, convolved and copied out
/// in the order of one stream, wherever the arrays lie. Each stream has two slabs and the child's scratch.
class CopiedSlabs final : public BlocksTransform {
 public:
  CopiedSlabs(Blocks blocks, std::int64_t lanes, Children parts);

  bool takes_any_alignment() const override { return true; }
  void load() override;
  /// Blocks if an array is pageable.
  void run(const Call& call) override;

 private:
  std::size_t work_bytes() const override;
  void enqueue(const Call& call, bool reports);
  void run_slab(const Call& call, std::int64_t member, std::int64_t slab, void* lane, cudaStream_t stream);

  Blocks blocks_;
  Description slab_ = blocks_.slab_problem();
  int lanes_;
  std::size_t lane_bytes_ = 0;  ///< once loaded
  std::optional<StreamPool> streams_;
};

}  // namespace fftune::detail
