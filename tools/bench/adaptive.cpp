// What the mode `adaptive` costs and gains, from an empty cache. Run it under `taskset` for fewer cores.
#include <cufftXt.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cache/shipped.hpp"
#include "device/cuda.hpp"
#include "device/timer.hpp"
#include "fft/bench/measure.hpp"
#include "fft/plan/core.hpp"
#include "fft/strategies/cufft/api.hpp"
#include "fft/tuning/tunable.hpp"
#include "fftune/plan.hpp"
#include "runtime/tuner.hpp"
#include "tune/rules.hpp"

namespace fftune::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUsage = R"(usage: fftune-bench-adaptive first LIST [ROUNDS]
       fftune-bench-adaptive loop LIST SECONDS [MORE_SECONDS EVERY]
       fftune-bench-adaptive shapes [COUNT [ROUNDS]]
       fftune-bench-adaptive caches LIST CACHE CACHE...

  first   the time to a first result in a new process: on cuFFT, under fftune exec, and from a Plan
  loop    the recipe in force after looping, beside that of a sweep of 10 s, which the usual cache may hold;
          every so-manyth problem loops on until MORE_SECONDS, unless its search ends first
  shapes  COUNT (500) shapes used once each, in the same three ways as first
  caches  the winners in each cache, timed in turn with those in the first

Times in new processes are the median of ROUNDS (3).
)";

class EmptyCache {
 public:
  EmptyCache() {
    if (mkdtemp(folder_.data()) == nullptr) throw Error("cannot make " + folder_);
  }
  ~EmptyCache() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }
  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;

  std::string file() const { return folder_ + "/cache.db"; }

 private:
  std::string folder_ = fs::temp_directory_path() / "fftune-bench-XXXXXX";
};

std::vector<Problem> read_list(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw InputError("cannot read " + path);
  std::vector<Problem> problems;
  for (std::string line; std::getline(file, line);) {
    line.resize(std::min(line.size(), line.find('#')));
    if (line.find_first_not_of(" \t") != std::string::npos)
      problems.push_back(canonical(Problem::parse(line)));
  }
  return problems;
}

/// As in recordings of many lengths, and images of many sizes.
std::vector<Problem> many_shapes(int count) {
  std::vector<Problem> problems;
  for (int i = 0; i < count; ++i) {
    problems.push_back(Problem::parse(i % 2 == 0 ? fmt::format("r2c {} batch=16", 4000 + 25 * i)
                                                 : fmt::format("{}x{}", 200 + i, 256 + 8 * (i % 32))));
  }
  return problems;
}

/// Only the transforms, packed and without scaling or a filter, so cuFFT has no more to do than a Plan.
void run_once_on_cufft(const Problem& problem, void* in, void* out) {
  const auto run = [&](Kind kind, void* from, void* to) {
    constexpr std::array kSingle{CUFFT_C2C, CUFFT_R2C, CUFFT_C2R};
    constexpr std::array kDouble{CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D};
    const std::size_t index = kind == Kind::c2c ? 0 : kind == Kind::r2c ? 1 : 2;
    std::vector<int> shape(problem.shape.begin(), problem.shape.end());
    cufftHandle plan = 0;
    check_cufft(cufftPlanMany(&plan, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0, nullptr, 1,
                              0, (problem.precision == Precision::f32 ? kSingle : kDouble).at(index),
                              static_cast<int>(problem.batch)),
                "cufftPlanMany");
    check_cufft(cufftXtExec(plan, from, to, kind == Kind::c2r ? CUFFT_INVERSE : CUFFT_FORWARD),
                "cufftXtExec");
    check(cudaStreamSynchronize(nullptr), "cuFFT");
    return plan;
  };
  std::vector<cufftHandle> plans{run(problem.kind, in, out)};
  if (convolves(problem)) plans.push_back(run(problem.kind == Kind::r2c ? Kind::c2r : Kind::c2c, out, in));
  for (const cufftHandle plan : plans) cufftDestroy(plan);
}

