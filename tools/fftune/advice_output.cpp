#include "advice_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "graph/layout.hpp"
#include "problem/text.hpp"
#include "results.hpp"

namespace fftune::cli {
namespace {

using advisor::Advice;

std::string shape_text(const Advice& row) { return fmt::format("{}", fmt::join(row.problem.shape, "x")); }

bool swaps_axes(const Advice& row) { return !std::ranges::is_sorted(row.axis_order); }

std::string variant_text(const Problem& problem) {
  const bool says_inverse = problem.kind == Kind::c2c && detail::is_inverse(problem);
  return fmt::format("{} {}{}{}{}", detail::word_for(problem.kind), detail::word_for(problem.precision),
                     says_inverse ? " inverse" : "", problem.inplace ? " inplace" : "",
                     problem.overwrite ? " overwrite" : "");
}

std::string remarks_on(const Advice& row) {
  std::vector<std::string> remarks;
  if (row.original) remarks.emplace_back("original");
  if (swaps_axes(row)) remarks.push_back(fmt::format("axes in the order {}", fmt::join(row.axis_order, ",")));
  if (!row.failure.empty()) remarks.push_back("failed: " + row.failure);
  return fmt::format("{}", fmt::join(remarks, "; "));
}

std::string factor_text(double factor) { return factor > 0 ? fmt::format("{:.2f}x", factor) : "-"; }

std::vector<std::string> advice_cells(const Advice& row, bool is_timed) {
  const std::string about = row.estimated ? "~" : "";
  std::vector<std::string> cells = {shape_text(row),
                                    variant_text(row.problem),
                                    std::to_string(row.problem.batch),
                                    row.max_batch ? about + std::to_string(*row.max_batch) : "-",
                                    fmt::format("{:+.1f}%", row.change),
                                    format_bytes(row.data_bytes),
                                    row.failure.empty() ? about + format_bytes(row.workspace_bytes) : "-"};
  if (is_timed) {
    cells.insert(cells.end(),
                 {time_text(row.plan_ms), time_text(row.transform_ms), time_text(row.batch_ms),
                  row.gflops > 0 ? fmt::format("{:.1f}", row.gflops) : "-", factor_text(row.gain)});
  } else {
    cells.insert(cells.end(), {std::to_string(row.passes), factor_text(row.predicted_gain)});
  }
  cells.push_back(remarks_on(row));
  return cells;
}

std::string verdict_on(const Advice& best, bool is_timed) {
  if (!best.failure.empty()) return "No candidate can run.";
  if (best.original) {
    return fmt::format("Keep {}: no other candidate is {}faster.", best.problem.text(),
                       is_timed ? "" : "predicted to be ");
  }
  const double gain = is_timed ? best.gain : best.predicted_gain;
  if (gain <= 0) return fmt::format("Use {}.", best.problem.text());
  return fmt::format("Use {}: {}{:.2f} times as fast as the original.", best.problem.text(),
                     is_timed ? "" : "predicted to be ", gain);
}

}  // namespace

void print_advice_records(const std::vector<Advice>& rows) {
  for (const Advice& row : rows) {
    JsonObject()
        .add("problem", row.problem.text())
        .add("shape", row.problem.shape)
        .add("variant", variant_text(row.problem))
        .add("batch", row.problem.batch)
        .add("max_batch", row.max_batch)
        .add("original", row.original)
        .add("change_percent", row.change)
        .add("axis_order", std::vector<std::int64_t>(row.axis_order.begin(), row.axis_order.end()))
        .add("data_bytes", row.data_bytes)
        .add("workspace_bytes", row.failure.empty() ? std::optional(row.workspace_bytes) : std::nullopt)
        .add("estimated", row.estimated)
        .add("passes", row.passes)
        .add("predicted_gain", row.predicted_gain)
        .add("plan_ms", if_measured(row.plan_ms))
        .add("transform_ms", if_measured(row.transform_ms))
        .add("batch_ms", if_measured(row.batch_ms))
        .add("gflops", if_measured(row.gflops))
        .add("gain", if_measured(row.gain))
        .add("cached", row.cached)
        .add("failure", row.failure.empty() ? std::nullopt : std::optional(row.failure))
        .print();
  }
}

void print_advice_table(const std::vector<Advice>& rows, bool is_timed) {
  std::vector<TextTable::Column> columns = {{"shape"}, {"variant"}};
  const auto add_figures = [&](std::initializer_list<const char*> titles) {
    for (const char* title : titles) columns.push_back({title, TextTable::Align::right});
  };
  add_figures({"batch", "max batch", "change", "data", "workspace"});
  if (is_timed) {
    add_figures({"plan", "per FFT", "per batch", "GFLOP/s", "gain"});
  } else {
    add_figures({"passes", "predicted gain"});
  }
  columns.push_back({""});
  TextTable table(columns);
  for (const Advice& row : rows) table.add_row(advice_cells(row, is_timed));
  table.print();
  print_line("");
  print_line(verdict_on(rows.front(), is_timed));
}

std::vector<std::string> caveats_of(const std::vector<Advice>& rows) {
  std::vector<std::string> caveats;
  if (std::ranges::any_of(rows, [](const Advice& row) { return row.change != 0; })) {
    caveats.emplace_back("Padding or cropping changes the transform: its bins lie at other frequencies.");
  }
  if (rows.front().estimated) {
    caveats.emplace_back(rows.front().max_batch
                             ? "Without a GPU, the workspace and the largest batch are estimates."
                             : "Without a GPU, the workspace is an estimate. Give --memory in bytes, such as "
                               "8GiB, for the largest batch.");
  }
  return caveats;
}

}  // namespace fftune::cli
