#include "fft/kernels/lower/write_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "fft/kernels/lower/writes.hpp"
#include "graph/layout.hpp"
#include "graph/writes.hpp"

namespace fftune::passes {
namespace {

using detail::Combiner;
using detail::Description;
using detail::Write;
using detail::WriteForm;

class WritePrinter {
 public:
  WritePrinter(const Description& problem, ValuePrinter& printer, bool of_partials)
      : problem_(problem), printer_(printer), of_partials_(of_partials) {}

  std::string print() {
    std::vector<graph::NodeId> values;
    for (const Write& write : problem_.writes) {
      if (!of_partials_) values.push_back(write.value);
    }
    const std::size_t first_gather = values.size();
    for (std::size_t k = 0; k < problem_.writes.size(); ++k) {
      const std::vector<graph::NodeId>& own = problem_.writes[k].gathers;
      if (!has_total(problem_, k)) values.insert(values.end(), own.begin(), own.end());
    }
    const graph::CudaSource source = printer_.statements(values);
    std::span<const std::string> gathers = std::span(source.values).subspan(first_gather);
    for (std::size_t k = 0; k < problem_.writes.size(); ++k) {
      const Write& write = problem_.writes[k];
      if (write.after) members_ += printer_.function(fmt::format("after{}", k), *write.after);
      const std::string value = of_partials_ ? "x" : printer_.as_complex(write.value, source.values[k]);
      if (write.matrix >= 0) {
        add_matrix(k, value);
      } else if (form_of(problem_, k) == WriteForm::overlaps) {
        add_overlap(value);
      } else if (has_total(problem_, k)) {
        add_total(k, value);
      } else {
        take_ += output(k, value, "0", gathers);
        gathers = gathers.subspan(write.gathers.size());
      }
    }
    std::string text =
        fmt::format("{}struct Totals {{\n{}}};\nstatic FFTUNE_INLINE Totals start() {{ return {{{}}}; }}\n",
                    members_, totals_, start_);
    if (!collapsed_.empty())
      text += "static FFTUNE_INLINE void merge(Totals& totals, const Totals other) {\n" + merge_ + "}\n";
    text += ValuePrinter::head(
        "void", "take",
        "[[maybe_unused]] Totals& totals, [[maybe_unused]] int term, [[maybe_unused]] auto "
        "keep, [[maybe_unused]] Complex<Real> x, ");
    text += kOwnPlace + source.statements + take_ + "}\n";
    text += ValuePrinter::head("void", "give", "[[maybe_unused]] const Totals& totals, ");
    return text + kOwnPlace + run_place() + give_ + "}\n";
  }

 private:
  /// It counts in the tile.
  static constexpr const char* kOwnPlace = "[[maybe_unused]] Where own = at;\n";

  std::string run_place() const {
    std::string text;
    for (const int dim : collapsed_) text += fmt::format("own.set({}, 0);\n", dim);
    const MemberRun run = run_of(problem_);
    return of_partials_ || run.length == 1
               ? text
               : fmt::format("own.set({0}, Int(Unsigned(at[{0}]) / {1}));\n", run.dim, run.length);
  }

  Access output_access(std::size_t k) const {
    Access access{[k](const Description& actual) -> const detail::Tensor& { return actual.output(k); }};
    if (scatters(problem_, k))
      access.coordinates = [k](const Description& actual) -> const auto& { return actual.writes[k].place; };
    return access;
  }

  std::string store(std::size_t k, const std::string& value) {
    const detail::ElementType type = problem_.output(k).type;
    return fmt::format("store_element<{}, {}>(with.outputs[{}], {}.address, {});\n", type_name(type),
                       type.complex, k, printer_.spot(output_access(k), "own"), value);
  }

  /// The statement that writes a combined value, or for argmax its number.
  std::string output(std::size_t k, const std::string& value, const std::string& number,
                     std::span<const std::string> gathers = {}) {
    const Write& write = problem_.writes[k];
    if (scatters(problem_, k)) {
      return fmt::format("scatter<Real, {}>(with.outputs[{}], {}, {});\n", problem_.output(k).type.complex, k,
                         printer_.spot(output_access(k), "at", gathers), value);
    }
    if (write.how == Combiner::argmax)
      return store(k, fmt::format("((void){}, Complex<int>{{{}, 0}})", value, number));
    return store(k, write.after ? fmt::format("after{}({}, own, with)", k, value) : value);
  }

  /// Among the elements that are combined.
  std::string number_of_term() {
    if (collapsed_.empty()) return "term";
    std::string number = "0";
    for (const int dim : collapsed_) {
      const auto extent = [dim](const Description& actual) {
        return elements_of(actual, detail::Side::output)[dim];
      };
      number = fmt::format("int({} * {} + own[{}])", number, printer_.size(extent), dim);
    }
    return number;
  }

  std::string combination(std::size_t k, const std::string& value, const std::string& number) const {
    const Combiner how = problem_.writes[k].how;
    if (how == Combiner::sum) return fmt::format("totals.value{0} = totals.value{0} + {1};\n", k, value);
    if (how == Combiner::max)
      return fmt::format("totals.value{0}.re = maximum(totals.value{0}.re, {1}.re);\n", k, value);
    return fmt::format("{3}(totals.value{0}.re, totals.number{0}, {1}.re, {2});\n", k, value, number,
                       collapsed_.empty() ? "keep_largest" : "keep_first_largest");
  }

