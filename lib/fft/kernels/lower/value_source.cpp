#include "fft/kernels/lower/value_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <numeric>
#include <utility>

#include "fft/kernels/device/spec.hpp"
#include "fft/kernels/lower/mixing.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/members.hpp"
#include "graph/views.hpp"

namespace fftune::passes {
namespace {

using detail::Coordinate;
using detail::Description;
using detail::Read;
using detail::Tensor;

/// Each costs every element a few instructions.
constexpr std::size_t kMostFollowed = 16;

Access access_of(int tensor) {
  return {[=](const Description& actual) -> const Tensor& { return actual.tensors[tensor]; },
          {},
          tensor != Description::kInput};
}

Access view_access(const Description& problem, int view) {
  Access access = access_of(problem.views[view].of.which);
  access.coordinates = [=](const Description& actual) -> const auto& { return actual.views[view].at; };
  return access;
}

/// For a view of a result. Its address is the index along the mixed dimension.
Access sibling_access(const Description& problem, int view) {
  Tensor rows{.strides = std::vector<std::int64_t>(problem.views[view].at.size())};
  rows.strides.at(mixed_dim(problem).value()) = 1;
  Access access = view_access(problem, view);
  access.tensor = [rows](const Description&) -> const Tensor& { return rows; };
  return access;
}

std::string array_name(int tensor) {
  return tensor == Description::kInput ? "with.input"
                                       : fmt::format("with.arrays[{}]", tensor - Description::kFirstOperand);
}

/// The first template arguments of a read.
std::string types_of(graph::Type value, const Tensor& array) {
  return fmt::format("{}, {}, {}", cuda_name(real_type(value)), type_name(array.type), array.type.complex);
}

/// The longest with a step of 1, or null.
const detail::Segment* main_segment(const Coordinate& at) {
  const detail::Segment* found = nullptr;
  for (const detail::Segment& segment : at.segments) {
    if (segment.step == 1 && (found == nullptr || segment.end - segment.first > found->end - found->first))
      found = &segment;
  }
  return found;
}

bool is_framed(const Description& problem, const Coordinate& at) {
  std::array<bool, 2> moves{};
  for (int d = 0; d < std::ssize(problem.input().shape); ++d)
    moves.at(detail::is_transformed(problem.fft(), d) ? 1 : 0) |= at.steps.at(d) != 0;
  return at.gather < 0 && moves[0] && moves[1] && main_segment(at) != nullptr;
}

/// Each view that the first stage reads, with one of its coordinates.
std::vector<std::pair<int, std::size_t>> framed_coordinates(const Description& problem) {
  std::vector<std::pair<int, std::size_t>> found;
  for (const int leaf : problem.graph.leaves_of(problem.stages.front().input)) {
    const auto [of, which] = Read::at(leaf);
    for (std::size_t c = 0; of == Read::Of::view && c < problem.views[which].at.size(); ++c) {
      if (is_framed(problem, problem.views[which].at[c])) found.emplace_back(which, c);
    }
  }
  return found;
}

/// What the transformed dimensions add to a position in the first stage, at least or at most.
std::int64_t reach_in_line(const Description& problem, const Coordinate& at, bool most) {
  const std::vector<std::int64_t> elements = elements_of(problem, detail::Side::input);
  std::int64_t reach = 0;
  for (int d = 0; d < std::ssize(elements); ++d) {
    if (detail::is_transformed(problem.fft(), d) && (at.steps.at(d) > 0) == most)
      reach += at.steps.at(d) * (elements[d] - 1);
  }
  return reach;
}

/// No value is worked out at an index from here on.
std::vector<std::int64_t> index_bounds(const Description& problem) {
  std::vector<std::int64_t> bounds = whole_lengths(problem);
  const auto raise = [&](const std::vector<std::int64_t>& shape) {
    std::ranges::transform(bounds, shape, bounds.begin(), std::ranges::max);
  };
  raise(elements_of(problem, detail::Side::input));
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    raise(elements_of(problem, problem.writes[k]));
    if (problem.writes[k].after) raise(problem.output(k).shape);
  }
  return bounds;
}

/// In floating point, which cannot overflow.
std::pair<double, double> position_bounds(const Description& problem, const Coordinate& at) {
  std::pair<double, double> bounds(at.offset, at.offset);
  const std::vector<std::int64_t> ends = index_bounds(problem);
  for (std::size_t d = 0; d < ends.size(); ++d)
    (at.steps.at(d) < 0 ? bounds.first : bounds.second) +=
        static_cast<double>(at.steps.at(d)) * static_cast<double>(ends[d] - 1);
  return bounds;
}

}  // namespace

