#include "graph/description.hpp"

#include <algorithm>
#include <utility>

#include "graph/layout.hpp"

namespace fftune::detail {
namespace {

/// A transform's own input or output, without its strides.
Tensor side_of(const Problem& fft, Side side) {
  const bool is_real = side == Side::input ? is_real_input(fft) : is_real_output(fft);
  return {.type = {storage_for(fft.precision), !is_real}, .shape = lengths_of(fft, side)};
}

/// The transform alone, or the first of a convolution.
Problem fft_of(const Problem& problem) {
  Problem fft;
  fft.shape = problem.shape;
  fft.kind = problem.kind;
  fft.precision = problem.precision;
  if (!has_real_signal(problem)) fft.direction = problem.direction;
  fft.batch = problem.batch;
  if (problem.axes.size() < problem.shape.size() && !problem.axes.empty()) fft.axes = axes_of(problem);
  if (is_cosine(problem) ? problem.norm != Norm::backward : scale_of(problem) != 1) fft.norm = problem.norm;
  return fft;
}

Problem inverse_of(Problem fft) {
  if (has_real_signal(fft)) {
    fft.kind = Kind::c2r;
  } else {
    fft.direction = Direction::inverse;
  }
  fft.norm = Norm::backward;
  return fft_of(fft);
}

bool is_just(const Description& problem, NodeId value, Read what) {
  return problem.graph[value].leaf == what.leaf();
}

int last_of(const auto& list) { return static_cast<int>(list.size()) - 1; }

}  // namespace

Storage storage_for(Precision precision) { return precision == Precision::f32 ? Storage::f32 : Storage::f64; }

std::size_t bytes_of(Storage storage) {
  constexpr std::array<std::size_t, 11> kBytes{2, 2, 4, 8, 1, 1, 2, 2, 4, 8, 1};  // in the order of Storage
  return kBytes.at(static_cast<std::size_t>(storage));
}

std::size_t bytes_of(ElementType type) { return bytes_of(type.storage) * (type.complex ? 2 : 1); }

Tensor operand(std::string name, ElementType type, std::vector<std::int64_t> shape) {
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t step = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    if (shape[d] > 1) strides[d] = std::exchange(step, step * shape[d]);
  }
  return {std::move(name), type, std::move(shape), std::move(strides)};
}

std::size_t bytes_of(const Tensor& tensor) {
  std::int64_t last = 0;
  for (std::size_t d = 0; d < tensor.shape.size(); ++d) last += (tensor.shape[d] - 1) * tensor.strides[d];
  return static_cast<std::size_t>(last + 1) * bytes_of(tensor.type);
}

Description::Description(const Problem& problem)
    : inplace(problem.inplace),
      overwrite(problem.overwrite),
      said{.corr = problem.operation == Operation::corr} {
  validate_fft(problem);
  const IndexMap unchanged(problem.shape.size() + 1);
  stages.push_back({fft_of(problem), 0, unchanged});
  if (convolves(problem)) stages.push_back({inverse_of(fft()), 0, unchanged});
  tensors = {side_of(fft(), Side::input), side_of(fft(Side::output), Side::output)};
  tensors[kInput].at = problem.in;
  tensors[kOutput].at = problem.out;
  stages.front().input = read({Read::Of::tensor, kInput});
  if (convolves(problem)) stages.back().input = add_filter(*this, 1, true, transformed_shape(problem));
  writes.push_back({read({Read::Of::result, last_of(stages)}), unchanged});
  lay_out(*this, problem.istrides, problem.ostrides);
}

NodeId Description::read(Read what) {
  const graph::Type real = precision() == Precision::f32 ? graph::Type::f32 : graph::Type::f64;
  const auto number = [&](bool complex) {
    return graph.leaf(what.leaf(), complex ? complex_type(real) : real);
  };
  if (what.of == Read::Of::result) return number(!is_real_output(stages.at(what.which).fft));
  if (what.of == Read::Of::scalar)
    return number(scalars.at(what.which).complex && !scalars[what.which].is_integer);
  const ElementType type =
      what.of == Read::Of::tensor ? tensors.at(what.which).type : ElementType{Storage::i64};
  if (type.storage < Storage::i64) return number(type.complex);
  return graph.leaf(what.leaf(), type.storage == Storage::i64 ? graph::Type::i64 : graph::Type::boolean);
}

std::vector<NodeId> Description::values() const {
  std::vector<NodeId> all;
  for (const Stage& stage : stages) all.push_back(stage.input);
  for (const Write& one : writes) all.push_back(one.value);
  for (const Write& one : writes) {
    all.insert(all.end(), one.gathers.begin(), one.gathers.end());
    if (one.after) all.push_back(*one.after);
  }
  return all;
}

std::size_t Description::input_bytes() const {
  return std::max(bytes_of(input()), inplace ? bytes_of(output()) : 0);
}

std::size_t Description::output_bytes() const { return inplace ? input_bytes() : bytes_of(output()); }

NodeId add_filter(Description& problem, std::int64_t count, bool complex, std::vector<std::int64_t> taps) {
  const std::vector<std::int64_t> bins = lengths_of(problem.fft(), Side::output);
  std::vector<std::int64_t> shape(bins.size(), 1);
  shape[kBatchDim] = count;
  for (const int axis : axes_of(problem.fft())) shape[axis + 1] = bins[axis + 1];
  Tensor& filter =
      problem.tensors.emplace_back(operand("filter", {storage_for(problem.precision()), complex}, shape));
  filter.is_filter = true;
  filter.taps = std::move(taps);
  NodeId factor = problem.read({Read::Of::tensor, last_of(problem.tensors)});
  if (problem.said.corr && complex) factor = problem.graph.apply("conj", {factor});
  return problem.graph.apply("*", {problem.read({Read::Of::result, 0}), factor});
}

