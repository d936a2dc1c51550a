#include "fft/strategies/split/split.hpp"

#include <algorithm>
#include <ranges>

#include "device/bytes.hpp"

namespace fftune::detail {
namespace {

Problem member_of(Problem problem) {
  problem.batch = 1;
  return problem;
}

Problem row_pass_of(const Problem& problem) {
  Problem rows = member_of(problem);
  rows.axes = axes_of(problem);
  rows.axes.erase(rows.axes.begin());
  return rows;
}

Problem column_pass_of(const Problem& problem) {
  const bool comes_first = is_halved(problem, Side::input);
  Problem columns =
      member_of(within_side(problem, comes_first ? Side::input : Side::output, {axes_of(problem).front()}));
  columns.inplace = problem.inplace || !comes_first;
  return columns;
}

std::size_t packed_bytes(const View& view) { return aligned_size(view.packed_at(nullptr, {}).span_bytes()); }

}  // namespace

Split::Split(const Problem& problem, bool is_swapped)
    : problem_(problem),
      is_swapped_(is_swapped && can_swap(problem)),
      passes_{row_pass_of(problem), column_pass_of(problem)},
      column_dim_(axes_of(problem)[1] + 1),
      halved_dim_(halved_dim(problem)),
      whole_(view_of(member_of(problem), Side::output, nullptr, problem.out)) {
  if (column_pass() == 0) std::swap(passes_[0], passes_[1]);
  if (is_halved(problem, Side::input)) {
    // Each complex number takes the places of two real ones.
    View::Extent& halved = whole_.extents[halved_dim_];
    whole_.extents.back() = {0, 2, halved.stride};
    halved = {0, problem.shape[halved_dim_ - 1] / 2 + 1, 2 * halved.stride};
  }
  // Both passes go through slabs, as those of data on the host do, even if the output is on the device.
  passes_[1].in = passes_[1].out = problem.out == Location::device ? problem.in : problem.out;
  for (Problem& pass : passes_) pass = canonical(pass);
}

std::int64_t Split::columns() const { return whole_.extents[column_dim_].end; }

std::array<View, 3> Split::pieces(const View& whole, std::int64_t resident) const {
  const View rest = whole.slice(column_dim_, resident, columns());
  const std::int64_t end = whole_.extents[halved_dim_].end;
  const std::int64_t fitting = is_halved(problem_, Side::input) && !problem_.inplace ? end - 1 : end;
  return {whole.slice(column_dim_, 0, resident), rest.slice(halved_dim_, fitting, end),
          rest.slice(halved_dim_, 0, fitting)};
}

std::size_t Split::device_bytes(std::int64_t resident) const {
  const auto [kept, spilt, waiting] = pieces(whole_, resident);
  return packed_bytes(kept) + packed_bytes(spilt);
}

std::int64_t Split::resident_within(std::size_t room) const {
  if (problem_.out == Location::device) return 0;
  if (device_bytes(columns()) <= room) return columns();
  const auto counts = std::views::iota(std::int64_t{1}, columns());
  return std::ranges::partition_point(counts,
                                      [&](std::int64_t count) { return device_bytes(count) <= room; }) -
         counts.begin();
}

// With less, too little could stay to make up for narrower tiles.
bool Split::keeps_columns(std::size_t budget) const {
  return problem_.out != Location::device && budget >= device_bytes(columns()) / 16;
}

std::size_t Split::budget_for_passes(std::size_t budget) const {
  if (!keeps_columns(budget)) return budget - std::min(budget, device_bytes(0));
  const std::size_t all = device_bytes(columns());
  // A single round trip is worth narrow tiles.
  return budget > all + budget / 8 ? (budget - all) / 2 : budget / 4;
}

Views Split::middle(void* out, Location out_at, void* device, std::int64_t resident) const {
  const auto [kept, spilt, waiting] = pieces(whole_.at(out, out_at), resident);
  Views views{kept.packed_at(device, Location::device),
              spilt.packed_at(advanced(device, packed_bytes(kept)), Location::device), waiting};
  std::erase_if(views, [](const View& view) { return view.span_bytes() == 0; });
  return views;
}

Recipe Split::recipe(const std::array<Recipe, 2>& passes, std::int64_t resident) const {
  Recipe whole;
  whole.set("strategy", "split").set("resident", resident);
  if (is_swapped_) whole.set("first", "columns");
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    whole = with_part(whole, prefix(pass), passes[pass]);
  }
  return whole;
}

Recipe Split::pass_recipe(const Recipe& whole, std::size_t pass) const {
  return part_in(whole, prefix(pass));
}

}  // namespace fftune::detail
