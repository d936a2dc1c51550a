#include "problem/scope.hpp"

#include <fmt/format.h>

#include <utility>

#include "fftune/error.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune::detail {

Scope::Scope(const Draft& draft, Description& problem, Hook hook, NodeId x,
             std::vector<std::int64_t> elements)
    : draft_(draft), problem_(problem), hook_(hook), x_(x), elements_(std::move(elements)) {}

NodeId Scope::value_of(const Expression& expression, graph::Type type) {
  return problem_.graph.cast(expression ? expression(problem_.graph, type, names()) : x_, type);
}

void Scope::place(const OutputDraft& said, const Tensor& output, Write& write) {
  const std::vector<Subscript> given = said.at(problem_.graph, real_type(problem_.graph[x_].type), names());
  const std::vector<Subscript> all = within_batch(output.shape, given, "the output", said);
  const std::optional<Coordinates> place =
      coordinates_of(problem_, all, output.shape, elements_, write.gathers);
  if (!place) throw InputError("the at expression puts no element within oshape=");
  write.place = *place;
}

Names Scope::names() {
  return [this](std::string_view name, std::span<const Subscript> given,
                bool in_subscript) -> std::optional<NodeId> {
    const auto exact = [&](NodeId value, bool holds_integers) {
      return in_subscript && holds_integers ? problem_.graph.read_as(value, graph::Type::i64) : value;
    };
    if (name == "x") return element(given);
    for (int i = 0; i < std::ssize(draft_.arrays); ++i) {
      if (name == draft_.arrays[i].name)
        return exact(array(i, given), is_integer(draft_.arrays[i].type.storage));
    }
    std::optional<Read> read;
    if (name == "b") read = {Read::Of::member};
    for (int axis = draft_.hidden_axes; axis < std::ssize(problem_.fft().shape); ++axis) {
      if (name == "i" + std::to_string(axis - draft_.hidden_axes)) read = {Read::Of::index, axis + 1};
    }
    for (int i = 0; i < std::ssize(draft_.scalars); ++i) {
      if (name == draft_.scalars[i].name) read = {Read::Of::scalar, i};
    }
    if (!read) return std::nullopt;
    if (!given.empty()) throw InputError(in_quotes(name) + " is one number, and takes no subscripts");
    if (name == "b" && hook_ == Hook::after) throw InputError("after a reduction there is no member b");
    return exact(problem_.read(*read),
                 read->of == Read::Of::scalar && draft_.scalars[read->which].is_integer);
  };
}

NodeId Scope::element(std::span<const Subscript> given) {
  if (given.empty() && (hook_ != Hook::load || !problem_.input().is_mapped)) return x_;
  if (hook_ == Hook::after) throw InputError("after a reduction, x takes no subscripts");
  if (hook_ == Hook::load) {
    return read_at(problem_, {Read::Of::tensor, Description::kInput},
                   within_batch(problem_.input().shape, given, "the input", draft_.in), elements_);
  }
  if (hook_ == Hook::spectrum && draft_.filters > 1)
    throw InputError("with filters=, x takes no subscripts in the spectrum");
  // Between the stages, x may be a product with the filter.
  return problem_.graph.copy(problem_.graph, x_, [&](const graph::Node& leaf) {
    const Read read = Read::at(leaf.leaf);
    return read.of == Read::Of::result
               ? read_at(problem_, read, within_batch(elements_, given, "x"), elements_)
               : problem_.read(read);
  });
}

NodeId Scope::array(int number, std::span<const Subscript> given) {
  const Draft::Array& declared = draft_.arrays[number];
  const std::string subject = "the array " + in_quotes(declared.name);
  const Read read{Read::Of::tensor, Description::kFirstOperand + number};
  std::vector<Subscript> all = completed(declared.shape, given, subject, false);
  // Its tensor has other axes of length 1 at its start.
  const std::size_t rank = problem_.tensors[read.which].shape.size();
  if (rank > kMaxRank + 1) throw InputError(subject + " has more than 9 axes");
  if (all.size() < rank) all.insert(all.begin(), rank - all.size(), Subscript());
  if (given.size() > rank)
    throw InputError(subject +
                     " has subscripts for axes of length 1 beyond the problem's; leave those axes out");
  all.erase(all.begin(), all.end() - static_cast<std::ptrdiff_t>(rank));
  return read_at(problem_, read, all, elements_);
}

std::vector<Subscript> Scope::completed(const std::vector<std::int64_t>& shape,
                                        std::span<const Subscript> given, const std::string& subject,
                                        bool is_padded) const {
  const auto named = [&] { return subject + " of shape " + join_integers(shape, 'x'); };
  if (given.size() > shape.size())
    throw InputError(fmt::format("{} has fewer axes than its {} subscripts", named(), given.size()));
  std::vector<Subscript> all;
  for (int axis = 0; axis < std::ssize(shape) - std::ssize(given); ++axis) {
    const auto dim = static_cast<int>(axis + std::ssize(elements_) - std::ssize(shape));
    if (shape[axis] > 1 && (dim < 0 || shape[axis] != elements_[dim])) {
      throw InputError(
          fmt::format("{} does not broadcast to {}, the batch and shape that the {} expression sees", named(),
                      join_integers(elements_, 'x'), word_for(hook_)));
    }
    all.push_back({shape[axis] > 1 ? Coordinate::of(dim) : Coordinate()});
  }
  for (const Subscript& one : given) {
    // It would give nothing but zeros, where x[-1] in Python means the last.
    const std::optional<double> number = one.position ? problem_.graph.value_of(*one.position) : std::nullopt;
    const bool is_outside = number && (*number < 0 || *number >= static_cast<double>(shape[all.size()]));
    if (is_outside && !is_padded && one.coordinate.segments.empty())
      throw InputError(fmt::format("the subscript {} lies outside {}, where that axis runs from 0 to {}{}",
                                   *number, subject, shape[all.size()] - 1,
                                   *number < 0 ? "; none counts from the end" : ""));
    all.push_back(one);
  }
  return all;
}

std::vector<Subscript> Scope::within_batch(const std::vector<std::int64_t>& shape,
                                           std::span<const Subscript> given, const std::string& subject,
                                           const EndDraft& said) const {
  // Further ones would go to axes that the caller never saw.
  if (!said.shape.empty() && given.size() > said.shape.size()) {
    throw InputError(fmt::format("{} has {} subscripts, but its shape {} takes at most {}", subject,
                                 given.size(), join_integers(said.shape, 'x'), said.shape.size()));
  }
  if (const std::size_t most = shape.size() - 1 - draft_.hidden_axes; given.size() > most) {
    throw InputError(fmt::format(
        "{} takes at most {} subscripts, since the batch has none; make that an axis of the shape", subject,
        most));
  }
  const Pad pad = said.shape.empty() ? Pad::zero : said.pad;
  std::vector<Subscript> all = completed(shape, given, subject, pad != Pad::zero);
  all[kBatchDim] = {Coordinate::of(kBatchDim)};
  for (std::size_t d = shape.size() - given.size(); d < shape.size() && pad != Pad::zero; ++d) {
    if (!all[d].coordinate.segments.empty()) continue;
    if (const auto range = range_of(problem_, all[d], elements_))
      validate_padding(shape[d], -range->first, range->second + 1 - shape[d], pad);
    all[d].coordinate.segments = padded(shape[d], 0, pad);
  }
  return all;
}

}  // namespace fftune::detail
