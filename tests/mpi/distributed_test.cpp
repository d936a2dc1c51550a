// Run under mpirun with four ranks, which share one GPU. Every rank runs every test, in the same order.
#include <chrono>
#include <set>
#include <thread>

#include "device/cuda.hpp"
#include "device/identity.hpp"
#include "device/stream.hpp"
#include "fftune/mpi.hpp"
#include "mpi/distributed/trial.hpp"
#include "mpi/job.hpp"
#include "mpi/slab_rig.hpp"
#include "runtime/tuner.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

using mpi::detail::Method;
using mpi::detail::SlabTransform;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// What was handed to MPI for sending.
struct Sent {
  bool is_dropped = false;  ///< pairwise messages then go nowhere, and touch no memory
  std::size_t bytes = 0;
  std::size_t longest = 0;
  MPI_Aint reach = 0;  ///< the greatest offset at which a message ends
  std::set<const void*> arrays;

  void note(const void* array, int count, MPI_Datatype type) {
    if (count == 0) return;
    int size = 0;
    MPI_Type_size(type, &size);
    const std::size_t length = static_cast<std::size_t>(size) * count;
    bytes += length;
    longest = std::max(longest, length);
    arrays.insert(array);
    MPI_Aint start = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_true_extent(type, &start, &extent);
    reach = std::max(reach, start + extent);
  }
} sent;

/// Runs before each execution of a local plan that with_hook() made.
std::function<void()> local_hook;

template <class Local>
mpi::detail::LocalPlan with_hook(const Problem& problem, const Options& options, cudaStream_t stream) {
  mpi::detail::LocalPlan plan = mpi::Distributed<Local>::make_local(problem, options, stream);
  plan.execute = [execute = plan.execute](auto... arguments) {
    if (local_hook) local_hook();
    execute(arguments...);
  };
  return plan;
}

struct HookedPlan : mpi::DistributedPlan {
  HookedPlan(MPI_Comm ranks, const SlabCase& wanted, const Options& options)
      : DistributedPlan(ranks, Problem::parse(wanted.problem), wanted.transposed, options, nullptr,
                        options.device == kHostDevice ? with_hook<HostPlan> : with_hook<Plan>) {}
};

/// A rank's arrays for one problem, each followed by a guard zone, and the right result.
class SlabRig {
 public:
  using Execute = std::function<void(const void*, void*, cudaStream_t)>;

  SlabRig(MPI_Comm ranks, const SlabCase& wanted, int device)
      : ranks_(ranks),
        problem_(Problem::parse(wanted.problem)),
        slabs_(mpi::slabs_of(ranks, problem_, wanted.transposed)),
        layout_(problem_, detail::Side::output, wanted.transposed, slabs_.output),
        device_(mpi::detail::make_device(device, nullptr)) {
    const Bytes whole = random_input(problem_);
    input_ = SlabLayout(problem_, detail::Side::input, wanted.transposed, slabs_.input)
                 .scatter(input_values(problem_, whole.data()), slabs_.input.bytes + kGuardBytes);
    expected_ = layout_.scatter(reference(problem_, whole.data()), slabs_.output.bytes + kGuardBytes);
    source_ = device_->allocate(input_.size());
    in_ = device_->allocate(input_.size());
    out_ = problem_.inplace ? in_ : device_->allocate(expected_.size());
    copy(source_.get(), input_.data(), input_.size(), nullptr);
    device_->wait(nullptr);
    if (device_->is_gpu()) stream_.emplace();
  }

  std::byte* in() const { return slabs_.input.bytes > 0 ? in_.get() : nullptr; }
  std::byte* out() const { return slabs_.output.bytes > 0 ? out_.get() : nullptr; }

  /// The input is still on its way when `execute` is called, and nothing waits for the result but `execute`.
  void expect_solved_by(const Execute& execute) const {
    cudaStream_t stream = stream_ ? stream_->get() : nullptr;
    device_->fill(out_.get(), 0xff, expected_.size(), stream);
    copy(in_.get(), source_.get(), input_.size(), stream);
    execute(in(), out(), stream);
    const Bytes output = read(out_, expected_.size());
    // Twice the rule, since it is held to no baseline's error here.
    EXPECT_LE(layout_.error(ranks_, output, expected_), 2 * allowed_error(problem_.precision));
    EXPECT_TRUE(std::equal(output.end() - kGuardBytes, output.end(), expected_.end() - kGuardBytes));
    EXPECT_TRUE(problem_.inplace || read(in_, input_.size()) == input_) << "the input was changed";
  }

