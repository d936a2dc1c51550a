#include "fft/strategies/unfused/work_array.hpp"

#include <algorithm>
#include <utility>

#include "device/bytes.hpp"
#include "graph/key.hpp"
#include "graph/writes.hpp"

namespace fftune::detail {
namespace {

/// Whether that side is just the transform's, and lies so.
bool lies_as_work(const Description& problem, Side side) {
  const Tensor& tensor = problem.tensor(side);
  if (tensor.is_mapped || !is_identity(problem.map(side)) || converts_at(problem, side) ||
      computes_at(problem, side))
    return false;
  if (side == Side::output && (problem.writes.size() > 1 || problem.write().how != Combiner::none))
    return false;
  // cuFFT would have to plan anew for the first of a family's real arrays that is not aligned.
  if (problem.any_size && !tensor.type.complex) return false;
  // Any length of a family may be more than 1.
  const std::vector<int> axes = axes_of(problem.fft());
  if (problem.any_size)
    return axes.front() + axes.size() == problem.fft().shape.size() && unusual_strides(problem, side).empty();
  const std::vector<std::int64_t> strides = strides_by_member(problem.fft(), tensor.shape);
  for (std::size_t d = 0; d < strides.size(); ++d) {
    if (tensor.shape[d] > 1 && tensor.strides[d] != strides[d]) return false;
  }
  return true;
}

Description bare_transform(Problem fft, std::int64_t members, bool from_work, bool to_work) {
  fft.shape = transformed_shape(fft);
  fft.axes.clear();
  // Only a cosine transform applies its own norm.
  if (!is_cosine(fft)) fft.norm = Norm::none;
  fft.batch = members;
  fft.inplace = from_work && to_work;
  fft.overwrite = from_work;
  return fft;
}

/// A side of a transform, as WorkArray::loaded is.
Tensor work_tensor(const Problem& fft, const Description& transform, Side side) {
  const Tensor& own = transform.tensor(side);
  Tensor tensor{.type = own.type, .shape = lengths_of(fft)};
  tensor.strides.resize(tensor.shape.size());
  const std::vector<int> axes = axes_of(fft);
  const std::vector<int> own_axes = axes_of(transform.fft());
  // In place, the rows of a real signal have room for its half spectrum.
  const bool is_padded = transform.inplace && has_halved_side(transform) && !own.type.complex;
  std::int64_t step = 1;
  for (std::size_t n = axes.size(); n-- > 0;) {
    const std::int64_t length = tensor.shape[axes[n] + 1] = own.shape[own_axes[n] + 1];
    tensor.strides[axes[n] + 1] = step;
    step *= is_padded && n + 1 == axes.size() ? length / 2 * 2 + 2 : length;
  }
  tensor.strides[kBatchDim] = step;
  return tensor;
}

bool mixes_between(const Description& problem) {
  return convolves(problem) &&
         std::ranges::count(problem.views, Read{Read::Of::result, 0}, &MappedRead::of) > 0;
}

}  // namespace

Description pipeline_part(const Description& problem, std::span<const Stage> stages, Fused keeps,
                          bool crops) {
  const IndexMap unchanged(problem.input().shape.size());
  const auto in_work = [&](Tensor& tensor, const Tensor& like, std::vector<std::int64_t> shape) {
    tensor = {.type = like.type, .shape = std::move(shape)};
    tensor.strides = strides_by_member(problem.fft(), tensor.shape);
  };
  Description part = problem;
  part.stages.assign(stages.begin(), stages.end());
  part.inplace = !keeps.load && !keeps.store;
  part.said = {keeps.load && part.said.shift_in, (keeps.store || crops) && part.said.shift_out,
               keeps.spectrum && part.said.corr};
  // A transform sees only the spectra of filters.
  if (problem.filter() != nullptr)
    keeps.spectrum ? part.tensors.back().taps.clear() : part.tensors.pop_back();
  if (!keeps.load) {
    const Tensor own = Description(part.fft()).input();
    in_work(part.tensors[Description::kInput], own, own.shape);
    part.stages.front().map = unchanged;
    part.stages.front().input = part.read({Read::Of::tensor, Description::kInput});
  }
  const Read result{Read::Of::result, static_cast<int>(stages.size()) - 1};
  if (!keeps.store) {
    const Tensor own = Description(part.fft(Side::output)).output();
    in_work(part.output(), own, crops ? elements_of(problem, Side::output) : own.shape);
    part.writes = {{part.read(result), crops ? problem.write().map : unchanged}};
    part.more_outputs.clear();
  }
  drop_unused_views(part);
  if (stages.size() < problem.stages.size())
    renumber(part, {{Read{Read::Of::result, 1}.leaf(), result.leaf()}});
  if (!has_expressions(part) && part.filter() == nullptr) part.whole.clear();
  lay_out(part, part.input().strides, part.output().strides);
  return part;
}

bool leaves_pipelines(const Description& problem, Fused fused) {
  return fused.spectrum || fused.store || (fused.load && !lies_as_work(problem, Side::input));
}

WorkArray::WorkArray(const Description& problem, std::int64_t members, Fused its_fused)
    : capacity(members), fused(its_fused), reads_input(fused.load), writes_output(fused.store) {
  const std::size_t stages = fused.spectrum ? 2 : 1;
  const std::size_t count = problem.stages.size() / stages;
  for (std::size_t n = 0; n < count; ++n) {
    const bool is_first = n == 0;
    const bool is_last = n + 1 == count;
    const Fused keeps{is_first && fused.load, fused.spectrum, is_last && fused.store};
    are_parts.push_back(leaves_pipelines(problem, keeps));
    if (are_parts.back()) {
      crops = is_last && keeps.load && std::ranges::all_of(problem.writes, [&](const Write& write) {
                return has_same_elements(problem, write, problem.write());
              });
      const Description part = pipeline_part(problem, {&problem.stages[n], stages}, keeps, crops);
      transforms.push_back(
          part_of(part, kBatchDim, members / (member_count(problem.fft()) / problem.batch()), false));
      continue;
    }
    const Problem& fft = problem.stages[n].fft;
    // cuFFT's c2r would copy its input anyway, to preserve it.
    if (is_first && fft.kind != Kind::c2r) reads_input = lies_as_work(problem, Side::input);
    if (!is_cosine(fft)) (is_first ? scale_after : scale_between) = static_cast<double>(scale_of(fft));
    if (is_last)
      writes_output = lies_as_work(problem, Side::output) && scale_after == 1 && !(is_first && reads_input);
    transforms.push_back(bare_transform(fft, members, !is_first || !reads_input, !is_last || !writes_output));
  }

  const auto lay = [&](const Description& transform, Side side, bool is_in_work) {
    Tensor tensor = work_tensor(problem.fft(), transform, side);
    const auto elements = static_cast<std::size_t>(members * tensor.strides[kBatchDim]);
    if (is_in_work) bytes = std::max(bytes, elements * bytes_of(tensor.type));
    return tensor;
  };
  loaded = lay(transforms.front(), Side::input, !reads_input);
  bins = lay(transforms.front(), Side::output, count == 2);
  results = lay(transforms.back(), Side::output, !writes_output);
  if (count == 2 && mixes_between(problem)) last_offset = aligned_size(bytes);
  bytes += last_offset;
}

}  // namespace fftune::detail
