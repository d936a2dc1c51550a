#include "fft/strategies/overlap_save/transform.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/copy/transfer.hpp"

namespace fftune::detail {

BlocksTransform::BlocksTransform(const Blocks& blocks, Children parts)
    : Transform(std::move(parts)), spectra_(blocks.spectra_problem()) {}

Footprint BlocksTransform::footprint() const {
  const Footprint forward = child(1).footprint();
  return {forward.tables + child(0).footprint().tables,
          aligned_size(spectra_.output_bytes()) +
              std::max(aligned_size(spectra_.input_bytes()) + forward.scratch, work_bytes())};
}

void BlocksTransform::load() {
  Transform::load();
  // Now, rather than between launches or inside a capture.
  child(1).expect(std::array{spectra_.batch()});
}

// All at once, since the output may overwrite the taps.
void* BlocksTransform::make_spectra(const Call& call) const {
  void* const rest = advanced(call.scratch, aligned_size(spectra_.output_bytes()));
  const void* taps = call.filter;
  // A kernel for such taps may not have been compiled.
  if (!is_aligned_to(taps, bytes_of(spectra_.output().type))) {
    check(cudaMemcpyAsync(rest, taps, spectra_.input_bytes(), cudaMemcpyDefault, call.stream),
          "copying an unaligned filter");
    taps = rest;
  }
  child(1).run({taps, call.scratch, spectra_.batch(), advanced(rest, aligned_size(spectra_.input_bytes())),
                call.stream, call.capturing});
  return rest;
}

void DirectBlocks::run(const Call& call) {
  const OperandValues operands{.arrays{call.scratch}};
  Call blocks{call.in, call.out, call.batch, make_spectra(call), call.stream, call.capturing};
  blocks.operands = &operands;
  child().run(blocks);
}

CopiedSlabs::CopiedSlabs(Blocks blocks, std::int64_t lanes, Children parts)
    : BlocksTransform(blocks, std::move(parts)),
      blocks_(std::move(blocks)),
      lanes_(
          static_cast<int>(std::min(lanes, member_count(blocks_.problem().fft()) * blocks_.slab_count()))) {}

std::size_t CopiedSlabs::work_bytes() const {
  return lanes_ * (aligned_size(slab_.input_bytes()) + aligned_size(slab_.output_bytes()) +
                   aligned_size(child(0).footprint().scratch));
}

void CopiedSlabs::load() {
  BlocksTransform::load();
  child(0).expect(std::array{slab_.batch()});
  lane_bytes_ = work_bytes() / lanes_;
  if (!streams_) streams_.emplace(lanes_);
}

void CopiedSlabs::run(const Call& call) {
  if (call.in_at != Location::pageable && call.out_at != Location::pageable) return enqueue(call, false);
  // Earlier work on the stream may still be writing the input.
  check(cudaStreamSynchronize(call.stream), "waiting for the stream");
  run_to_completion(call.stream, [&] { enqueue(call, call.progress != nullptr); });
  if (call.progress != nullptr) (*call.progress)(1);
}

void CopiedSlabs::enqueue(const Call& call, bool reports) {
  void* const lanes = make_spectra(call);
  const Problem& fft = blocks_.problem().fft();
  const std::int64_t each = blocks_.slab_count();
  const std::int64_t slabs = member_count(fft) / fft.batch * call.batch * each;
  streams_->spread(call.stream, call.capturing, slabs, [&](const StreamPool::Streams& streams) {
    for (std::int64_t index = 0; index < slabs; ++index) {
      if (reports) (*call.progress)(static_cast<double>(index) / static_cast<double>(slabs));
      const std::size_t lane = static_cast<std::size_t>(index) % streams.size();
      run_slab(call, index / each, index % each, advanced(lanes, lane * lane_bytes_), streams[lane]);
    }
  });
}

void CopiedSlabs::run_slab(const Call& call, std::int64_t member, std::int64_t slab, void* lane,
                           cudaStream_t stream) {
  const View in = blocks_.slab_view(Side::input, slab, lane);
  const View out = blocks_.slab_view(Side::output, slab, advanced(lane, aligned_size(slab_.input_bytes())));
  const Views pieces = blocks_.pieces(blocks_.member_view(Side::input, member, call.in, call.in_at), in);
  std::size_t covered = 0;
  for (const View& piece : pieces) covered += piece.packed_at(nullptr, {}).span_bytes();
  if (covered < in.span_bytes())
    check(cudaMemsetAsync(in.data, 0, in.span_bytes(), stream), "padding a slab with zeros");
  for (const View& piece : pieces) transfer(piece, in, stream);

  const auto filter = static_cast<std::size_t>(member % spectra().batch());
  child(0).run({in.data, out.data, slab_.batch(), advanced(out.data, aligned_size(slab_.output_bytes())),
                stream, call.capturing, advanced(call.scratch, filter * bytes_of(*slab_.filter()))});
  transfer(out, blocks_.member_view(Side::output, member, call.out, call.out_at), stream);
}

}  // namespace fftune::detail
