#include <algorithm>
#include <array>
#include <utility>

#include "device/bytes.hpp"
#include "fft/copy/traffic.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/split/split.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/error.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

/// Beyond this a transform is split even if it fits: tuning it whole would take a copy of it.
constexpr std::size_t kLargestUnsplitSlice = 256 * kMiB;

/// The member as an array of its own.
View member_view(const View& array, std::int64_t member) {
  View view = array.slice(kBatchDim, member, member + 1);
  view.extents.front() = {0, 1, 0};
  return view;
}

/// Transforms each member in two passes. The scratch holds that of the passes, and then the part of the
/// middle array that stays on the device.
class SplitTransform final : public Transform {
 public:
  SplitTransform(Split split, Children passes, std::int64_t resident)
      : Transform(std::move(passes)),
        split_(std::move(split)),
        resident_(resident),
        input_(view_of(split_.problem(), Side::input, nullptr, {})),
        output_(view_of(split_.problem(), Side::output, nullptr, {})) {}

  Footprint footprint() const override {
    const Footprint first = child(0).footprint();
    const Footprint second = child(1).footprint();
    return {first.tables + second.tables,
            std::max(first.scratch, second.scratch) + split_.device_bytes(resident_)};
  }

  void load() override {
    Transform::load();
    pass_bytes_ = footprint().scratch - split_.device_bytes(resident_);
  }

  void run(const Call& call) override {
    for (std::int64_t member = 0; member < call.batch; ++member) {
      const View in = member_view(input_.at(call.in, call.in_at), member);
      const View out = member_view(output_.at(call.out, call.out_at), member);
      const Views middle =
          split_.middle(out.data, call.out_at, advanced(call.scratch, pass_bytes_), resident_);
      run_pass(0, member, {{in}, middle}, call);
      run_pass(1, member, {middle, {out}}, call);
    }
  }

 private:
  void run_pass(std::size_t pass, std::int64_t member, Traffic traffic, Call call) {
    const double before = 2 * static_cast<double>(member) + static_cast<double>(pass);
    const std::function<void(double)> report = [before, whole = call](double share) {
      (*whole.progress)((before + share) / (2 * static_cast<double>(whole.batch)));
    };
    if (call.progress != nullptr) call.progress = &report;
    traffic.from_both_ends = pass == split_.column_pass() && resident_ > 0;
    call.traffic = &traffic;
    call.batch = 1;
    child(pass).run(call);
  }

  Split split_;
  std::int64_t resident_;
  View input_;
  View output_;
  std::size_t pass_bytes_ = 0;
};

/// The winners of both passes within `share` of the budget.
std::array<Recipe, 2> tune_passes(const Split& split, const Task& task, std::size_t share,
                                  const Strategy::TunePart& tune) {
  // The rest is for the other pass's tables.
  if (!task.table_budget) share -= share / 16;
  return {tune(split.passes()[0], share), tune(split.passes()[1], share)};
}

/// A sweep's sample has short rows, so it cannot show that the link wants longer runs from a huge array. They
/// are given memory only if all columns can stay on the device as well.
void widen_columns(const Split& split, const Task& task, Planner& planner, std::array<Recipe, 2>& passes) {
  constexpr std::int64_t kWidening = 4;
  constexpr std::int64_t kFewestTiles = 10;
  std::array<Recipe, 2> wider = passes;
  Recipe& columns = wider.at(split.column_pass());
  const bool is_fixed = !narrowed_values_or(task.narrowing, "tile", {}).empty();
  if (is_fixed || !columns.has("tile") || columns["tile"] * kWidening * kFewestTiles > split.columns())
    return;
  columns.set("tile", columns["tile"] * kWidening);
  if (planner.memory(task, split.recipe(wider, split.columns())) <= task.budget / 4 * 3) passes = wider;
}

class SplitStrategy final : public Strategy {
 public:
  std::string_view name() const override { return "split"; }

  bool suits(const Description& problem) const override {
    return !is_on_device(problem) && is_bare(problem) && !convolves(problem) &&
           axes_of(problem.fft()).size() >= 2;
  }

  std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                  Planner& planner) const override {
    const Split split(problem_of(problem), recipe.has("first"));
    const std::array passes{split.pass_recipe(recipe, 0), split.pass_recipe(recipe, 1)};
    const std::int64_t resident = recipe["resident"];
    if (resident < 0 || resident > split.columns())
      throw InputError("resident is more than there are columns");
    if (recipe != split.recipe(passes, resident))
      throw InputError(
          "a split has resident, rows.* and columns.*, and may have first=columns if it is in place and not "
          "r2c or c2r");
    if (claims(passes[0]) || claims(passes[1])) throw InputError("a pass of a split cannot be split again");
    return std::make_shared<SplitTransform>(split,
                                            Transform::Children{planner.make(split.passes()[0], passes[0]),
                                                                planner.make(split.passes()[1], passes[1])},
                                            resident);
  }

  Offer offer(const Task& /*task*/, Planner& /*planner*/) const override {
    return {{}, "a split is not timed whole: each pass is tuned as a problem of its own"};
  }

  Divides divides(const Description& problem) const override {
    return slice_bytes(problem, tile_dim(problem, 0)) > kLargestUnsplitSlice ? Divides::always
                                                                             : Divides::beyond_budget;
  }

  /// Tunes each pass, and gives the memory that they leave to the middle array.
  Recipe divide(const Task& task, const TunePart& tune, Planner& planner) const override {
    const Problem problem = problem_of(task.problem);
    const Split split(problem, Split(problem).keeps_columns(task.budget));
    const std::size_t least = split.device_bytes(0);
    const std::size_t all = task.budget - std::min(task.budget, least);
    std::array<Recipe, 2> passes;
    try {
      passes = tune_passes(split, task, std::min(all, split.budget_for_passes(task.budget)), tune);
    } catch (const OutOfMemory&) {
      try {
        passes = tune_passes(split, task, all, tune);
      } catch (const OutOfMemory& error) {
        throw OutOfMemory(task.problem.text(), error.needed() + error.needed() / 15 + 1 + least, task.budget);
      }
    }
    widen_columns(split, task, planner, passes);
    const std::size_t used = task.charge(planner.make(task.problem, split.recipe(passes, 0))->footprint());
    if (used > task.budget) throw OutOfMemory(task.problem.text(), used, task.budget);
    // cuFFT's plans and our kernels' code take memory that no size query shows.
    const std::size_t margin = task.table_budget ? 0 : std::min(task.budget / 8, 256 * kMiB);
    const std::size_t spare = task.budget - used;
    return split.recipe(passes, split.resident_within(least + spare - std::min(margin, spare)));
  }
};

}  // namespace

const Strategy& split_strategy() { return the_strategy<SplitStrategy>(); }

}  // namespace fftune::detail
