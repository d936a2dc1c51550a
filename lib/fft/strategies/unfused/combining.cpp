#include "fft/strategies/unfused/combining.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "device/bytes.hpp"
#include "fft/kernels/lower/value_source.hpp"

namespace fftune::detail::unfused {
namespace {

// In the text, `c0`, `c1`, ... are the indices of a total, and `totals` has a member for each write.

std::int64_t kept_at(const Sizes& at, int dim) { return at.group->kept[dim]; }
std::int64_t elements_at(const Sizes& at, int dim) { return at.group->elements[dim]; }
std::int64_t totals_at(const Sizes& at) { return divide_up(at.count, at.group->run) * at.group->points; }

template <class Field>
Size of_round(Field Round::* field) {
  return [=](const Sizes& at) { return at.round.*field; };
}

/// All but the batch.
std::vector<int> axis_dims(const Printer& p) {
  std::vector<int> dims(p.dims().size() - 1);
  std::iota(dims.begin(), dims.end(), 1);
  return dims;
}

bool has_pairs(const Printer& p, std::size_t write) {
  return is_complex(p.problem().graph[p.problem().writes[write].value].type);
}

std::string total_type(const Printer& p, std::size_t write) {
  const Combiner how = p.problem().writes[write].how;
  if (how == Combiner::sum) return fmt::format("Sum<{}>", has_pairs(p, write));
  return how == Combiner::max ? "Maximum<Real>" : "Argmax<Real, Int>";
}

std::string weight_at(Printer& p, int matrix, std::string_view element, std::string_view column) {
  const auto stride = [&](std::size_t from_end) {
    return p.number([=](const Sizes& at) { return *(at.problem.tensors[matrix].strides.end() - from_end); });
  };
  std::string address = fmt::format("{} * {}", element, stride(2));
  address += fmt::format(" + {} * {}", column, stride(1));
  return "Real(" + Printer::read(p.problem().tensors[matrix], Printer::pointer_to(matrix), address) + ".re)";
}

/// Once the indices of an element and its member are known. Gives the value of each write.
std::vector<std::string> print_term(Printer& p, const WriteGroup& group) {
  p.line("bool is_held = true;");
  for (const int d : p.points()) p.locate_result(group.writes.front(), d);
  std::vector<NodeId> roots;
  for (const std::size_t write : group.writes) roots.push_back(p.problem().writes[write].value);
  std::vector<std::string> values = p.values(roots);
  for (std::string& value : values) value = fmt::format("(is_held ? {} : Value{{0, 0}})", value);
  return values;
}

/// Where each term has a number. A few are read before any is added.
void print_numbered_terms(Printer& p, const WriteGroup& group) {
  const int matrix = p.problem().writes[group.writes.front()].matrix;
  const int last = p.points().back();
  if (matrix >= 0) {
    p.line("const Int* const band = static_cast<const Int*>(arrays.totals) + 2 * c{};", last);
    p.line("const Int first = band[0];\nconst Int terms = band[1] - first;");
  } else {
    const bool is_carried = group.form == WriteForm::runs;
    p.line("const Int terms = {};",
           is_carried || !group.dropped.empty() ? p.number(of_round(&Round::terms)) : "1");
    p.line("const Int first = {};",
           is_carried ? p.number([](const Sizes& at) { return at.first % at.group->run; }) : "0");
  }
  p.line("for (Int term = lane; term < terms; term += kItems * lanes) {{");
  p.line("Value values[{}][kItems];\nFFTUNE_UNROLL for (int k = 0; k < kItems; ++k) {{", group.writes.size());
  p.line("t = least(term + k * lanes, terms - 1);");
  if (group.form == WriteForm::runs) {
    p.line("const Int m = in_chunk * terms + t;");
    p.locate_member();
    for (const int d : p.points()) p.line("const Int i{0} = c{0};", d);
  } else {
    p.take('i', group.dropped, elements_at);
    for (const int d : p.dims()) {
      if (matrix >= 0 && d == last) {
        p.line("const Int i{} = first + t;", d);
      } else if (std::ranges::count(group.dropped, d) == 0) {
        p.line("const Int i{0} = c{0};", d);
      }
    }
    p.number_member();
  }
  std::vector<std::string> values = print_term(p, group);
  if (matrix >= 0)
    values[0] += " * " + weight_at(p, matrix, fmt::format("i{}", last), fmt::format("c{}", last));
  for (std::size_t w = 0; w < values.size(); ++w) p.line("values[{}][k] = {};", w, values[w]);
  p.line("}}\nFFTUNE_UNROLL for (int k = 0; k < kItems; ++k) {{\nif (term + k * lanes >= terms) break;");
  for (std::size_t w = 0; w < values.size(); ++w)
    p.line("totals.w{0}.add(values[{0}][k], first + term + k * lanes);", w);
  p.line("}}\n}}");
}

/// Opens loops over the indices from which one coordinate leads to the total. Gives how many.
int open_coordinate(Printer& p, std::size_t write, int c) {
  const auto own = [=](const Sizes& at) -> const Coordinate& { return at.problem.writes[write].place[c]; };
  const Coordinate& form = p.problem().writes[write].place[c];
  if (form.segments.empty()) {
    p.line("const Int at{0} = c{0};", c);
  } else {
    p.line("FFTUNE_ROLLED for (int s{0} = 0; s{0} < {1}; ++s{0}) {{", c, form.segments.size());
    p.line("const Positions<Int> span{0}(c{0}, {1} + 4 * s{0});", c,
           p.segments([=](const Sizes& at) -> const AxisMap& { return own(at).segments; }));
    // Only a repeated edge has several.
    if (std::ranges::count(form.segments, 0, &Segment::step) > 0) {
      p.line("FFTUNE_ROLLED for (Int at{0} = span{0}.first; at{0} < span{0}.end; ++at{0}) {{", c);
    } else {
      p.line("if (span{0}.holds_one) {{\nconst Int at{0} = span{0}.only;", c);
    }
  }
  p.line("const Int q{0} = at{0} - {1};", c, p.number([=](const Sizes& at) { return own(at).offset; }));

  // The last index with a step of 1 lies along a frame, and any other counts frames.
  std::vector<int> dims = axis_dims(p);
  std::erase_if(dims, [&](int d) { return form.steps.at(d) == 0; });
  if (dims.size() == 2 && form.steps.at(dims[1]) != 1) std::swap(dims[0], dims[1]);
  const auto length = [&](int d) { return p.number([=](const Sizes& at) { return elements_at(at, d); }); };
  if (dims.empty()) p.line("if (q{} == 0) {{", c);
  if (dims.size() == 1)
    p.line("if (q{0} >= 0 && q{0} < {1}) {{\nconst Int i{2} = q{0};", c, length(dims[0]), dims[0]);
  if (dims.size() == 2) {
    const std::string hop = p.divisor([own, d = dims[0]](const Sizes& at) { return own(at).steps.at(d); });
    const std::string count = length(dims[0]);
    p.line("const Frames<Int> frames{0}(q{0}, {1}, {2}, {3});", c, hop, length(dims[1]), count);
    p.line("FFTUNE_UNROLL_SOME for (Int i{1} = frames{0}.first; i{1} < frames{0}.end; ++i{1}) {{", c,
           dims[0]);
    p.line("const Int i{} = q{} - i{} * *({});", dims[1], c, dims[0], hop);
  }
  return form.segments.empty() ? 1 : 3;
}

/// Each total looks for the elements that go to it, so their order is fixed.
void print_overlapping_terms(Printer& p, const WriteGroup& group) {
  p.line("for (Int term = lane; term < {}; term += lanes) {{",
         group.dropped.empty() ? "1" : p.number(of_round(&Round::terms)));
  p.line("t = term;\nconst Int i0 = c0;");
  p.take('i', group.dropped, elements_at);
  // A loop over frames goes innermost, where it is unrolled.
  const Write& write = p.problem().writes[group.writes.front()];
  std::vector<int> order = group.points;
  std::ranges::stable_sort(order, std::greater{},
                           [&](int c) { return std::ranges::count(write.place[c].steps, 0); });
  int blocks = 1;
  for (const int c : order) blocks += open_coordinate(p, group.writes.front(), c);
  p.number_member();
  const std::string value = print_term(p, group).front();
  p.line("totals.w0.add({}, 0);\n{}", value, std::string(blocks, '}'));
}

/// `total` is a Complex of any type.
void print_output(Printer& p, std::size_t write, std::string total) {
  p.line("{{");
  if (const std::optional<NodeId> after = p.problem().writes[write].after) {
    for (const int d : p.dims()) p.line("const Int i{0} = c{0};", d);
    p.line("const Value combined{{Real({0}.re), Real({0}.im)}};", total);
    total = p.values({&*after, 1}).front();
  }
  const auto stride = [=](const Sizes& at, int d) { return at.problem.output(write).strides[d]; };
  const ElementType type = p.problem().output(write).type;
  p.line("store_element<{}, {}>(arrays.outs[{}], {}, {});\n}}", passes::type_name(type), type.complex, write,
         p.address('c', p.dims(), stride), total);
}

/// The real or the imaginary part of sum number `sum`. Like words of all sums lie side by side.
std::string shared_sum(Printer& p, int part) {
  const std::string pitch = p.number([](const Sizes& at) { return at.group->sums; });
  const bool is_orderless = p.problem().deterministic;
  const std::string word = fmt::format("static_cast<Word*>(arrays.totals) + sum + {}LL * {}",
                                       part * (is_orderless ? 3 : 1), pitch);
  if (!is_orderless) return "SharedSum{" + word + "}";
  const std::string bits = p.number([](const Sizes& at) {
    const std::vector<std::int64_t>& elements = at.group->elements;
    return 62 - std::bit_width(
                    std::reduce(elements.begin() + 1, elements.end(), std::uint64_t{1}, std::multiplies{}));
  });
  return fmt::format("OrderlessSum{{{}, {}, int({}), {} == 0}}", word, pitch, bits,
                     p.number(of_round(&Round::is_last)));
}

/// Of the sums of an output, which are packed.
Printer::SizeOf sum_stride(std::size_t write) {
  return [=](const Sizes& at, int dim) {
    const std::vector<std::int64_t>& shape = at.problem.output(write).shape;
    return product(std::span(shape).subspan(dim + 1));
  };
}

std::int64_t first_entry(const Sizes& at) { return at.first / members_per_entry(at); }

void print_scatter(Printer& p, std::size_t write) {
  // The place does not change along the dropped dimensions, and a gather may be a result.
  for (const int d : p.dims()) p.line("const Int i{0} = c{0};", d);
  p.number_member();
  p.line("bool is_held = true;");
  for (const int d : p.points()) p.locate_result(write, d);
  const std::vector<std::string> gathers = p.values(p.problem().writes[write].gathers);
  const auto place = [=](const Sizes& at) -> const Coordinates& { return at.problem.writes[write].place; };
  p.line("const Int entry = i0 - {};", p.number(first_entry));
  const std::string pitch = p.number([=](const Sizes& at) { return sum_stride(write)(at, kBatchDim); });
  p.line("const Int sum = entry * {} + {};", pitch,
         p.address(place, axis_dims(p), gathers, sum_stride(write)));
  p.line("if (!is_held) return;\n{}.add(totals.w0.value.re);", shared_sum(p, 0));
  if (has_pairs(p, write)) p.line("{}.add(totals.w0.value.im);", shared_sum(p, 1));
}

void print_partials(Printer& p, const WriteGroup& group) {
  const Size lanes = [](const Sizes& at) { return at.group->lanes; };
  const Size totals = [](const Sizes& at) { return at.group->totals; };
  const std::string pitch = group.adds_along_rows ? "1" : p.number(totals);
  p.line("Totals* const partials = static_cast<Totals*>(arrays.totals) + number * {};",
         group.adds_along_rows ? p.number(lanes) : "1");
  p.line("FFTUNE_UNROLL_SOME for (Int other = lane; other < {}; other += lanes) {{",
         p.number(of_round(&Round::partials)));
  for (std::size_t w = 0; w < group.writes.size(); ++w)
    p.line("totals.w{0}.add(partials[other * {1}].w{0});", w, pitch);
  p.line("}}\nif ({} == 0) {{\npartials[lane * {}] = totals;\nreturn;\n}}",
         p.number(of_round(&Round::is_last)), pitch);
}

}  // namespace

void print_totals(Printer& p, const WriteGroup& group) {
  const bool has_lanes =
      group.form == WriteForm::runs || (group.form != WriteForm::matrix && !group.dropped.empty());
  p.start([](const Sizes& at) { return totals_at(at) * at.round.lanes; });
  if (!has_lanes) {
    p.line("constexpr Int lanes = 1;\nconstexpr Int lane = 0;");
  } else if (group.adds_along_rows) {
    p.line("const Int lanes = {};", p.number(of_round(&Round::lanes)));
    p.line("const Int lane = take(t, {});", p.divisor(of_round(&Round::lanes)));
  } else {
    p.line("const Int lanes = {};", p.number(of_round(&Round::lanes)));
    p.line("Int lane = t;\nt = take(lane, {});", p.divisor(totals_at));
  }
  p.line("const Int number = t;");
  p.take('c', group.points, kept_at);
  p.line("const Int in_chunk = t;\nt += {};",
         p.number([](const Sizes& at) { return at.first / at.group->run; }));
  p.take('c', group.members, kept_at);

  p.line("struct Totals {{");
  for (std::size_t w = 0; w < group.writes.size(); ++w) p.line("{} w{};", total_type(p, group.writes[w]), w);
  p.line("}} totals;\nstatic_assert(sizeof totals <= {} * kTotalBytes);", group.writes.size());
  group.form == WriteForm::overlaps ? print_overlapping_terms(p, group) : print_numbered_terms(p, group);
  if (group.form == WriteForm::scatters) return print_scatter(p, group.writes.front());
  if (has_lanes) print_partials(p, group);
  for (std::size_t w = 0; w < group.writes.size(); ++w)
    print_output(p, group.writes[w], fmt::format("totals.w{}.result()", w));
}

void print_finish(Printer& p, const WriteGroup& group) {
  const std::size_t write = group.writes.front();
  p.start([=](const Sizes& at) {
    return divide_up(at.count, members_per_entry(at)) * sum_stride(write)(at, kBatchDim);
  });
  p.line("const Int sum = t;");
  p.take('c', axis_dims(p), [=](const Sizes& at, int d) { return at.problem.output(write).shape[d]; });
  p.line("const Int c0 = t + {};", p.number(first_entry));
  p.line("Complex<double> total{{{}.result(), 0}};", shared_sum(p, 0));
  if (has_pairs(p, write)) p.line("total.im = {}.result();", shared_sum(p, 1));
  print_output(p, write, "total");
}

void print_bands(Printer& p, const WriteGroup& group) {
  const int last = p.points().back();
  p.start([=](const Sizes& at) { return kept_at(at, last); });
  p.line("const Int length = {};", p.number([=](const Sizes& at) { return elements_at(at, last); }));
  p.line("Int first = length;\nInt end = 0;\nFFTUNE_UNROLL_MANY for (Int k = 0; k < length; ++k) {{");
  p.line("const bool counts = {} != 0;",
         weight_at(p, p.problem().writes[group.writes.front()].matrix, "k", "t"));
  p.line("first = counts ? least(first, k) : first;\nend = counts ? k + 1 : end;\n}}");
  p.line("Int* const band = static_cast<Int*>(arrays.totals) + 2 * t;\nband[0] = first;\nband[1] = end;");
}

}  // namespace fftune::detail::unfused
