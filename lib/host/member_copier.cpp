#include "host/member_copier.hpp"

#include <cstring>

namespace fftune::detail::host {

Problem flat_problem(const Problem& problem) {
  Problem flat;
  flat.shape = transformed_shape(problem);
  flat.kind = problem.kind;
  flat.precision = problem.precision;
  flat.direction = problem.direction;
  flat.norm = convolves(problem) ? Norm::none : problem.norm;
  flat.batch = member_count(problem);
  flat.inplace = true;
  return flat;
}

MemberCopier::MemberCopier(const FullProblem& problem, Side side, Storage flat) {
  const bool is_input = side == Side::input;
  const ElementType type = is_input ? input_type(problem) : output_type(problem);
  const std::vector<std::int64_t> bins = spectrum_shape(problem);
  parts_ = type.complex ? 2 : 1;
  flat_element_bytes_ = static_cast<std::int64_t>(bytes_of(ElementType{flat, type.complex}));
  pitch_ = (is_cosine(problem) ? 1 : 2) * bins.back();
  convert_ =
      is_input ? converter(type.storage, flat, type.complex) : converter(flat, type.storage, type.complex);
  const std::vector<Dim> dims = dims_of(problem);
  const int last = axes_of(problem).back() + 1;
  for (int d = static_cast<int>(dims.size()) - 1; d >= 0; --d) {
    const Dim& dim = dims[d];
    const std::int64_t stored = is_input ? dim.ilength : dim.olength;
    const std::int64_t stride =
        (is_input ? dim.istride : dim.ostride) * static_cast<std::int64_t>(bytes_of(type));
    if (d == last) {
      line_ = {is_halved(problem, side) ? bins.back() : dim.length, stride, window_of(problem, side, d)};
    } else if (dim.transformed) {
      outer_.push_back({dim.length, stride, window_of(problem, side, d)});
      rows_ *= dim.length;
    } else if (stored > 1) {
      members_.push_back({.length = stored, .stride = stride});
    }
  }
}

std::int64_t MemberCopier::start_of(std::int64_t member, std::int64_t row) const {
  std::int64_t start = 0;
  for (const Axis& axis : outer_) {
    const std::int64_t element = axis.window.element_at(row % axis.length);
    if (element < 0) return -1;
    start += element * axis.stride;
    row /= axis.length;
  }
  for (const Axis& axis : members_) {
    start += member % axis.length * axis.stride;
    member /= axis.length;
  }
  return start;
}

void MemberCopier::gather(const void* input, std::int64_t member, std::int64_t row,
                          std::byte* flat_row) const {
  const std::int64_t size = flat_element_bytes_;
  const std::int64_t start = start_of(member, row);
  std::int64_t done = 0;
  for (const Window::Piece& piece : line_.window.pieces) {
    if (start < 0 || piece.end == piece.first) continue;
    std::memset(flat_row + done * size, 0, (piece.first - done) * size);
    convert_(static_cast<const std::byte*>(input) + start + (piece.first + piece.shift) * line_.stride,
             line_.stride, flat_row + piece.first * size, size, piece.end - piece.first);
    done = piece.end;
  }
  std::memset(flat_row + done * size, 0, (line_.length - done) * size);
}

void MemberCopier::scatter(const std::byte* flat_row, std::int64_t member, std::int64_t row,
                           void* output) const {
  const std::int64_t start = start_of(member, row);
  for (const Window::Piece& piece : line_.window.pieces) {
    if (start < 0 || piece.end == piece.first) continue;
    convert_(flat_row + piece.first * flat_element_bytes_, flat_element_bytes_,
             static_cast<std::byte*>(output) + start + (piece.first + piece.shift) * line_.stride,
             line_.stride, piece.end - piece.first);
  }
}

}  // namespace fftune::detail::host
