#include "problem/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <climits>
#include <cmath>
#include <numbers>
#include <utility>

#include "fftune/error.hpp"
#include "problem/spelling.hpp"

namespace fftune::detail {
namespace {

using graph::NodeId;
using graph::Type;

struct BinaryOperator {
  std::string_view symbol;
  int precedence;
};
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({{"||", 1},
                                                                 {"&&", 2},
                                                                 {"|", 3},
                                                                 {"^", 4},
                                                                 {"&", 5},
                                                                 {"==", 6},
                                                                 {"!=", 6},
                                                                 {"<", 7},
                                                                 {">", 7},
                                                                 {"<=", 7},
                                                                 {">=", 7},
                                                                 {"<<", 8},
                                                                 {">>", 8},
                                                                 {"+", 9},
                                                                 {"-", 9},
                                                                 {"*", 10},
                                                                 {"/", 10},
                                                                 {"%", 10}});

constexpr auto kOperatorWords =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"and", "&&"},
                                                                  {"or", "||"},
                                                                  {"not", "!"},
                                                                  {"not_eq", "!="},
                                                                  {"xor", "^"},
                                                                  {"bitand", "&"},
                                                                  {"bitor", "|"},
                                                                  {"compl", "~"}});

struct NamedConstant {
  std::string_view name;
  double value;
  Type type;
};
constexpr auto kNamedConstants = std::to_array<NamedConstant>({{"M_PI", std::numbers::pi, Type::f64},
                                                               {"INFINITY", INFINITY, Type::f32},
                                                               {"NAN", NAN, Type::f32},
                                                               {"true", 1, Type::boolean},
                                                               {"false", 0, Type::boolean}});

constexpr auto kTypeWords =
    std::to_array<std::string_view>({"Real", "complex", "float", "double", "bool", "size_t", "long",
                                     "unsigned", "char", "short", "int", "signed", "const"});

/// What a cast names. An integer narrower than `int` is an `int` that has lost some bits.
struct CastType {
  Type type;
  int lost_bits = 0;
  bool is_unsigned = false;
};