/// In a process of its own. Prints the milliseconds that it takes to plan, run and drop each problem in turn.
void use_once(const std::vector<Problem>& problems, bool by_plan) {
  std::size_t bytes = 0;
  // With room for a half spectrum, which a convolution on cuFFT leaves in its output.
  for (const Problem& problem : problems)
    bytes = std::max({bytes, 2 * problem.input_bytes(), 2 * problem.output_bytes()});
  const DeviceBuffer in(bytes);
  const DeviceBuffer out(bytes);
  check(cudaMemset(in.data(), 0, bytes), "cudaMemset");
  check(cudaDeviceSynchronize(), "cudaMemset");
  const double ms = wall_time_ms([&] {
    for (const Problem& problem : problems) {
      void* const target = problem.inplace ? in.data() : out.data();
      if (!by_plan) {
        run_once_on_cufft(problem, in.data(), target);
        continue;
      }
      Plan plan(problem);
      if (convolves(problem)) plan.set_filter(in.data());
      plan.execute(in.data(), target);
      check(cudaStreamSynchronize(nullptr), "the plan");
    }
  });
  fmt::print("{}\n", ms);
}

enum Way { kCufft, kPreload, kPlan };

double ms_in_new_process(Way way, const std::string& work) {
  const EmptyCache cache;
  const fs::path self = fs::read_symlink("/proc/self/exe");
  const std::string preload = fmt::format("'{}/fftune' exec --", self.parent_path().string());
  const std::string command =
      fmt::format("FFTUNE_MODE=adaptive FFTUNE_CACHE='{}' {} '{}' once {} {} 2>&1", cache.file(),
                  way == kPreload ? preload : "", self.string(), way == kPlan ? "plan" : "cufft", work);
  std::FILE* child = popen(command.c_str(), "r");
  if (child == nullptr) throw Error("cannot run " + command);
  std::array<char, 4096> text{};
  const std::string output(text.data(), std::fread(text.data(), 1, text.size(), child));
  if (pclose(child) != 0 || output.find_first_not_of("0123456789.\n") != std::string::npos)
    throw Error(command + ": " + output);
  return std::stod(output);
}

std::array<double, 3> ms_in_each_way(const std::string& work, int rounds) {
  // The driver keeps on disk what cuFFT has it compile. The preload asks for nothing more.
  for (const Way way : {kCufft, kPlan}) ms_in_new_process(way, work);
  std::array<std::vector<double>, 3> ms;
  for (int round = 0; round < rounds; ++round) {
    for (const Way way : {kCufft, kPreload, kPlan}) ms.at(way).push_back(ms_in_new_process(way, work));
  }
  return {median_of(ms[kCufft]), median_of(ms[kPreload]), median_of(ms[kPlan])};
}

void bench_first(const std::vector<Problem>& problems, int rounds) {
  fmt::print("{:>9} {:>9} {:>9}  problem (ms to a first result, and ms more than cuFFT)\n", "cuFFT",
             "preload", "Plan");
  std::array<double, 3> worst{};
  for (const Problem& problem : problems) {
    const auto [cufft, preload, plan] = ms_in_each_way("problem '" + problem.text() + "'", rounds);
    worst = {0, std::max(worst[kPreload], preload - cufft), std::max(worst[kPlan], plan - cufft)};
    fmt::print("{:9.1f} {:+9.1f} {:+9.1f}  {}\n", cufft, preload - cufft, plan - cufft, problem.text());
    std::fflush(stdout);
  }
  fmt::print("{:>9} {:+9.1f} {:+9.1f}\n", "worst", worst[kPreload], worst[kPlan]);
}

void bench_shapes(int count, int rounds) {
  const auto [cufft, preload, plan] = ms_in_each_way(fmt::format("shapes {}", count), rounds);
  fmt::print("{} shapes, once each: cuFFT {:.0f} ms; under the preload {:+.1f}%; as Plans {:+.1f}%\n", count,
             cufft, 100 * (preload / cufft - 1), 100 * (plan / cufft - 1));
}

