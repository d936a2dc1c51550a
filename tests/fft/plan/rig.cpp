#include "rig.hpp"

#include <algorithm>
#include <utility>

#include "device/cuda.hpp"
#include "device/stream.hpp"
#include "fft/tuning/verifier.hpp"
#include "graph/layout.hpp"

namespace fftune::test {
namespace {

using detail::check;

constexpr std::size_t kGuardBytes = 512;
/// As a float or a double, these bytes are a NaN.
constexpr std::byte kPoison{0xff};

std::shared_ptr<std::byte[]> allocate_at(Location location, std::size_t bytes) {
  void* data = nullptr;
  if (location == Location::pageable) return std::shared_ptr<std::byte[]>(new std::byte[bytes]);
  check(location == Location::device ? cudaMalloc(&data, bytes) : cudaMallocHost(&data, bytes), "allocating");
  return {static_cast<std::byte*>(data), location == Location::device ? cudaFree : cudaFreeHost};
}

std::size_t shift_of(const Problem& problem, std::size_t element_bytes, bool shifted) {
  const std::size_t both =
      std::max(detail::input_element_bytes(problem), detail::output_element_bytes(problem));
  return shifted ? (problem.inplace ? both : element_bytes) : 0;
}

/// cudaMemcpy may return before pageable data has reached the device.
void copy_and_wait(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying a test array");
  check(cudaStreamSynchronize(cudaStreamLegacy), "copying a test array");
}

}  // namespace

Options quick_options(Mode mode, double time_limit) {
  Options options;
  options.mode = mode;
  options.cache = ":memory:";
  options.time_limit = time_limit;
  return options;
}

Options cufft_options(Mode mode, double time_limit) {
  Options options = quick_options(mode, time_limit);
  options.strategy = {"cufft"};
  return options;
}

GuardedArray::GuardedArray(std::size_t bytes, Location location, std::size_t offset)
    : bytes_(bytes),
      before_(kGuardBytes + offset),
      memory_(allocate_at(location, before_ + bytes + kGuardBytes)) {}

void GuardedArray::write(const Bytes& bytes) const {
  Bytes all(before_ + bytes_ + kGuardBytes, kPoison);
  std::ranges::copy(bytes, all.data() + before_);
  copy_and_wait(memory_.get(), all.data(), all.size());
}

Bytes GuardedArray::read() const {
  Bytes all(before_ + bytes_ + kGuardBytes);
  copy_and_wait(all.data(), memory_.get(), all.size());
  const std::byte* first = all.data() + before_;
  EXPECT_EQ(std::count(first - before_, first, kPoison), before_) << "written before the array";
  EXPECT_EQ(std::count(first + bytes_, first + bytes_ + kGuardBytes, kPoison), kGuardBytes)
      << "written after the array";
  return {first, first + bytes_};
}

Rig::Rig(const Problem& problem, bool shifted, std::uint32_t seed)
    : Rig(problem, random_input(problem, seed), shifted) {}

Rig::Rig(const Problem& problem, Bytes input, bool shifted)
    : problem_(problem),
      original_(std::move(input)),
      filter_(problem.operation == Operation::transform ? Bytes{} : random_filter(problem)),
      expected_(reference(problem, original_.data(), filter_.data())),
      input_(problem.input_bytes(), problem.in,
             shift_of(problem, detail::input_element_bytes(problem), shifted)),
      output_(problem.output_bytes(), problem.out,
              shift_of(problem, detail::output_element_bytes(problem), shifted)) {
  reset();
}

void Rig::reset() const {
  input_.write(original_);
  output_.write({});
}

Problem Rig::first_members(std::int64_t batch) const {
  Problem part = problem_;
  if (batch > 0) part.batch = batch;
  return part;
}

double Rig::error(std::int64_t batch) const {
  const Values actual = output_values(first_members(batch), output().data());
  return relative_error(actual, Values(expected_.begin(), expected_.begin() + std::ssize(actual)));
}

::testing::AssertionResult Rig::holds_result(std::int64_t batch, double allowed) const {
  if (allowed == 0) allowed = 4 * allowed_error(problem_.precision);
  if (const double found = error(batch); !(found <= allowed)) {
    return ::testing::AssertionFailure()
           << problem_.text() << ": the error is " << found << ", over " << allowed;
  }
  const Problem part = first_members(batch);
  const Bytes result = output();
  std::vector<bool> written = output_mask(part);
  // In place, a real transform may use its padding.
  if (problem_.inplace && problem_.kind != Kind::c2c) written.assign(part.input_bytes(), true);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if ((i >= written.size() || !written[i]) && result[i] != (problem_.inplace ? original_[i] : kPoison)) {
      return ::testing::AssertionFailure()
             << problem_.text() << ": byte " << i << " is no output but changed";
    }
  }
  if (!problem_.inplace && !problem_.overwrite && input_.read() != original_) {
    return ::testing::AssertionFailure() << problem_.text() << ": the input changed";
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult Rig::is_solved_by(Plan& plan, cudaStream_t stream) const {
  reset();
  if (!filter_.empty()) plan.set_filter(filter(), stream);
  plan.execute(in(), out(), stream);
  check(cudaStreamSynchronize(stream), "executing");
  return holds_result() << " (" << plan.result().recipe.text() << ")";
}

::testing::AssertionResult passes_verifier(Plan& plan) {
  const detail::Stream stream;
  detail::TrialArrays arrays(plan.problem(), stream.get());
  if (plan.problem().operation != Operation::transform) plan.set_filter(arrays.write_filter(), stream.get());
  const auto run = [&](detail::ArrayPair pair) { plan.execute(pair.in, pair.out, stream.get()); };
  const auto fault = detail::verify_transform(arrays, run, detail::Rigour::full).fault;
  if (!fault) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << plan.result().problem << " by " << plan.result().recipe.text() << ": " << *fault;
}

}  // namespace fftune::test
