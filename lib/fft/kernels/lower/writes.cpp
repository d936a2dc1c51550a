#include "fft/kernels/lower/writes.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "fft/kernels/device/fusion.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/members.hpp"
#include "graph/writes.hpp"

namespace fftune::passes {
namespace {

using detail::Combiner;
using detail::Description;
using detail::Write;
using detail::WriteForm;

/// The run of one write. A sum along a short axis comes before the atomic additions, and saves most of them.
MemberRun own_run(const Description& problem, std::size_t number) {
  const Write& write = problem.writes[number];
  const std::vector<std::int64_t> lengths = detail::lengths_of(problem.fft());
  const auto is_member = [&](int dim) { return !detail::is_transformed(problem.fft(), dim); };
  MemberRun run{write.run, static_cast<int>(lengths.size()) - 1};
  while (run.dim > 0 && (!is_member(run.dim) || lengths[run.dim] == 1)) --run.dim;
  if (scatters(problem, number) && problem.writes.size() > 1) return run;
  for (const int dim : dropped_dims(problem, write)) {
    if (is_member(dim) && lengths[dim] <= kMostTerms && lengths[dim] > run.length) run = {lengths[dim], dim};
  }
  return run;
}

std::vector<int> own_collapsed_dims(const Description& problem, std::size_t write) {
  if (form_of(problem, write) != WriteForm::reduces) return {};
  std::vector<int> dims = dropped_dims(problem, problem.writes[write]);
  std::erase_if(dims, [&](int dim) { return !detail::is_transformed(problem.fft(), dim); });
  return dims;
}

/// The innermost of several elements before the last transformed one, or else the batch.
int frames_dim(const Description& problem) {
  const std::vector<std::int64_t> elements = elements_of(problem, problem.write());
  int dim = detail::halved_dim(problem.fft()) - 1;
  while (dim > 0 && elements[dim] == 1) --dim;
  return dim;
}

/// Whether frames of the last axis, without gaps between them, go to each signal of the output.
bool frames_signals(const Description& problem) {
  const detail::Coordinates& place = problem.write().place;
  const std::vector<std::int64_t> elements = elements_of(problem, problem.write());
  const std::vector<std::int64_t>& shape = problem.output().shape;
  const int last = static_cast<int>(shape.size()) - 1;
  const int frames = frames_dim(problem);
  if (problem.writes.size() > 1 || frames == 0 || last != detail::halved_dim(problem.fft()) ||
      !dropped_dims(problem, problem.write()).empty())
    return false;
  for (int c = 0; c < last; ++c) {
    const auto holds_whole = [&](int d) { return place[c].is(d) && shape[c] == elements[d]; };
    const bool is_lone = place[c].is_constant() && shape[c] == 1;
    if (!is_lone && std::ranges::none_of(std::views::iota(0, last), holds_whole)) return false;
  }
  const detail::Coordinate& at = place.back();
  const std::int64_t hop = at.steps.at(frames);
  return at.steps.at(last) == 1 && hop >= 1 && hop <= elements[last] && elements[last] <= kMostTerms * hop;
}

/// Of the frames of a signal together.
std::int64_t positions_of(const Description& problem) {
  const std::vector<std::int64_t> elements = elements_of(problem, problem.write());
  return hop_of(problem) * (elements[frames_dim(problem)] - 1) + elements[detail::halved_dim(problem.fft())];
}

/// Whether the sums, and a tail of zeros that is no longer, are the signal's samples from its first on.
bool gives_samples_in_order(const Description& problem) {
  const detail::Coordinate& at = problem.write().place.back();
  const std::int64_t length = problem.output().shape.back();
  const std::int64_t end = overlap_shift(at) + positions_of(problem);
  const auto drops_none = [&](const detail::Segment& one) {
    return one.step == 1 && one.first + one.start == 0 && one.end + one.start == std::min(end, length);
  };
  return at.segments.size() <= 1 && std::ranges::all_of(at.segments, drops_none) && overlap_shift(at) <= 0 &&
         2 * end >= length;
}

/// Two atomic additions to a zero give the same in either order, but three need not.
bool has_two_sums_at_most(const detail::Coordinate& at) {
  const auto meet = [](const Samples& a, const Samples& b) { return b.first < a.end; };
  const std::vector<Samples> shared = shared_samples(at);
  return at.segments.size() <= kernels::kMaxSegments &&
         std::ranges::count(at.segments, 0, &detail::Segment::step) == 0 &&
         std::ranges::adjacent_find(shared, meet) == shared.end();
}

/// On average. Atomic additions have the problem's precision, where the unfused ones are all double.
bool scatters_few_terms(const Description& problem, std::size_t write) {
  const auto count = [](const std::vector<std::int64_t>& shape) {
    return std::reduce(shape.begin(), shape.end(), 1.0, std::multiplies{});
  };
  const double terms = count(elements_of(problem, problem.writes[write])) /
                       static_cast<double>(own_run(problem, write).length);
  return problem.precision() == Precision::f64 || terms <= kMostTerms * count(problem.output(write).shape);
}

}  // namespace

bool has_total(const Description& problem, std::size_t write) {
  return own_run(problem, write).length > 1 || !own_collapsed_dims(problem, write).empty();
}

std::size_t owner_of_total(const Description& problem, std::size_t write) {
  const Write& own = problem.writes[write];
  for (std::size_t k = 0; own.how == Combiner::max && k < problem.writes.size(); ++k) {
    const Write& other = problem.writes[k];
    if (other.how == Combiner::argmax && other.value == own.value && has_total(problem, k)) return k;
  }
  return write;
}

std::int64_t overlap_shift(const detail::Coordinate& at) {
  return at.offset + (at.segments.empty() ? 0 : at.segments.front().start);
}

bool scatters(const Description& problem, std::size_t write) {
  return form_of(problem, write) == WriteForm::scatters;
}

bool needs_zeros(const Description& problem, std::size_t write) {
  return scatters(problem, write) || (form_of(problem, write) == WriteForm::overlaps && !abuts(problem) &&
                                      !gives_samples_in_order(problem));
}

std::vector<Samples> shared_samples(const detail::Coordinate& at) {
  std::vector<Samples> reached;
  std::vector<Samples> shared;
  for (const auto& [first, end, start, step] : at.segments) {
    const Samples own =
        step > 0 ? Samples{start + first, start + end} : Samples{start - end + 1, start - first + 1};
    for (const Samples& other : reached) {
      const Samples both{std::max(own.first, other.first), std::min(own.end, other.end)};
      if (both.first < both.end) shared.push_back(both);
    }
    reached.push_back(own);
  }
  std::ranges::sort(shared, {}, &Samples::first);
  return shared;
}

std::int64_t hops_to_give(const Description& problem) {
  std::int64_t positions = positions_of(problem);
  if (!needs_zeros(problem, 0))
    positions =
        std::max(positions, problem.output().shape.back() - overlap_shift(problem.write().place.back()));
  return kernels::ceil_div(positions, hop_of(problem));
}

bool abuts(const Description& problem) {
  const Write& write = problem.write();
  if (problem.writes.size() > 1 || form_of(problem, 0) != WriteForm::overlaps || write.after ||
      problem.output().type.complex == is_real_output(problem) || !dropped_dims(problem, write).empty())
    return false;
  const std::vector<std::int64_t> elements = elements_of(problem, write);
  const auto fills = [&](const detail::Coordinate& at, std::int64_t length) {
    std::multimap<std::int64_t, std::int64_t> counts;
    for (std::size_t d = 0; d < elements.size(); ++d) {
      if (at.steps.at(d) != 0) counts.emplace(at.steps.at(d), elements[d]);
    }
    std::int64_t span = 1;
    for (const auto& [step, count] : counts) {
      if (step != std::exchange(span, step * count)) return false;
    }
    const auto is_whole = [&](const detail::Segment& one) {
      return one.first == 0 && one.end == length && one.start == 0 && one.step == 1;
    };
    return at.offset == 0 && span >= length && std::ranges::all_of(at.segments, is_whole);
  };
  return std::ranges::equal(write.place, problem.output().shape, fills);
}

std::vector<std::int64_t> abutting_strides(const Description& problem) {
  std::vector<std::int64_t> strides(problem.fft().shape.size() + 1);
  for (std::size_t c = 0; c < problem.write().place.size(); ++c) {
    for (std::size_t d = 0; d < strides.size(); ++d)
      strides[d] += problem.write().place[c].steps.at(d) * problem.output().strides[c];
  }
  return strides;
}

bool emits(const Description& problem) {
  const Write& write = problem.write();
  if (abuts(problem)) return false;
  return problem.writes.size() > 1 || problem.output().is_mapped || write.how == Combiner::argmax ||
         write.after || (problem.output().type.complex && is_real_output(problem));
}

MemberRun run_of(const Description& problem) {
  MemberRun longest = own_run(problem, 0);
  for (std::size_t k = 1; k < problem.writes.size(); ++k)
    longest = std::ranges::max(longest, own_run(problem, k), {}, &MemberRun::length);
  return longest;
}

int kept_reals(const Description& problem) {
  int reals = 0;
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    const Write& write = problem.writes[k];
    if (!has_total(problem, k) || owner_of_total(problem, k) != k) continue;
    reals += write.how == Combiner::argmax || is_complex(problem.graph[write.value].type) ? 2 : 1;
  }
  return reals;
}

