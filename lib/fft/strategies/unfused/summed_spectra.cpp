#include "fft/strategies/unfused/summed_spectra.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "device/bytes.hpp"
#include "fft/strategies/unfused/work_array.hpp"
#include "graph/key.hpp"
#include "graph/views.hpp"
#include "graph/writes.hpp"

namespace fftune::detail {
namespace {

Description forward_half(const Description& problem) {
  Description half = problem;
  half.stages.pop_back();
  half.said = {.shift_in = problem.said.shift_in};
  if (half.filter() != nullptr) half.tensors.back().taps.clear();

  Write& write = half.writes.front();
  write.value = problem.stages.back().input;
  write.map = IndexMap(write.map.size());
  write.after.reset();
  const Tensor bins = Description(problem.fft()).output();
  Tensor& sums = half.output();
  sums.type = bins.type;
  for (const int axis : axes_of(problem.fft())) {
    sums.shape[axis + 1] = bins.shape[axis + 1];
    if (!write.place.empty()) write.place[axis + 1] = Coordinate::of(axis + 1);
  }
  drop_unused_views(half);
  lay_out(half, problem.input().strides, strides_by_member(problem.fft(), sums.shape));
  return half;
}

Description inverse_half(const Description& problem, const Tensor& sums) {
  Description half = pipeline_part(problem, {&problem.stages.back(), 1}, {.store = true}, false);
  Problem& fft = half.stages.front().fft;
  fft.batch = sums.shape[kBatchDim];
  for (int d = 1; d < std::ssize(sums.shape); ++d) {
    if (!is_transformed(fft, d)) fft.shape[d - 1] = sums.shape[d];
  }
  half.writes.front().run = 1;
  half.writes.front().place.clear();
  half.output().is_mapped = false;
  half.whole.clear();
  lay_out(half, sums.strides, problem.output().strides);
  return half;
}

class SummingTransform final : public Transform {
 public:
  SummingTransform(const Description& forward, Children transforms)
      : Transform(std::move(transforms)),
        batch_(forward.batch()),
        summed_batch_(forward.output().shape[kBatchDim]),
        sums_bytes_(aligned_size(forward.output_bytes())) {}

  Footprint footprint() const override {
    const Footprint both = child(0).footprint().with(child(1).footprint());
    return {both.tables, sums_bytes_ + both.scratch};
  }

  void load() override {
    Transform::load();
    expect(std::array{batch_});
  }

  void expect(std::span<const std::int64_t> batches) override {
    child(0).expect(batches);
    for (const std::int64_t batch : batches) child(1).expect(std::array{summed(batch)});
  }

  void run(const Call& call) override {
    Call forward = call;
    forward.out = call.scratch;
    forward.scratch = advanced(call.scratch, sums_bytes_);
    child(0).run(forward);

    Call inverse = forward;
    inverse.in = call.scratch;
    inverse.out = call.out;
    inverse.batch = summed(call.batch);
    child(1).run(inverse);
  }

 private:
  /// A partial batch holds whole runs, so this is exact.
  std::int64_t summed(std::int64_t batch) const {
    const std::int64_t common = std::gcd(batch_, summed_batch_);
    return batch / (batch_ / common) * (summed_batch_ / common);
  }

  std::int64_t batch_;
  std::int64_t summed_batch_;
  std::size_t sums_bytes_;
};

}  // namespace

bool can_sum_spectra(const Description& problem) {
  const Write& write = problem.write();
  if (!convolves(problem) || problem.any_size || problem.writes.size() > 1 || write.how != Combiner::sum ||
      computes_at(problem, Side::output) || !is_complex(problem.graph[problem.stages.back().input].type))
    return false;
  const auto is_member = [&](int dim) { return !is_transformed(problem.fft(), dim); };
  // A tile's origin does not count sums.
  for (int d = 0; write.after && d < std::ssize(problem.whole); ++d) {
    if (is_member(d) && depends_on(problem, *write.after, d)) return false;
  }
  return write.run > 1 || (form_of(problem, 0) == WriteForm::reduces &&
                           std::ranges::all_of(dropped_dims(problem, write), is_member));
}

Halves::Halves(const Description& problem)
    : forward(forward_half(problem)), inverse(inverse_half(problem, forward.output())) {}

std::shared_ptr<Transform> run_in_turn(const Description& forward, Transform::Children transforms) {
  return std::make_shared<SummingTransform>(forward, std::move(transforms));
}

}  // namespace fftune::detail
