#include "support/random_pipeline.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "problem/extras.hpp"

namespace fftune::test {
namespace {

using detail::Dim;
using detail::ElementType;
using detail::FilterForm;
using detail::FullProblem;
using detail::Hook;
using detail::Side;
using detail::Storage;
using Lengths = std::vector<std::int64_t>;

/// The standard's distributions differ between libraries; its engines do not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(engine_() % (most - least + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  /// In [-1, 1).
  double real() { return static_cast<double>(engine_() >> 11U) * 0x1p-52 - 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

long double random_part(Dice& dice, Storage storage) {
  const auto whole = [&](std::int64_t least, std::int64_t most) { return 1.0L * dice.between(least, most); };
  if (storage == Storage::i8) return whole(-128, 127);
  if (storage == Storage::u8) return whole(0, 255);
  if (storage == Storage::i16) return whole(-32768, 32767);
  if (storage == Storage::u16) return whole(0, 65535);
  return storage == Storage::i32 ? whole(-100000, 100000) : dice.real();
}

void write_random(Dice& dice, Bytes& array, ElementType type, std::int64_t index) {
  write_element(array, type, index, Number{random_part(dice, type.storage), random_part(dice, type.storage)});
}

Bytes random_array(Dice& dice, ElementType type, const Lengths& shape) {
  const std::int64_t count = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
  Bytes array(count * detail::bytes_of(type));
  for (std::int64_t at = 0; at < count; ++at) write_random(dice, array, type, at);
  return array;
}

Bytes random_strided_input(Dice& dice, const FullProblem& problem) {
  Lengths offsets{0};
  for (const Dim& dim : detail::dims_of(problem)) {
    for (const std::int64_t start : std::exchange(offsets, {})) {
      for (std::int64_t i = 0; i < dim.ilength; ++i) offsets.push_back(start + i * dim.istride);
    }
  }
  Bytes input(problem.input_bytes(), std::byte{0xFF});
  for (const std::int64_t offset : offsets) write_random(dice, input, detail::input_type(problem), offset);
  return input;
}

std::int64_t random_length(Dice& dice, std::int64_t rank, bool large) {
  const std::int64_t most =
      (large ? Lengths{5000, 400, 48, 20, 11, 7, 5, 4} : Lengths{100, 24, 10, 7, 5, 4, 3, 3})[rank - 1];
  const std::int64_t least = large ? std::max<std::int64_t>(most / 8, 1) : 1;
  if (dice.one_in(3)) return dice.between(least, most);
  // Otherwise a power of two, or a product of small primes.
  const bool is_power = dice.one_in(2);
  const std::int64_t goal = dice.between(std::max<std::int64_t>(least, 2), most);
  std::int64_t length = 1;
  while (2 * length <= goal) {
    const std::int64_t factor = is_power ? 2 : dice.pick<std::int64_t>({2, 2, 3, 5, 7});
    if (length * factor <= most) length *= factor;
  }
  return length;
}

void choose_fourier_kind(Dice& dice, FullProblem& problem) {
  problem.operation = dice.pick<Operation>(
      {Operation::transform, Operation::transform, Operation::transform, Operation::conv, Operation::corr});
  problem.kind = static_cast<Kind>(dice.between(0, detail::convolves(problem) ? 1 : 2));
  problem.precision = dice.one_in(4) ? Precision::f64 : Precision::f32;
  if (!detail::convolves(problem)) {
    if (problem.kind == Kind::c2c && dice.one_in(2)) problem.direction = Direction::inverse;
    problem.norm = static_cast<Norm>(dice.between(0, 3));
  }
}

void choose_cosine_kind(Dice& dice, FullProblem& problem) {
  problem.kind = static_cast<Kind>(dice.between(static_cast<int>(Kind::dct1), static_cast<int>(Kind::dst4)));
  problem.precision = dice.one_in(4) ? Precision::f64 : Precision::f32;
  if (dice.one_in(2)) problem.direction = Direction::inverse;
  problem.norm = dice.pick<Norm>({Norm::none, Norm::ortho, Norm::ortho, Norm::forward});
}

void choose_shape(Dice& dice, FullProblem& problem, const Lengths& ranks, bool large) {
  const std::int64_t rank = dice.pick(ranks);
  std::int64_t others = std::min(dice.pick<std::int64_t>({0, 0, 0, 1, 1, large ? 0 : 2}),
                                 static_cast<std::int64_t>(detail::kMaxRank) - rank);
  while (std::ssize(problem.axes) < rank || others > 0) {
    const bool transformed = dice.between(1, rank - std::ssize(problem.axes) + others) > others;
    if (transformed) problem.axes.push_back(static_cast<int>(problem.shape.size()));
    others -= transformed ? 0 : 1;
    problem.shape.push_back(transformed ? random_length(dice, rank, large) : dice.between(1, large ? 3 : 5));
    if (problem.kind == Kind::dct1 && problem.shape.back() == 1) problem.shape.back() = 2;
  }
  problem.batch = dice.between(1, large && rank > 1 ? 3 : 6);
}

Lengths random_part_of(Dice& dice, Lengths lengths) {
  for (std::int64_t& length : lengths) {
    length =
        dice.pick<std::int64_t>({length, (length + 1) / 2, dice.between(1, length), dice.between(1, length)});
  }
  return lengths;
}

void choose_windows(Dice& dice, FullProblem& problem) {
  const auto full = [&](Side side) {
    return detail::is_halved(problem, side) ? detail::spectrum_shape(problem)
                                            : detail::transformed_shape(problem);
  };
  if (dice.one_in(2)) problem.from = random_part_of(dice, full(Side::input));
  if (dice.one_in(2)) problem.to = random_part_of(dice, full(Side::output));
  if (problem.inplace) problem.to = problem.from;
  if ((detail::convolves(problem) || detail::is_inverse(problem) || detail::is_cosine(problem)) &&
      dice.one_in(2)) {
    for (std::size_t i = 0; i < problem.to.size(); ++i) {
      problem.offsets.push_back(dice.between(0, full(Side::output)[i] - problem.to[i]));
    }
  }
  if (detail::is_cosine(problem)) return;
  problem.shift_in = dice.one_in(4);
  problem.shift_out = dice.one_in(4);
}

void choose_storage(Dice& dice, FullProblem& problem) {
  if (dice.one_in(3))
    problem.otype = dice.pick<Storage>({Storage::f16, Storage::bf16, Storage::f32, Storage::f64});
  if (dice.one_in(3)) problem.itype = static_cast<Storage>(dice.between(1, static_cast<int>(Storage::i32)));
  if (problem.inplace) problem.itype = problem.otype;
  // Sums of such integers would nearly all overflow.
  if (problem.otype == Storage::f16 && problem.itype >= Storage::i16) problem.otype = Storage::bf16;
}

void choose_filter(Dice& dice, FullProblem& problem) {
  problem.filter = static_cast<FilterForm>(dice.between(0, 3));
  if (problem.filter == FilterForm::signal)
    problem.taps = random_part_of(dice, detail::transformed_shape(problem));
  if (dice.one_in(2)) problem.filters = dice.between(1, detail::member_count(problem) + 1);
}

void choose_reduce(Dice& dice, FullProblem& problem) {
  const std::int64_t members = detail::member_count(problem);
  Lengths runs;
  for (std::int64_t run = 2; run <= members; ++run) {
    if (members % run == 0) runs.push_back(run);
  }
  if (runs.empty()) return;
  problem.run = dice.pick(runs);
  const bool is_real = !detail::output_type(problem).complex;
  problem.reduce = is_real && dice.one_in(2) ? detail::Reduce::max : detail::Reduce::sum;
}

/// With gaps, and now and then with the dimensions in another order.
Lengths spaced_strides(Dice& dice, const std::vector<Dim>& dims, std::int64_t Dim::* length) {
  std::vector<std::size_t> order(dims.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (dice.one_in(3)) std::swap(order[dice.pick(order)], order.back());
  Lengths strides(dims.size());
  std::int64_t step = dice.one_in(4) ? 2 : 1;
  for (const std::size_t d : order) {
    strides[d] = step;
    step = step * (dims[d].*length) + dice.between(0, 3);
  }
  return strides;
}

void choose_strides(Dice& dice, FullProblem& problem) {
  const std::vector<Dim> dims = detail::dims_of(problem);
  if (dice.one_in(4)) problem.ostrides = spaced_strides(dice, dims, &Dim::olength);
  if (problem.inplace || !dice.one_in(3)) return;
  if (dice.one_in(2)) {
    problem.istrides = spaced_strides(dice, dims, &Dim::ilength);
    return;
  }
  // Frames that overlap, or one member for many.
  for (const Dim& dim : dims) problem.istrides.push_back(dim.istride);
  std::vector<std::size_t> free;
  for (std::size_t d = 0; d < dims.size(); ++d) {
    if (!dims[d].transformed || dice.one_in(8)) free.push_back(d);
  }
  std::int64_t& stride = problem.istrides[dice.pick(free)];
  stride = dice.one_in(3) ? 0 : dice.between(0, stride);
}

/// In the text, w is a real array, z a complex one, m one value for each member, s and t are scalars, and iL
/// is the index along the last axis. `w` and `z` get the hook's name as a suffix.
struct StockExpression {
  std::string text;
  std::function<Number(const Element&, Number w_or_z, long double last)> twin;
  bool needs_complex = false;
  bool gives_real = false;
};

std::vector<StockExpression> stock_for(Hook hook) {
  using E = const Element&;
  using L = long double;
  std::vector<StockExpression> stock{
      {"x * w", [](E e, Number w, L) { return e.x * w; }},
      {"(x - s) * w", [](E e, Number w, L) { return (e.x - e["s"]) * w; }},
      {"x * t + w", [](E e, Number w, L) { return e.x * e["t"] + w; }},
      {"x * m", [](E e, Number, L) { return e.x * e["m"]; }},
      {"x * (1 + b % 3)", [](E e, Number, L) { return e.x * (1.0L + e.b % 3); }},
      {"(i0 + b) % 2 == 0 ? x : -x", [](E e, Number, L) { return (e.i[0] + e.b) % 2 == 0 ? e.x : -e.x; }},
      {"x / (1 + s * s * iL)", [](E e, Number, L last) { return e.x / (1.0L + e["s"] * e["s"] * last); }},
      {"x * z", [](E e, Number z, L) { return e.x * z; }, true},
      {"conj(x) * z + t", [](E e, Number z, L) { return std::conj(e.x) * z + e["t"]; }, true}};
  if (hook != Hook::store) return stock;
  stock.insert(stock.end(),
               {{"norm(x)", [](E e, Number, L) { return Number(std::norm(e.x)); }, false, true},
                {"abs(x) * w", [](E e, Number w, L) { return std::abs(e.x) * w; }, false, true},
                {"real(x) - s * imag(x)", [](E e, Number, L) { return e.x.real() - e["s"] * e.x.imag(); },
                 false, true},
                {"real(x * z)", [](E e, Number z, L) { return Number((e.x * z).real()); }, true, true}});
  return stock;
}

bool rename(std::string& text, const std::string& from, const std::string& to) {
  if (!detail::mentions(text, from)) return false;
  text.replace(text.rfind(from), from.size(), to);
  return true;
}

detail::NamedArray random_declaration(Dice& dice, const std::string& name, Lengths shape, bool complex) {
  for (std::int64_t& length : shape) length = dice.one_in(3) ? 1 : length;
  if (dice.one_in(2)) shape.erase(shape.begin(), shape.begin() + dice.between(1, std::ssize(shape)));
  const Storage storage = complex || dice.one_in(2)
                              ? dice.pick<Storage>({Storage::f32, Storage::f32, Storage::f64})
                              : static_cast<Storage>(dice.between(1, static_cast<int>(Storage::i32)));
  return {name, {storage, complex}, shape};
}

void declare_shared_names(Dice& dice, FullProblem& problem) {
  detail::Expressions& expressions = problem.expressions;
  const std::string all = expressions.load + " " + expressions.spectrum + " " + expressions.store;
  for (const char* name : {"t", "s"}) {
    if (detail::mentions(all, name)) expressions.scalars.emplace_back(name);
  }
  if (!detail::mentions(all, "m")) return;
  Lengths shape;
  for (const Dim& dim : detail::dims_of(problem)) shape.push_back(dim.transformed ? 1 : dim.length);
  expressions.arrays.push_back(random_declaration(dice, "m", shape, false));
}

/// Writes an expression into `text`, declares its array, and gives its twin.
Twin choose_expression(Dice& dice, FullProblem& problem, Hook hook, std::string& text) {
  const bool is_real = hook == Hook::load ? detail::is_real_input(problem)
                                          : hook == Hook::store && detail::is_real_output(problem);
  std::vector<StockExpression> stock = stock_for(hook);
  std::erase_if(stock, [&](const StockExpression& one) {
    return is_real ? one.needs_complex : one.gives_real && problem.inplace;
  });
  const StockExpression chosen = dice.pick(stock);
  text = chosen.text;
  if (chosen.gives_real) problem.real_output = true;
  const std::size_t last = problem.shape.size() - 1;
  rename(text, "iL", "i" + std::to_string(last));
  const std::string letter = chosen.needs_complex ? "z" : "w";
  const std::string name = letter + std::to_string(static_cast<int>(hook));
  const bool has_array = rename(text, letter, name);
  if (has_array) {
    problem.expressions.arrays.push_back(
        random_declaration(dice, name, detail::hook_shape(problem, hook), chosen.needs_complex));
  }
  return [=](const Element& e) { return chosen.twin(e, has_array ? e[name] : 0, e.i.at(last)); };
}

PipelineCase random_case(std::uint64_t seed, const PipelineChoices& choices,
                         void (*choose_kind)(Dice&, FullProblem&), const Lengths& ranks) {
  Dice dice(seed);
  FullProblem problem;
  choose_kind(dice, problem);
  choose_shape(dice, problem, ranks, choices.large);
  problem.inplace = !detail::has_halved_side(problem) && dice.one_in(6);
  choose_windows(dice, problem);
  choose_storage(dice, problem);
  if (detail::convolves(problem)) choose_filter(dice, problem);
  std::array<Twin, 3> twins;
  if (choices.expressions) {
    detail::Expressions& texts = problem.expressions;
    if (dice.one_in(2)) twins[0] = choose_expression(dice, problem, Hook::load, texts.load);
    if (detail::convolves(problem) && dice.one_in(2)) {
      twins[1] = choose_expression(dice, problem, Hook::spectrum, texts.spectrum);
    }
    if (!dice.one_in(3)) twins[2] = choose_expression(dice, problem, Hook::store, texts.store);
    declare_shared_names(dice, problem);
  }
  if (!problem.inplace && dice.one_in(3)) choose_reduce(dice, problem);
  choose_strides(dice, problem);
  PipelineCase run = random_data(problem, ~seed);
  run.load = twins[0];
  run.spectrum = twins[1];
  run.store = twins[2];
  return run;
}

}  // namespace

PipelineCase random_data(const FullProblem& problem, std::uint64_t seed) {
  Dice dice(seed);
  PipelineCase run;
  run.problem = detail::canonical(problem);
  run.input = random_strided_input(dice, run.problem);
  if (detail::takes_filter(problem)) {
    run.filter = random_array(dice, detail::filter_type(problem), detail::filter_shape(problem));
  }
  for (const detail::NamedArray& array : problem.expressions.arrays) {
    run.arrays.push_back(random_array(dice, array.type, array.shape));
  }
  run.scalars.resize(problem.expressions.scalars.size());
  for (double& scalar : run.scalars) scalar = 2 * dice.real();
  return run;
}

PipelineCase random_pipeline(std::uint64_t seed, const PipelineChoices& choices) {
  return random_case(seed, choices, choose_fourier_kind, {1, 1, 1, 2, 2, 3});
}

PipelineCase random_cosine_pipeline(std::uint64_t seed, const PipelineChoices& choices) {
  return random_case(seed, choices, choose_cosine_kind, {1, 1, 1, 1, 2, 2, 2, 3, 4, 6});
}

PipelineCase random_pipeline_of_many_axes(std::uint64_t seed, const PipelineChoices& choices) {
  return random_case(seed, choices, choose_fourier_kind, {4, 4, 4, 5, 5, 6, 7, 8});
}

}  // namespace fftune::test
