#pragma once

// The one description of work, which goes down the tree of strategies.
//
// Values are nodes of a graph, and each is worked out for one element at a time. The first stage takes its
// value at each element of the input, and puts it at the positions that its map gives. A later stage takes
// its value at each position of the stage before. A write takes its value at each element of the output
// before that is reduced, where the last stage's result is that of the position that the write's map gives.
// A leaf reads a tensor at the element's own indices, or anywhere else through a view.

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/fft.hpp"
#include "graph/graph.hpp"
#include "graph/index_map.hpp"
#include "graph/storage.hpp"

namespace fftune::detail {

using graph::NodeId;

/// Of arrays, and of scalars. They travel as arguments of a kernel.
inline constexpr std::size_t kMaxOperands = 8;
inline constexpr std::size_t kMaxWrites = 8;

struct ElementType {
  Storage storage = Storage::f32;
  bool complex = false;

  bool operator==(const ElementType&) const = default;
};

Storage storage_for(Precision precision);
/// Of one real number.
std::size_t bytes_of(Storage storage);
std::size_t bytes_of(ElementType type);
inline bool is_integer(Storage storage) { return storage >= Storage::i8 && storage <= Storage::i64; }

/// An array in memory. Its lists have an entry for the batch and for each axis. An operand that only views
/// read may have more.
struct Tensor {
  std::string name{};  ///< by which a call gives an operand
  ElementType type{};
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> strides{};  ///< in elements. An operand's are 0 where it is broadcast
  Location at = Location::device;

  /// A filter's batch counts its spectra: member b reads number b mod their count.
  bool is_filter = false;
  /// If set, the caller gives signals with these transformed axes, of which the plan makes the spectra.
  std::vector<std::int64_t> taps{};
  /// An input or output whose axes are not those of the problem. Only its batch is.
  bool is_mapped = false;
};

/// A packed operand.
Tensor operand(std::string name, ElementType type, std::vector<std::int64_t> shape);
/// From its first element to the end of its last.
std::size_t bytes_of(const Tensor& tensor);

/// A number that comes with each call, in the description's precision.
struct Scalar {
  std::string name;
  bool complex = false;     ///< it has two parts
  bool is_integer = false;  ///< it is their sum, which holds 64 bits. A Real is only the first part
};

/// What a leaf of the graph stands for, at the element that is being worked out.
struct Read {
  enum class Of : std::uint8_t {
    result,  ///< of stage `which`, scaled by its norm
    tensor,
    scalar,
    index,     ///< along dimension `which`
    member,    ///< its number, in row-major order over the untransformed dimensions
    combined,  ///< what a write's elements came to, in its `after`
    view,      ///< number `which` of the description's
  };
  Of of;
  int which = 0;

  static constexpr int kEach = 16;
  int leaf() const { return static_cast<int>(of) * kEach + which; }
  static Read at(int leaf) {
    const int views = Read{Of::view}.leaf();
    return leaf < views ? Read{static_cast<Of>(leaf / kEach), leaf % kEach} : Read{Of::view, leaf - views};
  }
  bool operator==(const Read&) const = default;
};

/// A read of the input, an array or a stage's result at other indices than the element's own. For the input
/// and a result, the batch's coordinate changes nothing. Nor do a result's along the transformed axes, so it
/// is the same position of another member.
struct MappedRead {
  Read of;
  Coordinates at;
};

struct Stage {
  /// A canonical transform: packed, out of place and on the device. All stages have the same dimensions.
  Problem fft;
  NodeId input;
  IndexMap map;  ///< only the first stage's has segments
};

/// `argmax` gives the number of the first maximum among what is combined. For both, a NaN is the largest.
enum class Combiner : std::uint8_t { none, sum, max, argmax };

/// Each element of an output is `after` of the combination of the values that go there, which is zero if none
/// does. graph/writes.hpp tells the cases apart.
struct Write {
  NodeId value;
  IndexMap map;
  Combiner how = Combiner::none;
  /// Each run of consecutive members gives one member of the output.
  std::int64_t run = 1;
  /// Or else these say where each element goes. The batch's coordinate changes nothing.
  Coordinates place{};
  std::vector<NodeId> gathers{};
  /// Or else each line along the last transformed axis is multiplied by this tensor, whose last two
  /// dimensions are the line's elements and the output's. Terms with a weight of zero may be left out.
  int matrix = -1;
  /// Its indices count in the output.
  std::optional<NodeId> after{};
};

/// The arrays and scalars of one call, in the order of the description's.
struct OperandValues {
  std::array<const void*, kMaxOperands> arrays = {};
  std::array<std::complex<double>, kMaxOperands> scalars = {};
  const void* filter = nullptr;  ///< as the user gave it, if they did
  std::array<void*, kMaxWrites - 1> more_outputs = {};

  bool operator==(const OperandValues&) const = default;
};

/// Whatever makes or changes one ends with lay_out(), so it is always valid and canonical.
struct Description {
  static constexpr int kInput = 0;
  static constexpr int kOutput = 1;
  static constexpr int kFirstOperand = 2;

  /// Only to be assigned to.
  Description() = default;
  /// The simplest graphs: a stage between a read and a write, or two with a product between them. Throws
  /// InputError, naming the cause, unless the fields make sense.
  Description(const Problem& problem);  // NOLINT(google-explicit-constructor): a problem is one