  template <class Transform>
  void expect_solved(Transform& transform) const {
    expect_solved_by(
        [&](const void* in, void* out, cudaStream_t stream) { transform.execute(in, out, stream); });
  }

 private:
  static constexpr std::size_t kGuardBytes = 256;

  void copy(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream) const {
    device_->copy(to, {0, bytes, bytes, 1}, from, {0, bytes, bytes, 1}, stream);
  }

  Bytes read(const mpi::detail::Memory& array, std::size_t bytes) const {
    Bytes found(bytes);
    copy(found.data(), array.get(), bytes, nullptr);
    device_->wait(nullptr);
    return found;
  }

  MPI_Comm ranks_;
  Problem problem_;
  mpi::Slabs slabs_;
  SlabLayout layout_;
  std::unique_ptr<mpi::detail::Device> device_;
  std::optional<detail::Stream> stream_;
  Bytes input_;
  Bytes expected_;
  mpi::detail::Memory source_, in_, out_;
};

/// The parameter is the device.
class Slabs : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (is_on_gpu() && !has_gpu()) GTEST_SKIP() << "no usable GPU";
    ASSERT_EQ(mpi::detail::size_of(MPI_COMM_WORLD), 4);
    options.device = GetParam();
    options.mode = Mode::off;
    options.cache = ":memory:";
    options.time_limit = 0.2;
    local_hook = nullptr;
  }

  static bool is_on_gpu() { return GetParam() != kHostDevice; }

  SlabTransform transform_of(MPI_Comm ranks, const SlabCase& wanted) const {
    return {ranks,
            Problem::parse(wanted.problem),
            wanted.transposed,
            options,
            nullptr,
            is_on_gpu() ? with_hook<Plan> : with_hook<HostPlan>};
  }

  static std::vector<Method> methods() {
    std::vector<Method> all{{false, 1, 1 << 20}, {true, 2, 1024}, {false, 3, 160}};
    if (!is_on_gpu()) all.insert(all.end(), {{true, 1, 0}, {false, 4, 0, 96}});
    return all;
  }

  template <class Failure = InputError>
  void expect_refused(const SlabCase& wanted, const std::string& cause) const {
    EXPECT_THAT([&] { HookedPlan(MPI_COMM_WORLD, wanted, options); },
                ThrowsMessage<Failure>(HasSubstr(cause)));
  }

  Options options;
};

// Lengths of 2, 3, 5, 6 and 9 leave some of four ranks without rows or without columns.
TEST_P(Slabs, EveryMethodGivesTheRightResult) {
  const std::vector<SlabCase> cases{{"c2c f32 16x12 norm=ortho"},
                                    {"c2c f64 9x6x5 inverse inplace norm=backward"},
                                    {"c2c f32 5x16 inplace", Transposed::output},
                                    {"c2c f64 16x3x4 inverse", Transposed::input},
                                    {"c2c f32 2x10 inplace", Transposed::input},
                                    {"r2c f32 10x9"},
                                    {"r2c f64 6x10x8 inplace norm=forward"},
                                    {"r2c f64 16x4", Transposed::output},
                                    {"r2c f32 3x10x9 inplace", Transposed::output},
                                    {"c2r f64 10x16 inplace"},
                                    {"c2r f32 9x6x9 norm=backward"},
                                    {"c2r f32 16x9", Transposed::input},
                                    {"c2r f64 10x9x8 inplace norm=ortho", Transposed::input},
                                    {"r2c f32 1x6x1"}};
  for (const int count : is_on_gpu() ? std::vector{1, 2, 4} : std::vector{1, 2, 3, 4}) {
    on_first_ranks(count, [&](MPI_Comm ranks) {
      for (const SlabCase& wanted : cases) {
        SlabTransform transform = transform_of(ranks, wanted);
        const SlabRig rig(ranks, wanted, GetParam());
        if (count == 1) {
          SCOPED_TRACE(wanted.problem);
          rig.expect_solved(transform);
          continue;
        }
        for (const Method& method : methods()) {
          SCOPED_TRACE(::testing::Message()
                       << wanted.problem << " on " << count << " in chunks=" << method.chunks);
          transform.prepare(method);
          rig.expect_solved(transform);
        }
      }
    });
  }
}