const char* type_name(detail::ElementType type) {
  // In the order of Storage.
  constexpr std::array kNames{"Half",        "Bfloat",        "float",        "double",
                              "signed char", "unsigned char", "short",        "unsigned short",
                              "int",         "long long",     "unsigned char"};
  return kNames.at(static_cast<std::size_t>(type.storage));
}

bool has_frames(const Description& problem) { return !framed_coordinates(problem).empty(); }

bool has_wide_indices(const Description& problem) {
  if (problem.any_size) return false;  // its family is bounded
  const std::vector<std::int64_t> lengths = whole_lengths(problem);
  auto most = static_cast<double>(detail::product(lengths));
  const auto add_tensor = [&](const Tensor& tensor) {
    const std::size_t span = bytes_of(tensor) / bytes_of(tensor.type);
    most = std::max(most, static_cast<double>(span));
  };
  const auto add_coordinates = [&](const detail::Coordinates& coordinates) {
    for (const Coordinate& at : coordinates) {
      const auto [least, largest] = position_bounds(problem, at);
      most = std::max({most, -least, largest});
      for (const auto& [first, end, start, step] : at.gather < 0 ? at.segments : detail::AxisMap())
        most = std::max({most, std::fabs(first), std::fabs(end), std::fabs(start)});
    }
  };
  std::ranges::for_each(problem.arrays(), add_tensor);
  add_tensor(problem.input());
  for (const detail::MappedRead& view : problem.views) add_coordinates(view.at);
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    add_tensor(problem.output(k));
    add_coordinates(problem.writes[k].place);
  }
  return most > INT_MAX / 4.0;
}

std::string ValuePrinter::head(std::string_view result, std::string_view name, std::string_view parameters) {
  return fmt::format(
      "template <class Where>\nstatic FFTUNE_INLINE {} {}({}[[maybe_unused]] Where at, [[maybe_unused]] "
      "const "
      "With& with) {{\n",
      result, name, parameters);
}

graph::CudaSource ValuePrinter::statements(std::span<const graph::NodeId> values) {
  std::string origins;
  if (!problem_.whole.empty()) origins = fmt::format("at.set({}, at[0]);\n", problem_.whole.size());
  for (int d = 0; d < std::ssize(problem_.whole); ++d) {
    if (!detail::is_transformed(problem_.fft(), d)) origins += fmt::format("at.add_origin(with, {});\n", d);
  }
  graph::CudaSource source = cuda_source(problem_.graph, values, std::bind_front(&ValuePrinter::leaf, this));
  source.statements.insert(0, origins);
  return source;
}

std::string ValuePrinter::as_complex(graph::NodeId value, const std::string& name) const {
  return is_complex(problem_.graph[value].type) ? name : "Complex<Real>{" + name + ", 0}";
}

std::string ValuePrinter::function(std::string_view name, graph::NodeId value) {
  return function(name, value, "");
}

std::string ValuePrinter::function(std::string_view name, graph::NodeId value, const std::string& start) {
  const graph::CudaSource source = statements({&value, 1});
  return head("Complex<Real>", name, "[[maybe_unused]] Complex<Real> x, ") + start + source.statements +
         "return " + as_complex(value, source.values[0]) + ";\n}\n";
}

std::string ValuePrinter::load_functions(bool indirect) {
  const graph::NodeId value = problem_.stages.front().input;
  std::string start;
  if (indirect && reads(problem_, value, {Read::Of::tensor, Description::kInput})) {
    const graph::Type real = real_type(problem_.graph[value].type);
    start = "x = " + read(access_of(Description::kInput), array_name(Description::kInput), real) + ";\n";
  }
  std::string text = function("load", value, start);
  if (!indirect || !has_frames(problem_)) return text;
  is_inside_ = true;
  text += function("load_inside", value, start);
  is_inside_ = false;
  return text + inside_test();
}

std::string ValuePrinter::inside_test() {
  std::string text = head("bool", "lies_inside", "") + statements({}).statements + "bool inside = true;\n";
  for (const auto& [view, c] : framed_coordinates(problem_)) {
    const auto bound = [&](bool is_end) {
      return size([=](const Description& actual) {
        const Coordinate& at = actual.views[view].at[c];
        return (is_end ? main_segment(at)->end : main_segment(at)->first) - reach_in_line(actual, at, is_end);
      });
    };
    const std::string start = position(view_access(problem_, view), c, "at", true);
    const std::string first = bound(false);
    text += fmt::format("inside &= {0} >= {1};\ninside &= {0} < {2};\n", start, first, bound(true));
  }
  return text + "return inside;\n}\n";
}

std::string ValuePrinter::size(CallSizes::Size of) {
  const long long number = sizes_.of(problem_, std::move(of));
  return number < kernels::kFromCall ? std::to_string(number)
                                     : fmt::format("with.sizes[{}]", number - kernels::kFromCall);
}

