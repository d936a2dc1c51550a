// A HostPlan among the other things that a process does: forking, limits and exiting.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "device/system_file.hpp"
#include "fftune/host.hpp"
#include "support/reference.hpp"

namespace fftune {
namespace {

Options running(const char* strategy, std::int64_t threads) {
  Options options;
  options.cache = ":memory:";
  options.mode = Mode::off;
  options.strategy = {strategy};
  options.only["threads"] = {threads};
  return options;
}

bool gives_right_results(HostPlan& plan) {
  const test::Bytes input = test::random_input(plan.problem());
  test::Bytes output(plan.problem().output_bytes());
  plan.execute(input.data(), output.data());
  return test::relative_error(plan.problem(), output.data(), test::reference(plan.problem(), input.data())) <=
         test::allowed_error(plan.problem().precision);
}

/// Gives what `work` returns in a forked child, or minus the signal that ended it. A hang is ended by
/// SIGALRM.
int in_a_child(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    [&]() noexcept { _exit(work()); }();
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

class HostPlanAndFork : public testing::TestWithParam<const char*> {};

TEST_P(HostPlanAndFork, AChildRunsAndDestroysItsParentsPlansAndMakesItsOwn) {
  if (std::string_view(FFTUNE_SANITIZE) == "thread")
    GTEST_SKIP() << "ThreadSanitizer allows no threads after fork";
  for (const char* text : {"32x32 batch=16 norm=ortho", "r2c f64 32x32 batch=16"}) {
    const Problem problem = Problem::parse(text);
    std::optional<HostPlan> used(std::in_place, problem, running(GetParam(), 3));
    std::optional<HostPlan> only_destroyed(std::in_place, problem, running(GetParam(), 3));
    ASSERT_EQ(used->result().recipe.word("strategy"), GetParam());
    ASSERT_EQ(used->result().recipe["threads"], 3);
    ASSERT_TRUE(gives_right_results(*used) && gives_right_results(*only_destroyed));
    const auto descendant = [&] {
      only_destroyed.reset();
      HostPlan fresh(problem, running(GetParam(), 2));
      return gives_right_results(*used) && gives_right_results(fresh) ? 0 : 1;
    };
    EXPECT_EQ(in_a_child([&] {
                const int failures = descendant() + in_a_child(descendant);
                used.reset();
                return failures;
              }),
              0)
        << text;
    EXPECT_TRUE(gives_right_results(*used)) << text;
  }
}

INSTANTIATE_TEST_SUITE_P(Strategies, HostPlanAndFork, testing::Values("fftw", "tiles"));

constexpr int kRan = 0;
constexpr int kRefused = 1;

/// With `room` more bytes allowed than the process and the arrays take.
int run_under_limit(decltype(RLIMIT_AS) resource, std::size_t room, const Problem& problem,
                    const Options& options) {
  return in_a_child([&] {
    test::Bytes in(std::max(problem.input_bytes(), problem.output_bytes()));
    test::Bytes out(problem.output_bytes());
    const char* label = resource == RLIMIT_AS ? "VmSize" : "VmData";
    const rlim_t most = (*detail::system_number("/proc/self/status", label) << 10) + room;
    const rlimit limit{most, most};
    setrlimit(resource, &limit);
    try {
      HostPlan(problem, options).execute(in.data(), problem.inplace ? in.data() : out.data());
      return kRan;
    } catch (const OutOfMemory& error) {
      return error.needed() > error.available() ? kRefused : 2;
    }
  });
}

TEST(HostPlanUnderUlimit, RunsOrIsRefusedButNeverAborts) {
  if (!std::string_view(FFTUNE_SANITIZE).empty())
    GTEST_SKIP() << "sanitizers fail under such limits themselves";
  const std::tuple<const char*, const char*, int> cases[] = {
      {"500009", "fftw", 1},      {"f64 100003 batch=4", "fftw", 4}, {"600009 inplace", "fftw", 3},
      {"r2c 1594323", "fftw", 1}, {"c2r 4194304", "fftw", 1},        {"200003x3", "tiles", 3},
      {"256x256", "fftw", 4}};
  for (const auto& [text, strategy, threads] : cases) {
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
      std::size_t room = std::size_t{2} << 20;
      int outcome = kRefused;
      int tries = 0;
      for (; outcome == kRefused && room < std::size_t{1} << 30; room += room / 16, ++tries) {
        outcome = run_under_limit(resource, room, Problem::parse(text), running(strategy, threads));
      }
      EXPECT_EQ(outcome, kRan) << text << " with " << room << " bytes";
      EXPECT_GT(tries, 1) << text;
    }
  }
}

class HostPlanInANewProcess : public testing::Test {
 protected:
  // This style runs the program anew, so that no earlier test has touched FFTW or our statics.
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

void tune_and_run(const char* problem) {
  Options options;
  options.cache = ":memory:";
  options.time_limit = 0.05;
  HostPlan plan(Problem::parse(problem), options);
  std::fprintf(stderr, "%s is %s\n", problem, gives_right_results(plan) ? "right" : "wrong");
}

void use_plans_before_and_at_exit() {
  std::atexit([] { tune_and_run("24 batch=3"); });  // runs after the destructors of all later statics
  tune_and_run("20 batch=3");
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST_F(HostPlanInANewProcess, CanBeMadeAtExit) {
  EXPECT_EXIT(use_plans_before_and_at_exit(), testing::ExitedWithCode(0), "24 batch=3 is right");
}

}  // namespace
}  // namespace fftune
