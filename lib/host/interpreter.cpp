#include "host/interpreter.hpp"

#include <algorithm>

#include "graph/members.hpp"
#include "host/executor.hpp"
#include "host/writer.hpp"

namespace fftune::detail::host {
namespace {

/// All that can be known without allocating.
struct Chunks {
  Chunks(Description given, HostRecipe method) : problem(std::move(given)) {
    if (convolves(problem)) {
      // Scaling the product spares the inverse a pass.
      Stage& inverse = problem.stages.back();
      const NodeId scale = problem.graph.constant(static_cast<double>(scale_of(inverse.fft)),
                                                  real_type(problem.graph[inverse.input].type));
      inverse.input = problem.graph.apply("*", {inverse.input, scale});
      inverse.fft.norm = Norm::none;
    }
    for (const Stage& stage : problem.stages) {
      Problem& fft = ffts.emplace_back(stage.fft);
      fft.shape = transformed_shape(stage.fft);
      fft.axes.clear();
      fft.batch = 1;
      fft.inplace = true;
    }
    // Small enough to stay in a core's cache from the first read to the last write.
    constexpr std::size_t kBytesPerThread = std::size_t{256} << 10;
    const std::size_t member_bytes = ffts[0].input_bytes();
    const auto fitting = static_cast<std::int64_t>(kBytesPerThread * method.threads / member_bytes);
    // In 1D each member is one line, and each thread needs one.
    const std::int64_t least = ffts[0].shape.size() == 1 ? method.threads : 1;
    members = std::min(std::max(fitting, least), member_count(problem.fft()));
    const std::int64_t mixed = mixed_members(problem);
    members = std::max(members / mixed * mixed, mixed);
    for (Problem& fft : ffts) fft.batch = members;
    rows = transform_size(ffts[0]) / ffts[0].shape.back();
    row_bytes = member_bytes / rows;
    if (mixed > 1 && convolves(problem)) spare_bytes = members * member_bytes;
  }

  Description problem;
  std::vector<Problem> ffts;  ///< of each stage, on one chunk
  std::int64_t members = 0;   ///< in a chunk
  std::int64_t rows = 0;      ///< in a member
  std::size_t row_bytes = 0;
  std::size_t spare_bytes = 0;  ///< where members mix, the second stage cannot be filled in place
};

/// What one thread fills each stage with, and last that of any filters that are signals.
std::vector<RowValues> stage_values(const Description& problem) {
  std::vector<RowValues> stages;
  for (const Stage& stage : problem.stages) stages.emplace_back(problem, stage);
  if (!has_signal_filter(problem)) return stages;
  const Description filters = filter_problem(problem);
  stages.emplace_back(filters, filters.stages[0]);
  return stages;
}

class Interpreter final : public HostTransform {
 public:
  Interpreter(const Description& problem, HostRecipe method)
      : HostTransform(problem, method.threads),
        chunks_(problem, method),
        work_(chunks_.members * chunks_.rows * chunks_.row_bytes),
        spare_(chunks_.spare_bytes) {
    for (const Problem& fft : chunks_.ffts) ffts_.push_back(std::make_unique<Executor>(fft, method));
    for (int thread = 0; thread < method.threads; ++thread) threads_.push_back(stage_values(chunks_.problem));
    for (std::size_t k = 0; k < problem.writes.size(); ++k)
      writers_.emplace_back(chunks_.problem, k, method.threads).allocate();
  }

 private:
  void transform_filters(const void* signals, std::byte* spectra) override {
    const std::int64_t filters = chunks_.problem.filter()->shape[kBatchDim];
    const std::size_t bytes = chunks_.rows * chunks_.row_bytes;
    for (std::int64_t first = 0; first < filters; first += chunks_.members) {
      const std::int64_t count = std::min(chunks_.members, filters - first);
      std::byte* const chunk = spectra + first * bytes;
      fill(ffts_.size(), {.tensors = {signals}}, first, count, chunk);
      ffts_[0]->execute(chunk, chunk, count);
    }
  }

  void run(const void* in, void* out, std::int64_t batch, const OperandValues& operands) override {
    const Description& problem = chunks_.problem;
    Inputs inputs{{in}, operands.scalars.data(), static_cast<std::int64_t>(chunks_.rows * chunks_.row_bytes)};
    std::ranges::copy(operands.arrays, &inputs.tensors[Description::kFirstOperand]);
    if (problem.filter() != nullptr) inputs.tensors[problem.tensors.size() - 1] = operands.filter;
    const std::int64_t members = member_count(problem.fft()) / problem.batch() * batch;
    for (std::int64_t first = 0; first < members; first += chunks_.members) {
      const std::int64_t count = std::min(chunks_.members, members - first);
      for (std::size_t stage = 0; stage < ffts_.size(); ++stage) {
        const bool moves = stage == 1 && spare_.size() > 0;
        fill(stage, inputs, first, count, (moves ? spare_ : work_).data());
        if (moves) std::swap(work_, spare_);
        ffts_[stage]->execute(work_.data(), work_.data(), count);
      }
      const Writer::Chunk chunk{work_.data(), first, count, chunks_.rows,
                                static_cast<std::int64_t>(chunks_.row_bytes)};
      for (std::size_t k = 0; k < writers_.size(); ++k)
        writers_[k].take(inputs, chunk, k == 0 ? out : operands.more_outputs.at(k - 1), workers_);
    }
  }

  void fill(std::size_t stage, const Inputs& inputs, std::int64_t first, std::int64_t count, std::byte* to) {
    const std::int64_t joined = threads_[0][stage].joined_rows();
    each_row(workers_, count, chunks_.rows / joined, [&](int worker, std::int64_t member, std::int64_t row) {
      const std::size_t at = (member * chunks_.rows + row * joined) * chunks_.row_bytes;
      threads_[worker][stage].fill(inputs, first + member, row, work_.data() + at, to + at);
    });
  }

  Chunks chunks_;
  Buffer work_;
  Buffer spare_;
  std::vector<std::unique_ptr<Executor>> ffts_;
  std::vector<std::vector<RowValues>> threads_;
  std::vector<Writer> writers_;
};

}  // namespace

std::unique_ptr<HostTransform> make_interpreter(const Description& problem, HostRecipe method) {
  return std::make_unique<Interpreter>(problem, method);
}

std::size_t interpreter_bytes(const Description& problem, HostRecipe method) {
  const Chunks chunks(problem, method);
  std::size_t bytes = chunks.members * chunks.rows * chunks.row_bytes + chunks.spare_bytes;
  for (const RowValues& stage : stage_values(chunks.problem)) bytes += method.threads * stage.bytes();
  for (std::size_t k = 0; k < problem.writes.size(); ++k)
    bytes += Writer(chunks.problem, k, 1).bytes(method.threads);
  for (const Problem& fft : chunks.ffts) bytes += Executor::Schedule(fft, method).bytes();
  return bytes;
}

}  // namespace fftune::detail::host