bool is_word_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool starts_number(std::string_view text) {
  if (text.starts_with('.')) text.remove_prefix(1);
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

std::size_t token_length(std::string_view text) {
  std::size_t end = 0;
  if (starts_number(text)) {
    const std::string_view exponent = text.starts_with("0x") || text.starts_with("0X") ? "pP" : "eE";
    const auto is_sign = [&](char c) {
      return (c == '+' || c == '-') && exponent.find(text[end - 1]) != text.npos;
    };
    while (end < text.size() && (is_word_letter(text[end]) || text[end] == '.' || is_sign(text[end]))) ++end;
    return end;
  }
  while (end < text.size() && is_word_letter(text[end])) ++end;
  if (end > 0 || text.empty()) return end;
  const bool is_pair = text.starts_with("::") ||
                       std::ranges::count(kBinaryOperators, text.substr(0, 2), &BinaryOperator::symbol) != 0;
  return is_pair ? std::min<std::size_t>(2, text.size()) : 1;
}

template <class Real>
std::optional<double> floating_value(std::string_view digits, bool is_hex) {
  Real value = 0;
  const char* end = digits.data() + digits.size();
  const auto read = std::from_chars(digits.data(), end, value,
                                    is_hex ? std::chars_format::hex : std::chars_format::general);
  if (read.ptr != end || read.ec == std::errc::invalid_argument) return std::nullopt;
  // Out of range leaves the zero, which is right for a tiny number.
  if (read.ec != std::errc{} && digits.find('-') == digits.npos) return std::nullopt;
  return value;
}

NodeId number_of(graph::Graph& graph, std::string_view token) {
  std::string lower(token);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  std::string_view digits = lower;
  const int base =
      digits.starts_with("0x") ? 16 : (digits.starts_with("0b") ? 2 : (digits[0] == '0' ? 8 : 10));
  if (base == 16 || base == 2) digits.remove_prefix(2);
  const bool is_single = digits.ends_with('f');
  if (base != 2 && digits.find_first_of(base == 16 ? "p" : ".e") != digits.npos) {
    if (is_single || digits.ends_with('l')) digits.remove_suffix(1);
    const auto value =
        is_single ? floating_value<float>(digits, base == 16) : floating_value<double>(digits, base == 16);
    if (value) return graph.constant(*value, is_single ? Type::f32 : Type::f64);
  }
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  const std::string_view suffix = digits.substr(stop - digits.data());
  constexpr auto kSuffixes = std::to_array<std::string_view>({"", "u", "l", "ll", "ul", "ull", "lu", "llu"});
  if (error != std::errc{} || std::ranges::count(kSuffixes, suffix) == 0) {
    throw InputError(in_quotes(token) + " is no number, or is too large; write 2, 2.0 or 2.0f");
  }
  const bool is_unsigned = suffix.find('u') != suffix.npos;
  Type type = is_unsigned || value > LLONG_MAX ? Type::u64 : Type::i64;
  if (suffix.find('l') == suffix.npos) {
    if (value <= UINT_MAX && (is_unsigned || base != 10)) type = Type::u32;
    if (value <= INT_MAX && !is_unsigned) type = Type::i32;
  }
  return graph.integer(static_cast<std::int64_t>(value), type);
}

/// Reads C++ by precedence. Only nesting recurses.
class ExpressionParser {
 public:
  ExpressionParser(graph::Graph& graph, std::string_view text, Type real, const Names& names)
      : graph_(graph), text_(text), real_(real), names_(names) {
    advance();
  }

  /// Reads all of the text in that way.
  template <class Value>
  Value whole(Value (ExpressionParser::*read)(), std::string_view place) try {
    Value value = (this->*read)();
    if (!token_.empty()) expected("an operator");
    return value;
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("the {} expression has a mistake at character {}: {}", place, blamed_ + 1, error.what()));
  }

  NodeId sequence() {
    NodeId value = conditional();
    while (take(",")) value = conditional();
    return value;
  }

  std::vector<Subscript> subscripts() {
    std::vector<Subscript> all;
    const bool was_in_subscript = std::exchange(in_subscript_, true);
    while (all.empty() || take(",")) all.push_back({.position = nested(&ExpressionParser::conditional)});
    in_subscript_ = was_in_subscript;
    return all;
  }

 private:
  void advance() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n\f\v", end_), text_.size());
    token_ = text_.substr(at_, token_length(text_.substr(at_)));
    end_ = at_ + token_.size();
    for (const auto& [word, symbol] : kOperatorWords) {
      if (token_ == word) token_ = symbol;
    }
  }

  bool take(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  [[noreturn]] void expected(std::string_view what) {
    blamed_ = at_;
    throw InputError(fmt::format("expected {}, but {}", what,
                                 token_.empty() ? "the text ends" : "found " + in_quotes(token_)));
  }

  void need(std::string_view token) {
    if (!take(token)) expected(in_quotes(token));
  }

  NodeId call(std::size_t at, std::string_view name, std::vector<NodeId> arguments) {
    blamed_ = at;
    return call_function(graph_, name, std::move(arguments), real_);
  }

  NodeId nested(NodeId (ExpressionParser::*read)()) {
    blamed_ = at_;
    if (++depth_ > kMaxNesting) throw InputError(fmt::format("it is nested more than {} deep", kMaxNesting));
    const NodeId value = (this->*read)();
    --depth_;
    return value;
  }

  NodeId conditional() {
    struct Branch {
      std::size_t at;
      NodeId condition;
      NodeId value;
    };
    std::vector<Branch> chain;
    NodeId value = binary(1);
    for (std::size_t at = at_; take("?"); at = at_) {
      chain.push_back({at, value, nested(&ExpressionParser::sequence)});
      need(":");
      value = binary(1);
    }
    for (; !chain.empty(); chain.pop_back()) {
      value = call(chain.back().at, "?:", {chain.back().condition, chain.back().value, value});
    }
    return value;
  }

  NodeId binary(int least_precedence) {
    NodeId left = unary();
    while (true) {
      const auto found = std::ranges::find(kBinaryOperators, token_, &BinaryOperator::symbol);
      if (found == kBinaryOperators.end() || found->precedence < least_precedence) return left;
      const std::size_t at = at_;
      advance();
      left = call(at, found->symbol, {left, binary(found->precedence + 1)});
    }
  }

  NodeId unary() {
    const std::size_t at = at_;
    const std::string_view sign = token_;
    if (take("+")) return nested(&ExpressionParser::unary);
    if (take("-") || take("!") || take("~")) return call(at, sign, {nested(&ExpressionParser::unary)});
    if (take("(")) {
      if (const std::optional<CastType> type = type_name(); type && take(")")) {
        return converted(at, nested(&ExpressionParser::unary), *type);
      }
      end_ = at;
      advance();
    }
    NodeId value = primary();
    while (take(".")) {
      const std::string_view part = token_;
      if (take("real") || take("imag")) {
        need("(");
        need(")");
      } else if (!take("re") && !take("im")) {
        expected("real() or imag()");
      }
      value = call(at, part.starts_with("re") ? "real" : "imag", {value});
    }
    return value;
  }

  NodeId primary() {
    const std::size_t at = blamed_ = at_;
    if (token_ == "(") return bracketed();
    if (take("static_cast")) {
      need("<");
      const std::optional<CastType> type = type_name();
      if (!type) expected("a type such as float");
      need(">");
      return converted(at, bracketed(), *type);
    }
    if (const std::optional<CastType> type = type_name()) {
      const std::vector<NodeId> values = arguments();
      if (values.size() < 2)
        return converted(at, values.empty() ? graph_.integer(0, Type::i32) : values[0], *type);
      if (!is_complex(type->type)) expected("one value in the cast before this");
      return call(at, "complex", values);
    }
    if (text_.substr(at).starts_with("std::")) advance();
    take("::");
    const std::string_view name = token_;
    if (name.empty() || !(starts_number(name) || is_word_letter(name[0]))) expected("a value");
    advance();
    if (starts_number(name)) return number_of(graph_, name);
    if (token_ == "(") return call(at, name, arguments());
    std::vector<Subscript> within;
    if (take("[")) {
      within = subscripts();
      need("]");
    }
    blamed_ = at;
    if (const std::optional<NodeId> value = names_(name, within, in_subscript_)) return *value;
    const auto known = std::ranges::find(kNamedConstants, name, &NamedConstant::name);
    if (known != kNamedConstants.end() && within.empty()) return graph_.constant(known->value, known->type);
    throw InputError(in_quotes(name) + " is not x, b, an index of the shape, or a declared array or scalar");
  }

  NodeId bracketed() {
    need("(");
    const NodeId value = nested(&ExpressionParser::sequence);
    need(")");
    return value;
  }

  std::vector<NodeId> arguments() {
    need("(");
    std::vector<NodeId> values;
    while (!take(")")) {
      if (!values.empty() && !take(",")) expected("',' or ')'");
      values.push_back(nested(&ExpressionParser::conditional));
    }
    return values;
  }

  std::optional<CastType> type_name() {
    std::vector<std::string_view> words;
    for (; std::ranges::count(kTypeWords, token_) != 0 && !names_(token_, {}, false); advance())
      words.push_back(token_);
    if (words.empty()) return std::nullopt;
    const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
    if (has("Real")) return CastType{real_};
    if (has("complex")) return CastType{complex_type(real_)};
    if (has("float") || has("double")) return CastType{has("float") ? Type::f32 : Type::f64};
    if (has("bool")) return CastType{Type::boolean};
    if (has("char") || has("short")) return CastType{Type::i32, has("char") ? 24 : 16, has("unsigned")};
    if (has("long") || has("size_t"))
      return CastType{has("unsigned") || has("size_t") ? Type::u64 : Type::i64};
    return CastType{has("unsigned") ? Type::u32 : Type::i32};
  }

  NodeId converted(std::size_t at, NodeId value, CastType to) {
    blamed_ = at;
    value = graph_.cast(value, to.type);
    if (to.lost_bits == 0) return value;
    if (to.is_unsigned) return graph_.apply("&", {value, graph_.integer(UINT_MAX >> to.lost_bits, to.type)});
    const NodeId count = graph_.integer(to.lost_bits, to.type);
    return graph_.apply(">>", {graph_.apply("<<", {value, count}), count});
  }

  graph::Graph& graph_;
  std::string_view text_;
  Type real_;
  const Names& names_;
  std::string_view token_;  ///< empty at the end
  std::size_t at_ = 0;      ///< where the token starts
  std::size_t end_ = 0;
  std::size_t blamed_ = 0;
  int depth_ = 0;
  bool in_subscript_ = false;
};

}  // namespace

