#include "fft/kernels/lower/pass.hpp"

#include <algorithm>
#include <climits>
#include <ranges>
#include <span>
#include <utility>

#include "fft/kernels/lower/text.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {
namespace {

Increments repeated(const Increments& steps, std::int64_t count) {
  return {steps.address * count,       steps.position * count, steps.twiddle_left * count,
          steps.twiddle_right * count, steps.origin * count,   steps.index * count};
}

bool continues(const Index& faster, const Index& slower) {
  return repeated(faster.in, faster.extent) == slower.in &&
         repeated(faster.out, faster.extent) == slower.out &&
         faster.spectrum * faster.extent == slower.spectrum && faster.dim == slower.dim &&
         faster.bin * faster.extent == slower.bin && !faster.is_piece && !slower.is_piece &&
         faster.twin_lines == 0 && slower.twin_lines == 0;
}

/// A broadcast input, whose step is 0, has no say.
std::int64_t least_step(const Index& index) {
  return index.in.address == 0 ? index.out.address : std::min(index.in.address, index.out.address);
}

bool is_faster(const Index& a, const Index& b) { return least_step(a) < least_step(b); }

}  // namespace

Index every(const Index& index, std::int64_t count, std::int64_t extent) {
  return {extent,    repeated(index.in, count), repeated(index.out, count), index.spectrum * count,
          index.dim, index.bin * count};
}

bool applies_user_spectrum(const Pass& pass) {
  return pass.spectrum.table == kernels::kUserSpectrum || pass.out.filter.table == kernels::kUserSpectrum;
}

int stored_bytes(const Pass& pass, bool output) {
  if (!(output ? pass.fusion.out : pass.fusion.in).converts)
    return static_cast<int>(detail::scalar_bytes(pass.precision));
  return static_cast<int>(bytes_of((output ? pass.pipeline->output() : pass.pipeline->input()).type.storage));
}

std::int64_t member_count(const Pass& pass) {
  std::int64_t count = 1;
  for (const Index& index : pass.members) count *= index.extent;
  return count;
}

std::int64_t fft_length(const Pass& pass, std::size_t axis) {
  const bool paired = axis == 0 && is_real(pass.job);
  return pass.axes[axis].extent / (paired ? 2 : 1);
}

void sort_members(Pass& pass) {
  const Index batch = pass.members.front();
  std::vector<Index> sorted(pass.members.begin() + 1, pass.members.end());
  std::erase_if(sorted, [](const Index& index) { return index.extent == 1 && index.twin_lines == 0; });
  std::stable_sort(sorted.begin(), sorted.end(), is_faster);
  // A batch of one stays an index, so that one kernel serves every batch.
  const auto batch_place = static_cast<std::size_t>(
      batch.extent == 1 ? std::ssize(sorted)
                        : std::upper_bound(sorted.begin(), sorted.end(), batch, is_faster) - sorted.begin());
  sorted.insert(sorted.begin() + static_cast<std::ptrdiff_t>(batch_place), batch);
  pass.members = std::move(sorted);
  pass.batch_digit = static_cast<int>(batch_place);
}

void note_outer_members(Pass& pass) {
  for (const Index& index : pass.members | std::views::reverse) {
    // A reduction's members are not those of its input, and a kernel of joined passes has no epilogue.
    if (pass.term.extent > 1 || has_epilogue(pass) || index.twin_lines != 0 ||
        std::ranges::count(pass.axes, index.dim, &Index::dim) != 0)
      break;
    if (index.extent > 1) pass.outer.push_back(index);
  }
}

void sort_members_by_dim(Pass& pass) {
  std::erase_if(pass.members, [](const Index& index) {
    return index.extent == 1 && !index.sized_by && index.dim != detail::kBatchDim;
  });
  std::ranges::stable_sort(pass.members, {},
                           [](const Index& index) { return std::pair(-index.dim, least_step(index)); });
  pass.batch_digit = static_cast<int>(pass.members.size()) - 1;
}

void merge_members(Pass& pass) {
  const std::vector<Index> sorted = std::exchange(pass.members, {});
  const auto batch_place = static_cast<std::size_t>(pass.batch_digit);
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i > 0 && i != batch_place + 1 && continues(pass.members.back(), sorted[i])) {
      pass.members.back().extent *= sorted[i].extent;
    } else {
      pass.members.push_back(sorted[i]);
    }
    if (i == batch_place) pass.batch_digit = static_cast<int>(pass.members.size()) - 1;
  }
  require(pass.members.size() + (pass.term.extent > 1 ? 1 : 0) <= kernels::kMaxDigits,
          "the layout has too many separate axes");
}

void align_columns(Pass& pass) {
  Index& columns = pass.members.front();
  if (pass.batch_digit == 0 || is_for_any_size(pass) || has_epilogue(pass) || columns.twin_lines != 0 ||
      columns.is_piece || columns.out.address != 1 || pass.out.element != kernels::Element::complex ||
      pass.fusion.out.folded)
    return;
  std::int64_t steps = 64 / static_cast<std::int64_t>(detail::scalar_bytes(pass.precision));
  for (const Index& index : pass.axes) steps |= index.out.address;
  for (const Index& index : std::span(pass.members).subspan(1))
    steps |= index.extent > 1 ? index.out.address : 0;
  const auto padded = [&](std::int64_t unit) { return kernels::ceil_div(columns.extent, unit) * unit; };
  std::int64_t unit = steps & -steps;
  while (padded(unit) - columns.extent > columns.extent / 16) unit /= 2;
  if (padded(unit) == columns.extent || columns.extent > INT_MAX) return;
  // Slices must be whole rows.
  std::int64_t rows = member_count(pass) / columns.extent;
  const auto cuts_rows = [&](const Index& index) { return (rows /= index.extent) == 0; };
  pass.outer.erase(std::ranges::find_if(pass.outer, cuts_rows), pass.outer.end());
  pass.existing = static_cast<int>(std::exchange(columns.extent, padded(unit)));
}

}  // namespace fftune::passes