/// A loop so far.
struct Looped {
  Recipe recipe;
  double seconds = 0;
  double calls = 0;
  double first_takeover_seconds = NAN;
  double longest_call_ms = 0;
};

template <class AnyPlan>
void set_any_filter(AnyPlan& plan, TrialArrays& arrays) {
  if (convolves(arrays.problem())) plan.set_filter(arrays.write_filter(), arrays.stream());
}

/// How it stood at each of the moments. It waits for the GPU after every few calls, as a program's steps do.
std::vector<Looped> loop(TrialArrays& arrays, const std::vector<double>& moments) {
  constexpr int kCallsInAStep = 16;
  const EmptyCache cache;
  Options options = on_a_gpu({});
  options.mode = Mode::adaptive;
  options.cache = cache.file();
  options.site_cache.emplace();
  const double start = steady_seconds();
  Plan plan(problem_of(arrays.problem()), options, arrays.stream());
  set_any_filter(plan, arrays);
  const Recipe first = plan.result().recipe;
  Looped now;
  const auto loop_until = [&](double seconds) {
    for (; now.seconds < seconds; now.calls += kCallsInAStep) {
      for (int call = 0; call < kCallsInAStep; ++call) {
        const ArrayPair pair = arrays.next();
        const double ms = wall_time_ms([&] { plan.execute(pair.in, pair.out, arrays.stream()); });
        now.longest_call_ms = std::max(now.longest_call_ms, ms);
      }
      check(cudaStreamSynchronize(arrays.stream()), "the loop");
      now.seconds = steady_seconds() - start;
      if (std::isnan(now.first_takeover_seconds) && plan.result().recipe != first)
        now.first_takeover_seconds = now.seconds;
    }
    now.recipe = plan.result().recipe;
    return now;
  };
  std::vector<Looped> stood{loop_until(moments.front())};
  if (moments.size() == 1) return stood;
  for (bool has_ended = false; !has_ended && now.seconds < moments.back();) {
    has_ended = reason_to_sweep(*tunable_for(arrays.problem(), options), options).empty();
    loop_until(std::min(now.seconds + 0.5, moments.back()));  // even if it has, for the last takeover
  }
  stood.push_back(now);
  return stood;
}

