#include "fft/kernels/lower/split_plane.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "fft/kernels/lower/text.hpp"

namespace fftune::passes {
namespace {

/// Takes the rows' window off an end that only the pass over the columns touches. Gives it, unless it leaves
/// the row as it is. The row then has as many `elements` as the window reaches.
std::optional<kernels::Window> take_row_window(End& end, std::int64_t& elements) {
  if (end.edge.windows == 0) return std::nullopt;
  const kernels::Window window = std::exchange(end.edge.window[0], std::exchange(end.edge.window[1], {}));
  end.edge.windows = 1;
  const auto& [first, last, start, step] = window.segment[0];
  if (first == 0 && last == elements && start == 0 && step == 1) return std::nullopt;
  elements = 1;
  for (const graph::Segment& one : std::span(window.segment, window.segments))
    elements = std::max<std::int64_t>(
        elements, one.start + std::max(one.step * one.first, one.step * (one.end - 1)) + 1);
  return window;
}

/// Has a pass over the first piece transform the rows too, which were among its members.
void add_rows(const LegTask& task, Job job, Pass& pass) {
  const auto member = std::ranges::find(pass.members, static_cast<int>(task.dims[0]), &Index::dim);
  Index& row = *pass.axes.insert(pass.axes.begin(), *member);
  pass.members.erase(member);
  row.extent = task.extents[task.dims[0]];
  pass.job = is_real(task.job) ? job : Job::fft;
  pass.in.axis_stride = row.in.address;
  pass.out.axis_stride = row.out.address;
}

void put_window(kernels::Window window, kernels::Port& port, kernels::Edge& edge) {
  window.stride = port.axis_stride;
  edge.window[edge.windows++] = window;
  port.fused = true;
}

}  // namespace

void append_split_plane(const Leg& leg, const LegTask& task, Schedule& schedule) {
  const bool convolves = task.job == Job::convolve || task.job == Job::real_convolve;
  const bool ends_with_rows = task.job == Job::real_inverse;
  LegTask columns = task;
  columns.job = convolves ? Job::convolve : Job::fft;
  columns.dims = {task.dims[1]};
  columns.ends_on_first_piece = ends_with_rows;
  std::int64_t& width = columns.extents[task.dims[0]];
  if (is_real(task.job)) width = width / 2 + 1;
  const std::optional<kernels::Window> window =
      convolves ? std::nullopt : take_row_window(ends_with_rows ? columns.source : columns.target, width);

  const std::size_t start = schedule.passes.size();
  append_leg({Leg::Kind::split, leg.pieces}, columns, schedule);
  Pass& first = schedule.passes[start];
  Pass& last = schedule.passes.back();
  if (!ends_with_rows) add_rows(task, Job::real_forward, first);
  if (ends_with_rows || convolves) add_rows(task, Job::real_inverse, last);
  if (window && ends_with_rows) put_window(*window, last.in, last.fusion.in);
  if (window && !ends_with_rows) put_window(*window, first.out, first.fusion.out);
}

void append_split_line(const Leg& leg, const LegTask& task, Schedule& schedule) {
  require(is_real(task.job), "a line has pieces only if it is real, and the first is even");
  Schedule apart;
  append_leg({Leg::Kind::split, leg.pieces}, task, apart);
  const Pass& first = apart.passes.front();
  const Pass& last = apart.passes.back();
  const Pass& pivot = apart.passes[task.job == Job::real_inverse ? 0 : 1];
  // In each of those, the other piece is the last member.
  const auto index_of = [&](const Pass& pass, int piece) {
    return (&pass == &pivot) == (piece == 1) ? pass.axes.front() : pass.members.back();
  };
  Pass pass = pivot;
  pass.job = task.job;
  pass.tables = TableSet(task.precision);
  std::tie(pass.source, pass.in, pass.fusion.in) = std::tie(first.source, first.in, first.fusion.in);
  std::tie(pass.target, pass.out, pass.fusion.out) = std::tie(last.target, last.out, last.fusion.out);
  pass.axes = {index_of(pivot, 0), index_of(pivot, 1)};
  pass.members.pop_back();
  for (const int piece : {0, 1}) {
    pass.axes[piece].extent = leg.pieces[piece];
    pass.axes[piece].in = index_of(first, piece).in;
    pass.axes[piece].out = index_of(last, piece).out;
  }
  for (std::size_t m = 0; m < pass.members.size(); ++m) {
    pass.members[m].in = first.members[m].in;
    pass.members[m].out = last.members[m].out;
  }
  schedule.passes.push_back(std::move(pass));
}

}  // namespace fftune::passes
