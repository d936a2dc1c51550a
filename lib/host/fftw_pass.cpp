#include <map>

#include "host/fftw.hpp"
#include "host/pass.hpp"

namespace fftune::detail::host {
namespace {

class FftwPass final : public HostPass {
 public:
  FftwPass(PassSpec spec, Precision precision, FftwPlan::Use use)
      : spec_(std::move(spec)), precision_(precision), use_(use) {
    plan_for(spec_.dims.front().length, true);
  }

  void run(const PassArguments& arguments) override {
    const bool aligned = is_simd_aligned(arguments.from) && is_simd_aligned(arguments.to);
    plan_for(arguments.members, aligned).execute(arguments.from, arguments.to);
  }

 private:
  /// An FFTW plan fixes the batch and the alignment. Another is cheap, since its tables are shared.
  const FftwPlan& plan_for(std::int64_t members, bool aligned) {
    if (const auto found = plans_.find({members, aligned}); found != plans_.end()) return found->second;
    spec_.dims.front().length = members;
    use_.aligned = aligned;
    FftwPlan plan(spec_, precision_, use_);
    constexpr std::size_t kMaxPlans = 8;
    if (plans_.size() == kMaxPlans) plans_.erase(plans_.begin());
    return plans_.emplace(std::pair(members, aligned), std::move(plan)).first->second;
  }

  PassSpec spec_;
  Precision precision_;
  FftwPlan::Use use_;
  std::map<std::pair<std::int64_t, bool>, FftwPlan> plans_;
};

}  // namespace

std::unique_ptr<HostPass> make_fftw_pass(const PassSpec& spec, Precision precision, bool inplace,
                                         int threads) {
  return std::make_unique<FftwPass>(spec, precision, FftwPlan::Use{.inplace = inplace, .threads = threads});
}

}  // namespace fftune::detail::host