  std::vector<Tensor> tensors;  ///< the input, the output, the arrays, and last any filter
  /// Of the writes after the first. They lie where arrays do, and those of a tile keep the whole's strides.
  std::vector<Tensor> more_outputs;
  std::vector<Scalar> scalars;
  graph::Graph graph;
  std::vector<MappedRead> views;
  std::vector<Stage> stages;  ///< one, or the two of a convolution
  std::vector<Write> writes;  ///< one for each output

  bool inplace = false;
  bool overwrite = false;
  /// It stands for its whole family (sizes.hpp), so what a call may change must be arguments of its kernels.
  bool any_size = false;
  bool deterministic = false;  ///< a write that scatters must repeat bit for bit, as all others do
  /// For a tile: the lengths of the dimensions of what it was cut from. Indices, members and operands count
  /// there, from the origin that each call gives.
  std::vector<std::int64_t> whole;
  /// Words that keys tell apart even where the graphs are equal, as for a shift of one element.
  struct Said {
    bool shift_in = false;
    bool shift_out = false;
    bool corr = false;
  } said;

  /// The transform at that side.
  const Problem& fft(Side side = Side::input) const {
    return (side == Side::input ? stages.front() : stages.back()).fft;
  }
  std::int64_t batch() const { return fft().batch; }
  Precision precision() const { return fft().precision; }
  const Write& write() const { return writes.front(); }
  const Tensor& input() const { return tensors[kInput]; }
  const Tensor& output(std::size_t write = 0) const {
    return write == 0 ? tensors[kOutput] : more_outputs[write - 1];
  }
  Tensor& output(std::size_t write = 0) { return write == 0 ? tensors[kOutput] : more_outputs[write - 1]; }
  const Tensor& tensor(Side side) const { return side == Side::input ? input() : output(); }
  const IndexMap& map(Side side) const { return side == Side::input ? stages.front().map : write().map; }
  /// The arrays and the filter, and the arrays alone.
  std::span<const Tensor> operands() const { return std::span(tensors).subspan(kFirstOperand); }
  std::span<const Tensor> arrays() const { return operands().first(operands().size() - (filter() ? 1 : 0)); }
  /// Null if there is none.
  const Tensor* filter() const { return tensors.back().is_filter ? &tensors.back() : nullptr; }

  /// The leaf. Numbers have the description's precision, but i64 and bool arrays and indices are exact. By
  /// Graph::read_as(), any integer operand may be an i64, and a real scalar an f64.
  NodeId read(Read what);
  /// Each stage's input, each write's value, and then their gathers and what comes after them.
  std::vector<NodeId> values() const;

  /// The key. lib/problem writes it, since no other code knows the words.
  std::string text() const;
  /// To allocate for each array. In place, both give the size of the one array.
  std::size_t input_bytes() const;
  std::size_t output_bytes() const;
};

/// Adds the filter, which must be the last tensor, and gives its product with the first stage's result.
/// `taps` is as in Tensor.
NodeId add_filter(Description& problem, std::int64_t count, bool complex, std::vector<std::int64_t> taps);

/// Whether that value depends on the leaf.
bool reads(const Description& problem, NodeId value, Read what);
/// Whether anything does, or reads the same through a view or as a matrix.
bool is_ever_read(const Description& problem, Read what);
/// Whether that side's value is more than the element as it comes.
bool computes_at(const Description& problem, Side side);
/// Whether the value between the stages is more than the product with the filter.
bool computes_between(const Description& problem);
/// Whether it has no views, takes an input of its transform's kind, and has one write, which at most takes
/// sums or maxima of runs.
bool is_plain(const Description& problem);
/// Whether any value is more, or it is not plain.
bool has_expressions(const Description& problem);
/// Whether that side's tensor is stored in another precision than the transform's.
bool converts_at(const Description& problem, Side side);

/// Whether it takes more than a Problem to say it.
bool needs_pipeline(const Description& problem);
inline constexpr std::size_t kMostCufftAxes = 3;
/// Whether a Problem can say it, no two elements of its input overlap, and cuFFT can take the axes of a
/// convolution at once. Strategies that know only transforms take such problems.
bool is_bare(const Description& problem);
/// All of it that a Problem can say.
Problem problem_of(const Description& problem);
/// The full-size transform or convolution inside. It is packed, and leaves its input alone.
Problem core_of(const Description& problem);
/// Validates, and gives the one spelling: whatever changes nothing is back at its default.
inline Problem canonical(const Problem& problem) { return problem_of(problem); }

// As those of a Problem.
inline bool convolves(const Description& problem) { return problem.stages.size() > 1; }
inline bool is_real_output(const Description& problem) { return is_real_output(problem.fft(Side::output)); }
inline bool is_halved(const Description& problem, Side side) { return is_halved(problem.fft(side), side); }
inline bool has_halved_side(const Description& problem) {
  return is_halved(problem, Side::input) || is_halved(problem, Side::output);
}

/// Whether the input must be as it was afterwards.
inline bool preserves_input(const Description& problem) { return !problem.inplace && !problem.overwrite; }
bool is_on_device(const Description& problem);
bool is_pageable(const Description& problem);
/// The same with its input and output there.
Description located(Description problem, Location location);

/// Whether the plan has to transform the filters before it can use them.
bool has_signal_filter(const Description& problem);
/// The filters as the caller gives them. The shape is their number, and then the transformed axes.
Tensor given_filter(const Description& problem);
/// The forward transform that turns signal filters into spectra.
Description filter_problem(const Description& problem);

}  // namespace fftune::detail