std::int64_t hop_of(const Description& problem) {
  return problem.write().place.back().steps.at(frames_dim(problem));
}

std::vector<int> collapsed_dims(const Description& problem) {
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    if (std::vector<int> dims = own_collapsed_dims(problem, k); !dims.empty()) return dims;
  }
  return {};
}

int total_values(const Description& problem) {
  int values = 0;
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    const Write& write = problem.writes[k];
    if (has_total(problem, k) && owner_of_total(problem, k) == k)
      values += write.how == Combiner::argmax ? 2 : 1;
  }
  return values;
}

void require_writable(const Description& problem) {
  const MemberRun run = run_of(problem);
  int matrices = 0;
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    const Write& write = problem.writes[k];
    const detail::Tensor& output = problem.output(k);
    const WriteForm form = form_of(problem, k);
    const MemberRun own = own_run(problem, k);
    const std::vector<int> collapsed = own_collapsed_dims(problem, k);
    require(
        form != WriteForm::overlaps || abuts(problem) ||
            (frames_signals(problem) && has_two_sums_at_most(write.place.back())),
        "our kernels overlap-add only frames of one axis, without gaps, to the only output, and fold once");
    require(form != WriteForm::reduces ||
                dropped_dims(problem, write).size() == (own.length > 1 ? 1 : collapsed.size()),
            "our kernels reduce over runs, over one short axis, or over transformed axes alone");
    require(
        !needs_zeros(problem, k) || (!write.after && output.strides == detail::packed_strides(output.shape) &&
                                     output.type.storage == detail::storage_for(problem.precision())),
        "our kernels scatter and fold only by atomic additions to a packed output of their own precision");
    require(form != WriteForm::scatters || (!problem.deterministic && scatters_few_terms(problem, k)),
            "our kernels scatter only short sums, and in any order");
    require(has_same_elements(problem, write, problem.write()), "our kernels crop all outputs alike");
    require(own.length == 1 || (own.length == run.length && own.dim == run.dim),
            "our kernels reduce all outputs over the same members");
    require(collapsed.empty() || (collapsed == collapsed_dims(problem) && run.length == 1),
            "our kernels reduce all outputs over the same axes");
    matrices += form == WriteForm::matrix ? 1 : 0;
  }
  require(matrices <= (run.length == 1 && collapsed_dims(problem).empty() ? 1 : 0),
          "our kernels take one matrix, and no reduction beside it");
}

}  // namespace fftune::passes
