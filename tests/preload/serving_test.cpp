#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "fft/tuning/tunable.hpp"
#include "preload/handles.hpp"
#include "preload/mock_torch.hpp"
#include "preload/simulated_gpu.hpp"
#include "preload/translate.hpp"
#include "runtime/journal.hpp"
#include "runtime/lookup/stores.hpp"

namespace fftune::detail::preload {
namespace {

/// What the stand-in for the real library answers, so that a status tells who ran a call.
constexpr cufftResult kByCufft = CUFFT_NOT_IMPLEMENTED;
constexpr cufftResult kByUs = CUFFT_SUCCESS;

class Serving : public testing::Test {
 protected:
  PreloadGeometry geometry(std::size_t work_bytes = 0) const {
    return {.rank = 1, .n = {32}, .in = {}, .out = {}, .batch = 1, .type = type, .work_bytes = work_bytes};
  }

  std::unique_ptr<Handle> plan(std::size_t work_bytes = 0) {
    auto handle = std::make_unique<Handle>(gpu, 1);
    handle->planned(geometry(work_bytes), &*context);
    return handle;
  }

  cufftResult run(Handle& handle, std::size_t output_offset = 256) {
    return handle.execute({1, type, memory.data(), memory.data() + output_offset, CUFFT_FORWARD,
                           [](const PreloadCall*) { return kByCufft; }});
  }

  /// Each call has a plan of its own.
  int calls_until_served(int most = 1000) {
    int calls = 1;
    while (calls < most && run(*plan()) != kByUs) ++calls;
    return calls;
  }

  void cache_a_winner() { gpu.finding = {winner("strategy=block", 1, 10), "", false, Mode::tune, 1}; }

  void start_another_process() {
    context->save_usage();
    context.emplace(gpu, 1);
  }

