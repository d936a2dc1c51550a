#include "advisor/sizes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "advisor/ties.hpp"
#include "advisor/variants.hpp"
#include "fft/kernels/lower/primes.hpp"
#include "graph/layout.hpp"

namespace fftune::detail::advisor {
namespace {

/// One size. Its indices count the transformed axes only.
struct Size {
  std::array<Length, kMostAxes> lengths;
  std::array<int, kMostAxes> sources = {0, 1, 2};
  double ratio = 1;  ///< of its elements to the original's
  double predicted_ms = 0;
};

auto disturbance_of(const Size& size) { return std::tuple(std::abs(size.ratio - 1), size.sources); }

class SizeSearch {
 public:
  SizeSearch(const Request& request, Library library, const Problem& variant)
      : request_(request), variant_(variant), model_(library, variant), axes_(axes_of(variant)) {
    double elements = 1;
    for (const std::int64_t length : variant.shape) elements *= static_cast<double>(length);
    // The slack admits a change of exactly the limit, whatever the rounding.
    const double change = request.max_change / 100 + 1e-13;
    least_ratio_ = request.crop ? 1 - change : 1;
    most_ratio_ = request.crop ? 1 : std::min(1 + change, static_cast<double>(kMaxElements) / elements);
    for (std::size_t i = 0; i < axes_.size(); ++i) choices_.push_back(lengths_for(i));
  }

  std::vector<Size> best(std::size_t count, std::size_t tied) {
    // A shape may come up once for each order of its axes.
    const std::size_t orders = request_.transpose ? 6 : 1;
    kept_ = count * orders;
    Size size;
    choose_from(0, size);
    prune();
    break_ties(std::span(found_), tied * orders, &Size::predicted_ms, disturbance_of);
    found_.resize(std::min(found_.size(), kept_));
    return std::move(found_);
  }

  SizedProblem describe(const Size& size) const {
    SizedProblem candidate{.problem = variant_,
                           .axis_order = std::vector<int>(variant_.shape.size()),
                           .change = (size.ratio - 1) * 100,
                           .passes = model_.cost(lengths_in(size)).passes,
                           .predicted_ms = model_.transform_ms(lengths_in(size))};
    std::iota(candidate.axis_order.begin(), candidate.axis_order.end(), 0);
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      candidate.problem.shape[axes_[i]] = size.lengths[i].points;
      candidate.axis_order[axes_[i]] = axes_[size.sources[i]];
    }
    return candidate;
  }

 private:
  std::span<const Length> lengths_in(const Size& size) const { return {size.lengths.data(), axes_.size()}; }
  std::int64_t given(std::size_t i) const { return variant_.shape[axes_[i]]; }
  bool is_fixed(std::size_t i) const { return std::ranges::count(request_.fixed_axes, axes_[i]) > 0; }

  /// The smooth lengths in range, nearest first, and the lengths that the problem has already.
  std::vector<Length> lengths_in_range(std::size_t i) const {
    const auto points = static_cast<double>(given(i));
    const auto least = static_cast<std::int64_t>(std::ceil(std::max(points * least_ratio_, 1.0)));
    const auto most =
        static_cast<std::int64_t>(std::min(points * most_ratio_, static_cast<double>(kMaxTransformedLength)));
    // Long lengths have plenty of smooth neighbours without the larger primes.
    const int largest_prime = most > (1 << 20) ? 13 : model_.largest_prime();
    std::vector<std::int64_t> numbers = passes::smooth_numbers(least, most, largest_prime);
    for (std::size_t other = 0; other < axes_.size(); ++other) {
      const bool is_wanted = other == i || (request_.square && given(other) >= least && given(other) <= most);
      if (is_wanted && std::ranges::count(numbers, given(other)) == 0) numbers.push_back(given(other));
    }
    std::ranges::stable_sort(numbers, {}, [&](std::int64_t number) { return std::abs(number - given(i)); });
    std::vector<Length> lengths;
    std::ranges::transform(numbers, std::back_inserter(lengths), factorise);
    return lengths;
  }

