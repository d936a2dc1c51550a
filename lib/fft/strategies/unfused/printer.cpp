#include "fft/strategies/unfused/printer.hpp"

#include <array>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

#include "fft/kernels/lower/value_source.hpp"

namespace fftune::detail::unfused {

std::int64_t length_at(const Sizes& sizes, int dim) {
  return dim == kBatchDim ? sizes.problem.batch() : sizes.problem.fft().shape[dim - 1];
}

std::int64_t members_per_entry(const Sizes& sizes) {
  return member_count(sizes.problem.fft()) / sizes.problem.batch();
}

int Numbers::add(Size size) {
  entries_.push_back({std::move(size), false});
  return count_++;
}

int Numbers::add_divisor(Size size) {
  entries_.push_back({std::move(size), true});
  return std::exchange(count_, count_ + 3);
}

template <class Int>
void Numbers::write(const Sizes& sizes, Int* numbers) const {
  for (const Entry& entry : entries_) {
    const auto value = static_cast<std::uint64_t>(entry.size(sizes));
    *numbers++ = static_cast<Int>(value);
    if (!entry.is_divisor) continue;
    // With the reciprocal rounded up to 32 bits, the quotient is exact for every number below 2^31.
    const auto shift = static_cast<int>(std::bit_width(static_cast<std::uint32_t>(value - 1)));
    *numbers++ = static_cast<Int>(((std::uint64_t{1} << (31 + shift)) + value - 1) / value);
    *numbers++ = shift;
  }
}
template void Numbers::write(const Sizes&, std::int32_t*) const;
template void Numbers::write(const Sizes&, std::int64_t*) const;

Printer::Printer(const Description& problem, const WorkArray& work) : form_{problem, work, {}} {
  for (int d = 0; d <= std::ssize(problem.fft().shape); ++d)
    (is_transformed(problem.fft(), d) ? points_ : members_).push_back(d);
  dims_ = members_;
  dims_.insert(dims_.end(), points_.begin(), points_.end());
}

void Printer::start(Size threads) {
  line("Int t = Int(blockIdx.x) * kThreads + Int(threadIdx.x);");
  line("if (t >= {}) return;", number(std::move(threads)));
}

std::string Printer::number(Size size) { return fmt::format("n[{}]", numbers_.add(std::move(size))); }

std::string Printer::divisor(Size size) {
  return fmt::format("n + {}", numbers_.add_divisor(std::move(size)));
}

std::string Printer::segments(const MapOf& map, bool inverts) {
  const int first = numbers_.count();
  for (std::size_t s = 0; s < map(form_).size(); ++s) {
    for (std::size_t field = 0; field < 4; ++field) {
      numbers_.add([=](const Sizes& sizes) {
        const Segment& one = map(sizes)[s];
        const long long moved = inverts ? one.start : 0;
        return std::array<std::int64_t, 4>{one.first + moved, one.end + moved, one.start - 2 * moved,
                                           one.step}[field];
      });
    }
  }
  return fmt::format("n + {}", first);
}

std::string Printer::follow(std::string position, const MapOf& map, bool inverts) {
  if (map(form_).empty()) return position;
  return fmt::format("follow<{}>({}, {}, is_held)", map(form_).size(), position, segments(map, inverts));
}

std::string Printer::address(char variable, std::span<const int> dims, const SizeOf& stride) {
  std::string sum = "Int(0)";
  for (const int d : dims)
    sum += fmt::format(" + {}{} * {}", variable, d, number([=](const Sizes& at) { return stride(at, d); }));
  return sum;
}

std::string Printer::affine(const Size& offset, const SizeOf& step) {
  std::string sum = number(offset);
  for (const int d : dims_) {
    const std::string index = in_whole(d);
    sum += " + " + index + " * " + number([=](const Sizes& at) { return step(at, d); });
  }
  return sum;
}

std::string Printer::address(const CoordinatesOf& coordinates, std::span<const int> dims,
                             std::span<const std::string> gathers, const SizeOf& stride) {
  // Those without segments come to one step for each index.
  std::vector<int> straight;
  std::string others;
  for (const int c : dims) {
    const Coordinate& form = coordinates(form_)[c];
    if (form.is_affine()) {
      straight.push_back(c);
      continue;
    }
    const std::string position =
        form.gather >= 0 ? gathers[form.gather]
                         : affine([=](const Sizes& at) { return coordinates(at)[c].offset; },
                                  [=](const Sizes& at, int d) { return coordinates(at)[c].steps.at(d); });
    others += " + " + follow(position,
                             [=](const Sizes& at) -> const AxisMap& { return coordinates(at)[c].segments; });
    others += " * " + number([=](const Sizes& at) { return stride(at, c); });
  }
  const auto sum = [=](const Sizes& at, const auto& part) {
    // It wraps round only for a dimension of one element, whose index is 0.
    std::uint64_t total = 0;
    for (const int c : straight)
      total += static_cast<std::uint64_t>(part(coordinates(at)[c])) * stride(at, c);
    return static_cast<std::int64_t>(total);
  };
  const auto offset = [=](const Sizes& at) { return sum(at, std::mem_fn(&Coordinate::offset)); };
  const auto step = [=](const Sizes& at, int d) {
    return sum(at, [d](const Coordinate& one) { return one.steps.at(d); });
  };
  return (straight.empty() ? "Int(0)" : affine(offset, step)) + others;
}

std::string Printer::work_address(Tensor WorkArray::* array, std::string_view member) {
  const auto stride = [=](const Sizes& at, int d) { return (at.work.*array).strides[d]; };
  const std::string pitch = number([=](const Sizes& at) { return stride(at, kBatchDim); });
  const std::string rows = address('p', std::span(points_).first(points_.size() - 1), stride);
  return fmt::format("{} * {} + {} + p{}", member, pitch, rows, points_.back());
}

std::string Printer::read(const Tensor& tensor, std::string_view pointer, std::string_view address,
                          std::string_view as) {
  return fmt::format("load_element<{}, {}, {}>({}, {})", as, passes::type_name(tensor.type),
                     tensor.type.complex, pointer, address);
}

std::string Printer::pointer_to(int array) {
  if (array == Description::kInput) return "arrays.in";
  return fmt::format("with.arrays[{}]", array - Description::kFirstOperand);
}

void Printer::take(char variable, std::span<const int> dims, const SizeOf& length) {
  for (const int d : std::views::reverse(dims)) {
    const std::string index =
        d == kBatchDim ? "t" : "take(t, " + divisor([=](const Sizes& at) { return length(at, d); }) + ")";
    line("const Int {}{} = {};", variable, d, index);
  }
}

void Printer::locate_member() {
  line("t = {} + m;", number([](const Sizes& at) { return at.first; }));
  take('i', members_, length_at);
}

void Printer::number_member() {
  std::string sum = "i0";
  for (const int d : members_ | std::views::drop(1))
    sum = fmt::format("({} * {} + i{})", sum, number([=](const Sizes& at) { return length_at(at, d); }), d);
  line("const Int m = {} - {};", sum, number([](const Sizes& at) { return at.first; }));
}

void Printer::locate_result(std::size_t write, int dim) {
  const std::string index = fmt::format("i{}", dim);
  const auto map = [=](const Sizes& at) -> const AxisMap& { return at.problem.writes[write].map[dim]; };
  line("const Int p{} = {};", dim, work().crops ? index : follow(index, map, true));
}

std::string Printer::in_whole(int dim) {
  if (is_transformed(problem().fft(), dim)) return fmt::format("i{}", dim);
  return fmt::format("(i{} + {})", dim,
                     number([=](const Sizes& at) { return at.problem.whole.empty() ? 0 : at.origin[dim]; }));
}

std::string Printer::member_number() {
  std::string sum = in_whole(kBatchDim);
  for (const int d : members_ | std::views::drop(1)) {
    const std::string length = number(
        [=](const Sizes& at) { return at.problem.whole.empty() ? length_at(at, d) : at.problem.whole[d]; });
    sum = fmt::format("({} * {} + {})", sum, length, in_whole(d));
  }
  return sum;
}

std::string Printer::operand(int tensor, std::string_view as) {
  const Tensor& array = problem().tensors[tensor];
  const auto stride = [=](const Sizes& at, int d) { return at.problem.tensors[tensor].strides[d]; };
  if (tensor == Description::kInput) return read(array, pointer_to(tensor), address('i', dims_, stride));
  if (!array.is_filter)
    return read(array, pointer_to(tensor), affine([](const Sizes&) { return 0; }, stride), as);
  const std::string count = divisor([](const Sizes& at) { return at.problem.filter()->shape[kBatchDim]; });
  std::string sum = fmt::format("remainder_of({}, {}) * ", member_number(), count);
  sum += number([=](const Sizes& at) { return stride(at, kBatchDim); });
  return read(array, "with.filter", sum + " + " + address('i', points_, stride));
}

std::string Printer::result(int stage, std::string_view member) {
  if (stage + 1 < std::ssize(problem().stages))
    return read(work().bins, "arrays.results", work_address(&WorkArray::bins, member));
  return read(work().results, "arrays.results", work_address(&WorkArray::results, member)) + " * scale";
}

// Where a view holds nothing, its address is still that of an element.
std::string Printer::view(int which, std::span<const std::string> gathers, std::string_view as) {
  const MappedRead& form = problem().views[which];
  const auto coordinates = [=](const Sizes& at) -> const Coordinates& { return at.problem.views[which].at; };
  std::string value;
  if (form.of.of == Read::Of::result) {
    const auto stride = [dims = members_](const Sizes& at, int dim) {
      std::int64_t members = 1;
      for (const int d : dims) members *= d > dim ? length_at(at, d) : 1;
      return members;
    };
    std::string member = "(i0 * " + number(members_per_entry);
    member += " - " + number([](const Sizes& at) { return at.first; });
    member += " + " + address(coordinates, std::span(members_).subspan(1), gathers, stride);
    value = result(form.of.which, member + ")");
  } else {
    const int tensor = form.of.which;
    const auto stride = [=](const Sizes& at, int d) { return at.problem.tensors[tensor].strides[d]; };
    std::vector<int> dims(form.at.size());
    std::iota(dims.begin(), dims.end(), 0);
    // The input's batch counts in the tile.
    const std::size_t own = tensor == Description::kInput ? 1 : 0;
    std::string sum = address('i', std::span(dims).first(own), stride);
    sum += " + " + address(coordinates, std::span(dims).subspan(own), gathers, stride);
    value = read(problem().tensors[tensor], pointer_to(tensor), sum, as);
  }
  return fmt::format(
      "[&] {{ bool is_held = true; auto value = {}; if (!is_held) value = {{}}; return value; }}()", value);
}

std::string Printer::leaf(const graph::Node& node, std::span<const std::string> gathers) {
  const auto [of, which] = Read::at(node.leaf);
  if (of == Read::Of::index) return in_whole(which);
  if (of == Read::Of::member) return member_number();
  if (of == Read::Of::scalar) return passes::scalar_read(which, node.type);
  const std::string_view as = cuda_name(real_type(node.type));
  std::string value = "combined";
  if (of == Read::Of::tensor) value = operand(which, as);
  if (of == Read::Of::result) value = result(which, "m");
  if (of == Read::Of::view) value = view(which, gathers, as);
  return is_complex(node.type) ? value : "(" + value + ").re";
}

std::vector<std::string> Printer::values(std::span<const NodeId> roots) {
  graph::CudaSource source = cuda_source(problem().graph, roots, std::bind_front(&Printer::leaf, this));
  text_ += source.statements;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const graph::Type type = problem().graph[roots[i]].type;
    if (!is_complex(type) && !is_integral(type)) source.values[i] = "Value{" + source.values[i] + ", 0}";
  }
  return source.values;
}

}  // namespace fftune::detail::unfused
