#include "problem/call_checks.hpp"

#include "fftune/error.hpp"
#include "graph/layout.hpp"
#include "graph/members.hpp"
#include "problem/pipeline_access.hpp"

namespace fftune::detail {

CallChecks::CallChecks(const Description& problem)
    : problem_(problem), granule_(granule_of(problem, kBatchDim)) {}

std::optional<OperandValues> CallChecks::admit(const void* in, const void* out, std::int64_t batch,
                                               const Operands* operands, bool has_filter) const {
  if (batch < 0 || batch > problem_.batch()) {
    throw InputError("a batch of " + std::to_string(batch) + " is outside the plan for " + problem_.text());
  }
  if (batch % granule_ != 0) {
    throw InputError("a batch of " + std::to_string(batch) + " ends inside a run of " + problem_.text() +
                     "; it must be a multiple of " + std::to_string(granule_));
  }
  if (batch == 0) return std::nullopt;
  OperandValues values;
  if (operands != nullptr) {
    values = PipelineAccess::values(*operands, problem_);
  } else if (!problem_.arrays().empty() || !problem_.scalars.empty() || !problem_.more_outputs.empty()) {
    PipelineAccess::values(Operands(), problem_);  // to name what is missing
  }
  if (in == nullptr || out == nullptr)
    throw InputError((in == nullptr ? "the input of " : "the output of ") + problem_.text() + " is null");
  if (problem_.inplace != (in == out)) {
    throw InputError(problem_.text() + (problem_.inplace
                                            ? " needs the same pointer as input and output"
                                            : " needs two arrays; add inplace to the problem to use one"));
  }
  refuse_overlaps(in, out, batch, values);
  filter(has_filter || values.filter != nullptr);
  return values;
}

void CallChecks::refuse_overlaps(const void* in, const void* out, std::int64_t batch,
                                 const OperandValues& values) const {
  const std::int64_t unused = problem_.batch() - batch;
  const auto start_of = [&](std::size_t k) { return k == 0 ? out : values.more_outputs.at(k - 1); };
  const auto written = [&](std::size_t k) {
    const Tensor& output = problem_.output(k);
    return bytes_of(output) - (unused == 0 ? 0 : batch_offset(problem_, k, unused) * bytes_of(output.type));
  };
  const auto used = [&](Tensor tensor) {
    tensor.shape[kBatchDim] = tensor.shape[kBatchDim] / (problem_.batch() / granule_) * (batch / granule_);
    return tensor;
  };
  const Tensor& input = problem_.input();
  for (std::size_t k = 0; k < problem_.writes.size(); ++k) {
    const auto first = reinterpret_cast<std::uintptr_t>(start_of(k));
    const auto meets = [&, end = first + written(k)](const void* data, std::size_t bytes) {
      const auto address = reinterpret_cast<std::uintptr_t>(data);
      return first < address + bytes && address < end;
    };
    const auto refuse = [&](const char* kind, const std::string& name) {
      const auto quoted = [](const std::string& text) { return text.empty() ? "" : " '" + text + "'"; };
      throw InputError(kind + quoted(name) + " overlaps the output" + quoted(problem_.output(k).name) +
                       " of " + problem_.text());
    };
    // Strides may weave the input and the first output into each other.
    if (!problem_.inplace &&
        meets(in, bytes_of(input) - unused * input.strides[kBatchDim] * bytes_of(input.type)) &&
        (k > 0 || !may_interleave(used(input), used(problem_.output()))))
      refuse("the input", "");
    for (std::size_t other = 0; other < k; ++other) {
      if (meets(start_of(other), written(other))) refuse("the output", problem_.output(other).name);
    }
    for (std::size_t i = 0; i < problem_.arrays().size(); ++i) {
      if (meets(values.arrays.at(i), bytes_of(problem_.arrays()[i])))
        refuse("the array", problem_.arrays()[i].name);
    }
    if (values.filter == nullptr) continue;
    // A signal has been read by the time that the first output is written.
    if (has_signal_filter(problem_) ? k > 0 && meets(values.filter, bytes_of(given_filter(problem_)))
                                    : meets(values.filter, bytes_of(*problem_.filter())))
      refuse("the filter", "");
  }
}

void CallChecks::filter(bool is_given) const {
  if (problem_.filter() != nullptr && !is_given)
    throw InputError(problem_.text() +
                     " needs set_filter() before it executes, or a filter among its operands");
}

void CallChecks::set_filter(const void* filter) const {
  if (problem_.filter() == nullptr) {
    throw InputError(problem_.text() +
                     (convolves(problem_)
                          ? " takes no filter beside its spectrum expression; add filter= for one"
                          : " takes no filter; only conv and corr do"));
  }
  if (filter == nullptr) throw InputError("the filter of " + problem_.text() + " is null");
}

}  // namespace fftune::detail
