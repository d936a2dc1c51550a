#include "graph/operations.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "graph/special.hpp"

namespace fftune::graph {
namespace {

template <class T>
using Complex = std::complex<T>;
using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

template <class... T>
struct Over {};
constexpr Over<bool> kBool;
constexpr Over<int32_t, uint32_t, int64_t, uint64_t> kIntegers;
constexpr Over<float> kFloat;
constexpr Over<float, double> kFloats;
constexpr Over<int32_t, uint32_t, int64_t, uint64_t, float, double> kReals;
constexpr Over<Complex<float>, Complex<double>> kComplex;
constexpr Over<float, double, Complex<float>, Complex<double>> kInexact;
constexpr Over<bool, int32_t, uint32_t, int64_t, uint64_t, float, double> kBoolAndReals;
constexpr bool kCommutes = true;

template <class T>
constexpr Type type_of() {
  constexpr std::array kIs = []<class... U>(Over<U...>) {
    return std::array{std::is_same_v<T, U>..., std::is_same_v<T, Complex<float>>,
                      std::is_same_v<T, Complex<double>>};
  }(kBoolAndReals);
  static_assert(std::ranges::count(kIs, true) == 1);
  return static_cast<Type>(std::ranges::find(kIs, true) - kIs.begin());
}

template <class F, class T, class Result, class... Input>
void each(Result* output, std::size_t count, const Input*... inputs) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (std::size_t i = 0; i < count; ++i) output[i] = F{}.template operator()<T>(inputs[i]...);
}

template <class T, class F, class Result, class... Input>
Op typed(Result (F::*)(Input...) const) {
  const auto loop = [](void* output, const void* const* inputs, std::size_t count) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      each<F, T>(static_cast<Result*>(output), count, static_cast<const Input*>(inputs[I])...);
    }(std::index_sequence_for<Input...>{});
  };
  return {{}, {}, type_of<Result>(), {type_of<Input>()...}, false, loop};
}

struct Table {
  /// A row. `F` is its value on the CPU, a template over each of T. An empty `cuda` spells it as it is named.
  template <class F, class... T>
  void operator()(std::string_view name, Over<T...>, std::string_view cuda, F, bool commutes = false) {
    (add(typed<T>(&F::template operator()<T>), name, cuda, commutes), ...);
  }

  void add(Op row, std::string_view name, std::string_view cuda, bool commutes) {
    const std::size_t arity = row.inputs.size();
    const std::string word(name);
    row.name = name;
    row.commutes = commutes;
    if (!cuda.empty()) {
      row.cuda = cuda;
    } else if (name[0] == '_' || std::isalpha(name[0]) != 0) {
      row.cuda = word + "(" + std::string("{0}, {1}, {2}, {3}", 5 * arity - 2) + ")";
    } else {
      row.cuda = arity == 1 ? word + "{0}" : "{0} " + word + " {1}";
    }
    rows.push_back(std::move(row));
  }

  std::vector<Op> rows;
};

/// As on the GPU, an integer takes the nearest value that it has.
template <class To, class From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <class... To>
void add_casts(Table& row, Over<To...>) {
  const auto add = [&]<class Target>(Target) {
    // The statement that declares the result converts.
    row("cast", kBoolAndReals, "({0})", []<class T>(T a) { return converted<Target>(a); });
  };
  (add(To{}), ...);
  row("cast", kComplex, "{{float({0}.re), float({0}.im)}}", [](auto a) { return Complex<float>(a); });
  row("cast", kComplex, "{{{0}.re, {0}.im}}", [](auto a) { return Complex<double>(a); });
}

