#pragma once

#include <memory>
#include <optional>

#include "fftune/tunable.hpp"
#include "host/arrays.hpp"
#include "host/executor.hpp"

namespace fftune::detail::host {

/// Recipes are `strategy=fftw threads=N`, the baseline, and `strategy=tiles tile=N threads=N`. Those of a
/// pipeline concern the transform at its core, so they are timed and checked on that, by the interpreter.
class HostTunable : public Tunable {
 public:
  explicit HostTunable(const Description& problem);

  void set_conditions(const Conditions& conditions) override { conditions_ = conditions; }
  Key key() const override;
  Space space() const override;
  Recipe default_recipe(std::size_t budget) const override;
  std::optional<Recipe> baseline() const override;
  bool accepts(const Recipe& recipe) const override;

  std::size_t memory(const Recipe& recipe) const override;
  void prepare(const Recipe& recipe) override;
  void apply(const Recipe& recipe, cudaStream_t stream) override;

  void before_tuning() override;
  void after_tuning() noexcept override;
  std::optional<std::string> verify(const Recipe& recipe, cudaStream_t stream) override;
  double time_scale(const Recipe& recipe) const override;

  double flops() const override { return flops_of(problem_); }
  double bytes() const override { return static_cast<double>(bytes_moved(problem_)); }

  const Description& problem() const { return problem_; }
  const Problem& core() const { return core_; }
  std::size_t budget() const { return conditions_.memory_budget; }
  /// For the problem or a sample of its core, each in the way that the problem runs.
  std::unique_ptr<HostTransform> build(const Description& part, HostRecipe method) const;
  std::size_t workspace_bytes(const Description& part, HostRecipe method) const;
  /// What was prepared last.
  HostTransform& executor() { return *executor_; }
  /// In place of prepare() outside a sweep, with what build() gave. The filter is kept.
  void switch_to(std::unique_ptr<HostTransform> next);

 private:
  Description problem_;
  bool is_interpreted_;  ///< or else an Executor runs it. That is the host's choice of strategy
  Problem core_;
  Conditions conditions_;
  std::unique_ptr<Arrays> sample_;  ///< only while tuning
  std::unique_ptr<HostTransform> executor_;
};

/// Expects a recipe that HostTunable accepts.
HostRecipe method_of(const Recipe& recipe);

}  // namespace fftune::detail::host
