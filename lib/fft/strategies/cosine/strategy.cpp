#include <algorithm>
#include <utility>

#include "device/bytes.hpp"
#include "fft/kernels/lower/folding.hpp"
#include "fft/planner.hpp"
#include "fft/recipe_words.hpp"
#include "fft/strategies/cosine/folded_copy.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

constexpr const char* kFftPrefix = "fft.";

passes::Folding folding_for(const Problem& problem) {
  return passes::folding_of(cosine_of(problem), transform_size(problem));
}

/// In place on the stage, which has a row for each line.
Problem fft_inside(const Problem& problem) {
  const passes::Folding folding = folding_for(problem);
  Problem fft;
  fft.shape = {folding.length};
  fft.kind = folding.kind;
  fft.precision = problem.precision;
  fft.batch = member_count(problem);
  fft.inplace = true;
  return canonical(fft);
}

FoldedCopy copy_at(const Problem& problem, Side side) {
  const bool is_input = side == Side::input;
  const passes::Folding folding = folding_for(problem);
  const Problem fft = fft_inside(problem);
  FoldedCopy copy{is_input ? folding.in : folding.out, {static_cast<int>(scalar_bytes(problem.precision))}};
  for (const Dim& dim : dims_of(problem)) {
    const std::int64_t stride = is_input ? dim.istride : dim.ostride;
    if (dim.transformed) {
      copy.stride = stride;
    } else if (dim.length > 1 || copy.lines.rank == 0) {
      copy.lines.add(dim.length, stride, 0);
    }
  }
  copy.pitch = 2 * spectrum_shape(fft).back();
  copy.complex = !(is_input ? is_real_input(fft) : is_real_output(fft));
  copy.to_stage = is_input;
  if (!is_input) copy.scale = folding.scale * static_cast<double>(scale_of(problem));
  return copy;
}

/// The scratch holds the stage, and then the FFT's own.
class CosineTransform final : public Transform {
 public:
  CosineTransform(const Problem& problem, std::shared_ptr<Transform> fft)
      : Transform({std::move(fft)}),
        before_(copy_at(problem, Side::input)),
        after_(copy_at(problem, Side::output)),
        lines_per_entry_(member_count(problem) / problem.batch),
        stage_bytes_(aligned_size(array_bytes(fft_inside(problem)))) {}

  Footprint footprint() const override {
    const Footprint fft = child().footprint();
    return {fft.tables, stage_bytes_ + fft.scratch};
  }

  void expect(std::span<const std::int64_t> batches) override {
    std::vector<std::int64_t> lines(batches.begin(), batches.end());
    for (std::int64_t& count : lines) count *= lines_per_entry_;
    child().expect(lines);
  }

  void run(const Call& call) override {
    Call fft = call;
    fft.in = fft.out = call.scratch;
    fft.batch = call.batch * lines_per_entry_;
    fft.scratch = advanced(call.scratch, stage_bytes_);
    launch_folded_copy(for_batch(before_, call.batch), call.in, call.scratch, call.stream);
    child().run(fft);
    launch_folded_copy(for_batch(after_, call.batch), call.scratch, call.out, call.stream);
  }

 private:
  static FoldedCopy for_batch(FoldedCopy copy, std::int64_t batch) {
    copy.lines.edges[0].length = batch;
    return copy;
  }

  FoldedCopy before_;
  FoldedCopy after_;
  std::int64_t lines_per_entry_;  ///< of the batch
  std::size_t stage_bytes_;
};

class CosineStrategy final : public Strategy {
 public:
  std::string_view name() const override { return "cosine"; }

  bool suits(const Description& problem) const override {
    return is_on_device(problem) && is_bare(problem) && is_cosine(problem.fft()) &&
           axes_of(problem.fft()).size() == 1;
  }

  std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                  Planner& planner) const override {
    const Recipe fft = part_in(recipe, kFftPrefix);
    if (fft.entries().size() + 1 != recipe.entries().size())
      throw InputError("cosine takes fft.*, the recipe of its FFT");
    return std::make_shared<CosineTransform>(problem_of(problem),
                                             planner.make(fft_inside(problem.fft()), fft));
  }

  std::optional<Recipe> plain(const Task& task, Planner& planner) const override {
    return with_part(Recipe().set("strategy", name()), kFftPrefix,
                     planner.plain({fft_inside(task.problem.fft())}));
  }

  Offer offer(const Task& task, Planner& planner) const override { return {{*plain(task, planner)}}; }
};

}  // namespace

const Strategy& cosine_strategy() { return the_strategy<CosineStrategy>(); }

}  // namespace fftune::detail
