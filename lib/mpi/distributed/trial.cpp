#include "mpi/distributed/trial.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <numbers>
#include <numeric>
#include <span>

#include "graph/layout.hpp"
#include "mpi/exchange.hpp"

namespace fftune::mpi::detail {
namespace {

namespace probe = core::probe;
using Complex = std::complex<double>;
/// Coordinates in the whole array. A 2D one has a middle axis of length 1.
using Index = std::array<std::int64_t, 3>;
using Line = std::span<Complex>;

constexpr std::size_t kBins = 8;

/// What a rank adds to the totals of a run.
struct Sums {
  probe::Totals totals{};
  std::complex<long double> checksum;
  std::array<std::complex<long double>, kBins> gaps;  ///< each bin's value, less its definition
};

Index lengths_of(const Problem& problem) {
  return {problem.shape[0], problem.shape.size() == 3 ? problem.shape[1] : 1, problem.shape.back()};
}

/// A rank's slab of the input or the output, as lines along the axis that is contiguous.
struct SlabView {
  SlabView(const Geometry& geometry, core::Side side, std::byte* array)
      : data(array), stored(lengths_of(geometry.problem())) {
    const Problem& problem = geometry.problem();
    const bool is_input = side == core::Side::input;
    slab = is_input ? geometry.slabs().input : geometry.slabs().output;
    is_real = is_input ? core::is_real_input(problem) : core::is_real_output(problem);
    if (core::is_halved(problem, side)) stored[2] = stored[2] / 2 + 1;
    if (geometry.transposed() == (is_input ? Transposed::input : Transposed::output))
      std::swap(order[0], order[problem.shape.size() == 3 ? 1 : 2]);
    pitch = (is_real ? length() / 2 + 1 : length()) * 2 * core::scalar_bytes(problem.precision);
  }

  int along() const { return order[2]; }
  std::int64_t length() const { return stored[along()]; }
  std::int64_t lines() const { return slab.count * stored[order[1]]; }

  Index start_of(std::int64_t line) const {
    Index start{};
    start[order[0]] = slab.first + line / stored[order[1]];
    start[order[1]] = line % stored[order[1]];
    return start;
  }

  /// In the order of memory, over all ranks.
  std::int64_t number_of(Index at) const {
    return (at[order[0]] * stored[order[1]] + at[order[1]]) * length() + at[along()];
  }

  Index random_index(std::uint64_t seed) const {
    Index at{};
    for (int axis = 0; axis < 3; ++axis)
      at[axis] = static_cast<std::int64_t>(probe::scramble(3 * seed + axis) % stored[axis]);
    return at;
  }

  /// Whether the line from `start` holds the element.
  bool passes(Index start, Index at) const {
    at[along()] = 0;
    return at == start;
  }

  std::byte* data;
  Index stored;  ///< lengths
  Slab slab;
  bool is_real = false;
  std::array<int, 3> order{0, 1, 2};  ///< the axes, outermost first
  std::size_t pitch = 0;
};

template <class Scalar>
void store_line(Line line, bool is_real, std::byte* bytes) {
  auto* scalars = reinterpret_cast<Scalar*>(bytes);
  for (const Complex& value : line) {
    *scalars++ = static_cast<Scalar>(value.real());
    if (!is_real) *scalars++ = static_cast<Scalar>(value.imag());
  }
}

template <class Scalar>
void load_line(Line line, bool is_real, const std::byte* bytes) {
  const auto* scalars = reinterpret_cast<const Scalar*>(bytes);
  for (Complex& value : line) {
    value = {scalars[0], is_real ? 0 : scalars[1]};
    scalars += is_real ? 1 : 2;
  }
}

}  // namespace

/// The verifier's probes for slabs. Each rank sums over the elements that it holds.
class TrialSlabs::Observer {
 public:
  Observer(const TrialSlabs& slabs, const std::function<void()>& run) : slabs_(slabs), run_(run) {}

  probe::Totals observe(probe::Signal signal, bool with_bins) {
    signal_ = signal;
    Sums sums;
    on_all(slabs_.ranks_, [&] {
      if (roots_[0].empty()) make_tables();
      slabs_.fill(probe::kPoison);
      write(input_, [&](Index start, Line line) {
        make_input(start, line);
        if (with_bins) subtract_terms(start, line, sums);
      });
    });
    run_();
    return total_of(exchange(slabs_.ranks_, [&] {
      read(output_, [&](Index start, Line line) { add_output(start, line, sums); });
      if (with_bins && core::preserves_input(problem_)) sums.totals.changed = changed_elements();
      return Message{word_of(sums)};
    }));
  }

 private:
  using Visit = std::function<void(Index, Line)>;