/// Nothing traps: sums wrap around, a division by zero gives zero, and shifts count modulo the width.
void add_integers(Table& row) {
  using U = uint64_t;
  row("+", kIntegers, "", []<class T>(T a, T b) -> T { return U(a) + U(b); }, kCommutes);
  row("*", kIntegers, "", []<class T>(T a, T b) -> T { return U(a) * U(b); }, kCommutes);
  row("-", kIntegers, "", []<class T>(T a, T b) -> T { return U(a) - U(b); });
  row("-", kIntegers, "", []<class T>(T a) -> T { return -U(a); });
  row("/", kIntegers, "{1} == 0 ? 0 : {0} / {1}",
      []<class T>(T a, T b) -> T { return b == 0 ? 0 : (std::cmp_equal(b, -1) ? -U(a) : a / b); });
  row("%", kIntegers, "{1} == 0 ? 0 : {0} % {1}",
      []<class T>(T a, T b) -> T { return b == 0 || std::cmp_equal(b, -1) ? 0 : a % b; });
  row("&", kIntegers, "", []<class T>(T a, T b) { return a & b; }, kCommutes);
  row("|", kIntegers, "", []<class T>(T a, T b) { return a | b; }, kCommutes);
  row("^", kIntegers, "", []<class T>(T a, T b) { return a ^ b; }, kCommutes);
  row("~", kIntegers, "", [](auto a) { return ~a; });
  row("<<", kIntegers, "{0} << {1} % (8 * sizeof {0})", [](auto a, U b) { return a << b % (8 * sizeof a); });
  row(">>", kIntegers, "{0} >> {1} % (8 * sizeof {0})", [](auto a, U b) { return a >> b % (8 * sizeof a); });
  row("abs", kIntegers, "{0} > 0 ? {0} : -{0}", []<class T>(T a) -> T { return a > 0 ? a : -U(a); });
  row("min", kIntegers, "{0} < {1} ? {0} : {1}", []<class T>(T a, T b) { return std::min(a, b); }, kCommutes);
  row("max", kIntegers, "{0} > {1} ? {0} : {1}", []<class T>(T a, T b) { return std::max(a, b); }, kCommutes);
  row("__popcll", Over<U>{}, "", [](auto a) { return std::popcount(a); });
  row("__popc", Over<uint32_t>{}, "", [](auto a) { return std::popcount(a); });
  row("__clz", Over<uint32_t>{}, "", [](auto a) { return std::countl_zero(a); });
  row("__ffs", Over<uint32_t>{}, "", [](auto a) { return a == 0 ? 0 : std::countr_zero(a) + 1; });
  row("__float_as_int", kFloat, "cast_bits<int>({0})", [](auto a) { return std::bit_cast<int32_t>(a); });
  row("__int_as_float", Over<int32_t>{}, "cast_bits<float>({0})",
      [](auto a) { return std::bit_cast<float>(a); });
}

void add_logic(Table& row) {
  row("<", kReals, "", []<class T>(T a, T b) { return a < b; });
  row("<=", kReals, "", []<class T>(T a, T b) { return a <= b; });
  row("==", kReals, "", []<class T>(T a, T b) { return a == b; }, kCommutes);
  row("!=", kReals, "", []<class T>(T a, T b) { return a != b; }, kCommutes);
  row("&&", kBool, "", []<class T>(T a, T b) { return a && b; }, kCommutes);
  row("||", kBool, "", []<class T>(T a, T b) { return a || b; }, kCommutes);
  row("!", kBool, "", [](auto a) { return !a; });
  const auto choose = []<class T>(bool condition, T a, T b) { return condition ? a : b; };
  row("?:", kReals, "{0} ? {1} : {2}", choose);
  row("?:", kComplex, "{0} ? {1} : {2}", choose);
  // Unlike fmin and fmax, these keep a NaN.
  row(
      "minimum", kReals, "{0} < {1} || {0} != {0} ? {0} : {1}",
      []<class T>(T a, T b) { return a < b || std::isnan(a) ? a : b; }, kCommutes);
  row(
      "maximum", kReals, "{0} > {1} || {0} != {0} ? {0} : {1}",
      []<class T>(T a, T b) { return a > b || std::isnan(a) ? a : b; }, kCommutes);
}