/// They are timed in turn.
std::vector<double> ms_of(const std::vector<Recipe>& recipes, TrialArrays& arrays) {
  const Options options = on_a_gpu({});
  const Description& problem = arrays.problem();
  std::vector<Contender::Run> runs;
  for (const Recipe& recipe : recipes) {
    const auto core = std::make_shared<PlanCore>(problem, planner_for(options).make(problem, recipe), options,
                                                 true, nullptr, PlanCore::Ready::for_aligned_whole_batches);
    set_any_filter(*core, arrays);
    runs.emplace_back([core, batch = problem.batch()](const void* in, void* out, cudaStream_t stream) {
      core->execute(in, out, batch, stream);
    });
  }
  return race_times_ms(arrays, runs);
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

void bench_loop(const std::vector<Problem>& problems, double seconds, double more_seconds, int every) {
  fmt::print("{:>7} {:>9} {:>9} {:>9} {:>6} {:>9} {:>9} {:>9}\n", "after s", "cuFFT us", "swept us",
             "looped us", "ratio", "first s", "pause ms", "work done");
  std::array<std::vector<double>, 2> ratios;
  std::array<std::vector<double>, 2> works;
  for (int index = 0; const Problem& problem : problems) {
    const Stream stream;
    TrialArrays arrays(problem, stream.get(), nullptr,
                       TrialArrays::copies_for(problem, limits_of(0).l2_bytes));
    std::vector<double> moments{seconds};
    if (every > 0 && index++ % every == 0) moments.push_back(more_seconds);
    // First, so that it finds no kernel compiled. Only the sweep may start from a shipped winner.
    auto shipped = std::exchange(cache::shipped_texts(), {});
    const std::vector<Looped> stood = loop(arrays, moments);
    cache::shipped_texts() = std::move(shipped);
    Options options;
    options.mode = Mode::tune;
    options.time_limit = 10;
    std::vector<Recipe> recipes{planner_for(on_a_gpu({})).plain({problem}),
                                Plan(problem, options).result().recipe};
    for (const Looped& looped : stood) recipes.push_back(looped.recipe);
    const std::vector<double> ms = ms_of(recipes, arrays);
    for (std::size_t i = 0; i < stood.size(); ++i) {
      const Looped& looped = stood[i];
      ratios.at(i).push_back(ms[2 + i] / ms[1]);
      works.at(i).push_back(looped.calls * ms[0] / (1e3 * looped.seconds));
      fmt::print("{:7.1f} {:9.1f} {:9.1f} {:9.1f} {:6.3f} {:9.2f} {:9.1f} {:9.2f}  {}\n", looped.seconds,
                 1e3 * ms[0], 1e3 * ms[1], 1e3 * ms[2 + i], ratios.at(i).back(),
                 looped.first_takeover_seconds, looped.longest_call_ms, works.at(i).back(), problem.text());
    }
    std::fflush(stdout);
  }
  for (std::size_t i = 0; i < ratios.size() && !ratios.at(i).empty(); ++i) {
    fmt::print(
        "after {} s, geometric means of {}: {:.3f} of the sweep's time; {:.2f} of cuFFT's calls made "
        "meanwhile\n",
        i == 0 ? seconds : more_seconds, ratios.at(i).size(), geometric_mean(ratios.at(i)),
        geometric_mean(works.at(i)));
  }
}

/// The winners of the problems in several caches, each as a multiple of the time of the first cache's.
void bench_caches(const std::vector<Problem>& problems, std::span<const std::string> caches) {
  std::vector<std::vector<double>> ratios(caches.size());
  for (const Problem& problem : problems) {
    std::vector<Recipe> recipes;
    for (const std::string& cache : caches) {
      Options options;
      options.mode = Mode::strict;
      options.cache = cache;
      const Plan plan(problem, options);
      recipes.push_back(plan.result().recipe);
    }
    const Stream stream;
    TrialArrays arrays(problem, stream.get(), nullptr,
                       TrialArrays::copies_for(problem, limits_of(0).l2_bytes));
    const std::vector<double> ms = ms_of(recipes, arrays);
    fmt::print("{:9.1f} us", 1e3 * ms[0]);
    for (std::size_t i = 1; i < ms.size(); ++i) fmt::print(" {:6.3f}", ratios[i].emplace_back(ms[i] / ms[0]));
    fmt::print("  {}\n", problem.text());
  }
  for (std::size_t i = 1; i < caches.size(); ++i)
    fmt::print("{}: {:.3f} in the geometric mean\n", caches[i], geometric_mean(ratios[i]));
}

bool run_bench(const std::vector<std::string>& words) {
  const auto number = [&](std::size_t index, double otherwise) {
    return index < words.size() ? std::stod(words[index]) : otherwise;
  };
  const auto count = [&](std::size_t index, int otherwise) {
    return static_cast<int>(number(index, otherwise));
  };
  const std::string what = words.empty() ? "" : words[0];
  if (what == "first" && words.size() >= 2) {
    bench_first(read_list(words[1]), count(2, 3));
  } else if (what == "loop" && words.size() >= 3) {
    bench_loop(read_list(words[1]), number(2, 0), number(3, 0), count(4, 0));
  } else if (what == "caches" && words.size() >= 4) {
    bench_caches(read_list(words[1]), std::span(words).subspan(2));
  } else if (what == "shapes") {
    bench_shapes(count(1, 500), count(2, 3));
  } else if (what == "once" && words.size() == 4) {
    use_once(words[2] == "shapes" ? many_shapes(count(3, 0)) : std::vector{Problem::parse(words[3])},
             words[1] == "plan");
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace fftune::detail

int main(int argc, char** argv) try {
  if (fftune::detail::run_bench({argv + 1, argv + argc})) return 0;
  std::fputs(fftune::detail::kUsage, stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