  static probe::Totals total_of(const std::vector<Message>& ranks) {
    Sums all;
    for (const Message& rank : ranks) {
      const auto sums = value_in<Sums>(rank[0]);
      all.totals.energy += sums.totals.energy;
      all.totals.error += sums.totals.error;
      all.totals.changed += sums.totals.changed;
      all.totals.worst_square = std::max(all.totals.worst_square, sums.totals.worst_square);
      all.checksum += sums.checksum;
      for (std::size_t bin = 0; bin < kBins; ++bin) all.gaps[bin] += sums.gaps[bin];
    }
    all.totals.checksum = {static_cast<double>(all.checksum.real()),
                           static_cast<double>(all.checksum.imag())};
    for (const auto& gap : all.gaps) all.totals.bin_square += static_cast<double>(std::norm(gap)) / kBins;
    return all.totals;
  }

  void make_tables() {
    const long double cycle = (core::is_inverse(problem_) ? 2 : -2) * std::numbers::pi_v<long double>;
    for (int axis = 0; axis < 3; ++axis) {
      for (std::int64_t k = 0; k < lengths_[axis]; ++k)
        roots_[axis].emplace_back(std::polar(1.0L, cycle * k / lengths_[axis]));
    }
    const int along = input_.along();
    bin_roots_.resize(input_.length());
    for (std::int64_t i = 0; i < input_.length(); ++i) {
      for (std::size_t bin = 0; bin < kBins; ++bin)
        bin_roots_[i][bin] = (along == 2 ? weight_of(i) : 1) * root_on(along, i, bins_[bin][along]);
    }
    for (std::int64_t i = 0; i < output_.length(); ++i)
      impulse_roots_.push_back(root_on(output_.along(), i, impulse_at_[output_.along()]));
  }

  Complex root_on(int axis, std::int64_t one, std::int64_t other) const {
    return roots_[axis][static_cast<std::uint64_t>(one) * other % lengths_[axis]];
  }

  /// What an element of the input adds to one of the output. Along a line, it changes by root_on() that axis.
  Complex factor_between(Index input, Index output) const {
    Complex factor = scale_ * weight_of(input[2]);
    for (int axis = 0; axis < 3; ++axis) factor *= root_on(axis, input[axis], output[axis]);
    return factor;
  }

  /// An input of c2r stands for its mirror image too, unless that is stored.
  double weight_of(std::int64_t last) const {
    return output_.is_real && last != 0 && 2 * last != lengths_[2] ? 2 : 1;
  }

  Complex as_output(Complex value) const { return output_.is_real ? value.real() : value; }

  void make_input(Index start, Line line) const {
    const double real_gain = signal_.noise;
    const double imaginary_gain = input_.is_real ? 0 : signal_.noise;
    std::int64_t number = input_.number_of(start);
    for (Complex& value : line) {
      const probe::Number noise = probe::noise_at(signal_.seed, number++);
      value = {real_gain * noise.re, imaginary_gain * noise.im};
    }
    if (input_.passes(start, impulse_at_)) line[impulse_at_[input_.along()]] += impulse();
  }

  Complex impulse() const { return signal_.impulse * Complex(1, input_.is_real ? 0 : 0.375); }

  void subtract_terms(Index start, Line line, Sums& sums) const {
    std::array<Complex, kBins> terms{};
    for (std::size_t i = 0; i < line.size(); ++i) {
      for (std::size_t bin = 0; bin < kBins; ++bin) terms[bin] += line[i] * bin_roots_[i][bin];
    }
    for (std::size_t bin = 0; bin < kBins; ++bin)
      sums.gaps[bin] -= as_output(factor_between(start, bins_[bin]) * terms[bin]);
  }

  void add_output(Index start, Line line, Sums& sums) const {
    probe::Totals totals = sums.totals;  // a copy can stay in registers
    std::int64_t number = output_.number_of(start);
    for (const Complex& value : line) probe::add_output(totals, number++, {value.real(), value.imag()});
    sums.checksum += probe::widened(std::exchange(totals.checksum, {}));
    if (signal_.noise == 0) {
      const Complex first = impulse() * factor_between(impulse_at_, start);
      for (std::size_t i = 0; i < line.size(); ++i) {
        const Complex expected = as_output(first * impulse_roots_[i]);
        probe::add_error(totals, {line[i].real(), line[i].imag()}, {expected.real(), expected.imag()});
      }
    }
    sums.totals = totals;
    for (std::size_t bin = 0; bin < kBins; ++bin) {
      if (output_.passes(start, bins_[bin])) sums.gaps[bin] += line[bins_[bin][output_.along()]];
    }
  }

  /// Noise alone is exact in both precisions.
  double changed_elements() const {
    double changed = 0;
    std::vector<Complex> expected(input_.length());
    read(input_, [&](Index start, Line line) {
      make_input(start, expected);
      for (std::size_t i = 0; i < line.size(); ++i) changed += line[i] == expected[i] ? 0 : 1;
    });
    return changed;
  }

