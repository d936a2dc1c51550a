#include "host/fftw.hpp"

#include <fftw3.h>
#include <pthread.h>

#include <array>
#include <future>
#include <mutex>

#include "fftune/error.hpp"
#include "host/fftw_memory.hpp"

using FftwJob = void* (*)(char*);
using FftwLoop = void (*)(FftwJob job, char* data, std::size_t data_bytes, int jobs, void* unused);

// NOLINTBEGIN(readability-redundant-declaration): FFTW has these only since 3.3.9.
extern "C" [[gnu::weak]] void fftw_threads_set_callback(FftwLoop, void*);
extern "C" [[gnu::weak]] void fftwf_threads_set_callback(FftwLoop, void*);
// NOLINTEND(readability-redundant-declaration)

namespace fftune::detail::host {
namespace {

#define FFTUNE_FFTW_API(Name, RealType, prefix)                                \
  struct Name {                                                                \
    using Real = RealType;                                                     \
    using Complex = prefix##complex;                                           \
    using Handle = prefix##plan;                                               \
    static constexpr auto init_threads = prefix##init_threads;                 \
    static constexpr auto make_thread_safe = prefix##make_planner_thread_safe; \
    static constexpr auto set_threads = prefix##plan_with_nthreads;            \
    static constexpr auto plan_c2c = prefix##plan_guru64_dft;                  \
    static constexpr auto plan_r2c = prefix##plan_guru64_dft_r2c;              \
    static constexpr auto plan_c2r = prefix##plan_guru64_dft_c2r;              \
    static constexpr auto plan_r2r = prefix##plan_guru64_r2r;                  \
    static constexpr auto execute_c2c = prefix##execute_dft;                   \
    static constexpr auto execute_r2c = prefix##execute_dft_r2c;               \
    static constexpr auto execute_c2r = prefix##execute_dft_c2r;               \
    static constexpr auto execute_r2r = prefix##execute_r2r;                   \
    static constexpr auto destroy = prefix##destroy_plan;                      \
    static constexpr auto forget_wisdom = prefix##forget_wisdom;               \
  }

FFTUNE_FFTW_API(SingleApi, float, fftwf_);
FFTUNE_FFTW_API(DoubleApi, double, fftw_);
#undef FFTUNE_FFTW_API

/// Guards FFTW's thread count, which is global. A fork waits for it, so that no child finds the planner
/// locked.
std::mutex planner_mutex;
bool is_forked = false;  // written only while a child has a single thread

[[gnu::constructor(101)]] void watch_for_forks() {
  const auto unlock = [] { planner_mutex.unlock(); };
  pthread_atfork([] { planner_mutex.lock(); }, unlock, unlock);
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

void run_on_new_threads(FftwJob job, char* data, std::size_t data_bytes, int jobs, void* /*unused*/) {
  std::vector<std::future<void*>> others;
  // At the limit of threads, a job is deferred until the wait.
  for (int i = 1; i < jobs; ++i)
    others.push_back(std::async(std::launch::async | std::launch::deferred, job, data + i * data_bytes));
  job(data);
  for (const std::future<void*>& other : others) other.wait();
}

/// In a forked child, FFTW would wait for ever for the threads that it started in the parent.
void replace_fftws_lost_threads() {
  if (!is_forked) return;
  if (&fftw_threads_set_callback == nullptr)
    throw Error("after fork, FFTW's threads need FFTW 3.3.9 or later");
  [[maybe_unused]] static const bool replaced =
      (fftw_threads_set_callback(run_on_new_threads, nullptr),
       fftwf_threads_set_callback(run_on_new_threads, nullptr), true);
}

fftw_r2r_kind r2r_kind_of(Kind kind) {
  constexpr std::array kKinds{FFTW_REDFT00, FFTW_REDFT10, FFTW_REDFT01, FFTW_REDFT11,
                              FFTW_RODFT00, FFTW_RODFT10, FFTW_RODFT01, FFTW_RODFT11};
  return kKinds.at(static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::dct1));
}

template <typename Api>
typename Api::Handle plan_on_placeholders(const PassSpec& spec, FftwPlan::Use use) {
  std::vector<fftw_iodim64> axes;
  std::vector<fftw_iodim64> loops;
  for (const Dim& dim : spec.dims)
    (dim.transformed ? axes : loops).push_back({dim.length, dim.istride, dim.ostride});
  const auto rank = static_cast<int>(axes.size());
  const auto loop_rank = static_cast<int>(loops.size());

  // FFTW_ESTIMATE looks only at the pointers' alignment, and at whether they are equal.
  alignas(64) std::array<typename Api::Real, 64> placeholder{};
  typename Api::Real* in = placeholder.data();
  typename Api::Real* out = use.inplace ? in : in + placeholder.size() / 2;
  auto* complex_in = reinterpret_cast<typename Api::Complex*>(in);
  auto* complex_out = reinterpret_cast<typename Api::Complex*>(out);
  const bool preserves = !use.inplace && !use.overwrites;
  const unsigned flags =
      FFTW_ESTIMATE | (use.aligned ? 0 : FFTW_UNALIGNED) | (preserves ? FFTW_PRESERVE_INPUT : 0);
  if (spec.is_cosine()) {
    const std::vector<fftw_r2r_kind> kinds(axes.size(), r2r_kind_of(spec.kind));
    return Api::plan_r2r(rank, axes.data(), loop_rank, loops.data(), in, out, kinds.data(), flags);
  }
  if (spec.kind == Kind::r2c)
    return Api::plan_r2c(rank, axes.data(), loop_rank, loops.data(), in, complex_out, flags);
  if (spec.kind == Kind::c2r)
    return Api::plan_c2r(rank, axes.data(), loop_rank, loops.data(), complex_in, out, flags);
  const int sign = spec.inverse ? FFTW_BACKWARD : FFTW_FORWARD;
  return Api::plan_c2c(rank, axes.data(), loop_rank, loops.data(), complex_in, complex_out, sign, flags);
}

template <typename Api>
std::shared_ptr<void> make_fftw_plan(const PassSpec& spec, Precision precision, FftwPlan::Use use) {
  const std::scoped_lock lock(planner_mutex);
  [[maybe_unused]] static const bool is_safe = (Api::make_thread_safe(), true);
  require_room(fftw_table_bytes(spec, precision, use.inplace, use.threads), 1);
  if (use.threads > 1 && Api::init_threads() != 0) Api::set_threads(use.threads);
  const typename Api::Handle plan = plan_on_placeholders<Api>(spec, use);
  if (use.threads > 1) Api::set_threads(1);
  // FFTW remembers every problem that it has planned, and a program may meet a new one in every call.
  static unsigned plans = 0;
  if (++plans % 512 == 0) Api::forget_wisdom();
  if (plan == nullptr) throw Error("FFTW has no plan for this layout");
  return {plan, [](typename Api::Handle doomed) {
            const std::scoped_lock destroying(planner_mutex);
            Api::destroy(doomed);
          }};
}

template <typename Api>
void execute_fftw_plan(void* plan, Kind kind, void* in, void* out) {
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  const auto handle = static_cast<typename Api::Handle>(plan);
  if (kind == Kind::r2c) return Api::execute_r2c(handle, static_cast<Real*>(in), static_cast<Complex*>(out));
  if (kind == Kind::c2r) return Api::execute_c2r(handle, static_cast<Complex*>(in), static_cast<Real*>(out));
  if (kind != Kind::c2c) return Api::execute_r2r(handle, static_cast<Real*>(in), static_cast<Real*>(out));
  Api::execute_c2c(handle, static_cast<Complex*>(in), static_cast<Complex*>(out));
}

}  // namespace

FftwPlan::FftwPlan(const PassSpec& spec, Precision precision, Use use)
    : kind_(spec.kind),
      precision_(precision),
      has_threads_(use.threads > 1),
      plan_(precision == Precision::f32 ? make_fftw_plan<SingleApi>(spec, precision, use)
                                        : make_fftw_plan<DoubleApi>(spec, precision, use)) {}

void FftwPlan::execute(const void* in, void* out) const {
  if (has_threads_) replace_fftws_lost_threads();
  const auto run = precision_ == Precision::f32 ? execute_fftw_plan<SingleApi> : execute_fftw_plan<DoubleApi>;
  run(plan_.get(), kind_, const_cast<void*>(in), out);
}

bool is_simd_aligned(const void* pointer) {
  return fftwf_alignment_of(static_cast<float*>(const_cast<void*>(pointer))) == 0;
}

std::string fftw_version_text() { return fftw_version; }

}  // namespace fftune::detail::host