  cufftType type = CUFFT_C2C;
  SimulatedGpu gpu;
  std::optional<Context> context{std::in_place, gpu, 1};
  alignas(256) std::array<char, 1024> memory{};
};

TEST(Declining, OnlyAClearGainOrTheUsersWishDisplacesCufft) {
  EXPECT_EQ(reason_to_decline(winner("strategy=block", 0.9, 1), false), "");
  EXPECT_EQ(reason_to_decline(winner("strategy=cufft tile=4 streams=2", 0.9, 1), false), "");
  EXPECT_EQ(reason_to_decline(winner("strategy=block", 2, 1), true), "");
  EXPECT_EQ(reason_to_decline(winner("strategy=block", 0, 0, Source::pinned), false), "");
  EXPECT_NE(reason_to_decline(winner("strategy=cufft block=128 grid=64", 0.9, 1), true), "");
  EXPECT_NE(reason_to_decline(winner("strategy=block", 0.99, 1), false), "");
  EXPECT_NE(reason_to_decline(winner("strategy=block", 0.003, 0.005), false), "");
  EXPECT_NE(reason_to_decline(winner("strategy=block", 1, 0), false), "");
}

TEST(Translating, RefusesLayoutsThatNoProblemMeans) {
  const PreloadSide packed{true, {8, 8}, 1, 64};
  const auto translate = [&](PreloadSide in) {
    return problem_of({2, {8, 8}, in, packed, 2, CUFFT_C2C, 0}, false, false).text();
  };
  EXPECT_EQ(translate(packed), "c2c f32 8x8 batch=2");
  EXPECT_THROW(translate({false, {}, 1, 64}), InputError);
  EXPECT_THROW(translate({true, {8, 8}, 1, 16}), InputError);  // overlapping windows
  EXPECT_THROW(translate({true, {8, 8}, 1, 0}), InputError);
  EXPECT_THROW(translate({true, {8, 8}, 0, 64}), InputError);
  EXPECT_THROW(translate({true, {8, 1LL << 40}, 1LL << 40, 64}), InputError);
}

TEST(Translating, LeavesInvalidCallsToCufft) {
  const auto objects = [](int plan_type, int call_type, std::uintptr_t in, int direction) {
    const PreloadCall call{1,         call_type, reinterpret_cast<void*>(in), reinterpret_cast<void*>(256),
                           direction, nullptr};
    return objection_to(call, {1, {8}, {}, {}, 1, plan_type, 0}) != nullptr;
  };
  EXPECT_FALSE(objects(CUFFT_C2C, CUFFT_C2C, 8, CUFFT_INVERSE));
  EXPECT_FALSE(objects(CUFFT_R2C, 0, 8, 0));  // cufftXtExec ignores a real transform's direction
  EXPECT_TRUE(objects(CUFFT_C2C, CUFFT_C2C, 8, 0));
  EXPECT_TRUE(objects(CUFFT_C2C, CUFFT_Z2Z, 16, CUFFT_FORWARD));
  EXPECT_TRUE(objects(CUFFT_C2C, CUFFT_C2C, 0, CUFFT_FORWARD));
  EXPECT_TRUE(objects(CUFFT_R2C, CUFFT_R2C, 4, CUFFT_FORWARD));
  EXPECT_TRUE(objects(CUFFT_D2Z, CUFFT_D2Z, 8, CUFFT_FORWARD));
}

TEST(CudaBackend, AProblemMayBeCachedIfAnyBatchOfItIs) {
  setenv("FFTUNE_CACHE", ":memory:", 1);
  const auto problem = Problem::parse("r2c 96 batch=8");
  const Key key = FftTunable({problem}, {}).key();
  cache::Record record;
  record.key.device = {"a GPU", "sm_90", 132, 1024, ""};
  record.key.kind = "fft";
  record.key.problem = key.problem;
  record.key.family = key.family;
  record.winners = {{"strategy=cufft", 1, 0, 0}};
  store_for(resolve({})).save(record);

  const std::unique_ptr<Backend> backend = cuda_backend();
  const auto may_be_cached = [&](const char* words) {
    const auto asked = Problem::parse(words);
    return backend->may_be_cached(asked, asked.text());
  };
  EXPECT_TRUE(may_be_cached("r2c 96 batch=8"));
  EXPECT_TRUE(may_be_cached("r2c 96 batch=9"));
  EXPECT_TRUE(may_be_cached("r2c 96"));
  EXPECT_FALSE(may_be_cached("r2c 98 batch=8"));
  EXPECT_FALSE(may_be_cached("c2c 96"));
  unsetenv("FFTUNE_CACHE");
}

TEST(Journal, WritesLaterOrWhenFlushed) {
  cache::StoreOptions in_memory;
  in_memory.path = ":memory:";
  cache::Store store(in_memory);
  cache::Key key;
  key.device = {"a GPU", "sm_90", 132, 1024, ""};
  key.problem = key.family = "c2c f32 32";
  key.kind = "fft";
  Journal slow(std::chrono::hours(1));
  slow.add(store, {key, "it has not been tuned", 2});
  slow.add(store, {key, "", 3});
  EXPECT_EQ(store.add_usage(key, 0), 0);
  slow.flush();
  EXPECT_EQ(store.add_usage(key, 0), 5);

  Journal quick(std::chrono::milliseconds(1));
  quick.add(store, {key, "", 1});
  for (int wait = 0; wait < 1000 && store.add_usage(key, 0) < 6; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(store.add_usage(key, 0), 6);
}

TEST_F(Serving, ACachedWinnerServesTheFirstCallOnThePlansStream) {
  cache_a_winner();
  const auto handle = plan();
  handle->set_stream(cudaStreamPerThread);
  EXPECT_EQ(run(*handle), kByUs);
  EXPECT_EQ(gpu.last_stream, cudaStreamPerThread);
  EXPECT_EQ(gpu.misses + gpu.sweeps + gpu.timings, 0);
}

TEST_F(Serving, TunesOnceTheTimeUsedIsTwiceTheLimit) {
  const int calls = calls_until_served();
  EXPECT_GE(calls, 200);
  EXPECT_LE(calls, 250);
  EXPECT_LT(gpu.timings, 30);
  EXPECT_EQ(calls_until_served(), 1);
  EXPECT_EQ(std::tuple(gpu.misses, gpu.sweeps, gpu.builds), std::tuple(1, 1, 1));
}

TEST_F(Serving, TimeAddsUpAcrossProcesses) {
  calls_until_served(151);
  start_another_process();
  EXPECT_DOUBLE_EQ(gpu.usage_ms, 1500);
  EXPECT_LE(calls_until_served(), 63);
}

TEST_F(Serving, ShortCallsAreTimedOnceAndNeverTuned) {
  gpu.cufft_ms = 0.004;
  gpu.finding.time_limit = 0.001;
  EXPECT_EQ(calls_until_served(), 1000);
  EXPECT_EQ(std::tuple(gpu.timings, gpu.sweeps), std::tuple(1, 0));
}

TEST_F(Serving, AStaleWinnerServesUntilItsSuccessorIsTuned) {
  gpu.finding.choice = winner("strategy=passes", 5, 10);
  const auto handle = plan();
  EXPECT_EQ(run(*handle), kByUs);
  EXPECT_EQ(gpu.last_recipe, "strategy=passes");
  for (int call = 0; call < 250; ++call) ASSERT_EQ(run(*handle), kByUs);
  EXPECT_EQ(gpu.last_recipe, "strategy=block");
  EXPECT_EQ(gpu.live_plans, 1);
}

TEST_F(Serving, AnAdaptiveSearchIsLookedAtUntilItsWinnerServes) {
  gpu.finding.mode = Mode::adaptive;
  EXPECT_EQ(calls_until_served(), 50);
  const int looks = gpu.looks_at_search;
  for (int call = 0; call < 100; ++call) ASSERT_EQ(run(*plan()), kByUs);
  EXPECT_EQ(std::tuple(gpu.misses, gpu.sweeps, gpu.builds, gpu.looks_at_search), std::tuple(1, 0, 1, looks));
  EXPECT_LE(gpu.timings, 4);
  const Tally tally = context->tallies().at("c2c f32 32");
  EXPECT_EQ(std::tuple(tally.served_calls, tally.saved_ms, tally.tuning_ms), std::tuple(101, 909, 125));
}

TEST_F(Serving, OnlyAHandlesFirstCallBuildsAPlanWhileTheGpuIsBusy) {
  gpu.finding.mode = Mode::adaptive;
  gpu.is_busy = true;
  const auto handle = plan();
  for (int call = 0; call < 100; ++call) ASSERT_NE(run(*handle), kByUs);
  EXPECT_TRUE(gpu.finding.choice.has_value());
  EXPECT_EQ(gpu.builds, 0);
  const auto fresh = plan();
  EXPECT_EQ(run(*fresh), kByUs);
  gpu.is_busy = false;
  EXPECT_EQ(run(*handle), kByUs);
}

TEST_F(Serving, AfterManyMissesALikelyMissIsLookedUpAtItsSecondCall) {
  gpu.finding.mode = Mode::adaptive;
  const auto plan_of = [&](int length) {
    auto handle = std::make_unique<Handle>(gpu, 1);
    PreloadGeometry own = geometry();
    own.n[0] = length;
    handle->planned(own, &*context);
    return handle;
  };
  for (int length = 1; length <= 30; ++length) EXPECT_EQ(run(*plan_of(length)), kByCufft);
  EXPECT_EQ(gpu.misses, Context::kMissesToWait);
  EXPECT_EQ(context->tallies().size(), 30U);
  EXPECT_EQ(run(*plan_of(30)), kByCufft);
  EXPECT_EQ(gpu.misses, Context::kMissesToWait + 1);
  gpu.finding = {winner("strategy=block", 1, 10), "", false, Mode::adaptive, 1};
  EXPECT_EQ(run(*plan_of(31)), kByUs) << "what the cache has is served at once";
}

TEST_F(Serving, EachPlanFindsItsOwnHandleWhileOthersComeAndGo) {
  Handles handles(gpu);
  const auto use_plans = [&](cufftHandle id) {
    for (int round = 0; round < 1000; ++round) {
      handles.create(id);
      const Handle* handle = handles.find(id);
      ASSERT_NE(handle, nullptr);
      ASSERT_EQ(handle->id(), id);
      ASSERT_EQ(handles.find(id), handle);
      handles.destroy(id);
      ASSERT_EQ(handles.find(id), nullptr);
    }
  };
  const std::jthread same_entry(use_plans, 1 + static_cast<int>(Handles::kRecent));
  const std::jthread negative(use_plans, -1);
  use_plans(1);
}

TEST_F(Serving, AReusedHandleKeepsNothingOfItsLastPlan) {
  cache_a_winner();
  Handles handles(gpu);
  handles.create(1);
  Handle& handle = *handles.find(1);
  handle.set_auto_allocation(false);
  handle.planned(geometry(256), &*context);
  handle.exclude("it has a callback");
  EXPECT_EQ(run(handle), kByCufft);
  handles.destroy(1);
  handles.create(2);
  ASSERT_EQ(handles.find(2), &handle);
  EXPECT_EQ(run(handle), kByCufft) << "it is not planned yet";
  handle.planned(geometry(256), &*context);
  EXPECT_EQ(run(handle), kByUs);
  handle.set_work_area(nullptr);
  EXPECT_EQ(run(handle), kByCufft) << "the program has taken its work area away";
}

TEST_F(Serving, AnUnfinishedSearchGoesOnWhileItsWinnerServes) {
  gpu.finding = {winner("strategy=passes", 5, 10), "", false, Mode::adaptive, 1, true};
  const auto handle = plan();
  for (int call = 0; call < 60; ++call) ASSERT_EQ(run(*handle), kByUs);
  EXPECT_EQ(std::tuple(gpu.misses, gpu.last_recipe, gpu.live_plans), std::tuple(0, "strategy=block", 1));
}

TEST_F(Serving, AWinnerThatExceedsTheAllowanceLeavesTheLastOneServing) {
  gpu.finding = {winner("strategy=passes", 5, 10), "", false, Mode::adaptive, 1, true};
  gpu.allowed_bytes = 1000;
  gpu.needs.tables = 600;
  const auto handle = plan();
  ASSERT_EQ(run(*handle), kByUs);
  gpu.needs.scratch = 600;
  for (int call = 0; call < 60; ++call) ASSERT_EQ(run(*handle), kByUs);
  EXPECT_EQ(gpu.finding.choice.value().recipe.text(), "strategy=block");
  EXPECT_EQ(gpu.last_recipe, "strategy=passes");
}

TEST_F(Serving, BriefCallsAreLeftAloneUntilTheGpuFallsBehind) {
  gpu.cufft_ms = 0.02;
  gpu.search_ms = 0;
  gpu.sweep_result = winner("strategy=block", 0.01, 0.02);
  for (const bool is_cached : {false, true}) {
    gpu.finding.mode = Mode::adaptive;
    if (is_cached) gpu.finding.miss = "";
    gpu.timings = gpu.looks_at_search = 0;
    EXPECT_EQ(calls_until_served(), 1000);
    EXPECT_EQ(gpu.looks_at_search, 0);
    EXPECT_LT(gpu.timings, 10);
    bool is_served = false;
    for (int call = 0; call < 1000 && !is_served; ++call) {
      const int timings = gpu.timings;
      is_served = run(*plan()) == kByUs;
      gpu.is_behind = true;
      for (int later = 0; gpu.timings > timings && later < 8; ++later) run(*plan());
      gpu.is_behind = false;
    }
    EXPECT_TRUE(is_served);
    start_another_process();
  }
}

TEST_F(Serving, ModesMeanWhatTheyMeanElsewhere) {
  for (const Mode mode : {Mode::off, Mode::cache_only}) {
    gpu.finding.mode = mode;
    EXPECT_EQ(calls_until_served(), 1000);
    start_another_process();
    EXPECT_EQ(std::tuple(gpu.misses, gpu.timings, gpu.sweeps), std::tuple(mode == Mode::off ? 0 : 1, 0, 0));
  }
  gpu.finding.mode = Mode::strict;
  EXPECT_EQ(run(*plan()), CUFFT_EXEC_FAILED);
  gpu.finding.mode = Mode::retune;
  EXPECT_EQ(calls_until_served() + calls_until_served(), 2);
  EXPECT_EQ(gpu.sweeps, 1);
}

TEST_F(Serving, NothingIsTunedOrBuiltUnderCaptureOrOverAPendingError) {
  gpu.usage_ms = 1e9;
  for (bool* obstacle : {&gpu.pending_error, &gpu.capturing}) {
    *obstacle = true;
    EXPECT_EQ(calls_until_served(5), 5);
    *obstacle = false;
  }
  EXPECT_EQ(gpu.sweeps + gpu.timings, 0);
  const auto first = plan();
  EXPECT_EQ(run(*first), kByUs);
  gpu.capturing = true;
  EXPECT_EQ(run(*first), kByUs);
  EXPECT_EQ(run(*plan()), kByCufft);
  EXPECT_EQ(gpu.builds, 1);
}

TEST_F(Serving, AGraphSharesNoScratchThatTheProgramDoesNotKnowOf) {
  cache_a_winner();
  gpu.needs.scratch = 200;
  const auto captured = [&](std::size_t work_bytes, void* area) {
    const auto handle = plan(work_bytes);
    if (area != nullptr) handle->set_work_area(area);
    gpu.capturing = false;
    EXPECT_EQ(run(*handle), kByUs);
    gpu.capturing = true;
    return run(*handle);
  };
  EXPECT_EQ(captured(0, nullptr), kByCufft);
  EXPECT_EQ(captured(100, &memory[512]), kByCufft);
  EXPECT_EQ(captured(256, &memory[520]), kByCufft);
  EXPECT_EQ(captured(100, nullptr), kByUs);
  EXPECT_EQ(captured(256, &memory[512]), kByUs);
  EXPECT_EQ(gpu.last_area.data, &memory[512]);
}

TEST_F(Serving, IdlePlansAreBoundedButACapturedOneStaysWithItsGraph) {
  cache_a_winner();
  std::vector<std::unique_ptr<Handle>> handles(40);
  for (auto& handle : handles) run(*(handle = plan()));
  EXPECT_EQ(gpu.live_plans, 40);
  handles.resize(1);
  EXPECT_EQ(gpu.live_plans, Context::kMostIdlePlans + 1);
  gpu.capturing = true;
  gpu.needs.tables = Context::kMostIdleBytes + 1;
  run(*handles.front());
  handles.clear();
  EXPECT_EQ(gpu.live_plans, Context::kMostIdlePlans + 1);
  gpu.graphs.clear();
  run(*plan());
  gpu.graphs.clear();
  gpu.capturing = false;
  run(*plan());
  EXPECT_EQ(gpu.live_plans, Context::kMostIdlePlans);
}

TEST_F(Serving, APlanTooLargeToKeepIsRebuiltOnlyForAHandleThatRepaysIt) {
  cache_a_winner();  // it saves 9 ms a call
  gpu.needs.scratch = Context::kMostIdleBytes + 1;
  gpu.on_build = [] { std::this_thread::sleep_for(std::chrono::milliseconds(30)); };
  EXPECT_EQ(run(*plan()), kByUs);
  EXPECT_EQ(gpu.live_plans, 0);
  EXPECT_EQ(calls_until_served(), 1000);
  const auto lasting = plan();
  int calls = 1;
  while (calls < 1000 && run(*lasting) != kByUs) ++calls;
  EXPECT_GE(calls, 4);
  EXPECT_EQ(gpu.builds, 2);
}

TEST_F(Serving, AllPlansShareOneAllowanceOfMemory) {
  cache_a_winner();
  gpu.needs = {.tables = 10, .scratch = 256};
  gpu.allowed_bytes = 300;
  auto first = plan();
  const auto second = plan();
  const auto borrower = plan(256);
  borrower->set_work_area(&memory[512]);
  EXPECT_EQ(run(*first), kByUs);
  EXPECT_EQ(run(*second, 0), kByCufft);
  EXPECT_EQ(run(*borrower), kByUs);
  first.reset();
  EXPECT_EQ(run(*second, 0), kByUs);
  EXPECT_EQ(gpu.live_plans, 2);
}

TEST_F(Serving, NothingOfAnotherContextIsRunOrFreed) {
  cache_a_winner();
  gpu.needs.scratch = Context::kMostIdleBytes + 1;
  auto handle = plan();
  run(*handle);
  gpu.context_id = 2;
  EXPECT_EQ(run(*handle), kByCufft);
  handle.reset();
  EXPECT_EQ(gpu.live_plans, 1);
}

TEST_F(Serving, AC2rIsServedOnlyOnceItsCufftPlanIsKnown) {
  type = CUFFT_C2R;
  cache_a_winner();
  gpu.habits.excess = Habits::Excess::crossed;
  for (bool* obstacle : {&gpu.capturing, &gpu.is_behind}) {
    *obstacle = true;
    EXPECT_EQ(calls_until_served(5), 5);
    EXPECT_EQ(gpu.habit_tests, gpu.capturing ? 0 : 1);
    *obstacle = false;
  }
  EXPECT_EQ(calls_until_served() + calls_until_served(), 2);
  EXPECT_EQ(std::tuple(gpu.habit_tests, gpu.last_habits.excess), std::tuple(1, Habits::Excess::crossed));

  // A plan of the same problem that was made otherwise may run other kernels.
  gpu.habits.excess = Habits::Excess::other;
  EXPECT_EQ(run(*plan(256)), kByCufft);
  const auto patient = plan();
  patient->set_patient(true);
  EXPECT_EQ(run(*patient), kByCufft);
  EXPECT_EQ(run(*plan()), kByUs);
}

TEST_F(Serving, NoWinnerOrPinServesAC2rWhoseResultItWouldChange) {
  type = CUFFT_C2R;
  gpu.habits.excess = Habits::Excess::other;
  gpu.finding.mode = Mode::adaptive;
  EXPECT_EQ(calls_until_served(), 1000);
  start_another_process();
  gpu.finding = {winner("strategy=block", 0, 0, Source::pinned), "", false, Mode::adaptive, 1};
  EXPECT_EQ(calls_until_served(), 1000);
  EXPECT_EQ(std::tuple(gpu.habit_tests, gpu.builds), std::tuple(2, 0));
}

TEST_F(Serving, AWinnerMustBeatTheProgramsOwnPlan) {
  type = CUFFT_C2R;
  cache_a_winner();  // 1 ms, against the sweep's 10
  for (const double call_ms : {0.9, 1.1}) {
    gpu.habits.call_ms = call_ms;
    EXPECT_EQ(run(*plan()), call_ms < 1 ? kByCufft : kByUs);
    start_another_process();
  }
}

TEST_F(Serving, CufftRunsEveryCallWhilePyTorchIsDeterministic) {
  gpu.finding.mode = Mode::adaptive;
  const auto handle = plan();
  for (const bool is_deterministic : {true, false, true, false}) {
    at::globalContext().is_deterministic = is_deterministic;
    int served = 0;
    for (int call = 0; call < 100; ++call) served += run(*handle) == kByUs ? 1 : 0;
    EXPECT_EQ(served == 0, is_deterministic);
  }
}

TEST_F(Serving, ProblemsThatAreNoLongerUsedAreForgotten) {
  cache_a_winner();
  const auto lasting = plan();
  EXPECT_EQ(run(*lasting), kByUs);
  constexpr std::size_t kProblems = 2 * Context::kMostWorkloads;
  for (std::size_t i = 0; i < kProblems; ++i) {
    Handle handle(gpu, 2);
    PreloadGeometry own = geometry();
    own.batch = 2 + static_cast<long long>(i);
    handle.planned(own, &*context);
    ASSERT_EQ(run(handle, 0), kByUs);
  }
  const auto tallies = context->tallies();
  EXPECT_LE(tallies.size(), Context::kMostWorkloads + 1);
  EXPECT_TRUE(tallies.contains("c2c f32 32"));
  std::uint64_t calls = 0;
  for (const auto& [text, tally] : tallies) calls += tally.served_calls;
  EXPECT_EQ(calls, kProblems + 1);
}

TEST_F(Serving, OverlappingArraysGoToCufft) {
  cache_a_winner();
  EXPECT_EQ(run(*plan(), 248), kByCufft);
  EXPECT_EQ(run(*plan(), 256), kByUs);
}

TEST_F(Serving, AFailureIsLeftToCufftAndNotTriedAgain) {
  gpu.finding.mode = Mode::retune;
  for (std::function<void()>* step : {&gpu.on_sweep, &gpu.on_build, &gpu.on_execute}) {
    int failures = 0;
    *step = [&] { throw DeviceError("failure " + std::to_string(++failures)); };
    EXPECT_EQ(calls_until_served(5), 5);
    EXPECT_EQ(failures, 1);
    *step = [] {};
    start_another_process();
  }
}

TEST_F(Serving, DataThatMayBeHalfTransformedIsReported) {
  cache_a_winner();
  const auto handle = plan();
  gpu.on_execute = [] { throw InputError("nothing was launched"); };
  EXPECT_EQ(run(*handle, 0), kByCufft);
  gpu.on_execute = [] { throw DeviceError("the second launch failed"); };
  EXPECT_EQ(run(*handle, 0), CUFFT_EXEC_FAILED);
  EXPECT_EQ(run(*handle, 0), kByCufft);
}

}  // namespace
}  // namespace fftune::detail::preload