  /// Goes through the slab in groups of lines that fit a small buffer on the host.
  static void in_groups(const SlabView& view, const std::function<void(Interval, std::byte*, Line)>& work) {
    constexpr std::size_t kGroupBytes = std::size_t{1} << 20;
    const auto size = std::min(view.lines(), static_cast<std::int64_t>(kGroupBytes / view.pitch + 1));
    // The padding of real rows stays poisoned.
    std::vector<std::byte> buffer(size * view.pitch, std::byte{probe::kPoison});
    std::vector<Complex> line(view.length());
    for (std::int64_t group = 0; group * size < view.lines(); ++group)
      work(run_in({0, view.lines()}, size, group), buffer.data(), line);
  }

  static Block block_of(const SlabView& view, std::int64_t first, std::int64_t lines) {
    return {first * view.pitch, view.pitch, view.pitch, static_cast<std::size_t>(lines)};
  }

  void write(const SlabView& view, const Visit& make) const {
    in_groups(view, [&](Interval group, std::byte* buffer, Line line) {
      for (std::int64_t i = 0; i < group.count; ++i) {
        make(view.start_of(group.first + i), line);
        (is_single_ ? store_line<float> : store_line<double>)(line, view.is_real, buffer + i * view.pitch);
      }
      slabs_.device_.copy(view.data, block_of(view, group.first, group.count), buffer,
                          block_of(view, 0, group.count), slabs_.stream_);
      slabs_.device_.wait(slabs_.stream_);
    });
  }

  void read(const SlabView& view, const Visit& visit) const {
    in_groups(view, [&](Interval group, std::byte* buffer, Line line) {
      slabs_.device_.copy(buffer, block_of(view, 0, group.count), view.data,
                          block_of(view, group.first, group.count), slabs_.stream_);
      slabs_.device_.wait(slabs_.stream_);
      for (std::int64_t i = 0; i < group.count; ++i) {
        (is_single_ ? load_line<float> : load_line<double>)(line, view.is_real, buffer + i * view.pitch);
        visit(view.start_of(group.first + i), line);
      }
    });
  }

  /// A coordinate that is prime to its axis's length gives each place along that axis a response of its own.
  Index impulse_index() const {
    Index at = input_.random_index(kBins);
    for (int axis = 0; axis < 3; ++axis) {
      while (std::gcd(at[axis], lengths_[axis]) != 1) at[axis] = (at[axis] + 1) % input_.stored[axis];
    }
    return at;
  }

  std::array<Index, kBins> bin_indices() const {
    std::array<Index, kBins> bins{};
    for (std::size_t bin = 0; bin < kBins; ++bin) bins[bin] = output_.random_index(bin);
    return bins;
  }

  const TrialSlabs& slabs_;
  const std::function<void()>& run_;
  const Problem& problem_ = slabs_.geometry_.problem();
  const bool is_single_ = problem_.precision == Precision::f32;
  const double scale_ = static_cast<double>(core::scale_of(problem_));
  const Index lengths_ = lengths_of(problem_);
  const SlabView input_{slabs_.geometry_, core::Side::input, slabs_.in()};
  const SlabView output_{slabs_.geometry_, core::Side::output, slabs_.out()};
  const Index impulse_at_ = impulse_index();
  const std::array<Index, kBins> bins_ = bin_indices();
  std::array<std::vector<Complex>, 3> roots_;
  std::vector<std::array<Complex, kBins>> bin_roots_;  ///< for each place in a line of the input
  std::vector<Complex> impulse_roots_;                 ///< and of the output
  probe::Signal signal_;
};

TrialSlabs::TrialSlabs(MPI_Comm ranks, const Geometry& geometry, const Device& device, cudaStream_t stream,
                       std::size_t budget)
    : ranks_(ranks), geometry_(geometry), device_(device), stream_(stream) {
  on_all(ranks, [&] {
    if (bytes() > budget) throw OutOfMemory("timing " + geometry.text(), bytes(), budget);
    in_ = device.allocate(geometry.slabs().input.bytes);
    out_ = geometry.problem().inplace ? in_ : device.allocate(geometry.slabs().output.bytes);
    fill(0);
  });
}

std::size_t TrialSlabs::bytes() const {
  const Slabs slabs = geometry_.slabs();
  return slabs.input.bytes + (geometry_.problem().inplace ? 0 : slabs.output.bytes);
}

void TrialSlabs::fill(int byte) const {
  device_.fill(in(), byte, geometry_.slabs().input.bytes, stream_);
  if (out_ != in_) device_.fill(out(), byte, geometry_.slabs().output.bytes, stream_);
  device_.wait(stream_);
}

core::CheckResult TrialSlabs::check(const std::function<void()>& run) const {
  const probe::Shape shape = probe::shape_of(geometry_.problem());
  const core::Tolerance tolerance =
      shape.single ? core::Tolerance{4e-6, 5e-5} : core::Tolerance{1e-13, 2e-12};
  Observer observer(*this, run);
  core::CheckResult result =
      core::verdict_on(shape, std::bind_front(&Observer::observe, &observer), tolerance, core::Rigour::full);
  on_all(ranks_, [&] { fill(0); });
  return result;
}

}  // namespace fftune::mpi::detail
