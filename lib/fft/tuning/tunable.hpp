#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "fft/filter.hpp"
#include "fft/planner.hpp"
#include "fft/tuning/pipeline_verifier.hpp"
#include "fft/tuning/trial_arrays.hpp"
#include "fftune/tunable.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {

/// An FFT problem on a GPU, as the tuner sees it. It is tuned on arrays of its own, which hold a part of the
/// problem when the whole is large.
class FftTunable : public Tunable {
 public:
  /// Takes the chosen transform, which may not be loaded yet. If it throws, the tuner chooses again.
  using Install = std::function<void(std::shared_ptr<Transform>)>;

  /// Of the task, it reads the problem, `table_budget`, `is_part`, `shows_tiles` and `time_share`, and in
  /// `beside` what the transform of its filter needs, if that is tuned.
  FftTunable(Task task, Options options, Install install = {});

  const Description& problem() const noexcept { return task_.problem; }
  bool is_part() const noexcept { return task_.is_part; }
  /// Of a plan with this recipe.
  Footprint footprint(const Recipe& recipe) const;
  bool needs_compiler(const Recipe& recipe, bool settles) const {
    return planner_->make(problem(), recipe)->needs_compiler(settles);
  }

  void set_conditions(const Conditions& conditions) override;
  Key key() const override;
  Space space() const override;
  Recipe default_recipe(std::size_t budget) const override;
  std::optional<Recipe> baseline() const override;
  std::vector<Recipe> refine(const std::vector<Timing>& timings) const override;
  bool accepts(const Recipe& recipe) const override;
  std::optional<Recipe> borrow(const Recipe& recipe, std::int64_t its_batch) const override;
  Recipe with_defaults(const Recipe& recipe) const override;

  std::optional<Recipe> first_guess(const std::vector<Recipe>& seeds, std::size_t others) override;
  /// Across the link and between callbacks, tiles decide, and the rule counts only kernels.
  bool suits_stopping_rule() const override { return is_on_device(problem()) && !task_.shows_tiles; }
  double floor_ms() const override;
  Recipe candidate_for(const Recipe& seed) const override;
  bool is_slow_to_prepare(const Recipe& recipe) const override;
  bool could_win(const Recipe& recipe, const std::vector<Timing>& timings) const override;
  std::vector<std::string> related_families() const override;
  double time_share() const override { return task_.time_share; }

  std::size_t memory(const Recipe& recipe) const override;
  void prefetch(const std::vector<Recipe>& recipes) override;
  bool is_ready(const Recipe& recipe) const override;
  void prepare(const Recipe& recipe) override;
  void apply(const Recipe& recipe, cudaStream_t stream) override;

  void before_tuning() override;
  void after_tuning() noexcept override;
  std::optional<std::string> verify(const Recipe& recipe, cudaStream_t stream) override;
  double time_scale(const Recipe& recipe) const override;

  double flops() const override { return flops_of(problem()); }
  double bytes() const override { return static_cast<double>(bytes_moved(problem())); }

 protected:
  /// Runs the prepared candidate on the sample.
  void run(ArrayPair arrays, cudaStream_t stream, const Traffic* traffic = nullptr) const;
  /// As verify(), with the pauses of a verifier.
  Steps<std::optional<std::string>> find_flaw(const Recipe& recipe);
  /// For the first candidate that takes taps: draws some, and gives the verifier's arrays their spectra.
  /// False for any other.
  bool prepare_taps_for(const Transform& candidate);
  /// For all work from now on, which must follow that on the last.
  void use_stream(cudaStream_t stream) noexcept;
  /// The task as far as it is known without asking cuFFT.
  Task outline() const {
    return {.problem = task_.problem, .narrowing = task_.narrowing, .has_taps = task_.has_taps};
  }
  /// Those whose slow work first_guess() has started.
  const Transform::Children& guesses() const noexcept { return guesses_; }
  /// Once the conditions are set.
  Planner& planner() const { return *planner_; }
  const std::shared_ptr<Transform>& candidate() const noexcept { return candidate_; }

 private:
  const Description& sample() const;
  int tile_dim() const;
  /// The task with all its bounds filled in. A cache hit never needs it.
  const Task& search() const;
  Description choose_sample() const;
  /// What the plan needs besides the transform, of which it shares the scratch.
  Footprint with_filters(Footprint transform) const;
  int copies_of(const Description& part) const;
  /// What a sweep holds on the device besides the candidate.
  std::size_t sweep_bytes(const Description& part) const;
  /// For tables and for tuning.
  std::size_t budget() const { return task_.table_budget.value_or(task_.budget); }
  /// With the sample's batch and the sweep's scratch.
  Call call_on(ArrayPair arrays, cudaStream_t stream) const;
  /// Starts their slow work for the sample, and abandons nothing.
  Transform::Children start(const std::vector<Recipe>& recipes);
  void prepare_trial(const Recipe& recipe);
  /// For a pipeline. The reference borrows the candidate's scratch, and may enlarge it.
  void prepare_verifier();

  Task task_;
  Options options_;
  Install install_;
  cudaStream_t stream_ = nullptr;
  mutable std::optional<Planner> planner_;
  mutable std::optional<Description> sample_;
  mutable std::optional<Task> search_;
  Transform::Children guesses_;

  // These exist only while tuning.
  std::shared_ptr<Transform> candidate_;
  DeviceBuffer scratch_;
  std::optional<Filter> filter_;  ///< the probes'. Otherwise the arrays hold one.
  DeviceBuffer taps_;
  std::optional<TrialArrays> arrays_;
  std::optional<PipelineVerifier> verifier_;
};

/// With every strategy, for the GPU of Options::device, which is an ordinal.
Planner planner_for(const Options& options, Clocks clocks = Clocks::wanted);
/// Whether the transform of its filters is tuned, in a row of its own. Where the probes bring the filter, it
/// takes the plain recipe.
bool tunes_filter(const Description& problem);
std::shared_ptr<Transform> plain_filter_transform(const Description& problem, Planner& planner);
/// copy_ms(), if nothing could be faster; else 0.
double copy_floor_ms(const Description& problem, const DeviceLimits& limits, std::size_t l2_multiple);
/// A rough measure of a call's time, as the bytes that a copy moves in it.
double cost_of(const Description& problem);
std::size_t budget_of(const Options& options);

/// For tools that ask about a problem's recipes without making a plan.
std::unique_ptr<Tunable> tunable_for(const Description& problem, const Options& options);

/// Of cuFFT and the strategies, as `name=value` words.
std::string fft_versions(const Description& problem);

}  // namespace fftune::detail
