#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "advice_output.hpp"
#include "advisor/ask.hpp"
#include "advisor/tuned_timer.hpp"
#include "device/cuda.hpp"
#include "fftune/host.hpp"
#include "host/measure.hpp"
#include "host/tunable.hpp"
#include "output.hpp"
#include "problem/text.hpp"
#include "session.hpp"
#include "subcommands.hpp"
#include "terminal.hpp"

namespace fftune::cli {
namespace {

using advisor::Advice;
using advisor::Choice;
using advisor::Request;
using detail::advisor::Question;

/// It lives here and not in the advisor's library, which must not link FFTW.
class HostTimer final : public detail::advisor::TunedTimer<HostPlan> {
 public:
  using TunedTimer::TunedTimer;

  detail::advisor::Library library() const override { return detail::advisor::Library::fftw; }
  Key key(const Problem& problem) override { return detail::host::HostTunable(problem).key(); }

 private:
  double batch_ms(HostPlan& plan) override { return detail::host::time_ms(plan); }
};

std::optional<Choice> choice_from(const CommandLine& arguments, std::string_view flag) {
  const auto word = arguments.text(flag);
  if (!word) return std::nullopt;
  if (word == "yes") return Choice::yes;
  if (word == "no") return Choice::no;
  if (word == "either") return Choice::either;
  throw InputError(fmt::format("--{} takes yes, no or either, not '{}'", flag, *word));
}

advisor::Engine engine_from(const CommandLine& arguments) {
  const std::string word = arguments.text("engine").value_or("fftune");
  if (word == "fftune") return advisor::Engine::fftune;
  if (word == "cufft") return advisor::Engine::cufft;
  throw InputError(fmt::format("--engine takes fftune or cufft, not '{}'", word));
}

double max_change_from(const CommandLine& arguments) {
  std::string text = *arguments.text("max-change");
  if (text.ends_with('%')) text.pop_back();
  return *CommandLine({{"max-change", text}}, {}).number("max-change", 0);
}

int saturated(std::int64_t value) {
  return static_cast<int>(std::min<std::int64_t>(value, std::numeric_limits<int>::max()));
}

Request request_from(const CommandLine& arguments) {
  Request request;
  refuse_pipeline_words(detail::outline(detail::parse_draft(arguments.words())), "the advisor takes none");
  request.problem = Problem::parse(arguments.words());
  request.engine = engine_from(arguments);
  request.batched = choice_from(arguments, "batched");
  request.single_precision = choice_from(arguments, "single");
  request.forward = choice_from(arguments, "forward");
  request.inplace = choice_from(arguments, "inplace");
  request.real = choice_from(arguments, "real");
  request.count = saturated(arguments.integer("count", 1).value_or(request.count));
  if (arguments.has("max-change")) request.max_change = max_change_from(arguments);
  request.crop = arguments.has("crop");
  request.square = arguments.has("square");
  request.transpose = arguments.has("transpose");
  for (const std::int64_t axis : arguments.integers("fixed-axes", 0))
    request.fixed_axes.push_back(saturated(axis));
  return request;
}

std::vector<Advice> answer(Question question, const Request& request, const CommandLine& arguments) {
  const bool is_for_cufft = request.engine == advisor::Engine::cufft;
  if (!arguments.has("device") && detail::gpu_count() == 0) {
    if (question == Question::recommend) {
      return detail::advisor::ask_gpu(question, request, options_from(arguments, kCurrentDevice));
    }
    if (is_for_cufft) throw DeviceError("timing cuFFT needs a GPU, and none is usable; recommend needs none");
  }
  const Options options = options_from(arguments);
  const auto show_timing = [](const Problem& problem) { show_status("timing " + problem.text()); };
  if (options.device != kHostDevice) return detail::advisor::ask_gpu(question, request, options, show_timing);
  if (is_for_cufft) throw InputError("--engine cufft is for a GPU, not for --device host");
  HostTimer timer(options);
  return detail::advisor::ask(question, request, options, timer, show_timing);
}

int give_advice(Question question, const CommandLine& arguments) {
  const Request request = request_from(arguments);
  const std::vector<Advice> rows = answer(question, request, arguments);
  clear_status();
  std::vector<std::string> caveats = caveats_of(rows);
  const auto has_given_shape = [&](const Advice& row) { return row.problem.shape == request.problem.shape; };
  if (question != Question::benchmark && std::ranges::all_of(rows, has_given_shape) &&
      std::ssize(rows) <= request.count) {
    caveats.push_back(
        fmt::format("No other smooth size meets the limits (--max-change is {}%).", request.max_change));
  }
  if (request.batched == Choice::either && request.problem.batch == 1) {
    caveats.emplace_back("No batched variant is shown: that needs batch=N in the problem.");
  }
  if (arguments.json()) {
    print_advice_records(rows);
  } else {
    print_advice_table(rows, question != Question::recommend);
  }
  for (const std::string& caveat : caveats) (arguments.json() ? print_note : print_line)(caveat);
  return rows.front().failure.empty() ? kDone : kFailed;
}

std::vector<Flag> advice_flags(Question question) {
  const std::string choice = "yes|no|either";
  std::vector<Flag> flags = {
      {"engine", "fftune|cufft", "Advise for tuned plans (the default), or for your own calls of cuFFT"},
      {"batched", choice, "The problem's batch, or one transform at a time"},
      {"single", choice, "Single or double precision"},
      {"forward", choice, "Forward or inverse"},
      {"inplace", choice, "In place or out of place"},
      {"real", choice, "Real or complex data. Each of these five is as in PROBLEM by default"},
      {"memory", "LIMIT", "For data and workspace together (default: FFTUNE_MEMORY, 80% of what is free)"}};
  if (question != Question::benchmark) {
    flags.insert(flags.end(), {{"count", "N", "Rows to show besides the original (default: 10)"},
                               {"max-change", "PERCENT", "Of the number of elements (default: 25)"},
                               {"crop", "", "Shrink axes instead of padding them"},
                               {"square", "", "Make all transformed axes equal"},
                               {"transpose", "", "Let transformed axes swap places"},
                               {"fixed-axes", "N,...", "Axes that must not change"}});
  }
  if (question != Question::recommend) {
    flags.insert(
        flags.end(),
        {{"mode", "WORD", "retune ignores cached timings; off leaves the cache untouched"},
         {"time-limit", "SECONDS", "For the sweep of a leading size; the others get a fifth (default: 10)"}});
  }
  return flags;
}

Command question_command(Question question, std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .operands = {"PROBLEM", "Words such as: r2c 2273x2273 batch=6", 1, Operands::kAny},
          .flags = advice_flags(question),
          .run = [question](const CommandLine& arguments) { return give_advice(question, arguments); }};
}

}  // namespace

Command advise_command() {
  return {
      .name = "advise",
      .summary = "Say which nearby size or variant is faster",
      .subcommands = {
          question_command(Question::recommend, "recommend", "Rank nearby sizes by a model; needs no GPU"),
          question_command(Question::find, "find", "Time the most promising nearby sizes"),
          question_command(Question::benchmark, "benchmark", "Time the given size in each allowed variant")}};
}

}  // namespace fftune::cli
