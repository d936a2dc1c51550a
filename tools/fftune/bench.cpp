#include "bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "expression_flags.hpp"
#include "fftune/error.hpp"
#include "graph/members.hpp"
#include "host/measure.hpp"
#include "problem_words.hpp"
#include "results.hpp"
#include "runtime/config/environment.hpp"
#include "runtime/tuner.hpp"
#include "session.hpp"

namespace fftune::cli {
namespace {

using detail::ContenderResult;
using detail::Measurement;

Measurement measure_anywhere(const Description& problem, const Options& options,
                             const std::vector<detail::Contender>& contenders) {
  if (options.device != kHostDevice) return detail::measure(problem, options, contenders);
  return detail::host::measure(problem, options);
}

double per_second(double amount, double time_ms) { return amount / time_ms / 1e6; }
double gflops(const Description& problem, double time_ms) {
  return per_second(detail::flops_of(problem), time_ms);
}
double gigabytes(const Description& problem, double time_ms) {
  return per_second(static_cast<double>(detail::bytes_moved(problem)), time_ms);
}

/// A wrong result has no time worth comparing with.
double time_of(const ContenderResult& contender) { return contender.fault ? 0 : contender.time_ms; }

const char* status_word(Trial::Status status) {
  constexpr const char* kWords[] = {"timed", "verified", "over budget", "failed", "wrong", "faulted"};
  return kWords[static_cast<int>(status)];
}

bool has_time(const Trial& trial) {
  return trial.status == Trial::Status::timed || trial.status == Trial::Status::verified;
}

std::vector<Trial> fastest_first(std::vector<Trial> trials) {
  std::ranges::stable_sort(trials, {},
                           [](const Trial& trial) { return has_time(trial) ? trial.time_ms : INFINITY; });
  return trials;
}

JsonObject trial_record(const Description& problem, const Trial& trial) {
  const double time_ms = has_time(trial) ? trial.time_ms : NAN;
  return JsonObject()
      .add("recipe", trial.recipe.text())
      .add("status", status_word(trial.status))
      .add("time_ms", time_ms)
      .add("gflops", gflops(problem, time_ms))
      .add("gb_per_s", gigabytes(problem, time_ms))
      .add("workspace_bytes", trial.workspace_bytes)
      .add("reason", trial.reason);
}

JsonObject bench_record(const Description& problem, const Measurement& found, bool with_sweep) {
  TuneResult result = found.result;
  result.time_ms = found.time_ms;
  result.baseline_ms = found.baseline_ms;
  JsonObject record = record_of(result);
  record.add("patient_ms", if_measured(found.patient_ms));
  record.add("floor_ms", found.floor_ms).add("error", found.error).add("fault", found.fault);
  record.add("gflops", gflops(problem, found.time_ms)).add("gb_per_s", gigabytes(problem, found.time_ms));
  for (const ContenderResult& contender : found.contenders) {
    const std::string name = detail::lower_case(contender.name);
    record.add(name + "_ms", if_measured(time_of(contender)))
        .add(name + "_error", contender.time_ms > 0 ? contender.error : NAN)
        .add(name + "_fault", contender.fault);
  }
  return with_sweep ? record.add("sweep", sweep_records(problem, result.sweep)) : record;
}

void print_measurement(const Description& problem, const Measurement& found) {
  const auto versus = [&](double time_ms) {
    return time_ms > 0
               ? fmt::format("{}, a gain of {}", format_ms(time_ms), gain_text(time_ms, found.time_ms))
               : "-";
  };
  print_heading(found.result);
  print_field("time", fmt::format("{}, {:.1f} GFLOP/s, {:.1f} GB/s", format_ms(found.time_ms),
                                  gflops(problem, found.time_ms), gigabytes(problem, found.time_ms)));
  print_field("baseline", versus(found.baseline_ms));
  if (found.patient_ms > 0) print_field("patient", versus(found.patient_ms));
  for (const ContenderResult& contender : found.contenders) {
    print_field(contender.name, contender.fault.value_or(versus(contender.time_ms)));
  }
  print_field("floor", fmt::format("{}; the plan takes {} that", format_ms(found.floor_ms),
                                   gain_text(found.time_ms, found.floor_ms)));
  print_field("workspace", format_bytes(found.result.workspace_bytes));
  print_field("error", fmt::format("{:.2g}", found.error));
}

/// A line for each problem of a list as soon as it is known, and geometric means at the end.
class ListReport {
 public:
  ListReport(const std::vector<ListLine>& lines, const std::vector<detail::Contender>& contenders)
      : titles_{"x floor", "gain"} {
    for (const ListLine& line : lines) width_ = std::max(width_, line.problem.text().size());
    for (const detail::Contender& contender : contenders) titles_.push_back("vs " + contender.name);
    means_.resize(titles_.size());
  }

  void print_titles() const {
    print_row("problem", "time", titles_, fmt::format("{:>7}  {:>9}  recipe", "error", "workspace"));
  }