// The plain formulas, as on the GPU. Those of std::complex treat infinities differently, and are slower.
template <class T>
Complex<T> product(Complex<T> a, Complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
template <class T>
T squared_size(Complex<T> a) {
  return a.real() * a.real() + a.imag() * a.imag();
}
template <class T>
Complex<T> quotient(Complex<T> a, Complex<T> b) {
  if (b == Complex<T>{}) return a / T{0};
  const bool is_wide = std::abs(b.real()) >= std::abs(b.imag());
  const T large = is_wide ? b.real() : b.imag();
  const T small = is_wide ? b.imag() : b.real();
  const T ratio = small / large;
  return product(a, is_wide ? Complex<T>(1, -ratio) : Complex<T>(ratio, -1)) / (large + small * ratio);
}

void add_arithmetic(Table& row) {
  row("+", kInexact, "", []<class T>(T a, T b) { return a + b; }, kCommutes);
  row("-", kInexact, "", []<class T>(T a, T b) { return a - b; });
  row("-", kFloats, "", [](auto a) { return -a; });
  row("-", kComplex, "{{-{0}.re, -{0}.im}}", [](auto a) { return -a; });
  row("*", kFloats, "", []<class T>(T a, T b) { return a * b; }, kCommutes);
  row("*", kFloats, "", []<class T>(Complex<T> a, T b) { return a * b; });
  row("*", kFloats, "{1} * {0}", []<class T>(T a, Complex<T> b) { return a * b; });
  row("*", kComplex, "", []<class T>(T a, T b) { return product(a, b); }, kCommutes);
  row("/", kFloats, "", []<class T>(T a, T b) { return a / b; });
  row("/", kFloats, "{{{0}.re / {1}, {0}.im / {1}}}", []<class T>(Complex<T> a, T b) { return a / b; });
  row("/", kComplex, "complex_quotient({0}, {1})", []<class T>(T a, T b) { return quotient(a, b); });
  row("complex", kFloats, "{{{0}, {1}}}", []<class T>(T a, T b) { return Complex<T>(a, b); });
  row("polar", kFloats, "{{{0} * cos({1}), {0} * sin({1})}}",
      []<class T>(T r, T angle) { return r * Complex<T>(std::cos(angle), std::sin(angle)); });
  for (const char* name : {"real", "conj"}) row(name, kReals, "{0}", [](auto a) { return a; });
  row("imag", kReals, "0", []<class T>(T) { return T{0}; });
  row("norm", kIntegers, "{0} * {0}", []<class T>(T a) -> T { return uint64_t{1} * a * a; });
  row("norm", kFloats, "{0} * {0}", [](auto a) { return a * a; });
  row("real", kComplex, "{0}.re", [](auto a) { return a.real(); });
  row("imag", kComplex, "{0}.im", [](auto a) { return a.imag(); });
  row("conj", kComplex, "conjugate({0})", [](auto a) { return std::conj(a); });
  row("norm", kComplex, "{0}.re * {0}.re + {0}.im * {0}.im", [](auto a) { return squared_size(a); });
  row("abs", kComplex, "hypot({0}.re, {0}.im)", [](auto a) { return std::abs(a); });
  row("arg", kComplex, "atan2({0}.im, {0}.re)", [](auto a) { return std::arg(a); });
}

// A function that has the same name in CUDA and on the CPU.
#define FFTUNE_UNARY(f) row(#f, kFloats, "", [](auto a) { return std::f(a); })
#define FFTUNE_BINARY(f) row(#f, kFloats, "", []<class T>(T a, T b) { return std::f(a, b); })
// One that the CPU computes in double precision, from `a`.
#define FFTUNE_WIDE(f, value) row(#f, kFloats, "", []<class T>(T a) -> T { return value; })

void add_functions(Table& row) {
  FFTUNE_UNARY(sqrt), FFTUNE_UNARY(cbrt), FFTUNE_UNARY(fabs), FFTUNE_UNARY(logb), FFTUNE_UNARY(ilogb);
  FFTUNE_UNARY(exp), FFTUNE_UNARY(exp2), FFTUNE_UNARY(expm1), FFTUNE_UNARY(erf), FFTUNE_UNARY(erfc);
  FFTUNE_UNARY(log), FFTUNE_UNARY(log2), FFTUNE_UNARY(log10), FFTUNE_UNARY(log1p), FFTUNE_UNARY(tgamma);
  FFTUNE_UNARY(sin), FFTUNE_UNARY(cos), FFTUNE_UNARY(tan), FFTUNE_UNARY(asin), FFTUNE_UNARY(acos);
  FFTUNE_UNARY(sinh), FFTUNE_UNARY(cosh), FFTUNE_UNARY(tanh), FFTUNE_UNARY(asinh), FFTUNE_UNARY(acosh);
  FFTUNE_UNARY(atan), FFTUNE_UNARY(atanh), FFTUNE_BINARY(atan2), FFTUNE_BINARY(hypot), FFTUNE_BINARY(pow);
  FFTUNE_UNARY(floor), FFTUNE_UNARY(ceil), FFTUNE_UNARY(trunc), FFTUNE_UNARY(round), FFTUNE_UNARY(rint);
  FFTUNE_UNARY(isnan), FFTUNE_UNARY(isinf), FFTUNE_UNARY(isfinite), FFTUNE_UNARY(signbit);
  FFTUNE_BINARY(fmod), FFTUNE_BINARY(remainder), FFTUNE_BINARY(fdim), FFTUNE_BINARY(copysign);
  FFTUNE_BINARY(nextafter);
  row("fmin", kFloats, "", []<class T>(T a, T b) { return a < b || std::isnan(b) ? a : b; }, kCommutes);
  row("fmax", kFloats, "", []<class T>(T a, T b) { return a > b || std::isnan(b) ? a : b; }, kCommutes);
  row("fma", kFloats, "", []<class T>(T a, T b, T c) { return std::fma(a, b, c); });
  row("sqrt", kComplex, "complex_sqrt({0})", [](auto a) { return std::sqrt(a); });
  row("log", kComplex, "{{log(hypot({0}.re, {0}.im)), atan2({0}.im, {0}.re)}}",
      [](auto a) { return std::log(a); });
  row("exp", kComplex, "{{exp({0}.re) * cos({0}.im), exp({0}.re) * sin({0}.im)}}",
      []<class T>(T a) { return std::exp(a.real()) * T(std::cos(a.imag()), std::sin(a.imag())); });

  FFTUNE_WIDE(rsqrt, 1 / std::sqrt(a)), FFTUNE_WIDE(rcbrt, 1 / std::cbrt(a)), FFTUNE_WIDE(exp10, ::exp10(a));
  FFTUNE_WIDE(sinpi, special::sinpi(a)), FFTUNE_WIDE(cospi, special::cospi(a));
  FFTUNE_WIDE(erfinv, special::erfinv(a)), FFTUNE_WIDE(erfcinv, special::erfcinv(a));
  FFTUNE_WIDE(erfcx, special::erfcx(a)), FFTUNE_WIDE(normcdf, std::erfc(-a / std::numbers::sqrt2) / 2);
  FFTUNE_WIDE(normcdfinv, -std::numbers::sqrt2 * special::erfcinv(2.0 * a));
  FFTUNE_WIDE(j0, ::j0(a)), FFTUNE_WIDE(j1, ::j1(a)), FFTUNE_WIDE(y0, ::y0(a)), FFTUNE_WIDE(y1, ::y1(a));
  FFTUNE_WIDE(cyl_bessel_i0, special::bessel_i(0, a)), FFTUNE_WIDE(cyl_bessel_i1, special::bessel_i(1, a));
  row("lgamma", kFloats, "", []<class T>(T a) -> T {
    int sign = 0;  // lgamma() would put it in a global
    return ::lgamma_r(a, &sign);
  });
  row("jn", kFloats, "", []<class T>(int32_t n, T a) -> T { return special::jn(n, a); });
  row("yn", kFloats, "", []<class T>(int32_t n, T a) -> T { return special::yn(n, a); });
  row("ldexp", kFloats, "", [](auto a, int32_t n) { return std::ldexp(a, n); });
  row("rhypot", kFloats, "", []<class T>(T a, T b) { return 1 / std::hypot(a, b); });
  using std::hypot;
  row("norm3d", kFloats, "", []<class T>(T a, T b, T c) { return hypot(hypot(a, b), c); });
  row("rnorm3d", kFloats, "", []<class T>(T a, T b, T c) { return 1 / hypot(hypot(a, b), c); });
  row("norm4d", kFloats, "", []<class T>(T a, T b, T c, T d) { return hypot(hypot(a, b), hypot(c, d)); });
  row("rnorm4d", kFloats, "",
      []<class T>(T a, T b, T c, T d) { return 1 / hypot(hypot(a, b), hypot(c, d)); });
}

// The GPU's quick approximation of a function, which the CPU computes in full.
#define FFTUNE_QUICK(f) row("__" #f, kFloat, "", [](auto a) { return ::f(a); })

void add_intrinsics(Table& row) {
  FFTUNE_QUICK(sinf), FFTUNE_QUICK(cosf), FFTUNE_QUICK(tanf), FFTUNE_QUICK(expf), FFTUNE_QUICK(exp10f);
  FFTUNE_QUICK(logf), FFTUNE_QUICK(log2f), FFTUNE_QUICK(log10f);
  row("__powf", kFloat, "", []<class T>(T a, T b) { return std::pow(a, b); });
  row("__fdividef", kFloat, "", []<class T>(T a, T b) { return a / b; });
  row("__saturatef", kFloat, "", [](auto a) { return a > 0 ? std::min(a, 1.0F) : 0; });
  row("__frcp_rn", kFloat, "", [](auto a) { return 1 / a; });
  // These two are never fused with each other.
  row("__fadd_rn", kFloat, "", []<class T>(T a, T b) { return a + b; }, kCommutes);
  row("__fmul_rn", kFloat, "", []<class T>(T a, T b) { return a * b; }, kCommutes);
}

#undef FFTUNE_UNARY
#undef FFTUNE_BINARY
#undef FFTUNE_WIDE
#undef FFTUNE_QUICK

}  // namespace

std::size_t bytes_of(Type type) { return std::array{1, 4, 4, 8, 8, 4, 8, 8, 16}.at(static_cast<int>(type)); }

std::string_view cuda_name(Type type) {
  constexpr std::array kNames{"bool",  "int",    "unsigned",       "long long",      "unsigned long long",
                              "float", "double", "Complex<float>", "Complex<double>"};
  return kNames.at(static_cast<int>(type));
}

std::span<const Op> operations() {
  static const Table& table = *[] {
    auto* rows = new Table;
    add_casts(*rows, kBoolAndReals);
    for (const auto add : {add_integers, add_logic, add_arithmetic, add_functions, add_intrinsics})
      add(*rows);
    return rows;
  }();
  return table.rows;
}

}  // namespace fftune::graph