// What MPI's counts of 32 bits do to huge slabs, a low limit does to small ones: here it cuts even a row.
TEST_P(Slabs, NoMessageExceedsTheLimit) {
  const SlabCase wanted{"c2c f64 6x10x5"};
  SlabTransform transform = transform_of(MPI_COMM_WORLD, wanted);
  const SlabRig rig(MPI_COMM_WORLD, wanted, GetParam());
  for (const bool is_collective : {false, true}) {
    transform.prepare({is_collective, 1, is_on_gpu() ? 1U << 20 : 0U, 100});
    sent = {};
    rig.expect_solved(transform);
    EXPECT_THAT(sent.longest, AllOf(::testing::Gt(0U), ::testing::Le(100U)));
    MPI_Allreduce(MPI_IN_PLACE, &sent.bytes, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(sent.bytes, transform.geometry().exchanged_bytes());
    if (!is_on_gpu()) continue;
    // On the simulated GPU, the test says what MPI takes.
    const char* const support = std::getenv("MPI_CUDA_SUPPORT");
    const bool is_on =
        support != nullptr ? support == std::string("on") : transform.device().is_open_to_mpi(false);
    for (const void* array : sent.arrays)
      EXPECT_EQ(locate(array), is_on && !is_collective ? Location::device : Location::pinned);
  }
}

TEST_P(Slabs, OneWinnerIsTunedStoredAndRunByAll) {
  options.mode = Mode::tune;
  // Long enough for a GPU to compile kernels of ours for the local strides.
  const bool is_real_gpu = is_on_gpu() && detail::identity_of(0).model != "simulated";
  if (is_real_gpu) options.time_limit = 1.5;
  if (is_on_gpu() && !is_real_gpu) options.strategy = {"cufft"};
  const std::string shape = is_real_gpu ? " 64x96x80" : " 8x12x6";
  for (const auto& [count, wanted] : {std::pair(4, SlabCase{"r2c f32" + shape, Transposed::output}),
                                      std::pair(2, SlabCase{"c2r f32" + shape + " inplace"})}) {
    on_first_ranks(count, [&, &wanted = wanted, count = count](MPI_Comm ranks) {
      HookedPlan plan(ranks, wanted, options);
      const TuneResult& result = plan.result();
      EXPECT_THAT(result.problem, HasSubstr("ranks=" + std::to_string(count) + " machines=1 devices=1"));
      EXPECT_EQ(result.source, world_rank() == 0 ? Source::tuned : Source::cache);
      EXPECT_GT(result.time_ms, 0);
      for (const Trial& trial : result.sweep) {
        EXPECT_EQ(trial.reason, "") << trial.recipe.text();
        EXPECT_TRUE(trial.recipe != result.recipe || trial.status == Trial::Status::verified);
      }
      SlabRig(ranks, wanted, GetParam()).expect_solved(plan);

      detail::forget_process_state();
      Options strict = options;
      strict.mode = Mode::strict;
      const HookedPlan again(ranks, wanted, strict);
      EXPECT_EQ(again.result().source, Source::cache);
      EXPECT_EQ(again.result().recipe, result.recipe);
    });
  }
}

TEST_P(Slabs, AFailureOnOneRankReachesAll) {
  const SlabCase wanted{"c2c f32 16x12"};
  SlabTransform transform = transform_of(MPI_COMM_WORLD, wanted);
  const SlabRig rig(MPI_COMM_WORLD, wanted, GetParam());
  const auto expect_failure = [&](const void* in, void* out, const char* cause) {
    EXPECT_THAT([&] { transform.execute(in, out, nullptr); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  for (const Method& method : methods()) {
    transform.prepare(method);
    local_hook = [calls = 0]() mutable {
      if (world_rank() == 2 && ++calls == 2) throw DeviceError("broken here");
    };
    expect_failure(rig.in(), rig.out(), "broken here");
    local_hook = nullptr;
    rig.expect_solved(transform);
  }
  const bool errs = world_rank() == 1;
  expect_failure(rig.in(), errs ? nullptr : rig.out(), "is null");
  expect_failure(rig.in() + (errs ? 1 : 0), rig.out(), "must be aligned");
  expect_failure(errs ? rig.out() : rig.in(), rig.out(), "need an inplace plan");
  if (is_on_gpu()) {
    Bytes ordinary(1024);
    expect_failure(errs ? ordinary.data() : rig.in(), rig.out(), "is host memory");
  }
  rig.expect_solved(transform);
}

TEST_P(Slabs, BadProblemsAreRefusedOnAllRanks) {
  expect_refused({"1024"}, "it is 1D");
  expect_refused({"4x4x4x4"}, "it is 4D");
  expect_refused({"dct2 8x8"}, "only c2c, r2c and c2r");
  expect_refused({"conv 8x8"}, "conv and corr");
  expect_refused({"8x8 batch=2"}, "a batch");
  expect_refused({"8x8x8 axes=1,2"}, "all its axes");
  expect_refused({"8x8 istrides=128,16,1"}, "fixed strides");
  expect_refused({"r2c 8x8", Transposed::input}, "only a complex side");
  expect_refused({"c2r 8x8", Transposed::output}, "only a complex side");
  if (is_on_gpu()) expect_refused({"8x8 data=pinned"}, "must be on that GPU");
  expect_refused({world_rank() == 3 ? "8" : "8x8"}, "it is 1D");
  expect_refused({world_rank() == 2 ? "8x9" : "8x8"}, "rank 2 has c2c f32 8x9");
  expect_refused({"8x8", world_rank() == 1 ? Transposed::output : Transposed::none}, "the ranks disagree");
  EXPECT_THROW(HookedPlan(MPI_COMM_NULL, {"8x8"}, options), InputError);
  EXPECT_THROW(mpi::together(MPI_COMM_WORLD, [&] { HookedPlan(MPI_COMM_WORLD, {"8x8"}, options); }),
               InputError);
  options.mode = Mode::strict;
  expect_refused<CacheMiss>({"14x14"}, "has not been tuned");
  if (world_rank() == 3) options.memory = MemoryLimit::bytes(100);
  expect_refused<OutOfMemory>({"64x64"}, "needs 8192 bytes, but 100 are available");
}

std::string device_name(const ::testing::TestParamInfo<int>& device) {
  return device.param == kHostDevice ? "Host" : "Gpu";
}

INSTANTIATE_TEST_SUITE_P(On, Slabs, ::testing::Values(kHostDevice, 0), device_name);

/// For what does not depend on the device.
Options host_options(Mode mode) {
  Options options;
  options.device = kHostDevice;
  options.mode = mode;
  options.cache = ":memory:";
  options.time_limit = 0.2;
  return options;
}

TEST(HostSweep, ItGoesByTheSlowestRank) {
  local_hook = [] { std::this_thread::sleep_for(std::chrono::milliseconds(world_rank() == 3 ? 10 : 0)); };
  Options options = host_options(Mode::tune);
  options.only = {{"chunks", {1, 2}}, {"tile_kib", {0}}};
  const HookedPlan plan(MPI_COMM_WORLD, {"8x8"}, options);
  local_hook = nullptr;
  EXPECT_GE(plan.result().time_ms, 20);
  for (const Trial& trial : plan.result().sweep) EXPECT_GE(trial.time_ms, 20 * trial.recipe["chunks"]);
}

TEST(HostSweep, ItKeepsWithinEachRanksBudget) {
  // Each rank's work array and trial array have 32 KiB, and its tiles would have 32 KiB or more.
  Options options = host_options(Mode::tune);
  options.strategy = {"fftw"};
  options.only = {{"chunks", {1}}};
  options.time_limit = 2;
  if (world_rank() == 2) options.memory = MemoryLimit::bytes(80 << 10);
  const HookedPlan plan(MPI_COMM_WORLD, {"128x128 inplace"}, options);
  EXPECT_EQ(plan.result().workspace_bytes, 32U << 10);
  EXPECT_EQ(plan.result().sweep.size(), world_rank() == 0 ? 4U : 0U);
  for (const Trial& trial : plan.result().sweep)
    EXPECT_EQ(trial.status == Trial::Status::over_budget, trial.recipe["tile_kib"] > 0)
        << trial.recipe.text();
}

TEST(HostSweep, ItsCheckFindsFaultsOnAnyRank) {
  const Options options = host_options(Mode::off);
  for (const SlabCase& wanted :
       {SlabCase{"r2c f32 12x10x9", Transposed::output}, SlabCase{"c2r f64 12x30", Transposed::input},
        SlabCase{"c2c f64 15x12 inverse"}}) {
    SCOPED_TRACE(wanted.problem);
    SlabTransform transform(MPI_COMM_WORLD, Problem::parse(wanted.problem), wanted.transposed, options,
                            nullptr, with_hook<HostPlan>);
    transform.prepare({});
    const mpi::detail::TrialSlabs slabs(MPI_COMM_WORLD, transform.geometry(), transform.device(), nullptr,
                                        SIZE_MAX);
    const auto fault_after = [&](const std::function<void()>& damage) {
      const auto run = [&] {
        transform.execute(slabs.in(), slabs.out(), nullptr);
        if (world_rank() == 3) damage();
      };
      return slabs.check(run).fault.value_or("none");
    };
    EXPECT_EQ(fault_after([] {}), "none");
    EXPECT_THAT(fault_after([&] { std::swap_ranges(slabs.out(), slabs.out() + 16, slabs.out() + 16); }),
                HasSubstr("off by"));
    EXPECT_THAT(fault_after([&] { std::fill_n(slabs.out(), 8, std::byte{0xff}); }), HasSubstr("not finite"));
    EXPECT_THAT(fault_after([&] { std::fill_n(slabs.in(), 8, std::byte{}); }), HasSubstr("were changed"));
  }
}

/// Counts what a rank keeps for itself, and has no memory.
struct CountingDevice : mpi::detail::Device {
  using Block = mpi::detail::Block;

  bool is_gpu() const override { return false; }
  mpi::detail::Memory allocate(std::size_t /*bytes*/) const override { return nullptr; }
  void fill(std::byte* /*array*/, int /*byte*/, std::size_t /*bytes*/,
            cudaStream_t /*stream*/) const override {}
  void copy(std::byte* /*to*/, Block /*target*/, const std::byte* /*from*/, Block source,
            cudaStream_t /*stream*/) const override {
    kept += source.bytes();
  }

  mutable std::size_t kept = 0;
};

// Each rank has 2^32 elements or more for each other. In the second shape, so has each row.
TEST(HostExchange, HugeSlabsAreCutIntoMessagesThatMpiCanCount) {
  using mpi::detail::Split;
  for (const char* shape : {"262147x262145", "7x131073x131072"}) {
    SCOPED_TRACE(shape);
    const mpi::detail::Geometry geometry(Problem::parse(shape), Transposed::none, world_rank(), 4);
    for (const Split split : {Split::rows, Split::columns}) {
      const CountingDevice device;
      std::byte array{};
      mpi::detail::FirstFailure failure;
      sent = {};
      sent.is_dropped = true;
      mpi::detail::Transposer(MPI_COMM_WORLD, geometry, device, {.chunks = 3})
          .run({split, &array, &array, [](mpi::detail::Interval) {}}, failure);
      sent.is_dropped = false;
      failure.share(MPI_COMM_WORLD);
      EXPECT_EQ(sent.bytes + device.kept, geometry.own_bytes(split));
      EXPECT_LE(sent.longest, 1U << 30);
      // The last rank keeps the end of its slab.
      if (world_rank() < 3) {
        EXPECT_EQ(static_cast<std::size_t>(sent.reach), geometry.own_bytes(split));
      }
    }
  }
}

}  // namespace
}  // namespace fftune::test

// Through MPI's profiling interface.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int MPI_Isend(const void* array, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks,
              MPI_Request* request) {
  fftune::test::sent.note(array, count, type);
  return PMPI_Isend(array, count, type, fftune::test::sent.is_dropped ? MPI_PROC_NULL : peer, tag, ranks,
                    request);
}

int MPI_Irecv(void* array, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks,
              MPI_Request* request) {
  return PMPI_Irecv(array, count, type, fftune::test::sent.is_dropped ? MPI_PROC_NULL : peer, tag, ranks,
                    request);
}

int MPI_Ialltoallw(const void* from, const int counts[], const int starts[], const MPI_Datatype types[],
                   void* to, const int to_counts[], const int to_starts[], const MPI_Datatype to_types[],
                   MPI_Comm ranks, MPI_Request* request) {
  for (int peer = 0; peer < fftune::mpi::detail::size_of(ranks); ++peer)
    fftune::test::sent.note(from, counts[peer], types[peer]);
  return PMPI_Ialltoallw(from, counts, starts, types, to, to_counts, to_starts, to_types, ranks, request);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  const fftune::mpi::detail::MpiJob job;
  ::testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  constexpr int kSkipped = 77;
  return status == 0 && ::testing::UnitTest::GetInstance()->successful_test_count() == 0 ? kSkipped : status;
}
