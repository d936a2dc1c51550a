#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/buffer.hpp"
#include "fft/copy/host_memory.hpp"
#include "fft/tuning/noise.hpp"
#include "graph/description.hpp"
#include "verify/probe.hpp"

namespace fftune::detail {

struct ArrayPair {
  void* in;
  void* out;
  /// Of a pipeline. Its filter is in the form that Call::filter has.
  const OperandValues* operands = nullptr;
};

/// What checking a problem takes. The probes know the answer of a bare one. Any other goes to a
/// PipelineVerifier, which compares it with a reference.
struct Verification {
  explicit Verification(const Description& problem);

  bool needs_reference;
  bool brings_filter;        ///< that of write_filter(), so the arrays hold none
  std::size_t device_bytes;  ///< beside the arrays, and without the reference's transform
};

/// How long a transform can be run on its own output before numbers leave the normal range.
struct Headroom {
  double amplitude;  ///< to start from
  std::int64_t runs;
  bool is_sure = true;  ///< otherwise any run may leave nothing finite
};
Headroom headroom_of(const Description& problem);

/// Arrays of a problem to time and check on, where the problem says they live. All work is on one stream.
class TrialArrays {
 public:
  class Array {
   public:
    /// An output has room for a guard band after its first copy.
    Array(std::size_t bytes, int copies, Location location, const std::shared_ptr<Allocator>& allocator,
          bool is_output = false);
    void* copy(int index) const;
    void set_pinned(bool pinned);

   private:
    std::size_t pitch_;
    Location location_;
    DeviceBuffer device_;
    std::optional<HostMemory> host_;
  };

  /// With `sliding`, arrays on the device start at another address in each timed run, and take more memory.
  enum class Addresses : bool { fixed, sliding };

  /// With several copies, timed runs take them in turn. Throws OutOfMemory.
  TrialArrays(const Description& problem, cudaStream_t stream,
              const std::shared_ptr<Allocator>& allocator = nullptr, int copies = 1,
              Addresses addresses = Addresses::fixed);
  /// Waits for the stream.
  ~TrialArrays();

  static std::size_t device_bytes(const Description& problem, int copies);
  /// Enough that a run does not find its data in L2 from the run before, unless it is tiny.
  static int copies_for(const Description& problem, std::size_t l2_bytes);

  const Description& problem() const noexcept { return problem_; }
  /// For the probes.
  const probe::Shape& shape() const noexcept { return shape_; }
  cudaStream_t stream() const noexcept { return stream_; }
  /// Its work must follow all on the last.
  void use_stream(cudaStream_t stream) noexcept { stream_ = stream; }
  int copies() const noexcept { return copies_; }

  /// The first copy, for kernels to read and write. Pageable arrays are pinned until release().
  ArrayPair borrow();
  /// The first copy, as a user's would be.
  ArrayPair release();

  /// Leaves the probe's filter of conv or corr at the start of the input, and gives it.
  const void* write_filter();

  /// Makes every number of an output a NaN.
  void poison(void* output) const;
  /// Paints a band after each output of the first copy. The other copies are then spoilt, as by borrow().
  void paint_guards();
  /// A fault, if a band has changed since. It waits for the stream.
  std::optional<std::string> broken_guard() const;
  /// What a pipeline is timed on, and the numbers of an input, gaps included.
  noise::Range usual_input() const;
  noise::Numbers input_numbers(void* input) const;

  /// Makes sure that the next `runs` calls of next() need not refill, as far as the headroom allows.
  void reserve(std::int64_t runs);
  std::int64_t most_runs() const noexcept { return headroom_.runs * copies_; }
  /// Arrays of finite, normal numbers for one timed run.
  ArrayPair next();

 private:
  ArrayPair pair(int copy) const;
  std::span<std::byte> guard_of(std::size_t output) const;
  void fill(std::span<std::byte> bytes, Location location, int value) const;
  void add_operands(const std::shared_ptr<Allocator>& allocator);

  Description problem_;
  probe::Shape shape_;
  cudaStream_t stream_;
  int copies_;
  std::size_t slack_;  ///< bytes after each array, over which it slides
  Headroom headroom_;
  Array input_;
  std::optional<Array> output_;
  std::vector<Array> operand_arrays_;    ///< and the outputs after the first
  std::vector<OperandValues> operands_;  ///< for each copy; none for the probes
  std::int64_t runs_left_ = 0;
  int last_copy_ = 0;
  std::size_t slid_ = 0;
};

}  // namespace fftune::detail