void check_expression(std::string_view text, std::string_view place) {
  constexpr std::size_t kMaxLength = 4096;
  if (text.size() > kMaxLength) {
    throw InputError(
        fmt::format("the {} expression has {} characters; the limit is {}", place, text.size(), kMaxLength));
  }
  const auto refuse = [&](std::string_view part, std::size_t at, std::string_view reason) {
    throw InputError(
        fmt::format("the {} expression holds {} at character {}{}", place, in_quotes(part), at + 1, reason));
  };
  for (const std::string_view part :
       {"{", "}", ";", "#", "\"", "'", "\\", "->", "//", "/*", "<:", "<%", "%:"}) {
    if (const std::size_t at = text.find(part); at != text.npos) {
      refuse(part, at, ": write one expression, without comments");
    }
  }
  if (const std::size_t at = text.find("]["); at != text.npos)
    refuse("][", at, ": write all subscripts in one bracket, as in image[i0, i1]");
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto letter = static_cast<unsigned char>(text[at]);
    if (letter > '~' || (letter < ' ' && std::isspace(letter) == 0))
      refuse("?", at, ", which is not plain ASCII");
    depth +=
        static_cast<int>(letter == '(' || letter == '[') - static_cast<int>(letter == ')' || letter == ']');
    if (depth < 0) refuse(text.substr(at, 1), at, ", which closes nothing");
    if (depth > kMaxNesting)
      refuse(text.substr(at, 1), at, fmt::format(", which is nested more than {} deep", kMaxNesting));
  }
  if (depth > 0) throw InputError(fmt::format("the {} expression leaves a bracket open", place));
}

