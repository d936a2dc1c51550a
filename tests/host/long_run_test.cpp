// A process that keeps meeting new problems.

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "fftune/host.hpp"
#include "runtime/journal.hpp"

namespace fftune {
namespace {

void plan_shape(int number, Mode mode) {
  Options options;
  options.cache = ":memory:";
  options.mode = mode;
  const std::string shape = std::to_string(2 + number % 61) + " batch=" + std::to_string(1 + number / 61);
  const HostPlan plan(Problem::parse((number % 2 == 0 ? "r2c " : "f64 ") + shape), options);
}

TEST(LongRun, ShapesThatAreGoneLeaveNothingBehind) {
  constexpr int kShapes = 1536;
  int number = 0;
  const auto bytes_after_more = [&] {
    for (int i = 0; i < kShapes; ++i) {
      plan_shape(number++, i % 2 == 0 ? Mode::adaptive : Mode::cache_only);
      if (i % 128 == 127) detail::process_journal().flush();
    }
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
  };
  const double before = bytes_after_more();
  if (before == 0) GTEST_SKIP() << "the allocator keeps no count";
  EXPECT_LT((bytes_after_more() - before) / kShapes, 50);
}

TEST(LongRun, AChildPlansAlthoughAnotherThreadWasPlanningAtTheFork) {
  if (!std::string_view(FFTUNE_SANITIZE).empty())
    GTEST_SKIP() << "the sanitizers' own locks do not survive a fork";
  plan_shape(0, Mode::cache_only);
  std::atomic<bool> is_done{false};
  std::thread planner([&] {
    for (int number = 0; !is_done; ++number) plan_shape(number % 100, Mode::cache_only);
  });
  int status = 0;
  for (int i = 0; i < 100 && status == 0; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      plan_shape(i, Mode::cache_only);
      _exit(0);
    }
    waitpid(child, &status, 0);
  }
  is_done = true;
  planner.join();
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace fftune