std::string scalar_read(int which, graph::Type type) {
  const auto parts =
      fmt::format("with.{}[{}]", real_type(type) == graph::Type::f32 ? "singles" : "doubles", which);
  if (is_complex(type)) return fmt::format("Complex<Real>{{{0}[0], {0}[1]}}", parts);
  return is_integral(type) ? fmt::format("((long long){0}[0] + (long long){0}[1])", parts) : parts + "[0]";
}

std::string ValuePrinter::leaf(const graph::Node& node, std::span<const std::string> gathers) {
  const auto [of, which] = Read::at(node.leaf);
  if (of == Read::Of::index) return fmt::format("at[{}]", which);
  if (of == Read::Of::member) return member_number();
  if (of == Read::Of::scalar) return scalar_read(which, node.type);
  std::string value = "x";
  if (of == Read::Of::view) {
    value = view_read(node, gathers);
  } else if (of == Read::Of::tensor && which != Description::kInput) {
    value = problem_.tensors[which].is_filter ? filter_read(node.type)
                                              : read(access_of(which), array_name(which), node.type);
  }
  return is_complex(node.type) ? value : value + ".re";
}

std::string ValuePrinter::member_number() {
  std::string sum = "Int(0)";
  for (int d = 0; d < std::ssize(problem_.input().shape); ++d) {
    if (detail::is_transformed(problem_.fft(), d)) continue;
    sum += fmt::format(" + at[{}] * Int({})", d,
                       size([d](const Description& actual) { return member_strides(actual)[d]; }));
  }
  return sum;
}

std::string ValuePrinter::filter_read(graph::Type type) {
  const Tensor& filter = *problem_.filter();
  std::vector<std::int64_t> strides = filter.strides;
  std::string pointer = "with.filter";
  if (const std::int64_t stride = std::exchange(strides[detail::kBatchDim], 0); stride != 0) {
    const std::string member = member_number();
    pointer =
        fmt::format("static_cast<const Real*>(with.filter) + Unsigned({}) % Unsigned({}) * {}LL", member,
                    size([](const Description& actual) { return actual.filter()->shape[detail::kBatchDim]; }),
                    stride * (filter.type.complex ? 2 : 1));
  }
  return fmt::format("at.template read<{}, 0, {}>({}, nullptr)", types_of(type, filter),
                     fmt::join(strides, ", "), pointer);
}

bool ValuePrinter::is_followed(const Coordinate& at) const {
  return !at.is_affine() && !(is_inside_ && is_framed(problem_, at));
}

std::string ValuePrinter::read(const Access& access, const std::string& array, graph::Type type) {
  return fmt::format("at.template read<{}, {}>({}, sizes_in(with))", types_of(type, access.tensor(problem_)),
                     affine_part(access), array);
}

std::string ValuePrinter::view_read(const graph::Node& node, std::span<const std::string> gathers) {
  const int number = Read::at(node.leaf).which;
  const detail::MappedRead& view = problem_.views[number];
  if (view.of.of == Read::Of::result)
    return fmt::format("at.result({})", spot(sibling_access(problem_, number), "at", gathers));
  const Tensor& tensor = problem_.tensors[view.of.which];
  const Access access = view_access(problem_, number);
  const std::string array = array_name(view.of.which);
  bool follows = false;
  bool moves_whole_lines = !problem_.any_size;
  for (std::size_t c = 0; c < view.at.size(); ++c) {
    const Coordinate& at = view.at[c];
    if (!is_followed(at)) continue;
    follows = true;
    if (!tensor.type.complex && tensor.strides[c] % 2 != 0) moves_whole_lines = false;
    const int last = detail::halved_dim(problem_.fft());
    if (at.gather < 0 ? at.steps.at(last) != 0 : depends_on(problem_, node.inputs()[at.gather], last))
      moves_whole_lines = false;
  }
  if (!follows) return read(access, array, node.type);
  const std::string types = types_of(node.type, tensor);
  if (!moves_whole_lines)
    return fmt::format("{}.template read<{}>({})", spot(access, "at", gathers), types, array);
  const std::string start = followed_part(access, "at", gathers);
  return fmt::format("Spot<Int>{{0}}{}.template read_from<{}, {}>(at, {}, nullptr)", start, types,
                     affine_part(access), array);
}