std::map<std::string, std::size_t> uses_of(std::string_view text) {
  std::map<std::string, std::size_t> most;
  std::vector<std::pair<std::string, std::size_t>>
      open;  // for each bracket, what it subscripts and how often
  std::string word;
  for (std::string_view token; !text.empty(); text.remove_prefix(token.size())) {
    token = text.substr(0, token_length(text));
    if (is_word_letter(token[0])) most.try_emplace(word = token, 0);
    if (token == "[" || token == "(") open.emplace_back(token == "[" ? word : "", 1);
    if (open.empty()) continue;
    auto& [name, count] = open.back();
    if (token == ",") ++count;
    if (!name.empty()) most[name] = std::max(most[name], count);
    if (token == "]" || token == ")") open.pop_back();
  }
  return most;
}

NodeId parse_expression(graph::Graph& graph, std::string_view text, std::string_view place, Type result,
                        const Names& names) {
  check_expression(text, place);
  const NodeId value =
      ExpressionParser(graph, text, real_type(result), names).whole(&ExpressionParser::sequence, place);
  if (is_complex(graph[value].type) && !is_complex(result)) {
    throw InputError(fmt::format(
        "the {} expression gives a complex number where the data is real; take abs(), norm() or real() of it",
        place));
  }
  return graph.cast(value, result);
}

std::vector<Subscript> parse_subscripts(graph::Graph& graph, std::string_view text, std::string_view place,
                                        Type real, const Names& names) {
  check_expression(text, place);
  return ExpressionParser(graph, text, real, names).whole(&ExpressionParser::subscripts, place);
}

}  // namespace fftune::detail
