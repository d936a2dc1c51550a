#include "problem/expression.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <random>
#include <string>

#include "fftune/error.hpp"
#include "fuzz/expression.hpp"
#include "graph/evaluator.hpp"

namespace fftune::detail {
namespace {

using graph::NodeId;
using graph::Type;
using testing::HasSubstr;
using Number = std::complex<double>;

// What the names mean, in the text and in the C++ beside it.
using Real = float;
constexpr float x = 1.7F;
constexpr float w = -0.3F;
constexpr long long b = 37;
constexpr long long i0 = -11;
constexpr std::complex<float> z(-0.6F, 1.9F);

NodeId parsed(graph::Graph& graph, std::string_view text, Type result = Type::c64) {
  return parse_expression(graph, text, "load", result,
                          [&](std::string_view name, auto&&...) -> std::optional<NodeId> {
                            if (name == "x" || name == "w") return graph.leaf(name == "x" ? 0 : 1, Type::f32);
                            if (name == "b" || name == "i0")
                              return graph.leaf(name == "b" ? 2 : 3, Type::i64);
                            return name == "z" ? std::optional(graph.leaf(4, Type::c64)) : std::nullopt;
                          });
}

Number value_of(std::string_view text, Type result = Type::c128) {
  graph::Graph graph;
  graph::Evaluator evaluator(graph, graph.cast(parsed(graph, text, result), Type::c128));
  const std::array<const void*, 5> values{&x, &w, &b, &i0, &z};
  for (graph::Evaluator::Leaf& leaf : evaluator.leaves()) leaf.values = values.at(leaf.number);
  return *static_cast<const Number*>(evaluator.run(1));
}

std::uint64_t key_of(std::string_view text) {
  graph::Graph graph;
  return graph[parsed(graph, text)].hash;
}

std::string mistake_in(std::string_view text, Type result = Type::c64) {
  try {
    value_of(text, result);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wsign-compare"
// NOLINTBEGIN(google-readability-casting,bugprone-integer-division)
#define EXPECT_AS_IN_CPP(...) \
  EXPECT_EQ(value_of(#__VA_ARGS__), Number(static_cast<double>(__VA_ARGS__))) << #__VA_ARGS__

TEST(Expression, MeansWhatItDoesInCpp) {
  EXPECT_AS_IN_CPP(b - i0 - 3 * b / 4 % 5);
  EXPECT_AS_IN_CPP(i0 / 4 + i0 % 4 * 100 + 1 / 2);
  EXPECT_AS_IN_CPP(b & 12 | 1 << 6 ^ b >> 1 + 1);
  EXPECT_AS_IN_CPP(~b + !b - -i0 + +x);
  EXPECT_AS_IN_CPP(b > 3 == i0 <= 2 && x || w >= 0);
  EXPECT_AS_IN_CPP(b and not(i0 not_eq -11) or false);
  EXPECT_AS_IN_CPP(b < 3 ? 1 : b < 40 ? i0 < 0 ? x : w : 0.1);
  EXPECT_AS_IN_CPP(x * 0.1 - x * 0.1F);
  EXPECT_AS_IN_CPP(x + 16777217 + b / 3.F);
  EXPECT_AS_IN_CPP(1e-3 + .5e+1F + 0x1.8p1 + 0x1F + 017 + 0b11 + 2. + 08.5);
  EXPECT_AS_IN_CPP((-1 < 1U) + 2 * (-1 < 1LL) + 4 * (-1 < 0xFFFFFFFF) + 8 * (-1 < 4294967295));
  EXPECT_AS_IN_CPP((unsigned)b * 2654435761U >> 7);
  EXPECT_AS_IN_CPP(i0 * 3ULL >> 40);
  EXPECT_AS_IN_CPP((float)i0 / 3 + (int)-x + static_cast<long long>(x * 9) + int(w) + bool(w));
  EXPECT_AS_IN_CPP((unsigned char)(b * 9) + (signed char)(b * 5) * 1000 + short(b * 1000) * 1e6);
  EXPECT_AS_IN_CPP(sqrtf(b) + std::sqrt(b) + std::sqrt(x) + ::floor(w) + M_PI);
  EXPECT_AS_IN_CPP(std::abs(i0) / 2 + std::abs(w) + std::fmax(x, 0.1) + lroundf(x) / 3 + std::ldexp(x, b));
  EXPECT_EQ(value_of("x * Real(0.1)", Type::f32).real(), x * Real(0.1));
  EXPECT_EQ(value_of("x * Real(0.1)", Type::f64).real(), x * 0.1);
  EXPECT_EQ(value_of("min(b, 5) / 2 + max(w, -1)").real(), 2 + w);
  EXPECT_EQ(value_of("__int_as_float(0x7f800000)").real(), INFINITY);
}
// NOLINTEND(google-readability-casting,bugprone-integer-division)
#pragma GCC diagnostic pop

TEST(Expression, ComputesWithComplexNumbers) {
  const Number c = z;
  const double r = x;
  const std::vector<std::pair<const char*, Number>> cases{
      {"2 * z * z - x + 1 / z", 2.0 * c * c - r + 1.0 / c},
      {"-conj(z) / x + complex(1, b)", -conj(c) / r + Number(1, b)},
      {"z.real() + 2 * (z * z).imag() + imag(x) + real(x) + norm(x)",
       c.real() + 2 * (c * c).imag() + r + r * r},
      {"abs(z) + 2 * norm(z) + 3 * arg(z)", abs(c) + 2 * norm(c) + 3 * arg(c)},
      {"exp(z) + 2 * sqrt(z) + 3 * log(z)", exp(c) + 2.0 * sqrt(c) + 3.0 * log(c)},
      {"polar(-2, x) + (b > 40 ? z : 1) + complex(x)", -std::polar(2.0, r) + 1.0 + r},
      {"z * 1e30 / (z * 2e30)", 0.5},
      {"z / complex(x, -INFINITY) + (isinf(real(z / complex(0, 0))) ? 2 : 1)", 2}};
  for (const auto& [text, expected] : cases) {
    EXPECT_LT(abs(value_of(text, Type::c64) - expected), 1e-6 * abs(expected)) << text;
  }
}

TEST(Expression, HasTheFunctionsThatOnlyCudaHas) {
  const std::vector<std::pair<const char*, double>> cases{
      {"erf(erfinv(1e-9))", 1e-9},
      {"erf(erfinv(-0.49))", -0.49},
      {"erf(erfinv(0.999))", 0.999},
      {"erfc(erfcinv(1e-30))", 1e-30},
      {"erfc(erfcinv(1.7))", 1.7},
      {"normcdf(normcdfinv(0.025))", 0.025},
      {"normcdf(1)", 0.8413447460685429},
      {"erfcx(3)", std::exp(9) * std::erfc(3)},
      {"erfcx(27)", static_cast<double>(std::exp(729.0L) * std::erfc(27.0L))},
      {"cyl_bessel_i0(-8.6)", std::cyl_bessel_i(0, 8.6)},
      {"cyl_bessel_i1(-30)", -std::cyl_bessel_i(1, 30.0)},
      {"jn(3000, 3000)", ::jn(3000, 3000)},
      {"yn(3000, 3000)", ::yn(3000, 3000)},
      {"jn(2147483647, 1e6)", 0},
      {"sinpi(1e9 + 1)", 0},
      {"cospi(7.5)", 0},
      {"sinpi(-0.75)", -std::sqrt(0.5)},
      {"cospi(3)", -1},
      {"rsqrt(4) + rcbrt(8) + exp10(2) + norm4d(1, 1, 1, 1)", 103},
      {"__saturatef(x) + __fdividef(1, 4)", 1.25}};
  for (const auto& [text, expected] : cases) {
    EXPECT_NEAR(value_of(text).real(), expected, 1e-13 * std::abs(expected)) << text;
  }
  EXPECT_EQ(value_of("erfinv(-1)").real(), -INFINITY);
  EXPECT_EQ(value_of("yn(2147483647, 1e9)").real(), -INFINITY);
  for (const char* text :
       {"erfinv(2)", "erfcinv(-1)", "cyl_bessel_i0(NAN)", "jn(2147483647, 3e9)", "yn(2147483647, 3e9)"}) {
    EXPECT_TRUE(std::isnan(value_of(text).real())) << text;
  }
}

TEST(Expression, NoIntegerOperationTraps) {
  EXPECT_EQ(value_of("b / (b - 37) + b % (b - 37) + 1 / 0"), 0.0);
  EXPECT_EQ(value_of("(1LL << 63) / (36 - b) + (1LL << 63) % (36 - b)"), -0x1p63);
  EXPECT_EQ(value_of("1 << b"), 32.0);
  EXPECT_EQ(value_of("int(x * 1e30) + int(x * NAN) + unsigned(w * 9)"), 2147483647.0);
}

TEST(Expression, SpellingsOfOneValueShareAKey) {
  for (const auto& [one, other] :
       std::vector<std::pair<const char*, const char*>>{{"x*w", " w * (x) * 1"},
                                                        {"z * x", "x * conj(conj(z))"},
                                                        {"x / 2", "0.5 * x"},
                                                        {"pow(x, 2)", "norm(x)"},
                                                        {"x > w", "w < x"},
                                                        {"max(x, w)", "fmaxf(w, x)"},
                                                        {"x * Real(2 * M_PI)", "6.2831855f * x"},
                                                        {"complex(z.real(), imag(z))", "1 < 2 ? z : x"},
                                                        {"sqrtf(x)", "sqrt(float(double(x)))"}}) {
    EXPECT_EQ(key_of(one), key_of(other)) << one;
  }
  // These differ in rounding, or for a NaN, an infinity or a negative zero.
  for (const auto& [one, other] : std::vector<std::pair<const char*, const char*>>{{"x * 0", "0"},
                                                                                   {"x - x", "0"},
                                                                                   {"x / x", "1"},
                                                                                   {"x + 0", "x"},
                                                                                   {"x - w", "w - x"},
                                                                                   {"x * 0.1", "x * 0.1f"},
                                                                                   {"x / 3", "x * (1 / 3.f)"},
                                                                                   {"!(x < w)", "x >= w"},
                                                                                   {"z * complex(1, 0)", "z"},
                                                                                   {"float(int(x))", "x"}}) {
    EXPECT_NE(key_of(one), key_of(other)) << one;
  }
}

TEST(Expression, ACopyIsSimplifiedWithItsNewLeaves) {
  graph::Graph from;
  graph::Graph to;
  const NodeId copy = to.copy(from, parsed(from, "z * w + x"), [&](const graph::Node& leaf) {
    return leaf.leaf == 1 ? to.constant(1, Type::f32) : to.leaf(leaf.leaf, leaf.type);
  });
  EXPECT_EQ(to[copy].hash, key_of("x + z"));
  EXPECT_EQ(to.leaves_of(copy), (std::vector{0, 4}));
}

TEST(Expression, AMistakeIsNamedWithItsPlace) {
  for (const auto& [text, message] : std::vector<std::pair<const char*, const char*>>{
           {"2 * x * windw", "the load expression has a mistake at character 9: 'windw' is not"},
           {"x + sine(x)", "character 5: there is no function 'sine'"},
           {"1 + pow(x)", "character 5: 'pow' takes 2 arguments, not 1"},
           {"z < 1 ? z : 0", "character 3: '<' takes no complex number"},
           {"x % 2", "character 3: '%' takes integers"},
           {"polar(z, 1)", "character 1: a complex number stands where a real one is needed"},
           {"2x", "character 1: '2x' is no number"},
           {"1f", "'1f' is no number"},
           {"1e999", "too large"},
           {"x w", "character 3: expected an operator, but found 'w'"},
           {"x *", "character 4: expected a value, but the text ends"},
           {"b ? x", "expected ':'"},
           {"x = 1", "found '='"},
           {"z.abs()", "expected real() or imag()"}}) {
    EXPECT_THAT(mistake_in(text), HasSubstr(message)) << text;
  }
  EXPECT_THAT(mistake_in("z", Type::f32), HasSubstr("gives a complex number where the data is real"));
}

TEST(Expression, NestingIsLimitedAndChainsAreNot) {
  EXPECT_EQ(value_of(repeated("(", kMaxNesting) + "b" + repeated(")", kMaxNesting)), 37.0);
  EXPECT_THAT([] { check_expression(repeated("(", 2000) + "b" + repeated(")", 2000), "load"); },
              testing::ThrowsMessage<InputError>(HasSubstr("nested more than 128 deep")));
  for (const char* prefix : {"-", "!", "(int)", "b?"}) {
    EXPECT_THAT(mistake_in(repeated(prefix, 800) + "b"), HasSubstr("nested more than 128 deep"));
  }
  EXPECT_EQ(value_of(repeated("b+", 2047) + "b"), 2048.0 * b);
  EXPECT_EQ(value_of(repeated("b<9?0:", 600) + "b"), 37.0);
}

TEST(Expression, RandomTextIsReadOrRefused) {
  const std::vector<std::string> values{"x",  "z",    "b",     "i0", "0",   "1",
                                        "-1", "2.5f", "1e300", "3u", "NAN", "0x8000000000000000"};
  const std::vector<std::string> forms{
      "(@+@)",   "@-@",     "@*@",       "@/@",      "@%@",     "(@<<@)",     "@&@",          "(@<@)",
      "(@?@:@)", "-(@)",    "!@",        "(int)@",   "(char)@", "double(@)",  "complex(@,@)", "(@).imag()",
      "abs(@)",  "sqrt(@)", "powf(@,@)", "min(@,@)", "conj(@)", "erfcinv(@)", "ldexp(@,@)"};
  std::mt19937 random(29);
  int read = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string text = "@";
    for (std::size_t at = 0; (at = text.find('@')) != std::string::npos;) {
      const auto& choices = text.size() < 40 && random() % 3 != 0 ? forms : values;
      text.replace(at, 1, choices[random() % choices.size()]);
    }
    if (round % 4 == 0) text[random() % text.size()] = static_cast<char>(random());
    read += static_cast<int>(fuzz::try_expression(text));
  }
  EXPECT_GT(read, 400);
  EXPECT_LT(read, 900);
}

}  // namespace
}  // namespace fftune::detail