std::string ValuePrinter::affine_part(const Access& access) {
  const Tensor& tensor = access.tensor(problem_);
  const std::size_t rank = problem_.input().shape.size();
  const bool moves_with_tile = access.coordinates && !access.is_operand && !problem_.whole.empty();
  const auto stride_of = [&](std::size_t c) {
    return sizes_.of(problem_, [=](const Description& actual) { return access.tensor(actual).strides[c]; });
  };
  // What a family has in common.
  const auto is_fixed = [&](std::size_t c) {
    return (access.is_operand && tensor.strides[c] == 0) ||
           (c + 1 == tensor.strides.size() && tensor.strides[c] == 1);
  };
  std::vector<long long> numbers{0};
  if (!access.coordinates) {
    for (std::size_t d = 0; d < rank; ++d) numbers.push_back(is_fixed(d) ? tensor.strides[d] : stride_of(d));
    return fmt::format("{}", fmt::join(numbers, ", "));
  }
  const detail::Coordinates& all = access.coordinates(problem_);
  std::vector<std::size_t> used;
  for (std::size_t c = moves_with_tile ? 1 : 0; c < all.size(); ++c) {
    if (!is_followed(all[c])) used.push_back(c);
  }
  const auto sum_of = [&](auto term) {
    return [=](const Description& actual) {
      std::int64_t sum = 0;
      for (const std::size_t c : used)
        sum += term(access.coordinates(actual)[c]) * access.tensor(actual).strides[c];
      return sum;
    };
  };
  numbers[0] = sizes_.of(problem_, sum_of([](const Coordinate& at) {
                           return at.offset + (at.segments.empty() ? 0 : main_segment(at)->start);
                         }));
  for (int d = 0; std::cmp_less(d, rank); ++d) {
    const CallSizes::Size stride = sum_of([d](const Coordinate& at) { return at.steps.at(d); });
    const bool is_known = std::ranges::all_of(used, [&](std::size_t c) {
      return all[c].steps.at(d) == 0 || (detail::is_transformed(problem_.fft(), d) && is_fixed(c));
    });
    numbers.push_back(is_known ? stride(problem_) : sizes_.of(problem_, stride));
  }
  if (moves_with_tile) numbers.push_back(stride_of(detail::kBatchDim));
  return fmt::format("{}", fmt::join(numbers, ", "));
}

/// `of_line` leaves out the transformed dimensions.
std::string ValuePrinter::position(const Access& access, std::size_t c, std::string_view place,
                                   bool of_line) {
  const Coordinate& at = access.coordinates(problem_)[c];
  std::vector<long long> numbers{
      sizes_.of(problem_, [=](const Description& actual) { return access.coordinates(actual)[c].offset; })};
  for (int d = 0; d < std::ssize(problem_.input().shape); ++d) {
    if (detail::is_transformed(problem_.fft(), d) || at.steps.at(d) == 0) {
      numbers.push_back(of_line ? 0 : at.steps.at(d));
    } else {
      numbers.push_back(sizes_.of(
          problem_, [=](const Description& actual) { return access.coordinates(actual)[c].steps.at(d); }));
    }
  }
  return fmt::format("{}.template sum<{}>(sizes_in(with))", place, fmt::join(numbers, ", "));
}

std::string ValuePrinter::spot(const Access& access, std::string_view place,
                               std::span<const std::string> gathers) {
  const std::string start =
      fmt::format("Spot<Int>{{{}.template sum<{}>(sizes_in(with))}}", place, affine_part(access));
  return start + followed_part(access, place, gathers);
}

std::string ValuePrinter::is_held(const Access& access, std::string_view place) {
  return "Spot<Int>{0}" + followed_part(access, place, {}) + ".held";
}

std::string ValuePrinter::followed_part(const Access& access, std::string_view place,
                                        std::span<const std::string> gathers) {
  std::string text;
  for (std::size_t c = 0; access.coordinates && c < access.coordinates(problem_).size(); ++c) {
    const Coordinate& at = access.coordinates(problem_)[c];
    if (!is_followed(at)) continue;
    require(at.segments.size() <= kMostFollowed, "a subscript has too many segments");
    const long long stride =
        sizes_.of(problem_, [=](const Description& actual) { return access.tensor(actual).strides[c]; });
    std::string segments;
    for (std::size_t s = 0; s < at.segments.size(); ++s) {
      segments += ", graph::Segment{";
      for (const auto bound : {&detail::Segment::first, &detail::Segment::end, &detail::Segment::start}) {
        require(at.segments[s].*bound < kernels::kFromCall, "a subscript is too large");
        segments += fmt::format("{}, ", sizes_.of(problem_, [=](const Description& actual) {
          return access.coordinates(actual)[c].segments[s].*bound;
        }));
      }
      segments += fmt::format("{}}}", at.segments[s].step);
    }
    const std::string where = at.gather >= 0 ? gathers[at.gather] : position(access, c, place, false);
    if (at.gather >= 0 || problem_.any_size) {
      text += fmt::format(".template along_any<{}{}>({}, sizes_in(with))", stride, segments, where);
    } else {
      const auto [least, most] = position_bounds(problem_, at);
      require(std::max(-least, most) < kernels::kFromCall, "a subscript is too large");
      text += fmt::format(".template along<{}, {:.0f}, {:.0f}{}>({})", stride, least, most, segments, where);
    }
  }
  return text;
}

}  // namespace fftune::passes