  /// Few enough to try every combination: the nearest, and the cheapest for each point.
  std::vector<Length> lengths_for(std::size_t i) const {
    if (is_fixed(i)) return {factorise(given(i))};
    std::vector<Length> lengths = lengths_in_range(i);
    const std::ptrdiff_t wanted = axes_.size() == 2 ? 200 : 36;
    if (axes_.size() == 1 || request_.square || std::ssize(lengths) <= wanted) return lengths;
    const bool is_last = i + 1 == axes_.size();
    std::ranges::stable_sort(lengths.begin() + wanted / 4, lengths.end(), {},
                             [&](const Length& length) { return model_.axis_cost(length, is_last).copies; });
    lengths.resize(wanted);
    return lengths;
  }

  void choose_from(std::size_t i, Size& size) {
    if (i == axes_.size()) return keep_each_order(size);
    const double ratio = size.ratio;
    for (const Length& length : choices_[i]) {
      if (request_.square && i > 0 && length.points != size.lengths[0].points) continue;
      size.lengths[i] = length;
      size.ratio = ratio * static_cast<double>(length.points) / static_cast<double>(given(i));
      if (size.ratio >= least_ratio_ && size.ratio <= most_ratio_) choose_from(i + 1, size);
    }
    size.ratio = ratio;
  }

  void keep_each_order(const Size& size) {
    Size swapped = size;
    do {
      bool moves_fixed_axis = false;
      for (std::size_t i = 0; i < axes_.size(); ++i) {
        swapped.lengths[i] = size.lengths[swapped.sources[i]];
        moves_fixed_axis = moves_fixed_axis || (std::cmp_not_equal(swapped.sources[i], i) && is_fixed(i));
      }
      if (moves_fixed_axis) continue;
      swapped.predicted_ms = model_.transform_ms(lengths_in(swapped));
      if (swapped.predicted_ms <= worst_kept_ms_) found_.push_back(swapped);
    } while (request_.transpose &&
             std::next_permutation(swapped.sources.begin(), swapped.sources.begin() + std::ssize(axes_)));
    if (found_.size() > 4 * std::max(kept_, left_by_prune_)) prune();
  }

  /// Keeps the fastest, and all that tie with the last of them.
  void prune() {
    std::ranges::stable_sort(
        found_, {}, [](const Size& size) { return std::pair(size.predicted_ms, disturbance_of(size)); });
    if (found_.size() < kept_) return;
    worst_kept_ms_ = found_[kept_ - 1].predicted_ms * kEqualWithin;
    std::erase_if(found_, [&](const Size& size) { return size.predicted_ms > worst_kept_ms_; });
    left_by_prune_ = found_.size();
  }

  const Request& request_;
  const Problem& variant_;
  Model model_;
  std::vector<int> axes_;
  double least_ratio_ = 1;
  double most_ratio_ = 1;
  std::vector<std::vector<Length>> choices_;

  std::size_t kept_ = 0;
  std::size_t left_by_prune_ = 0;
  double worst_kept_ms_ = HUGE_VAL;
  std::vector<Size> found_;
};

}  // namespace

SizedProblem unchanged(Library library, const Problem& variant) {
  Request no_change;
  no_change.fixed_axes = axes_of(variant);
  return best_sizes(no_change, library, variant, 1).front();
}

bool meets_square(const Request& request, const Problem& problem) {
  const std::vector<int> axes = axes_of(problem);
  const auto is_as_first = [&](int axis) { return problem.shape[axis] == problem.shape[axes.front()]; };
  return !request.square || std::ranges::all_of(axes, is_as_first);
}

std::vector<SizedProblem> best_sizes(const Request& request, Library library, const Problem& variant,
                                     int count, int tied) {
  SizeSearch search(request, library, variant);
  std::vector<SizedProblem> candidates;
  std::set<std::vector<std::int64_t>> shapes;
  for (const Size& size : search.best(count, tied)) {
    SizedProblem candidate = search.describe(size);
    if (std::ssize(candidates) < count && shapes.insert(candidate.problem.shape).second) {
      candidates.push_back(std::move(candidate));
    }
  }
  return candidates;
}

}  // namespace fftune::detail::advisor