bool reads(const Description& problem, NodeId value, Read what) {
  return std::ranges::binary_search(problem.graph.leaves_of(value), what.leaf());
}

bool is_ever_read(const Description& problem, Read what) {
  return std::ranges::count(problem.views, what, &MappedRead::of) > 0 ||
         (what.of == Read::Of::tensor &&
          std::ranges::count(problem.writes, what.which, &Write::matrix) > 0) ||
         std::ranges::any_of(problem.values(), [&](NodeId value) { return reads(problem, value, what); });
}

bool computes_at(const Description& problem, Side side) {
  return side == Side::input
             ? !is_just(problem, problem.stages.front().input, {Read::Of::tensor, Description::kInput})
             : !is_just(problem, problem.write().value, {Read::Of::result, last_of(problem.stages)});
}

bool computes_between(const Description& problem) {
  if (!convolves(problem)) return false;
  const graph::Node& value = problem.graph[problem.stages.back().input];
  if (problem.filter() == nullptr || !value.is("*")) return true;
  const auto is_bins = [&](NodeId factor) { return is_just(problem, factor, {Read::Of::result, 0}); };
  const auto is_filter = [&](NodeId factor) {
    const graph::Node& node = problem.graph[factor];
    return node.is("conj") == (problem.said.corr && problem.filter()->type.complex) &&
           is_just(problem, node.is("conj") ? node.inputs()[0] : factor,
                   {Read::Of::tensor, last_of(problem.tensors)});
  };
  return std::ranges::none_of(value.inputs(), is_bins) || std::ranges::none_of(value.inputs(), is_filter);
}

bool is_plain(const Description& problem) {
  return problem.views.empty() && problem.writes.size() == 1 && !problem.input().is_mapped &&
         !problem.output().is_mapped && problem.write().how != Combiner::argmax && !problem.write().after &&
         problem.input().type.complex != is_real_input(problem.fft());
}

bool has_expressions(const Description& problem) {
  return !is_plain(problem) || computes_at(problem, Side::input) || computes_between(problem) ||
         computes_at(problem, Side::output);
}

bool converts_at(const Description& problem, Side side) {
  return problem.tensor(side).type.storage != storage_for(problem.precision());
}

bool needs_pipeline(const Description& problem) {
  if (problem.any_size) return true;
  for (const Side side : {Side::input, Side::output}) {
    if (converts_at(problem, side) || !is_identity(problem.map(side))) return true;
  }
  const Tensor* filter = problem.filter();
  if (filter != nullptr && (filter->shape[kBatchDim] > 1 || filter->taps != transformed_shape(problem.fft())))
    return true;
  return has_expressions(problem) || problem.output().type.complex == is_real_output(problem) ||
         problem.write().run > 1 || !problem.whole.empty() || problem.said.shift_in || problem.said.shift_out;
}

bool is_bare(const Description& problem) {
  if (convolves(problem) && axes_of(problem.fft()).size() > kMostCufftAxes) return false;
  return !needs_pipeline(problem) && !find_overlap(problem.input());
}

Problem problem_of(const Description& problem) {
  Problem said = problem.fft();
  if (convolves(problem)) said.operation = problem.said.corr ? Operation::corr : Operation::conv;
  said.inplace = problem.inplace;
  said.overwrite = problem.overwrite;
  said.istrides = unusual_strides(problem, Side::input);
  said.ostrides = unusual_strides(problem, Side::output);
  said.in = problem.input().at;
  said.out = problem.output().at;
  return said;
}

Problem core_of(const Description& problem) {
  Problem core = problem_of(problem);
  core.istrides = core.ostrides = {};
  core.inplace = core.overwrite = false;
  return core;
}

bool is_on_device(const Description& problem) {
  return problem.input().at == Location::device && problem.output().at == Location::device;
}

bool is_pageable(const Description& problem) {
  return problem.input().at == Location::pageable || problem.output().at == Location::pageable;
}

Description located(Description problem, Location location) {
  problem.tensors[Description::kInput].at = problem.tensors[Description::kOutput].at = location;
  return problem;
}

bool has_signal_filter(const Description& problem) {
  return problem.filter() != nullptr && !problem.filter()->taps.empty();
}

Tensor given_filter(const Description& problem) {
  const Tensor& filter = *problem.filter();
  const bool is_signal = has_signal_filter(problem);
  std::vector<std::int64_t> shape = is_signal ? filter.taps : spectrum_shape(problem.fft());
  shape.insert(shape.begin(), filter.shape[kBatchDim]);
  const bool complex = is_signal ? !has_real_signal(problem.fft()) : filter.type.complex;
  return operand(filter.name, {filter.type.storage, complex}, shape);
}

Description filter_problem(const Description& problem) {
  const Tensor signals = given_filter(problem);
  Problem fft = problem.fft();
  fft.shape = transformed_shape(fft);
  fft.axes.clear();
  fft.batch = signals.shape[kBatchDim];
  Description forward(fft);
  forward.tensors[Description::kInput].shape = signals.shape;
  for (std::size_t d = 1; d < signals.shape.size(); ++d)
    forward.stages[0].map[d] = simplified({{0, signals.shape[d]}}, fft.shape[d - 1]);
  lay_out(forward);
  forward.any_size = problem.any_size && !is_identity(forward.map(Side::input));
  return forward;
}

}  // namespace fftune::detail
