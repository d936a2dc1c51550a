#include "fft/kernels/lower/any_size.hpp"

#include <algorithm>

#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/writes.hpp"
#include "graph/members.hpp"
#include "graph/writes.hpp"

namespace fftune::passes {
namespace {

using detail::Description;
using detail::Side;

/// One end of a pass.
class EndOpener {
 public:
  EndOpener(LoweredKernel& spec, Side side) : spec_(spec), side_(side) {}

  void open(kernels::Map& address, const Walks& view) {
    for (std::size_t m = 0; m < pass_.members.size(); ++m) {
      const Index& index = pass_.members[m];
      address.member[m] = step(address.member[m], index.dim, increments(index).index);
    }
    for (const auto& [number, walk] : {std::pair(&address.row, view.row), {&address.point, view.point}}) {
      const Index& axis = pass_.axes[walk.axis];
      *number = step(*number, axis.dim, *number / increments(axis).address * increments(axis).index);
    }
  }

  void open(kernels::Window& window) {
    window.stride = step(window.stride, window.dim, 1);
    for (int s = 0; s < std::ssize(problem_.map(side_)[window.dim]); ++s) {
      for (const auto bound : {&graph::Segment::first, &graph::Segment::end, &graph::Segment::start}) {
        window.segment[s].*bound =
            spec_.sizes.of(problem_, [=, side = side_, dim = window.dim](const Description& actual) {
              return actual.map(side)[dim][s].*bound;
            });
      }
    }
  }

 private:
  const Increments& increments(const Index& index) const {
    return side_ == Side::input ? index.in : index.out;
  }

  /// In place of `own`, which is `count` steps along the dimension.
  long long step(long long own, int dim, std::int64_t count) {
    if (own == 0) return 0;
    const Array array = side_ == Side::input ? pass_.source : pass_.target;
    if (array == Array::input || array == Array::output) {
      const std::vector<std::int64_t>& strides = problem_.tensor(side_).strides;
      if (dim + 1 == std::ssize(strides) && strides[dim] == 1) return count;
      return spec_.sizes.of(problem_, [=, side = side_](const Description& actual) {
        return count * actual.tensor(side).strides[dim];
      });
    }
    // Scratch holds one member after another, each at its full size.
    if (detail::is_transformed(problem_.fft(), dim)) return own;
    return spec_.sizes.of(problem_,
                          [dim, each = own / member_strides(problem_)[dim]](const Description& actual) {
                            return each * member_strides(actual)[dim];
                          });
  }

  LoweredKernel& spec_;
  const Pass& pass_ = spec_.pass;
  const Description& problem_ = *pass_.pipeline;
  Side side_;
};

}  // namespace

void require_openable(const Description& problem, const Route& route) {
  const std::vector<int> axes = detail::axes_of(problem.fft());
  require(!detail::is_cosine(problem.fft()) && run_of(problem).length == 1 &&
              form_of(problem, 0) != detail::WriteForm::overlaps,
          "our kernels for any size neither combine members nor take cosine transforms");
  require(axes.front() + axes.size() == problem.fft().shape.size() &&
              std::ranges::min(detail::transformed_shape(problem.fft())) > 1,
          "our kernels for any size need the transformed axes last, and longer than 1");
  for (const Leg& leg : route) {
    require(leg.kind != Leg::Kind::twins &&
                (leg.pieces.empty() || (axes.size() == 1 && leg.kind != Leg::Kind::line)),
            "a route for any size has no twins, and pieces only for a lone axis");
  }
}

void open_spec(LoweredKernel& spec, const Chain& chain) {
  kernels::Kernel& kernel = spec.kernel;
  kernel.blocking.any_size = true;
  for (int d = 0; d + 1 < kernel.blocking.digits; ++d) {
    const Index& index = spec.pass.members[d];
    if (!index.sized_by) continue;
    kernel.blocking.extent[d] = spec.sizes.of_divisor(
        *spec.pass.pipeline, [side = *index.sized_by, dim = index.dim](const Description& actual) {
          return elements_of(actual, side)[dim];
        });
  }
  for (const Side side : {Side::input, Side::output}) {
    const bool is_input = side == Side::input;
    kernels::Port& port = is_input ? kernel.phase[0].in : kernel.phase[kernel.phases - 1].out;
    kernels::Edge& edge = is_input ? spec.fusion.in : spec.fusion.out;
    EndOpener opener(spec, side);
    const bool has_addresses = !edge.indirect && !port.emits;
    if (!has_addresses) port.address = {};
    opener.open(port.address, is_input ? chain.front().in : chain.back().out);
    for (kernels::Window& window : std::span(edge.window, edge.windows)) {
      if (!has_addresses) window.stride = 0;
      opener.open(window);
    }
    edge.joint = false;
  }
}

}  // namespace fftune::passes