  void print(const Measurement& found) {
    std::vector<std::pair<double, double>> ratios{{found.time_ms, found.floor_ms},
                                                  {found.baseline_ms, found.time_ms}};
    for (const ContenderResult& contender : found.contenders)
      ratios.emplace_back(time_of(contender), found.time_ms);
    std::vector<std::string> cells;
    for (const auto& [over, under] : ratios) {
      if (over > 0 && !found.fault) means_[cells.size()].add(over / under);
      cells.push_back(gain_text(over, under));
    }
    print_row(found.result.problem, format_ms(found.time_ms), cells,
              fmt::format("{:>7.1e}  {:>9}  {}", found.error, format_bytes(found.result.workspace_bytes),
                          found.result.recipe.text()));
  }

  void print_means() const {
    std::vector<std::string> cells;
    std::vector<std::string> counts;
    for (const Mean& mean : means_) {
      cells.push_back(mean.count > 0 ? gain_text(std::exp(mean.log_sum / mean.count), 1) : "-");
      counts.push_back(std::to_string(mean.count));
    }
    print_row(kMeanTitle, "", cells, "");
    print_row("of problems", "", counts, "");
  }

 private:
  static constexpr std::string_view kMeanTitle = "geometric mean";

  struct Mean {
    double log_sum = 0;
    int count = 0;

    void add(double ratio) {
      log_sum += std::log(ratio);
      ++count;
    }
  };

  void print_row(std::string_view problem, std::string_view time, const std::vector<std::string>& cells,
                 const std::string& rest) const {
    std::string line = fmt::format("{:<{}}  {:>8}", problem, width_, time);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      line += fmt::format("  {:>{}}", cells[i], std::max<std::size_t>(titles_[i].size(), 6));
    }
    print_line(rest.empty() ? line : line + "  " + rest);
  }

  std::size_t width_ = kMeanTitle.size();
  std::vector<std::string> titles_;
  std::vector<Mean> means_;
};

int bench_problems(const CommandLine& arguments, const std::vector<detail::Contender>& contenders) {
  const std::vector<ListLine> lines = list_from(arguments).lines;
  Options options = detail::with_sweeps(options_from(arguments));
  const bool sweeps = arguments.has("sweep");
  if (sweeps && !options.mode) options.mode = Mode::retune;
  const bool lists = arguments.has("file") && !arguments.json();
  ListReport list(lines, contenders);
  if (lists) list.print_titles();
  const int status =
      for_each_problem(arguments, lines, options, [&](const Description& problem, const Options& its) {
        const Measurement found = measure_anywhere(problem, its, contenders);
        if (arguments.json()) {
          bench_record(problem, found, sweeps).print();
        } else {
          lists ? list.print(found) : print_measurement(problem, found);
          if (sweeps) print_sweep(problem, found.result.sweep);
        }
        if (found.fault) throw Error("the result is wrong: " + *found.fault);
      });
  if (lists) list.print_means();
  return status;
}

}  // namespace

std::vector<JsonObject> sweep_records(const Description& problem, const std::vector<Trial>& trials) {
  std::vector<JsonObject> records;
  for (const Trial& trial : fastest_first(trials)) records.push_back(trial_record(problem, trial));
  return records;
}

void print_sweep(const Description& problem, const std::vector<Trial>& trials) {
  constexpr auto kRight = TextTable::Align::right;
  TextTable table({{"time", kRight},
                   {"GFLOP/s", kRight},
                   {"GB/s", kRight},
                   {"workspace", kRight},
                   {"recipe"},
                   {"status"}});
  for (const Trial& trial : fastest_first(trials)) {
    const auto rate = [&](double value) { return has_time(trial) ? fmt::format("{:.1f}", value) : "-"; };
    table.add_row({time_text(has_time(trial) ? trial.time_ms : 0), rate(gflops(problem, trial.time_ms)),
                   rate(gigabytes(problem, trial.time_ms)), format_bytes(trial.workspace_bytes),
                   trial.recipe.text(),
                   status_word(trial.status) + (trial.reason.empty() ? "" : ": " + trial.reason)});
  }
  table.print();
}

Command bench_command(std::vector<detail::Contender> contenders) {
  return {.name = "bench",
          .summary = "Time the tuned plan beside plain cuFFT and a copy, and check its result",
          .operands = {"PROBLEM", "Words such as: r2c f64 1024x1024 batch=16", 0, Operands::kAny},
          .flags = with_tuning_flags(
              with_expression_flags({{"file", "LIST", "A file with a problem on each line, or - for stdin"},
                                     {"sweep", "", "Tune again, and show every candidate"}})),
          .footer = kProblemWords,
          .run = [contenders = std::move(contenders)](const CommandLine& arguments) {
            return bench_problems(arguments, contenders);
          }};
}

}  // namespace fftune::cli
