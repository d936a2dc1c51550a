#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fftune/error.hpp"
#include "preload/backend.hpp"

namespace fftune::detail::preload {

inline TuneResult winner(const char* recipe, double time_ms, double baseline_ms,
                         Source source = Source::cache) {
  TuneResult result;
  result.source = source;
  result.recipe = Recipe::parse(recipe);
  result.time_ms = time_ms;
  result.baseline_ms = baseline_ms;
  return result;
}

/// A GPU and a cache with one problem in it. Tests set the first fields and read the rest.
struct SimulatedGpu final : Backend {
  Finding finding{{}, "it has not been tuned", false, Mode::tune, 1};
  TuneResult sweep_result = winner("strategy=block", 1, 10, Source::tuned);
  double cufft_ms = 10;
  Footprint needs;
  std::size_t allowed_bytes = std::size_t{1} << 40;
  std::uint64_t context_id = 1;
  bool capturing = false;
  bool pending_error = false;
  std::function<void()> on_sweep = [] {};
  std::function<void()> on_build = [] {};
  std::function<void()> on_execute = [] {};

  bool is_behind = false;  ///< so that no timer can be read
  bool is_busy = false;    ///< on some stream, for good
  /// An adaptive search gives its winner after this much use.
  double search_ms = 500;

  Habits habits;  ///< of the program's cuFFT plans. Nothing is learnt of them while the GPU is behind.

  int habit_tests = 0;
  Habits last_habits;
  std::vector<std::shared_ptr<void>> graphs;
  int looks_at_search = 0;
  double usage_ms = 0;
  int misses = 0;
  int sweeps = 0;
  int builds = 0;
  int live_plans = 0;
  int timings = 0;
  WorkArea last_area;
  cudaStream_t last_stream = nullptr;
  std::string last_recipe;

  class Plan final : public TunedPlan {
   public:
    explicit Plan(SimulatedGpu& gpu) : gpu_(gpu), result_(gpu.finding.choice.value()), needs_(gpu.needs) {
      ++gpu_.live_plans;
    }
    ~Plan() override { --gpu_.live_plans; }

    const TuneResult& result() const override { return result_; }
    Footprint footprint() const override { return needs_; }
    std::size_t choose_scratch(WorkArea area, cudaStream_t /*stream*/) override {
      return (gpu_.last_area = area).leaves(needs_);
    }
    void allocate_scratch() override {}
    void execute(void* /*in*/, void* /*out*/, Habits given, cudaStream_t stream) override {
      gpu_.on_execute();
      gpu_.last_habits = given;
      gpu_.last_stream = stream;
      gpu_.last_recipe = result_.recipe.text();
    }

   private:
    SimulatedGpu& gpu_;
    TuneResult result_;
    Footprint needs_;
  };

  class Test final : public HabitTest {
   public:
    explicit Test(SimulatedGpu& gpu) : gpu_(gpu) { ++gpu_.habit_tests; }

    std::optional<Habits> read(double /*seconds*/) override {
      return gpu_.is_behind ? std::nullopt : std::optional(gpu_.habits);
    }

   private:
    SimulatedGpu& gpu_;
  };

  class Entry final : public Subject {
   public:
    explicit Entry(SimulatedGpu& gpu) : gpu_(gpu) {}

    Finding look_up() override { return gpu_.finding; }
    void record_miss(const std::string& /*reason*/) override { ++gpu_.misses; }
    void record_usage(double device_ms) override { gpu_.usage_ms += device_ms; }
    double usage() override { return gpu_.usage_ms; }
    Footprint footprint(const Recipe& /*recipe*/) override { return gpu_.needs; }
    TuneResult sweep(cudaStream_t /*stream*/) override {
      ++gpu_.sweeps;
      gpu_.on_sweep();
      return gpu_.finding.choice.emplace(gpu_.sweep_result);
    }
    Improvement improve(Usage use, std::size_t /*held_bytes*/, const PreloadCall& /*call*/,
                        cudaStream_t /*stream*/) override {
      ++gpu_.looks_at_search;
      if (gpu_.capturing || 1000 * use.seconds() < gpu_.search_ms) return {};
      return {false, gpu_.finding.choice.emplace(gpu_.sweep_result), 0.125};
    }
    bool is_idle(cudaStream_t /*stream*/, double /*seconds*/) override { return !gpu_.is_busy; }
    std::unique_ptr<TunedPlan> build(Footprint /*needs*/, WorkArea /*area*/,
                                     cudaStream_t /*stream*/) override {
      ++gpu_.builds;
      gpu_.on_build();
      return std::make_unique<Plan>(gpu_);
    }
    std::unique_ptr<HabitTest> test_habits(const PreloadCall& /*call*/, cudaStream_t /*stream*/) override {
      return std::make_unique<Test>(gpu_);
    }
    void start_timer(cudaStream_t /*stream*/) override { ++gpu_.timings; }
    void stop_timer(cudaStream_t /*stream*/) override {}
    std::optional<double> read_timer() override {
      return gpu_.is_behind ? std::nullopt : std::optional(gpu_.cufft_ms);
    }

   private:
    SimulatedGpu& gpu_;
  };

  std::uint64_t context() noexcept override { return context_id; }
  bool is_capturing(cudaStream_t /*stream*/) override { return capturing; }
  void share_with_graph(cudaStream_t /*stream*/, std::shared_ptr<void> share) override {
    graphs.push_back(std::move(share));
  }
  bool has_pending_error() noexcept override { return pending_error; }
  std::size_t allowance() override { return allowed_bytes; }
  bool may_be_cached(const Problem& /*problem*/, const std::string& /*text*/) override {
    return finding.choice.has_value();
  }
  void flush() noexcept override {}
  std::unique_ptr<Subject> subject(const Problem& /*problem*/) override {
    return std::make_unique<Entry>(*this);
  }
};

}  // namespace fftune::detail::preload
