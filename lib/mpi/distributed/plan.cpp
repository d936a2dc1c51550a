#include "fftune/distributed.hpp"
#include "mpi/distributed/tunable.hpp"
#include "mpi/together.hpp"
#include "runtime/claims.hpp"

namespace fftune::mpi {
namespace {

/// There, the other ranks are not in step with this one, so they cannot be told.
void refuse_inside_tuning() {
  if (fftune::detail::is_sweeping()) throw InputError("a distributed plan cannot be used inside a sweep");
  detail::refuse_inside_together();
}

/// With no exchange to describe, that of the rows' plan, with the time and memory of the whole.
TuneResult result_alone(const detail::SlabTransform& transform) {
  const std::vector<TuneResult> parts = transform.local_results();
  TuneResult result = parts.front();
  result.problem = transform.geometry().text();
  result.workspace_bytes = transform.held_bytes();
  if (parts.size() > 1) {
    result.time_ms += parts.back().time_ms;
    result.baseline_ms += parts.back().baseline_ms;
  }
  return result;
}

}  // namespace

Slabs slabs_of(MPI_Comm ranks, const Problem& problem, Transposed transposed) {
  Problem anywhere = problem;
  anywhere.in = anywhere.out = Location::device;
  return detail::Geometry(anywhere, transposed, detail::rank_in(ranks), detail::size_of(ranks)).slabs();
}

struct DistributedPlan::State {
  State(MPI_Comm ranks, const Problem& problem, Transposed transposed, const Options& options,
        cudaStream_t stream, detail::MakeLocalPlan make_local)
      : transform(ranks, problem, transposed, options, stream, make_local),
        slabs(transform.geometry().slabs()),
        result(transform.geometry().has_exchange() ? detail::tune_exchange(transform, options, stream)
                                                   : result_alone(transform)) {}

  detail::SlabTransform transform;
  Slabs slabs;
  TuneResult result;
};

DistributedPlan::DistributedPlan(MPI_Comm ranks, const Problem& problem, Transposed transposed,
                                 const Options& options, cudaStream_t stream,
                                 detail::MakeLocalPlan make_local) {
  refuse_inside_tuning();
  state_ = std::make_unique<State>(ranks, problem, transposed, options, stream, make_local);
}

DistributedPlan::~DistributedPlan() = default;
DistributedPlan::DistributedPlan(DistributedPlan&& other) noexcept = default;
DistributedPlan& DistributedPlan::operator=(DistributedPlan&& other) noexcept = default;

void DistributedPlan::execute(const void* in, void* out, cudaStream_t stream) {
  refuse_inside_tuning();
  detail::size_of(state_->transform.ranks());  // throws once MPI has ended
  state_->transform.execute(in, out, stream);
}

const Problem& DistributedPlan::problem() const noexcept { return state_->transform.geometry().problem(); }
const Slabs& DistributedPlan::slabs() const noexcept { return state_->slabs; }
const TuneResult& DistributedPlan::result() const noexcept { return state_->result; }
std::vector<TuneResult> DistributedPlan::local_results() const { return state_->transform.local_results(); }

}  // namespace fftune::mpi