  void add_total(std::size_t k, const std::string& value) {
    const Write& write = problem_.writes[k];
    const std::size_t owner = owner_of_total(problem_, k);
    const std::string total = fmt::format("totals.value{}", owner);
    const std::string number = fmt::format("totals.number{}", k);
    if (owner == k) {
      totals_ += fmt::format("Complex<Real> value{};\n", k);
      start_ += write.how == Combiner::sum ? "{0, 0}, " : "{minus_infinity(), 0}, ";
      take_ += combination(k, value, number_of_term());
      merge_ += combination(k, fmt::format("other.value{}", k), fmt::format("other.number{}", k));
    }
    if (write.how == Combiner::argmax) {
      totals_ += fmt::format("int number{};\n", k);
      start_ += fmt::format("{}, ", collapsed_.empty() ? 0 : INT_MAX);
    }
    graph::CudaSource place;
    if (scatters(problem_, k)) place = printer_.statements(write.gathers);
    give_ += place.statements + output(k, total, number, place.values);
  }

  void add_matrix(std::size_t k, const std::string& value) {
    const int matrix = problem_.writes[k].matrix;
    const auto stride = [&](std::size_t from_end) {
      return printer_.size(
          [=](const Description& actual) { return actual.tensors[matrix].strides.rbegin()[from_end]; });
    };
    const std::string element_stride = stride(1);
    members_ += fmt::format(
        "static FFTUNE_INLINE Real weight(Int element, Int column, const With& with) {{\n"
        "return load_element<Real, {}, false>(with.arrays[{}], element * {} + column * {}).re;\n}}\n",
        type_name(problem_.tensors[matrix].type), matrix - Description::kFirstOperand, element_stride,
        stride(0));
    members_ +=
        ValuePrinter::head("void", "give_sum", "Complex<Real> x, ") + kOwnPlace + output(k, "x", "") + "}\n";
    take_ += fmt::format("keep(own[{}], {});\n", detail::halved_dim(problem_.fft()), value);
  }

  /// The place that give_sum() gets counts samples, from the start of the first frame, along the last axis.
  void add_overlap(const std::string& value) {
    const detail::Coordinates& place = problem_.write().place;
    const std::size_t last = place.size() - 1;
    members_ += ValuePrinter::head("void", "give_sum", "Complex<Real> x, ") + kOwnPlace;
    for (std::size_t c = 0; c < last; ++c) {
      const auto dim = std::ranges::find(place[c].steps, 1) - place[c].steps.begin();
      members_ +=
          fmt::format("own.set({}, {});\n", c, place[c].is_constant() ? "0" : fmt::format("at[{}]", dim));
    }
    members_ += (needs_zeros(problem_, 0) ? folded_sum(last) : sum_in_order(last)) + "}\n";
    take_ += fmt::format("keep(own[{}], {});\n", last, value);
  }

  std::string sum_in_order(std::size_t last) {
    std::string text = fmt::format(
        "const Int index = at[{0}] + {1};\nconst bool held = Unsigned(index) < {2};\nown.set({0}, held ? "
        "index : 0);\n",
        last, overlap_shift(problem_.write().place.back()), problem_.output().shape[last]);
    // Before the branch, so that the loads of several sums overlap.
    if (problem_.write().after) text += "x = after0(x, own, with);\n";
    return text + "if (held) " + store(0, "x");
  }

  /// Only the samples that get two sums pay for atomic additions.
  std::string folded_sum(std::size_t last) {
    const detail::Coordinate& at = problem_.write().place.back();
    const detail::Tensor& output = problem_.output();
    std::string segments;
    for (const auto& [first, end, start, step] :
         at.segments.empty() ? detail::AxisMap{{0, output.shape[last]}} : at.segments)
      segments += fmt::format(", graph::Segment{{{}, {}, {}, {}}}", first, end, start, step);
    std::string is_shared = "false";
    for (const auto& [first, end] : shared_samples(at))
      is_shared += fmt::format(" || Unsigned(sample.address - {}) < {}", first, end - first);
    const std::string text = fmt::format(
        "const auto sample = Spot<Int>{{0}}.along_any<1{1}>(Int(at[{0}] + {2}), nullptr);\n"
        "if (!sample.held) return;\nown.set({0}, sample.address);\n"
        "if ({3}) return scatter<Real, {4}>(with.outputs[0], {5}, x);\n",
        last, segments, at.offset, is_shared, output.type.complex, printer_.spot(output_access(0), "own"));
    return text + store(0, "x");
  }

  const Description& problem_;
  ValuePrinter& printer_;
  bool of_partials_;
  std::vector<int> collapsed_ = collapsed_dims(problem_);
  std::string members_;
  std::string totals_;
  std::string start_;
  std::string take_;
  std::string merge_;
  std::string give_;
};

}  // namespace

std::string emitting_members(const Description& problem, ValuePrinter& printer, bool of_partials) {
  return WritePrinter(problem, printer, of_partials).print();
}

}  // namespace fftune::passes
